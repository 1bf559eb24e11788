import tracemalloc
from contextlib import nullcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import decomposition
from sklearn.preprocessing import StandardScaler

import hpfin
from hpfin.models import PCA
from tests import panels
from tests.matrices import SHAPES, matrix

ATTRIBUTES = ["explained_variance_", "explained_variance_ratio_", "singular_values_", "mean_"]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("wanted", [5, 0.9])
@pytest.mark.parametrize("standardize", [False, True])
def test_it_is_scikit_learns_full_svd(on, shape, wanted, standardize):
    X = matrix(shape)
    ours = PCA(wanted, standardize=standardize, whiten=standardize, **on).fit(X)
    scaler = StandardScaler(with_mean=False, with_std=standardize).fit(X)
    theirs = decomposition.PCA(wanted, whiten=standardize, svd_solver="full").fit(
        scaler.transform(X)
    )
    assert ours.noise_variance_ == pytest.approx(theirs.noise_variance_, rel=1e-5)
    for name in ATTRIBUTES[:3]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-9)
    assert_allclose(ours.mean_, X.mean(axis=0), rtol=1e-9)
    assert_allclose(ours.components_, theirs.components_, atol=1e-8)
    scores = theirs.transform(scaler.transform(X))
    assert_allclose(ours.transform(X) / scores.std(axis=0), scores / scores.std(axis=0), atol=1e-7)


@pytest.mark.parametrize(("shape", "rank"), [*zip(SHAPES, [20, 39, 8, 20, 20], strict=True)])
@pytest.mark.parametrize("standardize", [False, True])
def test_all_components_are_the_rank_and_rebuild_the_data(on, shape, rank, standardize):
    X = matrix(shape)
    pca = PCA(standardize=standardize, whiten=True, **on)
    scores = pca.fit_transform(X)
    assert pca.n_components_ == rank
    assert_allclose(np.cov(scores.T), np.eye(rank), atol=1e-6)
    sizes = abs(X).max(axis=0)
    assert_allclose(pca.inverse_transform(scores) / sizes, X / sizes, atol=1e-6)


