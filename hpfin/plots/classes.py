"""Figures of a classifier."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hpfin.plots.canvas import COLOURS, GREY, chart, in_percent, legend

_RATES = np.linspace(0, 1, 201)


def roc(curves: pd.DataFrame) -> Figure:
    """On (part, class, point). Several classes' curves are averaged."""
    figure, axes = chart("False positive rate", "True positive rate")
    for colour, (part, own) in zip(COLOURS, curves.groupby("part", sort=False), strict=False):
        heights = [np.interp(_RATES, *one.to_numpy().T) for _, one in own.groupby("class")]
        axes.plot([0, *_RATES], [0, *np.mean(heights, axis=0)], color=colour, label=part)
    axes.plot([0, 1], [0, 1], color=GREY, ls="--", lw=1, label="chance")
    in_percent(axes.xaxis)
    in_percent(axes.yaxis)
    return legend(figure, axes)


def threshold_curves(table: pd.DataFrame, summary: Mapping[str, Any]) -> Figure:
    """On (class, threshold). One class shows every figure, and several their criterion."""
    figure, axes = chart("Threshold", "In validation")
    wide: Any = table.unstack("class")
    classes = list(table.index.unique("class"))[:4]
    lines = wide[summary["settings"]["criterion"].strip().lower()][classes]
    if len(classes) == 1:
        lines = table.droplevel("class")
    for colour, (name, own) in zip(COLOURS, lines.items(), strict=False):
        axes.plot(own.index, own, color=colour, label=f" {str(name)[:14]}")
    for colour, name in zip(COLOURS if len(classes) > 1 else [GREY], classes, strict=False):
        axes.axvline(summary["thresholds"][str(name)], color=colour, ls="--", lw=1)
    in_percent(axes.yaxis)
    return legend(figure, axes)


def penalty_curves(table: pd.DataFrame, alpha: float) -> Figure:
    """By alpha."""
    figure, axes = chart("Penalty, alpha", "Log loss")
    for colour, part in zip(COLOURS, ("train", "validation"), strict=False):
        axes.semilogx(table.index, table[f"{part}_loss"], "o-", ms=3, color=colour, label=part)
    axes.axvline(alpha, color=GREY, ls="--", lw=1, label="chosen")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.invert_xaxis()
    return legend(figure, axes)
