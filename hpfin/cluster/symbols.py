"""``cluster_symbols``: a market's symbols in groups, by their daily log returns."""

from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.arrays import Kind, on_host
from hpfin.bars import Bars, read_bars
from hpfin.cluster.distances import distance_table
from hpfin.cluster.hierarchy import check_linkage, cut, linkage
from hpfin.cluster.metrics import METRICS
from hpfin.device import choose_device
from hpfin.errors import InputError, one_of, whole_number
from hpfin.io import Source

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_USUAL_PERIODS = 60


@dataclass(frozen=True, eq=False, repr=False)
class SymbolClusters:
    groups: "pd.Series[int]"
    """Each symbol's group, numbered from 0 in order of their first symbols."""
    distances: pd.DataFrame
    """Symbols x symbols. NaN where two have too few dates in common."""
    tree: NDArray[np.float64]
    """SciPy's linkage matrix, over the symbols in the order of ``groups``."""
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return f"SymbolClusters({len(self.groups):,} symbols in {self.groups.max() + 1:,} groups)"

    def _repr_html_(self) -> str:
        return self.groups.to_frame().to_html(max_rows=20)

    @property
    def merges(self) -> pd.DataFrame:
        """``tree`` as a table. Symbols are the nodes from 0, and each merge makes the next."""
        nodes = pd.RangeIndex(len(self.groups), 2 * len(self.groups) - 1, name="node")
        table = pd.DataFrame(self.tree, nodes, ["left", "right", "height", "size"])
        return table.astype(dict.fromkeys(("left", "right", "size"), np.int64))

    def plot(self) -> "Figure":
        """The dendrogram, coloured by group."""
        from hpfin.plots import dendrogram

        metric, method = (self.summary["settings"][name] for name in ("metric", "method"))
        axis = f"{metric.capitalize()} distance of log returns, {method} linkage"
        return dendrogram(self.tree, self.groups, axis)


