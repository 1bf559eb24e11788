"""Cutting UTF-8 text into words, and giving each distinct spelling a number.

A hash only says where to look: words that share one are told apart by their bytes.
"""

from typing import Any, NamedTuple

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

GAP, LETTER, DIGIT, SYMBOL, APOSTROPHE, POINT = range(6)
"""The kinds of character. A word is a run of letters, in which an apostrophe may stand; or a
symbol; or a run of digits, in which points may stand. Every byte up to the space must be a gap.
"""

MOST_BYTES = 2**31 - 1
UNIT_BYTES = 3
"""A word no longer than this that follows a number takes that number's last digit with it."""

# No byte of UTF-8 is 0 in a word or above 0xF4, so in base 257 eight of them fit in a key.
_BASE, _EXACT_BYTES = np.uint64(257), 8
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_SPACE, _AMPERSAND, _ZERO = 32, 38, 48
_BYTES_A_SLOT = 16
_MOST_PROBES = 256
_ONLY_LETTERS = np.full(0x80, LETTER, np.uint8)
_PIECE, _QUEUE = 128, 256


class Words(NamedTuple):
    tokens: Array
    """The number of each word of the text, in order."""
    bounds: Array
    """Each document's first token, and how many there are."""
    spans: Array
    """For each number, one of its words: the first byte times 2^32, plus the length."""


