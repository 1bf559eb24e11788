"""Files that look readable in a wrong way: each is read rightly or refused, never misread."""

import numpy as np
import pandas as pd
import pytest

import hpfin
from tests import panels
from tests.panels import PRICES, assert_same_bars

FRAME = panels.complete(3, 70).replace({"symbol": {"S00": "AAPL", "S01": "BRK.B", "S02": "VOD"}})
ONE = FRAME[:70].drop(columns="symbol")
CLOSES = FRAME[["date", "symbol", "close"]]
WIDE = FRAME.pivot(index="date", columns="symbol", values="close")


def refused(message, source, **options):
    with pytest.raises(hpfin.InputError, match=message):
        hpfin.read_bars(source, **options)


def test_a_spreadsheet_that_swapped_the_days_it_could(tmp_path):
    cells = [
        pd.Timestamp(d.year, d.day, d.month) if d.day <= 12 else f"{d:%m/%d/%Y}" for d in FRAME.date
    ]
    FRAME.assign(date=cells).to_excel(tmp_path / "bars.xlsx", index=False)
    refused("spreadsheet has swapped", tmp_path / "bars.xlsx")


@pytest.mark.parametrize("form", ["{1}.{0}", "{0}_{1}", "('{0}', '{1}')", "{1} {0}"])
def test_names_that_join_a_symbol_and_a_field(form):
    table = FRAME.assign(**{"Adj Close": FRAME.close}).pivot(index="date", columns="symbol")
    table.columns = [form.format(field.title(), symbol) for field, symbol in table.columns]
    assert_same_bars(hpfin.read_bars(table), FRAME)


@pytest.mark.parametrize(
    "names",
    [
        ["BidOpen", "BidClose", "Ticks"],
        ["bid_close", "ask_close", "n"],
        ["Dividends", "Stock Splits", "x"],
        ["OPEN", "HIGH", "LOW"],
    ],
)
def test_unknown_fields_are_not_symbols(names):
    refused("no close column", WIDE.set_axis(names, axis=1))


@pytest.mark.parametrize("name", ["PRC", "LAST", "MAX", "VOL", "SYM", "TIME"])
def test_tickers_that_are_also_fields(name):
    bars = hpfin.read_bars(WIDE.rename(columns={"VOD": name}))
    assert_same_bars(bars, CLOSES.replace({"symbol": {"VOD": name}}))


@pytest.mark.parametrize(
    "header",
    [
        "Date,AAPL,,Date,VOD",
        "AAPL,,,VOD,\nDate,PX_LAST,,Date,PX_LAST",
        ",AAPL,,,VOD\n,Last Price,,,Last Price\nDates,PX_LAST,,Dates,PX_LAST",
    ],
)
def test_blocks_side_by_side_keep_their_own_dates(tmp_path, header):
    left, right = CLOSES[:70], CLOSES[170:]
    blocks = [
        left[["date", "close"]].assign(gap=""),
        right[["date", "close"]].reset_index(drop=True),
    ]
    (tmp_path / "a.csv").write_text(
        header + "\n" + pd.concat(blocks, axis=1).to_csv(index=False, header=False)
    )
    assert_same_bars(hpfin.read_bars(tmp_path / "a.csv"), pd.concat([left, right]))


def test_no_symbol_vanishes_without_a_word():
    late = WIDE.astype(object).assign(GONE="#N/A Invalid Security")
    late.iloc[:65, 0] = "#N/A N/A"
    bars = hpfin.read_bars(late)
    assert_same_bars(bars, CLOSES[65:])
    assert bars.check["symbols_without_bars"] == ["GONE"]
    late.iloc[:65, 0] = "unlisted"
    refused("'unlisted' is not a number", late)
    unadjustable = FRAME.assign(adj_close=FRAME.close.where(FRAME.symbol != "VOD"))
    assert hpfin.read_bars(unadjustable).check["symbols_without_bars"] == ["VOD"]


