"""One fold: every model fitted on its training days, and sums of how each did on each test day."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hpfin.device import Device, choose_device
from hpfin.io.checkpoints import Columns, Shelve
from hpfin.ticks.contenders import Lesson, Predict, Rows, fit, load_libraries
from hpfin.ticks.plan import Fold, Plan
from hpfin.ticks.samples import Sample, tested_samples, training_sample
from hpfin_kernels.threads import thread_count

Floats = NDArray[np.float64]

FEWEST_ROWS = 100
_ROWS_SHUFFLED = 2_000
_MOST_DEVIATIONS, _NEARLY_THE_SAME = 5, 0.95
_BYTES_A_CELL, _BYTES_A_CELL_AND_FIT = 12, 8


def run_fold(plan: Plan, device_name: str, fold: Fold, shelve: Shelve) -> dict[str, Any]:
    """Its ``sums`` are None if it has too few rows.

    Each sum's first axis is the test day. ``origins``, their ``ups`` and distinct ``outcomes``;
    ``loss``, targets x contenders, which is wrong calls or squared error; ``traded`` and the
    spread's ``cost``, by latency; ``net``, contenders x latencies; ``alone``, targets x variables,
    a linear model's loss on that variable, and ``alone_ups``, its calls of up. On a sample:
    ``sampled``, targets x (rows, the baseline's loss); and ``shuffled``, targets x models x
    variables, the loss that shuffling adds.
    """
    device = choose_device(device_name, tensors=True)
    _check_memory(plan, fold)
    training = training_sample(plan, device, fold.train)
    found = {
        "rows": len(training.rows) if training else 0,
        "device": device.name,
        "hardware": device.description,
    }
    if training is None or len(training.rows) < FEWEST_ROWS:
        return found | {"sums": None}
    load_libraries(plan.models)
    with choose_device("cpu").active():
        judge = _Judge(plan, device, training, len(fold.test))
        del training
        quotes, sample = sum(day.facts["quotes"] for day in fold.test), []
        for block in tested_samples(plan, device, fold.test):
            judge.score(block)
            sample.append(block.take(np.arange(0, len(block.rows), -(-quotes // _ROWS_SHUFFLED))))
        if sample:
            judge.shuffle(Sample.joined(sample))
    return found | {"sums": shelve([judge.sums])}


def _check_memory(plan: Plan, fold: Fold) -> None:
    rows = min(plan.max_rows, sum(day.facts["quotes"] for day in fold.train))
    fits = min(thread_count(), 2 * len(plan.contenders))
    shuffled = _ROWS_SHUFFLED * (len(plan.variables) + 1)
    cells = max(rows, shuffled) * len(plan.predictors.columns)
    needed = cells * (_BYTES_A_CELL + _BYTES_A_CELL_AND_FIT * fits)
    choose_device("cpu", lambda _: needed, "Use a lower max_rows=N, or fewer lags=N")


class _Judge:
    def __init__(self, plan: Plan, device: Device, training: Sample, days: int) -> None:
        self._plan, self._days, self._cpu = plan, days, choose_device("cpu")
        self._mean = training.rows.mean(axis=0, dtype=np.float64).astype(np.float32)
        centred = training.rows - self._mean
        deviation = np.sqrt(
            np.einsum("ij,ij->j", centred, centred, dtype=np.float64) / len(centred)
        )
        varies = np.ptp(training.rows, axis=0) > 0
        self._scale = np.divide(1, deviation, np.zeros_like(deviation), where=varies).astype(
            np.float32
        )
        del centred
        self._standardise(training.rows)

        # Each contender's columns, and then each variable's own.
        self._columns: list[Any] = [plan.columns_of(name) for _, name in plan.contenders]
        self._columns += plan.variables.values()
        models = [model for model, _ in plan.contenders] + ["logistic"] * len(plan.variables)

        def fitted(job: tuple[str, int]) -> Predict:
            target, model = job[0], models[job[1]]
            lesson = Lesson(
                getattr(training, target), target == "momentum", training.times, training.ends
            )
            rows = training.rows[:, self._columns[job[1]]]
            return fit(model, rows, lesson, plan.params.get(model, {}), plan.seed, device)

        self._jobs = list(product(plan.targets, range(len(models))))
        share = self._cpu.map if device.gpu is None else map
        self._predict = dict(zip(self._jobs, share(fitted, self._jobs), strict=True))

        targets, latencies = len(plan.targets), len(plan.latencies)
        shapes = {
            "origins": (),
            "ups": (),
            "outcomes": (),
            "loss": (targets, len(plan.contenders)),
            "traded": (latencies,),
            "cost": (latencies,),
            "net": (len(plan.contenders), latencies),
            "alone": (targets, len(plan.variables)),
            "alone_ups": (len(plan.variables),),
            "sampled": (targets, 2),
            "shuffled": (targets, len(plan.models), len(plan.variables)),
        }
        self.sums: Columns = {name: np.zeros((days, *shape)) for name, shape in shapes.items()}
        self._ends: list[NDArray[np.int64]] = [np.zeros(0, np.int64)] * days

    def score(self, block: Sample) -> None:
        """It standardises the block's rows in place."""
        self._standardise(block.rows)
        plan, sums, by_day = self._plan, self.sums, partial(self._by_day, block)
        traded, profits = ~np.isnan(block.profits[..., 0]), np.nan_to_num(block.profits)
        sums["origins"] += by_day(np.ones(len(block.days)))
        sums["ups"] += by_day(block.momentum)
        sums["traded"] += by_day(traded)
        sums["cost"] -= by_day(profits.mean(axis=2))
        for day in np.unique(block.days):
            self._ends[day] = np.union1d(self._ends[day], block.ends[block.days == day])
            sums["outcomes"][day] = len(self._ends[day])
        found = self._cpu.map(lambda job: self._predicted(job, block.rows), self._jobs)
        for (target, number), predicted in zip(self._jobs, found, strict=True):
            loss = by_day((predicted - getattr(block, target)) ** 2)
            if number >= len(plan.contenders):
                variable = number - len(plan.contenders)
                sums["alone"][:, plan.targets.index(target), variable] += loss
                sums["alone_ups"][:, variable] += by_day(predicted) * (target == "momentum")
                continue
            sums["loss"][:, plan.targets.index(target), number] += loss
            if target == "momentum":
                sums["net"][:, number] += by_day(
                    np.where(predicted[:, None], profits[..., 0], profits[..., 1])
                )

    def shuffle(self, sample: Sample) -> None:
        """Give each variable in turn the values of other rows, in all its columns.

        Any that nearly repeats it goes along: apart, bid and ask would make rows that never occur.
        """
        plan, rows, count = self._plan, sample.rows, len(sample.rows)
        others = np.random.default_rng(plan.seed).permutation(count)
        unit = rows - rows.mean(axis=0)
        unit /= np.maximum(np.linalg.norm(unit, axis=0), 1e-30)
        # The first copy stays as it is.
        copies = np.tile(rows, (len(plan.variables) + 1, 1, 1))
        for copy, columns in zip(copies[1:], plan.variables.values(), strict=True):
            close = np.abs(unit[:, columns].T @ unit).max(axis=0) > _NEARLY_THE_SAME
            moved = [at for own in plan.variables.values() if close[own].any() for at in own]
            copy[:, moved] = rows[:, moved][others]
        tried = list(product(plan.models, plan.shuffled_sets))
        jobs = [(target, plan.contenders.index(own)) for target in plan.targets for own in tried]
        found = self._cpu.map(
            lambda job: self._predicted(job, copies.reshape(-1, rows.shape[1])), jobs
        )
        for at, target in enumerate(plan.targets):
            truth = getattr(sample, target)
            baseline = (self._predicted((target, 0), rows) - truth) ** 2
            self.sums["sampled"][:, at] = self._by_day(sample, np.c_[np.ones(count), baseline])
            for model, _ in tried:
                loss = (next(found).reshape(-1, count) - truth) ** 2
                self.sums["shuffled"][:, at, plan.models.index(model)] += self._by_day(
                    sample, (loss[1:] - loss[0]).T
                )

    def _predicted(self, job: tuple[str, int], rows: Rows) -> Floats:
        return np.asarray(self._predict[job](rows[:, self._columns[job[1]]]), np.float64)

    def _standardise(self, rows: Rows) -> None:
        """By the training rows. Sizes and flows have tails that would sway the smooth models."""
        rows -= self._mean
        rows *= self._scale
        rows.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS, out=rows)

    def _by_day(self, sample: Sample, values: NDArray[Any]) -> Floats:
        bounds = sample.days.searchsorted(np.arange(1, self._days))
        return np.array([own.sum(axis=0) for own in np.split(values, bounds)], np.float64)
