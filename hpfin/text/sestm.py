"""``SESTM``: sentiment learned from the returns that come with articles."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hpfin.arrays import check_order, is_sparse, numbers, on_host
from hpfin.errors import InputError, listed, one_of, real_number, whole_number
from hpfin.io.model_files import open_model, write_model
from hpfin.text.counter import TermCounter, takes_text
from hpfin.text.statistics import count_matrix
from hpfin.text.stored import counter_from, counter_state, plain_settings
from hpfin.text.topics import (
    SCREENS,
    Counted,
    Floats,
    Screen,
    Topics,
    checked_kappa,
    checked_penalty,
    rank_correlation,
    ranks_of,
)

_COMMAND = "news"


class SESTM(BaseEstimator):  # type: ignore[misc]
    """Sentiment extraction via screening and topic modelling, by Ke, Kelly and Xiu (2019).

    Words are screened by how often their articles' returns are positive. Those that pass form a
    positive and a negative topic, O+ and O-. With h an article's frequencies of them, its score is
    the p that maximises sum(h log(p O+ + (1 - p) O-)) + penalty log(p (1 - p)).

    Scores crowd around 0.5: they are for ranking, and are no probabilities. X is documents, as
    ``TermCounter`` takes them, or a matrix of counts.

    Parameters
    ----------
    words
        How many to keep on each side, or None for all that pass ``margin``.
    kappa
        A word must be in this many articles. A float is a quantile of the words' counts.
    margin
        A word's share of positive returns must be this far from the share among all articles.
    screen_by
        ``"articles"`` that have the word, or its ``"occurrences"``.
    fixed_words
        Use these in place of the screen: terms, or columns of a matrix.
    counter
        A ``TermCounter``. By default the financial preset, on single words and without stop words.
    device
        Where documents are counted. The rest is a few passes over the counts, on the CPU.

    Attributes
    ----------
    words_
        A row a word: ``tone``, which is (O+ - O-) / 2, its weight in the ``positive`` and
        ``negative`` topics, its ``count``, ``share_up`` and ``column``.
    counter_
        None if it was fitted on counts.
    """

    def __init__(
        self,
        words: int | None = 100,
        *,
        kappa: float = 0.9,
        margin: float = 0.0,
        penalty: float = 10.0,
        screen_by: str = "articles",
        fixed_words: Iterable[str | int] | None = None,
        counter: TermCounter | None = None,
        device: str = "auto",
    ) -> None:
        self.words = words
        self.kappa = kappa
        self.margin = margin
        self.penalty = penalty
        self.screen_by = screen_by
        self.fixed_words = fixed_words
        self.counter = counter
        self.device = device

    def __sklearn_tags__(self) -> Tags:
        return takes_text(super().__sklearn_tags__())

    def fit(self, X: Any, y: Any) -> Self:
        """y is each article's return. A return of 0 counts as negative."""
        most = None if self.words is None else whole_number("words", self.words, 1)
        kappa, margin = checked_kappa(self.kappa), real_number("margin", self.margin, 0, 1)
        by, counter = one_of("screen_by", self.screen_by, SCREENS), None
        checked_penalty(self.penalty)
        if _is_counts(X):
            counted = Counted.of(count_matrix("X", X))
        else:
            counter = news_counter(self.counter, self.device)
            counted = Counted.of(counter.fit_transform(X))
        found = Screen.of(counted, _returns(X, y, len(counted.rows)), by)
        if self.fixed_words is None:
            columns = found.words(kappa, most, margin)
        else:
            columns = self._fixed_columns(counter, counted.width)
        topics = Topics.fit(counted, found.ranks, columns)
        names: Any = columns if counter is None else counter.terms(columns)
        if counter is None and isinstance(X, pd.DataFrame):
            names = X.columns[columns]
        return self.adopt(topics.table(found, names), counted.width, counter)

    def adopt(self, words: pd.DataFrame, width: int, counter: TermCounter | None) -> Self:
        """Take the outcome of a fit that was made elsewhere."""
        self.words_, self.n_features_in_, self.counter_ = words, width, counter
        return self

    def predict(self, X: Any) -> Floats:
        """Each article's score; exactly 0.5 if it has none of the words."""
        return np.concatenate([scores for scores, _ in self._scored(X)])

    def predict_frame(self, X: Any) -> pd.DataFrame:
        """A row an article: its ``score``, and whether it is ``neutral`` for want of the words."""
        scores, neutral = map(np.concatenate, zip(*self._scored(X), strict=True))
        index = X.index if isinstance(X, pd.Series | pd.DataFrame) else None
        return pd.DataFrame({"score": scores, "neutral": neutral}, index)

    def score(self, X: Any, y: Any) -> float:
        """Spearman's correlation of the scores with y."""
        scores = self.predict(X)
        return rank_correlation(scores, ranks_of(_returns(X, y, len(scores))))

    def save(self, path: "str | os.PathLike[str]") -> None:
        """To a new file, with its whole preprocessing."""
        check_is_fitted(self)
        arrays, metadata = counter_state(self.counter_) if self.counter_ else ({}, {})
        arrays |= {f"table.{name}": own.to_numpy() for name, own in self.words_.items()}
        described = {
            "settings": plain_settings(self),
            "words": self.words_.index.tolist(),
            "table": self.words_.columns.tolist(),
            "width": self.n_features_in_,
        }
        write_model(
            path, _COMMAND, arrays, metadata | {"model": json.dumps(described, default=str)}
        )

    @classmethod
    def load(cls, source: "str | os.PathLike[str]", device: str = "auto") -> Self:
        """From a file, or the run folder that holds one."""
        with open_model(source, _COMMAND) as (arrays, metadata):
            described = json.loads(metadata["model"])
            counter = counter_from(arrays, metadata) if "counter" in metadata else None
            columns = {name: arrays[f"table.{name}"] for name in described["table"]}
            words = pd.DataFrame(columns, pd.Index(described["words"], name="word"))
            model = cls(**described["settings"], counter=counter and clone(counter), device=device)
            return model.adopt(words, described["width"], counter)

    def _fixed_columns(self, counter: TermCounter | None, width: int) -> NDArray[np.int64]:
        known: Any = range(width) if counter is None else counter.vocabulary_
        given = listed("fixed_words", self.fixed_words)
        if unknown := [word for word in given if word not in known]:
            raise InputError(
                f"fixed_words has {unknown[0]!r}, which is no term or column of X. Terms are as "
                "the counter makes them: by default, stems."
            )
        return np.unique([known[word] for word in given])

    def _scored(self, X: Any) -> Iterator[tuple[Floats, NDArray[np.bool_]]]:
        check_is_fitted(self)
        words = self.words_
        topics = Topics(words["column"].to_numpy(), words[["positive", "negative"]].to_numpy())
        if _is_counts(X):
            matrices: Iterable[Any] = [count_matrix("X", X)]
        elif self.counter_ is None:
            raise InputError("This model was fitted on a matrix of counts, so give it one.")
        else:
            matrices = self.counter_.set_params(device=self.device).transform_batches(X)
        for matrix in matrices:
            if matrix.shape[1] != self.n_features_in_:
                raise InputError(f"X has {matrix.shape[1]:,} columns, not {self.n_features_in_:,}.")
            yield topics.score(Counted.of(matrix), checked_penalty(self.penalty))


def news_counter(given: object, device: str) -> TermCounter:
    """A new one like the user's, or the default."""
    default = TermCounter.financial(ngram_range=(1, 1), stop_words="english")
    counter = default if given is None else given
    if not isinstance(counter, TermCounter) or counter.weighting not in ("count", "binary"):
        raise InputError("counter must be a TermCounter whose weighting is count or binary.")
    return clone(counter).set_params(device=device)  # type: ignore[no-any-return]


def _is_counts(X: Any) -> bool:
    if isinstance(X, list | tuple):
        first = next((cell for row in X[:1] if isinstance(row, list | tuple) for cell in row), "")
        return isinstance(first, int | float | np.number)
    return is_sparse(X) or getattr(X, "ndim", 1) == 2


def _returns(X: Any, y: Any, count: int) -> Floats:
    check_order("y", y, "X", X)
    returns = on_host(numbers("y", y, 1)).astype(np.float64)
    if len(returns) != count:
        raise InputError(f"y has {len(returns):,} returns, for {count:,} articles.")
    if not np.isfinite(returns).all():
        row = np.isfinite(returns).argmin()
        raise InputError(f"y has no finite return for article {row:,}. Leave such articles out.")
    return returns
