"""One pass that counts a table's missing cells and weights."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from pca_core.arrays import Array, cells_where, count_marked, largest, pick, stored_values
from pca_core.errors import PcaError
from pca_core.findings import MOST_ROWS
from pca_core.phrases import clip
from pca_core.runtime.rows import Block, Rows

# Sums of squared weights must stay within 64-bit floats.
_LARGEST_WEIGHT = 1e290


@dataclass(frozen=True)
class RowGroup:
    count: int = 0
    weight: float = 0
    # The positions of the first few.
    first: tuple[int, ...] = ()

    @classmethod
    def of(cls, block: Block, marked: Array) -> "RowGroup":
        if not len(rows := np.flatnonzero(marked)):
            return cls()
        first = block.row_positions()[rows[:MOST_ROWS]].tolist()
        return cls(len(rows), float(np.nansum(block.row_weights()[rows])), tuple(first))

    def __add__(self, other: "RowGroup") -> "RowGroup":
        first = tuple(sorted(self.first + other.first)[:MOST_ROWS])
        return RowGroup(self.count + other.count, self.weight + other.weight, first)


@dataclass
class Census:
    """Each row is in one group. One without weight counts only as such."""

    # For each column, among the rows that have a weight and some value.
    gaps: Array
    complete: RowGroup = field(default_factory=RowGroup)
    few_gaps: RowGroup = field(default_factory=RowGroup)
    mostly_empty: RowGroup = field(default_factory=RowGroup)
    empty: RowGroup = field(default_factory=RowGroup)
    zero_weight: RowGroup = field(default_factory=RowGroup)
    no_weight: RowGroup = field(default_factory=RowGroup)

    def __add__(self, other: "Census") -> "Census":
        return Census(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    @property
    def incomplete(self) -> RowGroup:
        return self.few_gaps + self.mostly_empty

    @property
    def n_usable(self) -> int:
        return self.complete.count + self.incomplete.count


def most_gaps_in_a_filled_row(width: int) -> int:
    """With more, a row or a column is mostly empty: imputing would make most of it up."""
    return width // 2


def take_census(rows: Rows, names: Sequence[str], weights_may_be_missing: bool) -> Census:
    width = rows.shape.n_columns

    def work(blocks: Iterable[Block]) -> Census:
        census = Census(np.zeros(width, np.int64))
        for block in blocks:
            if block.weights is not None:
                _check_weights(block, weights_may_be_missing)
                if not (weighted := block.weights > 0).all():
                    census.no_weight += RowGroup.of(block, np.isnan(block.weights))
                    census.zero_weight += RowGroup.of(block, block.weights == 0)
                    block = block.take(np.flatnonzero(weighted))
            odd = ~np.isfinite(stored_values(block.values))
            if not odd.any():
                census.complete += RowGroup(len(block), float(block.row_weights().sum()))
                continue
            refuse_infinite(block, names)
            in_row = count_marked(block.values, odd, 1)
            mostly, wholly = in_row > most_gaps_in_a_filled_row(width), in_row == width
            census.gaps += count_marked(block.values, odd, 0) - np.count_nonzero(wholly)
            census.complete += RowGroup.of(block, in_row == 0)
            census.few_gaps += RowGroup.of(block, (in_row > 0) & ~mostly)
            census.mostly_empty += RowGroup.of(block, mostly & ~wholly)
            census.empty += RowGroup.of(block, wholly)
        return census

    return rows.reduce(work, Census.__add__, 4 * rows.shape.block_height)


def gaps_in_rows(block: Block) -> Array:
    gaps = np.isnan(stored_values(block.values))
    if not gaps.any():
        return np.zeros(len(block), np.intp)
    return count_marked(block.values, gaps, 1)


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


def _check_weights(block: Block, may_be_missing: bool) -> None:
    weights = block.row_weights()
    allowed = (weights >= 0) & (weights < _LARGEST_WEIGHT)
    if may_be_missing:
        allowed |= np.isnan(weights)
    if allowed.all():
        return
    row = int(allowed.argmin())
    subject, weight = f"The weight of row {block.positions[row] + 1}", weights[row]
    remedy = "Give every row a weight of 0 or more; missing='drop' drops those without."
    if np.isnan(weight):
        raise PcaError("missing_values", f"{subject} is missing. {remedy}")
    raise PcaError("non_finite" if np.isinf(weight) else "out_of_range", f"{subject} is {weight:g}. {remedy}")
