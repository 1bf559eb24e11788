"""Average ranks within each date."""

from typing import TypeAlias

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
from hpfin_kernels.threads import for_segments

Pair: TypeAlias = tuple[Array, Array]

# The CPU sorts a date by dealing its values into this many buckets a value, and mending the rest.
_BUCKETS = 3
# Past this many moves a value, mending is on its way to being quadratic.
_CROWDED = 24


def percentile_ranks(values: Array, bounds: Array, *, count_ties: bool) -> tuple[Array, Array]:
    """Average rank / n within each date, and (else empty) how many values share each rank.

    ``values`` holds no NaN and comes in adjoining parts from 0, each ordered by date: part ``p``
    has date ``d`` from ``bounds[p, d]`` to ``bounds[p, d + 1]``. A date is ranked over all its
    parts. Values beyond the last part are ignored, and their results undefined.
    """
    xp = namespace(values)
    ranks = xp.empty(len(values))
    ties = xp.empty(len(values) if count_ties else 0, dtype=xp.int32)
    date_bounds = (bounds - bounds[:, :1]).sum(axis=0)
    if on_cpu(values):
        most = int(np.diff(date_bounds).max())
        for_segments(_rank_dates, date_bounds, most, values, bounds, ranks, ties)
        return ranks, ties

    by_value = xp.argsort(values[: int(date_bounds[-1])])
    segments = xp.searchsorted(bounds[:, 1:].ravel(), xp.arange(len(by_value)), side="right")
    dates = (segments % (len(date_bounds) - 1)).astype(xp.int32)
    order = by_value[xp.argsort(dates[by_value], kind="stable")]
    _ranks_cuda.on_blocks(len(date_bounds) - 1, values[order], order, date_bounds, ranks, ties)
    return ranks, ties


@shared
def _bisect(ordered: Array, low: int, high: int, value: float, past_equals: bool) -> int:
    while low < high:
        middle = (low + high) >> 1
        if ordered[middle] < value or (past_equals and ordered[middle] == value):
            low = middle + 1
        else:
            high = middle
    return low


@shared
def _rank(ordered: Array, first: int, stop: int, place: int) -> tuple[float, int]:
    """The percentile rank and the ties of ``place`` in ``ordered[first:stop]``."""
    value, low, high = ordered[unsigned(place)], place, place + 1
    if low > first and ordered[unsigned(low - 1)] == value:
        low = _bisect(ordered, first, low, value, False)
    if high < stop and ordered[unsigned(high)] == value:
        high = _bisect(ordered, high, stop, value, True)
    return (low + high + 1 - 2 * first) / (2.0 * (stop - first)), high - low


@CudaDriver
def _ranks_cuda(ordered: Array, order: Array, bounds: Array, ranks: Array, ties: Array) -> None:
    for date in range(cuda.blockIdx.x, len(bounds) - 1, cuda.gridDim.x):
        first, stop = bounds[date], bounds[date + 1]
        for place in range(first + cuda.threadIdx.x, stop, cuda.blockDim.x):
            ranks[order[place]], tied = _rank(ordered, first, stop, place)
            if len(ties):
                ties[order[place]] = tied


def _rank_dates(
    first: int, stop: int, most: int, values: Array, bounds: Array, ranks: Array, ties: Array
) -> None:
    unsorted, ordered = ((np.empty(most), np.empty(most, np.int64)) for _ in range(2))
    buckets = (np.empty(most, np.int32), np.empty(_BUCKETS * most, np.int32))
    _ranks_cpu(first, stop, values, bounds, ranks, ties, unsorted, buckets, ordered)


@cpu_driver()
def _ranks_cpu(
    first: int,
    stop: int,
    values: Array,
    bounds: Array,
    ranks: Array,
    ties: Array,
    unsorted: Pair,
    buckets: Pair,
    ordered: Pair,
) -> None:
    for date in range(first, stop):
        count = 0
        for part in range(len(bounds)):
            start, size = bounds[part, date], bounds[part, date + 1] - bounds[part, date]
            for step in range(size):
                unsorted[0][unsigned(count + step)] = values[unsigned(start + step)]
                unsorted[1][unsigned(count + step)] = start + step
            count += size
        _assign_buckets(count, unsorted[0], buckets[0])
        _fill_buckets(count, unsorted, buckets, ordered)
        if not _insertion_sort(count, ordered, 1, _CROWDED * count):
            gap = count
            while gap > 1:  # Shell's sort, for values that the buckets failed to separate
                gap = max(1, gap * 5 // 11 - 1) | 1
                _insertion_sort(count, ordered, gap, count * count)
        for place in range(count):
            origin = unsigned(ordered[1][place])
            ranks[origin], tied = _rank(ordered[0], 0, count, place)
            if len(ties):
                ties[origin] = tied


@cpu_driver("contract", "reassoc")
def _assign_buckets(count: int, values: Array, bucket_of: Array) -> None:
    """Spread values over the buckets, nearly in order. Only speed depends on how evenly."""
    centre, scale = 0.0, 0.0
    for element in range(count):
        centre += values[element]
    centre /= count
    for element in range(count):
        scale += abs(values[element] - centre)
    scale /= count
    for element in range(count):
        # Squashing keeps heavy tails from pressing the bulk into a few buckets.
        distance = values[element] - centre
        share = 0.5 + 0.5 * distance / (scale + abs(distance))
        share = share if share > 0.0 else 0.0  # also where all are equal, and this is 0 / 0
        bucket_of[element] = np.int32((_BUCKETS * count - 1) * min(share, 1.0))


@shared
def _fill_buckets(count: int, unsorted: Pair, buckets: Pair, ordered: Pair) -> None:
    bucket_of, cursors = buckets
    for bucket in range(_BUCKETS * count):
        cursors[bucket] = 0
    for element in range(count):
        cursors[unsigned(bucket_of[element])] += 1
    filled = 0
    for bucket in range(_BUCKETS * count):
        held = cursors[bucket]
        cursors[bucket] = filled
        filled += held
    for element in range(count):
        bucket = unsigned(bucket_of[element])
        place = unsigned(cursors[bucket])
        cursors[bucket] += 1
        ordered[0][place], ordered[1][place] = unsorted[0][element], unsorted[1][element]


@shared
def _insertion_sort(count: int, ordered: Pair, gap: int, budget: int) -> bool:
    """Sort elements that lie ``gap`` apart. Gives up, with False, after ``budget`` moves."""
    values, origins = ordered
    for element in range(gap, count):
        value = values[unsigned(element)]
        if value < values[unsigned(element - gap)]:
            origin, place = origins[unsigned(element)], element
            while place >= gap and value < values[unsigned(place - gap)]:
                values[unsigned(place)] = values[unsigned(place - gap)]
                origins[unsigned(place)] = origins[unsigned(place - gap)]
                place, budget = place - gap, budget - 1
            values[unsigned(place)], origins[unsigned(place)] = value, origin
            if budget < 0:
                return False
    return True
