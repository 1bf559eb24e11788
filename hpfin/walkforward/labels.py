"""What a model is trained to predict, and from which date each row may be trained on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hpfin.bars import KNOWN, Bars, Rows, calendar_positions, place, read_values
from hpfin.errors import InputError, whole_number
from hpfin.walkforward.own_features import Floats, Positions
from hpfin_kernels.dispatch import Array

BUILT_IN = ("rank", "return")


@dataclass(frozen=True)
class OwnLabel:
    """By bar."""

    values: Floats
    """NaN where there is none."""
    known: Positions
    """The calendar position from which it is known; -1 where there is no row."""

    @classmethod
    def of(cls, bars: Bars, label: Any, after: object) -> "OwnLabel | str":
        """Check the arguments of ``walk_forward``. A built-in label is its name."""
        if isinstance(label, str) and label.lower() in BUILT_IN:
            if after is not None:
                raise InputError("label_known is for a label of your own, given as label=.")
            return label.lower()
        if isinstance(label, str) and label.isalpha() and not Path(label).exists():
            raise InputError(f"label must be rank, return, or a table of labels, not {label!r}.")
        table = read_values("label", label)
        if (KNOWN in table) == (after is not None):
            raise InputError(
                "A label must state, in one way, when it becomes known: in a column 'known' of "
                "dates, or as label_known=N dates after its own."
            )
        placed = place("label", table, bars, np.ones(len(table), dtype=np.bool_))
        values, known = np.full(len(bars), np.nan), np.full(len(bars), -1)
        own, dates = table["value"].to_numpy()[placed.rows], bars.date_ids[placed.bars]
        values[placed.bars] = np.where(np.isfinite(own), own, np.nan)
        if after is not None:
            known[placed.bars] = dates + min(whole_number("label_known", after, 0), len(bars.dates))
            return cls(values, known)
        codes, moments = pd.DatetimeIndex(table[KNOWN])[placed.rows].factorize()
        if np.isfinite(own[codes < 0]).any():
            raise InputError("A label has no date in its column 'known'. Give one, or drop it.")
        positions = calendar_positions(bars.dates, pd.DatetimeIndex(moments))
        # What is known on a Saturday is known before Monday, like what is known on Friday.
        days = bars.dates.tz_localize(None).normalize()[np.minimum(positions, len(bars.dates) - 1)]
        positions -= (days > pd.DatetimeIndex(moments).tz_localize(None)) & (positions > 0)
        known[placed.bars] = np.append(positions, -1)[codes]
        return cls(values, known)


@dataclass(frozen=True)
class Labels:
    """A row counts for training at its own date or, if later, ``purge`` before its label is known.

    So every label in a fold's training dates is known before its first test date.
    """

    values: Array
    """By slot, on the device."""
    bounds: Positions
    """For each date, where its training rows start in ``order``; and how many there are."""
    order: Positions | None = None
    """The slots of the training rows, unless those are all the rows, at their own dates."""

    @classmethod
    def when_known(cls, values: Array, rows: Rows, known: Positions, purge: int) -> "Labels":
        """``known`` has calendar positions by slot, and -1 for rows without a label."""
        dates = np.arange(len(rows.dates)).repeat(np.diff(rows.bounds))
        last_before = rows.dates.searchsorted(known, "right") - (known <= rows.dates[-1])
        counted = np.maximum(dates, last_before - purge)
        order = np.flatnonzero(known >= 0)
        order = order[counted[order].argsort(kind="stable")]
        return cls(values, counted[order].searchsorted(np.arange(len(rows.bounds))), order)

    def count(self, dates: range) -> int:
        return int(self.bounds[dates.stop] - self.bounds[dates.start])

    def slots(self, dates: range) -> Positions:
        """Of the rows that count at these dates."""
        first, stop = self.bounds[dates.start], self.bounds[dates.stop]
        return np.arange(first, stop) if self.order is None else self.order[first:stop]
