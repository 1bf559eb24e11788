"""The fast form against the definition, and against another project's pipeline."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hpfin
from hpfin.walkforward import grid_source
from tests import naive, panels
from tests.panels import SMALL


def assert_matches_naive(frame, device="cpu", **settings):
    bars = hpfin.read_bars(frame, universe="member" if "member" in frame else None)
    run, expected = (
        hpfin.walk_forward(bars, device=device, **settings),
        naive.walk_forward(frame, **settings),
    )
    assert run.scores.index.tolist() == expected.scores.index.tolist()
    assert_allclose(run.scores, expected.scores, rtol=0, atol=1e-9)
    pd.testing.assert_frame_equal(
        run.folds[expected.folds.columns].reset_index(drop=True),
        expected.folds,
        check_dtype=False,
        atol=1e-9,
        rtol=1e-9,
    )
    returns = naive.forward_returns(frame, settings.get("horizon", 20))
    assert_allclose(run.ic, naive.rank_ic(run.scores, returns).reindex(run.ic.index), atol=1e-12)
    assert_allclose(
        run.by_date.spread, naive.spread(run.scores, returns).reindex(run.ic.index), atol=1e-12
    )
    return run, expected


def random_settings(rng):
    def some(values, most):
        return rng.permutation(values)[: rng.integers(1, most + 1)].tolist()

    horizon = int(rng.integers(1, 9))
    return {
        "fields": some(naive.FIELDS, 4),
        "lags": some(range(1, 9), 4),
        "shifts": some(range(7), 4),
        "horizon": horizon,
        "purge": horizon + int(rng.integers(3)),
        "min_train": int(rng.integers(45, 70)),
        "step": int(rng.choice([5, 17, 40, 500])),
        "window": rng.choice([None, None, 30, 47]),
        "components": int(rng.choice([1, 4, 12, 200])),
        "model": str(rng.choice(["lasso", "ridge", "elastic_net", "ols"])),
        "alpha": float(10 ** rng.uniform(-5, -2.5)),
        "l1_ratio": float(rng.uniform(0.1, 0.9)),
        "standardize": bool(rng.integers(2)),
    }


@pytest.mark.parametrize("seed", range(60))
def test_random_ragged_panels_and_random_settings(seed, monkeypatch):
    # Panels this small would mostly be written out, so half take the Toeplitz form regardless.
    monkeypatch.setattr(grid_source.GridSource, "_toeplitz_pays", lambda *_: seed % 2)
    rng = np.random.default_rng(seed)
    frame = panels.ragged(int(rng.integers(5, 30)), seed=seed)
    if seed % 3 == 0:  # symbols go in and out of the universe, for a day or for weeks
        frame["member"] = np.cumsum(rng.random(len(frame)) < rng.choice([0.03, 0.5])) % 4 > 0
    assert_matches_naive(frame, **random_settings(rng))


@pytest.mark.parametrize("standardize", [False, True])
def test_the_default_grid_with_its_loadings_and_weights(standardize):
    frame = panels.ragged(8, 400)
    run, expected = assert_matches_naive(frame, min_train=150, step=120, standardize=standardize)
    grid = naive.grid(frame)
    assert list(run.weights.columns) == list(run.loadings().index) == list(grid.columns)
    assert_allclose(run.loadings(), expected.loadings, atol=1e-8)
    assert_allclose(run.components().coefficient, expected.coefficients, atol=1e-9)
    assert run.components(0).explained_variance.sum() == pytest.approx(
        run.folds.explained_variance[0]
    )
    for number, fold in run.folds.iterrows():
        scores = run.scores.loc[fold.test_start : fold.test_end]
        assert_allclose(
            grid.loc[scores.index] @ run.weights.loc[number] + fold.intercept, scores, atol=1e-11
        )


@pytest.mark.parametrize(
    "changes",
    [{"step": 1, "min_train": 130}, {"step": 1, "min_train": 120, "window": 20}, {"lags": (0, 2)}],
)
def test_daily_refits_and_same_bar_differences(changes):
    assert_matches_naive(panels.ragged(), **SMALL | changes)


def test_blocks_cut_into_many_tasks(monkeypatch):
    monkeypatch.setattr(grid_source.GridSource, "_toeplitz_pays", lambda _, rows, runs: rows > 500)
    monkeypatch.setattr(grid_source, "_LAGGED_CELLS_PER_TASK", 250)
    monkeypatch.setattr(grid_source, "_CELLS_PER_TASK", 1)
    assert_matches_naive(panels.ragged(40, 260), **SMALL | {"min_train": 230, "step": 3})


@pytest.mark.parametrize("standardize", [False, True])
def test_opens_equal_to_the_last_close_lower_the_rank(standardize):
    frame = panels.complete(8, 300)
    frame["open"] = frame.groupby("symbol").close.shift().fillna(frame.close)
    settings = {"min_train": 150, "components": 200, "model": "ols", "standardize": standardize}
    run, _ = assert_matches_naive(frame, **settings)
    assert run.folds.components.max() < 139


@pytest.mark.parametrize("standardize", [False, True])
def test_highs_and_lows_that_are_multiples_of_the_close_add_nothing(standardize):
    frame = panels.complete(8, 300)
    frame = frame.assign(open=frame.close, high=1.01 * frame.close, low=0.99 * frame.close)
    settings = SMALL | {
        "lags": (0, 1, 3),
        "components": 99,
        "model": "ols",
        "standardize": standardize,
    }
    closes = hpfin.walk_forward(frame, fields="close", **settings)
    assert_allclose(hpfin.walk_forward(frame, **settings).scores, closes.scores, atol=1e-10)


@pytest.mark.cuda
@pytest.mark.parametrize(
    "changes",
    [
        {"min_train": 110},
        {"min_train": 140, "step": 2, "window": 30, "standardize": True},
        {"fields": ["low"], "model": "ridge"},
    ],
)
def test_on_cuda(cuda, changes, monkeypatch):
    monkeypatch.setattr(grid_source.GridSource, "_toeplitz_pays", lambda _, rows, runs: rows > 50)
    frame = panels.ragged(7)
    if "fields" in changes:
        frame["member"] = np.arange(len(frame)) % 23 > 3
    run, _ = assert_matches_naive(frame, device="cuda", **SMALL | changes)
    assert run.summary["device"] == "cuda:0"


@pytest.mark.cuda
@pytest.mark.card
@pytest.mark.parametrize(
    "changes", [{}, {"step": 1, "min_train": 1100, "window": 300}, {"standardize": True}]
)
def test_a_large_panel_on_a_real_card(changes):
    bars = hpfin.simulate_market(1500, 1500, ragged=0.5, missing=0.07)
    on_card, on_cpu = (hpfin.walk_forward(bars, device=name, **changes) for name in ("cuda", "cpu"))
    pd.testing.assert_series_equal(on_card.scores, on_cpu.scores, rtol=0, atol=1e-9)
    pd.testing.assert_frame_equal(on_card.folds, on_cpu.folds, rtol=0, atol=1e-7)


@pytest.mark.parametrize("market", ["cn", "us"])
def test_real_etfs_against_another_projects_pipeline(shared, market):
    stem = str(shared / "oracles" / f"walkforward_{market}_etf")
    run = hpfin.walk_forward(f"{stem}_bars.parquet")
    expected = pd.read_parquet(f"{stem}_scores.parquet").set_index(["date", "symbol"]).score
    assert_allclose(run.scores.loc[expected.index], expected, rtol=0, atol=1e-8)
    assert len(run.ic) == expected.index.get_level_values("date").nunique() + 20
    folds = pd.read_csv(f"{stem}_folds.csv")
    # Its explained variance falls short of a full SVD's by up to 3e-6, as a randomised one's does.
    assert_allclose(run.folds[folds.columns], folds, rtol=0, atol=4e-6)
