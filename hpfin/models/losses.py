"""Losses of the linear predictor. Arrays are outputs x rows, and the rows' weights sum to 1."""

from abc import ABC, abstractmethod

from hpfin_kernels.designs import Curvature
from hpfin_kernels.dispatch import Array, namespace

_TINY = 1e-300
# A probability of the dual point may be this far below 0, by rounding.
_SLACK = 1e-14


class Loss(ABC):
    def __init__(self, targets: Array, weights: Array) -> None:
        self.targets, self.weights, self._xp = targets, weights, namespace(targets)

    @abstractmethod
    def constant(self) -> Array:
        """The best predictor that is the same for every row."""

    @abstractmethod
    def evaluate(self, predictor: Array) -> tuple[Array, Array]:
        """The weighted mean loss, and the fitted means."""

    @abstractmethod
    def curvature(self, means: Array) -> Curvature: ...

    @abstractmethod
    def gap(self, loss: Array, predictor: Array, means: Array) -> Array:
        """The Fenchel-Young gap between a predictor, of that loss, and the dual point's means."""

    def _mean(self, values: Array) -> Array:
        return self._xp.sum(values @ self.weights)


class Squared(Loss):
    """Half the squared error."""

    def constant(self) -> Array:
        return self.targets @ self.weights

    def evaluate(self, predictor: Array) -> tuple[Array, Array]:
        return self._mean((self.targets - predictor) ** 2) / 2, predictor

    def curvature(self, means: Array) -> Curvature:
        return Curvature(self.weights[None])

    def gap(self, loss: Array, predictor: Array, means: Array) -> Array:
        return self._mean((means - predictor) ** 2) / 2


class Multinomial(Loss):
    """The log loss of a softmax. Targets are one-hot."""

    def constant(self) -> Array:
        return self._log(self.targets @ self.weights + _SLACK)

    def evaluate(self, predictor: Array) -> tuple[Array, Array]:
        xp = self._xp
        predictor = predictor - xp.max(predictor, axis=0)
        odds = xp.exp(predictor)
        total = xp.sum(odds, axis=0)
        return self._mean(xp.log(total)) - self._mean(self.targets * predictor), odds / total

    def curvature(self, means: Array) -> Curvature:
        return Curvature(means * self.weights, means * self.weights**0.5)

    def gap(self, loss: Array, predictor: Array, means: Array) -> Array:
        entropy = self._negative_entropy(means)
        return loss + entropy + self._mean((self.targets - means) * predictor)

    def _negative_entropy(self, chances: Array) -> Array:
        total = self._mean(chances * self._log(chances))
        return self._xp.where(self._xp.min(chances) < -_SLACK, self._xp.inf, total)

    def _log(self, chances: Array) -> Array:
        return self._xp.log(abs(chances) + _TINY)


class Binomial(Multinomial):
    """Two classes, of which the first has the predictor 0. Targets are 0 or 1."""

    def constant(self) -> Array:
        share = self.targets @ self.weights
        return self._log(share + _SLACK) - self._log(1 - share + _SLACK)

    def evaluate(self, predictor: Array) -> tuple[Array, Array]:
        xp, positive = self._xp, predictor > 0
        odds = xp.exp(-abs(predictor))
        losses = xp.log1p(odds) + (positive * predictor - self.targets * predictor)
        return self._mean(losses), xp.where(positive, 1.0, odds) / (1 + odds)

    def curvature(self, means: Array) -> Curvature:
        return Curvature(means * (1 - means) * self.weights)

    def _negative_entropy(self, chances: Array) -> Array:
        return super()._negative_entropy(chances) + super()._negative_entropy(1 - chances)
