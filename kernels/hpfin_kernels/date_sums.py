"""The sums by date behind the rank IC, the top-minus-bottom and quantile returns, and errors."""

import numpy as np

from hpfin_kernels.dispatch import (
    Array,
    CudaDriver,
    cpu_driver,
    cuda,
    namespace,
    on_cpu,
    shared,
    unsigned,
)
from hpfin_kernels.ranks import percentile_ranks

_LANES = 64


def date_sums(
    scores: Array,
    labels: Array,
    returns: Array,
    bounds: Array,
    leg: Array,
    quantiles: int = 0,
    ranked: tuple[Array, Array] | None = None,
) -> Array:
    """Five sums for each date, over rows ``bounds[d]`` to ``bounds[d + 1]``, and then quantiles.

    They are: the product of the centred ranks of score and label; the squares of each; the mean
    return of the ``leg[d]`` highest scores less that of as many lowest, where ties across a cut
    share the places left; and the squared difference of score and label. Each quantile has the
    mean return of an equal share of the places, lowest scores first.

    ``ranked`` is the scores' ``percentile_ranks``, if they are at hand.
    """
    xp, dates = namespace(scores), len(bounds) - 1
    score_ranks, ties = ranked or percentile_ranks(scores, bounds[None], count_ties=True)
    label_ranks, _ = percentile_ranks(labels, bounds[None], count_ties=False)
    columns = (scores, labels, returns, score_ranks, label_ranks, ties)
    if on_cpu(scores):
        sums = np.zeros((dates, 5 + quantiles))
        _sums_cpu(*columns, bounds, leg, sums)
        return sums
    lane_sums = xp.zeros((dates, _LANES, 5 + quantiles))
    _sums_cuda.on_threads(dates * _LANES, *columns, bounds, leg, lane_sums)
    return lane_sums.sum(axis=1)


@shared
def _below(rank: float, tied: float, count: int) -> Array:
    """How many of the date's rows have a lower score."""
    return np.float64(np.int32(rank * count - 0.5 * tied))


@shared
def _sum_quantiles(
    columns: tuple[Array, ...], first: int, stop: int, lane: int, lanes: int, out: Array
) -> None:
    returns, score_ranks, ties = columns[2], columns[3], columns[5]
    count, quantiles = stop - first, len(out) - 5
    scale = np.divide(np.float64(quantiles), count)
    for step in range((count - lane + lanes - 1) // lanes):
        row = unsigned(first + lane + step * lanes)
        tied = np.float64(ties[row])
        low = _below(score_ranks[row], tied, count) * scale
        high, share, quantile = low + tied * scale, np.divide(returns[row], tied), np.int64(low)
        while quantile < quantiles and quantile < high:
            out[unsigned(5 + quantile)] += share * (min(high, quantile + 1.0) - max(low, quantile))
            quantile += 1


@shared
def _sum_rows(
    columns: tuple[Array, ...], first: int, stop: int, lane: int, lanes: int, leg: int, out: Array
) -> None:
    scores, labels, returns, score_ranks, label_ranks, ties = columns
    count = stop - first
    middle = np.divide(count + 1.0, 2.0 * count)
    product = score_square = label_square = spread = error = 0.0
    for step in range((count - lane + lanes - 1) // lanes):
        row = unsigned(first + lane + step * lanes)
        score_rank, label_rank = score_ranks[row] - middle, label_ranks[row] - middle
        product += score_rank * label_rank
        score_square += score_rank * score_rank
        label_square += label_rank * label_rank
        error += (scores[row] - labels[row]) * (scores[row] - labels[row])

        tied = np.float64(ties[row])
        below = _below(score_ranks[row], tied, count)
        top = min(max(leg - (count - below - tied), 0.0), tied)
        bottom = min(max(leg - below, 0.0), tied)
        spread += np.divide(top - bottom, tied * leg) * returns[row]
    out[0], out[1], out[2], out[3], out[4] = product, score_square, label_square, spread, error
    if len(out) > 5:
        _sum_quantiles(columns, first, stop, lane, lanes, out)


@cpu_driver("contract", "reassoc")
def _sums_cpu(
    scores: Array,
    labels: Array,
    returns: Array,
    score_ranks: Array,
    label_ranks: Array,
    ties: Array,
    bounds: Array,
    leg: Array,
    sums: Array,
) -> None:
    columns = (scores, labels, returns, score_ranks, label_ranks, ties)
    for date in range(len(sums)):
        _sum_rows(columns, bounds[date], bounds[date + 1], 0, 1, leg[date], sums[date])


@CudaDriver
def _sums_cuda(
    scores: Array,
    labels: Array,
    returns: Array,
    score_ranks: Array,
    label_ranks: Array,
    ties: Array,
    bounds: Array,
    leg: Array,
    lane_sums: Array,
) -> None:
    columns = (scores, labels, returns, score_ranks, label_ranks, ties)
    for item in range(cuda.grid(1), len(lane_sums) * _LANES, cuda.gridsize(1)):
        date, lane = item // _LANES, item % _LANES
        first, stop = bounds[date], bounds[date + 1]
        _sum_rows(columns, first, stop, lane, _LANES, leg[date], lane_sums[date, lane])
