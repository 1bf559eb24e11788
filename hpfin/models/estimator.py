"""scikit-learn's contract, for estimators that also take arrays on a GPU."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import column_or_1d, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from hpfin.arrays import Kind, is_sparse, numbers, on_host, sparse_on_host
from hpfin.errors import InputError
from hpfin.models.training import check_labels, class_numbers
from hpfin_kernels.dispatch import Array, namespace


class Estimator(BaseEstimator):  # type: ignore[misc]
    """Results, fitted attributes included, are the kind of array that was given."""

    device: str

    def _matrix(self, X: Any, *, fitting: bool) -> Array:
        """X as NumPy, CuPy or SciPy. Its width and column names are noted, or compared.

        Values are not checked here: a sum that the work needs anyway shows any NaN.
        """
        if not fitting:
            check_is_fitted(self)
        takes_sparse = get_tags(self).input_tags.sparse
        with as_input_error():
            if is_sparse(X) and takes_sparse:
                matrix = sparse_on_host("X", X)
            elif Kind.of(X).library != "numpy" or is_sparse(X) or hasattr(X, "filled"):
                matrix = numbers("X", X, 2)
            else:
                return numbers(
                    "X", validate_data(self, X, reset=fitting, ensure_all_finite=False), 2
                )
            return validate_data(self, matrix, reset=fitting, skip_check_array=True)


class Supervised(Estimator):
    @abstractmethod
    def _from_scores(self, X: Any, finish: Callable[[Array], Array]) -> Any:
        """``finish`` takes rows x outputs, in float64."""

    def _score(self, metric: Callable[..., float], X: Any, y: Any, sample_weight: Any) -> float:
        check_labels(X, y, sample_weight)
        weights = None if sample_weight is None else on_host(sample_weight)
        return float(metric(on_host(y), on_host(self.predict(X)), sample_weight=weights))

    def _vector(self, y: Any) -> Any:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        if Kind.of(y).library != "numpy" or hasattr(y, "filled"):
            return y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y
        with as_input_error():
            return column_or_1d(y, warn=True)


class Regressor(RegressorMixin, Supervised):  # type: ignore[misc]
    def predict(self, X: Any) -> Any:
        return self._from_scores(X, lambda scores: scores[:, 0])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared."""
        return self._score(r2_score, X, y, sample_weight)


class Classifier(ClassifierMixin, Supervised):  # type: ignore[misc]
    classes_: Any

    def _classes(self, y: Any, sample_weight: Any) -> tuple[Any, Any]:
        """Sorted, and each row's number among them."""
        classes, codes = class_numbers(self._vector(y), sample_weight)
        with as_input_error():
            check_classification_targets(classes.repeat(3))
        return classes, codes

    def decision_function(self, X: Any) -> Any:
        """Rows x classes, or for two classes the log odds of the second."""
        return self._from_scores(X, lambda scores: scores[:, 0] if scores.shape[1] == 1 else scores)

    def predict_log_proba(self, X: Any) -> Any:
        return self._from_scores(X, log_softmax)

    def predict_proba(self, X: Any) -> Any:
        return self._from_scores(X, lambda scores: namespace(scores).exp(log_softmax(scores)))

    def predict(self, X: Any) -> Any:
        """Classes that are not numbers come as NumPy, whatever X is."""
        best = self._from_scores(X, lambda scores: by_class(scores).argmax(axis=1))
        if self.classes_.dtype.kind not in "biuf":
            return self.classes_[on_host(best)]
        return Kind.of(X).give(self.classes_)[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy."""
        return self._score(accuracy_score, X, y, sample_weight)


def by_class(scores: Array) -> Array:
    xp = namespace(scores)
    return xp.concatenate((0 * scores, scores), axis=1) if scores.shape[1] == 1 else scores


def log_softmax(scores: Array) -> Array:
    xp, scores = namespace(scores), by_class(scores)
    scores = scores - scores.max(axis=1, keepdims=True)
    return scores - xp.log(xp.exp(scores).sum(axis=1, keepdims=True))


@contextmanager
def as_input_error() -> Iterator[None]:
    """scikit-learn's refusals, in its own words, as hpfin's type."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from None
