import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hpfin
from tests import naive, panels

FRAME = panels.ragged(14, 50)
SCORES = panels.keyed(FRAME).round(1).mask(panels.keyed(FRAME, seed=1) > 1.3)


def quantile_means(day, count):
    """Every name is cut into ``count`` pieces, which share out evenly."""
    ordered = day.groupby("score")["return"].transform("mean")[day.score.sort_values().index]
    pieces = np.repeat(ordered.to_numpy(), count).reshape(count, -1)
    return pd.Series(pieces.mean(axis=1) - day["return"].mean())


def test_every_statistic_equals_pandas(on):
    found = hpfin.evaluate(SCORES, FRAME, (1, 4), quantiles=3, delays=(0, 2), **on)
    close = FRAME.pivot(index="date", columns="symbol", values="close").ffill()
    for horizon in (1, 4):
        returns = naive.forward_returns(FRAME, horizon)
        days = pd.DataFrame({"score": SCORES, "return": returns}).dropna().groupby("date")
        expected = {
            "ic": days.apply(lambda day: day.corr().iloc[0, 1]),
            "rank_ic": naive.rank_ic(SCORES, returns),
            "spread": naive.spread(SCORES, returns),
        }
        for name, values in expected.items():
            assert_allclose(getattr(found, name)[horizon][:-horizon], values, atol=1e-13)
            assert getattr(found, name)[horizon][-horizon:].isna().all()
            assert found.by_year.loc[(horizon, 2020), name] == pytest.approx(values.mean())
        assert_allclose(found.quantiles[horizon], days.apply(quantile_means, 3).mean(), atol=1e-14)
        later = (close.shift(-2 - horizon) / close.shift(-2) - 1).stack()
        assert found.decay.rank_ic[horizon, 2] == pytest.approx(naive.rank_ic(SCORES, later).mean())
    ic = found.rank_ic[4].dropna().to_numpy()
    assert found.table.rank_ic_t[4] == pytest.approx(naive.cosine_t_test(ic, len(ic) // 12)[0])
    before = SCORES.unstack().shift().stack()
    assert_allclose(found.autocorrelation[1:], naive.rank_ic(SCORES, before), atol=1e-13)
    risk = naive.rank_ic(SCORES, naive.volatility(FRAME))
    assert_allclose(found.volatility_correlation[risk.index], risk, atol=1e-13)


def test_it_agrees_with_the_walk_forward():
    frame = panels.ragged(30, 200)
    run = hpfin.walk_forward(frame, **panels.SMALL)
    found = hpfin.evaluate(run, frame, 4)
    assert found.table.spread_t[4] == pytest.approx(run.summary["spread_t"])
    assert_allclose(found.rank_ic[4], run.ic)
    assert_allclose(found.quantiles[4], run.quantiles.mean())


def test_another_horizon_changes_nothing():
    few, more = (hpfin.evaluate(SCORES, FRAME, horizons) for horizons in ((1, 5), (20, 1, 5)))
    for name in ("table", "decay", "by_year"):
        pd.testing.assert_frame_equal(
            getattr(few, name), getattr(more, name).loc[[1, 5]], check_exact=True
        )
    pd.testing.assert_frame_equal(few.ic, more.ic[[1, 5]], check_exact=True)


def test_slow_noise_is_rarely_significant():
    bars, rng = (
        hpfin.simulate_market(20, 1000, signal=0, ragged=0, missing=0),
        np.random.default_rng(0),
    )
    index = pd.MultiIndex.from_product([bars.dates, bars.symbols])
    tests = []
    for _ in range(200):
        slow = pd.Series(rng.standard_normal((25, 20)).repeat(40, axis=0).ravel(), index)
        found = hpfin.evaluate(slow, bars, 20, delays=0)
        ic = found.rank_ic[20].dropna()
        tests.append((found.table.rank_ic_p[20] < 0.05, abs(ic.mean() / ic.sem()) > 1.96))
    ours, plain = np.mean(tests, axis=0)
    assert 0.01 < ours < 0.1 < 0.4 < plain


def test_predictable_ranks_in_a_fair_game_claim_no_profit():
    bars = hpfin.simulate_market(300, 1500, signal=0, volatility_spread=0.6)
    calm = -naive.volatility(bars.to_frame())
    found = hpfin.evaluate(calm, bars, 20)
    assert found.table.rank_ic_t[20] > 4
    assert found.summary["verdicts"]["20"].endswith("no profit shown.")
    assert found.summary["volatility_correlation"] == pytest.approx(-1)
    book = hpfin.backtest(calm, bars, top=0.1, short=True, stagger=True)
    assert "no significant profit" in book.summary["verdict"]


def test_an_earlier_announcement_moves_no_score_back_and_a_label_is_no_score():
    table = SCORES.rename("score").reset_index()
    table = table.assign(rdq=table.date.dt.to_period("M").dt.start_time, label=1.0)
    expected = hpfin.evaluate(SCORES, FRAME).table
    pd.testing.assert_frame_equal(hpfin.evaluate(table, FRAME).table, expected)
    with pytest.raises(hpfin.InputError, match="one named score"):
        hpfin.evaluate(table.rename(columns={"score": "y_pred"}), FRAME)
    assert "rare" in hpfin.evaluate(naive.forward_returns(FRAME, 5), FRAME).summary["notes"][0]


def test_monthly_scores_do_not_overlap():
    frame = panels.complete(10, 600)
    monthly = panels.keyed(frame).loc[frame.date[:600:20]]
    found = hpfin.evaluate(monthly, frame, 20)
    ic = found.rank_ic[20].dropna().to_numpy()
    assert found.table.rank_ic_t[20] == pytest.approx(naive.cosine_t_test(ic, 3)[0])
