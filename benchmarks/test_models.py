"""Estimators against scikit-learn's best solver for the job, at the same accuracy or better."""

import numpy as np
import pytest
from sklearn import decomposition, linear_model
from sklearn.metrics import log_loss

from benchmarks.conftest import fastest, on_card, timed
from benchmarks.matrices import correlated, documents, label
from hpfin.models import PCA, Lasso, LogisticElasticNet, lasso_path

TALL = [(1_000_000, 20), (200_000, 300), (50_000, 1440)]
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def lasso_objectives(X, y, alphas, coefs):
    return ((y[:, None] - X @ coefs) ** 2).mean(axis=0) / 2 + alphas * abs(coefs).sum(axis=0)


@pytest.mark.parametrize("kind", ["factors", "chain", "independent"])
def test_lasso_path_of_2000_by_300(measure, report, kind):
    """scikit-learn stops at a gap of 1e-4 mean(y^2); ours is half of that, or less."""
    X = correlated(2000, 300, kind)
    y = label(X)
    seconds, ours = measure(lambda: lasso_path(X, y, tol=1e-4, device="cpu"), rounds=20)
    peer, (alphas, coefs, gaps) = fastest(
        lambda gram: linear_model.lasso_path(X, y, precompute=gram, max_iter=100_000),
        (True, False) if kind == "independent" else (True,),
        rounds=5,
    )
    np.testing.assert_allclose(ours.alphas, alphas)
    assert ours.dual_gaps.max() <= gaps.max()
    objectives = (lasso_objectives(X, y, alphas, found) for found in (ours.coefs, coefs))
    np.testing.assert_allclose(*objectives, rtol=2e-4)
    report("seconds", seconds)
    report("times as fast", peer / seconds, "" if kind == "independent" else "1.5 or more")


@pytest.mark.parametrize("shape", TALL, ids=str)
def test_tall_pca(measure, report, shape):
    X, kept = correlated(*shape, "chain"), min(50, shape[1] // 2)
    seconds, ours = measure(lambda: PCA(kept, device="cpu").fit(X), rounds=8)
    peer, theirs = timed(lambda: decomposition.PCA(kept, svd_solver="covariance_eigh").fit(X), 8)
    np.testing.assert_allclose(ours.components_, theirs.components_, atol=1e-8)
    report("seconds", seconds)
    report("times as fast", peer / seconds, "1 or more")


@pytest.mark.parametrize("shape", TALL, ids=str)
def test_tall_lasso(measure, report, shape):
    X = correlated(*shape, "chain")
    y = label(X)
    seconds, ours = measure(lambda: Lasso(0.01, device="cpu").fit(X, y), rounds=3)
    peer, theirs = timed(lambda: linear_model.Lasso(0.01, precompute=True).fit(X, y), 3)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=5e-3)
    report("seconds", seconds)
    report("times as fast", peer / seconds, "1 or more")


@pytest.mark.parametrize(
    ("data", "l1_ratio", "solvers"),
    [
        ("dense", 1.0, ["liblinear"]),
        ("dense", 0.5, ["saga"]),
        ("dense", 0.0, ["lbfgs", "newton-cholesky", "newton-cg"]),
        ("text", 1.0, ["liblinear"]),
        ("text", 0.0, ["lbfgs", "newton-cg", "liblinear"]),
    ],
    ids=lambda value: "" if isinstance(value, list) else str(value),
)
def test_logistic(measure, report, data, l1_ratio, solvers):
    """The peer has its default tolerance. Ours has its own, and then the one the peer reached."""
    X = documents(50_000, 20_000) if data == "text" else correlated(50_000, 100, "chain")
    y, alpha = label(X) > 0, 1e-5 if data == "text" else 1e-3

    def objective(model):
        size = l1_ratio * abs(model.coef_).sum() + (1 - l1_ratio) * (model.coef_**2).sum() / 2
        return log_loss(y, model.predict_proba(X)) + alpha * size

    def theirs(solver):
        settings = {"C": 1 / alpha / len(y), "l1_ratio": l1_ratio, "max_iter": 1000}
        return linear_model.LogisticRegression(solver=solver, **settings).fit(X, y)

    model = LogisticElasticNet(alpha, l1_ratio=l1_ratio, device="cpu")
    seconds, ours = measure(lambda: model.fit(X, y), rounds=3)
    peer, other = fastest(theirs, solvers, rounds=1 if l1_ratio else 3)
    assert objective(ours) <= objective(other) + 1e-8 <= 1.01 * objective(ours)
    report("seconds", seconds)
    report(f"times as fast as {other.solver}", peer / seconds)
    model.set_params(tol=max(model.tol, objective(other) / objective(ours) - 1))
    report("the same, at its accuracy", peer / timed(lambda: model.fit(X, y), 3)[0], "1 or more")


@pytest.fixture(scope="module")
def million():
    """1,000,000 x 1,440 and a label, on the card and on the host."""
    import cupy

    rng = cupy.random.default_rng(0)
    X = rng.standard_normal((1_000_000, 1440))
    X *= cupy.linspace(2, 1, 1440) ** 3
    X += rng.standard_normal((len(X), 1))
    y = X[:, ::10].mean(axis=1) + rng.standard_normal(len(X))
    return X, y, X.get(), y.get()


@pytest.mark.cuda
def test_pca_on_the_card(measure, report, million):
    X, _, host, _ = million
    seconds, ours = measure(on_card(lambda: PCA(50).fit(X)), rounds=3)
    peer, theirs = timed(lambda: decomposition.PCA(50, svd_solver="covariance_eigh").fit(host))
    np.testing.assert_allclose(ours.explained_variance_.get(), theirs.explained_variance_)
    report("seconds", seconds)
    report("times as fast", peer / seconds, "12 or more on an H100")


@pytest.mark.cuda
def test_lasso_on_the_card(measure, report, million):
    X, y, *host = million
    seconds, ours = measure(on_card(lambda: Lasso(0.01).fit(X, y)), rounds=3)
    peer, theirs = timed(lambda: linear_model.Lasso(0.01, precompute=True).fit(*host))
    np.testing.assert_allclose(ours.coef_.get(), theirs.coef_, atol=1e-3)
    report("seconds", seconds)
    report("times as fast", peer / seconds, "65 or more on an H100")
