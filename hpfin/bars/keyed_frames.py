"""pandas objects that are keyed already. They need no parsing, which matters for large ones."""

from collections.abc import Mapping
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.bars.features import Features
from hpfin.bars.keyed_layout import KNOWN, is_category, role_of, unclear_dates
from hpfin.bars.names import NAMES


def as_frame(source: Any) -> Any:
    """A DataFrame, if the source is a relative of one. A period stands for its last day."""
    if isinstance(source, Features):
        source = source.to_frame()
    elif isinstance(source, Mapping) and all(map(np.isscalar, source.values())):
        source = pd.Series(source)
    if isinstance(source, pd.Series):
        source = source.to_frame("value" if source.name is None else source.name)
        if source.index.nlevels == 1 and source.index.inferred_type in ("string", "integer"):
            source = source.rename_axis("symbol")
    if not isinstance(source, pd.DataFrame):
        return source
    frame, index = source.copy(deep=False), source.index
    if isinstance(index, pd.MultiIndex):
        frame.index = index.set_levels([last_days(level) for level in index.levels])  # type: ignore[misc]
    else:
        frame.index = last_days(index)
    for name, kind in source.dtypes.items():
        if isinstance(kind, pd.PeriodDtype):
            frame[name] = last_days(pd.PeriodIndex(source[name]))
    return frame


def last_days(index: pd.Index) -> pd.Index:
    return index.to_timestamp(how="end").normalize() if isinstance(index, pd.PeriodIndex) else index


def already_keyed(what: str, frame: pd.DataFrame) -> pd.DataFrame | None:
    """None for a frame whose keys must be looked for among its columns."""
    index, headers = frame.index, list(map(str, frame.columns))
    roles = dict(zip(map(role_of, headers), frame.dtypes, strict=True))
    if frame.columns.nlevels > 1:
        return None
    if isinstance(index, pd.DatetimeIndex):
        if not index.is_unique or any(kind.kind not in "biuf" for kind in frame.dtypes):
            return None
        return stacked(index, frame.columns, frame.to_numpy(np.float64, na_value=np.nan), "value")
    if not isinstance(index, pd.MultiIndex):
        dated = "date" in NAMES.find(headers) or {KNOWN, "period"} & roles.keys()
        if dated or NAMES.role(str(index.name)) != "symbol":
            return None
        return typed(what, frame.set_axis(index.astype(str).rename("symbol")))
    timed = [isinstance(level, pd.DatetimeIndex) for level in index.levels]
    if sorted(timed) != [False, True] or (KNOWN in roles and roles[KNOWN].kind != "M"):
        return None
    date, symbol = timed.index(True), timed.index(False)
    if role_of(str(index.names[date])) == "period" and KNOWN not in roles:
        return None
    keys = index.levels[date], index.codes[date], index.levels[symbol], index.codes[symbol]
    return typed(what, frame.set_axis(keyed_index(*keys)))


def text_columns(frame: pd.DataFrame) -> set[str]:
    return {str(name) for name, values in frame.items() if not _holds_numbers(values)}


def stacked(
    dates: pd.Index, symbols: pd.Index, cells: NDArray[np.float64], name: str
) -> pd.DataFrame:
    """From dates x symbols, without the empty cells."""
    rows, columns = np.nonzero(~np.isnan(cells))
    return pd.DataFrame({name: cells[rows, columns]}, keyed_index(dates, rows, symbols, columns))


def typed(what: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Columns of float64 or categories, and ``KNOWN``."""
    columns, roles = [], [role_of(str(name)) for name in frame.columns]
    for (name, values), role in zip(frame.items(), roles, strict=True):
        if values.dtype.kind == "M" or role == "period":
            if role != "period" and KNOWN not in roles:
                raise unclear_dates(what, str(name))
            columns += [values.rename(KNOWN)] * (role == KNOWN)
        elif _holds_numbers(values) and not is_category(str(name)):
            own = values if values.dtype == np.float64 else values.astype("Float64").astype(float)
            columns.append(own.rename(str(name)))
        else:
            columns.append(values.astype("category").rename(str(name)))
    arrays = {position: column.array for position, column in enumerate(columns)}
    result = pd.DataFrame(arrays, frame.index, copy=False)
    return result.set_axis([column.name for column in columns], axis=1)


def keyed_index(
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


def _holds_numbers(values: "pd.Series[Any]") -> bool:
    kinds = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty")
    return values.dtype.kind in "biuf" or pd.api.types.infer_dtype(values) in kinds
