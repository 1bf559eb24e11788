"""Choosing a device, and moving arrays to it and back."""

import os
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

import numpy as np
import psutil
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from hpfin.errors import DeviceError, InputError
from hpfin_kernels.dispatch import Array, on_cpu
from hpfin_kernels.probe import probe
from hpfin_kernels.threads import copy_on_threads, in_pool, thread_count, thread_map

Item = TypeVar("Item")
Result = TypeVar("Result")

# The bus is several times faster than one thread's copy to or from pinned memory, which is what
# CuPy would wait for. So from this size, all threads share that copy.
_STAGED_BYTES = 1 << 22

# Asking for the free memory would take longer than a job of this size.
_ALWAYS_FITS = 1 << 20

_NO_DRIVER = "no NVIDIA driver was found; install one, or give a container --gpus all"
_INSTALL = 'install the CUDA extra: pip install ".[cuda]" in the hpfin checkout'


class Device(ABC):
    """Where arrays live and work runs. Get one from ``choose_device``."""

    name: str
    """``"cpu"`` or ``"cuda:N"``."""
    gpu: int | None
    """That N."""
    description: str
    xp: Any
    """The array namespace: ``numpy`` or ``cupy``."""
    grain: int
    """How many tasks sized for a CPU core make one task worth a launch here."""
    copies: int
    """A job's arrays take this many times their size: a GPU also holds inputs and sort buffers."""
    scratch_bytes: int
    """What the tasks in flight hold, whatever the size of the job."""

    @abstractmethod
    def active(self, *, large_products: bool = False) -> AbstractContextManager[None]:
        """All work on the device happens inside this context.

        Work that is a series of ``large_products``, not of tasks, leaves BLAS its threads.
        """

    @abstractmethod
    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Run independent tasks lazily, and yield their results in order."""

    @abstractmethod
    def get(self, array: Array) -> NDArray[Any]:
        """The array on the host."""

    @abstractmethod
    def get_into(self, out: NDArray[Any], array: Array) -> None:
        """Copy the array into one on the host, which may be of a wider type."""

    @abstractmethod
    def adopt(self, array: Array) -> Array:
        """A caller's array from any device on this one, in whatever layout needs no copy."""

    @abstractmethod
    def to_solver(self, array: Array) -> Array:
        """One of this device's arrays as solvers take it: NumPy, or torch on the same memory."""

    @abstractmethod
    def from_solver(self, array: Array) -> Array: ...

    @abstractmethod
    def free_bytes(self) -> int: ...

    def put(self, array: NDArray[Any]) -> Array:
        """The array on this device."""
        return self.xp.asarray(np.ascontiguousarray(array))


class CpuDevice(Device):
    name, gpu, xp, grain, copies = "cpu", None, np, 1, 1

    def __init__(self) -> None:
        self.description = f"CPU, {thread_count()} thread{'s' * (thread_count() > 1)}"
        self.scratch_bytes = thread_count() * 2**23
        self._blas = ThreadpoolController().select(user_api="blas")
        # Builds on OpenMP keep a limit for each thread, so every worker has to set its own.
        self._blas_by_thread = self._blas.select(threading_layer=["openmp", "intel", "gnu"])
        self._turn = threading.RLock()

    @contextmanager
    def active(self, *, large_products: bool = False) -> Iterator[None]:
        if in_pool():  # it has its caller's turn, and to wait for one could deadlock the pool
            yield
            return
        # Our threads each run their own small products, so BLAS's threads would only contend.
        # That limit is shared by the process, and one job fills the cores: callers take turns.
        with self._turn, nullcontext() if large_products else self._blas.limit(limits=1):
            yield

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        def on_one_thread(item: Item) -> Result:
            with self._blas_by_thread.limit(limits=1):
                return function(item)

        return thread_map(
            on_one_thread if self._blas_by_thread.lib_controllers else function, items
        )

    def get(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def get_into(self, out: NDArray[Any], array: Array) -> None:
        copy_on_threads(out, array)

    def adopt(self, array: Array) -> Array:
        return array if on_cpu(array) else array.get()

    def to_solver(self, array: Array) -> Array:
        return array

    def from_solver(self, array: Array) -> Array:
        return array

    def free_bytes(self) -> int:
        return int(psutil.virtual_memory().available)


class CudaDevice(Device):
    gpu: int
    grain, copies, scratch_bytes = 256, 2, 2**30

    def __init__(self, index: int) -> None:
        self.name, self.gpu, self.xp = f"cuda:{index}", index, import_module("cupy")
        card = self.xp.cuda.runtime.getDeviceProperties(index)
        self.description = f"{card['name'].decode()}, {_size(card['totalGlobalMem'])}"

    @contextmanager
    def active(self, *, large_products: bool = False) -> Iterator[None]:
        from hpfin_kernels import cuda_runtime

        # CuPy joins Numba on the default stream, so that their launches stay in order.
        cuda = self.xp.cuda
        try:
            with cuda.Device(self.gpu), cuda_runtime.context(self.gpu):
                # A caller's own stream may still be writing the input, or go on to read the result.
                callers = cuda.get_current_stream()
                if callers.ptr:
                    callers.synchronize()
                with cuda.Stream.null:
                    yield
                if callers.ptr:
                    cuda.Stream.null.synchronize()
        except Exception as error:
            if type(error).__name__ != "OutOfMemoryError":  # both CuPy's and torch's name
                raise
            raise DeviceError(
                f"{self.name} ran out of memory ({error}). Use less data, or device='cpu'."
            ) from error

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        return map(function, items)

    def put(self, array: NDArray[Any]) -> Array:
        if array.nbytes < _STAGED_BYTES:
            return super().put(array)
        staged, out = self._pinned(array), self.xp.empty(array.shape, dtype=array.dtype)
        copy_on_threads(staged, array)
        out.set(staged)
        self.xp.cuda.Stream.null.synchronize()  # before the buffer returns to its pool
        return out

    def get(self, array: Array) -> NDArray[Any]:
        if array.nbytes < _STAGED_BYTES:
            return np.asarray(array.get())
        out = np.empty(array.shape, dtype=array.dtype)
        self.get_into(out, array)
        return out

    def get_into(self, out: NDArray[Any], array: Array) -> None:
        staged = self._pinned(array) if array.nbytes >= _STAGED_BYTES else None
        copy_on_threads(out, array.get(out=staged))

    def adopt(self, array: Array) -> Array:
        return self.put(array) if on_cpu(array) else self.xp.asarray(array)

    def to_solver(self, array: Array) -> Array:
        # torch takes no negative strides.
        return import_module("torch").from_dlpack(self.xp.ascontiguousarray(array))

    def from_solver(self, array: Array) -> Array:
        return self.xp.from_dlpack(array.contiguous())

    def _pinned(self, like: Array) -> Any:
        return import_module("cupyx").empty_pinned(like.shape, like.dtype)

    def free_bytes(self) -> int:
        with self.active():
            free, _ = self.xp.cuda.runtime.memGetInfo()
            return int(free + self.xp.get_default_memory_pool().free_bytes())


def choose_device(
    name: str,
    needs: Callable[[Device], int] = lambda _: 0,
    remedy: str = "Use fewer symbols or dates, or another device",
    *,
    tensors: bool = False,
) -> Device:
    """The device called ``auto``, ``cpu``, ``cuda`` or ``cuda:N``, with room for ``needs`` bytes.

    ``auto`` takes the first GPU if a kernel launches there and the job fits, and else the CPU.
    A job that uses a solver needs ``tensors`` there too.
    """
    match = re.fullmatch(r"auto|cpu|cuda(?::(\d{1,4}))?", str(name).strip().lower())
    if not match:
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}.")
    device = _cpu() if match[0] == "cpu" else _cuda(int(match[1] or 0))
    if tensors and isinstance(device, CudaDevice) and not _torch_has_cuda():
        device = f"the solvers need a CUDA build of PyTorch there; {_INSTALL}"
    if match[0] == "auto" and (isinstance(device, str) or needs(device) > device.free_bytes()):
        device = _cpu()
    if isinstance(device, str):
        raise DeviceError(f"CUDA is unusable: {device}. Or run on the CPU, with device='cpu'.")
    if (needed := needs(device)) > _ALWAYS_FITS and needed > (free := device.free_bytes()):
        raise DeviceError(
            f"This job needs {_size(needed)} ({needed:,} bytes) of memory on {device.name}, "
            f"which has {_size(free)} free. {remedy}."
        )
    return device


