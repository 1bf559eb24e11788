"""Slow and obvious tick labels and features, on lists of events in whole cents."""

import math
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd

OPEN = pd.Timestamp("2024-01-02 10:00")
EDGES = (0, 1, 2, 4, 8, 16, 32, 64, 128, 256)


class Quote(NamedTuple):
    time: int
    """In milliseconds."""
    bid: float
    ask: float
    bid_size: int
    ask_size: int

    @property
    def mid(self):
        return (self.bid + self.ask) / 2

    @property
    def regular(self):
        return 0 < self.bid < self.ask


class Trade(NamedTuple):
    time: int
    price: float
    size: int


def frames(quotes, trades, day=OPEN, symbol="A"):
    """As ``read_ticks`` takes them."""
    found = {}
    for name, rows, kind in (("quotes", quotes, Quote), ("trades", trades, Trade)):
        frame = pd.DataFrame(rows, columns=kind._fields).astype(float)
        frame["time"] = day + pd.to_timedelta(frame["time"].astype(int), "ms")
        frame[frame.columns.intersection(["bid", "ask", "price"])] /= 100
        found[name] = frame.assign(symbol=symbol) if len(rows) else None
    return found


def random_stream(seed, count=150):
    """With tied times, repeated rows, and locked, crossed and one-sided quotes."""
    random, quotes, trades, time, level = np.random.default_rng(seed), [], [], 0, 1000
    for _ in range(count):
        time += int(random.choice([0, 0, 50, 100, 100, 300, 1700]))
        level += int(random.choice([-2, -1, 0, 0, 0, 0, 0, 0, 1, 2]))
        spread = int(random.choice([-1, 0, 1, 1, 1, 1, 1, 2, 2, 4]))
        sizes = random.integers(1, 4, 2) * 100 * (random.random(2) > [0.04, -1])
        quotes.append(Quote(time, level * bool(sizes[0]), level + spread, *map(int, sizes)))
        while random.random() < 0.45:
            time += int(random.choice([0, 0, 100]))
            price = level + float(random.choice([0, 0.5, 1, 1]))
            trades.append(Trade(time, price, int(random.choice([1, 50, 100, 100, 700]))))
    return quotes, trades


def changes(quotes):
    last = list({quote.time: quote for quote in quotes}.values())
    return [own for n, own in enumerate(last) if n == 0 or own[1:] != last[n - 1][1:]]


def met_by(trade, quotes):
    earlier = [quote for quote in quotes if quote.time < trade.time]
    return earlier[-1] if earlier and earlier[-1].regular else None


def signs(quotes, trades):
    found = []
    for number, trade in enumerate(trades):
        steps = [b.price - a.price for a, b in pairwise(trades[: number + 1]) if a.price != b.price]
        quote = met_by(trade, quotes)
        lead = trade.price - quote.mid if quote else 0
        found.append(int(np.sign(lead or (steps[-1] if steps else 0))))
    return found


def entry(quotes, origin, latency):
    """The quote that a late order meets, and when."""
    due = origin.time + latency
    current = [quote for quote in quotes if quote.time <= due][-1]
    later = [quote for quote in quotes if quote.time > due and quote.regular]
    return (current, due) if current.regular else (later[0], later[0].time) if later else (None, 0)


def momentum(quotes, trades, k, by_mid=False, latency=0):
    rows = []
    for origin in filter(lambda quote: quote.regular, quotes):
        start, time = entry(quotes, origin, latency)
        row = [math.nan] * 7
        for end in (q for q in quotes if start and q.time > time and q.regular):
            moves = [end.mid - start.mid] if by_mid else [end.bid - start.bid, end.ask - start.ask]
            if min(moves) >= k or max(moves) <= -k:
                sizes = [trade.size for trade in trades if time < trade.time <= end.time]
                profits = [1e4 * x / start.mid for x in (end.bid - start.ask, start.bid - end.ask)]
                row = [np.sign(moves[0]), sum(sizes), (end.time - time) / 1e3, len(sizes)]
                row += [*profits, end.time]
                break
        rows.append(row)
    return np.array(rows).reshape(-1, 7)


def returns(quotes, trades, clock, length, latency=0):
    rows, closed = [], []
    for origin in filter(lambda quote: quote.regular, quotes):
        start, time = entry(quotes, origin, latency)
        window = [trade for trade in trades if start and trade.time > time]
        if clock == "calendar":
            window, end = [trade for trade in window if trade.time <= time + length], time + length
        else:
            filled = np.cumsum([trade.size if clock == "volume" else 1 for trade in window])
            window = window[: (filled < length).sum() + 1] if (filled >= length).any() else []
            end = window[-1].time if window else 0
        if not window:
            rows.append([math.nan] * 3)
            continue
        gain = fmean(trade.price for trade in window) / start.mid - 1
        usual = fmean([own for own, at in closed if at <= origin.time] or [0])
        direction = math.nan if abs(gain - usual) < 1e-13 else np.sign(gain - usual)
        rows.append([gain, direction, (end - time) / 1e3])
        closed.append((gain, end))
    return np.array(rows)


