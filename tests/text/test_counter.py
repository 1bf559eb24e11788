import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.corpora import newswire
from hpfin import InputError
from hpfin.text import TermCounter, corpus, documents
from hpfin_kernels import words
from tests.naive_text import financial_words, random_texts

# Sigma and dotted I lower by context; the Kelvin sign lowers to ASCII; marks are not letters.
AWKWARD = [
    *"aAbB_1   .'-\n\0é\u00c9ßẞ\u03a3\u03c3\u0391\u0130\u0131\u212a\u0301\u24b6ǅ²利润😀\U0001d400",
    "ab",
    "up ",
]
FINANCIAL = [
    *"    .,'%$?€-_13",
    "m",
    "mn",
    "Mln",
    "bn",
    "EUR",
    "usd",
    "n't",
    "rising ",
    "é",
    "<b>",
    "&amp;",
    "&nbsp;",
    "'s",
]


def assert_same(counter, matrix, peer, expected):
    assert list(counter.get_feature_names_out()) == list(peer.get_feature_names_out())
    assert (matrix.shape, matrix.dtype) == (expected.shape, expected.dtype)
    expected.sort_indices()
    for part in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(matrix, part), getattr(expected, part))


def assert_equals_scikit_learn(texts, unseen=(), device="cpu", **settings):
    counter, peer = TermCounter(device=device, **settings), CountVectorizer(**settings)
    assert_same(counter, counter.fit_transform(texts), peer, peer.fit_transform(texts))
    if unseen:
        assert_same(counter, counter.transform(unseen), peer, peer.transform(unseen))
    return counter, peer


@pytest.mark.parametrize("lengths", [(1, 1), (1, 2), (2, 2), (2, 4)], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_random_unicode(on, lengths, seed):
    texts = random_texts(seed, 60, AWKWARD, 40)
    counter, peer = assert_equals_scikit_learn(texts[:40], texts[30:], ngram_range=lengths, **on)
    assert counter.vocabulary_ == peer.vocabulary_


def test_every_code_point():
    codes = [code for code in range(0x110000) if not 0xD800 <= code < 0xE000]
    text = "".join(f"x{chr(code)}y " for code in codes)
    assert_equals_scikit_learn([text[at : at + 400] for at in range(0, len(text), 400)])


@pytest.mark.parametrize(
    "settings",
    [
        {"lowercase": False},
        {"stop_words": ["ab", "up"], "ngram_range": (1, 3)},
        {"stop_words": "english", "ngram_range": (1, 2)},
        {"min_df": 2, "ngram_range": (1, 3)},
        {"min_df": 0.05, "max_df": 0.2, "ngram_range": (2, 3)},
        {"max_df": 3, "dtype": np.float32},
    ],
    ids=str,
)
def test_shared_settings(on, settings):
    texts = random_texts(5, 70, ["ab ", "Up ", "the ", "cd ", "ef ", "é", "gh ", "x ", "AB "], 16)
    assert_equals_scikit_learn(texts[:50], texts[40:], **settings, **on)


def test_the_pitfalls(on):
    texts = ["", None, "U.S. isn't up 3%", "Nestlé NESTLÉ", "公司利润 上升", np.nan]
    counter = TermCounter(**on)
    matrix = counter.fit_transform(texts)
    assert list(counter.vocabulary_) == ["isn", "nestlé", "up", "上升", "公司利润"]
    rows = [[0] * 5, [0] * 5, [1, 0, 1, 0, 0], [0, 2, 0, 0, 0], [0, 0, 0, 1, 1], [0] * 5]
    assert matrix.toarray().tolist() == rows
    assert counter.transform([None, ""]).shape == (2, 5)
    assert counter.transform([]).shape == (0, 5)


def test_words_with_one_hash_keep_their_own_columns(on):
    """Thue and Morse's word and its complement collide under every polynomial hash mod 2^64."""
    bits = [bin(place).count("1") % 2 for place in range(1024)]
    one, other = ("".join(pair[bit] for bit in bits) for pair in ("ab", "ba"))
    assert len({sum(ord(c) * 257**n for n, c in enumerate(w)) % 2**64 for w in (one, other)}) == 1
    assert_equals_scikit_learn([f"{one} {other} {one}", other], **on)


def test_a_table_of_words_that_is_too_small_grows(on):
    texts = [" ".join(chr(97 + n % 26) + str(n) for n in range(own, 1100, 3)) for own in range(3)]
    assert_equals_scikit_learn(texts, **on)


@pytest.mark.parametrize("seed", range(3))
def test_any_cut_into_pieces_parts_and_tasks(on, monkeypatch, seed):
    monkeypatch.setattr(corpus, "_MOST_BYTES", 100)
    monkeypatch.setattr(corpus, "_LEAST_BYTES", 100)
    monkeypatch.setattr(corpus, "_TOKENS_PER_TASK", 1)
    texts = random_texts(seed, 8, AWKWARD, 4 * words._PIECE)
    assert_equals_scikit_learn([*texts, "z" * 300, ""], texts, ngram_range=(1, 2), **on)


@pytest.mark.parametrize("numbers", ["drop", "tag"])
@pytest.mark.parametrize("seed", range(3))
def test_financial_cleansing_against_regular_expressions(on, seed, numbers):
    texts = random_texts(seed, 20, FINANCIAL, 150)
    counter = TermCounter.financial(numbers=numbers, **on)
    peer = CountVectorizer(
        tokenizer=lambda text: financial_words(text, numbers),
        token_pattern=None,
        lowercase=False,
        ngram_range=(1, 2),
    )
    assert_same(counter, counter.fit_transform(texts), peer, peer.fit_transform(texts))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("U.S. isn't up 3%", "u s not up percent"),
        (
            "EUR13.1mn, USD 1,200 m or $5bn?",
            "currencysign million currencysign million or dollarsign billion questionmark",
        ),
        ("In 2005. M and mn", "in m and mn"),
        (
            "<p>Profit&nbsp;rose <b>5</b> mln<script>var x</script><!-- no --></p>",
            "profit rose million",
        ),
        ("a < b &amp; c > d", "a b c d"),
        ("does n't, won\u2019t, cannot; Nokia's", "does not not not nokia"),
        ("Try TRY 5, 5 RUB", "try currencysign currencysign"),
        ("2020 M&A of 5\u202fmn", "m a of million"),
        ("EPS <consensus as sales >plan <a href='x'>", "eps consensus as sales plan"),
        ("Nestle\u0301 हिंदी 😀", "nestlé हिंदी"),
    ],
)
def test_financial_cleansing_by_hand(text, expected):
    size = len(expected.split())
    counter = TermCounter(cleanse=True, ngram_range=(size, size)).fit([text])
    assert list(counter.vocabulary_) == [expected]


