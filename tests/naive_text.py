"""Slow, obvious references for the text package."""

import html
import re

import numpy as np
import Stemmer
from scipy.stats import rankdata

SIGNS = {"%": "percent", "$": "dollarsign", "?": "questionmark", "€": "currencysign"}
UNITS = {"m": "million", "mn": "million", "mln": "million", "bn": "billion"}
LETTERS = r"[^\W\d_]+"


def financial_words(text, numbers="drop", stemmer="porter"):
    text = html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", " ", text or "")).replace("\xa0", " ")
    words = []
    for found in re.finditer(rf"\d+(?:[.,]\d+)*|[%$?€]|{LETTERS}(?:'{LETTERS})*", text):
        word = found[0].lower()
        follows_number = text[: found.start()].rstrip(" \t\n")[-1:].isdigit()
        if word[0].isdigit():
            words += ["<number>"] * (numbers == "tag")
        elif word in UNITS and follows_number and not text.startswith("&", found.end()):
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


def sestm_topics(counts, y, words, kappa, by="articles"):
    """The chosen columns, and their O+ and O-."""
    seen = counts if by == "occurrences" else counts > 0
    k, centre = seen.sum(axis=0), (y > 0).mean()
    least = kappa if isinstance(kappa, int) else np.quantile(k[k > 0], kappa)
    f = {j: seen[y > 0, j].sum() / k[j] for j in range(len(k)) if k[j] and k[j] >= least}
    up = sorted((j for j in f if f[j] > centre), key=lambda j: (-f[j], -k[j], j))
    down = sorted((j for j in f if f[j] < centre), key=lambda j: (f[j], -k[j], j))
    chosen, ranks = sorted(up[:words] + down[:words]), rankdata(y) / len(y)
    sums = counts[:, chosen].sum(axis=1)
    H = (counts[sums > 0][:, chosen] / sums[sums > 0, None]).T
    W = np.array([ranks, 1 - ranks])[:, sums > 0]
    topics = np.maximum(H @ W.T @ np.linalg.inv(W @ W.T), 0)
    return chosen, topics / topics.sum(axis=0)


def sestm_score(counts, topics, penalty):
    """Of one article's counts of the chosen words, by bisection."""
    counts, (good, bad) = counts[topics.any(axis=1)], topics[topics.any(axis=1)].T
    if not counts.any():
        return 0.5
    low, high = 0.0, 1.0
    for _ in range(50):
        p = (low + high) / 2
        slope = (counts / counts.sum() * (good - bad) / (p * good + (1 - p) * bad)).sum()
        low, high = (p, high) if slope + penalty * (1 / p - 1 / (1 - p)) > 0 else (low, p)
    return (low + high) / 2
