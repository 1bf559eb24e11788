"""Worked examples whose answers are known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hpfin import InputError
from hpfin.ticks import features, forward_returns, momentum, read_ticks
from tests.naive_ticks import OPEN, Quote, Trade, frames

BOOK = [
    (1000, 1001, 300, 200),
    (1000, 1001, 500, 200),
    (999, 1001, 400, 200),
    (999, 1000, 400, 100),
    (1000, 1001, 200, 300),
    (1001, 1002, 100, 400),
    (1002, 1003, 300, 100),
]
QUOTES = [Quote(1000 * second, *row) for second, row in enumerate(BOOK)]
TRADES = [
    Trade(1500, 1000, 500),
    Trade(3500, 1000, 100),
    Trade(4500, 1001, 300),
    Trade(5500, 1001.5, 50),
    Trade(5700, 1002, 400),
]
MISSING = (np.nan,) * 3


def triples(labels):
    ends = (labels["end"] - OPEN).dt.total_seconds()
    return np.c_[labels["momentum"], ends, labels["duration"]]


@pytest.fixture
def ticks():
    return read_ticks(**frames(QUOTES, TRADES))


def test_signs(ticks):
    assert ticks.trades["sign"].tolist() == [-1, 1, 1, 1, 1]


@pytest.mark.parametrize("tick", [None, 0.01, {"a": 0.01}])
def test_labels(ticks, tick, on):
    one = [(-1, 3, 500), (-1, 3, 500), (1, 5, 400), (1, 4, 100), (1, 5, 300), (1, 6, 450), MISSING]
    two = [(1, 6, 1350), (1, 6, 1350), (1, 6, 850), (1, 5, 400), (1, 6, 750), MISSING, MISSING]
    assert_array_equal(triples(momentum(ticks, 1, tick, **on)), one)
    assert_array_equal(triples(momentum(ticks, 2, tick, **on)), two)


def test_half_a_tick_moves_the_mid(ticks):
    assert_array_equal(triples(momentum(ticks, 0.5))[[0, 2]], [(-1, 2, 500), (-1, 3, 0)])
    assert momentum(ticks, 0.5, rule="both").equals(momentum(ticks, 1))


def test_imbalances(ticks):
    table = features(ticks, sets="imbalance").to_frame()
    assert table["ofi_1"].tolist() == [0, 200, -500, -100, 300, 400, 700]
    assert table["obi"].iloc[0] == pytest.approx(0.2)


def test_a_transaction_window(ticks):
    row = features(ticks, sets="transaction").to_frame().iloc[-1]
    names = ("breadth", "volume_all", "volume_max", "txn_imbalance")
    assert [row[f"transaction_{name}_2_4"] for name in names] == [2, 400, 300, 1]
    assert len(row) == 117


def test_mirroring_flips_every_sign(ticks):
    quotes = [Quote(q.time, 2000 - q.ask, 2000 - q.bid, q.ask_size, q.bid_size) for q in QUOTES]
    mirror = read_ticks(**frames(quotes, [t._replace(price=2000 - t.price) for t in TRADES]))
    assert_array_equal(mirror.trades["sign"], -ticks.trades["sign"])
    for k in (0.5, 1, 2):
        assert_array_equal(triples(momentum(mirror, k)), triples(momentum(ticks, k)) * [-1, 1, 1])
    assert_allclose(features(mirror, sets="imbalance"), -features(ticks, sets="imbalance").values)


def test_the_midpoint_is_exact():
    for cents in range(900, 1100):
        prices = [cents, cents + 1, cents + 1, cents + 1]
        trades = [Trade(second, price, 1) for second, price in enumerate(prices, 1)]
        ticks = read_ticks(**frames([Quote(0, cents, cents + 2, 1, 1)], trades))
        assert ticks.trades["sign"].tolist() == [-1, 1, 1, 1]


def test_a_trade_at_the_origins_time_is_in_neither_its_predictors_nor_its_label():
    tied = [*TRADES[:2], Trade(4000, 1001, 7), *TRADES[2:]]
    plain, ticks = read_ticks(**frames(QUOTES, TRADES)), read_ticks(**frames(QUOTES, tied))
    at = ("A", OPEN + pd.Timedelta("4s"))
    rows = [features(own, 2, sets="all").to_frame().loc[at] for own in (plain, ticks)]
    assert rows[0].equals(rows[1])
    assert momentum(ticks)["duration"].iloc[3:5].tolist() == [107, 300]


@pytest.mark.parametrize(("order", "size"), [([0, 1, 2, 3, 4], 9), ([0, 1, 2, 4, 3], 5)])
def test_in_one_stream_the_rows_settle_a_tie(order, size):
    rows = [(0, "BID", 10, 1), (0, "ASK", 11, 1), (1, "TRADE", 11, 5), (2, "TRADE", 11, 9)]
    stream = pd.DataFrame([*rows, (2, "ASK", 12, 1)], columns=["time", "type", "price", "size"])
    stream["time"] = OPEN + pd.to_timedelta(stream["time"], "s")
    table = features(read_ticks(stream.iloc[order]), 1).to_frame()
    assert table["trade_size_lag0"].tolist() == pytest.approx([np.log1p(size)])


def test_the_tick_is_read_as_far_as_the_day_has_shown_it():
    coarse = [Quote(n, 1000 + 5 * (n % 3), 1005 + 5 * (n % 3), 1, 1) for n in range(300)]
    fine = [Quote(300 + n, 1000 + n % 3, 1001 + n % 3, 1, 1) for n in range(50)]
    coarse[200] = Quote(200, 1001.37, 1020, 1, 1)
    ticks = read_ticks(**frames(coarse + fine, [Trade(0, 1000, 1)]))
    spreads = 2 * features(ticks, 1).to_frame()["ask_lag0"]
    assert set(spreads.iloc[[0, 100, 250, -1]]) == {1}
    assert ticks.days["tick"].tolist() == [0.05]


def test_labels_do_not_take_a_round_first_quote_for_the_tick():
    quotes = [Quote(0, 1000, 1010, 1, 1), Quote(1, 1001, 1011, 1, 1)]
    assert momentum(read_ticks(**frames(quotes, [])))["momentum"].iloc[0] == 1


@pytest.mark.parametrize(
    ("function", "settings", "message"),
    [
        (momentum, {"k": 0}, "k must be"),
        (momentum, {"tick": -1}, "tick must be"),
        (momentum, {"latency": "-1ms"}, "latency must be"),
        (momentum, {"latency": "soon"}, "latency must be"),
        (momentum, {"rule": "bid"}, "both, mid"),
        (features, {"lags": 0}, "lags must be"),
        (features, {"lags": 10**9}, "at most 5,000"),
        (features, {"sets": "clock"}, "calendar"),
        (forward_returns, {"horizons": "0trades"}, "above 0"),
        (forward_returns, {"horizons": "5 bananas"}, "horizons"),
    ],
)
def test_bad_settings(ticks, function, settings, message):
    with pytest.raises(InputError, match=message):
        function(ticks, **settings)
