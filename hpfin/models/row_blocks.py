"""Passes over a caller's matrix, a block of rows at a time.

The matrix is never copied whole, so it may be float32, in any layout, on the host while a GPU
works, or a file mapped into memory. Each block is centred in float64 before any product.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hpfin.arrays import is_sparse, not_finite
from hpfin.device import Device
from hpfin.models.moments import Moments
from hpfin_kernels.dispatch import Array, namespace
from hpfin_kernels.threads import thread_count

# A block of this many cells stays in a core's cache.
_CELLS_PER_TASK = 1 << 18
_MOST_CELLS = 1 << 28
_SAMPLED_ROWS = 32


def moment_bytes(device: Device, rows: int, columns: int) -> int:
    """Roughly the peak of ``row_moments``, and of a decomposition of its result."""
    tasks = 1 if device.gpu is not None else thread_count()
    return (
        8
        * columns
        * (6 * columns + tasks * (min(rows, _block_rows(device, columns)) + 5 * columns))
    )


def row_moments(
    device: Device,
    matrix: Array,
    label: Array | None = None,
    weights: Array | None = None,
    rows: NDArray[np.intp] | None = None,
) -> Moments:
    """Of the matrix's columns and then the label, on all rows or on those numbered.

    The label and the weights, which must be positive, are on the device.
    """
    xp, width = device.xp, matrix.shape[1]

    def of_block(part: slice) -> Moments:
        at = part if rows is None else rows[part]
        block = device.adopt(take_rows(matrix, at))
        parts = [block] if label is None else [block, take_rows(label, at)[:, None]]
        shares = None if weights is None else take_rows(weights, at)
        origins = [_amid(columns, shares) for columns in parts]
        table = xp.empty((len(block), width + len(parts)), order=_order(block))
        for columns, origin, first in zip(parts, origins, (0, width), strict=False):
            xp.subtract(columns, origin, out=table[:, first : first + len(origin)])
        table[:, -1] = 1.0  # so that the one product also gives the sums
        if shares is not None:
            table *= xp.sqrt(shares)[:, None]
        products = table.T @ table
        count = len(block) if shares is None else float(products[-1, -1])
        moments = Moments.from_sums(count, products[-1, :-1], products[:-1, :-1])
        return replace(moments, mean=moments.mean + xp.concatenate(origins))

    count = len(matrix) if rows is None else len(rows)
    parts = _blocks(count, _block_rows(device, width))
    moments = reduce(add, device.map(np.errstate(all="ignore")(of_block), parts))
    if not xp.isfinite(moments.scatter.diagonal()).all():
        raise not_finite("X", matrix)
    return moments


def shared_moments(
    of_rows: Callable[[NDArray[np.intp]], Moments],
    count: int,
    subsets: Sequence[NDArray[np.intp]],
    room: int,
) -> Iterator[Moments]:
    """The moments of each subset of ``count`` rows, where training and test rows take turns.

    Rows that are in the same subsets form a group. The moments of up to ``room`` groups are held
    until their last use, and the other groups are read again.
    """
    groups = np.zeros(count, dtype=np.intp)
    for subset in subsets:
        times = np.bincount(subset, minlength=count)
        keys = 2 * groups + (times > 0)
        groups = np.cumsum(np.bincount(keys) > 0)[keys] - 1
        # Random splits would make a group of nearly every row, and a bootstrap repeats rows.
        if groups.max() > 2 * len(subsets) or times.max() > 1:
            yield from map(of_rows, subsets)
            return
    members = np.split(groups.argsort(kind="stable"), np.bincount(groups).cumsum()[:-1])
    owned = [set(np.flatnonzero(np.bincount(groups[subset])).tolist()) for subset in subsets]
    # An expanding window adds only its new groups to the last split's total.
    grows = [turn >= 2 and owned[turn - 2] <= own for turn, own in enumerate(owned)]
    added = [own - owned[turn - 2] if grows[turn] else own for turn, own in enumerate(owned)]
    uses: dict[int, deque[int]] = defaultdict(deque)
    for turn, own in enumerate(added):
        for group in own:
            uses[group].append(turn)

    held: dict[int, Moments] = {}

    def parts(own: set[int]) -> Iterator[Moments]:
        for group in own:
            uses[group].popleft()
        # Those used for the last time go first, and make room for those wanted soonest.
        unheld = []
        for group in sorted(own, key=lambda group: uses[group][0] if uses[group] else -1):
            if group not in held and uses[group] and len(held) < room:
                held[group] = of_rows(members[group])
            if group in held:
                yield held[group] if uses[group] else held.pop(group)
            else:
                unheld.append(members[group])
        if unheld:
            yield of_rows(np.concatenate(unheld))

    totals: deque[Moments] = deque(maxlen=2)
    for own, grown in zip(added, grows, strict=True):
        totals.append(reduce(add, parts(own), totals[0]) if grown else reduce(add, parts(own)))
        yield totals[-1]


def project(
    device: Device,
    matrix: Array,
    centre: Array | None,
    onto: Array,
    offset: Array,
    dtype: DTypeLike,
) -> Array:
    """``(matrix - centre) @ onto + offset``, on the device. All but the matrix are there."""
    xp = device.xp
    out = xp.empty((matrix.shape[0], onto.shape[1]), dtype=dtype)

    def fill(part: slice) -> bool:
        block = matrix[part] if is_sparse(matrix) else device.adopt(matrix[part])
        block = block.astype(np.float64, copy=False) if centre is None else block - centre
        out[part] = block @ onto + offset
        # BLAS may skip a zero weight, and so a NaN beside it.
        return bool(xp.isfinite(block @ xp.ones(len(onto))).all())

    per_row = matrix.nnz // len(out) + 1 if is_sparse(matrix) else len(onto)
    parts = _blocks(len(out), max(256, _CELLS_PER_TASK * device.grain // per_row))
    if not all(list(device.map(np.errstate(all="ignore")(fill), parts))):
        raise not_finite("X", matrix)
    return out


def centred_columns(
    device: Device, matrix: Array, weights: Array | None, rows: NDArray[np.intp] | None = None
) -> tuple[Array, Array]:
    """X' in float64, on all rows or on those numbered, and what was taken from each column.

    Given ``weights`` that sum to 1, that is the mean, and a last column of ones is added.
    """
    xp, count, width = device.xp, len(matrix if rows is None else rows), matrix.shape[1]
    columns = xp.empty((width + (weights is not None), count))
    first = device.adopt(matrix[0 if rows is None else int(rows[0])])
    centre = xp.zeros(width) if weights is None else first.astype(np.float64)

    def fill(part: slice) -> None:
        block = device.adopt(take_rows(matrix, part if rows is None else rows[part]))
        columns[:width, part] = (block - centre).T

    with np.errstate(all="ignore"):
        parts = _blocks(count, max(64, _CELLS_PER_TASK * device.grain // width))
        list(device.map(np.errstate(all="ignore")(fill), parts))
        mean = columns[:width] @ (xp.ones(count) if weights is None else weights)
    if not xp.isfinite(mean).all():
        raise not_finite("X", matrix)
    if weights is None:
        return columns, centre
    columns[:width] -= mean[:, None]
    columns[width] = 1.0
    return columns, centre + mean


def take_rows(array: Array, rows: slice | NDArray[np.intp]) -> Array:
    """The numbers are on the host, wherever the array is."""
    return array[rows if isinstance(rows, slice) else namespace(array).asarray(rows)]


def _amid(block: Array, weights: Array | None) -> Array:
    """A point near the block's mean, from which a constant column is exactly zero."""
    if weights is None:
        sample = block[:: -(-len(block) // _SAMPLED_ROWS)].astype(np.float64)
        return sample[0] + (sample - sample[0]).mean(axis=0)
    first = block[weights.argmax()].astype(np.float64)
    return first + weights @ (block - first) / weights.sum()


def _block_rows(device: Device, columns: int) -> int:
    # A block must also be tall enough to repay the merging of its scatter matrix.
    wanted = max(_CELLS_PER_TASK * device.grain // columns, 8 * columns)
    return max(1, min(wanted, _MOST_CELLS // columns))


def _blocks(count: int, most: int) -> list[slice]:
    """Equal blocks, and an even number of them unless one will do, to share among threads."""
    blocks = 1 if count <= max(256, most // 8) else -(-count // (2 * most)) * 2
    return [slice(count * n // blocks, count * (n + 1) // blocks) for n in range(blocks)]


def _order(block: Array) -> str:
    return "F" if block.strides[0] < block.strides[1] else "C"
