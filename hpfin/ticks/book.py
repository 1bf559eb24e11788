"""A day's best bid and offer, from whatever kinds of quote its files have."""

from collections import Counter

import numpy as np
import pandas as pd

from hpfin.io.checkpoints import Columns
from hpfin.ticks.codes import Flag
from hpfin.ticks.merging import RIVALS, in_order, joined, take
from hpfin_kernels.tick_cleaning import UNCHANGED, best_quotes, changed_rows

SIDES = {"bid": 1, "ask": -1}
KINDS = ("nbbo", "venues", "quotes")


def best_book(
    kinds: dict[str, Columns],
    widest: int | None,
    removed: Counter[str],
    cleared: Counter[str],
    *,
    total_depth: bool,
) -> Columns:
    """The state after each change. A side with no quote has price and size 0.

    A bad quote is ``cleared``, not ``removed``: that would leave a stale one standing.
    """
    kinds = {kind: _firm(kind, table, widest, removed, cleared) for kind, table in kinds.items()}
    if "quotes" in kinds:  # already the best, and complete
        book = kinds.pop("quotes")
        removed[RIVALS] += sum(len(table["time"]) for table in kinds.values())
        if any((book[side] == UNCHANGED).any() for side in SIDES):
            book = _across(book, np.zeros(len(book["time"]), np.int64), total_depth)
    elif "nbbo" in kinds:
        book = _completed(kinds["nbbo"], kinds.get("venues"), removed)
    else:
        book = _across(kinds["venues"], pd.factorize(kinds["venues"]["venue"])[0], total_depth)
    rows, stamps = changed_rows(*(book[n] for n in ("time", "bid", "ask", "bid_size", "ask_size")))
    removed["replaced at the same time"] += len(book["time"]) - stamps
    removed["no change to the best quote"] += stamps - len(rows)
    return take({name: book[name] for name in book.keys() - {"flags", "venue", "sequence"}}, rows)


def _firm(
    kind: str, table: Columns, widest: int | None, removed: Counter[str], cleared: Counter[str]
) -> Columns:
    live = table["flags"] & Flag.RETRACTED == 0
    removed["cancelled or suspicious"] += int(np.count_nonzero(~live))
    table = take(table, live)
    for side in SIDES:  # copies, which the steps below may overwrite
        table[side] = table[side] * ((table[f"{side}_size"] > 0) | (table[side] == UNCHANGED))
    bid, ask = table["bid"], table["ask"]
    faults = {"condition code": table["flags"] & (Flag.IRREGULAR | Flag.HALT) != 0}
    if kind == "nbbo":
        # There the code is that of the venue which moved the best quote. An empty row is a halt.
        bad = faults["condition code"] & ((bid > 0) | (ask > 0))
        removed["condition code"] += int(bad.sum())
        table = take(table, ~bad)
        faults = {}
        if widest is not None:
            _blank_outliers(table, widest, cleared)
    elif kind == "venues":
        both = (bid > 0) & (ask > 0)
        faults["crossed at one venue"] = both & (bid > ask)
        if widest is not None:
            faults["wider than max_spread"] = both & (ask - bid > widest)
    invalid = np.zeros(len(table["time"]), bool)
    for rule, rows in faults.items():
        cleared[rule] += int(np.count_nonzero(rows & ~invalid))
        invalid |= rows
    for side in SIDES:
        table[side][invalid & (table[side] != UNCHANGED)] = 0
        table[f"{side}_size"] = table[f"{side}_size"] * (table[side] > 0)
    return table | {"flags": table["flags"] * ~invalid}


def _blank_outliers(table: Columns, widest: int, cleared: Counter[str]) -> None:
    """Of too wide a quote, the side that is over half the limit from the mid of the row before."""
    bid, ask = table["bid"], table["ask"]
    both = (bid > 0) & (ask > 0)
    wide, before = both[:-1] & both[1:] & (ask - bid > widest)[1:], (bid + ask)[:-1]
    low, high = wide & (before - 2 * bid[1:] > widest), wide & (2 * ask[1:] - before > widest)
    bid[1:][low], ask[1:][high] = 0, 0
    cleared["wider than max_spread"] += int(np.count_nonzero(low | high))


def _across(table: Columns, venues: np.ndarray, total: bool) -> Columns:
    for side, way in SIDES.items():
        best_quotes(venues, table[side], table[f"{side}_size"], way, total=total)
    return table


def _completed(nbbo: Columns, venues: Columns | None, removed: Counter[str]) -> Columns:
    """TAQ's NBBO file leaves out the quotes that are themselves the best on both sides."""
    if venues is None:
        return nbbo
    best = venues["flags"] & Flag.BEST != 0
    removed["not itself the national best"] += int(np.count_nonzero(~best))
    return in_order(joined([nbbo, take(venues, best)]))
