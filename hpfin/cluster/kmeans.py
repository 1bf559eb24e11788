"""``KMeans``."""

import warnings
from functools import reduce
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state

from hpfin.arrays import Kind, in_float64, not_finite, numbers, result_type
from hpfin.cluster.distances import distance_table
from hpfin.cluster.lloyd import Partition, Points, draws_per_seeding
from hpfin.device import Device
from hpfin.errors import InputError, one_of, real_number, whole_number
from hpfin.models.estimator import Estimator, as_input_error
from hpfin_kernels.dispatch import Array

# Runs that find one partition differ by rounding alone, and the first of them is kept.
_TIED = 1e-10
# Below this many cells, threads would only queue for Python.
_WORTH_THREADS = 50_000


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):  # type: ignore[misc]
    """k-means, with scikit-learn's attributes, and with its result for the same ``random_state``.

    Parameters
    ----------
    init
        ``"k-means++"``, or clusters x columns of starting centres, for one run.
    n_init
        Runs from new seeds. That with the lowest ``inertia_``, the sum of squared distances to
        the centres, is kept.
    max_iter, tol
        A run ends when no point changes cluster, or after this many steps, or when the centres'
        squared moves sum to ``tol`` times the mean variance of a column.
    random_state
        A seed gives the same clusters on every device.
    device
        ``"auto"`` is the GPU that holds X; for host data, a GPU if the job is large enough.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int = 10,
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.device = device

    def fit(self, X: Any, y: object = None) -> Self:
        matrix, kind = self._matrix(X, fitting=True), Kind.of(X)
        groups, runs = (
            whole_number("n_clusters", self.n_clusters, 1),
            whole_number("n_init", self.n_init, 1),
        )
        steps, tol = whole_number("max_iter", self.max_iter, 1), real_number("tol", self.tol, 0)
        if groups > len(matrix):
            raise InputError(
                f"n_clusters={groups} needs as many rows, but n_samples={len(matrix)}."
            )
        device = self._device_for(X, matrix, 10 * runs * groups)
        with device.active():
            points, origin = _centred(device, matrix, groups, None)
            tolerance = tol * float(points.norms.sum()) / matrix.size
            if isinstance(self.init, str):
                one_of("init", self.init, ["k-means++"])
                with as_input_error():
                    random = check_random_state(self.random_state)
                draws = list(random.random_sample((runs, draws_per_seeding(groups))))
                each = device.map if matrix.size > _WORTH_THREADS else map
                best = reduce(
                    _better, each(lambda d: points.settle(points.seeds(d), steps, tolerance), draws)
                )
            else:
                best = points.settle(self._given_centres(device, matrix) - origin, steps, tolerance)
            found = int(device.xp.count_nonzero(device.xp.bincount(best.labels)))
            centres = best.centres + origin
        if found < groups:
            message = (
                f"Found {found} clusters of the {groups} asked for: X has too few distinct rows."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.cluster_centers_ = kind.give(centres, result_type(matrix))
        self.labels_, self.inertia_, self.n_iter_ = (
            kind.give(best.labels, np.int32),
            best.inertia,
            best.steps,
        )
        self._n_features_out = groups
        return self

    def predict(self, X: Any) -> Any:
        """Each row's nearest centre."""
        return Kind.of(X).give(self._assign(X)[0], np.int32)

    def score(self, X: Any, y: object = None) -> float:
        """Minus the sum of squared distances to the nearest centres."""
        return -self._assign(X, with_inertia=True)[1]

    def transform(self, X: Any) -> Any:
        """Each row's distance to each centre."""
        matrix, kind = self._matrix(X, fitting=False), Kind.of(X)
        centres, dtype = numbers("cluster_centers_", self.cluster_centers_, 2), result_type(matrix)
        return kind.give(
            distance_table(kind, matrix, centres, "euclidean", None, dtype, self.device)[1]
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _assign(self, X: Any, *, with_inertia: bool = False) -> tuple[Array, float]:
        matrix = self._matrix(X, fitting=False)
        device = self._device_for(X, matrix, self._n_features_out - 100)
        with device.active():
            centres = in_float64(device, self.cluster_centers_)
            points, origin = _centred(device, matrix, len(centres), centres.mean(axis=0))
            labels = points.labels(centres - origin)
            return labels, float(
                points.errors(centres - origin, labels).sum()
            ) if with_inertia else 0.0

    def _device_for(self, X: Any, matrix: Array, products: int) -> Device:
        held = 8 * matrix.size + 200 * len(matrix)
        return Kind.of(X).device(
            self.device, work=matrix.size * products, needs=lambda on: held * on.copies
        )

    def _given_centres(self, device: Device, matrix: Array) -> Array:
        centres = in_float64(device, numbers("init", self.init, 2))
        if (
            centres.shape != (self.n_clusters, matrix.shape[1])
            or not device.xp.isfinite(centres).all()
        ):
            raise InputError(f"init must be {self.n_clusters} x {matrix.shape[1]} finite numbers.")
        return centres


def _centred(
    device: Device, matrix: Array, groups: int, origin: Array | None
) -> tuple[Points, Array]:
    """The origin is by default the rows' mean."""
    xp, rows = device.xp, device.adopt(matrix)
    with np.errstate(all="ignore"):
        origin = rows.mean(axis=0, dtype=np.float64) if origin is None else origin
        points = Points(device, rows, origin, groups)
        if not xp.isfinite(points.norms.sum()):
            raise not_finite("X", matrix)
    return points, origin


def _better(first: Partition, second: Partition) -> Partition:
    return second if second.inertia < (1 - _TIED) * first.inertia else first
