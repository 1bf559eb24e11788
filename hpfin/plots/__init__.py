"""Tables to matplotlib figures. Users' text is drawn as it is, never as a formula."""

from hpfin.plots.canvas import svg
from hpfin.plots.curves import cumulative_ic, drawdown, equity, fold_timeline
from hpfin.plots.fits import coefficient_path, column_weights, scree
from hpfin.plots.moves import contender_scores, profit_by_latency, variable_importance
from hpfin.plots.signals import decay, quantile_returns, sweep_points
from hpfin.plots.trees import dendrogram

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
    "profit_by_latency",
    "quantile_returns",
    "scree",
    "svg",
    "sweep_points",
    "variable_importance",
]
