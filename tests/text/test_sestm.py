import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import spearmanr

from hpfin import InputError
from hpfin.text import SESTM, TermCounter, simulate_sentences
from tests import naive_text

COUNTS, RETURNS = np.array([[3, 1, 1], [2, 1, 0], [1, 2, 2], [0, 3, 1]]), [0.03, 0.01, -0.01, -0.02]


def test_by_hand():
    shares = {"articles": [2 / 3, 1 / 2, 1 / 3], "occurrences": [5 / 6, 2 / 7, 1 / 4]}
    for by, expected in shares.items():
        words = SESTM(fixed_words=range(3), screen_by=by).fit(COUNTS, RETURNS).words_
        assert_allclose(words.sort_index()["share_up"], expected)
    model = SESTM(fixed_words=[0, 1]).fit(COUNTS, RETURNS)
    assert_allclose(model.words_[["positive", "negative"]], [[0.825, 0], [0.175, 1]])
    new = [[3, 1, 0], [0, 2, 0], [0, 0, 7]]
    for penalty, expected in ((1, [0.600700, 0.363636, 0.5]), (5, [0.526428, 0.466615, 0.5])):
        found = model.set_params(penalty=penalty).predict_frame(new)
        assert_allclose(found["score"], expected, atol=5e-7)
        assert (found["neutral"].tolist(), found.at[2, "score"]) == ([False, False, True], 0.5)


@pytest.mark.parametrize("seed", range(8))
def test_against_the_formulas(seed):
    random = np.random.default_rng(seed)
    counts, y = random.poisson(random.random(40) ** 3, (90, 40)), random.normal(0.3, 1, 60).round(1)
    settings = {"words": [3, 8][seed % 2], "kappa": [0.5, 4, 1, 0.1][seed % 4]}
    by, penalty = ["articles", "occurrences"][seed // 4], [1e-4, 1, 10][seed % 3]
    model = SESTM(**settings, screen_by=by, penalty=penalty).fit(sparse.csc_array(counts[:60]), y)
    chosen, topics = naive_text.sestm_topics(counts[:60], y, **settings, by=by)
    words = model.words_.sort_index()
    assert list(words.index) == chosen
    assert_allclose(words[["positive", "negative"]], topics, atol=1e-12)
    expected = [naive_text.sestm_score(row, topics, penalty) for row in counts[60:, chosen]]
    assert_allclose(model.predict(counts[60:]), expected, atol=1e-12)
    assert_array_equal(model.predict(2 * counts), model.predict(counts))


def simulation(seed, count=41_000):
    """As in the paper's revision."""
    random, j = np.random.default_rng(seed), np.arange(1, 201)
    good, bad = (1 - j / 200) ** 2 + (j < 100) / 3, (j / 200) ** 2 + (j >= 100) / 3
    p, neutral = random.random(count), random.uniform(0, 2, 3_800)
    mixtures = p[:, None] * good / good.sum() + (1 - p[:, None]) * bad / bad.sum()
    charged = random.multinomial(random.integers(31, size=count), mixtures)
    sizes = random.integers(401, size=count)
    table = random.choice(3_800, 2**20, p=neutral / neutral.sum()).astype(np.int32)
    words = table[random.integers(len(table), size=sizes.sum())]
    plain = sparse.csr_array(
        (np.ones(len(words)), words, np.append(0, sizes.cumsum())), (count, 3_800)
    )
    y = np.where(random.random(count) < p, 1, -1) * abs(random.standard_t(4, count))
    return sparse.hstack([sparse.csr_array(charged), plain], format="csr"), y, p


def test_the_papers_simulation_and_no_signal():
    X, y, p = simulation(0)
    X.sum_duplicates()
    train, test = X[:40_000], X[40_000:]
    model = SESTM(100, kappa=0.1, screen_by="occurrences").fit(train, y[:40_000])
    assert (model.words_.index < 200).mean() > 0.95
    for penalty in (1, 10):
        scores = model.set_params(penalty=penalty).predict(test)
        assert spearmanr(scores, p[40_000:]).statistic > 0.78
    assert 0.48 < scores.min() < scores.max() < 0.52
    assert_allclose(model.score(test, y[40_000:]), spearmanr(scores, y[40_000:]).statistic)

    shuffles = (np.random.default_rng(seed).permutation(y) for seed in range(10))
    noise = [model.fit(train, own[:40_000]).score(test, own[40_000:]) for own in shuffles]
    assert abs(np.mean(noise)) < 3 / np.sqrt(10 * 1_000)


def test_the_screen_is_centred_on_the_share_of_gains():
    counts = np.array([[1, 1, 1]] * 6 + [[0, 1, 0]] * 2 + [[1, 0, 0], [1, 0, 1]])
    y = np.r_[np.arange(1, 9), 0, -1]  # the words' shares are 0.75, 1 and 0.857, against 0.8
    assert sorted(SESTM(1, kappa=1).fit(counts, y).words_.index) == [0, 1]
    assert sorted(SESTM(None, kappa=1, margin=0.055).fit(counts, y).words_.index) == [1, 2]


def test_texts_tokens_counts_and_a_stored_model_agree(tmp_path):
    rows = simulate_sentences(600)
    y = np.where(rows["label"] == "positive", 1, -1) * np.linspace(1, 2, 600)
    model = SESTM(10, kappa=20).fit(rows["text"], y)
    assert model.score(rows["text"], y) > 0.5
    scores, counts = model.predict(rows["text"]), model.counter_.transform(rows["text"])
    assert_array_equal(SESTM(10, kappa=20).fit(counts, y).predict(counts), scores)
    own = SESTM(10, kappa=20, counter=TermCounter()).fit(rows["text"].str.split(), y)
    assert spearmanr(own.predict(rows["text"].str.split()), scores).statistic > 0.9
    model.save(tmp_path / "model")
    loaded = SESTM.load(tmp_path / "model")
    assert_array_equal(loaded.predict(iter(rows["text"])), scores)
    pd.testing.assert_frame_equal(loaded.words_, model.words_)


@pytest.mark.parametrize(
    ("settings", "X", "y", "message"),
    [
        ({}, COUNTS, [0.01] * 4, "all equal"),
        ({}, COUNTS, np.add(1, RETURNS), "Every training return is above 0"),
        ({"kappa": 9}, COUNTS, RETURNS, "0 words pass the screen"),
        ({}, COUNTS, [0.1, np.nan, 0, 0], "no finite return for article 1"),
        ({}, COUNTS, RETURNS[:3], "3 returns, for 4"),
        ({}, -COUNTS, RETURNS, "must hold counts"),
        ({"penalty": 0}, COUNTS, RETURNS, "penalty must"),
        ({"fixed_words": [3]}, COUNTS, RETURNS, "no term or column"),
    ],
)
def test_refusals(settings, X, y, message):
    with pytest.raises(InputError, match=message):
        SESTM(**settings).fit(X, y)
