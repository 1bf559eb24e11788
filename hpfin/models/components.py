"""Principal components from moments, for columns that are a fixed mix of a smaller basis."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hpfin.models.moments import Moments
from hpfin_kernels.dispatch import Array, namespace
from hpfin_kernels.eigen import covariance_eigen

_EPS = float(np.finfo(np.float64).eps)
# Entries this close in size are tied: which is larger would differ from one device to the next.
_TIED = 1e-7


def axis_signs(axes: Array) -> Array:
    """What makes each row's largest entry positive, as in scikit-learn. The first wins a tie."""
    xp, sizes = namespace(axes), abs(axes)
    largest = (sizes >= (1 - _TIED) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    return xp.where(axes[xp.arange(len(axes)), largest] < 0, -1.0, 1.0)


def spectrum(stack: Array, most: int | None = None) -> tuple[Array, Array]:
    """As ``covariance_eigen``, but eigenvalues beyond the numerical rank are 0."""
    values, vectors = covariance_eigen(stack, most)
    real = values > stack.shape[-1] * _EPS * abs(values[:, :1])
    return namespace(stack).where(real, values, 0.0), vectors


@dataclass(frozen=True)
class Components:
    """The principal components of several training sets. Arrays have one set a row."""

    variances: Array
    """Largest first, with divisor n. Those beyond the numerical rank are 0."""
    total_variance: Array
    label_covariances: Array
    label_variance: Array
    mean: Array
    """Of the basis, and then the label."""
    vectors: Array
    """Sets x components x basis: the eigenvectors of the covariance of ``basis @ root``."""
    root: Array
    inverse_root: Array
    mixing: Array
    scale: Array
    """What each column is divided by."""

    def first(self, count: int) -> "Components":
        return replace(
            self,
            variances=self.variances[:, :count],
            label_covariances=self.label_covariances[:, :count],
            vectors=self.vectors[:, :count],
        )

    def loadings(self) -> Array:
        """Sets x components x columns: unit vectors on the scaled columns, of either sign."""
        return self.vectors @ self.inverse_root @ self.mixing / self.scale[:, None, :]

    def on_basis(self, coefficients: Array) -> Array:
        """Sets x models x components of coefficients, as weights on the basis."""
        return coefficients @ self.vectors @ self.root.mT

    def on_columns(self, coefficients: Array) -> Array:
        """The same, as weights on the unscaled columns."""
        mixed = coefficients @ self.vectors @ self.inverse_root @ self.mixing
        return mixed / self.scale[:, None] ** 2


class ColumnSpace:
    """PCA of the columns ``basis @ mixing``, at the cost of the basis.

    With R R' = mixing mixing', the rows of inv(R) mixing are orthonormal. So the columns have the
    principal components of ``basis @ R``. Scaling the columns only scales those of ``mixing``,
    which must have full row rank.
    """

    def __init__(self, mixing: Array, *, standardize: bool) -> None:
        self.mixing, self._xp, self._standardize = mixing, namespace(mixing), standardize
        if not standardize:
            self._root, self._inverse_root = self._roots(mixing[None])

    def components(self, sets: Sequence[Moments], most: int) -> Components:
        """Up to ``most`` components of each set of rows. Each set is computed on its own."""
        xp = self._xp
        mean = xp.stack([rows.mean for rows in sets])
        joint = xp.stack([rows.scatter / rows.count for rows in sets])
        covariance = joint[:, :-1, :-1]
        if self._standardize:
            scale = self._deviations(mean[:, :-1], covariance)
            root, inverse_root = self._roots(self.mixing / scale[:, None, :])
        else:
            scale, root, inverse_root = xp.ones((1, 1)), self._root, self._inverse_root

        values, vectors = spectrum(root.mT @ covariance @ root)
        vectors = xp.ascontiguousarray(vectors.mT[:, :most] * (values[:, :most, None] > 0))
        return Components(
            variances=values[:, :most],
            total_variance=values.sum(axis=1),
            label_covariances=(joint[:, -1:, :-1] @ root @ vectors.mT)[:, 0],
            label_variance=joint[:, -1, -1],
            mean=mean,
            vectors=vectors,
            root=root,
            inverse_root=inverse_root,
            mixing=self.mixing,
            scale=scale,
        )

    def scale(self, rows: Moments) -> Array:
        """What each column is divided by."""
        if not self._standardize:
            return self._xp.ones(self.mixing.shape[1])
        return self._deviations(rows.mean[None, :-1], rows.scatter[None, :-1, :-1] / rows.count)[0]

    def _roots(self, mixing: Array) -> tuple[Array, Array]:
        root = self._xp.linalg.cholesky(mixing @ mixing.mT)
        return root, self._xp.linalg.inv(root)

    def _deviations(self, mean: Array, covariance: Array) -> Array:
        """Each column's standard deviation, or 1 where it is constant but for rounding."""
        xp, reach = self._xp, self._xp.abs(self.mixing)
        variance = (covariance @ self.mixing * self.mixing).sum(axis=1)
        spread = (xp.sqrt(covariance.diagonal(0, 1, 2))[:, None] @ reach)[:, 0]
        size = (xp.abs(mean)[:, None] @ reach)[:, 0]
        noise = 1024 * _EPS * spread**2 + (4096 * _EPS * size) ** 2
        return xp.sqrt(xp.where(variance > noise, variance, 1.0))
