from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from safetensors.numpy import load_file, save_file
from sklearn.linear_model import GammaRegressor, HuberRegressor
from sklearn.neighbors import KNeighborsRegressor

import hpfin
from tests import naive, panels
from tests.panels import SMALL

FRAME = panels.ragged(20, 150)
OWN = panels.keyed(FRAME, 3).mask(lambda table: table > 1.5)
FEW = {"model_params": {"n_estimators": 10}}
TREES = pytest.mark.skipif(not find_spec("xgboost"), reason="needs the trees extra")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"standardize": True, "model": "ridge", "alpha": "auto", "min_price": 40},
        {"components": None, "features": OWN, "normalize": "rank"},
        {"features": OWN, "grid": False, "neutralize": ["volatility", OWN.x0.rename("size")]},
        {"model": "random_forest", **FEW},
        {"model": "random_forest", "components": None, "standardize": True, **FEW},
        pytest.param({"model": "boosted_trees", "features": OWN, **FEW}, marks=TREES),
        {"model": HuberRegressor(max_iter=500)},
    ],
)
def test_a_stored_model_gives_the_runs_own_scores(tmp_path, settings):
    run = hpfin.walk_forward(FRAME, device="cpu", **SMALL | settings)
    run.model.save(tmp_path / "model.safetensors")
    tables = {"features": OWN.iloc[:, ::-1]} if "features" in settings else {}
    tables |= {"neutralize": settings["neutralize"][1]} if "neutralize" in settings else {}
    for age, date in enumerate(run.ic[run.folds.test_start.iloc[-1] :].index[:3], 1):
        ranks = hpfin.score(tmp_path, FRAME[FRAME.date <= date], **tables)
        assert_allclose(ranks.scores.sort_index(), run.scores[date], rtol=0, atol=1e-12)
        assert (ranks.date, ranks.summary["age"], ranks.table["rank"].iloc[0]) == (date, age, 1)
    assert run.latest.nunique() > 2


@pytest.mark.parametrize(
    "settings", [{}, {"window": 30}, {"model": HuberRegressor(max_iter=500, tol=1e-9)}]
)
def test_a_refit_trains_on_every_label_now_known(on, settings):
    old = hpfin.walk_forward(FRAME[FRAME.date < "2020-04-01"], **SMALL | settings, **on)
    ranks = hpfin.score(old, FRAME, refit=True, **on)
    # By hand: tomorrow's fold, given today's rows.
    grid, last = naive.grid(FRAME, lags=(1, 2, 5), shifts=(0, 3)), FRAME.date.max()
    tomorrow = grid.loc[[last]].rename({last: last + pd.Timedelta(days=1)})
    start = {"min_train": len(grid.index.unique("date")), "features": pd.concat([grid, tomorrow])}
    expected = naive.walk_forward(FRAME, **SMALL | settings | start)
    assert_allclose(
        ranks.scores.sort_index(), expected.scores, atol=1e-4 if "model" in settings else 1e-9
    )
    assert (ranks.summary["age"], ranks.model.training["rows"]) == (0, expected.folds.n_train[0])


@pytest.mark.parametrize("model", [KNeighborsRegressor(), GammaRegressor(alpha=0)], ids=str)
def test_a_model_without_a_form_as_arrays_is_not_kept(model):
    run = hpfin.walk_forward(FRAME, model=model, **SMALL)
    assert run.model is None
    assert "not kept or stored" in run.summary["notes"][-1]
    with pytest.raises(hpfin.InputError, match="not kept"):
        hpfin.score(run, FRAME)


def test_a_refit_waits_for_no_purge_and_needs_a_history():
    label = {"label": OWN.x0.fillna(0)}
    for settings, unknown in (({"purge": 20}, 4), (label | {"label_known": 1}, 1)):
        run = hpfin.walk_forward(FRAME, **SMALL | settings)
        model = hpfin.score(run, FRAME, refit=True, label=settings.get("label")).model
        assert pd.Timestamp(model.training["end"]) == run.ic.index[-1 - unknown]
    with pytest.raises(hpfin.InputError, match="Too few dates"):
        hpfin.score(run, FRAME[FRAME.date > "2020-06-20"], refit=True, **label)


def test_ranks_that_lack_something_say_so():
    spans, last = [(f"S0{n}", "2019-01-01", None) for n in range(6)], FRAME.date.max()
    run = hpfin.walk_forward(FRAME, features=OWN, universe=spans, **SMALL)
    with pytest.raises(hpfin.InputError, match="had a universe"):
        hpfin.score(run, FRAME, features=OWN)
    stray = FRAME[(FRAME.date < last) | (FRAME.symbol == run.latest.index[0])]
    ranks = hpfin.score(run, stray, features=OWN.assign(x1=np.nan), universe=spans)
    assert all(
        words in " ".join(ranks.summary["notes"]) for words in ("'x1' is missing", "complete?")
    )


@pytest.mark.parametrize(
    "kind", ["linear", "forest", "network", pytest.param("xgboost", marks=TREES)]
)
def test_files_of_format_1_still_give_their_scores(kind):
    folder = Path(__file__).with_name("format_1")
    ranks = hpfin.score(folder / f"{kind}.safetensors", folder / "bars.csv")
    expected = pd.read_csv(folder / "scores.csv", index_col="symbol")[kind]
    assert_allclose(ranks.scores.sort_index(), expected, rtol=0, atol=1e-12)


def test_what_cannot_be_scored(tmp_path):
    run, path = hpfin.walk_forward(FRAME, features=OWN, **SMALL), tmp_path / "m"
    run.model.save(path)
    save_file(load_file(path), tmp_path / "newer", {"format_version": "2"})
    (tmp_path / "cut").write_bytes(path.read_bytes()[:-9])
    faults = {
        "would look ahead": (path, FRAME[FRAME.date < "2020-05-01"], OWN),
        r"lacks \['x0'": (path, FRAME, None),
        r"has no \['y'\]": (path, FRAME, OWN.assign(y=1)),
        "no value on the newest date": (path, FRAME, OWN[:"2020-06-01"]),
        "newer format 2": (tmp_path / "newer", FRAME, OWN),
        "damaged": (tmp_path / "cut", FRAME, OWN),
        "no stored model": (tmp_path, FRAME, OWN),
    }
    for message, (model, bars, features) in faults.items():
        with pytest.raises(hpfin.InputError, match=message):
            hpfin.score(model, bars, features=features)
    with pytest.raises(hpfin.InputError, match="never overwritten"):
        run.model.save(path)
