"""The means of some columns in each level of a category, from the cells that the table has."""

from collections.abc import Sequence

import numpy as np

from pca_core.arrays import Array
from pca_core.phrases import clip
from pca_schemas.describe import LevelMean
from pca_server.analysis import Projected
from pca_server.tables.columns import column_text, columns_as_matrix, level_codes
from pca_server.tables.table import Table

_MOST_NUMBERS = 20


class LevelMeans:
    def __init__(self, table: Table, categories: Sequence[int], numbers: Sequence[int]) -> None:
        self._table, self._categories, self._numbers = table, categories, numbers[:_MOST_NUMBERS]
        self.beyond = len(numbers) - len(self._numbers)
        # By category and level: for each of the numbers, Σw and Σwx over its known cells.
        self._sums: dict[tuple[int, str], Array] = {}

    def observe(self, part: Projected) -> None:
        values = columns_as_matrix(self._table, part.cells, self._numbers).T
        is_known = np.isfinite(values)
        weights = is_known * part.rows.block.row_weights()
        terms = [*weights, *(weights * np.where(is_known, values, 0))]
        for column in self._categories:
            codes, levels = level_codes(column_text(self._table, part.cells, column))
            sums = np.array([np.bincount(codes + 1, term, len(levels) + 1)[1:] for term in terms])
            for level, own in zip(levels, sums.T, strict=True):
                self._sums[column, level] = self._sums.get((column, level), 0) + own

    def of(self, column: int, level: str) -> list[LevelMean]:
        weights, totals = np.split(self._sums[column, level], 2)
        return [
            LevelMean(name=clip(self._table.names[number]), mean=total / weight if weight else None)
            for number, weight, total in zip(self._numbers, weights.tolist(), totals.tolist(), strict=True)
        ]
