"""Columns that were lost to a fit for their text, and fitted rows that may be totals."""

import numpy as np

from pca_core.arrays import Array, dense
from pca_core.findings import Finding
from pca_server.tables.cells.numbers import Cell
from pca_server.tables.cells.vocabulary import TOTAL_LABEL
from pca_server.tables.shape.coding import WITH_UNIT
from pca_server.tables.survey.roles import Roles
from pca_server.tables.survey.suspects.findings import (
    JUDGED_COLUMNS,
    ColumnsWithUnits,
    FittedTotals,
    MixedColumns,
)
from pca_server.tables.survey.suspects.likeness import unlike_measurements
from pca_server.tables.table import Table

# A totals row may hold a rate or two beside its sums.
_LARGE_SHARE = 0.8


def suspect_columns(table: Table, roles: Roles, columns: Array) -> list[Finding]:
    return [*_mostly_numbers(table, roles), *_numbers_with_units(table, roles), *unlike_measurements(table, columns)]


def _mostly_numbers(table: Table, roles: Roles) -> list[Finding]:
    counts, numbers = table.tally.counts, table.tally.numbers
    mixed = [
        c
        for c in roles.having("text", "category")
        if numbers[c] >= max(counts[c, Cell.WORD] / 2, 2)
        and c != roles.label
        and c not in table.declared.texts
        and table.is_text[c]
    ]
    return [MixedColumns(columns=tuple(table.names[column] for column in mixed))] if mixed else []


def _numbers_with_units(table: Table, roles: Roles) -> list[Finding]:
    """ "7.8 m" is not read as 7.8, since the next cell may say "80 cm"."""
    examples = {}
    for column in roles.having("text")[:JUDGED_COLUMNS]:
        cells = table.survey.sample.beside[column].drop_nulls().head(100)
        if len(cells) > 2 and cells.str.contains(WITH_UNIT).sum() > 0.8 * len(cells) and (column or roles.label != 0):
            examples[table.names[column]] = cells[0]
    if not examples:
        return []
    return [ColumnsWithUnits(next(iter(examples.values())), columns=tuple(examples))]


def fitted_totals(table: Table, roles: Roles) -> list[Finding]:
    sample, found = table.survey.sample, []
    for column in [column for column in roles.having("text", "category") if table.is_text[column]][:2]:
        rows = np.flatnonzero(sample.beside[column].str.contains(TOTAL_LABEL).fill_null(False).to_numpy())[:50]
        labels = sample.beside[column].gather(rows).to_list()
        # "Total Raisin Bran" is a cereal. With more words than one, the values must be large too.
        found += [label for row, label in zip(rows, labels, strict=True) if " " not in label or _is_large(table, row)]
    if not found or len(found) > table.n_rows / 3:
        return []
    return [FittedTotals(tuple(dict.fromkeys(found)))]


def _is_large(table: Table, row: int) -> bool:
    """Of the sample: whether it is above most rows in nearly all columns."""
    sizes = np.abs(dense(table.survey.sample.numbers[:, :JUDGED_COLUMNS]))
    above = (sizes[row] >= sizes).mean(axis=0) > 0.5
    return bool(above[~np.isnan(sizes[row])].sum() >= _LARGE_SHARE * (~np.isnan(sizes[row])).sum())
