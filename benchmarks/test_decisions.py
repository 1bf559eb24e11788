"""From scores to statistics, a backtest, a sweep and a report. Peers need the extra ``peers``."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso

import hpfin
from benchmarks.conftest import timed
from hpfin.device import choose_device
from hpfin.portfolio.backtesting import DEFAULTS, run_book
from hpfin.portfolio.book import Book
from hpfin.portfolio.rules import Rules, Venue
from hpfin.portfolio.scored import Scored
from hpfin.walkforward import run as walking
from hpfin.walkforward.fitting import Fitting
from hpfin.walkforward.inputs import Inputs
from hpfin.walkforward.panel import Panel
from hpfin.walkforward.settings import Settings

DECILES = {"top": 0.1, "short": True}


@pytest.fixture(scope="module")
def market():
    """Complete, since the peers treat gaps in other ways."""
    bars = hpfin.simulate_market(500, 2520, ragged=0, missing=0)
    close = bars.to_frame().pivot(index="date", columns="symbol", values="close")
    noise = np.random.default_rng(0).standard_normal(close.shape)
    return bars, close, pd.DataFrame(noise, close.index, close.columns).ewm(span=20).mean().stack()


@pytest.fixture(scope="module")
def large():
    bars = hpfin.simulate_market(5000, 5040, ragged=0.5, missing=0.07)
    return bars, *timed(lambda: hpfin.walk_forward(replace(bars), device="cpu", alpha=1e-4), 4)


@pytest.mark.filterwarnings("ignore")
def test_evaluate_500_by_2520(measure, report, market):
    """Rank IC and quantile returns at three horizons, and the scores' autocorrelation."""
    alphalens, (bars, close, scores) = pytest.importorskip("alphalens"), market

    def theirs():
        clean, perf = alphalens.utils.get_clean_factor_and_forward_returns, alphalens.performance
        data = clean(scores, close, periods=(1, 5, 20), filter_zscore=None)
        found = perf.factor_information_coefficient(data), perf.mean_return_by_quantile(data)[0]
        return *found, perf.factor_rank_autocorrelation(data)

    seconds, ours = measure(lambda: hpfin.evaluate(scores, bars, delays=0, device="cpu"), rounds=5)
    peer, (ic, quantiles, autocorrelation) = timed(theirs)
    np.testing.assert_allclose(ours.rank_ic.loc[ic.index], ic, atol=1e-12)
    np.testing.assert_allclose(ours.quantiles[20], quantiles.iloc[:, -1], atol=1e-12)
    np.testing.assert_allclose(ours.autocorrelation[ic.index], autocorrelation, atol=1e-12)
    report("seconds", seconds)
    report("times as fast as alphalens", peer / seconds, "20 or more")
    report("seconds with the decay", timed(lambda: hpfin.evaluate(scores, bars), 2)[0])


@pytest.mark.parametrize("rebalance", [1, 20])
def test_backtest_500_by_2520(measure, report, market, rebalance):
    """The peer is handed the orders. It charges costs another way, so both run without."""
    vectorbt, (bars, close, scores) = pytest.importorskip("vectorbt"), market
    rules = {"top": 0.1, "rebalance": rebalance, "cost_bps": 0}
    seconds, ours = measure(lambda: hpfin.backtest(scores, bars, **rules), rounds=10)
    orders = ours.weights[::rebalance].reindex(close.index)

    def theirs():
        return vectorbt.Portfolio.from_orders(
            close, orders, size_type="targetpercent", cash_sharing=True, call_seq="auto"
        ).returns()

    peer, returns = timed(theirs, 3)
    np.testing.assert_allclose(ours.returns, returns[1:], atol=1e-9)
    report("seconds", seconds)
    report("times as fast as vectorbt", peer / seconds, "2 or more")


@pytest.mark.parametrize("stagger", [False, True])
def test_backtest_5000_by_5040(measure, report, large, stagger):
    bars, fed, run = large
    seconds, book = measure(lambda: hpfin.backtest(run.scores, bars, stagger=stagger, **DECILES), 3)
    assert book.summary["turnover"] > 1
    report("seconds", seconds)
    report("time / the walk-forward", seconds / fed, "1 or less")


