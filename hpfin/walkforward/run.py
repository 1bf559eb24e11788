"""``walk_forward``: the main job, from bars to a result."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from hpfin.bars import LAGS, SHIFTS, Bars, Grid, read_bars, restrict
from hpfin.bars.universe import is_column
from hpfin.device import Device, choose_device
from hpfin.errors import InputError, whole_number
from hpfin.io import Source
from hpfin.models import Penalty
from hpfin.validation import Schedule, evaluate_dates
from hpfin.walkforward.engine import refit_fold, run_folds
from hpfin.walkforward.grid_source import GridSource
from hpfin.walkforward.result import WalkForward
from hpfin.walkforward.rows import Rows
from hpfin.walkforward.settings import Settings
from hpfin.walkforward.summary import summarise
from hpfin.walkforward.tables import component_tables, fold_table
from hpfin_kernels.dispatch import watch_compiler

Progress: TypeAlias = Callable[[str, int, int], None]
"""Takes a stage, the steps of it that are done, and their total."""


def walk_forward(
    bars: "Bars | Source",
    *,
    horizon: int = 20,
    components: int = 50,
    model: str = "lasso",
    alpha: float = 1e-3,
    l1_ratio: float = 0.5,
    min_train: int = 250,
    step: int = 370,
    window: int | None = None,
    purge: int | None = None,
    fields: str | Iterable[str] | None = None,
    lags: int | Iterable[int] = LAGS,
    shifts: int | Iterable[int] = SHIFTS,
    standardize: bool = False,
    universe: "Source | None" = None,
    min_price: float | None = None,
    min_dollar_volume: float | None = None,
    device: str = "auto",
    progress: Progress | None = None,
) -> WalkForward:
    """Score every symbol on every date with a model that has seen only the past.

    Each fold takes the principal components of its training rows of the log-difference grid, and
    regresses the percentile rank of the forward return on them. Every row from date ``min_train``
    on is scored, including the last ``horizon`` dates, which have no label yet.

    Parameters
    ----------
    bars
        ``Bars``, or anything that ``read_bars`` takes.
    horizon
        The label is the return to a symbol's last close within this many calendar dates. So a
        stock that is suspended or delisted keeps its label. Ties take their average rank.
    components
        How many to keep, at most the numerical rank of the training rows.
    model, alpha, l1_ratio
        ``"lasso"``, ``"ridge"``, ``"elastic_net"`` or ``"ols"``, with scikit-learn's objectives.
    min_train, step
        Of the dates that have features, fold k scores ``step`` from ``min_train + k * step``.
    window
        Train on this many dates at most. By default the training set expands.
    purge
        Dates left out before each fold's first scored date: ``horizon``, or more.
    fields, lags, shifts
        The columns are log f1[t - shift] - log f2[t - shift - lag] over a symbol's own bars, for
        each pair of fields. By default, all of open, close, high and low that the bars have.
    standardize
        Divide each column by its standard deviation in the training rows.
    universe, min_price, min_dollar_volume
        Rank, train on and score only the members on each date; see ``hpfin.bars.restrict``.
    device
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.
    progress
        Called with a stage (``"labels"``, ``"folds"``, ``"evaluation"``), steps done and total.
        The stage ``"compiling"`` may come at any time, and from any thread.
    """
    horizon = whole_number("horizon", horizon, 1)
    if not isinstance(standardize, bool | np.bool_):
        raise InputError(f"standardize must be True or False, not {standardize!r}.")
    settings = Settings(
        horizon=horizon,
        schedule=Schedule.of(horizon, min_train, step, purge, window),
        components=whole_number("components", components, 1),
        standardize=bool(standardize),
        penalty=Penalty.of(model, alpha, l1_ratio),
    )
    report = progress or (lambda *_: None)
    with watch_compiler(partial(report, "compiling", 0, 0)):
        grid = None if fields is None else Grid.of(fields, lags, shifts)
        if not isinstance(bars, Bars):
            bars, universe = (
                read_bars(bars, fields=grid.fields if grid else None, universe=universe),
                None,
            )
        elif is_column(universe):
            raise InputError(
                f"universe={universe!r} is no file, and Bars keep no other columns. For a "
                "true/false column, give it to read_bars."
            )
        bars = restrict(bars, universe, min_price, min_dollar_volume)
        grid = grid or Grid.of(bars.fields, lags, shifts)
        _check_panel(bars, grid)
        chosen = choose_device(device, partial(_bytes_needed, bars, grid, settings.schedule))
        with chosen.active():
            return _run(chosen, bars, grid, settings, report)


def _run(
    device: Device, bars: Bars, grid: Grid, settings: Settings, report: Progress
) -> WalkForward:
    report("labels", 0, 1)
    rows = Rows.of(device, bars, grid.depth)
    settings.schedule.folds(len(rows.dates))  # refuses too short a history before the heavy work
    returns, labels = rows.returns_and_labels(settings.horizon)
    source = GridSource(device, bars, rows, grid)
    fitted = run_folds(device, source, labels, settings, partial(report, "folds"))
    del source

    report("evaluation", 0, 1)
    first = settings.schedule.min_train
    dates, bounds = bars.dates[rows.dates], rows.bounds[first:] - rows.bounds[first]
    scored = slice(int(rows.bounds[first]), int(rows.bounds[-1]))
    labelled = int(np.searchsorted(rows.dates[first:], len(bars.dates) - settings.horizon))
    by_date = evaluate_dates(
        device, fitted.scores, labels[scored], returns[scored], bounds, labelled
    ).set_axis(dates[first:])
    del returns, labels

    # pandas keeps codes in the narrowest type that fits, so make them in it.
    date_codes = np.arange(len(by_date), dtype=np.min_scalar_type(-len(by_date) - 2))
    symbol_codes = rows.symbol_ids()[scored].astype(np.min_scalar_type(-len(bars.symbols) - 2))
    levels: list[Any] = [by_date.index, bars.symbols]
    codes: list[Any] = [date_codes.repeat(np.diff(bounds)), device.get(symbol_codes)]
    index = pd.MultiIndex(levels, codes, names=["date", "symbol"], verify_integrity=False)
    folds = fold_table(fitted, dates, rows.bounds, by_date, settings.penalty)
    features = {"fields": list(grid.fields), "lags": list(grid.lags), "shifts": list(grid.shifts)}
    result = WalkForward(
        scores=pd.Series(device.get(fitted.scores), index, name="score", copy=False),
        folds=folds,
        by_date=by_date,
        weights=pd.DataFrame(fitted.column_weights, folds.index, grid.columns, copy=False),
        summary={
            **summarise(bars, settings, grid.depth, folds, by_date),
            "settings": settings.as_arguments() | features,
            "device": device.name,
            "hardware": device.description,
        },
        _decompose=partial(_decompose, bars, grid, settings),
    )
    report("evaluation", 1, 1)
    return result


def _decompose(
    bars: Bars, grid: Grid, settings: Settings, fold: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    device = choose_device("cpu")
    with device.active():
        rows = Rows.of(device, bars, grid.depth)
        _, labels = rows.returns_and_labels(settings.horizon)
        source = GridSource(device, bars, rows, grid)
        fit = refit_fold(source, labels, settings, settings.schedule.folds(source.dates)[fold])
        return component_tables(*fit, grid.columns)


def _check_panel(bars: Bars, grid: Grid) -> None:
    ranked = bars.date_ids if bars.members is None else bars.date_ids[bars.members]
    if len(ranked) <= len(bars.dates) and len(np.unique(ranked)) == len(ranked):
        cause = f"The bars have one symbol, {bars.symbols[0]!r}"
        if len(bars.symbols) > 1:
            cause = "No two symbols in the universe have a bar on the same date"
        raise InputError(
            f"{cause}. The label ranks symbols against each other on each date, so give two or "
            "more symbols with dates in common."
        )
    if absent := [name for name in grid.fields if name not in bars.prices]:
        raise InputError(
            f"The bars have no {' or '.join(absent)} column. Choose fields from "
            f"{', '.join(bars.fields)}, or read a file that has it."
        )
    if (longest := int(np.diff(bars.offsets).max())) <= grid.depth:
        raise InputError(
            f"Too few dates for one fold: features need {grid.depth + 1:,} bars of a symbol, "
            f"and the longest has {longest:,}. Give a longer history, or lower lags or shifts."
        )


def _bytes_needed(bars: Bars, grid: Grid, schedule: Schedule, device: Device) -> int:
    """Roughly the peak beyond the bars themselves."""
    per_bar = 8 * len(grid.fields) + 48
    if device.xp is not np:
        per_bar += 8 * len(grid.fields) + 48  # the prices' copy, and room to sort
    folds = len(bars.dates) // schedule.step + 1
    held_blocks = 2 * min(folds, (schedule.window or 0) // schedule.step + 1)
    return per_bar * len(bars) + 8 * (folds * grid.width + held_blocks * len(grid.terms) ** 2)
