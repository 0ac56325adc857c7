"""`rows` and `exclude_rows`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.runtime.supervision import claim
from pca_server.tables.chunk import Chunk, join_chunks
from pca_server.tables.columns import row_names
from pca_server.tables.remarks import Dropped
from pca_server.tables.row_lookup import find_rows
from pca_server.tables.shape.rebuilding import rebuilt
from pca_server.tables.survey.roles import with_settled_roles
from pca_server.tables.table import Table

_NAMED = 8


def chosen_rows(
    table: Table, label: int | None, rows: Sequence[str] | None, excluded: Sequence[str], every_row: Table | None = None
) -> Table:
    """A row in both lists is supplementary, and so is one that only `excluded` names.

    Where the table has lost rows that may be named all the same, `every_row` still has them.
    """
    source = every_row or table

    def named(names: Sequence[str], argument: str) -> Array:
        flags = np.asarray(
            find_rows((row_names(source, chunk, label) for chunk in source.chunks()), names, argument) >= 0
        )
        return flags if source is table else flags[np.searchsorted(_origins(source), _origins(table))]

    is_aside = named(excluded, "exclude_rows") if excluded else np.zeros(table.n_rows, bool)
    is_kept = ~is_aside if rows is None else named(rows, "rows") & ~is_aside
    aside, dropped_names = list[Chunk](), list[str]()

    def kept(chunk: Chunk) -> Chunk:
        return chunk.keep(is_kept[chunk.row_positions()])

    def kept_and_noted(chunk: Chunk) -> Chunk:
        positions = chunk.row_positions()
        if is_aside[positions].any():
            aside.append(chunk.keep(is_aside[positions]))
            claim(4 * sum(each.nbytes for each in aside), "Holding the rows of exclude_rows", "Drop them with where")
        first_dropped = np.flatnonzero(~(is_kept[positions] | is_aside[positions]))[: _NAMED - len(dropped_names)]
        dropped_names.extend(row_names(table, chunk.take(first_dropped), label))
        return kept(chunk)

    if (left := rebuilt(with_settled_roles(table), kept, kept_and_noted)) is None:
        raise PcaError("too_few_rows", "rows and exclude_rows leave no row to fit. Keep some.")
    supplementary = join_chunks(aside).starting_at(0) if aside else None
    aside_names = row_names(table, supplementary.take(slice(_NAMED)), label).to_list() if supplementary else []
    remarks = (
        Dropped("not in rows", int((~is_kept & ~is_aside).sum()), tuple(dropped_names)),
        Dropped("exclude_rows", int(is_aside.sum()), tuple(aside_names)),
    )
    return replace(left, supplementary_rows=supplementary, remarks=(*left.remarks, *remarks))


def _origins(table: Table) -> Array:
    return np.concatenate([chunk.row_origins() for chunk in table.chunks()])
