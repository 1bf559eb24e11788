"""``backtest``, ``sweep``, ``score`` and ``--config``."""

import inspect
import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hpfin
from hpfin.cli import main
from tests import panels
from tests.cli.test_commands import OPTIONS, invoke
from tests.panels import SMALL

FRAME = panels.ragged().replace({"symbol": {"S00": "=1+1", "S02": "<script>"}})
OWN = panels.keyed(FRAME, 2)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_parquet("bars.parquet")
    OWN.to_csv("own.csv")
    OWN.x0.to_csv("scores.csv")


def succeed(*args):
    result = invoke(*args)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_backtest_writes_the_librarys_result():
    Path("costs.csv").write_text(
        "ticker,bps\n" + "".join(f"{s},7\n" for s in FRAME.symbol.unique())
    )
    rules = "--top=0.3", "--short", "--rebalance=5", "--cost-bps=costs.csv", "--trade-at=open"
    shown = succeed("backtest", "scores.csv", "bars.parquet", *rules, "--out=run")
    book = hpfin.backtest(
        OWN.x0, FRAME, top=0.3, short=True, rebalance=5, cost_bps=7, trade_at="open"
    )
    assert_allclose(pd.read_csv("run/backtest.csv", index_col=0), book.to_frame(), atol=1e-14)
    assert_allclose(pd.read_parquet("run/weights.parquet").weight, book.holdings())
    assert book.staggered.summary["verdict"] in shown
    assert "at the open 1 date after" in Path("run/report.html").read_text("utf-8")
    assert len(json.loads(Path("run/summary.json").read_text())["inputs"]) == 3


def test_backtests_options_have_the_librarys_defaults():
    defaults = main.commands["backtest"].make_context("backtest", []).params
    for name, setting in list(inspect.signature(hpfin.backtest).parameters.items())[2:]:
        assert defaults[name] == (() if name == "factors" else setting.default)


def test_a_runs_folder_can_be_scored_refitted_and_backtested():
    settings = *OPTIONS, "--features=own.csv", "--neutralize=volatility", "--min-price=5"
    succeed("walkforward", "bars.parquet", *settings, "--end=2020-07-01", "--out=run")
    assert "days old" in succeed("score", "run", "--out=today")
    run = hpfin.walk_forward(
        FRAME[FRAME.date <= "2020-07-01"],
        features=OWN,
        neutralize="volatility",
        min_price=5,
        **SMALL,
    )
    ranks = pd.read_csv("today/ranks.csv")
    assert_allclose(ranks.score, hpfin.score(run, FRAME, features=OWN).scores, atol=1e-12)
    assert {"'=1+1", "<script>"} <= set(ranks.symbol)
    assert "0 days old" in succeed("score", "run", "bars.parquet", "--refit", "--out=new")
    succeed("score", "new", "--out=again")
    assert Path("again/ranks.csv").read_text() == Path("new/ranks.csv").read_text()
    succeed("backtest", "run", "--stagger", "--top=2", "--rebalance=4", "--out=book")
    succeed("backtest", "run/scores.parquet", "bars.parquet", "--out=plain")
    assert Path("book/backtest.csv").read_text().count("\n") == len(run.ic)


@pytest.mark.parametrize(
    ("args", "file"),
    [
        (
            ["walkforward", *OPTIONS, "--components=none", "--features=own.csv", "--no-grid"],
            "folds.csv",
        ),
        (
            [
                "walkforward",
                *OPTIONS,
                "--model=random_forest",
                "--model-params=n_estimators=2,max_depth=None",
                "--seed=4",
            ],
            "folds.csv",
        ),
        (["sweep", *OPTIONS, "--components=2,none", "--alpha=auto,1e-4"], "sweep.csv"),
        (["backtest", "scores.csv", "--weights=inverse_volatility", "--stagger"], "backtest.csv"),
        (["cluster", "--groups=2", "--start=2020-02-01"], "groups.csv"),
    ],
)
def test_config_repeats_a_run_from_anywhere(monkeypatch, args, file):
    succeed(*args, "bars.parquet", "--out=a/first")
    monkeypatch.chdir("a")
    assert "differ from those" not in succeed(
        args[0], "--config=first/summary.json", "--out=second"
    )
    assert Path("first", file).read_text() == Path("second", file).read_text()
    assert Path("second/report.html").stat().st_size > 5000


