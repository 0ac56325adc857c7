"""Steps that change the values. A missing cell stays missing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import (
    EPSILON,
    Array,
    Matrix,
    cells_where,
    dense,
    row_factors,
    squared_row_norms,
    stored_values,
    with_values,
)
from pca_core.errors import PcaError
from pca_core.options import Preprocess
from pca_core.phrases import clip
from pca_core.runtime.rows import Block
from pca_core.steps.step import Step

# Of a row whose largest value is 1, a spread this small is rounding.
_FLAT_ROW = 4 * EPSILON


@dataclass(frozen=True, eq=False)
class Transform(Step):
    def _as_floats(self, matrix: Matrix) -> Matrix:
        return (matrix if self.keeps_sparsity else dense(matrix)).astype(np.float64, copy=False)


@dataclass(frozen=True, eq=False)
class Logarithm(Transform):
    plus_one: bool

    def apply(self, block: Block, names: Sequence[str]) -> Block:
        matrix = self._as_floats(block.values)
        values, floor = stored_values(matrix), -1 if self.plus_one else 0
        if (outside := values <= floor).any():
            rows, columns = cells_where(matrix, outside)
            remedy = "Exclude" if self.plus_one else "Use preprocess='log1p' for counts with zeros, or exclude"
            raise PcaError(
                "out_of_range",
                f"This logarithm needs values above {floor}, but row {block.positions[rows[0]] + 1} of column "
                f"'{clip(names[columns[0]])}' is {matrix[rows[0], columns[0]]:g}. {remedy} the column.",
            )
        return replace(block, values=with_values(matrix, np.log1p(values) if self.plus_one else np.log(values)))

    def invert(self, values: Array) -> Array:
        return np.asarray(np.expm1(values) if self.plus_one else np.exp(values))

    @property
    def keeps_sparsity(self) -> bool:
        return self.plus_one


@dataclass(frozen=True, eq=False)
class NormaliseRows(Transform):
    """Subtracts each row's mean, divides by its size, or both. It needs whole rows, so gaps are filled before it."""

    removes_level: bool
    removes_size: bool

    def apply(self, block: Block, names: Sequence[str]) -> Block:
        matrix = self._as_floats(block.values)
        if self.removes_size and len(block):
            # Dividing by the largest value first keeps the squares in range.
            largest = np.ravel(dense(abs(matrix).max(axis=1)))
            matrix = _divide_rows(matrix, np.where(largest == 0, 1, largest))
        if self.removes_level:
            matrix = matrix - matrix.mean(axis=1, keepdims=True)
        if self.removes_size and len(block):
            matrix = _divide_rows(matrix, self._sizes(matrix, block))
        return replace(block, values=matrix)

    @property
    def is_invertible(self) -> bool:
        return False

    @property
    def keeps_sparsity(self) -> bool:
        return not self.removes_level

    @property
    def removed_rank(self) -> int:
        return 1 if self.removes_level else 0

    def _sizes(self, matrix: Matrix, block: Block) -> Array:
        """The standard deviation of a centred row, else its length."""
        terms = max(matrix.shape[1] - 1, 1) if self.removes_level else 1
        sizes = np.sqrt(squared_row_norms(matrix) / terms)
        if (flat := sizes <= _FLAT_ROW).any():
            raise PcaError(
                "out_of_range",
                f"This preprocess divides each row by its {'spread' if self.removes_level else 'length'}, which is "
                f"zero in row {block.positions[int(flat.argmax())] + 1}. Remove the row, or leave preprocess out.",
            )
        return np.asarray(sizes)


# For each choice of `preprocess`, the steps that come before any imputation, and those that come after it.
PREPROCESSING: dict[Preprocess, tuple[tuple[Step, ...], tuple[Step, ...]]] = {
    "none": ((), ()),
    "log": ((Logarithm(plus_one=False),), ()),
    "log1p": ((Logarithm(plus_one=True),), ()),
    "clr": ((Logarithm(plus_one=False),), (NormaliseRows(removes_level=True, removes_size=False),)),
    "snv": ((), (NormaliseRows(removes_level=True, removes_size=True),)),
    "l2": ((), (NormaliseRows(removes_level=False, removes_size=True),)),
}


def _divide_rows(matrix: Matrix, divisors: Array) -> Matrix:
    with np.errstate(invalid="ignore"):
        return with_values(matrix, stored_values(matrix) / row_factors(matrix, divisors))
