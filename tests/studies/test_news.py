from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr

import hpfin
from hpfin.text import SESTM, TermCounter, read_articles, simulate_news, simulation
from hpfin.text.timing import Session, Timing

PERIODS = {"train": "6m", "validation": "3m", "test": "4m"}
QUICK = PERIODS | {"words": 15, "kappa": 0.9}
NEWS, BARS = simulate_news(30, 400, drift=0.03)
WORDS = dict.fromkeys(simulation.POSITIVE, 1) | dict.fromkeys(simulation.NEGATIVE, -1)


@cache
def study():
    return hpfin.trade_news(
        NEWS, BARS, **PERIODS, words=[5, 15], kappa=[0.9, 30], top=4, dictionary=WORDS
    )


def timing(times, bars=BARS, timezone=None, hours="09:30-16:00", **reading):
    frame = pd.DataFrame(
        {"time": times, "symbol": "SIM00", "text": list(map(str, range(len(times))))}
    )
    return Timing.of(read_articles(frame, **reading), bars, Session.of(timezone, hours, 30))


@pytest.mark.parametrize(
    ("time", "belongs_to", "traded_on"),
    [
        ("2005-01-13 09:00:00", 13, 13),
        ("2005-01-13 09:00:01", 13, None),
        ("2005-01-13 09:30:00", 13, 14),
        ("2005-01-13 16:00:00", 13, 14),
        ("2005-01-13 16:00:01", 14, 14),
        ("2005-01-15 09:15:00", 17, 17),
        ("2005-01-13", 13, 14),
        ("2005-01-16", 17, 17),
        ("2005-01-13T13:59:00Z", 13, 13),
        ("2005-01-12T19:00:00-05:00", 13, 13),
        ("2005-07-13 07:15:00 EST", 13, 13),
        ("2005-07-13T13:59:00Z", 13, 14),
        ("2005-01-13T00:00:00Z", 13, 14),
        ("2005-01-13T05:00:00Z", 13, 14),
    ],
)
def test_timing(time, belongs_to, traded_on):
    found, close = (
        timing([time]),
        BARS.to_frame().query("symbol == 'SIM00'").set_index("date")["close"],
    )
    (t,), (entry,) = found.dates, found.entries
    assert (BARS.dates[t].day, BARS.dates[entry].day if entry >= 0 else None) == (
        belongs_to,
        traded_on,
    )
    assert_allclose(
        found.returns, close.asof(BARS.dates[t + 1]) / close.get(BARS.dates[t - 2], np.nan) - 1
    )


def test_other_exchanges():
    stamp = ["2005-01-13T14:00:00+09:00"]
    with pytest.raises(hpfin.InputError, match="timezone="):
        timing(stamp)
    assert BARS.dates[timing(stamp, timezone="Asia/Tokyo", hours="9:00-15:00").entries].day == 14


@pytest.mark.parametrize(
    ("written_in", "held_in", "exchange"),
    [
        ("America/Los_Angeles", "UTC", None),
        ("UTC", "America/New_York", None),
        ("Asia/Tokyo", "UTC", "Asia/Tokyo"),
        ("Europe/London", "UTC", "Europe/London"),
    ],
)
@pytest.mark.parametrize("zoned", [True, False])
def test_dates_that_went_through_a_change_of_zone_wait_for_the_next_open(
    written_in, held_in, exchange, zoned
):
    stamps = BARS.dates[5:200].tz_localize(written_in).tz_convert(held_in)
    found = timing(stamps if zoned else stamps.tz_localize(None), timezone=exchange)
    assert_array_equal(found.entries, np.arange(6, 201))


