"""Which bars give feature rows, where those lie in order of date, and their labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.bars.panel import Bars, first_bars
from hpfin.device import Device
from hpfin_kernels.dispatch import Array, namespace
from hpfin_kernels.layout import group_slots, scatter, slot_owners
from hpfin_kernels.ranks import percentile_ranks
from hpfin_kernels.returns import forward_returns


@dataclass(frozen=True)
class Rows:
    """A panel on a device, with a slot for each bar.

    Feature rows take the first slots, by date and symbol. The bars that come too early in their
    symbol for features follow, also by date: they are never trained on or scored, but are ranked.
    Bars outside the universe come last, and serve only other bars' features and labels.
    """

    close: Array
    date_ids: Array
    offsets: Array
    spans: Array
    """Rows ``(first, stop)`` of consecutive bars that are feature rows."""
    slots: Array
    calendar_bounds: Array
    """For feature rows and then for early bars, the first slot of each calendar date."""
    dates: NDArray[np.int64]
    """On the host: the calendar position of each date that has a feature row."""
    bounds: NDArray[np.int64]
    """On the host: the first slot of each of those dates, and the number of feature rows."""

    @classmethod
    def of(
        cls, device: Device, bars: Bars, depth: int, usable: NDArray[np.bool_] | None = None
    ) -> "Rows":
        """For features that reach ``depth`` bars back. Bars that are not ``usable`` are early."""
        xp, calendar = device.xp, len(bars.dates)
        date_ids = device.put(bars.date_ids)
        spans, early_bars = _feature_spans(bars, depth, usable)
        keys = date_ids.copy()
        keys[device.put(early_bars)] += calendar
        if bars.members is not None:
            keys = xp.where(device.put(bars.members), keys, np.int32(2 * calendar))
        slots, key_bounds = group_slots(keys, 2 * calendar + 1)
        row_bounds = device.get(key_bounds[: calendar + 1])
        dates = np.flatnonzero(np.diff(row_bounds))
        return cls(
            close=device.put(bars.prices["close"]),
            date_ids=date_ids,
            offsets=device.put(bars.offsets),
            spans=device.put(spans),
            slots=slots,
            calendar_bounds=xp.stack((key_bounds[: calendar + 1], key_bounds[calendar:-1])),
            dates=dates,
            bounds=np.append(row_bounds[dates], row_bounds[-1]),
        )

    def between(self, dates: range) -> range:
        """The slots of a range of feature dates."""
        return range(int(self.bounds[dates.start]), int(self.bounds[dates.stop]))

    @cached_property
    def symbol_ids(self) -> Array:
        """By slot."""
        return slot_owners(self.offsets, self.slots)

    @cached_property
    def bars(self) -> Array:
        """By slot."""
        return scatter(namespace(self.slots).arange(len(self.slots)), self.slots)

    def index(self, device: Device, bars: Bars, dates: range) -> pd.MultiIndex:
        """(date, symbol) from codes alone, in the narrow types that pandas would convert to."""
        slots, counts = self.between(dates), np.diff(self.bounds[dates.start : dates.stop + 1])
        levels: list[Any] = [bars.dates[self.dates[dates.start : dates.stop]], bars.symbols]
        date_type, symbol_type = (np.min_scalar_type(-len(level) - 2) for level in levels)
        codes: list[Any] = [
            np.arange(len(dates), dtype=date_type).repeat(counts),
            device.get(self.symbol_ids[slots.start : slots.stop].astype(symbol_type)),
        ]
        return pd.MultiIndex(levels, codes, names=["date", "symbol"], verify_integrity=False)

    def returns_and_labels(self, horizon: int) -> tuple[Array, Array]:
        """By slot: forward returns, and their percentile ranks among their date's members."""
        returns = forward_returns(self.close, self.date_ids, self.offsets, horizon, self.slots)
        labels, _ = percentile_ranks(returns, self.calendar_bounds, count_ties=False)
        return returns, labels


def _feature_spans(
    bars: Bars, depth: int, usable: NDArray[np.bool_] | None
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The spans of consecutive feature rows, and the bars that come too early to be rows."""
    firsts, stops = bars.offsets[:-1], bars.offsets[1:]
    early = np.minimum(stops - firsts, depth)
    early_bars = first_bars(bars.offsets, early)
    if usable is not None:
        early_bars = np.concatenate((early_bars, np.flatnonzero(~usable)))
    elif bars.members is None:
        return np.stack((firsts + early, stops), axis=1)[firsts + early < stops], early_bars
    is_row = np.ones(len(bars), dtype=np.bool_) if bars.members is None else bars.members.copy()
    is_row[early_bars] = False
    joined = np.append(is_row[:-1] & is_row[1:], False)
    joined[stops - 1] = False
    span_firsts = np.flatnonzero(is_row & ~np.roll(joined, 1))
    return np.stack((span_firsts, np.flatnonzero(is_row & ~joined) + 1), axis=1), early_bars
