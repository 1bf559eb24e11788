"""Terms, which are words and n-grams, and their columns in alphabetical order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hpfin.device import Device
from hpfin.errors import InputError
from hpfin.text.corpus import Corpus
from hpfin.text.documents import TEXT, Strings
from hpfin_kernels.dispatch import Array, namespace
from hpfin_kernels.term_counts import LOW, Trie, distinct, find_links

_MOST_NODES = 2**31 - 2


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A trie, as ``term_counts`` describes it. Its arrays are on one device."""

    words: Strings
    """In order."""
    links: Array
    columns: Array
    """By node; -1 for one that only leads to terms."""

    @classmethod
    def learn(cls, corpus: Corpus, shortest: int, longest: int) -> "Vocabulary":
        """Every n-gram of a corpus whose words are in order."""
        device, xp, words = corpus.device, corpus.device.xp, corpus.words
        links, first_term = xp.empty(0, dtype=xp.int64), 0
        for length in range(2, longest + 1):
            nodes = len(words) + len(links)
            first_term = nodes if length == shortest else first_term
            trie = cls(words, links, xp.zeros(nodes, dtype=xp.int32)).trie
            found = device.map(partial(find_links, trie=trie, length=length), corpus.tasks())
            new = xp.concatenate([links[:0], *found])
            new.sort()
            links = xp.concatenate((links, distinct(new)))
        return cls._numbered(words, links, xp.arange(len(words) + len(links)) >= first_term)

    @classmethod
    def of(cls, words: Strings, grams: NDArray[np.int32]) -> tuple["Vocabulary", NDArray[np.int32]]:
        """From a row for each term, of places in ``words`` and then -1; and each row's column."""
        used = pc.unique(words.take(np.flatnonzero(np.bincount(grams[grams >= 0])))).sort()
        places = np.append(pc.index_in(words, used).fill_null(-1).to_numpy(), -1)
        nodes, links = places[grams[:, 0]].astype(np.int64), np.empty(0, np.int64)
        for last_words in grams.T[1:]:
            longer = np.flatnonzero(last_words >= 0)
            keys = nodes[longer] << 32 | places[last_words[longer]]
            new, numbers = np.unique(keys, return_inverse=True)
            nodes[longer], links = len(used) + len(links) + numbers, np.append(links, new)
        counted = np.zeros(len(used) + len(links), np.bool_)
        counted[nodes] = True
        vocabulary = cls._numbered(used, links, counted)
        return vocabulary, vocabulary.columns[nodes]

    @classmethod
    def union(cls, parts: Sequence["Vocabulary"]) -> tuple["Vocabulary", NDArray[np.int32]]:
        """And the new column of each column of each part in turn."""
        grams, firsts = [own.grams() for own in parts], np.cumsum([len(own.words) for own in parts])
        rows = np.full((sum(map(len, grams)), max(own.shape[1] for own in grams)), -1, np.int32)
        row = 0
        for own, first in zip(grams, [0, *firsts], strict=False):
            rows[row : row + len(own), : own.shape[1]] = np.where(own < 0, -1, own + first)
            row += len(own)
        return cls.of(pa.concat_arrays([own.words for own in parts]), rows)

    @cached_property
    def size(self) -> int:
        return int(self.columns.max()) + 1 if len(self.columns) else 0

    @cached_property
    def trie(self) -> Trie:
        xp, words = namespace(self.links), len(self.words)
        children = xp.full(len(self.columns) + 1, len(self.columns), dtype=xp.int32)
        # Not by bincount: on a GPU, each block of threads would hold its own count for every node.
        parents = xp.arange(int(self.links[-1] >> 32) + 1 if len(self.links) else 0)
        children[: len(parents)] = words + xp.searchsorted(self.links, parents << 32)
        last_words = xp.concatenate((xp.arange(words), self.links & LOW)).astype(xp.int32)
        return Trie(children, last_words, self.columns)

    @cached_property
    def levels(self) -> list[slice]:
        """The nodes of the words, of the bigrams, and so on."""
        stops = [0, len(self.words)]
        while stops[-1] < len(self.columns):
            stops.append(int(self.trie.children[stops[-1]]))
        return [slice(*ends) for ends in pairwise(stops)]

    def on(self, device: Device) -> "Vocabulary":
        """From the host."""
        links, columns = device.put(self.links), device.put(self.columns)
        return self if columns is self.columns else Vocabulary(self.words, links, columns)

    def on_host(self, device: Device) -> "Vocabulary":
        links, columns = device.get(self.links), device.get(self.columns)
        return self if columns is self.columns else Vocabulary(self.words, links, columns)

    def grams(self) -> NDArray[np.int32]:
        """On the host: columns x the longest term, of places in ``words`` and then -1."""
        words = len(self.words)
        rows = np.full((len(self.columns), len(self.levels)), -1, np.int32)
        rows[:words, 0] = np.arange(words)
        for depth, level in enumerate(self.levels[1:], 1):
            links = self.links[level.start - words : level.stop - words]
            rows[level, :depth], rows[level, depth] = rows[links >> 32, :depth], links & LOW
        counted, nodes = np.flatnonzero(self.columns >= 0), np.empty(self.size, np.int64)
        nodes[self.columns[counted]] = counted
        return rows.take(nodes, axis=0)

    def names(self, columns: NDArray[np.int64] | slice = slice(None)) -> Strings:
        """By column, with a space between words."""
        grams = self.grams()[columns]
        offsets = np.append(0, (grams >= 0).sum(axis=1).cumsum())
        lists = pa.LargeListArray.from_arrays(offsets, self.words.take(grams[grams >= 0]))
        return pc.binary_join(lists, pa.scalar(" ", TEXT))

    def keeping(self, columns: NDArray[Any]) -> "Vocabulary":
        return self.of(self.words, self.grams()[columns])[0]

    @classmethod
    def _numbered(cls, words: Strings, links: Array, counted: Array) -> "Vocabulary":
        """A term comes just before those that go on from it."""
        if len(counted) > _MOST_NODES:
            raise InputError(f"There are over {_MOST_NODES:,} terms. Use shorter n-grams.")
        xp = namespace(links)
        shape = cls(words, links, counted)
        levels, children = shape.levels, shape.trie.children
        # For each level, the terms at or under its nodes before each node.
        before: list[Array] = []
        for level in reversed(levels):
            total = xp.zeros(level.stop - level.start + 1, dtype=xp.int32)
            xp.cumsum(counted[level], dtype=xp.int32, out=total[1:])
            if before:
                total += before[0][children[level.start : level.stop + 1] - level.stop]
            before.insert(0, total)
        firsts = [before[0][:-1]]
        for (above, level), total in zip(pairwise(levels), before[1:], strict=True):
            shifts = firsts[-1] + counted[above] - total[children[above] - level.start]
            parents = links[level.start - len(words) : level.stop - len(words)] >> 32
            firsts.append(shifts[parents - above.start] + total[:-1])
        vocabulary = cls(words, links, xp.where(counted, xp.concatenate(firsts), np.int32(-1)))
        vars(vocabulary)["trie"] = shape.trie._replace(columns=vocabulary.columns)
        return vocabulary