def test_only_a_round_time_that_many_share_is_taken_for_a_date():
    days, entries = BARS.dates[5:45], np.arange(5, 45)
    assert_array_equal(timing(days + pd.Timedelta("16h5min")).entries, entries + 1)
    minutes = pd.to_timedelta([8 * 60] * 12 + list(range(301, 329)), "min")
    assert_array_equal(timing(days + minutes).entries, entries + (entries < 17))
    assert_array_equal(timing(days + minutes, exact_times=True).entries, entries)
    minutes = pd.to_timedelta([0] * 30 + list(range(420, 430)), "min")
    assert_array_equal(timing(days + minutes).entries, entries + (entries < 35))


def test_each_fold_is_the_estimator_on_its_own_periods():
    found, clock = (
        study(),
        Timing.of(read_articles(NEWS), BARS, Session.of(None, "09:30-16:00", 30)),
    )
    assert found.folds["test_start"].dt.strftime("%y-%m").tolist() == ["05-10", "06-02", "06-06"]
    known = ~np.isnan(clock.returns)
    day, end = (BARS.dates[np.minimum(clock.dates + shift, 399)] for shift in (0, 1))
    for fold, own in found.folds.iterrows():
        train = known & (day >= own["train_start"]) & (end < own["validation_start"])
        validation = known & (day >= own["validation_start"]) & (end < own["test_start"])
        models = [
            SESTM(m, kappa=k).fit(NEWS["text"][train], clock.returns[train])
            for m in (5, 15)
            for k in (0.9, 30)
        ]
        merits = [
            spearmanr(model.predict(NEWS["text"][validation]), clock.returns[validation])[0]
            for model in models
        ]
        best, tested = (
            models[np.argmax(merits)],
            found.articles[found.articles["date"].between(own["test_start"], own["test_end"])],
        )
        assert_allclose(own["validation_spearman"], max(merits))
        assert list(found.words.loc[fold].index) == list(best.words_.index)
        assert_allclose(tested["score"], best.predict(NEWS["text"][tested.index]), atol=1e-13)
    assert_allclose(found.model.predict(NEWS["text"][tested.index]), tested["score"], atol=1e-13)


def test_the_book_holds_the_days_news_from_open_to_open():
    whole = BARS.to_frame().groupby("symbol").filter(lambda own: len(own) > 390)
    opens = whole.pivot(index="date", columns="symbol", values="open").ffill().bfill()
    frame = opens.stack().rename("open").reset_index()
    frame["close"] = frame["open"] * np.random.default_rng(0).uniform(0.99, 1.01, len(frame))
    found = hpfin.trade_news(NEWS, frame, **QUICK, top=2, cost_bps=0)
    means = found.articles.query("score != 0.5").groupby(["date", "symbol"])["score"].mean()
    assert_allclose(found.scores, means)

    def gain(day):
        later = (opens.shift(-1) / opens - 1).loc[day.name]
        own = day.droplevel("date")
        longs, shorts = own[own > 0.5].nlargest(2, "all"), own[own < 0.5].nsmallest(2, "all")
        if max(len(longs), len(shorts)) > 2:
            return np.nan  # ties share a place
        return (
            later[longs.index].mean() - later[shorts.index].mean()
            if len(longs) and len(shorts)
            else 0.0
        )

    expected = (
        means.groupby("date")
        .apply(gain)
        .reindex(found.backtest.returns.index, fill_value=0.0)
        .shift()
    )
    assert (expected == 0).sum() > 3
    # The ledger is marked at closes, so take away what each day's holdings gained since its open.
    book, closes = found.backtest, frame.pivot(index="date", columns="symbol", values="close")
    at_open = book.equity * (
        1 - (book.weights * (1 - opens / closes).loc[book.equity.index]).sum(axis=1)
    )
    assert_allclose(at_open.pct_change()[expected.notna()], expected.dropna(), atol=1e-12)


def test_a_planted_drift_is_found_and_fades():
    found = study()
    for signal in ("SESTM", "dictionary"):
        own = found.decay.loc[signal]
        assert list(own.index) == list(range(11))
        assert own.at[0, "gross_bps"] > 3 * own.at[0, "gross_bps_se"]
        assert abs(own["gross_bps"][5:].mean()) < own.at[0, "gross_bps"] / 4
    for side, planted in (("positive", simulation.POSITIVE), ("negative", simulation.NEGATIVE)):
        word = found.leanings.groupby("side")["weight"].idxmax()[side]
        assert any(own.startswith(word[:3]) for own in planted)


