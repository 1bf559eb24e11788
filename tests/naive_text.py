"""Slow, obvious references for the text package."""

import html
import re

import numpy as np
import Stemmer

SIGNS = {"%": "percent", "$": "dollarsign", "?": "questionmark", "€": "currencysign"}
UNITS = {"m": "million", "mn": "million", "mln": "million", "bn": "billion"}
LETTERS = r"[^\W\d_]+"


def financial_words(text, numbers="drop", stemmer="porter"):
    text = html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", " ", text or "")).replace("\xa0", " ")
    words = []
    for found in re.finditer(rf"\d+(?:[.,]\d+)*|[%$?€]|{LETTERS}(?:'{LETTERS})*", text):
        word = found[0].lower()
        if word[0].isdigit():
            words += ["<number>"] * (numbers == "tag")
        elif word in UNITS and re.search(r"[0-9]$", text[: found.start()].rstrip(" \t\n")):
            words.append(UNITS[word])
        elif word in ("usd", "eur", "sek"):
            words.append("currencysign")
        else:
            words.append(
                "not" if word.endswith("n't") else SIGNS.get(word, word.removesuffix("'s"))
            )
    return [Stemmer.Stemmer(stemmer).stemWord(word) or word for word in words] if stemmer else words


def random_texts(seed, count, pieces, longest=12):
    random = np.random.default_rng(seed)
    return [
        "".join(pieces[n] for n in random.integers(len(pieces), size=random.integers(longest)))
        for _ in range(count)
    ]
