"""Estimators and solvers, on either device. Only the estimators import scikit-learn."""

from typing import TYPE_CHECKING

from hpfin.lazy import loader
from hpfin.models.components import ColumnSpace, Components, axis_signs
from hpfin.models.moments import Moments, window_totals
from hpfin.models.regression import (
    MODELS,
    LinearFits,
    OnColumns,
    OnComponents,
    Penalty,
    Regressions,
    candidate_strengths,
    validated_strengths,
)

if TYPE_CHECKING:
    from hpfin.models.linear import ElasticNet, Lasso, LogisticElasticNet
    from hpfin.models.mlp import MLPClassifier, MLPRegressor
    from hpfin.models.paths import Path, lasso_path, logistic_path
    from hpfin.models.pca import PCA
else:
    __getattr__ = loader(
        __name__,
        {
            "ElasticNet": "linear",
            "Lasso": "linear",
            "LogisticElasticNet": "linear",
            "MLPClassifier": "mlp",
            "MLPRegressor": "mlp",
            "Path": "paths",
            "lasso_path": "paths",
            "logistic_path": "paths",
            "PCA": "pca",
        },
    )

__all__ = [
    "MODELS",
    "PCA",
    "ColumnSpace",
    "Components",
    "ElasticNet",
    "Lasso",
    "LinearFits",
    "LogisticElasticNet",
    "MLPClassifier",
    "MLPRegressor",
    "Moments",
    "OnColumns",
    "OnComponents",
    "Path",
    "Penalty",
    "Regressions",
    "axis_signs",
    "candidate_strengths",
    "lasso_path",
    "logistic_path",
    "validated_strengths",
    "window_totals",
]
