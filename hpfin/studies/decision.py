"""The backtest that goes with a walk-forward."""

from typing import Any

import numpy as np
import pandas as pd

from hpfin.bars import Bars
from hpfin.portfolio import Backtest, read_factors
from hpfin.portfolio.backtesting import DEFAULTS, run_book
from hpfin.portfolio.book import Book
from hpfin.portfolio.performance import factor_alpha
from hpfin.portfolio.rules import Rules, Venue, sized_to
from hpfin.portfolio.scored import Scored
from hpfin.walkforward import WalkForward


def check_backtest(bars: Bars, settings: dict[str, Any]) -> tuple[Venue, pd.DataFrame | None]:
    """All that can be refused before the walk-forward, from arguments of ``backtest``."""
    factors = None if settings["factors"] is None else read_factors(settings["factors"])
    if factors is not None:
        funded = not sized_to(np.bincount(bars.date_ids))["short"]
        factor_alpha(pd.Series(0.0, bars.dates), factors, funded)
    return Venue.of(bars, DEFAULTS | settings), factors


def default_backtest(
    run: WalkForward, venue: Venue, factors: pd.DataFrame | None
) -> Backtest | None:
    """Sized to the universe, staggered, and rebalanced once a horizon. None if too short."""
    scored = Scored.of(run.scores, venue.bars)
    if len(venue.bars.dates) - scored.dates[0] < 3:
        return None
    usual = {"stagger": True, "rebalance": run.summary["settings"]["horizon"]}
    rules = Rules.of(DEFAULTS | usual | sized_to(run.by_date["symbols"]))
    return run_book(Book.of(venue, scored, rules), factors)
