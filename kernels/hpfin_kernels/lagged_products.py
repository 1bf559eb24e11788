"""Each bar's increments and label times the increments of earlier bars, summed over runs.

This is the only part of the grid's moments that reads every bar; see ``toeplitz``.
"""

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

LABEL = 4
"""The label's row in the result. Rows before it belong to the fields."""

# Five series of this many bars stay in the CPU's first-level cache.
_TILE = 512


def lagged_products(increments: Array, labels: Array, runs: Array, window: int) -> Array:
    """Sums over the bars t of the runs, with the shape (5, fields x window + 2).

    Row f holds field f, and row ``LABEL`` the label, at t. Column g x window + b multiplies it by
    field g at t - b; the last two columns multiply it by the label at t and by 1.
    """
    xp, columns = namespace(increments), len(increments) * window + 2
    if on_cpu(increments):
        sums = np.zeros((columns, 5))
        _products_cpu(increments, labels, runs, window, sums)
    else:
        run_sums = xp.zeros((len(runs), columns, 5))
        _products_cuda.on_blocks(len(runs), increments, labels, runs, window, run_sums)
        sums = run_sums.sum(axis=0)
    return sums.T


@shared
def _field_rows(increments: Array) -> tuple[int, int, int]:
    """With fewer than four fields the last is repeated, so that one loop serves every case."""
    last = len(increments) - 1
    return unsigned(min(1, last)), unsigned(min(2, last)), unsigned(min(3, last))


@shared
def _add_lagged_pair(
    increments: Array, labels: Array, first: int, stop: int, window: int, left: int, sums: Array
) -> None:
    """Add to columns ``left`` and ``left + 1``: ten sums from seven loads fill the FMA units."""
    right = min(left + 1, len(increments) * window - 1)
    left_field, left_first = unsigned(left // window), first - left % window
    right_field, right_first = unsigned(right // window), first - right % window
    field1, field2, field3 = _field_rows(increments)
    l0 = l1 = l2 = l3 = l4 = r0 = r1 = r2 = r3 = r4 = 0.0
    for step in range(stop - first):
        bar = unsigned(first + step)
        a = increments[left_field, unsigned(left_first + step)]
        b = increments[right_field, unsigned(right_first + step)]
        x = increments[0, bar]
        l0, r0 = l0 + x * a, r0 + x * b
        x = increments[field1, bar]
        l1, r1 = l1 + x * a, r1 + x * b
        x = increments[field2, bar]
        l2, r2 = l2 + x * a, r2 + x * b
        x = increments[field3, bar]
        l3, r3 = l3 + x * a, r3 + x * b
        x = labels[bar]
        l4, r4 = l4 + x * a, r4 + x * b
    _add(sums, left, (l0, l1, l2, l3, l4))
    if right != left:
        _add(sums, right, (r0, r1, r2, r3, r4))


@shared
def _add_totals(increments: Array, labels: Array, first: int, stop: int, sums: Array) -> None:
    """Add to the last two columns. The fields' products with the label are in the label's row."""
    field1, field2, field3 = _field_rows(increments)
    s0 = s1 = s2 = s3 = s4 = square = 0.0
    for step in range(stop - first):
        bar = unsigned(first + step)
        s0, s1 = s0 + increments[0, bar], s1 + increments[field1, bar]
        s2, s3 = s2 + increments[field2, bar], s3 + increments[field3, bar]
        s4, square = s4 + labels[bar], square + labels[bar] * labels[bar]
    sums[len(sums) - 2, LABEL] += square
    _add(sums, len(sums) - 1, (s0, s1, s2, s3, s4))


@shared
def _add(sums: Array, column: int, values: tuple[float, ...]) -> None:
    sums[column, 0] += values[0]
    sums[column, 1] += values[1]
    sums[column, 2] += values[2]
    sums[column, 3] += values[3]
    sums[column, 4] += values[4]


@cpu_driver("contract", "reassoc")
def _products_cpu(increments: Array, labels: Array, runs: Array, window: int, sums: Array) -> None:
    for run in range(len(runs)):
        for first in range(runs[run, 0], runs[run, 1], _TILE):
            stop = min(first + _TILE, runs[run, 1])
            _add_totals(increments, labels, first, stop, sums)
            for left in range(0, len(sums) - 2, 2):
                _add_lagged_pair(increments, labels, first, stop, window, left, sums)


@CudaDriver
def _products_cuda(
    increments: Array, labels: Array, runs: Array, window: int, run_sums: Array
) -> None:
    # Each thread owns its columns of one run's sums, so there is nothing to synchronise.
    lagged = run_sums.shape[1] - 2
    for run in range(cuda.blockIdx.x, len(runs), cuda.gridDim.x):
        first, stop = runs[run, 0], runs[run, 1]
        for left in range(2 * cuda.threadIdx.x, lagged, 2 * cuda.blockDim.x):
            _add_lagged_pair(increments, labels, first, stop, window, left, run_sums[run])
        if cuda.threadIdx.x == cuda.blockDim.x - 1:
            _add_totals(increments, labels, first, stop, run_sums[run])
