"""Users' tables on (date, symbol), or on symbol alone: scores, features, labels, costs."""

from collections.abc import Mapping
from functools import partial
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.bars.features import Features
from hpfin.bars.keyed_layout import KNOWN, find_layout, is_category, role_of
from hpfin.bars.names import NAMES
from hpfin.errors import InputError
from hpfin.io import Column, Dates, ReadOptions, Source, Table, read_tables
from hpfin.io.dates import DAY, NO_DATE, spell
from hpfin.io.numbers import MISSING

Keyed: TypeAlias = "Source | Features | Mapping[Any, Any]"

_VALUE_NAMES = ("score", "scores", "label", "signal", "factor", "prediction", "pred", "value")
_TRUTHS = {"true": 1.0, "false": 0.0}


def read_table(
    source: Keyed,
    *,
    date_format: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    timezone: str | None = None,
) -> pd.DataFrame:
    """Scores, features or the like, as a frame on (date, symbol), or on symbol if it has no dates.

    Whatever takes such a table reads it this way, so this is needed only to give ``read_bars``'
    options. Columns are float64, or categorical for text. A table of dates x symbols is stacked,
    and a column that says when rows became known is named ``known``.
    """
    options = ReadOptions(date_format, decimal, separator, encoding, timezone)
    return read_keyed("the table", source, options)


def read_keyed(what: str, source: Keyed, options: ReadOptions | None = None) -> pd.DataFrame:
    """As ``read_table``: in order of date, and with no key twice."""
    frame = _as_given(source)
    if frame is None:
        layout = partial(find_layout, what)
        tables = read_tables(source, layout, options or ReadOptions())[0]  # type: ignore[arg-type]
        frames = list(map(_from_table, tables))
        if len({(own.index.nlevels, frozenset(own.columns)) for own in frames}) > 1:
            raise InputError(f"The files of {what} have different columns. Give each separately.")
        frame = frames[0] if len(frames) == 1 else _typed(pd.concat(frames))
    if not frame.columns.is_unique:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Two columns of {what} are called {twice!r}. Rename one.")
    if len(frame) == 0 or frame.columns.drop(KNOWN, errors="ignore").empty:
        raise InputError(f"There are no values in {what}.")
    return _in_order(what, frame)


def read_values(what: str, source: Keyed) -> pd.DataFrame:
    """As ``read_keyed``, with one column of numbers, ``value``, and maybe ``KNOWN``."""
    frame = read_keyed(what, source)
    numeric = [name for name, kind in frame.dtypes.items() if kind == np.float64]
    named = [name for name in numeric if str(name).strip().lower() in (what, *_VALUE_NAMES)]
    if len(chosen := numeric if len(numeric) == 1 else named) != 1:
        shown = ", ".join(map(repr, frame.columns[:10]))
        raise InputError(f"{what} must have one column of numbers, or one named value: {shown}.")
    kept = frame[[chosen[0], *frame.columns.intersection([KNOWN])]]
    return kept.set_axis(["value", KNOWN][: kept.shape[1]], axis=1)


def _as_given(source: Any) -> pd.DataFrame | None:
    """What is keyed already needs no parsing, which matters at tens of millions of rows."""
    if isinstance(source, Features):
        source = source.to_frame()
    elif isinstance(source, Mapping) and all(map(np.isscalar, source.values())):
        source = pd.Series(source)
    if isinstance(source, pd.Series):
        source = source.to_frame("value" if source.name is None else source.name)
        if source.index.nlevels == 1 and source.index.inferred_type in ("string", "integer"):
            source = source.rename_axis("symbol")
    if not isinstance(source, pd.DataFrame):
        return None
    index = source.index
    if not isinstance(index, pd.MultiIndex):
        headers = list(map(str, source.columns))
        dated = "date" in NAMES.find(headers) or {KNOWN, "period"} & set(map(role_of, headers))
        by_symbol = NAMES.role(str(index.name)) == "symbol" and not dated
        return _typed(source.set_axis(index.astype(str).rename("symbol"))) if by_symbol else None
    timed = [isinstance(level, pd.DatetimeIndex) for level in index.levels]
    if sorted(timed) != [False, True] or source.columns.nlevels > 1:
        return None
    if any(kind.kind != "M" for name, kind in source.dtypes.items() if role_of(str(name)) == KNOWN):
        return None
    date, symbol = timed.index(True), timed.index(False)
    keyed = _index(index.levels[date], index.codes[date], index.levels[symbol], index.codes[symbol])
    return _typed(source.set_axis(keyed))


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    columns = []
    for name, values in frame.items():
        header, kind = str(name), values.dtype.kind
        if kind == "M":
            columns += [values.rename(KNOWN)] * (role_of(header) == KNOWN)
            continue
        numeric = kind in "biuf" or (values.dtype == object and _holds_numbers(values))
        if numeric and not is_category(header):
            own = values if values.dtype == np.float64 else values.astype("Float64").astype(float)
        else:
            own = values.astype("category")
        columns.append(own.rename(header))
    arrays = {position: column.array for position, column in enumerate(columns)}
    typed = pd.DataFrame(arrays, frame.index, copy=False)
    return typed.set_axis([column.name for column in columns], axis=1)


