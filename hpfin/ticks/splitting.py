"""One file's events, cut into pieces by symbol and day. A large file passes through in blocks."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hpfin.errors import InputError
from hpfin.io import Table, read_blocks, read_tables
from hpfin.io.checkpoints import Columns, Shelve, Shelved
from hpfin.io.dates import NO_DATE, SECOND, Integers
from hpfin.io.faults import naming
from hpfin.io.sources import expand
from hpfin.ticks import file_names
from hpfin.ticks.conventions import Conventions
from hpfin.ticks.events import Events, Habits, Mask
from hpfin.ticks.inputs import Input
from hpfin.ticks.layouts import find_layout, layout_of
from hpfin.ticks.lobster import lobster_kinds
from hpfin.ticks.times import Times, read_times

UNDATED, CLOCK = "without a time", "clock: "
"""Keys among the remarks."""


class Piece(NamedTuple):
    symbol: str
    day: int
    kind: str
    """As ``Events.kinds`` names them."""
    vendor: str
    file: str
    headers: str
    named: bool
    """Whether its symbol was given, rather than guessed from a file's name."""
    offset: int | None
    """Of its clock from UTC, if its stamps have a zone."""
    events: Shelved


def split(given: Input, conventions: Conventions, shelve: Shelve) -> dict[str, Any]:
    """Its ``pieces``, one for each symbol, day and kind; and the ``remarks`` of the data check."""
    if given.is_binary_feed:
        raise InputError(
            f"{given.name}: Databento's binary DBN is not read. Export it as CSV or Parquet."
        )
    pieces: dict[tuple[Any, ...], Piece] = {}
    remarks, rows_before = Counter[str](), Counter[str]()
    habits = defaultdict[str, Habits](Habits)
    for table, book in _tables(given, conventions):
        name = table.origins[0].name
        with naming(name):
            times = read_times(table, conventions)
            events = Events(table, times.local != NO_DATE, conventions, habits[name])
            kinds = (
                events.kinds(times.days, given.wanted)
                if book is None
                else lobster_kinds(table, book, times.local != NO_DATE, conventions)
            )
            remarks.update(
                {UNDATED: int(np.count_nonzero(times.local == NO_DATE)), f"{CLOCK}{times.clock}": 1}
            )
            remarks.update(events.remarks)
            for piece in _pieces(
                table, kinds, times, rows_before[name], given.wanted, conventions, shelve
            ):
                if (earlier := pieces.setdefault(piece[:5], piece)) is not piece:
                    earlier.events["tables"] += piece.events["tables"]
        rows_before[name] += len(table)
    return {"pieces": list(pieces.values()), "remarks": dict(+remarks)}


def _tables(given: Input, conventions: Conventions) -> Iterator[tuple[Table, Table | None]]:
    """Each with LOBSTER's book, if it is that vendor's."""
    finder, options = partial(find_layout, conventions.columns, given.wanted), conventions.options
    if len(given.files) == 2:
        messages, book = (
            read_tables(path, partial(finder, Path(path.name)), options)[0][0]
            for path in given.files
        )
        yield messages, book
        return
    with naming(given.name):
        items = [given.frame] if given.frame else expand(given.files[0])
    for item in items:
        for table in read_blocks(item, partial(finder, item.origin.path), options):
            if layout_of(table).vendor == "LOBSTER":
                raise InputError(
                    f"{item.origin.name}: LOBSTER's message and orderbook files must lie side by "
                    "side, each in a file of its own, with the rest of their names alike."
                )
            yield table, None


def _symbols(table: Table) -> tuple[Any, list[str]]:
    """Each row's code, and the names."""
    column, suffix = table.column("symbol"), table.column("suffix")
    if column is None:
        return np.zeros(len(table), np.int32), [file_names.symbol_of(table.origins[0])]
    codes: Any
    codes, names = table.texts(column)
    if suffix is not None:
        endings, texts = table.texts(suffix)
        codes, pairs = pd.factorize(codes.astype(np.int64) * len(texts) + endings)
        names = [
            f"{names[n // len(texts)]} {texts[n % len(texts)]}".strip() for n in pairs.tolist()
        ]
    # Two spellings of one name must keep their rows' order. Mixed case may mark another share.
    spelled = [name.upper() if name.islower() else name for name in names]
    merged, distinct = pd.factorize(np.array(spelled, dtype=object))
    return merged[codes], list(distinct)


def _pieces(
    table: Table,
    kinds: dict[str, tuple[Columns, Mask]],
    times: Times,
    rows_before: int,
    wanted: str | None,
    conventions: Conventions,
    shelve: Shelve,
) -> Iterator[Piece]:
    (codes, names), (time, days, utc, _), origin = _symbols(table), times, table.origins[0]
    kept = (time != NO_DATE) & (days >= conventions.days[0]) & (days <= conventions.days[1])
    if "" in names and len(blank := np.flatnonzero(kept & (codes == names.index("")))):
        raise InputError(f"{table.locate(blank[0])}: it has no symbol. Mend or delete the line.")
    named = bool(table.column("symbol") or file_names.given_symbol(origin))
    # A table of one kind may yet take its symbol from the other's.
    if conventions.symbols is not None and (named or wanted is None):
        kept &= np.array([name.upper() in conventions.symbols for name in names])[codes]
    keys, layout = (codes.astype(np.int64) << 32) + days, layout_of(table)
    about = layout.vendor, origin.name, layout.headers, named
    for kind, (columns, own) in kinds.items():
        if wanted and (wanted == "trades") != (kind == "trades"):
            continue
        # On one row, LOBSTER's book follows the trade, and Databento's precedes it.
        second = (kind == "trades") != (layout.vendor == "LOBSTER")
        for rows in _groups(keys, np.flatnonzero(kept & own)):
            first, unbroken = rows[0], rows[-1] - rows[0] < len(rows)
            taken = slice(first, first + len(rows)) if unbroken else rows
            events = {name: values[taken] for name, values in (columns | {"time": time}).items()}
            events["place"] = 2 * (rows + rows_before) + second
            offset = None if utc is None else int(time[first] - utc[first]) // SECOND
            yield Piece(
                names[codes[first]], int(days[first]), kind, *about, offset, shelve([events])
            )


def _groups(keys: Integers, rows: Integers) -> list[Integers]:
    """The rows of each key, in their order."""
    if not len(rows):
        return []
    own = keys[rows]
    starts = np.flatnonzero(own[1:] != own[:-1]) + 1
    if len(starts) >= len(pd.unique(own[np.append(starts, 0)])):
        order = np.argsort(own, kind="stable")
        rows, own = rows[order], own[order]
        starts = np.flatnonzero(own[1:] != own[:-1]) + 1
    return np.split(rows, starts)
