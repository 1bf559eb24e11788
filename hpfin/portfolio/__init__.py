"""From anyone's scores to a decision: their statistics, and a backtest after costs."""

from hpfin.portfolio.backtesting import Backtest, backtest
from hpfin.portfolio.evaluation import Evaluation, evaluate
from hpfin.portfolio.french import read_factors

__all__ = ["Backtest", "Evaluation", "backtest", "evaluate", "read_factors"]
