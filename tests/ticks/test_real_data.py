import numpy as np
import pandas as pd
import pytest

from hpfin.ticks import momentum, read_ticks, study


@pytest.mark.filterwarnings("ignore:Not read")
@pytest.mark.parametrize(
    ("folder", "symbols", "days", "tick"),
    [
        ("uae", ["EAND", "EMIRATES", "FAB", "TALABAT"], 136, 0.02),
        ("taq-2007", ["IBM", "MSFT"], 2, 0.01),
        ("taq-2018", ["XXX"], 2, 0.01),
        ("lean", ["BAC", "IBM"], 5, 0.01),
        ("lobster", ["AMZN"], 1, 0.01),
        ("databento", ["AAPL"], 1, 0.01),
    ],
)
def test_every_folder_reads(shared, folder, symbols, days, tick):
    ticks = read_ticks(shared / "data/ticks" / folder)
    assert (ticks.symbols, ticks.check["days"]) == (symbols, days)
    assert ticks.days["tick"].iloc[0] == tick
    assert 0.4 < (momentum(ticks)["momentum"].dropna() > 0).mean() < 0.6


def test_rows_are_all_accounted_for(shared):
    check = read_ticks(shared / "data/ticks/taq-2018/*Raw*").check
    assert check["quotes"] + sum(check["quotes_removed"].values()) == 131_401
    assert check["trades"] + sum(check["trades_removed"].values()) == 77_263


def test_one_venue_gives_the_prices_of_highfrequencys_cleaned_file(shared):
    folder = shared / "data/ticks/taq-2018"
    raw = pd.read_csv(folder / "sampleQDataRaw.csv.gz").query("EX == 'N'")
    # Of quotes with one stamp it takes a mean, where hpfin takes the last.
    ours = read_ticks(raw.drop_duplicates("DT", keep=False)).quotes.droplevel("symbol")
    theirs = pd.read_csv(folder / "sampleQData.csv.gz", index_col="DT", parse_dates=True)
    both = ours.join(theirs, how="inner")
    assert len(both) > 0.95 * len(ours)
    assert np.allclose(both[["bid", "ask"]], both[["BID", "OFR"]], 1e-12)


def test_lee_and_ready_mostly_agree_with_lobsters_sides(shared):
    ticks = read_ticks(shared / "data/ticks/lobster")
    signed = read_ticks(quotes=ticks.quotes, trades=ticks.trades.drop(columns="sign"))
    assert (signed.trades["sign"] == ticks.trades["sign"]).mean() > 0.9


def test_msft_is_predictable_and_unprofitable(shared):
    ticks = read_ticks(shared / "data/ticks/taq-2007/MSFT*", lot=100)
    found = study(ticks, train_days=1, models="logistic", sets="raw", targets="momentum")
    accuracy, profit = found.scores.loc["logistic", "raw"][["accuracy", "net_bps"]]
    assert found.summary["commoner_share"] < accuracy < 0.7
    assert profit < 0
