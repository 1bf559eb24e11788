"""The CPU's threads.

Kernels release the GIL and run on one pool, not under ``prange``. Numba's OpenMP layer kills any
process forked after it has run, which breaks ``multiprocessing``, and its workqueue layer aborts
when two threads call it. A pool also lets LAPACK calls share the cores with the kernels.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numba import config
from numpy.typing import NDArray

Item = TypeVar("Item")
Result = TypeVar("Result")

_NAME = "hpfin-worker"
# Below this many elements, waking a thread costs more than it saves.
_SMALLEST_SHARE = 30_000


def thread_count() -> int:
    """The cores this process may use, unless ``NUMBA_NUM_THREADS`` says otherwise."""
    return int(config.NUMBA_NUM_THREADS)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), thread_name_prefix=_NAME)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def _is_serial() -> bool:
    # A worker that waited for other workers could deadlock the pool.
    return thread_count() == 1 or threading.current_thread().name.startswith(_NAME)


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """``map`` on the pool: in order, and only a few items ahead of the reader."""
    if _is_serial():
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(_pool().submit(function, item))
            if len(pending) > 4 * thread_count():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def share_count(elements: int) -> int:
    """How many threads a pass over this many elements is worth."""
    return 1 if _is_serial() else max(1, min(thread_count(), elements // _SMALLEST_SHARE))


def for_segments(driver: Callable[..., None], bounds: NDArray[np.int64], *args: object) -> None:
    """Call ``driver(first, stop, *args)`` on ranges of segments that hold equally many elements.

    Segment ``k`` holds elements ``bounds[k]`` to ``bounds[k + 1]``.
    """
    shares, segments = share_count(int(bounds[-1] - bounds[0])), len(bounds) - 1
    if shares == 1:
        driver(0, segments, *args)
        return
    cuts = np.searchsorted(bounds, np.linspace(bounds[0], bounds[-1], shares + 1)[1:-1])
    ranges = pairwise([0, *cuts.tolist(), segments])
    deque(thread_map(lambda share: driver(*share, *args), ranges), maxlen=0)
