"""A table's rows as quotes and trades, in integer prices and with their vendor's codes read."""

import re
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hpfin.errors import InputError
from hpfin.io import Table
from hpfin.io.checkpoints import Columns
from hpfin.io.layout import plain_name
from hpfin.ticks.conventions import Conventions
from hpfin.ticks.layouts import TickLayout
from hpfin_kernels.tick_cleaning import UNCHANGED, whole_prices

Mask = NDArray[np.bool_]


class Flag:
    """The bits of an event's ``flags``."""

    IRREGULAR = np.uint8(1)
    """By its condition code."""
    RETRACTED = np.uint8(2)
    """Corrected, cancelled or marked as suspicious."""
    BEST = np.uint8(4)
    """A venue's quote that is itself the national best."""
    HALT = np.uint8(8)


# From 3 November 2025, the consolidated tapes give quote sizes in shares.
_FIRST_DAY_IN_SHARES = 20_395
_BID, _ASK, _TRADE, _QUOTE, _OTHER = range(5)
_EVENTS = {
    **dict.fromkeys(("bid", "b", "bestbid", "bidbest", "quotebid", "quotebidnb"), _BID),
    **dict.fromkeys(("ask", "a", "offer", "bestask", "askbest", "quoteask", "quoteasknb"), _ASK),
    **dict.fromkeys(("trade", "t", "trades", "last", "tradenb"), _TRADE),
    **dict.fromkeys(("quote", "q", "quotes"), _QUOTE),
}
_SIDES = {
    **dict.fromkeys(("buy", "b", "buyer", "1", "+1", "1.0"), 1),
    **dict.fromkeys(("sell", "s", "seller", "-1", "-1.0"), -1),
}
_TRUTHS = {"true": 1, "1": 1, "t": 1, "false": -1, "0": -1, "f": -1}
_UNFIRM_MODES = {"4", "7", "9", "11", "13", "14", "15", "19", "20", "27", "28"}
# Lean's bits: regular, sweep, automatic, exempt and odd lot; regular, slow, opening and manual.
_LEAN_TRADES = sum(1 << bit for bit in (0, 5, 28, 29, 31))
_LEAN_QUOTES = sum(1 << bit for bit in (0, 1, 11, 20))
_LEAN_HALTS = sum(1 << bit for bit in (4, 5, 7, 9, 12, 15, 17, 22))


