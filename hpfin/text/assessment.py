"""What a sentiment classifier's training found."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.errors import one_of
from hpfin.models.estimator import by_class
from hpfin.text.metrics import (
    Floats,
    confusion_matrix,
    confusion_metrics,
    log_loss,
    mean_auc,
    roc_curves,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """The training and validation parts are judged before any refit, and the test part after it."""

    metrics: pd.DataFrame
    """A row a part: rows, accuracy, precision, recall, f1, auc and log_loss."""
    confusion: pd.DataFrame
    """On (part, actual), with a column for each predicted class."""
    roc: pd.DataFrame
    """On (part, class, point)."""
    penalties: pd.DataFrame
    """By alpha: the terms kept, and the loss and accuracy in training and validation."""
    thresholds: pd.DataFrame
    """On (class, threshold): the validation part's accuracy, precision, recall and f1."""
    weights: pd.DataFrame
    """Terms x classes, for the terms that count, heaviest first."""
    rows: pd.DataFrame
    """For each document: its part, its label, and what was predicted."""
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return f"Assessment({self.summary['verdict'][0]})"

    def _repr_html_(self) -> str:
        return self.metrics.to_html()

    def plot(self, kind: str = "roc") -> "Figure":
        """One of roc, threshold, penalty, words and cloud."""
        from hpfin import plots

        figures = {
            "roc": lambda: plots.roc(self.roc),
            "threshold": lambda: plots.threshold_curves(self.thresholds, self.summary),
            "penalty": lambda: plots.penalty_curves(self.penalties, self.summary["alpha"]),
            "words": lambda: plots.word_bars(self.leanings, "Weight, in log odds"),
            "cloud": lambda: plots.word_cloud(self.leanings),
        }
        return figures[one_of("kind", kind, figures)]()

    @property
    def leanings(self) -> pd.DataFrame:
        """For each term of ``weights``, the ``side`` that it favours, and by what ``weight``."""
        weights, classes = by_class(self.weights.to_numpy()), self.summary["classes"]
        sides = pd.Categorical.from_codes(weights.argmax(axis=1), classes)
        return pd.DataFrame({"side": sides, "weight": np.ptp(weights, axis=1)}, self.weights.index)


def judge(
    parts: dict[str, tuple[NDArray[Any], NDArray[Any], Floats]], classes: Any
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Metrics, confusion and ROC, from each part's classes, predictions and log probabilities."""
    metrics, confusions, curves = {}, {}, {}
    for name, (actual, predicted, logs) in parts.items():
        counts = confusion_matrix(actual, predicted, len(classes))
        curves[name] = roc_curves(actual, logs, classes)
        confusions[name] = pd.DataFrame(counts, classes, pd.Index(classes, name="predicted"))
        scores = {"auc": mean_auc(curves[name]), "log_loss": log_loss(actual, logs)}
        metrics[name] = {"rows": len(actual), **confusion_metrics(counts), **scores}
    return (
        pd.DataFrame.from_dict(metrics, orient="index").rename_axis("part"),
        pd.concat(confusions, names=["part", "actual"]),
        pd.concat(curves, names=["part"]),
    )


def verdict(metrics: pd.DataFrame, confusion: pd.DataFrame) -> list[str]:
    part = metrics.index[-1]
    own, usual = metrics.iloc[-1], confusion.loc["train"].to_numpy().sum(axis=1).argmax()
    guess = confusion.loc[part].to_numpy()[usual].sum() / own["rows"]
    lines = [
        f"On {own['rows']:,.0f} {part} rows, accuracy is {own['accuracy']:.1%}, F1 {own['f1']:.3f} "
        f"and AUC {own['auc']:.3f}.",
        f"Always to guess {str(confusion.columns[usual])!r} would be right on {guess:.1%}.",
    ]
    return lines + ["The model was chosen on those rows, which flatters it."] * (part != "test")


def describe_check(check: dict[str, Any]) -> list[str]:
    counts = ", ".join(f"{name!r} {count:,}" for name, count in check["labels"].items())
    lines = [f"{check['documents']:,} documents: {counts}."]
    if repeated := check["documents"] - check["groups"]:
        lines.append(f"{repeated:,} repeat another, and went to the same part as it.")
    if check["conflicts"]:
        lines.append(f"Repeated texts with more than one label: {check['conflicts']:,}.")
    lines += [f"Left out, {why}: {count:,}." for why, count in check["left_out"].items() if count]
    return lines