def test_merged_cells(tmp_path):
    table = FRAME.set_index(["date", "symbol"]).sort_index()
    table.to_excel(tmp_path / "bars.xlsx")
    assert_same_bars(hpfin.read_bars(tmp_path / "bars.xlsx"), FRAME)
    refused(
        "'date' is empty on many rows", pd.read_excel(tmp_path / "bars.xlsx", engine="openpyxl")
    )


@pytest.mark.parametrize("price", [0, 3, None])
def test_crsps_flagged_delisting_row(price):
    columns = {
        "PERMNO": 1,
        "DlyCalDt": ONE.date[:3],
        "DlyPrc": [8, 10, price],
        "DlyOpen": [8, 9, None],
    }
    table = pd.DataFrame(columns | {"DlyRet": [0, 0.25, -0.7], "DlyDelFlg": ["N", "N", "Y"]})
    bars = hpfin.read_bars(table)
    np.testing.assert_allclose(bars.prices["close"], [8, 10, 3])
    assert bars.members.tolist() == [True, True, False]


def test_days_stay_put():
    tokyo = FRAME.assign(date=FRAME.date.dt.strftime("%Y-%m-%d 00:00:00+09:00"))
    assert_same_bars(hpfin.read_bars(tokyo, date_format="%Y-%m-%d %H:%M:%S%z"), FRAME)
    labels = FRAME.assign(date=FRAME.date.dt.strftime("%Y-%m-%dT00:00:00.000Z"))
    assert_same_bars(hpfin.read_bars(labels, timezone="America/New_York"), FRAME)
    epochs = FRAME.date.dt.tz_localize("Asia/Shanghai").dt.as_unit("s").astype("int64")
    refused("Sunday to Thursday.*timezone=", FRAME.assign(date=epochs))


def test_adjustment_that_would_make_things_worse():
    factor = np.where(FRAME.index % 70 < 30, 2.0, 1.0)
    plain = FRAME.assign(**{name: FRAME[name] * factor for name in PRICES}, adj_factor=factor)
    refused("row 31: .* jump more.*adj_divisor=adj_factor", plain)
    assert_same_bars(hpfin.read_bars(plain, columns="adj_divisor=adj_factor"), FRAME)
    refused("means of adjusting", [FRAME[:30].assign(adj_close=1.0), FRAME[30:]])


def test_a_days_file_name_settles_its_dates(tmp_path):
    for number, (date, bars) in enumerate(FRAME.groupby("date")):
        spelling = ("%d-%b-%Y", "%m/%d/%Y", "%d/%m/%y")[number % 3]
        bars.to_csv(tmp_path / f"eod_{date:%Y%m%d}.csv", index=False, date_format=spelling)
    assert_same_bars(hpfin.read_bars(tmp_path), FRAME)


