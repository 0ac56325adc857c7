"""Source columns that are copied beside a result, as the source has them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pca_core.runtime.supervision import claim
from pca_server.tables.chunk import Chunk
from pca_server.tables.columns import column_text, column_values, find_columns
from pca_server.tables.remarks import Coded
from pca_server.tables.survey.roles import Roles
from pca_server.tables.table import Table

# Beyond this, a float no longer holds every whole number.
_LARGEST_WHOLE = 2**53


@dataclass(frozen=True)
class Copied:
    names: Sequence[str] = ()
    # Those of them that may appear in a reply: an address only if it was named in full.
    quotable: Sequence[str] = ()
    cells: Callable[[Chunk], list[pl.Series]] = lambda chunk: []


def copied_columns(
    table: Table, roles: Roles, given: Sequence[str], label: int | None, levels: Callable[[], Table] | None = None
) -> Copied:
    """If the table holds changes, `levels` gives the one that they were taken from. The label is written anyway."""
    columns = [column for column in find_columns(table, given, "keep_columns") if column != label]
    if not columns:
        return Copied()
    source, named = levels() if levels else table, set(map(table.index.find, given))
    cells = _reader(source, roles, columns)
    return Copied(
        [table.names[column] for column in columns],
        [table.names[column] for column in columns if column in named or roles.others.get(column) != "address"],
        cells if source is table else _by_origin(source, cells, len(columns)),
    )


def _reader(table: Table, roles: Roles, columns: Sequence[int]) -> Callable[[Chunk], list[pl.Series]]:
    """Words stay words, though they were fitted as numbers; and whole numbers get no decimal point."""
    codings = (coding for remark in table.remarks if isinstance(remark, Coded) for coding in remark.codings)
    worded = {table.index.find(coding.column) for coding in codings if coding.words}
    labelled = {column for column in table.declared.value_labels if roles.others.get(column) == "category"}
    texts = worded | labelled | {column for column in columns if _is_a_code(table, column)}

    def as_kept(chunk: Chunk, column: int) -> pl.Series:
        return (column_text if column in texts else column_values)(table, chunk, column)

    whole = {column for column in columns if _is_whole(as_kept(table.survey.sample, column))}
    for chunk in table.chunks() if whole and len(table.survey.sample) < table.n_rows else ():
        whole = {column for column in whole if _is_whole(as_kept(chunk, column))}
    return lambda chunk: [
        as_kept(chunk, column).cast(pl.Int64) if column in whole else as_kept(chunk, column) for column in columns
    ]


def _is_a_code(table: Table, column: int) -> bool:
    """Such as 007, or digits too many for a float."""
    cells = table.survey.sample.beside.get(column)
    return cells is not None and cells.dtype == pl.String and bool(cells.str.contains(r"^0\d|^\d{16}").any())


def _is_whole(cells: pl.Series) -> bool:
    return cells.dtype != pl.String and bool(((cells == cells.round()) & (cells.abs() <= _LARGEST_WHOLE)).all())


def _by_origin(
    table: Table, cells: Callable[[Chunk], list[pl.Series]], width: int
) -> Callable[[Chunk], list[pl.Series]]:
    claim(32 * table.n_rows * width, "Copying keep_columns beside changes", "Keep fewer columns")
    origins, pieces = zip(*((chunk.row_origins(), cells(chunk)) for chunk in table.chunks()), strict=True)
    known, columns = np.concatenate(origins), [pl.concat(own, rechunk=True) for own in zip(*pieces, strict=True)]
    return lambda chunk: [column.gather(np.searchsorted(known, chunk.row_origins())) for column in columns]
