"""How a loop is declared, and how it finds its device.

A kernel module holds the arithmetic once, in ``@shared`` functions, under a thin ``@cpu_driver``
and a thin ``@CudaDriver``. Its public function picks the driver from the arrays it is given.
Shared functions stay in the file of their callers: Numba's cache does not watch other files.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, ClassVar, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

Array: TypeAlias = Any
"""A NumPy or CuPy array, or in a solver a torch tensor. Those of one call are on one device.

Drivers take them C-contiguous.
"""

Function = TypeVar("Function", bound=Callable[..., Any])

cuda: Any = None
"""Stands for ``numba.cuda`` in CUDA drivers, so that the CPU path never imports it."""

unsigned: Any = np.uint64
"""Marks an index as not negative. The check for wrapping around would prevent vectorising."""


def on_cpu(array: Array) -> bool:
    return isinstance(array, np.ndarray)


def namespace(array: Array) -> Any:
    """``numpy``, ``cupy``, or torch in the spelling of the array API: whichever holds the array."""
    if on_cpu(array):
        return np
    return import_module("array_api_compat.torch" if hasattr(array, "is_cuda") else "cupy")


def shared(function: Function) -> Function:
    """Make a function callable from both drivers. It inherits its caller's ``fastmath``."""
    return cast("Function", register_jitable(function))


def inlined(function: Function) -> Function:
    """``shared``, for a function too long for the compiler to inline of its own accord."""
    return cast("Function", register_jitable(forceinline=True)(function))


def cpu_driver(*fastmath: str) -> Callable[[Function], Function]:
    """Compile on first use, cache on disk and release the GIL.

    Drivers allocate nothing, so they go without reference counts: those are atomic operations
    that Numba would otherwise leave in inner loops, and that the threads would contend for.

    The flags ``"contract"`` (fused multiply-add) and ``"reassoc"`` (sums in vector lanes) are the
    only ones allowed: the others assume away NaN, infinity or the sign of zero.
    """
    if not {"contract", "reassoc"}.issuperset(fastmath):
        raise ValueError(f"unsafe fastmath flags: {fastmath}")
    options = {"nogil": True, "_nrt": False, "error_model": "numpy", "fastmath": set(fastmath)}

    def compile_lazily(function: Function) -> Function:
        try:
            return cast("Function", numba.njit(cache=True, **options)(function))
        except RuntimeError:  # no writable cache folder
            return cast("Function", numba.njit(**options)(function))

    return compile_lazily


class CudaDriver:
    """A CUDA kernel, compiled at its first launch. It must stride over its work."""

    declared: ClassVar[list["CudaDriver"]] = []

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function
        self.declared.append(self)

    def on_blocks(self, blocks: int, *args: object, threads: int | None = None) -> None:
        """Launch with a block for each item of work. Only a tiled kernel fixes its ``threads``."""
        from hpfin_kernels import cuda_runtime

        cuda_runtime.launch(self.function, blocks, args, threads)

    def on_threads(self, threads: int, *args: object) -> None:
        """Launch with a thread for each item of work."""
        from hpfin_kernels.cuda_runtime import THREADS_PER_BLOCK

        self.on_blocks(-(-threads // THREADS_PER_BLOCK), *args)


_watchers: list[Callable[[], None]] = []


def announce_compiling(events: Any, kind: str) -> None:
    """Tell the watchers of each such event. Numba and numba-cuda each have a module of events."""

    class Listener(events.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            for notify in tuple(_watchers):
                notify()

        def on_end(self, _: object) -> None:
            pass

    events.register(kind, Listener())


announce_compiling(event, "numba:compile")


@contextmanager
def watch_compiler(notify: Callable[[], None]) -> Iterator[None]:
    """Call ``notify``, often and on any thread, while a kernel that missed the cache compiles."""
    _watchers.append(notify)
    try:
        yield
    finally:
        _watchers.remove(notify)
