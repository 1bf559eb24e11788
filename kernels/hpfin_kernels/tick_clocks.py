"""Ait-Sahalia, Fan, Xue and Zhou's 13 predictors, over nine look-back windows on any clock.

A clock gives each event a reading that never falls, so a window is a range of trades and a range
of quotes. Its sums are differences of running totals, and its largest trade is in a sparse table.
"""

from typing import NamedTuple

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
from hpfin_kernels.running import running_totals
from hpfin_kernels.threads import for_shares, share_count
from hpfin_kernels.tick_tables import Quotes, Trades

PREDICTORS = (
    "breadth",
    "immediacy",
    "volume_all",
    "volume_avg",
    "volume_max",
    "lambda",
    "lob_imbalance",
    "txn_imbalance",
    "past_return",
    "turnover",
    "auto_cov",
    "quoted_spread",
    "effective_spread",
)
EDGES = (0, 1, 2, 4, 8, 16, 32, 64, 128, 256)
CLOCKS = {"calendar": (1e8, 0.1), "transaction": (1.0, 1.0), "volume": (100.0, 100.0)}
"""The unit of each one's edges: in its readings, and in seconds, trades or shares."""

_WINDOWS, _WIDTH = len(EDGES) - 1, len(PREDICTORS)
_VOLUME, _SIGNED, _PRICE, _COVARIANCE, _COST, _VALUE = range(6)
_LEAN, _SPREAD, _REGULAR, _MID = range(4)
_UNIT, _SPAN, _BASE, _CURRENCY, _PER_SHARE = range(5)


class Windows(NamedTuple):
    """What a stretch's windows are read from, on every clock."""

    quotes: Quotes
    trades: Trades
    trade_totals: Array
    quote_totals: Array
    """Row ``n`` also has the mid of quote ``n - 1``."""
    largest: Array
    """Row ``k`` has the largest size among the 2^k trades from each."""
    rows: Array
    """For each number of trades, the row of ``largest`` that covers it in two steps."""
    base: float
    """Prices are summed less this one, which keeps their totals exact."""

    @classmethod
    def of(cls, quotes: Quotes, trades: Trades) -> "Windows":
        xp, count = namespace(quotes.bid), len(trades.time)
        base = float(quotes.bid[0])
        largest = xp.zeros((max(count, 1).bit_length(), max(count, 1)))
        largest[0, :count] = trades.size
        for row in range(1, len(largest)):
            half, below = 1 << (row - 1), largest[row - 1]
            xp.maximum(below[:-half], below[half:], out=largest[row, :-half])
        rows = xp.frexp(xp.arange(count + 1.0))[1] - 1
        totals = _trade_totals(trades, base), _quote_totals(quotes)
        return cls(quotes, trades, *totals, largest, rows, base)

    def readings(self, clock: str) -> tuple[Array, Array]:
        """Of the trades and of the quotes. A trade's counts the trade itself."""
        quotes, trades, xp = self.quotes, self.trades, namespace(self.largest)
        if clock == "calendar":
            return (trades.time - quotes.time[0]) * 1.0, (quotes.time - quotes.time[0]) * 1.0
        if clock == "transaction":
            return xp.arange(1.0, len(trades.time) + 1), quotes.seen * 1.0
        volume = xp.ascontiguousarray(self.trade_totals[:, _VOLUME])
        return volume[1:], volume[quotes.seen]

    def fill(
        self,
        clock: str,
        readings: tuple[Array, Array],
        units: tuple[float, float],
        origins: Array,
        out: Array,
        at: int,
    ) -> None:
        """From column ``at``, each window's predictors. Origins are in order.

        ``units`` are the integer prices in one of currency, and the shares outstanding.
        """
        scales = [*CLOCKS[clock], self.base, 1 / units[0], 1 / units[1]]
        tables = self.trade_totals, self.quote_totals, self.largest, self.rows
        args = (*tables, namespace(out).asarray(scales), *readings, self.quotes.seen, origins)
        if on_cpu(out):
            count, shares = len(origins), share_count(len(origins) * _WINDOWS * _WIDTH)

            def fill_share(n: int) -> None:
                first, stop = count * n // shares, count * (n + 1) // shares
                _windows_cpu(first, stop, np.zeros((2, len(EDGES)), np.int64), *args, out, at)

            for_shares(fill_share, shares)
        else:
            _windows_cuda.on_threads(len(origins) * _WINDOWS, *args, out, at)


