"""Figures of what scores earn."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hpfin.plots.canvas import COLOURS, GREY, chart, in_percent, legend, zero_line


def quantile_returns(means: pd.DataFrame) -> Figure:
    """Quantiles x horizons."""
    figure, axes = chart("Quantile of score, lowest first", "Mean return over the date's mean")
    shown = means.iloc[:, : len(COLOURS)]
    width = 0.8 / shown.shape[1]
    for number, (horizon, own) in enumerate(shown.items()):
        places = np.arange(1, len(own) + 1) - 0.4 + width * (number + 0.5)
        label = f"{horizon}-date horizon"
        axes.bar(places, own.fillna(0), width, color=COLOURS[number], label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    in_percent(axes.yaxis)
    zero_line(axes)
    return legend(figure, axes)


def decay(ic: pd.DataFrame) -> Figure:
    """Delays x horizons."""
    figure, axes = chart("Dates from the score to the start of the return", "Mean rank IC")
    for colour, (horizon, own) in zip(COLOURS, ic.items(), strict=False):
        axes.plot(own.index, own, "o-", color=colour, ms=4, label=f"{horizon}-date horizon")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    zero_line(axes)
    return legend(figure, axes)


def return_by_delay(table: pd.DataFrame) -> Figure:
    """On (signal, delay)."""
    figure, axes = chart("Dates by which entry is put off", "Basis points a day, before costs")
    for number, (name, own) in enumerate(table.groupby("signal", sort=False)):
        delays, errors = own.index.get_level_values("delay"), own["gross_bps_se"].fillna(0)
        style: dict[str, Any] = {"fmt": "o-", "ms": 4, "color": COLOURS[number], "label": name}
        axes.errorbar(delays + 0.1 * number, own["gross_bps"], errors, **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    zero_line(axes)
    return legend(figure, axes)


def sweep_points(table: pd.DataFrame, hurdle: float) -> Figure:
    figure, axes = chart("Mean rank IC", "Sharpe ratio after costs")
    groups = list(table.groupby("horizon"))
    for number, (horizon, own) in enumerate(groups):
        label = f"{horizon}-date horizon" if len(groups) <= 4 else None
        colour = COLOURS[number % len(COLOURS)]
        axes.plot(own["rank_ic"], own["sharpe"], "o", color=colour, ms=4, label=label)
    axes.axhline(np.nan_to_num(hurdle), color=GREY, ls="--", lw=1, label="best by luck")
    return legend(figure, axes)
