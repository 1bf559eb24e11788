"""Factor returns, from files as Kenneth French's data library publishes them."""

import numpy as np
import pandas as pd
import pyarrow as pa

from hpfin.errors import InputError
from hpfin.io import Column, Head, Layout, Names, ReadOptions, Source, Table, read_tables
from hpfin.io.dates import NO_DATE, parse_dates
from hpfin.io.layout import is_unnamed, plain_name
from hpfin.portfolio.performance import is_monthly

_NAMES = Names(
    {
        "Mkt-RF": "mkt_rf market_rf mkt market",
        "SMB": "smb",
        "HML": "hml",
        "RMW": "rmw",
        "CMA": "cma",
        "Mom": "mom umd wml",
        "ST_Rev": "st_rev",
        "LT_Rev": "lt_rev",
        "RF": "rf",
    }
)
_MISSING = -99.99
# No factor's daily returns in percent vary this little, and no monthly ones as shares this much.
_LEAST_PERCENT_DEVIATION = 0.12


def read_factors(source: Source, *, date_format: str | None = None) -> pd.DataFrame:
    """Dates x factors of returns, as shares, on the dates that all the files have.

    It takes daily or monthly files, zipped or not, and frames, in percent or as shares. Only a
    file's first table is read. Beside a monthly file, a daily one is compounded to months.
    """
    sources = source if isinstance(source, list | tuple) else [source]
    frames = [
        frame
        for own in sources
        for table in read_tables(own, _layout, ReadOptions(date_format))[0]
        for frame in _frames(table, date_format)
    ]
    if any(is_monthly(pd.DatetimeIndex(frame.index)) for frame in frames):
        frames = list(map(_by_month, frames))
    joined = pd.concat(frames, axis=1, join="inner").sort_index()
    if joined.empty:
        raise InputError("The files of factors have no dates in common.")
    return joined.loc[:, ~joined.columns.duplicated()]


def _layout(head: Head) -> Layout:
    for number, row in enumerate(head):
        if (found := _NAMES.find(row[1:])) and (len(found) > 1 or _heads_dates(row[0])):
            columns = (Column(at[0] + 1, "number", name, name) for name, at in found.items())
            dated = [at for at, cell in enumerate(row) if plain_name(cell) == "date"] or [0]
            return Layout(number + 1, (Column(dated[0], "text", "date", "date"), *columns))
    raise InputError(f"factors must have dates, and then columns among {', '.join(_NAMES.roles)}.")


def _heads_dates(cell: str) -> bool:
    return is_unnamed(cell) or plain_name(cell) in ("date", "month", "day")


def _frames(table: Table, date_format: str | None) -> list[pd.DataFrame]:
    """One for each file."""
    codes, texts = table.texts(table.columns[0])
    years = np.array([len(text) == 4 and text.isdecimal() for text in texts])
    cells = pa.array(texts, pa.string(), mask=years)
    moments = parse_dates(cells, date_format).wall[codes]
    values = np.stack([table.numbers(column, None) for column in table.columns[1:]], axis=1)
    frames = []
    for first, stop in zip(table.bounds[:-1], table.bounds[1:], strict=True):
        rows = np.arange(first, stop)[np.cumsum(years[codes[first:stop]]) == 0]
        dated, valued = moments[rows] != NO_DATE, ~np.isnan(values[rows])
        for row in rows[(dated & ~valued.all(axis=1)) | (~dated & valued.any(axis=1))][:1]:
            raise InputError(f"{table.locate(row)}: it lacks a date, or a number for each factor.")
        rows = rows[dated & (values[rows] > _MISSING).all(axis=1)]
        index = pd.DatetimeIndex(moments[rows].view("datetime64[ns]"), name="date")
        frame = pd.DataFrame(values[rows], index, [column.role for column in table.columns[1:]])
        frame = frame[~frame.reset_index().duplicated().to_numpy()].sort_index()
        if len(frame) < 2 or not frame.index.is_unique:
            raise InputError(f"{table.name}: it must have one row a date, for two dates or more.")
        frames.append(frame / 100 if frame.std().max() > _LEAST_PERCENT_DEVIATION else frame)
    return frames


def _by_month(frame: pd.DataFrame) -> pd.DataFrame:
    dates = pd.DatetimeIndex(frame.index)
    months = (1 + frame).groupby(dates.to_period("M").to_timestamp()).prod() - 1
    return months if is_monthly(dates) else months.iloc[1:-1]  # the ends may be unfinished
