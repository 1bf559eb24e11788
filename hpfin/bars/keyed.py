"""Users' tables on (date, symbol), or on symbol alone: scores, features, labels, costs."""

from collections.abc import Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from hpfin.bars.features import Features
from hpfin.bars.keyed_files import to_frame
from hpfin.bars.keyed_frames import already_keyed, as_frame, keyed_index, text_columns, typed
from hpfin.bars.keyed_layout import KNOWN, find_layout
from hpfin.errors import InputError
from hpfin.io import ReadOptions, Source, read_tables
from hpfin.io.dates import spell

Keyed: TypeAlias = "Source | Features | Mapping[Any, Any]"

_VALUE_NAMES = {"scores": ("score", "signal", "factor", "prediction", "pred"), "label": ("target",)}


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
    given = as_frame(source)
    in_memory = isinstance(given, pd.DataFrame)
    frame = already_keyed(what, given) if in_memory else None
    if frame is None:
        layout = partial(find_layout, what, text_columns(given) if in_memory else ())
        frames = list(map(to_frame, read_tables(given, layout, options or ReadOptions())[0]))
        if len({(own.index.nlevels, frozenset(own.columns)) for own in frames}) > 1:
            raise InputError(f"The files of {what} have different columns. Give each separately.")
        frame = frames[0] if len(frames) == 1 else typed(what, pd.concat(frames))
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
    usual = (*_VALUE_NAMES.get(what, ()), what, what.removesuffix("s"))
    named = [name for name in numeric if str(name).strip().lower() in usual]
    if len(chosen := numeric if len(numeric) == 1 else named) != 1:
        shown = ", ".join(map(repr, frame.columns[:10]))
        raise InputError(
            f"{what} must have one column of numbers, or one named {usual[-1]}: {shown}."
        )
    kept = frame[[chosen[0], *frame.columns.intersection([KNOWN])]]
    return kept.set_axis(["value", KNOWN][: kept.shape[1]], axis=1)


def _in_order(what: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Rows without a key go. Identical rows count once, and a restatement is no duplicate."""
    index = frame.index
    if isinstance(index, pd.MultiIndex):
        if not all(level.is_monotonic_increasing for level in index.levels):
            index = keyed_index(index.levels[0], index.codes[0], index.levels[1], index.codes[1])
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
