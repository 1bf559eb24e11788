"""Running counts and totals, from which any window of events is a difference.

A GPU uses CuPy's scans and searches. NumPy's are several times slower than these loops.
"""

import numpy as np

from hpfin_kernels.dispatch import Array, cpu_driver, namespace, on_cpu, unsigned


def count_up_to(values: Array, keys: Array) -> Array:
    """For each key, how many of the values are at most that. Both are of one type, and sorted."""
    xp = namespace(values)
    if not on_cpu(values):
        return xp.searchsorted(values, keys, side="right").astype(np.int64, copy=False)
    out = np.empty(len(keys), np.int64)
    _count_cpu(values, keys, out)
    return out


@cpu_driver()
def _count_cpu(values: Array, keys: Array, out: Array) -> None:
    count = 0
    for row in range(len(keys)):
        while count < len(values) and values[unsigned(count)] <= keys[row]:
            count += 1
        out[row] = count


def runs_of(one: Array, other: Array) -> tuple[Array, Array]:
    """Each row's run of rows that are equal in both columns, from 1; and each run's first row."""
    xp = namespace(one)
    if on_cpu(one):
        runs, heads = np.empty(len(one), np.int32), np.empty(len(one) + 1, np.int64)
        return runs, heads[: _runs_cpu(one, other, runs, heads)]
    starts = xp.ones(len(one), dtype=np.bool_)
    starts[1:] = (one[1:] != one[:-1]) | (other[1:] != other[:-1])
    return xp.cumsum(starts, dtype=np.int32), xp.flatnonzero(starts)


@cpu_driver()
def _runs_cpu(one: Array, other: Array, runs: Array, heads: Array) -> int:
    count = 0
    for row in range(len(one)):
        before = unsigned(max(row - 1, 0))
        heads[unsigned(count)] = row  # kept only if the count moves on, which spares a branch
        count += (row == 0) | (one[row] != one[before]) | (other[row] != other[before])
        runs[row] = count
    return count


def running_totals(values: Array) -> Array:
    """Row ``n`` is the sum of the first ``n`` rows, in float64."""
    xp = namespace(values)
    out = xp.empty((len(values) + 1, *values.shape[1:]))
    out[0] = 0
    if on_cpu(values):
        columns = out[:1].size
        _totals_cpu(values.astype(np.float64, copy=False).ravel(), columns, out.ravel())
    elif len(values):
        xp.cumsum(values, axis=0, dtype=np.float64, out=out[1:])
    return out


@cpu_driver()
def _totals_cpu(values: Array, columns: int, out: Array) -> None:
    if columns == 1:
        total = 0.0
        for cell in range(len(values)):
            total += values[cell]
            out[cell + 1] = total
        return
    for cell in range(len(values)):
        out[unsigned(cell + columns)] = out[cell] + values[cell]
