"""Folds for models that need rows. They get component scores, and the grid is never built."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from hpfin.catalogue import estimator, place
from hpfin.errors import InputError
from hpfin.models import ColumnSpace, Moments, axis_signs
from hpfin.models.predictors import Predictor, as_arrays
from hpfin.walkforward.engine import component_statistics
from hpfin.walkforward.labels import Labels
from hpfin.walkforward.own_features import Floats, Positions
from hpfin.walkforward.panel import Panel
from hpfin.walkforward.settings import Recipe
from hpfin_kernels.dispatch import Array
from hpfin_kernels.threads import thread_count, thread_map

_CELLS_PER_PREDICTION = 1 << 20
_ROWS_SAMPLED = 20_000


@dataclass(frozen=True)
class Reduction:
    """A model's inputs are (columns @ ``projection`` - ``centre``) / ``scale``. On the host."""

    projection: Floats | None
    """None leaves the columns as they are."""
    centre: Floats
    scale: Floats

    def inputs(self, panel: Panel, slots: Positions) -> Floats:
        device, mixing = panel.device, panel.column_space(standardize=False).mixing
        onto = mixing if self.projection is None else mixing @ device.put(self.projection)
        centre, scale, table = device.put(self.centre), device.put(self.scale), panel.table
        plain = self.projection is None and panel.inputs.grid is None
        out, done = np.empty((len(slots), len(centre))), 0

        def reduce(part: Positions) -> Floats:
            basis = table.basis(part)
            return device.get(((basis if plain else basis @ onto) - centre) / scale)

        for block in device.map(reduce, table.parts(slots)):
            out[done : done + len(block)], done = block, done + len(block)
        return out


@dataclass(frozen=True)
class FittedRegressor:
    reduction: Reduction
    model: Any
    statistics: dict[str, Array]
    sample: Floats
    """Some of its training inputs."""
    ours: bool
    """Whether it is from the catalogue, and so known to predict safely on several threads."""

    def predict(self, panel: Panel, slots: Positions) -> Floats:
        found: list[Floats] = []
        rows = max(256, _CELLS_PER_PREDICTION // len(self.reduction.centre))
        for first in range(0, len(slots), 8 * rows):
            inputs = self.reduction.inputs(panel, slots[first : first + 8 * rows])
            parts = np.array_split(inputs, -(-len(inputs) // rows))
            found += (thread_map if self.ours else map)(self.predicted, parts)
        return np.concatenate(found)

    def predicted(self, inputs: Floats) -> Floats:
        with _refusals(self.model, "could not predict"):
            scores = np.asarray(self.model.predict(inputs), dtype=np.float64)
        if scores.size != len(inputs) or not np.isfinite(scores).all():
            raise InputError(f"{type(self.model).__name__} must predict one finite number a row.")
        return scores.ravel()

    def predictor(self) -> Predictor | None:
        return as_arrays(self.model, self.sample[:: -(-len(self.sample) // 500)])


def fit_regressor(
    panel: Panel,
    space: ColumnSpace,
    labels: Labels,
    recipe: Recipe,
    dates: range,
    moments: Moments,
    *,
    centred: bool,
) -> FittedRegressor:
    """On some training dates, whose ``moments`` are given. Columns are raw unless ``centred``."""
    device, slots = panel.device, labels.slots(dates)
    reduction, statistics = _reduction(panel, space, moments, recipe.components, centred)
    inputs, targets = reduction.inputs(panel, slots), device.get(labels.values[device.put(slots)])
    stride = -(-len(slots) // _ROWS_SAMPLED)
    sample, sampled = inputs[::stride].copy(), targets[::stride].copy()
    model = estimator(recipe.model, recipe.params, len(slots), recipe.seed, device)
    with threadpool_limits(thread_count(), "blas"), _refusals(model, "could not be fitted"):
        model.fit(inputs, targets)
    if ours := isinstance(recipe.model, str):
        # A forest's threads would add its trees up in any order, and so break ties.
        place(model, "cpu", 1)
    fitted = FittedRegressor(reduction, model, statistics, sample, ours)
    errors = (fitted.predicted(sample) - sampled) ** 2
    statistics["train_mse"] = device.put(errors.mean(keepdims=True))
    return fitted


@contextmanager
def _refusals(model: Any, failure: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{type(model).__name__} {failure}: {error}") from error


def _reduction(
    panel: Panel, space: ColumnSpace, moments: Moments, count: int | None, centred: bool
) -> tuple[Reduction, dict[str, Array]]:
    device, xp = panel.device, panel.device.xp
    mean = moments.mean[:-1] @ space.mixing
    if count is None:
        reduction = Reduction(None, device.get(mean * centred), device.get(space.scale(moments)))
        return reduction, {"components": xp.full(1, len(mean)), "explained_variance": xp.ones(1)}
    components = space.components([moments], count)
    kept = max(1, int((components.variances > 0).sum()))
    loadings = components.loadings()[0, :kept]
    projection = (loadings * axis_signs(loadings)[:, None] / components.scale).T
    reduction = Reduction(device.get(projection), device.get(mean @ projection), np.ones(kept))
    return reduction, component_statistics(components, xp)
