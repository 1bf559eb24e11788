"""The price panel."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.bars.check import check_bars

FIELDS = ("open", "close", "high", "low")
"""The price fields, in the grid's order."""


@dataclass(frozen=True, eq=False, repr=False)
class Bars:
    """Clean bars of many symbols, from ``read_bars`` or ``simulate_market``.

    Only bars that exist are stored, symbol by symbol and in order of date: symbol ``s`` has bars
    ``offsets[s]`` to ``offsets[s + 1]``. Every price is positive and finite. Arrays are read-only.
    """

    dates: pd.DatetimeIndex
    """The calendar: every date on which some symbol has a bar, sorted."""
    symbols: "pd.Index[str]"
    """Sorted."""
    offsets: NDArray[np.int64]
    date_ids: NDArray[np.int32]
    """Each bar's position in ``dates``."""
    prices: Mapping[str, NDArray[np.float64]]
    """``close``, and whichever of ``open``, ``high`` and ``low`` the source has."""
    volume: NDArray[np.float64] | None = None
    quoted_close: NDArray[np.float64] | None = None
    """The close before hpfin adjusted it, if it did."""
    members: NDArray[np.bool_] | None = None
    """Whether each bar's symbol is in the universe on its date. None means always."""
    origin: Mapping[str, Any] = field(default_factory=dict)
    """Where the bars came from, and what was dropped or adjusted on the way."""

    def __post_init__(self) -> None:
        optional = (self.volume, self.quoted_close, self.members)
        for array in (self.offsets, self.date_ids, *self.prices.values(), *optional):
            if array is not None:
                array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.date_ids)

    def __repr__(self) -> str:
        return (
            f"Bars({len(self):,} bars, {len(self.symbols):,} symbols, {len(self.dates):,} dates "
            f"from {self.dates[0].date()} to {self.dates[-1].date()}, {', '.join(self.fields)})"
        )

    @property
    def fields(self) -> tuple[str, ...]:
        """The price fields present."""
        return tuple(name for name in FIELDS if name in self.prices)

    @cached_property
    def check(self) -> dict[str, Any]:
        """Rows read and dropped, gaps, impossible bars, suspected splits and survivorship."""
        return check_bars(self)

    def to_frame(self) -> pd.DataFrame:
        """A row a bar, by symbol and date: date, symbol, open, high, low, close, volume.

        Fields that the source lacks are left out. With a universe, ``member`` comes last.
        """
        values: dict[str, Any] = {
            name: self.prices.get(name) for name in ("open", "high", "low", "close")
        }
        values |= {"volume": self.volume, "member": self.members}
        return pd.DataFrame(
            {
                "date": self.dates[self.date_ids],
                "symbol": self.symbols.repeat(np.diff(self.offsets)),
                **{name: column for name, column in values.items() if column is not None},
            }
        )


def first_bars(offsets: NDArray[np.int64], counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """The positions of the first ``counts[s]`` bars of each symbol."""
    shifts = np.repeat(offsets[:-1] - (counts.cumsum() - counts), counts)
    return np.asarray(shifts + np.arange(counts.sum()))
