import numpy as np
import pandas as pd

from hpfin.device import choose_device
from hpfin.models import ColumnSpace, Moments, Penalty
from hpfin.validation import Schedule
from hpfin.walkforward.engine import fit_linear, training_sets
from hpfin.walkforward.settings import Recipe
from tests import naive, panels


def test_the_engine_takes_any_source_of_moments():
    """Dates x symbols x features, with no bars in sight."""
    frame, features = panels.complete(), 1e3 + np.random.default_rng(0).standard_normal((120, 6, 5))
    index = panels.keyed(frame).index
    labels = naive.labels(frame, 4).reindex(index).to_numpy().reshape(120, 6)

    def block_moments(blocks):
        for block in blocks:
            rows = np.concatenate(np.dstack([features, labels])[block])
            yield Moments(len(rows), rows.mean(axis=0), np.cov(rows.T, ddof=0) * len(rows))

    schedule, space = Schedule.of(4, 30, 25, None, 40), ColumnSpace(np.eye(5), standardize=True)
    folds, recipe = schedule.folds(120), Recipe(3, "lasso", Penalty.of("lasso", 1e-3, 0.5))
    sets = training_sets(block_moments, schedule, 120)
    (fitted,) = fit_linear(choose_device("cpu"), space, sets, len(folds), [recipe], lambda *_: None)
    parts = zip(folds, fitted.arrays["basis_weights"], fitted.arrays["intercept"], strict=True)
    scores = np.concatenate([features[fold.test] @ w + b for fold, w, b in parts]).ravel()

    settings = {"horizon": 4, "min_train": 30, "step": 25, "window": 40, "components": 3}
    table = pd.DataFrame(np.concatenate(features), index)
    expected = naive.walk_forward(frame, features=table, standardize=True, **settings)
    np.testing.assert_allclose(scores, expected.scores, atol=1e-9)
