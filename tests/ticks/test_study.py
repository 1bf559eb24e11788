from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression, Ridge

import hpfin
from hpfin import InputError
from hpfin.ticks import (
    features,
    forward_returns,
    momentum,
    read_ticks,
    samples,
    simulate_ticks,
    simulated_frames,
    study,
    write_features,
)
from hpfin.ticks.tables import ratio_and_error

QUICK = {"lags": 3, "train_days": 3, "test_days": 2, "models": "logistic", "clocks": None}
SMALL_TREES = {"random_forest__n_estimators": 15}
SMALL_TREES |= {"boosted_trees__n_estimators": 40} if find_spec("xgboost") else {}


@pytest.fixture(scope="module")
def ticks():
    return simulate_ticks(2, 6, 600, signal=0.4)


@pytest.fixture(scope="module")
def found(ticks):
    return study(ticks, **QUICK)


def test_folds_roll_by_whole_days(found):
    days = found.folds.iloc[:, 1:5].apply(lambda column: column.dt.day).to_numpy().tolist()
    assert days == [[2, 4, 5, 8], [4, 8, 9, 9]] * 2
    assert found.summary["test_days"] == 3


@pytest.mark.parametrize("latency", [0, 30])
def test_a_fold_equals_scikit_learn_on_the_public_tables(ticks, latency, monkeypatch):
    monkeypatch.setattr(samples, "_CELLS_AT_ONCE", 9_000)
    tight = {"logistic__tol": 1e-12}
    found = study(ticks, **QUICK, sets="raw", latency=latency, model_params=tight)
    rows = features(ticks, 3).to_frame().loc["S001"]
    labels = momentum(ticks, latency=latency).loc["S001"].loc[rows.index].dropna()
    train, test = labels[:"2024-01-04"], labels["2024-01-05":"2024-01-05"]
    known = rows.loc[train.index]
    rows = ((rows - known.mean()) / known.std(ddof=0)).fillna(0).clip(-5, 5)
    X, new = rows.loc[train.index], rows.loc[test.index]
    model = LogisticRegression(C=1 / (1e-4 * len(X)), tol=1e-10, max_iter=5_000)
    calls = model.fit(X, train["momentum"]).predict(new)
    past, sizes = np.log1p(train["duration"]), np.log1p(test["duration"])
    errors = Ridge(1e-4 * len(X)).fit(X, past).predict(new) - sizes
    expected = {
        "origins": len(test),
        "outcomes": test["end"].nunique(),
        "accuracy": (calls == test["momentum"]).mean(),
        "net_bps": np.where(calls > 0, test["buy_bps"], test["sell_bps"]).mean(),
        "r2": 1 - (errors**2).sum() / ((sizes - past.mean()) ** 2).sum(),
    }
    day = found.by_day.xs(("S001", pd.Timestamp("2024-01-05")))
    assert day.loc["logistic", "raw"].to_dict() == pytest.approx(expected, abs=1e-5)
    guess = (test["momentum"] == train["momentum"].mode()[0]).mean()
    assert day.loc["majority", "none"]["accuracy"] == pytest.approx(guess)


def test_errors_count_a_date_once():
    values, dates = np.array([1.0, 3, 2, 8, 5, 5]), np.array([0, 0, 1, 1, 2, 2])
    daily = pd.Series(values).groupby(dates).mean()
    assert_allclose(ratio_and_error(values, np.ones(6), dates), [daily.mean(), daily.sem()])
    assert np.isnan(ratio_and_error(values, np.ones(6), 0 * dates)[1])


def test_every_model_finds_the_planted_signal_and_its_variables():
    ticks = simulate_ticks(1, 8, 1_000, signal=0.5, wide=0)
    found = study(ticks, lags=3, train_days=4, test_days=4, clocks=None, model_params=SMALL_TREES)
    assert (found.scores["accuracy"][1:] > 0.62).all()
    assert (found.scores.xs("raw", level="set")["r2"] > 0.05).all()
    assert "significant across days" in found.summary["verdict"][0]
    assert "no profit shown" in found.summary["verdict"][1]
    moves, waits = found.importance.loc["momentum"], found.importance.loc["duration"]
    assert moves["alone"][["trade_sign", "obi", "bid_size"]].min() > 0.05
    assert abs(moves["alone"]["trade_size"]) < 0.05
    assert waits["alone"].idxmax() == waits["logistic"].idxmax() == "trade_size"


def test_on_a_symmetric_random_walk_every_model_scores_half():
    ticks = simulate_ticks(1, 30, 3_000, signal=0, wide=0)
    found = study(ticks, lags=4, train_days=2, test_days=28, model_params=SMALL_TREES)
    # Outcomes number 12,000, so one standard error is about 0.6 points.
    assert_allclose(found.scores["accuracy"], 0.5, atol=0.02)
    assert (found.scores["r2"] < 0.002).all()
    assert (found.scores["net_bps"] < 0).all()
    assert "Luck could explain" in found.summary["verdict"][0]


