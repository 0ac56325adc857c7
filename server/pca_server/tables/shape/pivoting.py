"""`pivot`: from one row a value to one row a sample."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from pca_core.arrays import Array, Matrix
from pca_core.errors import PcaError
from pca_core.phrases import clip, listing, quoted
from pca_core.runtime.supervision import claim
from pca_server import limits
from pca_server.tables.cells.names import NameIndex
from pca_server.tables.columns import find_column, find_columns, spelled
from pca_server.tables.plan import Page, Pivot
from pca_server.tables.read.matrices import sheet_in_memory
from pca_server.tables.remarks import Dropped, Pivoted
from pca_server.tables.shape.long_rows import MOST_CARRIED, REMEDY, Gathered, frame_of, gather
from pca_server.tables.shape.remaking import remade
from pca_server.tables.table import Table

# A table of this many cells, and this empty, is kept sparse.
_SPARSE_FROM_CELLS, _SPARSE_BELOW = 2**22, 0.1


def pivoted(table: Table, pivot: Pivot, expected: Sequence[str] = ()) -> Table:
    """`expected` columns are there even if no row names them."""
    keys, across = find_columns(table, pivot.rows, "pivot.rows"), find_column(table, pivot.columns, "pivot.columns")
    values = None if pivot.values is None else find_column(table, pivot.values, "pivot.values")
    _check_columns(table, pivot, keys, across, values)
    gathered = gather(table, keys, across, values, may_repeat=pivot.aggregate is not None)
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
        Pivoted(pivot, long_rows, samples.height * len(header) - cells.height, tuple(gathered.respelled.items())),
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


def _refuse_repeats(table: Table, gathered: Gathered, columns: list[int], values: int | None) -> None:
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
    others = [column for column in range(min(len(table.names), MOST_CARRIED)) if column not in (*columns, values)]
    sample = frame_of(table, table.survey.sample, columns + others)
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
    claim(16 * size, f"A pivot to {shape[0]:,} × {shape[1]:,}", REMEDY)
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
