"""A table's times on the exchange's clock, from whichever columns and names give them."""

from typing import Any, NamedTuple

import numpy as np

from hpfin.errors import InputError
from hpfin.io import Stamps, Table
from hpfin.io.dates import DAY, NO_DATE, Integers
from hpfin.ticks.conventions import Conventions
from hpfin.ticks.file_names import day_of
from hpfin.ticks.hours import WHOLE_DAY, exchange_zone, local_times
from hpfin.ticks.layouts import layout_of

_CLOCK_UNITS = {"Lean": "ms", "LOBSTER": "s"}


class Times(NamedTuple):
    local: Integers
    """``NO_DATE`` for a row without one."""
    days: Integers
    utc: Integers | None
    """None if the stamps have no zone."""
    clock: str
    """In words."""


def read_times(table: Table, conventions: Conventions) -> Times:
    stamps = _stamps(table, conventions)
    dated, zone = stamps.wall != NO_DATE, exchange_zone(stamps, conventions.options.zone())
    local, days = np.full(len(dated), NO_DATE), np.zeros(len(dated), np.int64)
    if dated.any():
        rows = slice(None) if dated.all() else dated
        known = Stamps(stamps.wall[rows], None if stamps.utc is None else stamps.utc[rows])
        local[rows], days[rows] = local_times(known, zone, conventions.hours or WHOLE_DAY)
    if nanos := table.column("nanos"):  # WRDS's database keeps the last three digits apart
        extra = np.nan_to_num(table.numbers_on(nanos, dated)).clip(0, 999).astype(np.int64)
        local += extra * (dated & (local % 1000 == 0))
    return Times(local, days, stamps.utc, str(zone or "as written"))


def _stamps(table: Table, conventions: Conventions) -> Stamps:
    column, dates, vendor = table.column("time"), table.column("date"), layout_of(table).vendor
    assert column is not None
    daily_taq = vendor == "TAQ" and column.label.lower() == "time" and table.column("sequence")
    usual = "hhmmss" if daily_taq and dates is None else _CLOCK_UNITS.get(vendor)
    if dates is None and conventions.options.date_format == "excel":
        return table.stamps(column)
    clocks = table.times_of_day(column, conventions.time_unit or usual)
    if clocks is None:
        return table.stamps(column)
    if dates is not None:
        midnights: Any = table.stamps(dates).wall
    elif (day := day_of(table.origins[0].path)) is None:
        raise InputError(
            f"column {column.label!r} has times of day, and no date is given. Add a column of "
            "dates, or put the date in the file's name, as in IBM_20240131_quotes.csv."
        )
    elif conventions.hours and conventions.hours.overnight:
        raise InputError(
            "the hours run over midnight, so the date in its name cannot date its times of day. "
            "Add a column of dates."
        )
    else:
        midnights = np.int64(day * DAY)
    known = (clocks != NO_DATE) & (midnights != NO_DATE)
    return Stamps(np.where(known, midnights - midnights % DAY + clocks, NO_DATE))
