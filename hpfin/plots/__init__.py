"""Tables to matplotlib figures. Users' text is drawn as it is, never as a formula."""

from hpfin.plots.canvas import svg
from hpfin.plots.classes import penalty_curves, roc, threshold_curves
from hpfin.plots.curves import cumulative_ic, drawdown, equity, fold_timeline, summed_returns
from hpfin.plots.fits import coefficient_path, column_weights, scree
from hpfin.plots.moves import contender_scores, profit_by_latency, variable_importance
from hpfin.plots.signals import decay, quantile_returns, return_by_delay, sweep_points
from hpfin.plots.trees import dendrogram
from hpfin.plots.words import word_bars, word_cloud

__all__ = [
    "coefficient_path",
    "column_weights",
    "contender_scores",
    "cumulative_ic",
    "decay",
    "dendrogram",
    "drawdown",
    "equity",
    "fold_timeline",
    "penalty_curves",
    "profit_by_latency",
    "quantile_returns",
    "return_by_delay",
    "roc",
    "scree",
    "summed_returns",
    "svg",
    "sweep_points",
    "threshold_curves",
    "variable_importance",
    "word_bars",
    "word_cloud",
]
