"""Typed tables of any shape to one list of records: a symbol, a moment and some values each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hpfin.bars.file_names import date_in, symbol_in
from hpfin.bars.names import CRSP_HEADERS
from hpfin.bars.panel import FIELDS
from hpfin.errors import InputError
from hpfin.io import Column, Dates, Stamps, Table, Texts
from hpfin.io.dates import NO_DATE, parse_dates
from hpfin.io.layout import plain_name

_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "是"), 1.0),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "否", ""), 0.0),
}


@dataclass(frozen=True)
class Records:
    """One table's rows as they came, in any order and with any dirt."""

    symbols: Texts
    dates: Dates
    values: dict[str, NDArray[np.float64]]
    """By role. NaN is missing; ``member`` and ``series`` are 1 for yes and 0 for no."""
    labels: dict[str, str]
    """Each role's header."""
    locate: Callable[[int], str]
    name: str
    shape: str


def to_records(table: Table) -> Records:
    date, name = table.column("date"), table.sheets[0].origin.name
    dates = table.dates(date, table.column("time")) if date else _dates_of_files(table)
    numeric = [column for column in table.columns if column.kind == "number"]
    crsp = any(plain_name(column.label) in CRSP_HEADERS for column in table.columns)
    # CRSP explains a missing return with a letter.
    arrays = table.numbers(
        numeric, lambda: (dates.values.wall != NO_DATE)[dates.codes], ("return", "delisting_return")
    )
    labels = {column.role: column.label for column in table.columns}
    if numeric[0].owner:
        records = _unstack(table, dates, dict(zip(numeric, arrays, strict=True)))
    else:
        values = {column.role: array for column, array in zip(numeric, arrays, strict=True)}
        if crsp:  # a minus sign marks the midpoint of bid and ask, on a day without trades
            values |= {field: np.abs(values[field]) for field in FIELDS if field in values}
        symbol = table.column("symbol")
        symbols = table.texts(symbol) if symbol else _symbols_of_files(table, dates)
        shape = "long" if symbol else "one symbol a file"
        records = Records(
            symbols, dates, values | _flags(table, dates), labels, table.locate, name, shape
        )
    table.release()
    return records


def _unstack(table: Table, dates: Dates, arrays: dict[Column, NDArray[np.float64]]) -> Records:
    """A record for each symbol on each row where it has a price. Blank cells are no rows."""
    owned: dict[str, dict[str, NDArray[np.float64]]] = {}
    name = table.sheets[0].origin.name
    for column, array in arrays.items():
        if column.role in owned.setdefault(column.owner, {}):
            raise InputError(f"{name}: two columns are called {column.label!r}. Keep one.")
        owned[column.owner][column.role] = array
    roles = list(dict.fromkeys(column.role for column in arrays))
    blank = np.full(len(table), np.nan)
    if "adj_close" in roles:  # yfinance leaves it out for the symbols that it has adjusted
        for own in owned.values():
            own.setdefault("adj_close", own["close"])
    rows = [
        np.flatnonzero(np.any([~np.isnan(own[field]) for field in FIELDS if field in own], axis=0))
        for own in owned.values()
    ]
    values = {
        role: np.concatenate(
            [own.get(role, blank)[at] for own, at in zip(owned.values(), rows, strict=True)]
        )
        for role in roles
    }
    if (values["close"] < 0).sum() > len(values["close"]) / 4:
        raise InputError(f"{name}: many values are negative, like returns. Give a table of prices.")
    source_rows = np.concatenate(rows)
    codes = np.repeat(np.arange(len(owned), dtype=np.int32), list(map(len, rows)))
    return Records(
        symbols=Texts(codes, list(owned)),
        dates=dates._replace(codes=dates.codes[source_rows]),
        values=values,
        labels={role: role for role in roles},
        locate=lambda record: table.locate(int(source_rows[record])),
        name=name,
        shape="wide",
    )


def _flags(table: Table, dates: Dates) -> dict[str, NDArray[np.float64]]:
    flags = {}
    if column := table.column("series"):
        codes, series = table.texts(column)
        # India's exchanges list block deals and bonds under the share's own symbol.
        if "EQ" in series:
            flags["series"] = np.array([float(name == "EQ") for name in series])[codes]
    if column := table.column("member"):
        codes, words = table.texts(column)
        flags["member"] = np.array([_FLAGS.get(word.lower(), np.nan) for word in words])[codes]
        for row in np.flatnonzero(
            np.isnan(flags["member"]) & (dates.values.wall != NO_DATE)[dates.codes]
        )[:1]:
            raise InputError(
                f"{table.locate(row)}, column {column.label!r}: {words[codes[row]]!r} is neither "
                "true nor false. Use true and false, or 1 and 0."
            )
    return flags


def _sheet_codes(table: Table) -> NDArray[np.int32]:
    return np.repeat(np.arange(len(table.sheets), dtype=np.int32), np.diff(table.bounds))


def _symbols_of_files(table: Table, dates: Dates) -> Texts:
    ends = dates.values.wall[dates.codes[[table.bounds[:-1], table.bounds[1:] - 1]]]
    years = ends.view("datetime64[ns]").astype("datetime64[Y]").astype(np.int64) + 1970
    names = [
        sheet.origin.symbol
        or (symbol_in(sheet.origin.path, set(own)) if sheet.origin.path else "unnamed")
        for sheet, own in zip(table.sheets, years.T.tolist(), strict=True)
    ]
    return Texts(_sheet_codes(table), names)


def _dates_of_files(table: Table) -> Dates:
    texts = [sheet.origin.path and date_in(sheet.origin.path) for sheet in table.sheets]
    stamps: Stamps = parse_dates(pa.array(texts, pa.string()), None)
    for sheet in np.flatnonzero(stamps.wall == NO_DATE)[:1]:
        raise InputError(
            f"{table.sheets[sheet].origin.name}: there is no date column, and no date in a file "
            "name. Name the column, as in columns='date=NAME'."
        )
    return Dates(_sheet_codes(table), stamps)
