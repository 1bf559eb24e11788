"""Figures of one fitted model."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from hpfin.plots.canvas import COLOURS, GREY, chart, in_percent, legend, printable, zero_line

_MOST_PATHS, _NAMED_PATHS, _MOST_NAMES, _MOST_LAGS = 60, 3, 12, 40


def scree(shares: "pd.Series[float]") -> Figure:
    figure, axes = chart("Component", "Share of the variance")
    edges = np.arange(len(shares) + 1) + 0.5
    axes.stairs(shares, edges, fill=True, color=COLOURS[0], label="each")
    axes.plot(edges[1:] - 0.5, shares.cumsum(), color=COLOURS[1], lw=1.3, label="so far")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    in_percent(axes.yaxis)
    return legend(figure, axes)


def coefficient_path(path: pd.DataFrame, used: float) -> Figure:
    """Alphas x regressors. Those that enter first are drawn, and the very first named."""
    figure, axes = chart("Alpha", "Coefficient")
    order = np.lexsort((-path.abs().sum(), (path == 0).sum()))[:_MOST_PATHS]
    if path.index[0] > 0:
        axes.plot(path.index, path.iloc[:, order[_NAMED_PATHS:]], color=GREY, lw=0.5, alpha=0.6)
        for colour, (name, own) in zip(
            COLOURS, path.iloc[:, order[:_NAMED_PATHS]].items(), strict=False
        ):
            label = " " + printable(str(name).removeprefix("logdiff_"), 18)  # "_x" would be hidden
            axes.plot(path.index, own, color=colour, lw=1.5, label=label)
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.minorticks_off()
        axes.invert_xaxis()
    axes.axvline(used if used > 0 else np.nan, color="black", ls="--", lw=1, label="used")
    zero_line(axes)
    return legend(figure, axes)


def column_weights(influence: "pd.Series[float]") -> Figure:
    """The grid's columns by lag and shift; or with a user's features, the heaviest of those."""
    places = influence.index.str.extract(r"^logdiff_[a-z]+_[a-z]+(\d+)_shift(\d+)$")
    gridded, shares = places[0].notna().to_numpy(), influence / (influence.sum() or 1.0)
    if gridded.all():
        keys = [places[part].to_numpy(np.int64) for part in (0, 1)]
        return _by_lag(shares.groupby(keys).sum().unstack())
    whole = pd.Series({"the grid": shares[gridded].sum()} if gridded.any() else {}, dtype=float)
    heaviest = pd.concat([shares[~gridded], whole]).nlargest(_MOST_NAMES)
    figure, axes = chart("Share of |weight| x deviation", "", left=1.7)
    axes.barh(range(len(heaviest)), heaviest, color=COLOURS[0])
    axes.set_yticks(range(len(heaviest)), map(printable, heaviest.index), parse_math=False)
    axes.invert_yaxis()
    in_percent(axes.xaxis)
    axes.grid(False)
    return figure


def _by_lag(table: pd.DataFrame) -> Figure:
    figure, axes = chart("Shift: bars back to the later price", "Lag: bars between the prices")
    edges = [
        np.linspace(0, size, min(size, _MOST_LAGS), False, dtype=np.intp) for size in table.shape
    ]
    cells = np.add.reduceat(np.add.reduceat(table.to_numpy(), edges[0], 0), edges[1], 1)
    mesh = axes.pcolormesh(cells, cmap="Blues", vmin=0, vmax=cells.max() or 1)
    for axis, names, own in zip((axes.yaxis, axes.xaxis), table.axes, edges, strict=True):
        step = -(-len(own) // 12)
        axis.set_ticks(np.arange(len(own))[::step] + 0.5, names[own[::step]])
    axes.grid(False)
    bar = figure.colorbar(mesh, pad=0.02)
    in_percent(bar.ax.yaxis)
    bar.ax.tick_params(labelsize=9)
    return figure
