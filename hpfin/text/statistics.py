"""Weights for a document-term matrix, and how much each term says about a label."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import xlogy

from hpfin.arrays import check_order, is_sparse, numbers, on_host, sparse_on_host
from hpfin.errors import InputError

WEIGHTINGS = ("count", "binary", "tf", "tfidf")


def weighted(counts: sparse.csr_array, weighting: str, idf: Any) -> sparse.csr_array:
    """In place, where the counts have the type of the result."""
    if weighting == "binary":
        counts.data[:] = 1
    elif weighting != "count":
        counts.data /= counts.sum(axis=1).repeat(np.diff(counts.indptr))
        if weighting == "tfidf":
            counts.data *= idf[counts.indices]
    return counts


def chi_square(X: Any, y: Any) -> NDArray[np.float64]:
    """For each column, Pearson's statistic on its table of (present, absent) x classes.

    It has one degree of freedom fewer than there are classes. A term that is in every document, or
    in none, has 0.
    """
    observed, expected = _tables(X, y)
    cells = np.divide((observed - expected) ** 2, expected, out=0 * expected, where=expected > 0)
    return np.asarray(cells.sum(axis=(0, 1)))


def mutual_information(X: Any, y: Any) -> NDArray[np.float64]:
    """For each column, between its presence and the class, in nats."""
    observed, expected = _tables(X, y)
    cells = xlogy(observed, observed) - xlogy(observed, expected)
    return np.asarray(np.maximum(cells.sum(axis=(0, 1)) / len(y), 0))


def presence(matrix: sparse.csr_array, codes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Classes x columns: how many documents of each class have each term."""
    width = matrix.shape[1]
    cells = codes.repeat(np.diff(matrix.indptr)) * width + matrix.indices
    return np.bincount(cells, minlength=(codes.max() + 1) * width).reshape(-1, width)


def count_matrix(name: str, X: Any) -> sparse.csr_array:
    """Dense or sparse counts as CSR, with no zero and no cell twice. The caller's stay as given."""
    matrix = sparse.csr_array(sparse_on_host(name, X if is_sparse(X) else _sparse(name, X)))
    least = matrix.data.min(initial=1)
    if least < 0:
        raise InputError(f"{name} must hold counts, but has {least}.")
    if least == 0 or not (getattr(X, "format", "") == "csr" and X.has_canonical_format):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return matrix


def _sparse(name: str, X: Any) -> sparse.csr_array:
    return sparse.csr_array(on_host(numbers(name, X, 2)))


def _tables(X: Any, y: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Observed and expected: (present, absent) x classes x columns."""
    check_order("y", y, "X", X)
    matrix = count_matrix("X", X)
    if y is None or np.shape(y) != matrix.shape[:1]:
        raise InputError(f"y must have a label for each of the {matrix.shape[0]:,} documents.")
    codes = pd.factorize(pd.Series(y))[0]
    if codes.min() < 0:
        raise InputError(f"y has no label for document {codes.argmin():,}, counting from 0.")
    present, sizes = presence(matrix, codes), np.bincount(codes)[:, None]
    observed = np.stack((present, sizes - present)).astype(np.float64)
    return observed, observed.sum(axis=1, keepdims=True) * (sizes / len(codes))
