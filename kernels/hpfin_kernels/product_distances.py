"""Distances from matrix products. A pair whose sums cancel is computed again, term by term."""

import math

import numpy as np

from hpfin_kernels.dispatch import Array, CudaDriver, cpu_driver, cuda, namespace, on_cpu, shared

# A difference this far below its terms still has about twelve digits.
_CANCELLED = 1e-4


def squared_norms(rows: Array) -> Array:
    """NumPy's einsum needs no temporary, but CuPy's makes a matrix product of each row."""
    return np.einsum("ij,ij->i", rows, rows) if on_cpu(rows) else (rows * rows).sum(axis=1)


def finish_squares(
    products: Array, norms: tuple[Array, Array], rows: tuple[Array, Array], unit: bool
) -> None:
    """Turn products into Euclidean distances, in place; for ``unit`` rows, into 1 - cosine.

    The products and the squared norms are of the two sets of ``rows`` less any one point.
    """
    args = (products, *norms, *rows, int(unit))
    if on_cpu(products):
        _squares_cpu(*args)
    else:
        _squares_cuda.on_blocks(len(products), *args)


def finish_overlaps(sums: Array, rows: tuple[Array, Array], centre: bool, least: int) -> Array:
    """1 - cosine, or with ``centre`` 1 - correlation, over the columns where neither row is NaN.

    ``sums`` has, over those columns: their count, and the sums of x, y, x^2, y^2 and x y. With
    fewer than ``least`` columns, or no variation in them, the result is NaN.
    """
    out = namespace(sums).empty(sums.shape[1:])
    args = (sums, *rows, int(centre), least, out)
    if on_cpu(sums):
        _overlaps_cpu(*args)
    else:
        _overlaps_cuda.on_blocks(len(out), *args)
    return out


@shared
def _from_product(product: float, norms: float) -> float:
    """The squared distance, or -1 if it must be computed again."""
    square = norms - 2 * product
    return square if square > _CANCELLED * norms else -1.0


@shared
def _square_by_terms(x: Array, y: Array) -> float:
    total = 0.0
    for column in range(len(x)):
        total += (x[column] - y[column]) * (x[column] - y[column])
    return total


@shared
def _from_square(square: float, unit: int) -> float:
    half = 2.0 if square > 4 else square / 2  # unlike min, this keeps a NaN
    return half if unit else math.sqrt(square)


@cpu_driver("contract", "reassoc")
def _squares_cpu(
    products: Array, left_norms: Array, right_norms: Array, left: Array, right: Array, unit: int
) -> None:
    for row in range(len(products)):
        cells, norm, cancelled = products[row], left_norms[row], 0
        for other in range(len(cells)):
            cells[other] = _from_product(cells[other], norm + right_norms[other])
            cancelled += cells[other] < 0
        if cancelled:
            for other in range(len(cells)):
                if cells[other] < 0:
                    cells[other] = _square_by_terms(left[row], right[other])
        for other in range(len(cells)):
            cells[other] = _from_square(cells[other], unit)


@CudaDriver
def _squares_cuda(
    products: Array, left_norms: Array, right_norms: Array, left: Array, right: Array, unit: int
) -> None:
    for row in range(cuda.blockIdx.x, len(left), cuda.gridDim.x):
        for other in range(cuda.threadIdx.x, len(right), cuda.blockDim.x):
            square = _from_product(products[row, other], left_norms[row] + right_norms[other])
            if square < 0:
                square = _square_by_terms(left[row], right[other])
            products[row, other] = _from_square(square, unit)


@shared
def _overlap_by_terms(x: Array, y: Array, centre: int) -> float:
    # Measured from their first shared values, constant rows are exactly zero.
    count, x_origin, y_origin, x_mean, y_mean = 0, 0.0, 0.0, 0.0, 0.0
    for column in range(len(x) * centre):
        if not math.isnan(x[column] - y[column]):
            if count == 0:
                x_origin, y_origin = x[column], y[column]
            count += 1
            x_mean, y_mean = x_mean + (x[column] - x_origin), y_mean + (y[column] - y_origin)
    x_mean, y_mean = np.divide(x_mean, max(count, 1)), np.divide(y_mean, max(count, 1))
    x_square = y_square = 0.0
    for column in range(len(x)):
        if not math.isnan(x[column] - y[column]):
            x_square += (x[column] - x_origin - x_mean) ** 2
            y_square += (y[column] - y_origin - y_mean) ** 2
    if x_square == 0 or y_square == 0:
        return math.nan
    x_scale, y_scale = np.divide(1.0, math.sqrt(x_square)), np.divide(1.0, math.sqrt(y_square))
    total = 0.0
    for column in range(len(x)):
        if not math.isnan(x[column] - y[column]):
            x_unit = (x[column] - x_origin - x_mean) * x_scale
            y_unit = (y[column] - y_origin - y_mean) * y_scale
            # Tested apart, since a fused multiply-add would leave a residue of equal rows.
            total += (x_unit - y_unit) ** 2 if x_unit != y_unit else 0.0
    return _from_square(total, 1)


@shared
def _overlap(
    sums: Array, left: Array, right: Array, centre: int, least: int, row: int, other: int
) -> float:
    count = sums[0, row, other]
    if count < least:
        return math.nan
    x, y, share = sums[1, row, other], sums[2, row, other], np.divide(centre, count)
    x_raw, y_raw = sums[3, row, other], sums[4, row, other]
    x_square, y_square = x_raw - x * x * share, y_raw - y * y * share
    if x_square > _CANCELLED * x_raw and y_square > _CANCELLED * y_raw:
        lengths = math.sqrt(x_square * y_square)
        distance: float = 1 - np.divide(sums[5, row, other] - x * y * share, lengths)
        if distance * lengths > _CANCELLED * math.sqrt(x_raw * y_raw):
            return min(distance, 2.0)
    return _overlap_by_terms(left[row], right[other], centre)


@cpu_driver()
def _overlaps_cpu(
    sums: Array, left: Array, right: Array, centre: int, least: int, out: Array
) -> None:
    for row in range(len(left)):
        for other in range(len(right)):
            out[row, other] = _overlap(sums, left, right, centre, least, row, other)


@CudaDriver
def _overlaps_cuda(
    sums: Array, left: Array, right: Array, centre: int, least: int, out: Array
) -> None:
    for row in range(cuda.blockIdx.x, len(left), cuda.gridDim.x):
        for other in range(cuda.threadIdx.x, len(right), cuda.blockDim.x):
            out[row, other] = _overlap(sums, left, right, centre, least, row, other)
