"""The result of a walk-forward."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from hpfin.errors import InputError, whole_number


@dataclass(frozen=True, eq=False, repr=False)
class WalkForward:
    """Out-of-sample scores, the models that made them, and how they did."""

    scores: "pd.Series[float]"
    """On (date, symbol), sorted: the predicted percentile rank of the forward return."""
    folds: pd.DataFrame
    """A row a fold: its dates, rows, explained variance, non-zero coefficients, errors and IC."""
    by_date: pd.DataFrame
    """A row a scored date: symbols, rank_ic, spread, mse, and the reason for a missing IC."""
    weights: pd.DataFrame
    """Folds x named columns. A score is its fold's ``intercept`` plus a row times these."""
    summary: dict[str, Any]
    _decompose: Callable[[int], tuple[pd.DataFrame, pd.DataFrame]]
    _decomposed: dict[int, tuple[pd.DataFrame, pd.DataFrame]] = field(default_factory=dict)

    def __repr__(self) -> str:
        figures = self.summary
        return (
            f"WalkForward({len(self.scores):,} scores, {len(self.folds):,} folds, "
            f"rank IC {figures['rank_ic']:.4f} (t {figures['rank_ic_t']:.2f}), "
            f"spread {figures['spread']:.3%} (t {figures['spread_t']:.2f}))"
        )

    @property
    def ic(self) -> "pd.Series[float]":
        """The rank IC on each scored date; ``by_date.reason`` explains any NaN."""
        return self.by_date["rank_ic"]

    @property
    def latest(self) -> "pd.Series[float]":
        """The last date's scores by symbol, highest first."""
        last = self.scores.iloc[-int(self.by_date["symbols"].iloc[-1]) :]
        return last.droplevel("date").sort_values(ascending=False, kind="stable")

    def loadings(self, fold: int = -1) -> pd.DataFrame:
        """Named columns x components: a fold's principal axes, each with its largest entry > 0.

        A run keeps only weights, so this fits the fold again, on the CPU.
        """
        return self._tables(fold)[0].copy()

    def components(self, fold: int = -1) -> pd.DataFrame:
        """A row for each of ``loadings``: variance, explained_variance and coefficient."""
        return self._tables(fold)[1].copy()

    def _tables(self, fold: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        count = len(self.folds)
        if whole_number("fold", fold, -count) >= count:
            raise InputError(f"There is no fold {fold}. Choose one from 0 to {count - 1}.")
        if fold % count not in self._decomposed:
            self._decomposed[fold % count] = self._decompose(fold % count)
        return self._decomposed[fold % count]