def _holds_numbers(values: "pd.Series[Any]") -> bool:
    kinds = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty")
    return pd.api.types.infer_dtype(values) in kinds


def _from_table(table: Table) -> pd.DataFrame:
    date, symbol, known = (table.column(role) for role in ("date", "symbol", KNOWN))
    dates = table.dates(date, table.column("time")) if date else None
    values = [column for column in table.columns if column.role == "value"]
    index: pd.Index
    if symbol is None:
        assert dates is not None
        names, rows = pd.Index([column.label for column in values]), np.arange(len(table))
        codes = np.tile(np.arange(len(values), dtype=np.int32), len(table))
        cells = np.stack([table.numbers(column, dates) for column in values], axis=1).ravel()
        index = _index(_moments(dates), dates.codes[rows.repeat(len(values))], names, codes)
        path = table.origins[0].path if len(table.origins) == 1 else None
        return pd.DataFrame({path.name if path else "value": cells}, index)[~np.isnan(cells)]

    codes, symbols = table.texts(symbol)
    columns = [_column(table, column, dates) for column in values]
    if known:
        stamps = table.dates(known)
        columns.append(_moments(stamps)[stamps.codes].array)
    names = pd.Index([name or None for name in symbols], name="symbol")
    index = names[codes] if dates is None else _index(_moments(dates), dates.codes, names, codes)
    frame = pd.DataFrame(dict(enumerate(columns)), index, copy=False)
    return frame.set_axis([*(column.label for column in values), *[KNOWN] * bool(known)], axis=1)


def _column(table: Table, column: Column, dates: Dates | None) -> Any:
    if column.kind == "number":
        return table.numbers(column, dates)
    codes, texts = table.texts(column)
    words = {text.lower() for text in texts} - MISSING
    if words <= _TRUTHS.keys():
        return np.array([_TRUTHS.get(text.lower(), np.nan) for text in texts])[codes]
    return pd.Categorical([text or None for text in texts])[codes]


def _moments(dates: Dates) -> pd.DatetimeIndex:
    """Midnights stand for whole days, whatever zone was written after them."""
    stamps = dates.values
    if stamps.utc is None or not (stamps.wall[stamps.wall != NO_DATE] % DAY).any():
        return pd.DatetimeIndex(stamps.wall.view("datetime64[ns]"))
    return pd.DatetimeIndex(stamps.utc.view("datetime64[ns]"), tz="UTC").tz_convert(stamps.zone)


def _index(
    dates: pd.Index, date_codes: NDArray[Any], symbols: pd.Index, symbol_codes: NDArray[Any]
) -> pd.MultiIndex:
    """With sorted levels that hold nothing twice. A missing key has code -1."""
    names = symbols.map(lambda name: normalize("NFC", str(name)), na_action="ignore")
    levels, codes = [], []
    for values, own in ((dates, date_codes), (names, symbol_codes)):
        numbers, level = values.factorize(sort=True)
        same = np.array_equal(numbers, np.arange(len(numbers)))
        levels.append(level)
        codes.append(own if same else np.append(numbers, -1).astype(np.int32)[own])
    return pd.MultiIndex(levels, codes, names=["date", "symbol"], verify_integrity=False)  # type: ignore[arg-type]


def _in_order(what: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Rows without a key go. Identical rows count once, and a restatement is no duplicate."""
    index = frame.index
    if isinstance(index, pd.MultiIndex):
        if not all(level.is_monotonic_increasing for level in index.levels):
            index = _index(index.levels[0], index.codes[0], index.levels[1], index.codes[1])
        dates, symbols = index.codes
        same_date = dates[1:] == dates[:-1]
        rising = (dates[1:] > dates[:-1]) | (same_date & (symbols[1:] > symbols[:-1]))
        frame = frame.set_axis(index)
        if rising.all() and min(dates[0], symbols.min()) >= 0:
            return frame
        rows = np.flatnonzero((dates >= 0) & (symbols >= 0))
        frame = frame.take(rows[np.lexsort((symbols[rows], dates[rows]))])
    else:
        frame = frame[index.notna()]
    if len(frame) == 0:
        raise InputError(f"No row of {what} has both a date and a symbol.")
    if not (repeated := frame.index.duplicated(keep=False)).any():
        return frame
    twins = frame[repeated].set_axis(range(frame.shape[1]), axis=1).reset_index()
    copies = twins.duplicated().to_numpy()
    keys = [*frame.index.names, *np.flatnonzero(frame.columns == KNOWN).tolist()]
    for _, row in twins[twins.duplicated(keys) & ~copies].head(1).iterrows():
        when = f" on {spell(row['date'])}" if "date" in row else ""
        raise InputError(f"{row['symbol']!r} has two different rows{when} in {what}. Delete one.")
    repeated[repeated] = copies
    return frame[~repeated]
