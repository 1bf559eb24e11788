"""Eigenvalues and eigenvectors of covariance matrices."""

from contextlib import AbstractContextManager, nullcontext
from importlib import import_module

from hpfin_kernels.dispatch import Array, namespace, on_cpu

# From this size, finding only a few eigenvectors repays the import of SciPy's solver; and on a
# GPU, the symmetric solver spares much of an SVD's work.
_LARGE = 400


def covariance_eigen(stack: Array, most: int | None = None) -> tuple[Array, Array]:
    """Each matrix's eigenvalues, largest first, and its eigenvectors in columns.

    Those after the first ``most`` may be left out.
    """
    size = stack.shape[-1]
    if most and len(stack) == 1 and on_cpu(stack) and size >= max(_LARGE, 8 * most):
        values, vectors = import_module("scipy.linalg").eigh(
            stack[0], subset_by_index=(size - most, size - 1), check_finite=False
        )
        # LAPACK can find too few where eigenvalues cluster.
        if len(values) == most:
            return values[None, ::-1], vectors[None, :, ::-1]
    # CuPy's SVD loops over a stack, whereas its eigh is batched.
    alone = len(stack) == 1 and not on_cpu(stack)
    if alone and size < _LARGE:
        values, vectors = singular_axes(stack[0])
        return values[None], vectors.T[None]
    with _checked(stack):
        # CuPy gives a stack to Jacobi's method, and only a plain matrix to divide and conquer.
        values, vectors = namespace(stack).linalg.eigh(stack[0] if alone else stack)
    return values.reshape(stack.shape[:2])[:, ::-1], vectors.reshape(stack.shape)[:, :, ::-1]


def singular_axes(matrix: Array) -> tuple[Array, Array]:
    """The singular values, largest first, and the right singular vectors in rows."""
    with _checked(matrix):
        # LAPACK and cuSOLVER are both quicker on a tall matrix.
        vectors, values, _ = namespace(matrix).linalg.svd(matrix.T, full_matrices=False)
    return values, vectors.T


def _checked(array: Array) -> AbstractContextManager[None]:
    """CuPy ignores a solver's failure unless told otherwise."""
    return nullcontext() if on_cpu(array) else import_module("cupyx").errstate(linalg="raise")
