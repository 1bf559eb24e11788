"""Files as people save them: times, zones, order, size and damage."""

import gzip
import time

import numpy as np
import pandas as pd
import polars as pl
import pytest

from hpfin import InputError
from hpfin.io import blocks
from hpfin.ticks import momentum, read_ticks, simulated_frames


@pytest.fixture(scope="module")
def day():
    quotes, trades = next(simulated_frames(days=1, quotes=400))
    return tuple(own.assign(time=own["time"].dt.floor("ms")) for own in (quotes, trades))


def assert_same(ticks, day):
    clean = read_ticks(list(day))
    assert ticks.quotes.equals(clean.quotes)
    assert ticks.trades.equals(clean.trades)


def since_midnight(frame, unit):
    return (frame["time"] - frame["time"].dt.normalize()) / pd.Timedelta(1, unit)


def in_utc(frame):
    return frame["time"].dt.tz_localize("America/New_York").dt.tz_convert("UTC")


def spelled(frame, **forms):
    return frame.assign(**{name: frame["time"].dt.strftime(form) for name, form in forms.items()})


SPELLINGS = {
    "semicolons": lambda f: f.to_csv(index=False, sep=";", decimal=","),
    "title": lambda f: "Exported on request\n\n" + f.to_csv(index=False) + "\n\n",
    "capitals": lambda f: f.rename(columns=str.upper).to_csv(index=False, lineterminator="\r\n"),
    "index": lambda f: f.set_index("time").rename_axis(None).to_csv(),
    "latest first": lambda f: f[::-1].to_csv(index=False),
    "shuffled": lambda f: f.sample(frac=1, random_state=0).to_csv(index=False),
    "UTC": lambda f: f.assign(time=in_utc(f)).to_csv(index=False),
    "offset": lambda f: f.assign(time=in_utc(f).dt.tz_convert("EST")).to_csv(index=False),
    "epoch ms": lambda f: f.assign(time=in_utc(f).dt.as_unit("ms").astype(int)).to_csv(index=False),
    "dots": lambda f: spelled(f, time="%Y.%m.%d %H:%M:%S.%f").to_csv(index=False),
    "kdb": lambda f: spelled(f, time="%Y.%m.%dD%H:%M:%S.%f000").to_csv(index=False),
    "kdb span": lambda f: spelled(f, time="0D%H:%M:%S.%f000").to_csv(index=False),
    "named month": lambda f: spelled(f, time="%d %b %Y %I:%M:%S.%f %p").to_csv(index=False),
    "date apart": lambda f: spelled(f, date="%Y%m%d", time="%H:%M:%S.%f").to_csv(index=False),
    "date in the name": lambda f: spelled(f, time="%H:%M:%S.%f").to_csv(index=False),
    "packed": lambda f: spelled(f, time="%H%M%S%f").to_csv(index=False),
    "seconds": lambda f: f.assign(time=since_midnight(f, "s")).to_csv(index=False),
    "milliseconds": lambda f: f.assign(time=since_midnight(f, "ms").round()).to_csv(index=False),
    "symbol in the name": lambda f: f.drop(columns="symbol").to_csv(index=False),
    "float32": lambda f: f.astype(dict.fromkeys(f.select_dtypes(float), "f4")).to_csv(
        index=False, float_format="%.6f"
    ),
}


@pytest.mark.parametrize("name", SPELLINGS)
@pytest.mark.parametrize("block", [3_000, 1 << 20])
def test_spellings(day, name, block, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block)
    for kind, frame in zip(("quotes", "trades"), day, strict=True):
        text = SPELLINGS[name](frame).encode()
        (tmp_path / f"s000_2024-01-02_{kind}.csv.gz").write_bytes(gzip.compress(text))
    assert_same(read_ticks(tmp_path), day)


