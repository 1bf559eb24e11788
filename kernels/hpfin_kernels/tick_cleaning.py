"""Scans that turn a feed's rows into quotes and trades. They are part of reading, so on the host.

A price of 0 is a side with no quote.
"""

import numpy as np

from hpfin_kernels.dispatch import Array, cpu_driver, shared

UNITS = 10**9
"""Integer prices in one unit of currency."""
UNCHANGED = -1
"""The price of the side that a one-sided update leaves alone."""
LARGEST_PRICE = 4e9
"""Bid + ask must fit in int64."""

_CHANGES_TO_SETTLE, _STRAYS_TO_REFINE = 50, 3


def whole_prices(prices: Array, scale: float = 1.0) -> Array:
    """``prices / scale`` in ``UNITS``, and 0 for what is missing, not positive or too large."""
    out = np.empty(len(prices), np.int64)
    _whole_prices_cpu(prices, float(scale), out)
    return out


def best_quotes(venues: Array, prices: Array, sizes: Array, side: int, *, total: bool) -> None:
    """Overwrite each row with the best price among the venues' latest, and the size there.

    ``side`` is +1 for bids and -1 for asks. The size is the ``total`` at that price, or else the
    largest venue's.
    """
    count = int(venues.max(initial=0)) + 1
    _best_cpu(venues, prices, sizes, side, total, np.zeros(count, np.int64), np.zeros(count))


def changed_rows(
    time: Array, bid: Array, ask: Array, bid_size: Array, ask_size: Array
) -> tuple[Array, int]:
    """The last row at each time, if it differs from the one before; and the number of times."""
    out = np.empty(len(time), np.int64)
    kept, stamps = _changed_cpu(time, bid, ask, bid_size, ask_size, out)
    return out[:kept], stamps


def running_tick(bid: Array, ask: Array) -> tuple[Array, int]:
    """At each quote, the coarsest grid that the regular quotes so far lie on.

    After the first 50 price changes, its value then is also given. From there on it takes three
    prices off the grid, each within 50 changes of the last, to refine it: a stray one is ignored.
    """
    out = np.empty(len(bid), np.int64)
    return out, int(_tick_cpu(bid, ask, out))


def trades_before(times: Array, places: Array, trade_times: Array, trade_places: Array) -> Array:
    """For each quote, how many trades certainly precede it, and how many are not later.

    A place is file x 2^40 + row. At one time, only rows of one file have a known order.
    """
    out = np.empty((2, len(times)), np.int64)
    _before_cpu(times, places, trade_times, trade_places, out)
    return out


def sign_trades(
    time: Array, price: Array, given: Array, quote_time: Array, bid: Array, ask: Array
) -> tuple[Array, Array]:
    """Lee and Ready's sign where none is ``given``, and the bid + ask that each trade met."""
    sign, twice_mid = np.empty(len(time), np.int8), np.empty(len(time), np.int64)
    _sign_cpu(time, price, given, quote_time, bid, ask, sign, twice_mid)
    return sign, twice_mid


@shared
def _as_meant(price: float) -> float:
    """28.87 for 28.870001, which is what float32 makes of it."""
    # Bond futures move in 256ths, which float32 could also have made of a decimal.
    fraction = np.rint(price * 256) / 256
    if price < 1024 and abs(fraction - price) <= (5.1e-7 if price > 50 else 0):
        return float(fraction)
    slack = min(5.1e-7, 6e-8 * price)
    for steps in (1e2, 1e3, 1e4, 1e5):
        near = np.rint(price * steps) / steps
        if near == price or abs(np.float32(near) - price) <= slack:
            return float(near)
    return price


