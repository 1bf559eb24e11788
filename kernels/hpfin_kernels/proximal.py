"""The solvers' inner loop in whole-array steps: PyTorch on a GPU, or NumPy where H is too large.

It lowers the objective that ``coordinate_descent.py`` states, for a problem in each row, so a
whole path of penalties advances with one matrix product a step.
"""

from collections.abc import Callable

from hpfin_kernels.coordinate_descent import DAMPING, sweep_gram
from hpfin_kernels.dispatch import Array, namespace, on_cpu

_POWER_STEPS = 12
# Reading a result stalls a GPU's queue, so progress is looked at only this often.
_STEPS_PER_LOOK = 10
# An exact solve costs about this many steps, but serves one row where a step serves all.
_STEPS_PER_SOLVE = 100
_MOST_STEPS = 2_000
_MOST_SOLVES = 20


def descend_gram(
    gram: Array, l1: Array, l2: Array, start: Array, pulls: Array, reduction: Array, chained: bool
) -> Array:
    """``sweep_gram``, on whichever device holds the arrays."""
    if on_cpu(gram):
        return sweep_gram(gram, l1, l2, start, pulls, reduction, chained)
    xp, coefs = namespace(gram), start + 0.0
    (rows,) = xp.nonzero(reduction < 1)
    l1, l2, start, pulls = l1[rows], l2[rows], start[rows], pulls[rows]
    steps = min(_STEPS_PER_SOLVE * len(rows), _MOST_STEPS)

    def times_gram(moves: Array) -> Array:
        return moves @ gram

    metric = step_metric(times_gram, gram.diagonal())
    found, unsettled = accelerate(
        times_gram, metric, (l1, l2), start, pulls, reduction[rows], steps
    )
    pulls = pulls - times_gram(found - start)
    for row in xp.nonzero(unsettled)[0].tolist():
        _solve_support(gram, l1[row], l2[row], found[row], pulls[row])
    coefs[rows] = found
    return coefs


def accelerate(
    times_hessian: Callable[[Array], Array],
    metric: Array,
    penalty: tuple[Array, Array],
    start: Array,
    pulls: Array,
    reduction: Array | float,
    steps: int,
) -> tuple[Array, Array]:
    """FISTA in a ``step_metric``, with momentum dropped whenever it points uphill.

    Returns the coefficients, and which rows did not reach their reduction in these steps.
    """
    xp, (l1, l2) = namespace(start), penalty
    shrink = 1 / (metric + l2)
    coefs, ahead, age = start, start, xp.zeros_like(start[:, :1])
    for step in range(steps):
        free = metric * ahead + pulls - times_hessian(ahead - start)
        found = (free - xp.minimum(xp.maximum(free, -l1), l1)) * shrink
        move, advance = found - ahead, found - coefs
        downhill = xp.sum(metric * move * advance, axis=1, keepdims=True) > 0
        age = (age + 1) * downhill
        coefs, ahead = found, found + advance * (age / (age + 3))
        if step % _STEPS_PER_LOOK == 0:
            largest = xp.max(metric * move * move, axis=1)
            if step == 0:
                goal = largest * reduction**2
            if xp.all(largest <= goal):
                break
    return coefs, largest > goal


def step_metric(times_hessian: Callable[[Array], Array], diagonal: Array) -> Array:
    """A multiple of H's diagonal that bounds H. It has a margin, since it is found from below."""
    xp = namespace(diagonal)
    root = xp.where(diagonal > 0, diagonal, 1.0) ** 0.5
    # Any fixed vector without a pattern will do.
    vector = xp.cos(xp.cumulative_sum(xp.ones_like(diagonal)) ** 2)[None]
    for _ in range(_POWER_STEPS):
        vector = vector / xp.clip(xp.linalg.vector_norm(vector), 1e-300, None)
        vector = times_hessian(vector / root) / root
    return 1.2 * xp.clip(xp.linalg.vector_norm(vector), 1.0, None) * root**2


def _solve_support(gram: Array, l1: Array, l2: Array, coefs: Array, pulls: Array) -> None:
    """In place, Newton steps on the non-zero coefficients. Those that reach zero stay there."""
    xp = namespace(gram)
    for _ in range(_MOST_SOLVES):
        (at,) = xp.nonzero(coefs)
        if len(at) == 0:
            return
        old, block = coefs[at], gram[at][:, at]
        ridge = l2[at] + DAMPING * (block.diagonal() + l2[at])
        block = block + ridge * xp.eye(len(at), dtype=gram.dtype, device=gram.device)
        slopes = pulls[at] - l2[at] * old - l1[at] * xp.sign(old)
        root = block.diagonal() ** 0.5
        step = xp.linalg.solve(block / root / root[:, None], slopes / root) / root
        room = xp.where((old * step < 0) & (l1[at] > 0), -old / step, xp.inf)
        # Stopping at the first zero always descends, but going on past others often does better.
        lengths = xp.clip(xp.concat((xp.sort(room)[:64], xp.ones_like(room[:1]))), None, 1.0)[
            :, None
        ]
        moves = xp.where(room <= lengths, -old, lengths * step)
        best = xp.argmax(xp.sum(moves * (slopes - moves @ block / 2), axis=1))
        coefs[at] = old + moves[best]
        pulls -= moves[best] @ gram[at]
        if xp.min(room) >= 1:
            return
