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
    midnight, intraday = theirs.wall % DAY == 0, (np.diff(wall // DAY) == 0).any()
    found, local = wall.searchsorted(theirs.wall), theirs.wall
    if ours.utc is not None and theirs.utc is not None:
        found = ours.utc.searchsorted(theirs.utc)
        local = np.where(midnight, local, Stamps.of(moments.tz_convert(calendar.tz)).wall)
    elif theirs.utc is not None and intraday and not midnight[~missing].all():
        raise InputError(
            "A table's times have a zone, and the bars' have none. Put its times in the exchange's "
            "zone, and drop the zone."
        )
    # Among other times, a midnight is a time too if the market trades then.
    plain = (local % DAY == 0) & ~missing
    if not plain[~missing].all():
        plain &= ~np.isin(local, wall)
    closes = np.maximum(wall.searchsorted(local), wall.searchsorted(local + DAY) - 1)
    return np.where(missing, len(calendar), np.where(plain, closes, found))


def symbol_numbers(what: str, names: "pd.Index[Any]", bars: Bars) -> NDArray[np.int32]:
    """Each name's place among the bars' symbols, or -1. Case and leading zeros may differ."""
    numbers = bars.symbols.get_indexer(names)
    if len(lost := np.flatnonzero(numbers < 0)):
        spelled, free = (own.str.casefold().str.lstrip("0") for own in (names[lost], bars.symbols))
        places = pd.Series(range(len(free)), free)
        places = places[~free.duplicated(keep=False) & ~places.isin(numbers)]
        numbers[lost] = np.where(
            spelled.duplicated(keep=False), -1, places.reindex(spelled, fill_value=-1)
        )
    if (numbers < 0).all():
        theirs, ours = (", ".join(map(repr, own[:3])) for own in (names, bars.symbols))
        raise InputError(
            f"No symbol of {what} ({theirs}) is among the bars' ({ours}). Spell them alike."
        )
    return numbers.astype(np.int32)


def by_symbol(what: str, names: "pd.Index[Any]", bars: Bars) -> Positions:
    """For each of the bars' symbols, its place among the names, or -1."""
    rows = np.full(len(bars.symbols) + 1, -1)
    rows[symbol_numbers(what, names, bars)] = np.arange(len(names))
    return rows[:-1]


def unmatched_note(what: str, rows: Positions, bars: Bars) -> list[str]:
    """On the members to which ``as_of`` gave no row at all."""
    matched, wanted = np.maximum.reduceat(rows, bars.offsets[:-1]) >= 0, True
    if bars.members is not None:
        wanted = np.logical_or.reduceat(bars.members, bars.offsets[:-1])  # type: ignore[assignment]
    names = bars.symbols[wanted & ~matched]
    shown = ", ".join(map(repr, names[:3])) + ", ..." * (len(names) > 3)
    return [f"Symbols without any row of {what}: {len(names):,} ({shown})."] * (len(names) > 0)


def usable_from(table: pd.DataFrame) -> pd.DatetimeIndex:
    """The later of each row's own date and its ``KNOWN``.

    A daily table may carry its last announcement's date forward, beside figures that are newer.
    """
    known, own = (pd.DatetimeIndex(x) for x in (table[KNOWN], table.index.get_level_values(0)))
    own = (
        own.tz_convert(known.tz)
        if own.tz and known.tz
        else own.tz_localize(None).tz_localize(known.tz)
    )
    return pd.DatetimeIndex(known.where(~(known < own), own))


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
    dates, symbols = _in_turn(bars, days), _symbols(what, index, bars)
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

    A row is available from its own date, and its ``KNOWN`` if it has one. By default such a row
    never ages, and any other counts only on its date. A table without dates holds throughout.
    """
    owners = np.arange(len(bars.symbols), dtype=np.int32).repeat(np.diff(bars.offsets))
    if not isinstance(table.index, pd.MultiIndex):
        return by_symbol(what, table.index, bars)[owners]
    index, rows = table.index, np.arange(len(table))
    days, codes = pd.DatetimeIndex(index.levels[0]), index.codes[0]
    symbols = _symbols(what, index, bars)
    if KNOWN in table:
        codes, days = usable_from(table).factorize(sort=True)  # type: ignore[assignment]
        rows = np.flatnonzero(codes >= 0)
        rows = rows[codes[rows].argsort(kind="stable")]
        # A late restatement of an old period does not displace a newer one.
        periods = pd.Series(index.codes[0][rows])
        rows = rows[periods == periods.groupby(symbols[rows]).cummax()]
        codes, symbols = codes[rows], symbols[rows]
    dates = _in_turn(bars, days)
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
    return np.asarray(gather(symbol_numbers(what, index.levels[1], bars), index.codes[1]))


def _in_turn(bars: Bars, days: pd.DatetimeIndex) -> Positions:
    """A plain day sorts before that day's times, which must then wait for its close too."""
    return np.maximum.accumulate(calendar_positions(bars.dates, days))


def _no_match(what: str, days: pd.DatetimeIndex, bars: Bars) -> InputError:
    return InputError(
        f"No value of {what}, dated {spell(days.min())} to {spell(days.max())}, falls on a bar in "
        f"the universe, from {spell(bars.dates[0])} to {spell(bars.dates[-1])}."
    )
