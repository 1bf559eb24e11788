"""One symbol's cleaned day: the unit in which all tick work is done."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hpfin.device import Device
from hpfin.io.checkpoints import Checkpoints, Columns, Shelved
from hpfin_kernels.tick_tables import Quotes, Trades


class Stretch(NamedTuple):
    """Trading without a break. No lag, label or sign reaches beyond one."""

    quotes: Quotes
    trades: Trades

    def on(self, device: Device) -> "Stretch":
        return Stretch(Quotes(*map(device.put, self.quotes)), Trades(*map(device.put, self.trades)))

    def origins(self, lags: int = 0) -> np.ndarray:
        """The regular quotes that have this many quotes and trades behind them, on the host."""
        quotes = self.quotes
        first = max(lags - 1, int(quotes.seen.searchsorted(lags)))
        return np.asarray(quotes.regular[quotes.regular.searchsorted(first) :])

    def as_columns(self) -> Columns:
        return {
            f"{table}.{name}": values
            for table, own in (("quotes", self.quotes), ("trades", self.trades))
            for name, values in own._asdict().items()
        }

    @classmethod
    def of(cls, columns: Columns) -> "Stretch":
        return cls(
            Quotes(*(columns[f"quotes.{name}"] for name in Quotes._fields)),
            Trades(*(columns[f"trades.{name}"] for name in Trades._fields)),
        )


@dataclass(frozen=True, eq=False)
class Day:
    """It names its arrays and does not hold them, unless there is no store."""

    symbol: str
    day: int
    """From 1970."""
    tick: int
    """As its first price changes show it; 0 if it has no regular quote."""
    facts: dict[str, Any]
    """For the data check."""
    shelved: Shelved
    store: Checkpoints
    key: str = ""
    """A digest of all that it was made from."""

    def load(self) -> list[Stretch]:
        return list(map(Stretch.of, self.store.fetch(self.shelved)))