def find_words(text: Array, offsets: Array, kinds: Array) -> Words:
    """Document ``d`` is bytes ``offsets[d]`` to ``offsets[d + 1]``, and ``kinds`` is by code point.

    So that numbers do not flood the table, each is spelled by its first digit alone.
    """
    return _find(text, offsets, kinds, len(text) // _BYTES_A_SLOT)


def number_words(text: Array, offsets: Array) -> Words:
    """``find_words`` on the host, where each document that is not empty is one word."""
    return _find(text, offsets, _ONLY_LETTERS, 2 * len(offsets))


def _find(text: Array, offsets: Array, kinds: Array, slots: int) -> Words:
    find, bits = _find_on_cpu if on_cpu(text) else _find_on_cuda, max(10, slots.bit_length())
    # Prose has far fewer distinct words than slots. With a slot a byte, any text has.
    while (words := find(text, offsets, kinds, bits)) is None:
        bits += 2
    return words


def spell(text: Array, spans: Array) -> tuple[Array, Array]:
    """On the host, the bytes of the spans end to end, and their offsets."""
    offsets = np.concatenate(([0], (spans & MOST_BYTES).cumsum()))
    out = np.empty(offsets[-1], dtype=np.uint8)
    _spell_cpu(text, spans >> 32, offsets, out)
    return out, offsets


@cpu_driver()
def _spell_cpu(text: Array, firsts: Array, offsets: Array, out: Array) -> None:
    for word in range(len(firsts)):
        for step in range(offsets[word + 1] - offsets[word]):
            out[unsigned(offsets[word] + step)] = text[unsigned(firsts[word] + step)]


@shared
def _extended(key: Any, byte: Any) -> Any:
    return key * _BASE + unsigned(byte)


@inlined
def _character(text: Array, at: int, stop: int, kinds: Array, key: Any) -> tuple[int, int, Any]:
    """Its kind, where the next one starts, and the key with its bytes."""
    lead = int(text[unsigned(at)])
    key = _extended(key, lead)
    if lead < 0x80:
        return kinds[unsigned(lead)], at + 1, key
    size = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    code, end = np.int64(lead) & (0x7F >> size), min(at + size, stop)
    for place in range(at + 1, end):
        byte = np.int64(text[unsigned(place)])
        code, key = code << 6 | byte & 0x3F, _extended(key, byte)
    return kinds[unsigned(min(code, len(kinds) - 1))], end, key


@inlined
def _next_word(
    text: Array, start: int, at: int, stop: int, kinds: Array
) -> tuple[int, int, Any, int]:
    """Its first byte, length and key, and where to go on. The length is 0 if there is none.

    ``start`` is the document's first byte.
    """
    kind, first, key = GAP, at, unsigned(0)
    while at < stop and not LETTER <= kind <= SYMBOL:
        first = at
        kind, at, key = _character(text, at, stop, kinds, unsigned(0))
    if not LETTER <= kind <= SYMBOL:
        return stop, 0, key, stop
    first_end, first_key = at, key
    while at < stop and kind != SYMBOL:
        byte = text[unsigned(at)]
        if byte < 0x80 and kinds[byte] == kind:  # by far the commonest case
            at, key = at + 1, _extended(key, byte)
            continue
        if byte == _SPACE and kinds[_SPACE] == GAP:
            break
        other, after, longer = _character(text, at, stop, kinds, key)
        if other != kind:
            if other != kind + APOSTROPHE - LETTER or after == stop:
                break
            other, after, longer = _character(text, after, stop, kinds, longer)
            if other != kind:
                break
        at, key = after, longer
    if kind == DIGIT:
        return first, first_end - first, first_key, at
    if kinds[_ZERO] == DIGIT:
        digit = first - 1
        while digit > start and text[unsigned(digit)] <= _SPACE:
            digit -= 1
        after_number = digit >= start and _ZERO <= text[unsigned(digit)] < _ZERO + 10
        short = kind == LETTER and at - first <= UNIT_BYTES
        if after_number and short and (at == stop or text[at] != _AMPERSAND):  # not "2020 M&A"
            first, key = digit, unsigned(0)
            for place in range(digit, at):
                key = _extended(key, text[unsigned(place)])
    return first, at - first, key, at


@shared
def _home(key: Any, bits: int) -> Any:
    return np.int64((key ^ key >> unsigned(32)) * _SPREAD >> unsigned(64 - bits))


@shared
def _same(text: Array, span: int, other: int, trusted: int) -> bool:
    """Whether two spans have the same bytes. Up to ``trusted``, the same length is enough."""
    length = span & MOST_BYTES
    if length != other & MOST_BYTES:
        return False
    if length > trusted:
        for step in range(length):
            if text[unsigned((span >> 32) + step)] != text[unsigned((other >> 32) + step)]:
                return False
    return True


@shared
def _most_probes(text: Array, slots: Array) -> int:
    return _MOST_PROBES if len(slots) < len(text) else len(slots)


def _find_on_cpu(text: Array, offsets: Array, kinds: Array, bits: int) -> Words | None:
    # Only the pages that are written take memory.
    slots, known = np.zeros(1 << bits, np.int32), np.zeros((1 + (1 << bits), 2), np.int64)
    tokens, bounds = np.empty(len(text), np.int32), np.zeros(len(offsets), np.int64)
    queue = np.empty((_QUEUE, 4), np.int64)
    found = _words_cpu(text, offsets, kinds, bits, slots, known, queue, tokens, bounds)
    if found < 0:
        return None
    tokens.resize(bounds[-1], refcheck=False)
    return Words(tokens, bounds, known[1 : found + 1, 1])


@cpu_driver()
def _words_cpu(
    text: Array,
    offsets: Array,
    kinds: Array,
    bits: int,
    slots: Array,
    known: Array,
    queue: Array,
    tokens: Array,
    bounds: Array,
) -> int:
    """A slot holds a row of ``known``, from 1: a key and a span. Returns how many, or -1."""
    found, count, queued = 0, 0, 0
    for document in range(len(offsets) - 1):
        at = start = offsets[document]
        stop = offsets[document + 1]
        while at < stop and found >= 0:
            first, length, key, at = _next_word(text, start, at, stop, kinds)
            queue[queued, 0], queue[queued, 1] = key, first << 32 | length
            queue[queued, 2], queued = _home(key, bits), queued + (length > 0)
            if queued == len(queue):
                found = _number(text, slots, known, found, queue, queued, tokens, count)
                count, queued = count + queued, 0
        bounds[document + 1] = count + queued
    return found if found < 0 else _number(text, slots, known, found, queue, queued, tokens, count)


@shared
def _number(
    text: Array,
    slots: Array,
    known: Array,
    found: int,
    queue: Array,
    queued: int,
    tokens: Array,
    count: int,
) -> int:
    # Loops without branches fetch many lines of memory at once, which the search would not.
    for item in range(queued):
        queue[item, 3] = slots[unsigned(queue[item, 2])]
    for item in range(queued):
        queue[item, 3] = known[unsigned(queue[item, 3]), 1]
    for item in range(queued):
        long = queue[item, 1] & MOST_BYTES > _EXACT_BYTES
        queue[item, 3] = text[unsigned((queue[item, 3] >> 32) * long)]
    for item in range(queued):
        key, span, slot = queue[item, 0], queue[item, 1], queue[item, 2]
        for _ in range(_most_probes(text, slots)):
            row = unsigned(slots[unsigned(slot)])
            if row == 0:
                found += 1
                row = unsigned(found)
                slots[slot], known[row, 0], known[row, 1] = found, key, span
                break
            if known[row, 0] == key and _same(text, span, known[row, 1], _EXACT_BYTES):
                break
            slot = (slot + 1) & (len(slots) - 1)
        else:
            return -1
        tokens[unsigned(count + item)] = np.int64(row) - 1
    return found


def _find_on_cuda(text: Array, offsets: Array, kinds: Array, bits: int) -> Words | None:
    """A thread takes a piece of a document: first to count its words, then to number them."""
    xp = namespace(text)
    first_pieces = xp.zeros(len(offsets), dtype=xp.int64)
    xp.cumsum((xp.diff(offsets) + _PIECE - 1) // _PIECE, out=first_pieces[1:])
    pieces = int(first_pieces[-1])
    documents = xp.searchsorted(first_pieces, xp.arange(pieces), side="right") - 1
    layout = (text, offsets, kinds, first_pieces, documents)
    firsts = xp.zeros(pieces + 1, dtype=xp.int64)
    _count_cuda.on_threads(pieces, *layout, firsts)
    firsts = xp.cumsum(firsts)

    slots, tokens = xp.zeros(1 << bits, dtype=xp.int64), xp.empty(int(firsts[-1]), dtype=xp.int32)
    crowded = xp.zeros(1, dtype=xp.int32)
    _words_cuda.on_threads(pieces, *layout, firsts, bits, slots, tokens, crowded)
    if int(crowded[0]):
        return None
    taken, numbers = xp.flatnonzero(slots), xp.empty(len(slots), dtype=xp.int32)
    numbers[taken] = xp.arange(len(taken), dtype=xp.int32)
    return Words(numbers[tokens], firsts[first_pieces], slots[taken])


@shared
def _piece(text: Array, start: int, end: int, number: int) -> tuple[int, int]:
    """Pieces meet at white space, which no word crosses. One that has none is left empty."""
    first, stop = start + number * _PIECE, min(start + (number + 1) * _PIECE, end)
    while number > 0 and first < stop and text[first] > _SPACE:
        first += 1
    while first < stop < end and text[stop] > _SPACE:
        stop += 1
    return first, stop


@CudaDriver
def _count_cuda(
    text: Array, offsets: Array, kinds: Array, first_pieces: Array, documents: Array, counts: Array
) -> None:
    for piece in range(cuda.grid(1), len(documents), cuda.gridsize(1)):
        document, count = documents[piece], 0
        start = offsets[document]
        at, stop = _piece(text, start, offsets[document + 1], piece - first_pieces[document])
        while at < stop:
            _, length, _, at = _next_word(text, start, at, stop, kinds)
            count += length > 0
        counts[piece + 1] = count


@CudaDriver
def _words_cuda(
    text: Array,
    offsets: Array,
    kinds: Array,
    first_pieces: Array,
    documents: Array,
    firsts: Array,
    bits: int,
    slots: Array,
    tokens: Array,
    crowded: Array,
) -> None:
    # A slot is written once, with the whole span of its word: no thread waits for another.
    for piece in range(cuda.grid(1), len(documents), cuda.gridsize(1)):
        document = documents[piece]
        start = offsets[document]
        at, stop = _piece(text, start, offsets[document + 1], piece - first_pieces[document])
        for token in range(firsts[piece], firsts[piece + 1]):
            first, length, key, at = _next_word(text, start, at, stop, kinds)
            slot, span = _home(key, bits), first << 32 | length
            for _ in range(_most_probes(text, slots)):
                held = slots[slot]
                if held == 0:  # or a stale copy says so
                    held = cuda.atomic.cas(slots, slot, 0, span)
                if held == 0 or _same(text, span, held, 0):
                    break
                slot = (slot + 1) & (len(slots) - 1)
            else:
                crowded[0] = 1
            tokens[token] = slot
