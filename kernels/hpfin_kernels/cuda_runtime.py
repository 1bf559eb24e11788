"""The one module that imports ``numba.cuda``. It is itself imported only when a GPU is used."""

import warnings
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import FunctionType
from typing import Any

import numpy as np
from numba import cuda

from hpfin_kernels.dispatch import announce_compiling

# numba-cuda 0.30 compiles against this alias, which NumPy 2.5 removed.
if not hasattr(np, "row_stack"):
    vars(np)["row_stack"] = np.vstack

# A small launch is cheap, not a mistake: short folds and probes make them.
warnings.filterwarnings("ignore", message=r".*Grid size \d+ will likely result in GPU under")

if find_spec("numba_cuda"):  # else this is Numba's own simulator
    announce_compiling(import_module("numba.cuda.core.event"), "numba-cuda:run_pass")

THREADS_PER_BLOCK = 128
# Every driver strides over its work, so any grid gives the same result.
MAX_BLOCKS = 1 << 16


def bind(driver: Callable[..., None]) -> Callable[..., None]:
    """A copy of the driver in which the name ``cuda`` means ``numba.cuda``."""
    return FunctionType(driver.__code__, {**driver.__globals__, "cuda": cuda})


@cache
def _kernel(driver: Callable[..., None]) -> Any:
    try:
        return cuda.jit(cache=True)(bind(driver))
    except RuntimeError:  # no writable cache folder
        return cuda.jit(bind(driver))


def launch(
    driver: Callable[..., None], blocks: int, args: tuple[Any, ...], threads: int | None
) -> None:
    """Queue the driver on the default stream, which CuPy shares."""
    if blocks > 0:
        _kernel(driver)[min(blocks, MAX_BLOCKS), threads or THREADS_PER_BLOCK](*args)


def context(index: int) -> Any:
    """A context manager under which kernels run on GPU ``index``."""
    return cuda.gpus[index]