def test_two_algorithms_are_called_porter():
    text = ["generously dying news"]
    assert list(TermCounter(stemmer="porter").fit(text).vocabulary_) == ["dy", "gener", "new"]
    assert list(TermCounter(stemmer="porter2").fit(text).vocabulary_) == ["die", "generous", "news"]


def test_own_tokens_are_taken_as_they_are(on):
    tokens = [["New York", "a", "A", "a"], None, [], ["a", None, "3%"]]
    counter = TermCounter(ngram_range=(1, 2), **on)
    matrix = pd.DataFrame(counter.fit_transform(tokens).toarray(), columns=counter.vocabulary_)
    assert matrix.to_dict("list") == {
        "3%": [0, 0, 0, 1],
        "A": [1, 0, 0, 0],
        "A a": [1, 0, 0, 0],
        "New York": [1, 0, 0, 0],
        "New York a": [1, 0, 0, 0],
        "a": [2, 0, 0, 1],
        "a 3%": [0, 0, 0, 1],
        "a A": [1, 0, 0, 0],
    }
    np.testing.assert_array_equal(counter.transform(iter(tokens)).toarray(), matrix)


TEXTS = ["Profit rose", None, "Profit fell, and fell", "", "Nestlé rose"]
CONTAINERS = {
    "tuple": tuple,
    "generator": lambda texts: (text for text in texts),
    "objects": lambda texts: np.array(texts, object),
    "unicode": lambda texts: np.array([text or "" for text in texts]),
    "series": pd.Series,
    "categories": lambda texts: pd.Series(texts, dtype="category"),
    "bytes": lambda texts: [None if text is None else text.encode() for text in texts],
    "slice": lambda texts: pa.array(["other words", *texts, "more"])[1:-1],
    "chunks": lambda texts: pa.chunked_array([texts[:2], [], texts[2:]], pa.string()),
    "views": lambda texts: pa.array(texts, pa.string_view()),
    "columns": lambda texts: iter([pd.Series(texts[:2]), texts[2], pa.array(texts[3:])]),
    "polars": lambda texts: pytest.importorskip("polars").Series(texts),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_containers(name):
    found = TermCounter().fit_transform(CONTAINERS[name](TEXTS))
    np.testing.assert_array_equal(found.toarray(), TermCounter().fit_transform(TEXTS).toarray())


def test_half_a_surrogate_pair():
    assert_equals_scikit_learn(["cut short\ud83dhere", "whole"])


@pytest.mark.parametrize("settings", [{}, {"ngram_range": (2, 3), "min_df": 2}], ids=str)
def test_a_stream_gives_what_a_list_gives(monkeypatch, settings):
    monkeypatch.setattr(documents, "BATCH_BYTES", 400)
    texts = [""] * 60 + random_texts(1, 300, ["ab ", "cd ", "ef ", "g", "h "], 20)
    whole, streamed = TermCounter(**settings), TermCounter(**settings)
    expected = whole.fit_transform(texts)
    pd.testing.assert_frame_equal(streamed.fit(iter(texts)).statistics(), whole.statistics())
    assert len(list(streamed.transform_batches(iter(texts)))) > 10
    assert_same(streamed, streamed.transform(iter(texts)), whole, expected)
    assert_same(streamed, streamed.fit_transform(iter(texts)), whole, expected)


def test_the_memory_of_a_streamed_fit_does_not_grow(monkeypatch):
    monkeypatch.setattr(documents, "BATCH_BYTES", 2**16)
    column = pa.array(random_texts(0, 300, ["ab ", "cd ", "ef ", "g", "h "], 200))

    def peak(copies):
        tracemalloc.start()
        TermCounter().fit(column for _ in range(copies))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(1)
    assert peak(60) < 1.5 * peak(6)


def test_it_is_an_estimator():
    counter = TermCounter.financial(weighting="tfidf")
    with pytest.raises(NotFittedError):
        counter.transform(TEXTS)
    pipeline = make_pipeline(clone(counter), LogisticRegression()).fit(TEXTS, [1, 0, 0, 0, 1])
    copy = pickle.loads(pickle.dumps(pipeline))
    np.testing.assert_array_equal(copy.predict_proba(TEXTS), pipeline.predict_proba(TEXTS))
    assert list(counter.fit(["old"]).vocabulary_) != list(counter.fit(["new"]).vocabulary_)


@pytest.mark.parametrize(
    ("given", "settings", "message"),
    [
        ("one text", {}, "not one str"),
        (pd.DataFrame({"text": TEXTS}), {}, "not one DataFrame"),
        ([1, 2], {}, "must be a text"),
        (["text", 2], {}, "must be a text"),
        (["text", ["tokens"]], {}, "all alike"),
        ([b"caf\xe9"], {}, "UTF8"),
        (["", "a"], {}, "vocabulary is empty"),
        ([], {}, "vocabulary is empty"),
        (TEXTS, {"min_df": 9}, "left after pruning"),
        (TEXTS, {"min_df": 1.5}, "share of the documents"),
        (TEXTS, {"ngram_range": (2, 1)}, "pair"),
        (TEXTS, {"ngram_range": (1, 99)}, "up to 8"),
        (TEXTS, {"stemmer": "lancaster"}, "porter, porter2"),
        (TEXTS, {"stop_words": "the"}, "list of words"),
        (TEXTS, {"dtype": "int8"}, "dtype must be"),
        (TEXTS, {"weighting": "tf", "dtype": int}, "dtype must be"),
        (TEXTS, {"select_by": "chi_square"}, "needs max_features"),
        (TEXTS, {"select_by": "chi_square", "max_features": 1}, "label for each"),
    ],
)
def test_refusals(given, settings, message):
    with pytest.raises(InputError, match=message):
        TermCounter(**settings).fit(given)


def test_real_corpora(shared, device):
    folder = shared / "data" / "text"
    sentences = (folder / "FinancialPhraseBank-v1.0/Sentences_50Agree.txt").read_text("latin-1")
    tweets = pd.read_parquet(folder / "stocknet/tweets.parquet")["text"].tolist()
    every = 200 if "Simulator" in device.description else 1
    for texts, lengths in ((sentences.splitlines(), (1, 2)), (tweets, (1, 1))):
        assert_equals_scikit_learn(texts[::every], device=device.name, ngram_range=lengths)


@pytest.mark.cuda
@pytest.mark.card
@pytest.mark.parametrize("make", [TermCounter, TermCounter.financial])
def test_many_threads_that_meet_the_same_new_words_agree(make):
    texts = newswire(20)
    card, host = make(device="cuda"), make(device="cpu")
    assert_same(card, card.fit_transform(texts), host, host.fit_transform(texts))
    pd.testing.assert_frame_equal(card.statistics(), host.statistics())
