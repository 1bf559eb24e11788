"""One file's events, cut into pieces by symbol and day. A large file passes through in blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hpfin.errors import InputError
from hpfin.io import Source, Stamps, Table, read_blocks, read_tables
from hpfin.io.checkpoints import Columns, Shelve, Shelved
from hpfin.io.dates import DAY, NO_DATE, Integers
from hpfin.io.faults import naming
from hpfin.io.sources import Frame, Origin, expand, list_files
from hpfin.ticks import file_names
from hpfin.ticks.conventions import Conventions
from hpfin.ticks.events import Events, Mask
from hpfin.ticks.hours import WHOLE_DAY, local_times
from hpfin.ticks.layouts import LOBSTER_NAME, TickLayout, find_layout
from hpfin.ticks.lobster import lobster_kinds

_CLOCK_UNITS = {"Lean": "ms", "LOBSTER": "s"}


@dataclass(frozen=True)
class Input:
    """What is read in one go: a frame, a file, or LOBSTER's messages and then its book."""

    name: str
    files: tuple[Path, ...] = ()
    frame: Frame | None = None
    wanted: str | None = None
    """``quotes`` or ``trades``, if the user has said."""

    def renamed(self, name: str) -> "Input":
        frame = self.frame and self.frame._replace(origin=self.frame.origin._replace(name=name))
        return replace(self, name=name, frame=frame)

    @property
    def is_binary_feed(self) -> bool:
        return any(".dbn" in map(str.lower, file.suffixes) for file in self.files)


class Piece(NamedTuple):
    symbol: str
    day: int
    kind: str
    """As ``Events.kinds`` names them."""
    vendor: str
    file: str
    headers: str
    named: bool
    """Whether its symbol came from a column, rather than from a file's name."""
    events: Shelved


def list_inputs(source: Source, wanted: str | None) -> list[Input]:
    """Nothing is opened."""
    found = list(_inputs(source, wanted))
    files = dict.fromkeys(own.files[0] for own in found if own.files)
    inputs = [own for own in found if not own.files]
    for path in files:
        half = LOBSTER_NAME.search(path.name)
        if half is None:
            inputs.append(Input(str(path), (path.absolute(),), wanted=wanted))
            continue
        messages, book = (
            path.with_name(LOBSTER_NAME.sub(name, path.name)) for name in ("message", "orderbook")
        )
        if path == messages or messages not in files:
            pair = messages.absolute(), book.absolute()
            inputs.append(
                Input(str(path), pair if all(map(Path.exists, pair)) else (path.absolute(),))
            )
    return inputs


def split(given: Input, conventions: Conventions, shelve: Shelve) -> dict[str, Any]:
    """Its ``pieces``, and how many rows were ``undated``."""
    if given.is_binary_feed:
        raise InputError(
            f"{given.name}: Databento's binary DBN is not read. Export it as CSV or Parquet."
        )
    pieces: list[Piece] = []
    undated, rows_before, last = 0, 0, None
    for table, book in _tables(given, conventions):
        origin = table.origins[0]
        rows_before, last = rows_before * (origin == last), origin
        with naming(origin.name):
            time, days = _times(table, origin, conventions)
            dated = time != NO_DATE
            undated += int(np.count_nonzero(~dated))
            if book is None:
                kinds = Events(table, dated, conventions).kinds(days)
            else:
                kinds = lobster_kinds(table, book, dated, conventions)
            pieces += _pieces(
                table, kinds, time, days, rows_before, given.wanted, conventions, shelve
            )
        rows_before += len(table)
    if last is None:
        raise InputError(
            f"{given.name}: it is empty, or has a header and no rows. Export it again."
        )
    return {"pieces": pieces, "undated": undated}


def _inputs(source: Source, wanted: str | None) -> Iterator[Input]:
    if isinstance(source, list | tuple):
        for item in source:
            yield from _inputs(item, wanted)
    elif isinstance(source, str) or hasattr(source, "__fspath__"):
        yield from (Input(str(path), (path,)) for path in list_files(source))  # type: ignore[arg-type]
    else:
        for frame in expand(source):
            assert isinstance(frame, Frame)
            if wanted and frame.origin.symbol is None:
                frame = frame._replace(origin=Origin(f"the frame of {wanted}"))
            yield Input(frame.origin.name, frame=frame, wanted=wanted)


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
            if _vendor(table) == "LOBSTER":
                raise InputError(
                    f"{item.origin.name}: LOBSTER's message and orderbook files must lie side by "
                    "side, each in a file of its own, with the rest of their names alike."
                )
            yield table, None


