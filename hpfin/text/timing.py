"""When an article can be learned from, and when it can be traded on."""

import re
from dataclasses import dataclass
from datetime import tzinfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.bars import Bars
from hpfin.bars.joins import symbol_numbers
from hpfin.errors import InputError, real_number
from hpfin.io import ReadOptions, Stamps
from hpfin.io.dates import DAY, NO_DATE, SECOND, Integers
from hpfin.text.articles import Articles
from hpfin.text.stamps import NEW_YORK

_MINUTE = 60 * SECOND
_HALF_HOUR = 30 * _MINUTE
_MOST_DAYS_APART = 3
# A whole or half hour that this share of the timed articles have is suspect, and so, with a third
# of that share, is the hour beside it, to which summer time moves it.
_SUSPECT_SHARE, _ENOUGH_STAMPS = 0.15, 10
# No clock is further ahead of UTC.
_EASTMOST = 14 * 60 * _MINUTE


@dataclass(frozen=True)
class Session:
    zone: tzinfo | None
    open: int
    close: int
    lead: int
    """News this shortly before the open is too late for it."""

    @classmethod
    def of(cls, timezone: str | None, hours: object, lead_minutes: object) -> "Session":
        found = re.fullmatch(r"\s*(\d\d?):([0-5]\d)\s*-\s*(\d\d?):([0-5]\d)\s*", str(hours))
        ends = (
            [(60 * int(found[n]) + int(found[n + 1])) * _MINUTE for n in (1, 3)]
            if found
            else [0, 0]
        )
        if not ends[0] < ends[1] <= DAY:
            raise InputError(
                f"hours must be an open and a close, as in 09:30-16:00, not {hours!r}."
            )
        lead = round(real_number("lead_minutes", lead_minutes, 0, 720) * _MINUTE)
        return cls(ReadOptions(timezone=timezone).zone(), ends[0], ends[1], lead)


@dataclass(frozen=True)
class Timing:
    """By article. Dates are positions in the bars' calendar."""

    days: Integers
    """By date, in days since 1970."""
    zone: str
    local: Integers
    symbols: NDArray[np.int32]
    """Among the bars', or -1."""
    dates: Integers
    """t: the first date whose close is not before the article."""
    entries: Integers
    """The date at whose open it is traded, or -1."""
    returns: NDArray[np.float64]
    """From the close of t - 2 to that of t + 1, or NaN. For learning only: it starts too early."""
    notes: list[str]

    @classmethod
    def of(cls, articles: Articles, bars: Bars, session: Session) -> "Timing":
        zone = session.zone or _exchange_zone(articles, bars)
        days = Stamps.of(bars.dates).in_zone(zone).wall // DAY
        if len(days) < 4 or np.diff(days).min() < 1 or np.median(np.diff(days)) > _MOST_DAYS_APART:
            raise InputError("News needs daily bars, on four dates or more.")
        zoned = articles.utc != NO_DATE
        local = np.where(zoned, _on_clock(articles.utc, zone), articles.wall)
        local = _with_dates_restored(articles, local)
        untimed = local % DAY == 0

        opens = days * DAY + session.open
        entries = (opens - session.lead).searchsorted(local)
        late = ~untimed & (entries > 0) & (local < opens[entries - 1])
        entries = np.where(untimed, days.searchsorted(local // DAY, "right"), entries)
        dates = (days * DAY + session.close).searchsorted(local)
        names = articles.symbols
        symbols = symbol_numbers("the articles", names.categories, bars)[names.codes]
        outside = (entries == 0) | (entries == len(days))
        counts = {
            f"Articles whose time has no zone, and is taken to be {zone}'s": ~zoned & ~untimed,
            "Articles with only a date, traded at the next date's open": untimed,
            "Of those, at a time of day that may stand for a date; see exact_times": untimed
            & (articles.wall % DAY > 0),
            "Articles too shortly before an open to be traded": late,
            "Articles on symbols that have no bars": symbols < 0,
            "Articles before the first open or after the last": outside,
        }
        notes = [f"{words}: {rows.sum():,}." for words, rows in counts.items() if rows.any()]
        entries[late | outside | (symbols < 0)] = -1
        returns = _window_returns(bars, symbols, dates)
        return cls(days, str(zone), local, symbols, dates, entries, returns, notes)


def _on_clock(utc: Integers, zone: tzinfo) -> Integers:
    return Stamps.of(pd.DatetimeIndex(utc.view("datetime64[ns]"), tz="UTC").tz_convert(zone)).wall


def _exchange_zone(articles: Articles, bars: Bars) -> tzinfo:
    """The bars' own, or New York's unless the articles' offsets speak against it."""
    stamps = Stamps.of(bars.dates)
    if bars.dates.tz and not np.array_equal(stamps.wall, stamps.utc):  # type: ignore[arg-type]
        return bars.dates.tz
    offset = (articles.utc != NO_DATE) & (articles.utc != articles.wall)
    foreign = ~np.isin((articles.utc - articles.wall)[offset] / _HALF_HOUR, (8, 10))
    if 2 * foreign.sum() > len(articles):
        raise InputError(
            "The articles' times are neither UTC nor New York's. Name the exchange's zone, as in "
            "timezone='Asia/Tokyo', and give its hours=."
        )
    return NEW_YORK


def _with_dates_restored(articles: Articles, local: Integers) -> Integers:
    """What may have been a date alone becomes the midnight of the latest date it can have been.

    A change of zone turns midnight into another time, which then many articles share.
    """
    wall, clocks = articles.wall, articles.wall % DAY
    if not articles.exact_times:
        halves, rest = np.divmod(clocks, _HALF_HOUR)
        counts = np.bincount(halves[(rest == 0) & (clocks > 0)], minlength=DAY // _HALF_HOUR)
        least = _SUSPECT_SHARE * np.count_nonzero(clocks)
        suspect = counts >= max(least, _ENOUGH_STAMPS)
        suspect |= (np.roll(suspect, 2) | np.roll(suspect, -2)) & (counts >= least / 3)
        moments = np.where(articles.utc != NO_DATE, articles.utc, wall)
        local = np.where(suspect[halves] & (rest == 0), (moments + _EASTMOST) // DAY * DAY, local)
    return np.where(clocks == 0, wall, local)


def _window_returns(bars: Bars, symbols: NDArray[np.int32], dates: Integers) -> NDArray[np.float64]:
    """A stock that stops trading within the window keeps its return up to then."""
    span = len(bars.dates) + 4
    keys = np.arange(len(bars.symbols)).repeat(np.diff(bars.offsets)) * span + bars.date_ids
    own = symbols.astype(np.int64) * span + dates
    order, (first, last) = own.argsort(), np.empty((2, len(own)), np.int64)
    for found, shift in ((first, -2), (last, 1)):  # in order, the searches stay in the cache
        found[order] = keys.searchsorted(own[order] + shift, "right") - 1
    known = (symbols >= 0) & (dates >= 2) & (dates + 1 < len(bars.dates))
    known &= (keys[first] == own - 2) & (last > first)
    if bars.members is not None:
        known &= bars.members[first]
    close = bars.prices["close"]
    return np.where(known, close[last] / close[first] - 1, np.nan)
