"""Whole columns and rows that may not belong in a fit, or were lost to it."""

import numpy as np

from pca_core.arrays import Array, dense, is_sparse, pick, take_columns
from pca_core.findings import Finding
from pca_server.tables.cells.numbers import Cell
from pca_server.tables.cells.vocabulary import TOTAL_LABEL, names_a_class, names_a_key, names_a_period, names_a_result
from pca_server.tables.shape.coding import WITH_UNIT
from pca_server.tables.survey.identifiers import FEWEST_INDEX_ROWS, is_long_and_alone
from pca_server.tables.survey.roles import Roles
from pca_server.tables.survey.suspects.findings import (
    JUDGED_COLUMNS,
    ColumnsWithUnits,
    DerivedColumns,
    FittedTotals,
    Likeness,
    MixedColumns,
    UnlikeMeasurements,
)
from pca_server.tables.table import Table

# A totals row may hold a rate or two beside its sums.
_LARGE_SHARE = 0.8
# Answers and class codes have at most this many values.
_COARSE_LEVELS = 10


def suspect_columns(table: Table, roles: Roles, columns: Array) -> list[Finding]:
    """Fitted columns that look like a running number or a class code, and numeric ones lost to their text."""
    findings = [*_mostly_numbers(table, roles), *_numbers_with_units(table, roles)]
    sample = table.survey.sample
    if is_sparse(sample.numbers) or table.n_rows < 5 or len(columns) < 2:
        return findings
    judged = columns if len(columns) <= JUDGED_COLUMNS else np.concatenate([columns[:5], columns[-5:]])
    values = dense(take_columns(sample.numbers, table.slots(judged)))
    with np.errstate(invalid="ignore"):
        whole = ((values[:500] == np.round(values[:500])) | np.isnan(values[:500])).all(axis=0)
    levels = {
        place: np.unique(values[:, place][~np.isnan(values[:, place])]) for place in np.flatnonzero(whole).tolist()
    }
    coarse = [place for place, found in levels.items() if 2 <= len(found) <= _COARSE_LEVELS]
    two_level = [place for place in coarse if len(levels[place]) == 2]
    reasons: dict[str, Likeness] = {}
    for place, column in enumerate(judged.tolist()):
        name = table.names[column] if table.has_names else ""
        if (whole[place] or place == 0) and _runs_evenly(table, column, values[:, place], leading=place == 0):
            reasons[table.names[column]] = "a running number"
        elif not whole[place] or len(levels[place]) < 2:
            continue
        elif names_a_key(name) or (
            column == 0 and not table.has_names and not table.is_matrix and is_long_and_alone(table, column)
        ):
            reasons[table.names[column]] = "an identifier"
        elif names_a_period(name) and levels[place][0] >= 1800:
            reasons[name] = "a period"
        elif names_a_class(name) and len(levels[place]) <= max(20, len(values) * name.lower().endswith("code")):
            reasons[name] = "a class code"
        elif coarse == [place] and place in (0, len(judged) - 1) and _counts_classes(levels[place], values.shape):
            reasons[table.names[column]] = "a class code"
        elif two_level == [place] == [len(judged) - 1] and len(judged) > 3 and not (table.has_names or table.is_matrix):
            # Files without a header keep their class last.
            reasons[table.names[column]] = "a class code"
    if reasons:
        findings.append(UnlikeMeasurements(tuple(reasons.values()), columns=tuple(reasons)))
    if results := [name for name in pick(table.names, judged) if names_a_result(name) and name not in reasons]:
        findings.append(DerivedColumns(severity="info", columns=tuple(results)))
    return findings


def _counts_classes(levels: Array, shape: tuple[int, ...]) -> bool:
    """0, 1, 2 or 1, 2, 3, in a table large enough for so few values to stand out."""
    return bool(shape[0] >= 30 and shape[1] > 2 and levels[0] in (0, 1) and (np.diff(levels) == 1).all())


def _runs_evenly(table: Table, column: int, values: Array, leading: bool) -> bool:
    """Equal steps from row to row, or 1 to n in any order."""
    if table.n_rows < (FEWEST_INDEX_ROWS if table.is_matrix or not leading else 5) or table.survey.extent is None:
        return False
    with np.errstate(all="ignore"):
        steps = np.diff(values) / np.diff(table.survey.sample.row_positions())
        if steps[0] != 0 and np.ptp(steps) <= 1e-6 * abs(steps[0]):
            return True
    extent, slot = table.survey.extent, table.slots(column)
    span = extent.lowest[slot] in (0, 1) and extent.highest[slot] - extent.lowest[slot] + 1 == table.n_rows
    return bool(span and table.n_rows >= 20 and len(np.unique(values)) == len(values))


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
