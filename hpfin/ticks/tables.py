"""The folds' sums as the study's tables. Every error is taken across days."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.io.checkpoints import Columns
from hpfin.io.dates import DAY, SECOND
from hpfin.ticks.days import Day
from hpfin.ticks.plan import Plan

Floats = NDArray[np.float64]


def ratio_and_error(top: Floats, bottom: Floats, dates: NDArray[np.int64]) -> tuple[Floats, Floats]:
    """The ratio of two sums over the first axis, and its standard error.

    Origins overlap and symbols move together, so all that has one date counts as one observation.
    With fewer than two dates the error is NaN.
    """
    bottom = np.broadcast_to(bottom, top.shape)
    distinct, codes = np.unique(dates, return_inverse=True)
    tops, bottoms = np.zeros((2, len(distinct), *top.shape[1:]))
    np.add.at(tops, codes, top)
    np.add.at(bottoms, codes, bottom)
    with np.errstate(all="ignore"):
        total, count = bottoms.sum(axis=0), (bottoms > 0).sum(axis=0)
        ratio = np.where(total > 0, tops.sum(axis=0) / total, np.nan)
        squares = ((tops - ratio * bottoms) ** 2).sum(axis=0)
        return ratio, np.where(count > 1, np.sqrt(squares * count / (count - 1)) / total, np.nan)


@dataclass(frozen=True)
class Tally:
    """``run_fold``'s sums, for any test days that have origins."""

    plan: Plan
    symbols: NDArray[np.object_]
    dates: NDArray[np.int64]
    sums: Columns

    @classmethod
    def of(cls, plan: Plan, days: Sequence[Day], sums: Sequence[Columns]) -> "Tally":
        symbols, dates = np.array([d.symbol for d in days], object), np.array([d.day for d in days])
        joined = {name: np.concatenate([own[name] for own in sums]) for name in sums[0]}
        return cls(plan, symbols, dates, joined).take(joined["origins"] > 0)

    def take(self, rows: Any) -> "Tally":
        sums = {name: own[rows] for name, own in self.sums.items()}
        return Tally(self.plan, self.symbols[rows], self.dates[rows], sums)

    def scores(self) -> pd.DataFrame:
        """A row a contender."""
        plan, sums, columns = self.plan, self.sums, dict[str, Any]()
        origins = sums["origins"][:, None]
        if "momentum" in plan.targets:
            wrong, at = self._of("loss", "momentum"), plan.latencies.index(plan.latency)
            columns |= self._figure("accuracy", origins - wrong, origins)
            columns |= self._figure("gain", wrong[:, :1] - wrong, origins)
            columns |= self._figure("net_bps", sums["net"][..., at], sums["traded"][:, at, None])
        if "duration" in plan.targets:
            errors = self._of("loss", "duration")
            columns |= self._figure("r2", errors[:, :1] - errors, errors[:, :1])
        return pd.DataFrame(
            columns, pd.MultiIndex.from_tuples(plan.contenders, names=["model", "set"])
        )

    def by_symbol(self) -> pd.DataFrame:
        tables = {}
        for symbol, rows in pd.Series(self.symbols).groupby(self.symbols).indices.items():
            own = self.take(rows)
            tables[symbol] = own.scores().assign(**own.counts())
        return pd.concat(tables, names=["symbol"])

    def counts(self) -> dict[str, int]:
        totals = {name: int(self.sums[name].sum()) for name in ("origins", "outcomes")}
        return {"days": len(np.unique(self.dates)), **totals}

    def commoner_share(self) -> float:
        """What the best constant guess would score, chosen with hindsight."""
        ups = self.sums["ups"].sum() / self.sums["origins"].sum()
        return float(max(ups, 1 - ups))

    def by_day(self) -> pd.DataFrame:
        plan, sums, width = self.plan, self.sums, len(self.plan.contenders)
        columns: Columns = {
            name: sums[name].astype(np.int64).repeat(width) for name in ("origins", "outcomes")
        }
        origins, at = sums["origins"][:, None], plan.latencies.index(plan.latency)
        if "momentum" in plan.targets:
            columns["accuracy"] = (1 - self._of("loss", "momentum") / origins).ravel()
            columns["net_bps"] = (sums["net"][..., at] / origins).ravel()
        if "duration" in plan.targets:
            errors = self._of("loss", "duration")
            columns["r2"] = (
                1 - errors / np.where(errors[:, :1] > 0, errors[:, :1], np.nan)
            ).ravel()
        keys = [self.symbols.repeat(width), (self.dates * DAY).astype("M8[ns]").repeat(width)]
        keys += [np.tile(own, len(origins)) for own in zip(*plan.contenders, strict=True)]
        return pd.DataFrame(
            columns, pd.MultiIndex.from_arrays(keys, names=["symbol", "date", "model", "set"])
        )

    def profit(self) -> pd.DataFrame:
        """A row a contender and latency, in seconds; or none without the momentum."""
        plan, net, traded = self.plan, self.sums["net"], self.sums["traded"][:, None]
        columns = self._figure("gross_bps", net + self.sums["cost"][:, None], traded)
        columns |= self._figure("net_bps", net, traded)
        columns["trades"] = np.tile(traded.sum(axis=(0, 1)).astype(np.int64), len(plan.contenders))
        keys = [(*own, at / SECOND) for own, at in product(plan.contenders, plan.latencies)]
        table = pd.DataFrame(
            columns, pd.MultiIndex.from_tuples(keys, names=["model", "set", "latency"])
        )
        return table if "momentum" in plan.targets else table[:0]

    def importance(self) -> pd.DataFrame:
        """A row a target and variable, in accuracy or R2."""
        tables = {}
        for target in self.plan.targets:
            baseline, sampled = self._of("loss", target)[:, :1], self._of("sampled", target)
            whole, part = baseline, sampled[:, 1:]
            if target == "momentum":
                whole, part = self.sums["origins"][:, None], sampled[:, :1]
                # The same calls at random: against an unlucky majority, any variable would gain.
                calls, ups = self.sums["alone_ups"], self.sums["ups"].sum() / whole.sum()
                baseline = calls * (1 - ups) + (whole - calls) * ups
            columns = self._figure("alone", baseline - self._of("alone", target), whole)
            for number, model in enumerate(self.plan.models):
                columns |= self._figure(model, self._of("shuffled", target)[:, number], part)
            tables[target] = pd.DataFrame(columns, list(self.plan.variables))
        return pd.concat(tables, names=["target", "variable"])

    def _of(self, name: str, target: str) -> Floats:
        return self.sums[name][:, self.plan.targets.index(target)]

    def _figure(self, name: str, top: Floats, bottom: Floats) -> dict[str, Any]:
        ratio, error = ratio_and_error(top, bottom, self.dates)
        return {name: ratio.ravel(), f"{name}_se": error.ravel()}
