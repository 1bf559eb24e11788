"""A symbol-day's pieces to its stretches of quotes and signed trades, counting each rule's rows."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hpfin.io.checkpoints import Columns, Shelve, Shelved
from hpfin.io.dates import SECOND
from hpfin.ticks.book import KINDS, best_book
from hpfin.ticks.codes import Flag
from hpfin.ticks.conventions import Conventions
from hpfin.ticks.days import Stretch
from hpfin.ticks.hours import MINUTE
from hpfin.ticks.merging import INTERLEAVED, merge, take
from hpfin.ticks.splitting import Piece
from hpfin_kernels.tick_cleaning import UNITS, running_tick, sign_trades, trades_before
from hpfin_kernels.tick_tables import Quotes, Trades

OUTSIDE = "outside the hours"
US_VENDORS = ("TAQ", "Lean", "LOBSTER")

_IN_HALTS = "in a halt or an auction"
_LEAD = 30 * MINUTE
"""Quotes from this long before the open make the book that its first trades meet."""
_SHORTEST_HALT = MINUTE
_TAQ_SPREAD = 5.0
_LAST_ROW = (1 << 40) - 1
_EMPTY: dict[str, Any] = {"time": np.int64, "place": np.int64, "flags": np.uint8}
_NO_TRADES = _EMPTY | {"price": np.int64, "size": np.float64, "sign": np.int8}
_NO_QUOTES = _EMPTY | dict.fromkeys(("bid", "ask"), np.int64)
_NO_QUOTES |= dict.fromkeys(("bid_size", "ask_size"), np.float64)

Span = tuple[int, int]


def clean_day(
    pieces: Sequence[Piece],
    conventions: Conventions,
    fetch: Callable[[Shelved], list[Columns]],
    shelve: Shelve,
) -> dict[str, Any]:
    """The fields of a ``Day`` that its pieces do not give."""
    day, vendors = pieces[0].day, {piece.vendor for piece in pieces}
    hours = conventions.hours_on(day, us_stocks=not vendors.isdisjoint(US_VENDORS))
    sessions, files = hours.on(day), sorted({piece.file for piece in pieces})
    removed: dict[str, Counter[str]] = {"quotes": Counter(), "trades": Counter()}
    cleared: Counter[str] = Counter()
    tables = {
        kind: merge(own, files, fetch, removed["trades" if kind == "trades" else "quotes"])
        for kind in (*KINDS, "trades")
        if (own := [piece for piece in pieces if piece.kind == kind])
    }
    trades = _regular(tables.pop("trades", _none(_NO_TRADES)), sessions, removed["trades"])
    _settle_places(trades, tables.get("quotes") or _none(_NO_QUOTES))
    kinds = {
        kind: _within(table, _read_span(kind, sessions), removed["quotes"])
        for kind, table in (tables or {"quotes": _none(_NO_QUOTES)}).items()
    }
    marks = np.sort(
        np.concatenate([t["time"][t["flags"] & Flag.HALT != 0] for t in kinds.values()])
    )
    widest = conventions.max_spread
    widest = _TAQ_SPREAD if widest is None and "TAQ" in vendors else widest
    limit = None if widest is None else round(widest * UNITS)
    book = best_book(kinds, limit, removed["quotes"], cleared, total_depth=conventions.total_depth)

    last = max(int(table["time"].max(initial=sessions[0][0])) for table in (book, trades))
    halts = _halts(book, marks, trades["time"], last, one_market=kinds.keys() == {"quotes"})
    stretches, tick = _stretches(book, trades, _open_spans(sessions, halts))
    quotes_kept = sum(len(own.quotes.time) for own in stretches)
    in_hours = _in_sessions(book["time"], sessions)
    one_sided = in_hours & ((book["bid"] == 0) | (book["ask"] == 0))
    removed["quotes"][OUTSIDE] += int(np.count_nonzero(~in_hours))
    removed["quotes"]["without a bid or an ask"] += int(one_sided.sum())
    removed["quotes"][_IN_HALTS] += int(in_hours.sum() - one_sided.sum()) - quotes_kept
    trades_kept = sum(len(own.trades.time) for own in stretches)
    removed["trades"][_IN_HALTS] += len(trades["time"]) - trades_kept
    facts = {
        "interleaved": sum(counts.pop(INTERLEAVED, 0) for counts in removed.values()) > 0,
        "quotes": quotes_kept,
        "trades": trades_kept,
        "locked": sum(int(np.count_nonzero(q.bid == q.ask)) for q, _ in stretches),
        "crossed": sum(int(np.count_nonzero(q.bid > q.ask)) for q, _ in stretches),
        "signs_given": int(np.count_nonzero(trades["sign"])),
        "halts": sum(any(a < start < b for a, b in sessions) for start, _, _ in halts),
        "removed": {name: dict(+counts) for name, counts in removed.items()},
        "cleared": dict(+cleared),
        "resolution": _resolution(stretches),
        "hours": str(hours),
        "layouts": sorted(vendors),
        "kinds": sorted(kinds.keys() & tables.keys()),
    }
    return {"tick": tick, "facts": facts, "shelved": shelve(map(Stretch.as_columns, stretches))}


def _none(types: dict[str, Any]) -> Columns:
    return {name: np.empty(0, dtype) for name, dtype in types.items()}


def _settle_places(trades: Columns, quotes: Columns) -> None:
    """Rows settle ties only in a feed's own stream, where any sequence numbers overrule them."""
    unordered = trades["flags"] & Flag.UNORDERED != 0
    for file in pd.unique(trades["place"] >> 40):
        own, theirs = (table["place"] >> 40 == file for table in (trades, quotes))
        if not theirs.any():
            continue
        dealt, quoted = trades["place"][own], quotes["place"][theirs]
        stacked = dealt.max() < quoted.min() or quoted.max() < dealt.min()
        if "sequence" in trades and "sequence" in quotes and not stacked:
            numbers = trades["sequence"][own], quotes["sequence"][theirs]
            # Each kind may have a counter of its own.
            stacked = bool(np.isin(*numbers).any() or np.isnan(np.concatenate(numbers)).any())
            for table, rows, found in zip((trades, quotes), (own, theirs), numbers, strict=True):
                table["place"][rows] = file << 40 | np.nan_to_num(found).clip(0, _LAST_ROW).astype(
                    np.int64
                )
        unordered |= own & stacked
    trades["place"] = np.where(unordered, trades["place"] | _LAST_ROW, trades["place"])


