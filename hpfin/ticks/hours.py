"""Trading hours, and the day and time that a stamp has on the exchange's clock."""

import re
from dataclasses import dataclass
from datetime import date, timedelta, tzinfo
from itertools import chain, pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from hpfin.errors import InputError, listed
from hpfin.io import Stamps
from hpfin.io.dates import DAY, SECOND, Integers

MINUTE = 60 * SECOND
_HOUR = 60 * MINUTE
_CLOCK = r"(\d\d?):([0-5]\d)(?::([0-5]\d))?"
_ALWAYS = 3 * DAY


@dataclass(frozen=True)
class Hours:
    sessions: tuple[tuple[int, int], ...]
    """Each one's open and close, from its trading day's midnight. An evening's open is negative."""

    @classmethod
    def of(cls, hours: object) -> "Hours":
        """From ``"09:30-11:30,13:00-15:00"``, ``"18:00-17:00"`` or ``"all"``."""
        parts = [str(part) for part in listed("hours", hours, 24)]
        if [part.lower() for part in parts] == ["all"]:
            return WHOLE_DAY
        if len(parts) == 2 and all(re.fullmatch(_CLOCK, part) for part in parts):
            parts = ["-".join(parts)]
        spans = [re.fullmatch(rf"{_CLOCK} ?[-\N{{EN DASH}}] ?{_CLOCK}", part) for part in parts]
        fields = [[int(number or 0) for number in span.groups()] for span in spans if span]
        edges = [
            hour * _HOUR + minute * MINUTE + second * SECOND
            for hour, minute, second in chain.from_iterable((own[:3], own[3:]) for own in fields)
        ]
        # A close at the time of its open is a day later; an open at the last close is not.
        midnights = [n for n, (a, b) in enumerate(pairwise(edges), 1) if b < a + n % 2]
        evening = midnights[0] if midnights else 0
        clock = [edge - DAY * (number < evening) for number, edge in enumerate(edges)]
        if not all(spans) or len(midnights) > 1 or max(edges) > DAY or clock[-1] - clock[0] > DAY:
            raise InputError(
                f"hours must be like '09:30-16:00' or '09:30-11:30,13:00-15:00', in order and "
                f"within 24 hours, or 'all'; not {hours!r}."
            )
        if clock[-1] == 0:  # 00:00 is the end of the same day
            clock = [edge + DAY for edge in clock]
        return cls(tuple(zip(clock[::2], clock[1::2], strict=True)))

    @classmethod
    def of_us_stocks(cls, day: int) -> "Hours":
        """They close at 13:00 before Independence Day and Christmas, and after Thanksgiving."""
        today = to_date(day)
        eve = (today.month, today.day) in ((7, 3), (12, 24)) and today.weekday() < 4
        friday = today.month == 11 and today.weekday() == 4 and 23 <= today.day <= 29
        return cls(((9 * _HOUR + 30 * MINUTE, (13 if eve or friday else 16) * _HOUR),))

    @property
    def overnight(self) -> bool:
        return self != WHOLE_DAY and self.sessions[0][0] < 0

    def on(self, day: int) -> list[tuple[int, int]]:
        return [(day * DAY + start, day * DAY + end) for start, end in self.sessions]

    def days_of(self, wall: Integers) -> Integers:
        """In days from 1970. An evening session belongs to the next."""
        return (wall - self.sessions[0][0] * self.overnight) // DAY

    def __str__(self) -> str:
        if self == WHOLE_DAY:
            return "all"
        return ",".join("-".join(map(_spelled, session)) for session in self.sessions)


WHOLE_DAY = Hours(((-_ALWAYS, _ALWAYS),))


def to_date(day: int) -> date:
    return date(1970, 1, 1) + timedelta(days=day)


def exchange_zone(stamps: Stamps, given: tzinfo | None) -> tzinfo | None:
    """The one given; or the stamps' own, which for UTC is taken to be New York's."""
    if given or stamps.utc is None:
        return given
    if str(stamps.zone).upper().removeprefix("ETC/") in ("UTC", "GMT", "+00:00"):
        return ZoneInfo("America/New_York") if np.array_equal(stamps.utc, stamps.wall) else None
    return stamps.zone if isinstance(stamps.zone, ZoneInfo) else None


def local_times(stamps: Stamps, zone: tzinfo | None, hours: Hours) -> tuple[Integers, Integers]:
    """Each stamp's time and trading day. Without a ``zone``, the time is as written.

    A day keeps its noon's offset throughout, so that no hour repeats when the clocks go back.
    """
    if stamps.utc is None:
        return stamps.wall, hours.days_of(stamps.wall)
    utc, wall = stamps.utc, stamps.wall
    if zone is not None:
        wall = Stamps.of(
            pd.DatetimeIndex(utc.view("datetime64[ns]"), tz="UTC").tz_convert(zone)
        ).wall
    days = hours.days_of(wall)
    first = int(days.min())
    span = np.arange(first, days.max() + 1)
    if zone is None:  # only the offsets are known, and a day's last stands for its noon's
        offsets = np.zeros(len(span), np.int64)
        offsets[days - first] = wall - utc
    else:
        noons = pd.DatetimeIndex((span * DAY + 12 * _HOUR).view("datetime64[ns]"))
        at_noon = Stamps.of(noons.tz_localize(zone, ambiguous=True, nonexistent="shift_forward"))
        assert at_noon.utc is not None
        offsets = at_noon.wall - at_noon.utc
    return utc + offsets[days - first], days


def _spelled(clock: int) -> str:
    minutes, seconds = divmod((clock + DAY * (clock < 0)) // SECOND, 60)
    return f"{minutes // 60:02}:{minutes % 60:02}" + f":{seconds:02}" * bool(seconds)
