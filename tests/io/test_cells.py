import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from hpfin import InputError
from hpfin.io.dates import NO_DATE, parse_clocks, parse_dates
from hpfin.io.numbers import decimal_mark, parse_numbers

DAYS = pd.date_range("2019-12-25", periods=500)


def numbers(cells, doubt_points=False):
    mark = decimal_mark([pa.chunked_array([cells])], doubt_points=doubt_points)
    return parse_numbers(pa.array(cells), mark)[0].to_pylist()


def dates(cells, date_format=None):
    return pd.DatetimeIndex(parse_dates(pa.array(cells), date_format).wall.view("datetime64[ns]"))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,234", "12,34,567.5"], [1234.5, 1234, 1234567.5]),
        (["1.234,5", "1.234", "0,5"], [1234.5, 1234, 0.5]),
        (["1\xa0234,5", "1'234", "2 000"], [1234.5, 1234, 2000]),
        (["$1.5", " HK$2 ", "3.5 €", "£4", "5元", "-$6"], [1.5, 2, 3.5, 4, 5, -6]),
        (["1.5K", "2m", "3 B", "4万", "5%"], [1500, 2e6, 3e9, 4e4, 0.05]),
        (
            ["(1.5)", "2-", "\N{MINUS SIGN}3", "+4", "1E+2", "\uff11\uff12"],
            [-1.5, -2, -3, 4, 100, 12],
        ),
        (["", "NA", "n/a", "null", "#N/A", "-", "$ -", "1"], [None] * 7 + [1]),
        (["0,123"], [0.123]),
        (["1,234,567"], [1234567]),
    ],
)
def test_numbers(cells, expected):
    assert numbers(cells) == expected


def test_other_text_is_marked_and_never_half_read():
    cells = ["about 12", "12 or 13", "1,23.4", "1.2.3", "0x10", "1-2", "", "1.5"]
    values, unread = parse_numbers(pa.array(cells), ".")
    assert values.to_pylist() == [None] * 7 + [1.5]
    assert unread.to_pylist() == [True] * 6 + [False] * 2


def test_a_mark_that_could_be_either_is_refused_unless_any_cell_shows_it():
    with pytest.raises(InputError, match=r"'1,234'.*decimal="):
        numbers(["1,234", "987"])
    with pytest.raises(InputError, match="decimal="):
        numbers(["1.234", "987"], doubt_points=True)
    assert numbers(["1.234"]) == [1.234]
    assert numbers(["1,234"] * 5000 + ["1,5"])[0] == 1.234


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y.%m.%d",
        "%Y%m%d",
        "%Y年%m月%d日",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%m/%d/%y",
        "%d-%m-%y",
        "%d-%b-%Y",
        "%d%b%Y",
        "%d-%b-%y",
        "%b %d, %Y",
        "%d %B %Y",
        "%A, %B %d, %Y",
        "%Y-%m-%dT00:00:00.000",
        "%m/%d/%Y 12:00 AM",
        "%Y%m%d000000",
        "%Y%m%d 000000",
        " %Y-%b-%d ",
    ],
)
def test_date_spellings(spelling):
    assert list(dates(DAYS.strftime(spelling).tolist())) == list(DAYS)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("kind", [int, str, float])
def test_epochs(unit, kind):
    days = pd.date_range("1962-01-02", "2024-01-01", freq="30D")
    counts = days.as_unit(unit).to_numpy().view(np.int64).tolist()
    assert list(dates(list(map(kind, counts)))) == list(days)


def test_an_epoch_unit_that_changes_and_spreadsheet_serials():
    assert list(dates(["1735603200000", "1735689600000000"])) == list(
        pd.date_range("2024-12-31", periods=2)
    )
    assert list(dates(["43831", "43832.5"])) == [
        pd.Timestamp("2020-01-01"),
        pd.Timestamp("2020-01-02 12:00"),
    ]


def test_neighbouring_nanoseconds_survive_beside_a_blank():
    stamps = parse_dates(pa.array(["1704187800123456789", "", "1704187800123456790"]), None)
    assert stamps.wall.tolist() == [1704187800123456789, NO_DATE, 1704187800123456790]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2020", "03/04/2020"], "day or the month first.*date_format='%d/%m/%Y'"),
        (["13/02/2020", "02/13/2020"], "some dates have the day first"),
        (DAYS.strftime("%y/%m/%d").tolist(), "year first"),
        (["21915", "21916"], "date_format='excel'"),
        (["1.70407E+12"], "spreadsheet has rounded"),
    ],
)
def test_ambiguous_dates_are_never_guessed(cells, message):
    with pytest.raises(InputError, match=message):
        dates(cells)


def test_impossible_dates_do_not_roll_over():
    assert (
        dates(["2021-02-29", "2021-13-01", "2021-01-01 25:00", "9999-12-31", "soon"]).isna().all()
    )
    assert dates(["31/02/2021", "01/02/2021"], "%d/%m/%Y").isna().tolist() == [True, False]
    assert dates(["20200102", "20200103", "202001044"]).isna().tolist() == [False, False, True]


@pytest.mark.parametrize(
    "cells", [["9:30", "4:05 PM"], ["093000", "160500"], [930, 1605], [93000, 160500]]
)
def test_clocks(cells):
    assert (parse_clocks(pa.array(cells)) // (60 * 10**9)).tolist() == [570, 965]
