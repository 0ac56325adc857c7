"""`pivot`: from one row a value to one row a sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from pca_core.arrays import Array, Matrix
from pca_core.errors import PcaError
from pca_core.phrases import clip, listing, quoted
from pca_core.runtime.supervision import claim, memory_limit
from pca_server import limits
from pca_server.tables.cells.names import NameIndex
from pca_server.tables.chunk import Chunk
from pca_server.tables.columns import column_cells, column_numbers, find_column, find_columns, spelled
from pca_server.tables.plan import Page, Pivot
from pca_server.tables.read.matrices import sheet_in_memory
from pca_server.tables.remarks import Dropped, Pivoted
from pca_server.tables.shape.grouping import Groups, Numbering, in_batches
from pca_server.tables.shape.remaking import remade
from pca_server.tables.table import Table

_MOST_CARRIED = 30
# A table of this many cells, and this empty, is kept sparse.
_SPARSE_FROM_CELLS, _SPARSE_BELOW = 2**22, 0.1
# For each value that is grouped: itself, a copy, and its share of the hash table.
_GROUPING_BYTES = 32
# Its column, its sum and two counts.
_FIGURES_A_CELL = 4
# Rows are grouped all at once while that takes no more of the budget than this.
_BATCH_SHARE = 1 / 8
# Polars numbers rows in 32 bits.
_MOST_LEVELS = 2**32
_REMEDY = "Keep fewer rows with where, or pivot on fewer columns"


@dataclass(frozen=True)
class _Gathered:
    # For each cell that has a row: its `row` and `column`, and its `sum`, `known` values and `rows`.
    cells: pl.DataFrame
    # Each sample's keys, then the other columns that are constant within samples.
    samples: pl.DataFrame
    levels: pl.Series


def pivoted(table: Table, pivot: Pivot, expected: Sequence[str] = ()) -> Table:
    """`expected` columns are there even if no row names them."""
    keys, across = find_columns(table, pivot.rows, "pivot.rows"), find_column(table, pivot.columns, "pivot.columns")
    values = None if pivot.values is None else find_column(table, pivot.values, "pivot.values")
    _check_columns(table, pivot, keys, across, values)
    gathered = _gather(table, keys, across, values)
    cells, samples = gathered.cells, gathered.samples
    if not cells.height:
        raise PcaError("too_few_rows", "No row has all of pivot.rows and pivot.columns. Check their names.")
    if pivot.aggregate is None:
        _refuse_repeats(table, gathered, [*keys, across], values)

    header = spelled(table, across, gathered.levels).to_list()
    index = NameIndex(header)
    header += [name for name in expected if index.find(name) is None]
    limits.check_columns(len(header))
    matrix = _matrix(cells, pivot, (samples.height, len(header)))

    labels, asides = _about_samples(table, samples, keys)
    sheet = replace(sheet_in_memory(matrix, Page("pivot"), header, labels), asides=asides)
    long_rows = int(cells["rows"].sum())
    remarks = (
        Dropped("no key for the pivot", table.n_rows - long_rows),
        Pivoted(pivot, long_rows, samples.height * len(header) - cells.height),
    )
    wide = remade(table, sheet, remarks)
    # Stray words keep the row and the column that they have in the file.
    strays = table.tally.strays.get(-1 if values is None else values, {})
    wide.tally.earlier_strays += [(word, row, table.names[values or 0], n) for word, (row, n) in strays.items()]
    return replace(wide, declared=replace(wide.declared, label_was_named=True))


def _check_columns(table: Table, pivot: Pivot, keys: list[int], across: int, values: int | None) -> None:
    if across in keys or values in (*keys, across):
        raise PcaError("invalid_argument", "pivot names one column twice. rows, columns and values must all differ.")
    if values is not None and table.is_text[values] and pivot.aggregate != "count":
        raise PcaError(
            "invalid_argument",
            f"pivot.values names '{clip(table.names[values])}', which holds text. Name a column of numbers, give "
            "its words in read.levels or read.missing_values, or use aggregate='count'.",
        )


def _gather(table: Table, keys: list[int], across: int, values: int | None) -> _Gathered:
    """In one pass. Names are numbered first, since grouping by one number is several times as fast."""
    names = list(map(str, keys))
    others = _constant_within_samples(table, keys, {*keys, across, values})

    def long_rows(chunk: Chunk) -> pl.DataFrame:
        frame = _frame_of(table, chunk, [*keys, across, *others]).with_columns(sum=_amounts(table, chunk, values))
        return frame.drop_nulls([*names, str(across)])

    samples, levels = Numbering(), Numbering()
    cells = Groups("cell", [pl.col("sum", "known", "rows").sum()])
    extremes = Groups("row", [pl.col("^least .*$").min(), pl.col("^most .*$").max()])
    ends = [pl.col(str(column)).alias(f"{end} {column}") for column in others for end in ("least", "most")]
    row_bytes = _GROUPING_BYTES * (len(keys) + len(others) + _FIGURES_A_CELL)
    fewest_rows = int(_BATCH_SHARE * memory_limit()) // row_bytes
    for batch in in_batches(map(long_rows, table.chunks()), lambda: max(cells.found.height, fewest_rows)):
        claim(row_bytes * (batch.height + cells.found.height), "The pivot", _REMEDY)
        row, column = samples.numbers(batch.select(names)), levels.numbers(batch.select(str(across)))
        cell = row.cast(pl.Int64) * _MOST_LEVELS + column
        known = pl.col("sum").is_not_null().cast(pl.Int64)
        cells.add(batch.select("sum", cell=cell, known=known, rows=pl.lit(1, pl.Int64)))
        if others:
            extremes.add(batch.select(*ends, row=row))

    found, place = levels.known.to_series(), pl.col("cell") % _MOST_LEVELS
    # Numbers are put in order, also where the table keeps their spelling.
    if not (table.is_text[across] or (numbers := found.cast(pl.Float64, strict=False)).has_nulls()):
        order = numbers.arg_sort()
        found, place = found.gather(order), pl.lit(order.arg_sort()).gather(place)
    return _Gathered(
        cells.found.with_columns(row=pl.col("cell") // _MOST_LEVELS, column=place),
        samples.known.hstack(_constant(extremes.found.sort("row"), others)) if others else samples.known,
        found,
    )


def _frame_of(table: Table, chunk: Chunk, columns: Sequence[int]) -> pl.DataFrame:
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
    others = [column for column in range(min(len(table.names), 10 * _MOST_CARRIED)) if column not in used]
    if not others:
        return []
    groups = _frame_of(table, table.survey.sample, [*keys, *others]).group_by(list(map(str, keys)))
    counts = groups.agg(pl.all().drop_nulls().n_unique())
    return [column for column in others if (counts[str(column)] <= 1).all()][:_MOST_CARRIED]


def _refuse_repeats(table: Table, gathered: _Gathered, columns: list[int], values: int | None) -> None:
    if (repeated := gathered.cells.filter(pl.col("rows") > 1).bottom_k(1, by="cell")).height:
        first = gathered.samples[repeated["row"]].with_columns(gathered.levels[repeated["column"]])
        key = listing([f"{clip(table.names[c])} '{clip(spelled(table, c, first[str(c)])[0], 40)}'" for c in columns])
        telling = _telling_apart(table, columns, values)
        apart = f"They differ in {quoted(telling, 3)}: add that" if telling else "Add the column that tells them apart"
        raise PcaError(
            "ambiguous_table",
            f"{repeated['rows'][0]:,} rows have {key}. {apart} to pivot.rows, or keep one value of it with where. "
            "Or give pivot.aggregate: sum, mean or count.",
        )


def _telling_apart(table: Table, columns: list[int], values: int | None) -> list[str]:
    """Columns with repeated values that split the sample's cells further, the coarsest first."""
    others = [column for column in range(min(len(table.names), _MOST_CARRIED)) if column not in (*columns, values)]
    sample = _frame_of(table, table.survey.sample, columns + others)
    keys = list(map(str, columns))
    levels = {column: sample[str(column)].n_unique() for column in others}
    coarse = sorted((column for column in others if levels[column] <= sample.height / 4), key=levels.__getitem__)
    return [table.names[column] for column in coarse if sample.n_unique([*keys, str(column)]) > sample.n_unique(keys)]


