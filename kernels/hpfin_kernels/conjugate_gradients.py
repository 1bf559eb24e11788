"""The inner loop where H is too large to form, and is known only by its products.

Sweeps or proximal steps find the signs of the coefficients. Conjugate gradients then solve for
their values, losing little to the few dominant factors that make the others crawl.
"""

from collections.abc import Callable

from hpfin_kernels.dispatch import Array, namespace

_MOST_CYCLES, _MOST_STEPS, _MOST_TRIALS = 12, 500, 6


def descend_by_products(
    times_hessian: Callable[[Array], Array],
    find_signs: Callable[[Array, Array, int], Array] | None,
    diagonal: Array,
    penalty: tuple[Array, Array],
    coefs: Array,
    pulls: Array,
    reduction: float,
) -> Array:
    """Lower the objective that ``coordinate_descent.py`` states, for one row.

    ``find_signs`` takes coefficients, their pulls and an effort. Without an L1 penalty it is None.
    """
    xp, (l1, l2) = namespace(coefs), penalty
    inverse = 1 / xp.where(diagonal + l2 > 0, diagonal + l2, xp.inf)

    def slopes() -> Array:
        """The way down, from the present coefficients."""
        held = xp.where(coefs == 0, xp.minimum(xp.maximum(pulls, -l1), l1), l1 * xp.sign(coefs))
        return pulls - held - l2 * coefs

    goal = reduction**2 * xp.sum(slopes() ** 2 * inverse)
    if find_signs is None:
        return coefs + _solve(times_hessian, inverse, l2, slopes(), goal)
    for cycle in range(1, _MOST_CYCLES + 1):
        moves = find_signs(coefs, pulls, cycle) - coefs
        coefs, pulls = coefs + moves, pulls - times_hessian(moves)
        down = slopes()
        if xp.sum(down**2 * inverse) <= goal:
            break
        # While zeros still want to move, the present signs are not worth a close solution.
        unsettled = xp.sum(down**2 * inverse * (coefs == 0))
        step = _solve(
            times_hessian, inverse * (coefs != 0), l2, down, xp.maximum(goal / 2, unsettled)
        )
        for _ in range(_MOST_TRIALS):
            moves = xp.where((coefs * (coefs + step) < 0) & (l1 > 0), -coefs, step)
            bent = times_hessian(moves)
            if xp.sum(moves * (2 * down - bent - l2 * moves)) >= 0:
                coefs, pulls = coefs + moves, pulls - bent
                break
            step = step / 4
        if xp.sum(slopes() ** 2 * inverse) <= goal:
            break
    return coefs


def _solve(
    times_hessian: Callable[[Array], Array], inverse: Array, l2: Array, slopes: Array, goal: Array
) -> Array:
    """The Newton step, on the coefficients whose preconditioner ``inverse`` is not 0."""
    xp, direction = namespace(slopes), slopes * inverse
    step, size = xp.zeros_like(slopes), xp.sum(slopes * direction)
    for _ in range(_MOST_STEPS):
        if size <= goal:
            break
        bent = times_hessian(direction) + l2 * direction
        bend = xp.sum(direction * bent)
        # On collinear columns there may be no curvature, and the step ends only at some zero.
        if not bend > 1e-10 * size:
            break
        step, slopes = step + size / bend * direction, slopes - size / bend * bent
        before, size = size, xp.sum(slopes * slopes * inverse)
        direction = slopes * inverse + size / before * direction
    return step
