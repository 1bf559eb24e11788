"""How each distance is computed: what a block of rows is turned into, and what two blocks give."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hpfin_kernels.difference_sums import DEPTH, difference_sums
from hpfin_kernels.dispatch import Array, namespace
from hpfin_kernels.product_distances import finish_overlaps, finish_squares, squared_norms

METRICS = ("euclidean", "manhattan", "cosine", "correlation")

# Columns that carry no share have a sum of 0, which must stay 0.
_TINY = 1e-16

Block = tuple[Array, ...]


class Method(Protocol):
    def prepare(self, rows: Array) -> Block:
        """``rows`` is C-contiguous float64."""

    def between(self, left: Block, right: Block) -> Array: ...


def choose_method(metric: str, matrix: Array, least: int | None, shares: Array | None) -> Method:
    """With ``least``, rows may have holes, and a pair needs that many columns in common."""
    if metric in ("cosine", "correlation") and least is not None:
        return Overlaps(metric == "correlation", least)
    if (
        metric == "manhattan"
        or least is not None
        or (metric == "euclidean" and matrix.shape[1] <= DEPTH)
    ):
        return Differences(metric == "euclidean", matrix.shape[1], least, shares)
    return Products(metric, matrix)


@dataclass(frozen=True)
class Differences:
    """Term by term. Over fewer columns than there are, a sum is scaled up to all of them."""

    squared: bool
    width: int
    least: int | None
    shares: Array | None
    """How much of a whole sum each column is expected to carry; by default, all the same."""

    def prepare(self, rows: Array) -> Block:
        xp = namespace(rows)
        columns = xp.zeros((self.width + -self.width % DEPTH, len(rows)))
        columns[: self.width] = rows.T
        return (columns,) if self.least is None else (columns, 1.0 - xp.isnan(rows))

    def between(self, left: Block, right: Block) -> Array:
        xp, sums = namespace(left[0]), difference_sums(left[0], right[0], self.squared)
        if self.least is not None:
            counts = left[1] @ right[1].T
            share = counts / self.width
            if self.shares is not None:
                share = xp.maximum(left[1] * self.shares @ right[1].T, _TINY)
            sums /= xp.where(counts >= self.least, share, np.nan)
        return xp.sqrt(sums, out=sums) if self.squared else sums


class Products:
    """|x - y|^2 = |x|^2 + |y|^2 - 2 x y. For rows of unit length, half of that is 1 - cosine."""

    def __init__(self, metric: str, matrix: Array) -> None:
        self._metric, xp = metric, namespace(matrix)
        # Measured from a point amid the rows, few pairs cancel. A median ignores an outlier.
        sample = xp.stack([matrix[len(matrix) * sixth // 6] for sixth in (1, 3, 5)])
        a, b, c = xp.nan_to_num(self._shaped(sample.astype(np.float64)))
        self._origin = xp.maximum(xp.minimum(a, b), xp.minimum(xp.maximum(a, b), c))

    def prepare(self, rows: Array) -> Block:
        rows = self._shaped(rows)
        centred = rows - self._origin
        return rows, centred, squared_norms(centred)

    def between(self, left: Block, right: Block) -> Array:
        tile, unit = left[1] @ right[1].T, self._metric != "euclidean"
        finish_squares(tile, (left[2], right[2]), (left[0], right[0]), unit)
        return tile

    def _shaped(self, rows: Array) -> Array:
        if self._metric == "euclidean":
            return rows
        if self._metric == "correlation":
            rows = rows - rows[:, :1]  # so that a constant row is exactly zero, and undefined
            rows -= rows.mean(axis=1, keepdims=True)
        rows = rows / abs(rows).max(axis=1, keepdims=True)  # so that no square overflows
        return rows / squared_norms(rows)[:, None] ** 0.5


@dataclass(frozen=True)
class Overlaps:
    """Six products give every sum over the columns that two rows have in common."""

    centre: bool
    least: int

    def prepare(self, rows: Array) -> Block:
        xp = namespace(rows)
        present = ~xp.isnan(rows)
        values = xp.where(present, rows, 0.0)
        if self.centre:
            counts = xp.maximum(present.sum(axis=1, keepdims=True), 1)
            values = (values - values.sum(axis=1, keepdims=True) / counts) * present
        largest = abs(values).max(axis=1, keepdims=True)
        values /= xp.where(largest > 0, largest, 1.0)
        return rows, present.astype(np.float64), values, values * values

    def between(self, left: Block, right: Block) -> Array:
        xp = namespace(left[0])
        sums = xp.empty((6, len(left[0]), len(right[0])))
        for place, (own, other) in enumerate(((1, 1), (2, 1), (1, 2), (3, 1), (1, 3), (2, 2))):
            xp.matmul(left[own], right[other].T, out=sums[place])
        return finish_overlaps(sums, (left[0], right[0]), self.centre, self.least)
