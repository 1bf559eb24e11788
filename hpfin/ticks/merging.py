"""One symbol-day's pieces of one kind, from any number of files, as one table in time order."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from hpfin.errors import InputError
from hpfin.io.checkpoints import Columns, Shelved
from hpfin.ticks.file_names import spells
from hpfin.ticks.splitting import Piece

COPIES = "repeated in another file"
RIVALS = "in a file with other columns, which a fuller one overlaps"
INTERLEAVED = "interleaved"
"""Counted beside those two, though it leaves nothing out."""
_SHARE_OF_A_COPY = 0.9


def merge(
    pieces: Sequence[Piece],
    files: list[str],
    fetch: Callable[[Shelved], list[Columns]],
    left: Counter[str],
) -> Columns:
    """Rows that are left out are counted in ``left``. ``files`` numbers the day's files."""
    tables = [(own, _forwards(joined(fetch(own.events)), files.index(own.file))) for own in pieces]
    kept: list[tuple[Piece, Columns]] = []
    for piece, table in sorted(tables, key=lambda item: -len(item[1]["time"])):
        for other in kept:
            table = _without_repeats(piece, table, *other, left)
        kept += [(piece, table)] * bool(len(table["time"]))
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


def _without_repeats(
    piece: Piece, table: Columns, other_piece: Piece, other: Columns, left: Counter[str]
) -> Columns:
    """Files that overlap in time are copies, versions of one feed, or parts such as venues."""
    if not len(table["time"]):
        return table
    first = max(table["time"].min(), other["time"].min())
    last = min(table["time"].max(), other["time"].max())
    if first > last:
        return table
    inside = (table["time"] >= first) & (table["time"] <= last)
    own, theirs = (
        take(table, inside),
        take(other, (other["time"] >= first) & (other["time"] <= last)),
    )
    # It may fill a gap in the other, or be of other venues.
    apart = (
        "venue" in own.keys() & theirs.keys() and not np.isin(own["venue"], theirs["venue"]).any()
    )
    if apart or not len(theirs["time"]):
        return table
    if (twins := _repeats(own, theirs, whole=inside.sum() == len(other["time"]))) is not None:
        left[COPIES] += int(twins.sum())
        inside[inside] = twins
        return take(table, ~inside)
    if not ((own["time"] > first) & (own["time"] < last)).any():
        return table
    files = PurePath(piece.file), PurePath(other_piece.file)
    parts = files[0].parent == files[1].parent and all(
        spells(str(own), piece.symbol) for own in files
    )
    if not (piece.named or other_piece.named or parts):
        raise InputError(
            f"{other_piece.file} and {piece.file} cover the same time, and both seem to be of "
            f"{piece.symbol!r}. Give each a column of symbols, or start its name with its symbol."
        )
    if piece.headers == other_piece.headers:
        left[INTERLEAVED] += 1
        return table
    left[RIVALS] += int(inside.sum())
    return take(table, ~inside)


def _repeats(own: Columns, theirs: Columns, *, whole: bool) -> Any:
    """Which rows are also theirs, if that is nearly all and no accident; else None."""
    names = sorted(own.keys() & theirs.keys() - {"place", "flags"})
    known, times = _identities(theirs, names), own["time"]
    twins = np.isin(_identities(own, names), known)
    if whole and twins.all():
        return twins
    # A download may stop in the middle of a time, so the rows between the ends decide.
    inner = (times > times.min(initial=2**63 - 1)) & (times < times.max(initial=0))
    if not inner.any() or twins[inner].mean() < _SHARE_OF_A_COPY:
        return None
    if twins.sum() >= _SHARE_OF_A_COPY * len(known):
        return twins
    # In a busy stock with coarse stamps, a trade has its like at any time.
    stamps = np.unique(theirs["time"])
    moved = own | {"time": stamps[stamps.searchsorted(times) - 1]}
    return twins if np.isin(_identities(moved, names), known).mean() < 0.5 else None


def _identities(table: Columns, names: list[str]) -> Any:
    """A hash of each row, which differs for a second row that is just the same."""
    cells = pd.DataFrame({name: table[name] for name in names})
    hashes = pd.util.hash_pandas_object(cells, index=False)
    return hashes.to_numpy() + hashes.groupby(hashes).cumcount().to_numpy(np.uint64)
