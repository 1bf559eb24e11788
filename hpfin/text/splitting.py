"""Stratified parts that no repeated text straddles."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hpfin.errors import InputError, listed, real_number
from hpfin.text.cleansing import without_html
from hpfin.text.documents import TEXT, Batch, cut, is_tokens, numbered
from hpfin_kernels.threads import thread_map

PARTS = ("train", "validation", "test")

_TASK_BYTES = 2**21


def shares_of(split: object) -> NDArray[np.float64]:
    shares = np.array(
        [real_number("each share in split", own, 0, 1) for own in listed("split", split)]
    )
    if len(shares) != len(PARTS) or abs(shares.sum() - 1) > 1e-9 or not shares[:2].all():
        raise InputError(
            f"split must be three shares that sum to 1, of which only the last may be 0: {split!r}."
        )
    return shares


def repeats(texts: Batch) -> NDArray[np.int32]:
    """A number for each text, the same for those with the same letters in any case."""
    if is_tokens(texts):
        texts = pc.binary_join(texts, pa.scalar("", TEXT))
    parts = thread_map(_letters, cut(texts.fill_null(""), _TASK_BYTES))
    return numbered(pa.chunked_array([chunk for own in parts for chunk in own.chunks], TEXT))[1]


def _letters(texts: Batch) -> Batch:
    plain = pc.utf8_lower(pc.utf8_normalize(without_html(texts), "NFKD"))
    return pc.replace_substring_regex(plain, r"\PL+", "")


def split_rows(
    groups: NDArray[Any], codes: NDArray[Any], classes: Any, shares: NDArray[np.float64], seed: int
) -> NDArray[np.int8]:
    """Each row's place in ``PARTS``. A group goes whole, with the class of its first row."""
    _, firsts, owners, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    parts, random = np.empty(len(sizes), np.int8), np.random.default_rng(seed)
    wanted = np.count_nonzero(shares)
    for code, name in enumerate(classes.tolist()):
        own = random.permutation(np.flatnonzero(codes[firsts] == code))
        if len(own) < wanted:
            raise InputError(
                f"The label {str(name)[:60]!r} has {len(own)} distinct text(s), and each of the "
                f"{wanted} parts needs one. Mend it, or choose among the labels with classes=."
            )
        middles = (sizes[own].cumsum() - sizes[own] / 2) / sizes[own].sum()
        first, second = middles.searchsorted(shares.cumsum()[:2])
        # However large a group is, every part gets one.
        first = min(max(first, 1), len(own) - wanted + 1)
        second = min(max(second, first + 1), len(own) - wanted + 2)
        parts[own] = np.repeat([0, 1, 2], np.diff([0, int(first), int(second), len(own)]))
    return parts[owners]
