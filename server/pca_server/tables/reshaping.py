"""Transposing a table after it is read."""

from dataclasses import replace

import polars as pl

from pca_core.arrays import is_sparse
from pca_core.errors import OverBudgetError
from pca_core.runtime.supervision import claim
from pca_server.tables.chunk import join_chunks
from pca_server.tables.formats.matrices import sheet_in_memory
from pca_server.tables.reading import Source, read_table
from pca_server.tables.roles import assign_roles, row_names
from pca_server.tables.sheet import Request
from pca_server.tables.table import Table


def transposed(table: Table, request: Request) -> Table:
    """Numeric columns become rows, named by the header. The row labels become the column names."""
    if table.held is None:
        raise OverBudgetError(
            "Transposing needs the whole table in memory, and this one is streamed. Save it with samples in rows."
        )
    claim(3 * table.nbytes, "Transposing the table")
    roles, whole = assign_roles(table), join_chunks(table.held)
    if not len(roles.measurements):
        return table
    matrix = whole.block(table.slots(roles.measurements), None).values.T
    matrix = matrix.tocsr() if is_sparse(matrix) else matrix
    header = None if roles.label is None else row_names(table, whole, roles.label).to_list()
    labels = {"sample": pl.Series([table.names[column] for column in roles.measurements])} if table.has_names else None
    sheet = sheet_in_memory(matrix, {**table.facts, "transposed": True}, header, labels)
    turned = read_table([Source("table", lambda: sheet)], request)
    # A stray word's row and column change places too.
    places = {int(column): row for row, column in enumerate(roles.measurements)}
    for column, words in table.tally.strays.items():
        for word, (row, count) in words.items():
            if column in places and row < table.n_rows:
                turned.tally.add_stray(row, word, places[column], count)
    turned.tally.skipped.extend(table.tally.skipped)
    return replace(turned, left_out_rows=table.left_out_rows)
