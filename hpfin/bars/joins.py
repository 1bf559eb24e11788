"""Putting the rows of a user's table on bars, never on one that comes before them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.bars.keyed_layout import KNOWN
from hpfin.bars.panel import Bars
from hpfin.errors import InputError
from hpfin.io import Stamps
from hpfin.io.dates import DAY, NO_DATE, spell
from hpfin_kernels.joins import find_bars
from hpfin_kernels.layout import gather

Positions = NDArray[np.int64]

# A table with dates this many times sparser than the bars' is of slow data.
_SLOW = 4


def calendar_positions(calendar: pd.DatetimeIndex, moments: pd.DatetimeIndex) -> Positions:
    """The first date at or after each moment; ``len(calendar)`` if there is none, or for NaT.

    A plain day means its close, so among intraday bars it is that day's last.
    """
    ours, theirs = Stamps.of(calendar), Stamps.of(moments)
    missing, wall = theirs.wall == NO_DATE, np.maximum.accumulate(ours.wall)
    if not (theirs.wall[~missing] % DAY).any():
        found = np.maximum(wall.searchsorted(theirs.wall), wall.searchsorted(theirs.wall + DAY) - 1)
    elif ours.utc is not None and theirs.utc is not None:
        found = ours.utc.searchsorted(theirs.utc)
    else:
        found = wall.searchsorted(theirs.wall)
    return np.where(missing, len(calendar), found)


@dataclass(frozen=True)
class Placed:
    """Rows of a table that each have a member's bar of their own, in order of date."""

    rows: Positions | slice
    """Their positions in the table."""
    bars: Positions
    symbols: NDArray[np.int32]
    dates: Positions
    """The calendar position of each date that has rows."""
    bounds: Positions
    """The first row of each of those dates, and the number of rows."""


def place(what: str, table: pd.DataFrame, bars: Bars, usable: NDArray[np.bool_]) -> Placed:
    """Each ``usable`` row on its date's bar. One dated between two dates goes on the later."""
    index = _dated(what, table)
    days = pd.DatetimeIndex(index.levels[0])
    dates, symbols = calendar_positions(bars.dates, days), _symbols(what, index, bars)
    bounds = index.codes[0].searchsorted(np.arange(len(days) + 1, dtype=index.codes[0].dtype))
    found = find_bars(bars.date_ids, bars.offsets, symbols, dates, bounds, exact=True)
    kept = usable & (found >= 0)
    kept[: bounds[_count_before(days, bars)]] = False
    if bars.members is not None:
        kept &= bars.members[found]
    if (np.diff(dates[dates < len(bars.dates)]) == 0).any():  # of rows on one bar, the last counts
        rows, last = np.flatnonzero(kept), np.empty(len(bars), dtype=np.int64)
        np.put(last, found[rows], rows)
        kept[rows] = last[found[rows]] == rows
    chosen: Positions | slice = slice(None)
    if not kept.all():
        chosen = np.flatnonzero(kept)
        bounds = chosen.searchsorted(bounds)
    if bounds[-1] == 0:
        raise _no_match(what, days, bars)
    filled = np.flatnonzero(np.diff(bounds))
    dates, firsts = np.unique(dates[filled], return_index=True)
    bounds = np.append(bounds[filled[firsts]], bounds[-1])
    return Placed(chosen, found[chosen], symbols[chosen], dates, bounds)


def as_of(what: str, table: pd.DataFrame, bars: Bars, max_age: float | None) -> Positions:
    """For each bar, its symbol's latest row that is available and at most so many dates old; or -1.

    A row is available from its ``KNOWN`` date, or else its own. By default the former kind never
    ages, and the latter counts only on its date. A table without dates holds throughout.
    """
    owners = np.arange(len(bars.symbols), dtype=np.int32).repeat(np.diff(bars.offsets))
    if not isinstance(table.index, pd.MultiIndex):
        rows = table.index.get_indexer(bars.symbols)
        if (rows < 0).all():
            raise _no_symbols(what, table.index, bars)
        return rows[owners]
    index, rows = table.index, np.arange(len(table))
    days, codes = pd.DatetimeIndex(index.levels[0]), index.codes[0]
    symbols = _symbols(what, index, bars)
    if KNOWN in table:
        codes, days = pd.DatetimeIndex(table[KNOWN]).factorize(sort=True)  # type: ignore[assignment]
        rows = np.flatnonzero(codes >= 0)
        rows = rows[codes[rows].argsort(kind="stable")]
        # A late restatement of an old period does not displace a newer one.
        periods = pd.Series(index.codes[0][rows])
        rows = rows[periods == periods.groupby(symbols[rows]).cummax()]
        codes, symbols = codes[rows], symbols[rows]
    dates = calendar_positions(bars.dates, days)
    bounds = codes.searchsorted(np.arange(len(days) + 1))
    if max_age is None:
        max_age = np.inf if KNOWN in table else _own_date_only(what, dates[np.diff(bounds) > 0])
    found = find_bars(bars.date_ids, bars.offsets, symbols, dates, bounds, exact=False)
    if max_age < np.inf:  # the age of what precedes the calendar is unknown
        found[: bounds[_count_before(days, bars)]] = -1

    latest = np.full(len(bars) + 1, -1)
    np.put(latest, found, np.arange(len(found)))
    source = np.maximum.accumulate(np.where(latest[:-1] >= 0, np.arange(len(bars)), 0))
    latest = latest[source]
    fresh = (latest >= 0) & (owners[source] == owners)
    if max_age < np.inf:
        fresh &= bars.date_ids - dates[codes[latest]] <= max_age
    if not fresh.any():
        raise _no_match(what, days, bars)
    return np.where(fresh, rows[latest], -1)


def _own_date_only(what: str, dates: Positions) -> int:
    """Slow data is often dated by its period, long before anyone could know it."""
    steps = np.diff(np.unique(dates))
    if len(steps) and np.median(steps) >= _SLOW:
        raise InputError(
            f"The dates of {what} are about {np.median(steps):.0f} of the bars' apart, and it is "
            "unclear when each row became known. Add a column 'available'; or, if its dates are "
            "those already, set max_age=N to use a row for N more dates."
        )
    return 0


def _count_before(days: pd.DatetimeIndex, bars: Bars) -> int:
    first = Stamps.of(bars.dates[:1]).wall[0]
    return int((Stamps.of(days).wall < first - first % DAY).sum())


def _dated(what: str, table: pd.DataFrame) -> pd.MultiIndex:
    if not isinstance(table.index, pd.MultiIndex):
        raise InputError(f"{what} must have dates: a date column, or an index of (date, symbol).")
    return table.index


def _symbols(what: str, index: pd.MultiIndex, bars: Bars) -> NDArray[np.int32]:
    numbers = bars.symbols.get_indexer(index.levels[1]).astype(np.int32)
    if (numbers < 0).all():
        raise _no_symbols(what, index.levels[1], bars)
    return np.asarray(gather(numbers, index.codes[1]))


def _no_symbols(what: str, symbols: "pd.Index[Any]", bars: Bars) -> InputError:
    theirs, ours = (", ".join(map(repr, names[:3])) for names in (symbols, bars.symbols))
    return InputError(
        f"No symbol of {what} ({theirs}) is among the bars' ({ours}). Spell them alike."
    )


def _no_match(what: str, days: pd.DatetimeIndex, bars: Bars) -> InputError:
    return InputError(
        f"No value of {what}, dated {spell(days.min())} to {spell(days.max())}, falls on a bar in "
        f"the universe, from {spell(bars.dates[0])} to {spell(bars.dates[-1])}."
    )
