"""Penalised regression on principal components, which are orthogonal, so that it takes one step."""

from dataclasses import dataclass

from hpfin.errors import one_of, real_number
from hpfin.models.components import Components
from hpfin_kernels.dispatch import Array, namespace

MODELS = ("lasso", "ridge", "elastic_net", "ols")


@dataclass(frozen=True)
class Penalty:
    """The objective of scikit-learn's ``Lasso``, ``Ridge``, ``ElasticNet`` or ``LinearRegression``.

    Each is mean squared error / 2 + l1 x sum |b| + l2 / 2 x sum b^2, with a free intercept.
    """

    model: str
    alpha: float
    l1_ratio: float

    @classmethod
    def of(cls, model: object, alpha: object, l1_ratio: object) -> "Penalty":
        """Check a user's settings."""
        return cls(
            one_of("model", model, MODELS),
            real_number("alpha", alpha, 0),
            real_number("l1_ratio", l1_ratio, 0, 1),
        )

    @property
    def l1_share(self) -> float:
        return {"lasso": 1.0, "elastic_net": self.l1_ratio}.get(self.model, 0.0)

    def l2(self, rows: float) -> float:
        # Ridge weighs its penalty against the sum of squared errors, not their mean.
        shares = {"ridge": 1 / rows, "elastic_net": 1 - self.l1_ratio}
        return self.alpha * shares.get(self.model, 0.0)


@dataclass(frozen=True)
class LinearFits:
    """Fitted models, one a row."""

    coefficients: Array
    """On the components."""
    basis_weights: Array
    column_weights: Array
    intercept: Array
    """A score is this plus a row times its weights, in the basis or in the columns."""
    mean_squared_error: Array


def regress(components: Components, rows: list[float], penalty: Penalty) -> LinearFits:
    """The exact minimum: b = soft(cov(component, label), l1) / (var(component) + l2)."""
    xp = namespace(components.mean)
    variances, covariances = components.variances, components.label_covariances
    l1, l2 = penalty.alpha * penalty.l1_share, xp.asarray([[penalty.l2(n)] for n in rows])
    shrunk = covariances - xp.clip(covariances, -l1, l1)
    coefficients = shrunk / xp.where(variances > 0, variances + l2, 1.0)
    weights, column_weights = components.weights(coefficients)
    gain = (coefficients * (2 * covariances - coefficients * variances)).sum(axis=1)
    return LinearFits(
        coefficients=coefficients,
        basis_weights=weights,
        column_weights=column_weights,
        intercept=components.mean[:, -1] - (components.mean[:, :-1] * weights).sum(axis=1),
        mean_squared_error=xp.maximum(components.label_variance - gain, 0.0),
    )
