"""The seven raw variables at each lag. Both drivers are bound by the speed of memory."""

from typing import NamedTuple

from hpfin_kernels.dispatch import (
    Array,
    CudaDriver,
    cpu_driver,
    cuda,
    inlined,
    namespace,
    on_cpu,
    shared,
    unsigned,
)
from hpfin_kernels.threads import for_range
from hpfin_kernels.tick_tables import Quotes, Trades

VARIABLES = ("trade_price", "trade_size", "trade_sign", "bid", "ask", "bid_size", "ask_size")
_OF_TRADES, _BID, _ASK = 3, 3, 4


class Lagged(NamedTuple):
    """Variables x events, latest first, so that a row's lags are read forwards."""

    trades: Array
    quotes: Array
    seen: Array

    @classmethod
    def of(cls, quotes: Quotes, trades: Trades) -> "Lagged":
        xp = namespace(quotes.bid)
        of_trades, of_quotes = xp.empty((3, len(trades.time))), xp.empty((4, len(quotes.time)))
        for table, columns in (
            (of_trades, (trades.price, xp.log1p(trades.size), trades.sign)),
            (
                of_quotes,
                (quotes.bid, quotes.ask, *map(xp.log1p, (quotes.bid_size, quotes.ask_size))),
            ),
        ):
            for number, column in enumerate(columns):
                table[number] = column[::-1]
        return cls(of_trades, of_quotes, quotes.seen)

    def fill(self, origins: Array, ticks: Array, lags: int, out: Array, at: int) -> None:
        """From column ``at``, each variable's lags. Every origin must have that many of each."""
        args = (*self, origins, ticks, lags, out, at)
        if on_cpu(out):
            for_range(_lags_cpu, len(origins), len(VARIABLES) * lags, *args)
        else:
            _lags_cuda.on_blocks(len(origins), *args)


@inlined
def _history(trades: Array, quotes: Array, seen: Array, origin: int, variable: int) -> Array:
    """A variable's values, and where in them the origin's lag 0 is."""
    if variable < _OF_TRADES:
        return trades[variable], trades.shape[1] - seen[origin]
    return quotes[variable - _OF_TRADES], quotes.shape[1] - 1 - origin


@shared
def _is_price(variable: int) -> bool:
    return variable == 0 or _BID <= variable <= _ASK


@shared
def _mid(quotes: Array, origin: int) -> Array:
    latest = quotes.shape[1] - 1 - origin
    return (quotes[0, latest] + quotes[1, latest]) / 2


@cpu_driver()
def _lags_cpu(
    first: int,
    stop: int,
    trades: Array,
    quotes: Array,
    seen: Array,
    origins: Array,
    ticks: Array,
    lags: int,
    out: Array,
    at: int,
) -> None:
    for row in range(first, stop):
        mid, tick, cells = _mid(quotes, origins[row]), float(ticks[row]), out[row]
        for variable in range(len(VARIABLES)):
            values, latest = _history(trades, quotes, seen, origins[row], variable)
            column = at + variable * lags
            if _is_price(variable):
                for lag in range(lags):
                    cells[unsigned(column + lag)] = (values[unsigned(latest + lag)] - mid) / tick
            else:
                for lag in range(lags):
                    cells[unsigned(column + lag)] = values[unsigned(latest + lag)]


@CudaDriver
def _lags_cuda(
    trades: Array,
    quotes: Array,
    seen: Array,
    origins: Array,
    ticks: Array,
    lags: int,
    out: Array,
    at: int,
) -> None:
    for row in range(cuda.blockIdx.x, len(origins), cuda.gridDim.x):
        mid = _mid(quotes, origins[row])
        for column in range(cuda.threadIdx.x, len(VARIABLES) * lags, cuda.blockDim.x):
            variable = column // lags
            values, latest = _history(trades, quotes, seen, origins[row], variable)
            value = values[latest + column - variable * lags]
            out[row, at + column] = (value - mid) / ticks[row] if _is_price(variable) else value