def _read_span(kind: str, sessions: list[Span]) -> Span:
    """A stream of single sides may have set one of them at any time."""
    return (-(2**63) if kind == "quotes" else sessions[0][0] - _LEAD), sessions[-1][1]


def _within(table: Columns, span: Span, removed: Counter[str]) -> Columns:
    first, stop = table["time"].searchsorted(span).tolist()
    removed[OUTSIDE] += len(table["time"]) - (stop - first)
    return take(table, slice(first, stop))


def _in_sessions(time: np.ndarray, sessions: list[Span]) -> np.ndarray:
    inside = np.zeros(len(time), bool)
    for span in sessions:
        inside[slice(*time.searchsorted(span))] = True
    return inside


def _regular(trades: Columns, sessions: list[Span], removed: Counter[str]) -> Columns:
    """A row counts against the first rule that it breaks."""
    rules = {
        OUTSIDE: ~_in_sessions(trades["time"], sessions),
        "corrected, cancelled or suspicious": trades["flags"] & Flag.RETRACTED != 0,
        "without a price or a size": (trades["price"] == 0) | (trades["size"] == 0),
        "condition code": trades["flags"] & Flag.IRREGULAR != 0,
    }
    kept = np.ones(len(trades["time"]), bool)
    for rule, rows in rules.items():
        removed[rule] += int(np.count_nonzero(rows & kept))
        kept &= ~rows
    return take(trades, kept)


