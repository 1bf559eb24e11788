"""The settings of ``read_ticks``, once checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import pandas as pd

from hpfin.errors import InputError, listed, one_of, real_number
from hpfin.io import ReadOptions
from hpfin.io.choices import Chosen, chosen_columns
from hpfin.io.moments import CLOCK_UNITS
from hpfin.ticks.hours import WHOLE_DAY, Hours, to_date
from hpfin.ticks.names import NAMES

SALE_CONDITIONS = ("@", "E", "@E", "F", "@F", "I", "@I", "FI", "@FI")
QUOTE_CONDITIONS = ("A", "B", "H", "O", "R", "W")


@dataclass(frozen=True)
class Conventions:
    """None means: as is usual for the layout."""

    options: ReadOptions
    columns: Chosen
    time_unit: str | None
    hours: Hours | None
    lot: float | None
    max_spread: float | None
    total_depth: bool
    blank_side: str | None
    sale_conditions: tuple[str, ...] | None
    """Here None admits any."""
    quote_conditions: tuple[str, ...] | None
    symbols: tuple[str, ...] | None
    """In upper case."""
    days: tuple[int, int]
    """The first and the last to read, from 1970."""

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Conventions":
        unit, hours, lot, spread = (given[k] for k in ("time_unit", "hours", "lot", "max_spread"))
        symbols = None if given["symbols"] is None else listed("symbols", given["symbols"])
        return cls(
            ReadOptions(**{name: given[name] for name in vars(ReadOptions())}),
            chosen_columns(given["columns"], NAMES.roles, "bid"),
            None if unit is None else one_of("time_unit", unit, CLOCK_UNITS),
            None if hours is None else Hours.of(hours),
            None if lot is None else real_number("lot", lot, 1e-9),
            None if spread is None else real_number("max_spread", spread, 0, 1e9),
            one_of("depth", given["depth"], ("total", "largest")) == "total",
            None
            if given["blank_side"] is None
            else one_of("blank_side", given["blank_side"], ("withdrawn", "unchanged")),
            _codes("sale_conditions", given["sale_conditions"]),
            _codes("quote_conditions", given["quote_conditions"]),
            None if symbols is None else tuple(sorted({str(name).upper() for name in symbols})),
            (
                _day("start", given["start"], "first", date.min),
                _day("end", given["end"], "last", date.max),
            ),
        )

    @property
    def selects_days(self) -> bool:
        return (to_date(self.days[0]), to_date(self.days[1])) != (date.min, date.max)

    def hours_on(self, day: int, *, us_stocks: bool) -> Hours:
        return self.hours or (Hours.of_us_stocks(day) if us_stocks else WHOLE_DAY)


def _codes(name: str, given: object) -> tuple[str, ...] | None:
    codes = tuple(str(code).replace(" ", "").upper() for code in listed(name, given))
    return None if codes == ("ALL",) else codes


def _day(name: str, given: object, which: str, default: date) -> int:
    """A month or a year stands for all its days."""
    day = default
    if given is not None:
        try:
            if not str(given)[:4].isdecimal():
                raise ValueError
            period = pd.Period(str(given))
            day = (period.start_time if which == "first" else period.end_time).date()
        except ValueError:
            raise InputError(f"{name} must be a date such as 2024-01-31, not {given!r}.") from None
    return (day - date(1970, 1, 1)).days
