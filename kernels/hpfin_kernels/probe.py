"""The smallest real use of a GPU. That a device is listed does not prove that kernels compile."""

from typing import Any

from hpfin_kernels.dispatch import Array, CudaDriver, cuda


def probe(xp: Any) -> None:
    """Pass an array from CuPy through a Numba kernel and back. Raises if any step fails."""
    values = xp.arange(4, dtype=xp.float64)
    _double_cuda.on_threads(len(values), values)
    if (total := float(values.sum())) != 12.0:
        raise RuntimeError(f"a test kernel computed {total} instead of 12")


@CudaDriver
def _double_cuda(values: Array) -> None:
    for element in range(cuda.grid(1), len(values), cuda.gridsize(1)):
        values[element] *= 2.0
