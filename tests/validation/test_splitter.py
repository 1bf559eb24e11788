import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import cross_validate

import hpfin
from hpfin.validation import PurgedWalkForward

CALENDAR = pd.bdate_range("2019-11-01", periods=90)


def panel(seed):
    numbers = np.random.default_rng(seed).permutation(np.r_[:90, :90:2, 10:60])
    return numbers, CALENDAR[numbers]


@pytest.mark.parametrize("seed", range(10))
def test_splits_follow_the_definition_for_rows_in_any_order(seed):
    rng = np.random.default_rng(seed)
    horizon, step, window = int(rng.integers(0, 9)), int(rng.integers(1, 40)), [None, 12][seed % 2]
    numbers, dates = panel(seed)
    folds = PurgedWalkForward(horizon, 20, step, window, dates=dates)
    splits = list(folds.split(numbers))
    assert folds.get_n_splits() == len(splits)
    for (train, test), start in zip(splits, range(20, 90, step), strict=True):
        known = [date for date in range(90) if date + horizon < start][-(window or 90) :]
        assert train.tolist() == np.flatnonzero(np.isin(numbers, known)).tolist()
        assert (
            test.tolist() == np.flatnonzero(np.isin(numbers, range(start, start + step))).tolist()
        )


@pytest.mark.parametrize("seed", range(5))
def test_labels_of_random_lengths_never_reach_a_test_date(seed):
    numbers, dates = panel(seed)
    ends = pd.Series(
        dates + pd.to_timedelta(np.random.default_rng(seed).integers(0, 30, len(dates)), "D")
    )
    ends[::17] = pd.NaT  # never known
    purged = PurgedWalkForward(0, 40, 20, label_ends=ends).split(numbers, groups=dates)
    plain = PurgedWalkForward(0, 40, 20).split(numbers, groups=dates)
    for (train, test), (_, same_test) in zip(purged, plain, strict=True):
        assert train.tolist() == np.flatnonzero(ends < dates[test].min()).tolist()
        assert test.tolist() == same_test.tolist()


def test_dates_may_come_in_any_form_that_sorts():
    numbers, dates = panel(0)
    folds = PurgedWalkForward(3, 30, 25)
    expected = [train.tolist() for train, _ in folds.split(groups=numbers)]
    forms = [dates.strftime("%Y-%m-%d"), dates.date, dates.tz_localize("UTC"), dates.to_period("D")]
    calls = [{"groups": form} for form in (*forms, pd.Categorical(dates, CALENDAR[::-1]))]
    by_symbol = pd.MultiIndex.from_arrays([numbers.astype(str), dates])
    calls += [{"X": pd.DataFrame(index=dates)}, {"X": numbers, "y": pd.Series(0, by_symbol)}]
    for call in calls:
        assert [train.tolist() for train, _ in folds.split(**call)] == expected


@pytest.mark.parametrize("routing", [False, True])
def test_scikit_learn_passes_it_the_groups(routing):
    numbers, dates = panel(0)
    given = {"params": {"groups": dates}} if routing else {"groups": dates}
    with sklearn.config_context(enable_metadata_routing=routing):
        found = cross_validate(
            DummyRegressor(), numbers, numbers, cv=PurgedWalkForward(3, 30, 25), **given
        )
    assert len(found["test_score"]) == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"X": np.zeros((90, 2))}, "dates are unknown.*drop the index"),
        ({"groups": CALENDAR.strftime("%d/%m/%Y")}, "Convert them"),
        ({"X": np.zeros((9, 2)), "groups": CALENDAR}, "90 dates, but 9 rows"),
        ({"groups": CALENDAR.insert(4, pd.NaT)}, "row 4 is missing"),
        ({"groups": CALENDAR[:30]}, "too few for min_train=30"),
    ],
)
def test_dates_are_never_guessed(call, message):
    with pytest.raises(hpfin.InputError, match=message):
        PurgedWalkForward(3, 30, 25).split(**call)


def test_the_purge_cannot_be_lowered():
    with pytest.raises(hpfin.InputError, match="would overlap"):
        PurgedWalkForward(20, purge=5)


def test_dates_that_contradict_an_index_are_refused():
    numbers, dates = panel(0)
    X, folds = pd.DataFrame(index=dates), PurgedWalkForward(1, 3, 25)
    for call in (
        lambda: PurgedWalkForward(1, 3, dates=pd.Series(dates.sort_values())).split(X),
        lambda: folds.split(X, groups=np.arange(len(X)) % 40),
        lambda: folds.split(numbers, pd.Series(0, dates), groups=-numbers),
        lambda: folds.split(X, pd.Series(0, dates[::-1])),
        lambda: folds.split(pd.DataFrame(numbers), groups=pd.Series(dates)[::-1]),
    ):
        with pytest.raises(hpfin.InputError, match="order"):
            call()
    unreadable = X.set_axis(dates.strftime("%d/%m/%Y").rename("date"))
    for agreeing in (dates.to_period("W"), numbers + np.linspace(0, 0.5, len(X))):
        for rows in (X, unreadable):
            assert folds.get_n_splits(rows, groups=agreeing) == folds.get_n_splits(groups=agreeing)


@pytest.mark.parametrize("library", ["torch", pytest.param("cupy", marks=pytest.mark.cuda)])
def test_dates_may_be_any_kind_of_array(request, library):
    if library == "cupy":
        request.getfixturevalue("cuda")
    numbers, convert = panel(0)[0], pytest.importorskip(library).asarray
    for dates, groups in ((convert(numbers), None), (None, convert(numbers))):
        folds = PurgedWalkForward(0, 30, 90, dates=dates, label_ends=convert(numbers + 5))
        ((train, _),) = folds.split(convert(numbers), groups=groups)
        assert train.tolist() == np.flatnonzero(numbers < 25).tolist()
