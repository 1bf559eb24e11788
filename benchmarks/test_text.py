from functools import cache, lru_cache

import numpy as np
import pytest
import Stemmer
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.conftest import timed
from benchmarks.corpora import newswire
from hpfin.text import SESTM, TermCounter


@cache
def prose():
    return newswire(50).to_pylist()


def stemming_peer():
    """It too stems each distinct word once."""
    words, stemmer = CountVectorizer().build_analyzer(), Stemmer.Stemmer("porter", 0)
    stem = lru_cache(maxsize=None)(lambda word: stemmer.stemWord(word) or word)
    return CountVectorizer(analyzer=lambda text: list(map(stem, words(text))))


CASES = {
    "unigrams": ({}, CountVectorizer, 10),
    "bigrams": ({"ngram_range": (1, 2)}, lambda: CountVectorizer(ngram_range=(1, 2)), 8),
    "stems": ({"stemmer": "porter"}, stemming_peer, 8),
}


@pytest.mark.parametrize("case", CASES)
def test_50_megabytes(measure, report, case):
    """Both sides start from a list of Python strings."""
    settings, make_peer, target = CASES[case]
    counter, texts = TermCounter(**settings, device="cpu"), prose()
    seconds, ours = measure(lambda: counter.fit_transform(texts), rounds=5)
    peer, theirs = timed(lambda: make_peer().fit_transform(texts), 1 if case == "bigrams" else 2)
    assert (ours != theirs).nnz == 0
    report("terms", ours.shape[1])
    report("seconds", seconds)
    report("times as fast as CountVectorizer", peer / seconds, f"{target} or more")


def test_the_financial_preset(measure, report):
    seconds, ours = measure(lambda: TermCounter.financial(device="cpu").fit_transform(prose()), 3)
    assert ours.shape[0] == len(prose())
    report("seconds", seconds)


def test_sestm_on_a_million_articles(measure, report):
    texts = newswire(300, words_a_document=50)[:1_000_000]
    counting, counts = timed(lambda: TermCounter(device="cpu").fit_transform(texts), 2)
    random = np.random.default_rng(0)
    tones = np.zeros(counts.shape[1])
    tones[np.argsort(counts.sum(axis=0))[-2_000::10]] = random.choice([-1, 1], 200)
    y = counts @ tones + random.standard_normal(len(texts))
    seconds, scores = measure(lambda: SESTM().fit(counts, y).predict(counts), rounds=3)
    assert len(scores) == 1_000_000
    assert np.corrcoef(scores, y)[0, 1] > 0.3
    report("seconds", seconds)
    report("time / that of counting them", seconds / counting, "under 1")


@pytest.mark.cuda
@pytest.mark.parametrize("case", CASES)
def test_counting_on_the_card(measure, report, case):
    """From an Arrow column on the host to a SciPy matrix there."""
    texts, settings = newswire(500), CASES[case][0]
    seconds, ours = measure(lambda: TermCounter(**settings, device="cuda").fit_transform(texts), 3)
    peer, theirs = timed(lambda: TermCounter(**settings, device="cpu").fit_transform(texts), 2)
    assert np.array_equal(ours.indices, theirs.indices)
    assert np.array_equal(ours.data, theirs.data)
    report("seconds", seconds)
    report("times the CPU", peer / seconds, "5 on an H100")
