"""Which rows and columns enter a fit, given their missing cells and weights."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pca_core.arrays import (
    Array,
    cells_where,
    dense,
    is_sparse,
    largest,
    pick,
    stored_values,
    take_columns,
    with_values,
)
from pca_core.errors import PcaError
from pca_core.notices import Notice
from pca_core.options import Missing
from pca_core.phrases import clip, count_of, percent, quoted
from pca_core.runtime.rows import Block, Rows

_MOST_DROPPED = 0.1


@dataclass(frozen=True)
class Cleaning:
    """All that it takes to find the fitted rows again in the table that was given."""

    # The columns that are read, out of `width`.
    columns: Array
    width: int
    n_rows: int
    drops_incomplete: bool = False
    empty_rows: int = 0
    incomplete_rows: int = 0
    weightless_rows: int = 0
    # Dividing by this makes the weights of the fitted rows sum to their number.
    mean_weight: float = 1.0
    # Imputed cells as row × len(columns) + column, ascending, and their values after any logarithm.
    filled_cells: Array = field(default_factory=lambda: np.empty(0, np.int64))
    filled_values: Array = field(default_factory=lambda: np.empty(0))

    @property
    def left_out_rows(self) -> int:
        return self.empty_rows + self.incomplete_rows + self.weightless_rows

    def select(self, block: Block) -> Block:
        if len(self.columns) < self.width:
            block = replace(block, values=take_columns(block.values, self.columns))
        if self.left_out_rows:
            gaps = gaps_in_rows(block)
            keep = (gaps == 0 if self.drops_incomplete else gaps < len(self.columns)) & (block.row_weights() > 0)
            block = block if keep.all() else block.take(np.flatnonzero(keep))
        return block if block.weights is None else replace(block, weights=block.weights / self.mean_weight)

    def fill(self, block: Block) -> Block:
        if not len(self.filled_cells):
            return block
        values = np.array(dense(block.values), np.float64)
        rows, columns = np.nonzero(np.isnan(values))
        cells = block.row_positions()[rows] * len(self.columns) + columns
        values[rows, columns] = self.filled_values[np.searchsorted(self.filled_cells, cells)]
        return replace(block, values=values)


def gaps_in_rows(block: Block) -> Array:
    gaps = np.isnan(stored_values(block.values))
    if not gaps.any():
        return np.zeros(len(block), np.intp)
    return np.asarray(with_values(block.values, gaps).sum(axis=1))


def by_frequency(counts: Array, names: Sequence[str]) -> tuple[str, ...]:
    """The names with a count, most frequent first."""
    return pick(names, largest(counts, int(np.count_nonzero(counts))))


def refuse_infinite(block: Block, names: Sequence[str]) -> None:
    if (infinite := np.isinf(stored_values(block.values))).any():
        rows, columns = cells_where(block.values, infinite)
        raise PcaError(
            "non_finite",
            f"Row {block.positions[rows[0]] + 1} of column '{clip(names[columns[0]])}' is infinite. "
            "Correct the cell, make it empty, or exclude the column.",
        )


def plan_cleaning(rows: Rows, mode: Missing, names: Sequence[str]) -> tuple[Cleaning, bool, list[Notice]]:
    """The plan, whether cells are left to impute, and what the caller should know."""
    width, total = rows.shape.n_columns, rows.shape.n_rows
    census = _take_census(rows, names, mode)
    gaps = census.gaps - census.empty_rows
    present = total - census.empty_rows - census.weightless_rows
    left_out = gaps > present / 2 if mode == "auto" else gaps >= present
    if present < 2 or left_out.all():
        raise PcaError(
            "too_few_rows" if present < 2 else "missing_values",
            f"Only {count_of(present, 'row')} have values and a weight; a PCA needs at least 2."
            if present < 2
            else "Every column is more than half empty. Use missing='impute' to fit them all the same.",
        )
    columns, notices = np.flatnonzero(~left_out), []
    if left_out.any():
        gone = pick(names, np.flatnonzero(left_out))
        hollow = bool((gaps[left_out] >= present).all())
        message = f"Left out as {'' if hollow else 'more than half '}empty: {quoted(gone)}."
        notices.append(Notice("missing_values", "info" if hollow else "warning", message, columns=gone))
        names = pick(names, columns)
        census = _take_census(rows.select(columns), names, mode)
        gaps, present = census.gaps - census.empty_rows, total - census.empty_rows - census.weightless_rows
    if census.empty_rows:
        notices.append(Notice("missing_values", "info", f"Left out {count_of(census.empty_rows, 'empty row')}."))
    if census.unweighed_rows:
        notices.append(
            Notice("missing_values", "warning", f"Dropped {count_of(census.unweighed_rows, 'row')} without a weight.")
        )
    incomplete = census.incomplete_rows
    where = by_frequency(gaps, names)
    if incomplete and mode == "error":
        raise PcaError(
            "missing_values",
            f"Cells are missing in {count_of(incomplete, 'row')}, first in row {census.first_incomplete + 1}, "
            f"in {quoted(where)}. Use missing='drop' or missing='impute'.",
        )
    drops = mode == "drop" or (mode == "auto" and incomplete <= _MOST_DROPPED * present)
    n_rows = present - incomplete * drops
    if n_rows < 2:
        raise PcaError(
            "too_few_rows",
            f"Dropping incomplete rows leaves {n_rows} of {present:,}. Use missing='impute', or exclude the "
            f"emptiest columns: {quoted(where)}.",
        )
    if incomplete and drops:
        message = (
            f"Dropped {incomplete:,} of {present:,} rows ({percent(incomplete / present)}) for missing cells "
            f"in {quoted(where)}."
        )
        notices.append(Notice("missing_values", "warning", message, columns=where, fix={"missing": "impute"}))
    weight = census.complete_weight + (0 if drops else census.incomplete_weight)
    counts = census.empty_rows, incomplete * drops, census.weightless_rows
    return (
        Cleaning(columns, width, n_rows, drops, *counts, weight / n_rows),
        bool(incomplete and not drops),
        notices,
    )


@dataclass
class _Census:
    """Rows without weight count only as such."""

    gaps: Array
    empty_rows: int = 0
    incomplete_rows: int = 0
    weightless_rows: int = 0
    # Among the weightless, those whose weight is missing.
    unweighed_rows: int = 0
    complete_weight: float = 0
    incomplete_weight: float = 0
    first_incomplete: int = 2**62

    def __add__(self, other: "_Census") -> "_Census":
        merged = _Census(
            *(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )
        return replace(merged, first_incomplete=min(self.first_incomplete, other.first_incomplete))


def _take_census(rows: Rows, names: Sequence[str], mode: Missing) -> _Census:
    width = rows.shape.n_columns

    def work(blocks: Iterable[Block]) -> _Census:
        census = _Census(np.zeros(width, np.int64))
        for block in blocks:
            if block.weights is not None:
                _check_weights(block, may_be_missing=mode == "drop")
                census.unweighed_rows += int(np.isnan(block.weights).sum())
                weighted = np.flatnonzero(block.weights > 0)
                census.weightless_rows += len(block) - len(weighted)
                block = block if len(weighted) == len(block) else block.take(weighted)
            odd, weights = ~np.isfinite(stored_values(block.values)), block.row_weights()
            if not odd.any():
                census.complete_weight += float(weights.sum())
                continue
            refuse_infinite(block, names)
            gaps = with_values(block.values, odd) if is_sparse(block.values) else odd
            in_row = np.asarray(gaps.sum(axis=1))
            partial = (in_row > 0) & (in_row < width)
            census.gaps += np.asarray(gaps.sum(axis=0))
            census.empty_rows += int((in_row == width).sum())
            census.incomplete_rows += int(partial.sum())
            census.complete_weight += float(weights[in_row == 0].sum())
            census.incomplete_weight += float(weights[partial].sum())
            if partial.any():
                census.first_incomplete = min(census.first_incomplete, int(block.positions[int(partial.argmax())]))
        return census

    return rows.reduce(work, _Census.__add__, 4 * rows.shape.block_height)


def _check_weights(block: Block, may_be_missing: bool) -> None:
    weights = block.row_weights()
    weights = np.where(np.isnan(weights), 0, weights) if may_be_missing else weights
    if (bad := ~((weights >= 0) & (weights < 1e290))).any():
        weight = weights[bad.argmax()]
        raise PcaError(
            "missing_values" if np.isnan(weight) else "non_finite" if np.isinf(weight) else "out_of_range",
            f"The weight of row {block.positions[int(bad.argmax())] + 1} is "
            f"{'missing' if np.isnan(weight) else f'{weight:g}'}. Give every row a weight of 0 or more; "
            "missing='drop' drops those without.",
        )