@pytest.mark.parametrize(
    "name",
    [
        "AAPL/2020.csv",
        "daily_adjusted_AAPL.csv",
        "AAPL_Daily_202001010000_202004070000.csv",
        "AAPL, 1D.csv",
    ],
)
def test_symbols_in_file_names(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    ONE.assign(id=range(70)).to_csv(tmp_path / name, index=False)
    assert_same_bars(hpfin.read_bars(tmp_path), FRAME[:70])


def test_a_second_header_in_another_order(tmp_path):
    swapped = FRAME[70:][["date", "symbol", "close", "high", "low", "open", "volume"]]
    (tmp_path / "a.csv").write_text(FRAME[:70].to_csv(index=False) + swapped.to_csv(index=False))
    refused("line 72.*another order", tmp_path / "a.csv")


MINUTES = FRAME.assign(date=[*pd.date_range("2020-01-02 09:30", periods=70, freq="min")] * 3)
CLOCKS = MINUTES.date - MINUTES.date.dt.normalize()


@pytest.mark.parametrize(
    "time",
    [
        CLOCKS,
        CLOCKS.astype(str),
        CLOCKS / pd.Timedelta(days=1),
        MINUTES.date.dt.strftime("%H%M%S000").astype(int),
        MINUTES.date.dt.strftime("%Y%m%d%H%M%S000"),
    ],
)
def test_times_in_a_column_of_their_own(time):
    assert_same_bars(hpfin.read_bars(MINUTES.assign(date="2020-01-02", time=time)), MINUTES)


def test_times_that_cannot_be_used():
    refused("'time': 'morning' is not a time of day", FRAME.assign(time="morning"))
    refused("'DAILY' has daily bars", [MINUTES, ONE.assign(symbol="DAILY")])


def test_a_share_that_moves_to_a_restricted_series_stays():
    moved = FRAME.assign(series=np.where(FRAME.index % 70 < 40, "EQ", "BE"))
    others = [FRAME[:5].assign(series=series, close=1.0) for series in ("BL", "BE")]
    assert_same_bars(hpfin.read_bars(pd.concat([moved, *others])), FRAME)


def test_local_spellings():
    table = pd.DataFrame(
        {
            "Date": ["21-août-19", "08. Okt 19", "3 juil. 2020"],
            "Dernier": ["1,5", "2,25", "3"],
            "Vol.": ["175.64K", "1,5M", "7"],
        }
    )
    frame = hpfin.read_bars(table).to_frame()
    assert frame.date.dt.strftime("%y%m%d").tolist() == ["190821", "191008", "200703"]
    np.testing.assert_allclose(frame[["close", "volume"]].T, [[1.5, 2.25, 3], [175_640, 1.5e6, 7]])


def test_a_wild_bar_is_listed():
    frame = FRAME.copy()
    frame.loc[9, PRICES] *= 1000
    assert [jump["date"] for jump in hpfin.read_bars(frame).check["extreme_jumps"]] == [
        "2020-01-14",
        "2020-01-15",
    ]


def test_a_universe_of_todays_members_is_survivors_only():
    spans = [("AAPL", "2020-01-01", "9999-12-31"), ("BRK.B", "2020-01-01", None)]
    assert not hpfin.read_bars(FRAME[:180]).check["survivors_only"]
    check = hpfin.read_bars(FRAME[:180], universe=spans).check
    assert (check["survivors_only"], check["member_bars"]) == (True, 140)
    refused("symbols='A,B'", FRAME, universe=["AAPL"])
    assert len(hpfin.read_bars(FRAME, end=2020)) == len(FRAME)


def test_a_spreadsheet_that_took_decimals_for_thousands():
    close = CLOSES.close.round(3)
    damaged = close.where(close == close.round(2), 1000 * close)
    refused("thousandfold", CLOSES.assign(close=damaged))


def test_naming_the_adjusted_close_as_the_close_still_adjusts_the_rest():
    plain = FRAME.assign(**{name: 2 * FRAME[name] for name in PRICES}, adj_close=FRAME.close)
    assert_same_bars(hpfin.read_bars(plain, columns={"close": "adj_close"}), FRAME)


def test_lost_decimals_in_the_last_of_many_symbols():
    frame = panels.complete(30, 1000)[["date", "symbol", "close"]].round({"close": 3})
    sound = (frame.close == frame.close.round(2)) | (frame.symbol != "S29")
    refused(
        "row 290.*thousandfold", frame.assign(close=frame.close.where(sound, 1000 * frame.close))
    )


def test_a_column_of_members_is_never_ignored():
    stacked = FRAME.assign(inside=FRAME.close > 50).pivot(index="date", columns="symbol")
    for table in (WIDE, stacked):
        refused("must be a file of spans", table, universe="inside")


def test_two_exports_of_the_same_days_are_not_intraday_bars():
    def twice(hours):
        return pd.concat([FRAME, FRAME.assign(date=FRAME.date + pd.Timedelta(hours=hours))])

    refused("two exports", twice(16))
    assert_same_bars(hpfin.read_bars(twice(12)), twice(12))
