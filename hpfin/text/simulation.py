"""Seeded text with planted sentiment, and a market that reacts to it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hpfin.bars import Bars, simulate_market
from hpfin.errors import real_number, whole_number
from hpfin.text.documents import TEXT, Strings

POSITIVE = (
    *("rally", "surge", "upgrade", "beat", "record", "gain", "strong", "growth", "soar", "win"),
    *("improve", "outperform", "rebound", "boost", "undervalued", "raise", "robust", "jump"),
)
NEGATIVE = (
    *("shortfall", "blame", "downgrade", "miss", "loss", "plunge", "weak", "lawsuit", "slump"),
    *("warn", "probe", "cut", "default", "recall", "delay", "tumble", "layoff", "fraud"),
)

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
_PLAIN_WORDS, _CHARGED_SHARE = 2_000, 0.15
_DRIFT = (0.6, 0.25, 0.1, 0.05)
_MINUTES_A_DAY, _OPEN, _CUT_OFF = 1440, 570, 540


def simulate_sentences(count: int = 3_000, *, seed: int = 0) -> pd.DataFrame:
    """``text`` and ``label``: made-up words, among which real ones mostly lean the label's way."""
    random = np.random.default_rng(whole_number("seed", seed, 0))
    positive = (
        random.random(int(real_number("count", whole_number("count", count, 1), 1, 1e7))) < 0.6
    )
    texts = _texts(random, np.where(positive, 0.9, 0.1), 20).to_pandas()
    return pd.DataFrame({"text": texts, "label": np.where(positive, "positive", "negative")})


def simulate_news(
    symbols: int = 100,
    dates: int = 1_512,
    *,
    coverage: float = 0.3,
    reaction: float = 0.02,
    drift: float = 0.003,
    seed: int = 0,
) -> tuple[pd.DataFrame, Bars]:
    """Articles (time in New York, symbol, text) and the bars of a market that moves on them.

    Each article has a tone, uniform from -1 to 1, to which its words lean.

    Parameters
    ----------
    coverage
        The chance of an article on a stock before any one open.
    reaction
        Times the tone: the log return that is over by the first open at which one could trade.
    drift
        Times the tone: the log return after that open, over four dates. With 0, nothing can be won.
    """
    coverage = real_number("coverage", coverage, 1e-6, 1)
    reaction, drift = real_number("reaction", reaction, 0, 1), real_number("drift", drift, 0, 1)
    bars = simulate_market(symbols, dates, seed=seed, signal=0)
    random = np.random.default_rng([seed, 1])
    owners = np.arange(len(bars.symbols)).repeat(np.diff(bars.offsets))
    struck = np.flatnonzero((random.random(len(bars)) < coverage) & (bars.date_ids > 0))
    tones = np.zeros(len(bars))
    tones[struck] = random.uniform(-1, 1, len(struck))

    # What spills over a symbol's last bar only moves the start of the next one's prices.
    by_day = drift * np.convolve(tones, _DRIFT)[: len(bars)]
    closes = pd.Series(reaction * tones + by_day).groupby(owners).cumsum().to_numpy()
    shifts = {"open": closes - by_day, "close": closes}
    shifts |= {"high": closes - np.minimum(by_day, 0), "low": closes - np.maximum(by_day, 0)}
    prices = {name: own * np.exp(shifts[name]) for name, own in bars.prices.items()}

    # From just after one open until the cut-off for the next, which is a date later at least.
    minutes = _CUT_OFF - 0.5 - random.integers(_MINUTES_A_DAY - _OPEN + _CUT_OFF, size=len(struck))
    articles = {
        "time": bars.dates[bars.date_ids[struck]] + pd.to_timedelta(minutes, "min"),
        "symbol": bars.symbols[owners[struck]],
        "text": _texts(random, (1 + tones[struck]) / 2, 40).to_pandas(),
    }
    planted = {"coverage": coverage, "reaction": reaction, "drift": drift}
    market = replace(bars, prices=prices, origin={"simulated": bars.origin["simulated"] | planted})
    return pd.DataFrame(articles).sort_values("time", kind="stable", ignore_index=True), market


def _texts(random: np.random.Generator, chances: NDArray[np.float64], length: int) -> Strings:
    """``chances`` are that a word with sentiment is positive."""
    plain = [a + b + "x" for a in _SYLLABLES for b in _SYLLABLES][:_PLAIN_WORDS]
    sizes = 1 + random.poisson(length - 1, len(chances))
    total = int(sizes.sum())
    # The power makes a few words common and most rare.
    tokens = len(POSITIVE + NEGATIVE) + (_PLAIN_WORDS * random.random(total) ** 3).astype(np.int64)
    negative = random.random(total) >= chances.repeat(sizes)
    charged = random.integers(len(POSITIVE), size=total) + negative * len(POSITIVE)
    tokens = np.where(random.random(total) < _CHARGED_SHARE, charged, tokens)
    words = pa.array([*POSITIVE, *NEGATIVE, *plain], TEXT).take(tokens)
    lists = pa.LargeListArray.from_arrays(np.append(0, sizes.cumsum()), words)
    return pc.binary_join(lists, pa.scalar(" ", TEXT))
