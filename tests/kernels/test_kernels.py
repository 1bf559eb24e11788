"""Each kernel on each device, against NumPy, SciPy or a plain loop."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata

from hpfin_kernels.basis_rows import basis_rows
from hpfin_kernels.dispatch import cpu_driver
from hpfin_kernels.eigen import covariance_eigen
from hpfin_kernels.increments import log_increments
from hpfin_kernels.layout import gather, group_slots, slot_owners
from hpfin_kernels.ranks import percentile_ranks
from hpfin_kernels.returns import forward_returns
from hpfin_kernels.runs import find_runs
from hpfin_kernels.scores import filter_scores
from hpfin_kernels.toeplitz import run_products

rng = np.random.default_rng
OFFSETS = np.array([0, 1, 30, 32, 70])
DATE_IDS = np.concatenate(
    [np.sort(rng(n).choice(60, n, replace=False)) for n in np.diff(OFFSETS)]
).astype(np.int32)


@pytest.mark.parametrize("size", [1, 100, 200_001])
def test_group_slots_is_a_stable_sort(device, size):
    keys = rng(0).integers(0, 37, size, dtype=np.int32)
    slots, bounds = group_slots(device.put(keys), 40)
    assert_array_equal(np.argsort(device.get(slots)), np.argsort(keys, kind="stable"))
    assert_array_equal(np.diff(device.get(bounds)), np.bincount(keys, minlength=40))
    assert_array_equal(device.get(gather(device.put(np.sort(keys)), slots)), keys)


def test_slot_owners(device):
    slots = rng(0).permutation(70)
    owners = device.get(slot_owners(device.put(OFFSETS), device.put(slots)))
    assert_array_equal(owners[slots], np.repeat(range(4), np.diff(OFFSETS)))


@pytest.mark.parametrize("horizon", [1, 7, 100])
def test_forward_returns_end_at_the_last_close_within_the_horizon(device, horizon):
    close, slots = rng(0).uniform(1, 2, 70), rng(1).permutation(70)
    expected = [
        close[max(end for end in range(bar, stop) if DATE_IDS[end] <= DATE_IDS[bar] + horizon)]
        / close[bar]
        - 1
        for first, stop in pairwise(OFFSETS)
        for bar in range(first, stop)
    ]
    found = forward_returns(
        *map(device.put, (close, DATE_IDS, OFFSETS)), horizon, device.put(slots)
    )
    assert_array_equal(device.get(found)[slots], expected)


@pytest.mark.parametrize(
    ("level", "spread"), [(50, 1e-9), (50, 0.1), (1e-200, 3), (1e200, 60), (1e300, 0.05)]
)
def test_log_increments_at_any_size_of_price_and_move(device, level, spread):
    close, high = level * np.exp(spread * rng(0).standard_normal((2, 70)))
    found = device.get(log_increments([device.put(close), device.put(high)], device.put(OFFSETS)))
    before = np.roll(close, 1)
    before[OFFSETS[:-1]] = close[OFFSETS[:-1]]
    expected = np.log(np.array([close, high], np.longdouble) / [before, close]).astype(float)
    assert_allclose(
        found, expected, rtol=3e-15, atol=1e-18 + 2e-16 * abs(np.log(level)) * (spread > 0.01)
    )


SHAPES = {
    "normal": lambda n: rng(n).standard_normal(n),
    "ties": lambda n: rng(n).integers(0, 4, n) * 0.1,
    "equal": lambda n: np.full(n, 0.3),
    "signed zeros": lambda n: rng(n).choice([0.0, -0.0, 1.0], n),
    "one outlier": lambda n: np.append(rng(n).random(n), 1e30)[1:],
    "descending scales": lambda n: 0.99 ** np.arange(n, dtype=float),
    "infinite": lambda n: np.append(rng(n).random(n), np.inf)[1:],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_ranks_over_two_parts(device, shape):
    sizes = np.array([[1, 0, 7, 0, 150 if device.name != "cpu" else 70_000], [0, 0, 3, 2, 20]])
    dates = np.repeat(np.tile(range(5), 2), sizes.ravel())
    values = np.zeros(len(dates) + 3)  # the last three lie beyond the parts
    for date in range(5):
        values[:-3][dates == date] = SHAPES[shape](sizes[:, date].sum())
    edges = np.append(0, sizes.cumsum())
    found = percentile_ranks(
        device.put(values), device.put(np.stack([edges[:6], edges[5:]])), count_ties=True
    )
    ranks, ties = (device.get(array)[:-3] for array in found)
    for date in (0, 2, 3, 4):
        own = values[:-3][dates == date]
        assert_array_equal(ranks[dates == date], rankdata(own) / len(own))
        assert_array_equal(ties[dates == date], rankdata(own, "max") - rankdata(own, "min") + 1)


@pytest.mark.parametrize("dates", [(0, 1), (0, 60), (13, 14), (20, 45), (59, 99)])
def test_find_runs(device, dates):
    spans = np.stack([OFFSETS[:-1], OFFSETS[1:]], axis=1)
    runs = device.get(find_runs(device.put(DATE_IDS), device.put(spans), *dates))
    assert_array_equal(
        runs, [first + np.searchsorted(DATE_IDS[first:stop], dates) for first, stop in spans]
    )


@pytest.mark.parametrize(("fields", "window"), [(1, 2), (1, 5), (2, 4), (3, 3), (4, 6)])
def test_both_ways_to_the_moments(device, fields, window):
    increments, labels = rng(0).standard_normal((fields, 1200)), rng(1).random(1200)
    terms = np.array(
        [(f, a, b) for f in range(fields) for a in range(window) for b in {a + 1, window}]
    )
    runs = np.array(
        [[window - 1, 12], [30, 31], [31, 34], [60, 1200 if device.name == "cpu" else 80]]
    )
    bars = np.concatenate([np.arange(*run) for run in runs])
    rows = np.array(
        [
            [*(increments[f, t - b + 1 : t - a + 1].sum() for f, a, b in terms), labels[t]]
            for t in bars
        ]
    )
    slots = np.zeros(1200, dtype=np.int64)
    slots[bars] = 5 + np.arange(len(bars))[::-1]
    arrays = list(map(device.put, (increments, terms, labels, runs)))

    table = device.get(basis_rows(*arrays, device.put(slots), range(5, 5 + len(bars))))
    assert_allclose(table[::-1], np.column_stack([rows, np.ones(len(rows))]), atol=1e-14)
    products, sums = map(device.get, run_products(*arrays, window))
    assert_allclose(products, rows.T @ rows, atol=1e-10)
    assert_allclose(sums, rows.sum(axis=0), atol=1e-11)


def test_filter_scores_use_each_dates_fold(device):
    increments, filters = rng(0).standard_normal((2, 70)), rng(1).standard_normal((3, 17))
    taps, folds = rng(2).integers(0, [2, 4], (16, 2)), np.arange(60, dtype=np.int32) // 20
    runs, bars = np.array([[5, 30], [31, 31], [40, 70]]), np.r_[5:30, 40:70]
    slots = np.zeros(70, dtype=np.int64)
    slots[bars] = 3 + rng(3).permutation(len(bars))
    arrays = map(device.put, (increments, taps, filters, folds, DATE_IDS, runs, slots))
    scores = device.get(filter_scores(*arrays, range(3, 3 + len(bars))))
    expected = [
        filters[folds[DATE_IDS[t]]] @ [*increments[taps[:, 0], t - taps[:, 1]], 1] for t in bars
    ]
    assert_allclose(scores[slots[bars] - 3], expected, atol=1e-13)


@pytest.mark.parametrize("count", [1, 3])
def test_covariance_eigen(device, count):
    rows = rng(0).standard_normal((count, 30, 40))
    stack = rows.mT @ rows
    values, vectors = map(device.get, covariance_eigen(device.put(stack)))
    assert_allclose(values[:, :30], np.linalg.svd(rows, compute_uv=False) ** 2, rtol=1e-10)
    assert_allclose(vectors * values[:, None] @ vectors.mT, stack, atol=1e-11)


def test_fastmath_may_not_assume_away_nan():
    with pytest.raises(ValueError, match="unsafe"):
        cpu_driver("nnan")


@pytest.mark.parametrize("shape", [(3,), (1_200_001,), (700, 1440)])
def test_arrays_of_any_size_go_to_a_device_and_back(device, shape):
    values = rng(0).random(shape)
    assert_array_equal(device.get(2 * device.put(values)), 2 * values)
