"""Pearson's correlation within each date."""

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

_LANES = 64


def date_correlations(left: Array, right: Array, bounds: Array) -> Array:
    """Over rows ``bounds[d]`` to ``bounds[d + 1]``. NaN where either side is constant."""
    xp, dates = namespace(left), len(bounds) - 1
    if on_cpu(left):
        sums = np.empty((dates, 5))
        for_segments(_moments_cpu, bounds, left, right, bounds, sums)
    else:
        sums = xp.empty((dates, _LANES, 5))
        _moments_cuda.on_threads(dates * _LANES, left, right, bounds, sums)
        sums = sums.sum(axis=1)
    a, b, count = sums[:, 0], sums[:, 1], xp.maximum(xp.diff(bounds), 1)
    squares = (sums[:, 2] - a * a / count) * (sums[:, 3] - b * b / count)
    product = sums[:, 4] - a * b / count
    return xp.clip(product / xp.sqrt(xp.where(squares > 0, squares, np.nan)), -1.0, 1.0)


@shared
def _sum_rows(
    left: Array, right: Array, first: int, stop: int, lane: int, lanes: int, out: Array
) -> None:
    """About the date's first row, so that a large mean cancels nothing."""
    sum_a = sum_b = square_a = square_b = product = 0.0
    for step in range((stop - first - lane + lanes - 1) // lanes):
        row = unsigned(first + lane + step * lanes)
        a, b = left[row] - left[unsigned(first)], right[row] - right[unsigned(first)]
        sum_a, sum_b, product = sum_a + a, sum_b + b, product + a * b
        square_a, square_b = square_a + a * a, square_b + b * b
    out[0], out[1], out[2], out[3], out[4] = sum_a, sum_b, square_a, square_b, product


@cpu_driver("contract")
def _moments_cpu(
    first: int, stop: int, left: Array, right: Array, bounds: Array, sums: Array
) -> None:
    for date in range(first, stop):
        _sum_rows(left, right, bounds[date], bounds[date + 1], 0, 1, sums[date])


@CudaDriver
def _moments_cuda(left: Array, right: Array, bounds: Array, sums: Array) -> None:
    for item in range(cuda.grid(1), len(sums) * _LANES, cuda.gridsize(1)):
        date, lane = item // _LANES, item % _LANES
        _sum_rows(left, right, bounds[date], bounds[date + 1], lane, _LANES, sums[date, lane])
