"""The Sharpe ratio of the best of many tries, deflated as by Bailey and López de Prado."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri


class Deflated(NamedTuple):
    hurdle: float
    """The expected best Sharpe ratio of as many tries without skill."""
    probability: float
    """That the true Sharpe ratio exceeds the hurdle."""


def deflate(returns: ArrayLike, sharpes: ArrayLike) -> Deflated:
    """From the best try's returns, and every try's Sharpe ratio a period; NaN if it never traded.

    For N tries whose ratios have deviation s, the hurdle is s ((1 - g) Z(1 - 1 / N) +
    g Z(1 - 1 / (N e))), with Euler's g and the normal quantile Z. The probability allows for the
    number of returns, their skewness and their kurtosis.
    """
    ratios, values = np.asarray(sharpes, dtype=np.float64), np.asarray(returns, dtype=np.float64)
    tries, ratios, hurdle = len(ratios), ratios[~np.isnan(ratios)], 0.0
    if len(ratios) > 1:
        quantiles = ndtri([1 - 1 / tries, 1 - 1 / (tries * math.e)])
        hurdle = float(ratios.std(ddof=1) * (quantiles @ [1 - np.euler_gamma, np.euler_gamma]))
    ratio, scaled = values.mean() / values.std(ddof=1), (values - values.mean()) / values.std()
    variance = 1 - np.mean(scaled**3) * ratio + (np.mean(scaled**4) - 1) / 4 * ratio**2
    z = (ratio - hurdle) * math.sqrt((len(values) - 1) / max(variance, 1e-12))
    return Deflated(hurdle, float(ndtr(z)))
