"""The solvers' inner loop on the CPU. ``proximal.py`` is its twin for a GPU.

From a start b0, both loops lower

    (b - b0)' H (b - b0) / 2 - pulls' (b - b0) + sum(l1 |b| + l2 b^2 / 2)

until the largest move of a coordinate, in units of its curvature, has shrunk by ``reduction``.
They judge nothing else: the caller measures the duality gap, and calls again if it must.
"""

import math

import numpy as np

from hpfin_kernels.dispatch import Array, cpu_driver, shared, unsigned

DAMPING = 1e-12
"""Added to the diagonal, as a share of it, so that collinear columns can be factored."""

# A call returns this often, so that Ctrl-C is heard and the gap is measured.
_MOST_SWEEPS = 100


def sweep_gram(
    gram: Array, l1: Array, l2: Array, start: Array, pulls: Array, reduction: Array, chained: bool
) -> Array:
    """H is ``gram``, and each row of the others is a problem. A reduction of 1 skips its row.

    Coordinate descent finds the non-zero coefficients quickly, but crawls among correlated ones.
    So once it has spent what a Cholesky factor of theirs would cost, it solves for them exactly.
    The factor is updated, not rebuilt, from one row to the next. Rows are in order of falling
    penalty. If ``chained``, each starts from the solution before it.
    """
    size, coefs = len(gram), start.copy()
    factor = (
        np.empty((size, size)),
        np.empty(size, dtype=np.int64),
        np.zeros(size, dtype=np.bool_),
    )
    _gram_cpu(gram, l1, l2, coefs, pulls.copy(), reduction, chained, factor, np.empty((3, size)))
    return coefs


def sweep_columns(
    columns: Array,
    curvature: tuple[Array, Array],
    diagonal: Array,
    penalty: tuple[Array, Array],
    start: Array,
    pulls: Array,
    sweeps: int,
) -> Array:
    """Plain sweeps. H comes from the CSR matrix ``columns``, X', and is never formed.

    Coefficients are outputs x columns. For ``curvature`` (a, v), each outputs x rows, row i adds
    (diag(a_i) - v_i v_i') x_i x_i' to H. Where there is no such term, v has no outputs.
    """
    coefs = start.copy()
    matrix = (columns.data, columns.indices, columns.indptr.astype(np.int64))
    moves = (np.zeros_like(curvature[0]), np.zeros(columns.shape[1]))
    _columns_cpu(matrix, *curvature, diagonal, *penalty, coefs, pulls, sweeps, *moves)
    return coefs


@shared
def _move(coef: float, pull: float, curvature: float, l1: float, l2: float) -> float:
    """To the minimum along one coordinate."""
    if curvature + l2 <= 0:
        return -coef
    free = pull + curvature * coef
    return (free - min(max(free, -l1), l1)) / (curvature + l2) - coef


@shared
def _add_scaled(target: Array, scale: float, source: Array, first: int, stop: int) -> None:
    for at in range(first, stop):
        target[unsigned(at)] += scale * source[unsigned(at)]


@shared
def _sweep(
    gram: Array, l1: Array, l2: Array, coefs: Array, pulls: Array, is_member: Array
) -> tuple[float, int, int]:
    """The largest squared move, the support's size, and by how many it is not the members."""
    largest, support, changes = 0.0, 0, 0
    for column in range(len(gram)):
        curvature = gram[column, column]
        move = _move(coefs[column], pulls[column], curvature, l1[column], l2[column])
        if move != 0:
            coefs[column] += move
            _add_scaled(pulls, -move, gram[column], 0, len(gram))
            largest = max(largest, move * move * curvature)
        support += coefs[column] != 0
        changes += (coefs[column] != 0) != is_member[column]
    return largest, support, changes


@shared
def _forward_solve(upper: Array, size: int, values: Array) -> None:
    """In place, with the transpose of the triangle."""
    for row in range(size):
        values[row] /= upper[row, row]
        _add_scaled(values, -values[row], upper[row], row + 1, size)


@shared
def _back_solve(upper: Array, size: int, values: Array) -> None:
    for row in range(size - 1, -1, -1):
        total = 0.0
        for at in range(row + 1, size):
            total += upper[row, unsigned(at)] * values[unsigned(at)]
        values[row] = (values[row] - total) / upper[row, row]


@shared
def _join(
    factor: tuple[Array, ...], size: int, gram: Array, column: int, l2: float, scratch: Array
) -> None:
    """Give the factor, of ``size`` members, one more."""
    upper, members, is_member = factor
    for place in range(size):
        scratch[place] = gram[column, members[place]]
    _forward_solve(upper, size, scratch)
    damping = DAMPING * (gram[column, column] + l2)
    pivot = gram[column, column] + l2 + damping
    for place in range(size):
        upper[place, size] = scratch[place]
        pivot -= scratch[place] * scratch[place]
    upper[size, size] = math.sqrt(max(pivot, damping))
    members[size], is_member[column] = column, True


@shared
def _leave(factor: tuple[Array, ...], size: int, place: int) -> None:
    """Delete a member's column, and rotate the factor back into a triangle."""
    upper, members, is_member = factor
    is_member[members[place]] = False
    for row in range(size):
        cells = upper[row]
        for at in range(max(place, row - 1), size - 1):
            cells[unsigned(at)] = cells[unsigned(at + 1)]
    for row in range(place, size - 1):
        members[row] = members[row + 1]
        above, below = upper[row], upper[row + 1]
        length = math.hypot(above[row], below[row])
        cosine, sine = above[row] / length, below[row] / length
        for at in range(row, size - 1):
            x, y = above[unsigned(at)], below[unsigned(at)]
            above[unsigned(at)], below[unsigned(at)] = cosine * x + sine * y, cosine * y - sine * x


