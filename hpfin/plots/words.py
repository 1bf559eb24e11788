"""Figures of terms. Each takes, by term, the ``side`` that it favours and its ``weight``."""

import unicodedata

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hpfin.plots.canvas import COLOURS, GREY, legend, new_axes, printable

_BARS, _CLOUD_WORDS = 24, 80
# In points.
_WIDTH, _HEIGHT, _SMALLEST, _LARGEST = 403, 300, 7, 26
_CENTRED = {"horizontalalignment": "center", "verticalalignment": "center"}
_BY_NAME = {"negative": COLOURS[3], "neutral": GREY, "positive": COLOURS[2]}


def word_bars(leanings: pd.DataFrame, across: str) -> Figure:
    """The heaviest of each side."""
    shown = _heaviest(leanings, _BARS).sort_values(["side", "weight"], ascending=False)
    figure, axes = new_axes(5.6, 4.6, (1.7, 0.5, 0.15, 0.3))
    colours = _colours(leanings, axes)
    axes.barh(range(len(shown)), shown["weight"], color=[colours[side] for side in shown["side"]])
    axes.set_yticks(range(len(shown)), list(map(printable, shown.index)), parse_math=False, size=8)
    axes.set_ylim(max(len(shown), 1) - 0.4, -0.6)
    axes.set_xlabel(across, size=9)
    return legend(figure, axes)


def word_cloud(leanings: pd.DataFrame) -> Figure:
    """Heaviest first, each term takes the free place nearest the middle."""
    shown = _heaviest(leanings, _CLOUD_WORDS)
    figure, axes = new_axes(_WIDTH / 72, _HEIGHT / 72 + 0.3, (0, 0, 0, 0.3))
    axes.set(xlim=(-_WIDTH / 2, _WIDTH / 2), ylim=(-_HEIGHT / 2, _HEIGHT / 2))
    axes.set_axis_off()
    colours, turns = _colours(leanings, axes), np.arange(4_000)
    # A sunflower's seeds cover the plane evenly, outwards.
    seeds = np.sqrt(turns / len(turns)) * np.exp(2.399963j * turns)
    places = np.stack((seeds.real * _WIDTH, seeds.imag * _HEIGHT), axis=1) * 0.6
    taken = np.empty((0, 2, 2))
    for term, side, weight in shown[["side", "weight"]].itertuples():
        text = printable(term)
        size = _SMALLEST + (_LARGEST - _SMALLEST) * weight / shown["weight"].iloc[0]
        ems = sum(
            1.0 if unicodedata.east_asian_width(c) in "WF" or c in "mw" else 0.6 for c in text
        )
        half = np.array([ems + 0.4, 1.15]) * size / 2
        clash = (abs(places[:, None] - taken[:, 0]) < half + taken[:, 1]).all(axis=2).any(axis=1)
        free = ~clash & (abs(places) + half < (_WIDTH / 2, _HEIGHT / 2)).all(axis=1)
        if free.any():
            place = places[free.argmax()]
            taken = np.append(taken, [[place, half]], axis=0)
            axes.text(
                place[0], place[1], text, _CENTRED, size=size, color=colours[side], parse_math=False
            )
    return legend(figure, axes)


def _heaviest(leanings: pd.DataFrame, most: int) -> pd.DataFrame:
    ordered = leanings[leanings["weight"] > 0].sort_values("weight", ascending=False, kind="stable")
    each = max(1, most // len(leanings["side"].cat.categories))
    return ordered.groupby("side", observed=True).head(each).head(most)


def _colours(leanings: pd.DataFrame, axes: Axes) -> dict[object, str]:
    """By side, each of which is entered in the legend."""
    sides = list(leanings["side"].cat.categories)
    named = set(sides) <= _BY_NAME.keys()
    colours = {s: _BY_NAME[s] if named else COLOURS[n % len(COLOURS)] for n, s in enumerate(sides)}
    for side in sides[:4]:
        axes.plot([], [], "s", color=colours[side], label=f" {printable(side, 14)}")
    return colours