@pytest.mark.parametrize("symbols", [100, 1000])
def test_each_further_combination_of_a_sweep(measure, report, symbols):
    bars, alphas = hpfin.simulate_market(symbols, 2520), np.geomspace(1e-5, 1e-4, 10)
    grid = {"components": [20, 50, 100], "alpha": alphas, "device": "cpu"}
    seconds, found = measure(lambda: hpfin.sweep(bars, **grid), rounds=3)
    first = timed(lambda: hpfin.sweep(bars, components=100, alpha=1e-5, device="cpu"), 5)[0]

    # Its own work: scores from weights that are at hand, their IC, and their backtest.
    cpu, given = choose_device("cpu"), walking.DEFAULTS | {"alpha": 1e-5, "components": 20}
    trading = DEFAULTS | DECILES | {"stagger": True}
    with cpu.active():
        panel, venue = Panel(cpu, Inputs.of(bars, given)), Venue.of(bars, trading)
        fitting = Fitting(panel, Settings.of(given))
        (fitted,) = fitting.fit([Settings.of(given).recipe], lambda *_: None)
        scored = Scored.of(hpfin.walk_forward(bars, alpha=1e-5, components=20), bars)
        weights = fitted.models.arrays["column_weights"] @ panel.inputs.grid.mixing.T

        def own_work():
            scores = panel.scores(fitting.folds, weights, fitted.models.arrays["intercept"])
            book = Book.of(venue, replace(scored, values=scores), Rules.of(trading))
            return fitting.by_date(scores), run_book(book, None)

        own, (_, book) = timed(lambda: [own_work() for _ in range(29)][-1], 3)
    assert book.summary["sharpe"] == pytest.approx(found.table.sharpe[0])
    report("seconds for 30", seconds)
    report("time of the other 29 / their own work", (seconds - first) / own, "1.2 or less")


def test_walk_forward_on_30_features_of_your_own(measure, report, market):
    """Ranked on each date; the peer is pandas and scikit-learn, on views of one matrix."""
    bars, close, scores = market
    noise = np.random.default_rng(1).standard_normal((len(scores), 30))
    features, symbols = pd.DataFrame(noise, scores.index).add_prefix("x"), close.shape[1]

    def theirs():
        X = np.ascontiguousarray(features.groupby("date").rank(pct=True))
        y = (close.shift(-20) / close).rank(axis=1, pct=True).to_numpy().ravel()
        model, found = Lasso(1e-5, precompute=True), []
        for start in range(250 * symbols, len(X), 370 * symbols):
            model.fit(X[: start - 20 * symbols], y[: start - 20 * symbols])
            found.append(model.predict(X[start : start + 370 * symbols]))
        return np.concatenate(found)

    settings = {"grid": False, "normalize": "rank", "components": None, "alpha": 1e-5}
    seconds, run = measure(
        lambda: hpfin.walk_forward(bars, features=features, device="cpu", **settings), rounds=3
    )
    peer, expected = timed(theirs)
    np.testing.assert_allclose(run.scores, expected, atol=1e-6)
    report("seconds", seconds)
    report("times as fast", peer / seconds, "2 or more")


REPORT = """
import sys, time, hpfin
bars = hpfin.simulate_market(int(sys.argv[1]), int(sys.argv[2]))
run = hpfin.walk_forward(bars, device="cpu", alpha=1e-4)
book = hpfin.backtest(run, bars, top=0.1, short=True, stagger=True)
start = time.perf_counter()
print(len(hpfin.report.html(run, book).encode()), time.perf_counter() - start)
"""


@pytest.mark.parametrize("shape", [(15, 2520), (5000, 5040)], ids=str)
def test_report(measure, report, shape):
    """In a new process, so that importing matplotlib counts."""
    command = [sys.executable, "-c", REPORT, *map(str, shape)]
    _, printed = measure(lambda: subprocess.check_output(command), rounds=1)
    size, seconds = map(float, printed.split())
    assert size > 10_000
    report("seconds", seconds, "3 or less")
    report("MB", size / 1e6, "under 3")
