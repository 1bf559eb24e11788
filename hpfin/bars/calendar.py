"""One calendar from the dates of several tables, which may have times and zones."""

from datetime import UTC

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.bars.records import Records
from hpfin.errors import InputError
from hpfin.io.dates import DAY, NO_DATE


def merge_dates(parts: list[Records]) -> tuple[pd.DatetimeIndex, list[NDArray[np.int32]]]:
    """The sorted moments, and for each part the position of each of its distinct dates, or -1.

    Daily bars keep their local date alone. Intraday bars keep their times, and are ordered by
    the true moment where they have a zone, so that no market's future precedes another's past.
    """
    stamps = [part.dates.values for part in parts]
    zones = {str(own.zone): own.zone for own in stamps}
    zone = None
    intraday = any(map(_is_intraday, parts))
    for part in parts:
        (_refuse_daily_symbols if intraday else _refuse_shifted_days)(part)
    if not intraday:
        moments = [np.where(own.wall == NO_DATE, NO_DATE, own.wall // DAY * DAY) for own in stamps]
    elif len(zones) > 1 and "None" in zones:
        naive = next(part.name for part in parts if part.dates.values.zone is None)
        raise InputError(
            f"{naive}: its times have no zone, unlike other files'. Give all a zone, or none."
        )
    else:
        moments = [own.wall if own.utc is None else own.utc for own in stamps]
        zone = stamps[0].zone if len(zones) == 1 else UTC
    if intraday:
        _refuse_doubled_days(parts)
    distinct = np.unique(np.concatenate(moments))
    distinct = distinct[distinct != NO_DATE]
    calendar = pd.DatetimeIndex(distinct.view("datetime64[ns]"), name="date")
    if zone is not None:
        calendar = calendar.tz_localize(UTC).tz_convert(zone)
    return calendar, [
        np.where(own == NO_DATE, -1, distinct.searchsorted(own)).astype(np.int32) for own in moments
    ]


def to_moment(name: str, value: object, calendar: pd.DatetimeIndex, *, end: bool) -> pd.Timestamp:
    """A user's bound on the calendar's clock. As an end, a date takes in its whole day."""
    # ISO alone: 01/02/2020 would be a guess.
    moment = pd.to_datetime(str(value), format="ISO8601", errors="coerce")
    if pd.isna(moment):
        raise InputError(f"{name} must be a date such as '2020-01-31', not {value!r}.")
    if end and moment == moment.normalize():
        span = pd.Period(str(value)) if len(str(value)) < 8 else pd.Period(moment.date(), "D")
        moment = span.end_time.tz_localize(moment.tz)
    return (
        moment.tz_convert(calendar.tz)
        if moment.tz and calendar.tz
        else moment.tz_localize(None).tz_localize(calendar.tz)
    )


def _is_intraday(part: Records) -> bool:
    """Whether symbols often have several times in a day. One stray time is a duplicate instead."""
    wall = part.dates.values.wall
    days, day_codes = np.unique(wall // DAY, return_inverse=True)
    if len(days) == len(np.unique(wall)):
        return False
    symbols = part.symbols.codes.astype(np.int64)
    moments = len(pd.unique(symbols * len(wall) + part.dates.codes))
    return bool(moments > 1.05 * len(pd.unique(symbols * len(days) + day_codes[part.dates.codes])))


def _refuse_daily_symbols(part: Records) -> None:
    """Stamped at midnight, a daily close would precede that day's intraday bars."""
    wall, names = part.dates.values.wall, part.symbols.values
    timed = ((wall % DAY != 0) & (wall != NO_DATE))[part.dates.codes]
    rows, timed_rows = (
        np.bincount(part.symbols.codes[kept], minlength=len(names))
        for kept in (part.dates.known(), timed)
    )
    for symbol in np.flatnonzero((rows > 2) & (timed_rows == 0))[:1]:
        raise InputError(
            f"{part.name}: {names[symbol]!r} has daily bars, among intraday ones. Read them apart."
        )


def _refuse_doubled_days(parts: list[Records]) -> None:
    """Two exports of daily bars, one stamped at midnight and one at the close, look intraday."""
    wall = np.concatenate([part.dates.values.wall for part in parts])
    times = np.unique(wall[wall != NO_DATE] % DAY)
    if len(times) == 2 and times[0] == 0 and times[1] != DAY // 2:
        raise InputError(
            f"{parts[0].name}: days have one bar at midnight and another at one later time, like "
            "two exports of the same daily bars. Keep one, or remove the times."
        )


def _refuse_shifted_days(part: Records) -> None:
    """East of Greenwich, a trading day starts on the day before in UTC."""
    wall = part.dates.values.wall
    wall = wall[wall != NO_DATE]
    weekdays = np.bincount((wall // DAY + 3) % 7, minlength=7)
    if (
        part.dates.values.zone == UTC
        and weekdays[6] > 1
        and not weekdays[4]
        and (wall % DAY >= DAY // 2).all()
    ):
        raise InputError(
            f"{part.name}: in UTC its days run from Sunday to Thursday. Give the exchange's zone, "
            "as in timezone='Asia/Shanghai'."
        )
