"""Sentiment by a word list, such as Loughran and McDonald's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.errors import InputError
from hpfin.io import Column, Head, Layout, Names, ProseOptions, Source, Table, read_tables
from hpfin.io.layout import Kind
from hpfin.text.counter import TermCounter

_NAMES = Names(
    {
        "word": "word words term token entry",
        "positive": "positive",
        "negative": "negative",
        "tone": "sentiment polarity tone label score weight value",
    }
)
_SIGNS = {"positive": 1.0, "pos": 1.0, "negative": -1.0, "neg": -1.0, "neutral": 0, "": 0}
_LONGEST_PHRASE = 8


def read_dictionary(source: "Source | Mapping[str, float]") -> "pd.Series[float]":
    """Each word's tone, above 0 for a positive word. Words are in lower case, and none has 0.

    It takes Loughran and McDonald's master dictionary as published; a table of words and their
    ``sentiment``, as a number or as positive or negative; a mapping of words to numbers; or one of
    those two sides to lists of words.
    """
    if isinstance(source, Mapping) and all(map(pd.api.types.is_list_like, source.values())):
        lists: Any = source
        source = {word: side for side, words in lists.items() for word in words}
    if isinstance(source, Mapping | pd.Series):
        source = pd.Series(source).rename_axis("word").reset_index(name="tone")
    tones = pd.concat(map(_tones, read_tables(source, _layout, ProseOptions())[0]))
    tones = tones[tones.notna() & (tones != 0) & (tones.index != "")]
    for side, found in (("positive", tones > 0), ("negative", tones < 0)):
        if not found.any():
            raise InputError(f"The dictionary has no {side} word. Negative ones are below 0.")
    return tones.groupby(tones.index.str.lower().rename("word")).mean().rename("tone")


def dictionary_scores(documents: Any, dictionary: Any, device: str = "auto") -> NDArray[np.float64]:
    """(positive + 1) / (positive + negative + 2), of each document's listed words. 0.5 is neutral.

    Documents are cleansed, but not stemmed, since such lists spell out every form of a word.
    """
    tones = read_dictionary(dictionary)
    counter = TermCounter(cleanse=True, ngram_range=(1, _LONGEST_PHRASE), device=device)
    entries = counter.fit_transform(tones.index)
    # An entry such as "write-down" stands for its longest term.
    lengths = np.array([1 + term.count(" ") for term in counter.vocabulary_])
    whole, worded = (entries.sign() * lengths).argmax(axis=1), np.diff(entries.indptr) > 0
    weights = tones[worded].groupby(whole[worded]).mean()
    counter = counter.keeping(weights.index.to_numpy())
    sides = np.stack((weights, -weights), axis=1).clip(0)
    sums = np.concatenate([counts @ sides for counts in counter.transform_batches(documents)])
    return np.asarray((sums[:, 0] + 1) / (sums.sum(axis=1) + 2))


def _layout(head: Head) -> Layout:
    for number, row in enumerate(head):
        found = _NAMES.find(row)
        roles = ("positive", "negative") if {"positive", "negative"} <= found.keys() else ("tone",)
        if {"word", *roles} <= found.keys():
            kinds: dict[str, Kind] = dict.fromkeys(roles, "number" if len(roles) > 1 else "text")
            wanted = [(role, found[role][0]) for role in ("word", *roles)]
            columns = (Column(at, kinds.get(role, "text"), role, row[at]) for role, at in wanted)
            return Layout(number + 1, tuple(columns))
    raise InputError(
        "a dictionary needs a column Word, and either Positive and Negative or Sentiment."
    )


def _tones(table: Table) -> "pd.Series[float]":
    codes, words = table.texts(table.columns[0])
    index = pd.Index(words).take(codes)
    if column := table.column("tone"):
        codes, cells = table.texts(column)
        spelled = pd.Series(cells).str.lower().str.replace(",", ".")
        values = spelled.map(_SIGNS).fillna(pd.to_numeric(spelled, errors="coerce"))
        if not (read := np.isfinite(values.to_numpy(np.float64)[codes]) | (index == "")).all():
            raise table.bad_cell(column, int(read.argmin()), "is no number, positive or negative.")
        return pd.Series(values.to_numpy(np.float64)[codes], index)
    # A word's entry is the year it joined the list; a negative year is when it left.
    listed = np.asarray(index != "")
    positive, negative = (table.numbers_on(own, listed) > 0 for own in table.columns[1:])
    return pd.Series(positive.astype(np.float64) - negative, index)
