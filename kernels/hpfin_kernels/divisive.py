"""Divisive clustering (DIANA). Each move depends on the last, so it runs on one CPU thread.

Done as defined, peeling off outliers one by one takes cubic time. So each point keeps the sum of
its distances within its cluster, and a bound on the largest, from one split to the next.
"""

import numpy as np
from numpy.typing import NDArray

from hpfin_kernels.dispatch import Array, cpu_driver, shared, unsigned

# Once a cluster is this much smaller than when its sums were taken, subtraction has cost digits.
_STALE = 1e-2
# A gain below this share of the diameter is a tie, and moves nothing.
_TIE = 1e-12


def divisive_tree(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    """SciPy's linkage matrix for a square matrix. A split's height is the diameter before it."""
    count = len(distances)
    points = np.stack((np.arange(count), distances.argmax(axis=1), *np.zeros((2, count), np.int64)))
    sums = np.stack((distances.sum(axis=1), distances.max(axis=1), np.zeros(count)))
    # A row a split, parents first: its span of the order, its children, and its heights.
    splits, heights = np.zeros((count - 1, 4), dtype=np.int64), np.zeros((count - 1, 2))
    splits[0, 1], heights[0, 1] = count, sums[1].max()
    _divide_cpu(distances, points, sums, splits, heights)

    merges = count - 2 - np.argsort(heights[::-1, 0], kind="stable")
    names = np.concatenate((np.arange(count), count + merges.argsort()))
    children = np.sort(names[splits[merges, 2:]], axis=1)
    return np.column_stack((children, heights[merges, 0], (splits[:, 1] - splits[:, 0])[merges]))


@shared
def _measure(distances: Array, members: Array, point: int, points: Array, sums: Array) -> None:
    """A point's sum of distances in its cluster, the largest, and whom that is to."""
    row, total, farthest = distances[point], 0.0, point
    for other in members:
        total += row[unsigned(other)]
        farthest = other if row[unsigned(other)] > row[unsigned(farthest)] else farthest
    sums[0, point], sums[1, point], points[1, point] = total, row[farthest], farthest


@shared
def _diameter(distances: Array, members: Array, points: Array, sums: Array) -> float:
    farthest, cluster, reach = points[1], points[2], sums[1]
    diameter = 0.0
    for point in members:
        if cluster[farthest[point]] == cluster[point]:
            diameter = max(diameter, reach[point])
    for point in members:
        if reach[point] > diameter:  # only a bound, since its farthest has left
            _measure(distances, members, point, points, sums)
            diameter = max(diameter, reach[point])
    return diameter


@shared
def _splinter(
    distances: Array, members: Array, diameter: float, name: int, cluster: Array, sums: Array
) -> int:
    """Give the splinter group the cluster ``name``, and return its size."""
    totals, to_new = sums[0], sums[2]
    mover, tie = members[0], _TIE * diameter
    for point in members:
        to_new[point] = 0.0
        mover = point if totals[point] > totals[mover] + tie * len(members) else mover
    moved = 0
    while mover >= 0:
        cluster[mover], moved, row = name, moved + 1, distances[mover]
        left = len(members) - moved
        mover, best, old_share, new_share = -1, 0.0, 1 / max(left - 1, 1), 1 / moved
        for member in members:
            point = unsigned(member)
            to_new[point] += row[point]
            gain = (totals[point] - to_new[point]) * old_share - to_new[point] * new_share
            if gain > best + tie and cluster[point] != name and left > 1:
                mover, best = member, gain
    for point in members:
        totals[point] = to_new[point] if cluster[point] == name else totals[point] - to_new[point]
    return moved


@cpu_driver()
def _divide_cpu(
    distances: Array, points: Array, sums: Array, splits: Array, heights: Array
) -> None:
    order, cluster, spare, made = points[0], points[2], points[3], 1
    for split in range(len(splits)):
        first, stop = splits[split, 0], splits[split, 1]
        members = order[first:stop]
        diameter = heights[split, 0] = _diameter(distances, members, points, sums)
        if diameter < _STALE * heights[split, 1]:
            heights[split, 1] = diameter
            for point in members:
                _measure(distances, members, point, points, sums)
        middle = first + _splinter(distances, members, diameter, split + 1, cluster, sums)

        new, old = first, middle
        for point in members:
            if cluster[point] == split + 1:
                spare[new], new = point, new + 1
            else:
                spare[old], old = point, old + 1
        for place in range(first, stop):
            order[place] = spare[place]
        for side in range(2):
            start, end = (first, middle) if side == 0 else (middle, stop)
            splits[split, 2 + side] = order[start] if end - start == 1 else len(order) + made
            if end - start > 1:
                splits[made, 0], splits[made, 1], heights[made, 1] = start, end, heights[split, 1]
                made += 1
