"""``Ticks``: cleaned symbol-days, in memory or on disk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from hpfin.io.dates import DAY, Integers
from hpfin.ticks.check import check_days, check_notes, describe_check
from hpfin.ticks.days import Day, Stretch
from hpfin_kernels.tick_cleaning import UNITS


@dataclass(frozen=True, eq=False, repr=False)
class Ticks:
    """Get one from ``read_ticks`` or ``simulate_ticks``. Iterating gives each symbol-day."""

    symbol_days: Sequence[Day]
    """By symbol, then by day."""
    origin: dict[str, Any] = field(default_factory=dict)
    """What the data check says of the reading as a whole."""

    def __len__(self) -> int:
        return len(self.symbol_days)

    def __iter__(self) -> Iterator["Ticks"]:
        return (Ticks([day]) for day in self.symbol_days)

    def __repr__(self) -> str:
        return (
            "Ticks(" + "\n      ".join(describe_check(self.check) + check_notes(self.check)) + ")"
        )

    @cached_property
    def check(self) -> dict[str, Any]:
        """Totals, and how many rows each rule removed."""
        return check_days(self.symbol_days, self.origin)

    @property
    def symbols(self) -> list[str]:
        return list(dict.fromkeys(day.symbol for day in self.symbol_days))

    @property
    def days(self) -> pd.DataFrame:
        """On (symbol, date): the tick, and the numbers of quotes, trades and halts."""
        counted = ("quotes", "trades", "locked", "crossed", "halts")
        rows = [
            {"symbol": day.symbol, "date": pd.Timestamp(day.day * DAY), "tick": day.tick / UNITS}
            | {name: day.facts[name] for name in counted}
            for day in self.symbol_days
        ]
        return pd.DataFrame(rows).set_index(["symbol", "date"])

    @property
    def quotes(self) -> pd.DataFrame:
        """On (symbol, time): bid, ask, their sizes in shares, and whether locked or crossed."""
        frame = self._frame(lambda own: own.quotes, ("bid", "ask"), ("bid_size", "ask_size"))
        return frame.assign(
            locked=frame["bid"] == frame["ask"], crossed=frame["bid"] > frame["ask"]
        )

    @property
    def trades(self) -> pd.DataFrame:
        """On (symbol, time): price, size, and sign: +1 for a buy, -1 for a sale, 0 if unknown."""
        return self._frame(lambda own: own.trades, ("price",), ("size", "sign"))

    def stretches(self) -> list[tuple[Day, Stretch]]:
        """All at once."""
        return [(day, stretch) for day in self.symbol_days for stretch in day.load()]

    def _frame(
        self, table: Callable[[Stretch], Any], prices: tuple[str, ...], others: tuple[str, ...]
    ) -> pd.DataFrame:
        parts = [(day.symbol, table(stretch)) for day, stretch in self.stretches()]
        columns = {
            name: np.concatenate([getattr(own, name) for _, own in parts] or [np.empty(0)])
            for name in (*prices, *others)
        }
        index = event_index([(symbol, own.time) for symbol, own in parts])
        return pd.DataFrame(columns | {name: columns[name] / UNITS for name in prices}, index)


def event_index(parts: Sequence[tuple[str, Integers]]) -> pd.MultiIndex:
    """(symbol, time), from each stretch's symbol and sorted times."""
    sizes = {
        symbol: sum(len(times) for _, times in own)
        for symbol, own in groupby(parts, lambda part: part[0])
    }
    times = np.concatenate([np.zeros(0, np.int64), *(own for _, own in parts)])
    if (times[1:] > times[:-1]).all():
        codes = np.arange(len(times), dtype=np.int32 if len(times) < 2**31 else np.int64)
    else:
        # A stable sort merges runs that are already in order, which hashing could not use.
        order = np.argsort(times, kind="stable")
        times, codes = times[order], np.empty(len(times), np.int64)
        distinct = np.append(True, times[1:] != times[:-1])
        codes[order], times = np.cumsum(distinct) - 1, times[distinct]
    symbols = np.arange(len(sizes), dtype=np.min_scalar_type(-len(sizes) - 2))
    moments = pd.DatetimeIndex(times.view("datetime64[ns]"), copy=False)
    levels: Any = [pd.Index(list(sizes), dtype="str"), moments]
    places: Any = [symbols.repeat(list(sizes.values()) or 0), codes]
    return pd.MultiIndex(levels, places, names=["symbol", "time"], verify_integrity=False)