def _vendor(table: Table) -> str:
    assert isinstance(table.layout, TickLayout)
    return table.layout.vendor


def _times(table: Table, origin: Origin, conventions: Conventions) -> tuple[Integers, Integers]:
    """On the exchange's clock, and the trading day of each. A row without one has ``NO_DATE``."""
    column, dates = table.column("time"), table.column("date")
    assert column is not None
    unit = conventions.time_unit or _CLOCK_UNITS.get(_vendor(table))
    if _vendor(table) == "TAQ" and table.column("sequence") and dates is None and unit is None:
        unit = "hhmmss" if column.label.lower() == "time" else None
    clocks = table.times_of_day(column, unit)
    if clocks is None:
        stamps = table.stamps(column)
    else:
        if dates is not None:
            midnights: Any = table.stamps(dates).wall
        elif (day := file_names.day_of(origin.path)) is not None:
            midnights = np.int64(day * DAY)
        else:
            raise InputError(
                f"column {column.label!r} has times of day, and no date is given. Add a column of "
                "dates, or put the date in the file's name, as in IBM_20240131_quotes.csv."
            )
        known = (clocks != NO_DATE) & (midnights != NO_DATE)
        stamps = Stamps(np.where(known, midnights - midnights % DAY + clocks, NO_DATE))

    dated = stamps.wall != NO_DATE
    time, days = np.full(len(dated), NO_DATE), np.zeros(len(dated), np.int64)
    if dated.any():
        rows = slice(None) if dated.all() else dated
        utc = None if stamps.utc is None else stamps.utc[rows]
        time[rows], days[rows] = local_times(
            Stamps(stamps.wall[rows], utc, stamps.zone),
            conventions.options.zone(),
            conventions.hours or WHOLE_DAY,
        )
    if nanos := table.column("nanos"):  # WRDS's database keeps the last three digits apart
        extra = np.nan_to_num(table.numbers_on(nanos, dated)).clip(0, 999).astype(np.int64)
        time += extra * (dated & (time % 1000 == 0))
    return time, days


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
    # Padding or case can make two spellings of one name, whose rows must keep their order.
    merged, distinct = pd.factorize(np.array([name.upper() for name in names], dtype=object))
    return merged[codes], list(distinct)


def _pieces(
    table: Table,
    kinds: dict[str, tuple[Columns, Mask]],
    time: Integers,
    days: Integers,
    rows_before: int,
    wanted: str | None,
    conventions: Conventions,
    shelve: Shelve,
) -> Iterator[Piece]:
    codes, names = _symbols(table)
    named, chosen = table.column("symbol"), conventions.symbols
    kept = (time != NO_DATE) & (days >= conventions.days[0]) & (days <= conventions.days[1])
    if named and "" in names and len(blank := np.flatnonzero(kept & (codes == names.index("")))):
        raise InputError(f"{table.locate(blank[0])}: it has no symbol. Mend or delete the line.")
    if chosen is not None:
        kept &= np.array([name.upper() in chosen for name in names])[codes]
    keys = (codes.astype(np.int64) << 32) + days
    headers = ",".join(sorted(f"{own.role}@{own.position}" for own in table.columns))
    about = (
        _vendor(table),
        table.origins[0].name + f" as {wanted}" * bool(wanted),
        headers,
        named is not None,
    )
    for kind, (columns, own) in kinds.items():
        if wanted and (wanted == "trades") != (kind == "trades"):
            continue
        # On one row, LOBSTER's book follows the trade, and Databento's precedes it.
        second = (kind == "trades") != (_vendor(table) == "LOBSTER")
        for rows in _groups(keys, np.flatnonzero(kept & own)):
            taken = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows
            events = {name: values[taken] for name, values in (columns | {"time": time}).items()}
            events["place"] = 2 * (rows + rows_before) + second
            yield Piece(names[codes[rows[0]]], int(days[rows[0]]), kind, *about, shelve(events))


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
