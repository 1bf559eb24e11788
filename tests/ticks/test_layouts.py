"""Each vendor's layout, and the rules of cleaning."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from hpfin import InputError
from hpfin.ticks import features, momentum, read_ticks

QUOTE_HEADER = (
    "Time|Exchange|Symbol|Bid_Price|Bid_Size|Offer_Price|Offer_Size|Quote_Condition|"
    "Sequence_Number|National_BBO_Ind|Quote_Cancel_Correction|Source_Of_Quote"
)
NBBO_HEADER = QUOTE_HEADER + "|Best_Bid_Price|Best_Bid_Size|Best_Offer_Price|Best_Offer_Size"
TRADE_HEADER = (
    "Time|Exchange|Symbol|Sale Condition|Trade Volume|Trade Price|Trade Stop Stock Indicator|"
    "Trade Correction Indicator|Sequence Number|Trade Id"
)
VENUES = [
    "093000000000001|X|BRK B|10.00|3|10.02|1|R|1|G||C",
    "093001000000000|Y|BRK B|10.00|2|10.01|4|R|2|U||C",
    "093002000000000|Y|BRK B|10.00|2|0|0|R|3|U||C",
]


@pytest.fixture
def write(tmp_path):
    def to_file(name, *lines):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))
        return tmp_path / name

    return to_file


def book(ticks):
    return ticks.quotes.iloc[:, :4].to_numpy().tolist()


def times(frame):
    return [str(own) for own in frame.index.get_level_values("time")]


def test_the_best_quote_across_venues(write):
    path = write("SPLITS_US_ALL_BBO_B_20240102", QUOTE_HEADER, *VENUES, "END|20240102|3" + "|" * 9)
    ticks = read_ticks(path.parent)
    assert book(ticks) == [[10, 10.02, 300, 100], [10, 10.01, 500, 400], [10, 10.02, 500, 100]]
    assert (ticks.symbols, times(ticks.quotes)[0]) == (["BRK B"], "2024-01-02 09:30:00.000000001")
    assert book(read_ticks(path, depth="largest", lot=1))[1] == [10, 10.01, 3, 4]
    in_shares = write("later/BBO_20251103.psv", QUOTE_HEADER, *VENUES, "END|20251103|3")
    assert book(read_ticks(in_shares))[0] == [10, 10.02, 3, 1]


@pytest.mark.parametrize(
    ("quote", "rule"),
    [
        ("10.00|2|10.01|4|N", "condition code"),
        ("10.02|2|10.01|4|R", "crossed at one venue"),
        ("10.00|2|15.01|4|R", "wider than max_spread"),
    ],
)
def test_a_bad_quote_clears_its_venue(write, quote, rule):
    bad = f"093002000000000|Y|BRK B|{quote}|3|U||C"
    ticks = read_ticks(write("q_20240102.txt", QUOTE_HEADER, *VENUES[:2], bad))
    assert book(ticks)[2] == [10, 10.02, 300, 100]
    assert ticks.check["quotes_cleared"] == {rule: 1}


@pytest.mark.parametrize("seed", range(3))
def test_random_venues_against_a_table_of_their_latest_quotes(seed):
    random, count = np.random.default_rng(seed), 300
    quotes = pd.DataFrame(
        {
            "time": pd.date_range("2024-01-02 10:00", periods=count, freq="ms"),
            "exchange": random.choice(list("ABCD"), count),
            "bid": random.choice([0, 8, 9, 10], count),
            "ask": random.choice([0, 10, 11, 12], count),
            "bid_size": random.integers(0, 5, count),
            "ask_size": random.integers(0, 5, count),
        }
    )
    latest, states = {}, [None]
    for row in quotes.itertuples():
        latest[row.exchange], state = row, []
        for side, best in (("bid", max), ("ask", min)):
            live = [(getattr(q, side), getattr(q, f"{side}_size")) for q in latest.values()]
            price = best((price for price, size in live if price and size), default=0)
            state.append((price, sum(size for own, size in live if price and own == price)))
        states += [state] * (state != states[-1])
    expected = [[b, a, bs, os] for (b, bs), (a, os) in states[1:] if a and b]
    assert book(read_ticks(quotes)) == expected


def test_the_nbbo_file_is_completed_from_the_quote_file(write):
    nbbo = write(
        "EQY_US_ALL_NBBO_20240102",
        NBBO_HEADER,
        VENUES[1] + "|10.00|3|10.01|4",
        "093003000000000|Y|BRK B|9|1|9.5|1|N|4|U||C|9|1|9.5|1",
        "093004000000000|Y|BRK B|9|1|9.5|1|R|5|U|B|C|9|1|9.5|1",
        "093005000000000|Y|BRK B|9|1|20|1|R|6|U||C|10|1|20|1",
        "093006000000000|Y|BRK B|9|1|20|1|R|8|U||C|10|7|10.05|7",
    )
    assert "BRK B 2024-01-02" in read_ticks(nbbo).check["days_with_nbbo_alone"]
    earlier = "093006000000000|Y|BRK B|10|9|10.03|9|R|7|4||N"
    not_best = "093007000000000|Y|BRK B|10|9|10.03|9|R|9|1||N"
    write("SPLITS_US_ALL_BBO_B_20240102", QUOTE_HEADER, *VENUES[:2], earlier, not_best)
    ticks = read_ticks(nbbo.parent)
    assert book(ticks) == [[10, 10.02, 300, 100], [10, 10.01, 300, 400], [10, 10.05, 700, 700]]
    assert ticks.check["quotes_removed"] == {
        "not itself the national best": 2,
        "cancelled or suspicious": 1,
        "condition code": 1,
        "replaced at the same time": 1,
        "without a bid or an ask": 1,
    }


def test_each_rule_for_trades_is_counted(write):
    rows = [
        ("092959", "", 1, 10, "00"),
        ("093000", "@F I", 2, 10, "00"),
        ("093001", " O X", 3, 10, "00"),
        ("093002", "@", 4, 10, "08"),
        ("093003", "@", 5, 0, "00"),
        ("093004", "@", 0, 10, "00"),
        ("125959", "    ", 7, 10.123456, "00"),
        ("130000", "", 8, 10, "00"),
    ]
    lines = ["{}000000000|N|NA|{}|{}|{}||{}|1|1".format(*row) for row in rows]
    path = write("EQY_US_ALL_TRADE_20241129", TRADE_HEADER, *lines)
    ticks = read_ticks(path)  # a half day
    assert ticks.trades.loc["NA"].iloc[:, :2].to_numpy().tolist() == [[10, 2], [10.123456, 7]]
    assert ticks.check["trades_removed"] == {
        "outside the hours": 2,
        "without a price or a size": 2,
        "condition code": 1,
        "corrected, cancelled or suspicious": 1,
    }
    assert read_ticks(path, hours="all", sale_conditions="all").check["trades"] == 5


def test_wrds(write):
    write(
        "cq.csv",
        "DATE,TIME_M,EX,BID,BIDSIZ,ASK,ASKSIZ,QU_COND,QU_SEQNUM,SYM_ROOT,SYM_SUFFIX",
        "20240102,8:59:59.000000000,Z,10.01,9,10.02,9,R,1,BRK,B",
        "20240102,9:10:00.000000000,N,10.00,1,10.04,1,R,2,BRK,B",
        "20240102,9:30:01.000000002,P,10.00,5,10.03,1,R,4,BRK,B",
        "20240102,9:30:01.000000002,P,10.00,2,10.03,1,R,3,BRK,B",
        "20240102,10:00:00.5,N,99,1,99.5,1,R,1,BRK,",
    )
    path = write(
        "ct.csv",
        "date,time_m,time_m_nano,ex,sym_root,sym_suffix,tr_scond,size,price,tr_corr",
        "2024-01-02,09:30:00.000001,234,N,BRK,B,@,100,10.01,00",
    )
    ticks = read_ticks(path.parent)
    assert ticks.symbols == ["BRK", "BRK B"]
    assert book(ticks)[1:] == [[10, 10.03, 600, 100]]
    assert times(ticks.trades) == ["2024-01-02 09:30:00.000001234"]
    assert ticks.trades["sign"].tolist() == [-1]


MESSAGES = [
    "34200.000000001,1,1,100,100000,1",
    "34201.5,4,2,30,100100,-1",
    "34202,5,0,7,100050,1",
    "34203,7,0,0,-1,-1",
    "34204,1,5,100,100000,1",
    "34205,7,0,0,1,-1",
    "34206,6,0,900,100300,-1",
    "34207,1,3,100,100400,-1",
]
LEVELS = ["100100,50,100000,100", *["100100,20,100000,100"] * 4, *["100400,9,100300,9"] * 2]
LEVELS += ["9999999999,0,100300,9"]


@pytest.mark.parametrize("headers", [(), ("Time,Type,OrderId,Size,Price,Direction", "a,b,c,d")])
def test_lobster(write, headers):
    name = "AMZN_2012-06-21_34200000_57600000_{}_1.csv"
    path = write(name.format("message"), *headers[:1], *MESSAGES)
    with pytest.raises(InputError, match="side by side"):
        read_ticks(path)
    other = write(name.format("orderbook"), *headers[1:], *LEVELS)
    for source in (path, other, path.parent):
        ticks = read_ticks(source)
        assert book(ticks) == [[10, 10.01, 100, 50], [10, 10.01, 100, 20], [10.03, 10.04, 9, 9]]
    assert ticks.trades.loc["AMZN"].to_numpy().tolist() == [[10.01, 30, 1], [10.005, 7, -1]]
    assert times(ticks.quotes)[0] == "2012-06-21 09:30:00.000000001"
    assert ticks.check["halts"] == 1
    assert momentum(ticks)["momentum"].isna().all()
    assert features(ticks, 1).to_frame()["trade_sign_lag0"].tolist() == [1]
    write(name.format("orderbook"), *LEVELS[1:])
    with pytest.raises(InputError, match="row for row"):
        read_ticks(path)


def test_lean(tmp_path):
    files = {
        "Quote": "34200000,100000,100,0,0,N,1,0\n34200000,0,0,100200,200,Q,1,0\n"
        "34200500,0,0,100100,300,P,800,0\n34200600,0,0,100900,300,P,1,1\n",
        "Trade": "34200100,100200,5,N,20000020,0\n34200200,100000,6,N,40,0\n"
        "34200300,100000,7,N,1,1\n",
    }
    (tmp_path / "ibm").mkdir()
    for kind, text in files.items():
        with zipfile.ZipFile(tmp_path / f"ibm/20131007_{kind.lower()}.zip", "w") as archive:
            archive.writestr(f"20131007_ibm_{kind}_Tick.csv", text)
    ticks = read_ticks(tmp_path)
    assert book(ticks) == [[10, 10.02, 100, 200], [10, 10.01, 100, 300]]
    assert ticks.trades.loc["IBM"].to_numpy().tolist() == [[10.02, 5, 1]]
    assert times(ticks.trades) == ["2013-10-07 09:30:00.100000"]


@pytest.mark.parametrize("pretty", [True, False])
def test_databento(write, pretty):
    def line(nanos, action, side, price, size, ask):
        stamp = pd.Timestamp("2024-10-21 14:00Z") + pd.Timedelta(nanos)
        prices = [price, 10.0, ask]
        prices = (
            [x or "" for x in prices] if pretty else [round(x * 1e9) or 2**63 - 1 for x in prices]
        )
        stamp = stamp.isoformat().replace("+00:00", "Z") if pretty else stamp.value
        return "{0},{0},1,2,38,{1},{2},{4},{3},{5},{6},5,{3}".format(
            stamp, action, side, size, *prices
        )

    header = "ts_recv,ts_event,rtype,publisher_id,instrument_id,action,side,price,size,"
    rows = [(1, "A", "B", 10, 5, 0), (2, "A", "A", 10.02, 4, 10.02), (3, "T", "A", 10.02, 4, 10.02)]
    lines = [line(*row) for row in rows]
    ticks = read_ticks(write("x.csv", header + "bid_px_00,ask_px_00,bid_sz_00,ask_sz_00", *lines))
    assert book(ticks) == [[10, 10.02, 5, 4]]
    assert ticks.trades.loc["38"].to_numpy().tolist() == [[10.02, 4, -1]]
    assert times(ticks.trades) == ["2024-10-21 10:00:00.000000003"]


def test_the_binary_feed_is_refused_by_name(write):
    with pytest.raises(InputError, match=r"es\.dbn\.zst: Databento's binary"):
        read_ticks(write("es.dbn.zst", "DBN"))


@pytest.mark.parametrize(
    ("column", "values", "signs"),
    [
        ("side", ["SELL", "buy", ""], [-1, 1, 1]),
        ("is_buyer_maker", [True, False, True], [-1, 1, -1]),
        ("side", ["sell", "sell", "cross"], [-1, -1, 1]),
        ("side", [1, 2, 2], [0, 1, 1]),
        ("side", ["bid", "ask", "ask"], [0, 1, 1]),
    ],
)
def test_a_given_side_is_used(column, values, signs):
    stamps = pd.date_range("2024-01-02", periods=3, freq="s")
    trades = pd.DataFrame({"time": stamps, "price": [1, 2, 3], "qty": 0.25, column: values})
    assert read_ticks(trades=trades).trades["sign"].tolist() == signs


def stream(*rows):
    frame = pd.DataFrame(rows, columns=["time", "type", "price", "volume"])
    return frame.assign(time=pd.to_datetime("2024-01-02 " + frame["time"]))


def test_nothing_crosses_an_auction_or_a_break():
    rows = [("10:00", "BID", 10, 1), ("10:00", "ASK", 11, 1), ("10:01", "TRADE", 10, 1)]
    rows += [("10:02", "TRADE", 11, 1), ("10:03", "BID", 15, 1), ("10:09", "TRADE", 13, 999)]
    rows += [("10:09", "BID", 12, 1), ("10:09", "ASK", 14, 1), ("10:10", "TRADE", 13, 1)]
    rows += [("13:00", "BID", 20, 1), ("13:00", "ASK", 21, 1)]
    ticks = read_ticks(stream(*rows))
    assert_array_equal(momentum(ticks)["momentum"], [np.nan, 1, np.nan])
    assert ticks.trades["sign"].tolist() == [-1, 1, 0]
    assert ticks.check["trades_removed"] == {"in a halt or an auction": 1}
    assert (
        momentum(read_ticks(stream(*rows), hours="10:00-11:30,13:00-15:00")).isna().all(axis=None)
    )


def test_a_cross_with_trading_going_on_is_no_auction():
    rows = [("10:00:00", "BID", 10, 1), ("10:00:00", "ASK", 11, 1), ("10:03:00", "BID", 15, 1)]
    rows += [("10:03:30", "TRADE", 13, 5), ("10:09:00", "ASK", 16, 1)]
    assert momentum(read_ticks(stream(*rows))).iloc[0, :2].tolist() == [1, 5]
