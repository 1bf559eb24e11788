"""Trees of clusters in SciPy's format, and their cuts."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from hpfin.arrays import Kind, numbers, on_host
from hpfin.cluster.distances import distance_table
from hpfin.cluster.metrics import METRICS
from hpfin.device import choose_device
from hpfin.errors import InputError, one_of, whole_number
from hpfin_kernels.dispatch import Array
from hpfin_kernels.divisive import divisive_tree

METHODS = ("single", "complete", "average", "ward", "divisive")

_ROUNDING = 1e-6


def linkage(
    X: Any,
    method: str = "average",
    metric: str = "euclidean",
    *,
    min_periods: int | None = None,
    device: str = "auto",
) -> Any:
    """The rows of X in a tree: for each merge, its two clusters, its height and its size.

    Distances are computed on the device, and the tree on the CPU. The result is float64, in X's
    kind of array, and is what ``scipy.cluster.hierarchy`` takes.

    Parameters
    ----------
    method
        ``"single"``, ``"complete"``, ``"average"`` or ``"ward"`` merge upwards, as SciPy does.
        ``"divisive"`` (DIANA) splits downwards: the point with the largest mean distance to its
        cluster starts a new group, and the point that gains most by moving over does so, while
        any is nearer on average to the new group than to the rest of the old. A split's height
        is the diameter before it. Among ties, the first row wins.
    metric, min_periods
        As in ``pairwise_distances``. With ``"precomputed"``, X is a square matrix of distances.
        A vector is always taken as distances, in SciPy's condensed form.
    """
    method, metric = check_linkage(method, metric)
    kind = Kind.of(X)
    if np.ndim(X) == 1 or metric == "precomputed":
        distances = _given_distances(X)
    else:
        points = numbers("X", X, 2)
        _check_room(len(points), 12)
        if _resembles_distances(points):
            warnings.warn(
                "X looks like a matrix of distances, but its rows are taken as points. If it is "
                'one, give metric="precomputed".',
                stacklevel=2,
            )
        _, table = distance_table(kind, points, None, metric, min_periods, np.float64, device)
        distances = on_host(table)
        del table
    if len(distances) < 2:
        raise InputError("X has one row, and a tree needs two or more.")
    if not np.isfinite(distances.max()):
        pair = np.unravel_index(np.argmax(~np.isfinite(distances)), distances.shape)
        names = [repr(X.index[int(row)]) if isinstance(X, pd.DataFrame) else row for row in pair]
        raise InputError(
            f"The distance between rows {names[0]} and {names[1]} is {distances[pair]}: one of "
            "them is constant, or they have too few columns in common. Drop that row."
        )
    if method == "divisive":
        return kind.give(divisive_tree(distances))
    distances = squareform(distances, checks=False)  # frees the square before SciPy copies
    return kind.give(hierarchy.linkage(distances, method))  # type: ignore[arg-type]


def cut(tree: Any, groups: int) -> Any:
    """Each row's group, once the last ``groups - 1`` merges are undone.

    There are exactly that many, even where heights tie. They are numbered from 0, in order of
    their first rows.
    """
    merges = on_host(numbers("tree", tree, 2)).astype(np.float64)
    if not hierarchy.is_valid_linkage(merges):
        raise InputError("tree must be a linkage matrix, as linkage returns.")
    count = len(merges) + 1
    if whole_number("groups", groups, 1) > count:
        raise InputError(f"groups must be at most {count:,}, the number of rows, not {groups}.")
    roots = np.arange(2 * count - 1)
    roots[merges[: count - groups, :2].astype(np.intp)] = roots[count : 2 * count - groups, None]
    for _ in range(count.bit_length()):
        roots = roots[roots]
    return Kind.of(tree).give(pd.factorize(roots[:count])[0])


def check_linkage(method: object, metric: object) -> tuple[str, str]:
    method = one_of("method", method, METHODS)
    metric = one_of("metric", metric, (*METRICS, "cityblock", "precomputed"))
    if method == "ward" and metric not in ("euclidean", "precomputed"):
        raise InputError(f"method=ward is defined for Euclidean distances alone, not {metric}.")
    return method, metric


def _given_distances(X: Any) -> NDArray[np.float64]:
    given = on_host(numbers("X", X, 1 if np.ndim(X) == 1 else 2))
    count = len(given) if given.ndim == 2 else int((2 * len(given)) ** 0.5) + 1
    if given.shape not in ((count, count), (count * (count - 1) // 2,)):
        raise InputError(
            f"Distances must be a square matrix or SciPy's condensed vector, not of shape "
            f"{given.shape}. For points of one column, give X.reshape(-1, 1)."
        )
    _check_room(count, 20)
    square = np.asarray(given if given.ndim == 2 else squareform(given), dtype=np.float64)
    allowed = _ROUNDING * np.max(square, where=np.isfinite(square), initial=0)
    if (
        square.min() < -allowed
        or square.diagonal().max() > allowed
        or (np.abs(square - square.T) > allowed).any()
    ):
        raise InputError("Distances must be symmetric and not negative, with 0 on the diagonal.")
    square = np.maximum(square, square.T, order="C").clip(0)
    np.fill_diagonal(square, 0.0)
    return square


def _resembles_distances(points: Array) -> bool:
    if not 1 < len(points) == points.shape[1] or points.dtype.kind == "b":
        return False
    with Kind.of(points).current(), np.errstate(all="ignore"):
        allowed = _ROUNDING * abs(points[0]).max()
        return bool(
            abs(points.diagonal()).max() < allowed and abs(points - points.T).max() < allowed
        )


def _check_room(count: int, bytes_a_pair: int) -> None:
    choose_device("cpu", lambda _: bytes_a_pair * count**2, "Use fewer rows, or KMeans")
