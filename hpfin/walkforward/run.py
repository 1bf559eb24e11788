"""``walk_forward``: the main job, from bars to a result."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias

import pandas as pd

from hpfin.bars import LAGS, SHIFTS, Bars, Keyed
from hpfin.device import fallback_note
from hpfin.errors import InputError
from hpfin.io import Source
from hpfin.models import Moments
from hpfin.walkforward.explanation import Explanation
from hpfin.walkforward.fitting import Fitting
from hpfin.walkforward.inputs import Inputs
from hpfin.walkforward.panel import Panel
from hpfin.walkforward.preflight import device_for
from hpfin.walkforward.result import WalkForward
from hpfin.walkforward.settings import Settings
from hpfin.walkforward.summary import summarise
from hpfin.walkforward.tables import fold_table
from hpfin_kernels.dispatch import watch_compiler

_QUANTILES = 5

Progress: TypeAlias = Callable[[str, int, int], None]
"""Takes a stage, the steps of it that are done, and their total."""


def walk_forward(
    bars: "Bars | Source",
    *,
    horizon: int = 20,
    components: int | None = 50,
    model: Any = "lasso",
    alpha: float | str = 1e-3,
    l1_ratio: float = 0.5,
    model_params: Mapping[str, Any] | None = None,
    seed: int = 0,
    min_train: int = 250,
    step: int = 370,
    window: int | None = None,
    purge: int | None = None,
    fields: str | Iterable[str] | None = None,
    lags: int | Iterable[int] = LAGS,
    shifts: int | Iterable[int] = SHIFTS,
    standardize: bool = False,
    features: "Keyed | list[Keyed] | None" = None,
    grid: bool = True,
    max_age: int | None = None,
    winsorize: float = 0.0,
    normalize: str | None = None,
    label: Keyed = "rank",
    label_known: int | None = None,
    neutralize: "Keyed | list[Keyed] | None" = None,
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
        How many to keep, at most the numerical rank of the training rows. None gives the model
        the columns themselves.
    model, alpha, l1_ratio
        ``"lasso"``, ``"ridge"``, ``"elastic_net"`` or ``"ols"``, with scikit-learn's objectives;
        ``"random_forest"``, ``"boosted_trees"``, or any scikit-learn regressor. ``alpha="auto"``
        chooses in each fold, on the last fifth of its training dates, with a purge before them.
    model_params, seed
        Settings of a model that is not linear, and its seed unless it has one.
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
    features, grid
        Tables or files on (date, symbol), beside the grid or, with ``grid=False``, in its place.
        A missing value becomes its date's median.
    max_age
        Use a row of features for this many more dates. By default a row counts on its own date
        alone or, if it has an ``available`` date, from then until the next.
    winsorize, normalize
        On each date, clip this share of each feature at either end; then ``"rank"`` or
        ``"standardize"`` it.
    label, label_known
        ``"rank"``, ``"return"``, or a table of labels. That needs a column ``known`` of dates, or
        ``label_known``: how many dates after its own each label is known.
    neutralize
        ``"volatility"``, tables of exposures such as sector and size, or a list of both. On each
        date, what they explain is removed from the labels and from the scores.
    universe, min_price, min_dollar_volume
        Rank, train on and score only the members on each date; see ``hpfin.bars.restrict``.
    device
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.
    progress
        Called with a stage (``"labels"``, ``"folds"``, ``"evaluation"``), steps done and total.
        The stage ``"compiling"`` may come at any time, and from any thread.
    """
    given = dict(locals())
    settings, report = Settings.of(given), reporter(progress)
    with watch_compiler(partial(report, "compiling", 0, 0)):
        inputs = Inputs.of(bars, given)
        chosen = device_for(device, inputs, [settings])
        with chosen.active():
            report("labels", 0, 1)
            run = _run(Panel(chosen, inputs), settings, report)
    if note := fallback_note(device, chosen):
        run.summary["notes"].append(note)
    return run


DEFAULTS: dict[str, Any] = dict(walk_forward.__kwdefaults__ or {})


def reporter(progress: Progress | None) -> Progress:
    if progress is not None and not callable(progress):
        raise InputError("progress must be a function of (stage, done, total), such as print.")
    return progress or (lambda *_: None)


def _run(panel: Panel, settings: Settings, report: Progress) -> WalkForward:
    device, inputs, fitting = panel.device, panel.inputs, Fitting(panel, settings)
    (fitted,) = fitting.fit([settings.recipe], partial(report, "folds"))
    panel.release()

    report("evaluation", 0, 1)
    by_date, quantiles, labelled = fitting.by_date(fitted.scores, _QUANTILES)
    model = fitting.latest_model(fitted)
    statistics = {name: device.get(values) for name, values in fitted.models.arrays.items()}
    weights = statistics.pop("column_weights", None)
    folds = fold_table(fitting, statistics, by_date, labelled)
    del fitting

    assert fitted.models.last
    count, *arrays = vars(fitted.models.last).values()
    moments = {len(folds) - 1: Moments(count, *map(device.get, arrays))}
    index = panel.rows.index(device, inputs.bars, range(settings.schedule.min_train, panel.dates))
    summary = summarise(panel, settings, folds, by_date)
    if model is None:
        name = type(settings.recipe.model).__name__
        summary["notes"].append(
            f"{name} has no form as arrays, so the model is not kept or stored."
        )
    result = WalkForward(
        scores=pd.Series(device.get(fitted.scores), index, name="score", copy=False),
        folds=folds,
        by_date=by_date,
        quantiles=pd.DataFrame(
            quantiles, by_date.index, pd.RangeIndex(1, _QUANTILES + 1, name="quantile")
        ),
        weights=pd.DataFrame(
            weights, folds.index, None if weights is None else inputs.columns, copy=False
        ),
        model=model,
        summary={
            **summary,
            "settings": settings.as_arguments() | inputs.arguments,
            "device": device.name,
            "hardware": device.description,
        },
        _explanation=Explanation(inputs, settings, folds["alpha"].to_numpy(), moments),
    )
    report("evaluation", 1, 1)
    return result
