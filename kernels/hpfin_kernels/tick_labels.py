"""Momentum and duration: which way the quote next moves, and what is traded until it does."""

import math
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
    unsigned,
)
from hpfin_kernels.first_moves import first_moves
from hpfin_kernels.running import count_up_to, running_totals, runs_of
from hpfin_kernels.threads import for_range
from hpfin_kernels.tick_tables import Quotes, Trades

OUTCOMES = ("momentum", "duration", "seconds", "trades", "buy_bps", "sell_bps")
NEVER = -(2**63)
"""NaT."""


class Entries(NamedTuple):
    """Where each origin's label starts."""

    quote: Array
    """The regular quote in force once the latency has passed, or else the next; -1 if none."""
    time: Array
    through: Array
    """How many trades are not later."""


class Moves(NamedTuple):
    run: Array
    """Of each quote, counting from 1."""
    quote: Array
    """At ``run - 1``, the quote that completes that run's move; -1 if none does."""


def entries(quotes: Quotes, trades: Trades, origins: Array, latency: int) -> Entries:
    if latency == 0:
        every = len(origins) == len(quotes.time)
        return Entries(
            origins, *(x if every else x[origins] for x in (quotes.time, quotes.through))
        )
    xp, due = namespace(origins), quotes.time[origins] + latency
    regular = quotes.regular
    ended = count_up_to(quotes.until[regular], due)
    quote = regular[xp.minimum(ended, len(regular) - 1)]
    time = xp.maximum(due, quotes.time[quote])
    return Entries(xp.where(ended < len(regular), quote, -1), time, count_up_to(trades.time, time))


def find_moves(quotes: Quotes, k: float, tick: int, *, given: bool, by_mid: bool) -> Moves:
    """Of ``k`` ticks. Unless it is ``given``, ``tick`` is only the most that a quote's can be."""
    xp, bid, ask = namespace(quotes.bid), quotes.bid, quotes.ask
    runs, heads = runs_of(bid, ask)
    ticks = xp.full(len(heads), tick) if given else xp.minimum(quotes.tick[heads], tick)
    # The allowance keeps 1.1 x 10,000,000 from rounding up; no move is as large as the limit.
    steps = xp.ceil(ticks * (k * (1 + by_mid) * (1 - 1e-15))).clip(1, 2.0**59).astype(np.int64)
    found = first_moves(bid[heads], ask[heads], steps, by_mid=by_mid)
    return Moves(runs, xp.concatenate((heads, xp.full(1, -1)))[found])


def fill_outcomes(
    quotes: Quotes, trades: Trades, moves: Moves, start: Entries, out: Array, ends: Array, at: int
) -> None:
    """From position ``at``, a column of ``OUTCOMES`` for each entry, and the time of its move."""
    tables = (quotes.time, quotes.bid, quotes.ask, quotes.through, running_totals(trades.size))
    args = (*tables, *moves, *start, out, ends, at)
    if on_cpu(out):
        for_range(_outcomes_cpu, len(start.quote), len(OUTCOMES), args)
    else:
        _outcomes_cuda.on_threads(len(start.quote), *args)


@inlined
def _outcome(row: int, args: tuple[Array, ...]) -> None:
    time, bid, ask, through, volume, runs, moves, entry, entry_time, passed, out, ends, at = args
    row, place = unsigned(row), unsigned(at + row)
    start = unsigned(max(entry[row], 0))
    move = moves[unsigned(runs[start] - 1)] if entry[row] >= 0 else -1
    if move < 0:
        for outcome in range(len(out)):
            out[outcome, place] = math.nan
        ends[place] = NEVER
        return
    end, twice_mid = unsigned(move), bid[start] + ask[start]
    out[0, place] = 1.0 if bid[end] + ask[end] > twice_mid else -1.0
    out[1, place] = volume[unsigned(through[end])] - volume[unsigned(passed[row])]
    out[2, place] = (time[end] - entry_time[row]) / 1e9
    out[3, place] = through[end] - passed[row]
    points = 2e4 / twice_mid
    out[4, place] = (bid[end] - ask[start]) * points
    out[5, place] = (bid[start] - ask[end]) * points
    ends[place] = time[end]


@cpu_driver()
def _outcomes_cpu(first: int, stop: int, args: tuple[Array, ...]) -> None:
    for row in range(first, stop):
        _outcome(row, args)


@CudaDriver
def _outcomes_cuda(
    time: Array,
    bid: Array,
    ask: Array,
    through: Array,
    volume: Array,
    runs: Array,
    moves: Array,
    entry: Array,
    entry_time: Array,
    passed: Array,
    out: Array,
    ends: Array,
    at: int,
) -> None:
    args = time, bid, ask, through, volume, runs, moves, entry, entry_time, passed, out, ends, at
    for row in range(cuda.grid(1), len(entry), cuda.gridsize(1)):
        _outcome(row, args)
