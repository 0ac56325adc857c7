"""Whole columns and rows that may not belong in a fit, or were lost to it."""

from collections.abc import Sequence

import numpy as np

from pca_core.arrays import Array, dense, is_sparse, pick, take_columns
from pca_core.notices import Notice
from pca_core.phrases import clip, listing, quoted
from pca_server.tables.cells.names import names_a_class, names_a_key, names_a_period, names_a_result
from pca_server.tables.cells.numbers import Cell
from pca_server.tables.roles import FEWEST_INDEX_ROWS, Roles
from pca_server.tables.suspects.notice import JUDGED_COLUMNS, suspect
from pca_server.tables.table import Table
from pca_server.tables.totals import TOTAL_LABEL

_WITH_UNIT = r"^[-+−]?\d[\d.,]*\s?[^\d\s.,:_-][^\s]{0,6}$"


def suspect_columns(table: Table, roles: Roles, columns: Array, excluded: Sequence[str]) -> list[Notice]:
    """Fitted columns that look like a running number or a class code, and numeric ones lost to their text."""
    notices = [*_mostly_numbers(table, roles), *_numbers_with_units(table, roles), *_subtotals(table, roles)]
    sample = table.survey.sample
    if is_sparse(sample.numbers) or table.n_rows < 5 or len(columns) < 2:
        return notices
    judged = columns if len(columns) <= JUDGED_COLUMNS else np.concatenate([columns[:5], columns[-5:]])
    values = dense(take_columns(sample.numbers, table.slots(judged)))
    with np.errstate(invalid="ignore"):
        whole = ((values[:500] == np.round(values[:500])) | np.isnan(values[:500])).all(axis=0)
    levels = {
        place: np.unique(values[:, place][~np.isnan(values[:, place])]) for place in np.flatnonzero(whole).tolist()
    }
    coarse = [place for place, found in levels.items() if 2 <= len(found) <= 10]
    reasons = {}
    for place, column in enumerate(judged.tolist()):
        name = table.names[column] if table.has_names else ""
        if (whole[place] or place == 0) and _runs_evenly(table, column, values[:, place], leading=place == 0):
            reasons[table.names[column]] = "a running number"
        elif not whole[place] or len(levels[place]) < 2:
            continue
        elif names_a_key(name):
            reasons[name] = "an identifier"
        elif names_a_period(name) and levels[place][0] >= 1800:
            reasons[name] = "a period"
        elif names_a_class(name) and len(levels[place]) <= max(20, len(values) * name.lower().endswith("code")):
            reasons[name] = "a class code"
        elif coarse == [place] and place in (0, len(judged) - 1) and _counts_classes(levels[place], values.shape):
            reasons[table.names[column]] = "a class code"
    if reasons:
        found = listing([f"'{clip(name, 50)}' looks like {reason}" for name, reason in reasons.items()], 4)
        message = f"Among the fitted columns, {found}. Exclude what is not a measurement."
        notices.append(suspect(message, list(reasons), exclude=[*excluded, *reasons][:40]))
    if results := [name for name in pick(table.names, judged) if names_a_result(name) and name not in reasons]:
        message = f"A total or rank worked out from the other columns counts them twice: check {quoted(results)}."
        fix = {"exclude": [*excluded, *reasons, *results][:40]}
        notices.append(Notice("suspect_values", "info", message, columns=tuple(results), fix=fix))
    return notices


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


def _mostly_numbers(table: Table, roles: Roles) -> list[Notice]:
    counts, numbers = table.tally.counts, table.tally.numbers
    mixed = [
        c
        for c in roles.other_text + roles.categories
        if numbers[c] >= max(counts[c, Cell.WORD] / 2, 2) and c != roles.label and c not in table.label_columns
    ]
    names = [table.names[column] for column in mixed]
    message = (
        f"Left out because numbers and text are mixed in them: {quoted(names)}. If the text stands for missing "
        "values, list it in read.missing_values."
    )
    return [suspect(message, names)] if names else []


def _numbers_with_units(table: Table, roles: Roles) -> list[Notice]:
    """ "7.8 m" is not read as 7.8, since the next cell may say "80 cm"."""
    examples = {}
    for column in roles.other_text[:JUDGED_COLUMNS]:
        cells = table.survey.sample.texts[column].drop_nulls().head(100)
        if len(cells) > 2 and cells.str.contains(_WITH_UNIT).sum() > 0.8 * len(cells) and (column or roles.label != 0):
            examples[table.names[column]] = cells[0]
    if not examples:
        return []
    message = (
        f"Left out because their numbers carry units, such as '{clip(next(iter(examples.values())), 30)}': "
        f"{quoted(list(examples))}. To fit them, move the unit into the header."
    )
    return [suspect(message, list(examples))]


def _subtotals(table: Table, roles: Roles) -> list[Notice]:
    texts = table.survey.sample.texts
    labels = [texts[column] for column in sorted(roles.other_text + roles.categories)[:2]]
    found = [label for cells in labels for label in cells.filter(cells.str.contains(TOTAL_LABEL)).head(50)]
    if not found or len(found) > table.n_rows / 3:
        return []
    return [
        suspect(
            f"Rows labelled {quoted(list(dict.fromkeys(found)), 3)} were fitted as samples. If they are totals, "
            "remove them from the table."
        )
    ]
