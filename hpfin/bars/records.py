"""Typed tables of any shape to one list of records: a symbol, a moment and some values each."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hpfin.bars.file_names import date_in, names_day, symbol_in
from hpfin.bars.names import CRSP_HEADERS
from hpfin.bars.panel import FIELDS
from hpfin.errors import InputError
from hpfin.io import Column, Dates, Stamps, Table, Texts
from hpfin.io.dates import NO_DATE, parse_dates
from hpfin.io.layout import plain_name

# Shares move between the ordinary series and the restricted ones.
_SERIES = {"eq": 1.0, "be": 0.5, "bz": 0.5}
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
    """By role. NaN is missing; ``member`` is 1 or 0, and ``series`` ranks its rows."""
    labels: dict[str, str]
    """Each role's header."""
    locate: Callable[[int], str]
    name: str
    shape: str


def to_records(table: Table) -> list[Records]:
    numeric = [column for column in table.columns if column.kind == "number"]
    if any(column.owner for column in numeric):
        records = [_unstack(table, date, block) for date, block in _blocks(table, numeric).items()]
    else:
        dates = _dates(table)
        # CRSP explains a missing return with a letter.
        arrays = {
            c: table.numbers(c, None if c.role.endswith("return") else dates) for c in numeric
        }
        records = [_as_rows(table, dates, arrays)]
    table.release()
    return records


def _blocks(table: Table, numeric: list[Column]) -> dict[Column, list[Column]]:
    """Tables may stand side by side, each with its own dates at its left."""
    dates = [column for column in table.columns if column.kind == "date"]
    blocks: dict[Column, list[Column]] = {}
    for column in numeric:
        left = [date for date in dates if date.position < column.position]
        blocks.setdefault(left[-1] if left else dates[0], []).append(column)
    return blocks


def _as_rows(table: Table, dates: Dates, arrays: dict[Column, NDArray[np.float64]]) -> Records:
    values = {column.role: array for column, array in arrays.items()}
    labels = {column.role: column.label for column in table.columns}
    if any(plain_name(column.label) in CRSP_HEADERS for column in table.columns):
        # A minus sign marks the midpoint of bid and ask, on a day without trades.
        values |= {field: np.abs(values[field]) for field in FIELDS if field in values}
    if (flag := table.column("delisting_flag")) and "return" in values:
        # CRSP's newer layout gives the delisting return a flagged row of its own.
        final = _truths(table, flag, dates) == 1
        values["delisting_return"] = np.where(final, values["return"], np.nan)
        values["return"][final] = values["close"][final] = np.nan
        labels["delisting_return"] = flag.label
    symbol = table.column("symbol")
    symbols = table.texts(symbol) if symbol else _symbols_of_files(table, dates)
    if symbol and plain_name(symbol.label) == "permno":  # a number, however it was formatted
        symbols = symbols._replace(values=[re.sub(r"\.0$|\W", "", name) for name in symbols.values])
    return Records(
        symbols=symbols,
        dates=dates,
        values=values | _flags(table, dates),
        labels=labels,
        locate=table.locate,
        name=table.name,
        shape="long" if symbol else "one symbol a file",
    )


def _unstack(table: Table, date: Column, columns: list[Column]) -> Records:
    """A record for each symbol on each row where it has a price. Blank cells are no rows."""
    owned: dict[str, dict[str, NDArray[np.float64]]] = {}
    name, dates = table.name, table.dates(date)
    for column in columns:
        # A column without any number is a remark, or a symbol that the check lists as lost.
        array = table.numbers(
            column, None if np.isnan(table.numbers(column, None)).all() else dates
        )
        if column.role in owned.setdefault(column.owner, {}):
            raise InputError(f"{name}: two columns are called {column.label!r}. Keep one.")
        owned[column.owner][column.role] = array
    if lacking := [owner for owner, own in owned.items() if "close" not in own]:
        raise InputError(f"{name}: a column of dates parts {lacking[0]!r} from its close. Move it.")
    roles = list(dict.fromkeys(column.role for column in columns))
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
        if any(shares := [_SERIES.get(plain_name(name), 0.0) for name in series]):
            flags["series"] = np.array(shares, dtype=np.float64)[codes]
    if column := table.column("member"):
        flags["member"] = _truths(table, column, dates)
    return flags


def _truths(table: Table, column: Column, dates: Dates) -> NDArray[np.float64]:
    codes, words = table.texts(column)
    truths: NDArray[np.float64] = np.array([_FLAGS.get(word.lower(), np.nan) for word in words])[
        codes
    ]
    for row in np.flatnonzero(np.isnan(truths) & dates.known())[:1]:
        raise table.bad_cell(column, row, "is neither true nor false. Use those, or 1 and 0.")
    return truths


def _sheet_codes(table: Table) -> NDArray[np.int32]:
    return np.repeat(np.arange(len(table.origins), dtype=np.int32), np.diff(table.bounds))


def _symbols_of_files(table: Table, dates: Dates) -> Texts:
    ends = dates.values.wall[dates.codes[[table.bounds[:-1], table.bounds[1:] - 1]]]
    years = ends.view("datetime64[ns]").astype("datetime64[Y]").astype(np.int64) + 1970
    names = [
        origin.symbol or (symbol_in(origin.path, set(own)) if origin.path else "unnamed")
        for origin, own in zip(table.origins, years.T.tolist(), strict=True)
    ]
    return Texts(_sheet_codes(table), names)


def _dates(table: Table) -> Dates:
    """A day's file may be named by its date, which then also shows the order of day and month."""
    column, clock = table.column("date"), table.column("time")
    names = (origin.path and date_in(origin.path) for origin in table.origins)
    texts = list(takewhile(bool, names))
    if len(texts) == len(table.origins) and clock is None:
        days = parse_dates(pa.array(texts, pa.string()), None)
        if (days.wall != NO_DATE).all() and (column is None or _all_name(table, column, days)):
            return Dates(_sheet_codes(table), days)
    if column is None:
        raise InputError(
            f"{table.origins[len(texts) % len(table.origins)].name}: there is no date column, and "
            "no date such as 20240131 in a file name. Name the column, as in columns='date=NAME'."
        )
    return table.dates(column, clock)


def _all_name(table: Table, column: Column, days: Stamps) -> bool:
    """Whether every row of each file spells that file's day."""
    codes, cells = table.texts(column)
    firsts = codes[table.bounds[:-1]]
    named = zip(
        firsts, days.wall.view("datetime64[ns]").astype("datetime64[D]").tolist(), strict=True
    )
    return all(names_day(cells[code], day) for code, day in named) and np.array_equal(
        codes, firsts.repeat(np.diff(table.bounds))
    )
