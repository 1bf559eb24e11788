import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import hpfin
from hpfin.cli import main
from hpfin.cluster import cluster_symbols
from hpfin.plots import dendrogram, svg
from tests import panels


def command(*arguments):
    return CliRunner().invoke(main, ["cluster", *map(str, arguments)], catch_exceptions=False)


def test_the_textbooks_eight_stocks(shared, tmp_path):
    done = command(shared / "data/bars/eight_stocks_adj_close.csv", "--groups=3", "--out", tmp_path)
    assert "AAPL, GOOG, GS, JPM, UBS" in done.stdout
    groups = pd.read_csv(tmp_path / "groups.csv")
    assert groups.groupby("group")["symbol"].agg(" ".join).tolist() == [
        "AAPL GOOG GS JPM UBS",
        "F GM",
        "META",
    ]
    first = pd.read_csv(tmp_path / "tree.csv").to_dict("records")[0]
    assert groups["symbol"][[first["left"], first["right"]]].tolist() == ["GS", "JPM"]
    assert first["height"] == pytest.approx(0.215, abs=0.001)
    distances = pd.read_parquet(tmp_path / "distances.parquet")
    assert distances.loc["JPM", "GS"] == pytest.approx(first["height"])
    assert distances.loc["F", "GM"] == pytest.approx(0.3273, abs=1e-4)


def test_ragged_returns_are_compared_where_they_overlap(on):
    frame = panels.ragged(12, 160)
    found = cluster_symbols(frame, 3, metric="correlation", min_periods=30, **on)
    returns = np.log(frame.pivot(index="date", columns="symbol", values="close")).diff()
    kept = returns.count() >= 30
    expected = 1 - returns.loc[:, kept].corr(min_periods=30)
    assert found.summary["too_few_returns"] == kept.index[~kept].tolist() != []
    assert found.summary["pairs_without_distance"] == expected.isna().sum(axis=None) / 2 > 0
    assert_allclose(found.distances, expected, atol=1e-12)
    assert sorted(set(found.groups)) == [0, 1, 2]


@pytest.mark.parametrize("method", ["single", "complete", "average", "ward", "divisive"])
def test_planted_sectors_are_found_and_a_dead_price_is_left_out(method):
    rng = np.random.default_rng(0)
    returns = rng.standard_normal((200, 3)).repeat(4, axis=1) + 0.5 * rng.standard_normal((200, 12))
    closes = pd.DataFrame(
        np.exp(0.01 * returns.cumsum(axis=0)), pd.bdate_range("2020", periods=200)
    )
    found = cluster_symbols(
        closes.set_axis(list("ABCDEFGHIJKM"), axis=1).assign(CASH=1.0), method=method
    )
    assert found.groups.tolist() == np.arange(3).repeat(4).tolist()
    assert found.summary["notes"] == ["Left out, with constant returns: CASH."]


def test_returns_outside_the_universe_are_not_used():
    frame = panels.complete(4, 200).assign(member=lambda bars: bars.date > "2020-03-01")
    inside = cluster_symbols(hpfin.read_bars(frame, universe="member"), metric="correlation")
    expected = cluster_symbols(frame[frame.date >= "2020-02-28"], metric="correlation")
    assert_allclose(inside.distances, expected.distances, atol=1e-12)


def test_symbols_stay_text_in_every_file(tmp_path):
    names = ["<script>", "=1+1", "$\\frac$", "symbol", "平安银行", "000001"]
    frame = panels.complete(6, 90)
    frame["symbol"] = np.repeat(names, 90)
    frame.to_parquet(tmp_path / "bars.parquet")
    assert command(tmp_path / "bars.parquet", "--out", tmp_path / "run").exit_code == 0
    drawn = {text.text for text in ElementTree.parse(tmp_path / "run/dendrogram.svg").iter()}
    assert drawn >= set(names)
    assert "\n'=1+1," in (tmp_path / "run/groups.csv").read_text("utf-8")
    distances = pd.read_parquet(tmp_path / "run/distances.parquet")
    assert distances.index.tolist() == distances.columns.tolist() == sorted(names)


def test_without_input_it_runs_on_the_simulated_market_and_a_fault_leaves_nothing(tmp_path):
    assert "simulated market" in command("--method=ward", "--out", tmp_path / "a").stdout
    summary = json.loads((tmp_path / "a/summary.json").read_text())
    assert (summary["format_version"], summary["settings"]["groups"]) == (1, 14)
    for fault in ("--groups=999", "--min-periods=9999", "--method=best"):
        done = command(fault, "--out", tmp_path / "b")
        assert (done.exit_code, fault.split("=")[0] in done.stderr) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_a_tree_of_thousands_in_one_chain_is_drawn():
    tree = hierarchy.linkage(np.arange(3000.0)[:, None] ** 2, "single")
    picture = svg(dendrogram(tree, pd.Series(hpfin.cluster.cut(tree, 5)), "height"))
    assert "group 0 (2,996)" in picture
    assert len(picture) < 500_000


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_symbol_listed_in_calm_years_is_as_far_as_its_whole_history_would_be(on, metric):
    returns = np.random.default_rng(0).standard_normal((400, 12))
    returns *= np.repeat([0.04, 0.01], 200)[:, None]
    closes = pd.DataFrame(
        np.exp(returns.cumsum(axis=0)), pd.bdate_range("2020", periods=400), list("ABCDEFGHIJKM")
    )
    closes.iloc[:200, 0] = np.nan
    found = cluster_symbols(closes, metric=metric, **on).distances.to_numpy()
    whole = squareform(pdist(returns[1:].T, metric.replace("manhattan", "cityblock")))
    assert_allclose(found[1:, 1:], whole[1:, 1:])
    assert_allclose(found[0], whole[0], rtol=0.2)
