"""scikit-learn's contract, for estimators that also take arrays on a GPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from hpfin.arrays import Kind, is_sparse, numbers, sparse_on_host
from hpfin.errors import InputError
from hpfin_kernels.dispatch import Array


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


@contextmanager
def as_input_error() -> Iterator[None]:
    """scikit-learn's refusals, in its own words, as hpfin's type."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from None
