"""Point-in-time membership: who is ranked, trained on and scored on each date."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.bars.names import NAMES, SPAN_NAMES
from hpfin.bars.panel import Bars
from hpfin.errors import InputError, real_number
from hpfin.io import Column, Head, Layout, ReadOptions, Source, Stamps, Table, read_tables
from hpfin.io.dates import DAY, NO_DATE
from hpfin_kernels.bar_scans import trailing_means

DOLLAR_VOLUME_BARS = 20


def restrict(
    bars: Bars,
    universe: "Source | None" = None,
    min_price: float | None = None,
    min_dollar_volume: float | None = None,
    options: ReadOptions | None = None,
) -> Bars:
    """The same bars with fewer members. Features and labels still use every bar of a symbol.

    Parameters
    ----------
    universe
        Spans of membership: a table or file with symbol, start and end, or a list of such
        triples. Both ends are included, and a blank one is open.
    min_price
        A floor on the close as the file quoted it, since an adjusted one knows of later events.
    min_dollar_volume
        A floor on the mean of that close x volume over a symbol's last 20 bars, this one included.
    """
    if universe is None and min_price is None and min_dollar_volume is None:
        return bars
    if is_column(universe):
        raise InputError(
            f"universe={universe!r} is no file, and Bars keep no other columns. For a true/false "
            "column, give it to read_bars."
        )
    members = np.ones(len(bars), dtype=np.bool_) if bars.members is None else bars.members.copy()
    quoted = bars.prices["close"] if bars.quoted_close is None else bars.quoted_close
    origin = dict(bars.origin)
    if universe is not None:
        listed, origin["universe_symbols_without_bars"] = _in_spans(
            bars, universe, options or ReadOptions()
        )
        members &= listed
    if min_price is not None:
        origin["min_price"] = real_number("min_price", min_price, 0)
        members &= quoted >= origin["min_price"]
    if min_dollar_volume is not None:
        origin["min_dollar_volume"] = real_number("min_dollar_volume", min_dollar_volume, 0)
        if bars.volume is None:
            raise InputError(
                "min_dollar_volume needs a volume column. Name it, as in columns='volume=NAME'."
            )
        traded = trailing_means(
            np.nan_to_num(quoted * bars.volume), bars.offsets, DOLLAR_VOLUME_BARS
        )
        members &= traded >= origin["min_dollar_volume"]
    if not members.any():
        raise InputError(
            "No bar is in the universe. Lower the floors, or check that its dates and symbols are "
            f"like the bars', which begin {', '.join(map(repr, bars.symbols[:3]))}."
        )
    return replace(bars, members=members, origin=origin)


def is_column(universe: object) -> bool:
    """Whether ``universe`` names a column of the bars rather than a file of spans."""
    if not isinstance(universe, str):
        return False
    return not (Path(universe).expanduser().exists() or Path(universe).suffix or os.sep in universe)


def _in_spans(
    bars: Bars, universe: Source, options: ReadOptions
) -> tuple[NDArray[np.bool_], list[str]]:
    if isinstance(universe, list | tuple) and all(
        isinstance(s, list | tuple) and len(s) == 3 for s in universe
    ):
        universe = pd.DataFrame(universe, columns=["symbol", "start", "end"])
    elif isinstance(universe, list | tuple | set) and not any(
        Path(str(item)).exists() for item in universe
    ):
        raise InputError(
            "universe must be spans of (symbol, start, end). To keep some symbols throughout, read "
            "the bars with symbols='A,B'."
        )
    # The spans come from elsewhere than the bars, so only what they cannot show is carried over.
    try:
        tables = read_tables(universe, _span_layout, ReadOptions())[0]
        spans = [_spans(table) for table in tables]
    except InputError:
        if options.date_format is None:
            raise
        spans = [_spans(table) for table in read_tables(universe, _span_layout, options)[0]]
    names, starts, ends = (np.concatenate(column) for column in zip(*spans, strict=True))

    wall = Stamps.of(bars.dates).wall
    symbols = bars.symbols.get_indexer(pd.Index(names))
    # Bars are in the order of this key, so each span is one range of them.
    keys = (
        np.repeat(np.arange(len(bars.symbols)) * len(wall), np.diff(bars.offsets)) + bars.date_ids
    )
    calendar, known = np.maximum.accumulate(wall), symbols >= 0
    edges = np.zeros(len(bars) + 1, dtype=np.int32)
    for moments, side, change in ((starts, "left", 1), (ends, "right", -1)):
        dates = calendar.searchsorted(moments[known], side)  # type: ignore[call-overload]
        np.add.at(edges, keys.searchsorted(symbols[known] * len(wall) + dates), change)
    return edges.cumsum(dtype=np.int32)[:-1] > 0, sorted(set(names[~known]) - {""})


def _span_layout(head: Head) -> Layout:
    for number, row in enumerate(head):
        roles = NAMES.find(row) | SPAN_NAMES.find(row)
        if {"symbol", "start", "end"} <= roles.keys():
            symbol, start, end = (roles[role][0] for role in ("symbol", "start", "end"))
            columns = (
                Column(symbol, "text", "symbol", row[symbol]),
                Column(start, "date", "start", row[start]),
                Column(end, "date", "end", row[end]),
            )
            return Layout(number + 1, columns)
    raise InputError("a universe needs the columns symbol, start and end. Give it that header.")


def _spans(table: Table) -> tuple[NDArray[np.object_], NDArray[np.int64], NDArray[np.int64]]:
    symbol, *bounds = table.columns
    codes, names = table.texts(symbol)
    starts, ends = (dates.values.wall[dates.codes] for dates in map(table.dates, bounds))
    ends = np.where(
        ends == NO_DATE, np.iinfo(np.int64).max, np.where(ends % DAY, ends, ends + DAY - 1)
    )
    for row in np.flatnonzero(starts > ends)[:1]:
        raise InputError(
            f"{table.locate(row)}: the span ends before it starts. Swap or mend its dates."
        )
    return np.array(names, dtype=object)[codes], starts, ends
