"""A classifier's penalty and thresholds, chosen on its validation part."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, log_softmax

from hpfin.models import logistic_path
from hpfin.text.metrics import Floats, confusion_matrix, confusion_metrics, judged, log_loss
from hpfin.text.statistics import presence

_ALPHAS, _ALPHA_RANGE, _TOL = 25, 1e-3, 1e-6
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
        scores = matrix @ self.coefs.T + self.intercepts
        by_class = np.c_[0 * scores, scores] if len(self.coefs) == 1 else scores
        return np.asarray(log_softmax(by_class, axis=1))


def fit_path(
    sample: Sample, alphas: Any, l1_ratio: float, adaptive: bool, device: str
) -> dict[float, Weights]:
    """For each alpha, largest first. None stands for a range of them."""
    path = logistic_path(
        *sample,
        alphas=_ALPHAS if alphas is None else alphas,
        eps=_ALPHA_RANGE,
        l1_ratio=l1_ratio,
        penalty_weights=_penalty_weights(sample) if adaptive else None,
        tol=_TOL,
        device=device,
    )
    coefs = path.coefs.reshape(-1, *path.coefs.shape[-2:]).astype(np.float64)
    intercepts = path.intercepts.reshape(len(coefs), -1).astype(np.float64)
    return {
        float(alpha): Weights(coefs[..., at].copy(), intercepts[:, at].copy())
        for at, alpha in enumerate(path.alphas)
    }


def penalty_curve(path: dict[float, Weights], samples: dict[str, Sample]) -> pd.DataFrame:
    """By alpha: the terms kept, and each sample's log loss and accuracy."""
    rows = {}
    for alpha, weights in path.items():
        row: dict[str, float] = {"terms": int(weights.coefs.any(axis=0).sum())}
        for name, (matrix, codes) in samples.items():
            logs = weights.log_probabilities(matrix)
            row[f"{name}_loss"] = log_loss(codes, logs)
            row[f"{name}_accuracy"] = float((logs.argmax(axis=1) == codes).mean())
        rows[alpha] = row
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("alpha")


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
