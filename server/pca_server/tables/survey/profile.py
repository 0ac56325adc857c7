"""Each column's gaps, and its range and skew or its levels, from one pass over all the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pca_core.arrays import Array, Matrix, dense, is_sparse, ratio, take_columns
from pca_core.runtime.rows import Block
from pca_core.steps.census import gaps_in_rows
from pca_server.tables.chunk import Chunk
from pca_server.tables.columns import column_numbers, column_text
from pca_server.tables.table import Table

MOST_COUNTED_LEVELS = 1000


@dataclass(frozen=True)
class NumberProfile:
    """Each array has one entry a column. Infinite cells count as gaps."""

    counts: Array
    lowest: Array
    highest: Array
    # Of the first three powers, around values near the means.
    sums: Array

    def __add__(self, other: "NumberProfile") -> "NumberProfile":
        lowest, highest = np.fmin(self.lowest, other.lowest), np.fmax(self.highest, other.highest)
        return NumberProfile(self.counts + other.counts, lowest, highest, self.sums + other.sums)

    @property
    def skew(self) -> Array:
        """The third moment over the cube of the standard deviation, both with divisor n. NaN for a constant."""
        first, second, third = ratio(self.sums, self.counts)
        variance = second - first**2
        skew = (third - 3 * first * second + 2 * first**3) / variance**1.5
        return np.where((self.highest > self.lowest) & np.isfinite(skew), skew, np.nan)


@dataclass(frozen=True)
class Profile:
    # Of the matrix's columns, and then of the numbers beside it.
    numbers: NumberProfile
    text_gaps: dict[int, int]
    # Each level and its count, the commonest first. A column with too many has no entry.
    levels: dict[int, pl.DataFrame]
    # Those with a gap among the fitted columns.
    incomplete_rows: int


def profile_table(table: Table, fitted: Array, levelled: Sequence[int]) -> Profile:
    """Only the `levelled` columns have their levels counted."""
    sample, slots = table.survey.sample, table.slots(fitted)
    shifts = [_shift(matrix) for matrix in _matrices(table, sample)]

    def measure(piece: Chunk) -> tuple[NumberProfile, int]:
        parts = [_measure(matrix, *shift) for matrix, shift in zip(_matrices(table, piece), shifts, strict=True)]
        figures = (np.concatenate(own, axis=-1) for own in zip(*(vars(part).values() for part in parts), strict=True))
        gaps = gaps_in_rows(Block(take_columns(piece.numbers, slots), piece.positions)) if len(slots) else ()
        return NumberProfile(*figures), int(np.count_nonzero(gaps))

    numbers, incomplete = None, 0
    text_gaps = dict.fromkeys(np.flatnonzero(table.is_text).tolist(), 0)
    levels = {column: pl.DataFrame(schema={"level": pl.String, "count": pl.UInt32}) for column in levelled}
    for chunk in table.chunks():
        for part, count in table.map_pieces(measure, [chunk]):
            numbers, incomplete = part if numbers is None else numbers + part, incomplete + count
        for column in text_gaps:
            text_gaps[column] += chunk.beside[column].null_count()
        levels = {column: _counted(counts, column_text(table, chunk, column)) for column, counts in levels.items()}
        levels = {column: counts for column, counts in levels.items() if counts.height <= MOST_COUNTED_LEVELS}
    assert numbers is not None
    by_count = {column: counts.sort("count", descending=True, maintain_order=True) for column, counts in levels.items()}
    return Profile(numbers, text_gaps, by_count, incomplete)


def _counted(counts: pl.DataFrame, cells: pl.Series) -> pl.DataFrame:
    more = cells.drop_nulls().to_frame("level").group_by("level", maintain_order=True).len("count")
    return pl.concat([counts, more]).group_by("level", maintain_order=True).sum()


def _matrices(table: Table, chunk: Chunk) -> list[Matrix]:
    asides = [column_numbers(table, chunk, column) for column in table.asides]
    return [chunk.numbers, np.column_stack(asides)] if asides else [chunk.numbers]


def _shift(sample: Matrix) -> tuple[Array, Array]:
    """An origin and a unit that keep the cubes from cancelling or overflowing. Zeros must stay zeros where sparse."""
    if is_sparse(sample):
        return np.zeros(sample.shape[1]), np.ones(sample.shape[1])
    known = np.isfinite(sample)
    centre = ratio(np.where(known, sample, 0).sum(axis=0, dtype=np.float64), known.sum(axis=0))
    unit = np.where(known, np.abs(sample - centre), 0).max(axis=0)
    return centre, np.where(unit > 0, unit, 1)


def _measure(matrix: Matrix, centre: Array, unit: Array) -> NumberProfile:
    height, width = matrix.shape
    if is_sparse(matrix):
        known = np.isfinite(matrix.data)
        columns, values = matrix.indices[known], matrix.data[known].astype(np.float64)
        has_zeros = np.bincount(matrix.indices, minlength=width) < height
        lowest, highest = np.where(has_zeros, 0, np.nan), np.where(has_zeros, 0, np.nan)
        np.fmin.at(lowest, columns, values)
        np.fmax.at(highest, columns, values)
        sums = [np.bincount(columns, power, width) for power in (values, values * values, values * values * values)]
        return NumberProfile(
            height - np.bincount(matrix.indices[~known], minlength=width), lowest, highest, np.array(sums)
        )
    known = np.isfinite(matrix)
    values = dense(matrix) if (is_full := known.all()) else np.where(known, matrix, np.nan)
    shifted = (values - centre) / unit
    if not is_full:
        shifted[~known] = 0
    squares = shifted * shifted
    sums = [shifted.sum(axis=0), squares.sum(axis=0), np.einsum("ij,ij->j", squares, shifted)]
    return NumberProfile(known.sum(axis=0), np.fmin.reduce(values), np.fmax.reduce(values), np.array(sums))
