"""The backtest that goes with a walk-forward."""

from typing import Any

from hpfin.bars import Bars
from hpfin.portfolio import Backtest, backtest
from hpfin.portfolio.rules import sized_to
from hpfin.walkforward import WalkForward


def default_backtest(run: WalkForward, bars: Bars, **settings: Any) -> Backtest | None:
    """Sized to the universe, staggered, and rebalanced once a horizon. None if too short."""
    if len(bars.dates) - bars.dates.get_indexer(run.by_date.index[:1])[0] < 3:
        return None
    usual = sized_to(run.by_date["symbols"]) | {"stagger": True}
    return backtest(
        run.scores, bars, rebalance=run.summary["settings"]["horizon"], **usual | settings
    )
