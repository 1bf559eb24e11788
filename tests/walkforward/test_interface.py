import multiprocessing
import pickle
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info

import hpfin
from tests import panels
from tests.panels import SMALL

FRAME = panels.complete()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"horizon": 0}, "horizon must be a whole number of 1 or more"),
        ({"horizon": 2.5}, "horizon must be"),
        ({"horizon": True}, "horizon must be"),
        ({"purge": 3}, "purge must be .* 4 or more.*overlap"),
        ({"min_train": 4}, "min_train must be .* 5 or more.*purged"),
        ({"min_train": 112}, "Too few dates for one fold: 112 have features.*lower min_train"),
        ({"lags": [10**15]}, "Too few dates for one fold.*longest has 120"),
        ({"step": 0}, "step must be"),
        ({"window": -1}, "window must be"),
        ({"components": 0}, "components must be"),
        ({"alpha": -1}, "alpha must be"),
        ({"alpha": float("nan")}, "alpha must be"),
        ({"l1_ratio": 2}, "l1_ratio must be a number from 0 to 1"),
        ({"model": "forest"}, "model must be one of lasso, ridge, elastic_net, ols"),
        ({"standardize": "no"}, "standardize must be True or False"),
        ({"lags": [1, -1]}, "lags must be .* look ahead"),
        ({"shifts": -1}, "shifts must be .* look ahead"),
        ({"lags": []}, "lags must have from 1"),
        ({"lags": [2, 2]}, "lags has a value twice"),
        ({"lags": 0, "fields": "close"}, "0 independent columns"),
        ({"lags": range(1, 999), "shifts": range(999)}, "limit is 50,000"),
        ({"lags": range(1, 999)}, "independent columns, and needs from 1 to 1,200"),
        ({"fields": ["volume"]}, "fields must be one of open, close, high, low"),
        ({"device": "gpu"}, "device must be auto, cpu, cuda or cuda:N"),
    ],
)
def test_an_impossible_setting_gets_its_cause(changes, message):
    with pytest.raises(hpfin.InputError, match=message):
        hpfin.walk_forward(FRAME, **SMALL | changes)


def test_unusable_panels_get_their_cause():
    with pytest.raises(hpfin.InputError, match=r"one symbol, 'S00'.*two or more"):
        hpfin.walk_forward(FRAME[FRAME.symbol == "S00"], **SMALL)
    with pytest.raises(hpfin.InputError, match="No two symbols"):
        hpfin.walk_forward(FRAME.iloc[np.r_[:60, 180:240]], **SMALL)
    with pytest.raises(hpfin.InputError, match=r"no high column.*Choose fields from close"):
        hpfin.walk_forward(hpfin.read_bars(FRAME[["date", "symbol", "close"]]), fields=["high"])


def test_closes_alone_give_90_columns():
    run = hpfin.walk_forward(panels.complete(4, 320)[["date", "symbol", "close"]])
    assert run.weights.shape == (1, 90)


def test_the_summary_repeats_the_run_and_the_result_survives_pickling():
    run = hpfin.walk_forward(FRAME, **SMALL | {"window": np.int64(40)})
    again = pickle.loads(pickle.dumps(hpfin.walk_forward(FRAME, **run.summary["settings"])))
    pd.testing.assert_series_equal(again.scores, run.scores)
    pd.testing.assert_frame_equal(again.loadings(0), run.loadings(-4))
    assert run.scores.index.names == ["date", "symbol"]
    assert run.scores.index.is_monotonic_increasing
    assert "4 folds" in repr(run)
    with pytest.raises(hpfin.InputError, match="no fold 4"):
        run.loadings(4)


def test_progress_counts_the_folds():
    calls = []
    hpfin.walk_forward(FRAME, device="cpu", progress=lambda *call: calls.append(call), **SMALL)
    assert [call[1:] for call in calls if call[0] == "folds"] == [(done, 4) for done in range(5)]


def test_memory_follows_the_bars_not_dates_times_symbols():
    symbols, life = 8000, 30  # 8,000 x 24,027 cells would be 1.5 GB a field
    days = (3 * np.arange(symbols)[:, None] + np.arange(life)).ravel().astype("datetime64[D]")
    close = np.random.default_rng(0).uniform(9, 10, len(days))
    bars = hpfin.read_bars(
        pd.DataFrame({"date": days, "symbol": np.repeat(range(symbols), life), "close": close})
    )
    settings = SMALL | {"step": 5000, "device": "cpu"}
    hpfin.walk_forward(bars, **settings)
    tracemalloc.start()
    hpfin.walk_forward(bars, **settings)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100 * len(bars)


def scores_of(seed):
    return hpfin.walk_forward(hpfin.simulate_market(150, 700, seed=seed), device="cpu").scores


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_threads_and_forked_processes_may_run_it_at_once():
    expected, before = [scores_of(seed) for seed in range(4)], threadpool_info()
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(scores_of, range(4)))
    assert threadpool_info() == before
    if "fork" in multiprocessing.get_all_start_methods():
        with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as processes:
            found += processes.map(scores_of, range(4), timeout=120)
    assert all(scores.equals(expected[number % 4]) for number, scores in enumerate(found))
