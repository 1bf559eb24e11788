"""Linear models from moments: on principal components in one step, or on the columns themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from hpfin.device import Device
from hpfin.errors import InputError, one_of, real_number
from hpfin.models.components import ColumnSpace, Components, spectrum
from hpfin.models.gram_problem import GramProblem
from hpfin.models.moments import Moments
from hpfin.models.solver import EPS, Solver, pseudo_inverse
from hpfin_kernels.dispatch import Array, namespace

MODELS = ("lasso", "ridge", "elastic_net", "ols")

_CANDIDATES = 40
# The signal is a tiny share of the objective, so the gap must be tinier still.
_TOL, _MAX_ITER = 1e-12, 200


@dataclass(frozen=True)
class Penalty:
    """The objective of scikit-learn's ``Lasso``, ``Ridge``, ``ElasticNet`` or ``LinearRegression``.

    Each is mean squared error / 2 + strength x sum(l1_share |b| + (1 - l1_share) b^2 / 2), with a
    free intercept.
    """

    model: str
    alpha: float | None
    """None is to be chosen by validation."""
    l1_ratio: float

    @classmethod
    def of(cls, model: object, alpha: object, l1_ratio: object) -> "Penalty":
        """Check a user's settings."""
        name = one_of("model", model, MODELS)
        chosen = isinstance(alpha, str) and one_of("alpha, if not a number,", alpha, ["auto"])
        if chosen and name == "ols":
            raise InputError("alpha='auto' needs a penalty, and model=ols has none.")
        strength = None if chosen else real_number("alpha", alpha, 0)
        return cls(name, strength, real_number("l1_ratio", l1_ratio, 0, 1))

    @property
    def l1_share(self) -> float:
        return {"lasso": 1.0, "elastic_net": self.l1_ratio}.get(self.model, 0.0)

    def strength(self, rows: float) -> float:
        return 0.0 if self.model == "ols" else (self.alpha or 0.0) / self.alpha_per_strength(rows)

    def alpha_per_strength(self, rows: float) -> float:
        # Ridge weighs its penalty against the sum of squared errors, not their mean.
        return rows if self.model == "ridge" else 1.0


class Regressions(Protocol):
    """Several training sets, ready to be fitted. Arrays have one set a row."""

    @property
    def mean(self) -> Array:
        """Of the basis, and then the label."""

    @property
    def variances(self) -> Array:
        """Of the regressors."""

    @property
    def label_covariances(self) -> Array: ...

    def solve(self, strengths: Array, l1_share: float) -> Array:
        """Sets x strengths x regressors of coefficients. A set's strengths never rise."""

    def on_basis(self, coefficients: Array) -> Array: ...

    def on_columns(self, coefficients: Array) -> Array:
        """As weights on the unscaled columns."""


class OnComponents:
    """They are orthogonal, so b = soft(cov(component, label), l1) / (var(component) + l2)."""

    def __init__(self, components: Components) -> None:
        self.mean, self.variances = components.mean, components.variances
        self.label_covariances = components.label_covariances
        self.on_basis, self.on_columns = components.on_basis, components.on_columns

    def solve(self, strengths: Array, l1_share: float) -> Array:
        xp, strengths = namespace(strengths), strengths[:, :, None]
        variances, covariances = self.variances[:, None], self.label_covariances[:, None]
        l1, l2 = strengths * l1_share, strengths * (1 - l1_share)
        shrunk = covariances - xp.minimum(xp.maximum(covariances, -l1), l1)
        return shrunk / xp.where(variances > 0, variances + l2, 1.0)


