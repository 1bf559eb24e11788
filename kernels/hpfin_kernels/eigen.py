"""Eigenvalues and eigenvectors of covariance matrices."""

from importlib import import_module

import numpy as np

from hpfin_kernels.dispatch import Array, namespace, on_cpu


def covariance_eigen(stack: Array) -> tuple[Array, Array]:
    """Each matrix's eigenvalues, largest first, and its eigenvectors in columns."""
    if on_cpu(stack):
        values, vectors = np.linalg.eigh(stack)
    else:
        linalg = namespace(stack).linalg
        # CuPy ignores a solver's failure unless told otherwise.
        with import_module("cupyx").errstate(linalg="raise"):
            # CuPy's SVD loops over a stack, whereas its eigh is batched.
            if len(stack) == 1:
                vectors, values, _ = linalg.svd(stack[0])
                return values[None], vectors[None]
            values, vectors = linalg.eigh(stack)
    return values[:, ::-1], vectors[:, :, ::-1]
