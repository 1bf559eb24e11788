"""Sums of |x - y| or (x - y)^2 over all pairs of two sets of rows, computed term by term."""

import numpy as np

from hpfin_kernels.dispatch import Array, CudaDriver, cpu_driver, cuda, namespace, on_cpu, shared

DEPTH = 8
"""Columns are taken this many at a time; pad the last with zeros."""

# A CUDA block makes a square of this side. Each of its threads keeps 4 x 4 sums in registers, so
# that eight reads of shared memory serve sixteen terms.
_SIDE, _EACH = 64, 4
_LANES = _SIDE // _EACH


def difference_sums(left: Array, right: Array, squared: bool) -> Array:
    """Both are transposed, columns x rows. A term with a NaN is left out."""
    out = namespace(left).empty((left.shape[1], right.shape[1]))
    if on_cpu(left):
        _sums_cpu(left, right, squared, out)
    else:
        squares = -(-len(out) // _SIDE) * -(-out.shape[1] // _SIDE)
        _tiled_sums_cuda.on_blocks(squares, left, right, int(squared), out, threads=_LANES**2)
    return out


@shared
def _term(x: float, y: float, squared: int) -> float:
    size = (x - y) * (x - y) if squared else abs(x - y)
    return size if size > 0 else 0.0


@shared
def _add_terms(left: Array, right: Array, first: int, row: int, squared: int, sums: Array) -> None:
    own = left[first : first + DEPTH, row]
    x = own[0], own[1], own[2], own[3], own[4], own[5], own[6], own[7]
    for other in range(len(sums)):
        total = sums[other]
        for step in range(DEPTH):
            total += _term(x[step], right[np.uint64(first + step), other], squared)
        sums[other] = total


@cpu_driver()
def _sums_cpu(left: Array, right: Array, squared: bool, out: Array) -> None:
    for row in range(len(out)):
        for other in range(out.shape[1]):
            out[row, other] = 0.0
    # In groups of rows whose sums stay in the cache. Each branch is compiled for its own term.
    for group in range(0, len(out), 32):
        for first in range(0, len(left), DEPTH):
            for row in range(group, min(group + 32, len(out))):
                if squared:
                    _add_terms(left, right, first, row, 1, out[row])
                else:
                    _add_terms(left, right, first, row, 0, out[row])


@CudaDriver
def _tiled_sums_cuda(left: Array, right: Array, squared: int, out: Array) -> None:
    xs = cuda.shared.array((DEPTH, _SIDE), np.float64)
    ys = cuda.shared.array((DEPTH, _SIDE), np.float64)
    sums = cuda.local.array((_EACH, _EACH), np.float64)
    down, across = cuda.threadIdx.x // _LANES, cuda.threadIdx.x % _LANES
    rows, others = out.shape
    wide = (others + _SIDE - 1) // _SIDE
    # The bounds of both outer loops are the same for a whole block, so all reach each barrier.
    for square in range(cuda.blockIdx.x, (rows + _SIDE - 1) // _SIDE * wide, cuda.gridDim.x):
        top, start = square // wide * _SIDE, square % wide * _SIDE
        for i in range(_EACH):
            for j in range(_EACH):
                sums[i, j] = 0.0
        for first in range(0, len(left), DEPTH):
            for cell in range(cuda.threadIdx.x, DEPTH * _SIDE, _LANES * _LANES):
                step, at = cell // _SIDE, cell % _SIDE
                xs[step, at] = left[first + step, min(top + at, rows - 1)]
                ys[step, at] = right[first + step, min(start + at, others - 1)]
            cuda.syncthreads()
            for step in range(DEPTH):
                for i in range(_EACH):
                    for j in range(_EACH):
                        x, y = xs[step, down + _LANES * i], ys[step, across + _LANES * j]
                        sums[i, j] += _term(x, y, squared)
            cuda.syncthreads()
        for i in range(_EACH):
            for j in range(_EACH):
                row, other = top + down + _LANES * i, start + across + _LANES * j
                if row < rows and other < others:
                    out[row, other] = sums[i, j]
