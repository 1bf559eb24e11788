"""Forward returns over a horizon that is counted on the calendar."""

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


def forward_returns(
    close: Array, date_ids: Array, offsets: Array, horizon: int, slots: Array, delay: int = 0
) -> Array:
    """Each bar's return up to its symbol's last close within ``horizon`` dates, at its slot.

    With a ``delay``, both its ends are that many dates later.
    Near the calendar's end the horizon is cut short; the caller leaves those dates out.
    """
    out = namespace(close).empty(len(close))
    args = (close, date_ids, offsets, horizon, delay, slots, out)
    if on_cpu(close):
        for_segments(_returns_cpu, offsets, *args)
    else:
        _returns_cuda.on_blocks(len(offsets) - 1, *args)
    return out


@shared
def _last_bar(date_ids: Array, bar: int, dates: int, found: int, stop: int) -> int:
    """The last bar within so many dates of ``bar``, searching from ``found`` up to ``stop``."""
    last_date = date_ids[unsigned(bar)] + dates
    while found + 1 < stop and date_ids[unsigned(found + 1)] <= last_date:
        found += 1
    return found


@shared
def _gain(close: Array, start: int, end: int) -> Array:
    return close[unsigned(end)] / close[unsigned(start)] - 1.0


@cpu_driver()
def _returns_cpu(
    first: int,
    stop: int,
    close: Array,
    date_ids: Array,
    offsets: Array,
    horizon: int,
    delay: int,
    slots: Array,
    out: Array,
) -> None:
    for symbol in range(first, stop):
        start, end, bar_stop = offsets[symbol], offsets[symbol], offsets[symbol + 1]
        for bar in range(offsets[symbol], bar_stop):
            start = _last_bar(date_ids, bar, delay, start, bar_stop) if delay else bar
            end = _last_bar(date_ids, bar, delay + horizon, end, bar_stop)
            out[unsigned(slots[unsigned(bar)])] = _gain(close, start, end)


@CudaDriver
def _returns_cuda(
    close: Array,
    date_ids: Array,
    offsets: Array,
    horizon: int,
    delay: int,
    slots: Array,
    out: Array,
) -> None:
    for symbol in range(cuda.blockIdx.x, len(offsets) - 1, cuda.gridDim.x):
        bar_stop = offsets[symbol + 1]
        for bar in range(offsets[symbol] + cuda.threadIdx.x, bar_stop, cuda.blockDim.x):
            start = _last_bar(date_ids, bar, delay, bar, bar_stop)
            end = _last_bar(date_ids, bar, delay + horizon, start, bar_stop)
            out[slots[bar]] = _gain(close, start, end)
