"""How well classes were told apart."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import auc, roc_curve

from hpfin.errors import InputError

Floats = NDArray[np.float64]


def confusion_matrix(actual: NDArray[Any], predicted: NDArray[Any], count: int) -> NDArray[Any]:
    """Actual x predicted, of classes numbered from 0."""
    return np.bincount(actual * count + predicted, minlength=count**2).reshape(count, count)


def confusion_metrics(confusion: ArrayLike) -> dict[str, float]:
    """Accuracy, precision, recall and F1, from counts of actual x predicted classes.

    With two classes they are the second's, so the matrix is [[TN, FP], [FN, TP]]. With more, they
    are means over the classes. A ratio of 0 to 0 is 0.
    """
    counts = np.asarray(confusion, np.float64)
    if counts.ndim != 2 or len(counts) != counts.shape[1] or len(counts) < 2:
        raise InputError(f"A confusion matrix is square, but this one's shape is {counts.shape}.")
    right, actual, called = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    totals = np.array([called, actual, (called + actual) / 2])
    ratios = np.divide(right, totals, out=np.zeros_like(totals), where=totals > 0)
    means = ratios[:, judged(len(counts))].mean(axis=1).tolist()
    accuracy = float(right.sum() / (counts.sum() or 1))
    return {"accuracy": accuracy} | dict(zip(("precision", "recall", "f1"), means, strict=True))


def judged(count: int) -> range:
    """The classes that have figures of their own."""
    return range(count == 2, count)


def roc_curves(actual: NDArray[Any], probabilities: Floats, classes: Any) -> pd.DataFrame:
    """Of each judged class against the rest: ``false_positive_rate`` and ``true_positive_rate``."""
    names = ["false_positive_rate", "true_positive_rate"]
    curves = {
        classes[code]: pd.DataFrame(
            np.transpose(roc_curve(actual == code, probabilities[:, code])[:2]), columns=names
        )
        for code in judged(len(classes))
    }
    return pd.DataFrame(pd.concat(curves, names=["class", "point"]))


def mean_auc(curves: pd.DataFrame) -> float:
    return float(np.mean([auc(*own.to_numpy().T) for _, own in curves.groupby("class")]))


def log_loss(actual: NDArray[Any], log_probabilities: Floats) -> float:
    return float(-log_probabilities[np.arange(len(actual)), actual].mean())
