"""A classifier's penalty and thresholds, chosen on its validation part."""

from collections.abc import Generator, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.ndimage import uniform_filter1d
from scipy.special import expit

from hpfin.models.estimator import log_softmax
from hpfin.models.paths import MAX_ITER, alpha_values, gather_solutions, make_solver
from hpfin.models.training import Training
from hpfin.text.metrics import Floats, confusion_matrix, confusion_metrics, judged, log_loss
from hpfin.text.statistics import presence

_ALPHAS, _ALPHA_RANGE, _TOL = 25, 1e-3, 1e-6
_WELL_PAST = 1.05
_LOG_ODDS = np.arange(-50, 51) / 10
# A few hundred rows make a jagged curve, whose highest point is mostly luck.
_SMOOTHED_POINTS = 11
_LEAST_SPREAD = 1e-3


class Sample(NamedTuple):
    matrix: sparse.csr_array
    codes: NDArray[np.int64]


class Weights(NamedTuple):
    coefs: Floats
    """Classes x terms; for two classes, only the second's."""
    intercepts: Floats

    def log_probabilities(self, matrix: sparse.csr_array) -> Floats:
        return np.asarray(log_softmax(matrix @ self.coefs.T + self.intercepts))


def fit_path(
    sample: Sample, alphas: Any, l1_ratio: float, adaptive: bool, device: str
) -> Generator[tuple[float, Weights], None, None]:
    """Lazily, largest alpha first; None is a range of them. It holds the device until closed."""
    data = Training(
        *sample, None, classes=int(sample.codes.max()) + 1, intercept=True, device=device
    )
    penalties = _penalty_weights(sample) if adaptive else None
    solver, active = make_solver(data, l1_ratio, penalties, _TOL, MAX_ITER), data.device.active
    with active(large_products=True):
        problem = data.problem()
        values = alpha_values("alpha", alphas or _ALPHAS, _ALPHA_RANGE, solver, problem)
        for alpha, part in zip(values, solver.path(problem, values), strict=True):
            found = gather_solutions(data, solver, [part])
            yield (
                float(alpha),
                Weights(*(data.device.get(own[0]) for own in (found.coefs, found.intercepts))),
            )


def choose_penalty(
    path: Iterable[tuple[float, Weights]], samples: dict[str, Sample]
) -> tuple[float, Weights, pd.DataFrame]:
    """That of the least validation loss; and by alpha, the terms kept and each sample's figures.

    The path is left once it is well past its best, since the smallest penalties take longest.
    """
    rows, best = {}, None
    for alpha, weights in path:
        row: dict[str, float] = {"terms": int(weights.coefs.any(axis=0).sum())}
        for name, (matrix, codes) in samples.items():
            logs = weights.log_probabilities(matrix)
            row[f"{name}_loss"] = log_loss(codes, logs)
            row[f"{name}_accuracy"] = float((logs.argmax(axis=1) == codes).mean())
        rows[alpha] = row
        if best is None or row["validation_loss"] < rows[best[0]]["validation_loss"]:
            best = alpha, weights
        elif row["validation_loss"] > _WELL_PAST * rows[best[0]]["validation_loss"]:
            break
    assert best is not None
    return *best, pd.DataFrame.from_dict(rows, orient="index").rename_axis("alpha")


def choose_thresholds(
    logs: Floats, codes: NDArray[np.int64], classes: Any, criterion: str
) -> tuple[Floats, pd.DataFrame]:
    """For each class, as log odds; and the figures at every one tried, on (class, threshold).

    With more than two, the commonest class stays at even odds, and the others move in turn.
    """
    count, curves = len(classes), {}
    chosen, fixed = np.zeros(count), 0 if count == 2 else np.bincount(codes).argmax()
    for code in (own for own in judged(count) if own != fixed):
        rivals = logs - chosen
        rivals[:, code] = -np.inf
        margins, others = logs[:, code] - rivals.max(axis=1), rivals.argmax(axis=1)
        tables = (
            confusion_matrix(codes, np.where(margins > at, code, others), count) for at in _LOG_ODDS
        )
        curve = pd.DataFrame(list(map(confusion_metrics, tables)), expit(_LOG_ODDS))
        smooth = uniform_filter1d(curve[criterion].to_numpy(), _SMOOTHED_POINTS, mode="nearest")
        best = _LOG_ODDS[smooth >= smooth.max() - 1e-12]
        chosen[code], curves[classes[code]] = best[np.abs(best).argmin()], curve
    return chosen, pd.concat(curves, names=["class", "threshold"])


def _penalty_weights(sample: Sample) -> Floats:
    """1 over the widest log ratio of a term's rates in two classes, as naive Bayes has them."""
    rates = presence(*sample) + 1.0
    spreads = np.ptp(np.log(rates / rates.sum(axis=1, keepdims=True)), axis=0)
    return np.asarray(1 / (spreads + _LEAST_SPREAD))
