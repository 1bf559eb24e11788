"""Seeded panels for tests, made without hpfin."""

import numpy as np
import pandas as pd

PRICES = ["open", "high", "low", "close"]
SMALL = {
    "lags": (1, 2, 5),
    "shifts": (0, 3),
    "horizon": 4,
    "min_train": 30,
    "step": 25,
    "components": 8,
    "alpha": 1e-4,
}


def complete(symbols=6, dates=120, seed=0, volatility=0.02):
    rng = np.random.default_rng(seed)
    shape = (symbols, dates)
    close = 50 * np.exp(
        np.cumsum(volatility * rng.standard_normal(shape) - volatility**2 / 2, axis=1)
    )
    opening = close * np.exp(0.01 * rng.standard_normal(shape))
    return pd.DataFrame(
        {
            "date": np.tile(pd.bdate_range("2020-01-01", periods=dates).as_unit("ns"), symbols),
            "symbol": np.repeat([f"S{number:02d}" for number in range(symbols)], dates),
            "open": opening.ravel(),
            "high": (np.maximum(opening, close) * (1 + 0.01 * rng.random(shape))).ravel(),
            "low": (np.minimum(opening, close) * (1 - 0.01 * rng.random(shape))).ravel(),
            "close": close.ravel(),
            "volume": rng.integers(1_000, 9_000_000, shape).ravel().astype(float),
        }
    )


def ragged(symbols=9, dates=160, seed=0):
    """Late listings, delistings, long and short suspensions, stubs, stale prices and jumps."""
    rng = np.random.default_rng(seed + 1000)
    parts = []
    for number, (_, bars) in enumerate(complete(symbols, dates, seed).groupby("symbol")):
        day, (first, last) = np.arange(dates), np.sort(rng.integers(0, dates, 2))
        shapes = [
            day >= first,
            day <= last,
            (day < first) | (day > last),
            (day >= first) & (day < first + 4),
        ]
        keep = (shapes[number % 4] if number > 2 else True) & (rng.random(dates) > 0.06)
        if number % 3 == 1:
            bars.iloc[first : first + 9, 2:6] = bars.iloc[first, 2:6].to_numpy(float)
            bars.iloc[last:, 2:6] *= 0.6
        parts.append(bars[keep])
    return pd.concat(parts, ignore_index=True)


def assert_same_bars(bars, frame, rtol=1e-12):
    expected = frame.sort_values(["symbol", "date"], ignore_index=True)
    pd.testing.assert_frame_equal(bars.to_frame(), expected, check_dtype=False, rtol=rtol, atol=0)


def keyed(frame, columns=1, seed=0):
    """Noise on each (date, symbol): a Series, or with several columns a frame."""
    index = frame.set_index(["date", "symbol"]).index.sort_values()
    values = np.random.default_rng(seed).standard_normal((len(index), columns))
    table = pd.DataFrame(values, index, [f"x{number}" for number in range(columns)])
    return table.x0 if columns == 1 else table


def from_closes(**closes):
    table = pd.DataFrame(closes, dtype=float)
    table.index = pd.bdate_range("2020-01-01", periods=len(table), name="date")
    return table.rename_axis(columns="symbol").stack().dropna().rename("close").reset_index()
