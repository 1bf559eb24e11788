"""Callers' arrays: checked once on the way in, and given back as the kind that came."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from hpfin.device import Device, choose_device, cuda_problem
from hpfin.errors import DeviceError, InputError
from hpfin_kernels.dispatch import Array, namespace

# Below this many multiply-adds, a CPU is done before a GPU has its data and its first kernel.
_WORTH_A_GPU = 2e9


@dataclass(frozen=True)
class Kind:
    """The library that holds a caller's array, and the GPU that it is on. pandas is ``numpy``."""

    library: Literal["numpy", "cupy", "torch"] = "numpy"
    gpu: int | None = None

    @classmethod
    def of(cls, data: object) -> "Kind":
        # Whoever holds such an array has imported its library, so there is no need to.
        torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
        # Another thread may be halfway through importing one.
        if torch and hasattr(torch, "Tensor") and isinstance(data, torch.Tensor):
            return cls("torch", data.device.index if data.is_cuda else None)
        if cupy and hasattr(cupy, "ndarray") and isinstance(data, cupy.ndarray):
            return cls("cupy", data.device.id)
        if type(data).__module__.startswith("cupyx.scipy.sparse"):
            return cls.of(getattr(data, "data"))  # noqa: B009
        return cls()

    def device(
        self,
        name: str,
        *,
        work: float,
        needs: Callable[[Device], int] = lambda _: 0,
        remedy: str = "Use fewer rows or columns",
        tensors: bool = False,
    ) -> Device:
        """Like ``choose_device``, but work stays with data on a GPU, and with small host data."""
        asked = str(name).strip().lower()
        if self.gpu is not None and asked in ("auto", "cuda"):
            name = f"cuda:{self.gpu}"
        elif asked == "auto" and work < _WORTH_A_GPU:
            name = "cpu"
        return choose_device(name, needs, remedy, tensors=tensors)

    def current(self) -> AbstractContextManager[Any]:
        """CuPy computes only on the arrays of its current GPU."""
        if self.gpu is None:
            return nullcontext()
        try:
            return import_module("cupy").cuda.Device(self.gpu)  # type: ignore[no-any-return]
        except ImportError:
            raise DeviceError(
                f"A tensor on a GPU cannot be used: {cuda_problem()}. Or give its .cpu()."
            ) from None

    def give(self, array: Array, dtype: DTypeLike | None = None) -> Any:
        """A NumPy or CuPy result as this kind, with no copy if it is where it should be."""
        if dtype is not None:
            with Kind.of(array).current():
                array = array.astype(dtype, order="C", copy=False)
        if self.gpu is None:
            array = on_host(array)
            return import_module("torch").from_numpy(array) if self.library == "torch" else array
        with self.current():
            array = import_module("cupy").asarray(array)
            return import_module("torch").from_dlpack(array) if self.library == "torch" else array


def numbers(name: str, data: object, ndim: int) -> Array:
    """A NumPy or CuPy array of real numbers, sharing the data's memory where it can."""
    array = _unwrapped(name, data)
    _check_shape(name, array, ndim)
    return array


