"""Single passes over each symbol's bars. They serve readers and the ledger, on the host alone."""

import numpy as np

from hpfin_kernels.dispatch import Array, cpu_driver, unsigned
from hpfin_kernels.threads import for_segments

INVERTED, OUTSIDE, JUMP = 1, 2, 4
"""High below low; open or close outside them; a close far from the one before."""

_JUMP_RATIO = 1.35
# Adjusting multiplies prices that were equal by factors that differ in their last bit.
_ROUNDING = 1 + 1e-9


def flag_bars(opening: Array, high: Array, low: Array, close: Array, offsets: Array) -> Array:
    """The sum of each bar's flags."""
    flags = np.empty(len(close), dtype=np.uint8)
    for_segments(_flags_cpu, offsets, opening, high, low, close, offsets, flags)
    return flags


@cpu_driver()
def _flags_cpu(
    first: int,
    stop: int,
    opening: Array,
    high: Array,
    low: Array,
    close: Array,
    offsets: Array,
    flags: Array,
) -> None:
    for symbol in range(first, stop):
        for position in range(offsets[symbol], offsets[symbol + 1]):
            bar = unsigned(position)
            now, before = close[bar], close[unsigned(max(position - 1, offsets[symbol]))]
            inverted = high[bar] < low[bar]
            above = max(opening[bar], now) > high[bar] * _ROUNDING
            below = min(opening[bar], now) * _ROUNDING < low[bar]
            jump = max(now, before) > _JUMP_RATIO * min(now, before)
            flags[bar] = INVERTED * inverted + OUTSIDE * ((above | below) & ~inverted) + JUMP * jump


def trailing_means(values: Array, offsets: Array, window: int) -> Array:
    """The mean of each symbol's last ``window`` values, or of as many as it has so far."""
    means = np.empty(len(values))
    for_segments(_means_cpu, offsets, values, offsets, window, means)
    return means


@cpu_driver()
def _means_cpu(
    first: int, stop: int, values: Array, offsets: Array, window: int, means: Array
) -> None:
    # Each window is summed afresh: a running sum would carry an outlier's rounding for ever.
    for symbol in range(first, stop):
        for bar in range(offsets[symbol], offsets[symbol + 1]):
            count, total = min(window, bar + 1 - offsets[symbol]), 0.0
            for back in range(count):
                total += values[unsigned(bar - back)]
            means[bar] = total / count


def trailing_deviations(values: Array, offsets: Array, window: int, least: int) -> Array:
    """The standard deviation of each symbol's last ``window`` values, leaving out its first.

    NaN with fewer than ``least``. Their mean must be small beside their spread.
    """
    out = np.empty(len(values))
    args = (values, offsets, least, out)
    for_segments(lambda a, b: _deviations_cpu(a, b, np.empty((window + 1, 2)), *args), offsets)
    return out


@cpu_driver()
def _deviations_cpu(
    first: int, stop: int, tails: Array, values: Array, offsets: Array, least: int, out: Array
) -> None:
    # A window is the tail of one block and the head of the next, so nothing is ever subtracted.
    window = len(tails) - 1
    for symbol in range(first, stop):
        start, end = offsets[symbol] + 1, offsets[symbol + 1]
        out[start - 1] = np.nan
        tails[window, 0] = tails[window, 1] = 0.0
        for block in range(start, end, window):
            for back in range(window - 1, -1, -1):
                value = values[unsigned(block - window + back)] if block > start else 0.0
                tails[back, 0] = tails[back + 1, 0] + value
                tails[back, 1] = tails[back + 1, 1] + value * value
            total = square = 0.0
            for step in range(min(window, end - block)):
                value, count = values[unsigned(block + step)], min(window, block + step + 1 - start)
                total, square = total + value, square + value * value
                spread = square + tails[step + 1, 1] - (total + tails[step + 1, 0]) ** 2 / count
                deviation = np.sqrt(max(spread, 0.0) / (count - 1))
                out[unsigned(block + step)] = deviation if count >= least else np.nan


def halted_bars(volume: Array, offsets: Array) -> Array:
    """The bars with no volume, of a symbol that had some on most of its earlier bars."""
    out = np.empty(len(volume), dtype=np.bool_)
    for_segments(_halted_cpu, offsets, volume, offsets, out)
    return out


@cpu_driver()
def _halted_cpu(first: int, stop: int, volume: Array, offsets: Array, out: Array) -> None:
    for symbol in range(first, stop):
        balance = 0
        for bar in range(offsets[symbol], offsets[symbol + 1]):
            at = unsigned(bar)
            out[at] = volume[at] == 0 and balance > 0
            balance += int(volume[at] > 0) - int(volume[at] == 0)


def equal_weighted_returns(
    close: Array, date_ids: Array, offsets: Array, members: Array, delisting: Array, dates: int
) -> Array:
    """By date, the mean return of the symbols whose latest earlier bar was a member's.

    A symbol earns nothing in a gap, its whole move after it, and ``delisting`` after its last bar.
    ``members`` is empty if all bars are.
    """
    totals, changes = np.zeros((2, dates + 2))
    _equal_weighted_cpu(close, date_ids, offsets, members, delisting, totals, changes)
    return totals[:dates] / np.maximum(changes.cumsum()[:dates], 1)


@cpu_driver()
def _equal_weighted_cpu(
    close: Array,
    date_ids: Array,
    offsets: Array,
    members: Array,
    delisting: Array,
    totals: Array,
    changes: Array,
) -> None:
    for symbol in range(len(offsets) - 1):
        final, counted = offsets[symbol + 1] - 1, False
        for bar in range(offsets[symbol], final + 1):
            at, member = unsigned(bar), len(members) == 0 or members[unsigned(bar)]
            if member != counted:
                changes[date_ids[at] + 1] += 1 if member else -1
                counted = member
            if member and bar < final:
                after = unsigned(bar + 1)
                totals[unsigned(date_ids[after])] += close[after] / close[at] - 1
        totals[date_ids[final] + 1] += counted * delisting[symbol]
        changes[date_ids[final] + 2] -= counted
