"""Distances, trees and k-means."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from sklearn import cluster, metrics

from benchmarks.conftest import fastest, on_card, timed
from benchmarks.matrices import correlated, with_holes
from hpfin.cluster import KMeans, linkage, pairwise_distances


def test_correlation_of_3000_series_with_holes(measure, report):
    X = with_holes(3000, 1000)
    seconds, ours = measure(lambda: pairwise_distances(X, metric="correlation", device="cpu"), 3)
    peer, theirs = timed(pd.DataFrame(X.T).corr)
    np.testing.assert_allclose(ours, 1 - theirs, atol=1e-12)
    report("seconds", seconds)
    report("times as fast as DataFrame.corr", peer / seconds, "8 or more")


def test_euclidean_of_5000_by_500(measure, report):
    X = correlated(5000, 500)
    seconds, ours = measure(lambda: pairwise_distances(X, device="cpu"), rounds=5)
    peer, theirs = timed(lambda: metrics.pairwise_distances(X), 5)
    np.testing.assert_allclose(ours, theirs, atol=1e-10)
    report("seconds", seconds)
    report("times as fast", peer / seconds, "over 1")
    report("time / the bare product", seconds / timed(lambda: X @ X.T, 5)[0], "1.4 or less")


def test_manhattan_of_3000_by_500(measure, report):
    X = correlated(3000, 500)
    seconds, ours = measure(lambda: pairwise_distances(X, metric="manhattan", device="cpu"), 3)
    peer, theirs = timed(lambda: metrics.pairwise_distances(X, metric="manhattan", n_jobs=-1))
    np.testing.assert_allclose(ours, theirs)
    report("seconds", seconds)
    report("times as fast", peer / seconds)


def test_average_linkage_of_5000_by_500(measure, report):
    X = correlated(5000, 500)
    seconds, ours = measure(lambda: linkage(X, device="cpu"), rounds=2)
    peer, theirs = timed(lambda: hierarchy.linkage(X, "average"))
    np.testing.assert_allclose(ours, theirs)
    report("seconds", seconds)
    report("times as fast as SciPy", peer / seconds)


@pytest.mark.parametrize(
    ("rows", "columns", "groups"), [(100_000, 20, 8), (5000, 1000, 30), (20_000, 100, 100)]
)
def test_kmeans(measure, report, rows, columns, groups):
    X, settings = correlated(rows, columns, "chain"), {"n_init": 4, "random_state": 0}
    seconds, ours = measure(lambda: KMeans(groups, device="cpu", **settings).fit(X), rounds=2)
    peer, theirs = fastest(
        lambda name: cluster.KMeans(groups, algorithm=name, **settings).fit(X), ["lloyd", "elkan"]
    )
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-6)
    report("seconds", seconds)
    report(f"times as fast as {theirs.algorithm}", peer / seconds, "1 or more")


@pytest.mark.cuda
@pytest.mark.parametrize(("metric", "power"), [("euclidean", 2), ("manhattan", 1)])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_distances_on_the_card(measure, report, metric, power, dtype):
    import torch

    X = torch.from_numpy(correlated(20_000, 500).astype(dtype)).cuda()
    seconds, ours = measure(on_card(lambda: pairwise_distances(X, metric=metric)), rounds=3)
    peer, theirs = timed(on_card(lambda: torch.cdist(X, X, power)), 3)
    assert torch.allclose(ours, theirs.fill_diagonal_(0), rtol=1e-3)
    report("seconds", seconds)
    report("times as fast as torch.cdist", peer / seconds, "1 or more on an H100")
