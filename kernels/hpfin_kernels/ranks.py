"""Average ranks within each date."""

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

# More values than this in one bucket would make insertion sort quadratic.
_CROWDED = 48


def percentile_ranks(values: Array, bounds: Array, *, count_ties: bool) -> tuple[Array, Array]:
    """Average rank / n within each date, and (else empty) how many values share each rank.

    ``values`` holds no NaN and comes in one or more parts, each ordered by date: part ``p`` has
    date ``d`` from ``bounds[p, d]`` to ``bounds[p, d + 1]``. A date is ranked over all its parts.
    """
    xp = namespace(values)
    ranks = xp.empty(len(values))
    ties = xp.empty(len(values) if count_ties else 0, dtype=xp.int32)
    date_bounds = (bounds - bounds[:, :1]).sum(axis=0)
    if on_cpu(values):
        for_segments(_ranks_cpu, date_bounds, values, bounds, date_bounds, ranks, ties)
        return ranks, ties

    by_value = xp.argsort(values)
    segments = xp.searchsorted(bounds[:, 1:].ravel(), xp.arange(len(values)), side="right")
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


@cpu_driver()
def _ranks_cpu(
    first: int,
    stop: int,
    values: Array,
    bounds: Array,
    date_bounds: Array,
    ranks: Array,
    ties: Array,
) -> None:
    most = 0
    for date in range(first, stop):
        most = max(most, date_bounds[date + 1] - date_bounds[date])
    copied, ordered = np.empty(most), np.empty(most)
    origins, order = np.empty(most, np.int64), np.empty(most, np.int64)
    buckets, cursors = np.empty(most, np.int32), np.empty(4 * most + 1, np.int32)

    for date in range(first, stop):
        count = 0
        for part in range(len(bounds)):
            start, size = bounds[part, date], bounds[part, date + 1] - bounds[part, date]
            for step in range(size):
                copied[unsigned(count + step)] = values[unsigned(start + step)]
                origins[unsigned(count + step)] = start + step
            count += size
        _bucket_sort(count, copied, origins, buckets, cursors, ordered, order)
        for place in range(count):
            ranks[unsigned(order[place])], tied = _rank(ordered, 0, count, place)
            if len(ties):
                ties[unsigned(order[place])] = tied


@cpu_driver("contract", "reassoc")
def _assign_buckets(count: int, values: Array, size: int, buckets: Array) -> None:
    """Spread values over ``size`` buckets, nearly in order. Only speed depends on how evenly."""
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
        buckets[element] = np.int32((size - 1) * (share if 0.0 <= share <= 1.0 else 0.0))


@cpu_driver()
def _bucket_sort(
    count: int,
    values: Array,
    origins: Array,
    buckets: Array,
    cursors: Array,
    ordered: Array,
    order: Array,
) -> None:
    """Sort ``values[:count]`` into ``ordered``, with their ``origins`` in ``order``."""
    size = 4 * count
    _assign_buckets(count, values, size, buckets)
    for bucket in range(size):
        cursors[bucket] = 0
    for element in range(count):
        cursors[unsigned(buckets[element])] += 1
    filled = 0
    for bucket in range(size):
        held = cursors[bucket]
        cursors[bucket] = filled
        filled += held
    for element in range(count):
        bucket = unsigned(buckets[element])
        place = unsigned(cursors[bucket])
        cursors[bucket] += 1
        ordered[place], order[place] = values[element], origins[element]

    moves = 0
    for element in range(1, count):
        value = ordered[element]
        if value < ordered[unsigned(element - 1)]:
            origin, place = order[element], element
            while place > 0 and value < ordered[unsigned(place - 1)]:
                ordered[unsigned(place)] = ordered[unsigned(place - 1)]
                order[unsigned(place)] = order[unsigned(place - 1)]
                place -= 1
            ordered[unsigned(place)], order[unsigned(place)] = value, origin
            moves += element - place
            if moves > _CROWDED * count:
                for place, source in enumerate(np.argsort(values[:count], kind="mergesort")):
                    ordered[place], order[place] = values[source], origins[source]
                return
