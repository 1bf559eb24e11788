"""Choosing a penalty by the loss on held-out rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import check_cv

from hpfin.arrays import Kind, on_host
from hpfin.errors import InputError
from hpfin.models.estimator import as_input_error
from hpfin.models.solver import Problem, Solver
from hpfin.models.training import Numbers, Training
from hpfin_kernels.dispatch import namespace


def split_rows(
    cv: Any, X: Any, y: Any, groups: Any, data: Training, classes: bool
) -> tuple[list[Numbers], list[float]]:
    """The training rows and then the test rows of each split; and the weight of its test rows."""
    count = data.count
    # Splitters want the host. Of X they need only its length, and any index.
    X = X if Kind.of(X).library == "numpy" else np.empty((count, 0))
    y, groups = (v if Kind.of(v).library == "numpy" else on_host(v) for v in (y, groups))
    with as_input_error():
        splits = list(check_cv(cv, y, classifier=classes).split(X, y, groups))
    if not splits:
        raise InputError("cv gave no splits. A generator of them can be used only once.")
    try:
        subsets = [
            np.arange(count)[on_host(rows)] for train, test in splits for rows in (train, test)
        ]
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"cv must give (train, test) positions among X's rows: {error}.") from None
    if min(map(len, subsets)) == 0:
        raise InputError("cv gave a split with no training rows, or no test rows.")
    kept, weights = [], []
    for train, test in zip(subsets[::2], subsets[1::2], strict=True):
        judges, weight = data.held_out(train, test)
        if weight:
            kept += [train, judges]
            weights.append(weight)
    if not kept:
        raise InputError("No split of cv tests a class that it trains on. Use other splits.")
    return kept, weights


def held_out_losses(
    data: Training, solver: Solver, problems: Iterator[Problem[Any]], alphas: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Alphas x splits. ``problems`` are each split's training rows and then its test rows."""
    losses = []
    for train, test in zip(problems, problems, strict=True):
        found = [test.loss(fit.coefs, fit.intercepts) for fit in solver.path(train, alphas)]
        losses.append(data.device.get(data.device.from_solver(namespace(found[0]).concat(found))))
    return np.stack(losses, axis=1)
