"""Tick labels and features, in events a second. An event is a cleaned quote or trade."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from benchmarks import tick_peers as peers
from benchmarks.conftest import on_card, timed
from hpfin.ticks import features, momentum, read_ticks, simulate_ticks, simulated_frames
from hpfin_kernels.threads import equal_parts, thread_map

CLOCKS = ("calendar", "transaction", "volume")
FEATURES = {
    "raw": ("raw", peers.pandas_raw, peers.polars_raw),
    "imbalance": ("imbalance", peers.pandas_imbalance, peers.polars_imbalance),
    "clocks": (CLOCKS, peers.pandas_clocks, peers.polars_clocks),
}


def events(ticks):
    return ticks.check["quotes"] + ticks.check["trades"]


def by_day(function, days):
    return lambda: [function(*day) for day in days]


@pytest.fixture(scope="module")
def ticks():
    return simulate_ticks(1, 4, 200_000, seed=1)


@pytest.mark.parametrize("k", [1, 5])
def test_labels(ticks, k, measure, report):
    ours, found = measure(lambda: momentum(ticks, k), 20)
    theirs, expected = timed(
        by_day(lambda *day: peers.pandas_labels(*day, k), peers.tables(ticks)), 3
    )
    assert_allclose(found.iloc[:, :6], pd.concat(expected).iloc[:, :6], atol=1e-6)
    report("million events a second", events(ticks) / ours / 1e6)
    report("times pandas", theirs / ours, "20")


@pytest.mark.parametrize("name", FEATURES)
def test_features(ticks, name, measure, report):
    (sets, with_pandas, with_polars), days = FEATURES[name], peers.tables(ticks)
    ours, found = measure(lambda: features(ticks, sets=sets, tick=0.01), 5)
    found = found.values[-1000:].copy()
    report("million events a second", events(ticks) / ours / 1e6)
    for peer, target, run in (
        ("pandas", "20", by_day(with_pandas, days)),
        ("Polars", "4", by_day(with_polars, [tuple(map(pl.from_pandas, day)) for day in days])),
    ):
        theirs, expected = timed(run, 2)
        assert_allclose(found, expected[-1][-1000:].to_numpy(), 1e-6, 1e-9)
        report(f"times {peer}", theirs / ours, target)
        del expected


def test_labels_and_every_feature(ticks, measure, report):
    """A day at a time, as the command goes."""
    days, makers = (
        peers.tables(ticks),
        [peers.pandas_labels, *(own[1] for own in FEATURES.values())],
    )
    ours, rows = measure(
        lambda: [(len(momentum(day)), len(features(day, sets="all", tick=0.01))) for day in ticks],
        5,
    )
    theirs, expected = timed(by_day(lambda *day: [len(make(*day)) for make in makers], days), 2)
    assert rows == [tuple(own[:2]) for own in expected]
    report("million events a second", events(ticks) / ours / 1e6)
    report("times pandas", theirs / ours, "20")


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_lag_matrix_against_filling_memory(ticks, dtype, measure, report):
    ours, size = measure(lambda: features(ticks, dtype=dtype).values.size, 5)

    def fill():
        out = np.empty(size, dtype)
        list(thread_map(lambda part: out[part].fill(1), equal_parts(size)))

    report("GB a second", size * np.dtype(dtype).itemsize / ours / 1e9)
    report("share of the speed of filling new memory", timed(fill, 5)[0] / ours, "0.5")


def test_reading(tmp_path, measure, report):
    for number, pair in enumerate(simulated_frames(1, 4, 500_000)):
        for kind, frame in zip(("quotes", "trades"), pair, strict=True):
            pl.from_pandas(frame).write_csv(tmp_path / f"{number}_{kind}.csv")
    ours, ticks = measure(lambda: read_ticks(tmp_path), 3)
    files = sorted(tmp_path.iterdir())
    theirs, days = timed(
        by_day(peers.pandas_read, list(zip(files[::2], files[1::2], strict=True))), 2
    )
    assert sum(len(quotes) for quotes, _ in days) == ticks.check["quotes"]
    assert_allclose(ticks.trades["sign"], pd.concat(signs for _, signs in days))
    report("million events a second", events(ticks) / ours / 1e6)
    report("times pandas", theirs / ours, "2")


def test_memory_does_not_grow_with_the_days(tmp_path, benchmark, report):
    files = []
    for number, pair in enumerate(simulated_frames(1, 100, 780_000)):
        for kind, frame in zip(("quotes", "trades"), pair, strict=True):
            files.append(tmp_path / f"{number}_{kind}.parquet")
            pl.from_pandas(frame).write_parquet(files[-1], compression="lz4")

    def run(days):
        command = [sys.executable, "-m", "benchmarks.tick_memory", tmp_path / "store"]
        done = subprocess.run([*command, *files[: 2 * days]], capture_output=True, check=True)
        shutil.rmtree(tmp_path / "store")
        return map(float, done.stdout.split())

    few_peak = list(run(10))[2]
    count, _, peak, reading, making = benchmark.pedantic(run, (100,))
    shutil.rmtree(tmp_path)
    assert count > 1e8
    report("million events", count / 1e6)
    report("seconds to read, clean and store", reading)
    report("seconds for labels and 350 float32 columns", making)
    report("peak GB", peak / 1e9)
    report("peak for 100 days / for 10", peak / few_peak, "1")


def test_network(measure, report):
    from sklearn import neural_network

    from hpfin.models import MLPClassifier

    pytest.importorskip("torch")
    ticks = simulate_ticks(1, 4, 25_000)
    rows = features(ticks, dtype="float32").to_frame()
    labels = momentum(ticks)["momentum"][rows.index].fillna(1).to_numpy()
    rows = ((rows - rows.mean()) / rows.std()).to_numpy()
    ours = MLPClassifier(batch_size=512, max_epochs=5, validation_fraction=0, device="cpu")
    theirs = neural_network.MLPClassifier(hidden_layer_sizes=(64, 32), batch_size=512, max_iter=5)
    seconds = measure(lambda: ours.fit(rows, labels), 3)[0]
    with pytest.warns(Warning, match="Maximum iterations"):
        report("times scikit-learn", timed(lambda: theirs.fit(rows, labels), 3)[0] / seconds, "2")
    assert ours.score(rows, labels) == pytest.approx(theirs.score(rows, labels), abs=0.03)


@pytest.mark.cuda
@pytest.mark.parametrize("sets", ["raw", CLOCKS, None])
def test_on_the_card(sets, measure, report):
    """From ticks on the host. Features stay on the card, and labels come back as a frame."""
    ticks = simulate_ticks(1, 4, 2_000_000)

    def run(device, output):
        if sets is None:
            return momentum(ticks, device=device).iloc[-1000:, :6]
        return features(ticks, sets=sets, dtype="float32", output=output, device=device).values[
            -1000:
        ]

    ours, found = measure(on_card(lambda: run("cuda", "cupy")), 5)
    theirs, expected = timed(lambda: run("cpu", "numpy"), 3)
    assert_allclose(found if sets is None else found.get(), expected, 1e-4, 1e-7)
    report("million events a second", events(ticks) / ours / 1e6)
    report("times the CPU", theirs / ours, "10")
