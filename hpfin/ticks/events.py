"""A table's rows as quotes and trades, in integer prices and with their vendor's codes read."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hpfin.errors import InputError
from hpfin.io import Table
from hpfin.io.checkpoints import Columns
from hpfin.io.layout import plain_name
from hpfin.ticks import codes
from hpfin.ticks.codes import Flag
from hpfin.ticks.conventions import Conventions
from hpfin.ticks.layouts import layout_of
from hpfin_kernels.tick_cleaning import UNCHANGED, whole_prices

Mask = NDArray[np.bool_]


UNKNOWN_CODES = "with unknown condition codes"
_MOST_WORDS, _FEW_BLANKS = 20, 20
_OTHER_NUMBERS = {"0", "0.0", "2", "2.0"}


@dataclass
class Habits:
    """What a file's blocks have shown so far, so that a short last one is read like the rest."""

    words: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    quotes: int = 0
    blank_sides: int = 0


class Events:
    """``dated`` marks the rows that have a time. Each method gives columns for all the rows."""

    def __init__(
        self, table: Table, dated: Mask, conventions: Conventions, habits: Habits | None = None
    ) -> None:
        self._habits = habits or Habits()
        self._table, self._dated, self._conventions = table, dated, conventions
        self.vendor = layout_of(table).vendor
        self.remarks = Counter[str]()
        """Numbers of rows, for the data check."""

    def kinds(self, days: NDArray[np.int64], wanted: str | None) -> dict[str, tuple[Columns, Mask]]:
        """Trades, and ``quotes``, ``venues``' quotes or TAQ's ``nbbo``; each with its rows."""
        has_book, has_price = self._has("bid"), self._has("price")
        if self.vendor == "Databento":
            trades = self.coded("event", lambda text: text.upper() == "T", bool)
            rows = {"trades": trades, "quotes": self._dated}
        elif (events := self._events(wanted)) is not None:
            if not has_book and (events <= codes.ASK).any():
                return self._stream(events)
            rows = {
                "trades": events == codes.TRADE,
                "quotes": (events != codes.TRADE) & (events != codes.OTHER),
            }
        elif has_book and has_price:
            rows = self._by_blanks()
        else:
            rows = dict.fromkeys(("trades", "quotes"), self._dated)
        found = {"trades": (self.trades(), rows["trades"])} if has_price else {}
        if has_book:
            kind = self._kind_of_quotes()
            found[kind] = self._quotes(days, kind, rows["quotes"]), rows["quotes"]
        if has_price and self.vendor != "Databento":
            found["trades"][0]["flags"] |= Flag.UNORDERED
        return found

    def trades(self) -> Columns:
        flags = self._irregular(self._conventions.sale_conditions, codes.LEAN_TRADES)
        for role in ("correction", "suspicious"):
            flags |= self._flag(role, Flag.RETRACTED, lambda text: bool(text.strip("0.")))
        sides = {"b": 1, "a": -1} if self.vendor == "Databento" else codes.SIDES
        # Beside 0 or 2 alone, 1 could be either side.
        texts = self._texts("side")
        if texts & _OTHER_NUMBERS and not texts & {"-1", "-1.0"}:
            sides = {text: side for text, side in sides.items() if text.isalpha()}
        sign = self.coded("side", lambda text: sides.get(text.lower(), 0), np.int8)
        if self._has("buyer_is_maker"):
            sign = -self.coded(
                "buyer_is_maker", lambda text: codes.TRUTHS.get(text.lower(), 0), np.int8
            )
        found = {"price": self.prices("price"), "size": self.sizes("size"), "sign": sign}
        if column := self._table.column("id"):
            found["id"] = self._table.numbers(column, None)
        return found | {"flags": flags} | self._sequence() | self._venues()

    def prices(self, role: str) -> NDArray[np.int64]:
        values = self.numbers(role)
        scale = 1e4 if self.vendor in ("Lean", "LOBSTER") else 1.0
        # Databento's are billionths, unless they were asked for as decimals.
        if self.vendor == "Databento" and (values >= 1e6).any() and not (values % 1 > 0).any():
            scale = 1e9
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
        numbers, values = self._table.texts(column)
        return np.array(list(map(meaning, values)), dtype)[numbers]

    def _quotes(self, days: NDArray[np.int64], kind: str, rows: Mask) -> Columns:
        flags = self._irregular(self._conventions.quote_conditions, codes.LEAN_QUOTES)
        if self._conventions.quote_conditions is not None:
            flags |= self._flag("mode", Flag.IRREGULAR, codes.UNFIRM_MODES.__contains__)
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
            lot = 1.0 if in_shares else np.where(days < codes.FIRST_DAY_IN_SHARES, 100.0, 1.0)
        found: Columns = {"flags": flags} | self._sequence()
        for side in ("bid", "ask"):
            found[side], found[f"{side}_size"] = self.prices(side), self.sizes(f"{side}_size") * lot
        for side, blank in self._blank_sides(kind, rows).items():
            found[side][blank] = UNCHANGED
        if self.vendor == "Lean":
            flags |= self._flag(
                "condition", Flag.HALT, lambda text: codes.bits(text) & codes.LEAN_HALTS
            )
            bids, asks, open_ = found["bid"] > 0, found["ask"] > 0, flags & Flag.HALT == 0
            found["bid"][asks & ~bids & open_] = UNCHANGED
            found["ask"][bids & ~asks & open_] = UNCHANGED
        return found | self._venues()

    def _stream(self, events: NDArray[np.int8]) -> dict[str, tuple[Columns, Mask]]:
        """A row is a trade, or one side of the best quote."""
        trades = self.trades()
        quotes: Columns = {"flags": np.zeros_like(trades["flags"])} | self._sequence()
        for side, event in (("bid", codes.BID), ("ask", codes.ASK)):
            quotes[side] = np.where(events == event, trades["price"], UNCHANGED)
            quotes[f"{side}_size"] = trades["size"] * (self._conventions.lot or 1.0)
        return {"trades": (trades, events == codes.TRADE), "quotes": (quotes, events <= codes.ASK)}

    def _events(self, wanted: str | None) -> NDArray[np.int8] | None:
        """None unless there is a column of events. ``type`` may be something else altogether."""
        words = set(map(plain_name, self._texts("event")))
        sure = {word for word in words & codes.EVENTS.keys() if word not in ("a", "b")}
        if not sure and not (words == {"a", "b"} and not self._has("bid")):
            if wanted is None and not self._has("bid") and {"bid", "ask"} & self._texts("side"):
                raise InputError(
                    "its sides are bid and ask, so its rows could be trades or quotes. Give it as "
                    "trades=FILE, or set columns='event=side'."
                )
            return None
        if wanted == "trades" and codes.TRADE not in map(codes.EVENTS.get, words):
            raise InputError(
                f"no row's {self._label('event')} is a trade. If that column is not the kind of "
                "event, leave it out with columns='event='."
            )
        events = self.coded(
            "event", lambda text: codes.EVENTS.get(plain_name(text), codes.OTHER), np.int8
        )
        for word in sorted(words - codes.EVENTS.keys())[:_MOST_WORDS]:
            rows = self.coded("event", lambda text, word=word: plain_name(text) == word, bool)  # type: ignore[misc]
            self.remarks[f"of the type {word!r}"] += int(np.count_nonzero(rows & self._dated))
        return events

    def _blank_sides(self, kind: str, rows: Mask) -> dict[str, Mask]:
        """The rows on which each side is left as it was."""
        bids, asks = (np.isnan(self.numbers(side)) for side in ("bid", "ask"))
        meaning = self._conventions.blank_side or (
            "unchanged" if self.vendor == "Refinitiv" else None
        )
        if meaning is None and (self.vendor, kind) == ("plain", "quotes"):
            self._habits.blank_sides += int(np.count_nonzero((bids != asks) & rows))
            self._habits.quotes += int(np.count_nonzero(rows))
            if (count := self._habits.blank_sides) > max(_FEW_BLANKS, self._habits.quotes / 10):
                raise InputError(
                    f"{count:,} of its quotes have a blank side. Say what that means, with "
                    "blank_side='unchanged' or blank_side='withdrawn'."
                )
        return {"bid": bids, "ask": asks} if meaning == "unchanged" else {}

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

    def _venues(self) -> Columns:
        """Numbered by their names, so that the numbers agree between files."""
        if not self._has("venue"):
            return {}
        return {"venue": self.coded("venue", lambda t: zlib.crc32(t.upper().encode()), np.uint32)}

    def _sequence(self) -> Columns:
        return {"sequence": self.numbers("sequence")} if self._has("sequence") else {}

    def _irregular(self, allowed: tuple[str, ...] | None, lean_bits: int) -> NDArray[np.uint8]:
        def is_irregular(text: str) -> bool:
            if allowed is None or not text:
                return False
            if self.vendor == "Lean":
                return bool(codes.bits(text) & ~lean_bits)
            return not is_unknown(text) and codes.letters(text) not in ("", *allowed)

        def is_unknown(text: str) -> bool:
            return self.vendor not in ("TAQ", "Lean") and codes.letters(text).isdecimal()

        if allowed is not None and self._has("condition"):
            self.remarks[UNKNOWN_CODES] = int(self.coded("condition", is_unknown, bool).sum())
        return self._flag("condition", Flag.IRREGULAR, is_irregular)

    def _flag(self, role: str, flag: np.uint8, applies: Callable[[str], Any]) -> NDArray[np.uint8]:
        return self.coded(role, lambda text: flag if applies(text) else 0, np.uint8)

    def _texts(self, role: str) -> set[str]:
        """In this block and those before it."""
        column = self._table.column(role)
        if column is None:
            return set()
        numbers, values = self._table.texts(column)
        used = np.bincount(numbers[self._dated], minlength=len(values))
        self._habits.words[role] |= {values[number].lower() for number in np.flatnonzero(used)}
        return self._habits.words[role]

    def _label(self, role: str) -> str:
        column = self._table.column(role)
        return plain_name(column.label) if column else ""

    def _has(self, role: str) -> bool:
        return self._table.column(role) is not None
