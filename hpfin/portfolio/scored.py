"""Scores on the bars that they belong to."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hpfin.bars import KNOWN, Bars, place, read_values
from hpfin.bars.joins import Positions, usable_from
from hpfin.io import Stamps
from hpfin.io.dates import DAY

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Scored:
    """Rows in order of date: each is a member's bar, with a finite score."""

    values: Floats
    bars: Positions
    symbols: NDArray[np.int32]
    dates: Positions
    """The calendar position of each date that has rows."""
    bounds: Positions
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, scores: Any, bars: Bars) -> "Scored":
        """From any table that ``read_table`` takes, a walk-forward, or its run folder."""
        if isinstance(scores, str | os.PathLike) and Path(scores, "scores.parquet").is_file():
            scores = Path(scores, "scores.parquet")
        elif hasattr(type(scores), "latest"):  # a WalkForward, which is no layer below this one
            scores = scores.scores
        table = read_values("scores", scores)
        if KNOWN in table:  # a score counts from when it could be had
            keys = [usable_from(table), table.index.get_level_values("symbol")]
            table = read_values("scores", table["value"].groupby(keys).last())
        values = table["value"].to_numpy()
        finite, notes = np.isfinite(values), []
        placed = place("scores", table, bars, finite)
        if lost := np.count_nonzero(finite) - len(placed.bars):
            notes.append(f"Scores left out, for want of a bar in the universe: {lost:,}.")
        days, calendar = (Stamps.of(own).wall for own in (table.index.levels[0], bars.dates))  # type: ignore[attr-defined]
        within = days[(days > calendar[0]) & (days < calendar[-1])]
        if (within % DAY).any() or not (calendar % DAY).any():
            moved = np.count_nonzero(~np.isin(within, calendar))
            notes += [f"Dates of scores that count from the next bar: {moved:,}."] * bool(moved)
        own = np.ascontiguousarray(values[placed.rows])
        return cls(own, placed.bars, placed.symbols, placed.dates, placed.bounds, notes)

    def take(self, rows: Positions) -> "Scored":
        """Some rows, in order."""
        bounds = rows.searchsorted(self.bounds)
        kept = np.flatnonzero(np.diff(bounds))
        columns = self.values[rows], self.bars[rows], self.symbols[rows]
        return Scored(*columns, self.dates[kept], np.append(bounds[kept], len(rows)), self.notes)
