"""A design matrix X for the solvers: dense or sparse, in NumPy and SciPy or in torch.

Each holds X', so that a set of columns is a set of contiguous rows. Coefficients are
outputs x columns, and all that belongs to the data's rows is outputs x rows.
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from hpfin_kernels.conjugate_gradients import descend_by_products
from hpfin_kernels.coordinate_descent import sweep_columns
from hpfin_kernels.dispatch import Array, namespace, on_cpu
from hpfin_kernels.proximal import accelerate, descend_gram, step_metric

# Past this many coefficients, products with H are cheaper than H; sooner with no signs to find.
_MOST_FORMED, _MOST_FORMED_SMOOTH = 3_000, 1_024
_CPU_CELLS_PER_PRODUCT = 1 << 19
_GPU_CELLS_PER_PRODUCT = 1 << 27
# From this share of non-zero cells, BLAS beats a sparse loop.
_DENSE_SHARE = 0.25


class Curvature(NamedTuple):
    """Row i's Hessian in its outputs is diag(own_i) - cross_i cross_i'."""

    own: Array
    cross: Array | None = None

    def times(self, moves: Array) -> Array:
        if self.cross is None:
            return self.own * moves
        return self.own * moves - self.cross * namespace(moves).sum(self.cross * moves, axis=0)

    def sample(self, stride: int) -> "Curvature":
        """Of every ``stride``-th row, each standing for that many."""
        cross = None if self.cross is None else self.cross[:, ::stride] * stride**0.5
        return Curvature(self.own[:, ::stride] * stride, cross)


class Model(NamedTuple):
    """A loss's quadratic model about ``start``, and the penalty. Arrays are outputs x columns."""

    curvature: Curvature
    l1: Array
    l2: Array
    start: Array
    pulls: Array

    def flat(self) -> tuple[Array, Array, Array, Array]:
        return _flat(self.l1), _flat(self.l2), _flat(self.start), _flat(self.pulls)

    def is_smooth(self) -> bool:
        return not namespace(self.l1).any(self.l1 > 0)


class Design(ABC):
    def __init__(self, columns: Any) -> None:
        self.columns = columns
        self._samples: dict[int, Dense] = {}

    @abstractmethod
    def times(self, coefs: Array) -> Array:
        """``coefs @ X'``."""

    @abstractmethod
    def correlate(self, values: Array) -> Array:
        """``values @ X``."""

    @abstractmethod
    def correlate_squares(self, values: Array) -> Array:
        """``values @ X**2``."""

    @abstractmethod
    def take(self, columns: Array) -> "Design":
        """The design of some columns, given in order."""

    @abstractmethod
    def dense(self) -> "Dense": ...

    def sample(self, stride: int) -> "Design | None":
        """The design of every ``stride``-th row, if that is cheap to make."""
        return None

    def descend(self, model: Model, reduction: float) -> Array:
        """Coefficients that lower the model, as ``coordinate_descent.py`` states it."""
        curvature, shape, xp = model.curvature, model.start.shape, namespace(model.start)
        (own, cross), (l1, l2, start, pulls) = curvature, model.flat()
        diagonal = self.correlate_squares(own if cross is None else abs(own - cross**2))

        def times_hessian(moves: Array) -> Array:
            return _flat(self.correlate(curvature.times(self.times(xp.reshape(moves, shape)))))

        signs = None if model.is_smooth() else self._sign_finder(model, diagonal, times_hessian)
        # One scale for all classes keeps steps out of the flat direction, their sum.
        scales = xp.tile(xp.mean(diagonal, axis=0), (shape[0],))
        found = descend_by_products(times_hessian, signs, scales, (l1, l2), start, pulls, reduction)
        return xp.reshape(found, shape)

    def _sign_finder(
        self, model: Model, diagonal: Array, times_hessian: Callable[[Array], Array]
    ) -> Callable[[Array, Array, int], Array]:
        metric, penalty = step_metric(times_hessian, _flat(diagonal)[0]), model.flat()[:2]

        def find_signs(coefs: Array, pulls: Array, effort: int) -> Array:
            return accelerate(times_hessian, metric, penalty, coefs, pulls, 0.0, 10 * effort)[0]

        return find_signs


