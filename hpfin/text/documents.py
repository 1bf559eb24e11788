"""Documents in any container, as batches of Arrow text or of Arrow lists of tokens."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hpfin.errors import InputError
from hpfin_kernels.term_counts import SKIPPED
from hpfin_kernels.words import MOST_BYTES

Strings: TypeAlias = Any
"""An Arrow array of ``large_string``."""
Batch: TypeAlias = Any
"""A chunked Arrow array of ``large_string``, or of lists of it. A null is an empty document."""

TEXT = pa.large_string()
BATCH_BYTES = 2**27

_TOKENS = pa.large_list(TEXT)
_COLUMNS = (pa.Array, pa.ChunkedArray, pd.Series, pd.Index)


def batches(documents: Any) -> Iterator[Batch]:
    """What is in memory is one batch. An iterator, of documents or of columns, gives many."""
    if isinstance(documents, str | bytes | pd.DataFrame | pa.Table | Mapping) or not isinstance(
        documents, Iterable
    ):
        raise InputError(
            f"The documents must be a list, column or iterator of texts, not one "
            f"{type(documents).__name__}."
        )
    if hasattr(documents, "__arrow_c_stream__") and not isinstance(documents, _COLUMNS):
        documents = pa.chunked_array(documents)
    if isinstance(documents, (*_COLUMNS, np.ndarray, list, tuple)):
        yield as_batch(documents)
        return
    held: list[Batch] = []
    size = 0
    for column in _columns(documents):
        if held and (size >= BATCH_BYTES or column.type != held[0].type):
            yield _joined(held)
            held, size = [], 0
        held.append(column)
        size += column.nbytes
    yield _joined(held) if held else as_batch([])


def one_batch(documents: Any) -> Batch:
    parts = list(batches(documents))
    if len({part.type for part in parts}) > 1:
        raise InputError("The documents must be all texts, or all lists of tokens.")
    return _joined(parts)


def as_batch(documents: Any) -> Batch:
    try:
        column = _in_arrow(documents)
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        listed = pa.types.is_list(kind) or pa.types.is_large_list(kind)
        inner = str(kind.value_type if listed else kind)
        if not listed and column.null_count == len(column):
            return pa.chunked_array([pa.nulls(len(column), TEXT)])
        if not any(name in inner for name in ("string", "binary", "null")):
            raise TypeError(f"found {kind}")
        column = column.cast(_TOKENS if listed else TEXT)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"Each document must be a text, None, or a list of tokens, and all alike ({error})."
        ) from None
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def is_tokens(batch: Batch) -> bool:
    return bool(batch.type != TEXT)


def cut(batch: Batch, size: int) -> list[Batch]:
    """Into parts of whole documents, each of about this many bytes."""
    lengths = pc.binary_length(batch).fill_null(0).to_numpy()
    if lengths.max(initial=0) > MOST_BYTES // 2:
        raise InputError(f"Document {lengths.argmax():,} is longer than 1 GiB. Split it.")
    return [batch[first:stop] for first, stop in equal_runs(np.append(0, lengths.cumsum()), size)]


def equal_runs(bounds: NDArray[np.int64], size: int) -> Iterator[tuple[int, int]]:
    """The first and stop of runs of segments that hold about this many elements."""
    inner = bounds.searchsorted(np.arange(bounds[0] + size, bounds[-1], size))
    return pairwise(np.unique([0, *inner, len(bounds) - 1]).tolist())


def bytes_of(part: Batch) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Arrow's own bytes, and each document's offset in them."""
    strings = part.chunk(0) if part.num_chunks == 1 else pa.concat_arrays(part.chunks)
    if strings.null_count:  # a null may hide bytes
        strings = strings.fill_null("")
    _, offsets, data = strings.buffers()
    offsets = np.frombuffer(offsets, np.int64)[strings.offset :][: len(strings) + 1]
    text = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
    text.flags.writeable = False  # either way, so that kernels compile once
    return text, offsets - offsets[0]


def strings_of(text: NDArray[np.uint8], offsets: NDArray[np.int64]) -> Strings:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(text)]
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, buffers)


def numbered(strings: Batch) -> tuple[Strings, NDArray[np.int32]]:
    """The distinct ones, and the number of each among them; ``SKIPPED`` for a null."""
    chunks = strings.dictionary_encode().chunks
    numbers = [own.indices.fill_null(SKIPPED).to_numpy() for own in chunks]
    distinct = chunks[-1].dictionary if chunks else pa.array([], TEXT)
    return distinct, np.concatenate([np.empty(0, np.int32), *numbers])


def _in_arrow(documents: Any) -> Any:
    if isinstance(documents, pa.Array | pa.ChunkedArray):
        return documents
    if isinstance(documents, np.ndarray) and documents.dtype.kind in "UT":
        documents = documents.tolist()
    try:
        plain = isinstance(documents, list | tuple) and documents and type(documents[0]) is str
        return pa.array(documents, TEXT if plain else None, from_pandas=True)
    except UnicodeEncodeError:  # half of a surrogate pair, as where a tweet was cut short
        halves = dict.fromkeys(range(0xD800, 0xE000), "\ufffd")
        whole = [own.translate(halves) if isinstance(own, str) else own for own in documents]
        return pa.array(whole, from_pandas=True)


def _columns(items: Iterable[Any]) -> Iterator[Batch]:
    loose: list[Any] = []
    size = 0
    for item in items:
        is_column = type(item) is not str and isinstance(item, _COLUMNS)
        if loose and (is_column or size >= BATCH_BYTES // 16):
            yield as_batch(loose)
            loose, size = [], 0
        if is_column:
            yield as_batch(item)
        else:
            loose.append(item)
            size += 8 + (len(item) if isinstance(item, str | bytes | list | tuple) else 0)
    if loose:
        yield as_batch(loose)


def _joined(columns: list[Batch]) -> Batch:
    return pa.chunked_array([chunk for own in columns for chunk in own.chunks], columns[0].type)
