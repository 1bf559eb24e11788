"""From the engine's arrays to labelled tables."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.walkforward.fitting import Fitting

_STATISTICS = (
    "components",
    "explained_variance",
    "nonzero",
    "alpha",
    "alpha_max",
    "intercept",
    "train_mse",
)


def fold_table(
    fitting: Fitting,
    fits: dict[str, NDArray[np.float64]],
    by_date: pd.DataFrame,
    labelled: NDArray[np.float64],
) -> pd.DataFrame:
    """A row a fold, from the models' statistics. The last two are by scored date."""
    rows, trained = fitting.panel.rows, fitting.labels.bounds
    dates, bounds = fitting.panel.inputs.bars.dates[rows.dates], rows.bounds
    train_start, train_stop, test_start, test_stop = np.array(
        [
            (fold.train.start, fold.train.stop, fold.test.start, fold.test.stop)
            for fold in fitting.folds
        ]
    ).T

    def fold_mean(column: str, weights: NDArray[np.float64] | int = 1) -> NDArray[np.float64]:
        values = by_date[column].to_numpy()
        known = ~np.isnan(values) * weights
        totals = np.add.reduceat(
            [np.nan_to_num(values) * known, known], test_start - test_start[0], 1
        )
        return np.asarray(totals[0] / np.where(totals[1] > 0, totals[1], np.nan))

    return pd.DataFrame(
        {
            "train_start": dates[train_start],
            "train_end": dates[train_stop - 1],
            "test_start": dates[test_start],
            "test_end": dates[test_stop - 1],
            "n_train": trained[train_stop] - trained[train_start],
            "n_test": bounds[test_stop] - bounds[test_start],
            **{name: fits.get(name, np.nan) for name in _STATISTICS},
            "test_mse": fold_mean("mse", labelled),
            "rank_ic": fold_mean("rank_ic"),
            "spread": fold_mean("spread"),
        },
        index=pd.RangeIndex(len(fitting.folds), name="fold"),
    )
