"""One horizon's labels and folds on a panel, and any recipe's models and scores there."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from hpfin.io.dates import spell
from hpfin.models import Moments
from hpfin.models.predictors import Predictor, linear_predictor
from hpfin.validation import evaluate_dates
from hpfin.walkforward.engine import FoldModels, TrainingSet, fit_linear, training_sets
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
        self.panel, self._settings, self._dates = panel, settings, panel.dates + ahead
        self._schedule = settings.schedule
        if ahead:
            start = max(panel.dates, self._schedule.purge + 1)
            self._schedule = replace(self._schedule, min_train=start)
        self.folds = self._schedule.folds(self._dates)
        self._space = panel.column_space(standardize=settings.standardize)
        self._returns, self._ranks = panel.rows.returns_and_labels(settings.horizon)
        self.labels = panel.labels(self._returns, self._ranks, self._schedule.purge)
        self._scoring = not ahead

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

    def by_date(self, scores: Array, quantiles: int = 0) -> pd.DataFrame:
        """``evaluate_dates`` on forward returns; but the error is over the date's ``labels``."""
        device, bars, rows = self.panel.device, self.panel.inputs.bars, self.panel.rows
        first = self._schedule.min_train
        bounds, scored = rows.bounds[first:] - rows.bounds[first], slice(*rows.bounds[[first, -1]])
        labelled = int(rows.dates[first:].searchsorted(len(bars.dates) - self._settings.horizon))
        ranks, returns = self._ranks[scored], self._returns[scored]
        table = evaluate_dates(device, scores, ranks, returns, bounds, labelled, quantiles)
        table.insert(0, "labels", table["symbols"])
        if self.labels.values is not self._ranks:
            errors = device.get((scores - self.labels.values[scored]) ** 2)
            totals, counts = np.add.reduceat([np.nan_to_num(errors), errors >= 0], bounds[:-1], 1)
            known = (counts > 0) & (table["mse"].notna() | (self.labels.order is not None))
            table["mse"], table["labels"] = totals / np.where(known, counts, np.nan), counts
        return table.set_axis(bars.dates[rows.dates[first:]])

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
        places = [fold.train.start, fold.train.stop - 1, fold.test.start - 1]
        dates = map(spell, inputs.bars.dates[self.panel.rows.dates[places]])
        training = dict(zip(("start", "end", "known"), dates, strict=True))
        origin = inputs.bars.origin
        floors = {name: origin.get(name) for name in ("min_price", "min_dollar_volume")}
        floors["neutral_to_volatility"] = bool(inputs.exposures and inputs.exposures.volatility)
        return Model(
            self._settings.as_arguments() | inputs.arguments | floors,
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
