"""Array types, and the few operations that differ between dense and sparse tables."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A 2-D NumPy array or a SciPy CSR array. SciPy is untyped, and loaded only once a table is sparse.
Matrix: TypeAlias = Any

EPSILON = float(np.finfo(np.float64).eps)


def is_sparse(matrix: Matrix) -> bool:
    return hasattr(type(matrix), "tocsr")


def dense(matrix: Matrix) -> Array:
    values: Array = matrix.toarray() if is_sparse(matrix) else matrix
    return values


def stored_values(matrix: Matrix) -> Array:
    values: Array = matrix.data if is_sparse(matrix) else matrix
    return values


def with_values(matrix: Matrix, values: Array) -> Matrix:
    """The matrix with other stored values in the same places."""
    if not is_sparse(matrix):
        return values
    return type(matrix)((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def row_factors(matrix: Matrix, factors: Array) -> Array:
    """One factor a row, laid out like `stored_values(matrix)`."""
    return np.repeat(factors, np.diff(matrix.indptr)) if is_sparse(matrix) else factors[:, None]


def column_factors(matrix: Matrix, factors: Array) -> Array:
    """One factor a column, laid out like `stored_values(matrix)`."""
    return np.take(factors, matrix.indices) if is_sparse(matrix) else factors


def cells_where(matrix: Matrix, marked: Array) -> tuple[Array, Array]:
    """Rows and columns of the stored values that are marked."""
    rows, columns = with_values(matrix, marked).nonzero()
    return rows, columns


def count_marked(matrix: Matrix, marked: Array, axis: int) -> Array:
    """Along the rows or the columns. Counting in 32 bits takes half the time."""
    return np.asarray(with_values(matrix, marked).sum(axis=axis, dtype=np.int32))


def stack_rows(matrices: list[Matrix]) -> Matrix:
    if len(matrices) == 1:
        return matrices[0]
    if is_sparse(matrices[0]):
        from scipy import sparse

        return sparse.vstack(matrices, format="csr")
    return np.concatenate(matrices)


def take_rows(matrix: Matrix, rows: slice | Array) -> Matrix:
    """`matrix[rows]`, for a slice or for places, by the quickest way through its memory."""
    if not isinstance(rows, slice):
        is_by_column = isinstance(matrix, np.ndarray) and matrix.flags.f_contiguous
        return matrix.T.take(rows, axis=-1).T if is_by_column else matrix[rows]
    if not is_sparse(matrix) or matrix.format != "csr" or rows.step is not None:
        return matrix[rows]
    # SciPy would look at each cell, to see whether its column is wanted.
    start, stop, _ = rows.indices(matrix.shape[0])
    edges = matrix.indptr[start : max(start, stop) + 1]
    cells = slice(edges[0], edges[-1])
    shape = len(edges) - 1, matrix.shape[1]
    return type(matrix)((matrix.data[cells], matrix.indices[cells], edges - edges[0]), shape=shape)


def take_columns(matrix: Matrix, columns: Array) -> Matrix:
    """`matrix[:, columns]`, without a copy where the columns are one run."""
    if len(columns) and columns[-1] - columns[0] == len(columns) - 1 and (np.diff(columns) == 1).all():
        return matrix if len(columns) == matrix.shape[1] else matrix[:, columns[0] : columns[-1] + 1]
    return matrix[:, columns]


def squared_row_norms(matrix: Matrix) -> Array:
    if is_sparse(matrix):
        return np.asarray(with_values(matrix, matrix.data**2).sum(axis=1))
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix))


def distinct(values: Array) -> Array:
    """`np.unique`, which by hashing takes a hundred times as long where most values differ. Each NaN is kept."""
    ordered = np.sort(values, axis=None)
    is_first = np.ones(len(ordered), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return np.asarray(ordered[is_first])


def without(places: Array, others: Array | Sequence[int]) -> Array:
    return np.asarray(places[~np.isin(places, others)])


def pick(names: Sequence[str], places: Array) -> tuple[str, ...]:
    return tuple(names[place] for place in places.tolist())


def ratio(numerator: Any, denominator: Any) -> Array:
    """A quotient that is zero wherever the denominator is."""
    result = np.zeros(np.broadcast(numerator, denominator).shape)
    np.divide(numerator, denominator, out=result, where=np.not_equal(denominator, 0))
    return result


def largest(values: Array, count: int) -> Array:
    """Positions of the `count` largest values, largest first, earlier first among equals."""
    if 0 < count < len(values) // 4:
        candidates = np.flatnonzero(values >= np.partition(values, -count)[-count])
        return candidates[np.argsort(-values[candidates], kind="stable")[:count]]
    return np.argsort(-values, kind="stable")[:count]
