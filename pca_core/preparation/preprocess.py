"""Transformations of the values before centring. A missing cell stays missing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pca_core.arrays import (
    EPSILON,
    Array,
    Matrix,
    cells_where,
    dense,
    is_sparse,
    row_factors,
    squared_row_norms,
    stored_values,
    with_values,
)
from pca_core.errors import PcaError
from pca_core.options import Preprocess
from pca_core.phrases import clip
from pca_core.runtime.rows import Block

# These need the whole row, and lose its scale.
ROW_WISE = ("clr", "snv", "l2")
KEEPS_ZEROS = ("none", "log1p", "l2")


def preprocess(block: Block, step: Preprocess, names: Sequence[str]) -> Block:
    return normalise_rows(transform_cells(block, step, names), step)


def transform_cells(block: Block, step: Preprocess, names: Sequence[str]) -> Block:
    """The part of a step that acts on each cell alone: the logarithm, where there is one."""
    if step == "none":
        return block
    matrix = (block.values if step in KEEPS_ZEROS else dense(block.values)).astype(np.float64, copy=False)
    if step in ("snv", "l2"):
        return replace(block, values=matrix)
    values, floor = stored_values(matrix), -1 if step == "log1p" else 0
    if (outside := values <= floor).any():
        rows, columns = cells_where(matrix, outside)
        remedy = "Use preprocess='log1p' for counts with zeros, or exclude" if floor == 0 else "Exclude"
        raise PcaError(
            "out_of_range",
            f"preprocess='{step}' needs values above {floor}, but row {block.positions[rows[0]] + 1} of column "
            f"'{clip(names[columns[0]])}' is {matrix[rows[0], columns[0]]:g}. {remedy} the column.",
        )
    return replace(block, values=with_values(matrix, np.log1p(values) if floor else np.log(values)))


def normalise_rows(block: Block, step: Preprocess) -> Block:
    """The part of a step that needs the whole row."""
    if step not in ROW_WISE:
        return block
    matrix = block.values
    if step == "clr":
        return replace(block, values=matrix - matrix.mean(axis=1, keepdims=True))
    # Dividing by the largest value first keeps the squares in range.
    size = np.ravel(dense(abs(matrix).max(axis=1)))
    matrix = _divide_rows(matrix, np.where(size == 0, 1, size))
    if step == "snv":
        matrix = matrix - matrix.mean(axis=1, keepdims=True)
    spread = np.sqrt(squared_row_norms(matrix) / (max(matrix.shape[1] - 1, 1) if step == "snv" else 1))
    if (flat := spread <= 4 * EPSILON).any():
        raise PcaError(
            "out_of_range",
            f"preprocess='{step}' divides each row by its {'spread' if step == 'snv' else 'length'}, which is "
            f"zero in row {block.positions[int(flat.argmax())] + 1}. Remove the row, or leave preprocess out.",
        )
    return replace(block, values=_divide_rows(matrix, spread))


def undo_cells(values: Array, step: Preprocess) -> Array:
    """Back to the original units. Row-wise steps cannot be undone."""
    return np.exp(values) if step == "log" else np.expm1(values) if step == "log1p" else values


def _divide_rows(matrix: Matrix, divisors: Array) -> Matrix:
    with np.errstate(invalid="ignore"):
        values = stored_values(matrix) / row_factors(matrix, divisors)
    return with_values(matrix, values) if is_sparse(matrix) else values
