"""A parsed table's cells as a frame on (date, symbol), or on symbol."""

import re
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from hpfin.bars.keyed_frames import keyed_index, last_days, stacked
from hpfin.bars.keyed_layout import KNOWN
from hpfin.io import Column, Dates, Stamps, Table
from hpfin.io.dates import DAY, NO_DATE
from hpfin.io.numbers import MISSING

_TRUTHS = {"true": 1.0, "false": 0.0}
_QUARTER = re.compile(r"(\d{4})\W?Q([1-4])", re.I)
_MONTH = re.compile(r"\d{4}(\d\d|[-/.年] ?(\d\d?月?|[a-z]+))", re.I)
# So that tomorrow's file gives the same feature.
_DATED_NAME = re.compile(r"(?<=\w)[\W_]+\d[\d\W_]{5,}$")


def to_frame(table: Table) -> pd.DataFrame:
    date, symbol, known = (table.column(role) for role in ("date", "symbol", KNOWN))
    values = [column for column in table.columns if column.role == "value"]
    # Without dates, every row is data, and so must hold numbers.
    dates = (
        _dates(table, date)
        if date
        else Dates(np.zeros(len(table), np.int32), Stamps(np.zeros(1, np.int64)))
    )
    if symbol is None:
        cells = np.stack([table.numbers(column, dates) for column in values], axis=1)
        path = table.origins[0].path if len(table.origins) == 1 else None
        name = _DATED_NAME.sub("", path.name) if path else "value"
        return stacked(
            _moments(dates)[dates.codes], pd.Index([c.label for c in values]), cells, name
        )

    codes, symbols = table.texts(symbol)
    columns = [_column(table, column, dates) for column in values]
    if known:
        stamps = _dates(table, known)
        columns.append(_moments(stamps)[stamps.codes].array)
    names = pd.Index([name or None for name in symbols], name="symbol")
    index = keyed_index(_moments(dates), dates.codes, names, codes) if date else names[codes]
    frame = pd.DataFrame(dict(enumerate(columns)), index, copy=False)
    return frame.set_axis([*(column.label for column in values), *[KNOWN] * bool(known)], axis=1)


def _dates(table: Table, column: Column) -> Dates:
    """A month or a quarter stands for its last day: at its first, its figures lie in the future."""
    codes, texts = table.texts(column)
    quarters = [_QUARTER.fullmatch(text) for text in texts]
    if any(quarters) and all(
        found or not text for found, text in zip(quarters, texts, strict=True)
    ):
        periods = pd.PeriodIndex(
            [found and "Q".join(found.groups()) for found in quarters], freq="Q"
        )
        return Dates(codes, Stamps.of(pd.DatetimeIndex(last_days(periods))))
    months = np.array([bool(_MONTH.fullmatch(text)) for text in texts])
    if not months.any():
        return table.dates(column, table.column("time"))
    days = _moments(dates := table.dates(column))
    return Dates(
        dates.codes, Stamps.of(pd.DatetimeIndex(days.where(~months, days + pd.offsets.MonthEnd(0))))
    )


def _column(table: Table, column: Column, dates: Dates) -> Any:
    if column.kind == "number":
        return table.numbers(column, dates)
    codes, texts = table.texts(column)
    words = {text.lower() for text in texts} - MISSING
    if words <= _TRUTHS.keys():
        return np.array([_TRUTHS.get(text.lower(), np.nan) for text in texts])[codes]
    first: dict[str, str] = {}  # Tech and TECH are one sector
    names = [
        first.setdefault(normalize("NFKC", text).casefold().rstrip("."), text) for text in texts
    ]
    return pd.Categorical([name or None for name in names])[codes]


def _moments(dates: Dates) -> pd.DatetimeIndex:
    """Midnights stand for whole days, whatever zone was written after them."""
    stamps = dates.values
    if stamps.utc is None or not (stamps.wall[stamps.wall != NO_DATE] % DAY).any():
        return pd.DatetimeIndex(stamps.wall.view("datetime64[ns]"))
    return pd.DatetimeIndex(stamps.utc.view("datetime64[ns]"), tz="UTC").tz_convert(stamps.zone)
