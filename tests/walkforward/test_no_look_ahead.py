"""On the CPU these hold to the last bit."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor

import hpfin
from tests import panels
from tests.panels import PRICES, SMALL

SETTINGS = [
    {"min_train": 100, "step": 60},
    SMALL,
    SMALL | {"step": 1, "window": 17},
    SMALL | {"step": 45, "window": 100, "standardize": True, "model": "ols"},
    SMALL | {"min_price": 42, "min_dollar_volume": 1.8e8},
]


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("future", ["deleted", "scrambled"])
def test_the_future_changes_nothing(settings, future):
    frame, rng = panels.ragged(40, 330), np.random.default_rng(0)
    whole = hpfin.walk_forward(frame, device="cpu", **settings)
    starts = whole.folds.test_start
    for cut in (starts.iloc[0], starts.iloc[2], *rng.choice(whole.ic.index, 3)):
        past, later = (
            frame[frame.date <= cut],
            frame[frame.date > cut].sample(frac=0.7, random_state=0),
        )
        later[[*PRICES, "volume"]] = rng.uniform(1, 1000, (len(later), 5))
        later["symbol"] = later.symbol.replace({"S01": "A new name", "S07": "Z new name"})
        changed = past if future == "deleted" else pd.concat([past, later])
        run = hpfin.walk_forward(changed, device="cpu", **settings)
        pd.testing.assert_series_equal(
            run.scores.loc[:cut], whole.scores.loc[:cut], check_exact=True
        )
        begun = int((starts <= cut).sum())
        pd.testing.assert_frame_equal(run.weights[:begun], whole.weights[:begun], check_exact=True)


FRAME = panels.ragged(25, 130)
OWN = panels.keyed(FRAME, 3).mask(lambda table: table > 1).reset_index()
DELAYS = pd.to_timedelta(np.random.default_rng(0).integers(0, 20, len(OWN)), "D")
SLOW = OWN.assign(available=OWN.date + DELAYS)[::7]
LABEL = OWN.assign(known=OWN.date + DELAYS).drop(columns=["x1", "x2"])
SECTORS = OWN[::11].assign(sector=np.arange(len(OWN[::11])) % 3).drop(columns=["x1", "x2"])
FEW = {"model_params": {"n_estimators": 5}}
TREES = pytest.mark.skipif(not find_spec("xgboost"), reason="needs the trees extra")
OPTIONS = [
    *({"model": name, "alpha": "auto"} for name in ("lasso", "ridge", "elastic_net")),
    {"purge": 9, "fields": "close,low", "model": "elastic_net", "l1_ratio": 0.2},
    {"universe": [(f"S{n:02d}", OWN.date[20 * n], OWN.date.iloc[-1 - 20 * n]) for n in range(25)]},
    {"alpha": "auto", "window": 24, "step": 7},
    {"components": None, "standardize": True, "alpha": 0.01},
    {"components": None, "alpha": "auto", "features": OWN, "grid": False},
    {"model": "random_forest", **FEW},
    pytest.param({"model": "boosted_trees", "features": OWN, **FEW}, marks=TREES),
    {"model": KNeighborsRegressor(), "components": None, "standardize": True},
    {"features": OWN, "winsorize": 0.1, "normalize": "standardize"},
    {"features": OWN, "grid": False, "normalize": "rank", "max_age": 2},
    {"features": SLOW, "standardize": True},
    {"features": OWN.assign(rdq=OWN.date.dt.to_period("M").dt.start_time), "grid": False},
    {"label": "return", "neutralize": "volatility", "alpha": 1e-6},
    {"label": LABEL, "window": 20},
    {"label": LABEL, "alpha": "auto"},
    {"label": LABEL, "neutralize": SECTORS},
    {"label": LABEL.drop(columns="known"), "label_known": 11, "model": "random_forest", **FEW},
]


def without_the_future(table, cut, after, scrambled):
    """Values that were not known by the cut become noise, or go."""
    known = table.get("known", table.get("available", table.date))
    if after:
        dates = np.sort(FRAME.date.unique())
        known = dates[np.minimum(dates.searchsorted(table.date) + after, len(dates) - 1)]
    table, later = table.copy(), np.asarray(known > cut)
    for name in table.select_dtypes("float"):
        noise = np.random.default_rng(1).uniform(1, 1000, later.sum())
        table.loc[later, name] = noise if scrambled else np.nan
    return table if scrambled else table[table.date <= cut]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("scrambled", [False, True])
def test_nor_does_it_with_any_model_or_option(options, scrambled):
    whole = hpfin.walk_forward(FRAME, device="cpu", **SMALL | options)
    assert whole.ic.notna().any()
    for cut in (whole.folds.test_start[1], whole.ic.index[60]):
        tables = {
            name: without_the_future(
                own, cut, name == "label" and options.get("label_known"), scrambled
            )
            for name, own in (options | {"bars": FRAME}).items()
            if isinstance(own, pd.DataFrame)
        }
        run = hpfin.walk_forward(device="cpu", **SMALL | options | tables)
        pd.testing.assert_series_equal(run.scores[:cut], whole.scores[:cut], check_exact=True)


def test_the_last_dates_are_scored_but_have_no_label():
    frame = panels.complete()
    run = hpfin.walk_forward(frame, **SMALL)
    assert run.ic.index[-1] == frame.date.max()
    assert list(run.by_date.reason[-4:]) == ["no label yet"] * 4
    assert run.ic[-4:].isna().all()
    assert run.ic[:-4].notna().all()
    assert run.latest.to_dict() == run.scores.loc[frame.date.max()].to_dict()
    assert run.latest.is_monotonic_decreasing


def test_each_symbol_is_scored_while_it_is_alive():
    frame = panels.complete(5)
    day = frame.groupby("symbol").cumcount()
    gone = {"S00": day < 50, "S01": day > 80, "S02": day % 7 == 0, "S03": day > 5}
    frame = frame[
        ~np.any([(frame.symbol == symbol) & days for symbol, days in gone.items()], axis=0)
    ]
    run = hpfin.walk_forward(frame, **SMALL)
    alive = frame[(frame.groupby("symbol").cumcount() >= 8) & (frame.date >= run.ic.index[0])]
    assert set(run.scores.index) == set(zip(alive.date, alive.symbol, strict=True))
    assert not run.summary["data"]["survivors_only"]
    assert any("not scored: 1" in note for note in run.summary["notes"])
    assert hpfin.walk_forward(panels.complete(), **SMALL).summary["data"]["survivors_only"]


def test_horizons_count_the_dates_supplied():
    frame = panels.ragged()
    days = np.sort(frame.date.unique())
    minutes = pd.Timestamp("2021-03-01 09:30") + pd.to_timedelta(np.arange(len(days)) ** 2, "min")
    irregular = frame.assign(date=frame.date.map(dict(zip(days, minutes, strict=True))))
    runs = [hpfin.walk_forward(bars, **SMALL) for bars in (frame, irregular)]
    np.testing.assert_array_equal(runs[0].scores, runs[1].scores)
