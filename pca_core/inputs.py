"""What a library caller hands over, as rows of floats."""

from typing import Any

import numpy as np

from pca_core.arrays import Array, Matrix, is_sparse
from pca_core.errors import PcaError


def as_matrix(x: Any) -> Matrix:
    """A 2-D array, or a CSR array without duplicate entries. `x` itself is never changed."""
    try:
        matrix = x if is_sparse(x) else np.ma.filled(x.astype(float), np.nan) if hasattr(x, "filled") else np.asarray(x)
        if matrix.dtype.kind == "O":
            matrix = matrix.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise PcaError("invalid_argument", f"Give rows of numbers, all of one length ({error}).") from None
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub":
        raise PcaError(
            "invalid_argument",
            f"Give a 2-D table of real numbers, not {matrix.ndim}-D of type {matrix.dtype}.",
        )
    if not is_sparse(matrix):
        # Whole numbers are converted block by block, which spares a copy.
        return matrix.astype(np.float32) if matrix.dtype == np.float16 else matrix
    from scipy import sparse

    matrix = sparse.csr_array(matrix, dtype=matrix.dtype if matrix.dtype == np.float32 else np.float64)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def as_weights(weights: Any, n_rows: int) -> Array | None:
    if weights is None:
        return None
    array = np.asarray(weights, np.float64)
    if array.shape != (n_rows,):
        raise PcaError("invalid_argument", f"Give one weight for each of the {n_rows:,} rows, not {array.size:,}.")
    return array
