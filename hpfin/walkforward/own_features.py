"""A user's features on the rows of a panel. Each date is prepared from that date alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.bars import KNOWN, Bars, as_of, read_keyed, read_values
from hpfin.errors import InputError, one_of, real_number, whole_number
from hpfin_kernels.layout import gather
from hpfin_kernels.ranks import percentile_ranks
from hpfin_kernels.threads import thread_map

Floats = NDArray[np.float64]
Positions = NDArray[np.int64]

MOST_FEATURES = 2_000
_CELLS_PER_TASK = 1 << 18


@dataclass(frozen=True)
class Joined:
    """A table's columns, and for each bar its row there, or -1."""

    table: pd.DataFrame
    rows: Positions
    latest: Any = None
    """When its last row became available, if it says."""

    @classmethod
    def each_of(cls, what: str, sources: Any, bars: Bars, max_age: float | None) -> list["Joined"]:
        """One table, or a list of tables with different columns, or a dict that names each."""
        return [
            cls(
                table.drop(columns=KNOWN, errors="ignore"),
                as_of(what, table, bars, max_age),
                table[KNOWN].max() if KNOWN in table else None,
            )
            for source in (sources if isinstance(sources, list | tuple) else [sources])
            for table in _named_tables(what, source)
        ]

    def values(self, bars: Positions) -> dict[str, NDArray[Any]]:
        """Of some bars: numbers with NaN for what is missing, or categories numbered from 1."""
        rows = gather(self.rows, bars)
        absent = rows < 0
        rows[absent] = 0
        found = {}
        for name, column in self.table.items():
            coded = isinstance(column.dtype, pd.CategoricalDtype)
            source = column.cat.codes.to_numpy(np.int32) + 1 if coded else column.to_numpy()
            own = found[str(name)] = gather(np.ascontiguousarray(source), rows)
            own[absent | ~np.isfinite(own)] = 0 if coded else np.nan
        return found