def test_other_containers(day, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 70)
    quotes, trades = day
    quotes.to_parquet(tmp_path / "quotes.parquet")
    trades.to_csv(tmp_path / "trades.csv", index=False, encoding="utf-16")
    assert_same(read_ticks(tmp_path, store=tmp_path / ".store"), day)
    assert_same(read_ticks(quotes=pl.from_pandas(quotes), trades=trades.set_index("time")), day)
    assert_same(read_ticks(pd.concat(day).sort_values("time")), day)
    nameless = quotes.drop(columns="symbol")
    assert_same(read_ticks(quotes=nameless, trades=trades), day)
    assert_same(read_ticks([{"S000": nameless}, trades]), day)


def test_copies_and_overlapping_downloads_count_once(day):
    quotes, trades = day
    ticks = read_ticks([quotes, quotes, trades[:80], trades[50:]])
    assert_same(ticks, day)
    assert ticks.check["trades_removed"] == {"repeated in another file": 30}
    assert_same(read_ticks([quotes, trades[::2], trades[1::2]]), day)


def test_of_two_versions_the_fuller_is_used_and_that_is_said(day):
    ticks = read_ticks([*day, day[1][::3].assign(corr=0, size=777)], lot=1)
    assert_same(ticks, day)
    assert "only the fuller" in repr(ticks)


def trades_at(*stamps):
    return pd.DataFrame({"time": stamps, "price": np.arange(len(stamps)) + 1, "size": 1})


def times(ticks):
    return [str(own) for own in ticks.trades.index.get_level_values("time")]


def test_new_york_opens_at_half_past_nine_whatever_the_machines_zone(monkeypatch):
    stamps = ["2024-03-08 14:29:59Z", "2024-03-08 14:30:00Z", "2024-03-11 13:30:00Z"]
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        ticks = read_ticks(trades_at(*stamps), hours="09:30-16:00")
    time.tzset()
    assert times(ticks) == ["2024-03-08 09:30:00", "2024-03-11 09:30:00"]


def test_zones_and_evening_sessions():
    frame = trades_at("2024-01-02 23:30:00Z", "2024-01-03 01:00:00Z", "2024-01-03 22:30:00Z")
    assert times(read_ticks(frame, timezone="Asia/Tokyo"))[0] == "2024-01-03 08:30:00"
    evening = read_ticks(frame, hours="18:00-17:00")
    assert evening.days["trades"].to_dict() == {("UNNAMED", pd.Timestamp("2024-01-03")): 2}


@pytest.mark.parametrize("local", [False, True])
def test_the_hour_that_repeats_keeps_its_order(local):
    stamps = pd.date_range("2024-11-03 05:00Z", periods=8, freq="17min")
    stamps = stamps.tz_convert("America/New_York").astype(str) if local else stamps
    assert read_ticks(trades_at(*stamps)).trades["price"].is_monotonic_increasing


