"""Tables that could be mistaken for one another, or for something else."""

from pathlib import PurePath

import numpy as np
import pandas as pd
import pytest

from hpfin import InputError
from hpfin.io import blocks
from hpfin.io.sources import Origin
from hpfin.ticks import features, momentum, read_ticks, simulated_frames, write_features
from hpfin.ticks.file_names import symbol_of


@pytest.fixture
def day():
    return next(simulated_frames(days=1, quotes=400))


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("nyse_quotes_IBM_20240102", "IBM"),
        ("export_20240314_ge", "GE"),
        ("IBM/day1", "IBM"),
        ("IBM/L1/quotes", "IBM"),
        ("IBM/part-00000-ab12", "IBM"),
        ("IBM/2024-01-02/trades_2", "IBM"),
        ("symbol=BRK%20B/date=2024-01-02/0", "BRK B"),
        ("hk/700", "700"),
        ("hk/00005_quotes", "00005"),
        ("BRK.B_trades (1)", "BRK.B"),
        ("T_quotes", "T"),
        ("Q_IBM", "IBM"),
        ("IBM/2024/01/16/quotes", "IBM"),
        ("IBM/csv/2024-01-16/09", "IBM"),
        ("IBM_trades_2024-01-16T09", "IBM"),
        ("BTCUSDT-aggTrades-2024-03-14", "BTCUSDT"),
    ],
)
def test_symbols_in_names(name, symbol):
    assert symbol_of(Origin(name, PurePath(name))) == symbol


@pytest.mark.parametrize("venue", [{}, {"exchange": "N"}])
def test_two_stocks_are_never_merged_under_a_guessed_name(tmp_path, venue):
    for name, (quotes, _) in zip(("a", "b"), simulated_frames(2, 1, 50), strict=True):
        (tmp_path / name).mkdir()
        quotes.drop(columns="symbol").assign(**venue).to_csv(
            tmp_path / name / "book.csv", index=False
        )
    with pytest.raises(InputError, match="both seem to be of 'BOOK'"):
        read_ticks(tmp_path)


def test_names_that_differ_stay_apart(day, tmp_path):
    for name, frame in zip(("IBM_quotes.csv", "GE_trades.csv"), day, strict=True):
        frame.drop(columns="symbol").to_csv(tmp_path / name, index=False)
    ticks = read_ticks(quotes=tmp_path / "IBM_quotes.csv", trades=tmp_path / "GE_trades.csv")
    assert ticks.symbols == ["GE", "IBM"]
    spelled = day[1].assign(symbol=np.resize(["BCPC", "BCpC", "bcpc"], len(day[1])))
    assert read_ticks(spelled).symbols == ["BCPC", "BCpC"]


@pytest.mark.parametrize("zone", ["UTC", None])
def test_two_clocks_are_refused_until_the_zone_is_given(day, zone):
    quotes, trades = (own.assign(time=own["time"].dt.tz_localize("Asia/Tokyo")) for own in day)
    trades["time"] = trades["time"].dt.tz_convert(zone) if zone else day[1]["time"]
    with pytest.raises(InputError, match="timezone="):
        read_ticks([quotes, trades])
    ticks = read_ticks([quotes, trades], timezone="Asia/Tokyo")
    assert ticks.trades.equals(read_ticks(list(day)).trades)
    assert "Times: Asia/Tokyo" in repr(ticks)


def test_near_copies_count_once(day, tmp_path):
    trades = day[1].assign(time=day[1]["time"].dt.floor("10min"))
    whole = read_ticks(trades).trades
    for parts in (
        [trades, trades.drop(index=20)],
        [trades, trades[trades["size"] > 100]],
        [trades[:80], trades[50:]],
    ):
        assert read_ticks(parts).trades.equals(whole)
    trades.to_csv(tmp_path / "a.csv", index=False)
    assert read_ticks([tmp_path, tmp_path / "../" / tmp_path.name / "a.csv"]).trades.equals(whole)


def test_the_order_of_columns_does_not_make_another_feed(day):
    trades = day[1]
    assert read_ticks([trades[::2], trades.iloc[1::2, ::-1]]).check["trades"] == len(trades)