@pytest.mark.parametrize("shuffled", [False, True])
def test_nothing_is_earned_from_moves_before_the_entry_or_from_shuffled_news(shuffled):
    ts, merits = [], []
    for seed in range(6):
        news, bars = simulate_news(30, 400, reaction=0.05, drift=0.01 * shuffled, seed=seed)
        if shuffled:
            news["text"] = np.random.default_rng(seed).permutation(news["text"])
        found = hpfin.trade_news(news, bars, **QUICK, cost_bps=0)
        ts.append(found.backtest.summary["return_t"])
        merits.append(found.folds["validation_spearman"].mean())
    assert abs(np.mean(ts)) < 1.1
    assert abs(np.mean(merits)) < 0.03 if shuffled else np.mean(merits) > 0.2


@pytest.mark.parametrize("criterion", ["spearman", "sharpe", "loss"])
def test_nothing_from_the_cut_off_on_changes_a_score(criterion):
    settings = PERIODS | {"words": [3, 8, 15], "kappa": [0.5, 0.9], "criterion": criterion}
    found = hpfin.trade_news(NEWS, BARS, **settings)
    day, frame, random = found.folds.at[1, "test_start"], BARS.to_frame(), np.random.default_rng(0)
    later = frame["date"] >= day
    frame.loc[later, ["open", "high", "low", "close"]] *= random.uniform(0.7, 1.3, (later.sum(), 1))
    text = NEWS["text"].where(
        NEWS["time"] <= day + pd.Timedelta("9h"), "aardvark " + NEWS["text"].str[30:]
    )
    other = hpfin.trade_news(NEWS.assign(text=text), frame, **settings)
    assert day in found.scores.index
    pd.testing.assert_series_equal(other.scores[:day], found.scores[:day], check_exact=True)
    pd.testing.assert_frame_equal(other.folds[:2], found.folds[:2])


def test_the_scores_are_features_of_a_walk_forward():
    small = {"horizon": 1, "min_train": 40, "step": 60, "components": None, "model": "ols"}
    run = hpfin.walk_forward(BARS, features=study().scores, grid=False, **small)
    assert run.summary["rank_ic"] > 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"train": "10y"}, "leaves no test"),
        ({"test": "soon"}, "such as 10y"),
        ({"hours": "16:00-09:30"}, "an open and a close"),
        ({"counter": TermCounter(min_df=5)}, "by the test articles too"),
        ({"kappa": 10**6}, "0 words pass the screen"),
        ({"dictionary": {"absent": 1, "missing": -1}}, "by the dictionary's words"),
        ({"bars": BARS.to_frame()[["date", "symbol", "close"]]}, "open"),
        ({"bars": BARS.to_frame().query("date.dt.day_of_week == 4")}, "daily bars"),
        ({"articles": NEWS.assign(symbol="X")}, "Spell them alike"),
        (
            {"articles": NEWS.assign(time=NEWS["time"] + pd.Timedelta("9999D"))},
            "No article has bars",
        ),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(hpfin.InputError, match=message):
        hpfin.trade_news(**{"articles": NEWS, "bars": BARS} | QUICK | settings)


def test_stocknet(shared):
    folder = shared / "data/text/stocknet"
    factors = shared / "data/factors/F-F_Research_Data_5_Factors_2x3_daily.csv"
    found = hpfin.trade_news(folder / "tweets.parquet", folder / "prices.parquet", factors=factors)
    assert found.summary["data"]["news"]["rows_read"] == 119_844
    assert (found.articles["time"] <= found.articles["date"] + pd.Timedelta("9h")).all()
    assert len(found.backtest.summary["factor_alpha"]["betas"]) == 5