class OnColumns:
    """By the solver that the estimators use; or without an L1 penalty, in closed form."""

    def __init__(self, device: Device, space: ColumnSpace, sets: Sequence[Moments]) -> None:
        xp, self._device, self._mixing, self._sets = device.xp, device, space.mixing, sets
        self.mean = xp.stack([rows.mean for rows in sets])
        self._scale = xp.stack([space.scale(rows) for rows in sets])
        self._roots = xp.stack([self._root(*own) for own in zip(sets, self._scale, strict=True)])
        self.variances = (self._roots[:, :, :-1] ** 2).sum(axis=1)
        self.label_covariances = (self._roots[:, :, :-1] * self._roots[:, :, -1:]).sum(axis=1)

    def solve(self, strengths: Array, l1_share: float) -> Array:
        device, found = self._device, []
        solver = Solver(l1_share, np.ones(self._mixing.shape[1]), _TOL, _MAX_ITER)
        for number, (root, own) in enumerate(zip(self._roots, device.get(strengths), strict=True)):
            if l1_share == 0 or not own.any():
                found.append(
                    _ridge(self._sets[number], self._mixing / self._scale[number], own.tolist())
                )
                continue
            centred = Moments(1, device.xp.zeros(root.shape[1]), root.T @ root)
            path = solver.path(GramProblem(device, centred, intercept=True), own)
            found.append(device.xp.concatenate([device.from_solver(p.coefs[:, 0]) for p in path]))
        return device.xp.stack(found)

    def on_basis(self, coefficients: Array) -> Array:
        return self.on_columns(coefficients) @ self._mixing.T

    def on_columns(self, coefficients: Array) -> Array:
        return coefficients / self._scale[:, None]

    def _root(self, rows: Moments, scale: Array) -> Array:
        """A few rows whose products are the covariances of the scaled columns and the label."""
        xp = self._device.xp
        deviations = xp.sqrt(rows.scatter.diagonal() / rows.count)
        divisors = xp.where(deviations > 0, deviations, 1.0)
        values, vectors = spectrum((rows.scatter / rows.count / divisors / divisors[:, None])[None])
        root = (vectors[0] * xp.sqrt(values)).T * deviations
        return xp.concatenate((root[:, :-1] @ self._mixing / scale, root[:, -1:]), axis=1)


def _ridge(rows: Moments, mixing: Array, strengths: list[float]) -> Array:
    """On the basis, where weights v cost v' inv(mixing mixing') v, whatever the columns' units."""
    xp, joint = namespace(mixing), rows.scatter / rows.count
    covariance, target, metric = joint[:-1, :-1], joint[-1, :-1], xp.linalg.inv(mixing @ mixing.T)

    def weights(strength: float) -> Array:
        if strength == 0:
            return pseudo_inverse(covariance) @ target
        system = covariance + strength * metric
        scale = xp.sqrt(system.diagonal())
        system = system / scale / scale[:, None] + EPS * len(scale) * xp.eye(len(scale))
        return xp.linalg.solve(system, target / scale) / scale

    return xp.stack(list(map(weights, strengths))) @ metric @ mixing


@dataclass(frozen=True)
class LinearFits:
    """Sets x strengths of fitted models."""

    coefficients: Array
    weights: Array
    """On the basis."""
    intercepts: Array
    """A score is this plus a row times its weights, in the basis or in the columns."""

    @classmethod
    def of(cls, sets: Regressions, strengths: Array, l1_share: float) -> "LinearFits":
        coefficients = sets.solve(strengths, l1_share)
        weights = sets.on_basis(coefficients)
        centres = (sets.mean[:, None, :-1] * weights).sum(axis=2)
        return cls(coefficients, weights, sets.mean[:, -1:] - centres)

    def errors(self, sets: Sequence[Moments]) -> Array:
        """Each model's mean squared error on the rows of its own set."""
        xp = namespace(self.weights)
        mean, scatter = (xp.stack([getattr(s, name) for s in sets]) for name in ("mean", "scatter"))
        misses = xp.concatenate((self.weights, -xp.ones((*self.intercepts.shape, 1))), axis=2)
        bias = (misses * mean[:, None]).sum(axis=2) + self.intercepts
        counts = xp.asarray([[rows.count] for rows in sets])
        return xp.maximum((misses @ scatter * misses).sum(axis=2), 0.0) / counts + bias**2


def candidate_strengths(sets: Regressions, l1_share: float) -> Array:
    """Sets x candidates, from one that keeps next to nothing down to next to no penalty."""
    xp: Any = namespace(sets.mean)
    # An L2 penalty acts on the scale of the variances, and an L1 on that of the covariances.
    top = 100 * sets.variances.sum(axis=1)
    bottom = 1e-8 * top
    if l1_share > 0:
        top = abs(sets.label_covariances).max(axis=1) / l1_share
        bottom = 1e-3 * top if l1_share == 1 else xp.minimum(1e-3 * top, 100 * bottom)
    steps = xp.linspace(0.0, 1.0, _CANDIDATES)
    return top[:, None] * (bottom / xp.where(top > 0, top, 1.0))[:, None] ** steps


def validated_strengths(sets: Regressions, held_out: Sequence[Moments], l1_share: float) -> Array:
    """Sets x 1: the candidate with the least error on held-out rows, the largest among ties."""
    xp, strengths = namespace(sets.mean), candidate_strengths(sets, l1_share)
    errors = LinearFits.of(sets, strengths, l1_share).errors(held_out)
    return strengths[xp.arange(len(strengths)), errors.argmin(axis=1)][:, None]
