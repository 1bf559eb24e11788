import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import hpfin
from hpfin.models import ColumnSpace
from hpfin.validation import deflate
from tests import panels

FRAME = panels.ragged(12, 150)
FIXED = {"lags": (1, 2, 5), "shifts": (0, 3), "min_train": 40, "step": 60}


def test_each_row_is_a_walk_forward_and_its_backtest(on):
    grid = {"components": [3, 8, None], "horizon": [2, 5], "alpha": [1e-4, "auto"]}
    if on["device"] != "cpu":
        grid = {"components": [3, 8], "horizon": 2, "alpha": [1e-4, "auto"]}
    found = hpfin.sweep(FRAME, **grid, **FIXED, top=2, cost_bps=9, **on)
    assert len(found.table) == np.prod([np.size(values) for values in grid.values()])
    for number, row in found.table.iterrows():
        run = hpfin.walk_forward(FRAME, **{name: row[name] for name in grid}, **FIXED, device="cpu")
        book = hpfin.backtest(run, FRAME, top=2, cost_bps=9, rebalance=row.horizon, stagger=True)
        assert_allclose(found.returns[number], book.returns, atol=1e-12)
        expected = [run.summary["rank_ic"], run.summary["spread_t"], book.summary["sharpe"]]
        assert_allclose([row.rank_ic, row.spread_t, row.sharpe], expected, atol=1e-9)
    assert found.best.summary["sharpe"] == found.table.sharpe.max() == found.summary["best_sharpe"]


def test_a_fold_is_decomposed_once_for_all_combinations(monkeypatch):
    calls, decompose = [], ColumnSpace.components
    monkeypatch.setattr(ColumnSpace, "components", lambda *a: calls.append(1) or decompose(*a))
    models = ["lasso", "ols"]
    found = hpfin.sweep(
        FRAME,
        components=[2, 4, 4],
        alpha=[1e-4, 1e-5, 9],
        model=models,
        horizon=5,
        device="cpu",
        **FIXED,
    )
    assert (len(found.table), len(calls)) == (8, 2)
    assert found.summary["notes"] == ["Combinations that never held a position: 2."]


def test_trees_join_a_sweep():
    trees = {
        "model": ["lasso", "ols", "random_forest"],
        "model_params": {"n_estimators": 3, "min_samples_leaf": 5},
    }
    table = hpfin.sweep(FRAME, alpha=[1e-4, 1e-5], horizon=5, **trees, **FIXED).table
    assert table.alpha.tolist() == [1e-4, 1e-5, None, None]
    assert table.sharpe.notna().all()


def test_the_deflated_ratio_of_the_papers_example():
    """100 tries of variance 1/2 a year, 1,250 days, skewness -3 and kurtosis 10 give 0.90."""
    tries = stats.zscore(np.arange(100), ddof=1) * (0.5 / 250) ** 0.5
    # Two values have a kurtosis of their skewness squared, plus 1.
    losses = round(1250 * (1 - 3 / 13**0.5) / 2)
    returns = stats.zscore(np.arange(1250) >= losses) + 2.5 / 250**0.5
    hurdle, probability = deflate(returns, tries)
    assert hurdle == pytest.approx(0.1132, abs=1e-4)
    assert probability == pytest.approx(0.90, abs=2e-3)


def test_the_best_of_many_noise_series_is_rarely_significant():
    returns = np.random.default_rng(0).standard_normal((200, 30, 250))
    ratios = returns.mean(axis=2) / returns.std(axis=2, ddof=1)
    chances = [
        deflate(own[ratio.argmax()], ratio).probability
        for own, ratio in zip(returns, ratios, strict=True)
    ]
    assert (
        np.mean(np.array(chances) > 0.95)
        < 0.05
        < 0.6
        < np.mean(ratios.max(axis=1) * 250**0.5 > 1.65)
    )


def test_bad_settings():
    for settings, message in (
        ({"componets": 3}, "no setting"),
        ({"alpha": np.arange(2e4)}, "limit"),
        ({"top": 0}, "top must"),
    ):
        with pytest.raises(hpfin.InputError, match=message):
            hpfin.sweep(FRAME, **settings)


def test_a_parameter_can_name_its_model():
    bars, settings = hpfin.simulate_market(10, 330), {"components": 3, "horizon": 2}
    named = {"random_forest__n_estimators": 3, "mlp__hidden": 4}
    found = hpfin.sweep(bars, model="ols,random_forest", model_params=named, **settings)
    alone = hpfin.sweep(bars, model="random_forest", model_params={"n_estimators": 3}, **settings)
    assert found.table["rank_ic"][1] == alone.table["rank_ic"][0]
