"""Dendrograms. SciPy's recurses, which a tree of thousands of stocks is too deep for."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.cluster.hierarchy import leaves_list

from hpfin.plots.canvas import COLOURS, GREY, new_axes, printable

_MOST_NAMED = 150
_ROW_INCHES = 0.16
# The lowest merges of a larger tree are left out: they are finer than a page, and would fill it.
_MOST_MERGES = 10_000


def dendrogram(tree: NDArray[np.float64], groups: "pd.Series[int]", axis: str) -> Figure:
    """Leaves from top to bottom, coloured by group. Among too many to name, groups are named."""
    count, order = len(groups), leaves_list(tree)
    places, heights = np.empty(2 * count - 1), np.append(np.zeros(count), tree[:, 2])
    places[order] = np.arange(count)
    # Groups take colours in the order that they are drawn, so that neighbours differ.
    shades = np.empty(2 * count - 1, dtype=np.intp)
    shades[order] = pd.factorize(groups.to_numpy()[order])[0]
    children = tree[:, :2].astype(np.intp)
    for node, (one, other) in enumerate(children.tolist(), count):
        places[node] = (places[one] + places[other]) / 2
        shades[node] = shades[one] if shades[one] == shades[other] else -1

    if count <= _MOST_NAMED:
        labels = list(zip(range(count), map(printable, groups.index[order]), strict=True))
    else:
        spans = pd.Series(places[:count]).groupby(groups.to_numpy()).agg(["mean", "size"])
        large = spans[spans["size"] > count / 55]
        labels = [(at, f"group {name} ({size:,})") for name, at, size in large.itertuples()]
    left = 0.3 + 0.085 * max((len(text) for _, text in labels), default=0)
    height = 0.9 + _ROW_INCHES * (max(count, 10) if count <= _MOST_NAMED else 55)
    figure, axes = new_axes(8, height, (left, 0.6, 0.2, 0.1))

    top, gap = heights[count:], np.full(count - 1, np.nan)
    xs = np.column_stack((heights[children[:, 0]], top, top, heights[children[:, 1]], gap))
    ys = np.column_stack((places[children.repeat(2, axis=1)], gap))
    pens = np.where(shades[count:] < 0, len(COLOURS), shades[count:] % len(COLOURS))
    for pen, colour in enumerate((*COLOURS, GREY)):
        drawn = (pens == pen) & (np.arange(count - 1) >= count - _MOST_MERGES)
        axes.plot(
            xs[drawn].ravel(), ys[drawn].ravel(), colour, lw=1.2 if count <= _MOST_NAMED else 0.5
        )
    beside = axes.get_yaxis_transform()
    for at, text in labels:
        axes.text(
            -0.01, at, text, transform=beside, ha="right", va="center", size=9, parse_math=False
        )
    axes.set(xlim=(0, 1.03 * top.max() or 1), ylim=(count - 0.5, -0.5), yticks=[])
    axes.set_xlabel(axis, size=9)
    return figure
