"""Rows written out, as a source for the fold engine: for users' features and labels."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import groupby
from operator import add, itemgetter

from hpfin.bars import Rows
from hpfin.device import Device
from hpfin.errors import InputError
from hpfin.models import Moments
from hpfin.models.row_blocks import row_moments
from hpfin.validation import Fold
from hpfin.walkforward.grid_source import GridSource
from hpfin.walkforward.labels import Labels
from hpfin.walkforward.own_features import Positions
from hpfin_kernels.dispatch import Array

_CELLS_PER_TASK = 1 << 18


class TableSource:
    """The basis is the grid's, if there is one, and then the features, which are columns x rows."""

    def __init__(
        self, device: Device, rows: Rows, grid: GridSource | None, features: Array, width: int
    ) -> None:
        self._device, self._rows, self._grid, self._features = device, rows, grid, features
        self._width, self._first_own = width, width - len(features)

    def basis(self, slots: Positions) -> Array:
        placed, out = self._device.put(slots), self._device.xp.empty((len(slots), self._width))
        if self._grid:
            self._grid.fill_basis(placed, out)
        out[:, self._first_own :] = self._features[:, placed].T
        return out

    def parts(self, slots: Positions) -> list[Positions]:
        """Pieces that are each one task. Without rows, there is one that is empty."""
        size = max(_CELLS_PER_TASK * self._device.grain // self._width, 8 * self._width)
        return [slots[first : first + size] for first in range(0, max(len(slots), 1), size)]

    def block_moments(self, labels: Labels, blocks: Sequence[range]) -> Iterator[Moments]:
        device, size = self._device, self._width + 1

        def moments(task: tuple[range, Positions]) -> tuple[range, Moments]:
            block, slots = task
            if not len(slots):
                return block, Moments(0, device.xp.zeros(size), device.xp.zeros((size, size)))
            try:
                return block, row_moments(
                    device, self.basis(slots), labels.values[device.put(slots)]
                )
            except InputError:
                raise InputError("The squares of a feature or label overflow. Scale it.") from None

        tasks = ((block, part) for block in blocks for part in self.parts(labels.slots(block)))
        for _, parts in groupby(device.map(moments, tasks), key=itemgetter(0)):
            yield reduce(add, map(itemgetter(1), parts))

    def scores(self, folds: Sequence[Fold], weights: Array, intercepts: Array) -> Array:
        xp, own = self._device.xp, weights[:, self._first_own :]
        tested = self._rows.between(range(folds[0].test.start, folds[-1].test.stop))
        if self._grid:
            out = self._grid.scores(folds, weights[:, : self._first_own].copy(), intercepts)
        else:
            out = xp.zeros(len(tested))

        def add_features(task: tuple[int, range]) -> None:
            fold, slots = task
            # Summed column by column, so that equal rows get exactly equal scores.
            total = out[slots.start - tested.start : slots.stop - tested.start]
            total += 0.0 if self._grid else intercepts[fold]
            for values, weight in zip(self._features, own[fold], strict=True):
                total += values[slots.start : slots.stop] * weight

        spans = (self._rows.between(fold.test) for fold in folds)
        size = _CELLS_PER_TASK * self._device.grain // 4
        tasks = (
            (n, s[at : at + size]) for n, s in enumerate(spans) for at in range(0, len(s), size)
        )
        for _ in self._device.map(add_features, tasks):
            pass
        return out
