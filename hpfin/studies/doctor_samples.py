"""Small seeded inputs that between them launch every kernel and solver on a device."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from hpfin.bars import Grid, Rows, logdiff_grid, simulate_market
from hpfin.cluster import KMeans, pairwise_distances
from hpfin.device import Device
from hpfin.models import PCA, lasso_path, logistic_path
from hpfin.text import TermCounter
from hpfin.ticks import features, forward_returns, momentum, simulate_ticks
from hpfin.walkforward import walk_forward
from hpfin_kernels.basis_rows import basis_rows, fill_basis
from hpfin_kernels.date_correlations import date_correlations
from hpfin_kernels.date_sums import date_sums
from hpfin_kernels.dispatch import Array
from hpfin_kernels.eigen import covariance_eigen
from hpfin_kernels.increments import log_increments
from hpfin_kernels.lagged_products import lagged_products
from hpfin_kernels.runs import find_runs
from hpfin_kernels.scores import filter_scores
from hpfin_kernels.toeplitz import run_products


class PanelSample:
    """A small ragged panel on one device, and each kernel's result on it."""

    def __init__(self, device: Device) -> None:
        self.device, self.bars = device, simulate_market(9, 90, ragged=0.5, missing=0.1)
        self.grid = Grid.of(self.bars.fields, (1, 3), (0, 2))

    def checks(self) -> dict[str, Callable[[], Array]]:
        window = self.grid.depth + 1
        return {
            "order by date": lambda: self.rows.slots,
            "symbols by date": lambda: self.rows.symbol_ids,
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
            "basis of any bars": self.any_rows,
            "eigenvalues, single": lambda: self.eigenvalues(1),
            "eigenvalues, batched": lambda: self.eigenvalues(3),
            "scores": self.scores,
            "sums by date": self.sums,
            "correlations by date": lambda: date_correlations(
                self.rows.close, self.increments[1], self.rows.offsets
            ),
            "walk-forward": self.whole_run,
            "grid, float64": partial(self.written_grid, "float64"),
            "grid, float32": partial(self.written_grid, "float32"),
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

    def any_rows(self) -> Array:
        out = self.device.xp.empty((len(self.placed[2]), len(self.terms)))
        fill_basis(self.increments, self.terms, self.rows.bars[: len(out)], out)
        return out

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
        return date_sums(self.scores(), labels, returns, self.device.put(self.rows.bounds), legs, 3)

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

    def written_grid(self, dtype: str) -> Array:
        grid = logdiff_grid(self.bars, dtype, lags=3, shifts=2, device=self.device.name)
        return self.device.put(grid.values)


class MatrixSample:
    """A small matrix, and the result of each public estimator or function on one device."""

    def __init__(self, device: Device) -> None:
        random = np.random.default_rng(0)
        self.device, self.name = device, device.name
        self.rows = random.standard_normal((40, 12)) + random.standard_normal((40, 1))
        self.label = self.rows[:, 0] - self.rows[:, 1] + random.standard_normal(40)

    def checks(self) -> dict[str, Callable[[], Array]]:
        rows, name = self.rows, self.name
        holes = np.where(abs(rows) < 0.1, np.nan, rows)
        exact: dict[str, Any] = {"alphas": 5, "eps": 0.1, "tol": 1e-13, "device": name}
        thin = sparse.csr_array(np.where(rows > 1.5, rows, 0))
        results: dict[str, Callable[[], Array]] = {
            "PCA, tall": lambda: PCA(3, device=name).fit_transform(rows),
            "PCA, wide": lambda: PCA(3, device=name).fit_transform(rows.reshape(5, -1)),
            "Lasso path": lambda: lasso_path(rows, self.label, **exact).coefs,
            "logistic, dense": lambda: logistic_path(rows, self.label > 0, **exact).coefs,
            "logistic, sparse": lambda: logistic_path(thin, self.label > 0, **exact).coefs,
            "distances, tiled": lambda: pairwise_distances(rows, None, "manhattan", device=name),
            "distances, by products": lambda: pairwise_distances(rows, device=name),
            "distances, with holes": lambda: pairwise_distances(
                holes, None, "correlation", device=name
            ),
            "k-means": lambda: KMeans(3, n_init=1, device=name).fit(rows).cluster_centers_,
        }
        return {title: partial(self._placed, result) for title, result in results.items()}

    def _placed(self, result: Callable[[], Array]) -> Array:
        return self.device.put(result())


class TickSample:
    """A short day of trades and quotes, and its labels and features on one device."""

    def __init__(self, device: Device) -> None:
        self.device = device

    def checks(self) -> dict[str, Callable[[], Array]]:
        return {
            "moves, near": partial(self.moves, 1, 200),
            # Far enough that some are left to the tree.
            "moves, far": partial(self.moves, 12, 2_500),
            "tick returns": self.returns,
            "tick features, float64": partial(self.features, "float64"),
            "tick features, float32": partial(self.features, "float32"),
        }

    def moves(self, k: int, quotes: int) -> Array:
        ticks = simulate_ticks(days=1, quotes=quotes)
        found = momentum(ticks, k, latency=1, device=self.device.name)
        return self._placed(found.drop(columns="end"))

    def returns(self) -> Array:
        ticks, horizons = simulate_ticks(days=1, quotes=200), ("300s", "3trades", "500shares")
        return self._placed(forward_returns(ticks, horizons, device=self.device.name))

    def features(self, dtype: str) -> Array:
        ticks = simulate_ticks(days=1, quotes=40)
        return self._placed(features(ticks, 3, sets="all", dtype=dtype, device=self.device.name))

    def _placed(self, table: Any) -> Array:
        """Columns differ in scale by many powers of ten, and an error in any should show."""
        values = np.nan_to_num(np.asarray(table, np.float64))
        sizes = np.abs(values).max(axis=0)
        return self.device.put(np.vstack([values / (sizes + 1e-9), np.log1p(sizes)]))


class TextSample:
    """A few documents, and what is made of them on one device."""

    def __init__(self, device: Device) -> None:
        self.device = device

    def checks(self) -> dict[str, Callable[[], Array]]:
        return {"term counts": self.counts}

    def counts(self) -> Array:
        documents = ["Nestlé isn't up 3%, or EUR 1.5 mn. " * 5, None, "利润 rose; profits rise"]
        counter = TermCounter.financial(weighting="tfidf", device=self.device.name)
        return self.device.put(counter.fit_transform(documents).toarray())
