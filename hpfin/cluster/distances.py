"""``pairwise_distances``."""

from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from hpfin.arrays import Kind, not_finite, numbers, result_type
from hpfin.cluster.metrics import METRICS, Block, Method, choose_method
from hpfin.device import Device
from hpfin.errors import InputError, one_of, whole_number
from hpfin_kernels.dispatch import Array

# The side of a tile for one core, whose products then run at nearly full speed.
_SIDE = 640
_FEW_CELLS = 1 << 14


def pairwise_distances(
    X: Any,
    Y: Any = None,
    metric: str = "euclidean",
    *,
    min_periods: int | None = None,
    device: str = "auto",
) -> Any:
    """The distance from each row of X to each row of Y, or of X itself, as SciPy's ``cdist``.

    The result is X's kind of array, with a DataFrame's labels, and float32 if the data is.
    Near-identical rows keep their true distance, however far from the origin. Without Y, the
    result is exactly symmetric. For a table of returns with a column a symbol, give its transpose.

    Parameters
    ----------
    metric
        ``"euclidean"``, ``"manhattan"``, ``"cosine"`` (1 - cosine) or ``"correlation"`` (1 - r).
        The cosine of a row of zeros is NaN, and so is the correlation of a constant row.
    min_periods
        NaN is a hole: each pair is compared over the columns that both rows have, and is NaN with
        fewer than this many. Correlation always allows holes, as ``DataFrame.corr`` does; the
        others only if this is given. Euclidean and Manhattan sums are scaled up to all columns.
    device
        ``"auto"`` is the GPU that holds X; for host data, a GPU if the job is large enough.
    """
    left, right = numbers("X", X, 2), None if Y is None else numbers("Y", Y, 2)
    if right is not None and right.shape[1] != left.shape[1]:
        raise InputError(f"X has {left.shape[1]:,} columns, but Y has {right.shape[1]:,}.")
    if (
        isinstance(X, pd.DataFrame)
        and isinstance(Y, pd.DataFrame)
        and not X.columns.equals(Y.columns)
    ):
        raise InputError("X and Y have different columns, or another order. Align them first.")
    kind, dtype = Kind.of(X), result_type(left, left if right is None else right)
    _, table = distance_table(kind, left, right, metric, min_periods, dtype, device)
    table = kind.give(table)
    if not isinstance(X, pd.DataFrame):
        return table
    others = X if Y is None else Y
    columns = others.index if isinstance(others, pd.DataFrame) else None
    return pd.DataFrame(table, X.index, columns, copy=False)


def distance_table(
    kind: Kind,
    left: Array,
    right: Array | None,
    metric: object,
    min_periods: object,
    dtype: DTypeLike,
    device: str,
    shares: NDArray[np.float64] | None = None,
) -> tuple[Device, Array]:
    """The device chosen, and the distances there. ``shares`` is as in ``Differences``."""
    name = one_of("metric", "manhattan" if metric == "cityblock" else metric, METRICS)
    least = None if min_periods is None else whole_number("min_periods", min_periods, 1)
    (rows, width), others = left.shape, len(left if right is None else right)
    held = 40 * width * (rows + (right is not None) * others)
    chosen = kind.device(
        device,
        # A cell's trip back to the host costs as much as a hundred columns.
        work=rows * others * (width - 100),
        needs=lambda on: (
            rows * others * np.dtype(dtype).itemsize + held + _tile_bytes(on, rows * others)
        ),
        remedy="Give a block of the rows as X, and all of them as Y",
    )
    with chosen.active(), np.errstate(all="ignore"):
        sets = {"X": left} if right is None else {"X": left, "Y": right}
        placed = [chosen.adopt(matrix) for matrix in sets.values()]
        allowed = least is not None or name == "correlation"
        holes = [_has_holes(chosen, *named, allowed) for named in zip(sets, placed, strict=True)]
        least = (least or 1) if any(holes) or (least or 0) > width else None
        method = choose_method(
            name, placed[0], least, None if shares is None else chosen.put(shares)
        )
        return chosen, _fill(chosen, placed, method, dtype)


def _has_holes(device: Device, name: str, matrix: Array, allowed: bool) -> bool:
    xp = device.xp
    if xp.isfinite(matrix).all():
        return False
    if not allowed:
        raise not_finite(name, matrix, "Drop or fill it; or for NaN as holes, give min_periods=")
    if xp.isinf(matrix).any():
        raise not_finite(name, xp.where(xp.isnan(matrix), 0.0, matrix), "Make it NaN, or fill it")
    return True


def _fill(device: Device, sets: list[Array], method: Method, dtype: DTypeLike) -> Array:
    xp, mirrored = device.xp, len(sets) == 1
    out, side = xp.empty((len(sets[0]), len(sets[-1])), dtype=dtype), _side(device)
    tasks = map if out.size * sets[0].shape[1] < 64 * _FEW_CELLS else device.map

    def blocks(matrix: Array, others: int) -> list[tuple[slice, Block]]:
        @np.errstate(all="ignore")
        def prepare(rows: slice) -> tuple[slice, Block]:
            return rows, method.prepare(xp.ascontiguousarray(matrix[rows], dtype=np.float64))

        # Against few others a block is longer; and heavy work is cut up for the threads.
        longest = side * max(1, min(side // others, 16 * _FEW_CELLS // matrix.shape[1] // side))
        count = -(-len(matrix) // longest)
        if tasks is not map and device.gpu is None:
            count = max(count, min(4, len(matrix) // 16))
        cuts = [len(matrix) * part // count for part in range(count + 1)]
        return list(tasks(prepare, list(map(slice, cuts, cuts[1:]))))

    @np.errstate(all="ignore")
    def fill(pair: tuple[tuple[slice, Block], ...]) -> None:
        (rows, left), (columns, right) = pair
        tile = method.between(left, right)
        out[rows, columns] = xp.minimum(tile, tile.T) if left is right else tile
        if mirrored and left is not right:
            out[columns, rows] = tile.T

    lefts = blocks(sets[0], out.shape[1])
    if mirrored:
        pairs = list(combinations_with_replacement(lefts, 2))
    else:
        pairs = list(product(lefts, blocks(sets[1], len(out))))
    for _ in tasks(fill, pairs):
        pass
    return out


def _side(device: Device) -> int:
    return _SIDE if device.gpu is None else 6 * _SIDE


def _tile_bytes(device: Device, cells: int) -> int:
    return 128 * min(cells, _side(device) ** 2)
