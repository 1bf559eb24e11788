"""``Lasso``, ``ElasticNet`` and ``LogisticElasticNet``: thin estimators over the solver."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from hpfin.arrays import Kind, in_float64, is_sparse, result_type
from hpfin.device import Device
from hpfin.errors import InputError, flag, real_number
from hpfin.models.estimator import Classifier, Regressor, Supervised
from hpfin.models.paths import (
    ALPHA_RANGE,
    ALPHAS,
    MAX_ITER,
    TOL,
    alpha_values,
    gather_solutions,
    make_solver,
)
from hpfin.models.row_blocks import project
from hpfin.models.selection import held_out_losses, split_rows
from hpfin.models.solver import Problem
from hpfin.models.training import Training, check_labels
from hpfin_kernels.dispatch import Array


class _Penalised(Supervised):
    _default_alpha = 1.0

    def __init__(
        self,
        alpha: float | str | ArrayLike | None = None,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        penalty_weights: ArrayLike | None = None,
        cv: Any = None,
        tol: float = TOL,
        max_iter: int = MAX_ITER,
        warm_start: bool = False,
        device: str = "auto",
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.penalty_weights = penalty_weights
        self.cv = cv
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.device = device

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _fit(
        self, X: Any, y: Any, label: Any, classes: int, sample_weight: Any, groups: Any
    ) -> Self:
        """A splitter sees X and y as they were given, with any index of dates."""
        check_labels(X, y, sample_weight, self.penalty_weights)
        alphas, searching = self._alphas(), self.cv is not None
        intercept, kind = flag("fit_intercept", self.fit_intercept), Kind.of(X)
        matrix = self._matrix(X, fitting=True)
        data = Training(
            matrix, label, sample_weight, classes=classes, intercept=intercept, device=self.device
        )
        solver = make_solver(data, self.l1_ratio, self.penalty_weights, self.tol, self.max_iter)
        for name in ("alphas_", "cv_losses_"):
            self.__dict__.pop(name, None)
        with data.device.active(large_products=True):
            if searching:
                splits, votes = split_rows(self.cv, X, y, groups, data, bool(classes))
                problems = data.problems([np.arange(data.count), *splits])
                problem = next(problems)
                if alphas is None:
                    alphas = np.geomspace(*solver.search_range(problem, ALPHA_RANGE), ALPHAS)
                self.alphas_ = alpha_values("alpha", alphas, ALPHA_RANGE, solver, problem)
                self.cv_losses_ = held_out_losses(data, solver, problems, self.alphas_)
                self.alpha_ = float(self.alphas_[(self.cv_losses_ * votes).sum(axis=1).argmin()])
            else:
                problem, self.alpha_ = data.problem(), alphas
            path = solver.path(problem, np.array([self.alpha_]), self._warm_start(data, problem))
            found = gather_solutions(data, solver, path)
            self.dual_gap_, self.n_iter_ = float(found.gaps[0]), max(1, found.rounds)
        coefs, intercepts = found.coefs[0], found.intercepts[0]
        if not classes:
            coefs, intercepts = coefs[0], float(intercepts[0])
        self.coef_ = kind.give(coefs, data.dtype)
        self.intercept_ = kind.give(intercepts, data.dtype) if classes else intercepts
        return self

    def _alphas(self) -> Any:
        """The one alpha; or with ``cv`` the candidates, or None to have them made."""
        alpha: Any = self.alpha
        automatic = isinstance(alpha, str) and alpha == "auto"
        if self.cv is not None:
            return None if automatic or alpha is None else [alpha] if np.isscalar(alpha) else alpha
        if automatic or np.ndim(alpha) > 0:
            raise InputError(
                "Choosing alpha needs cv=: a hpfin.validation.PurgedWalkForward for rows in time, "
                "where shuffled folds would leak, or any other splitter, or a number of folds."
            )
        return real_number("alpha", self._default_alpha if alpha is None else alpha, 0)

    def _warm_start(self, data: Training, problem: Problem[Any]) -> Array | None:
        if not (flag("warm_start", self.warm_start) and hasattr(self, "coef_")):
            return None
        device = data.device
        coefs, intercepts = self._model(device)
        if coefs.shape != (data.outputs, data.width):
            return None
        return problem.pack(device.to_solver(coefs[None]), device.to_solver(intercepts[None]))

    def _model(self, device: Device) -> tuple[Array, Array]:
        """Coefficients, outputs x columns, and intercepts."""
        intercepts = in_float64(device, self.intercept_).reshape(-1)
        return in_float64(device, self.coef_).reshape(len(intercepts), -1), intercepts

    def _from_scores(self, X: Any, finish: Callable[[Array], Array]) -> Any:
        matrix = self._matrix(X, fitting=False)
        device = Kind.of(matrix).device("cpu" if is_sparse(matrix) else self.device, work=0)
        with device.active():
            coefs, intercepts = self._model(device)
            result = finish(project(device, matrix, None, coefs.T, intercepts, np.float64))
        return Kind.of(X).give(result, result_type(matrix) if result.dtype.kind == "f" else None)


class ElasticNet(_Penalised, Regressor):
    """Least squares with an L1 and an L2 penalty. With scikit-learn's scaling, it minimises

        mean((y - X b - c)^2) / 2 + alpha x sum(w (l1_ratio |b| + (1 - l1_ratio) b^2 / 2)).

    Columns are not scaled. Dense data with few columns is read once, into its Gram matrix.

    Parameters
    ----------
    alpha
        0 or more; by default 1. With ``cv``, a list to choose from; by default ``"auto"``: 100
        values, from the least that keeps no coefficient down to a thousandth of that, and on
        until any L2 term is as slight.
    l1_ratio
        From 0, a ridge, to 1, the Lasso.
    penalty_weights
        w: one for each column, by default 1. A weight of 0 leaves its column unpenalised.
    cv
        Any scikit-learn splitter, a list of (train, test) rows, or a number of folds. The alpha
        with the lowest mean held-out loss, the largest among ties, is fitted to all the rows.
        Each split counts by the weight of its test rows.
    tol, max_iter
        Stop once the duality gap is this share of the objective, or warn after this many rounds.
    warm_start
        Start from the last fit's coefficients.
    device
        ``"auto"`` is the GPU that holds X; for host data, a GPU if the job is large enough.

    Attributes
    ----------
    coef_, intercept_, alpha_, n_iter_
    dual_gap_
        How far above its minimum the objective can be, at most.
    alphas_, cv_losses_
        With ``cv``: the candidates, and candidates x splits of the held-out loss, MSE / 2.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows are matched by position. The mean is weighted, and ``groups`` goes to ``cv``."""
        return self._fit(X, y, self._vector(y), 0, sample_weight, groups)


class Lasso(ElasticNet):
    """``ElasticNet`` with ``l1_ratio=1``: mean((y - X b - c)^2) / 2 + alpha x sum(w |b|)."""

    def __init__(
        self,
        alpha: float | str | ArrayLike | None = None,
        *,
        fit_intercept: bool = True,
        penalty_weights: ArrayLike | None = None,
        cv: Any = None,
        tol: float = TOL,
        max_iter: int = MAX_ITER,
        warm_start: bool = False,
        device: str = "auto",
    ) -> None:
        super().__init__(
            alpha,
            l1_ratio=1.0,
            fit_intercept=fit_intercept,
            penalty_weights=penalty_weights,
            cv=cv,
            tol=tol,
            max_iter=max_iter,
            warm_start=warm_start,
            device=device,
        )


class LogisticElasticNet(_Penalised, Classifier):
    """Logistic regression, multinomial for three classes or more, on dense or sparse data.

    It minimises the mean log loss plus ``ElasticNet``'s penalty, and takes its settings. That is
    scikit-learn's ``LogisticRegression`` with C = 1 / (alpha x rows), the same ``l1_ratio`` and
    the solver ``"saga"``. The intercept is unpenalised.

    The default alpha is 0.001. ``classes_`` is sorted, and ``coef_`` has a row for each; for two
    classes it has only the second's.
    """

    _default_alpha = 1e-3

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows are matched by position. The mean is weighted, and ``groups`` goes to ``cv``."""
        classes, codes = self._classes(y, sample_weight)
        self._fit(X, y, codes, len(classes), sample_weight, groups)
        self.classes_ = classes
        return self
