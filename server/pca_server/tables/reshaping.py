"""Changes to a table's rows after it is read: leaving out totals, and transposing."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from pca_core.arrays import Array, dense, is_sparse
from pca_core.errors import PcaError
from pca_core.runtime.supervision import claim
from pca_server.tables.formats.matrices import sheet_in_memory
from pca_server.tables.reading import Source, read_table
from pca_server.tables.roles import assign_roles, row_names
from pca_server.tables.sheet import Request
from pca_server.tables.survey import Surveyor
from pca_server.tables.table import Chunk, Part, Table, join_chunks

TOTAL_LABEL = (
    r"(?i)^\W*((grand|sub)[ -]?)?(totals?|totaux|totale|totaal|sum|summe|somme|suma|gesamt|insgesamt)\b|\btotal\W*$"
)
_SUMMARY_LABEL = re.compile(
    rf"{TOTAL_LABEL}|^\W*(all|overall|mean|average|avg|moyenne|mittelwert|median|min(imum)?|max(imum)?|sd"
    r"|std\.?( ?dev\w*)?|st\.? ?dev\w*|standard deviation|variance|count|n)\W*$"
)


def without_totals(table: Table) -> Table:
    """A row at either end that matches the sums of the others, and labelled summary rows beside it."""
    extent, n_rows = table.survey.extent, table.n_rows
    if extent is None or n_rows < 3 or not len(table.numeric):
        return table
    for edge, order in (table.survey.last_rows, -1), (table.survey.first_rows, 1):
        positions, values = edge.row_positions()[::order], dense(edge.numbers)[::order].astype(np.float64)
        labels = [_summary_label(table, edge, int(position)) for position in positions]
        count = min(next((place for place, label in enumerate(labels) if not label), len(labels)), n_rows - 2)
        with np.errstate(all="ignore"):
            sums = extent.sums - np.nansum(values[: max(count, 1)], axis=0)
            if count:
                matched = any(
                    _agreement(row, sums / parts) >= 0.5 for row in values[:count] for parts in (1, n_rows - count)
                )
            else:
                # Without a label, small whole numbers can add up by chance.
                enough = (
                    n_rows > 4
                    and not table.is_matrix
                    and np.count_nonzero(np.abs(sums) > 1e-6 * np.abs(extent.highest)) > 1
                )
                matched = bool(enough and _agreement(values[0], sums, 1e-3) == 1 and np.abs(sums).sum() > 20)
        if matched:
            count = max(count, 1)
            names = tuple(
                label or f"row {position + 1}" for label, position in zip(labels[:count], positions, strict=False)
            )
            kept = range(count, n_rows) if order == 1 else range(n_rows - count)
            return _keep_rows(replace(table, left_out_rows=table.left_out_rows + names), kept)
    return table


def _summary_label(table: Table, edge: Chunk, position: int) -> str | None:
    row = edge.at(np.array([position]))
    words = [cells[0] for cells in row.texts.values()]
    words += [
        word for strays in table.tally.strays.values() for word, (first, _) in strays.items() if first == position
    ]
    return next((word for word in words if word and _SUMMARY_LABEL.search(word)), None)


def _agreement(row: Array, expected: Array, tolerance: float = 5e-3) -> float:
    """The share of the row's numbers that match, allowing for parts that were rounded."""
    known = np.isfinite(row) & np.isfinite(expected)
    close = np.abs(row - expected)[known] <= tolerance * np.abs(expected[known]) + (tolerance > 1e-3) * 0.051
    return float(close.mean()) if known.any() else 0.0


def _keep_rows(table: Table, kept: range) -> Table:
    held = None if table.held is None else list(_within(lambda: iter(table.held or []), kept))
    parts: list[Part] = [partial(_within, part, kept) for part in table.parts]
    surveyor = Surveyor()
    for chunk in held or (chunk for part in parts for chunk in part()):
        surveyor.add_chunk(chunk.starting_at(0))
    survey = surveyor.result()
    assert survey is not None
    strays = {
        column: inside
        for column, words in table.tally.strays.items()
        if (
            inside := {
                word: (row - kept.start, count) for word, (row, count) in words.items() if row in kept or count > 1
            }
        )
    }
    return replace(table, held=held, parts=parts, survey=survey, tally=replace(table.tally, strays=strays))


def _within(part: Part, kept: range) -> Iterator[Chunk]:
    for chunk in part():
        start = int(chunk.positions[0])
        inside = chunk.take(slice(max(kept.start - start, 0), max(kept.stop - start, 0)))
        if len(inside):
            yield inside.starting_at(max(start - kept.start, 0))


def transposed(table: Table, request: Request) -> Table:
    """Numeric columns become rows, named by the header. The row labels become the column names."""
    if table.held is None:
        raise PcaError(
            "too_large",
            "Transposing needs the whole table in memory, and this one is streamed. Save it with samples in rows, "
            "or start the server with a larger --memory.",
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
    return without_totals(replace(turned, left_out_rows=table.left_out_rows))
