import numpy as np
import pandas as pd
import pytest

import hpfin
from hpfin.bars import as_of, place
from tests import panels

FRAME = panels.ragged(6, 40).replace({"symbol": {"S00": "NA", "S01": "000001"}})
BARS, TABLE = hpfin.read_bars(FRAME), panels.keyed(FRAME, 2).round(4)
LONG = TABLE.reset_index()


def same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_index_type=False, check_names=False)


@pytest.mark.parametrize(
    "shape",
    [
        lambda: TABLE.swaplevel().sample(frac=1, random_state=0),
        lambda: pd.concat([LONG, LONG[:5]]),
        lambda: LONG.rename(columns={"date": "Trade Date", "symbol": "TICKER"}).assign(name="Acme"),
        lambda: LONG.assign(date=LONG.date.dt.strftime("%Y%m%d").astype(int)),
        lambda: LONG.assign(date=LONG.date.astype(str)).set_index(["date", "symbol"]),
        lambda: hpfin.Features(TABLE.to_numpy(), TABLE.index, TABLE.columns),
        lambda: TABLE.astype("Float64"),
    ],
)
def test_frames_of_any_shape(shape):
    same(hpfin.read_table(shape()), TABLE)


def test_files_as_people_save_them(tmp_path):
    text = LONG.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y")
    (tmp_path / "a.csv").write_text(f"My signals\n\n{text}\n;;;;\n", "utf-16")
    TABLE.to_parquet(tmp_path / "b.parquet")
    TABLE.rename_axis([None, None]).to_csv(tmp_path / "c.csv")
    LONG.to_excel(tmp_path / "d.xlsx", index=False)
    for path in tmp_path.iterdir():
        same(hpfin.read_table(path), TABLE)
    TABLE.x0.unstack().to_csv(tmp_path / "x0.csv")
    same(hpfin.read_table(tmp_path / "x0.csv"), TABLE[["x0"]])


def test_case_does_not_matter(tmp_path):
    (tmp_path / "a.csv").write_text("symbol,style\ns02,Tech\ns03,TECH\n")
    table = hpfin.read_table(tmp_path / "a.csv")
    assert table["style"].nunique() == 1
    assert set(BARS.to_frame().symbol[as_of("it", table, BARS, None) >= 0]) == {"S02", "S03"}


def test_text_and_sector_codes_are_categories(tmp_path):
    (tmp_path / "a.csv").write_text(
        "symbol,sector,style,size,big\nNA,10,a,1.5,true\nB,20,,2,false\n"
    )
    table = hpfin.read_table(tmp_path / "a.csv")
    assert table.dtypes.astype(str).tolist() == ["category", "category", "float64", "float64"]
    assert (table.index.tolist(), table.big.tolist()) == (["NA", "B"], [1, 0])


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (
            pd.concat([LONG, LONG[:1].assign(x0=9)]).drop(columns="x1"),
            "two different rows on 2020-01",
        ),
        (TABLE, "one column of numbers"),
        (
            TABLE.x0.rename("{}.US".format, level="symbol"),
            "Spell them alike",
        ),
        (TABLE.x0.rename(lambda day: day + pd.Timedelta(days=999), level="date"), "falls on a bar"),
        (pd.Series({"NA": 1.0}), "must have dates"),
        (
            LONG.drop(columns="date").assign(symbol=range(len(LONG))).x0.to_frame(),
            "must have a header",
        ),
    ],
)
def test_unusable_scores(scores, message):
    with pytest.raises(hpfin.InputError, match=message):
        hpfin.evaluate(scores, BARS)


@pytest.mark.parametrize(
    "dates",
    [
        ["2020-03", "2020-06"],
        [202003, 202006],
        ["2020Q1", "2020 q2"],
        pd.period_range("2020Q1", periods=2, freq="Q"),
    ],
)
def test_a_month_or_quarter_counts_from_its_end(dates):
    frame = pd.DataFrame({"date": dates, "symbol": "A", "x": [1.0, 2.0]})
    for shape in (frame, frame.set_index(["date", "symbol"])):
        assert hpfin.read_table(shape).index.levels[0].strftime("%m-%d").tolist() == [
            "03-31",
            "06-30",
        ]


