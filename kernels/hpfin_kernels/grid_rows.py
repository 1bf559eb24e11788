"""The log-difference grid, written out. Both drivers are bound by the speed of memory."""

from hpfin_kernels.dispatch import Array, CudaDriver, cpu_driver, cuda, on_cpu, shared, unsigned
from hpfin_kernels.threads import for_range

# A CUDA thread reads a column's two offsets once for this many rows.
_ROWS_PER_BLOCK = 8


def grid_rows(logs: Array, reach: Array, bars: Array, out: Array) -> None:
    """Fill a row of ``out`` for each of ``bars``.

    ``logs`` is bars x fields. Column c is the difference of the two log prices that lie
    ``reach[0, c]`` and ``reach[1, c]`` elements from the bar's first.
    """
    args = (logs.ravel(), logs.shape[1], reach, bars, out)
    if on_cpu(logs):
        for_range(_grid_cpu, len(bars), out.shape[1], *args)
    else:
        _grid_cuda.on_blocks(-(-len(bars) // _ROWS_PER_BLOCK), *args)


@shared
def _difference(logs: Array, at: int, later: int, earlier: int) -> Array:
    return logs[unsigned(at + later)] - logs[unsigned(at + earlier)]


@cpu_driver()
def _grid_cpu(
    first: int, stop: int, logs: Array, fields: int, reach: Array, bars: Array, out: Array
) -> None:
    for row in range(first, stop):
        at, cells = bars[row] * fields, out[row]
        for column in range(len(cells)):
            cells[column] = _difference(logs, at, reach[0, column], reach[1, column])


@CudaDriver
def _grid_cuda(logs: Array, fields: int, reach: Array, bars: Array, out: Array) -> None:
    step = cuda.gridDim.x * _ROWS_PER_BLOCK
    for first in range(cuda.blockIdx.x * _ROWS_PER_BLOCK, len(bars), step):
        for column in range(cuda.threadIdx.x, out.shape[1], cuda.blockDim.x):
            later, earlier = reach[0, column], reach[1, column]
            for offset in range(_ROWS_PER_BLOCK):
                row = unsigned(first + offset)
                if first + offset < len(bars):
                    out[row, column] = _difference(logs, bars[row] * fields, later, earlier)
