"""``SentimentClassifier``: L1 logistic regression on term counts."""

import json
import os
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hpfin.arrays import check_order
from hpfin.errors import InputError, flag, listed, one_of, real_number, whole_number
from hpfin.io.model_files import open_model, write_model
from hpfin.text.assessment import Assessment, judge, verdict
from hpfin.text.choosing import Sample, Weights, choose_penalty, choose_thresholds, fit_path
from hpfin.text.counter import TermCounter, takes_text
from hpfin.text.documents import one_batch
from hpfin.text.metrics import Floats, judged
from hpfin.text.splitting import PARTS, repeats, shares_of, split_rows
from hpfin.text.stored import counter_from, counter_state, plain_settings

COUNTING = {"weighting": "binary", "min_df": 2, "ngram_range": (1, 3)}
"""What the default counter sets beside the financial preset."""

_COMMAND = "sentiment"
_MOST_CLASSES = 100


class SentimentClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Tell labelled texts apart, for two classes or more.

    ``fit`` splits the rows, class by class, into training, validation and test parts. Terms come
    from the first alone. The second chooses the penalty, by log loss, and then the threshold. The
    third is only reported on.

    Parameters
    ----------
    counter
        A ``TermCounter``. By default the financial preset, with binary weights, terms of up to
        three words, and ``min_df=2``.
    alpha, l1_ratio
        As in ``LogisticElasticNet``: one penalty, a list to choose from, or ``"auto"``.
    adaptive
        Penalise a term less, the more its rate differs between the classes in training.
    threshold, criterion
        With two classes, the second is predicted where its probability is above the threshold.
        ``"auto"`` has the best validation ``"accuracy"`` or ``"f1"``.
    split, seed
        The parts' shares. The last may be 0.
    refit
        Once all is chosen, fit the weights again on the training and validation parts together.
    classes
        Use only the rows with these labels.

    Attributes
    ----------
    assessment_
        Figures for each part, the curves behind the choices, and the terms that weigh most.
    classes_, counter_, coef_, intercept_, alpha_
    thresholds_
        For each class: it is predicted if it has the highest ratio of probability to these odds.
    """

    def __init__(
        self,
        counter: TermCounter | None = None,
        *,
        alpha: float | Iterable[float] | str = "auto",
        l1_ratio: float = 1.0,
        adaptive: bool = True,
        threshold: float | str = "auto",
        criterion: str = "accuracy",
        split: Iterable[float] = (0.6, 0.2, 0.2),
        refit: bool = True,
        classes: Iterable[Any] | None = None,
        seed: int = 0,
        device: str = "auto",
    ) -> None:
        self.counter = counter
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.adaptive = adaptive
        self.threshold = threshold
        self.criterion = criterion
        self.split = split
        self.refit = refit
        self.classes = classes
        self.seed = seed
        self.device = device

    def __sklearn_tags__(self) -> Tags:
        return takes_text(super().__sklearn_tags__())

    def fit(self, documents: Any, y: Any, groups: Any = None) -> Self:
        """Rows without a label are left out. Each of ``groups`` goes whole to one part.

        By default a group is the texts that differ only in case, numbers, markup and punctuation.
        """
        shares, seed = shares_of(self.split), whole_number("seed", self.seed, 0)
        refit = flag("refit", self.refit)
        texts = one_batch(documents)
        labels = _by_row("y", y, documents, len(texts))
        used, left_out = self._usable(labels)
        codes, classes = _classes(labels[used])
        texts = texts.filter(used) if not used.all() else texts
        if groups is None:
            groups = repeats(texts)
        else:
            given = _by_row("groups", groups, documents, len(labels))[used]
            groups = pd.factorize(given, use_na_sentinel=False)[0]
        parts = split_rows(groups, codes, classes, shares, seed)

        counter = self._counter().fit(texts.filter(parts == 0), codes[parts == 0])
        matrix = counter.transform(texts).astype(np.float64)
        samples = {
            name: Sample(matrix[parts == place], codes[parts == place])
            for place, name in enumerate(PARTS[: parts.max() + 1])
        }
        with self._path(samples["train"], self.alpha) as path:
            alpha, weights, penalties = choose_penalty(path, {k: samples[k] for k in PARTS[:2]})
        logs = weights.log_probabilities(matrix)
        odds, thresholds = self._choose_thresholds(logs[parts == 1], codes[parts == 1], classes)
        if refit:
            with self._path(Sample(matrix[parts < 2], codes[parts < 2]), alpha) as path:
                _, weights = next(path)
            logs[parts == 2] = weights.log_probabilities(matrix[parts == 2])

        self.classes_, self.counter_, self.alpha_ = classes, counter, alpha
        (self.coef_, self.intercept_), self.thresholds_ = weights, expit(odds)
        predicted = self._decide(logs)
        by_part = {
            name: (codes[parts == place], predicted[parts == place], logs[parts == place])
            for place, name in enumerate(samples)
        }
        metrics, confusion, roc = judge(by_part, classes)
        rows = pd.DataFrame(
            {
                "part": np.array(PARTS)[parts],
                "label": classes[codes],
                "predicted": classes[predicted],
            },
            labels.index[used],
        )
        summary = self._summary(metrics, confusion, penalties)
        summary["data"] = _check(groups, codes, classes) | {"left_out": left_out}
        self.assessment_ = Assessment(
            metrics, confusion, roc, penalties, thresholds, self.weights(), rows, summary
        )
        return self

    def predict_log_proba(self, documents: Any) -> Floats:
        check_is_fitted(self)
        weights = Weights(self.coef_, self.intercept_)
        batches = self.counter_.set_params(device=self.device).transform_batches(documents)
        return np.concatenate([weights.log_probabilities(matrix) for matrix in batches])

    def predict_proba(self, documents: Any) -> Floats:
        return np.exp(self.predict_log_proba(documents))

    def predict(self, documents: Any) -> NDArray[Any]:
        codes = self._decide(self.predict_log_proba(documents))
        return np.asarray(self.classes_[codes])

    def predict_frame(self, documents: Any) -> pd.DataFrame:
        """A row a document: the ``predicted`` class, and each probability as ``p_<class>``."""
        logs = self.predict_log_proba(documents)
        index = documents.index if isinstance(documents, pd.Series) else None
        table = pd.DataFrame(np.exp(logs), index, [f"p_{name}" for name in self.classes_])
        table.insert(0, "predicted", self.classes_[self._decide(logs)])
        return table

    def weights(self) -> pd.DataFrame:
        """Terms x classes, heaviest first, of the terms that count. Two classes have one column."""
        check_is_fitted(self)
        sizes = np.abs(self.coef_).max(axis=0)
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        terms = pd.Index(self.counter_.get_feature_names_out()[order], name="term")
        return pd.DataFrame(self.coef_.T[order], terms, self.classes_[judged(len(self.classes_))])

    def save(self, path: "str | os.PathLike[str]") -> None:
        """To a new file, with its whole preprocessing, but without ``assessment_``."""
        check_is_fitted(self)
        arrays, metadata = counter_state(self.counter_)
        arrays |= {name: getattr(self, f"{name}_") for name in ("coef", "intercept", "thresholds")}
        described = {"classes": self.classes_.tolist(), "alpha": self.alpha_}
        metadata["model"] = json.dumps(described | {"settings": plain_settings(self)}, default=str)
        write_model(path, _COMMAND, arrays, metadata)

    @classmethod
    def load(cls, source: "str | os.PathLike[str]", device: str = "auto") -> Self:
        """From a file, or the run folder that holds one."""
        with open_model(source, _COMMAND) as (arrays, metadata):
            described, counter = json.loads(metadata["model"]), counter_from(arrays, metadata)
            model = cls(clone(counter), **described["settings"], device=device)
            model.counter_, model.alpha_ = counter, described["alpha"]
            model.classes_ = pd.Index(described["classes"]).to_numpy()
            model.coef_, model.intercept_ = arrays["coef"], arrays["intercept"]
            model.thresholds_ = arrays["thresholds"]
            model._decide(
                Weights(model.coef_, model.intercept_).log_probabilities(counter.transform([""]))
            )
            return model

    def _counter(self) -> TermCounter:
        counter = TermCounter.financial(**COUNTING) if self.counter is None else self.counter
        if not isinstance(counter, TermCounter):
            raise InputError(f"counter must be a TermCounter, not {type(counter).__name__}.")
        return clone(counter).set_params(device=self.device)  # type: ignore[no-any-return]

    def _usable(self, labels: "pd.Series[Any]") -> tuple[NDArray[np.bool_], dict[str, int]]:
        labelled = used = (labels.notna() & ~labels.isin([""])).to_numpy()
        if self.classes is not None:
            for name in (wanted := listed("classes", self.classes)):
                if not labels.isin([name]).any():
                    shown = ", ".join(map(repr, labels[labelled].unique()[:10].tolist()))
                    raise InputError(f"No row has the label {name!r}. Choose from {shown}.")
            used = labelled & labels.isin(wanted).to_numpy()
        counts = int((~labelled).sum()), int((labelled & ~used).sum())
        return used, dict(zip(("without a label", "of other classes"), counts, strict=True))

    def _path(
        self, sample: Sample, alpha: Any
    ) -> "closing[Generator[tuple[float, Weights], None, None]]":
        alphas = None
        if not _is_auto(alpha):
            alphas = [real_number("alpha", own, 1e-12) for own in listed("alpha", alpha)]
        adaptive = flag("adaptive", self.adaptive)
        return closing(fit_path(sample, alphas, self.l1_ratio, adaptive, self.device))

    def _choose_thresholds(
        self, logs: Floats, codes: NDArray[np.int64], classes: NDArray[Any]
    ) -> tuple[Floats, pd.DataFrame]:
        criterion = one_of("criterion", self.criterion, ("accuracy", "f1"))
        odds, curves = choose_thresholds(logs, codes, classes, criterion)
        if not _is_auto(self.threshold):
            odds[:] = 0
            odds[1] = logit(real_number("threshold", self.threshold, 1e-9, 1 - 1e-9))
            if len(classes) > 2 and odds[1]:
                raise InputError("With over two classes, threshold must be auto or 0.5.")
        return odds, curves

    def _decide(self, logs: Floats) -> NDArray[np.int64]:
        return np.asarray((logs - logit(self.thresholds_)).argmax(axis=1))

    def _summary(
        self, metrics: pd.DataFrame, confusion: pd.DataFrame, penalties: pd.DataFrame
    ) -> dict[str, Any]:
        kept, notes = int(self.coef_.any(axis=0).sum()), []
        if not kept:
            notes.append("No term has any weight, so every text gets the same class.")
        elif len(penalties) > 1 and self.alpha_ == penalties.index[-1]:
            notes.append("The smallest penalty tried was the best. Smaller ones may do better.")
        last = confusion.loc[metrics.index[-1]]
        if kept and len(unused := last.columns[last.sum() == 0]):
            notes.append(
                f"Never predicted in the last part: {', '.join(map(repr, map(str, unused)))}."
            )
        classes = self.classes_.tolist()
        return {
            "classes": classes,
            "alpha": self.alpha_,
            "thresholds": dict(zip(map(str, classes), self.thresholds_.tolist(), strict=True)),
            "terms": self.coef_.shape[1],
            "terms_kept": kept,
            "metrics": metrics.to_dict("index"),
            "verdict": verdict(metrics, confusion),
            "notes": notes,
            **self.counter_.ran_on_,
            "settings": plain_settings(self) | plain_settings(self.counter_),
        }


def _is_auto(setting: object) -> bool:
    return isinstance(setting, str) and setting.strip().lower() == "auto"


def _by_row(name: str, values: Any, documents: Any, count: int) -> "pd.Series[Any]":
    check_order(name, values, "documents", documents)
    if np.shape(values) != (count,):
        raise InputError(f"{name} must have a value for each of the {count:,} documents.")
    return pd.Series(values)


def _classes(labels: "pd.Series[Any]") -> tuple[NDArray[np.int64], NDArray[Any]]:
    codes, classes = pd.factorize(labels.astype(object).infer_objects(), sort=True)
    if not 2 <= len(classes) <= _MOST_CLASSES:
        shown = ", ".join(repr(str(name)[:30]) for name in classes[:3])
        raise InputError(
            f"There must be from 2 to {_MOST_CLASSES} labels, not {len(classes):,} ({shown}). "
            "Is that the column of labels?"
        )
    return codes, classes.to_numpy()


def _check(groups: NDArray[Any], codes: NDArray[np.int64], classes: NDArray[Any]) -> dict[str, Any]:
    labels_a_group = np.bincount(
        np.unique(groups.astype(np.int64) * len(classes) + codes) // len(classes)
    )
    return {
        "documents": len(codes),
        "groups": int(np.count_nonzero(labels_a_group)),
        "conflicts": int(np.count_nonzero(labels_a_group > 1)),
        "labels": dict(zip(map(str, classes), np.bincount(codes).tolist(), strict=True)),
    }
