"""The result of a walk-forward."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from hpfin.errors import InputError, one_of
from hpfin.walkforward.explanation import Explanation
from hpfin.walkforward.stored import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class WalkForward:
    """Out-of-sample scores, the models that made them, and how they did."""

    scores: "pd.Series[float]"
    """On (date, symbol), sorted: the predicted label, by default the rank of the forward return."""
    folds: pd.DataFrame
    """A row a fold: its dates, rows, explained variance, non-zero coefficients, errors and IC."""
    by_date: pd.DataFrame
    """A row a scored date: symbols, rank_ic, spread, mse, and the reason for a missing IC."""
    quantiles: pd.DataFrame
    """Scored dates x fifths by score, lowest first: the forward return less the date's mean."""
    weights: pd.DataFrame
    """Folds x named columns. A linear model's score is its ``intercept`` plus a row times these."""
    model: Model | None
    """The last fold's, for ``hpfin.score``; None for a regressor that has no form as arrays."""
    summary: dict[str, Any]
    _explanation: Explanation

    def __repr__(self) -> str:
        figures = self.summary
        return (
            f"WalkForward({len(self.scores):,} scores, {len(self.folds):,} folds, "
            f"rank IC {figures['rank_ic']:.4f} (t {figures['rank_ic_t']:.2f}), "
            f"spread {figures['spread']:.3%} (t {figures['spread_t']:.2f}))"
        )

    def _repr_html_(self) -> str:
        return self.folds.to_html(max_rows=20)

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

        For any fold but the last, this reads the training rows again, on the CPU.
        """
        return self._explanation.loadings(fold)

    def components(self, fold: int = -1) -> pd.DataFrame:
        """A row for each of ``loadings``: variance, explained_variance and coefficient."""
        return self._explanation.components(fold)

    def path(self, fold: int = -1) -> pd.DataFrame:
        """Alphas x components, or x columns: a fold's coefficients as its penalty falls."""
        return self._explanation.path(fold)

    def influence(self, fold: int = -1) -> "pd.Series[float]":
        """By column: the size of its weight, times its standard deviation in training."""
        deviations = self._explanation.deviations(fold)
        if self.weights.empty:
            raise InputError("Only a linear model has weights.")
        return self.weights.iloc[fold].abs().mul(deviations).rename("influence")

    def plot(self, kind: str = "ic") -> "Figure":
        """One of ic, quantiles, folds, scree, path and lags. The last three are the last fold's."""
        from hpfin import plots

        horizon = self.summary["settings"]["horizon"]
        figures = {
            "ic": lambda: plots.cumulative_ic(self.ic.to_frame(horizon)),
            "quantiles": lambda: plots.quantile_returns(self.quantiles.mean().to_frame(horizon)),
            "folds": lambda: plots.fold_timeline(self.folds),
            "scree": lambda: plots.scree(self.components()["explained_variance"]),
            "path": lambda: plots.coefficient_path(self.path(), self.folds["alpha"].iloc[-1]),
            "lags": lambda: plots.column_weights(self.influence()),
        }
        return figures[one_of("kind", kind, figures)]()


def ranking(scores: "pd.Series[float]") -> pd.DataFrame:
    ranks = scores.rank(method="min", ascending=False).astype(int)
    return pd.DataFrame({"rank": ranks, "score": scores})
