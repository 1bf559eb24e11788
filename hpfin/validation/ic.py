"""How well scores ranked what happened next, date by date."""

from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.device import Device
from hpfin_kernels.date_sums import date_sums
from hpfin_kernels.dispatch import Array

REASONS = ("no label yet", "one symbol", "equal scores", "equal labels")
"""Why a date can have no rank IC."""

_REASON_TYPE = pd.CategoricalDtype(list(REASONS))
# The ranks of this many rows stay in a core's cache.
_ROWS_PER_TASK = 50_000


def evaluate_dates(
    device: Device,
    scores: Array,
    labels: Array,
    returns: Array,
    bounds: NDArray[np.int64],
    labelled: int,
    quantiles: int = 0,
    ranked: tuple[Array, Array] | None = None,
) -> tuple[pd.DataFrame, NDArray[np.float64]]:
    """A row for each date, whose rows are ``bounds[d]`` to ``bounds[d + 1]``; and its quantiles.

    Only the first ``labelled`` dates have labels. ``ranked`` is the scores' ``percentile_ranks``,
    if they are at hand. The columns are:

    - ``symbols``: the number of rows.
    - ``rank_ic``: Spearman's correlation of score and label, or NaN with a ``reason``.
    - ``spread``: the mean return of the top tenth by score, less the bottom tenth's. A leg has at
      least one name, and names tied across its cut share the places left: equal scores earn 0.
    - ``mse``: the mean squared difference of score and label.

    A quantile has its mean return less the date's, lowest scores first.
    """
    counts = np.diff(bounds)
    device_bounds, legs = device.put(bounds), device.put(np.maximum(counts // 10, 1))

    def sum_dates(dates: tuple[int, int]) -> Array:
        first, stop = dates
        rows = slice(int(bounds[first]), int(bounds[stop]))
        own_bounds = device_bounds[first : stop + 1] - rows.start
        own_ranks = ranked and (ranked[0][rows], ranked[1][rows])
        columns = scores[rows], labels[rows], returns[rows]
        return date_sums(*columns, own_bounds, legs[first:stop], quantiles, own_ranks)

    tasks = bounds[:labelled] // (_ROWS_PER_TASK * device.grain)
    cuts = [*np.flatnonzero(np.diff(tasks, prepend=-1)).tolist(), labelled]
    sums = np.full((len(counts), 5 + quantiles), np.nan)
    if labelled:
        sums[:labelled] = device.get(
            device.xp.concatenate(list(device.map(sum_dates, pairwise(cuts))))
        )
    product, score_square, label_square, spread, error = sums[:, :5].T
    means = sums[:, 5:] - sums[:, 5:].sum(axis=1, keepdims=True) / max(quantiles, 1)

    causes = [np.isnan(product), counts < 2, score_square == 0, label_square == 0]
    reason = np.select(causes, range(len(REASONS)), default=-1)
    rank_ic = product / np.sqrt(np.where(reason < 0, score_square * label_square, np.nan))
    columns = {
        "symbols": counts,
        "rank_ic": np.clip(rank_ic, -1, 1),
        "spread": spread,
        "mse": error / counts,
        "reason": pd.Categorical.from_codes(reason, dtype=_REASON_TYPE),
    }
    return pd.DataFrame(columns), means
