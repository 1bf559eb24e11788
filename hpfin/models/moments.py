"""Means and scatter matrices of blocks of rows, and how they add up."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from hpfin_kernels.dispatch import Array

# A variance below this share of the mean square is what subtraction left of rounding errors.
_CANCELLED = 256 * float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Moments:
    """All that a linear fit needs to know of some rows. The label is the last column."""

    count: float
    """Of the rows, or their total weight."""
    mean: Array
    scatter: Array
    """The sum of (row - mean)(row - mean)'."""

    @classmethod
    def from_sums(cls, count: float, sums: Array, products: Array) -> "Moments":
        """From uncentred sums. Only for columns whose means are small beside their spread."""
        mean = sums / count
        scatter = products - sums[:, None] * mean
        varies = scatter.diagonal() > _CANCELLED * products.diagonal()
        scatter *= varies[:, None] & varies
        return cls(count, mean, scatter)

    def __add__(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows, by Chan's formula."""
        if self.count == 0 or other.count == 0:
            return self if self.count else other
        count, gap = self.count + other.count, other.mean - self.mean
        scatter = gap[:, None] * (gap * (self.count * other.count / count))
        scatter += self.scatter
        scatter += other.scatter
        return Moments(count, self.mean + gap * (other.count / count), scatter)


def window_totals(blocks: Iterable[Moments], windows: list[range]) -> Iterator[Moments]:
    """The total of each window of consecutive blocks. Neither end of the windows moves back.

    No block is ever subtracted, since an outlier would leave its rounding errors behind. A window
    is split in two: its older part is held as totals from each block on, its newer as one total.
    """
    stream, taken = iter(blocks), 0
    older: list[Moments] = []  # the last is the total of the whole older part
    newer: list[Moments] = []
    newer_total: Moments | None = None
    start = 0
    for window in windows:
        for _ in range(taken, window.stop):
            block = next(stream)
            newer_total = block if newer_total is None else newer_total + block
            if windows[-1].start > 0:  # else no block will ever leave
                newer.append(block)
        taken = window.stop
        for _ in range(start, window.start):
            if not older:
                while newer:
                    older.append(newer.pop() + older[-1] if older else newer.pop())
                newer_total = None
            older.pop()
        start = window.start
        if newer_total is None:
            yield older[-1]
        else:
            yield older[-1] + newer_total if older else newer_total
