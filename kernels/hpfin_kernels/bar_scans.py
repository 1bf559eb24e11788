"""Single passes over each symbol's bars. They belong to reading, so they run on the host alone."""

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
