"""Trailing volatility."""

import numpy as np
from numpy.typing import NDArray

from hpfin.bars.panel import Bars
from hpfin_kernels.bar_scans import trailing_deviations
from hpfin_kernels.increments import log_increments

_RETURNS, _LEAST_RETURNS = 60, 10


def trailing_volatility(bars: Bars) -> NDArray[np.float64]:
    """By bar: the standard deviation of its symbol's last 60 log returns; NaN with under 10."""
    returns = log_increments([bars.prices["close"]], bars.offsets)[0]
    return np.asarray(trailing_deviations(returns, bars.offsets, _RETURNS, _LEAST_RETURNS))
