"""What a careful NumPy and scikit-learn user would write, for hpfin to be timed against."""

from itertools import product

import numpy as np
from scipy.stats import rankdata
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso

from hpfin.bars import FIELDS, LAGS, SHIFTS

DEPTH = max(LAGS) + max(SHIFTS)


def numpy_grid(logs):
    """Rows by date and symbol, from dates x symbols x fields. Each cell is written once."""
    shifts, lags = np.array(SHIFTS), np.array(LAGS)
    grid = np.empty((len(logs) - DEPTH, logs.shape[1], 4, 4 * len(lags), len(shifts)))
    for row, date in enumerate(range(DEPTH, len(logs))):
        later = logs[date - shifts].transpose(1, 2, 0)
        earlier = logs[date - shifts - lags[:, None]].transpose(2, 3, 0, 1)
        earlier = earlier.reshape(len(later), 1, -1, len(shifts))
        np.subtract(later[:, :, None], earlier, out=grid[row])
    return grid.reshape(-1, 4 * 4 * len(lags) * len(shifts))


def numpy_walk_forward(bars, horizon=20, min_train=250, step=370):
    """The default walk-forward's scores, on a complete panel.

    Training sets are views of one grid, and nothing is checked or copied that need not be.
    """
    symbols = len(bars.symbols)
    prices = np.stack([bars.prices[name].reshape(symbols, -1).T for name in FIELDS], axis=2)
    grid, close = numpy_grid(np.log(prices)), prices[DEPTH:, :, FIELDS.index("close")]
    labels = (rankdata(close[horizon:] / close[:-horizon] - 1, axis=1) / symbols).ravel()
    scores = []
    with config_context(assume_finite=True):
        for start in range(min_train, len(close), step):
            train = slice((start - horizon) * symbols)
            pca = PCA(50, svd_solver="covariance_eigh")
            lasso = Lasso(1e-3, precompute=True, copy_X=False)
            lasso.fit(pca.fit_transform(grid[train]), labels[train])
            test = grid[start * symbols : (start + step) * symbols]
            scores.append(lasso.predict(pca.transform(test)))
    return np.concatenate(scores)


def polars_grid(frame):
    """One expression a column, over each symbol, on logs that are taken once."""
    import polars as pl

    logs = frame.lazy().select("symbol", *(pl.col(name).log() for name in FIELDS))
    columns = [
        (pl.col(later).shift(shift) - pl.col(earlier).shift(shift + lag))
        .over("symbol")
        .alias(f"logdiff_{later}_{earlier}{lag}_shift{shift}")
        for later, earlier, lag, shift in product(FIELDS, FIELDS, LAGS, SHIFTS)
    ]
    return logs.select(columns).collect()


def polars_grid_unwindowed(frame):
    """Shifts run over the whole frame, sorted by symbol, and each symbol's first rows go."""
    import polars as pl

    logs = frame.lazy().select("symbol", *(pl.col(name).log() for name in FIELDS))
    columns = [
        (pl.col(later).shift(shift) - pl.col(earlier).shift(shift + lag)).alias(str(number))
        for number, (later, earlier, lag, shift) in enumerate(product(FIELDS, FIELDS, LAGS, SHIFTS))
    ]
    whole = pl.col("symbol") == pl.col("symbol").shift(DEPTH)
    return logs.select(*columns, whole=whole).filter("whole").drop("whole").collect()
