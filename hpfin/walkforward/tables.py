"""From the engine's arrays to labelled tables."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.models import Components, LinearFits, Penalty, axis_signs
from hpfin.walkforward.engine import FittedFolds


def fold_table(
    fitted: FittedFolds,
    dates: pd.DatetimeIndex,
    bounds: NDArray[np.int64],
    by_date: pd.DataFrame,
    penalty: Penalty,
) -> pd.DataFrame:
    """A row a fold. ``dates`` and ``bounds`` cover all feature dates, ``by_date`` those scored."""
    train_start, train_stop, test_start, test_stop = np.array(
        [
            (fold.train.start, fold.train.stop, fold.test.start, fold.test.stop)
            for fold in fitted.folds
        ]
    ).T

    def fold_mean(column: str, weights: NDArray[np.int64] | int = 1) -> NDArray[np.float64]:
        values = by_date[column].to_numpy()
        known = ~np.isnan(values) * weights
        totals = np.add.reduceat(
            [np.nan_to_num(values) * known, known], test_start - test_start[0], 1
        )
        return np.asarray(totals[0] / np.where(totals[1] > 0, totals[1], np.nan))

    fits = fitted.statistics
    return pd.DataFrame(
        {
            "train_start": dates[train_start],
            "train_end": dates[train_stop - 1],
            "test_start": dates[test_start],
            "test_end": dates[test_stop - 1],
            "n_train": bounds[train_stop] - bounds[train_start],
            "n_test": bounds[test_stop] - bounds[test_start],
            "components": fits["components"],
            "explained_variance": fits["explained_variance"],
            "nonzero": fits["nonzero"],
            "alpha_max": fits["largest_covariance"] / (penalty.l1_share or np.nan),
            "intercept": fits["intercept"],
            "train_mse": fits["train_mse"],
            "test_mse": fold_mean("mse", by_date["symbols"].to_numpy()),
            "rank_ic": fold_mean("rank_ic"),
            "spread": fold_mean("spread"),
        },
        index=pd.RangeIndex(len(fitted.folds), name="fold"),
    )


def component_tables(
    components: Components, fits: LinearFits, columns: "pd.Index[str]"
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The loadings, and a row a component, of one fold that was fitted on the host."""
    kept = components.variances[0] > 0
    loadings, variances = components.loadings()[0, kept], components.variances[0, kept]
    signs = axis_signs(loadings)
    names = pd.Index([f"pc{number + 1}" for number in range(len(loadings))], name="component")
    table = {
        "variance": variances,
        "explained_variance": variances / components.total_variance[0],
        "coefficient": fits.coefficients[0, kept] * signs + 0.0,  # no negative zeros
    }
    return pd.DataFrame(loadings.T * signs, columns, names), pd.DataFrame(table, names)
