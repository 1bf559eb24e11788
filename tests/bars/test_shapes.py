"""Panels in memory and on disk, in each usual shape and with each kind of time."""

import pandas as pd
import pyarrow as pa
import pytest

import hpfin
from tests import panels
from tests.panels import assert_same_bars

# Tickers that are also the names of columns
FRAME = panels.ragged(6, 40).replace(
    {"symbol": {"S00": "LOW", "S01": "OPEN", "S02": "C", "S03": "DAY"}}
)
STACKED = (
    FRAME.rename(columns=lambda name: name.title())
    .pivot(index="Date", columns="Symbol")
    .rename_axis(columns=["Price", "Ticker"])
)
CLOSES = FRAME.pivot(index="date", columns="symbol", values="close")

FRAMES = {
    "columns": FRAME,
    "by date and symbol": FRAME.set_index(["date", "symbol"]).sort_index(),
    "by symbol and date": FRAME.set_index(["symbol", "date"]),
    "unnamed levels": FRAME.set_index(["symbol", "date"]).rename_axis([None, None]),
    "dates as the index": FRAME.set_index("date").rename_axis(None),
    "fields over symbols": STACKED,
    "symbols over fields": STACKED.swaplevel(axis=1).sort_index(axis=1),
    "unnamed stack": STACKED.rename_axis(index=None, columns=[None, None]),
}


@pytest.mark.parametrize("shape", FRAMES)
@pytest.mark.parametrize("form", ["frame", "csv", "parquet", "xlsx"])
def test_shapes(tmp_path, shape, form):
    source = FRAMES[shape]
    if form != "frame":
        options = {"merge_cells": source.columns.nlevels > 1} if form == "xlsx" else {}
        getattr(source, f"to_{form.replace('xlsx', 'excel')}")(
            source := tmp_path / f"bars.{form}", **options
        )
    assert_same_bars(hpfin.read_bars(source), FRAME)


@pytest.mark.parametrize(
    "closes", [CLOSES, CLOSES.reset_index(), CLOSES.rename_axis(None), CLOSES.stack().rename(None)]
)
def test_closes_alone(tmp_path, closes):
    assert_same_bars(hpfin.read_bars(closes), FRAME[["date", "symbol", "close"]])
    if closes.ndim == 2:
        closes.to_csv(tmp_path / "closes.csv")
        assert_same_bars(
            hpfin.read_bars(tmp_path / "closes.csv"), FRAME[["date", "symbol", "close"]]
        )


def test_a_wide_table_of_returns_is_refused():
    with pytest.raises(hpfin.InputError, match="like returns"):
        hpfin.read_bars(CLOSES.diff())


def test_other_libraries_and_types():
    import polars

    table = pa.table(FRAME)
    odd_types = FRAME.astype({"symbol": "category", "close": "Float64", "open": object, "low": str})
    sources = [
        table,
        polars.from_arrow(table),
        polars.from_arrow(table).cast({"symbol": polars.Categorical, "date": polars.Date}),
        odd_types.assign(date=FRAME.date.dt.date),
        FRAME.assign(date=FRAME.date.dt.to_period("D")),
        FRAME.assign(date=FRAME.date.dt.strftime("%Y%m%d").astype(int)),
        STACKED.reset_index(),
        [FRAME[:50], table[50:]],
        {symbol: bars.drop(columns="symbol") for symbol, bars in FRAME.groupby("symbol")},
    ]
    for source in sources:
        assert_same_bars(hpfin.read_bars(source), FRAME)


def test_the_users_frame_is_neither_changed_nor_shared():
    frame = FRAME.copy()
    bars = hpfin.read_bars(frame)
    pd.testing.assert_frame_equal(frame, FRAME)
    frame.loc[:, "close"] = 1.0
    assert_same_bars(bars, FRAME)
    with pytest.raises(ValueError, match="read-only"):
        bars.prices["close"][0] = 1


def test_selecting_symbols_and_dates():
    bars = hpfin.read_bars(FRAME, symbols=["LOW", "C"], start="2020-01-06", end="2020-01")
    kept = FRAME.symbol.isin(["LOW", "C"]) & FRAME.date.between("2020-01-06", "2020-01-31")
    assert_same_bars(bars, FRAME[kept])
    assert bars.check["rows_dropped"] == {"not selected": (~kept).sum()}
    for options, message in [
        ({"symbols": "LOW,HIGH"}, "no symbol 'HIGH'"),
        ({"start": "01/02/2020"}, "start must be a date"),
        ({"start": "2021-01-01"}, "no bars are selected"),
    ]:
        with pytest.raises(hpfin.InputError, match=message):
            hpfin.read_bars(FRAME, **options)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Los_Angeles"])
@pytest.mark.parametrize("hour", [0, 23])
def test_a_daily_bar_keeps_its_local_date(tmp_path, zone, hour):
    frame = panels.complete(2, 100)
    zoned = frame.assign(date=(frame.date + pd.Timedelta(hours=hour)).dt.tz_localize(zone))
    zoned.to_csv(tmp_path / "bars.csv")
    assert_same_bars(hpfin.read_bars(zoned), frame)
    assert_same_bars(hpfin.read_bars(tmp_path / "bars.csv"), frame)
    epochs = zoned.assign(date=zoned.date.dt.as_unit("s").astype("int64"))
    assert_same_bars(hpfin.read_bars(epochs, timezone=zone), frame)


def test_intraday_bars_keep_their_times(tmp_path):
    frame = panels.complete(2, 30).assign(
        date=[*pd.date_range("2024-11-02 20:00", periods=30, freq="30min")] * 2
    )
    assert_same_bars(hpfin.read_bars(frame), frame)
    frame.assign(date=frame.date.dt.date, time=frame.date.dt.time).to_csv(tmp_path / "apart.csv")
    assert_same_bars(hpfin.read_bars(tmp_path / "apart.csv"), frame)
    assert len(hpfin.read_bars(frame, end="2024-11-02")) == 16

    # New York's clocks go back here, so 01:00 comes twice.
    zoned = frame.assign(date=frame.date.dt.tz_localize("UTC").dt.tz_convert("America/New_York"))
    zoned.to_csv(tmp_path / "zoned.csv")
    assert_same_bars(hpfin.read_bars(zoned), zoned)
    assert_same_bars(hpfin.read_bars(tmp_path / "zoned.csv", timezone="America/New_York"), zoned)
    with pytest.raises(hpfin.InputError, match="no zone"):
        hpfin.read_bars([frame, zoned])
