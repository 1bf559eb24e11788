"""Users' models, features and labels, against the same pipeline built by hand."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor

import hpfin
from tests import naive, panels
from tests.panels import SMALL

FRAME = panels.ragged(12, 130)
GRID = naive.grid(FRAME, lags=SMALL["lags"], shifts=SMALL["shifts"])
OWN = panels.keyed(FRAME, 5) * [1, 2, 3, 4, 5] + [0, 1e6, 0, 0, -50]
ALONE = {"features": OWN, "grid": False}


def check(run, atol=1e-9, **settings):
    expected = naive.walk_forward(FRAME, **SMALL | settings)
    assert run.scores.index.equals(expected.scores.index)
    assert_allclose(run.scores, expected.scores, rtol=0, atol=atol)
    assert run.folds.n_train.tolist() == expected.folds.n_train.tolist()
    assert_allclose(run.folds.train_mse, expected.folds.train_mse, rtol=1e-6)
    return expected


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("grid", [False, True])
def test_features_beside_the_grid_or_in_its_place(on, grid, standardize):
    settings = {"components": 4, "standardize": standardize, "window": 40}
    run = hpfin.walk_forward(FRAME, features=OWN, grid=grid, **SMALL | settings, **on)
    table = GRID.join(OWN) if grid else OWN
    check(run, features=table, **settings)
    fold = run.folds.iloc[-1]
    assert_allclose(
        table[fold.test_start :] @ run.weights.iloc[-1] + fold.intercept,
        run.scores[fold.test_start :],
        atol=1e-9,
    )
    assert any("not scaled" in note for note in run.summary["notes"]) != standardize


@pytest.mark.parametrize("normalize", [None, "rank", "standardize"])
def test_each_date_is_winsorised_normalised_and_filled_alone(normalize):
    holes = OWN.mask(panels.keyed(FRAME, 5, seed=1) > 0.8).dropna(how="all")
    holes.loc[FRAME.date[60], "x1"] = np.nan
    days = holes.groupby("date")
    table = holes.clip(days.transform("quantile", 0.2), days.transform("quantile", 0.8))
    days = table.groupby("date")
    if normalize == "rank":
        table = days.rank(pct=True)
    elif normalize:
        table = (table - days.transform("mean")) / days.transform("std", ddof=0).replace(0, 1)
    medians = table.groupby("date").median().ffill().bfill()
    table = table.fillna(medians.reindex(table.index, level="date"))
    holes = holes.fillna({"x2": np.inf})
    settings = SMALL | {"winsorize": 0.2, "normalize": normalize, "grid": False}
    check(
        hpfin.walk_forward(FRAME, features=[holes[["x0"]], holes.iloc[:, 1:]], **settings),
        1e-8,
        features=table,
    )


@pytest.mark.parametrize("model", ["lasso", "ridge", "elastic_net", "ols"])
@pytest.mark.parametrize("own", [False, True])
def test_models_on_the_columns_themselves(on, model, own):
    settings = {
        "components": None,
        "model": model,
        "alpha": 0.01,
        "standardize": not own,
        "step": 50,
    }
    run = hpfin.walk_forward(FRAME, **SMALL | settings | (ALONE if own else {}), **on)
    check(run, 1e-6, features=OWN if own else GRID, **settings)


@pytest.mark.parametrize("model", ["ridge", "ols", "lasso"])
def test_a_market_value_beside_a_return_keeps_both(model):
    def scores(unit):
        settings = {"components": None, "model": model, "alpha": 1e-3}
        features = OWN.assign(x2=unit * OWN.x2)
        return hpfin.walk_forward(FRAME, features=features, **SMALL | settings).scores

    assert_allclose(scores(1e11), scores(1e4), atol=1e-6)


@pytest.mark.parametrize(("components", "window"), [(3, None), (3, 28), (None, None)])
def test_alpha_is_chosen_on_purged_validation_dates(on, components, window):
    signal = OWN.assign(x4=OWN.x4 + 9 * naive.labels(FRAME, 4).reindex(OWN.index).fillna(0.5))
    settings = {"alpha": "auto", "components": components, "window": window, "features": signal}
    run = hpfin.walk_forward(FRAME, grid=False, **SMALL | settings, **on)
    check(run, 1e-7, **settings)
    assert run.folds.alpha.nunique() == len(run.folds)


def test_a_chosen_ridge_alpha_is_scikit_learns():
    run = hpfin.walk_forward(FRAME, **SMALL | {"model": "ridge", "alpha": "auto", "step": 200})
    check(run, features=GRID, model="ridge", alpha=run.folds.alpha[0], step=200)
    assert_allclose(
        run.path().iloc[-1],
        hpfin.walk_forward(FRAME, **SMALL | {"model": "ols", "step": 200}).components().coefficient,
        rtol=1e-3,
    )


@pytest.mark.parametrize("settings", [{}, {"standardize": True}, {"components": None}])
@pytest.mark.parametrize("model", [KNeighborsRegressor(7, weights="distance"), Ridge(0.1)], ids=str)
def test_any_regressor(on, model, settings):
    settings = settings | {"model": model, "step": 50}
    run = hpfin.walk_forward(FRAME, **SMALL | settings, **on)
    expected = naive.walk_forward(FRAME, features=GRID, **SMALL | settings)
    assert_allclose(run.scores, expected.scores, atol=1e-9)
    assert not hasattr(model, "n_features_in_")
    assert run.weights.empty


@pytest.mark.parametrize("name", ["random_forest", "boosted_trees"])
def test_the_catalogues_trees(name):
    if name == "random_forest":
        params = {"n_estimators": 8, "min_samples_leaf": 9}
        model = RandomForestRegressor(max_depth=8, max_features="sqrt", random_state=3, **params)
    else:
        params = {"n_estimators": 8, "min_child_weight": 5, "subsample": 1, "colsample_bytree": 1}
        model = pytest.importorskip("xgboost").XGBRegressor(
            max_depth=4, learning_rate=0.03, **params
        )
    run = hpfin.walk_forward(FRAME, model=name, model_params=params, seed=3, device="cpu", **SMALL)
    check(run, 1e-7, features=GRID, model=model)
    assert run.scores.nunique() > 20


@pytest.mark.card
@pytest.mark.cuda
@pytest.mark.skipif(not find_spec("xgboost"), reason="needs the trees extra")
def test_boosted_trees_on_the_card():
    label = OWN.x0.clip(0)
    settings = SMALL | ALONE | {"label": label, "label_known": 0, "components": None}
    run = hpfin.walk_forward(
        FRAME,
        model="boosted_trees",
        model_params={"min_child_weight": 1},
        device="cuda",
        **settings,
    )
    assert run.scores.corr(label) > 0.9


def test_the_return_as_the_label(on):
    run = hpfin.walk_forward(FRAME, label="return", **SMALL | {"alpha": 1e-5}, **on)
    returns = naive.forward_returns(FRAME, 4)
    expected = check(run, features=GRID, label=returns, alpha=1e-5)
    assert_allclose(run.folds.test_mse, expected.folds.test_mse)
    assert_allclose(run.ic[:-4], naive.rank_ic(run.scores, returns), atol=1e-13)


@pytest.mark.parametrize("fixed", [False, True])
def test_a_fold_trains_only_on_labels_known_before_it(on, fixed):
    label, dates = panels.keyed(FRAME, seed=5).sample(frac=0.8, random_state=0), OWN.index.levels[0]
    starts = label.index.get_level_values("date")
    if fixed:
        known = dates.append(dates[-1:].repeat(9) + pd.Timedelta(days=1))[
            dates.get_indexer(starts) + 9
        ]
        given = {"label": label, "label_known": 9}
    else:
        known = starts + pd.to_timedelta(np.random.default_rng(0).integers(0, 40, len(label)), "D")
        given = {"label": pd.DataFrame({"y": label, "known": known})}
    run = hpfin.walk_forward(FRAME, **SMALL | given, **on)
    expected = check(run, features=GRID, label=label, known=pd.Series(known, label.index))
    assert_allclose(run.folds.test_mse, expected.folds.test_mse)


def test_monthly_rows_are_purged_by_the_calendar():
    frame = panels.complete(12, 1500)
    table, dates = panels.keyed(frame, 3), pd.DatetimeIndex(frame.date.unique())
    ends = dates[np.r_[0:600:21, 600:900:8, 900:1500:21]]
    settings = {"features": table.loc[ends], "grid": False, "max_age": 0, "model": "ols"}
    run = hpfin.walk_forward(frame, min_train=12, step=5, **settings)
    known = pd.Series(dates[20:], dates[:-20]).reindex(table.index, level="date")
    y = naive.labels(frame, 20)
    for fold in run.folds.itertuples():
        rows = table.loc[ends][lambda x, fold=fold: known[x.index] < fold.test_start]
        model = LinearRegression().fit(rows, y[rows.index])
        tested = run.scores[fold.test_start : fold.test_end]
        assert_allclose(tested, model.predict(table.loc[tested.index]), atol=1e-10)
    assert run.summary["spread_t"] == pytest.approx(
        hpfin.evaluate(run, frame, 20).table.spread_t[20]
    )


def test_wide_features_take_their_names_from_a_dict():
    wide = {name: OWN[name].unstack().iloc[:, 1:] for name in ("x0", "x2")}
    for features in (wide, pd.concat(wide, axis=1)):
        run = hpfin.walk_forward(FRAME, features=features, grid=False, **SMALL)
        assert list(run.weights) == ["x0", "x2"]
        assert "Symbols without any row of 'x0': 1 ('S00')." in run.summary["notes"]


def test_exposures_leave_the_labels_and_the_scores(on):
    frame, symbols = panels.ragged(20, 80), [f"S{number:02d}" for number in range(19)]
    static = pd.DataFrame(
        {"sector": np.arange(19) % 3, "style": list("ab" * 9 + "a")},
        pd.Index(symbols, name="symbol"),
    )
    size = 1e6 + panels.keyed(frame).rename("size")
    run = hpfin.walk_forward(frame, neutralize=[static, size, "volatility"], **SMALL, **on)
    exposures = pd.DataFrame({"size": size - 1e6, "risk": naive.volatility(frame)}).join(
        static.astype(str)
    )
    expected = naive.walk_forward(frame, exposures=exposures, **SMALL)
    assert_allclose(run.scores, expected.scores, atol=1e-9)
    assert run.scores.groupby("date").corr(size).abs().max() < 1e-6


def test_neutral_scores_that_were_equal_stay_equal():
    run = hpfin.walk_forward(FRAME, neutralize="volatility", **SMALL | {"alpha": 1})
    assert run.ic.isna().all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "forest"}, "one of lasso"),
        ({"model": Ridge}, "such as"),
        ({"model": LogisticRegression()}, "classifies"),
        ({"model": "random_forest", "alpha": "auto"}, "is for lasso"),
        ({"model": "random_forest", "model_params": {"depth": 3}}, "has 'depth'"),
        ({"model": "random_forest", "model_params": {"max_depth": -3}}, "could not be fitted"),
        ({"model": KNeighborsRegressor(10**6)}, "could not predict"),
        ({"alpha": "auto", "window": 5}, "leaves none"),
        ({"grid": False}, "need features"),
        ({"features": OWN.assign(name="text")}, "holds text"),
        ({"features": [OWN, OWN]}, "Two features are called 'x0'"),
        ({"features": OWN * 1e200}, "overflow"),
        ({"label": OWN.x0}, "when it becomes known"),
        ({"label": "ranks"}, "label must be rank"),
        ({"label": OWN.x0, "label_known": 60}, "No label is known in time"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(hpfin.InputError, match=message):
        hpfin.walk_forward(FRAME, **SMALL | settings)