def stream(words, **columns):
    stamps = pd.Timestamp("2024-01-02 10:00") + pd.to_timedelta([0, 0, 1, 2, 2], "s")
    rows = {"time": stamps, "typ": words.split(), "price": [10, 11, 11, 11, 12]}
    return pd.DataFrame(rows | {"size": [1, 1, 5, 9, 1]} | columns)


def test_an_unknown_event_is_counted_and_changes_no_other():
    check = read_ticks(stream("BID ASK LAST HIGH ASK")).check
    assert (check["quotes"], check["trades"]) == (2, 1)
    assert check["rows_left_out"] == {"of the type 'high'": 1}


def test_a_tie_is_hidden_unless_the_feed_itself_orders_it():
    def last_size(table):
        return np.expm1(
            features(read_ticks(table), 1).to_frame()["trade_size_lag0"].iloc[-1]
        ).round()

    words = "BID ASK TRADE TRADE ASK"
    assert last_size(stream(words)) == 9
    assert last_size(stream(words, sequence=[1, 2, 3, 5, 4])) == 5
    assert last_size(stream(words).iloc[[2, 3, 0, 1, 4]]) == 5
    ticks = read_ticks(stream(words))
    stacked = pd.concat([ticks.trades, ticks.quotes]).sort_index(kind="stable")
    assert last_size(stacked) == 5


def test_blank_sides_must_be_explained(day):
    quotes = day[0].copy()
    quotes.loc[1::2, ["bid", "bid_size"]] = np.nan
    with pytest.raises(InputError, match="blank_side="):
        read_ticks(quotes)
    carried = read_ticks(quotes.ffill()).quotes
    assert read_ticks(quotes, blank_side="unchanged").quotes.equals(carried)
    assert read_ticks(quotes.rename(columns={"symbol": "#RIC"}).assign(Type="Quote")).quotes.equals(
        carried
    )
    assert read_ticks(quotes, blank_side="withdrawn").check["quotes"] == 200


def test_lists_of_conditions(day):
    trades = day[1][:4].assign(conditions=["['@', 'I']", "['@', 'M']", "[' ']", "[12, 37]"])
    ticks = read_ticks(trades)
    assert ticks.check["trades_removed"] == {"condition code": 1}
    assert "codes are numbers, and not TAQ's: 1" in repr(ticks)


@pytest.mark.parametrize("steps", [64, 256])
@pytest.mark.parametrize("decimals", [6, 9])
def test_binary_fractions_are_exact(day, steps, decimals):
    quotes = day[0].copy()
    quotes[["bid", "ask"]] = (110 + (100 * quotes[["bid", "ask"]] - 5000).round() / steps).round(
        decimals
    )
    ticks = read_ticks(quotes)
    assert ticks.days["tick"].tolist() == [1 / steps]
    assert momentum(ticks, 2)["end"].equals(momentum(read_ticks(day[0]), 2)["end"])


def test_no_sign_is_taken_from_before_a_break():
    rows = stream("BID ASK TRADE TRADE TRADE")
    ticks = read_ticks(rows, hours="10:00:00-10:00:01,10:00:02-10:01")
    assert ticks.trades["sign"].tolist() == [0, 1]


def test_a_bad_part_of_a_day_takes_the_day_and_a_bare_header_is_no_fault(tmp_path):
    for number, (quotes, trades) in enumerate(simulated_frames(1, 3, 50), 2):
        quotes.to_csv(tmp_path / f"quotes_2024-01-0{number}.csv", index=False)
        trades[: 9 * (number < 4)].to_csv(tmp_path / f"trades_2024-01-0{number}_1.csv", index=False)
    (tmp_path / "trades_2024-01-02_2.csv.gz").write_text("not gzip")
    (tmp_path / "master_2024-01-03.csv").write_text("name,cusip\nA,1\n")
    check = read_ticks(tmp_path, skip_bad_files=True).check
    assert (check["days_lost"], len(check["failures"])) == (["S000 2024-01-02"], 2)
    assert check["days_without_trades"] == ["S000 2024-01-04"]


