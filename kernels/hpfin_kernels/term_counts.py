"""From numbered words to n-grams, and to their counts by document and in all.

Terms are nodes of a trie. The first nodes are the words. Every other has a link, which is its
parent's node times 2^32 plus its last word; they are numbered in order of link.
"""

from typing import NamedTuple

import numpy as np

from hpfin_kernels.dispatch import (
    Array,
    CudaDriver,
    cpu_driver,
    cuda,
    inlined,
    namespace,
    on_cpu,
    shared,
    unsigned,
)

UNKNOWN = -1
"""The code of a word that is in no term. No n-gram crosses it."""
SKIPPED = -2
"""The code of a word that is read as if it were not there."""
LOW = 2**32 - 1

_NONE = 2**63 - 1


class Text(NamedTuple):
    tokens: Array
    bounds: Array
    """Each document's first token, and the stop of the last."""
    codes: Array
    """For each token's number, its word."""


class Trie(NamedTuple):
    children: Array
    """For each node, the first of its children; and the stop of the last."""
    last_words: Array
    """By node."""
    columns: Array
    """By node; -1 for one that is not counted."""


class Counts(NamedTuple):
    """Rows of a sparse matrix, each in order of column."""

    lengths: Array
    columns: Array
    counts: Array


def find_links(text: Text, trie: Trie, length: int) -> Array:
    """The distinct links of the n-grams of this length, in order. The trie has all shorter ones."""
    return distinct(_keys(text, trie, length, linking=True))


def count_terms(text: Text, trie: Trie, longest: int) -> Counts:
    """How often each document has each term of up to ``longest`` words."""
    keys, documents = _keys(text, trie, longest, linking=False), len(text.bounds) - 1
    xp = namespace(keys)
    if on_cpu(keys):
        lengths = np.zeros(documents, np.int64)
        columns, counts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
        found = _runs_cpu(keys, lengths, columns, counts)
        for cells in (columns, counts):
            cells.resize(found, refcheck=False)
        return Counts(lengths, columns, counts)
    firsts = xp.flatnonzero(_changes(keys))
    cells = keys[firsts]
    lengths = xp.diff(xp.searchsorted(cells, xp.arange(documents + 1) << 32))
    counts = xp.diff(xp.concatenate((firsts, xp.full(1, len(keys)))))
    return Counts(lengths, (cells & LOW).astype(xp.int32), counts.astype(xp.int32))


def add_totals(rows: Counts, totals: Array) -> None:
    """To each term's row of ``totals``, add its occurrences and the documents that have it."""
    if on_cpu(totals):
        _totals_cpu(rows.columns, rows.counts, totals)
    else:
        _totals_cuda.on_threads(len(rows.columns), rows.columns, rows.counts, totals)


def distinct(ordered: Array) -> Array:
    return ordered[_changes(ordered)]


def _changes(ordered: Array) -> Array:
    xp = namespace(ordered)
    return xp.concatenate((xp.ones(min(1, len(ordered)), dtype=bool), ordered[1:] != ordered[:-1]))


def _keys(text: Text, trie: Trie, longest: int, *, linking: bool) -> Array:
    """In order: each n-gram's link, or each term's document times 2^32 plus its column."""
    xp, each = namespace(text.tokens), 1 if linking else longest
    keys = xp.empty(int(text.bounds[-1] - text.bounds[0]) * each, dtype=xp.int64)
    args = (*text, *trie, longest, int(linking), keys)
    if on_cpu(keys):
        keys = keys[: _keys_cpu(*args)]
    else:
        keys.fill(_NONE)
        _keys_cuda.on_blocks(len(text.bounds) - 1, *args)
        keys = keys[keys != _NONE]
    keys.sort()
    return keys


@shared
def _child(children: Array, last_words: Array, node: int, word: int) -> int:
    """Or -1. The search takes the same steps whatever it meets, so no branch is mispredicted."""
    low = np.int64(children[unsigned(node)])
    size = children[unsigned(node + 1)] - low
    while size > 1:
        half = size >> 1
        low += half * (last_words[unsigned(low + half)] <= word)
        size -= half
    return low if size and last_words[unsigned(low)] == word else -1  # type: ignore[return-value]


@inlined
def _write_keys(
    text: tuple[Array, Array],
    trie: tuple[Array, Array, Array],
    place: tuple[int, int, int],
    longest: int,
    linking: int,
    keys: Array,
    filled: int,
) -> int:
    """Of the n-grams that start at one token. Returns where the next key goes."""
    (tokens, codes), (children, last_words, columns), (document, at, stop) = text, trie, place
    node, length = np.int64(codes[unsigned(tokens[unsigned(at)])]), 1
    while node >= 0:
        if not linking and columns[unsigned(node)] >= 0:
            keys[unsigned(filled)] = document << 32 | np.int64(columns[unsigned(node)])
            filled += 1
        if length == longest:
            break
        word, length = np.int64(SKIPPED), length + 1
        while word == SKIPPED and at + 1 < stop:
            at += 1
            word = np.int64(codes[unsigned(tokens[unsigned(at)])])
        if word < 0:
            break
        if linking and length == longest:
            keys[unsigned(filled)] = node << 32 | word
            return filled + 1
        node = _child(children, last_words, node, word)  # type: ignore[arg-type, assignment]
    return filled


@cpu_driver()
def _keys_cpu(
    tokens: Array,
    bounds: Array,
    codes: Array,
    children: Array,
    last_words: Array,
    columns: Array,
    longest: int,
    linking: int,
    keys: Array,
) -> int:
    filled, text, trie = 0, (tokens, codes), (children, last_words, columns)
    for document in range(len(bounds) - 1):
        stop = bounds[document + 1]
        for at in range(bounds[document], stop):
            filled = _write_keys(text, trie, (document, at, stop), longest, linking, keys, filled)
    return filled


@CudaDriver
def _keys_cuda(
    tokens: Array,
    bounds: Array,
    codes: Array,
    children: Array,
    last_words: Array,
    columns: Array,
    longest: int,
    linking: int,
    keys: Array,
) -> None:
    text, trie, each = (tokens, codes), (children, last_words, columns), 1 if linking else longest
    for document in range(cuda.blockIdx.x, len(bounds) - 1, cuda.gridDim.x):
        stop = bounds[document + 1]
        for at in range(bounds[document] + cuda.threadIdx.x, stop, cuda.blockDim.x):
            place, own = (np.int64(document), at, stop), (at - bounds[0]) * each
            _write_keys(text, trie, place, longest, linking, keys, own)  # type: ignore[arg-type]


@cpu_driver()
def _runs_cpu(keys: Array, lengths: Array, columns: Array, counts: Array) -> int:
    cell, count, last = -1, 0, -1
    for key in keys:
        new = key != last
        cell, count, last = cell + new, 1 + count * (1 - new), key
        columns[unsigned(cell)], counts[unsigned(cell)] = key & LOW, count
        lengths[unsigned(key >> 32)] += new
    return cell + 1


@cpu_driver()
def _totals_cpu(columns: Array, counts: Array, totals: Array) -> None:
    for cell in range(len(columns)):
        totals[unsigned(columns[cell]), 0] += counts[cell]
        totals[unsigned(columns[cell]), 1] += 1


@CudaDriver
def _totals_cuda(columns: Array, counts: Array, totals: Array) -> None:
    for cell in range(cuda.grid(1), len(columns), cuda.gridsize(1)):
        cuda.atomic.add(totals, (columns[cell], 0), counts[cell])
        cuda.atomic.add(totals, (columns[cell], 1), 1)
