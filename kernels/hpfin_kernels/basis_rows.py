"""Rows of the grid's basis, written out: for short blocks, and for models that need rows."""

from hpfin_kernels.dispatch import (
    Array,
    CudaDriver,
    cpu_driver,
    cuda,
    namespace,
    on_cpu,
    shared,
    unsigned,
)


def basis_rows(
    increments: Array, terms: Array, labels: Array, runs: Array, slots: Array, rows: range
) -> Array:
    """The columns ``[basis, label, 1]`` for the bars in ``runs``, whose slots fill ``rows``.

    A basis column is a term ``(field, first, stop)``: the sum of that field's increments from
    ``first`` to ``stop - 1`` bars back. ``labels`` is in the order of the bars.
    """
    out = namespace(increments).empty((len(rows), len(terms) + 2))
    args = (increments, terms, labels, runs, slots, rows.start, out)
    if on_cpu(increments):
        _rows_cpu(*args)
    else:
        _rows_cuda.on_blocks(len(runs), *args)
    return out


def fill_basis(increments: Array, terms: Array, bars: Array, out: Array) -> None:
    """Write the basis of any ``bars`` into the first columns of ``out``."""
    if on_cpu(increments):
        _bars_cpu(increments, terms, bars, out)
    else:
        _bars_cuda.on_blocks(len(bars), increments, terms, bars, out)


@shared
def _cell(increments: Array, terms: Array, labels: Array, bar: int, column: int) -> float:
    if column >= len(terms):
        return labels[bar] if column == len(terms) else 1.0
    return _term(increments, terms, bar, column)


@shared
def _term(increments: Array, terms: Array, bar: int, column: int) -> float:
    field, first = unsigned(terms[column, 0]), terms[column, 1]
    total: float = increments[field, unsigned(bar - first)]
    back = first + 1
    while back < terms[column, 2]:
        total += increments[field, unsigned(bar - back)]
        back += 1
    return total


@cpu_driver()
def _rows_cpu(
    increments: Array,
    terms: Array,
    labels: Array,
    runs: Array,
    slots: Array,
    first_slot: int,
    out: Array,
) -> None:
    for run in range(len(runs)):
        for bar in range(runs[run, 0], runs[run, 1]):
            row = unsigned(slots[bar] - first_slot)
            for column in range(out.shape[1]):
                out[row, column] = _cell(increments, terms, labels, bar, column)


@CudaDriver
def _rows_cuda(
    increments: Array,
    terms: Array,
    labels: Array,
    runs: Array,
    slots: Array,
    first_slot: int,
    out: Array,
) -> None:
    for run in range(cuda.blockIdx.x, len(runs), cuda.gridDim.x):
        for bar in range(runs[run, 0], runs[run, 1]):
            for column in range(cuda.threadIdx.x, out.shape[1], cuda.blockDim.x):
                out[slots[bar] - first_slot, column] = _cell(increments, terms, labels, bar, column)


@cpu_driver()
def _bars_cpu(increments: Array, terms: Array, bars: Array, out: Array) -> None:
    for row in range(len(bars)):
        for column in range(len(terms)):
            out[row, column] = _term(increments, terms, bars[row], column)


@CudaDriver
def _bars_cuda(increments: Array, terms: Array, bars: Array, out: Array) -> None:
    for row in range(cuda.blockIdx.x, len(bars), cuda.gridDim.x):
        for column in range(cuda.threadIdx.x, len(terms), cuda.blockDim.x):
            out[row, column] = _term(increments, terms, bars[row], column)