def _matrix(cells: pl.DataFrame, pivot: Pivot, shape: tuple[int, int]) -> Matrix:
    """A cell whose rows all lack their value is missing, even where an absent one is 0."""
    sums, known = cells["sum"].to_numpy(), cells["known"].to_numpy()
    values: Array = known.astype(np.float64)
    if pivot.aggregate != "count":
        values = np.where(known, sums / np.maximum(known, 1) if pivot.aggregate == "mean" else sums, np.nan)
    places, size = (cells["row"].to_numpy(), cells["column"].to_numpy()), shape[0] * shape[1]
    absent = 0.0 if pivot.aggregate in ("sum", "count") else np.nan
    if absent == 0 and size >= _SPARSE_FROM_CELLS and len(values) < _SPARSE_BELOW * size:
        from scipy import sparse

        return sparse.csr_array((values, places), shape)
    claim(16 * size, f"A pivot to {shape[0]:,} × {shape[1]:,}", _REMEDY)
    matrix = np.full(shape, absent)
    matrix[places] = values
    return matrix


def _about_samples(
    table: Table, samples: pl.DataFrame, keys: list[int]
) -> tuple[dict[str, pl.Series], dict[str, pl.Series]]:
    """The text columns, with the rows' names first; and the numeric ones."""
    parts = {table.names[column]: spelled(table, column, samples[str(column)]) for column in keys}
    joined = pl.DataFrame(dict(zip(map(str, keys), parts.values(), strict=True))).select(
        pl.concat_str(pl.all(), separator=" / ")
    )
    labels, asides = {" / ".join(parts): joined.to_series(), **parts}, {}
    for column in map(int, samples.columns[len(keys) :]):
        cells = samples[str(column)]
        if cells.dtype == pl.String or column in table.declared.value_labels:
            labels[table.names[column]] = spelled(table, column, cells)
        else:
            asides[table.names[column]] = cells.cast(pl.Float64)
    return {name: cells.alias("") for name, cells in labels.items()}, asides
