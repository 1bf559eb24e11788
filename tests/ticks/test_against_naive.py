"""Every kernel on random streams with ties, locked quotes and empty days."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hpfin import Features
from hpfin.ticks import features, forward_returns, momentum, read_ticks, simulate_ticks
from hpfin_kernels import first_moves, threads
from tests import naive_ticks as naive
from tests.naive_ticks import OPEN, Quote, frames, random_stream


@pytest.fixture(params=range(3))
def stream(request, monkeypatch):
    """The cleaned quotes, the trades, and what hpfin reads of the raw ones."""
    monkeypatch.setattr(threads, "_SMALLEST_SHARE", 30)
    quotes, trades = random_stream(request.param)
    return naive.changes(quotes), trades, read_ticks(**frames(quotes, trades))


def numbers(labels):
    return labels.assign(end=(labels["end"] - OPEN).dt.total_seconds() * 1e3).to_numpy()


def test_cleaning(stream):
    quotes, trades, ticks = stream
    assert ticks.trades["sign"].tolist() == naive.signs(quotes, trades)
    expected = np.array([quote[1:] for quote in quotes if quote.bid]) / [100, 100, 1, 1]
    assert_array_equal(ticks.quotes.iloc[:, :4], expected)
    assert min(ticks.check["locked"], ticks.check["crossed"]) > 0
    assert ticks.check["quotes"] + sum(ticks.check["quotes_removed"].values()) == 150


@pytest.mark.parametrize(
    ("k", "rule", "latency"), [(1, "both", 0), (3, "both", 0), (0.5, "mid", 100), (2, "both", 2000)]
)
@pytest.mark.parametrize("reach", [0, 256])
def test_labels(stream, k, rule, latency, reach, on, monkeypatch):
    monkeypatch.setattr(first_moves, "LOOK_AHEAD", reach)
    quotes, trades, ticks = stream
    found = momentum(ticks, k, 0.01, rule=rule, latency=latency / 1e3, **on)
    assert_allclose(numbers(found), naive.momentum(quotes, trades, k, rule == "mid", latency))


@pytest.mark.parametrize("count", [1, 2, 3, 7, 8, 9, 64, 100])
def test_the_tree_on_wide_spreads(count, device, monkeypatch):
    monkeypatch.setattr(first_moves, "LOOK_AHEAD", 0)
    random = np.random.default_rng(count)
    bid, ask = random.integers(0, 25, count), random.integers(20, 45, count)
    steps = random.integers(1, 12, count)
    moves = np.stack([bid - bid[:, None], ask - ask[:, None]])
    hits = (moves.min(axis=0) >= steps[:, None]) | (moves.max(axis=0) <= -steps[:, None])
    hits = np.triu(hits & (bid < ask) & (bid < ask)[:, None])
    found = first_moves.first_moves(*map(device.put, (bid, ask, steps)), by_mid=False)
    assert_array_equal(device.get(found), np.where(hits.any(axis=1), hits.argmax(axis=1), count))


@pytest.mark.parametrize("shape", ["flickering", "widening"])
def test_a_quiet_day_is_not_quadratic(shape):
    """A forward scan would take 5e11 steps, and never end."""
    steps = np.arange(10**6)
    bid, ask = (steps % 2, 3 - steps % 2) if shape == "flickering" else (-steps, 1 + steps)
    bid[-1], ask[-1] = 10**7, 10**7 + 1
    found = first_moves.first_moves(bid, ask, np.ones_like(bid), by_mid=False)
    assert_array_equal(found, np.append(np.full(len(bid) - 1, len(bid) - 1), len(bid)))


@pytest.mark.parametrize("lags", [1, 7, 500])
def test_raw(stream, lags, on):
    quotes, trades, ticks = stream
    assert_allclose(features(ticks, lags, tick=0.01, **on), naive.raw(quotes, trades, lags))


def test_imbalance(stream, on):
    quotes, _, ticks = stream
    found = features(ticks, sets="imbalance", flow_windows=(1, 4, 999), **on)
    assert_allclose(found, naive.imbalance(quotes, (1, 4, 999)))


@pytest.mark.parametrize("clock", ["calendar", "transaction", "volume"])
def test_clocks(stream, clock, on):
    quotes, trades, ticks = stream
    found = features(ticks, sets=clock, shares_outstanding=5e7, **on)
    assert_allclose(found, naive.clock_predictors(quotes, trades, clock, 5e7), 1e-9, 1e-14)


@pytest.mark.parametrize("latency", [0, 400])
@pytest.mark.parametrize(
    ("name", "clock", "length"),
    [("2s", "calendar", 2000), ("5trades", "transaction", 5), ("800shares", "volume", 800)],
)
def test_returns(stream, name, clock, length, latency, on):
    quotes, trades, ticks = stream
    found = forward_returns(ticks, name, latency=f"{latency}ms", **on).to_numpy(copy=True)
    expected = naive.returns(quotes, trades, clock, length, latency)[:, : found.shape[1]]
    assert_array_equal(np.isnan(found[:, 1]), np.isnan(expected[:, 0]))
    found[np.isnan(expected[:, 1]), 1] = np.nan  # an exact tie could round either way
    assert_allclose(found, expected, 1e-9, 1e-15)


def test_days_and_symbols_stand_alone_even_if_empty(on):
    locked = [Quote(0, 1000, 1000, 1, 1)]
    streams = [random_stream(5, 40), (locked, []), ([], random_stream(6, 9)[1])]
    streams += [(random_stream(7, 20)[0], []), random_stream(8, 40)]
    days = [
        frames(*own, OPEN + pd.Timedelta(days=number), symbol)
        for symbol in "AB"
        for number, own in enumerate(streams)
    ]
    ticks = read_ticks([frame for day in days for frame in day.values() if frame is not None])
    assert len(ticks) == 10
    for make in (
        momentum,
        forward_returns,
        lambda own, **on: features(own, 2, sets="all", **on).to_frame(),
        lambda own, **on: features(own, sets="volume", **on).to_frame(),
    ):
        whole, alone = make(ticks, **on), pd.concat([make(read_ticks(**day)) for day in days])
        assert whole.index.tolist() == alone.index.tolist()
        assert_allclose(*(own.select_dtypes("number") for own in (whole, alone)), 1e-12, 1e-15)


@pytest.mark.parametrize("seed", range(4))
def test_deleting_what_follows_an_origin_changes_no_bit_of_its_row(seed):
    quotes, trades = random_stream(seed, 400)
    # The grid gets finer late in the day, which must not reach back either.
    quotes[300:] = [own._replace(ask=own.ask + 0.25) for own in quotes[300:]]
    whole = features(read_ticks(**frames(quotes, trades)), 3, sets="all").to_frame()
    for time in [quote.time for quote in quotes[30::37]]:
        known = [own for own in quotes if own.time <= time], [t for t in trades if t.time < time]
        early = features(read_ticks(**frames(*known)), 3, sets="all").to_frame()
        assert early.equals(
            whole[whole.index.get_level_values(1) <= OPEN + pd.Timedelta(time, "ms")]
        )


def test_kinds_of_output():
    torch, ticks = pytest.importorskip("torch"), simulate_ticks(2, 2, 200)
    wide, narrow = features(ticks, 5, sets="all"), features(ticks, 5, sets="all", dtype="float32")
    assert isinstance(wide, Features)
    assert wide.shape[1] == 35 + 7 + 3 * 117
    assert_array_equal(narrow, wide.values.astype(np.float32))
    assert isinstance(features(ticks, 5, output="torch", device="cpu").values, torch.Tensor)
    assert wide.index.isin(momentum(ticks).index).all()


@pytest.mark.cuda
def test_features_can_stay_on_the_gpu(cuda):
    ticks = simulate_ticks(1, 1, 40)
    found = features(ticks, 2, output="cupy")
    assert isinstance(found.values, cuda.xp.ndarray)
    assert_allclose(found, features(ticks, 2))