@shared
def _solve_support(
    factor: tuple[Array, ...], size: int, l1: Array, slopes: Array, coefs: Array, step: Array
) -> int:
    """Newton steps on the members. One that reaches zero ends the step there, and leaves."""
    upper, members, _ = factor
    while True:
        for place in range(size):
            step[place] = slopes[members[place]]
        _forward_solve(upper, size, step)
        _back_solve(upper, size, step)
        length, leaving = 1.0, -1
        for place in range(size):
            coef = coefs[members[place]]
            crosses = coef * step[place] <= 0 and abs(step[place]) * length > abs(coef)
            if crosses and l1[members[place]] > 0:
                length, leaving = abs(coef / step[place]), place
        for place in range(size):
            coefs[members[place]] += length * step[place]
            slopes[members[place]] *= 1 - length
        if leaving < 0:
            return size
        coefs[members[leaving]] = 0.0
        _leave(factor, size, leaving)
        size -= 1


@shared
def _newton(
    factor: tuple[Array, ...],
    size: int,
    gram: Array,
    penalty: tuple[Array, Array],
    coefs: Array,
    pulls: Array,
    scratch: Array,
) -> int:
    """Make the non-zero coefficients the factor's members, and solve for them."""
    (l1, l2), (_, members, is_member) = penalty, factor
    before, slopes, step = scratch[0], scratch[1], scratch[2]
    for place in range(size - 1, -1, -1):
        if coefs[members[place]] == 0:
            _leave(factor, size, place)
            size -= 1
    for column, coef in enumerate(coefs):
        before[column] = coef
        slopes[column] = pulls[column] - l2[column] * coef - math.copysign(l1[column], coef)
        if coef != 0 and not is_member[column]:
            _join(factor, size, gram, column, l2[column], step)
            size += 1
    size = _solve_support(factor, size, l1, slopes, coefs, step)
    for column, coef in enumerate(coefs):
        if coef != before[column]:
            _add_scaled(pulls, before[column] - coef, gram[column], 0, len(gram))
    return size


@cpu_driver("contract", "reassoc")
def _gram_cpu(
    gram: Array,
    l1: Array,
    l2: Array,
    all_coefs: Array,
    all_pulls: Array,
    reduction: Array,
    chained: bool,
    factor: tuple[Array, ...],
    scratch: Array,
) -> None:
    width, is_member = len(gram), factor[2]
    # Work is counted in multiply-adds: that of sweeps since the last Newton step, and that lost
    # to a factor which holds an earlier row's L2 penalty. That is larger, so steps still descend.
    size, factored, spent, lost = 0, 0, 0.0, 0.0
    for row in range(len(all_coefs)):
        if reduction[row] >= 1:
            continue
        coefs, pulls, stale = all_coefs[row], all_pulls[row], False
        for at in range(width):
            if chained and row:
                coefs[at], pulls[at] = all_coefs[row - 1, at], all_pulls[row - 1, at]
            stale |= l2[row, at] != l2[factored, at]

        goal, exact = 0.0, False
        for sweep in range(_MOST_SWEEPS + width):
            largest, support, changes = _sweep(gram, l1[row], l2[row], coefs, pulls, is_member)
            if sweep == 0:
                goal = largest * reduction[row] ** 2
            if largest <= goal or (exact and changes == 0):
                break
            spent += support * width
            lost += 3 * support * width * (stale and changes == 0)
            if lost > size**3 / 3 or size == 0:
                size, factored, stale, lost, changes = 0, row, False, 0.0, support
                is_member[:] = False
            exact = False
            if spent >= changes * (support**2 + support * size + size**2) / 6:
                size = _newton(factor, size, gram, (l1[row], l2[row]), coefs, pulls, scratch)
                spent, exact = 0.0, not stale


@cpu_driver("contract", "reassoc")
def _columns_cpu(
    matrix: tuple[Array, Array, Array],
    own: Array,
    cross: Array,
    diagonal: Array,
    l1: Array,
    l2: Array,
    coefs: Array,
    pulls: Array,
    sweeps: int,
    own_moves: Array,
    cross_moves: Array,
) -> None:
    values, rows, bounds = matrix
    for _ in range(sweeps):
        for output in range(len(coefs)):
            weights, moves = own[output], own_moves[output]
            for column in range(coefs.shape[1]):
                at = output, column
                cells, pull = range(bounds[column], bounds[column + 1]), pulls[at]
                for cell in cells:
                    pull -= values[unsigned(cell)] * moves[unsigned(rows[unsigned(cell)])]
                if len(cross):
                    for cell in cells:
                        row = unsigned(rows[unsigned(cell)])
                        pull += values[unsigned(cell)] * cross[output, row] * cross_moves[row]
                move = _move(coefs[at], pull, diagonal[at], l1[at], l2[at])
                if move == 0:
                    continue
                coefs[at] += move
                for cell in cells:
                    row, change = unsigned(rows[unsigned(cell)]), move * values[unsigned(cell)]
                    moves[row] += change * weights[row]
                    if len(cross):
                        cross_moves[row] += change * cross[output, row]
