import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold, TimeSeriesSplit

from hpfin.models import Moments, window_totals
from hpfin.models.row_blocks import shared_moments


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


@pytest.mark.parametrize("room", [0, 3, 99])
@pytest.mark.parametrize(
    ("cv", "expands"),
    [
        (KFold(6), False),
        (TimeSeriesSplit(20, max_train_size=50), False),
        (TimeSeriesSplit(20, gap=3), True),
    ],
)
def test_shared_moments_are_those_of_each_subset_in_any_room(cv, expands, room):
    rows, read = np.random.default_rng(0).standard_normal((210, 3)), []

    def of_rows(at):
        read.extend(at)
        return centred(rows[at])

    subsets = [np.arange(210), *(part for split in cv.split(rows) for part in split)]
    for subset, found in zip(subsets, shared_moments(of_rows, 210, subsets, room), strict=True):
        assert found.count == len(subset)
        assert_allclose(found.scatter, centred(rows[subset]).scatter, atol=1e-11)
    if room == 99 or expands:
        assert len(read) <= (210 if room == 99 else 3 * 210)
