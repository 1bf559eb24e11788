"""Eigenvalues and eigenvectors of covariance matrices."""

from contextlib import AbstractContextManager, nullcontext
from importlib import import_module

from hpfin_kernels.dispatch import Array, namespace, on_cpu


def covariance_eigen(stack: Array) -> tuple[Array, Array]:
    """Each matrix's eigenvalues, largest first, and its eigenvectors in columns."""
    # CuPy's SVD loops over a stack, whereas its eigh is batched.
    if len(stack) == 1 and not on_cpu(stack):
        values, vectors = singular_axes(stack[0])
        return values[None], vectors.T[None]
    with _checked(stack):
        values, vectors = namespace(stack).linalg.eigh(stack)
    return values[:, ::-1], vectors[:, :, ::-1]


def singular_axes(matrix: Array) -> tuple[Array, Array]:
    """The singular values, largest first, and the right singular vectors in rows."""
    with _checked(matrix):
        # LAPACK and cuSOLVER are both quicker on a tall matrix.
        vectors, values, _ = namespace(matrix).linalg.svd(matrix.T, full_matrices=False)
    return values, vectors.T


def _checked(array: Array) -> AbstractContextManager[None]:
    """CuPy ignores a solver's failure unless told otherwise."""
    return nullcontext() if on_cpu(array) else import_module("cupyx").errstate(linalg="raise")