def _halts(
    book: Columns, marks: np.ndarray, trades: np.ndarray, last: int, *, one_market: bool
) -> list[tuple[int, int, bool]]:
    """The start and end of each spell with no market, and whether it is an auction.

    A book is empty in a halt, and crossed in a call auction. Either must last a minute without a
    trade, unless the feed ``marks`` it. A cross between venues is only a stale quote.
    """
    bid, ask, time = book["bid"], book["ask"], np.append(book["time"], last)
    crossed = (bid > ask) & (ask > 0) & one_market
    edges = np.diff(crossed | ((bid == 0) & (ask == 0)), prepend=False, append=False)
    first, stop = np.flatnonzero(edges).reshape(-1, 2).T
    starts, ends = time[first], time[stop]
    marked = marks.searchsorted(ends, "right") > marks.searchsorted(starts)
    next_trades = np.append(trades, last)[trades.searchsorted(starts, "right")]
    return [
        (int(starts[n]), int(ends[n]), bool(crossed[first[n] : stop[n]].any()))
        for n in np.flatnonzero(marked | (np.minimum(ends, next_trades) - starts >= _SHORTEST_HALT))
    ]


def _open_spans(
    sessions: list[Span], halts: list[tuple[int, int, bool]]
) -> list[tuple[Span, Span]]:
    """For each stretch, the times of its quotes and of its trades.

    A trade that empties the book comes before the halt, and an auction's prints belong to it.
    """
    spans = []
    for opening, close in sessions:
        quotes_from = trades_from = opening
        for start, end, auction in halts:
            if opening <= end and start < close:
                spans.append(((quotes_from, start), (trades_from, start + 1)))
                quotes_from, trades_from = end, max(end + auction, start + 1)
        spans.append(((quotes_from, close), (trades_from, close)))
    return spans


def _stretches(
    book: Columns, trades: Columns, spans: list[tuple[Span, Span]]
) -> tuple[list[Stretch], int]:
    """And the day's tick."""
    time, two_sided = book["time"], (book["bid"] > 0) & (book["ask"] > 0)
    book = book | {"until": np.append(time[1:], 2**63 - 1)[: len(time)]}
    kept = take(book, two_sided & _in_sessions(time, [span for span, _ in spans]))
    kept["tick"], tick = running_tick(kept["bid"], kept["ask"])
    stretches, closed = [], -(2**63)
    for quote_span, trade_span in spans:
        since, closed = max(quote_span[0] - _LEAD, closed), quote_span[1]
        own = take(kept, slice(*kept["time"].searchsorted(quote_span)))
        dealt = take(trades, slice(*trades["time"].searchsorted(trade_span)))
        if len(own["time"]) or len(dealt["time"]):
            met = take(book, slice(*time.searchsorted((since, closed))))
            dealt["sign"], dealt["twice_mid"] = sign_trades(
                dealt["time"], dealt["price"], dealt["sign"], met["time"], met["bid"], met["ask"]
            )
            own["seen"], own["through"] = trades_before(
                own["time"], own["place"], dealt["time"], dealt["place"]
            )
            own["regular"] = np.flatnonzero(own["bid"] < own["ask"])
            stretches.append(
                Stretch(
                    Quotes(*(own[name] for name in Quotes._fields)),
                    Trades(*(dealt[name] for name in Trades._fields)),
                )
            )
    return stretches, tick


def _resolution(stretches: list[Stretch]) -> int:
    """The coarsest usual unit, in nanoseconds, that the quotes' times are whole in."""
    sample = np.concatenate([np.zeros(0, np.int64), *(own.quotes.time[:1000] for own in stretches)])
    return next(unit for unit in (MINUTE, SECOND, 10**6, 10**3, 1) if not (sample % unit).any())
