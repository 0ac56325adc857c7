"""The two things that every step of shaping is made of: changing a table's chunks, and adding columns beside them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.runtime.supervision import checkpoint, memory_limit
from pca_core.runtime.threads import read_ahead
from pca_server.tables.cells.names import unique_names
from pca_server.tables.chunk import Chunk, Shelf, numbered
from pca_server.tables.sheet import Role
from pca_server.tables.survey.summary import Surveyor
from pca_server.tables.table import Part, Table

Change = Callable[[Chunk], Chunk]


def rebuilt(table: Table, change: Change, first_time: Change | None = None) -> Table | None:
    """The table with each chunk changed, surveyed again in one pass. None if no row is left.

    That pass uses `first_time`, if given, which may also take note of what it sees. What is left of a streamed
    table is held if it now fits.
    """
    shelf, surveyor, parts, n_rows = Shelf(memory_limit() // (2 if table.held is None else 1)), Surveyor(), [], 0
    stray_rows = [row for words in table.tally.strays.values() for row, _ in words.values()]
    kept_stray_rows = set[int]()

    def changed_first(chunk: Chunk) -> Chunk:
        checkpoint("shaping", chunk.positions[0] / table.n_rows)
        return (first_time or change)(chunk)

    for part in table.parts or [table.chunks]:
        parts.append(partial(_changed, part, change, n_rows))
        with closing(read_ahead(map(changed_first, part()))) as chunks:
            for changed in filter(len, chunks):
                surveyor.add_chunk(changed.starting_at(0))
                shelf.keep(changed)
                n_rows += len(changed)
                if stray_rows:
                    origins = changed.row_origins()
                    kept_stray_rows.update(origins[np.isin(origins, stray_rows)].tolist())
    if (survey := surveyor.result()) is None:
        return None
    held = shelf.held()
    new = replace(table, held=held, parts=[] if held else parts, survey=survey)
    return new if n_rows == table.n_rows else _without_lost_strays(new, kept_stray_rows)


def _changed(part: Part, change: Change, start: int) -> Iterator[Chunk]:
    return numbered(map(change, part()), start)


def _without_lost_strays(table: Table, kept_rows: set[int]) -> Table:
    """A stray word is no longer worth a warning if its one row has gone, or its column has no gap left."""
    extent, strays = table.survey.extent, {}
    for column, words in table.tally.strays.items():
        has_gaps = extent is None or not table.in_matrix[column] or extent.gaps[table.slots(column)] > 0
        if has_gaps and (left := {word: at for word, at in words.items() if at[1] > 1 or at[0] in kept_rows}):
            strays[column] = left
    return replace(table, tally=replace(table.tally, strays=strays))


def with_columns_beside(
    table: Table,
    columns: Mapping[str, pl.Series],
    lookup: Callable[[Array], pl.Series],
    role: Role | Mapping[str, Role] | None = None,
) -> Table:
    """More columns at the end. `lookup` gives the places in them, or null, for rows at some positions.

    It takes no pass, and leaves the matrix as it is.
    """
    width, survey = len(table.names), table.survey
    added = dict(enumerate(columns.values(), width))

    def extend(chunk: Chunk) -> Chunk:
        places = lookup(chunk.row_positions())
        more = {column: cells.gather(places) for column, cells in added.items()}
        return replace(chunk, beside={**chunk.beside, **more})

    is_text = np.array([cells.dtype == pl.String for cells in added.values()], bool)
    roles = dict.fromkeys(columns, role) if isinstance(role, str) else role or {}
    declared = {column: roles[name] for column, name in enumerate(columns, width) if name in roles}
    return replace(
        table,
        names=unique_names([*table.names, *columns]),
        header=[*(table.header or [""] * width), *columns],
        is_text=np.append(table.is_text, is_text),
        asides=(*table.asides, *(width + np.flatnonzero(~is_text)).tolist()),
        declared=replace(table.declared, roles={**table.declared.roles, **declared}),
        tally=table.tally.widened(len(columns)),
        held=None if table.held is None else list(map(extend, table.held)),
        parts=[partial(_extended, part, extend) for part in table.parts],
        survey=replace(
            survey,
            first_rows=extend(survey.first_rows),
            last_rows=extend(survey.last_rows),
            sample=extend(survey.sample),
        ),
    )


def _extended(part: Part, extend: Change) -> Iterator[Chunk]:
    return map(extend, part())