def check_order(name: str, values: object, other: str, data: object, axis: str = "index") -> None:
    """Matching is by position, so refuse pandas values that have the data's labels reordered."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        return
    own, labels = values.index, getattr(data, axis, None)
    if not isinstance(labels, pd.Index) or (len(own), own.nlevels) != (len(labels), labels.nlevels):
        return
    if isinstance(own, pd.MultiIndex) and own.names[::-1] == labels.names != own.names:
        own = own.reorder_levels(labels.names)
    if own.equals(labels):
        return
    found, wanted = map(labels.unique().get_indexer_for, (own, labels))
    if not np.array_equal(found, wanted) and np.array_equal(np.sort(found), np.sort(wanted)):
        raise InputError(
            f"{name} has the labels of {other}.{axis} in another order. Align it first; or to "
            f"match by position, give {name}.to_numpy()."
        )


def result_type(*arrays: Array) -> type[np.floating[Any]]:
    """Results are float32 if all the data is. The arithmetic is float64 in any case."""
    narrow = all(array.dtype.kind == "f" and array.dtype.itemsize <= 4 for array in arrays)
    return np.float32 if narrow else np.float64


def in_float64(device: Device, data: object) -> Array:
    """A fitted attribute of any kind on the device, which must be active."""
    array = _unwrapped("A fitted attribute", data)
    return device.adopt(array).astype(np.float64, copy=False)


def sparse_on_host(name: str, data: Any) -> Any:
    """A sparse matrix of SciPy, CuPy or torch as SciPy's CSR or CSC, with finite values."""
    sparse, library = import_module("scipy.sparse"), Kind.of(data).library
    if library == "torch":
        cells = data.detach().to_sparse_coo().coalesce()
        places = tuple(on_host(cells.indices()))
        data = sparse.coo_array((on_host(cells.values()), places), tuple(data.shape))
    data = data.get() if library == "cupy" else data
    _check_shape(name, data, 2)
    matrix = sparse.csc_array(data) if data.format == "csc" else sparse.csr_array(data)
    if not np.isfinite(matrix.data).all():
        raise InputError(f"{name} has NaN or an infinity. Drop or fill it.")
    return matrix


def on_host(data: Any) -> NDArray[Any]:
    """An array of any kind as NumPy."""
    kind = Kind.of(data)
    if kind.library == "torch":
        return np.asarray(_widened(data).cpu().numpy())
    if kind.gpu is None:
        return np.asarray(data)
    device = choose_device(f"cuda:{kind.gpu}")
    with device.active():
        return device.get(data)


def not_finite(name: str, array: Array, advice: str = "Drop or fill it") -> InputError:
    """The error for data whose sums are not finite. It names the first value at fault."""
    xp = namespace(array)
    with Kind.of(array).current():
        faults = ~xp.isfinite(array)
        if not faults.any():
            return InputError(f"{name} has values so large that their squares overflow.")
        place = np.unravel_index(int(xp.argmax(faults)), array.shape)
        what = "NaN" if np.isnan(float(array[tuple(map(int, place))])) else "an infinity"
    where = ", ".join(f"{axis} {at}" for axis, at in zip(("row", "column"), place, strict=False))
    return InputError(f"{name} has {what} in {where}, counting from 0. {advice}.")


def is_sparse(data: object) -> bool:
    """Whether it is a sparse matrix of SciPy, CuPy or torch."""
    if Kind.of(data).library == "torch":
        return bool(getattr(data, "layout") != import_module("torch").strided)  # noqa: B009
    return hasattr(type(data), "tocsr")


def _check_shape(name: str, array: Array, ndim: int) -> None:
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}.")
    if array.ndim != ndim or 0 in array.shape:
        wanted = "a matrix with rows and columns" if ndim == 2 else "a vector with values"
        raise InputError(f"{name} must be {wanted}, but its shape is {tuple(array.shape)}.")


def _widened(tensor: Any) -> Any:
    """NumPy has no bfloat16."""
    tensor = tensor.detach()
    return tensor.float() if tensor.is_floating_point() and tensor.itemsize < 4 else tensor


def _unwrapped(name: str, data: Any) -> Array:
    kind = Kind.of(data)
    if is_sparse(data):
        raise InputError(f"{name} is sparse, and must be dense here. Convert it first.")
    if kind.library == "torch":
        if kind.gpu is None:
            return on_host(data)
        with kind.current():
            return import_module("cupy").from_dlpack(_widened(data))
    if kind.library == "cupy":
        return data
    try:
        if isinstance(data, np.ma.MaskedArray):
            return np.ma.filled(data.astype(np.float64), np.nan)
        array = np.asarray(data)
        if array.dtype == object:  # None, pd.NA, or columns of several types
            return np.where(pd.isna(array), np.nan, array).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must hold real numbers alone ({error}). Move dates and names to the index."
        ) from None
    return array
