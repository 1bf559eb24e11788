import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import hpfin
from hpfin.cluster import cut, linkage
from tests import naive
from tests.matrices import SHAPES, matrix


def splits(tree):
    leaves = [[row] for row in range(len(tree) + 1)]
    for one, other, _, size in tree.astype(int):
        leaves.append(sorted(leaves[one] + leaves[other]))
        assert len(leaves[-1]) == size
    return sorted((h, *sorted((leaves[int(a)], leaves[int(b)]))) for a, b, h, _ in tree)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("method", ["single", "complete", "average", "ward"])
def test_merging_is_scipys(on, shape, method):
    X = matrix(shape)[:40]
    assert_allclose(linkage(X, method, **on), hierarchy.linkage(X, method), rtol=1e-10)


def test_distances_may_be_of_any_metric_or_given():
    X = matrix("tall")[:50]
    given = pdist(X, "correlation")
    expected = hierarchy.linkage(given, "average")
    assert_allclose(linkage(X, metric="correlation"), expected)
    assert_allclose(linkage(given), expected)
    assert_allclose(linkage(1 - pd.DataFrame(np.corrcoef(X)), metric="precomputed"), expected)


def test_dividing_is_rs_diana(on, shared):
    oracle = json.loads((shared / "oracles/diana.json").read_text())
    tree = linkage(pd.read_csv(shared / "oracles/diana_x.csv"), "divisive", **on)
    assert_allclose(tree[:, 2], sorted(oracle["height"]), atol=1e-8)
    last_heights = tree[:, 2].repeat((tree[:, :2] <= len(tree)).sum(axis=1))
    assert np.mean(1 - last_heights / tree[-1, 2]) == pytest.approx(oracle["dc"], abs=1e-8)
    for groups in range(2, 6):
        assert (cut(tree, groups) + 1).tolist() == oracle["labels"][f"k{groups}"]


@pytest.mark.parametrize("seed", range(9))
def test_dividing_is_the_definitions_also_with_wild_outliers(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((2 + 11 * seed, [2, 50, 5][seed % 3]))
    X *= 10 ** (rng.standard_normal((len(X), 1)) * [0, 0.2, 2][seed % 3])
    given = squareform(pdist(X))
    tree = linkage(given, "divisive", "precomputed")
    assert hierarchy.is_valid_linkage(tree)
    assert hierarchy.is_monotonic(tree)
    assert splits(tree) == naive.diana(given)


@pytest.mark.parametrize("method", ["average", "divisive"])
def test_a_cut_has_exactly_the_groups_asked_for_even_among_ties(method):
    X = np.random.default_rng(0).integers(0, 2, (40, 2))
    tree = linkage(X, method)
    assert [len(set(cut(tree, groups))) for groups in range(1, 41)] == list(range(1, 41))
    assert cut(tree, 4).tolist() == pd.factorize(X @ [1, 2])[0].tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: linkage([[1.0, 2]]), "two or more"),
        (lambda: linkage(np.eye(3), "ward", "cosine"), "Euclidean distances alone"),
        (lambda: linkage(np.eye(3), "median"), "single, complete"),
        (lambda: linkage(np.eye(3), metric="precomputed"), "0 on the diagonal"),
        (lambda: linkage([[0, 1], [2, 0]], metric="precomputed"), "symmetric"),
        (lambda: linkage([1, 2]), "condensed"),
        (lambda: linkage(pd.DataFrame([[1, 2], [3, 3]], ["A", "B"]), metric="correlation"), "'B'"),
        (lambda: linkage(np.zeros((10**6, 1))), "bytes.*KMeans"),
        (lambda: cut(linkage(np.eye(3)), 4), "at most 3"),
        (lambda: cut(np.eye(3), 1), "linkage matrix"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(hpfin.InputError, match=message):
        call()


@pytest.mark.filterwarnings("error")
def test_distances_given_as_points_get_a_warning(on):
    points = matrix("tall")[:20]
    square = squareform(pdist(points))
    with pytest.warns(UserWarning, match='metric="precomputed"'):
        linkage(square, **on)
    for other in (points, np.triu(square), square + 1):
        linkage(other, **on)
