"""A caller's training data, checked, and posed as a problem for the solver."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from hpfin.arrays import (
    Kind,
    check_order,
    is_sparse,
    not_finite,
    numbers,
    on_host,
    result_type,
    sparse_on_host,
)
from hpfin.device import Device
from hpfin.errors import InputError
from hpfin.models.gram_problem import GramProblem
from hpfin.models.losses import Binomial, Multinomial, Squared
from hpfin.models.moments import Moments
from hpfin.models.row_blocks import (
    centred_columns,
    moment_bytes,
    row_moments,
    shared_moments,
    take_rows,
)
from hpfin.models.row_problem import RowProblem
from hpfin.models.solver import Problem
from hpfin_kernels.designs import Dense, Design, sparse_design
from hpfin_kernels.dispatch import Array

Numbers = NDArray[np.intp]

# Up to the first width, a Gram matrix is cheap for any data; past the second, for none.
_NARROW, _WIDE = 500, 4_096
# Of moments that are kept to spare a second reading of their rows.
_MOST_HELD_BYTES = 1 << 29
_NEARLY_FULL = 0.9


class Training:
    """With ``classes``, the loss is logistic and ``y`` numbers each row's class from 0."""

    def __init__(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        *,
        classes: int = 0,
        intercept: bool,
        device: str,
    ) -> None:
        self.kind, self._sparse, self._intercept = Kind.of(X), is_sparse(X), intercept
        self._matrix = sparse_on_host("X", X) if self._sparse else numbers("X", X, 2)
        self.dtype, (self.count, self.width) = result_type(self._matrix), self._matrix.shape
        self._classes, self.outputs = classes, classes if classes > 2 else 1
        label = numbers("y", y, 1)
        if len(label) != self.count:
            raise InputError(f"X has {self.count:,} rows, but y has {len(label):,} values.")
        self._weights = (
            None
            if sample_weight is None
            else weights_of("sample_weight", sample_weight, self.count)
        )
        tall = self.width <= min(max(self.count, _NARROW), _WIDE)
        self._from_moments = tall and not (classes or self._sparse)
        cells = self._matrix.nnz if self._sparse else self.count * self.width
        self.device = self.kind.device(
            device,
            work=cells * (self.width / 2 if self._from_moments else 100 * self.outputs),
            needs=partial(self._bytes_needed, cells),
            tensors=True,
        )
        with self.device.active():
            self._label = self.device.adopt(label).astype(np.float64, copy=False)
            if not self.device.xp.isfinite(self._label @ self._label):
                raise not_finite("y", label, "Drop the rows that have no label")

    def problem(self) -> Problem[Any]:
        """On all the rows."""
        rows = None
        if self._weights is not None and not self._weights.all():
            rows = self._weighty(np.arange(self.count))
        if self._from_moments:
            return self._gram_problem(self._moments(rows))
        return self._row_problem(rows)

    def problems(self, subsets: Sequence[Numbers]) -> Iterator[Problem[Any]]:
        """One on each subset of the rows."""
        subsets = [self._weighty(rows) for rows in subsets]
        if not self._from_moments:
            return map(self._row_problem, subsets)
        spare = self.device.free_bytes() - moment_bytes(self.device, self.count, self.width)
        room = min(spare // 2, _MOST_HELD_BYTES) // (8 * (self.width + 2) ** 2)
        return map(self._gram_problem, shared_moments(self._moments, self.count, subsets, room))

    def held_out(self, train: Numbers, test: Numbers) -> tuple[Numbers, float]:
        """The test rows that can judge a fit, and their weight.

        A class that was not trained on has no chance at any alpha: its loss would drown the rest.
        """
        test = self._weighty(test)
        if self._classes:
            codes = self.device.get(self._label)
            test = test[np.isin(codes[test], codes[self._weighty(train)])]
        return test, len(test) if self._weights is None else float(self._weights[test].sum())

    def _weighty(self, rows: Numbers) -> Numbers:
        """A row of weight 0 is as if absent."""
        rows = rows if self._weights is None else rows[self._weights[rows] > 0]
        if len(rows) == 0:
            raise InputError("sample_weight is zero for every row, or every row of a split.")
        return rows

    def _moments(self, rows: Numbers | None) -> Moments:
        with self.device.active():
            weights = None if self._weights is None else self.device.put(self._weights)
            return row_moments(self.device, self._matrix, self._label, weights, rows)

    def _gram_problem(self, moments: Moments) -> GramProblem:
        return GramProblem(self.device, moments, intercept=self._intercept)

    def _row_problem(self, rows: Numbers | None) -> RowProblem:
        device, xp, at = self.device, self.device.xp, slice(None) if rows is None else rows
        label = take_rows(self._label, at)
        weights = xp.ones(len(label)) if self._weights is None else device.put(self._weights[at])
        weights = weights / weights.sum()
        if self._sparse:
            design, centre = self._sparse_design(
                self._matrix if rows is None else self._matrix[rows]
            )
        else:
            centring = weights if self._intercept else None
            with device.active():
                columns, centre = centred_columns(device, self._matrix, centring, rows)
            design = Dense(device.to_solver(columns))

        level = xp.zeros(1)
        function = Multinomial if self._classes > 2 else Binomial if self._classes else Squared
        if self._classes > 2:
            label = (label == xp.arange(self._classes)[:, None]).astype(np.float64)
        elif self._intercept and not self._classes:
            level += label[0] + (label - label[0]) @ weights
        targets = (label - level).reshape(self.outputs, -1)
        loss = function(device.to_solver(targets), device.to_solver(weights))
        shift = device.to_solver(centre) if self._intercept else None
        return RowProblem(device, design, loss, shift, device.to_solver(level))

    def _sparse_design(self, matrix: Any) -> tuple[Design, Array]:
        """And what was taken from each column. Only a nearly full one can be far from zero."""
        columns, centre = sparse.csc_array(matrix, dtype=np.float64), np.zeros(self.width)
        ones = [sparse.csc_array(np.ones((matrix.shape[0], 1)))] * self._intercept
        full = np.diff(columns.indptr) > _NEARLY_FULL * matrix.shape[0]
        if self._intercept and full.any():
            # Unlike a mean, a median leaves a constant column exactly zero.
            centre[full] = np.median(columns[:, full].toarray(), axis=0, overwrite_input=True)
            columns = columns - ones[0] @ sparse.csc_array(centre[None])
        columns = sparse.hstack([columns, *ones], format="csc")  # a copy, which may be sorted
        columns.sum_duplicates()

        def place(array: NDArray[Any]) -> Array:
            return self.device.to_solver(self.device.put(array))

        parts = columns.data, columns.indices, columns.indptr
        design = sparse_design(place(parts[0]), place(parts[1]), place(parts[2]), matrix.shape[0])
        return design, self.device.put(centre)

    def _bytes_needed(self, cells: int, device: Device) -> int:
        if self._from_moments:
            return moment_bytes(device, self.count, self.width)
        vectors = 160 * self.outputs * (self.count + self.width)
        return int(vectors + cells * (48 * device.copies if self._sparse else 16))


def check_labels(X: Any, y: Any, sample_weight: Any, penalty_weights: Any = None) -> None:
    """Of the arguments as the caller gave them, before any index is dropped."""
    check_order("y", y, "X", X)
    check_order("sample_weight", sample_weight, "X", X)
    check_order("sample_weight", sample_weight, "y", y)
    check_order("penalty_weights", penalty_weights, "X", X, "columns")


def weights_of(name: str, weights: Any, count: int, of: str = "rows") -> NDArray[np.float64]:
    """On the host, a weight of 0 or more for each of ``count`` rows or columns."""
    values = on_host(numbers(name, np.full(count, weights) if np.isscalar(weights) else weights, 1))
    if len(values) != count:
        raise InputError(f"{name} has {len(values):,} values, but X has {count:,} {of}.")
    if not (np.isfinite(values).all() and values.min() >= 0):
        raise InputError(f"{name} must be finite numbers of 0 or more.")
    return values.astype(np.float64)


def class_numbers(y: Any, sample_weight: Any) -> tuple[NDArray[Any], Numbers]:
    """The sorted classes, and the number of each row's."""
    labels = on_host(y)
    if labels.ndim != 1:
        raise InputError(f"y must be a vector of classes, but its shape is {labels.shape}.")
    codes, classes = pd.factorize(labels, sort=True)
    if (codes < 0).any():
        raise InputError(f"y is missing in row {codes.argmin()}. Drop the rows that have no label.")
    if pd.api.types.infer_dtype(classes) in ("floating", "mixed-integer-float") and not all(
        float(value).is_integer() for value in classes
    ):
        raise InputError("y is continuous, and a classifier needs classes. Bin it, or use Lasso.")
    weights = weights_of("sample_weight", 1 if sample_weight is None else sample_weight, len(codes))
    if np.count_nonzero(np.bincount(codes, weights)) < 2 and weights.any():
        raise InputError("y has only one class, and a classifier needs two classes or more.")
    return classes, codes
