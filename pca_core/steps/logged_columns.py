"""The logarithm of some columns only."""

import functools
import operator
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import Array, column_factors, dense, pick, stored_values, with_values
from pca_core.runtime.rows import Block, Rows
from pca_core.steps.transforms import Transform, refuse_cells


@dataclass(frozen=True, eq=False)
class LogColumns(Transform):
    """By name, since the columns around them differ between fitted rows and new ones."""

    # log x, and log(1 + x).
    plain: tuple[str, ...]
    plus_one: tuple[str, ...] = ()

    def apply(self, block: Block, names: Sequence[str]) -> Block:
        matrix = self._as_floats(block.values)
        values = stored_values(matrix)
        is_plain, is_plus_one = (column_factors(matrix, flags) for flags in self._flags(names))
        outside = (is_plain & (values <= 0)) | (is_plus_one & (values <= -1))
        remedy = "Correct the cell, or fit without the logarithm of that column"
        refuse_cells(replace(block, values=matrix), names, outside, "A logarithm needs values above 0", remedy)
        values = values.copy()
        np.log(values, out=values, where=is_plain)
        np.log1p(values, out=values, where=is_plus_one)
        return replace(block, values=with_values(matrix, values))

    def invert(self, values: Array, names: Sequence[str]) -> Array:
        is_plain, is_plus_one = self._flags(names)
        values = values.copy()
        np.exp(values, out=values, where=is_plain)
        return np.expm1(values, out=values, where=is_plus_one)

    @property
    def keeps_sparsity(self) -> bool:
        return not self.plain

    def _flags(self, names: Sequence[str]) -> tuple[Array, Array]:
        return _among(tuple(names), self.plain), _among(tuple(names), self.plus_one)


@functools.lru_cache(maxsize=8)
def _among(names: tuple[str, ...], chosen: tuple[str, ...]) -> Array:
    """Every block of a pass asks the same, and a wide table has many names."""
    wanted = set(chosen)
    return np.array([name in wanted for name in names], bool)


def plan_logarithms(rows: Rows, names: Sequence[str], wanted: Collection[str]) -> LogColumns:
    """Of 1 + x for a column that has zeros. It costs a pass."""
    places = np.flatnonzero(_among(tuple(names), tuple(wanted)))
    if not len(places):
        return LogColumns(())
    own_names = pick(names, places)

    def work(blocks: Iterable[Block]) -> Array:
        has_zeros = np.zeros(len(places), bool)
        for block in blocks:
            block = replace(block, values=dense(block.values))
            need, remedy = "log_columns needs values of 0 or more", "Take that column out of log_columns"
            refuse_cells(block, own_names, block.values < 0, need, remedy)
            has_zeros |= (block.values == 0).any(axis=0)
        return has_zeros

    selected = rows.select(places)
    has_zeros = selected.reduce(work, operator.or_, replace(selected.shape, density=None).block_height)
    return LogColumns(pick(own_names, np.flatnonzero(~has_zeros)), pick(own_names, np.flatnonzero(has_zeros)))
