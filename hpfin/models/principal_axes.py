"""The principal axes of a caller's columns, from their moments or, for wide data, their rows.

The eigenvectors of the smaller of X'X and XX' are quick, but squaring costs the small components
their digits. So where those are wanted, the rank is read with every column scaled to unit length,
and an SVD decomposes a square root of the scatter matrix. A column of returns then keeps its
component beside a column of volumes.
"""

from collections.abc import Callable
from dataclasses import dataclass

from hpfin.models.components import axis_signs, spectrum
from hpfin.models.moments import Moments
from hpfin.models.solver import EPS
from hpfin_kernels.dispatch import Array, namespace
from hpfin_kernels.eigen import singular_axes
from hpfin_kernels.product_distances import squared_norms

# An eigenvalue this far below the largest still has about nine digits.
_WELL_RESOLVED = 1e-7
# A column that varies by less than this share of its size is a constant, computed with rounding.
_CONSTANT = 1024 * EPS


@dataclass(frozen=True)
class Axes:
    """No more components than the numerical rank."""

    count: float
    mean: Array
    scale: Array
    """What each column is divided by."""
    squares: Array
    """Each component's sum of squares, largest first."""
    total: float
    vectors: Array
    """Components x columns."""


def axes_of_moments(
    moments: Moments, wanted: float | None, standardize: bool, eps: float = EPS
) -> Axes:
    """``wanted`` is a number of components, a share of the variance, or None for all.

    ``eps`` is that of the type in which the data came.
    """
    xp, scatter = namespace(moments.scatter), moments.scatter
    scale, lengths, noise = _scales(
        scatter.diagonal(), moments.mean, moments.count, standardize, eps
    )
    if standardize or not lengths.all():
        factors = (lengths > 0) / scale
        scatter = scatter * factors * factors[:, None]

    def root() -> Array:
        divisors = xp.where(lengths > 0, lengths, 1.0)
        values, vectors = _nonzero(scatter / divisors / divisors[:, None])
        return xp.sqrt(values)[:, None] * vectors * lengths

    found = _decompose(scatter, lengths, noise, wanted, lambda _, vectors: vectors, root)
    return Axes(moments.count, moments.mean, scale, *found)


def axes_of_columns(
    columns: Array, mean: Array, wanted: float | None, standardize: bool, eps: float = EPS
) -> Axes:
    """From X', centred, which is overwritten."""
    xp, count = namespace(columns), columns.shape[1]
    scale, lengths, noise = _scales(squared_norms(columns), mean, count, standardize, eps)
    if standardize or not lengths.all():
        columns *= ((lengths > 0) / scale)[:, None]

    def across(values: Array, vectors: Array) -> Array:
        return vectors @ columns.T / xp.sqrt(values)[:, None]

    def root() -> Array:
        unit = columns / xp.where(lengths > 0, lengths, 1.0)[:, None]
        return _nonzero(unit.T @ unit)[1] @ columns.T

    found = _decompose(columns.T @ columns, lengths, noise, wanted, across, root)
    return Axes(count, mean, scale, *found)


def _scales(
    squares: Array, mean: Array, count: float, standardize: bool, eps: float
) -> tuple[Array, Array, Array]:
    """Each column's divisor, 1 if it is constant; and once divided, its length and its noise.

    The noise bounds the sum of squares that rounding alone gives a component along that column.
    """
    xp = namespace(squares)
    lengths = xp.sqrt(squares)
    sizes = xp.hypot(lengths, count**0.5 * mean)
    varies = lengths > max(eps / 2, _CONSTANT) * sizes
    scale = xp.where(varies & standardize, lengths / count**0.5, 1.0)
    # The largest singular value of a matrix of independent errors grows with both of its sides.
    reach = eps / 2 * (1 + (len(mean) / count) ** 0.5)
    return scale, varies * lengths / scale, (varies * reach * sizes / scale) ** 2


def _decompose(
    gram: Array,
    lengths: Array,
    noise: Array,
    wanted: float | None,
    to_axes: Callable[[Array, Array], Array],
    root: Callable[[], Array],
) -> tuple[Array, float, Array]:
    xp, total = namespace(gram), float(lengths @ lengths)
    if total == 0:
        return xp.zeros(0), total, xp.zeros((0, len(lengths)))
    values, vectors = _nonzero(gram, wanted if isinstance(wanted, int) else None)
    kept = _how_many(values, total, wanted)
    varying = lengths[lengths > 0]
    hidden = kept > len(values) and varying.min() < 0.1 * varying.max() and len(values) < len(gram)
    resolved = not hidden and values[:kept].min() >= _WELL_RESOLVED * values[0]
    if resolved:
        values, vectors = values[:kept], to_axes(values[:kept], vectors[:kept])
    if not resolved or (values[-1] <= noise.max() and (values <= vectors**2 @ noise).any()):
        # With its longest columns first, an SVD resolves the short ones to their own precision.
        order = xp.argsort(-lengths)
        values, vectors = singular_axes(root()[:, order])
        real = values**2 > vectors**2 @ noise[order]
        real[0] = True  # some column varies
        values, vectors = values[real] ** 2, vectors[real]
        kept = _how_many(values, total, wanted)
        values, vectors = values[:kept], vectors[:kept][:, xp.argsort(order)]
    return values, total, xp.ascontiguousarray(vectors * axis_signs(vectors)[:, None])


def _nonzero(gram: Array, most: int | None = None) -> tuple[Array, Array]:
    """The eigenvalues within the numerical rank, and their eigenvectors in rows."""
    values, vectors = spectrum(gram[None], most)
    rank = int((values > 0).sum())
    return values[0, :rank], vectors[0].T[:rank]


def _how_many(values: Array, total: float, wanted: float | None) -> int:
    """It may be more than there are."""
    if wanted is None:
        return len(values) + 1
    return int(wanted) if wanted >= 1 else int((values.cumsum() <= wanted * total).sum()) + 1
