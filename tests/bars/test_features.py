import numpy as np
import pandas as pd
import pytest

import hpfin
from hpfin.arrays import on_host
from tests import naive, panels

SHAPE = {"fields": ("high", "close"), "lags": (0, 2, 5), "shifts": (3, 0)}


def test_the_default_grid_is_the_definitions():
    frame = panels.ragged()
    grid = hpfin.logdiff_grid(frame)
    assert grid.values.shape == (len(grid.index), 1440)
    pd.testing.assert_frame_equal(
        grid.to_frame(),
        naive.grid(frame),
        check_names=False,
        check_index_type=False,
        check_exact=True,
    )
    assert np.shares_memory(grid.to_frame().to_numpy(), grid.values)


@pytest.mark.parametrize("dtype", ["float64", np.float32])
def test_any_grid_in_a_universe_whole_or_in_blocks(on, dtype):
    frame = panels.ragged(6, 70)
    frame["member"] = np.random.default_rng(0).random(len(frame)) < 0.8
    bars = hpfin.read_bars(frame, universe="member")
    expected = naive.members_only(naive.grid(frame, **SHAPE), frame)
    whole = hpfin.logdiff_grid(bars, dtype, **SHAPE, **on)
    assert whole.values.dtype == dtype
    assert whole.index.tolist() == expected.index.tolist()
    assert whole.columns.tolist() == expected.columns.tolist()
    np.testing.assert_allclose(whole.values, expected, rtol=np.finfo(dtype).eps, atol=1e-14)
    blocks = [block.to_frame() for block in hpfin.logdiff_blocks(bars, 25, dtype, **SHAPE, **on)]
    assert [block.index.get_level_values("date").nunique() for block in blocks[:2]] == [25, 25]
    pd.testing.assert_frame_equal(pd.concat(blocks), whole.to_frame(), check_exact=True)


@pytest.mark.parametrize("output", ["torch", pytest.param("cupy", marks=pytest.mark.cuda)])
def test_values_may_be_a_tensor_or_stay_on_the_gpu(request, output):
    if output == "cupy":
        request.getfixturevalue("cuda")
    kind = type(pytest.importorskip(output).zeros(1))
    grid = hpfin.logdiff_grid(panels.complete(3, 20), output=output, **SHAPE)
    assert isinstance(grid.values, kind)
    expected = naive.grid(panels.complete(3, 20), **SHAPE)
    np.testing.assert_allclose(on_host(grid.values), expected, atol=1e-14)
    np.testing.assert_allclose(grid.to_frame(), expected, atol=1e-14)


def test_labels_are_the_definitions_and_missing_only_at_the_end():
    frame = panels.ragged()
    labels = hpfin.forward_labels(frame, 7)
    assert len(labels) == len(frame)
    np.testing.assert_allclose(labels["rank"].dropna(), naive.labels(frame, 7))
    np.testing.assert_allclose(labels["forward_return"].dropna(), naive.forward_returns(frame, 7))
    assert hpfin.forward_labels(frame, 999).isna().all(axis=None)


def test_a_grid_beyond_the_memory_is_refused_at_once_but_its_blocks_fit(monkeypatch):
    bars = hpfin.simulate_market(50, 400)
    monkeypatch.setattr("hpfin.device.CpuDevice.free_bytes", lambda _: 30_000_000)
    with pytest.raises(hpfin.DeviceError, match=r"bytes\) of memory.*logdiff_blocks"):
        hpfin.logdiff_grid(bars)
    assert sum(map(len, hpfin.logdiff_blocks(bars))) == (np.diff(bars.offsets) - 50).clip(0).sum()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dtype": "int32"}, "float64, float32"),
        ({"dtype": "nonsense"}, "float64, float32"),
        ({"shifts": -1}, "look ahead"),
        ({"lags": 500}, "Too few dates"),
        ({"output": "jax"}, "numpy, cupy, torch"),
        ({"dates": 0}, "dates must be"),
    ],
)
def test_a_bad_setting_is_refused_at_the_call(settings, message):
    with pytest.raises(hpfin.InputError, match=message):
        hpfin.logdiff_blocks(panels.complete(), **settings)
