"""The fold engine: moments by block, running totals, and linear models for each fold.

It knows numbered dates and a source of moments. It does not know what the features are.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, tee
from typing import Any, NamedTuple

import numpy as np

from hpfin.device import Device
from hpfin.models import (
    ColumnSpace,
    Components,
    LinearFits,
    Moments,
    OnColumns,
    OnComponents,
    Regressions,
    validated_strengths,
    window_totals,
)
from hpfin.validation import Fold, Schedule
from hpfin.walkforward.settings import Recipe
from hpfin_kernels.dispatch import Array

BlockMoments = Callable[[Sequence[range]], Iterator[Moments]]
"""The moments of basis and label on each block of dates, lazily and in order."""


class TrainingSet(NamedTuple):
    rows: Moments
    inner: Moments | None = None
    held_out: Moments | None = None
    """With ``inner``, the two sides of the fold's own validation."""


@dataclass
class FoldModels:
    """What is kept of the models: a few vectors a fold, so that daily refits stay small."""

    count: int
    arrays: dict[str, Array] = field(default_factory=dict)
    """On the device, with a row a fold."""
    done: int = 0
    last: Moments | None = None
    """Of the last fold's training rows."""

    def add(self, xp: Any, batch: dict[str, Array], last: Moments) -> None:
        rows = slice(self.done, self.done + len(batch["components"]))
        for name, values in batch.items():
            if name not in self.arrays:
                self.arrays[name] = xp.empty((self.count, *values.shape[1:]), dtype=values.dtype)
            self.arrays[name][rows] = values
        self.done, self.last = rows.stop, last


def training_sets(
    moments: BlockMoments, schedule: Schedule, dates: int, *, validating: bool = False
) -> Iterator[TrainingSet]:
    """Of each fold of so many dates. Every row is read once."""
    spans = [[fold.train for fold in schedule.folds(dates)]]
    if validating:
        inner: list[Fold] = list(map(schedule.validation, spans[0]))
        spans += [[fold.train for fold in inner], [fold.test for fold in inner]]
    blocks = schedule.blocks(dates, validating=validating)
    starting = {block.start: number for number, block in enumerate(blocks)}
    stopping = {block.stop: number + 1 for number, block in enumerate(blocks)}
    streams = tee(moments(blocks), len(spans)) if validating else [moments(blocks)]
    totals = (
        window_totals(stream, [range(starting[span.start], stopping[span.stop]) for span in own])
        for stream, own in zip(streams, spans, strict=True)
    )
    return (TrainingSet(*parts) for parts in zip(*totals, strict=True))


def fit_linear(
    device: Device,
    space: ColumnSpace,
    sets: Iterator[TrainingSet],
    count: int,
    recipes: Sequence[Recipe],
    progress: Callable[[int, int], None],
) -> list[FoldModels]:
    """Each recipe on each of ``count`` training sets, which are decomposed once for all.

    Weights on the columns are kept only for a lone recipe.
    """
    most = max(recipe.components or 0 for recipe in recipes)

    def fit(batch: list[TrainingSet]) -> tuple[list[dict[str, Array]], Moments]:
        rows, inner, held_out = ([own for own in side if own] for side in zip(*batch, strict=True))
        whole, part = _Sets(device, space, rows, most), _Sets(device, space, inner, most)
        fitted = [_fit(own, whole, part, held_out, len(recipes) == 1) for own in recipes]
        return fitted, rows[-1]

    on_columns = any(recipe.components is None for recipe in recipes)
    size = 1 if on_columns else _batch_size(device, space)
    kept = [FoldModels(count) for _ in recipes]
    progress(0, count)
    for fitted, last in device.map(fit, iter(lambda: list(islice(sets, size)), [])):
        for models, batch in zip(kept, fitted, strict=True):
            models.add(device.xp, batch, last)
        progress(kept[0].done, count)
    return kept


def component_statistics(components: Components, xp: Any) -> dict[str, Array]:
    total = xp.where(components.total_variance > 0, components.total_variance, np.nan)
    return {
        "components": (components.variances > 0).sum(axis=1),
        "explained_variance": components.variances.sum(axis=1) / total,
    }


class _Sets:
    """Training sets, and the work on them that recipes share."""

    def __init__(self, device: Device, space: ColumnSpace, rows: list[Moments], most: int) -> None:
        self.rows, self.xp = rows, device.xp
        self._device, self._space, self._columns = device, space, list[OnColumns]()
        self._components = space.components(rows, most) if rows and most else None

    def regressions(self, count: int | None) -> tuple[Regressions, dict[str, Array]]:
        """On so many components, or on the columns; and what that keeps of them."""
        if count and self._components:
            components = self._components.first(count)
            return OnComponents(components), component_statistics(components, self.xp)
        self._columns = self._columns or [OnColumns(self._device, self._space, self.rows)]
        varying = (self._columns[0].variances > 0).sum(axis=1)
        whole = self.xp.ones(len(self.rows))
        return self._columns[0], {"components": varying, "explained_variance": whole}


def _fit(
    recipe: Recipe, whole: _Sets, inner: _Sets, held_out: list[Moments], with_columns: bool
) -> dict[str, Array]:
    xp, penalty = whole.xp, recipe.penalty
    if penalty.alpha is None:
        tried, _ = inner.regressions(recipe.components)
        strengths = validated_strengths(tried, held_out, penalty.l1_share)
    else:
        strengths = xp.asarray([[penalty.strength(rows.count)] for rows in whole.rows])
    sets, statistics = whole.regressions(recipe.components)
    fits = LinearFits.of(sets, strengths, penalty.l1_share)
    scales = xp.asarray([penalty.alpha_per_strength(rows.count) for rows in whole.rows])
    statistics |= {
        "basis_weights": fits.weights[:, 0],
        "intercept": fits.intercepts[:, 0],
        "alpha": strengths[:, 0] * scales,
        "nonzero": (fits.coefficients[:, 0] != 0).sum(axis=1),
        "alpha_max": abs(sets.label_covariances).max(axis=1) / (penalty.l1_share or np.nan),
    }
    if with_columns:
        statistics["column_weights"] = sets.on_columns(fits.coefficients)[:, 0]
        statistics["train_mse"] = fits.errors(whole.rows)[:, 0]
    return statistics


def _batch_size(device: Device, space: ColumnSpace) -> int:
    # Standardising holds a scaled copy of the mixing matrix for each fold of a batch.
    return int(max(1, min(device.grain, 2**24 // space.mixing.size)))
