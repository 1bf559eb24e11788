import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import hpfin
from tests import naive, naive_ledger, panels


def constant(frame, **scores):
    return frame.set_index(["date", "symbol"]).index.to_frame().symbol.map(scores).astype(float)


@pytest.mark.parametrize("seed", range(24))
def test_it_equals_a_ledger_of_shares_and_cash(seed):
    rng, frame = np.random.default_rng(seed), panels.ragged(12, 70, seed)
    frame.loc[rng.random(len(frame)) < np.where(frame.symbol == "S02", 0.8, 0.07), "volume"] = 0
    scores = panels.keyed(frame, seed=seed).round(seed % 3)
    scores[rng.random(len(scores)) < 0.1] = np.nan
    dates = scores.index.levels[0]
    scores = scores.drop(dates[:-1][rng.random(len(dates) - 1) < 0.3 * (seed % 2)])
    symbols = frame.symbol.unique()
    rules = {
        "top": [1, 3, 0.25, 50][seed % 4],
        "short": bool(rng.integers(2)),
        "rebalance": int(rng.integers(1, 6)),
        "delay": int(rng.integers(3)),
        "stagger": seed % 5 == 0,
        "cost_bps": pd.Series(rng.uniform(0, 50, len(symbols)), symbols) if seed % 2 else 10,
        "borrow_bps": 300 if seed % 2 else dict.fromkeys(symbols[:5], 2000),
        "delisting_return": -0.3 if seed % 3 else {"S05": -1},
    }
    rules["trade_at"] = "open" if rules["delay"] and seed % 3 == 1 else "close"
    value = np.exp(panels.keyed(frame, seed=99))
    weights, sizes = [
        ("equal", None),
        (value, value),
        ("inverse_volatility", 1 / naive.volatility(frame)),
    ][seed // 8]
    if seed // 8 == 2:
        frame = frame[~frame.symbol.isin(["S01", "S04", "S07", "S10"])]  # their prices go stale
        scores = scores[scores.index.isin(frame.symbol, "symbol")]
    if "S05" in symbols and rules["top"] == 1 and seed % 3 == 0:
        rules["delisting_return"] = {"S05": -0.9}
    ours = hpfin.backtest(scores, frame, weights=weights, **rules)
    theirs = naive_ledger.backtest(scores, frame, sizes=sizes, **rules)
    assert ours.returns.index.equals(theirs["returns"].index)
    for name in ("returns", "turnover", "weights"):
        assert_allclose(getattr(ours, name), theirs[name], rtol=0, atol=1e-10)
    for name in ("frozen_holdings", "unfilled_orders", "delistings"):
        assert ours.summary[name] == theirs["events"][name]
    assert ours.holdings().sum() == pytest.approx(theirs["weights"].sum().sum())


def test_the_two_checks_of_the_definition():
    frame = panels.from_closes(A=[10, 11, 11], B=[10, 9, 9], C=[1, 1, 1])
    book = hpfin.backtest(
        constant(frame, A=1, B=1, C=0), frame, top=2, rebalance=1, delay=0, cost_bps=0
    )
    assert_allclose(book.turnover, [1, 0.1, 0], atol=1e-15)
    frame = panels.from_closes(A=[10, None, 12, 12], B=[1, 1, 1, 1])
    book = hpfin.backtest(constant(frame, A=1, B=0), frame, top=1, delay=0, cost_bps=0)
    assert_allclose(book.returns, [0, 0, 0.2, 0], atol=1e-15)
    assert_allclose(book.benchmark, [0, 0, 0.1, 0], atol=1e-15)


def test_a_holding_without_prices_leaves_equity_finite():
    steady = [10, 10, 10, 11, 11]
    frame = panels.from_closes(A=[10, 12, None, None, None], B=steady, C=steady, D=steady, E=steady)
    scores = constant(frame, A=1, B=1, C=1, D=1, E=0)
    book = hpfin.backtest(scores, frame, top=4, delay=0, cost_bps=0, delisting_return=-0.5)
    assert_allclose(book.equity, [1, 1.05, 0.9, 0.975, 0.975])
    assert_allclose(book.benchmark, [0, 0.04, -0.1, 0.1, 0], atol=1e-15)
    assert book.summary["delistings"] == 1


@pytest.mark.parametrize("trade_at", ["close", "open"])
def test_todays_open_to_close_return_earns_nothing(trade_at):
    bars = hpfin.simulate_market(60, 1500, signal=0)
    keyed = bars.to_frame().set_index(["date", "symbol"])
    rules = {"top": 0.1, "short": True, "rebalance": 1, "cost_bps": 0, "trade_at": trade_at}
    summary = hpfin.backtest(keyed.close / keyed.open, bars, **rules).summary
    assert abs(summary["return_t"]) < 2
    assert "no significant profit" in summary["verdict"]


def test_equal_scores_hold_nothing_and_names_never_decide():
    frame = panels.complete(8, 60)
    flat = hpfin.backtest(0 * panels.keyed(frame), frame)
    assert (flat.equity == 1).all()
    assert flat.summary["verdict"] == "The book never held a position."
    scores, names = panels.keyed(frame).round(), {f"S{n:02d}": f"T{9 - n}" for n in range(8)}
    renamed = scores.rename(names, level="symbol"), frame.replace({"symbol": names})
    assert_allclose(
        hpfin.backtest(*renamed).returns, hpfin.backtest(scores, frame).returns, atol=1e-15
    )


def test_a_short_that_wipes_out_the_book_closes_it():
    frame = panels.from_closes(A=[10] * 5, B=[10, 15, 30, 5, 5])
    book = hpfin.backtest(constant(frame, A=1, B=0), frame, top=1, short=True, delay=0, cost_bps=0)
    assert book.returns.tolist() == [0, -0.5, -1, 0, 0]
    assert (book.weights[2:] == 0).all(axis=None)
    assert any("lost everything" in note for note in book.summary["notes"])


def test_later_scores_and_prices_change_no_earlier_return():
    frame, rules = panels.complete(10, 90), {"stagger": True, "rebalance": 7, "short": True}
    scores, cut = panels.keyed(frame), frame.date[50]
    whole = hpfin.backtest(scores, frame, weights="inverse_volatility", **rules)
    part = hpfin.backtest(
        scores[:cut], frame[frame.date <= cut], weights="inverse_volatility", **rules
    )
    pd.testing.assert_series_equal(part.returns, whole.returns[:cut], check_exact=True)


def test_it_ends_when_the_scores_do():
    frame = panels.complete(6, 100)
    book = hpfin.backtest(panels.keyed(frame)[: frame.date[30]], frame, rebalance=5)
    assert book.returns.index[-1] == frame.date[36]


def test_monthly_scores_are_traded_as_they_come():
    frame = panels.complete(6, 400)
    dates = pd.Series(frame.date.unique())
    ends = dates.groupby(dates.dt.to_period("M")).tail(1)[:-1]
    for rebalance, stride in ((20, 1), (63, 3)):
        book = hpfin.backtest(panels.keyed(frame).loc[ends], frame, rebalance=rebalance)
        assert (
            book.turnover.index[book.turnover > 0].tolist()
            == dates[ends.index[::stride] + 1].tolist()
        )
        assert book.staggered.summary["tranches"] == stride


def test_tranches_that_wait_in_cash_do_not_trail_the_benchmark():
    market = np.exp(np.random.default_rng(0).normal(0.002, 0.01, 300).cumsum())
    frame = panels.from_closes(A=market, B=2 * market, C=3 * market)
    book = hpfin.backtest(
        panels.keyed(frame), frame, top=1, rebalance=100, cost_bps=0, stagger=True
    )
    assert_allclose(book.returns, book.benchmark, atol=1e-14)


def test_the_statistics():
    frame = panels.complete(10, 400)
    scores = panels.keyed(frame)
    book = hpfin.backtest(scores, frame, rebalance=4)
    summary, ours, dates = book.summary, book.returns, frame.date.unique()
    close = frame.pivot(index="date", columns="symbol", values="close")
    assert_allclose(book.benchmark[1:], close.pct_change().mean(axis=1)[2:])
    yearly = 399 / (dates[-1] - dates[0]).days * 365.25
    fit, active, equity = (
        stats.linregress(book.benchmark, ours),
        ours - book.benchmark,
        (1 + ours).cumprod(),
    )
    expected = {
        "annual_return": equity.iloc[-1] ** (yearly / len(ours)) - 1,
        "volatility": ours.std() * yearly**0.5,
        "sharpe": ours.mean() / ours.std() * yearly**0.5,
        "information_ratio": active.mean() / active.std() * yearly**0.5,
        "max_drawdown": (equity / equity.cummax().clip(1) - 1).min(),
        "beta": fit.slope,
        "alpha": fit.intercept * yearly,
    }
    assert {name: summary[name] for name in expected} == pytest.approx(expected)
    assert summary["alpha_t"] == pytest.approx(fit.intercept / fit.intercept_stderr, rel=0.35)
    starts = [
        hpfin.backtest(scores[dates[day] :], frame, rebalance=4).summary["sharpe"]
        for day in range(4)
    ]
    assert book.staggered.summary["sharpe_range"] == pytest.approx([min(starts), max(starts)])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"top": 0}, "top must be"),
        ({"top": 0.7, "short": True}, "top must be"),
        ({"delay": 0, "trade_at": "open"}, "comes after the open"),
        ({"delay": 10**30}, "no date follows"),
        ({"cost_bps": -1}, "cost_bps must be"),
        ({"cost_bps": {"S00": 3}}, "no value for 5 symbols"),
        ({"delisting_return": -30}, "delisting_return must be"),
        ({"weights": "value"}, "one of equal"),
    ],
)
def test_bad_settings(settings, message):
    frame = panels.complete()
    with pytest.raises(hpfin.InputError, match=message):
        hpfin.backtest(panels.keyed(frame), frame, **settings)


@pytest.mark.parametrize("short", [False, True])
def test_with_a_neutral_score_legs_keep_to_their_side_and_no_news_is_no_position(short):
    frame = panels.complete(4)
    dates, names = frame["date"].unique(), frame["symbol"].unique()
    days = {0: [3, 2, 1, -1], 1: [1, 0, np.nan, 0], 4: [np.nan, -2, -1, 5], 9: [0, -1, 0, 0]}
    scores = (
        pd.DataFrame(days.values(), dates[list(days)], names)
        .stack()
        .rename_axis(["date", "symbol"])
    )
    book = hpfin.backtest(scores, frame, top=2, short=short, rebalance=1, neutral=0, cost_bps=0)
    expected = np.zeros((11, 4))
    expected[[0, 1, 4]] = [
        [0.5, 0.5, 0, -1 * short],
        [1 - short, 0, 0, 0],
        [0, -0.5 * short, -0.5 * short, 1],
    ]
    assert_allclose(book.weights, expected, atol=1e-12)
