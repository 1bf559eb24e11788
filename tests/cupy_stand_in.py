"""A CuPy that computes with NumPy, and refuses what would fail or copy silently on a GPU.

It rejects host arrays among device arrays and implicit copies, fills ``empty`` with rubbish, and
logs transfers. Where CuPy is installed, names and keywords must exist in it too.
"""

import inspect
import sys
from contextlib import nullcontext, suppress
from functools import cache
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import numpy as np
import pytest

try:
    import cupy as real_cupy
except ImportError:
    real_cupy = None

uploads, downloads = [], []


def unwrap(value):
    if isinstance(value, np.ndarray):
        raise TypeError("a host array was mixed with device arrays")
    if isinstance(value, list | tuple):
        return type(value)(map(unwrap, value))
    return value.data_on_host if isinstance(value, DeviceArray) else value


def wrap(value):
    if isinstance(value, tuple):
        return tuple(map(wrap, value))
    return DeviceArray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def on_device(function, real=None):
    def call(*args, **keywords):
        with suppress(ValueError):  # compiled functions have no signature
            if inspect.isfunction(real):
                inspect.signature(real).bind(*args, **keywords)
        with np.errstate(all="ignore"):
            return wrap(function(*unwrap(args), **{k: unwrap(v) for k, v in keywords.items()}))

    return call


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, data):
        self.data_on_host = data

    def __array__(self, *args, **keywords):
        raise TypeError("a device array was copied to the host implicitly")

    device = SimpleNamespace(id=0)

    def __dlpack__(self, **keywords):
        """torch gets a CPU tensor, which the solvers treat as they would one on a GPU."""
        return self.data_on_host.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.data_on_host.__dlpack_device__()

    def __array_ufunc__(self, ufunc, method, *args, **keywords):
        return on_device(getattr(ufunc, method))(*args, **keywords)

    def __getattr__(self, name):
        if name.startswith("_") or (real_cupy and not hasattr(real_cupy.ndarray, name)):
            raise AttributeError(name)
        value = getattr(self.data_on_host, name)
        return on_device(value) if callable(value) else wrap(value)

    def __getitem__(self, index):
        return wrap(self.data_on_host[unwrap(index)])

    def __setitem__(self, index, value):
        self.data_on_host[unwrap(index)] = unwrap(value)

    def __len__(self):
        return len(self.data_on_host)

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def get(self, out=None):
        downloads.append(self.data_on_host.nbytes)
        out = np.empty_like(self.data_on_host, order="C") if out is None else out
        assert (out.shape, out.dtype) == (self.shape, self.dtype)
        out[...] = self.data_on_host
        return out

    def set(self, values):
        uploads.append(values.nbytes)
        assert (values.shape, values.dtype) == (self.shape, self.dtype)
        self.data_on_host[...] = values


class Namespace:
    def __init__(self, module, real, **own):
        self._module, self._real = module, real
        vars(self).update(own)

    def __getattr__(self, name):
        real, value = self._real and getattr(self._real, name), getattr(self._module, name)
        return on_device(value, real) if callable(value) and not isinstance(value, type) else value


def _upload(values, dtype=None):
    if isinstance(values, DeviceArray):
        return values if dtype is None else values.astype(dtype, copy=False)
    uploads.append(np.asarray(values).nbytes)
    return DeviceArray(np.array(values, dtype))


def _rubbish(shape, dtype=float, order="C"):
    return np.full(shape, np.nan if np.dtype(dtype).kind == "f" else -(10**9), dtype, order)


class NullStream(nullcontext):
    ptr = 0

    def synchronize(self):
        pass


CUPYX = SimpleNamespace(errstate=lambda linalg: nullcontext(), empty_pinned=_rubbish)
RUNTIME = SimpleNamespace(
    driverGetVersion=lambda: 13000,
    runtimeGetVersion=lambda: 13000,
    getDeviceCount=lambda: 1,
    getDeviceProperties=lambda _: {"name": b"Simulator", "totalGlobalMem": 2**33},
    memGetInfo=lambda: (2**33, 2**33),
)
CUPY = Namespace(
    np,
    real_cupy,
    asarray=_upload,
    from_dlpack=lambda tensor: DeviceArray(np.from_dlpack(tensor)),
    empty=on_device(_rubbish),
    empty_like=on_device(lambda other: _rubbish(other.shape, other.dtype)),
    linalg=Namespace(np.linalg, real_cupy and real_cupy.linalg),
    get_default_memory_pool=lambda: SimpleNamespace(free_bytes=lambda: 0),
    cuda=SimpleNamespace(
        runtime=RUNTIME,
        Device=nullcontext,
        Stream=SimpleNamespace(null=NullStream()),
        get_current_stream=NullStream,
    ),
    ndarray=DeviceArray,
    __spec__=ModuleSpec("cupy", None),
)


def install(monkeypatch):
    """Make ``device="cuda"`` mean the simulator until the test ends."""
    from hpfin import device
    from hpfin_kernels import cuda_runtime

    launch = cuda_runtime.launch

    def simulate(driver, blocks, args, threads):
        args = unwrap(args)
        assert type(blocks) is int
        assert all(type(arg) is int or arg.flags.c_contiguous for arg in args)
        with np.errstate(all="ignore"):
            launch(driver, blocks, args, threads)

    monkeypatch.setitem(sys.modules, "cupy", CUPY)
    monkeypatch.setitem(sys.modules, "cupyx", CUPYX)
    monkeypatch.setattr(device, "find_spec", lambda _: True)
    monkeypatch.setattr(device, "_torch_has_cuda", lambda: pytest.importorskip("torch"))
    monkeypatch.setattr(device, "_cuda", cache(device._cuda.__wrapped__))
    monkeypatch.setattr(cuda_runtime, "launch", simulate)
    # A grid smaller than the work, so that every driver has to stride.
    monkeypatch.setattr(cuda_runtime, "THREADS_PER_BLOCK", 3)
    monkeypatch.setattr(cuda_runtime, "MAX_BLOCKS", 2)
    uploads.clear()
    downloads.clear()
