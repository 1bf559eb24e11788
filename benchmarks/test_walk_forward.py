"""From a loaded ``Bars`` to ``.scores``, host to host."""

import os
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import hpfin
from benchmarks.conftest import timed
from benchmarks.peers import numpy_walk_forward
from hpfin.device import choose_device
from hpfin_kernels.eigen import covariance_eigen

SHARED = Path(os.environ.get("HPFIN_SHARED", Path(__file__).parents[2] / "shared")).resolve()
SP500 = SHARED / "data/bars/us_sp500_daily.parquet"
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


def scores(bars, device, **settings):
    # A new Bars each time, so that the data check is timed too and not taken from its cache.
    return hpfin.walk_forward(replace(bars), device=device, **settings).scores


@pytest.fixture(scope="module")
def small():
    return hpfin.simulate_market(100, 2520, ragged=0, missing=0)


@pytest.fixture(scope="module")
def peer(small):
    return timed(lambda: numpy_walk_forward(small), rounds=2)


@pytest.mark.parametrize("device", DEVICES)
def test_100_by_2520(measure, report, small, peer, device):
    seconds, ours = measure(lambda: scores(small, device), rounds=50)
    np.testing.assert_allclose(ours, peer[1], rtol=0, atol=1e-9)
    report("seconds", seconds)
    report("seconds of NumPy and scikit-learn", peer[0])
    report("times as fast", peer[0] / seconds, "500 or more")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("panel", ["ragged", "complete"])
def test_5000_by_5040(measure, report, small, peer, device, panel):
    shape = {"ragged": 0.5, "missing": 0.07} if panel == "ragged" else {"ragged": 0, "missing": 0}
    bars = hpfin.simulate_market(5000, 5040, **shape)
    seconds, ours = measure(lambda: scores(bars, device), rounds=5)
    report("seconds", seconds, "0.25 on an H100" if device == "cuda" else "")
    # The peer's grid would not fit. Its time a bar would only grow here, with twice the folds.
    report("times as fast a bar", peer[0] / len(small) * len(bars) / seconds, "500 or more")

    tracemalloc.start()
    on_cpu = scores(bars, "cpu")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    np.testing.assert_allclose(ours, on_cpu, rtol=0, atol=1e-9)
    if device == "cpu":
        report("extra memory / price arrays", peak / (4 * 8 * len(bars)), "under 3")


@pytest.mark.parametrize("device", DEVICES)
def test_daily_refits(measure, report, device):
    """On the S&P 500 file where it is at hand, and else on a simulated market of its size."""
    real = SP500.exists() and device == "cpu"
    bars = hpfin.read_bars(SP500) if real else hpfin.simulate_market(500, 4325)
    seconds, ours = measure(lambda: scores(bars, device, step=1), rounds=2)
    dates = ours.index.levels[0]
    np.testing.assert_allclose(ours.loc[dates[370]], scores(bars, "cpu").loc[dates[370]], atol=1e-9)

    rows = np.random.default_rng(0).standard_normal((1000, 139))
    matrix = rows.T @ rows

    def decompositions(threads):
        with threadpool_limits(threads):
            return timed(lambda: [np.linalg.eigh(matrix)[0] for _ in dates])[0]

    floor = min(decompositions(1), decompositions(None))
    report(f"seconds for {len(dates):,} folds", seconds)
    report("time / as many eigh calls", seconds / floor, "2 or less")


@pytest.mark.cuda
@pytest.mark.parametrize("folds", [13, 256])
def test_eigen_solvers_on_the_card(measure, report, folds):
    """The batched solver that folds use, against its alternatives."""
    device = choose_device("cuda")
    rows = np.random.default_rng(0).standard_normal((folds, 1000, 139))
    host = rows.mT @ rows
    with device.active():
        stack, linalg = device.put(host), device.xp.linalg
        seconds, values = measure(lambda: device.get(covariance_eigen(stack)[0]), rounds=3)
        peers = {
            "a loop of CuPy's eigh": lambda: [linalg.eigh(one)[0].get() for one in stack],
            "a loop of CuPy's svd": lambda: [linalg.svd(one)[1].get() for one in stack],
            "NumPy's eigh": lambda: np.linalg.eigh(host),
        }
        report("seconds", seconds)
        for name, peer in peers.items():
            report(f"times as fast as {name}", timed(peer, 2)[0] / seconds)
    np.testing.assert_allclose(values, np.linalg.eigvalsh(host)[:, ::-1], rtol=1e-10)


def test_the_whole_command(measure, report, tmp_path):
    if not SP500.exists():
        pytest.skip("needs the S&P 500 file")

    def command():
        subprocess.run(
            [sys.executable, "-m", "hpfin", "walkforward", SP500, "--device=cpu"],
            cwd=tmp_path,
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
            capture_output=True,
            check=True,
        )

    report("seconds the first time", timed(command)[0], "under 40")
    report("seconds once compiled", measure(command, rounds=5)[0], "about 3")
    first, *later = (pd.read_parquet(path) for path in tmp_path.glob("runs/*/scores.parquet"))
    assert first.equals(later[-1])