def test_an_announcements_time_counts(tmp_path):
    (tmp_path / "a.csv").write_text(
        "ticker,end,filed,time,eps\nA,2019-12-31,2020-01-20,16:30,1\nA,2018-12-31,2020-01-20,16:30,2\n"
    )
    assert (
        hpfin.read_table(tmp_path / "a.csv").known.astype(str).tolist()
        == ["2020-01-20 16:30:00"] * 2
    )


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (LONG.assign(earnings_date=LONG.date), "'earnings_date', whose meaning is unclear"),
        (TABLE.assign(when=BARS.dates[0]), "'when', whose meaning is unclear"),
        (LONG.rename(columns={"date": "period_end"}), "known only later"),
        (TABLE.rename_axis(["period", "symbol"]), "known only later"),
    ],
)
def test_dates_that_could_hide_later_knowledge_are_refused(frame, message):
    with pytest.raises(hpfin.InputError, match=message):
        hpfin.read_table(frame)


def test_tickers_like_headers_and_codes_like_numbers(tmp_path):
    wide = pd.DataFrame(1.5, BARS.dates[:3].rename(None), ["A", "DAY", "SID", "RDQ"])
    wide.to_csv(tmp_path / "mom_2020-01-03.csv")
    assert hpfin.read_table(tmp_path / "mom_2020-01-03.csv").mom.unstack().shape == (3, 4)
    assert len(hpfin.read_table(wide)) == 12
    coded = pd.DataFrame(
        {"date": BARS.dates[30], "symbol": [1, 600000]} | dict.fromkeys("abcdefgh", 1.0)
    )
    table = hpfin.read_table(coded.assign(sw=pd.Categorical([801010, 801020])))
    assert (table.shape, table.sw.dtype) == ((2, 9), "category")
    rows = as_of("features", table, BARS, np.inf)
    assert set(BARS.to_frame().symbol[rows == 0]) == {"000001"}


@pytest.mark.parametrize("max_age", [None, 3])
def test_slow_data_joins_from_when_it_was_available(max_age):
    rng, rows = np.random.default_rng(0), LONG.sample(40, random_state=0).sort_values("date")
    rows["available"] = rows.date + pd.to_timedelta(rng.integers(0, 9 * 24, 40), "h")
    table = hpfin.read_table(rows)
    found = np.append(table.x0, np.nan)[as_of("features", table, BARS, max_age)]
    expected = []
    for date, symbol in BARS.to_frame()[["date", "symbol"]].to_numpy():
        own = rows[(rows.symbol == symbol) & (rows.available <= date)].tail(1)
        age = ((BARS.dates >= own.available.max()) & (BARS.dates < date)).sum()
        expected.append(own.x0.max() if age <= (max_age or age) else np.nan)
    np.testing.assert_array_equal(found, expected)


def test_slow_data_without_a_date_of_availability_is_refused():
    with pytest.raises(hpfin.InputError, match="Add a column 'available'"):
        as_of("features", hpfin.read_table(TABLE.loc[BARS.dates[::10]]), BARS, None)


@pytest.mark.parametrize(
    ("calendar", "given", "expected"),
    [
        (["01-03", "01-06", "01-07"], ["01-02", "01-04", "01-06"], [1]),
        (["01-03", "01-06", "01-07"], ["01-03 16:30"], [1]),
        (["01-03 10:00", "01-03 16:00", "01-06 10:00"], ["01-03"], [1]),
        (["01-03 10:00", "01-03 16:00", "01-06 10:00"], ["01-02 11:00", "01-03 00:00"], [1]),
    ],
)
def test_a_row_never_lands_on_an_earlier_bar(calendar, given, expected):
    def keyed(stamps, **values):
        dates = pd.to_datetime([f"2020-{stamp}" for stamp in stamps], format="ISO8601")
        return pd.DataFrame({"date": dates, "symbol": "A", **values})

    table = hpfin.read_table(keyed(given, score=range(len(given))))
    placed = place(
        "scores", table, hpfin.read_bars(keyed(calendar, close=1.0)), np.ones(len(given), bool)
    )
    assert placed.bars.tolist() == expected
    assert table.score.to_numpy()[placed.rows].tolist() == [len(given) - 1]
