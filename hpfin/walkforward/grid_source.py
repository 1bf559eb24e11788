"""The log-difference grid as a source for the fold engine. The grid is never built."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import groupby
from operator import add, itemgetter

import numpy as np

from hpfin.bars import Bars, Grid, Rows
from hpfin.device import Device
from hpfin.models import Moments
from hpfin.validation import Fold
from hpfin_kernels.basis_rows import basis_rows, fill_basis
from hpfin_kernels.dispatch import Array
from hpfin_kernels.increments import log_increments
from hpfin_kernels.layout import gather
from hpfin_kernels.runs import find_runs
from hpfin_kernels.scores import TAP_GROUP, filter_scores
from hpfin_kernels.toeplitz import run_products

# Tasks for one core: large enough to repay their fixed cost, small enough for its cache.
_LAGGED_CELLS_PER_TASK = 50_000
_CELLS_PER_TASK = 300_000
# Beyond this, the matrix of every lag against every other is too large to hold for each task.
_MOST_LAGGED_COLUMNS = 2_048
_PERIOD = 64


class GridSource:
    """Moments and scores of a grid, from a few log increments a bar."""

    def __init__(self, device: Device, bars: Bars, rows: Rows, grid: Grid) -> None:
        self._device, self._rows, self._grid = device, rows, grid
        self._dates, self._terms = len(rows.dates), device.put(grid.terms)
        self._lagged = len(grid.fields) * (grid.depth + 1)
        self._near: tuple[tuple[int, int] | None, Array] = None, None
        prices = [
            rows.close if name == "close" else device.put(bars.prices[name]) for name in grid.series
        ]
        self._increments = log_increments(prices, rows.offsets)

    def block_moments(self, labels: Array, blocks: Sequence[range]) -> Iterator[Moments]:
        """Each block is cut into tasks by its own rows alone.

        So neither later data nor the number of threads changes a result, even by rounding.
        """
        by_bar = gather(labels, self._rows.slots)
        tasks = ((block, task) for block in blocks for task in self._tasks(by_bar, block))
        done = self._device.map(lambda item: (item[0], item[1]()), tasks)
        for _, parts in groupby(done, key=itemgetter(0)):
            yield reduce(add, map(itemgetter(1), parts))

    def scores(self, folds: Sequence[Fold], weights: Array, intercepts: Array) -> Array:
        device, rows = self._device, self._rows
        taps, covers = self._grid.taps
        padding = -len(taps) % TAP_GROUP
        # One product a fold, so that a fold's filter does not depend on how many there are.
        filters = weights[:, None, :] @ device.put(np.pad(covers, ((0, 0), (0, padding))))
        tested = range(folds[0].test.start, folds[-1].test.stop)
        fold_of = np.zeros(rows.dates[-1] + 1, dtype=np.int32)
        fold_of[rows.dates[tested.start :]] = np.repeat(
            np.arange(len(folds)), [len(fold.test) for fold in folds]
        )
        return filter_scores(
            self._increments,
            device.put(np.pad(taps, ((0, padding), (0, 0)))),
            device.xp.concatenate((filters[:, 0], intercepts[:, None]), axis=1),
            device.put(fold_of),
            rows.date_ids,
            self._runs(rows.spans, tested),
            rows.slots,
            rows.between(tested),
        )

    def fill_basis(self, slots: Array, out: Array) -> None:
        """Write the basis of these slots into the first columns of ``out``."""
        fill_basis(self._increments, self._terms, self._rows.bars[slots], out)

    def _tasks(self, labels: Array, block: range) -> Iterator[Callable[[], Moments]]:
        rows, grain = self._rows, self._device.grain
        count = len(rows.between(block))
        busiest = int(np.diff(rows.bounds[block.start : block.stop + 1]).max())
        # There are at least as many runs as rows on the busiest date, which often settles it.
        if self._toeplitz_pays(count, busiest):
            runs = self._runs(self._spans_near(block), block)
            runs = runs[runs[:, 0] < runs[:, 1]]
            if self._toeplitz_pays(count, len(runs)):
                tasks = -(-len(runs) * self._lagged // (_LAGGED_CELLS_PER_TASK * grain))
                for task in range(tasks):
                    share = runs[len(runs) * task // tasks : len(runs) * (task + 1) // tasks]
                    yield partial(self._moments_of_runs, labels, share)
                return
        dates = max(1, _CELLS_PER_TASK * grain // (busiest * len(self._terms)))
        for first in range(0, len(block), dates):
            part = block[first : first + dates]
            yield partial(self._moments_of_dates, labels, self._spans_near(part), part)

    def _toeplitz_pays(self, rows: int, runs: int) -> bool:
        """By the multiply-adds of each way, with the measured cost of starting a run."""
        width, depth = len(self._terms), self._grid.depth
        toeplitz = (8 * rows + 200 * runs) * self._lagged + (runs + 100) * self._lagged**2
        written_out = rows * (width**2 // 2 + 16 * width + 8 * depth)
        return toeplitz < written_out and self._lagged <= _MOST_LAGGED_COLUMNS and depth > 0

    def _spans_near(self, dates: range) -> Array:
        """The spans alive in the dates' periods, so that daily blocks do not each search all."""
        periods = (dates.start // _PERIOD, (dates.stop - 1) // _PERIOD)
        if periods != self._near[0]:
            stop = min(self._dates, (periods[1] + 1) * _PERIOD)
            runs = self._runs(self._rows.spans, range(periods[0] * _PERIOD, stop))
            self._near = periods, runs[runs[:, 0] < runs[:, 1]]
        return self._near[1]

    def _moments_of_runs(self, labels: Array, runs: Array) -> Moments:
        window = self._grid.depth + 1
        products, sums = run_products(self._increments, self._terms, labels, runs, window)
        return Moments.from_sums(int((runs[:, 1] - runs[:, 0]).sum()), sums, products)

    def _moments_of_dates(self, labels: Array, spans: Array, dates: range) -> Moments:
        runs, slots = self._runs(spans, dates), self._rows.between(dates)
        table = basis_rows(self._increments, self._terms, labels, runs, self._rows.slots, slots)
        products = table.T @ table
        return Moments.from_sums(len(slots), products[-1, :-1], products[:-1, :-1])

    def _runs(self, spans: Array, dates: range) -> Array:
        first, last = self._rows.dates[dates.start], self._rows.dates[dates.stop - 1]
        return find_runs(self._rows.date_ids, spans, int(first), int(last) + 1)