def _trade_totals(trades: Trades, base: float) -> Array:
    xp, price, size = namespace(trades.size), trades.price * 1.0, trades.size
    terms = xp.zeros((len(size), 6))
    changes, quoted = xp.log(price[1:] / price[:-1]), trades.twice_mid > 0
    terms[:, _VOLUME], terms[:, _SIGNED], terms[:, _PRICE] = size, size * trades.sign, price - base
    terms[2:, _COVARIANCE] = changes[1:] * changes[:-1]
    terms[:, _VALUE] = value = size * price * quoted
    premium = xp.log(2 * price / xp.where(quoted, trades.twice_mid, 1))
    terms[:, _COST] = premium * trades.sign * value
    return running_totals(terms)


def _quote_totals(quotes: Quotes) -> Array:
    xp, mid = namespace(quotes.bid), (quotes.bid + quotes.ask) / 2
    terms = xp.zeros((len(mid), 4))
    terms[:, _LEAN] = (quotes.ask_size - quotes.bid_size) / (quotes.ask_size + quotes.bid_size)
    terms[:, _SPREAD] = xp.maximum(quotes.ask - quotes.bid, 0) / mid
    terms[:, _REGULAR] = quotes.bid < quotes.ask
    totals = running_totals(terms)
    totals[1:, _MID] = mid
    return totals


@shared
def _edge(window: int) -> int:
    return (1 << window) >> 1


@shared
def _bisect(readings: Array, stop: int, most: float) -> int:
    """How many of the first ``stop`` readings are at most that. The answer is usually near."""
    low, step = stop, 1
    while low > 0 and readings[unsigned(low - 1)] > most:
        stop, low, step = low - 1, max(low - step, 0), 2 * step
    while low < stop:
        middle = (low + stop) >> 1
        low, stop = (middle + 1, stop) if readings[unsigned(middle)] <= most else (low, middle)
    return low


@shared
def _between(totals: Array, first: int, stop: int, column: int) -> Array:
    return totals[unsigned(stop), column] - totals[unsigned(first), column]


@shared
def _predictors(
    tables: tuple[Array, ...], window: int, bounds: tuple[int, int, int, int], cells: Array, at: int
) -> None:
    """Of the window with trades ``first`` to ``stop``, and quotes ``oldest`` to ``newest``."""
    of_trades, of_quotes, largest, rows, scales = tables
    first, stop, oldest, newest = bounds
    # A window without quotes has the one in force at its near end, or else the very first.
    newest = max(newest, 1)
    oldest = min(oldest, newest - 1)
    span = (_edge(window + 1) - _edge(window)) * scales[_SPAN]
    lean = _between(of_quotes, oldest, newest, _LEAN) / (newest - oldest)
    regular = max(_between(of_quotes, oldest, newest, _REGULAR), 1.0)
    spread = _between(of_quotes, oldest, newest, _SPREAD) / regular

    count, volume, biggest, impact, signed, past, covariance, cost = (
        stop - first, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0,
    )  # fmt: skip
    each = 1.0 / max(count, 1)
    if count:
        volume, mid = _between(of_trades, first, stop, _VOLUME), of_quotes[unsigned(newest), _MID]
        row = unsigned(rows[unsigned(count)])
        biggest = max(largest[row, unsigned(first)], largest[row, unsigned(stop - (1 << int(row)))])
        if volume > 0:  # a sliver of a share can vanish in the running total
            impact = (mid - of_quotes[unsigned(oldest + 1), _MID]) * scales[_CURRENCY] / volume
            signed = _between(of_trades, first, stop, _SIGNED) / volume
        past = (mid - scales[_BASE] - _between(of_trades, first, stop, _PRICE) * each) / mid
        covariance = _between(of_trades, first, stop, _COVARIANCE) / max(stop - max(first, 2), 1)
        value = _between(of_trades, first, stop, _VALUE)
        cost = _between(of_trades, first, stop, _COST) / value if value > 0 else 0.0

    own = cells[at + window * _WIDTH :]
    own[0], own[1], own[2], own[3], own[4] = count, span * each, volume, volume * each, biggest
    own[5], own[6], own[7], own[8], own[9] = impact, lean, signed, past, volume * scales[_PER_SHARE]
    own[10], own[11], own[12] = covariance, spread, cost


