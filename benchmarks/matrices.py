"""Seeded inputs for the benchmarks of the estimators."""

import numpy as np
from scipy import sparse
from scipy.signal import lfilter


def correlated(rows, columns, kind="factors", seed=0):
    """``factors``: all correlate by 0.5. ``chain``: neighbours do by 0.9. Else independent."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    if kind == "chain":
        return lfilter([0.19**0.5], [1, -0.9], X, axis=1)
    if kind == "factors":
        X += rng.standard_normal((rows, 1))
        X *= 0.5**0.5
    return X


def label(X, seed=1):
    """A tenth of the columns matter, and noise is half of the variance."""
    rng = np.random.default_rng(seed)
    signal = X @ (rng.standard_normal(X.shape[1]) * (rng.random(X.shape[1]) < 0.1))
    return (signal - signal.mean()) / signal.std() + rng.standard_normal(len(signal))


def documents(rows, words, seed=0):
    """TF-IDF of 40 words a document, drawn by Zipf's law."""
    rng = np.random.default_rng(seed)
    chances = 1 / np.arange(5, words + 5)
    drawn = rng.choice(words, 40 * rows, p=chances / chances.sum()).astype(np.int32)
    places = np.arange(rows, dtype=np.int32).repeat(40), drawn
    return sparse.csr_array((-np.log(chances[drawn]) / 40, places), (rows, words))


def with_holes(rows, columns, seed=0):
    """A third of the rows start late, and 5% of the other cells are missing."""
    X, rng = correlated(columns, rows, seed=seed).T.copy(), np.random.default_rng(seed)
    first = rng.integers(0, columns // 2, (rows, 1)) * (rng.random((rows, 1)) < 1 / 3)
    X[(np.arange(columns) < first) | (rng.random(X.shape) < 0.05)] = np.nan
    return X
