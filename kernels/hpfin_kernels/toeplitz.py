"""The moments of the grid's basis over long runs, from their nearly Toeplitz structure.

Let z(t) hold each field's increments at lags 0 to window - 1. Over a run of bars, lag a + 1 at t
is lag a at t - 1. So entry (a + 1, b + 1) of the sum of z z' is entry (a, b), plus that product
at the bar before the run, minus that at its last bar. Only lag 0 is summed over the data.
"""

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
from hpfin_kernels.lagged_products import LABEL, lagged_products


def run_products(
    increments: Array, terms: Array, labels: Array, runs: Array, window: int
) -> tuple[Array, Array]:
    """The sums of v v' and of v over the bars in ``runs``, where v is ``[basis, label]``.

    ``terms`` and ``labels`` are as for ``basis_rows``. Every run starts at least ``window - 1``
    bars into its symbol.
    """
    xp, fields, cpu = namespace(increments), len(increments), on_cpu(increments)
    size, width = fields * window, len(terms)
    products = xp.ascontiguousarray(lagged_products(increments, labels, runs, window))

    edges = xp.empty((2, len(runs), fields, window - 1))
    if cpu:
        _edges_cpu(increments, runs, edges)
    else:
        _edges_cuda.on_blocks(len(runs), increments, runs, edges)
    before, last = edges.reshape(2, len(runs), -1)
    steps = before.T @ before
    steps -= last.T @ last

    lagged, out = xp.empty((size, size)), xp.empty((width + 1, width + 1))
    if cpu:
        _unroll_cpu(products, steps, window, lagged)
    else:
        _unroll_cuda.on_threads(fields * size, products, steps, window, lagged)

    # The sums of z obey the same recursion, with 1 as the other factor.
    vectors = xp.empty((2, size))
    vectors[0] = products[LABEL, :size]
    sum_steps = (before.sum(axis=0) - last.sum(axis=0)).reshape(fields, window - 1)
    vectors[1] = xp.concatenate((products[:fields, -1:], sum_steps), axis=1).cumsum(axis=1).ravel()

    folded = _fold(xp.concatenate((lagged, vectors)), terms, window)
    out[:width, :width] = _fold(xp.ascontiguousarray(folded[:size].T), terms, window)
    out[width, :width] = out[:width, width] = folded[size]
    out[width, width] = products[LABEL, -2]
    return out, xp.concatenate((folded[size + 1], products[LABEL, -1:]))


@shared
def _copy_edges(increments: Array, runs: Array, run: int, field: int, lag: int, out: Array) -> None:
    out[0, run, field, lag] = increments[field, unsigned(runs[run, 0] - 1 - lag)]
    out[1, run, field, lag] = increments[field, unsigned(runs[run, 1] - 1 - lag)]


@cpu_driver()
def _edges_cpu(increments: Array, runs: Array, edges: Array) -> None:
    for run in range(len(runs)):
        for field in range(len(increments)):
            for lag in range(edges.shape[3]):
                _copy_edges(increments, runs, run, field, lag, edges)


@CudaDriver
def _edges_cuda(increments: Array, runs: Array, edges: Array) -> None:
    for run in range(cuda.blockIdx.x, len(runs), cuda.gridDim.x):
        for field in range(len(increments)):
            for lag in range(cuda.threadIdx.x, edges.shape[3], cuda.blockDim.x):
                _copy_edges(increments, runs, run, field, lag, edges)


@shared
def _unroll_diagonal(products: Array, steps: Array, window: int, item: int, out: Array) -> None:
    """Walk down one diagonal from an entry of the first block row, and mirror it."""
    field, column = item // len(out), item % len(out)
    other, lag = column // window, column % window
    if lag == 0 and other < field:
        return  # the mirror image of another item
    row, total = field * window, products[field, column]
    out[row, column] = out[column, row] = total
    for step in range(1, window - lag):
        total += steps[row - field + step - 1, column - other + step - 1]
        out[row + step, column + step] = out[column + step, row + step] = total


@cpu_driver()
def _unroll_cpu(products: Array, steps: Array, window: int, out: Array) -> None:
    for item in range(len(out) // window * len(out)):
        _unroll_diagonal(products, steps, window, item, out)


@CudaDriver
def _unroll_cuda(products: Array, steps: Array, window: int, out: Array) -> None:
    for item in range(cuda.grid(1), len(out) // window * len(out), cuda.gridsize(1)):
        _unroll_diagonal(products, steps, window, item, out)


def _fold(matrix: Array, terms: Array, window: int) -> Array:
    """Add up the columns of single lags into one column a term."""
    out = namespace(matrix).empty((len(matrix), len(terms)))
    if on_cpu(matrix):
        _fold_cpu(matrix, terms, window, out)
    else:
        _fold_cuda.on_blocks(len(matrix), matrix, terms, window, out)
    return out


@shared
def _term_total(matrix: Array, terms: Array, window: int, row: int, term: int) -> float:
    column, stop = (
        terms[term, 0] * window + terms[term, 1],
        terms[term, 0] * window + terms[term, 2],
    )
    total = 0.0
    while column < stop:
        total += matrix[row, unsigned(column)]
        column += 1
    return total


@cpu_driver()
def _fold_cpu(matrix: Array, terms: Array, window: int, out: Array) -> None:
    for row in range(len(matrix)):
        for term in range(len(terms)):
            out[row, term] = _term_total(matrix, terms, window, row, term)


@CudaDriver
def _fold_cuda(matrix: Array, terms: Array, window: int, out: Array) -> None:
    for row in range(cuda.blockIdx.x, len(matrix), cuda.gridDim.x):
        for term in range(cuda.threadIdx.x, len(terms), cuda.blockDim.x):
            out[row, term] = _term_total(matrix, terms, window, row, term)
