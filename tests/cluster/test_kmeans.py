import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning

import hpfin
from hpfin.cluster import KMeans
from tests.matrices import SHAPES, matrix


def assert_same(ours, theirs):
    assert ours.labels_.tolist() == theirs.labels_.tolist()
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, rtol=1e-8, atol=1e-10)
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-9)
    assert ours.n_iter_ == theirs.n_iter_


@pytest.mark.parametrize("shape", SHAPES)
def test_a_seed_gives_scikit_learns_clusters_on_each_device(on, shape):
    X, settings = matrix(shape), {"n_clusters": 4, "n_init": 3, "random_state": 5}
    ours, theirs = KMeans(**settings, **on).fit(X), cluster.KMeans(**settings).fit(X)
    assert_same(ours, theirs)
    assert ours.predict(X[::-1]).tolist() == theirs.labels_[::-1].tolist()
    assert ours.score(X[:9]) == pytest.approx(theirs.score(X[:9]))
    assert_allclose(ours.transform(X[:9]), theirs.transform(X[:9]), rtol=1e-6)


@pytest.mark.parametrize("stop", [{}, {"tol": 0}, {"max_iter": 3}, {"n_init": 1}])
def test_skipping_sure_points_changes_nothing_on_many_rows(stop):
    X = np.random.default_rng(0).standard_t(5, (30_000, 6))
    settings = {"n_clusters": 12, "n_init": 2, "random_state": 0} | stop
    assert_same(KMeans(**settings, device="cpu").fit(X), cluster.KMeans(**settings).fit(X))


def test_a_centre_that_wins_no_point_moves_to_the_farthest(on):
    X = matrix("tall")
    start = np.vstack((X[:3], X[:1] + 1e3))
    assert_same(KMeans(4, init=start, **on).fit(X), cluster.KMeans(4, init=start).fit(X))


def test_too_few_distinct_rows_are_reported(on):
    with pytest.warns(ConvergenceWarning, match="Found 3 clusters of the 5"):
        model = KMeans(5, n_init=2, **on).fit(np.tile(matrix("tall")[:3], (7, 1)))
    assert model.inertia_ < 1e-20
    assert model.n_iter_ < 5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 301}, "as many rows"),
        ({"init": "random"}, r"k-means\+\+"),
        ({"init": np.zeros((8, 2))}, "8 x 20"),
        ({"random_state": "x"}, "seed"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(hpfin.InputError, match=message):
        KMeans(**settings).fit(matrix("tall"))