def test_nanoseconds_survive_beside_a_blank(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("time,price,size\n1704187800123456789,1,1\n,2,1\n1704187800123456790,3,1\n")
    ticks = read_ticks(path, timezone="UTC")
    assert [own[-9:] for own in times(ticks)] == ["123456789", "123456790"]
    assert ticks.check["rows_left_out"] == {"without a time": 1}


def test_selection():
    frames = [frame for pair in simulated_frames(3, 4, 20) for frame in pair]
    ticks = read_ticks(frames, symbols="s001,S002", start="2024-01-03", end="2024-01-04")
    assert (ticks.symbols, len(ticks)) == (["S001", "S002"], 4)
    assert len(read_ticks(frames, end="2024-01")) == 12
    with pytest.raises(InputError, match="no trade or quote of symbols=X"):
        read_ticks(frames, symbols="x")


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("", {}, "empty"),
        ("time,price,size\n", {}, "There is no trade or quote."),
        ("time,bid,ask\n2024-01-02 10:00,1,2", {}, "no bid_size column"),
        ("when,price,size\n2024-01-02 10:00,1,2", {}, "columns='time=NAME'"),
        ("time,price,size\n10:00:00,1,2", {}, "no date is given"),
        ("time,price,size\n01/02/2024 10:00,1,2", {}, "date_format="),
        ("date,time,price,size\n2024-01-02,34200,1,2", {}, "time_unit='s'"),
        ("date,time,price,size\n2024-01-02,10:00,1,2\n2024-01-02,10:61,1,2", {}, "line 3"),
        ("time,price,size\n2024-01-02 10:00,1,2\n2024-01-02 10:01,x,2", {}, "line 3, column 'pr"),
        ("time,symbol,price,size\n2024-01-02 10:00,,1,2", {}, "no symbol"),
        ("time,bid,ask,bsize,asize,price,size\n2024-01-02 10:00,1,2,1,1,1,2", {}, "quotes=FILE"),
        ("time,side,price,size\n2024-01-02 10:00,bid,1,2", {}, "event=side"),
        ("2024-01-02 10:00,1,2", {}, "no header"),
        ("time,price,size\n2024-01-02 17:00,1,2", {"hours": "09:30-16:00"}, "outside the hours 1"),
        ("time,price,size\n2024-01-02 10:00,1,2", {"hours": "9-16"}, "hours must be"),
        ("time,price,size\n2024-01-02 10:00,1,2", {"hours": "9:00-12:00,11:00-13:00"}, "in order"),
    ],
)
def test_refusals(tmp_path, text, settings, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_ticks(tmp_path, **settings)


def test_a_spreadsheets_dates_are_not_taken_for_seconds(tmp_path):
    (tmp_path / "a_20240102.csv").write_text("time,price,size\n45293.5,1,1\n45293.75,1,1\n")
    with pytest.raises(InputError, match="date_format='excel'"):
        read_ticks(tmp_path)
    assert times(read_ticks(tmp_path, date_format="excel"))[1] == "2024-01-02 18:00:00"


def test_named_columns(tmp_path):
    (tmp_path / "a.csv").write_text("2024-01-02 10:00,7,1.5\n")
    ticks = read_ticks(tmp_path, columns="time=0,size=1,price=2")
    assert ticks.trades.loc["A"].to_numpy().tolist() == [[1.5, 7, 0]]


def test_a_fault_in_a_later_block_is_located(day, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2_000)
    broken = day[0].astype({"ask": object})
    broken.loc[333, "ask"] = "oops"
    broken.to_csv(tmp_path / "q.csv", index=False)
    with pytest.raises(InputError, match="line 335, column 'ask'"):
        read_ticks(tmp_path)


def test_a_bad_file_costs_its_own_day(tmp_path):
    for number, pair in enumerate(simulated_frames(1, 3, 50), 2):
        for kind, frame in zip(("quotes", "trades"), pair, strict=True):
            frame.to_csv(tmp_path / f"S000_2024010{number}_{kind}.csv.gz", index=False)
    whole, bad = read_ticks(tmp_path), tmp_path / "S000_20240103_trades.csv.gz"
    bad.write_bytes(bad.read_bytes()[:-30])
    with pytest.raises(InputError, match=bad.name):
        read_ticks(tmp_path)
    ticks = read_ticks(tmp_path, skip_bad_files=True)
    assert bad.name in ticks.check["failures"][0]
    assert ticks.check["days_lost"] == ["S000 2024-01-03"]
    assert momentum(ticks).equals(pd.concat(map(momentum, list(whole)[::2])))


def test_a_store_is_taken_up_only_for_the_same_files_and_settings(day, tmp_path):
    path, store = tmp_path / "quotes.csv", {"store": tmp_path / "store"}
    day[0].to_csv(path, index=False)
    first, again = read_ticks(path, **store), read_ticks(path, **store)
    assert (first.check["days_resumed"], again.check["days_resumed"]) == (0, 1)
    assert first.quotes.equals(again.quotes)
    assert read_ticks(path, lot=2, **store).check["days_resumed"] == 0
    day[0][:100].to_csv(path, index=False)
    assert read_ticks(path, **store).check["quotes"] <= 100
