"""``sentiment`` and ``news``."""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hpfin
from hpfin.text import SESTM, SentimentClassifier, simulate_news, simulate_sentences
from tests.cli.test_commands import invoke
from tests.cli.test_decisions import succeed
from tests.report.test_report import Page

ROWS = simulate_sentences(300).replace({"label": {"positive": "=up", "negative": "<script>$x^"}})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def summary(run):
    return json.loads(Path(run, "summary.json").read_text())


def test_train_and_score():
    Path("in.txt").write_text("\n".join(ROWS["text"] + "@" + ROWS["label"]))
    printed = succeed("sentiment", "train", "in.txt", "--seed=2", "--out=run")
    model = SentimentClassifier(seed=2).fit(ROWS["text"], ROWS["label"])
    assert model.assessment_.summary["verdict"][0] in printed
    page = Page(Path("run/report.html").read_text())
    assert "script" not in page.tags
    assert page.tags.count("svg") == 5
    assert {"Confusion matrix: test", "Word cloud", model.weights().index[0]} <= set(page.texts)
    for name in ("weights", "confusion", "rows", "thresholds"):
        assert ",=up" not in Path(f"run/{name}.csv").read_text()

    texts = ["=1+1, a rally", "Fraud, and a probe"]
    Path("new.txt").write_text("\n".join(texts))
    succeed("sentiment", "score", "run", "new.txt", "--out=scored")
    scored = pd.read_csv("scored/scores.csv")
    assert_allclose(scored.filter(like="p_"), model.predict_proba(texts))
    assert scored["text"].tolist() == ["'=1+1, a rally", texts[1]]


def test_options_reach_the_model_and_a_run_can_be_repeated():
    options = "--stemmer=none --stop-words=rally --ngram-range=1 --alpha=0.01,0.02 --no-refit"
    options += " --min-length=4 --percentiles=0,99.5"
    assert "simulated" in succeed("sentiment", "train", *options.split(), "--out=one")
    counter = SentimentClassifier.load("one").counter_
    assert (counter.stemmer, counter.ngram_range, "rally" in counter.vocabulary_) == (
        None,
        (1, 1),
        False,
    )
    succeed("sentiment", "train", "--config=one", "--out=two")
    assert summary("two")["metrics"] == summary("one")["metrics"]


def test_news():
    news, bars = simulate_news(20, 300)
    news.rename(columns={"text": "words"}).to_csv("news.csv", index=False)
    bars.to_frame().to_parquet("bars.parquet")
    Path("list.csv").write_text("word,sentiment\nrally,positive\nloss,negative\n")
    given = ["news", "news.csv", "bars.parquet", "--words=10", "--top=3", "--dictionary=list.csv"]
    assert "--article-columns='text=NAME'" in invoke(*given).stderr
    printed = succeed(*given, "--article-columns=text=words", "--out=run")
    found = hpfin.trade_news(news, bars, words=10, top=3, dictionary="list.csv")
    assert found.summary["verdict"][0] in printed
    assert_allclose(hpfin.read_table("run/scores.parquet")["score"], found.scores)
    assert_allclose(SESTM.load("run").predict(news["text"]), found.model.predict(news["text"]))
    assert (len(summary("run")["inputs"]), summary("run")["device"]) == (3, "cpu")
    assert {"Learned words", "Decay with delay", "dictionary"} <= set(
        Page(Path("run/report.html").read_text()).texts
    )
    succeed("news", "--config=run", "--out=again")
    assert summary("again")["signals"] == summary("run")["signals"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("sentiment train absent.txt", "no such file"),
        ("sentiment train --min-df=1.5", "share of the documents"),
        ("sentiment train --l1-ratio=3", "--l1-ratio must"),
        ("sentiment score . absent.txt", "no stored model"),
        ("news only.csv", "both ARTICLES and BARS"),
        ("news --train=10y", "--train=10y"),
    ],
)
def test_refusals_leave_nothing_behind(args, message):
    result = invoke(*args.split())
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert not list(Path().iterdir())
