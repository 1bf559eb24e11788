"""What is dropped, what is adjusted, who is a member, and what the check reports."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hpfin
from hpfin.bars import describe_check, restrict
from tests import panels
from tests.panels import PRICES, SMALL, assert_same_bars

FRAME = panels.complete(4, 60)


def test_bad_rows_are_dropped_and_counted_and_a_suspension_reads_the_same_either_way():
    frame = FRAME.copy()
    frame.loc[frame.date == frame.date[7], "close"] = np.nan
    frame.loc[[20, 21], "low"] = [0, -1]
    frame.loc[22, "high"] = np.inf
    frame.loc[23, "symbol"] = None
    frame.loc[24, "date"] = pd.NaT
    bars = hpfin.read_bars(pd.concat([frame, FRAME[100:103]]))
    assert_same_bars(bars, FRAME.drop([7, 67, 127, 187, *range(20, 25)]))
    assert len(bars.dates) == 59
    assert bars.check["rows_read"] == 243
    assert bars.check["rows_dropped"] == {
        "missing price": 5,
        "non-positive price": 2,
        "no symbol": 1,
        "no date": 1,
        "identical duplicate": 3,
    }
    assert (bars.check["symbols_with_gaps"], bars.check["bars_missing_in_gaps"]) == (1, 5)


def test_a_mostly_empty_column_is_named_with_the_remedy():
    frame = FRAME.assign(open=FRAME.open.where(FRAME.index % 5 == 0))
    with pytest.raises(
        hpfin.InputError, match=r"column 'open' is empty.*192 of 240.*fields='close,high,low'"
    ):
        hpfin.read_bars(frame)
    assert_same_bars(hpfin.read_bars(frame, fields="close,high,low"), FRAME.drop(columns="open"))
    with pytest.raises(hpfin.InputError, match=r"'Adj Close' is empty.*adjust=False"):
        hpfin.read_bars(FRAME.assign(**{"Adj Close": np.nan}))


FACTOR = np.where(FRAME.index % 60 < 30, 0.5, 1.0)
UNADJUSTED = FRAME.assign(**{name: FRAME[name] / FACTOR for name in PRICES})


@pytest.mark.parametrize(
    "means", [{"Adj Close": FRAME.close}, {"复权因子": FACTOR}, {"CFACPR": 1 / FACTOR}]
)
def test_prices_are_adjusted_by_default(means):
    bars = hpfin.read_bars(UNADJUSTED.assign(**means))
    assert_same_bars(bars, FRAME)
    assert bars.check["adjusted_by"] == list(means)
    assert bars.check["suspected_splits"] == []
    assert_same_bars(hpfin.read_bars(UNADJUSTED.assign(**means), adjust=False), UNADJUSTED)


def test_an_adjusted_close_is_never_mixed_with_plain_opens_and_other_returns_are_ignored():
    frame = UNADJUSTED.assign(close=FRAME.close).rename(columns={"close": "adj_close"})
    with pytest.raises(hpfin.InputError, match="no plain one"):
        hpfin.read_bars(frame)
    assert_allclose(hpfin.read_bars(frame, fields="close").prices["close"], FRAME.close)
    assert_same_bars(hpfin.read_bars(FRAME.assign(ret=0.5, factor=2.0)), FRAME)


def test_splits_and_impossible_bars_are_listed_and_left():
    frame = UNADJUSTED.copy()
    frame.loc[3, "high"] = frame.low[3] - 1
    bars = hpfin.read_bars(frame)
    assert_same_bars(bars, frame)
    assert [(s["symbol"], s["date"]) for s in bars.check["suspected_splits"]] == [
        (f"S0{n}", "2020-02-12") for n in range(4)
    ]
    assert bars.check["high_below_low_bars"] == [{"symbol": "S00", "date": "2020-01-06"}]
    assert "'S00' 2020-02-12" in " ".join(describe_check(bars.check))


def test_spellings_that_share_a_date_are_different_securities():
    bars = hpfin.read_bars(FRAME.replace({"symbol": {"S00": "BCpC", "S01": "BCPC"}}))
    assert {"BCpC", "BCPC"} <= set(bars.symbols)


CRSP = """PERMNO,date,TICKER,PRC,RET,DLRET,CFACPR
1,20200102,OLD,100,C,,2
1,20200103,OLD,-110,0.1,,2
1,20200106,NEW,55,0.02,,1
1,20200107,NEW,,-99,,1
1,20200108,NEW,66,,,1
1,20200109,NEW,,,-0.5,
2,20200102,OLD,10,0.3,,1
2,20200103,OLD,8,-0.2,-0.25,1
3,20200102,BUST,4,0,,1
3,20200103,BUST,0,,-1,1
4,20200102,GONE,4,0,,1
4,20200103,GONE,5,0.25,S,1
"""


def test_crsp_compounds_returns_and_delisting_returns_by_permno(tmp_path):
    (tmp_path / "crsp.csv").write_text(CRSP)
    frame = hpfin.read_bars(tmp_path / "crsp.csv").to_frame()
    assert "".join(frame.symbol) == "11111223344"
    assert_allclose(frame.close, [100, 110, 112.2, 134.64, 67.32, 10, 6, 4, 0, 4, 5], atol=1e-8)
    assert frame.index[~frame.member].tolist() == [4, 6, 8]


SPANS = [
    ("S00", "2020-01-10", "2020-01-20"),
    ("S00", "2020-01-15", "2020-02-03"),
    ("S00", "2020-03-02", None),
    ("S01", None, None),
    ("S02", None, "2020-02-29"),
    ("S09", None, None),
]
MEMBER = np.any(
    [
        (FRAME.symbol == s) & FRAME.date.between(a or "1900-01-01", b or "2100-01-01")
        for s, a, b in SPANS
    ],
    axis=0,
)


def test_a_universe_of_spans_or_flags(tmp_path):
    table = pd.DataFrame(SPANS, columns=["Ticker", "From", "Thru"])
    table.to_csv(tmp_path / "spans.csv", index=False)
    flagged = FRAME.assign(inside=MEMBER)
    flagged.assign(inside=np.where(MEMBER, "Y", "")).to_csv(tmp_path / "flags.csv")
    expected = hpfin.walk_forward(flagged, universe="inside", **SMALL).scores
    assert "S03" not in expected.index.get_level_values("symbol")
    for source, universe in [
        (FRAME, SPANS),
        (FRAME, table),
        (FRAME, str(tmp_path / "spans.csv")),
        (tmp_path / "flags.csv", "inside"),
    ]:
        bars = hpfin.read_bars(source, universe=universe)
        assert_same_bars(bars, FRAME.assign(member=MEMBER))
        assert hpfin.walk_forward(bars, **SMALL).scores.equals(expected)
    run = hpfin.walk_forward(hpfin.read_bars(FRAME), universe=SPANS, **SMALL)
    assert run.scores.equals(expected)
    assert run.summary["data"]["universe_symbols_without_bars"] == ["S09"]


@pytest.mark.parametrize(
    ("universe", "message"),
    [
        ("absent", "no column 'absent'"),
        ("absent.csv", "no such file"),
        ("volume", "neither true nor false"),
        ([("S00", "2020-02-01", "2020-01-01")], "ends before it starts"),
        ([("s00.us", None, None)], "No bar is in the universe"),
        (FRAME, "symbol, start and end"),
    ],
)
def test_a_bad_universe(universe, message):
    with pytest.raises(hpfin.InputError, match=message):
        hpfin.read_bars(FRAME, universe=universe)


def test_floors_use_the_prices_that_were_quoted_then():
    bars = restrict(hpfin.read_bars(UNADJUSTED.assign(adj_close=FRAME.close)), None, 49, 2.3e8)
    traded = (UNADJUSTED.close * FRAME.volume).groupby(FRAME.symbol).rolling(20, 1).mean()
    expected = (UNADJUSTED.close >= 49) & (traded.to_numpy() >= 2.3e8)
    assert 0.3 < expected.mean() < 0.9
    assert bars.members.tolist() == expected.tolist()
    with pytest.raises(hpfin.InputError, match="needs a volume column"):
        hpfin.read_bars(FRAME.drop(columns="volume"), min_dollar_volume=1)


def test_the_simulated_market_is_seeded_ragged_and_well_formed():
    bars = hpfin.simulate_market(200, 400, seed=3, ragged=0.5, missing=0.07)
    assert_same_bars(
        hpfin.read_bars(bars.to_frame()),
        hpfin.simulate_market(200, 400, seed=3, ragged=0.5, missing=0.07).to_frame(),
        0,
    )
    check = bars.check
    assert check["bars_missing_in_gaps"] / (
        check["bars_missing_in_gaps"] + len(bars)
    ) == pytest.approx(0.07, abs=0.005)
    assert 30 < check["delistings"] < 70
    assert check["high_below_low"] == check["outside_high_low"] == 0
    assert (
        not hpfin.simulate_market(2, 9, seed=1)
        .to_frame()
        .equals(hpfin.simulate_market(2, 9).to_frame())
    )
