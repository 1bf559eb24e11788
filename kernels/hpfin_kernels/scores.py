"""Scoring: a fold's linear model is a short filter over each symbol's increments."""

import numpy as np

from hpfin_kernels.dispatch import (
    Array,
    CudaDriver,
    cpu_driver,
    cuda,
    namespace,
    on_cpu,
    shared,
    unsigned,
)
from hpfin_kernels.threads import for_segments

TAP_GROUP = 8
"""Taps come in groups of this many; pad the last with zero weights."""

_TILE = 512


def filter_scores(
    increments: Array,
    taps: Array,
    filters: Array,
    folds: Array,
    date_ids: Array,
    runs: Array,
    slots: Array,
    rows: range,
) -> Array:
    """Score the bars in ``runs``, whose slots fill ``rows``.

    A tap is a row ``(field, lag)``. A row of ``filters`` has a weight for each tap and then the
    intercept; ``folds`` gives the row for each date. Equal inputs give exactly equal scores,
    wherever they lie, so that ties stay ties.
    """
    out = namespace(increments).empty(len(rows))
    reach = taps[:, 0] * increments.shape[1] - taps[:, 1]
    args = (increments.ravel(), reach, filters, folds, date_ids, runs, slots, rows.start, out)
    if on_cpu(increments):
        bounds = np.concatenate(([0], np.cumsum(runs[:, 1] - runs[:, 0])))
        for_segments(lambda first, stop: _scores_cpu(first, stop, np.empty(_TILE), *args), bounds)
    else:
        _scores_cuda.on_blocks(len(runs), *args)
    return out


@shared
def _eight(values: Array, at: int) -> tuple[Array, ...]:
    return (
        values[at],
        values[at + 1],
        values[at + 2],
        values[at + 3],
        values[at + 4],
        values[at + 5],
        values[at + 6],
        values[at + 7],
    )


@shared
def _apply_taps(series: Array, reach: tuple[int, ...], w: tuple[float, ...], bar: int) -> Array:
    total = w[0] * series[unsigned(bar + reach[0])]
    total += w[1] * series[unsigned(bar + reach[1])]
    total += w[2] * series[unsigned(bar + reach[2])]
    total += w[3] * series[unsigned(bar + reach[3])]
    total += w[4] * series[unsigned(bar + reach[4])]
    total += w[5] * series[unsigned(bar + reach[5])]
    total += w[6] * series[unsigned(bar + reach[6])]
    total += w[7] * series[unsigned(bar + reach[7])]
    return total


@cpu_driver("contract")
def _scores_cpu(
    first_run: int,
    stop_run: int,
    tile: Array,
    series: Array,
    reach: Array,
    filters: Array,
    folds: Array,
    date_ids: Array,
    runs: Array,
    slots: Array,
    first_slot: int,
    out: Array,
) -> None:
    for run in range(first_run, stop_run):
        first = runs[run, 0]
        while first < runs[run, 1]:
            fold, size, most = folds[date_ids[first]], 1, min(len(tile), runs[run, 1] - first)
            while size < most and folds[unsigned(date_ids[unsigned(first + size)])] == fold:
                size += 1
            weights = filters[fold]
            for step in range(size):
                tile[step] = weights[len(reach)]
            for tap in range(0, len(reach), TAP_GROUP):
                group_reach, group_weights = _eight(reach, tap), _eight(weights, tap)
                for step in range(size):
                    tile[step] += _apply_taps(series, group_reach, group_weights, first + step)
            for step in range(size):
                out[unsigned(slots[unsigned(first + step)] - first_slot)] = tile[step]
            first += size


@CudaDriver
def _scores_cuda(
    series: Array,
    reach: Array,
    filters: Array,
    folds: Array,
    date_ids: Array,
    runs: Array,
    slots: Array,
    first_slot: int,
    out: Array,
) -> None:
    for run in range(cuda.blockIdx.x, len(runs), cuda.gridDim.x):
        for bar in range(runs[run, 0] + cuda.threadIdx.x, runs[run, 1], cuda.blockDim.x):
            weights = filters[folds[date_ids[bar]]]
            score = weights[len(reach)]
            for tap in range(0, len(reach), TAP_GROUP):
                score += _apply_taps(series, _eight(reach, tap), _eight(weights, tap), bar)
            out[slots[bar] - first_slot] = score
