import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import nan_euclidean_distances

import hpfin
from hpfin.cluster import distances, pairwise_distances

METRICS = {
    "euclidean": "euclidean",
    "manhattan": "cityblock",
    "cosine": "cosine",
    "correlation": "correlation",
}


def with_holes(rows, columns, seed):
    """Late listings, delistings and gaps, with a level and a scale for each row."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns)) + rng.standard_normal(columns)
    X = X * 10 ** rng.uniform(-3, 3, (rows, 1)) + rng.uniform(-9, 9, (rows, 1))
    first, last = np.sort(rng.integers(0, columns, (2, rows, 1)), axis=0)
    alive = (np.arange(columns) >= first) & (np.arange(columns) <= last) | (first % 2 == 0)
    return np.where(alive & (rng.random(X.shape) > 0.1), X, np.nan)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("columns", [3, 21])
def test_it_is_scipys(on, metric, columns):
    X, Y = np.split(np.random.default_rng(0).standard_normal((75, columns)) + 2, [70])
    assert_allclose(
        pairwise_distances(X, Y, metric, **on), cdist(X, Y, METRICS[metric]), atol=1e-13
    )
    own = pairwise_distances(Y, metric=metric, **on)
    assert_allclose(own, cdist(Y, Y, METRICS[metric]), atol=1e-13)
    assert (own == own.T).all()
    assert not own.diagonal().any()


@pytest.mark.cuda
def test_the_tiled_kernel_strides_over_squares_in_both_directions(cuda):
    X, Y = np.split(np.random.default_rng(0).standard_normal((135, 11)), [66])
    assert_allclose(pairwise_distances(X, Y, "manhattan", device="cuda"), cdist(X, Y, "cityblock"))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    "shape", [(1500, 40, None), (700, 30, 900), (1, 20, 30_000), (90, 3000, None)]
)
def test_tiles_on_threads_cover_the_matrix(metric, shape):
    rng = np.random.default_rng(0)
    X, Y = rng.standard_normal(shape[:2]), shape[2] and rng.standard_normal(shape[:0:-1])
    table = pairwise_distances(X, Y, metric, device="cpu")
    assert_allclose(table, cdist(X, X if Y is None else Y, METRICS[metric]), rtol=1e-12, atol=1e-13)
    assert Y is not None or (table == table.T).all()


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_near_identical_rows_far_from_the_origin_keep_their_distance(on, monkeypatch, dtype):
    monkeypatch.setattr(distances, "_SIDE", 2)
    rng, step = np.random.default_rng(0), 1e-9 if dtype == "float64" else 1e-1
    X = (1e5 * rng.standard_normal((6, 30))).repeat(4, axis=0) + step * rng.standard_normal(
        (24, 30)
    )
    X, X[1] = X.astype(dtype), X[0]
    exact = np.linalg.norm(X.astype("f8")[:, None] - X.astype("f8"), axis=2)
    assert_allclose(pairwise_distances(X, **on), exact, rtol=1e-11 if dtype == "float64" else 1e-7)
    assert_allclose(pairwise_distances(X[:5], X, **on), exact[:5], rtol=1e-7)


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
@pytest.mark.parametrize("hole", [0.0, np.nan])
def test_a_tiny_angle_is_not_rounded_to_zero(on, metric, hole):
    X = np.array([[1, -1, 0, 0, hole], [1, -1, 1e-9, -1e-9, 0]])
    table = pairwise_distances(X, metric=metric, min_periods=2, **on)
    assert_allclose(table, [[0, 5e-19], [5e-19, 0]], rtol=1e-6)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("least", [None, 12])
def test_correlation_with_holes_is_pandas(on, monkeypatch, seed, least):
    monkeypatch.setattr(distances, "_SIDE", 2 + seed)
    frame = pd.DataFrame(with_holes(30, 50, seed), [f"S{n}" for n in range(30)])
    frame.iloc[0], frame.iloc[1], frame.iloc[2, :25] = np.nan, 0.1, 1e8
    table = pairwise_distances(frame, metric="correlation", min_periods=least, **on)
    pd.testing.assert_frame_equal(table, 1 - frame.T.corr(min_periods=least or 1), atol=1e-8)
    assert table.equals(table.T)


def test_other_metrics_with_holes_use_the_shared_columns(on):
    X = with_holes(9, 30, 0)
    shared = ~np.isnan(X)[:, None] & ~np.isnan(X)
    x, y = np.where(shared, X[:, None], 0), np.where(shared, X, 0)
    counts = np.where(shared.sum(axis=2) >= 4, shared.sum(axis=2), np.nan)
    expected = {
        "euclidean": nan_euclidean_distances(X) + 0 * counts,
        "manhattan": abs(x - y).sum(axis=2) * 30 / counts,
        "cosine": 1
        - (x * y).sum(axis=2) / np.sqrt((x * x).sum(axis=2) * (y * y).sum(axis=2) + 0 * counts),
    }
    for metric, table in expected.items():
        assert_allclose(pairwise_distances(X, None, metric, min_periods=4, **on), table, atol=1e-9)


def test_a_row_without_direction_has_no_angle_and_scale_does_not_matter(on):
    X = np.array([[0, 0, 0], [0.1, 0.1, 0.1], [1e200, 2e200, 4e200], [1e-200, 2e-200, 4e-200]])
    for metric, undefined in (("cosine", 1), ("correlation", 2)):
        table = pairwise_distances(X, metric=metric, **on)
        assert np.isnan(table).all(axis=0).tolist() == [n < undefined for n in range(4)]
        assert table[2, 3] < 1e-30


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"X": [[1, np.nan]]}, "NaN in row 0, column 1.*min_periods"),
        ({"X": [[np.nan, np.inf]], "metric": "correlation"}, "infinity in row 0, column 1"),
        ({"X": [1, 2]}, "must be a matrix"),
        ({"X": [[1, 2], [3]]}, "real numbers"),
        ({"X": [[1j]]}, "real numbers"),
        ({"X": pd.DataFrame({"date": pd.to_datetime(["2020"]), "a": 1.0})}, "to the index"),
        ({"X": [[1, 2]], "Y": [[1]]}, "2 columns, but Y has 1"),
        ({"X": pd.DataFrame({"a": [1], "b": 2}), "Y": pd.DataFrame({"b": [1], "a": 2})}, "Align"),
        ({"X": [[1]], "metric": "hamming"}, "euclidean, manhattan, cosine, correlation"),
        ({"X": np.zeros((3_000_000, 1))}, r"needs .* bytes\) of memory.*block of the rows"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(hpfin.InputError, match=message):
        pairwise_distances(**call)
