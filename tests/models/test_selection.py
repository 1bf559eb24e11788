import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LassoCV
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)

import hpfin
from hpfin.models import Lasso, LogisticElasticNet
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
    assert ours.alpha_ == theirs.alpha_
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)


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
