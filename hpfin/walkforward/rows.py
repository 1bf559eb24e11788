"""Which bars give feature rows, where those lie in order of date, and their labels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hpfin.bars import Bars
from hpfin.device import Device
from hpfin_kernels.dispatch import Array
from hpfin_kernels.layout import group_slots, slot_owners
from hpfin_kernels.ranks import percentile_ranks
from hpfin_kernels.returns import forward_returns


@dataclass(frozen=True)
class Rows:
    """A panel on a device, with a slot for each bar.

    Feature rows take the first slots, by date and symbol. The bars that come too early in their
    symbol for features follow, also by date: they are never trained on or scored, but are ranked.
    """

    close: Array
    date_ids: Array
    offsets: Array
    spans: Array
    """Rows ``(first, stop)`` of consecutive bars that are feature rows."""
    slots: Array
    calendar_bounds: Array
    """For feature rows and then for the other bars, the first slot of each calendar date."""
    dates: NDArray[np.int64]
    """On the host: the calendar position of each date that has a feature row."""
    bounds: NDArray[np.int64]
    """On the host: the first slot of each of those dates, and the number of feature rows."""

    @classmethod
    def of(cls, device: Device, bars: Bars, depth: int) -> "Rows":
        """Lay out the bars for features that reach ``depth`` bars back."""
        xp, calendar = device.xp, len(bars.dates)
        firsts, stops = bars.offsets[:-1], bars.offsets[1:]
        early = np.minimum(stops - firsts, depth)
        early_bars = np.repeat(firsts - (early.cumsum() - early), early) + np.arange(early.sum())

        date_ids = device.put(bars.date_ids)
        keys = date_ids.copy()
        keys[device.put(early_bars)] += calendar
        slots, key_bounds = group_slots(keys, 2 * calendar)
        row_bounds = device.get(key_bounds[: calendar + 1])
        dates = np.flatnonzero(np.diff(row_bounds))
        return cls(
            close=device.put(bars.prices["close"]),
            date_ids=date_ids,
            offsets=device.put(bars.offsets),
            spans=device.put(np.stack((firsts + early, stops), axis=1)[firsts + early < stops]),
            slots=slots,
            calendar_bounds=xp.stack((key_bounds[: calendar + 1], key_bounds[calendar:])),
            dates=dates,
            bounds=np.append(row_bounds[dates], row_bounds[-1]),
        )

    def between(self, dates: range) -> range:
        """The slots of a range of feature dates."""
        return range(int(self.bounds[dates.start]), int(self.bounds[dates.stop]))

    def symbol_ids(self) -> Array:
        """By slot."""
        return slot_owners(self.offsets, self.slots)

    def returns_and_labels(self, horizon: int) -> tuple[Array, Array]:
        """By slot: forward returns, and their percentile ranks among all bars of their date."""
        returns = forward_returns(self.close, self.date_ids, self.offsets, horizon, self.slots)
        labels, _ = percentile_ranks(returns, self.calendar_bounds, count_ties=False)
        return returns, labels
