"""Log increments: the few small numbers a bar from which every log difference is a sum."""

import math
from collections.abc import Sequence

import numpy as np

from hpfin_kernels.dispatch import (
    Array,
    CudaDriver,
    cpu_driver,
    cuda,
    namespace,
    on_cpu,
    shared,
    unsigned,
)
from hpfin_kernels.threads import for_segments

# Up to this |a - b| / (a + b), the series below leaves out less than 2^-53 of the result.
_SERIES_LIMIT = 0.1
_SERIES = tuple(2.0 / power for power in range(15, 0, -2))


def log_increments(prices: Sequence[Array], offsets: Array) -> Array:
    """A row for each price field, of which the first is the anchor.

    Row 0 is log(anchor / previous anchor), and 0 on a symbol's first bar. Every other row is
    log(field / anchor) on the same bar.
    """
    anchor = prices[0]
    out = namespace(anchor).empty((len(prices), len(anchor)))
    rows = [(field, anchor, int(row == 0), offsets, out[row]) for row, field in enumerate(prices)]

    def fill_symbols(first: int, stop: int) -> None:
        for args in rows:
            _increments_cpu(first, stop, *args)

    if on_cpu(anchor):
        for_segments(fill_symbols, offsets)
    else:
        for args in rows:
            _increments_cuda.on_blocks(len(offsets) - 1, *args)
    return out


@shared
def _near_log_ratio(a: float, b: float) -> float:
    """log(a / b) as 2 atanh((a - b) / (a + b)). Unlike ``log``, the series vectorises."""
    s = np.divide(a - b, a + b)
    total = 0.0
    for coefficient in _SERIES:
        total = total * (s * s) + coefficient
    return total * s  # type: ignore[no-any-return]


@shared
def _is_far(a: float, b: float) -> bool:
    return abs(a - b) > _SERIES_LIMIT * a + _SERIES_LIMIT * b


@shared
def _log_ratio(a: float, b: float) -> float:
    return math.log(a) - math.log(b) if _is_far(a, b) else _near_log_ratio(a, b)


@cpu_driver("contract")
def _increments_cpu(
    first: int, stop: int, field: Array, anchor: Array, lag: int, offsets: Array, out: Array
) -> None:
    for symbol in range(first, stop):
        out[offsets[symbol]] = 0.0
        for tile in range(offsets[symbol] + lag, offsets[symbol + 1], 256):
            bars = range(tile, min(tile + 256, offsets[symbol + 1]))
            far = 0
            for bar in bars:
                a, b = field[unsigned(bar)], anchor[unsigned(bar - lag)]
                out[unsigned(bar)] = _near_log_ratio(a, b)
                far += _is_far(a, b)
            if far:
                for bar in bars:
                    if _is_far(field[bar], anchor[bar - lag]):
                        out[bar] = _log_ratio(field[bar], anchor[bar - lag])


@CudaDriver
def _increments_cuda(field: Array, anchor: Array, lag: int, offsets: Array, out: Array) -> None:
    for symbol in range(cuda.blockIdx.x, len(offsets) - 1, cuda.gridDim.x):
        first = offsets[symbol]
        for bar in range(first + cuda.threadIdx.x, offsets[symbol + 1], cuda.blockDim.x):
            out[bar] = _log_ratio(field[bar], anchor[max(bar - lag, first)])
