"""A book of shares and cash, from one rebalance to the next.

Each date depends on the one before, so it runs on the host. Between two rebalances a holding is a
run of its symbol's bars, which are read in order: no table of dates x symbols is ever built.
"""

from typing import NamedTuple

import numpy as np

from hpfin_kernels.dispatch import Array, cpu_driver, shared, unsigned

FROZEN, UNFILLED, DELISTED = range(3)


class Market(NamedTuple):
    offsets: Array
    date_ids: Array
    close: Array
    fill: Array
    """By bar, the price at which a trade is done."""
    halted: Array
    """By bar, whether it cannot be traded. Empty if all can."""
    cost: Array
    """By symbol, as a share of the value traded."""
    borrow: Array
    """By symbol, as a share of a short's value a year."""
    delisting: Array
    """By symbol, the return after its last bar."""
    years: Array
    """By date, the time since the one before."""


class Targets(NamedTuple):
    """Signal k has rows ``bounds[k]`` to ``bounds[k + 1]``."""

    bounds: Array
    symbols: Array
    bars: Array
    """Of the signal's date."""
    weights: Array


class Accounts(NamedTuple):
    """By date, for a book that starts with 1 in cash."""

    equity: Array
    before: Array
    """Equity before a rebalance, and 0 on other dates."""
    traded: Array
    paid: Array
    """Costs and borrow fees."""
    events: Array
    """How often a holding was ``FROZEN``, a purchase ``UNFILLED``, a holding ``DELISTED``."""


class _Book(NamedTuple):
    """By symbol, but for ``names``, which starts with those that are held."""

    names: Array
    shares: Array
    prices: Array
    bars: Array
    """The latest so far."""
    wanted: Array
    flows: Array
    """By date: cash in."""


def run_ledger(
    market: Market, targets: Targets, dates: Array, signals: Array, stop: int, positions: Array
) -> Accounts:
    """Trade to ``signals[k]`` on ``dates[k]``, and hold until ``stop``.

    Unless it is empty, ``positions`` gains each holding's value at each date's close.
    """
    symbols, calendar = len(market.cost), len(market.years)
    accounts = Accounts(*np.zeros((4, calendar)), np.zeros(3, dtype=np.int64))  # type: ignore[call-arg]
    names, bars = np.zeros((2, symbols), dtype=np.int64)
    shares, prices, wanted = np.zeros((3, symbols))
    book = _Book(names, shares, prices, bars, wanted, np.zeros(calendar))
    _ledger_cpu(market, targets, dates, signals, stop, book, accounts, positions)
    return accounts


@cpu_driver()
def _ledger_cpu(
    market: Market,
    targets: Targets,
    dates: Array,
    signals: Array,
    stop: int,
    book: _Book,
    accounts: Accounts,
    positions: Array,
) -> None:
    equity, cash, held, first = accounts.equity, 1.0, 0, 0
    for order in range(len(dates) + 1):
        trading = order < len(dates) and dates[order] < stop
        last = dates[order] if trading else stop - 1
        held = _hold(market, book, accounts, positions, held, first, last, trading)
        for date in range(first, last + 1):
            cash += book.flows[date]
            equity[date] += cash
            if equity[date] <= 0:  # the book is wiped out, and closed
                for later in range(date, stop):
                    equity[later] = 0.0
                    if later > date:
                        accounts.paid[later] = 0.0
                return
        if not trading:
            return
        held = _place(market, targets, signals[order], book, accounts, held, last)
        held, cash = _trade(market, book, accounts, positions, held, last)
        first = last + 1


@shared
def _trades(market: Market, bar: int, date: int) -> bool:
    halted = len(market.halted) > 0 and market.halted[unsigned(bar)]
    return market.date_ids[unsigned(bar)] == date and not halted


