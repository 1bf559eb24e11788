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
    close: Array, date_ids: Array, offsets: Array, horizon: int, slots: Array
) -> Array:
    """Each bar's return up to its symbol's last close within ``horizon`` dates, at its slot.

    Near the calendar's end the horizon is cut short; the caller leaves those dates out.
    """
    out = namespace(close).empty(len(close))
    args = (close, date_ids, offsets, horizon, slots, out)
    if on_cpu(close):
        for_segments(_returns_cpu, offsets, *args)
    else:
        _returns_cuda.on_blocks(len(offsets) - 1, *args)
    return out


@shared
def _forward_return(
    close: Array, date_ids: Array, horizon: int, bar: int, end: int, stop: int
) -> tuple[float, int]:
    """The return and the bar that ends it, searching on from ``end`` and before ``stop``."""
    last_date = date_ids[unsigned(bar)] + horizon
    while end + 1 < stop and date_ids[unsigned(end + 1)] <= last_date:
        end += 1
    return close[unsigned(end)] / close[unsigned(bar)] - 1.0, end


@cpu_driver()
def _returns_cpu(
    first: int,
    stop: int,
    close: Array,
    date_ids: Array,
    offsets: Array,
    horizon: int,
    slots: Array,
    out: Array,
) -> None:
    for symbol in range(first, stop):
        end, bar_stop = offsets[symbol], offsets[symbol + 1]
        for bar in range(offsets[symbol], bar_stop):
            value, end = _forward_return(close, date_ids, horizon, bar, end, bar_stop)
            out[unsigned(slots[unsigned(bar)])] = value


@CudaDriver
def _returns_cuda(
    close: Array, date_ids: Array, offsets: Array, horizon: int, slots: Array, out: Array
) -> None:
    for symbol in range(cuda.blockIdx.x, len(offsets) - 1, cuda.gridDim.x):
        bar_stop = offsets[symbol + 1]
        for bar in range(offsets[symbol] + cuda.threadIdx.x, bar_stop, cuda.blockDim.x):
            out[slots[bar]], _ = _forward_return(close, date_ids, horizon, bar, bar, bar_stop)
