"""Least squares within each date, for what exposures leave unexplained. It runs on the host."""

import numpy as np

from hpfin_kernels.dispatch import Array, cpu_driver, shared
from hpfin_kernels.threads import for_segments

# What is left of a column that others explain is rounding, below this share of its squares.
_EXPLAINED = 1e-20


def neutralized(values: Array, numeric: Array, groups: Array, sizes: Array, bounds: Array) -> Array:
    """The residual of a regression with an intercept, plus the date's mean. NaN stays NaN.

    ``numeric`` is exposures x rows, where NaN stands for the date's mean. Row c of ``groups``
    numbers categories below ``sizes[c]``. The first is absorbed, so it should be the largest.
    """
    out, most = values.copy(), int(np.diff(bounds).max())
    width = len(numeric) + int(sizes[1:].sum()) + 1

    def share(first: int, stop: int) -> None:
        scratch = np.empty(most, np.int64), np.empty((width, most)), np.empty((2, sizes[0]))
        _residuals_cpu(first, stop, numeric, groups, sizes, bounds, *scratch, out)

    for_segments(share, bounds)
    return out


@shared
def _dot(left: Array, right: Array) -> float:
    total = 0.0
    for at in range(len(left)):
        total += left[at] * right[at]
    return total


@shared
def _centre(source: Array, rows: Array, column: Array) -> float:
    """About the first value, so that a constant leaves exact zeros. Returns the mean."""
    origin, total, count = np.nan, 0.0, 0
    for row in rows:
        if np.isfinite(source[row]):
            origin = origin if count else source[row]
            total, count = total + (source[row] - origin), count + 1
    for at in range(len(rows)):
        value = source[rows[at]]
        column[at] = value - origin - total / count if np.isfinite(value) else 0.0
    return origin + total / count


@shared
def _project_out(column: Array, earlier: Array, groups: Array, rows: Array, sums: Array) -> float:
    """Remove the groups' means and ``earlier`` unit vectors. Returns the squares left, or 0."""
    before = _dot(column, column)
    if before == 0:
        return 0.0
    for group in range(sums.shape[1]):
        sums[0, group] = sums[1, group] = 0.0
    for at in range(len(rows)):
        sums[0, groups[rows[at]]] += column[at]
        sums[1, groups[rows[at]]] += 1
    for at in range(len(rows)):
        column[at] -= sums[0, groups[rows[at]]] / sums[1, groups[rows[at]]]
    for other in range(len(earlier)):
        unit = earlier[other, : len(rows)]
        length = _dot(column, unit)
        for at in range(len(rows)):
            column[at] -= length * unit[at]
    after = _dot(column, column)
    return after if after > _EXPLAINED * before else 0.0


@cpu_driver()
def _residuals_cpu(
    first: int,
    stop: int,
    numeric: Array,
    groups: Array,
    sizes: Array,
    bounds: Array,
    known: Array,
    basis: Array,
    sums: Array,
    out: Array,
) -> None:
    for date in range(first, stop):
        count = rank = 0
        for row in range(bounds[date], bounds[date + 1]):
            known[count] = row
            count += not np.isnan(out[row])
        rows, kind, level = known[:count], 1, 0
        for exposure in range(len(basis) - 1):
            column = basis[rank, :count]
            if exposure < len(numeric):
                _centre(numeric[exposure], rows, column)
            else:
                for at in range(count):
                    column[at] = groups[kind, rows[at]] == level
                kind, level = (kind + 1, 0) if level + 1 == sizes[kind] else (kind, level + 1)
            squares = _project_out(column, basis[:rank], groups[0], rows, sums)
            if squares > 0:
                for at in range(count):
                    column[at] /= np.sqrt(squares)
                rank += 1
        column = basis[rank, :count]
        mean = _centre(out, rows, column)
        left = _project_out(column, basis[:rank], groups[0], rows, sums)
        for at in range(count):
            out[rows[at]] = mean + column[at] if left > 0 else mean