@shared
def _hold(
    market: Market,
    book: _Book,
    accounts: Accounts,
    positions: Array,
    held: int,
    first: int,
    last: int,
    trading: bool,
) -> int:
    """Value the holdings on each date; on the last, if ``trading``, at the price of a trade."""
    kept = 0
    for place in range(held):
        name = book.names[place]
        shares, price, bar = book.shares[name], book.prices[name], book.bars[name]
        final, fee = market.offsets[name + 1] - 1, -shares * market.borrow[name] * (shares < 0)
        for date in range(first, last + 1):
            at, filling = unsigned(date), trading and date == last
            if fee > 0:
                book.flows[at] -= fee * price * market.years[at]
                accounts.paid[at] += fee * price * market.years[at]
            if bar == final:
                book.flows[at] += shares * market.close[bar] * (1 + market.delisting[name])
                accounts.events[DELISTED] += 1
                shares = 0.0
                break
            bar += market.date_ids[unsigned(bar + 1)] == date
            if _trades(market, bar, date):
                price = market.fill[unsigned(bar)] if filling else market.close[unsigned(bar)]
            accounts.equity[at] += shares * price
            if len(positions) and not filling:
                positions[date, name] += shares * price
        book.shares[name], book.prices[name], book.bars[name] = shares, price, bar
        book.names[kept] = name
        kept += shares != 0
    return kept


@shared
def _place(
    market: Market,
    targets: Targets,
    signal: int,
    book: _Book,
    accounts: Accounts,
    held: int,
    date: int,
) -> int:
    """Note each wanted weight, and add to the names those that can be bought."""
    for row in range(targets.bounds[signal], targets.bounds[signal + 1]):
        if targets.weights[unsigned(row)] == 0:
            continue
        name, bar = targets.symbols[row], targets.bars[row]
        if book.shares[name] == 0:
            while bar + 1 < market.offsets[name + 1] and market.date_ids[bar + 1] <= date:
                bar += 1
            if not _trades(market, bar, date):
                accounts.events[UNFILLED] += 1
                continue
            book.names[held], book.bars[name], book.prices[name] = name, bar, market.fill[bar]
            held += 1
        book.wanted[name] = targets.weights[row]
    return held


@shared
def _trade(
    market: Market, book: _Book, accounts: Accounts, positions: Array, held: int, date: int
) -> tuple[int, float]:
    """Move to the wanted weights. Returns the number of holdings, and the cash."""
    equity, names = accounts.equity[date], book.names[:held]
    long_room = short_room = 1.0
    longs = shorts = 0.0
    for name in names:
        if _trades(market, book.bars[name], date):
            longs, shorts = longs + max(book.wanted[name], 0), shorts - min(book.wanted[name], 0)
        else:
            weight = book.shares[name] * book.prices[name] / equity
            long_room, short_room = long_room - max(weight, 0), short_room + min(weight, 0)
            accounts.events[FROZEN] += 1
    # What is frozen stays in its leg, so the rest shrinks rather than borrow.
    long_scale = min(1.0, max(long_room, 0) / longs) if longs > 0 else 0.0
    short_scale = min(1.0, max(short_room, 0) / shorts) if shorts > 0 else 0.0

    traded = cost = 0.0
    for name in names:
        if _trades(market, book.bars[name], date):
            book.wanted[name] *= long_scale if book.wanted[name] > 0 else short_scale
            change = abs(book.wanted[name] * equity - book.shares[name] * book.prices[name])
            traded, cost = traded + change, cost + change * market.cost[name]
    accounts.before[date], accounts.traded[date] = equity, traded
    accounts.paid[date] += cost

    equity = max(equity - cost, 0.0)
    kept, cash, gain = 0, equity, 0.0
    for name in names:
        price = book.prices[name]
        if _trades(market, book.bars[name], date):
            book.shares[name] = book.wanted[name] * equity / price
            book.prices[name] = market.close[book.bars[name]]
        cash -= book.shares[name] * price
        gain += book.shares[name] * (book.prices[name] - price)
        if len(positions):
            positions[date, name] += book.shares[name] * book.prices[name]
        book.names[kept], book.wanted[name] = name, 0.0
        kept += book.shares[name] != 0
    accounts.equity[date] = max(equity + gain, 0.0)
    return (kept, cash) if equity + gain > 0 else (0, 0.0)
