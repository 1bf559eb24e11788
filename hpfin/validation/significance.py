"""A t-test for the mean of a series whose terms overlap."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import dct
from scipy.special import stdtr

LEVEL = 0.05
"""A p-value below this is called significant."""

_SUSPICIOUS_IC = 0.15


class MeanTest(NamedTuple):
    mean: float
    t: float
    p: float
    """Two-sided."""
    degrees_of_freedom: int


def overlap_t_test(series: ArrayLike, horizon: int) -> MeanTest:
    """Test that the mean is 0, where each term spans ``horizon`` dates. NaN terms are left out.

    The long-run variance is the mean square of the first K non-constant orthonormal DCT-II
    coefficients, with K = floor(min(n / (3 horizon), 0.4 n^(2/3))), and t follows Student's law
    on K degrees of freedom. Where K is 0 or the series is constant, t and p are NaN.
    """
    values = np.asarray(series, dtype=np.float64)
    values = values[~np.isnan(values)]
    count = len(values)
    mean = float(values.mean()) if count else math.nan
    # The allowance keeps exact cubes, such as n = 1000, from rounding down.
    cosines = min(count // (3 * horizon), int(0.4 * count ** (2 / 3) + 1e-9))
    if cosines == 0 or np.ptp(values) == 0:
        return MeanTest(mean, math.nan, math.nan, cosines)
    variance = float(np.mean(dct(values - mean, norm="ortho")[1 : cosines + 1] ** 2))
    t = mean / math.sqrt(variance / count) if variance else math.nan
    return MeanTest(mean, t, 2 * float(stdtr(cosines, -abs(t))), cosines)


def spacing(dates: ArrayLike) -> int:
    """The usual step between calendar positions."""
    steps = np.diff(dates)
    return int(np.median(steps)) if len(steps) else 1


def overlap(horizon: int, dates: ArrayLike) -> int:
    """How many of the terms on these calendar positions a horizon spans."""
    return -(-horizon // spacing(dates))


def suspicion(ic: float) -> list[str]:
    """A note, if the mean rank IC is too good to be true."""
    note = (
        f"A mean rank IC above {_SUSPICIOUS_IC} is rare in real markets: check the prices for "
        "stale or back-filled values, and your own tables for later knowledge."
    )
    return [note] if ic > _SUSPICIOUS_IC else []


def verdict(ic: MeanTest, spread: MeanTest) -> str:
    """Only returns may support a claim of profit: ranks are predictable even in a fair game."""
    if math.isnan(ic.mean):
        return "There is no rank IC: no date has both labels and scores that differ."
    if math.isnan(spread.p):
        return "There are too few labelled dates, or too little variation, to test the result."
    if spread.p < LEVEL:
        side = "more" if spread.mean > 0 else "less"
        return f"The top names earned significantly {side} than the bottom names, before costs."
    if ic.p < LEVEL and ic.mean > 0:
        return "The scores predict ranks, but the spread is not significant: no profit shown."
    return "No significant evidence that the scores predict ranks or returns."
