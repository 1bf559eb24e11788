"""A seeded market with listings, delistings, gaps and a weak planted signal."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.bars.panel import Bars
from hpfin.device import choose_device
from hpfin.errors import real_number, whole_number

_MEMORY = 40
_VOLATILITY = 0.02


def simulate_market(
    symbols: int = 200,
    dates: int = 2520,
    *,
    seed: int = 0,
    signal: float = 0.01,
    ragged: float = 0.3,
    missing: float = 0.01,
    volatility_spread: float = 0.0,
) -> Bars:
    """Daily bars for ``symbols`` stocks over ``dates`` weekdays from 2005-01-03.

    A day's log return is a market shock, the stock's own shock, and the planted signal: momentum
    in its own last 40 shocks. With ``signal=0`` prices are a fair game.

    Parameters
    ----------
    signal
        The standard deviation of the predictable return, as a share of the own shock's.
    ragged
        The share of symbols that list late or end early, half each, on a uniformly drawn date.
    missing
        The chance that any one bar is absent.
    volatility_spread
        The standard deviation of log volatility across symbols. Above 0, ranks are predictable
        even where returns are not.
    """
    symbols, dates = whole_number("symbols", symbols, 1), whole_number("dates", dates, 1)
    signal = real_number("signal", signal, 0, 1)
    ragged, missing = real_number("ragged", ragged, 0, 1), real_number("missing", missing, 0, 0.9)
    volatility_spread = real_number("volatility_spread", volatility_spread, 0, 1)
    real_number("dates", dates, 1, 60_000)
    choose_device("cpu", lambda _: 44 * symbols * dates)
    rng = np.random.default_rng(whole_number("seed", seed, 0))

    listed = [_listed_dates(rng, dates, ragged, missing) for _ in range(symbols)]
    offsets = np.cumsum([0, *map(len, listed)], dtype=np.int64)
    market = 0.5 * _VOLATILITY * rng.standard_normal(dates) - (0.5 * _VOLATILITY) ** 2 / 2
    values = np.empty((5, offsets[-1]))
    for symbol, days in enumerate(listed):
        volatility = _VOLATILITY * np.exp(volatility_spread * np.clip(rng.normal(), -2, 2))
        life = _simulate_stock(rng, market[days[0] : days[-1] + 1], volatility, signal)
        values[:, offsets[symbol] : offsets[symbol + 1]] = life[:, days - days[0]]

    days = np.concatenate(listed)
    traded = np.bincount(days, minlength=dates) > 0
    calendar = np.busday_offset(np.datetime64("2005-01-03"), np.flatnonzero(traded))
    names = [f"SIM{symbol:0{len(str(symbols - 1))}d}" for symbol in range(symbols)]
    settings = {"symbols": symbols, "dates": dates, "seed": int(seed), "signal": signal}
    settings |= {"ragged": ragged, "missing": missing, "volatility_spread": volatility_spread}
    return Bars(
        dates=pd.DatetimeIndex(calendar.astype("datetime64[ns]"), name="date"),
        symbols=pd.Index(names, name="symbol"),
        offsets=offsets,
        date_ids=(np.cumsum(traded, dtype=np.int32) - 1)[days],
        prices=dict(zip(("open", "high", "low", "close"), values[:4], strict=True)),
        volume=values[4],
        origin={"simulated": settings},
    )


def _listed_dates(
    rng: np.random.Generator, dates: int, ragged: float, missing: float
) -> NDArray[np.int32]:
    kind, cut = rng.random(), int(rng.integers(dates))
    first = cut if kind < ragged / 2 else 0
    last = cut if ragged / 2 <= kind < ragged else dates - 1
    days = np.arange(first, last + 1, dtype=np.int32)
    present = rng.random(len(days)) >= missing
    return days[present] if present.any() else days[:1]


def _simulate_stock(
    rng: np.random.Generator, market: NDArray[np.float64], volatility: float, signal: float
) -> NDArray[np.float64]:
    """Open, high, low, close and volume in rows, for each day of ``market``."""
    days = len(market)
    shocks = rng.standard_normal(_MEMORY + days)
    totals = np.concatenate(([0.0], np.cumsum(shocks[:-1])))
    momentum = (totals[_MEMORY:] - totals[:days]) / np.sqrt(_MEMORY)
    returns = market + volatility * (shocks[_MEMORY:] + signal * momentum) - volatility**2 / 2
    close = np.log(rng.uniform(10, 200)) + np.cumsum(returns)
    gap, above, below, activity = rng.standard_normal((4, days))
    opening = close - 0.8 * returns + 0.4 * volatility * gap
    high = np.maximum(opening, close) + 0.5 * volatility * np.abs(above)
    low = np.minimum(opening, close) - 0.5 * volatility * np.abs(below)
    bars: NDArray[np.float64] = np.exp([opening, high, low, close, 13 + 0.5 * activity])
    bars[4] = np.round(bars[4])
    return bars
