"""`transpose`: numeric columns become rows, named by the header, and the row labels become the columns' names."""

from dataclasses import replace

import numpy as np
import polars as pl

from pca_core.arrays import Array, is_sparse, pick, without
from pca_server.tables.cells.numbers import is_missing_word
from pca_server.tables.cells.vocabulary import names_a_feature_detail
from pca_server.tables.chunk import Chunk
from pca_server.tables.columns import column_numbers, row_names
from pca_server.tables.plan import Page, Turning
from pca_server.tables.read.matrices import Labels, sheet_in_memory
from pca_server.tables.remarks import Turned
from pca_server.tables.shape.remaking import remade
from pca_server.tables.shape.totals import without_totals
from pca_server.tables.survey.identifiers import FEWEST_INDEX_ROWS
from pca_server.tables.survey.roles import Roles, assign_roles
from pca_server.tables.table import Table

# Printed wavelengths step unevenly by this much.
_UNEVEN_STEPS = 0.05


def transposed(table: Table, label_column: str | None, keeps_totals: bool, known: Turning | None) -> Table:
    whole = table.whole("Transposing", "Keep fewer rows with where, or save it with samples in rows")
    turning = known or _turning(table, whole, label_column)
    samples = without(table.numeric, turning.left_out)
    if not len(samples):
        return table
    matrix = whole.block(table.slots(samples), None).values.T
    labels, asides = _about_samples(table, samples)
    sheet = sheet_in_memory(
        matrix.tocsr() if is_sparse(matrix) else matrix,
        Page("transposed"),
        _header(table, whole, turning.label),
        labels,
    )
    sheet = replace(
        sheet, asides=asides, declared=replace(sheet.declared, label=sheet.declared.label if table.has_names else None)
    )
    lost = pick(
        table.names,
        without(np.arange(len(table.names)), [*samples, -1 if turning.label is None else turning.label]),
    )
    turned = remade(table, sheet, [Turned("" if turning.label is None else table.names[turning.label], lost)])
    _turn_strays(table, whole, samples, turned)
    if not keeps_totals:
        # A column of totals is a row now.
        turned, totals = without_totals(turned, known.totals if known else None)
        turning = replace(turning, totals=totals)
    return replace(turned, plan=replace(turned.plan, turning=turning))


def sample_columns(table: Table, roles: Roles) -> Array:
    """The measurements, without a gene's length, a peak's mass and the like."""
    leading = roles.measurements[: 5 * FEWEST_INDEX_ROWS].tolist() + roles.measurements[-5:].tolist()
    details = [column for column in leading if names_a_feature_detail(table.names[column])]
    samples = np.setdiff1d(roles.measurements, details)
    return samples if len(samples) >= 2 else roles.measurements


def _turning(table: Table, whole: Chunk, label_column: str | None) -> Turning:
    roles = assign_roles(table)
    samples = sample_columns(table, roles)
    named = None if label_column is None else table.index.find(label_column)
    label = roles.label if named is None else named
    if (
        label is None
        and len(samples) > 2
        and not table.is_matrix
        and _is_a_scale(column_numbers(table, whole, int(samples[0])))
    ):
        label = int(samples[0])
    return Turning(label, tuple(without(table.numeric, samples[samples != label]).tolist()))


def _is_a_scale(values: Array) -> bool:
    """Wavelengths or times, in the first column."""
    steps = np.diff(values)
    return len(values) >= FEWEST_INDEX_ROWS and bool(np.ptp(steps) < _UNEVEN_STEPS * abs(steps.mean()))


def _header(table: Table, whole: Chunk, label: int | None) -> list[str] | None:
    if label is not None:
        return row_names(table, whole, label).to_list()
    return None if whole.origins is None else [f"x{origin + 1}" for origin in whole.origins.tolist()]


def _about_samples(table: Table, samples: Array) -> tuple[Labels, Labels]:
    """Their names, and the other rows of the header: as text, and as numbers."""
    labels, asides = {}, {}
    if table.has_names:
        labels["sample"] = pl.Series([table.names[column] for column in samples.tolist()])
    for number, note in enumerate(table.declared.header_notes, 1):
        title = next(filter(None, note[: samples[0]]), "").strip("!#: ") or "group"
        title = f"{title}_{number}" if title in labels or title in asides else title
        cells = pl.Series([note[column] or None for column in samples.tolist() if column < len(note)], dtype=pl.String)
        if len(cells) < len(samples) or cells.drop_nulls().n_unique() < 2:
            continue
        numbers = cells.cast(pl.Float64, strict=False)
        if (numbers.is_not_null() | is_missing_word(cells).fill_null(True)).all():
            asides[title] = numbers
        else:
            labels[title] = cells
    return labels, asides


def _turn_strays(table: Table, whole: Chunk, samples: Array, turned: Table) -> None:
    """A stray word's row and column change places too."""
    origins = whole.row_origins()
    for column in np.intersect1d(list(table.tally.strays), samples).astype(int).tolist():
        for word, (row, count) in table.tally.strays[column].items():
            if (place := int(np.searchsorted(origins, row))) < len(origins) and origins[place] == row:
                turned.tally.add_stray(place, word, int(np.searchsorted(samples, column)), count)
