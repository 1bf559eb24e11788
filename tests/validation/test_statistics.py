import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from hpfin.validation import evaluate_dates, overlap_t_test
from tests import naive


@pytest.mark.parametrize(
    ("count", "horizon", "cosines"), [(1000, 1, 40), (1000, 20, 16), (61, 20, 1)]
)
def test_the_cosine_estimator(count, horizon, cosines):
    values = np.random.default_rng(0).standard_normal(count) + 0.1
    test = overlap_t_test(np.insert(values, 5, np.nan), horizon)
    assert test.degrees_of_freedom == cosines
    assert_allclose((test.t, test.p), naive.cosine_t_test(values, cosines), rtol=1e-10)


@pytest.mark.parametrize("values", [[], [np.nan], np.arange(59), np.full(500, 0.1)])
def test_too_little_data_gives_no_t(values):
    assert np.isnan(overlap_t_test(values, 20)[1:3]).all()


def test_about_five_percent_of_slow_noise_looks_significant():
    noise = np.random.default_rng(0).standard_normal((1000, 1520)).cumsum(axis=1)
    series = noise[:, 20:] - noise[:, :-20]
    assert 0.035 < np.mean([overlap_t_test(one, 20).p < 0.05 for one in series]) < 0.07
    assert np.mean(stats.ttest_1samp(series, 0, axis=1).pvalue < 0.05) > 0.5


def test_ic_and_spread_by_date_with_ties_and_the_reason_for_each_gap(device):
    rng, counts = np.random.default_rng(0), [2, 9, 25, 143, 1, 12, 7, 5]
    dates = np.repeat(range(len(counts)), counts)
    scores, returns = rng.integers(0, 9, len(dates)) / 10, rng.integers(-9, 9, len(dates)) / 100
    scores[dates == 5], returns[dates == 6] = 0.5, 0.01
    arrays = map(device.put, (scores, 3 * returns, returns))
    table, _ = evaluate_dates(device, *arrays, np.cumsum([0, *counts]), 7)

    index = pd.Index(dates, name="date")
    keyed = [
        pd.Series(x, pd.MultiIndex.from_arrays([index, range(len(x))])) for x in (scores, returns)
    ]
    assert_allclose(table.rank_ic[:7], naive.rank_ic(*keyed)[:7], atol=1e-14)
    assert_allclose(table.spread[:7], naive.spread(*keyed)[:7], atol=1e-14)
    assert_allclose(table.mse[:7], ((keyed[0] - 3 * keyed[1]) ** 2).groupby("date").mean()[:7])
    assert table.spread[5] == 0
    assert table.reason[:4].isna().all()
    assert list(table.reason[4:]) == ["one symbol", "equal scores", "equal labels", "no label yet"]
    assert table.iloc[7][["rank_ic", "spread", "mse"]].isna().all()