def test_later_days_change_no_earlier_result():
    known, other = (list(simulated_frames(1, 7, 400, seed=seed)) for seed in (0, 1))
    settings = QUICK | {"models": None, "sets": "both", "model_params": SMALL_TREES}
    tables = [
        study(read_ticks([frame for pair in days for frame in pair]), **settings).by_day
        for days in (known, known[:4] + other[4:], known[:4])
    ]
    for table in tables[:2]:
        assert table[: len(tables[2])].equals(tables[2])


def test_profit_falls_with_latency(ticks):
    profit = study(ticks, **QUICK, latencies="0,60s,1h").best_profit
    assert profit.index.tolist() == ["0s", "60s", "3600s"]
    assert profit["gross_bps"].is_monotonic_decreasing
    assert ((profit["gross_bps"] - profit["net_bps"]).between(1.9, 2.4)).all()


def test_a_long_history_is_thinned(ticks):
    assert set(study(ticks, **QUICK, max_rows=1_000).folds["n_train"]) == {1_000}


@pytest.mark.cuda
def test_on_a_gpu(cuda):
    pytest.importorskip("torch")
    ticks = simulate_ticks(1, 2, 150, signal=0.5)
    settings = QUICK | {"lags": 1, "train_days": 1, "sets": "both", "latencies": [0, 9]}
    scores = [study(ticks, **settings, device=name).scores for name in ("cuda", "cpu")]
    assert_allclose(*scores, atol=0.03)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"train_days": 6}, "Set train_days=5"),
        ({"lags": 1_000}, "No fold has 100"),
        ({"k": 500}, "No fold has 100"),
        ({"models": "svm"}, "random_forest"),
        ({"models": "majority"}, "to compare"),
        ({"model_params": {"alpha": 1}}, "two underscores"),
        ({"model_params": {"logistic__depth": 1}}, "choose from alpha"),
        ({"model_params": {"logistic__alpha": -1}}, "logistic could not be fitted"),
        ({"workers": 0}, "workers must be"),
        ({"workers": 1, "scheduler": "x"}, "only one"),
    ],
)
def test_refusals(ticks, settings, message):
    with pytest.raises(InputError, match=message):
        study(ticks, **QUICK | settings)


@pytest.mark.parametrize("targets", ["momentum", "duration", "momentum,duration"])
def test_the_report_keeps_symbols_as_text(targets):
    names = {"S000": "<SCRIPT>X</SCRIPT>", "S001": "=1+1"}
    frames = [
        f.assign(symbol=names[f["symbol"][0]]) for p in simulated_frames(2, 5, 300) for f in p
    ]
    page = hpfin.report.html(study(read_ticks(frames), **QUICK, targets=targets))
    assert "&lt;SCRIPT&gt;" in page
    assert "<SCRIPT" not in page
    assert "distinct outcomes" in page
    assert ("Profit by latency" in page) == ("momentum" in targets)


def test_written_features_are_the_public_tables(ticks, tmp_path, monkeypatch):
    monkeypatch.setattr(hpfin.ticks.export, "_CELLS_A_GROUP", 1)
    files = write_features(ticks, tmp_path, k=2, latency="1s", lags=4)
    assert files["file"].iloc[-1] == "S001/2024-01-09.parquet"
    table = pd.read_parquet(tmp_path).set_index(["symbol", "time"])
    rows = features(ticks, 4, sets="all", dtype="float32").to_frame()
    labels = momentum(ticks, 2, latency=1).join(forward_returns(ticks, latency=1))
    pd.testing.assert_frame_equal(table, labels.add_prefix("label_").loc[rows.index].join(rows))

    (tmp_path / files["file"].iloc[3]).unlink()
    assert write_features(ticks, tmp_path, k=2, latency=1, lags=4)["resumed"].sum() == 11
    with pytest.raises(InputError, match="never overwritten"):
        write_features(ticks, tmp_path, lags=4)


def test_a_symbol_cannot_name_a_folder_outside(tmp_path):
    quotes, trades = next(simulated_frames(quotes=30))
    for symbol in ("..", "../X", "_A"):
        ticks = read_ticks([quotes.assign(symbol=symbol), trades.assign(symbol=symbol)])
        write_features(ticks, tmp_path / "out", lags=1)
    assert set(pd.read_parquet(tmp_path / "out")["symbol"]) == {"..", "../X", "_A"}
    assert len(list(tmp_path.iterdir())) == 1


def test_each_variable_is_shuffled_in_a_set_that_has_it(ticks):
    table = study(ticks, **QUICK, sets="raw,expert").importance.loc["momentum"]
    assert table["logistic"][["obi", "trade_sign"]].min() > 0.01
