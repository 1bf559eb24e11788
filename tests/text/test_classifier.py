import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors import safe_open
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import hpfin
from benchmarks import phrasebank
from hpfin.text import (
    SESTM,
    SentimentClassifier,
    TermCounter,
    confusion_metrics,
    simulate_sentences,
)

ROWS = simulate_sentences(400)
THREE = ROWS.assign(label=ROWS["label"].where(ROWS.index % 4 > 0, "neutral"))
THREE.loc[THREE["label"] == "neutral", "text"] = THREE["text"].str[:20] + " unchanged"


def fitted(rows=ROWS, **settings):
    return SentimentClassifier(**settings).fit(rows["text"], rows["label"])


def test_the_textbooks_confusion_matrix():
    found = confusion_metrics([[110, 35], [7, 284]])
    rounded = {name: round(value, 2) for name, value in found.items()}
    assert rounded == {"accuracy": 0.90, "precision": 0.89, "recall": 0.98, "f1": 0.93}


@pytest.mark.parametrize("rows", [ROWS, THREE], ids=["two", "three"])
def test_every_figure_equals_scikit_learns(rows):
    model = fitted(rows, refit=False)
    found, two = model.assessment_, len(model.classes_) == 2
    average = {"pos_label": "positive", "average": "binary"} if two else {"average": "macro"}
    for part, own in rows.groupby(found.rows["part"]):
        y, called, chances = (
            own["label"],
            model.predict(own["text"]),
            model.predict_proba(own["text"]),
        )
        expected = [
            len(own),
            metrics.accuracy_score(y, called),
            *metrics.precision_recall_fscore_support(y, called, **average)[:3],
            metrics.roc_auc_score(y, chances[:, 1] if two else chances, multi_class="ovr"),
            metrics.log_loss(y, chances),
        ]
        assert_allclose(found.metrics.loc[part], expected)
        assert_array_equal(found.confusion.loc[part], metrics.confusion_matrix(y, called))
    assert found.metrics.at["test", "accuracy"] > 0.75
    assert model.alpha_ == found.penalties["validation_loss"].idxmin()


@pytest.mark.parametrize("refit", [False, True])
def test_it_is_l1_logistic_regression(refit):
    model = fitted(alpha=0.01, adaptive=False, refit=refit, threshold=0.7)
    used = ROWS[model.assessment_.rows["part"].isin(["train", "validation"][: 1 + refit])]
    peer = LogisticRegression(C=100 / len(used), l1_ratio=1, solver="saga", tol=1e-8, max_iter=9999)
    peer.fit(model.counter_.transform(used["text"]), used["label"])
    expected = peer.predict_proba(model.counter_.transform(ROWS["text"]))
    assert_allclose(model.predict_proba(ROWS["text"]), expected, atol=2e-3)
    chances = model.predict_frame(ROWS["text"])
    assert_array_equal(chances["predicted"] == "positive", chances["p_positive"] > 0.7)


def test_the_split_is_stratified_and_no_repeat_straddles_it():
    copies = ROWS[::3].assign(text="<p>" + ROWS["text"].str.upper().str.replace(" ", " 5, "))
    rows = pd.concat([ROWS, copies, copies[::2]])
    found = fitted(rows, seed=3).assessment_
    assert found.rows.groupby(level=0)["part"].nunique().max() == 1
    shares = pd.crosstab(
        found.rows["label"].to_numpy(), found.rows["part"].to_numpy(), normalize="index"
    )
    assert_allclose(shares[["train", "validation", "test"]], [[0.6, 0.2, 0.2]] * 2, atol=0.01)
    assert found.summary["data"]["groups"] == len(ROWS)
    assert not fitted(rows, seed=4).assessment_.rows["part"].equals(found.rows["part"])


def test_the_test_part_changes_nothing_and_terms_come_from_training_alone():
    model = fitted()
    parts = model.assessment_.rows["part"]
    texts = ROWS["text"].where(parts != "test", "other words rally")
    other = SentimentClassifier().fit(texts, ROWS["label"], groups=ROWS.index)
    assert_array_equal(other.coef_, model.coef_)
    assert (other.alpha_, *other.thresholds_) == (model.alpha_, *model.thresholds_)
    marked = ROWS["text"] + " only" + parts
    terms = SentimentClassifier().fit(marked, ROWS["label"]).counter_.vocabulary_
    assert [term for term in terms if term.startswith("only")] == ["onlytrain"]