def cuda_problem(chosen: Device | None = None) -> str | None:
    """Why the first GPU cannot be used; None if it can, or if ``chosen`` is a working GPU."""
    device = chosen if isinstance(chosen, CudaDevice) else _cuda(0)
    return device if isinstance(device, str) else None


def fallback_note(name: str, chosen: Device) -> str | None:
    """Why ``auto`` took the CPU, on a machine that seems set up for CUDA."""
    if name.strip().lower() != "auto" or chosen.name != "cpu" or find_spec("cupy") is None:
        return None
    problem = cuda_problem() or "the job does not fit in the GPU's free memory"
    return None if problem == _NO_DRIVER else f"Ran on the CPU because {problem}."


def _torch_has_cuda() -> bool:
    return find_spec("torch") is not None and bool(import_module("torch").cuda.is_available())


@cache
def _cpu() -> CpuDevice:
    return CpuDevice()


@cache
def _cuda(index: int) -> CudaDevice | str:
    """The GPU, or what keeps it from running a kernel."""
    for module, package in (("cupy", "CuPy"), ("numba_cuda", "numba-cuda")):
        if find_spec(module) is None:
            return f"{package} is not installed; {_INSTALL}"
    step = "importing CuPy"
    # A broken installation can raise anything, from any of a dozen libraries.
    try:
        runtime = import_module("cupy").cuda.runtime
        step = "asking the driver for its GPUs"
        if (driver := runtime.driverGetVersion()) == 0:
            return _NO_DRIVER
        if driver // 1000 < (toolkit := runtime.runtimeGetVersion()) // 1000:
            return (
                f"the CUDA toolkit ({_release(toolkit)}) is newer than the driver, which supports "
                f"CUDA {_release(driver)}; upgrade the NVIDIA driver"
            )
        if index >= (count := runtime.getDeviceCount()):
            return f"there is no cuda:{index}: {count} GPUs are visible, numbered from 0"
        step = f"launching a kernel (toolkit {_release(toolkit)}, driver {_release(driver)})"
        device = CudaDevice(index)
        with device.active():
            probe(device.xp)
    except Exception as error:
        detail = " ".join(str(error).split())[:400]
        return (
            f"{step} failed with {type(error).__name__}: {detail}; check CUDA_VISIBLE_DEVICES and "
            f"that the driver is no older than the toolkit, or {_INSTALL}"
        )
    return device


# A forked child loses its CUDA context, and any other thread that held the CPU's turn.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_cpu.cache_clear)
    os.register_at_fork(after_in_child=_cuda.cache_clear)


def _release(version: int) -> str:
    return f"{version // 1000}.{version % 1000 // 10}"


def _size(count: int) -> str:
    return f"{count / 2**30:.1f} GiB" if count >= 2**30 else f"{count / 2**20:.0f} MiB"
