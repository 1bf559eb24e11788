"""On the CPU these hold to the last bit."""

import numpy as np
import pandas as pd
import pytest

import hpfin
from tests import panels
from tests.panels import PRICES, SMALL

SETTINGS = [
    {"min_train": 100, "step": 60},
    SMALL,
    SMALL | {"step": 1, "window": 17},
    SMALL | {"step": 45, "window": 100, "standardize": True, "model": "ols"},
    SMALL | {"min_price": 42, "min_dollar_volume": 1.8e8},
]


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("future", ["deleted", "scrambled"])
def test_the_future_changes_nothing(settings, future):
    frame, rng = panels.ragged(40, 330), np.random.default_rng(0)
    whole = hpfin.walk_forward(frame, device="cpu", **settings)
    starts = whole.folds.test_start
    for cut in (starts.iloc[0], starts.iloc[2], *rng.choice(whole.ic.index, 3)):
        past, later = (
            frame[frame.date <= cut],
            frame[frame.date > cut].sample(frac=0.7, random_state=0),
        )
        later[[*PRICES, "volume"]] = rng.uniform(1, 1000, (len(later), 5))
        later["symbol"] = later.symbol.replace({"S01": "A new name", "S07": "Z new name"})
        changed = past if future == "deleted" else pd.concat([past, later])
        run = hpfin.walk_forward(changed, device="cpu", **settings)
        pd.testing.assert_series_equal(
            run.scores.loc[:cut], whole.scores.loc[:cut], check_exact=True
        )
        begun = int((starts <= cut).sum())
        pd.testing.assert_frame_equal(run.weights[:begun], whole.weights[:begun], check_exact=True)


def test_the_last_dates_are_scored_but_have_no_label():
    frame = panels.complete()
    run = hpfin.walk_forward(frame, **SMALL)
    assert run.ic.index[-1] == frame.date.max()
    assert list(run.by_date.reason[-4:]) == ["no label yet"] * 4
    assert run.ic[-4:].isna().all()
    assert run.ic[:-4].notna().all()
    assert run.latest.to_dict() == run.scores.loc[frame.date.max()].to_dict()
    assert run.latest.is_monotonic_decreasing


def test_each_symbol_is_scored_while_it_is_alive():
    frame = panels.complete(5)
    day = frame.groupby("symbol").cumcount()
    gone = {"S00": day < 50, "S01": day > 80, "S02": day % 7 == 0, "S03": day > 5}
    frame = frame[
        ~np.any([(frame.symbol == symbol) & days for symbol, days in gone.items()], axis=0)
    ]
    run = hpfin.walk_forward(frame, **SMALL)
    alive = frame[(frame.groupby("symbol").cumcount() >= 8) & (frame.date >= run.ic.index[0])]
    assert set(run.scores.index) == set(zip(alive.date, alive.symbol, strict=True))
    assert not run.summary["data"]["survivors_only"]
    assert any("not scored: 1" in note for note in run.summary["notes"])
    assert hpfin.walk_forward(panels.complete(), **SMALL).summary["data"]["survivors_only"]


def test_horizons_count_the_dates_supplied():
    frame = panels.ragged()
    days = np.sort(frame.date.unique())
    minutes = pd.Timestamp("2021-03-01 09:30") + pd.to_timedelta(np.arange(len(days)) ** 2, "min")
    irregular = frame.assign(date=frame.date.map(dict(zip(days, minutes, strict=True))))
    runs = [hpfin.walk_forward(bars, **SMALL) for bars in (frame, irregular)]
    np.testing.assert_array_equal(runs[0].scores, runs[1].scores)
