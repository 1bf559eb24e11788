"""Ait-Sahalia, Fan, Xue and Zhou's 13 predictors, over nine look-back windows on any clock.

A clock gives each event a reading that never falls, so a window is a range of trades and a range
of quotes. Its sums are differences of running totals, and its largest trade is in a sparse table.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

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
from hpfin_kernels.running import running_totals
from hpfin_kernels.threads import for_range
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
_VOLUME, _SIGNED, _PRICE, _COVARIANCE, _COST, _VALUE, _QUOTED = range(7)
_LEAN, _SPREAD, _REGULAR, _MID = range(4)
_UNIT, _SPAN, _BASE, _CURRENCY, _PER_SHARE = range(5)
_TINY = 1e-300


class Windows(NamedTuple):
    """What a stretch's windows are read from, on every clock."""

    trade_totals: Array
    quote_totals: Array
    """Row ``n`` also has the mid of quote ``n - 1``."""
    largest: Array
    """Row ``k`` has the largest size among the 2^k trades from each."""
    rows: Array
    """For each number of trades, the row of ``largest`` that covers it in two steps."""
    scales: Array
    """These three have a row a clock."""
    trade_clocks: Array
    quote_clocks: Array
    seen: Array

    @classmethod
    def of(
        cls, quotes: Quotes, trades: Trades, clocks: Sequence[str], units: int, shares: float
    ) -> "Windows":
        """``units`` are the integer prices in one of currency, and ``shares`` those outstanding."""
        xp, count = namespace(quotes.bid), len(trades.time)
        largest = xp.zeros((max(count, 1).bit_length(), max(count, 1)))
        largest[0, :count] = trades.size
        for row in range(1, len(largest)):
            half, below = 1 << (row - 1), largest[row - 1]
            xp.maximum(below[:-half], below[half:], out=largest[row, :-half])
        rows = xp.frexp(xp.arange(count + 1.0))[1] - 1
        # Prices are summed less this one, which keeps their totals exact.
        base = float(quotes.bid[0])
        totals = _trade_totals(trades, base), _quote_totals(quotes)
        scales = xp.asarray([[*CLOCKS[clock], base, 1 / units, 1 / shares] for clock in clocks])
        dealt, quoted = xp.empty((len(clocks), count)), xp.empty((len(clocks), len(quotes.time)))
        for row, clock in enumerate(clocks):
            dealt[row], quoted[row] = _readings(quotes, trades, totals[0][:, _VOLUME], clock)
        return cls(*totals, largest, rows, scales, dealt, quoted, quotes.seen)

    def fill(self, origins: Array, out: Array, places: Array) -> None:
        """Each clock's predictors, from its column in ``places``. Origins are in order."""
        args = (*self, origins, out, places)
        if not on_cpu(out):
            _windows_cuda.on_threads(len(origins) * len(places) * _WINDOWS, *args)
            return

        def fill_range(first: int, stop: int) -> None:
            _windows_cpu(first, stop, np.zeros((len(places), 2, _WINDOWS), np.int64), *args)

        for_range(fill_range, len(origins), len(places) * _WINDOWS * _WIDTH)


def _readings(quotes: Quotes, trades: Trades, volume: Array, clock: str) -> tuple[Array, Array]:
    """Of the trades and of the quotes. A trade's counts the trade itself."""
    if clock == "calendar":
        return trades.time - quotes.time[0], quotes.time - quotes.time[0]
    if clock == "transaction":
        return namespace(volume).arange(1, len(volume)), quotes.seen
    return volume[1:], volume[quotes.seen]


def _trade_totals(trades: Trades, base: float) -> Array:
    xp, price, size = namespace(trades.size), trades.price * 1.0, trades.size
    terms = xp.zeros((len(size), 7))
    changes, quoted = xp.log(price[1:] / price[:-1]), trades.twice_mid > 0
    terms[:, _VOLUME], terms[:, _SIGNED], terms[:, _PRICE] = size, size * trades.sign, price - base
    terms[2:, _COVARIANCE] = changes[1:] * changes[:-1]
    terms[:, _VALUE] = value = size * price * quoted
    terms[:, _QUOTED] = quoted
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


@inlined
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


