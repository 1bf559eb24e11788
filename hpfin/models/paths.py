"""Penalised models for a whole range of penalties at once. These need no scikit-learn."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hpfin.arrays import numbers, on_host
from hpfin.errors import InputError, flag, real_number, whole_number
from hpfin.models.solver import Problem, Solutions, Solver
from hpfin.models.training import Training, check_labels, class_numbers, weights_of
from hpfin_kernels.dispatch import Array, namespace

TOL, MAX_ITER = 1e-8, 200
ALPHAS, ALPHA_RANGE = 100, 1e-3

_MOST_ALPHAS = 100_000


@dataclass(frozen=True, eq=False)
class Path:
    """Arrays of the caller's kind, whose last axis follows ``alphas``.

    It unpacks as scikit-learn's result does: ``alphas, coefs, dual_gaps = lasso_path(X, y)``.
    """

    alphas: Any
    """Largest first."""
    coefs: Any
    """Columns x alphas; for three classes or more, classes x columns x alphas."""
    dual_gaps: Any
    """How far above its minimum each objective can be, at most."""
    intercepts: Any

    def __iter__(self) -> Iterator[Any]:
        return iter((self.alphas, self.coefs, self.dual_gaps))


def lasso_path(
    X: Any,
    y: Any,
    *,
    alphas: int | ArrayLike | None = ALPHAS,
    eps: float = ALPHA_RANGE,
    l1_ratio: float = 1.0,
    fit_intercept: bool = False,
    penalty_weights: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    device: str = "auto",
) -> Path:
    """``Lasso``, or with ``l1_ratio`` below 1 ``ElasticNet``, at many values of alpha.

    ``alphas`` is the values, or a count of them, spaced evenly in logs from the least that keeps
    no coefficient down to ``eps`` times that. As in scikit-learn's function of this name, there is
    no intercept unless it is asked for. The other settings are ``ElasticNet``'s.
    """
    check_labels(X, y, sample_weight, penalty_weights)
    data = Training(
        X, y, sample_weight, intercept=flag("fit_intercept", fit_intercept), device=device
    )
    return _path(data, make_solver(data, l1_ratio, penalty_weights, tol, max_iter), alphas, eps)


def logistic_path(
    X: Any,
    y: Any,
    *,
    alphas: int | ArrayLike | None = ALPHAS,
    eps: float = ALPHA_RANGE,
    l1_ratio: float = 0.5,
    fit_intercept: bool = True,
    penalty_weights: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    device: str = "auto",
) -> Path:
    """``LogisticElasticNet`` at many values of alpha, given as for ``lasso_path``.

    Classes are in sorted order. With two, the coefficients are those of the second.
    """
    check_labels(X, y, sample_weight, penalty_weights)
    classes, codes = class_numbers(y, sample_weight)
    intercept = flag("fit_intercept", fit_intercept)
    data = Training(
        X, codes, sample_weight, classes=len(classes), intercept=intercept, device=device
    )
    return _path(data, make_solver(data, l1_ratio, penalty_weights, tol, max_iter), alphas, eps)


def make_solver(
    data: Training, l1_ratio: object, penalty_weights: object, tol: object, max_iter: object
) -> Solver:
    """Check a user's settings."""
    weights = 1.0 if penalty_weights is None else penalty_weights
    return Solver(
        real_number("l1_ratio", l1_ratio, 0, 1),
        weights_of("penalty_weights", weights, data.width, "columns"),
        real_number("tol", tol, 0),
        whole_number("max_iter", max_iter, 1),
    )


def alpha_values(
    name: str, alphas: object, eps: object, solver: Solver, problem: Problem[Any]
) -> NDArray[np.float64]:
    """From a count or from the values themselves, largest first."""
    if isinstance(alphas, Integral):
        if (count := whole_number(name, alphas, 1)) > _MOST_ALPHAS:
            raise InputError(f"{name} must be at most {_MOST_ALPHAS:,}, not {count:,}.")
        largest = solver.largest_alpha(problem) or 1.0  # else no alpha keeps anything
        return np.geomspace(largest, largest * real_number("eps", eps, 1e-15, 1), count)
    values = on_host(numbers(name, alphas, 1)).astype(np.float64)
    if not (np.isfinite(values).all() and values.min() >= 0):
        raise InputError(f"{name} must be finite numbers of 0 or more.")
    return np.sort(values)[::-1].copy()


def gather_solutions(data: Training, solver: Solver, parts: Iterable[Solutions]) -> Solutions:
    """As one, in the device's own arrays."""
    parts = list(parts)
    xp = namespace(parts[0].coefs)

    def joined(name: str) -> Array:
        return data.device.from_solver(xp.concat([getattr(part, name) for part in parts]))

    coefs, intercepts = joined("coefs"), joined("intercepts")
    if data.outputs > 1:
        # Adding the same to every class changes no probability, so what is unpenalised is centred.
        intercepts -= intercepts.mean(axis=1, keepdims=True)
        coefs -= coefs.mean(axis=1, keepdims=True) * data.device.put(solver.weights == 0)
    return Solutions(coefs + 0.0, intercepts, joined("gaps"), parts[-1].rounds)


def _path(data: Training, solver: Solver, alphas: object, eps: object) -> Path:
    with data.device.active(large_products=True):
        problem = data.problem()
        values = alpha_values("alphas", ALPHAS if alphas is None else alphas, eps, solver, problem)
        found = gather_solutions(data, solver, solver.path(problem, values))
        outputs = 0 if data.outputs == 1 else slice(None)
        coefs, intercepts = found.coefs.transpose(1, 2, 0)[outputs], found.intercepts.T[outputs]
    return Path(*(data.kind.give(a, data.dtype) for a in (values, coefs, found.gaps, intercepts)))
