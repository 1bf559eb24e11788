"""Seeded matrices of the shapes that break solvers, and objectives written out plainly."""

import numpy as np
from scipy.special import log_softmax

SHAPES = ["tall", "wide", "collinear", "badly scaled", "far from the origin"]


def matrix(shape, seed=0):
    rng = np.random.default_rng(seed)
    rows, columns = (40, 600) if shape == "wide" else (300, 20)
    X = rng.standard_normal((rows, columns)) + rng.standard_normal((rows, 1))
    if shape == "collinear":
        X[:, 8:] = X[:, :8] @ rng.integers(-1, 2, (8, 12))
        X[:, 17], X[:, 18] = X[:, 0], 0.1
    if shape == "badly scaled":
        X *= 10.0 ** rng.permutation(np.linspace(-4, 7, columns))
    return X + 1e4 * (shape == "far from the origin")


def regression(shape, seed=0):
    X, rng = matrix(shape, seed), np.random.default_rng(seed + 1)
    signal = (X[:, :5] - X[:, :5].mean(axis=0)) / X[:, :5].std(axis=0) @ [2, -1.5, 1, -1, 0.5]
    return X, 3 + signal + rng.standard_normal(len(X))


def classification(shape, classes, seed=0):
    X, y = regression(shape, seed)
    return X, np.digitize(y, np.quantile(y, np.linspace(0, 1, classes + 1)[1:-1]))


def penalty(coefs, alpha, l1_ratio, weights=1.0):
    return alpha * np.sum(weights * (l1_ratio * abs(coefs) + (1 - l1_ratio) * coefs**2 / 2))


def squared_objective(model, X, y, alpha, l1_ratio):
    errors = y - X @ model.coef_ - model.intercept_
    return np.mean(errors**2) / 2 + penalty(model.coef_, alpha, l1_ratio)


def logistic_objective(model, X, y, alpha, l1_ratio):
    scores = X @ model.coef_.T + model.intercept_
    scores = np.hstack((0 * scores, scores)) if scores.shape[1] == 1 else scores
    loss = -log_softmax(scores, axis=1)[np.arange(len(y)), y].mean()
    return loss + penalty(model.coef_, alpha, l1_ratio)


def assert_optimal(X, residuals, coefs, alpha, l1_ratio, weights=1.0, tolerance=1e-6):
    """The Karush-Kuhn-Tucker conditions, in each column's own units. Residuals are weighted."""
    centred, coefs = X - X.mean(axis=0), np.atleast_2d(coefs)
    slopes = residuals.T @ centred - alpha * weights * (1 - l1_ratio) * coefs
    l1 = alpha * weights * l1_ratio
    misses = np.where(coefs == 0, abs(slopes) - l1, abs(slopes - l1 * np.sign(coefs)))
    assert np.all(misses <= tolerance * centred.std(axis=0) + 1e-14)
    np.testing.assert_allclose(residuals.sum(axis=0), 0, atol=tolerance)
