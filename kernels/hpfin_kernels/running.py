"""Running counts and totals, from which any window of events is a difference."""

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
    """``cumsum`` is several times slower, and holds the GIL."""
    if columns == 1:
        total = 0.0
        for cell in range(len(values)):
            total += values[cell]
            out[cell + 1] = total
        return
    for cell in range(len(values)):
        out[unsigned(cell + columns)] = out[cell] + values[cell]