@shared
def _advance(readings: Array, count: int, stop: int, most: float) -> int:
    """``_bisect``, given the answer for an earlier origin."""
    while count < stop and readings[unsigned(count)] <= most:
        count += 1
    return count


@cpu_driver("contract")
def _windows_cpu(
    first: int,
    stop: int,
    cursors: Array,
    of_trades: Array,
    of_quotes: Array,
    largest: Array,
    rows: Array,
    scales: Array,
    trade_clock: Array,
    quote_clock: Array,
    seen: Array,
    origins: Array,
    out: Array,
    at: int,
) -> None:
    tables = of_trades, of_quotes, largest, rows, scales
    for row in range(first, stop):
        origin, cells = origins[row], out[row]
        now, trades, quotes, windows = quote_clock[origin], seen[origin], origin + 1, _WINDOWS
        if row == first:
            for window in range(_WINDOWS):
                most = now - _edge(window + 1) * scales[_UNIT]
                cursors[0, window] = _bisect(trade_clock, trades, most)
                cursors[1, window] = _bisect(quote_clock, quotes, most)
        elif now == quote_clock[origins[row - 1]]:
            # Until the next trade, the clocks that count trades leave all but one window alone.
            windows, before = 1, out[row - 1]
            for column in range(at + _WIDTH, at + _WINDOWS * _WIDTH):
                cells[unsigned(column)] = before[unsigned(column)]
        for window in range(windows):
            most = now - _edge(window + 1) * scales[_UNIT]
            earlier_trades = _advance(trade_clock, cursors[0, window], trades, most)
            earlier_quotes = _advance(quote_clock, cursors[1, window], quotes, most)
            cursors[0, window], cursors[1, window] = earlier_trades, earlier_quotes
            _predictors(tables, window, (earlier_trades, trades, earlier_quotes, quotes), cells, at)
            trades, quotes = earlier_trades, earlier_quotes


@CudaDriver
def _windows_cuda(
    of_trades: Array,
    of_quotes: Array,
    largest: Array,
    rows: Array,
    scales: Array,
    trade_clock: Array,
    quote_clock: Array,
    seen: Array,
    origins: Array,
    out: Array,
    at: int,
) -> None:
    tables = of_trades, of_quotes, largest, rows, scales
    for task in range(cuda.grid(1), len(origins) * _WINDOWS, cuda.gridsize(1)):
        row, window = task // _WINDOWS, task % _WINDOWS
        origin = origins[row]
        near = quote_clock[origin] - _edge(window) * scales[_UNIT]
        far = quote_clock[origin] - _edge(window + 1) * scales[_UNIT]
        trades = _bisect(trade_clock, seen[origin], near)
        quotes = _bisect(quote_clock, origin + 1, near)
        bounds = (
            _bisect(trade_clock, trades, far),
            trades,
            _bisect(quote_clock, quotes, far),
            quotes,
        )
        _predictors(tables, window, bounds, out[row], at)
