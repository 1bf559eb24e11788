"""SESTM's arithmetic: the screen, the two topics, and the scores."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from hpfin.errors import InputError, real_number, whole_number
from hpfin_kernels.ranks import percentile_ranks
from hpfin_kernels.topics import Cells, screen, select, sentiments, topic_sums

Floats = NDArray[np.float64]
Positions = NDArray[np.int64]

NEUTRAL = 0.5
SCREENS = ("articles", "occurrences")


@dataclass(frozen=True)
class Counted:
    """Some rows of a matrix of counts, which is not copied."""

    cells: Cells
    rows: Positions
    width: int

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Counted":
        cells = Cells(matrix.indptr, matrix.indices, matrix.data)
        return cls(cells, np.arange(matrix.shape[0]), matrix.shape[1])

    def take(self, rows: Positions) -> "Counted":
        return Counted(self.cells, self.rows[rows], self.width)

    def only(self, columns: Positions) -> "Counted":
        """These columns, numbered in this order."""
        cells = select(self.cells, self.rows, columns, self.width)
        return Counted(cells, np.arange(len(self.rows)), len(columns))


@dataclass(frozen=True)
class Screen:
    """What the training articles say of each word, and their ranks."""

    counts: Floats
    """k"""
    shares: Floats
    """f, the share of k with a positive return; NaN where k is 0."""
    centre: float
    """pi, that share among all the articles."""
    ranks: Floats

    @classmethod
    def of(cls, counted: Counted, returns: Floats, by: str) -> "Screen":
        if len(returns) < 2 or returns.min() == returns.max():
            raise InputError(
                f"The {len(returns):,} training returns are all equal, so no word stands out."
            )
        rose = returns > 0
        if rose.all() or not rose.any():
            raise InputError(
                f"{'Every' if rose[0] else 'No'} training return is above 0, so no word stands "
                "out. Give returns such as 0.01 and -0.02."
            )
        totals = screen(
            counted.cells, counted.rows, rose, counted.width, occurrences=by == "occurrences"
        )
        counts = totals.sum(axis=1)
        shares = totals[:, 1] / np.where(counts > 0, counts, np.nan)
        return cls(counts, shares, float(rose.mean()), ranks_of(returns))

    def least_count(self, kappa: float) -> float:
        """A whole number is itself, and any other a quantile of the counts of the words seen."""
        seen = self.counts[self.counts > 0]
        return kappa if isinstance(kappa, int) or not len(seen) else float(np.quantile(seen, kappa))

    def words(self, kappa: float, most: int | None, margin: float = 0.0) -> Positions:
        """In order of column. Among ties, the commoner comes first, and then the earlier column."""
        common = np.flatnonzero((self.counts >= self.least_count(kappa)) & (self.counts > 0))
        sides = []
        for sign in (1, -1):
            lean = sign * (self.shares[common] - self.centre)
            own = common[(lean > 0) & (lean >= margin - 1e-12)]
            sides.append(own[np.lexsort((-self.counts[own], -sign * self.shares[own]))[:most]])
        return np.sort(np.concatenate(sides))


@dataclass(frozen=True)
class Topics:
    columns: Positions
    weights: Floats
    """Those words x (positive, negative). Each topic sums to 1."""

    @classmethod
    def fit(cls, counted: Counted, ranks: Floats, columns: Positions) -> "Topics":
        """Least squares of the words' frequencies on (rank, 1 - rank), clipped at 0."""
        cells = counted.only(columns).cells
        used = ranks[np.diff(cells.bounds) > 0]
        if len(used) == 0 or used.min() == used.max():
            raise InputError(
                f"{len(columns):,} words pass the screen, and no two articles with different "
                "returns have one. Lower kappa, or give more articles."
            )
        sides = np.stack((used, 1 - used))
        gram = np.einsum("in,jn->ij", sides, sides)
        weights = np.linalg.solve(gram, topic_sums(cells, ranks, len(columns)).T).T.clip(0)
        return cls(columns, np.ascontiguousarray(weights / weights.sum(axis=0)))

    def score(self, counted: Counted, penalty: float) -> tuple[Floats, NDArray[np.bool_]]:
        """And which articles are neutral, for having none of the words."""
        alive = self.weights.any(axis=1)
        cells = counted.only(self.columns[alive]).cells
        return sentiments(cells, self.weights[alive], penalty), np.diff(cells.bounds) == 0

    def table(self, found: Screen, names: Any) -> pd.DataFrame:
        """A row a word, most positive first. ``names`` are those of ``columns``."""
        positive, negative = self.weights.T
        columns = {
            "tone": (positive - negative) / 2,
            "positive": positive,
            "negative": negative,
            "count": found.counts[self.columns],
            "share_up": found.shares[self.columns],
            "column": self.columns,
        }
        table = pd.DataFrame(columns, pd.Index(names, name="word"))
        return table.sort_values("tone", ascending=False, kind="stable")


def ranks_of(values: Floats) -> Floats:
    """Average rank / n."""
    return np.asarray(percentile_ranks(values, np.array([[0, len(values)]]), count_ties=False)[0])


def rank_correlation(scores: Floats, ranks: Floats) -> float:
    """Spearman's, against values that are ranked already; NaN if either side is constant."""
    if not (np.ptp(scores) and np.ptp(ranks)):
        return np.nan
    return float(np.corrcoef(ranks_of(scores), ranks)[0, 1])


def checked_kappa(kappa: object) -> float:
    if isinstance(kappa, Integral):
        return whole_number("kappa", kappa, 0)
    return real_number("kappa, as a quantile,", kappa, 0, 1)


def checked_penalty(penalty: object) -> float:
    return real_number("penalty", penalty, 1e-6)
