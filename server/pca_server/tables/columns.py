"""A table's columns: found by name, and read as text or as numbers wherever the table keeps them."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from pca_core.arrays import Array, dense, take_columns
from pca_core.errors import PcaError
from pca_core.phrases import clip, quoted
from pca_server import limits
from pca_server.tables.cells.names import nearest
from pca_server.tables.cells.numbers import spell_numbers
from pca_server.tables.chunk import Chunk
from pca_server.tables.table import Table


def column_cells(table: Table, chunk: Chunk, column: int) -> pl.Series:
    """As the table keeps them: text, or numbers with null for a gap."""
    if column in chunk.beside and column not in table.declared.value_labels:
        return chunk.beside[column]
    return pl.Series(column_numbers(table, chunk, column), nan_to_null=True)


def column_values(table: Table, chunk: Chunk, column: int) -> pl.Series:
    """Text or numbers, by the column's kind, although the table may keep the spelling of its numbers too."""
    if table.is_text[column]:
        return chunk.beside[column]
    return pl.Series(column_numbers(table, chunk, column), nan_to_null=True)


def column_text(table: Table, chunk: Chunk, column: int) -> pl.Series:
    return spelled(table, column, column_cells(table, chunk, column))


def spelled(table: Table, column: int, cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        return cells
    digits = spell_numbers(cells.to_numpy())
    if labels := table.declared.value_labels.get(column):
        return cells.cast(pl.Float64).replace_strict(labels, default=None, return_dtype=pl.String).fill_null(digits)
    return digits


def column_numbers(table: Table, chunk: Chunk, column: int) -> Array:
    if column in table.asides:
        return chunk.beside[column].to_numpy()
    return np.ravel(dense(chunk.numbers[:, [int(table.slots(column))]]))


def columns_as_matrix(table: Table, chunk: Chunk, columns: Sequence[int]) -> Array:
    if table.in_matrix[list(columns)].all():
        return dense(take_columns(chunk.numbers, table.slots(np.array(columns, np.intp))))
    return np.column_stack([column_numbers(table, chunk, column) for column in columns])


def row_names(table: Table, chunk: Chunk, label: int | None) -> pl.Series:
    """A row without a label goes by its number in the file, from 1."""
    names = None if label is None else column_text(table, chunk, label)
    if names is not None and not names.null_count():
        return names
    numbers = pl.Series(chunk.row_origins() + 1).cast(pl.String)
    return numbers if names is None else names.fill_null(numbers)


def label_heading(table: Table, label: int | None) -> str:
    """What a table of results calls its first column."""
    return table.names[label] if label is not None and table.header and table.header[label].strip() else "row"


def level_codes(cells: pl.Series) -> tuple[Array, list[str]]:
    """Each cell's place among the sorted levels, −1 for an empty one; and the levels."""
    levels = cells.drop_nulls().unique().sort()
    codes = cells.cast(pl.Enum(levels)).to_physical().cast(pl.Int64).fill_null(-1)
    return codes.to_numpy(), levels.to_list()


def find_column(table: Table, name: str, argument: str) -> int:
    if (place := table.index.find(name)) is None:
        raise _no_such_column(table, name, argument)
    return place


def find_columns(
    table: Table, names: Sequence[str], argument: str, suits: Callable[[list[int]], list[int]] = list
) -> list[int]:
    """Of those that a wildcard or a range matches, only the ones that `suits` keeps, if it keeps any."""
    patterns = [name for name in names if ("*" in name or ":" in name) and table.index.find(name) is None]
    limits.check_patterns(len(patterns), argument)
    places: list[int] = []
    for name in names:
        if not (found := table.index.matching(name)):
            raise _no_such_column(table, name, argument)
        places += (suits(found) or found) if len(found) > 1 else found
    return list(dict.fromkeys(places))


def _no_such_column(table: Table, name: str, argument: str) -> PcaError:
    what = "matches no column" if "*" in name else "is not a column"
    hint = nearest(name, table.names)
    if name.count(":") == 1 and len(absent := [end for end in name.split(":") if table.index.find(end) is None]) == 1:
        what, hint = f"is no range: '{clip(absent[0])}' is not a column", nearest(absent[0], table.names)
    if table.plan.turning:
        hint = f" After transpose the file's columns are rows, which `rows` and `exclude_rows` choose.{hint}"
    return PcaError(
        "invalid_argument",
        f"{argument} names '{clip(name)}', which {what}.{hint} The columns are {quoted(table.names, 12)}.",
    )
