"""One symbol-day's pieces of one kind, from any number of files, as one table in time order."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hpfin.io.checkpoints import Columns, Shelved
from hpfin.ticks.splitting import Piece

COPIES = "repeated in another file"
RIVALS = "in a file with other columns, which a fuller one overlaps"


def merge(
    pieces: Sequence[Piece],
    files: list[str],
    fetch: Callable[[Shelved], Columns],
    left: Counter[str],
) -> Columns:
    """Rows that are left out are counted in ``left``. ``files`` numbers the day's files."""
    by_file: dict[str, list[Piece]] = {}
    for piece in pieces:
        by_file.setdefault(piece.file, []).append(piece)
    tables = [
        (
            own[0].headers,
            _forwards(joined([fetch(piece.events) for piece in own]), files.index(file)),
        )
        for file, own in by_file.items()
    ]
    kept: list[tuple[str, Columns]] = []
    for headers, table in sorted(tables, key=lambda item: -len(item[1]["time"])):
        for other_headers, other in kept:
            table = _without_repeats(table, other, left, alike=headers == other_headers)
        kept += [(headers, table)] * bool(len(table["time"]))
    kept.sort(key=lambda item: (item[1]["time"][0], item[1]["place"][0]))
    return in_order(joined([table for _, table in kept]))


def joined(tables: Sequence[Columns]) -> Columns:
    """With the columns that all have."""
    if len(tables) == 1:
        return dict(tables[0])
    names = [name for name in tables[0] if all(name in table for table in tables)]
    return {name: np.concatenate([table[name] for table in tables]) for name in names}


def take(table: Columns, rows: Any) -> Columns:
    if getattr(rows, "dtype", None) == np.bool_:
        rows = slice(None) if rows.all() else np.flatnonzero(rows)
    return {name: values[rows] for name, values in table.items()}


def in_order(table: Columns) -> Columns:
    """By time, then by any sequence number, and else as they came."""
    time, sequence = table["time"], table.get("sequence")
    steps = np.diff(time)
    if sequence is None or np.isnan(sequence).any():
        return take(table, np.argsort(time, kind="stable")) if (steps < 0).any() else table
    late = (steps < 0) | ((steps == 0) & (sequence[1:] < sequence[:-1]))
    return take(table, np.lexsort((sequence, time))) if late.any() else table


def _forwards(table: Columns, file: int) -> Columns:
    """A file with the latest event first is read from its end."""
    time = table["time"]
    if time[0] > time[-1] and np.count_nonzero(time[1:] < time[:-1]) > np.count_nonzero(
        time[1:] > time[:-1]
    ):
        table = {name: values[::-1].copy() for name, values in table.items()}
        table["place"] = (
            (1 << 40) - 1 - (table["place"] ^ 1)
        )  # the two events of a row keep their order
    return table | {"place": table["place"] + (file << 40)}


def _without_repeats(table: Columns, other: Columns, left: Counter[str], *, alike: bool) -> Columns:
    """Files that overlap in time are copies, versions of one feed, or parts such as venues."""
    if not len(table["time"]):
        return table
    first = max(table["time"].min(), other["time"].min())
    last = min(table["time"].max(), other["time"].max())
    if first > last:
        return table
    own, theirs = ((x["time"] >= first) & (x["time"] <= last) for x in (table, other))
    shared = table.keys() & other.keys() - {"place", "sequence"}
    if (first < last or own.all()) and all(
        np.array_equal(table[name][own], other[name][theirs]) for name in shared
    ):
        left[COPIES] += int(own.sum())
        return take(table, ~own)
    if alike or first == last:
        return table
    left[RIVALS] += len(own)
    return take(table, slice(0))