def test_features_from_files_resume(day, tmp_path):
    pd.concat(day).to_csv(tmp_path / "a.csv", index=False)
    for resumed in (False, True):
        files = write_features(tmp_path / "a.csv", tmp_path / "out", tick=np.int64(1), lags=2)
        assert files["resumed"].tolist() == [resumed]


def test_a_last_block_is_read_like_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1_000)
    words = ["BID", "ASK", "TRADE"] * 20 + ["SETTLE"] * 100
    stamps = pd.date_range("2024-01-02", periods=len(words), freq="s")
    rows = pd.DataFrame({"time": stamps, "type": words, "price": 10, "size": 1})
    rows.to_csv(tmp_path / "a.csv", index=False)
    check = read_ticks(tmp_path).check
    assert (check["trades"], check["rows_left_out"]) == (20, {"of the type 'settle'": 100})


def test_stacked_streams_order_no_tie():
    def rows(seconds, words, **more):
        stamps = pd.Timestamp("2024-01-02") + pd.to_timedelta(seconds, "s")
        prices = [10 + (word != "BID") + at for word, at in zip(words, seconds, strict=True)]
        return pd.DataFrame({"time": stamps, "type": words, "price": prices, "size": 1, **more})

    words = ["TRADE", "TRADE", "BID", "ASK", "BID", "ASK"]
    halves = [rows([at, at + 1, at, at, at + 1, at + 1], words) for at in (0, 2)]
    counted = rows([0, 0, 0, 1, 1, 1], ["TRADE", "BID", "ASK"] * 2, sequence=[1, 1, 2, 2, 3, 4])
    for source, seen in ((halves, [0, 1, 2, 3]), (counted, [0, 1])):
        assert read_ticks(source).stretches()[0][1].quotes.seen.tolist() == seen


def test_a_table_of_trades_is_never_lost_without_a_word(day):
    nameless = day[1].drop(columns="symbol")
    assert read_ticks(quotes=day[0], trades=nameless, symbols="s000").check["trades"] == len(
        nameless
    )
    with pytest.raises(InputError, match="columns='event='"):
        read_ticks(trades=nameless.assign(type="bid"))


@pytest.mark.parametrize("ids", [False, True])
def test_like_trades_in_parts_of_a_busy_day_are_all_kept(ids):
    random, count = np.random.default_rng(0), 6_000
    stamps = pd.Timestamp("2024-01-02") + pd.to_timedelta(np.arange(count) // 30, "s")
    trades = pd.DataFrame({"time": stamps, "symbol": "A", "price": random.integers(9, 11, count)})
    trades = trades.assign(size=100, **{"trade_id": range(count)} if ids else {})
    few = random.random(count) < 0.05
    assert read_ticks([trades[:-1], trades[-1:]]).check["trades"] == count
    assert read_ticks([trades, trades]).check["trades"] == count
    ticks = read_ticks([trades[few], trades[~few]])
    assert ticks.check["trades"] == count
    assert "parts of one table" in repr(ticks)


def test_another_version_yields_only_where_it_overlaps(day):
    trades = day[1]
    assert read_ticks([trades[:80], trades[70:].assign(size=7, note="")]).check["trades"] == len(
        trades
    )
    venues = [trades[::2].assign(ex="N"), trades[1::2].assign(ex="P", note="")]
    assert read_ticks(venues).check["trades"] == len(trades)


@pytest.mark.parametrize(
    ("names", "count"),
    [
        (("ibm_quotes.csv", "msft_trades.csv"), 2),
        (("Q/quotes.csv", "T/trades.csv"), 1),
        (("book.csv", "prints.csv"), 1),
    ],
)
def test_pairing(day, tmp_path, names, count):
    for name, frame in zip(names, day, strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        frame.drop(columns="symbol").to_csv(tmp_path / name, index=False)
    assert len(read_ticks(quotes=tmp_path / names[0], trades=tmp_path / names[1]).symbols) == count


def test_a_date_in_nested_folders(tmp_path):
    (folder := tmp_path / "IBM/2024/01/16").mkdir(parents=True)
    (folder / "trades.csv").write_text("time,price,size\n10:00:00,1,1\n")
    assert read_ticks(tmp_path).days.index.tolist() == [("IBM", pd.Timestamp("2024-01-16"))]
