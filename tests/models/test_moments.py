import numpy as np
import pytest
from numpy.testing import assert_allclose

from hpfin.models import Moments, window_totals


def centred(rows):
    gaps = rows - rows.mean(axis=0)
    return Moments(len(rows), rows.mean(axis=0), gaps.T @ gaps)


@pytest.mark.parametrize("seed", range(20))
def test_window_totals_equal_the_moments_of_their_rows(seed):
    rng = np.random.default_rng(seed)
    blocks = [1e4 + rng.standard_normal((rng.integers(1, 9), 3)) for _ in range(30)]
    starts = np.sort(rng.integers(0, 1 + 29 * (seed % 4 > 0), 12))
    stops = np.maximum(np.sort(rng.integers(1, 31, 12)), starts + 1)
    windows = list(map(range, starts, stops))
    for window, total in zip(windows, window_totals(map(centred, blocks), windows), strict=True):
        expected = centred(np.concatenate(blocks[window.start : window.stop]))
        assert total.count == expected.count
        assert_allclose(total.mean, expected.mean, rtol=1e-14)
        assert_allclose(total.scatter, expected.scatter, atol=1e-9)


def test_an_outlier_leaves_no_trace_once_out_of_the_window():
    blocks = list(np.random.default_rng(0).standard_normal((6, 5, 2)))
    blocks[0][0] = 1e15
    *_, last = window_totals(map(centred, blocks), [range(n, n + 3) for n in range(4)])
    assert_allclose(last.scatter, centred(np.concatenate(blocks[3:])).scatter, rtol=1e-13)