@dataclass(frozen=True)
class OwnFeatures:
    tables: list[Joined]
    winsorize: float
    normalize: str | None

    @classmethod
    def of(cls, bars: Bars, given: Mapping[str, Any]) -> "OwnFeatures | None":
        """Check the arguments of ``walk_forward``, and read the tables."""
        age, normalize, sources = given["max_age"], given["normalize"], given["features"]
        winsorize = real_number("winsorize", given["winsorize"], 0, 0.5)
        if sources is None or (isinstance(sources, list | tuple) and not sources):
            if winsorize or normalize is not None or age is not None or not given["grid"]:
                raise InputError("winsorize, normalize, max_age and grid=False need features=.")
            return None
        if normalize is not None:
            normalize = one_of("normalize", normalize, ("rank", "standardize"))
        age = None if age is None else whole_number("max_age", age, 0)
        features = cls(Joined.each_of("features", sources, bars, age), winsorize, normalize)
        for own in features.tables:
            for name in own.table.select_dtypes("category"):
                raise InputError(
                    f"The feature {name!r} holds text or categories. Drop it, encode it as "
                    "numbers, or give it to neutralize=."
                )
        if len(features.columns) > MOST_FEATURES:
            count = len(features.columns)
            raise InputError(f"There are {count:,} features, and the limit is {MOST_FEATURES:,}.")
        return features

    @property
    def columns(self) -> list[str]:
        return [str(name) for own in self.tables for name in own.table.columns]

    def present(self) -> NDArray[np.bool_]:
        """Which bars have a value of some feature."""
        found = np.zeros(len(self.tables[0].rows), dtype=np.bool_)
        for own in self.tables:
            valued = np.zeros(len(own.table) + 1, dtype=np.bool_)
            for _, column in own.table.items():
                valued[:-1] |= np.isfinite(column.to_numpy())
            found |= valued[own.rows]
        return found

    def matrix(self, bars: Positions, bounds: Positions) -> tuple[Floats, float]:
        """Features x bars, which are in dates at ``bounds``; and the share that was filled."""
        matrix, first = np.empty((len(self.columns), len(bars))), 0
        for own in self.tables:
            for position in range(0, own.table.shape[1], 8):  # a few copies at a time
                some = Joined(own.table.iloc[:, position : position + 8], own.rows).values(bars)
                np.stack(list(some.values()), out=matrix[first : first + len(some)])
                first += len(some)
        holes = np.array([np.count_nonzero(np.isnan(column)) for column in matrix])
        gappy = np.flatnonzero(holes)
        medians = np.empty((len(bounds) - 1, len(gappy)))
        if self.winsorize:
            self._by_date(matrix, bounds, lambda _, values: _clip(values, self.winsorize))
        if self.normalize == "standardize":
            self._by_date(matrix, bounds, lambda _, values: _standardize(values))
        elif self.normalize == "rank":
            for column in matrix:
                known = np.flatnonzero(~np.isnan(column))
                own_bounds = np.unique(known.searchsorted(bounds))[None]
                if len(known):
                    column[known] = percentile_ranks(column[known], own_bounds, count_ties=False)[0]
        if len(gappy):

            def note_medians(date: int, values: Floats) -> None:
                medians[date] = _quantiles(values[gappy], [0.5])[:, 0]

            self._by_date(matrix, bounds, note_medians)
            # A column is constant until its first value, so that filling back tells no model of it.
            fills = pd.DataFrame(medians).ffill().bfill().fillna(0.0).to_numpy()
            for feature, fill in zip(gappy, fills.T, strict=True):
                missing = np.flatnonzero(np.isnan(matrix[feature]))
                matrix[feature, missing] = fill[bounds.searchsorted(missing, "right") - 1]
        return matrix, float(holes.sum() / matrix.size)

    @staticmethod
    def _by_date(matrix: Floats, bounds: Positions, change: Any) -> None:
        def change_dates(dates: tuple[int, int]) -> None:
            with np.errstate(all="ignore"):
                for date in range(*dates):
                    change(date, matrix[:, bounds[date] : bounds[date + 1]])

        tasks = bounds[:-1] * len(matrix) // _CELLS_PER_TASK
        cuts = [*np.flatnonzero(np.diff(tasks, prepend=-1)).tolist(), len(tasks)]
        for _ in thread_map(change_dates, list(pairwise(cuts))):
            pass


def _named_tables(what: str, source: Any) -> list[pd.DataFrame]:
    if isinstance(source, pd.DataFrame) and source.columns.nlevels == 2:
        source = {name: source[name] for name in source.columns.unique(0)}
    if not isinstance(source, Mapping) or all(map(np.isscalar, source.values())):
        return [read_keyed(what, source)]
    tables = {str(name): read_values(f"{what}[{name!r}]", own) for name, own in source.items()}
    return [table.rename(columns={"value": name}) for name, table in tables.items()]


def _quantiles(values: Floats, shares: list[float]) -> Floats:
    """Each row's, as ``np.nanquantile``, which would loop over the rows in Python."""
    ordered, last = np.sort(values), (~np.isnan(values)).sum(axis=1, keepdims=True) - 1
    places, rows = last * shares, np.arange(len(values))[:, None]
    low = places.astype(np.intp)
    below, above = ordered[rows, low], ordered[rows, np.minimum(low + 1, last)]
    return np.asarray(below + (above - below) * (places - low))


def _clip(values: Floats, share: float) -> None:
    limits = _quantiles(values, [share, 1 - share])
    np.clip(values, limits[:, :1], limits[:, 1:], out=values)


def _standardize(values: Floats) -> None:
    known = ~np.isnan(values)
    count = known.sum(axis=1, keepdims=True)
    values -= np.fmax.reduce(values, axis=1, keepdims=True)  # so that a constant is exactly 0
    values -= np.where(known, values, 0.0).sum(axis=1, keepdims=True) / count
    squares = np.where(known, values**2, 0.0).sum(axis=1, keepdims=True)
    values /= np.where(squares > 0, np.sqrt(squares / count), 1.0)
