"""What the statistics say where the truth is known."""

import numpy as np
import pytest

import hpfin
from hpfin.bars import Rows
from hpfin.device import choose_device
from hpfin.validation import overlap_t_test
from tests import panels
from tests.panels import SMALL


@pytest.mark.parametrize("seed", range(3))
def test_the_planted_signal_is_found(seed):
    summary = hpfin.walk_forward(hpfin.simulate_market(600, seed=seed)).summary
    assert 0.01 < summary["rank_ic"] < 0.06
    assert summary["rank_ic_t"] > 3
    assert summary["spread_t"] > 3
    assert "earned significantly more" in summary["verdict"]


def test_noise_is_rarely_significant():
    markets = (hpfin.simulate_market(20, 900, seed=seed, signal=0) for seed in range(200))
    p_values = [
        hpfin.walk_forward(bars, fields="close", alpha=1e-5, device="cpu").summary["rank_ic_p"]
        for bars in markets
    ]
    assert 2 <= np.sum(np.array(p_values) < 0.05) <= 20


def test_unequal_volatilities_give_an_ic_but_no_claim_of_profit():
    summary = hpfin.walk_forward(
        hpfin.simulate_market(500, signal=0, volatility_spread=0.6)
    ).summary
    assert summary["rank_ic_t"] > 6
    assert abs(summary["spread_t"]) < 2
    assert "no profit shown" in summary["verdict"]


def test_cheap_stocks_earn_nothing_when_those_about_to_delist_keep_their_labels():
    frame = panels.complete(4000, 500, volatility=0.06)[["date", "symbol", "close"]]
    frame["close"] /= 25
    fallen = (frame.close < 1).groupby(frame.symbol).cumsum()
    bars = hpfin.read_bars(frame[fallen.groupby(frame.symbol).cumsum() <= 1])
    rows = Rows.of(choose_device("cpu"), bars, depth=0)
    table = bars.to_frame().assign(ret=rows.returns_and_labels(20)[0][rows.slots])
    table["lasts"] = table.groupby("symbol").close.shift(-20).notna()
    cheap = table[(table.close < 1.3) & (table.date < bars.dates[-20])]
    assert abs(overlap_t_test(cheap.groupby("date").ret.mean(), 20).t) < 2.5
    assert cheap[cheap.lasts].ret.mean() > 0.1  # what dropping those labels would claim


def test_a_lasso_that_keeps_nothing_says_so_and_shows_a_useful_alpha():
    frame = panels.ragged()
    flat = hpfin.walk_forward(frame, **SMALL | {"alpha": 1.0})
    assert flat.ic.isna().all()
    assert np.isnan(flat.summary["rank_ic_t"])
    assert (flat.by_date.spread.dropna() == 0).all()
    assert flat.summary["dates_without_ic"] == {"no label yet": 4, "equal scores": len(flat.ic) - 4}
    useful = flat.folds.alpha_max.min()
    assert any(f"alpha below {useful:.3g}" in note for note in flat.summary["notes"])
    assert hpfin.walk_forward(frame, **SMALL | {"alpha": useful * 0.999}).folds.nonzero.min() == 1
    assert hpfin.walk_forward(frame, **SMALL | {"alpha": useful * 1.001}).folds.nonzero.min() == 0


def test_two_hundred_components_are_139_and_it_says_so():
    run = hpfin.walk_forward(panels.complete(8, 330), components=200, model="ols")
    assert list(run.folds.components) == [139]
    assert run.folds.explained_variance[0] == pytest.approx(1)
    assert np.isfinite(run.scores).all()
    assert any("Kept 139 components of the 200" in note for note in run.summary["notes"])


@pytest.mark.parametrize("standardize", [False, True])
def test_constant_prices_give_equal_scores(standardize):
    frame = panels.complete().assign(open=5.0, high=6.0, low=4.0, close=5.5)
    run = hpfin.walk_forward(frame, **SMALL | {"model": "ols", "standardize": standardize})
    np.testing.assert_allclose(run.scores, 3.5 / 6)
    assert run.ic.isna().all()


def test_twins_get_exactly_equal_scores_whatever_their_names():
    frame = panels.complete(6, 700)
    twin = frame[frame.symbol == "S02"][3:].assign(symbol="twin")
    scores = hpfin.walk_forward([frame, twin], step=37).scores.unstack()
    np.testing.assert_array_equal(scores.twin, scores.S02)


def test_the_sp500_has_no_signal(shared):
    run = hpfin.walk_forward(shared / "data/bars/us_sp500_daily.parquet")
    assert abs(run.summary["rank_ic"]) < 0.02
    assert run.summary["data"]["survivors_only"]
