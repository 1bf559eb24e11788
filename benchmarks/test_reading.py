"""From files to ``Bars``."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import hpfin
from benchmarks.conftest import timed


@pytest.fixture(scope="module")
def table():
    frame = (
        hpfin.simulate_market(5000, 2000, ragged=0, missing=0)
        .to_frame()
        .round({"open": 4, "high": 4, "low": 4, "close": 4})
    )
    table = pa.Table.from_pandas(frame.astype({"volume": "int64"}), preserve_index=False)
    return table.set_column(0, "date", table["date"].cast(pa.date32())).replace_schema_metadata()


def write_csv(table, path):
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))


def in_order(table, order):
    return table.sort_by("date") if order == "by date" else table


@pytest.mark.parametrize("order", ["by symbol", "by date"])
def test_csv_of_ten_million_rows(measure, report, table, tmp_path, order):
    write_csv(in_order(table, order), path := tmp_path / "bars.csv")
    seconds, bars = measure(lambda: hpfin.read_bars(path), rounds=3)
    peer, frame = timed(
        lambda: pd.read_csv(path, parse_dates=["date"]).sort_values(["symbol", "date"]), 2
    )
    np.testing.assert_allclose(bars.prices["close"], frame.close, rtol=1e-14)
    report("seconds", seconds)
    report("times as fast as pandas", peer / seconds, "2 or more")
    report(
        "time / bare pyarrow",
        seconds / timed(lambda: pyarrow.csv.read_csv(path), 4)[0],
        "2 or less",
    )
    path.unlink()


@pytest.mark.parametrize("order", ["by symbol", "by date"])
def test_parquet_of_ten_million_rows(measure, report, table, tmp_path, order):
    pq.write_table(in_order(table, order), path := tmp_path / "bars.parquet")
    seconds, bars = measure(lambda: hpfin.read_bars(path), rounds=5)
    np.testing.assert_array_equal(bars.prices["close"], table["close"])
    report("seconds", seconds)
    report("time / bare pyarrow", seconds / timed(lambda: pq.read_table(path), 6)[0], "3 or less")
    path.unlink()


@pytest.mark.parametrize("rows", [250, 2000])
def test_5000_files(measure, report, table, tmp_path, rows):
    for first in range(0, len(table), 2000):
        own = table.slice(first, rows)
        write_csv(own.drop_columns("symbol"), tmp_path / f"{own['symbol'][0]}.csv")
    paths = sorted(tmp_path.iterdir())
    seconds, bars = measure(lambda: hpfin.read_bars(tmp_path), rounds=3)
    peer, frame = timed(
        lambda: pd.concat({path.stem: pd.read_csv(path, parse_dates=["date"]) for path in paths}), 2
    )
    np.testing.assert_allclose(bars.prices["close"], frame.close, rtol=1e-14)
    report("seconds", seconds)
    report("times as fast as a pandas loop", peer / seconds, "3 or more")
    for path in paths:
        path.unlink()
