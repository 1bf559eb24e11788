"""The one solver behind every penalised model: descend until the duality gap is small.

It minimises loss(b) + alpha x sum(w (l1_ratio |b| + (1 - l1_ratio) b^2 / 2)), for penalty weights
w. Arrays are NumPy on the CPU and torch on a GPU, with a row for each alpha that is in hand.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from hpfin_kernels.dispatch import Array, namespace

EPS = float(np.finfo(np.float64).eps)

# An alpha that keeps no coefficient, and whose square is finite.
_CRUSHING_ALPHA = 1e150
# Without an L1 share no alpha gives zeros, so the path starts where this share would.
_LEAST_L1_SHARE = 1e-3
_PATIENCE = 10
# A gap says little once this share of the loss may be rounding.
_MOST_DOUBT = 1e-3


class Point(Protocol):
    """Coefficients, and a dual point that is orthogonal to the unpenalised columns."""

    @property
    def coefs(self) -> Array: ...

    @property
    def loss(self) -> Array: ...

    @property
    def pulls(self) -> Array:
        """The dual point times each column: at the minimum, minus the loss's gradient."""

    @property
    def rounding(self) -> tuple[Array, Array]:
        """Bounds on the rounding errors of the loss and of the pulls."""

    def loss_gap(self, shrink: Array) -> Array:
        """The loss's Fenchel-Young gap, for the dual point times ``shrink``."""


AnyPoint = TypeVar("AnyPoint", bound=Point)


class Problem(Protocol[AnyPoint]):
    """A loss on some data. Its coefficients are flat, and of its own making."""

    batch: int
    """How many alphas it takes at once."""

    def spread(self, weights: NDArray[np.float64]) -> Array:
        """A penalty weight for each coefficient, from one for each column."""

    def pack(self, coefs: Array, intercepts: Array) -> Array:
        """From alphas x outputs x columns, and alphas x outputs."""

    def unpack(self, coefs: Array) -> tuple[Array, Array]: ...

    def null(self) -> Array:
        """The coefficients of the best constant."""

    def variances(self) -> Array:
        """Of each coefficient's column; without an intercept, its mean square."""

    def loss(self, coefs: Array, intercepts: Array) -> Array:
        """Of models that were fitted elsewhere."""

    def examine(self, coefs: Array, free: Array) -> AnyPoint:
        """``free`` numbers the unpenalised coefficients."""

    def descend(
        self, point: AnyPoint, l1: Array, l2: Array, reduction: Array, first: bool
    ) -> AnyPoint:
        """A better point. Each row's gap should shrink by ``reduction``; at 1 it is solved."""


@dataclass(frozen=True)
class Solutions:
    """A row for each of some alphas, on the solver's device."""

    coefs: Array
    """Alphas x outputs x columns."""
    intercepts: Array
    gaps: Array
    """How far above its minimum each objective can be, at most."""
    rounds: int


@dataclass(frozen=True)
class Solver:
    l1_ratio: float
    weights: NDArray[np.float64]
    tol: float
    """A solution's duality gap is at most this share of its objective."""
    max_iter: int

    def largest_alpha(self, problem: Problem[Any]) -> float:
        """The least alpha at which every penalised coefficient is zero."""
        return self._first_to_enter(problem)[0]

    def search_range(self, problem: Problem[Any], eps: float) -> tuple[float, float]:
        """From an alpha that leaves nothing of a fit, to one that takes ``eps`` of it or less.

        An L1 penalty is measured against a pull, which has the label's units. An L2 penalty is
        measured against a column's variance, which has not.
        """
        largest, first = self._first_to_enter(problem)
        if largest == 0 or self.l1_ratio == 1:
            return largest or 1.0, eps * (largest or 1.0)
        variance = float(problem.variances()[first] / problem.spread(self.weights)[first])
        if self.l1_ratio == 0:
            return variance / eps, variance * eps / 10
        return largest, eps * min(largest, variance / (1 - self.l1_ratio))

    def path(
        self, problem: Problem[Any], alphas: NDArray[np.float64], start: Array | None = None
    ) -> Iterator[Solutions]:
        """Solve for ``alphas``, largest first, each starting from the solution before."""
        weights = problem.spread(self.weights)
        xp, coefs = namespace(weights), problem.null() if start is None else start
        for group in (alphas[alphas > 0], alphas[alphas == 0]):
            point = None
            for first in range(0, len(group), problem.batch):
                batch = xp.asarray(group[first : first + problem.batch], device=weights.device)
                strengths = batch[:, None] * weights
                if point is None or problem.batch > 1:
                    (free,) = xp.nonzero(strengths[0] == 0)
                    point = problem.examine(xp.tile(coefs[-1:], (len(batch), 1)), free)
                point, gaps, rounds = self._minimise(
                    problem, point, strengths * self.l1_ratio, strengths * (1 - self.l1_ratio)
                )
                _check_rounding(problem, point)
                coefs = point.coefs
                yield Solutions(*problem.unpack(coefs), gaps, rounds)

    def _first_to_enter(self, problem: Problem[Any]) -> tuple[float, int]:
        """The alpha at which a first penalised coefficient leaves zero, and its number."""
        weights = problem.spread(self.weights)
        xp, (free,) = namespace(weights), namespace(weights).nonzero(weights == 0)
        point, crushing = problem.examine(problem.null(), free), _CRUSHING_ALPHA * weights[None]
        point, _, _ = self._minimise(problem, point, crushing, 0 * crushing)
        ratios = abs(point.pulls[0]) / xp.where(weights > 0, weights, xp.inf)
        first = int(xp.argmax(ratios))
        return float(ratios[first]) / max(self.l1_ratio, _LEAST_L1_SHARE), first

    def _minimise(
        self, problem: Problem[AnyPoint], point: AnyPoint, l1: Array, l2: Array
    ) -> tuple[AnyPoint, Array, int]:
        xp, lowest, idle = namespace(l1), np.inf, 0
        for rounds in range(self.max_iter + 1):
            gaps, objectives = duality_gaps(point, l1, l2)
            allowed = self.tol * objectives + point.rounding[0]
            solved = gaps <= allowed
            if xp.all(solved):
                break
            total = float(xp.sum(objectives))
            lowest, idle = (total, 0) if total < lowest else (lowest, idle + 1)
            if rounds == self.max_iter or idle == _PATIENCE:
                _warn(
                    f"The relative duality gap is {float(xp.max(gaps / objectives)):.1e} after "
                    f"{rounds} rounds, for tol={self.tol:g}. Raise "
                    f"{'tol, or alpha' if idle == _PATIENCE else 'max_iter, tol or alpha'}."
                )
                break
            known = xp.where(solved, 1.0, xp.minimum(gaps, objectives + allowed))
            reduction = xp.where(solved, 1.0, 0.1 * allowed / known)
            point = problem.descend(point, l1, l2, reduction, rounds == 0)
        return point, gaps, rounds


