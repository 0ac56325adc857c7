"""Steps for counts, whose row totals say how much was sampled and not what was found."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import Array, Matrix, stored_values, with_values
from pca_core.errors import PcaError
from pca_core.findings import MOST_ROWS, Finding, RowsWithoutCounts
from pca_core.runtime.rows import Block, Rows
from pca_core.steps.census import refuse_infinite
from pca_core.steps.transforms import Transform, divide_rows, refuse_cells

# The median adds two totals.
_LARGEST_TOTAL = 1e300


@dataclass(frozen=True, eq=False)
class CountTransform(Transform):
    """It acts on each cell's share of its row's total. A row of zeros stays one, and a gap adds nothing."""

    is_invertible = False
    needs_whole_rows = True

    def apply(self, block: Block, names: Sequence[str]) -> Block:
        totals = checked_totals(block, names)
        shares = divide_rows(self._as_floats(block.values), np.where(totals > 0, totals, 1))
        return replace(block, values=with_values(shares, self._of_shares(stored_values(shares))))

    def _of_shares(self, shares: Array) -> Array:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class LogCounts(CountTransform):
    """log(1 + total × share)."""

    total: float

    def _of_shares(self, shares: Array) -> Array:
        shares *= self.total
        return np.log1p(shares, out=shares)


@dataclass(frozen=True, eq=False)
class Hellinger(CountTransform):
    """√share."""

    def _of_shares(self, shares: Array) -> Array:
        return np.sqrt(shares, out=shares)


def row_totals(matrix: Matrix) -> Array:
    totals = np.ravel(matrix.sum(axis=1, dtype=np.float64))
    if np.isnan(totals).any():
        values = stored_values(matrix)
        totals = np.ravel(with_values(matrix, np.where(np.isnan(values), 0, values)).sum(axis=1, dtype=np.float64))
    return totals


def survey_totals(rows: Rows, names: Sequence[str]) -> tuple[float, list[Finding]]:
    """The median total of the rows that have any count, and a finding on those that have none. It costs a pass."""

    def work(blocks: Iterable[Block]) -> list[tuple[Array, Array]]:
        found = []
        for block in blocks:
            totals = checked_totals(block, names)
            found.append((totals, block.row_positions()[totals == 0]))
        return found

    totals, empty = map(np.concatenate, zip(*rows.reduce(work, operator.add, rows.shape.block_height), strict=True))
    if len(empty) == len(totals):
        raise PcaError("no_variance", "Every count is 0. Check that these are the columns meant.")
    findings: list[Finding] = []
    if len(empty):
        findings.append(RowsWithoutCounts(len(empty), rows=tuple(empty[:MOST_ROWS].tolist())))
    return float(np.median(totals[totals > 0])), findings


def checked_totals(block: Block, names: Sequence[str]) -> Array:
    remedy = "If the table is already normalised or logged, fit it as it is; else exclude the column"
    refuse_cells(block, names, stored_values(block.values) < 0, "Counts cannot be negative", remedy)
    with np.errstate(over="ignore"):
        totals = row_totals(block.values)
    if (totals > _LARGEST_TOTAL).any():
        refuse_infinite(block, names)
        raise PcaError("out_of_range", "A row's total is beyond 64-bit floats. Check that these are counts.")
    return totals