def raw(quotes, trades, lags):
    signed, rows = signs(quotes, trades), []
    shown = [quote for quote in quotes if quote.bid]
    for number, origin in enumerate(shown):
        past = shown[: number + 1][::-1][:lags]
        dealt = [own for own in zip(trades, signed, strict=True) if own[0].time < origin.time]
        dealt = dealt[::-1][:lags]
        if origin.regular and len(past) == len(dealt) == lags:
            rows.append(
                [trade.price - origin.mid for trade, _ in dealt]
                + [math.log(1 + trade.size) for trade, _ in dealt]
                + [sign for _, sign in dealt]
                + [quote.bid - origin.mid for quote in past]
                + [quote.ask - origin.mid for quote in past]
                + [math.log(1 + quote.bid_size) for quote in past]
                + [math.log(1 + quote.ask_size) for quote in past]
            )
    return np.array(rows).reshape(-1, 7 * lags)


def imbalance(quotes, windows):
    shown, rows = [quote for quote in quotes if quote.bid], []
    for number, origin in enumerate(shown):
        flows = [
            b.bid_size * (b.bid >= a.bid)
            - a.bid_size * (b.bid <= a.bid)
            - b.ask_size * (b.ask <= a.ask)
            + a.ask_size * (b.ask >= a.ask)
            for a, b in pairwise(shown[: number + 1])
        ]
        lean = (origin.bid_size - origin.ask_size) / (origin.bid_size + origin.ask_size)
        rows += [[lean, *(sum(flows[-count:]) for count in windows)]] * origin.regular
    return np.array(rows)


def clock_predictors(quotes, trades, clock, outstanding):
    unit, shown_unit = {"calendar": (100, 0.1), "transaction": (1, 1), "volume": (100, 100)}[clock]
    signed, shown, rows = signs(quotes, trades), [quote for quote in quotes if quote.bid], []
    for origin in filter(lambda quote: quote.regular, shown):
        known = [trade for trade in trades if trade.time < origin.time]

        def distance(time, after, origin=origin):
            ways = {"calendar": origin.time - time, "transaction": len(after)}
            return ways.get(clock, sum(trade.size for trade in after)) / unit

        dealt = [distance(trade.time, known[n + 1 :]) for n, trade in enumerate(known)]
        quoted = [
            (distance(quote.time, [trade for trade in known if trade.time >= quote.time]), quote)
            for quote in shown
            if quote.time <= origin.time
        ]
        rows.append([])
        for near, far in pairwise(EDGES):
            numbers = [n for n, own in enumerate(dealt) if near <= own < far]
            book = [quote for own, quote in quoted if near <= own < far]
            book = book or [quote for own, quote in quoted if own >= near][-1:] or shown[:1]
            span = (far - near) * shown_unit
            rows[-1] += _window(quotes, trades, signed, numbers, book, span, outstanding)
    return np.array(rows)


def _window(quotes, trades, signed, numbers, book, span, outstanding):
    def mean(values):
        return fmean(list(values) or [0])

    def ratio(top, bottom):
        return top / bottom if bottom else 0

    own = [trades[n] for n in numbers]
    volume = sum(trade.size for trade in own)
    changes = [0] + [math.log(b.price / a.price) for a, b in pairwise(trades)]
    met = [(trades[n], signed[n], met_by(trades[n], quotes)) for n in numbers]
    met = [(t.price * t.size, math.log(t.price / q.mid) * sign) for t, sign, q in met if q]
    return [
        len(own),
        span / max(len(own), 1),
        volume,
        mean(trade.size for trade in own),
        max((trade.size for trade in own), default=0),
        ratio((book[-1].mid - book[0].mid) / 100, volume),
        mean((q.ask_size - q.bid_size) / (q.ask_size + q.bid_size) for q in book),
        ratio(sum(trades[n].size * signed[n] for n in numbers), volume),
        1 - mean(trade.price for trade in own) / book[-1].mid if own else 0,
        volume / outstanding,
        mean(changes[n] * changes[n - 1] for n in numbers if n >= 2),
        mean((q.ask - q.bid) / q.mid for q in book if q.regular),
        ratio(sum(value * cost for value, cost in met), sum(value for value, _ in met)),
    ]
