"""A walk-forward's inputs laid out on a device: rows, their features, and their labels."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import block_diag

from hpfin.bars import Grid, Rows
from hpfin.device import Device
from hpfin.errors import InputError
from hpfin.models import ColumnSpace, Moments
from hpfin.validation import Fold
from hpfin.walkforward.exposures import Neutralizer
from hpfin.walkforward.grid_source import GridSource
from hpfin.walkforward.inputs import Inputs
from hpfin.walkforward.labels import Labels
from hpfin.walkforward.own_features import Positions
from hpfin.walkforward.table_source import TableSource
from hpfin_kernels.dispatch import Array


@lru_cache(maxsize=2)
def column_space(device: Device, grid: Grid | None, own: int, standardize: bool) -> ColumnSpace:
    """The grid's columns, and beside them the user's ``own``."""
    mixing = block_diag(*([grid.mixing] if grid else []), np.eye(own))
    return ColumnSpace(device.put(mixing), standardize=standardize)


class Panel:
    """The source of moments and scores for the fold engine. The device must be active."""

    def __init__(self, device: Device, inputs: Inputs) -> None:
        self.device, self.inputs = device, inputs
        in_place = inputs.features and not inputs.grid
        usable = inputs.features.present() if inputs.features and in_place else None
        self.rows = Rows.of(device, inputs.bars, inputs.depth, usable)
        self.dates, self.filled = len(self.rows.dates), 0.0
        """The share of the user's features that was missing, once they have been prepared."""

    def column_space(self, *, standardize: bool) -> ColumnSpace:
        own = len(self.inputs.own_columns)
        return column_space(self.device, self.inputs.grid, own, standardize)

    def labels(self, returns: Array, ranks: Array) -> tuple[Array, Positions | None]:
        """From forward returns and their ranks. A user's come with when each is known, or -1."""
        label, rows = self.inputs.label, self.rows
        if isinstance(label, str):
            values = ranks if label == "rank" else returns
            if self._neutralizer:
                values = values.copy()
                values[: rows.bounds[-1]] = self.neutral(values[: rows.bounds[-1]])
            return values, None
        own, known = label.values[self._bars], label.known[self._bars]
        if self._neutralizer:  # each residual depends on all of its date's labels
            own = self._neutralizer(own)
            known = np.maximum.reduceat(known, rows.bounds[:-1]).repeat(np.diff(rows.bounds))
        return self.device.put(own), np.where(np.isnan(own), -1, known)

    def neutral(self, values: Array) -> Array:
        """Of the last rows, from the start of some date."""
        neutralizer, device = self._neutralizer, self.device
        return device.put(neutralizer(device.get(values))) if neutralizer else values

    def block_moments(self, labels: Labels, blocks: Sequence[range]) -> Iterator[Moments]:
        if self._grid and not self.inputs.features and labels.order is None:
            return self._grid.block_moments(labels.values, blocks)
        return self.table.block_moments(labels, blocks)

    def scores(self, folds: Sequence[Fold], weights: Array, intercepts: Array) -> Array:
        source = self._grid if self._grid and not self.inputs.features else self.table
        return source.scores(folds, weights, intercepts)

    def release(self) -> None:
        """Free the features. They would be made again if needed."""
        for name in ("table", "_grid", "_neutralizer", "_bars"):
            vars(self).pop(name, None)

    def check_labelled(self, labels: Labels, trains: Sequence[range]) -> None:
        for train in trains:
            if labels.count(train) == 0:
                dates = self.inputs.bars.dates[self.rows.dates[[train.start, train.stop - 1]]]
                raise InputError(
                    f"No label is known in time among the training dates from {dates[0].date()} "
                    f"to {dates[1].date()}. Raise min_train, or start the bars later."
                )

    @cached_property
    def table(self) -> TableSource:
        features = np.empty((0, int(self.rows.bounds[-1])))
        if self.inputs.features:
            features, self.filled = self.inputs.features.matrix(self._bars, self.rows.bounds)
        placed, width = self.device.put(features), self.inputs.basis_width
        return TableSource(self.device, self.rows, self._grid, placed, width)

    @cached_property
    def _grid(self) -> GridSource | None:
        grid = self.inputs.grid
        return GridSource(self.device, self.inputs.bars, self.rows, grid) if grid else None

    @cached_property
    def _bars(self) -> Positions:
        """On the host, the bar of each feature row."""
        return self.device.get(self.rows.bars[: self.rows.bounds[-1]])

    @cached_property
    def _neutralizer(self) -> Neutralizer | None:
        exposures = self.inputs.exposures
        return exposures.on(self.inputs.bars, self._bars, self.rows.bounds) if exposures else None
