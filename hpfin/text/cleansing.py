"""What counts as a word, and what becomes of it. Each distinct word is dealt with once."""

import html
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from string import digits
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer
from numpy.typing import NDArray

from hpfin.errors import InputError, flag, one_of
from hpfin.text.documents import TEXT, Batch, Strings, cut
from hpfin_kernels import words as kernel
from hpfin_kernels.threads import thread_map

STEMMERS = {"porter": "porter", "porter2": "english"}
"""Porter's algorithm of 1980 and his revision of it, and their names in Snowball."""
NUMBER, CURRENCY = "<number>", "currencysign"

_SYMBOLS = {"%": "percent", "$": "dollarsign", "?": "questionmark"} | dict.fromkeys("€£¥", CURRENCY)
_SPACES = "".join(map(chr, range(33)))
_UNITS = {"m": "million", "mn": "million", "mln": "million", "bn": "billion"}
_CODES = re.findall(
    r"\w+",
    "AED AUD BGN BRL CAD CHF CNH CNY CZK DKK EEK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KRW KWD "
    "KZT LTL LVL MXN MYR NOK NZD PLN QAR RMB SAR SEK SGD THB TWD UAH USD ZAR",
)
# The last two are words too, unless they are in capitals.
_CURRENCIES = (*_CODES, *map(str.lower, _CODES), *map(str.title, _CODES), "RUB", "TRY")

# What is never closed runs to the end, as in a browser; so no text is searched twice.
_TAGS = (
    r"(?is)<script[\s>].*?(?:</script\s*>|$)|<style[\s>].*?(?:</style\s*>|$)|<!--.*?(?:-->|$)"
    r"|</?[a-z][\w:.-]*(?:\s[^<>]*=[^<>]*)?\s*/?>|<[!?][^<>]*>"
)
_HARD_SPACES = "\xa0\u2009\u202f"
_ENTITIES = f"&#?[a-zA-Z0-9]{{1,32}};|[{_HARD_SPACES}]"
_TASK_BYTES = 2**21

# In lower case, the first depends on its neighbours, and the second ends its word.
_IN_CONTEXT = "[\u03a3\u0130]"


@dataclass(frozen=True)
class Cleansing:
    financial: bool
    lowercase: bool
    tag_numbers: bool
    stop_words: tuple[str, ...]
    stemmer: str | None

    @classmethod
    def of(
        cls,
        financial: object,
        lowercase: object,
        numbers: object,
        stop_words: object,
        stemmer: object,
    ) -> "Cleansing":
        """Check the settings of ``TermCounter``."""
        return cls(
            flag("cleanse", financial),
            flag("lowercase", lowercase),
            one_of("numbers", numbers, ("drop", "tag")) == "tag",
            _stop_words(stop_words),
            None if stemmer is None else one_of("stemmer", stemmer, STEMMERS),
        )

    @property
    def kinds(self) -> NDArray[np.uint8]:
        """By code point, as ``find_words`` takes them."""
        return _financial_kinds() if self.financial else _word_characters()

    def prepare(self, batch: Batch) -> Batch:
        """The documents, ready to be cut into words."""
        if not self.financial:
            return batch
        parts = cut(batch, _TASK_BYTES)
        plain = list(thread_map(without_html, parts))
        if all(new is old for new, old in zip(plain, parts, strict=True)):
            return batch
        return pa.chunked_array([chunk for part in plain for chunk in part.chunks], TEXT)

    def lower_first(self, part: Batch, spellings: Strings) -> Batch | None:
        """The documents in lower case, if to lower their words one by one would give others."""
        if self.financial or not self.lowercase:
            return None
        foreign = spellings.filter(pc.invert(pc.string_is_ascii(spellings)))
        if not pc.any(pc.match_substring_regex(foreign, _IN_CONTEXT)).as_py():
            return None
        return _rewritten(part, pc.match_substring_regex(part, _IN_CONTEXT), str.lower)

    def words(self, spellings: Strings) -> Strings:
        """The word that each spelling stands for, or null."""
        words = pc.ascii_lower(spellings) if self.lowercase else spellings
        if self.financial:
            words = _rewritten(words, pc.invert(pc.ascii_is_alpha(words)), self._financial_word)
            words = pc.if_else(pc.equal(words, "cannot"), "not", words)
            codes = pc.is_in(
                pc.utf8_ltrim(spellings, digits + _SPACES), pa.array(_CURRENCIES, TEXT)
            )
            return pc.if_else(codes, CURRENCY, words)
        if self.lowercase:
            words = _rewritten(words, pc.invert(pc.string_is_ascii(words)), str.lower)
        return pc.if_else(pc.greater(pc.utf8_length(words), 1), words, None)

    def terms(self, words: Strings) -> Strings:
        """The stem of each distinct word, or null for a stop word."""
        terms = words
        if self.stemmer:
            stems = Stemmer.Stemmer(STEMMERS[self.stemmer], 0).stemWords(words.to_pylist())
            terms = pa.array(stems, TEXT)
            terms = pc.if_else(pc.equal(terms, ""), words, terms)  # nothing is left of "s"
        if not self.stop_words:
            return terms
        listed = [*self.stop_words, *map(str.lower, self.stop_words if self.lowercase else ())]
        return pc.if_else(pc.is_in(words, pa.array(listed, TEXT)), None, terms)

    def _financial_word(self, spelling: str) -> str | None:
        if spelling.isdecimal():
            return NUMBER if self.tag_numbers else None
        word = spelling.replace("\u2019", "'")
        if word[0].isdecimal():
            word = word[1:].lstrip(_SPACES)
            word = _UNITS.get(word.lower(), word)
        if word.endswith(("n't", "N'T")):
            return "not"
        word = unicodedata.normalize("NFC", word.lower() if self.lowercase else word)
        return _SYMBOLS.get(word) or word.removesuffix("'s")


