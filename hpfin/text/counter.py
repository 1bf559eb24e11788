"""``TermCounter``: documents to a sparse document-term matrix."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hpfin.arrays import Kind, check_order
from hpfin.device import Device
from hpfin.errors import InputError, one_of, whole_number
from hpfin.text.cleansing import Cleansing
from hpfin.text.corpus import Corpus
from hpfin.text.counting import Tally, as_matrix, count_known
from hpfin.text.documents import Batch, batches
from hpfin.text.pruning import Pruning, pair
from hpfin.text.statistics import WEIGHTINGS, weighted
from hpfin_kernels.term_counts import Counts

_LONGEST = 8
# A byte of text takes about as long as this many multiply-adds.
_WORK_A_BYTE = 100


class TermCounter(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[misc, call-arg]
    """Count words and n-grams. By default it equals scikit-learn's ``CountVectorizer``.

    Documents are texts, in a list or a pandas, Arrow or Polars column. None is an empty one. A
    document may instead be a list of your own tokens, which are neither lowered nor cleansed. An
    iterator, of documents or of such columns, is read once, in batches.

    Parameters
    ----------
    cleanse
        Financial cleansing; see ``financial``. Otherwise a word is a run of two or more letters,
        digits or underscores.
    numbers
        With ``cleanse``: ``"drop"`` them, or ``"tag"`` each as ``<number>``.
    stop_words
        ``"english"``, which is scikit-learn's list, or your own. They go before stems and n-grams
        are made.
    stemmer
        ``"porter"``, the algorithm of 1980, or ``"porter2"``, its revision.
    ngram_range
        The fewest and the most words in a term.
    min_df, max_df
        Keep terms that are in so many documents; a float is a share of them.
    percentiles
        Keep terms whose total count lies between these percentiles of all the terms' counts.
    min_length, max_length
        Keep terms whose every word has so many characters.
    max_features, select_by
        Of those left, keep the highest by ``"count"``, or by ``"chi_square"`` or
        ``"mutual_information"`` against ``y``. Ties go in alphabetical order.
    weighting
        ``"count"``; ``"binary"``; ``"tf"``, the count over its row's total; or ``"tfidf"``, that
        times ``idf_``.
    dtype
        By default int64, or float64 for the last two weightings.

    Attributes
    ----------
    vocabulary_
        Each term's column. Columns are in alphabetical order.
    idf_
        log(documents / documents that have the term), as fitted.
    ran_on_
        The ``device`` and ``hardware`` of the fit.
    """

    def __init__(
        self,
        *,
        cleanse: bool = False,
        lowercase: bool = True,
        numbers: str = "drop",
        stop_words: str | Iterable[str] | None = None,
        stemmer: str | None = None,
        ngram_range: tuple[int, int] = (1, 1),
        min_df: float = 1,
        max_df: float = 1.0,
        percentiles: tuple[float, float] = (0, 100),
        min_length: int = 1,
        max_length: int | None = None,
        max_features: int | None = None,
        select_by: str = "count",
        weighting: str = "count",
        dtype: DTypeLike | None = None,
        device: str = "auto",
    ) -> None:
        self.cleanse = cleanse
        self.lowercase = lowercase
        self.numbers = numbers
        self.stop_words = stop_words
        self.stemmer = stemmer
        self.ngram_range = ngram_range
        self.min_df = min_df
        self.max_df = max_df
        self.percentiles = percentiles
        self.min_length = min_length
        self.max_length = max_length
        self.max_features = max_features
        self.select_by = select_by
        self.weighting = weighting
        self.dtype = dtype
        self.device = device

    @classmethod
    def financial(cls, **settings: Any) -> Self:
        """The preset for financial text: cleansing, Porter stems, and unigrams and bigrams.

        HTML is stripped. ``%``, ``$`` and ``?`` become words, and currency codes one word. After a
        number, m, mn and mln become million, and bn billion. A word that ends in n't becomes not.
        Stop words stay, since "not" and "more" carry sentiment.
        """
        preset: dict[str, Any] = {"cleanse": True, "stemmer": "porter", "ngram_range": (1, 2)}
        return cls(**preset | settings)

    def __sklearn_tags__(self) -> Tags:
        return takes_text(super().__sklearn_tags__())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_tally")

    def fit(self, documents: Any, y: Any = None) -> Self:
        """Unless terms are selected against ``y``, only the terms and one batch are in memory."""
        cleansing, pruning = self._checked()
        if pruning.score:
            self.fit_transform(documents, y)
            return self
        tallies = (self._learn(own, cleansing, counting=False)[0] for own in batches(documents))
        self._keep(Tally.total(tallies), cleansing, pruning, None, None)
        return self

    def fit_transform(self, documents: Any, y: Any = None) -> sparse.csr_array:
        """The same as ``fit`` and ``transform``, but it reads the documents once."""
        cleansing, pruning = self._checked()
        if pruning.score:
            check_order("y", y, "documents", documents)
        parts = [self._learn(own, cleansing, counting=True) for own in batches(documents)]
        tally, matrix = parts[0]
        if len(parts) > 1:
            tally, places = Tally.merged([own for own, _ in parts])
            matrices = [
                sparse.csr_array(
                    (own.data, place[own.indices], own.indptr), (own.shape[0], len(tally.totals))
                )
                for (_, own), place in zip(parts, places, strict=True)
            ]
            matrix = sparse.vstack(matrices, format="csr")
        kept = self._keep(tally, cleansing, pruning, matrix, y)
        return self._weighted(matrix if len(kept) == matrix.shape[1] else matrix[:, kept])

    def transform(self, documents: Any) -> sparse.csr_array:
        """A row for every document, empty ones included. Unknown terms are not counted."""
        parts = list(self.transform_batches(documents))
        return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")

    def transform_batches(self, documents: Any) -> Iterator[sparse.csr_array]:
        """``transform``, lazily: of an iterator, the rows of about 128 MB of text at a time."""
        check_is_fitted(self)
        vocabulary = self._tally.vocabulary
        for batch in batches(documents):
            device = self._device_for(batch)
            with device.active():
                corpus = Corpus.of(device, batch, self._cleansing)
                rows = count_known(corpus, vocabulary)
                matrix = as_matrix(corpus, rows, vocabulary.size, self._result_type())
            yield self._weighted(matrix)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.asarray(self._tally.vocabulary.names().to_numpy(zero_copy_only=False))

    @cached_property
    def vocabulary_(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.get_feature_names_out())}

    @cached_property
    def idf_(self) -> NDArray[np.float64]:
        check_is_fitted(self)
        return np.log(self._tally.documents / self._tally.totals[:, 1])

    def statistics(self) -> pd.DataFrame:
        """A row for each column, on the fitted documents.

        ``count`` and ``documents`` are its occurrences and the documents that have it; ``tf`` and
        ``df`` are those as shares; ``idf`` is log(1 / df); and ``tfidf`` is tf x idf.
        """
        terms = pd.Index(self.get_feature_names_out(), name="term")
        table = pd.DataFrame(self._tally.totals, terms, ["count", "documents"])
        tf, df = table["count"] / table["count"].sum(), table["documents"] / self._tally.documents
        return table.assign(tf=tf, df=df, idf=self.idf_, tfidf=tf * self.idf_)

    def terms(self, columns: NDArray[np.int64]) -> list[str]:
        """The names of a few columns."""
        check_is_fitted(self)
        return list(self._tally.vocabulary.names(columns).to_pylist())

    def keeping(self, columns: NDArray[np.int64]) -> Self:
        """A fitted copy that counts only these columns, which must be in order."""
        tally, cleansing = self.fitted_state()
        return type(self)(**self.get_params()).adopt(tally.keeping(columns), cleansing)

    def fitted_state(self) -> tuple[Tally, Cleansing]:
        check_is_fitted(self)
        return self._tally, self._cleansing

    def adopt(self, tally: Tally, cleansing: Cleansing) -> Self:
        """Take the ``fitted_state`` of another."""
        self._tally, self._cleansing = tally, cleansing
        for name in ("vocabulary_", "idf_"):
            self.__dict__.pop(name, None)
        return self

    def _checked(self) -> tuple[Cleansing, Pruning]:
        self._lengths(), self._result_type()
        settings = (self.cleanse, self.lowercase, self.numbers, self.stop_words, self.stemmer)
        return Cleansing.of(*settings), Pruning.of(self.get_params())

    def _lengths(self) -> tuple[int, int]:
        least, most = (
            whole_number("ngram_range", end, 1) for end in pair("ngram_range", self.ngram_range)
        )
        if most > _LONGEST:
            raise InputError(f"ngram_range goes up to {_LONGEST} words, not {most}.")
        return least, most

    def _result_type(self) -> np.dtype[Any]:
        shares = one_of("weighting", self.weighting, WEIGHTINGS).startswith("tf")
        # Narrower types would wrap around or round a count.
        allowed = ("float64", "float32") if shares else ("int64", "int32", "float64", "float32")
        given: Any = self.dtype
        for name in allowed:
            if given is None or given in (
                name,
                np.dtype(name).type,
                type(np.zeros(1, name).item()),
            ):
                return np.dtype(name)
        raise InputError(f"dtype must be one of {', '.join(allowed)}, not {given!r}.")

    def _device_for(self, batch: Batch) -> Device:
        """Its tokens and its counts take about this much, for prose."""
        size = batch.nbytes * (1 + 2 * min(self._lengths()[1], 3))
        remedy = "Give the documents as an iterator, which is read in batches"
        return Kind().device(
            self.device,
            work=batch.nbytes * _WORK_A_BYTE,
            needs=lambda on: size * on.copies,
            remedy=remedy,
        )

    def _learn(self, batch: Batch, cleansing: Cleansing, *, counting: bool) -> tuple[Tally, Any]:
        device, rows = self._device_for(batch), list[Counts]()
        self.ran_on_ = {"device": device.name, "hardware": device.description}
        with device.active():
            corpus = Corpus.of(device, batch, cleansing)
            tally = Tally.of(corpus, self._lengths(), rows if counting else None)
            if not counting:
                return tally, None
            return tally, as_matrix(corpus, rows, len(tally.totals), self._result_type())

    def _keep(
        self, tally: Tally, cleansing: Cleansing, pruning: Pruning, matrix: Any, y: Any
    ) -> NDArray[np.int64]:
        if not len(tally.totals):
            raise InputError(
                f"The vocabulary is empty: none of the {tally.documents:,} documents has a term."
            )
        kept = pruning.columns(tally, matrix, y)
        self.adopt(tally if len(kept) == len(tally.totals) else tally.keeping(kept), cleansing)
        return kept

    def _weighted(self, counts: sparse.csr_array) -> sparse.csr_array:
        weighting = one_of("weighting", self.weighting, WEIGHTINGS)
        return weighted(counts, weighting, self.idf_ if weighting == "tfidf" else None)


def takes_text(tags: Tags) -> Tags:
    tags.input_tags.string, tags.input_tags.two_d_array = True, False
    return tags
