"""For each run of unchanged prices, the first later run at which the quote has moved far enough.

Most moves come soon, so each run first looks a short way ahead. The rest search a binary tree
over the runs, in O(log^2 n) each whatever the prices do. A move needs bid *and* ask to pass a
level, so a node cannot just keep its highest of each, which may belong to different quotes. It
keeps its *front*: the runs that no other in it beats on both, by falling bid and so rising ask.
"""

import numpy as np

from hpfin_kernels.dispatch import (
    Array,
    CudaDriver,
    cpu_driver,
    cuda,
    inlined,
    namespace,
    on_cpu,
    shared,
    unsigned,
)
from hpfin_kernels.threads import for_range

LOOK_AHEAD = 512
_UNSETTLED = -1


def first_moves(bid: Array, ask: Array, steps: Array, *, by_mid: bool) -> Array:
    """The first later run whose bid and ask are both ``steps`` higher, or both that much lower.

    ``by_mid``, it is bid + ask that must move so far. Locked and crossed runs are never the
    answer, and have none. Where there is none, it is the number of runs.
    """
    xp, count = namespace(bid), len(bid)
    out = xp.empty(count, dtype=np.int64)
    prices = (bid, ask, int(by_mid))
    if on_cpu(bid):
        for_range(_look_cpu, count, 8, *prices, steps, LOOK_AHEAD, out)
    else:
        _look_cuda.on_threads(count, *prices, steps, LOOK_AHEAD, out)
    left = xp.flatnonzero(out == _UNSETTLED)
    if len(left):
        out[left] = count
        levels = count.bit_length()
        fronts = xp.empty((levels, count), dtype=np.int32)
        sizes = xp.zeros(2 << levels, dtype=np.int32)
        for way in (1, -1):
            tree = (*prices, way, fronts, sizes)
            for level in range(levels):
                nodes = -(-count >> level)
                if on_cpu(bid):
                    for_range(_grow_cpu, nodes, 8, *tree, level)
                else:
                    _grow_cuda.on_threads(nodes, *tree, level)
            if on_cpu(bid):
                for_range(_search_cpu, len(left), 64, *tree, steps, left, out)
            else:
                _search_cuda.on_threads(len(left), *tree, steps, left, out)
    return out


@shared
def _point(bid: Array, ask: Array, by_mid: int, way: int, run: int) -> tuple[int, int]:
    """The two numbers that must both rise. With ``way`` -1, a fall is a rise."""
    low, high = bid[unsigned(run)], ask[unsigned(run)]
    return (way * (low + high), way * (low + high)) if by_mid else (way * low, way * high)


@inlined
def _look(bid: Array, ask: Array, by_mid: int, step: int, reach: int, run: int) -> int:
    if bid[run] >= ask[run]:
        return len(bid)
    x, y = _point(bid, ask, by_mid, 1, run)
    stop = min(run + 1 + reach, len(bid))
    for later in range(run + 1, stop):
        u, v = _point(bid, ask, by_mid, 1, later)
        moved = (min(u - x, v - y) >= step) | (max(u - x, v - y) <= -step)
        if moved & (bid[unsigned(later)] < ask[unsigned(later)]):
            return later
    return stop if stop == len(bid) else _UNSETTLED


