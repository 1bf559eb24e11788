"""The fold engine: moments by block, running totals, a fit for each fold, and scores.

It knows numbered dates, labels and a source of moments. It does not know what the features are.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hpfin.device import Device
from hpfin.models import ColumnSpace, Components, LinearFits, Moments, regress, window_totals
from hpfin.validation import Fold
from hpfin.walkforward.settings import Settings
from hpfin_kernels.dispatch import Array


class MomentSource(Protocol):
    """Feature rows in order of date, as a basis and the matrix that mixes it into columns."""

    @property
    def dates(self) -> int:
        """How many dates have rows. They are numbered from 0."""

    def column_space(self, *, standardize: bool) -> ColumnSpace: ...

    def block_moments(self, labels: Array, blocks: Sequence[range]) -> Iterator[Moments]:
        """The moments of basis and label on each block of dates, lazily and in order."""

    def scores(self, folds: Sequence[Fold], weights: Array, intercepts: Array) -> Array:
        """Each row of the folds' test dates, times its fold's weights on the basis."""


@dataclass(frozen=True)
class FittedFolds:
    """What is kept of the models: a few vectors a fold, so that daily refits stay small."""

    folds: list[Fold]
    scores: Array
    """On the device."""
    column_weights: NDArray[np.float64]
    statistics: dict[str, NDArray[np.float64]]


def run_folds(
    device: Device,
    source: MomentSource,
    labels: Array,
    settings: Settings,
    progress: Callable[[int, int], None],
) -> FittedFolds:
    """Fit every fold on its training dates alone, and score its test dates."""
    xp, folds = device.xp, settings.schedule.folds(source.dates)
    space = source.column_space(standardize=settings.standardize)

    def fit(batch: list[Moments]) -> dict[str, Array]:
        components, fits = _fit(space, batch, settings)
        total = components.total_variance
        return {
            "basis_weights": fits.basis_weights,
            "column_weights": fits.column_weights,
            "components": (components.variances > 0).sum(axis=1),
            "explained_variance": components.variances.sum(axis=1)
            / xp.where(total > 0, total, np.nan),
            "nonzero": (fits.coefficients != 0).sum(axis=1),
            "largest_covariance": xp.abs(components.label_covariances).max(axis=1),
            "intercept": fits.intercept,
            "train_mse": fits.mean_squared_error,
        }

    training_sets = _training_sets(source, labels, settings, folds)
    batches = iter(lambda: list(islice(training_sets, _batch_size(device, space))), [])
    kept: dict[str, Array] = {}
    done = 0
    progress(done, len(folds))
    for batch in device.map(fit, batches):
        rows = slice(done, done + len(batch["intercept"]))
        for name, values in batch.items():
            if name not in kept:
                kept[name] = xp.empty((len(folds), *values.shape[1:]), dtype=values.dtype)
            kept[name][rows] = values
        done = rows.stop
        progress(done, len(folds))

    scores = source.scores(folds, kept.pop("basis_weights"), kept["intercept"])
    statistics = {name: device.get(values) for name, values in kept.items()}
    return FittedFolds(folds, scores, statistics.pop("column_weights"), statistics)


def refit_fold(
    source: MomentSource, labels: Array, settings: Settings, fold: Fold
) -> tuple[Components, LinearFits]:
    """One fold's whole decomposition, which ``run_folds`` does not keep."""
    space = source.column_space(standardize=settings.standardize)
    return _fit(space, list(source.block_moments(labels, [fold.train])), settings)


def _training_sets(
    source: MomentSource, labels: Array, settings: Settings, folds: list[Fold]
) -> Iterator[Moments]:
    blocks = settings.schedule.blocks(source.dates)
    starting = {block.start: number for number, block in enumerate(blocks)}
    stopping = {block.stop: number + 1 for number, block in enumerate(blocks)}
    windows = [range(starting[fold.train.start], stopping[fold.train.stop]) for fold in folds]
    return window_totals(source.block_moments(labels, blocks), windows)


def _fit(
    space: ColumnSpace, sets: list[Moments], settings: Settings
) -> tuple[Components, LinearFits]:
    components = space.components(sets, settings.components)
    return components, regress(components, [rows.count for rows in sets], settings.penalty)


def _batch_size(device: Device, space: ColumnSpace) -> int:
    # Standardising holds a scaled copy of the mixing matrix for each fold of a batch.
    return int(max(1, min(device.grain, 2**24 // space.mixing.size)))
