"""``PCA``."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hpfin.arrays import Kind, in_float64, numbers, on_host, result_type
from hpfin.device import Device, choose_device
from hpfin.errors import InputError, flag, whole_number
from hpfin.models.estimator import Estimator
from hpfin.models.moments import Moments
from hpfin.models.principal_axes import Axes, axes_of_columns, axes_of_moments
from hpfin.models.row_blocks import centred_columns, moment_bytes, project, row_moments
from hpfin_kernels.dispatch import Array

# Up to this width a scatter matrix is cheap, however few the rows.
_NARROW = 64
# Below this width, BLAS's threads gain nothing, and would go on spinning afterwards.
_LARGE = 300


@dataclass(eq=False)
class _Fit:
    """Moments are decomposed when first asked about, so that a stream of blocks pays once."""

    source: Moments | Axes
    wanted: float | None
    standardize: bool
    device: str
    kind: Kind
    dtype: DTypeLike
    eps: float
    """Of the coarsest type in which rows came."""

    @cached_property
    def axes(self) -> Axes:
        axes = self.source
        if isinstance(axes, Moments):
            with choose_device(self.device).active(large_products=len(axes.mean) > _LARGE):
                axes = axes_of_moments(axes, self.wanted, self.standardize, self.eps)
        if axes.total == 0:
            cause = "there is only 1 sample" if axes.count == 1 else "every column is constant"
            raise InputError(f"X has no principal components: {cause}.")
        if isinstance(self.wanted, int) and len(axes.squares) < self.wanted:
            warnings.warn(
                f"Kept {len(axes.squares)} components of the {self.wanted} asked for: that is the "
                "rank of X.",
                stacklevel=4,
            )
        return axes


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """Exact principal components, with scikit-learn's attributes and signs.

    Columns are centred first and summed in float64, whatever their type. Tall data is read once, in
    blocks, and never copied whole. Each component's largest entry is positive.

    Parameters
    ----------
    n_components
        A whole number; or a share below 1, for the fewest that explain more than that share of the
        variance; or None for all. No more than the numerical rank are kept, with a warning if more
        were asked for, so no component has zero variance.
    standardize
        Divide each column by its standard deviation, as ``StandardScaler`` does.
    whiten
        Give each component's scores unit variance.
    device
        ``"auto"`` is the GPU that holds X; for host data, a GPU if the job is large enough.
    """

    def __init__(
        self,
        n_components: int | float | None = None,
        *,
        standardize: bool = False,
        whiten: bool = False,
        device: str = "auto",
    ) -> None:
        self.n_components = n_components
        self.standardize = standardize
        self.whiten = whiten
        self.device = device

    def fit(self, X: Any, y: object = None) -> Self:
        matrix = self._matrix(X, fitting=True)
        wanted, standardize = self._settings()
        (rows, width), eps = matrix.shape, _eps(matrix)
        if width <= max(rows, _NARROW):
            fit = self._with_rows(X, matrix, None, eps)
        else:
            device = Kind.of(X).device(
                self.device, work=rows * rows * width, needs=lambda _: 40 * rows * width
            )
            with device.active(large_products=True):
                columns, mean = centred_columns(device, matrix, device.xp.full(rows, 1 / rows))
                axes = axes_of_columns(columns[:-1], mean, wanted, standardize, eps)
            fit = _Fit(axes, wanted, standardize, device.name, Kind.of(X), result_type(matrix), eps)
        self.n_samples_, self._fit = int(fit.axes.count), fit
        return self

    def partial_fit(self, X: Any, y: object = None) -> Self:
        """Add a block of any number of rows. The result is that of ``fit`` on all blocks so far."""
        before = self._fit.source if hasattr(self, "_fit") else None
        if isinstance(before, Axes):
            raise InputError(
                "fit keeps no moments of data with more columns than rows, so nothing can be added "
                "to it. Give every block to partial_fit."
            )
        matrix = self._matrix(X, fitting=before is None)
        eps = max(_eps(matrix), 0.0 if before is None else self._fit.eps)
        self._fit = self._with_rows(X, matrix, before, eps)
        self.n_samples_ = int(self._fit.source.count)
        return self

    def transform(self, X: Any) -> Any:
        matrix = self._matrix(X, fitting=False)
        device = self._product_device(X, matrix, self.n_components_)
        with device.active():
            mean, scale, vectors, spread = self._on(device)
            onto = (vectors / scale / spread).T
            scores = project(device, matrix, mean, onto, 0.0, result_type(matrix))
        return Kind.of(X).give(scores)

    def inverse_transform(self, X: Any) -> Any:
        check_is_fitted(self)
        scores = numbers("X", X, 2)
        if scores.shape[1] != self.n_components_:
            raise InputError(
                f"X has {scores.shape[1]} columns, for {self.n_components_} components."
            )
        device = self._product_device(X, scores, self.n_features_in_)
        with device.active():
            mean, scale, vectors, spread = self._on(device)
            rows = project(
                device, scores, None, vectors * scale * spread, mean, result_type(scores)
            )
        return Kind.of(X).give(rows)

    @property
    def components_(self) -> Any:
        """Components x columns: unit vectors on the scaled columns."""
        return self._attribute(lambda axes: axes.vectors)

    @property
    def explained_variance_(self) -> Any:
        """With divisor n - 1."""
        return self._attribute(lambda axes: axes.squares / (axes.count - 1))

    @property
    def explained_variance_ratio_(self) -> Any:
        return self._attribute(lambda axes: axes.squares / axes.total)

    @property
    def singular_values_(self) -> Any:
        return self._attribute(lambda axes: axes.squares**0.5)

    @property
    def noise_variance_(self) -> float:
        """The mean variance of the components left out, of as many as X has rows or columns."""
        kept, axes = self.n_components_, self._fit.axes
        others = min(axes.count, len(axes.mean)) - kept
        left = max(axes.total - float(on_host(axes.squares).sum()), 0.0)
        return left / (axes.count - 1) / others if others else 0.0

    @property
    def mean_(self) -> Any:
        return self._attribute(lambda axes: axes.mean)

    @property
    def scale_(self) -> Any:
        """What each column is divided by: 1 unless it is standardised, and varies."""
        return self._attribute(lambda axes: axes.scale)

    @property
    def n_components_(self) -> int:
        check_is_fitted(self)
        return len(self._fit.axes.squares)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _settings(self) -> tuple[float | None, bool]:
        wanted, standardize = self.n_components, flag("standardize", self.standardize)
        flag("whiten", self.whiten)
        if wanted is None:
            return None, standardize
        if isinstance(wanted, Real) and not isinstance(wanted, Integral) and 0 < wanted < 1:
            return float(wanted), standardize
        share = ", or a share of the variance between 0 and 1"
        return whole_number("n_components", wanted, 1, share), standardize

    def _with_rows(self, X: Any, matrix: Array, before: Moments | None, eps: float) -> _Fit:
        (rows, width), kind, settings = matrix.shape, Kind.of(X), self._settings()
        device = kind.device(
            self.device,
            work=(rows + 10 * width) * width * width,
            needs=lambda on: moment_bytes(on, rows, width),
            remedy="Use fewer columns",
        )
        with device.active():
            moments = row_moments(device, matrix)
            if before is not None:
                moments += Moments(before.count, *map(device.adopt, (before.mean, before.scatter)))
        return _Fit(moments, *settings, device.name, kind, result_type(matrix), eps)

    def _product_device(self, X: Any, matrix: Array, outputs: int) -> Device:
        # With few outputs, a GPU would only wait for the bus.
        rows, cell = len(matrix), np.dtype(result_type(matrix)).itemsize
        work = rows * matrix.shape[1] * (outputs - 100)
        return Kind.of(X).device(self.device, work=work, needs=lambda _: cell * rows * outputs)

    def _on(self, device: Device) -> tuple[Array, Array, Array, Array]:
        """The mean, the scale, the components, and what each score is divided by."""
        axes = self._fit.axes
        arrays = axes.mean, axes.scale, axes.vectors, axes.squares
        mean, scale, vectors, squares = (in_float64(device, array) for array in arrays)
        spread = (squares[:, None] / (axes.count - 1)) ** 0.5 if self.whiten else 1.0
        return mean, scale, vectors, spread

    def _attribute(self, read: Callable[[Axes], Array]) -> Any:
        check_is_fitted(self)
        fit = self._fit
        with Kind.of(fit.axes.mean).current():
            return fit.kind.give(read(fit.axes), fit.dtype)


def _eps(matrix: Array) -> float:
    return float(np.finfo(matrix.dtype if matrix.dtype.kind == "f" else np.float64).eps)
