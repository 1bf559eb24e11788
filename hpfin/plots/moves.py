"""Figures of the study of the next move. Bars and lines carry one standard error each way."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hpfin.plots.canvas import COLOURS, GREY, chart, in_percent, legend, zero_line

_MOST_VARIABLES = 10
_NAMES = {"accuracy": "Moves called rightly", "r2": "Out-of-sample R2 of log(1 + duration)"}


def contender_scores(scores: pd.DataFrame, column: str) -> Figure:
    """On (model, set), with the baseline first."""
    figure, axes = chart("", _NAMES[column].replace(" of log", "\nof log"))
    models, sets = (list(scores.index[1:].unique(level)) for level in ("model", "set"))
    for number, (name, colour) in enumerate(zip(sets, COLOURS, strict=False)):
        own = scores.xs(name, level="set")
        places = np.arange(len(models)) + 0.2 * (number - (len(sets) - 1) / 2)
        errors = own[f"{column}_se"].fillna(0)
        axes.errorbar(places, own[column], errors, fmt="o", ms=4, color=colour, label=name)
    baseline = "majority guess" if column == "accuracy" else "training mean"
    axes.axhline(scores[column].iloc[0], color=GREY, ls="--", lw=1, label=baseline)
    axes.set_xticks(range(len(models)), [name.replace("_", "\n") for name in models])
    axes.set_xlim(-0.5, len(models) - 0.5)
    in_percent(axes.yaxis)
    return legend(figure, axes)


def profit_by_latency(profit: pd.DataFrame) -> Figure:
    """One contender's, on the latencies' names."""
    figure, axes = chart("Latency", "Basis points a trade")
    lines = {"gross_bps": "mid to mid", "net_bps": "after crossing the spread"}
    for (column, label), colour in zip(lines.items(), COLOURS, strict=False):
        errors = profit[f"{column}_se"].fillna(0)
        axes.errorbar(
            profit.index, profit[column], errors, fmt="o-", ms=4, color=colour, label=label
        )
    zero_line(axes)
    return legend(figure, axes)


def variable_importance(table: pd.DataFrame, model: str, target: str) -> Figure:
    """The variables that gain most alone, or whose shuffling costs ``model`` most."""
    shown = table.loc[table[["alone", model]].max(axis=1).nlargest(_MOST_VARIABLES).index]
    figure, axes = chart("Accuracy" if target == "momentum" else "R2", "", left=1.4)
    bars = {"alone": "gained alone", model: f"lost by {model} if shuffled"}
    for (column, label), colour, shift in zip(bars.items(), COLOURS, (-0.2, 0.2), strict=False):
        places, errors = np.arange(len(shown)) + shift, shown[f"{column}_se"].fillna(0)
        axes.barh(places, shown[column], 0.4, xerr=errors, color=colour, label=label, ecolor=GREY)
    axes.set_yticks(range(len(shown)), shown.index)
    axes.invert_yaxis()
    in_percent(axes.xaxis)
    axes.grid(False)
    return legend(figure, axes)
