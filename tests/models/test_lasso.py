import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

import hpfin
from hpfin.models import ElasticNet, Lasso, LogisticElasticNet, lasso_path
from tests import panels
from tests.matrices import SHAPES, assert_optimal, classification, regression, squared_objective

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
TIGHT = {"tol": 1e-13, "max_iter": 30_000}


def reference(X, y, alpha, l1_ratio, sample_weight=None, **settings):
    with warnings.catch_warnings(action="ignore"):
        if l1_ratio == 0:
            return linear_model.Ridge(alpha * len(y), solver="svd").fit(X, y)
        model = linear_model.ElasticNet(alpha, l1_ratio=l1_ratio, **TIGHT, **settings)
        return model.fit(X, y, sample_weight)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
@pytest.mark.parametrize("alpha", [0.3, 0.02])
def test_the_defaults_give_scikit_learns_minimum(on, shape, l1_ratio, alpha):
    X, y = regression(shape)
    ours, theirs = (
        ElasticNet(alpha, l1_ratio=l1_ratio, **on).fit(X, y),
        reference(X, y, alpha, l1_ratio),
    )
    mine, best = (squared_objective(model, X, y, alpha, l1_ratio) for model in (ours, theirs))
    assert mine - best <= ours.dual_gap_ + 1e-11 <= 1.1e-8 * mine
    close = 1e-4 if l1_ratio else 1e-3  # a ridge's gap bounds the square of its error
    assert_allclose(ours.predict(X), theirs.predict(X), atol=close)
    if shape != "collinear" or l1_ratio < 1:  # else the coefficients are not unique
        assert_allclose(ours.coef_ * X.std(axis=0), theirs.coef_ * X.std(axis=0), atol=close)


@pytest.mark.parametrize("seed", range(12))
def test_random_weights_and_penalties_meet_the_optimality_conditions(on, seed):
    rng = np.random.default_rng(seed)
    X, y = regression(SHAPES[seed % 5], seed)
    weights = rng.integers(0, 4, len(X)) * rng.random(len(X))
    penalties = rng.random(X.shape[1]) + 0.2
    penalties[rng.choice(20, 3)] = 0
    alpha, l1_ratio = 10 ** rng.uniform(-4, 0), rng.choice([1, 1, 0.7])
    model = ElasticNet(alpha, l1_ratio=l1_ratio, penalty_weights=penalties, tol=1e-12, **on)
    residuals = (y - model.fit(X, y, weights).predict(X)) * weights / weights.sum()
    assert_optimal(X, residuals, model.coef_, alpha, l1_ratio, penalties)


@pytest.mark.parametrize("shape", ["tall", "wide"])
@pytest.mark.parametrize("intercept", [True, False])
def test_sample_weights_and_the_intercept(on, shape, intercept):
    X, y = regression(shape)
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    X[weights == 0] = 1e30
    ours = Lasso(0.1, fit_intercept=intercept, **on).fit(X, y, weights)
    repeated = X.repeat(weights, axis=0), y.repeat(weights)
    theirs = reference(*repeated, 0.1, 1, fit_intercept=intercept)
    assert_allclose([*ours.coef_, ours.intercept_], [*theirs.coef_, theirs.intercept_], atol=1e-6)


@pytest.mark.parametrize("shape", ["tall", "wide"])
@pytest.mark.parametrize("factor", [1e-4, 1e-12, 1e9])
def test_scaling_the_label_and_alpha_scales_the_coefficients(on, shape, factor):
    X, y = regression(shape)
    plain, scaled = (Lasso(0.05 * by, **on).fit(X, y * by).coef_ for by in (1, factor))
    assert_allclose(scaled / factor, plain, atol=1e-7)


@pytest.mark.parametrize("shape", ["tall", "wide", "badly scaled"])
@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_a_path_is_scikit_learns(on, shape, l1_ratio):
    X, y = regression(shape)
    alphas, coefs, gaps = lasso_path(X, y, alphas=12, eps=0.01, l1_ratio=l1_ratio, **on)
    with warnings.catch_warnings(action="ignore"):
        theirs = linear_model.enet_path(X, y, alphas=12, eps=0.01, l1_ratio=l1_ratio, **TIGHT)
    assert_allclose(alphas, theirs[0])
    assert_allclose(coefs.T * X.std(axis=0), theirs[1].T * X.std(axis=0), atol=1e-4)
    assert not coefs[:, 0].any()
    assert gaps.max() < 1e-8 * np.mean(y**2)


def test_a_long_path_in_any_order_down_to_least_squares(on):
    X, y = regression("tall")
    path = lasso_path(X, y, alphas=np.linspace(0, 1, 300), fit_intercept=True, **on)
    assert_allclose(path.alphas, np.linspace(1, 0, 300), atol=1e-15)
    exact = linear_model.LinearRegression().fit(X, y)
    assert_allclose([*path.coefs[:, -1], path.intercepts[-1]], [*exact.coef_, exact.intercept_])
    assert_allclose(path.coefs[:, 270], reference(X, y, path.alphas[270], 1).coef_, atol=1e-6)


