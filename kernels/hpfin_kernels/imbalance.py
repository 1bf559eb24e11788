"""Order book imbalance, and Cont, Kukanov and Stoikov's order flow imbalance."""

from typing import NamedTuple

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
from hpfin_kernels.running import running_totals
from hpfin_kernels.threads import for_range
from hpfin_kernels.tick_tables import Quotes


class OrderFlow(NamedTuple):
    bid_size: Array
    ask_size: Array
    flow: Array
    """Summed over the updates up to each quote."""

    @classmethod
    def of(cls, quotes: Quotes) -> "OrderFlow":
        book = quotes.bid, quotes.ask, quotes.bid_size, quotes.ask_size
        updates = namespace(quotes.bid).empty(len(quotes.bid) - 1)
        if on_cpu(updates):
            for_range(_updates_cpu, len(updates), 1, *book, updates)
        else:
            _updates_cuda.on_threads(len(updates), *book, updates)
        return cls(quotes.bid_size, quotes.ask_size, running_totals(updates))

    def fill(self, origins: Array, windows: Array, out: Array, at: int) -> None:
        """In column ``at`` the book's imbalance; then the flow over each number of updates."""
        args = (*self, origins, windows, out, at)
        if on_cpu(out):
            for_range(_rows_cpu, len(origins), len(windows) + 1, *args)
        else:
            _rows_cuda.on_threads(len(origins) * (len(windows) + 1), *args)


@shared
def _update(bid: Array, ask: Array, bid_size: Array, ask_size: Array, before: int) -> Array:
    old, new = unsigned(before), unsigned(before + 1)
    bids = bid_size[new] * (bid[new] >= bid[old]) - bid_size[old] * (bid[new] <= bid[old])
    asks = ask_size[new] * (ask[new] <= ask[old]) - ask_size[old] * (ask[new] >= ask[old])
    return bids - asks


@shared
def _book(bid_size: Array, ask_size: Array, origin: int) -> Array:
    bids, asks = bid_size[unsigned(origin)], ask_size[unsigned(origin)]
    return (bids - asks) / (bids + asks)


@shared
def _flow(flow: Array, origin: int, updates: int) -> Array:
    return flow[unsigned(origin)] - flow[unsigned(max(origin - updates, 0))]


@cpu_driver()
def _updates_cpu(
    first: int, stop: int, bid: Array, ask: Array, bid_size: Array, ask_size: Array, out: Array
) -> None:
    for row in range(first, stop):
        out[unsigned(row)] = _update(bid, ask, bid_size, ask_size, row)


@CudaDriver
def _updates_cuda(bid: Array, ask: Array, bid_size: Array, ask_size: Array, out: Array) -> None:
    for row in range(cuda.grid(1), len(out), cuda.gridsize(1)):
        out[row] = _update(bid, ask, bid_size, ask_size, row)


@cpu_driver()
def _rows_cpu(
    first: int,
    stop: int,
    bid_size: Array,
    ask_size: Array,
    flow: Array,
    origins: Array,
    windows: Array,
    out: Array,
    at: int,
) -> None:
    for row in range(first, stop):
        cells = out[row]
        cells[at] = _book(bid_size, ask_size, origins[row])
        for number in range(len(windows)):
            cells[unsigned(at + 1 + number)] = _flow(flow, origins[row], windows[number])


@CudaDriver
def _rows_cuda(
    bid_size: Array,
    ask_size: Array,
    flow: Array,
    origins: Array,
    windows: Array,
    out: Array,
    at: int,
) -> None:
    width = len(windows) + 1
    for cell in range(cuda.grid(1), len(origins) * width, cuda.gridsize(1)):
        row, column = cell // width, cell % width
        if column:
            out[row, at + column] = _flow(flow, origins[row], windows[column - 1])
        else:
            out[row, at] = _book(bid_size, ask_size, origins[row])
