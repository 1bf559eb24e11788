"""Results of more than 2^31 elements. Each takes 9 GB, and is skipped where that is not free."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import hpfin
from hpfin.arrays import on_host
from tests import naive


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=[pytest.mark.cuda, pytest.mark.card])])
def name(request):
    from hpfin.device import choose_device

    if choose_device(request.param).free_bytes() < 14e9:
        pytest.skip("needs 14 GB of free memory")
    return request.param


def test_distances_among_47_000_rows(name):
    X = np.random.default_rng(0).standard_normal((47_000, 10), dtype=np.float32)
    given = X if name == "cpu" else pytest.importorskip("cupy").asarray(X)
    table = hpfin.cluster.pairwise_distances(given, device=name)
    assert table.size > 2**31
    for rows in (slice(0, 3), slice(45_690, 45_694), slice(-3, None)):
        np.testing.assert_allclose(on_host(table[rows]), cdist(X[rows], X), rtol=1e-6)


def test_a_grid_of_one_and_a_half_million_rows(name):
    bars = hpfin.simulate_market(600, 2550, ragged=0, missing=0)
    output = "numpy" if name == "cpu" else "cupy"
    grid = hpfin.logdiff_grid(bars, "float32", output=output, device=name)
    assert grid.values.size > 2**31
    frame = bars.to_frame()
    last = naive.grid(frame[frame.date >= bars.dates[-52]])
    assert grid.index[-len(last) :].tolist() == last.index.tolist()
    np.testing.assert_allclose(on_host(grid.values[-len(last) :]), last, rtol=1e-6, atol=1e-14)
