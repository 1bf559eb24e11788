"""The return to the mean trade price over a forward window, on any of the three clocks."""

import math

import numpy as np

from hpfin_kernels.dispatch import (
    Array,
    CudaDriver,
    cpu_driver,
    cuda,
    inlined,
    namespace,
    on_cpu,
    unsigned,
)
from hpfin_kernels.running import count_up_to, running_totals
from hpfin_kernels.threads import for_range
from hpfin_kernels.tick_labels import Entries
from hpfin_kernels.tick_tables import Quotes, Trades

_OPEN = 2**63 - 1
"""When a window closes that the stretch cannot fill."""


def window_returns(
    quotes: Quotes, trades: Trades, origins: Array, start: Entries, clock: str, length: float
) -> Array:
    """For each origin: the return, its direction, and the seconds that its window took.

    ``length`` is in nanoseconds, trades or shares. The direction is +1 if the return exceeds the
    mean of those whose windows had closed by the origin, and else -1.
    """
    xp, count = namespace(origins), len(trades.time)
    if clock == "calendar":
        closes = start.time + int(length)
        stops = count_up_to(trades.time, closes)
    else:
        stops = start.through + int(length)
        if clock == "volume":
            volume = running_totals(trades.size)
            stops = count_up_to(volume, xp.nextafter(volume[start.through] + length, 0.0))
        closes = xp.concatenate((trades.time, xp.full(1, _OPEN)))[xp.clip(stops - 1, 0, count)]
    base = int(quotes.bid[0])
    out, totals = xp.empty((3, len(origins))), running_totals(trades.price - base)
    args = (quotes.bid, quotes.ask, totals, base, *start, stops, closes, out)
    if on_cpu(out):
        for_range(_returns_cpu, len(origins), 2, args)
    else:
        _returns_cuda.on_threads(len(origins), *args)

    known, closed = ~xp.isnan(out[0]), count_up_to(closes, quotes.time[origins])
    total, counted = running_totals(xp.where(known, out[0], 0.0)), running_totals(known)
    usual = total[closed] / xp.maximum(counted[closed], 1.0)
    out[1] = xp.where(known, xp.where(out[0] > usual, 1.0, -1.0), np.nan)
    return out


@inlined
def _return(row: int, args: tuple[Array, ...]) -> None:
    bid, ask, totals, base, entry, entry_time, through, stops, closes, out = args
    row = unsigned(row)
    first, stop = through[row], stops[row]
    if entry[row] < 0 or not first < stop < len(totals):
        out[0, row], out[2, row] = math.nan, math.nan
        return
    twice_mid = bid[unsigned(entry[row])] + ask[unsigned(entry[row])]
    mean = (totals[unsigned(stop)] - totals[unsigned(first)]) / (stop - first)
    out[0, row] = (2 * mean - (twice_mid - 2 * base)) / twice_mid
    out[2, row] = (closes[row] - entry_time[row]) / 1e9


@cpu_driver()
def _returns_cpu(first: int, stop: int, args: tuple[Array, ...]) -> None:
    for row in range(first, stop):
        _return(row, args)


@CudaDriver
def _returns_cuda(
    bid: Array,
    ask: Array,
    totals: Array,
    base: int,
    entry: Array,
    entry_time: Array,
    through: Array,
    stops: Array,
    closes: Array,
    out: Array,
) -> None:
    args = bid, ask, totals, base, entry, entry_time, through, stops, closes, out
    for row in range(cuda.grid(1), len(entry), cuda.gridsize(1)):
        _return(row, args)
