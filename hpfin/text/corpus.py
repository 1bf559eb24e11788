"""A batch of documents as numbered words on a device."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hpfin.device import Device
from hpfin.errors import InputError
from hpfin.text.cleansing import Cleansing
from hpfin.text.documents import (
    TEXT,
    Batch,
    Strings,
    bytes_of,
    cut,
    equal_runs,
    is_tokens,
    numbered,
    strings_of,
)
from hpfin_kernels.dispatch import Array
from hpfin_kernels.term_counts import SKIPPED, UNKNOWN, Text
from hpfin_kernels.threads import thread_count
from hpfin_kernels.words import MOST_BYTES, find_words, number_words, spell

# Each part has its own table of words, so larger parts leave less to merge.
_LEAST_BYTES, _CORE_BYTES, _MOST_BYTES = 2**17, 2**25, 2**29
# A core sorts this many within its cache.
_TOKENS_PER_TASK = 2**16
_FIRST_BYTES = np.array([2**64 - 256 ** (8 - count) for count in range(9)], np.uint64)


@dataclass(frozen=True)
class _Part:
    tokens: Array
    bounds: Array
    spellings: Strings
    """Of each token's number."""


@dataclass(frozen=True)
class Corpus:
    """The device must be active throughout."""

    device: Device
    parts: list[_Part]
    words: Strings
    """Cleansed."""
    codes: NDArray[np.int32]
    """For each spelling of each part in turn, its word or ``SKIPPED``."""

    @classmethod
    def of(cls, device: Device, batch: Batch, cleansing: Cleansing) -> "Corpus":
        if is_tokens(batch):
            parts = [_given_tokens(device, chunk) for chunk in batch.chunks if len(chunk)]
        else:
            batch, tasks = cleansing.prepare(batch), max(1, thread_count() // device.grain)
            size = min(batch.nbytes // tasks, _CORE_BYTES * device.grain, _MOST_BYTES)
            scan = partial(_scanned, device, device.put(cleansing.kinds), cleansing)
            parts = list(device.map(scan, cut(batch, max(size, _LEAST_BYTES))))
        words, codes = _merged(pa.chunked_array([part.spellings for part in parts], TEXT))
        words = words if is_tokens(batch) else cleansing.words(words)
        if cleansing.stemmer or cleansing.stop_words:
            words, new_codes = _merged(pa.chunked_array([words], TEXT))
            words, codes = cleansing.terms(words), _through(codes, new_codes)
        if words.null_count:
            kept = words.is_valid().to_numpy(zero_copy_only=False)
            places = np.where(kept, kept.cumsum(dtype=np.int32) - 1, np.int32(SKIPPED))
            words, codes = words.drop_null(), _through(codes, places)
        return cls(device, parts, words, codes)

    def __len__(self) -> int:
        return sum(len(part.bounds) - 1 for part in self.parts)

    def in_order(self) -> "Corpus":
        """With its words distinct, and sorted by code point."""
        words, places = _ranked(self.words)
        return Corpus(self.device, self.parts, words, _through(self.codes, places))

    def in_terms_of(self, words: Strings) -> "Corpus":
        """With another's words, and any that is not among them unknown."""
        places = pc.index_in(self.words, words).fill_null(UNKNOWN).to_numpy()
        return Corpus(self.device, self.parts, words, _through(self.codes, places))

    def tasks(self) -> list[Text]:
        """Runs of documents, in order."""
        return list(self._tasks())

    def _tasks(self) -> Iterator[Text]:
        device, stops = self.device, np.cumsum([0, *(len(own.spellings) for own in self.parts)])
        for part, (first, stop) in zip(self.parts, pairwise(stops), strict=True):
            codes, size = device.put(self.codes[first:stop]), _TOKENS_PER_TASK * device.grain
            for start, end in equal_runs(device.get(part.bounds), size):
                yield Text(part.tokens, part.bounds[start : end + 1], codes)


def _scanned(device: Device, kinds: Array, cleansing: Cleansing, documents: Batch) -> _Part:
    text, offsets = bytes_of(documents)
    found = find_words(device.put(text), device.put(offsets), kinds)
    spellings = strings_of(*spell(text, device.get(found.spans)))
    try:
        spellings.validate(full=True)
    except pa.ArrowInvalid:
        raise InputError("A document is not valid UTF-8. Decode it as it was encoded.") from None
    if (lowered := cleansing.lower_first(documents, spellings)) is not None:
        return _scanned(device, kinds, cleansing, lowered)
    return _Part(found.tokens, found.bounds, spellings)


def _given_tokens(device: Device, documents: Batch) -> _Part:
    spellings, tokens = numbered(pa.chunked_array([documents.flatten()], TEXT))
    # The spelling after the last stands for a null.
    tokens = np.where(tokens == SKIPPED, np.int32(len(spellings)), tokens)
    bounds = np.append(0, documents.value_lengths().fill_null(0).to_numpy().cumsum())
    spellings = pa.concat_arrays([spellings, pa.nulls(1, TEXT)])
    return _Part(device.put(tokens), device.put(bounds), spellings)


def _merged(words: Batch) -> tuple[Strings, NDArray[np.int32]]:
    """As ``numbered``, and quicker on short texts. An empty one is skipped too."""
    if not len(words) or words.nbytes > MOST_BYTES:
        return numbered(words)
    text, offsets = bytes_of(words)
    found, codes = number_words(text, offsets), np.full(len(words), SKIPPED, np.int32)
    codes[np.diff(offsets) > 0] = found.tokens
    return strings_of(*spell(text, found.spans)), codes


def _ranked(words: Strings) -> tuple[Strings, NDArray[np.int32]]:
    """The distinct ones in order, and the place of each among them.

    Their first eight bytes, as a number, settle most of it without comparing texts.
    """
    if not len(words):
        return words, np.empty(0, np.int32)
    text, offsets = bytes_of(pa.chunked_array([words]))
    windows = np.ndarray(len(text) + 1, ">u8", np.pad(text, (0, 8)), strides=1)
    heads = windows[offsets[:-1]] & _FIRST_BYTES[np.minimum(np.diff(offsets), 8)]
    order = heads.argsort()
    same = np.append(False, np.diff(heads[order]) == 0)
    tied = np.flatnonzero(same | np.roll(same, -1))
    order[tied] = order[tied][pc.sort_indices(words.take(order[tied])).to_numpy()]
    later = np.flatnonzero(same)
    same[later] = pc.equal(words.take(order[later]), words.take(order[later - 1]))
    places = np.empty(len(words), np.int32)
    places[order] = (~same).cumsum() - 1
    return words.take(order[~same]), places


def _through(codes: NDArray[np.int32], table: NDArray[np.int32]) -> NDArray[np.int32]:
    """``table[codes]``, where the two negative codes stay as they are."""
    return np.concatenate((table, np.array([SKIPPED, UNKNOWN], np.int32))).take(codes)
