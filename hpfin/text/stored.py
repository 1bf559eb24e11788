"""A fitted ``TermCounter`` as arrays and JSON, for the files of the models that hold one."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hpfin.text.cleansing import STEMMERS, Cleansing
from hpfin.text.counter import TermCounter
from hpfin.text.counting import Tally
from hpfin.text.documents import bytes_of, strings_of
from hpfin.text.vocabulary import Vocabulary

Arrays = dict[str, NDArray[Any]]


def plain_settings(estimator: Any) -> dict[str, Any]:
    """As JSON holds them, and without the device or a counter."""
    settings = estimator.get_params(deep=False)
    return {k: _plain(v) for k, v in settings.items() if k not in ("device", "counter")}


def counter_state(counter: TermCounter) -> tuple[Arrays, dict[str, str]]:
    """Stop words are spelled out, and the stemmer is named as Snowball names it too."""
    tally, cleansing = counter.fitted_state()
    text, offsets = bytes_of(pa.chunked_array([tally.vocabulary.words]))
    arrays: Arrays = {"words": text, "word_offsets": offsets, "terms": tally.vocabulary.grams()}
    described = {
        "settings": plain_settings(counter),
        "cleansing": asdict(cleansing),
        "snowball_algorithm": cleansing.stemmer and STEMMERS[cleansing.stemmer],
        "documents": tally.documents,
    }
    return arrays | {"totals": tally.totals}, {"counter": json.dumps(described)}


def counter_from(arrays: Arrays, metadata: dict[str, str]) -> TermCounter:
    described = json.loads(metadata["counter"])
    words = strings_of(arrays["words"], arrays["word_offsets"].astype(np.int64))
    words.validate(full=True)
    vocabulary, columns = Vocabulary.of(words, arrays["terms"])
    if not np.array_equal(columns, np.arange(len(arrays["totals"]))):
        raise ValueError("its terms are out of order")
    settings, cleansing = (_with_tuples(described[key]) for key in ("settings", "cleansing"))
    tally = Tally(vocabulary, arrays["totals"], described["documents"])
    return TermCounter(**settings).adopt(tally, Cleansing(**cleansing))


def _with_tuples(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(own) if isinstance(own, list) else own for name, own in settings.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, type | np.dtype):
        return np.dtype(value).name
    if isinstance(value, Iterable) and not isinstance(value, str):
        items = list(map(_plain, value))
        return sorted(items) if isinstance(value, set | frozenset) else items
    return value.item() if isinstance(value, np.generic) else value
