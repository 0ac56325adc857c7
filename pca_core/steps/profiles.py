"""A table of counts as its rows' profiles, each weighing as much as its total."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import Array, dense, stored_values, with_values
from pca_core.errors import PcaError
from pca_core.findings import BlankCounts, DroppedRows, Finding
from pca_core.runtime.rows import Block, Rows, Shape
from pca_core.steps.census import RowGroup
from pca_core.steps.counts import checked_totals, row_totals
from pca_core.steps.step import Step
from pca_core.steps.transforms import Transform, divide_rows


@dataclass(frozen=True, eq=False)
class WeighByTotal(Step):
    """Leaves out the rows without any count."""

    n_rows: int
    empty_rows: int
    grand_total: float
    # If not, the total is no sample size.
    is_whole: bool

    applies_to_new_rows = False

    def apply(self, block: Block, names: Sequence[str]) -> Block:
        totals = row_totals(block.values)
        block = replace(block, weights=block.row_weights() * totals * (self.n_rows / self.grand_total))
        return block if totals.all() else block.take(np.flatnonzero(totals))

    @property
    def left_out_rows(self) -> int:
        return self.empty_rows

    def shape_after(self, shape: Shape) -> Shape:
        return replace(shape, n_rows=self.n_rows)


@dataclass(frozen=True, eq=False)
class Profiles(Transform):
    """Each cell's share of its row. A blank counts as 0, and a row without any count has only gaps."""

    is_invertible = False
    needs_whole_rows = True
    removed_rank = 1

    def apply(self, block: Block, names: Sequence[str]) -> Block:
        totals, matrix = checked_totals(block, names), self._as_floats(block.values)
        matrix = with_values(matrix, np.nan_to_num(stored_values(matrix)))
        return replace(block, values=divide_rows(matrix if totals.all() else dense(matrix), totals))

    def share_factors(self, before: Array) -> Array:
        return np.ones_like(before)


def plan_weighing(rows: Rows, names: Sequence[str]) -> tuple[WeighByTotal, list[Finding]]:
    """It costs a pass."""

    def work(blocks: Iterable[Block]) -> tuple[RowGroup, Array]:
        empty, sums = RowGroup(), np.zeros(3)
        for block in blocks:
            totals, values = checked_totals(block, names), stored_values(block.values)
            empty += RowGroup.of(block, totals == 0)
            sums += block.row_weights() @ totals, np.isnan(values).sum(), (np.abs(values - np.round(values)) > 0).sum()
        return empty, sums

    empty, sums = rows.reduce(work, lambda a, b: (a[0] + b[0], a[1] + b[1]), rows.shape.block_height)
    (grand_total, blanks, fractions), n_rows = sums, rows.shape.n_rows - empty.count
    if n_rows < 2:
        raise PcaError("too_few_rows", "Fewer than 2 rows have any count. Check that these are the columns meant.")
    findings: list[Finding] = [BlankCounts(int(blanks))] if blanks else []
    if empty.count:
        findings.append(DroppedRows("no counts", empty.count, rows.shape.n_rows, rows=empty.first))
    return WeighByTotal(n_rows, empty.count, float(grand_total), not fractions), findings