class Events:
    """``dated`` marks the rows that have a time. Each method gives columns for all the rows."""

    def __init__(self, table: Table, dated: Mask, conventions: Conventions) -> None:
        assert isinstance(table.layout, TickLayout)
        self._table, self._dated, self._conventions = table, dated, conventions
        self.vendor = table.layout.vendor

    def kinds(self, days: NDArray[np.int64]) -> dict[str, tuple[Columns, Mask]]:
        """Trades, and ``quotes``, ``venues``' quotes or TAQ's ``nbbo``; each with its rows."""
        has_book, has_price = self._has("bid"), self._has("price")
        if self.vendor == "Databento":
            trades = self.coded("event", lambda text: text.upper() == "T", bool)
            rows = {"trades": trades, "quotes": self._dated}
        elif (events := self._events()) is not None:
            if not has_book and events[events != _TRADE].min(initial=_OTHER) <= _ASK:
                return self._stream(events)
            rows = {"trades": events == _TRADE, "quotes": (events != _TRADE) & (events != _OTHER)}
        elif has_book and has_price:
            rows = self._by_blanks()
        else:
            rows = dict.fromkeys(("trades", "quotes"), self._dated)
        found = {"trades": (self.trades(), rows["trades"])} if has_price else {}
        if has_book:
            kind = self._kind_of_quotes()
            found[kind] = self._quotes(days, kind), rows["quotes"]
        return found

    def trades(self) -> Columns:
        flags = self._irregular(self._conventions.sale_conditions, _LEAN_TRADES)
        for role in ("correction", "suspicious"):
            flags |= self._flag(role, Flag.RETRACTED, lambda text: bool(text.strip("0.")))
        sides = {"b": 1, "a": -1} if self.vendor == "Databento" else _SIDES
        sign = -self.coded("buyer_is_maker", lambda text: _TRUTHS.get(text.lower(), 0), np.int8)
        # Words such as bid and ask could name either party; Lee and Ready's rule is safer.
        if self._texts("side") <= {*sides, "", "n", "0", "0.0", "none", "unknown"}:
            sign |= self.coded("side", lambda text: sides.get(text.lower(), 0), np.int8) * (
                sign == 0
            )
        found = {"price": self.prices("price"), "size": self.sizes("size")}
        return found | {"sign": sign, "flags": flags} | self._sequence()

    def prices(self, role: str) -> NDArray[np.int64]:
        values = self.numbers(role)
        scale = 1e4 if self.vendor in ("Lean", "LOBSTER") else 1.0
        if self.vendor == "Databento":  # as billionths unless asked for as decimals
            scale = 1e9 if values[values > 0].min(initial=np.inf) >= 1e6 else 1.0
        return np.asarray(whole_prices(values, scale))

    def sizes(self, role: str) -> NDArray[np.float64]:
        values = self.numbers(role)
        return np.where((values > 0) & (values < np.inf), values, 0.0)

    def numbers(self, role: str) -> NDArray[np.float64]:
        column = self._table.column(role)
        assert column is not None
        return self._table.numbers_on(column, self._dated)

    def coded(self, role: str, meaning: Callable[[str], Any], dtype: DTypeLike) -> NDArray[Any]:
        """Each row's meaning, or zeros if there is no such column."""
        if (column := self._table.column(role)) is None:
            return np.zeros(len(self._table), dtype)
        codes, values = self._table.texts(column)
        return np.array(list(map(meaning, values)), dtype)[codes]

    def _quotes(self, days: NDArray[np.int64], kind: str) -> Columns:
        flags = self._irregular(self._conventions.quote_conditions, _LEAN_QUOTES)
        if self._conventions.quote_conditions is not None:
            flags |= self._flag("mode", Flag.IRREGULAR, _UNFIRM_MODES.__contains__)
        flags |= self._flag("cancelled", Flag.RETRACTED, lambda text: text.upper() == "B")
        flags |= self._flag("suspicious", Flag.RETRACTED, lambda text: text == "1")
        best = self.coded(
            "is_best", lambda text: {"1": 1, "G": 1, "4": 2}.get(text.upper(), 0), np.int8
        )
        source = self.coded("source", lambda text: {"C": 1, "N": 2}.get(text.upper(), 3), np.int8)
        flags[(best > 0) & ((source == best) | (source == 0))] |= Flag.BEST

        lot: Any = self._conventions.lot or 1.0
        if self.vendor == "TAQ" and not self._conventions.lot:
            in_shares = "shares" in self._label("bid_size")
            lot = 1.0 if in_shares else np.where(days < _FIRST_DAY_IN_SHARES, 100.0, 1.0)
        found: Columns = {"flags": flags} | self._sequence()
        for side in ("bid", "ask"):
            found[side], found[f"{side}_size"] = self.prices(side), self.sizes(f"{side}_size") * lot
        if self.vendor == "Lean":
            flags |= self._flag("condition", Flag.HALT, lambda text: _bits(text) & _LEAN_HALTS)
            bids, asks, open_ = found["bid"] > 0, found["ask"] > 0, flags & Flag.HALT == 0
            found["bid"][asks & ~bids & open_] = UNCHANGED
            found["ask"][bids & ~asks & open_] = UNCHANGED
        return found | self._venues(kind)

    def _stream(self, events: NDArray[np.int8]) -> dict[str, tuple[Columns, Mask]]:
        """A row is a trade, or one side of the best quote."""
        trades = self.trades()
        quotes: Columns = {"flags": np.zeros_like(trades["flags"])} | self._sequence()
        for side, event in (("bid", _BID), ("ask", _ASK)):
            quotes[side] = np.where(events == event, trades["price"], UNCHANGED)
            quotes[f"{side}_size"] = trades["size"] * (self._conventions.lot or 1.0)
        return {"trades": (trades, events == _TRADE), "quotes": (quotes, events <= _ASK)}

    def _events(self) -> NDArray[np.int8] | None:
        """None unless there is a column of events. ``type`` may be something else altogether."""
        events = self.coded("event", lambda text: _EVENTS.get(plain_name(text), _OTHER), np.int8)
        known = events != _OTHER
        if not self._has("event") or not (
            self._texts("event") & {"trade", "quote", "t", "q"}
            or (known[self._dated].all() and not self._has("bid"))
        ):
            return None
        return events

    def _by_blanks(self) -> dict[str, Mask]:
        """Quotes and trades stacked in one table."""
        trades = self.numbers("price") > 0
        if (trades & (self.numbers("bid") > 0) & self._dated).any():
            raise InputError(
                "its rows have both a quote and a price, which may be a trade or only the last "
                "one. Give it as quotes=FILE, and also as trades=FILE if each row is a trade."
            )
        return {"trades": trades, "quotes": ~trades}

    def _kind_of_quotes(self) -> str:
        if self._label("bid").startswith("best"):
            complete = self.vendor != "TAQ" or "shares" in self._label("bid_size")
            return "quotes" if complete else "nbbo"
        return "venues" if self._has("venue") else "quotes"

    def _venues(self, kind: str) -> Columns:
        """Numbered by their names, so that the numbers agree between files."""
        if kind != "venues":
            return {}
        return {"venue": self.coded("venue", lambda t: zlib.crc32(t.upper().encode()), np.uint32)}

    def _sequence(self) -> Columns:
        return {"sequence": self.numbers("sequence")} if self._has("sequence") else {}

    def _irregular(self, allowed: tuple[str, ...] | None, lean_bits: int) -> NDArray[np.uint8]:
        def is_irregular(text: str) -> bool:
            if allowed is None or not text:
                return False
            if self.vendor == "Lean":
                return bool(_bits(text) & ~lean_bits)
            return text.replace(" ", "").upper() not in allowed

        return self._flag("condition", Flag.IRREGULAR, is_irregular)

    def _flag(self, role: str, flag: np.uint8, applies: Callable[[str], Any]) -> NDArray[np.uint8]:
        return self.coded(role, lambda text: flag if applies(text) else 0, np.uint8)

    def _texts(self, role: str) -> set[str]:
        column = self._table.column(role)
        if column is None:
            return set()
        codes, values = self._table.texts(column)
        used = np.bincount(codes[self._dated], minlength=len(values))
        return {text.lower() for text, count in zip(values, used, strict=True) if count}

    def _label(self, role: str) -> str:
        column = self._table.column(role)
        return plain_name(column.label) if column else ""

    def _has(self, role: str) -> bool:
        return self._table.column(role) is not None


def _bits(text: str) -> int:
    return int(text, 16) if re.fullmatch(r"[0-9a-fA-F]+", text) else 0
