"""One horizon's labels and folds on a panel, and any recipe's models and scores there."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from hpfin.io.dates import spell
from hpfin.models import Moments
from hpfin.models.predictors import Predictor, linear_predictor
from hpfin.validation import Schedule, evaluate_dates
from hpfin.walkforward.engine import FoldModels, TrainingSet, fit_linear, training_sets
from hpfin.walkforward.labels import Labels, OwnLabel
from hpfin.walkforward.own_features import Floats
from hpfin.walkforward.panel import Panel
from hpfin.walkforward.regressors import FittedRegressor, Reduction, fit_regressor
from hpfin.walkforward.settings import Recipe, Settings
from hpfin.walkforward.stored import Model
from hpfin_kernels.dispatch import Array


@dataclass(frozen=True)
class Fitted:
    recipe: Recipe
    models: FoldModels
    scores: Array
    """Of every row from the first test date on, on the device."""
    last: FittedRegressor | None = None


class Fitting:
    """The panel's device must be active throughout.

    With ``ahead``, the one fold starts after the last date: it trains on every known label.
    """

    def __init__(self, panel: Panel, settings: Settings, *, ahead: bool = False) -> None:
        self.panel, self._settings, self._scoring = panel, settings, not ahead
        settings.schedule.folds(panel.dates + ahead)  # refuses too short a history at once
        self._schedule = _in_row_dates(settings.schedule, panel)
        self._space = panel.column_space(standardize=settings.standardize)
        self._returns, self._ranks = panel.rows.returns_and_labels(settings.horizon)
        values, known = panel.labels(self._returns, self._ranks)
        rows, calendar, self._dates = panel.rows, len(panel.inputs.bars.dates), panel.dates
        if ahead:
            stop = int(rows.dates.searchsorted(calendar - settings.horizon))
            if known is not None:
                known = np.where((known >= 0) & (known < calendar), 0, -1)
                stop = int(
                    rows.bounds.searchsorted(np.flatnonzero(known == 0).max(initial=0), "right")
                )
            self._schedule = replace(self._schedule, min_train=stop + self._schedule.purge)
            self._dates = self._schedule.min_train + 1
        elif self._schedule.purge < settings.schedule.purge:
            purged = (rows.dates + settings.schedule.purge).repeat(np.diff(rows.bounds))
            known = purged if known is None else np.where(known < 0, -1, np.maximum(known, purged))
        self.folds = self._schedule.folds(self._dates)
        self.labels = Labels(values, rows.bounds)
        if known is not None:
            self.labels = Labels.when_known(values, rows, known, self._schedule.purge)

    def fit(
        self, recipes: Sequence[Recipe], progress: Callable[[int, int], None]
    ) -> Iterator[Fitted]:
        """Lazily: the linear ones first, which share their moments and decompositions."""
        panel = self.panel
        if linear := [recipe for recipe in recipes if recipe.is_linear]:
            sets = self._sets(any(recipe.penalty.alpha is None for recipe in linear))
            fits = fit_linear(panel.device, self._space, sets, len(self.folds), linear, progress)
            for recipe, models in zip(linear, fits, strict=True):
                weights, scores = models.arrays.pop("basis_weights"), None
                if self._scoring:
                    intercepts = models.arrays["intercept"]
                    scores = panel.neutral(panel.scores(self.folds, weights, intercepts))
                yield Fitted(recipe, models, scores)
        for recipe in recipes:
            if not recipe.is_linear:
                yield self._fit_regressors(recipe, progress)

    def by_date(self, scores: Array, quantiles: int = 0) -> tuple[pd.DataFrame, Floats, Floats]:
        """``evaluate_dates`` on forward returns; and on how many labels each date's error is."""
        device, bars, rows = self.panel.device, self.panel.inputs.bars, self.panel.rows
        first = self._schedule.min_train
        bounds, scored = rows.bounds[first:] - rows.bounds[first], slice(*rows.bounds[[first, -1]])
        labelled = int(rows.dates[first:].searchsorted(len(bars.dates) - self._settings.horizon))
        ranks, returns = self._ranks[scored], self._returns[scored]
        table, means = evaluate_dates(device, scores, ranks, returns, bounds, labelled, quantiles)
        table.index, counts = bars.dates[rows.dates[first:]], np.diff(bounds).astype(np.float64)
        if self.labels.values is not self._ranks:
            errors = device.get((scores - self.labels.values[scored]) ** 2)
            totals, counts = np.add.reduceat([np.nan_to_num(errors), errors >= 0], bounds[:-1], 1)
            known = (counts > 0) & (
                table["mse"].notna() | isinstance(self.panel.inputs.label, OwnLabel)
            )
            table["mse"] = totals / np.where(known, counts, np.nan)
        return table, means, counts

    def training_moments(self, fold: int) -> Moments:
        return next(self.panel.block_moments(self.labels, [self.folds[fold].train]))

    def latest_model(self, fitted: Fitted) -> Model | None:
        """The last fold's, if it can be put as arrays."""
        inputs, arrays, fold = self.panel.inputs, fitted.models.arrays, self.folds[-1]
        predictor: Predictor | None
        if fitted.last:
            reduction, predictor = fitted.last.reduction, fitted.last.predictor()
        else:
            names = ("column_weights", "intercept")
            weights, intercept = (self.panel.device.get(arrays[name][-1:]) for name in names)
            reduction = Reduction(weights.T, np.zeros(1), np.ones(1))
            predictor = linear_predictor(1.0, intercept)
        if predictor is None:
            return None
        positions = self.panel.rows.dates
        known = positions[fold.test.start] - 1 if self._scoring else -1
        places = [positions[fold.train.start], positions[fold.train.stop - 1], known]
        dates = map(spell, inputs.bars.dates[places])
        training = dict(zip(("start", "end", "known"), dates, strict=True))
        return Model(
            self._settings.as_arguments() | inputs.arguments | inputs.conditions(),
            training | {"rows": self.labels.count(fold.train)},
            reduction,
            predictor,
            None if isinstance(fitted.recipe.model, str) else fitted.recipe.model,
        )

    def _sets(self, validating: bool) -> Iterator[TrainingSet]:
        trains = [fold.train for fold in self.folds]
        inner = map(self._schedule.validation, trains) if validating else ()
        spans = [span for fold in inner for span in (fold.train, fold.test)]
        self.panel.check_labelled(self.labels, trains + spans)
        moments = partial(self.panel.block_moments, self.labels)
        return training_sets(moments, self._schedule, self._dates, validating=validating)

    def _fit_regressors(self, recipe: Recipe, progress: Callable[[int, int], None]) -> Fitted:
        panel, models, scores = self.panel, FoldModels(len(self.folds)), []
        centred = self._settings.standardize
        for fold, (moments, *_) in zip(self.folds, self._sets(False), strict=True):
            progress(models.done, len(self.folds))
            fitted = fit_regressor(
                panel, self._space, self.labels, recipe, fold.train, moments, centred=centred
            )
            models.add(panel.device.xp, fitted.statistics, moments)
            if self._scoring:
                tested = panel.rows.between(fold.test)
                scores.append(fitted.predict(panel, np.arange(tested.start, tested.stop)))
        progress(models.done, len(self.folds))
        whole = panel.neutral(panel.device.put(np.concatenate(scores))) if scores else None
        return Fitted(recipe, models, whole, fitted)


def _in_row_dates(schedule: Schedule, panel: Panel) -> Schedule:
    """Monthly rows on a daily calendar need a purge of one of their own dates, not of twenty.

    Their spacing is read before the first test date. Rows that later come closer wait their turn.
    """
    early = panel.rows.dates[: schedule.min_train]
    gap = int(np.diff(early).min()) if len(early) > 1 and not panel.inputs.grid else 1
    purge = schedule.purge // gap
    return Schedule.of(purge, schedule.min_train, schedule.step, purge, schedule.window)
