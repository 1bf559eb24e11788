"""A seeded market of trades and quotes, whose next move shows in its book and its order flow."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hpfin.errors import InputError, real_number, whole_number
from hpfin.io.dates import SECOND
from hpfin.ticks.collection import Ticks
from hpfin.ticks.reading import read_ticks

_OPEN, _LENGTH = pd.Timedelta("09:30:00"), 23_400 * SECOND
_MOVE_CHANCE, _TRADE_CHANCE = 0.15, 0.3
_QUOTES_A_MOOD = 100
_MOST_QUOTES = 10**8


def simulate_ticks(
    symbols: int = 1,
    days: int = 15,
    quotes: int = 1_500,
    *,
    signal: float = 0.2,
    wide: float = 0.1,
    seed: int = 0,
) -> Ticks:
    """So many ``quotes`` a symbol-day, on a grid of cents, with a trade before about 30% of them.

    The price is a symmetric random walk that moves a cent at 15% of the quotes. With ``signal``
    and ``wide`` both 0, nothing predicts it.

    Parameters
    ----------
    signal
        From 0 to 1: how far the sizes and the trades' signs lean towards the next move, and
        how far the usual size of a trade wanders.
    wide
        The share of quotes that have one side a cent further out for the moment.
    """
    frames = list(simulated_frames(symbols, days, quotes, signal=signal, wide=wide, seed=seed))
    ticks = read_ticks(quotes=[own for own, _ in frames], trades=[own for _, own in frames])
    return Ticks(ticks.symbol_days, ticks.origin | {"simulated": {"seed": seed}})


def simulated_frames(
    symbols: int = 1,
    days: int = 15,
    quotes: int = 1_500,
    *,
    signal: float = 0.2,
    wide: float = 0.1,
    seed: int = 0,
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """The quotes and the trades of each of ``simulate_ticks``' symbol-days in turn."""
    dates = pd.bdate_range("2024-01-02", periods=whole_number("days", days, 1))
    if whole_number("quotes", quotes, 1) > _MOST_QUOTES:
        raise InputError(f"quotes must be at most {_MOST_QUOTES:,} a day, not {quotes:,}.")
    shape = quotes, real_number("signal", signal, 0, 1), real_number("wide", wide, 0, 1)
    for symbol in range(whole_number("symbols", symbols, 1)):
        for number, date in enumerate(dates):
            random = np.random.default_rng([whole_number("seed", seed, 0), symbol, number])
            yield _day(random, f"S{symbol:03}", (date + _OPEN).as_unit("ns").value, *shape)


def _day(
    random: np.random.Generator, symbol: str, opening: int, count: int, signal: float, wide: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    waits = random.exponential(size=count + 1).cumsum()
    # Even and distinct, so that a trade fits before each quote.
    times = (waits[:-1] * ((_LENGTH / 2 - count - 1) / waits[-1])).astype(np.int64)
    times = opening + 2 * (times + np.arange(1, count + 1))
    moved = np.cumsum(random.random(count) < _MOVE_CHANCE)
    moves = random.choice([-1, 1], moved[-1] + 1)
    cents, coming = np.append(0, moves.cumsum())[moved], moves[moved]
    cents += max(5_000, 100 - cents.min())
    side = random.random(count)
    bid, ask = cents - (side < wide / 2), cents + 1 + (side > 1 - wide / 2)
    lots = [
        np.exp(1.5 + way * signal * coming / 2 + random.normal(0, 0.8, count)) for way in (1, -1)
    ]
    book = {"bid": bid / 100, "ask": ask / 100}
    book |= {f"{name}_size": 100 * np.ceil(own) for name, own in zip(book, lots, strict=True)}

    met = np.flatnonzero(random.random(count - 1) < _TRADE_CHANCE)
    buys = random.random(len(met)) < 0.5 + signal * coming[met] / 2
    gaps = times[met + 1] - times[met] - 1
    trade_times = times[met] + 1 + (gaps * random.random(len(met))).astype(np.int64)
    mood = 4 * signal * random.normal(size=count // _QUOTES_A_MOOD + 1)[met // _QUOTES_A_MOOD]
    sizes = np.ceil(np.exp(random.normal(4.5 + mood, 1)))
    dealt = {"price": np.where(buys, ask[met], bid[met]) / 100, "size": sizes}
    return _frame(symbol, times, book), _frame(symbol, trade_times, dealt)


def _frame(symbol: str, times: np.ndarray, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    names = pd.Categorical.from_codes(np.zeros(len(times), np.int8), pd.Index([symbol]))
    return pd.DataFrame({"time": times.view("datetime64[ns]"), "symbol": names, **columns})
