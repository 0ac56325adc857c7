"""Which rows and columns enter a fit, given their missing cells and weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import pick
from pca_core.errors import PcaError
from pca_core.findings import DroppedRows, EmptyColumns, Finding
from pca_core.options import Missing
from pca_core.phrases import count_of, quoted
from pca_core.runtime.rows import Block, HeldRows, Rows, Shape
from pca_core.runtime.supervision import memory_limit
from pca_core.steps.census import Census, RowGroup, by_frequency, gaps_in_rows, most_gaps_in_a_filled_row, take_census
from pca_core.steps.chain import Chain
from pca_core.steps.imputation import can_impute
from pca_core.steps.selection import KeepFilledColumns
from pca_core.steps.step import Step

# Under missing="auto", losing up to this share of the rows does less harm than making values up.
_MOST_DROPPED = 0.1
# What is left of a streamed table is held if it takes no more of the budget than this.
_HELD_SHARE = 1 / 8


@dataclass(frozen=True, eq=False)
class KeepRows(Step):
    """Keeps the rows with some weight and at most `most_gaps` missing cells."""

    most_gaps: int
    n_rows: int
    # Dividing by this makes the weights of those rows sum to their number.
    mean_weight: float
    # How many were left out, and why.
    empty_rows: int
    incomplete_rows: int
    weightless_rows: int

    applies_to_new_rows = False

    def apply(self, block: Block, names: Sequence[str]) -> Block:
        if self.left_out_rows:
            keep = (gaps_in_rows(block) <= self.most_gaps) & (block.row_weights() > 0)
            block = block if keep.all() else block.take(np.flatnonzero(keep))
        return block if block.weights is None else replace(block, weights=block.weights / self.mean_weight)

    @property
    def left_out_rows(self) -> int:
        return self.empty_rows + self.incomplete_rows + self.weightless_rows

    def shape_after(self, shape: Shape) -> Shape:
        return replace(shape, n_rows=self.n_rows)

    def _map(self, rows: Rows, names: Sequence[str]) -> Rows:
        """A few rows of a streamed table are treated just as if they had been given alone."""
        kept = super()._map(rows, names)
        few = 8 * kept.shape.stored_cells < _HELD_SHARE * memory_limit()
        return HeldRows([kept.whole()]) if kept.shape.streamed and self.left_out_rows and few else kept


@dataclass(frozen=True)
class Cleaning:
    chain: Chain
    has_gaps: bool
    findings: list[Finding]


def plan_cleaning(table: Rows, mode: Missing, names: Sequence[str]) -> Cleaning:
    chain, findings = Chain(names), list[Finding]()
    census = take_census(table, names, weights_may_be_missing=mode == "drop")
    if (emptiness := _empty_columns(census, mode, names)) is not None:
        step, finding = emptiness
        chain, findings = chain.then(step), [finding]
        census = take_census(chain.over(table), chain.names, weights_may_be_missing=mode == "drop")

    incomplete, where = census.incomplete, by_frequency(census.gaps, chain.names)
    if incomplete.count and mode == "error":
        raise PcaError(
            "missing_values",
            f"Cells are missing in {count_of(incomplete.count, 'row')}, first in row {incomplete.first[0] + 1}, "
            f"in {quoted(where)}. Use missing='drop' or missing='impute'.",
        )
    most_gaps, kept, dropped = _choose_rows(census, mode, len(chain.names))
    if kept.count < 2:
        raise PcaError(
            "too_few_rows",
            f"Dropping incomplete rows leaves {kept.count} of {census.n_usable:,}. Use missing='impute', or exclude "
            f"the emptiest columns: {quoted(where)}.",
        )
    if dropped.count:
        findings.append(
            DroppedRows(
                "incomplete" if most_gaps == 0 else "mostly empty",
                dropped.count,
                census.n_usable,
                can_impute(chain.over(table).shape),
                rows=dropped.first,
                columns=where if most_gaps == 0 else (),
            )
        )
    findings += _unusable_rows(census, table.shape.n_rows)
    weightless = census.zero_weight.count + census.no_weight.count
    rows = KeepRows(most_gaps, kept.count, kept.weight / kept.count, census.empty.count, dropped.count, weightless)
    if rows.left_out_rows or rows.mean_weight != 1:
        chain = chain.then(rows)
    return Cleaning(chain, kept.count > census.complete.count, findings)


def _empty_columns(census: Census, mode: Missing, names: Sequence[str]) -> tuple[KeepFilledColumns, Finding] | None:
    if census.n_usable < 2:
        raise PcaError(
            "too_few_rows", f"Only {count_of(census.n_usable, 'row')} have values and a weight; a PCA needs at least 2."
        )
    hollow = census.gaps == census.n_usable
    left_out = census.gaps > most_gaps_in_a_filled_row(census.n_usable) if mode == "auto" else hollow
    if left_out.all():
        raise PcaError(
            "missing_values", "Every column is more than half empty. Use missing='impute' to fit them all the same."
        )
    if not left_out.any():
        return None
    wholly = bool(hollow[left_out].all())
    gone = pick(names, np.flatnonzero(left_out))
    finding = EmptyColumns(wholly, severity="info" if wholly else "warning", columns=gone)
    return KeepFilledColumns(np.flatnonzero(~left_out), len(names)), finding


def _choose_rows(census: Census, mode: Missing, width: int) -> tuple[int, RowGroup, RowGroup]:
    """The most gaps that a row may have; the usable rows that are kept; and those that are dropped."""
    # Where half of the rows are mostly empty that is the table's design, and some columns may have no other values.
    is_patchwork = 2 * census.mostly_empty.count >= census.n_usable
    if mode == "impute" or (mode == "auto" and is_patchwork):
        return width - 1, census.complete + census.incomplete, RowGroup()
    if mode == "auto" and census.incomplete.count > _MOST_DROPPED * census.n_usable:
        return most_gaps_in_a_filled_row(width), census.complete + census.few_gaps, census.mostly_empty
    return 0, census.complete, census.incomplete


def _unusable_rows(census: Census, n_rows: int) -> list[Finding]:
    found = [
        DroppedRows("no weight", census.no_weight.count, n_rows, rows=census.no_weight.first),
        DroppedRows("zero weight", census.zero_weight.count, n_rows, rows=census.zero_weight.first, severity="info"),
        DroppedRows("empty", census.empty.count, n_rows, rows=census.empty.first, severity="info"),
    ]
    return [finding for finding in found if finding.count]