def _rewritten(strings: Batch, chosen: Batch, rewrite: Callable[[str], str | None]) -> Batch:
    """With a Python function applied to the chosen few."""
    chosen = chosen.fill_null(False)
    if not pc.any(chosen).as_py():
        return strings
    if isinstance(chosen, pa.ChunkedArray):
        chosen = chosen.combine_chunks()
    new = pa.array(map(rewrite, strings.filter(chosen).to_pylist()), TEXT)
    return pc.replace_with_mask(strings, chosen, new)


def without_html(part: Batch) -> Batch:
    if not pc.any(pc.match_substring_regex(part, f"[<&{_HARD_SPACES}]")).as_py():
        return part
    plain = pc.replace_substring_regex(part, _TAGS, " ")
    return _rewritten(
        plain,
        pc.match_substring_regex(plain, _ENTITIES),
        lambda text: re.sub(_ENTITIES, _character, text),
    )


def _character(entity: re.Match[str]) -> str:
    character = html.unescape(entity[0])
    return " " if character in _HARD_SPACES else character


def _stop_words(given: object) -> tuple[str, ...]:
    if given is None:
        return ()
    if isinstance(given, str) and given.lower() == "english":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        given = ENGLISH_STOP_WORDS
    words: Any = (
        list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [None]
    )
    if not all(isinstance(word, str) for word in words):
        raise InputError('stop_words must be None, "english", or a list of words.')
    return tuple(sorted(set(words)))


def _matching(pattern: str) -> NDArray[np.bool_]:
    """By code point, from Python's own tables, which are the ones that scikit-learn uses."""
    found = np.zeros(sys.maxunicode + 1, np.bool_)
    everything = np.arange(len(found), dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    for run in re.finditer(f"{pattern}+", everything):
        found[run.start() : run.end()] = True
    return found


@cache
def _word_characters() -> NDArray[np.uint8]:
    return np.where(_matching(r"\w"), kernel.LETTER, kernel.GAP).astype(np.uint8)


@cache
def _financial_kinds() -> NDArray[np.uint8]:
    kinds = _word_characters().copy()
    # Accents, and the vowels of Indian scripts, are marks that belong to their word.
    marks = [code for code in range(0x300, 0x2000) if unicodedata.category(chr(code))[0] == "M"]
    kinds[marks], kinds[_matching(r"\d")] = kernel.LETTER, kernel.DIGIT
    for characters, kind in (
        ("_", kernel.GAP),
        (_SYMBOLS, kernel.SYMBOL),
        ("'\u2019", kernel.APOSTROPHE),
        (".,", kernel.POINT),
    ):
        kinds[list(map(ord, characters))] = kind
    return kinds