class Dense(Design):
    def times(self, coefs: Array) -> Array:
        return coefs @ self.columns

    def correlate(self, values: Array) -> Array:
        return values @ self.columns.T

    def correlate_squares(self, values: Array) -> Array:
        return sum(values[:, rows] @ self.columns[:, rows].T ** 2 for rows in self._row_blocks(1))

    def take(self, columns: Array) -> "Dense":
        return self if len(columns) == len(self.columns) else Dense(self.columns[columns])

    def dense(self) -> "Dense":
        return self

    def hessian(self, curvature: Curvature) -> Array:
        """In the flattened coefficients."""
        xp, width, outputs = namespace(self.columns), len(self.columns), len(curvature.own)
        size, roots = outputs * width, curvature.own**0.5
        total = xp.zeros((size, size), dtype=roots.dtype, device=roots.device)
        for rows in self._row_blocks(outputs):
            block = self.columns[:, rows]
            for output in range(outputs):
                scaled, at = (
                    block * roots[output, rows],
                    slice(output * width, (output + 1) * width),
                )
                total[at, at] += scaled @ scaled.T
            if curvature.cross is not None:
                scaled = xp.reshape(block * curvature.cross[:, None, rows], (size, -1))
                total -= scaled @ scaled.T
        return total

    def sample(self, stride: int) -> "Dense":
        if stride not in self._samples:
            self._samples = {stride: Dense(self.columns[:, ::stride] + 0.0)}
        return self._samples[stride]

    def descend(self, model: Model, reduction: float) -> Array:
        xp, outputs = namespace(model.start), len(model.start)
        most = _MOST_FORMED_SMOOTH // outputs if model.is_smooth() else _MOST_FORMED
        if outputs * len(self.columns) > most:
            return super().descend(model, reduction)
        # Beside the cost of the Hessian, a close solution is free.
        goal = xp.full_like(model.start[0, :1], 1e-3 * reduction)
        found = descend_gram(self.hessian(model.curvature), *model.flat(), goal, False)
        return xp.reshape(found, model.start.shape)

    def _row_blocks(self, copies: int) -> list[slice]:
        cells = _CPU_CELLS_PER_PRODUCT if on_cpu(self.columns) else _GPU_CELLS_PER_PRODUCT
        width, rows = self.columns.shape
        step = max(cells // (copies * width), 4 * copies * width)
        return [slice(first, first + step) for first in range(0, rows, step)]


class ScipySparse(Design):
    """Of a CSR array."""

    def times(self, coefs: Array) -> Array:
        return np.ascontiguousarray((self.columns.T @ coefs.T).T)

    def correlate(self, values: Array) -> Array:
        return np.ascontiguousarray((self.columns @ values.T).T)

    def correlate_squares(self, values: Array) -> Array:
        return self._squares.correlate(values)

    def take(self, columns: Array) -> Design:
        whole = len(columns) == self.columns.shape[0]
        taken = self if whole else ScipySparse(self.columns[columns])
        return taken.dense() if _is_full(taken.columns.nnz, taken.columns.shape) else taken

    def dense(self) -> Dense:
        return Dense(self.columns.toarray())

    def _sign_finder(
        self, model: Model, diagonal: Array, times_hessian: Callable[[Array], Array]
    ) -> Callable[[Array, Array, int], Array]:
        (own, cross), shape = model.curvature, diagonal.shape
        fixed = self.columns, (own, own[:0] if cross is None else cross), diagonal, model[1:3]

        def find_signs(coefs: Array, pulls: Array, effort: int) -> Array:
            return _flat(
                sweep_columns(*fixed, coefs.reshape(shape), pulls.reshape(shape), 2 * effort)
            )

        return find_signs

    @cached_property
    def _squares(self) -> "ScipySparse":
        matrix = self.columns
        return ScipySparse(
            type(matrix)((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)
        )


class TorchSparse(Design):
    """Of a coalesced COO tensor, which can be indexed. Products are quicker in CSR."""

    def times(self, coefs: Array) -> Array:
        return (self._by_row @ coefs.T).T

    def correlate(self, values: Array) -> Array:
        return (self._by_column @ values.T).T

    def correlate_squares(self, values: Array) -> Array:
        return TorchSparse(self.columns**2).correlate(values)

    def take(self, columns: Array) -> Design:
        whole = len(columns) == self.columns.shape[0]
        taken = self if whole else TorchSparse(self.columns.index_select(0, columns).coalesce())
        return (
            taken.dense() if _is_full(len(taken.columns.values()), taken.columns.shape) else taken
        )

    def dense(self) -> Dense:
        return Dense(self.columns.to_dense())

    @cached_property
    def _by_column(self) -> Array:
        return _csr(self.columns)

    @cached_property
    def _by_row(self) -> Array:
        return _csr(self.columns.t().coalesce())


def sparse_design(values: Array, rows: Array, bounds: Array, row_count: int) -> Design:
    """From the three arrays of X in CSC form, with sorted rows and none twice."""
    shape = (len(bounds) - 1, row_count)
    if on_cpu(values):
        return ScipySparse(import_module("scipy.sparse").csr_array((values, rows, bounds), shape))
    torch = import_module("torch")
    places = torch.stack((torch.repeat_interleave(bounds.diff().long()), rows.long()))
    return TorchSparse(
        torch.sparse_coo_tensor(
            places, values, shape, device=values.device, is_coalesced=True, check_invariants=False
        )
    )


def _csr(tensor: Array) -> Array:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # "CSR is in beta"
        return tensor.to_sparse_csr()


def _is_full(cells: int, shape: tuple[int, int]) -> bool:
    return cells >= _DENSE_SHARE * shape[0] * shape[1]


def _flat(array: Array) -> Array:
    return namespace(array).reshape(array, (1, -1))
