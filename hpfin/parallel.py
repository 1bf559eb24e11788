"""Mapping work over Dask's workers. Without ``workers`` or ``scheduler``, Dask is not imported."""

import logging
import os
import signal
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from hpfin.device import choose_device
from hpfin.errors import DeviceError, InputError, whole_number
from hpfin.version import __version__
from hpfin_kernels.threads import thread_count, thread_map

Item = TypeVar("Item")
Result = TypeVar("Result")

Scheduler: TypeAlias = Any
"""The address of a Dask scheduler, or a ``distributed.Client``."""

_MOST_WORKERS = 1_024
_SECONDS_TO_CONNECT, _SECONDS_FOR_A_WORKER = 15, 120
_turn = threading.Lock()


@dataclass(frozen=True)
class Workers:
    """Get one from ``open_workers``."""

    client: Any = None
    is_local: bool = True
    """Whether they are all on this machine."""

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], *, threads: bool = False
    ) -> Iterator[Result]:
        """In order. In this process, items take turns, or with ``threads`` share the cores."""
        if self.client is None:
            yield from (thread_map if threads else map)(function, items)
            return
        from distributed import KilledWorker

        # Few at a time: a worker that dies counts against every task that waits at it.
        room = threading.Semaphore(2 * max(1, len(self.client.nthreads())))
        batch, futures = f"hpfin-{uuid.uuid4().hex}", deque[Any]()
        try:
            for number, item in enumerate(items):
                room.acquire()
                if failed := next((own for own in futures if own.status == "error"), None):
                    failed.result()
                task = _Task(function, item)
                futures.append(self.client.submit(task.run, key=(batch, number), priority=-number))
                futures[-1].add_done_callback(lambda _: room.release())
                while futures and futures[0].done():
                    yield futures.popleft().result()
            while futures:
                yield futures.popleft().result()
        except KilledWorker:
            raise DeviceError(
                "Each worker that took one of the tasks has died, most likely for want of memory. "
                "Use fewer workers on a machine."
            ) from None
        finally:
            self.client.cancel(list(futures))

    def check_shared(self, paths: Sequence[Path]) -> None:
        """Workers open files by name."""
        for path in paths if self.client else ():
            if blind := [
                w for w, sees in self.client.run(os.path.exists, path).items() if not sees
            ]:
                raise InputError(
                    f"The worker at {blind[0]} cannot see {path}. Put the data and the results on "
                    "a file system that all the machines share, under the same path."
                )


@dataclass(frozen=True)
class _Task:
    """As plain arguments, Dask would search tuples, lists and dicts for its own keys."""

    function: Callable[[Any], Any]
    item: Any

    def run(self) -> Any:
        # A task fills its worker's cores, and sets limits on threads for the whole process.
        with _turn:
            return self.function(self.item)


def dask_setup(_: object) -> None:
    """Dask runs this in each worker that hpfin starts."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the caller, which then stops them
    # The caller's script may have imported Numba before the worker got its number of threads.
    import_module("numba.core.config").reload_config()


@contextmanager
def open_workers(
    workers: int | None, scheduler: Scheduler, device: str = "cpu"
) -> Iterator[Workers]:
    """So many new processes here, which share out any GPUs; a cluster's; or else this process."""
    if workers is None and scheduler is None:
        yield Workers()
        return
    if workers is not None and scheduler is not None:
        raise InputError(
            "workers=N starts a cluster here, and scheduler= names one. Give only one."
        )
    if workers is not None and whole_number("workers", workers, 1) > _MOST_WORKERS:
        raise InputError(f"workers must be at most {_MOST_WORKERS:,}, not {workers:,}.")
    if find_spec("distributed") is None:
        raise InputError('workers= and scheduler= need an extra: pip install ".[dask]".')
    from distributed import Client

    with ExitStack() as stack:
        if workers is not None:
            scheduler = stack.enter_context(_local_cluster(workers, device))
        elif not isinstance(scheduler, str | Client):
            raise InputError(f"scheduler must be an address or a Dask Client, not {scheduler!r}.")
        try:
            client = scheduler
            if not isinstance(scheduler, Client):
                client = Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
                stack.callback(client.close)
            client.wait_for_workers(workers or 1, timeout=_SECONDS_FOR_A_WORKER)
        except (OSError, ValueError) as error:
            raise InputError(
                f"scheduler={scheduler} cannot be reached, or has no workers ({error})."
            ) from None
        _check_versions(client)
        yield Workers(client, workers is not None)


def _check_versions(client: Any) -> None:
    def installed() -> str | None:  # local, so that it travels to a worker without hpfin
        return import_module("hpfin").__version__ if find_spec("hpfin") else None

    for worker, version in client.run(installed).items():
        if version != __version__:
            has = f"hpfin {version}" if version else "no hpfin"
            raise InputError(f"The worker at {worker} has {has}. Install {__version__} there.")


@contextmanager
def _local_cluster(workers: int, device: str) -> Iterator[Any]:
    import dask
    import distributed

    threads = {"NUMBA_NUM_THREADS": str(max(1, thread_count() // workers))}
    gpus = _gpus_to_share(device)
    # Jobs check their own memory, and a worker that paused would never go on.
    options = {"nthreads": 1, "memory_limit": 0, "host": "127.0.0.1", "dashboard": False}
    options |= {"silence_logs": logging.CRITICAL, "preload": [__name__]}
    specs = {
        number: {"cls": distributed.Nanny, "options": options | {"env": threads | own}}
        for number, own in enumerate((gpus * workers)[:workers])
    }
    private = {
        "host": "127.0.0.1",
        "port": 0,
        "dashboard": False,
        "dashboard_address": "127.0.0.1:0",
    }
    quiet = {
        # Dask would set these in this process too.
        "distributed.nanny.pre-spawn-environ": {},
        "distributed.admin.large-graph-warning-threshold": "1 TB",
    }
    with (
        dask.config.set(quiet),
        distributed.SpecCluster(
            specs, {"cls": distributed.Scheduler, "options": private}, silence_logs=logging.CRITICAL
        ) as cluster,
    ):
        yield cluster


def _gpus_to_share(device: str) -> list[dict[str, str]]:
    """For each GPU, the environment in which it is the first. ``cuda:N`` is for all alike."""
    chosen = choose_device(device)
    if chosen.gpu is None or ":" in device:
        return [{}]
    count = chosen.xp.cuda.runtime.getDeviceCount()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    names = visible[:count] if visible[0] else map(str, range(count))
    return [{"CUDA_VISIBLE_DEVICES": name} for name in names]