@pytest.mark.parametrize("rows", [30, 300])
def test_returns_keep_their_components_beside_volumes(on, rows):
    X = np.random.default_rng(0).standard_normal((rows, 100)) * np.r_[[0.01] * 98, 1e7, 1e8]
    exact = np.linalg.svd((X - X.mean(axis=0))[:, ::-1], compute_uv=False)
    assert_allclose(PCA(10, **on).fit(X).singular_values_, exact[:10], rtol=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_signs_are_the_same_on_each_device_and_route_even_for_ties(on, seed):
    X = np.random.default_rng(seed).standard_normal((50, 2))
    pca = PCA(standardize=True, **on)
    assert_allclose(pca.fit_transform(X), PCA(standardize=True, device="cpu").fit(X).transform(X))
    assert (pca.components_[:, 0] > 0).all()


def test_float32_far_from_the_origin_has_the_float64_variances(on):
    X = (1000 + np.random.default_rng(0).standard_normal((20_000, 4)) * [3, 2, 1, 0.1]).astype("f4")
    pca = PCA(**on).fit(X)
    exact = np.linalg.eigvalsh(np.cov(X.astype("f8").T))[::-1]
    assert_allclose(pca.explained_variance_, exact, rtol=2e-7)
    assert pca.components_.dtype == pca.transform(X).dtype == np.float32
    assert_allclose(pca.transform(X).astype("f8").var(axis=0, ddof=1), exact, rtol=1e-6)


@pytest.mark.parametrize(("dates", "dtype"), [(110, "float32"), (250, "float64")])
def test_200_components_of_the_grid_are_139_and_it_says_so(dates, dtype):
    grid = hpfin.logdiff_grid(panels.complete(8, dates), dtype).values
    with pytest.warns(UserWarning, match="Kept 139 components of the 200 asked for"):
        scores = PCA(200, whiten=True).fit_transform(grid)
    assert_allclose(scores.std(axis=0, ddof=1), np.ones(139), rtol=1e-4)


@pytest.mark.parametrize("shape", ["far from the origin", "collinear", "wide"])
def test_blocks_of_any_size_give_the_whole_fit(on, shape):
    X, streamed = matrix(shape)[:, :90], PCA(6, standardize=True, **on)
    for block in np.split(X, [1, 2, 17, 30]):
        streamed.partial_fit(block)
    whole = PCA(6, standardize=True).fit(X)
    assert streamed.n_samples_ == len(X)
    for name in (*ATTRIBUTES, "components_", "scale_"):
        assert_allclose(getattr(streamed, name), getattr(whole, name), rtol=1e-8, atol=1e-10)


def test_a_refused_block_loses_nothing():
    X = matrix("tall")
    pca = PCA(3).partial_fit(X[:100])
    for bad in (np.full((5, 20), np.nan), X[:, :4]):
        with pytest.raises(hpfin.InputError):
            pca.partial_fit(bad)
    assert_allclose(pca.partial_fit(X[100:]).components_, PCA(3).fit(X).components_)


def test_tall_data_is_never_copied_whole(monkeypatch):
    X = np.random.default_rng(0).standard_normal((400_000, 30), dtype=np.float32)
    monkeypatch.setattr("hpfin.device.CpuDevice.free_bytes", lambda _: X.nbytes // 2)
    monkeypatch.setattr("hpfin.models.row_blocks.thread_count", lambda: 2)
    tracemalloc.start()
    pca = PCA(2, device="cpu").fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert_allclose(pca.explained_variance_, np.linalg.eigvalsh(np.cov(X.T))[:-3:-1], rtol=1e-6)


@pytest.mark.parametrize(
    ("wanted", "X", "message"),
    [
        (0, matrix("tall"), "whole number of 1 or more"),
        (1.0, matrix("tall"), "share of the variance"),
        (2, np.ones((9, 3)), "every column is constant"),
        (2, np.full((9, 3), 1e200) * np.arange(9)[:, None], "overflow"),
    ],
)
def test_what_has_no_components_is_refused(wanted, X, message):
    with pytest.raises(hpfin.InputError, match=message):
        PCA(wanted).fit(X)


@pytest.mark.parametrize("rank", [10, 450])
def test_a_few_components_of_many_columns(on, rank):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((600, rank)) @ rng.standard_normal((rank, 450))
    with pytest.warns(UserWarning, match="Kept 10") if rank == 10 else nullcontext():
        ours = PCA(20, **on).fit(X)
    theirs = decomposition.PCA(min(rank, 20), svd_solver="full").fit(X)
    np.testing.assert_allclose(ours.components_, theirs.components_, atol=1e-9)
    np.testing.assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)


@pytest.mark.parametrize(("rows", "columns"), [(5000, 8), (30, 600)])
@pytest.mark.parametrize("offset", [0, 1000, 1e5])
@pytest.mark.parametrize("standardize", [False, True])
def test_float32s_rounding_adds_nothing_to_the_rank(on, rows, columns, offset, standardize):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 3)) @ rng.standard_normal((3, columns)) + offset
    pca = PCA(standardize=standardize, **on)
    assert pca.fit(X.astype("f4")).n_components_ == 3
    if rows > columns:  # else the others' rounding spans every direction
        tiny = 1e-7 * rng.standard_normal(rows)  # smaller than that rounding, but real
        assert pca.fit(np.c_[X, tiny].astype("f4")).n_components_ == 4


@pytest.mark.parametrize("shape", ["tall", "wide"])
@pytest.mark.parametrize("standardize", [False, True])
def test_a_column_that_is_constant_but_for_rounding_has_no_component(on, shape, standardize):
    X = matrix(shape)
    padded = np.c_[X, (X[:, 0] + 0.1) - X[:, 0]]
    pca = PCA(standardize=standardize, **on).fit(padded)
    assert pca.scale_[-1] == StandardScaler().fit(padded).scale_[-1] == 1
    assert_allclose(pca.singular_values_, PCA(standardize=standardize).fit(X).singular_values_)
