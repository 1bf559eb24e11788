"""What a series of returns earned, against a benchmark or against factors."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.errors import InputError
from hpfin.portfolio.scored import Floats
from hpfin.validation import overlap_t_test

RISK_FREE = "RF"
_MONTHLY_DAYS = 25


def returns_of(equity: Floats) -> Floats:
    """Along the last axis, from 1 before the first date. A book that is wiped out earns 0."""
    before = np.concatenate((np.ones((*equity.shape[:-1], 1)), equity[..., :-1]), axis=-1)
    return np.asarray(np.divide(equity, before, out=np.ones_like(equity), where=before > 0) - 1)


def drawdowns(equity: NDArray[np.floating[Any]]) -> Floats:
    return np.asarray(equity / np.maximum(np.maximum.accumulate(equity), 1.0) - 1)


def sharpe(returns: Floats, dates_a_year: float) -> float:
    """With no risk-free rate, since cash earns none. NaN for constant returns."""
    deviation = float(returns.std(ddof=1)) if len(returns) > 1 else 0.0
    return float(returns.mean()) / deviation * math.sqrt(dates_a_year) if deviation else math.nan


def performance(returns: Floats, dates_a_year: float) -> dict[str, float]:
    equity = np.cumprod(1 + returns)
    with np.errstate(over="ignore"):  # a few minutes can compound to anything in a year
        annual = float(equity[-1] ** (dates_a_year / len(returns)) - 1)
    return {
        "total_return": float(equity[-1] - 1),
        "annual_return": annual,
        "volatility": float(returns.std(ddof=1)) * math.sqrt(dates_a_year),
        "sharpe": sharpe(returns, dates_a_year),
        "max_drawdown": float(drawdowns(equity).min()),
    }


def regression(returns: Floats, factors: Floats, periods_a_year: float) -> dict[str, Any]:
    """``alpha`` a year with its t-test, and ``betas``, on periods x factors."""
    design = np.column_stack((np.ones(len(returns)), factors))
    inverse = np.linalg.pinv(design)
    coefficients = inverse @ returns
    residuals = returns - design @ coefficients
    # Alpha is the mean of these terms, so their long-run variance is its own.
    freedom = math.sqrt(len(returns) / max(1, len(returns) - design.shape[1]))
    test = overlap_t_test(coefficients[0] + freedom * len(returns) * inverse[0] * residuals, 1)
    exact = np.abs(residuals).max() <= 1e-12 * np.abs(returns).max()
    return {
        "alpha": float(coefficients[0]) * periods_a_year,
        "alpha_t": math.nan if exact else test.t,
        "alpha_p": math.nan if exact else test.p,
        "betas": coefficients[1:].tolist(),
    }


def factor_alpha(
    returns: "pd.Series[float]", factors: pd.DataFrame, funded: bool
) -> dict[str, Any]:
    """Over the periods that both calendars share. A ``funded`` book pays the risk-free rate."""
    dates = pd.DatetimeIndex(returns.index).tz_localize(None).normalize()
    known = pd.DatetimeIndex(factors.index)
    if is_monthly(known):
        # The last month is unfinished, and the first is dropped below.
        months = dates.to_period("M")
        ours = (1 + returns).cumprod().groupby(months).last().iloc[:-1]
        theirs = (1 + factors).cumprod().set_axis(known.to_period("M"))
    else:
        ours, theirs = (1 + returns).cumprod().groupby(dates).last(), (1 + factors).cumprod()
    levels = pd.concat([ours, theirs], axis=1, join="inner").sort_index()
    periods = levels.pct_change(fill_method=None).iloc[1:].dropna()
    names = factors.columns.drop(RISK_FREE, errors="ignore")
    if len(periods) < 3 * (len(names) + 1):
        raise InputError(
            f"The factors, {known[0].date()} to {known[-1].date()}, share {len(periods)} periods "
            f"with the backtest, {dates[0].date()} to {dates[-1].date()}: too few for an alpha."
        )
    if funded and RISK_FREE not in factors:
        raise InputError("factors has no column RF, which a long-only book's alpha needs.")
    excess = periods.iloc[:, 0] - (periods[RISK_FREE] if funded else 0.0)
    ends = levels.index[[0, -1]]
    ends = ends.to_timestamp() if isinstance(ends, pd.PeriodIndex) else ends
    yearly = (len(levels) - 1) * 365.25 / (ends[1] - ends[0]).days
    found = regression(excess.to_numpy(), periods[names].to_numpy(), yearly)
    return found | {"betas": dict(zip(names, found["betas"], strict=True)), "periods": len(periods)}


def is_monthly(dates: pd.DatetimeIndex) -> bool:
    return len(dates) > 1 and bool(np.median(np.diff(dates)) > np.timedelta64(_MONTHLY_DAYS, "D"))