def test_config_from_toml_yields_to_the_command_line():
    Path("sub").mkdir()
    Path("sub/run.toml").write_text(
        'bars = "../bars.parquet"\nhorizon = 9\nmin-train = 30\nlags = [1, 2]\nshifts = "0-1"\n'
        "standardize = true\nstart = 2020-01-06\n"
    )
    succeed("walkforward", "--config=sub/run.toml", "--horizon=3", "--out=run")
    summary = json.loads(Path("run/summary.json").read_text())
    expected = {
        "horizon": 3,
        "min_train": 30,
        "lags": [1, 2],
        "shifts": [0, 1],
        "standardize": True,
    }
    assert expected.items() <= summary["settings"].items()
    assert summary["data"]["first_date"] == "2020-01-06"
    FRAME[1:].to_parquet("bars.parquet")
    assert "differ from those" in succeed("walkforward", "--config=run")


def test_a_summary_of_release_0_1_is_repeated():
    settings = {"min_train": 30, "step": 25, "purge": 4, "window": None, "model": "lasso"}
    settings |= {
        "alpha": 1e-4,
        "l1_ratio": 0.5,
        "horizon": 4,
        "components": 8,
        "standardize": False,
    }
    settings |= {"fields": ["open", "close", "high", "low"], "lags": [1, 2, 5], "shifts": [0, 3]}
    stored = {"format_version": 1, "command": "walkforward", "settings": settings, "data": {}}
    stored |= {"reading": {"min_price": 20}, "inputs": [{"path": "bars.parquet", "sha256": ""}]}
    Path("summary.json").write_text(json.dumps(stored))
    succeed("walkforward", "--config=summary.json", "--out=run")
    expected = hpfin.walk_forward(FRAME, min_price=20, **SMALL)
    assert_allclose(pd.read_parquet("run/scores.parquet").score, expected.scores, atol=1e-12)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["walkforward", "--config=bad.toml"], "has no setting 'horizn'"),
        (["walkforward", "--config=own.csv"], "is not the summary.json"),
        (["walkforward", "--no-grid"], "--no-grid need --features"),
        (["walkforward", "--neutralize=volatilty"], "--neutralize must be volatility or a file"),
        (["walkforward", "--components=many"], "--components must be a whole number"),
        (["backtest", "own.csv", "bars.parquet"], "one column of numbers"),
        (["backtest", "scores.csv"], "Name the BARS"),
        (["sweep", "--horizon=5,0"], "--horizon must be"),
        (["score", "."], "no stored model"),
    ],
)
def test_faults(args, message):
    Path("bad.toml").write_text("horizn = 5")
    result = invoke(*args)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert not Path("runs").exists()


def test_a_run_killed_while_writing_leaves_earlier_runs_whole(python):
    succeed("walkforward", "bars.parquet", *OPTIONS, "--out=runs/first")
    before = {path: path.read_bytes() for path in Path("runs/first").iterdir()}
    killer = (
        "import os, sys, hpfin.cli, hpfin.io.runs as runs\n"
        "runs.write_summary = lambda *_: os.kill(os.getpid(), 9)\n"
        "hpfin.cli.main(sys.argv[1:])"
    )
    assert python(
        "-c", killer, "walkforward", "--config=runs/first", "--out=runs/second"
    ).returncode
    assert {path: path.read_bytes() for path in Path("runs/first").iterdir()} == before
    assert sorted(path.suffix or path.name for path in Path("runs").iterdir()) == [
        ".partial",
        "first",
    ]
    succeed("score", "runs/first", "--out=runs/second")
