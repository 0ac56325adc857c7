"""The step that fills the gaps of the fitted rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import Array, dense
from pca_core.errors import OverBudgetError
from pca_core.findings import MOST_ROWS, Finding, ImputationStopped, ImputedCells
from pca_core.runtime.rows import Block, Rows, Shape
from pca_core.runtime.supervision import claim, memory_limit
from pca_core.steps.census import by_frequency, most_gaps_in_a_filled_row
from pca_core.steps.completion import impute
from pca_core.steps.step import Step, may_be_dense, refuse_densifying

# The table, a standardised copy, a float32 one, and masks.
_BYTES_A_CELL = 28


@dataclass(frozen=True, eq=False)
class FillCells(Step):
    # As row × width + column, ascending.
    cells: Array
    values: Array

    keeps_sparsity = False
    applies_to_new_rows = False

    def apply(self, block: Block, names: Sequence[str]) -> Block:
        """A gap that was not there at the fit stays a gap."""
        values = np.array(dense(block.values), np.float64, order="C")
        rows, columns = np.divmod(np.flatnonzero(np.isnan(values)), len(names))
        cells = block.row_positions()[rows] * len(names) + columns
        places = np.minimum(np.searchsorted(self.cells, cells), len(self.cells) - 1)
        values[rows, columns] = np.where(self.cells[places] == cells, self.values[places], np.nan)
        return replace(block, values=values)

    def columns_at(self, position: int, width: int) -> Array:
        """Those that were filled in one row."""
        first, last = np.searchsorted(self.cells, [position * width, (position + 1) * width])
        return np.asarray(self.cells[first:last] % width)


def can_impute(shape: Shape) -> bool:
    fits = _BYTES_A_CELL * shape.n_rows * shape.n_columns <= memory_limit()
    return fits and may_be_dense(shape) and not shape.streamed


def plan_filling(rows: Rows, names: Sequence[str], max_steps: int | None) -> tuple[FillCells, list[Finding]]:
    if rows.shape.streamed:
        raise OverBudgetError(
            "Imputing needs the whole table in memory, and this one is streamed. Use missing='drop', or exclude "
            "the emptiest columns."
        )
    refuse_densifying(rows.shape)
    claim(_BYTES_A_CELL * rows.shape.n_rows * len(names), "Imputing", "Use missing='drop'")
    block = rows.whole()
    table = np.asarray(dense(block.values), np.float64)
    result = impute(table, block.row_weights(), max_steps)

    in_rows, in_columns = np.divmod(result.cells, len(names))
    gaps_by_row = np.bincount(in_rows, minlength=len(table))
    mostly_empty = block.row_positions()[gaps_by_row > most_gaps_in_a_filled_row(len(names))]
    findings: list[Finding] = [
        ImputedCells(
            count=len(in_rows),
            share_of_cells=len(in_rows) / table.size,
            rank=result.rank,
            iterations=result.steps,
            complete_rows=int(np.count_nonzero(gaps_by_row == 0)),
            outside_observed_range=int(result.are_outside.sum()),
            columns_outside=by_frequency(np.bincount(in_columns[result.are_outside]), names),
            columns=by_frequency(np.bincount(in_columns), names),
            rows=tuple(mostly_empty[:MOST_ROWS].tolist()),
        )
    ]
    if not result.converged:
        findings.append(ImputationStopped(result.steps))
    return FillCells(block.row_positions()[in_rows] * len(names) + in_columns, result.values), findings
