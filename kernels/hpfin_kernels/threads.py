"""The CPU's threads.

Kernels release the GIL and run on one pool, not under ``prange``. Numba's OpenMP layer kills any
process forked after it has run, which breaks ``multiprocessing``, and its workqueue layer aborts
when two threads call it. A pool also lets LAPACK calls share the cores with the kernels.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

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


def in_pool() -> bool:
    return threading.current_thread().name.startswith(_NAME)


def _is_serial() -> bool:
    # A worker that waited for other workers could deadlock the pool.
    return thread_count() == 1 or in_pool()


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """``map`` on the pool: in order, and only a few items ahead of the reader."""
    # A lone task stays with the caller, where it can share out its own work.
    if _is_serial() or (isinstance(items, Sized) and len(items) < 2):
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


def for_shares(task: Callable[[int], None], shares: int) -> None:
    """Run ``task`` on each of ``range(shares)`` at once."""
    if shares == 1:
        task(0)
        return
    # The caller takes no share: the scheduler would often wake a worker on its core.
    for future in [_pool().submit(task, share) for share in range(shares)]:
        future.result()


def equal_parts(elements: int) -> list[slice]:
    """A slice for each thread that a pass over this many elements is worth."""
    shares = share_count(elements)
    return [slice(elements * n // shares, elements * (n + 1) // shares) for n in range(shares)]


def copy_on_threads(target: NDArray[Any], source: NDArray[Any]) -> None:
    parts = equal_parts(len(source))
    for_shares(lambda share: np.copyto(target[parts[share]], source[parts[share]]), len(parts))


def for_segments(driver: Callable[..., None], bounds: NDArray[np.int64], *args: object) -> None:
    """Call ``driver(first, stop, *args)`` on ranges of segments that hold equally many elements.

    Segment ``k`` holds elements ``bounds[k]`` to ``bounds[k + 1]``.
    """
    start, elements = int(bounds[0]), int(bounds[-1] - bounds[0])
    shares = share_count(elements)
    inner = bounds.searchsorted([start + elements * share // shares for share in range(1, shares)])
    cuts = [0, *inner.tolist(), len(bounds) - 1]
    for_shares(lambda share: driver(cuts[share], cuts[share + 1], *args), shares)


def for_range(driver: Callable[..., None], count: int, elements: int, *args: object) -> None:
    """Call ``driver(first, stop, *args)`` on equal parts of ``count`` items of so many elements."""
    shares = share_count(count * elements)
    for_shares(lambda n: driver(count * n // shares, count * (n + 1) // shares, *args), shares)
