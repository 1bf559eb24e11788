import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hpfin
from hpfin.portfolio import read_factors
from tests import panels

FRAME = panels.complete(8, 900)
DAYS = pd.bdate_range("2019-01-01", "2024-12-31", name="date")
NAMES = ["Mkt-RF", "SMB", "HML", "RMW", "CMA", "RF", "Mom"]
DAILY = pd.DataFrame(np.random.default_rng(0).standard_normal((len(DAYS), 7)), DAYS, NAMES).round(2)
DAILY["RF"] = 0.01


def publish(path, table, spelling):
    rows = [
        f"{date:{spelling}}," + ",".join(f"{v:9.4f}" for v in row) for date, row in table.iterrows()
    ]
    header = "," + ",".join(f"{name}   " for name in table)
    annual = [" Annual Factors: January-December ", header, "  2020" + ",  12.59" * table.shape[1]]
    prose = ["This file holds a factor, from NYSE, AMEX, and NASDAQ", "Mom is the average", ""]
    path.write_text("\r\n".join([*prose, header, *rows, "", *annual, "", "Copyright 2026", ""]))
    return path


@pytest.mark.parametrize("monthly", [False, True])
@pytest.mark.parametrize("short", [False, True])
def test_alpha_is_a_regressions_intercept(tmp_path, monthly, short):
    def periods(returns):
        return (1 + returns).resample("MS").prod() - 1 if monthly else returns

    table, spelling = (100 * periods(DAILY / 100)).round(4), "%Y%m" if monthly else "%Y%m%d"
    files = [
        publish(tmp_path / "five.csv", table[NAMES[:6]], spelling),
        publish(tmp_path / "momentum.csv", table[["Mom"]], spelling),
    ]
    assert_allclose(read_factors(files), table / 100)
    book = hpfin.backtest(panels.keyed(FRAME), FRAME, short=short, factors=files)
    ours = periods(book.returns).iloc[1 : -1 if monthly else None]
    factors = table.loc[ours.index] / 100
    design = factors.drop(columns="RF").assign(one=1.0)
    *betas, alpha = np.linalg.lstsq(design, ours - (0 if short else factors.RF))[0]
    found = book.summary["factor_alpha"]
    assert_allclose(list(found["betas"].values()), betas, atol=1e-10)
    assert found["alpha"] == pytest.approx(alpha * (12 if monthly else 260.9), rel=2e-3)


def test_frames_in_percent_or_shares_and_too_little_overlap():
    assert_allclose(read_factors(DAILY), read_factors(DAILY / 100))
    assert_allclose(read_factors(read_factors(DAILY)), DAILY / 100)
    with pytest.raises(hpfin.InputError, match="too few for an alpha"):
        hpfin.backtest(panels.keyed(FRAME), FRAME, factors=DAILY[:"2019"])


@pytest.mark.parametrize(("daily", "count"), [("", 749), ("_daily", 15_751)])
def test_the_published_files(shared, daily, count):
    names = ("Research_Data_5_Factors_2x3", "Momentum_Factor")
    table = read_factors([shared / f"data/factors/F-F_{name}{daily}.csv" for name in names])
    assert (len(table), list(table)) == (count, NAMES)
    assert table["Mkt-RF"].iloc[0] == pytest.approx(-0.0067 if daily else -0.0039)