def cluster_symbols(
    bars: "Bars | Source",
    groups: int | None = None,
    *,
    method: str = "average",
    metric: str = "euclidean",
    min_periods: int | None = None,
    device: str = "auto",
) -> SymbolClusters:
    """Group symbols by the log returns of their closes, over all the dates given.

    A return runs from one calendar date to the next, so a gap gives none, and nor does a date
    outside the universe. The groups use the whole period: as a feature within it, they look ahead.

    Parameters
    ----------
    groups
        How many; by default the square root of the number of symbols, rounded.
    method, metric
        As in ``linkage``. Each pair is compared over the dates that both have. A Euclidean or
        Manhattan sum is then divided by the share of the market's dispersion on those dates.
    min_periods
        The fewest returns in common for a distance; by default 60, or half of a shorter history.
        A symbol with fewer, or whose price never moves, is left out. In the tree, a pair with too
        few is as far apart as the mean of its two symbols' median distances.
    """
    method, metric = check_linkage(method, one_of("metric", metric, METRICS))
    if groups is not None:
        whole_number("groups", groups, 1)
    bars = bars if isinstance(bars, Bars) else read_bars(bars, fields="close")
    usual = max(2, min(_USUAL_PERIODS, (len(bars.dates) - 1) // 2))
    least = whole_number("min_periods", usual if min_periods is None else min_periods, 2)
    size = len(bars.symbols)
    choose_device("cpu", lambda _: size * (56 * len(bars.dates) + 40 * size), "Use fewer symbols")

    returns = _log_returns(bars)
    short = np.isfinite(returns).sum(axis=1) < least
    still = ~short & ~(np.fmax.reduce(returns, axis=1) > np.fmin.reduce(returns, axis=1))
    kept = ~short & ~still
    symbols = bars.symbols[kept].rename("symbol")
    if len(symbols) < 2:
        raise InputError(
            f"{len(symbols)} of {size:,} symbols have prices that move and min_periods={least} "
            "returns, and clustering needs two. Give more symbols or a longer history."
        )
    count = round(len(symbols) ** 0.5) if groups is None else groups
    if count > len(symbols):
        raise InputError(f"groups must be at most {len(symbols):,}, the symbols kept, not {count}.")

    returns = returns[kept]
    shares = _dispersion_shares(returns, metric)
    chosen, table = distance_table(Kind(), returns, None, metric, least, np.float64, device, shares)
    distances = on_host(table)
    filled, unknown = _filled(distances, least)
    tree = linkage(filled, method, "precomputed")
    labels = pd.Series(cut(tree, count), symbols, name="group")
    summary = {
        "symbols": len(symbols),
        "group_sizes": np.bincount(labels).tolist(),
        "too_few_returns": bars.symbols[short].tolist(),
        "never_move": bars.symbols[still].tolist(),
        "pairs_without_distance": unknown,
        "settings": {
            "groups": int(count),
            "method": method,
            "metric": metric,
            "min_periods": least,
        },
        "device": chosen.name,
        "hardware": chosen.description,
        "data": deepcopy(bars.check),
    }
    frame = pd.DataFrame(distances, symbols, symbols, copy=False)
    return SymbolClusters(labels, frame, tree, {"notes": _notes(summary), **summary})


def _log_returns(bars: Bars) -> NDArray[np.float64]:
    """Symbols x dates from the second on, with NaN for holes."""
    owners = np.arange(len(bars.symbols)).repeat(np.diff(bars.offsets))
    logs = np.full((len(bars.symbols), len(bars.dates)), np.nan)
    logs[owners, bars.date_ids] = np.log(bars.prices["close"])
    returns = np.diff(logs, axis=1, prepend=np.nan)
    if bars.members is not None:
        returns[owners[~bars.members], bars.date_ids[~bars.members]] = np.nan
    return returns[:, 1:] if len(bars.dates) > 1 else returns


def _dispersion_shares(returns: NDArray[np.float64], metric: str) -> NDArray[np.float64] | None:
    """Each date's share of the distance between two typical symbols, where holes call for it.

    Were all dates to count alike, a symbol that has known only calm ones would be near every other.
    """
    power, present = {"euclidean": 2, "manhattan": 1}.get(metric), ~np.isnan(returns)
    if power is None or present.all():
        return None
    counts = present.sum(axis=0)
    gaps = returns - returns.sum(axis=0, where=present) / np.maximum(counts, 1)
    sizes = (abs(gaps) ** power).sum(axis=0, where=present) / np.maximum(counts - 1, 1)
    return sizes / sizes.sum() if sizes.any() else None


def _filled(distances: NDArray[np.float64], least: int) -> tuple[NDArray[np.float64], int]:
    """Distances with none missing, and how many pairs were."""
    unknown = np.isnan(distances)
    if not unknown.any():
        return distances, 0
    others = pd.DataFrame(distances).mask(np.eye(len(distances), dtype=np.bool_)).median()
    if others.isna().all():
        raise InputError(f"No two symbols have min_periods={least} returns on the same dates.")
    typical = others.fillna(others.max()).to_numpy()
    return np.where(unknown, (typical[:, None] + typical) / 2, distances), int(unknown.sum()) // 2


def _notes(summary: dict[str, Any]) -> list[str]:
    least, notes = summary["settings"]["min_periods"], []
    for key, why in (
        ("too_few_returns", f"fewer than {least} returns"),
        ("never_move", "constant returns"),
    ):
        if names := summary[key]:
            more = f" and {len(names) - 5:,} more" * (len(names) > 5)
            notes.append(f"Left out, with {why}: {', '.join(names[:5])}{more}.")
    if pairs := summary["pairs_without_distance"]:
        notes.append(
            f"Pairs that have no distance, for want of {least} returns in common, are taken to be "
            f"typically far apart: {pairs:,}."
        )
    if (
        max(summary["group_sizes"]) > 0.8 * summary["symbols"] > 16
        and len(summary["group_sizes"]) > 1
    ):
        notes.append(
            "One group has nearly every symbol, since the odd ones split off first. Ward's method, "
            "or complete linkage of correlations, gives more even groups."
        )
    return notes