@cpu_driver()
def _whole_prices_cpu(prices: Array, scale: float, out: Array) -> None:
    last, whole = 0.0, 0
    for row in range(len(prices)):
        if prices[row] != last:
            last, whole = prices[row], 0
            if 0 < last / scale < LARGEST_PRICE:
                price = _as_meant(last) if scale == 1 else last / scale
                # Above a million, a float64 no longer has nine decimals.
                unit = 1 if price < 1e6 else 10_000
                whole = int(np.rint(price * (UNITS // unit))) * unit
        out[row] = whole


@cpu_driver()
def _best_cpu(
    venues: Array, prices: Array, sizes: Array, side: int, total: bool, held: Array, depth: Array
) -> None:
    best, size = 0, 0.0
    for row in range(len(venues)):
        venue, price = venues[row], prices[row]
        if price != UNCHANGED:
            matters = best == 0 or held[venue] == best or (price > 0 and side * (price - best) >= 0)
            held[venue], depth[venue] = price, sizes[row]
            if matters:
                best, size = 0, 0.0
                for other in range(len(held)):
                    if held[other] == 0:
                        continue
                    if best == 0 or side * (held[other] - best) > 0:
                        best, size = held[other], depth[other]
                    elif held[other] == best:
                        size = size + depth[other] if total else max(size, depth[other])
        prices[row], sizes[row] = best, size


@cpu_driver()
def _changed_cpu(
    time: Array, bid: Array, ask: Array, bid_size: Array, ask_size: Array, out: Array
) -> tuple[int, int]:
    kept, stamps, last = 0, 0, -1
    for row in range(len(time)):
        if row + 1 == len(time) or time[row + 1] != time[row]:
            stamps += 1
            if (
                last < 0
                or (bid[row] != bid[last] or ask[row] != ask[last])
                or (bid_size[row] != bid_size[last] or ask_size[row] != ask_size[last])
            ):
                out[kept], last = row, row
                kept += 1
    return kept, stamps


@shared
def _common_step(one: int, other: int) -> int:
    while other:
        one, other = other, one % other
    return one


@cpu_driver()
def _tick_cpu(bid: Array, ask: Array, out: Array) -> int:
    tick, finer, settled, changes, strays, last_stray, last_bid, last_ask = 0, 0, 0, 0, 0, 0, 0, 0
    for row in range(len(bid)):
        if bid[row] < ask[row] and (bid[row] != last_bid or ask[row] != last_ask):
            # A side that stood still has been counted already.
            one, other = bid[row] * (bid[row] != last_bid), ask[row] * (ask[row] != last_ask)
            changes, last_bid, last_ask = changes + 1, bid[row], ask[row]
            if tick == 0 or one % tick or other % tick:
                if changes - last_stray > _CHANGES_TO_SETTLE:
                    finer, strays = tick, 0
                finer = _common_step(_common_step(one, other), finer)
                strays, last_stray = strays + 1, changes
                if changes <= _CHANGES_TO_SETTLE or strays == _STRAYS_TO_REFINE:
                    tick, strays = finer, 0
            if changes <= _CHANGES_TO_SETTLE:
                settled = tick
        out[row] = tick
    return settled


@cpu_driver()
def _before_cpu(
    times: Array, places: Array, trade_times: Array, trade_places: Array, out: Array
) -> None:
    trade, count = 0, len(trade_times)
    for quote in range(len(times)):
        time, place = times[quote], places[quote]
        while trade < count and trade_times[trade] < time:
            trade += 1
        while (
            trade < count
            and trade_times[trade] == time
            and place >> 40 << 40 <= trade_places[trade] < place
        ):
            trade += 1
        out[0, quote] = trade
        while trade < count and trade_times[trade] == time:
            trade += 1
        out[1, quote] = trade


@cpu_driver()
def _sign_cpu(
    time: Array,
    price: Array,
    given: Array,
    quote_time: Array,
    bid: Array,
    ask: Array,
    sign: Array,
    twice_mid: Array,
) -> None:
    quote, last_change = -1, 0
    for trade in range(len(time)):
        while quote + 1 < len(quote_time) and quote_time[quote + 1] < time[trade]:
            quote += 1
        if trade and price[trade] != price[trade - 1]:
            last_change = 1 if price[trade] > price[trade - 1] else -1
        both = bid[quote] + ask[quote] if quote >= 0 and 0 < bid[quote] < ask[quote] else 0
        twice_mid[trade], sign[trade] = both, last_change
        if given[trade]:
            sign[trade] = given[trade]
        elif both and 2 * price[trade] != both:
            sign[trade] = 1 if 2 * price[trade] > both else -1
