import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import hpfin
from hpfin.models import LogisticElasticNet, logistic_path
from hpfin_kernels import designs
from tests.matrices import SHAPES, assert_optimal, classification, logistic_objective

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def residuals(model, X, y, weights):
    errors = (np.eye(len(model.classes_))[y] - model.predict_proba(X)) * weights[:, None]
    return errors[:, -len(model.coef_) :] / weights.sum()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
def test_it_is_scikit_learns_logistic_regression(on, classes, l1_ratio):
    X, y = classification("tall", classes)
    weights = np.random.default_rng(0).random(len(y))
    ours = LogisticElasticNet(0.02, l1_ratio=l1_ratio, tol=1e-12, **on).fit(X, y, weights)
    theirs = LogisticRegression(
        C=1 / (0.02 * weights.sum()), l1_ratio=l1_ratio, solver="saga", tol=1e-10, max_iter=9000
    )
    with warnings.catch_warnings(action="ignore"):
        theirs.fit(X, y, weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    for method in ("predict_proba", "predict_log_proba", "decision_function", "predict"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-4)
    assert ours.score(X, y) == theirs.score(X, y)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("classes", "l1_ratio"), [(2, 1), (2, 0), (4, 1), (3, 0.5)])
def test_hard_data_meets_the_optimality_conditions(on, shape, classes, l1_ratio):
    X, y = classification(shape, classes)
    weights, penalties = np.random.default_rng(0).integers(0, 9, len(y)), np.ones(X.shape[1])
    penalties[[9, 10]] = 0, 3
    model = LogisticElasticNet(0.01, l1_ratio=l1_ratio, penalty_weights=penalties, tol=1e-12, **on)
    errors = residuals(model.fit(X, y, weights), X, y, weights)
    assert_optimal(X, errors, model.coef_, 0.01, l1_ratio, penalties, tolerance=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [1, 0])
@pytest.mark.parametrize("form", ["csr", "coo", "dense without a Gram matrix"])
def test_every_inner_loop_finds_the_same_minimum(on, monkeypatch, classes, l1_ratio, form):
    X = sparse.random_array((250, 150), density=0.06, rng=0, format="csr")
    y = np.digitize(X @ np.linspace(-3, 3, 150) + np.sin(np.arange(250)), [0, 1][: classes - 1])
    model = LogisticElasticNet(0.002, l1_ratio=l1_ratio, **on)
    best = logistic_objective(model.fit(X.toarray(), y), X, y, 0.002, l1_ratio)
    monkeypatch.setattr(designs, "_MOST_FORMED", 0)
    monkeypatch.setattr(designs, "_MOST_FORMED_SMOOTH", 0)
    model.fit(X.asformat(form) if len(form) == 3 else X.toarray(), y)
    assert logistic_objective(model, X, y, 0.002, l1_ratio) == pytest.approx(best, rel=2e-8)
    assert_allclose(model.predict_proba(X), model.predict_proba(X.toarray()))


@pytest.mark.parametrize("classes", [2, 3])
def test_a_path_holds_each_alphas_fit(on, classes):
    X, y = classification("tall", classes)
    path = logistic_path(X, y, alphas=6, eps=0.02, **on)
    assert not path.coefs[..., 0].any()
    assert LogisticElasticNet(0.99 * path.alphas[0]).fit(X, y).coef_.any()
    single = LogisticElasticNet(path.alphas[4]).fit(X, y)
    assert_allclose(path.coefs[..., 4], single.coef_.squeeze(), atol=1e-3)
    assert_allclose(path.intercepts[..., 4], single.intercept_.squeeze(), atol=1e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_hessian_from_some_rows_survives_a_rare_column(on, classes):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((9000, 4))
    X[:, 3] = np.isin(np.arange(9000), [1, 11, 101, 1001, 1003]) * 9
    y = np.digitize(X.sum(axis=1) + 4 * rng.standard_normal(9000), [0, 2][: classes - 1])
    for rows in (X, X[:, :3]):
        model = LogisticElasticNet(1e-4, tol=1e-12, **on).fit(rows, y)
        assert_optimal(rows, residuals(model, rows, y, np.ones(9000)), model.coef_, 1e-4, 0.5)
        assert model.n_iter_ < 20


def test_no_penalty_is_maximum_likelihood_unless_the_classes_separate(on):
    X, y = classification("tall", 2)
    theirs = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(X, y)
    assert_allclose(LogisticElasticNet(0, tol=1e-13, **on).fit(X, y).coef_, theirs.coef_, atol=1e-5)
    with pytest.warns(ConvergenceWarning):
        assert LogisticElasticNet(0, **on).fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) == 1


def test_classes_may_be_text_but_not_missing_or_alone():
    X, y = classification("tall", 3)
    names = np.array(["up", "flat", "down"], dtype=object)[y]
    model = LogisticElasticNet().fit(X, names)
    assert model.classes_.tolist() == ["down", "flat", "up"]
    assert model.score(X, names) == LogisticElasticNet().fit(X, y).score(X, y)
    names[5] = None
    for labels, message in ((names, "missing in row 5"), (0 * y, "only one class")):
        with pytest.raises(hpfin.InputError, match=message):
            LogisticElasticNet().fit(X, labels)


@pytest.mark.parametrize("fit", [logistic_path, LogisticElasticNet().fit])
@pytest.mark.parametrize("dtype", [float, object])
def test_a_continuous_label_is_refused(fit, dtype):
    X, _ = classification("tall", 2)
    with pytest.raises(hpfin.InputError, match="continuous"):
        fit(X, X[:, 0].astype(dtype))
