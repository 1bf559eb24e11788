"""The study's settings, once checked, and its folds of whole days."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, product
from typing import Any, NamedTuple

from hpfin.catalogue import missing_extra
from hpfin.errors import InputError, listed, one_of, whole_number
from hpfin.ticks.contenders import BASELINE, MODELS, check_params
from hpfin.ticks.days import Day
from hpfin.ticks.predictors import FLOW_WINDOWS, Predictors
from hpfin.ticks.settings import Move, nanoseconds, spell_time
from hpfin_kernels.tick_clocks import CLOCKS

SETS = ("raw", "expert", "both")
TARGETS = ("momentum", "duration")
LATENCIES = ("0s", "1ms", "10ms", "100ms", "1s", "10s")


class Fold(NamedTuple):
    train: Sequence[Day]
    test: Sequence[Day]


@dataclass(frozen=True)
class Plan:
    move: Move
    latency: int
    latencies: tuple[int, ...]
    """Sorted, with ``latency`` among them."""
    predictors: Predictors
    train_days: int
    test_days: int
    models: tuple[str, ...]
    sets: tuple[str, ...]
    targets: tuple[str, ...]
    params: Mapping[str, Mapping[str, Any]]
    max_rows: int
    seed: int

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Plan":
        """Check the arguments of ``study``."""
        sets, latency = (
            _choices("sets", given["sets"], SETS),
            nanoseconds("latency", given["latency"]),
        )
        others = [
            nanoseconds("each of latencies", own)
            for own in listed("latencies", given["latencies"], 50)
        ]
        clocks = _choices("clocks", given["clocks"] or "none", (*CLOCKS, "none"))
        expert = ["imbalance", *(name for name in clocks if name != "none")]
        wanted = ["raw"] * (sets != ("expert",)) + expert * (sets != ("raw",))
        models = [name for name in MODELS if not missing_extra(name)]
        if given["models"] is not None:
            named = _choices("models", given["models"], (BASELINE, *MODELS))
            if not (models := [name for name in named if name != BASELINE]):
                raise InputError(f"models must have one of {', '.join(MODELS)} to compare.")
            if advice := next(filter(None, map(missing_extra, models)), None):
                raise InputError(f"models={advice}")
        return cls(
            Move.of(given["k"], given["rule"], given["tick"]),
            latency,
            tuple(sorted({latency, *others})),
            Predictors.of(wanted, given["lags"], FLOW_WINDOWS, given["tick"], None),
            whole_number("train_days", given["train_days"], 1),
            whole_number("test_days", given["test_days"], 1),
            tuple(models),
            sets,
            _choices("targets", given["targets"], TARGETS),
            check_params(given["model_params"], models),
            whole_number("max_rows", given["max_rows"], 1_000),
            whole_number("seed", given["seed"], 0),
        )

    @cached_property
    def contenders(self) -> list[tuple[str, str]]:
        """Each model on each set, after the baseline."""
        return [(BASELINE, "none"), *product(self.models, self.sets)]

    @property
    def shuffled_sets(self) -> tuple[str, ...]:
        """Between them they have each variable once."""
        return ("both",) if "both" in self.sets else self.sets

    def columns_of(self, name: str) -> slice:
        raw = sum(own == "raw" for own, *_ in self.predictors.layout)
        return {"raw": slice(raw), "expert": slice(raw, None)}.get(name, slice(None))

    @cached_property
    def variables(self) -> dict[str, list[int]]:
        """Each one's columns, over all its lags or windows."""
        found: dict[str, list[int]] = {}
        for column, (_, variable, _) in enumerate(self.predictors.layout):
            found.setdefault(variable, []).append(column)
        return found

    def folds(self, days: Sequence[Day]) -> list[Fold]:
        """For each symbol, over those of its days that have both quotes and trades."""
        usable = [day for day in days if day.facts["quotes"] and day.facts["trades"]]
        by_symbol = [list(own) for _, own in groupby(usable, lambda day: day.symbol)]
        folds = [
            Fold(own[first - self.train_days : first], own[first : first + self.test_days])
            for own in by_symbol
            for first in range(self.train_days, len(own), self.test_days)
        ]
        if not folds:
            most = max(map(len, by_symbol), default=0)
            remedy = f"Set train_days={most - 1}, or give" if most > 1 else "Give"
            raise InputError(
                f"No symbol has more than {most:,} day(s) with both quotes and trades, and "
                f"train_days={self.train_days} leaves none to test on. {remedy} more days."
            )
        return folds

    def as_arguments(self) -> dict[str, Any]:
        return {
            "k": self.move.k,
            "rule": "mid" if self.move.by_mid else "both",
            "tick": self.move.ticks.as_argument(),
            "latency": spell_time(self.latency),
            "latencies": list(map(spell_time, self.latencies)),
            "lags": self.predictors.lags,
            "train_days": self.train_days,
            "test_days": self.test_days,
            "models": list(self.models),
            "sets": list(self.sets),
            "clocks": [name for name in self.predictors.sets if name in CLOCKS],
            "targets": list(self.targets),
            "model_params": {
                f"{model}__{name}": value
                for model, own in self.params.items()
                for name, value in own.items()
            }
            or None,
            "max_rows": self.max_rows,
            "seed": self.seed,
        }


def _choices(name: str, given: object, known: Sequence[str]) -> tuple[str, ...]:
    chosen = {one_of(f"each of {name}", own, known) for own in listed(name, given)}
    return tuple(own for own in known if own in chosen)
