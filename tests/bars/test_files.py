"""One panel, saved in every way, gives the same bars; a broken file gives a message."""

import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

import hpfin
from tests import panels
from tests.panels import PRICES, assert_same_bars

FRAME = panels.ragged(5, 40).replace({"symbol": {"S01": "Nestlé"}})
FRAME[PRICES] = (30 * FRAME[PRICES]).round(2)
TEXT = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = TEXT.splitlines()


def spelled(number, sep=",", **more):
    cells = {name: FRAME[name].map(number) for name in [*PRICES, "volume"]}
    return FRAME.assign(**cells).to_csv(index=False, sep=sep, **more)


def read(tmp_path, content, name="bars.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return hpfin.read_bars(tmp_path / name, **options)


SAVED = {
    "plain": TEXT,
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16 with tabs": TEXT.replace(",", "\t").encode("utf-16"),
    "cp1252": TEXT.encode("cp1252"),
    "accents apart": TEXT.replace("é", "e\u0301", 5),
    "pipes": TEXT.replace(",", "|"),
    "semicolons": TEXT.replace(",", ";"),
    "padded": TEXT.replace(",", " , "),
    "quoted": FRAME.to_csv(index=False, quoting=1),
    "with a row index": FRAME.to_csv(),
    "german": spelled(
        lambda x: f"{x:,.2f}".translate({44: 46, 46: 44}), ";", date_format="%d.%m.%Y"
    ),
    "dollars": spelled("${:,.2f}".format, date_format="%m/%d/%Y"),
    "capitals and units": "\n".join(["DATE,Ticker,Open ($),HIGH,Low ,Close (USD),Vol.", *LINES]),
    "chinese": "\n".join(["交易日期,股票代码,开盘价,最高价,最低价,收盘价,成交量", *LINES]).encode(
        "gb18030"
    ),
    "title": 'Prices "as of" today\nExported:,2024-01-31\n\n' + TEXT,
    "group names": "Key,,Prices,,,,Activity\n" + TEXT,
    "units": "\n".join([HEADER, "day,,USD,USD,USD,USD,shares", *LINES]),
    "footer": TEXT + "\nTotal,,1,2,3,4,5\nSource: a vendor, 2024\n",
    "empty rows": "\n".join([HEADER, *LINES[:9], "", "  ", ",,,,,,", *LINES[9:], ",,,,,,"]),
    "two files joined": "\n".join([HEADER, *LINES[:60], HEADER, *LINES[50:]]),
    "trailing separator on rows": "\n".join([HEADER, *(line + "," for line in LINES)]),
    "notes with line breaks": FRAME.assign(note="one,\ntwo").to_csv(index=False),
    "shuffled": FRAME.sample(frac=1, random_state=0).iloc[:, ::-1].to_csv(index=False),
    "a stray spelling": TEXT.replace("S00", "s00", 1),
    "no header": FRAME[["symbol", "date", *PRICES, "volume"]].to_csv(index=False, header=False),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_file_gives_the_clean_bars(tmp_path, way):
    assert_same_bars(read(tmp_path, SAVED[way]), FRAME)


@pytest.mark.parametrize(
    "name", ["a.csv.gz", "a.csv.bz2", "a.csv.xz", "a.csv.zip", "a.parquet", "a.feather", "a.xlsx"]
)
def test_formats(tmp_path, name):
    kind = {"xlsx": "excel"}.get(name.split(".")[1], name.split(".")[1])
    getattr(FRAME, f"to_{kind}")(tmp_path / name)
    assert_same_bars(hpfin.read_bars(tmp_path / name), FRAME)

    whole = (tmp_path / name).read_bytes()
    with pytest.raises(hpfin.InputError, match=r"cut\..*cut short or damaged"):
        read(tmp_path, whole[: len(whole) // 2], f"cut{name[1:]}")


def test_symbols_stay_text(tmp_path):
    names = {"S00": "NA", "Nestlé": "NaN", "S02": "TRUE", "S03": "000001", "S04": "null"}
    frame = FRAME.replace({"symbol": names})
    assert_same_bars(read(tmp_path, frame.to_csv(index=False)), frame)


def test_a_decimal_after_30000_whole_prices_and_an_accent_after_them(tmp_path):
    days = pd.date_range("1900-01-01", periods=30_000).strftime("%Y-%m-%d")
    text = (
        "date,symbol,close\n"
        + "".join(f"{day},A,10\n" for day in days)
        + "2020-01-02,Nestlé,10.6\n"
    )
    bars = read(tmp_path, text.encode("cp1252"))
    assert (bars.symbols[-1], bars.prices["close"][-1]) == ("Nestlé", 10.6)


def test_options_settle_what_cannot_be_known(tmp_path):
    text = "When;Who;Settle\n01/02/2020;A;1.500\n03/02/2020;A;1.600\n"
    options = {}
    for message, remedy in [
        (
            "no close column among 'When', 'Who', 'Settle'",
            {"columns": "date=When,symbol=1,close=settle"},
        ),
        ("date_format=", {"date_format": "%d/%m/%Y"}),
        ("decimal=", {"decimal": ","}),
    ]:
        with pytest.raises(hpfin.InputError, match=message):
            read(tmp_path, text, **options)
        options |= remedy
    expected = {
        "date": pd.to_datetime(["2020-02-01", "2020-02-03"]),
        "symbol": "A",
        "close": [1500, 1600],
    }
    assert_same_bars(read(tmp_path, text, **options), pd.DataFrame(expected))


BROKEN = {
    "it is empty": "",
    "header and no rows": HEADER + "\n",
    "not a table": np.random.default_rng(0).bytes(5000),
    r"line \d+ has 4 cells.*cut short": TEXT[:-25],
    r"line \d+ has 1 cells.*cut short": TEXT + "2020-0",
    "line 3 has 8 cells.*without quotes": "\n".join(
        [HEADER, LINES[0], LINES[1] + ",5", *LINES[2:]]
    ),
    "line 4 opens a quote": "\n".join(
        [HEADER, *LINES[:2], LINES[2].replace(",", ',"', 1), *LINES[3:]]
    ),
    "line 5, column 'open': 'about 3' is not a number": (
        f"title\n{HEADER}\n{LINES[0]}\n\n2021-01-04,A,about 3,1,1,1,1\n"
    ),
    "line 3, column 'date': '2021-02-30' is not a date": (
        f"{HEADER}\n{LINES[0]}\n2021-02-30,A,1,1,1,1,1\n"
    ),
    "'S00' has two different bars on 2020-01-01: .*line 2, but .*line 3": (
        f"{HEADER}\n2020-01-01,S00,1,1,1,1,1\n2020-01-01,S00,1,1,1,2,1\n"
    ),
    "line 2 opens a quote": "\n".join([HEADER + ",note", LINES[0] + ',"a', LINES[1] + ",b"]),
    "no close column": FRAME.drop(columns="close").to_csv(index=False),
    "no date column": FRAME.drop(columns="date").to_csv(index=False),
    "columns='symbol=NAME'": FRAME.drop(columns="symbol").to_csv(index=False),
    "2 columns are called 'close'": FRAME.assign(c=1)
    .rename(columns={"c": "close"})
    .to_csv(index=False),
    "not date, open, high, low, close": FRAME[["date", "low", "high", "open", "close"]].to_csv(
        index=False, header=False
    ),
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_file_gets_its_cause(tmp_path, message):
    with pytest.raises(hpfin.InputError, match=message) as raised:
        read(tmp_path, BROKEN[message])
    assert "bars.csv" in str(raised.value)


@pytest.mark.parametrize("seed", range(5))
def test_damage_never_gives_a_traceback(tmp_path, seed):
    rng, outcomes = np.random.default_rng(seed), set()
    wide = FRAME.pivot(index="date", columns="symbol")
    for text in [
        TEXT,
        SAVED["german"],
        SAVED["no header"],
        wide.to_csv(),
        wide.close.to_csv(),
    ] * 12:
        data = bytearray(text.encode()[: int(10 ** rng.uniform(0.5, 4))])
        for place in rng.integers(0, min(len(data), 300), rng.integers(4)):
            data[place] = rng.choice(list(b'\0\n\r",;- 9a\xff'))
        try:
            outcomes.add(type(read(tmp_path, bytes(data))))
        except hpfin.InputError as error:
            outcomes.add(type(error))
    assert hpfin.InputError in outcomes <= {hpfin.InputError, hpfin.Bars}


def save_by_symbol(folder, name="{}.csv", change=lambda text, symbol: text):
    for symbol, bars in FRAME.groupby("symbol"):
        path = folder / name.format(symbol)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(change(bars.drop(columns="symbol").to_csv(index=False), symbol).encode())


@pytest.mark.parametrize(
    "name",
    [
        "{}.csv",
        "HistoricalData_{} (1).CSV",
        "{}-1d-2020-01.txt",
        "{}_2020.csv",
        "{}/daily.csv",
        "symbol={}/0.csv",
    ],
)
def test_one_file_a_symbol(tmp_path, name):
    save_by_symbol(tmp_path, name)
    (tmp_path / "README.txt").write_text("Not data")
    assert_same_bars(hpfin.read_bars(tmp_path), FRAME)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\n\n", 3),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text.rstrip(),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text + "The end\n",
    ],
)
@pytest.mark.parametrize("odd", ["Nestlé", "S02"])
def test_one_odd_file_among_many_keeps_every_row_with_its_symbol(tmp_path, change, odd):
    save_by_symbol(tmp_path, change=lambda text, symbol: change(text) if symbol == odd else text)
    assert_same_bars(hpfin.read_bars(str(tmp_path / "*.csv")), FRAME)


def test_faults_and_empty_files_in_a_folder_are_named(tmp_path):
    save_by_symbol(tmp_path)
    with (tmp_path / "S03.csv").open("a") as file:
        file.write("2021-01-04,1,1,1,one,1\n")
    line = (FRAME.symbol == "S03").sum() + 2
    with pytest.raises(hpfin.InputError, match=f"S03.csv, line {line}, column 'close'"):
        hpfin.read_bars(tmp_path)
    (tmp_path / "S03.csv").write_text("")
    assert hpfin.read_bars(tmp_path).check["empty_files"] == [str(tmp_path / "S03.csv")]
    (tmp_path / "S03.csv").write_text("date,close\n2020-01-02,5\n")
    with pytest.raises(hpfin.InputError, match=r"S03.csv: there is no open column.*fields="):
        hpfin.read_bars(tmp_path)
    assert len(hpfin.read_bars(tmp_path, fields="close").symbols) == 5


@pytest.mark.parametrize("dated", [True, False])
def test_one_file_a_day(tmp_path, dated):
    for date, bars in FRAME.groupby("date"):
        text = bars.drop(columns=[] if dated else "date").to_csv(
            index=False, date_format="%d/%m/%Y"
        )
        (tmp_path / f"eod_{date:%Y%m%d}.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert_same_bars(hpfin.read_bars(tmp_path), FRAME)


def test_archives_workbooks_and_partitions_of_many_tables(tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "all.zip", "w") as archive,
        pd.ExcelWriter(tmp_path / "all.xlsx") as book,
    ):
        pd.DataFrame({"Notes": ["none"], "By": ["us"]}).to_excel(book, sheet_name="About")
        for symbol, bars in FRAME.set_index("symbol").groupby("symbol"):
            archive.writestr(
                f"us/{symbol}.csv.xz", lzma.compress(bars.to_csv(index=False).encode())
            )
            bars.to_excel(book, sheet_name=symbol, index=False, startrow=2, startcol=1)
    FRAME.to_parquet(tmp_path / "parts", partition_cols=["symbol"], index=False)
    for name in ("all.zip", "all.xlsx", "parts"):
        assert_same_bars(hpfin.read_bars(tmp_path / name), FRAME)


@pytest.mark.parametrize("source", ["absent.csv", "*.none", "", [], 5])
def test_nothing_to_read(source):
    with pytest.raises(hpfin.InputError, match=r"no such file|no table|Cannot read"):
        hpfin.read_bars(source)


def test_real_vendors_files_against_a_parser_for_each(shared):
    for expected in pd.read_csv(shared / "oracles/vendor_bars.csv").itertuples(index=False):
        bars = hpfin.read_bars(shared / "data/vendor-bars" / expected.folder)
        frame = bars.to_frame()
        closes = frame.groupby("symbol").close
        ratios = (frame.close / frame.open, frame.high / frame.low, closes.last() / closes.first())
        found = [bars.check[key] for key in ("symbols", "bars", "first_date", "last_date")]
        assert (expected.folder, *found) == expected[:5]
        np.testing.assert_allclose(
            [np.log(r).sum() for r in ratios], expected[5:], rtol=0, atol=1e-5
        )
        splits = [(split["symbol"], split["date"]) for split in bars.check["suspected_splits"]]
        bonus_issues = [
            ("INFY", "2018-09-04"),
            ("M&M", "2017-12-21"),
            ("RELIANCE", "2017-09-07"),
            ("TCS", "2018-05-31"),
        ]
        assert splits == (bonus_issues if expected.folder == "nse-bhavcopy" else [])
