"""When a table's articles came, from whichever columns and headers say so."""

import re
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from hpfin.errors import InputError
from hpfin.io import Stamps, Table
from hpfin.io.dates import DAY, NO_DATE, Integers

NEW_YORK = ZoneInfo("America/New_York")

_FROM_UTC = re.compile(r"(?:utc|gmt) ?(?:([-+\u2212]) ?(\d\d?):?(\d\d)?)?", re.IGNORECASE)
_EASTERN = re.compile(r"[(\[_ /](E[SD]?T|eastern|new[ _]york)\b", re.IGNORECASE)
# An abbreviation; or anything in brackets but a format, a unit or the word local.
_OTHER_ZONE = re.compile(
    r"[(\[_ ]([CMP][SD]?T|[BHIJK]ST|CES?T|AE[SD]T|HKT|SGT|pacific|central)\b"
    r"|mountain|[(\[](?![\W\dymdhsunt]*[)\]]|local|epoch|unix|iso)",
    re.IGNORECASE,
)


def read_times(table: Table, zone: tzinfo | None) -> tuple[Integers, Integers]:
    """As written, and in UTC or else ``NO_DATE``. ``zone`` is that of those that have none."""
    stamps = _stamps(table)
    utc = _utc_of(stamps)
    if stamps.utc is None and (zone := zone or _zone_in_header(table)):
        written = pd.DatetimeIndex(stamps.wall.view("datetime64[ns]"))
        # An hour that the clocks repeat is taken to be the later.
        local = written.tz_localize(zone, np.zeros(len(written), np.bool_), "shift_forward")
        utc = np.where(utc == NO_DATE, Stamps.of(local).utc, utc)  # type: ignore[arg-type]
    return stamps.wall, utc


def _stamps(table: Table) -> Stamps:
    time, date = table.column("time"), table.column("date")
    if date and time and table.has_clocks(time):
        codes, values = table.dates(date, time)
        return values.take(codes)
    stamps, *others = (table.stamps(own) for own in (time, date) if own)
    for dates in others:  # a later date, or the only one, stands in place of the time
        later, utc = dates.wall // DAY > stamps.wall // DAY, _utc_of(stamps)
        if later.any():
            utc = np.where(later, _utc_of(dates), utc)
            stamps = Stamps(np.where(later, dates.wall, stamps.wall), some_utc=utc)
    return stamps


def _utc_of(stamps: Stamps) -> Integers:
    known = (own for own in (stamps.utc, stamps.some_utc) if own is not None)
    return next(known, np.full(len(stamps.wall), NO_DATE))


def _zone_in_header(table: Table) -> tzinfo | None:
    labels = " ".join(own.label for own in table.columns if own.role in ("time", "date"))
    if found := _FROM_UTC.search(labels):
        sign, hours, minutes = found.groups("0")
        offset = timedelta(hours=min(int(hours), 23), minutes=int(minutes) % 60)
        return timezone(offset if sign == "+" else -offset)
    if _EASTERN.search(labels):
        return NEW_YORK
    if _OTHER_ZONE.search(labels) or table.column("zone"):
        raise InputError(
            f"{table.name}: its header speaks of a time zone. Name it in full, as in "
            "timezone='America/Chicago'."
        )
    return None