def test_a_path_starts_where_the_first_penalised_column_enters(on):
    X, y = regression("tall")
    settings = {"penalty_weights": np.arange(20.0) // 2, "fit_intercept": True, **on}
    first = lasso_path(X, y, alphas=1, **settings).alphas[0]
    coefs = lasso_path(X, y, alphas=[first, 0.999 * first], **settings).coefs
    assert np.count_nonzero(coefs, axis=0).tolist() == [2, 3]


def test_the_grids_rank_deficient_columns_converge(on):
    grid = hpfin.logdiff_grid(panels.complete(8, 120), lags=(1, 2, 5), shifts=(0, 1, 2)).values
    y = np.random.default_rng(0).random(len(grid))
    model = Lasso(1e-5, **on).fit(grid, y)
    assert_optimal(grid, (y - model.predict(grid)) / len(y), model.coef_, 1e-5, 1)


@pytest.mark.parametrize("shape", ["tall", "wide"])
def test_a_warm_start_saves_the_work_and_changes_no_answer(on, shape):
    X, y = regression(shape)
    model = Lasso(0.1, warm_start=True, **on).fit(X, y)
    assert model.set_params(max_iter=1).fit(X, y).n_iter_ == 1
    model.set_params(alpha=0.05, max_iter=200).fit(X, y)
    assert_allclose(model.coef_, Lasso(0.05).fit(X, y).coef_, atol=1e-6)
    assert model.fit(X[:, :7], y).coef_.shape == (7,)


def test_sparse_columns_give_the_dense_answer(on):
    X = sparse.random_array((200, 80), density=0.08, rng=0)
    y = X @ np.arange(80.0) / 40 + np.random.default_rng(0).standard_normal(200)
    ours = Lasso(0.005, **on).fit(X, y)
    assert_allclose(ours.predict(X), reference(X.toarray(), y, 0.005, 1).predict(X), atol=1e-5)


def test_nothing_to_explain_gives_zeros(on):
    X, _ = regression("tall")
    model = Lasso(0.0, **on).fit(X, np.full(len(X), 0.1))
    assert (model.intercept_, model.coef_.any()) == (0.1, False)
    assert not lasso_path(np.ones((9, 2)), np.arange(9.0), fit_intercept=True, **on).coefs.any()


def test_an_unfinished_fit_says_so_and_its_gap_is_still_a_bound():
    X, y = regression("wide")
    with pytest.warns(ConvergenceWarning, match="relative duality gap"):
        rough = Lasso(0.01, max_iter=1).fit(X, y)
    excess = [squared_objective(m, X, y, 0.01, 1) for m in (rough, Lasso(0.01).fit(X, y))]
    assert 0 < excess[0] - excess[1] <= rough.dual_gap_


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alpha": -1}, "alpha must be a number of 0 or more"),
        ({"alpha": "auto"}, "needs cv="),
        ({"alpha": [0.1, np.nan], "cv": 3}, "alpha must be finite"),
        ({"l1_ratio": 2}, "l1_ratio must be a number from 0 to 1"),
        ({"penalty_weights": [1, 2]}, "has 2 values, but X has 20 columns"),
        ({"penalty_weights": -np.ones(20)}, "of 0 or more"),
        ({"fit_intercept": "no"}, "True or False"),
        ({"device": "gpu"}, "device must be"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(hpfin.InputError, match=message):
        ElasticNet(**settings).fit(*regression("tall"))


@pytest.mark.parametrize("shape", ["tall", "wide"])
def test_a_missing_value_is_located(on, shape):
    X, y = regression(shape)
    model = Lasso(10, **on).fit(X, y)
    with pytest.raises(hpfin.InputError, match="y has NaN in row 4"):
        Lasso(**on).fit(X, np.where(np.arange(len(y)) == 4, np.nan, y))
    X[7, 3] = np.inf
    for call in (lambda: model.predict(X), lambda: Lasso(**on).fit(X, y)):
        with pytest.raises(hpfin.InputError, match="X has an infinity in row 7, column 3"):
            call()


def test_no_alphas_means_the_default():
    X, y = regression("tall")
    assert_allclose(lasso_path(X, y, alphas=None).alphas, linear_model.lasso_path(X, y)[0])


@pytest.mark.parametrize("offset", [1e7, 1.7e9])
@pytest.mark.parametrize("estimator", [Lasso, LogisticElasticNet])
def test_a_sparse_column_may_be_far_from_the_origin(on, offset, estimator):
    X, y = classification("tall", 2)
    X[:, 2:] *= X[:, 2:] > 1
    X[:, -1], expected = 0.1, estimator(0.01)
    expected.fit(X, y)
    X[:, 0] += offset
    found = estimator(0.01, **on).fit(sparse.csr_array(X), y)
    assert_allclose(found.coef_, expected.coef_, atol=1e-4)
    assert found.score(sparse.csr_array(X), y) == pytest.approx(
        expected.score(X - offset * np.eye(20)[0], y), abs=1e-4
    )


@pytest.mark.parametrize("estimator", [Lasso, LogisticElasticNet])
def test_a_gap_that_rounding_has_swallowed_gets_a_warning_but_an_exact_fit_does_not(estimator):
    X, y = classification("tall", 2)
    with pytest.warns(ConvergenceWarning, match="rounding may hide"):
        estimator(0.01, fit_intercept=False).fit(X + 1e7, y)
    X, _ = regression("collinear")
    assert Lasso(0.0).fit(X, X[:, 9]).score(X, X[:, 9]) == pytest.approx(1)