def test_shuffled_labels_are_not_learned():
    rows = simulate_sentences(1500)
    rows["label"] = np.random.default_rng(0).permutation(rows["label"])
    assert abs(fitted(rows).assessment_.metrics.at["test", "auc"] - 0.5) < 0.08


def test_a_rare_class_gets_a_lower_threshold_by_f1():
    rows = simulate_sentences(3000)
    rows = rows[(rows["label"] == "negative") | (rows.index % 10 == 0)]
    assert fitted(rows, criterion="f1", alpha=0.01).thresholds_[1] < 0.4


def test_the_planted_words_weigh_most(on):
    found = fitted(**on).assessment_
    leanings = found.leanings.head(5)
    planted = {
        "positive": hpfin.text.simulation.POSITIVE,
        "negative": hpfin.text.simulation.NEGATIVE,
    }
    for term, side in leanings["side"].items():
        assert any(word.startswith(term[:4]) for word in planted[side])


def test_labels_of_any_kind_and_rows_without_one():
    labels = (THREE["label"] == "positive").astype("Int64").where(THREE.index > 9)
    model = SentimentClassifier(split=(0.7, 0.3, 0)).fit(THREE["text"].str.split().tolist(), labels)
    assert model.classes_.tolist() == [0, 1]
    assert model.assessment_.summary["data"]["left_out"]["without a label"] == 10
    assert "flatters" in model.assessment_.summary["verdict"][-1]
    assert list(fitted(THREE, classes=["positive", "neutral"]).classes_) == ["neutral", "positive"]
    assert (
        cross_val_score(SentimentClassifier(alpha=0.01), ROWS["text"], ROWS["label"], cv=2).min()
        > 0.6
    )


def test_the_stored_model_holds_its_whole_preprocessing(tmp_path):
    counter = TermCounter.financial(
        stemmer="porter2", stop_words="english", weighting="tfidf", numbers="tag"
    )
    model, path = fitted(THREE, counter=counter), tmp_path / "model.safetensors"
    model.save(path)
    texts = ["<p>The RALLY isn't 5 mn</p>", None, *ROWS["text"][:9]]
    loaded = SentimentClassifier.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.predict_frame(texts), model.predict_frame(texts))
    with safe_open(path, "numpy") as file:
        stored = json.loads(file.metadata()["counter"])
    assert (stored["cleansing"]["stemmer"], stored["snowball_algorithm"]) == ("porter2", "english")
    assert "the" in stored["cleansing"]["stop_words"]
    with pytest.raises(hpfin.InputError, match="never overwritten"):
        model.save(path)
    with pytest.raises(hpfin.InputError, match="a model of hpfin sentiment"):
        hpfin.Model.load(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(hpfin.InputError, match="damaged"):
        SentimentClassifier.load(path)


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (ROWS.assign(label="one"), {}, "from 2 to 100 labels"),
        (ROWS.assign(label=ROWS["text"]), {}, "column of labels"),
        (ROWS.assign(label=["typo", *ROWS["label"][1:]]), {}, "'typo' has 1 distinct"),
        (ROWS, {"classes": ["positive", "bad"]}, "No row has the label 'bad'"),
        (ROWS, {"split": (0.5, 0.2, 0.2)}, "sum to 1"),
        (ROWS, {"threshold": 2}, "threshold must"),
        (THREE, {"threshold": 0.3}, "over two classes"),
        (ROWS, {"counter": "words"}, "must be a TermCounter"),
    ],
)
def test_refusals(rows, settings, message):
    with pytest.raises(hpfin.InputError, match=message):
        fitted(rows, **settings)


def test_phrasebank(shared):
    cases = phrasebank.cases(shared / "data/text/FinancialPhraseBank-v1.0")
    assert [len(rows) for rows, _ in cases.values()] == [2180, 2180, 1307]
    leaky, _, honest = (
        phrasebank.ours(*own, seed=0).metrics.at["test", "accuracy"] for own in cases.values()
    )
    assert leaky > max(0.9, honest)
    assert honest > 0.82


def test_files_of_format_1_still_give_their_results():
    folder = Path(__file__).with_name("format_1")
    expected = pd.read_csv(folder / "results.csv")
    classifier, sestm = (
        SentimentClassifier.load(folder / "sentiment.safetensors"),
        SESTM.load(folder / "news.safetensors"),
    )
    found = classifier.predict_frame(expected["text"]).assign(score=sestm.predict(expected["text"]))
    pd.testing.assert_frame_equal(found, expected.drop(columns="text"), atol=1e-12, rtol=0)
