"""A batch's counts as a sparse matrix, and totals that add up over batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from hpfin.text.corpus import Corpus
from hpfin.text.vocabulary import Vocabulary
from hpfin_kernels.term_counts import Counts, add_totals, count_terms


@dataclass(frozen=True)
class Tally:
    """On the host."""

    vocabulary: Vocabulary
    totals: NDArray[np.int64]
    """Columns x (occurrences, documents that have the term)."""
    documents: int

    @classmethod
    def of(cls, corpus: Corpus, lengths: tuple[int, int], rows: list[Counts] | None) -> "Tally":
        """Of every n-gram of these lengths. The counts by document are added to ``rows``."""
        corpus, device = corpus.in_order(), corpus.device
        vocabulary = Vocabulary.learn(corpus, *lengths)
        totals = device.xp.zeros((vocabulary.size, 2), dtype=np.int64)
        for counts in _counts(corpus, vocabulary):
            add_totals(counts, totals)
            if rows is not None:
                rows.append(counts)
        return cls(vocabulary.on_host(device), device.get(totals), len(corpus))

    @classmethod
    def merged(cls, parts: Sequence["Tally"]) -> tuple["Tally", list[NDArray[np.int32]]]:
        """And for each part, the new place of each of its columns."""
        vocabulary, columns = Vocabulary.union([own.vocabulary for own in parts])
        places = np.split(columns, np.cumsum([len(own.totals) for own in parts[:-1]]))
        totals = np.zeros((vocabulary.size, 2), np.int64)
        for own, place in zip(parts, places, strict=True):
            totals[place] += own.totals
        return cls(vocabulary, totals, sum(own.documents for own in parts)), places

    @classmethod
    def total(cls, parts: Iterable["Tally"]) -> "Tally":
        """Parts wait until they are as large as the total, so that time stays linear."""
        held: list[Tally] = []
        for part in parts:
            held.append(part)
            if len(held) > 1 and sum(len(own.totals) for own in held[1:]) >= len(held[0].totals):
                held = [cls.merged(held)[0]]
        return cls.merged(held)[0] if len(held) > 1 else held[0]

    def keeping(self, columns: NDArray[np.int64]) -> "Tally":
        return Tally(self.vocabulary.keeping(columns), self.totals[columns], self.documents)


def count_known(corpus: Corpus, vocabulary: Vocabulary) -> list[Counts]:
    return list(_counts(corpus.in_terms_of(vocabulary.words), vocabulary.on(corpus.device)))


def as_matrix(corpus: Corpus, rows: list[Counts], width: int, dtype: DTypeLike) -> sparse.csr_array:
    device = corpus.device
    lengths = [np.zeros(1, np.int64), *(device.get(own.lengths) for own in rows)]
    bounds = np.concatenate(lengths).cumsum()
    index = np.int32 if bounds[-1] < 2**31 else np.int64
    columns, counts = np.empty(bounds[-1], index), np.empty(bounds[-1], dtype)
    firsts = np.cumsum([0, *(len(own.columns) for own in rows)])

    def place(number: int) -> None:
        cells = slice(firsts[number], firsts[number + 1])
        device.get_into(columns[cells], rows[number].columns)
        device.get_into(counts[cells], rows[number].counts)

    list(device.map(place, range(len(rows))))
    matrix = sparse.csr_array((counts, columns, bounds.astype(index)), (len(corpus), width))
    matrix.has_canonical_format = True
    return matrix


def _counts(corpus: Corpus, vocabulary: Vocabulary) -> Iterator[Counts]:
    count = partial(count_terms, trie=vocabulary.trie, longest=len(vocabulary.levels))
    return corpus.device.map(count, corpus.tasks())
