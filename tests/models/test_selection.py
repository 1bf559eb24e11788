import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LassoCV, RidgeCV
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    check_cv,
    cross_val_score,
)

import hpfin
from hpfin.models import ElasticNet, Lasso, LogisticElasticNet
from hpfin.validation import PurgedWalkForward
from tests.matrices import classification, regression

RESAMPLED = [(np.arange(30).repeat(2), np.arange(30, 40)), (np.arange(5, 40), np.arange(5))]


@pytest.mark.parametrize("shape", ["tall", "wide"])
@pytest.mark.parametrize(
    "cv", [3, TimeSeriesSplit(3, gap=2), ShuffleSplit(6, random_state=0), RESAMPLED], ids=repr
)
def test_the_choice_is_lasso_cvs_with_any_splitter(on, shape, cv):
    X, y = regression(shape)
    alphas, weights = [0.1, 1, 0.3, 3], np.random.default_rng(0).random(len(y))
    ours = Lasso(alphas, cv=cv, **on).fit(X, y, weights)
    theirs = LassoCV(alphas=alphas, cv=cv, tol=1e-12, max_iter=10**5).fit(X, y, weights)
    assert_allclose(2 * ours.cv_losses_, theirs.mse_path_, rtol=1e-5)
    votes = [weights[test].sum() for _, test in check_cv(cv).split(X)]
    assert ours.alpha_ == theirs.alphas_[(theirs.mse_path_ @ votes).argmin()]
    assert_allclose(ours.coef_, Lasso(ours.alpha_).fit(X, y, weights).coef_, atol=1e-6)


def test_a_splitter_alone_searches_scikit_learns_hundred_alphas():
    X, y = regression("tall")
    groups = np.arange(len(y)) % 7
    ours = Lasso(cv=GroupKFold(3)).fit(X, y, groups=groups)
    theirs = LassoCV(cv=list(GroupKFold(3).split(X, y, groups)), tol=1e-10).fit(X, y)
    assert_allclose([*ours.alphas_, ours.alpha_], [*theirs.alphas_, theirs.alpha_])


@pytest.mark.parametrize("classes", [2, 3])
def test_a_classifier_is_chosen_by_log_loss_on_stratified_folds(on, classes):
    X, y = classification("tall", classes)
    ours = LogisticElasticNet([0.1, 0.01], cv=3, **on).fit(X, y)
    for alpha, losses in zip(ours.alphas_, ours.cv_losses_, strict=True):
        one = LogisticElasticNet(alpha)
        scores = cross_val_score(one, X, y, cv=StratifiedKFold(3), scoring="neg_log_loss")
        assert_allclose(losses, -scores, rtol=1e-4)


def test_the_purged_splitter_finds_its_dates_in_the_labels_index():
    X, y = regression("tall")
    dates, folds = pd.bdate_range("2020", periods=60).repeat(5), PurgedWalkForward(3, 20, 15)
    by_index = Lasso(cv=folds).fit(X, pd.Series(y, dates))
    assert_allclose(by_index.cv_losses_, Lasso(cv=folds).fit(X, y, groups=dates).cv_losses_)
    assert by_index.cv_losses_.shape == (100, 3)


@pytest.mark.parametrize(
    ("cv", "message"),
    [([], "no splits"), ([([1, 2], [900])], "positions"), (KFold(400), "n_splits"), ("x", "cv")],
)
def test_bad_splits_are_refused(cv, message):
    with pytest.raises(hpfin.InputError, match=message):
        Lasso(cv=cv).fit(*regression("tall"))


def test_many_splits_keep_within_the_memory_or_are_refused_at_the_start(monkeypatch):
    X = np.random.default_rng(0).standard_normal((6000, 200))
    y, budget = X[:, 0] + X[::-1, 1], 16 << 20
    model = Lasso([0.1, 0.01], cv=TimeSeriesSplit(60, gap=5), device="cpu")
    expected = model.fit(X, y).cv_losses_
    monkeypatch.setattr("hpfin.models.row_blocks.thread_count", lambda: 2)
    monkeypatch.setattr("hpfin.device.CpuDevice.map", lambda _, *task: map(*task))
    monkeypatch.setattr("hpfin.device.CpuDevice.free_bytes", lambda _: budget)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < budget
    assert_allclose(model.cv_losses_, expected, rtol=1e-6)
    budget //= 8
    with pytest.raises(hpfin.DeviceError, match="bytes"):
        model.fit(X, y)


def test_a_short_split_has_a_small_vote():
    X, y = regression("tall")
    y[-7:] = 3 - 2 * (y[-7:] - 3)
    rows = np.arange(len(y))
    model = Lasso([9, 0.01], cv=[(rows[:100], rows[100:-7]), (rows[:-7], rows[-7:])]).fit(X, y)
    assert model.cv_losses_.mean(axis=1).argmin() == 0
    assert model.alpha_ == 0.01
    model.set_params(alpha=1, cv=None).fit(X, y)
    assert not {"alphas_", "cv_losses_"} & vars(model).keys()


def test_a_class_that_a_split_never_saw_is_left_out_of_its_loss(on):
    X, y = classification("tall", 2)
    y[-20:], rows = 2, np.arange(len(y))
    cv = [(rows[:200], rows[200:]), (rows[:280], rows[280:])]
    model = LogisticElasticNet([9, 0.01], l1_ratio=1, cv=cv, **on).fit(X, y)
    chances = LogisticElasticNet(0.01, l1_ratio=1).fit(X[:200], y[:200]).predict_proba(X[200:280])
    assert model.alpha_ == 0.01
    assert_allclose(model.cv_losses_[1], [log_loss(y[200:280], chances)], rtol=1e-3)
    with pytest.raises(hpfin.InputError, match="No split"):
        model.set_params(cv=cv[1:]).fit(X, y)


@pytest.mark.parametrize("l1_ratio", [0, 1e-5, 0.5])
@pytest.mark.parametrize("units", [1e-6, 1, 1e4])
def test_the_search_reaches_a_slight_ridge_in_any_units(on, l1_ratio, units):
    X, y = regression("tall")
    ours = ElasticNet(l1_ratio=l1_ratio, cv=3, **on).fit(X, y * units)
    assert ours.score(X, y * units) == pytest.approx(RidgeCV().fit(X, y).score(X, y), abs=0.01)