@inlined
def _predictors(
    tables: tuple[Array, ...], window: int, bounds: tuple[int, int, int, int], cells: Array, at: int
) -> None:
    """Of the window with trades ``first`` to ``stop``, and quotes ``oldest`` to ``newest``."""
    of_trades, of_quotes, largest, rows, scales = tables
    first, stop, oldest, newest = bounds
    # A window without quotes has the one in force at its near end, or else the very first.
    newest = max(newest, 1)
    oldest = min(oldest, newest - 1)
    mid, first_mid = of_quotes[unsigned(newest), _MID], of_quotes[unsigned(oldest + 1), _MID]
    regular = max(_between(of_quotes, oldest, newest, _REGULAR), 1.0)

    # No branches: whether a window is empty is too hard to foresee.
    count, volume = stop - first, _between(of_trades, first, stop, _VOLUME)
    each, a_share = 1.0 / max(count, 1), (volume > 0) / max(volume, _TINY)
    row = max(rows[unsigned(count)], 0)
    one, other = max(min(first, stop - 1), 0), max(stop - (1 << row), 0)
    biggest = max(largest[unsigned(row), unsigned(one)], largest[unsigned(row), unsigned(other)])
    below = (mid - scales[_BASE]) * count - _between(of_trades, first, stop, _PRICE)
    # A GPU sums in a tree, so only a count is sure to be exactly 0 where no trade met a quote.
    value = _between(of_trades, first, stop, _VALUE) * (
        _between(of_trades, first, stop, _QUOTED) > 0
    )
    values = (
        float(count),
        (_edge(window + 1) - _edge(window)) * scales[_SPAN] * each,
        volume,
        volume * each,
        biggest * (count > 0),
        (mid - first_mid) * scales[_CURRENCY] * a_share,
        _between(of_quotes, oldest, newest, _LEAN) / (newest - oldest),
        _between(of_trades, first, stop, _SIGNED) * a_share,
        below * each / mid,
        volume * scales[_PER_SHARE],
        _between(of_trades, first, stop, _COVARIANCE) / max(stop - max(first, 2), 1),
        _between(of_quotes, oldest, newest, _SPREAD) / regular,
        _between(of_trades, first, stop, _COST) * (value > 0) / max(value, _TINY),
    )
    for number in range(_WIDTH):
        cells[unsigned(at + window * _WIDTH + number)] = values[number]


@inlined
def _advance(readings: Array, count: int, stop: int, most: float) -> int:
    """``_bisect``, given the answer for an earlier origin."""
    if stop:  # one step without a branch, since none and one are about equally likely
        count += (count < stop) & (readings[unsigned(min(count, stop - 1))] <= most)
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
    trade_clocks: Array,
    quote_clocks: Array,
    seen: Array,
    origins: Array,
    out: Array,
    places: Array,
) -> None:
    for row in range(first, stop):
        origin, cells = origins[row], out[row]
        for clock in range(len(places)):
            tables, at = (of_trades, of_quotes, largest, rows, scales[clock]), places[clock]
            dealt, quoted, passed = trade_clocks[clock], quote_clocks[clock], cursors[clock]
            now, unit = quoted[origin], scales[clock, _UNIT]
            trades, quotes, windows = seen[origin], origin + 1, _WINDOWS
            if row == first:
                for window in range(_WINDOWS):
                    passed[0, window] = _bisect(dealt, trades, now - _edge(window + 1) * unit)
                    passed[1, window] = _bisect(quoted, quotes, now - _edge(window + 1) * unit)
            elif now == quoted[origins[row - 1]]:
                # Until the next trade, a clock that counts trades leaves all but one window alone.
                windows, before = 1, out[row - 1]
                for column in range(_WIDTH, _WINDOWS * _WIDTH):
                    cells[unsigned(at + column)] = before[unsigned(at + column)]
            for window in range(windows):
                far = now - _edge(window + 1) * unit
                passed[0, window] = _advance(dealt, passed[0, window], trades, far)
                passed[1, window] = _advance(quoted, passed[1, window], quotes, far)
                bounds = passed[0, window], trades, passed[1, window], quotes
                _predictors(tables, window, bounds, cells, at)
                trades, quotes = bounds[0], bounds[2]


@CudaDriver
def _windows_cuda(
    of_trades: Array,
    of_quotes: Array,
    largest: Array,
    rows: Array,
    scales: Array,
    trade_clocks: Array,
    quote_clocks: Array,
    seen: Array,
    origins: Array,
    out: Array,
    places: Array,
) -> None:
    width = len(places) * _WINDOWS
    for task in range(cuda.grid(1), len(origins) * width, cuda.gridsize(1)):
        row, clock, window = task // width, task % width // _WINDOWS, task % _WINDOWS
        origin, dealt, quoted = origins[row], trade_clocks[clock], quote_clocks[clock]
        near = quoted[origin] - _edge(window) * scales[clock, _UNIT]
        far = quoted[origin] - _edge(window + 1) * scales[clock, _UNIT]
        trades, quotes = _bisect(dealt, seen[origin], near), _bisect(quoted, origin + 1, near)
        bounds = _bisect(dealt, trades, far), trades, _bisect(quoted, quotes, far), quotes
        tables = of_trades, of_quotes, largest, rows, scales[clock]
        _predictors(tables, window, bounds, out[row], places[clock])