@shared
def _node(sizes: Array, level: int, start: int) -> int:
    """The place in ``sizes`` of the node over 2^level runs from ``start``."""
    return (len(sizes) // 2 + start) >> level


@shared
def _grow(
    bid: Array, ask: Array, by_mid: int, way: int, fronts: Array, sizes: Array, level: int, n: int
) -> None:
    """Merge the fronts of the n-th node's two children."""
    start, size, highest = n << level, 0, 0
    if level == 0:
        fronts[0, start], size = start, int(bid[start] < ask[start])
    else:
        left, right = start, start + (1 << (level - 1))
        left_stop = left + sizes[_node(sizes, level - 1, left)]
        right_stop = right + sizes[_node(sizes, level - 1, right)]
        while left < left_stop or right < right_stop:
            from_left = right == right_stop
            if left < left_stop and right < right_stop:
                x, y = _point(bid, ask, by_mid, way, fronts[level - 1, left])
                u, v = _point(bid, ask, by_mid, way, fronts[level - 1, right])
                from_left = x > u or (x == u and y >= v)
            run = fronts[level - 1, left if from_left else right]
            left, right = (left + 1, right) if from_left else (left, right + 1)
            height = _point(bid, ask, by_mid, way, run)[1]
            if size == 0 or height > highest:
                fronts[level, start + size] = run
                size, highest = size + 1, height
    sizes[_node(sizes, level, start)] = size


@shared
def _search(
    bid: Array, ask: Array, by_mid: int, way: int, fronts: Array, sizes: Array, step: int, run: int
) -> int:
    """Pass ever larger nodes until one holds a move, and then descend to its first."""
    x, y = _point(bid, ask, by_mid, way, run)
    start, level, climbing = run + 1, 0, True
    while start < len(bid):
        while climbing and level + 1 < len(fronts) and not (start >> level) & 1:
            level += 1
        low, high = 0, int(sizes[_node(sizes, level, start)])
        while low < high:
            middle = (low + high) >> 1
            if _point(bid, ask, by_mid, way, fronts[level, start + middle])[0] >= x + step:
                low = middle + 1
            else:
                high = middle
        if low and _point(bid, ask, by_mid, way, fronts[level, start + low - 1])[1] >= y + step:
            if level == 0:
                return start
            level, climbing = level - 1, False
        else:
            start += 1 << level
    return len(bid)


@cpu_driver()
def _look_cpu(
    first: int, stop: int, bid: Array, ask: Array, by_mid: int, steps: Array, reach: int, out: Array
) -> None:
    for run in range(first, stop):
        out[run] = _look(bid, ask, by_mid, steps[run], reach, run)


@CudaDriver
def _look_cuda(bid: Array, ask: Array, by_mid: int, steps: Array, reach: int, out: Array) -> None:
    for run in range(cuda.grid(1), len(bid), cuda.gridsize(1)):
        out[run] = _look(bid, ask, by_mid, steps[run], reach, run)


@cpu_driver()
def _grow_cpu(
    first: int,
    stop: int,
    bid: Array,
    ask: Array,
    by_mid: int,
    way: int,
    fronts: Array,
    sizes: Array,
    level: int,
) -> None:
    for node in range(first, stop):
        _grow(bid, ask, by_mid, way, fronts, sizes, level, node)


@CudaDriver
def _grow_cuda(
    bid: Array, ask: Array, by_mid: int, way: int, fronts: Array, sizes: Array, level: int
) -> None:
    for node in range(cuda.grid(1), ((len(bid) - 1) >> level) + 1, cuda.gridsize(1)):
        _grow(bid, ask, by_mid, way, fronts, sizes, level, node)


@cpu_driver()
def _search_cpu(
    first: int,
    stop: int,
    bid: Array,
    ask: Array,
    by_mid: int,
    way: int,
    fronts: Array,
    sizes: Array,
    steps: Array,
    runs: Array,
    out: Array,
) -> None:
    for run in runs[first:stop]:
        out[run] = min(out[run], _search(bid, ask, by_mid, way, fronts, sizes, steps[run], run))


@CudaDriver
def _search_cuda(
    bid: Array,
    ask: Array,
    by_mid: int,
    way: int,
    fronts: Array,
    sizes: Array,
    steps: Array,
    runs: Array,
    out: Array,
) -> None:
    for number in range(cuda.grid(1), len(runs), cuda.gridsize(1)):
        run = runs[number]
        out[run] = min(out[run], _search(bid, ask, by_mid, way, fronts, sizes, steps[run], run))
