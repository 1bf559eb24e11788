"""Does this installation work? Each kernel runs on the device, against the CPU's result."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hpfin.bars import Grid, simulate_market
from hpfin.device import Device, choose_device
from hpfin.walkforward import walk_forward
from hpfin.walkforward.rows import Rows
from hpfin_kernels.basis_rows import basis_rows
from hpfin_kernels.date_sums import date_sums
from hpfin_kernels.dispatch import Array
from hpfin_kernels.eigen import covariance_eigen
from hpfin_kernels.increments import log_increments
from hpfin_kernels.lagged_products import lagged_products
from hpfin_kernels.runs import find_runs
from hpfin_kernels.scores import filter_scores
from hpfin_kernels.toeplitz import run_products

TOLERANCE = 1e-9


@dataclass(frozen=True)
class KernelCheck:
    name: str
    difference: float
    """The largest difference from the CPU's result, as a share of its largest value."""
    seconds: float
    """Including any compiling."""
    error: str | None = None

    @property
    def passed(self) -> bool:
        return self.difference <= TOLERANCE


class _Sample:
    """A small ragged panel on one device, and each kernel's result on it."""

    def __init__(self, device: Device) -> None:
        self.device, self.bars = device, simulate_market(9, 90, ragged=0.5, missing=0.1)
        self.grid = Grid.of(self.bars.fields, (1, 3), (0, 2))

    def checks(self) -> dict[str, Callable[[], Array]]:
        window = self.grid.depth + 1
        return {
            "order by date": lambda: self.rows.slots,
            "symbols by date": lambda: self.rows.symbol_ids(),
            "forward returns": lambda: self.rows.returns_and_labels(3)[0],
            "ranks": lambda: self.rows.returns_and_labels(3)[1],
            "log increments": lambda: self.increments,
            "runs": lambda: find_runs(self.rows.date_ids, self.rows.spans, 20, 60),
            "lagged products": lambda: lagged_products(
                self.increments, self.rows.close, self.rows.spans, window
            ),
            "Toeplitz moments": lambda: run_products(
                self.increments, self.terms, self.increments[1], self.rows.spans, window
            )[0],
            "basis rows": self.table,
            "eigenvalues, single": lambda: self.eigenvalues(1),
            "eigenvalues, batched": lambda: self.eigenvalues(3),
            "scores": self.scores,
            "sums by date": self.sums,
            "walk-forward": self.whole_run,
        }

    @cached_property
    def rows(self) -> Rows:
        return Rows.of(self.device, self.bars, self.grid.depth)

    @cached_property
    def increments(self) -> Array:
        prices = [self.device.put(self.bars.prices[name]) for name in self.grid.series]
        return log_increments(prices, self.rows.offsets)

    @property
    def terms(self) -> Array:
        return self.device.put(self.grid.terms)

    @property
    def placed(self) -> tuple[Array, Array, range]:
        return self.rows.spans, self.rows.slots, range(int(self.rows.bounds[-1]))

    def table(self) -> Array:
        return basis_rows(self.increments, self.terms, self.increments[1], *self.placed)

    def eigenvalues(self, count: int) -> Array:
        rows = self.device.put(np.random.default_rng(0).standard_normal((count, 200, 139)))
        return covariance_eigen(rows.mT @ rows)[0]

    def scores(self) -> Array:
        taps = self.device.put(self.grid.taps[0][:16])
        filters = self.device.put(np.random.default_rng(0).standard_normal((3, 17)))
        folds = self.device.put(np.arange(len(self.bars.dates), dtype=np.int32) // 30)
        return filter_scores(
            self.increments, taps, filters, folds, self.rows.date_ids, *self.placed
        )

    def sums(self) -> Array:
        returns, labels = (
            column[: len(self.placed[2])] for column in self.rows.returns_and_labels(3)
        )
        legs = self.device.put(np.ones(len(self.rows.dates), dtype=np.int64))
        return date_sums(self.scores(), labels, returns, self.device.put(self.rows.bounds), legs)

    def whole_run(self) -> Array:
        run = walk_forward(
            self.bars,
            horizon=3,
            components=5,
            alpha=1e-4,
            min_train=50,
            step=20,
            lags=self.grid.lags,
            shifts=self.grid.shifts,
            device=self.device.name,
        )
        return self.device.put(run.scores.to_numpy())


def check_kernels(device: Device) -> Iterator[KernelCheck]:
    """On the CPU itself, this shows that each kernel compiles, runs and repeats its result."""
    cpu = choose_device("cpu")
    references = _Sample(cpu).checks()
    for name, check in _Sample(device).checks().items():
        start = time.perf_counter()
        try:
            result = _on_host(device, check)
            seconds, expected = time.perf_counter() - start, _on_host(cpu, references[name])
            difference = np.abs(result - expected).max() / np.abs(expected).max()
            yield KernelCheck(name, float(difference), seconds)
        except Exception as error:  # whatever it is, reporting it is the purpose
            detail = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
            yield KernelCheck(name, np.nan, time.perf_counter() - start, detail)


def _on_host(device: Device, check: Callable[[], Array]) -> NDArray[np.float64]:
    with device.active():
        return device.get(check()).astype(np.float64)