def duality_gaps(point: Point, l1: Array, l2: Array) -> tuple[Array, Array]:
    """Each row's gap, and its objective."""
    xp, coefs = namespace(l1), point.coefs
    # A pull within rounding of its optimal value counts as that value. Otherwise one huge column,
    # or a tiny alpha, would hold the gap open for ever.
    inside = xp.minimum(xp.maximum(point.pulls, -l1), l1)
    error = xp.where(coefs == 0, inside, l1 * xp.sign(coefs) + l2 * coefs) - point.pulls
    noise = point.rounding[1]
    pulls = point.pulls + xp.minimum(xp.maximum(error, -noise), noise)
    pulls = xp.where(l1 + l2 > 0, pulls, 0.0)

    # Where there is no L2 term, the dual point must shrink until no pull exceeds its L1 penalty.
    bounded = (l2 == 0) & (abs(pulls) > l1)
    shrink = xp.min(xp.where(bounded, l1, 1.0) / xp.where(bounded, abs(pulls), 1.0), axis=1)
    pulls = pulls * shrink[:, None]
    excess = xp.where((l2 > 0) & (abs(pulls) > l1), abs(pulls) - l1, 0.0)
    penalties = l1 * abs(coefs) + l2 / 2 * coefs**2
    conjugates = excess**2 / xp.where(l2 > 0, 2 * l2, 1.0)
    gaps = point.loss_gap(shrink) + xp.sum(penalties + conjugates - pulls * coefs, axis=1)
    return abs(gaps), point.loss + xp.sum(penalties, axis=1)


def pseudo_inverse(gram: Array) -> Array:
    """Its rank does not depend on the columns' units."""
    xp, diagonal = namespace(gram), gram.diagonal()
    inverse_scale = xp.where(diagonal > 0, diagonal, xp.inf) ** -0.5
    outer = inverse_scale[:, None] * inverse_scale
    values, vectors = xp.linalg.eigh(gram * outer)
    kept = values > 8 * len(gram) * EPS * values[-1]
    return vectors / xp.where(kept, values, xp.inf) @ vectors.T * outer


def _check_rounding(problem: Problem[Any], point: Point) -> None:
    """Where huge terms cancel, the gap forgives so much rounding that it bounds nothing."""
    xp = namespace(point.coefs)
    doubt = xp.sum(point.rounding[1] * abs(point.coefs), axis=1) / _MOST_DOUBT
    # An exact fit has no loss to compare with, so the null model's has the last word.
    if xp.any(doubt > point.loss) and 0 < problem.loss(*problem.unpack(problem.null()))[0] < xp.max(
        doubt
    ):
        _warn(
            "The columns are so nearly collinear that rounding may hide a better fit, whatever the "
            "duality gap says. Fit an intercept, centre or drop columns, or raise alpha."
        )


def _warn(message: str) -> None:
    warnings.warn(message, import_module("sklearn.exceptions").ConvergenceWarning, stacklevel=2)
