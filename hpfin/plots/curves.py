"""Figures over time. A curve is thinned to what a page can show, keeping its peaks and troughs."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from hpfin.plots.canvas import COLOURS, GREY, chart, in_percent, legend, zero_line

_COLUMNS = 400
_MOST_FOLDS = 24


def cumulative_ic(ic: pd.DataFrame) -> Figure:
    """Dates x horizons."""
    figure, axes = _over_time("Cumulative rank IC")
    for number, (horizon, own) in enumerate(ic.iloc[:, : len(COLOURS)].items()):
        _curve(axes, own.fillna(0).cumsum(), COLOURS[number], f"{horizon}-date horizon")
    zero_line(axes)
    return legend(figure, axes)


def equity(curves: pd.DataFrame) -> Figure:
    """The book's column, and then the benchmark's."""
    figure, axes = _against_benchmark(curves, "Value of 1, after costs")
    low, high = curves.to_numpy().min(), curves.to_numpy().max()
    if low > 0 and high > 5 * low:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 500 * low else (1,)))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
    return figure


def drawdown(curves: pd.DataFrame) -> Figure:
    figure, axes = _against_benchmark(curves, "Drawdown")
    in_percent(axes.yaxis)
    return figure


def summed_returns(returns: pd.DataFrame) -> Figure:
    """Dates x signals."""
    figure, axes = _over_time("Summed return")
    for colour, (name, own) in zip(COLOURS, returns.items(), strict=False):
        _curve(axes, own.fillna(0).cumsum(), colour, str(name))
    in_percent(axes.yaxis)
    zero_line(axes)
    return legend(figure, axes)


def fold_timeline(folds: pd.DataFrame) -> Figure:
    """Among many folds, some are shown, evenly spaced."""
    chosen = np.unique(np.linspace(0, len(folds) - 1, _MOST_FOLDS).round().astype(np.intp))
    shown, rows = folds.iloc[chosen], np.arange(len(chosen))
    figure, axes = _over_time("Fold")
    spans = {
        "training": ("train_start", "train_end", "#a9c6e0"),
        "purge": ("train_end", "test_start", COLOURS[3]),
        "test": ("test_start", "test_end", COLOURS[0]),
    }
    for label, (start, end, colour) in spans.items():
        left, right = (_days(pd.DatetimeIndex(shown[name])) for name in (start, end))
        axes.barh(rows, right - left, 0.7, left, color=colour, ec=colour, lw=0.6, label=label)
    named = slice(None, None, -(-len(rows) // 12))
    axes.set_yticks(rows[named], map(str, chosen[named]))
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.grid(False)
    return legend(figure, axes)


def _against_benchmark(curves: pd.DataFrame, title: str) -> tuple[Figure, Axes]:
    figure, axes = _over_time(title)
    _curve(axes, curves.iloc[:, 1], GREY, "equal-weighted universe")
    _curve(axes, curves.iloc[:, 0], COLOURS[0], "book")
    return legend(figure, axes), axes


def _over_time(title: str) -> tuple[Figure, Axes]:
    figure, axes = chart("", title)
    locator = AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    return figure, axes


def _curve(axes: Axes, series: "pd.Series[float]", colour: str, label: str) -> None:
    values, size = series.to_numpy(), -(-len(series) // _COLUMNS)
    blocks = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    extremes = np.array([blocks.argmin(axis=1), blocks.argmax(axis=1)]) + size * np.arange(
        len(blocks)
    )
    kept = np.unique([0, *extremes.ravel(), len(values) - 1])
    days = _days(pd.DatetimeIndex(series.index[kept]))
    axes.plot(days, values[kept], color=colour, lw=1.3, label=label)


def _days(dates: pd.DatetimeIndex) -> np.ndarray:
    return np.asarray(date2num(dates.tz_localize(None).to_numpy()))  # type: ignore[no-untyped-call]
