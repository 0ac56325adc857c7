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
from pca_core.phrases import clip
from pca_core.runtime.rows import Block
from pca_core.steps.step import Step

# Of a row whose largest value is 1, a spread this small is rounding.
_FLAT_ROW = 4 * EPSILON
# Fitting a parabola squares the values.
_LARGEST_SLOPED = np.float64(1e150)


@dataclass(frozen=True, eq=False)
class Transform(Step):
    def _as_floats(self, matrix: Matrix) -> Matrix:
        return (matrix if self.keeps_sparsity else dense(matrix)).astype(np.float64, copy=False)


def refuse_cells(block: Block, names: Sequence[str], marked: Array, need: str, remedy: str) -> None:
    """`marked` is laid out like the block's stored values."""
    if marked.any():
        rows, columns = cells_where(block.values, marked)
        raise PcaError(
            "out_of_range",
            f"{need}, but row {block.positions[rows[0]] + 1} of column '{clip(names[columns[0]])}' is "
            f"{block.values[rows[0], columns[0]]:g}. {remedy}.",
        )


def divide_rows(matrix: Matrix, divisors: Array) -> Matrix:
    with np.errstate(invalid="ignore"):
        return with_values(matrix, stored_values(matrix) / row_factors(matrix, divisors))


@dataclass(frozen=True, eq=False)
class Logarithm(Transform):
    plus_one: bool

    def apply(self, block: Block, names: Sequence[str]) -> Block:
        matrix = self._as_floats(block.values)
        values, floor = stored_values(matrix), -1 if self.plus_one else 0
        remedy = "Exclude" if self.plus_one else "Use preprocess='log1p' where there are zeros, or exclude"
        need = f"This logarithm needs values above {floor}"
        refuse_cells(replace(block, values=matrix), names, values <= floor, need, f"{remedy} the column")
        return replace(block, values=with_values(matrix, np.log1p(values) if self.plus_one else np.log(values)))

    def invert(self, values: Array, names: Sequence[str]) -> Array:
        return np.asarray(np.expm1(values) if self.plus_one else np.exp(values))

    @property
    def keeps_sparsity(self) -> bool:
        return self.plus_one


@dataclass(frozen=True, eq=False)
class NormaliseRows(Transform):
    """Subtracts each row's mean, divides by its size, or both. It needs whole rows, so gaps are filled before it."""

    removes_level: bool
    removes_size: bool

    is_invertible = False
    needs_whole_rows = True

    def apply(self, block: Block, names: Sequence[str]) -> Block:
        matrix = self._as_floats(block.values)
        if self.removes_size and len(block):
            # Dividing by the largest value first keeps the squares in range.
            largest = np.ravel(dense(abs(matrix).max(axis=1)))
            matrix = divide_rows(matrix, np.where(largest == 0, 1, largest))
        if self.removes_level:
            matrix = matrix - matrix.mean(axis=1, keepdims=True)
        if self.removes_size and len(block):
            matrix = divide_rows(matrix, self._sizes(matrix, block))
        return replace(block, values=matrix)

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


@dataclass(frozen=True, eq=False)
class Derivative(Transform):
    """The slope along each row, per column, of a parabola fitted to `window` neighbours (Savitzky–Golay)."""

    window: int

    is_invertible = False
    keeps_sparsity = False
    needs_whole_rows = True

    def apply(self, block: Block, names: Sequence[str]) -> Block:
        from scipy import ndimage, signal

        values = self._as_floats(block.values)
        if not len(values):
            return replace(block, values=values)
        remedy = "Correct the cell, or change the units"
        refuse_cells(
            block, names, np.abs(stored_values(block.values)) > _LARGEST_SLOPED, "A slope must be finite", remedy
        )
        gaps = np.isnan(values)
        slopes = signal.savgol_filter(np.where(gaps, 0, values), self.window, polyorder=2, deriv=1, axis=1)
        if gaps.any():
            # At each end, the slopes of half a window all come from the one whole window there.
            half = self.window // 2
            centres = np.clip(np.arange(values.shape[1]), half, values.shape[1] - 1 - half)
            slopes[ndimage.maximum_filter1d(gaps, self.window, axis=1)[:, centres]] = np.nan
        return replace(block, values=slopes)

    @property
    def removed_rank(self) -> int:
        """The slopes at each end lie on a line, so they add one dimension to that of their window's centre."""
        return max(self.window - 3, 1)
