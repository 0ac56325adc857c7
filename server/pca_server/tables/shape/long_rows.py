"""The one pass over a long table that a pivot needs: each cell's sum and counts, and what is known of each sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pca_core.runtime.supervision import claim, memory_limit
from pca_server.tables.cells.spellings import respellings
from pca_server.tables.chunk import Chunk
from pca_server.tables.columns import column_cells, column_numbers
from pca_server.tables.shape.grouping import Groups, Numbering, in_batches
from pca_server.tables.table import Table

MOST_CARRIED = 30
REMEDY = "Keep fewer rows with where, or pivot on fewer columns"
# For each value that is grouped: itself, a copy, and its share of the hash table.
_GROUPING_BYTES = 32
# Its column, its sum and two counts.
_FIGURES_A_CELL = 4
# Rows are grouped all at once while that takes no more of the budget than this.
_BATCH_SHARE = 1 / 8
# Polars numbers rows in 32 bits.
_MOST_LEVELS = 2**32


@dataclass(frozen=True)
class Gathered:
    # For each `cell` that has a row: its `row` and `column`, and its `sum`, `known` values and `rows`.
    cells: pl.DataFrame
    # Each sample's keys, then the other columns that are constant within samples.
    samples: pl.DataFrame
    levels: pl.Series
    # Later spellings of a key, and the first, for which they were taken.
    respelled: dict[str, str]


class _Totals:
    """Keys are numbered first, since grouping by one number is several times as fast."""

    def __init__(self) -> None:
        self.samples, self.levels = Numbering(), Numbering()
        self.cells = Groups("cell", [pl.col("sum", "known", "rows").sum()])
        self.extremes = Groups("row", [pl.col("^least .*$").min(), pl.col("^most .*$").max()])

    def add_cells(self, figures: pl.DataFrame, row: pl.Series, column: pl.Series) -> None:
        self.cells.add(figures.select("sum", "known", "rows", cell=row.cast(pl.Int64) * _MOST_LEVELS + column))

    def placed_cells(self) -> pl.DataFrame:
        return self.cells.found.with_columns(row=pl.col("cell") // _MOST_LEVELS, column=pl.col("cell") % _MOST_LEVELS)


def gather(table: Table, keys: list[int], across: int, values: int | None, may_repeat: bool) -> Gathered:
    names = list(map(str, keys))
    others = _constant_within_samples(table, keys, {*keys, across, values})

    def long_rows(chunk: Chunk) -> pl.DataFrame:
        frame = frame_of(table, chunk, [*keys, across, *others]).with_columns(sum=_amounts(table, chunk, values))
        return frame.drop_nulls([*names, str(across)])

    totals = _Totals()
    ends = [pl.col(str(column)).alias(f"{end} {column}") for column in others for end in ("least", "most")]
    counts = {"known": pl.col("sum").is_not_null().cast(pl.Int64), "rows": pl.lit(1, pl.Int64)}
    row_bytes = _GROUPING_BYTES * (len(keys) + len(others) + _FIGURES_A_CELL)
    fewest_rows = int(_BATCH_SHARE * memory_limit()) // row_bytes
    for batch in in_batches(map(long_rows, table.chunks()), lambda: max(totals.cells.found.height, fewest_rows)):
        claim(row_bytes * (batch.height + totals.cells.found.height), "The pivot", REMEDY)
        row, column = totals.samples.numbers(batch.select(names)), totals.levels.numbers(batch.select(str(across)))
        totals.add_cells(batch.with_columns(**counts), row, column)
        if others:
            totals.extremes.add(batch.select(*ends, row=row))

    respelled: dict[str, str] = {}
    known = [*totals.samples.known, *totals.levels.known]
    spellings = {cells.name: respellings(cells) for cells in known if table.is_text[int(cells.name)]}
    if any(spellings.values()):
        merged = _respelled(totals, spellings)
        # Two spellings that give one cell two values are two things, such as the genes Cat and cat.
        if may_repeat or merged.cells.found.height == totals.cells.found.height:
            totals, respelled = merged, {word: first for own in spellings.values() for word, first in own.items()}

    cells, samples, levels = totals.placed_cells(), totals.samples.known, totals.levels.known.to_series()
    # Numbers are put in order, also where the table keeps their spelling.
    if not (table.is_text[across] or (numbers := levels.cast(pl.Float64, strict=False)).has_nulls()):
        order = numbers.arg_sort()
        levels, cells = levels.gather(order), cells.with_columns(column=order.arg_sort().gather(cells["column"]))
    if others:
        samples = samples.hstack(_constant(totals.extremes.found.sort("row"), others))
    return Gathered(cells, samples, levels, respelled)


def _respelled(totals: _Totals, spellings: dict[str, dict[str, str]]) -> _Totals:
    def mended(keys: pl.DataFrame) -> pl.DataFrame:
        return keys.with_columns(cells.replace(spellings[cells.name]) for cells in keys if spellings.get(cells.name))

    merged, cells, extremes = _Totals(), totals.placed_cells(), totals.extremes.found
    rows = merged.samples.numbers(mended(totals.samples.known))
    columns = merged.levels.numbers(mended(totals.levels.known))
    merged.add_cells(cells, rows.gather(cells["row"]), columns.gather(cells["column"]))
    if extremes.width:
        merged.extremes.add(extremes.with_columns(row=rows.gather(extremes["row"])))
    return merged


def frame_of(table: Table, chunk: Chunk, columns: Sequence[int]) -> pl.DataFrame:
    return pl.DataFrame({str(column): column_cells(table, chunk, column) for column in columns})


def _constant(extremes: pl.DataFrame, columns: list[int]) -> list[pl.Series]:
    """Those that are the same within each sample, but not in all."""
    pairs = [(extremes[f"least {column}"].alias(str(column)), extremes[f"most {column}"]) for column in columns]
    return [least for least, most in pairs if (least == most).all() and least.n_unique() > 1]


def _amounts(table: Table, chunk: Chunk, values: int | None) -> pl.Series:
    """Where there are no numbers to add, 1 for each cell that is there."""
    if values is None:
        return pl.Series(np.ones(len(chunk)))
    if table.is_text[values]:
        return chunk.beside[values].is_not_null().cast(pl.Float64).replace(0, None)
    return pl.Series(column_numbers(table, chunk, values), dtype=pl.Float64, nan_to_null=True)


def _constant_within_samples(table: Table, keys: list[int], used: set[int | None]) -> list[int]:
    """Such as a store's region. Only those that pass in the sample are followed through all the rows."""
    others = [column for column in range(min(len(table.names), 10 * MOST_CARRIED)) if column not in used]
    if not others:
        return []
    groups = frame_of(table, table.survey.sample, [*keys, *others]).group_by(list(map(str, keys)))
    counts = groups.agg(pl.all().drop_nulls().n_unique())
    return [column for column in others if (counts[str(column)] <= 1).all()][:MOST_CARRIED]
