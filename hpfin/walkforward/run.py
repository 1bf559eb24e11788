"""``walk_forward``: the main job, from bars to a result."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeAlias

import numpy as np
import pandas as pd

from hpfin.bars import LAGS, SHIFTS, Bars, Grid, Rows, read_bars, restrict
from hpfin.device import Device, choose_device, fallback_note
from hpfin.errors import InputError, flag, whole_number
from hpfin.io import Source
from hpfin.models import Penalty
from hpfin.validation import Schedule, evaluate_dates
from hpfin.walkforward.engine import refit_fold, run_folds
from hpfin.walkforward.grid_source import GridSource
from hpfin.walkforward.preflight import bytes_needed, check_panel
from hpfin.walkforward.result import WalkForward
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
    settings = Settings(
        horizon=horizon,
        schedule=Schedule.of(horizon, min_train, step, purge, window),
        components=whole_number("components", components, 1),
        standardize=flag("standardize", standardize),
        penalty=Penalty.of(model, alpha, l1_ratio),
    )
    if progress is not None and not callable(progress):
        raise InputError("progress must be a function of (stage, done, total), such as print.")
    report = progress or (lambda *_: None)
    with watch_compiler(partial(report, "compiling", 0, 0)):
        grid = None if fields is None else Grid.of(fields, lags, shifts)
        if not isinstance(bars, Bars):
            bars = read_bars(bars, fields=grid.fields if grid else None, universe=universe)
            universe = None
        bars = restrict(bars, universe, min_price, min_dollar_volume)
        grid = grid or Grid.of(bars.fields, lags, shifts)
        check_panel(bars, grid)
        chosen = choose_device(device, partial(bytes_needed, bars, grid, settings.schedule))
        with chosen.active():
            run = _run(chosen, bars, grid, settings, report)
    if note := fallback_note(device, chosen):
        run.summary["notes"].append(note)
    return run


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

    index = rows.index(device, bars, range(first, len(dates)))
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
