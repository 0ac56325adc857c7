"""Eigenpairs of a symmetric matrix held in memory. Values descend, and vectors are rows."""

from collections.abc import Callable

import numpy as np

from pca_core.arrays import Array
from pca_core.runtime.blas import single_threaded_blas

# Below this side, finding all vectors costs less than loading SciPy's LAPACK for a few.
_SMALL_SIDE = 200
# SciPy's LAPACK calls hold the interpreter lock, which would stall other calls on a larger side.
_LARGE_SIDE = 2000


def all_eigenpairs(matrix: Array) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(matrix)
    return np.maximum(values[::-1], 0), vectors.T[::-1]


def leading_eigenpairs(matrix: Array, how_many: Callable[[Array], int]) -> tuple[Array, Array]:
    """Every eigenvalue, and as many vectors as `how_many` asks for on seeing them."""
    side = len(matrix)
    if not _SMALL_SIDE < side <= _LARGE_SIDE:
        values, vectors = all_eigenpairs(matrix)
        return values, vectors[: how_many(values)]
    from scipy.linalg import lapack

    with single_threaded_blas():
        reflectors, diagonal, beside, scales, _ = lapack.dsytrd(matrix.T, lower=1, lwork=32 * side)
        values = np.maximum(lapack.dsterf(diagonal, beside)[0][::-1], 0)
        count = min(how_many(values), side)
        failed = count > side // 3
        if not failed:
            padded = np.append(beside, 0)
            found, _, vectors, failed = lapack.dstemr(diagonal, padded, 2, 0, 0, side - count + 1, side)
            failed = failed or found != count
        if failed:
            return values, all_eigenpairs(matrix)[1][:count]
        vectors = vectors[:, :count]
        vectors[1:] = lapack.dormqr("L", "N", reflectors[1:, :-1], scales, vectors[1:], 64 * side)[0]
    return values, vectors.T[::-1]


def graded_eigenpairs(matrix: Array) -> tuple[Array, Array]:
    """For a Gram matrix whose columns differ widely in size, where `eigh` loses the small eigenvalues.

    It factors the matrix with a unit diagonal, which is benign, and takes the SVD of the root.
    """
    norms = np.sqrt(np.maximum(matrix.diagonal(), 0))
    safe = np.where(norms > 0, norms, 1)
    values, vectors = all_eigenpairs(matrix / safe / safe[:, None])
    _, singular, axes = np.linalg.svd(np.sqrt(values)[:, None] * vectors * norms)
    return singular**2, axes
