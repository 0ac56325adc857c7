"""The rows that lie among another group, for each column that groups them."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.inference.witnesses import affordable_rows
from pca_core.interpretation.misplaced import Grouping
from pca_core.phrases import clip
from pca_schemas.describe import MisplacedRow
from pca_server.analysis import Analysis, Projected
from pca_server.tables.columns import column_text, level_codes

_LISTED = 20
# A table with more of them than this has groups with long tails, not slips in its labels.
_MOST_SHARE, _ALWAYS_FEW = 0.03, 4
# In fewer rows, a swap can by itself hide the link of groups that stand apart.
_ROWS_THAT_SHOW_A_LINK = 30


class MisplacedRows:
    def __init__(self, analysis: Analysis, columns: Sequence[int], components: Array) -> None:
        self._analysis, self._components = analysis, components
        self._groupings: dict[int, tuple[Grouping, list[str]]] = {}
        model, table = analysis.model, analysis.table
        if columns and not model.is_trending:
            rows = model.chain.over(analysis.rows)
            sample = analysis.project(table.take(rows.sample(affordable_rows(rows)).row_positions()), model)
            for column in columns:
                codes, levels = level_codes(column_text(table, sample.cells, column))
                if grouping := Grouping.of(sample.rows.scores[:, components], codes, len(levels), model.n_rows):
                    self._groupings[column] = grouping, levels
        self._found: dict[int, list[MisplacedRow]] = {column: [] for column in self._groupings}
        self._counts = dict.fromkeys(self._groupings, 0)

    def observe(self, part: Projected) -> None:
        table = self._analysis.table
        for column, (grouping, levels) in self._groupings.items():
            cells = column_text(table, part.cells, column)
            codes = cells.replace_strict(levels, range(len(levels)), default=-1, return_dtype=pl.Int64).fill_null(-1)
            hosts = grouping.hosts(part.rows.scores[:, self._components], codes.to_numpy())
            rows = np.flatnonzero(hosts >= 0)
            self._counts[column] += len(rows)
            rows = rows[: _LISTED - len(self._found[column])]
            self._found[column] += [
                MisplacedRow(
                    name=clip(name), column=clip(table.names[column]), level=clip(level), lies_among=clip(levels[host])
                )
                for name, level, host in zip(
                    self._analysis.names_in(part.cells.take(rows)), cells[rows], hosts[rows], strict=True
                )
            ]

    def result(self, unlinked: Collection[str]) -> tuple[list[MisplacedRow], int]:
        """The first few, and how many there are. `unlinked` are the columns without a clear link to the axes."""
        n_rows, names = self._analysis.model.n_rows, self._analysis.table.names
        most = max(_MOST_SHARE * n_rows, _ALWAYS_FEW)
        columns = [column for column, count in self._counts.items() if count <= most]
        if n_rows >= _ROWS_THAT_SHOW_A_LINK:
            columns = [column for column in columns if names[column] not in unlinked]
        rows = [row for column in columns for row in self._found[column]]
        return rows[:_LISTED], sum(self._counts[column] for column in columns)

    def sound_columns(self) -> list[str]:
        """Those whose groups stand so far apart that a swap would have shown."""
        return [
            self._analysis.table.names[column]
            for column, (grouping, _) in self._groupings.items()
            if not self._counts[column] and grouping.would_show_a_swap
        ]
