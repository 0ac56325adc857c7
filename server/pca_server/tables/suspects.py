"""Values among the fitted columns that may not be measurements at all."""

from collections.abc import Sequence

import numpy as np

from pca_core.arrays import Array, dense, is_sparse, pick, take_columns
from pca_core.errors import PcaError
from pca_core.notices import Notice
from pca_core.phrases import clip, count_of, listing, quoted
from pca_server.tables.cells.names import names_a_class, names_a_key, names_a_period, names_a_result
from pca_server.tables.cells.numbers import Cell
from pca_server.tables.reshaping import TOTAL_LABEL
from pca_server.tables.roles import FEWEST_INDEX_ROWS, Roles
from pca_server.tables.table import Table

_JUDGED_COLUMNS = 300
_WITH_UNIT = r"^[-+−]?\d[\d.,]*\s?[^\d\s.,:_-][^\s]{0,6}$"


def _notice(message: str, columns: Sequence[str] = (), **fix: object) -> Notice:
    return Notice("suspect_values", "warning", message, columns=tuple(columns), fix=fix)


def suspect_cells(table: Table, columns: Array, codes_are_settled: bool) -> list[Notice]:
    """Stray words, mixed signs and missing-value codes. A code that would swamp its column is refused."""
    return [
        *_stray_words(table, columns),
        *_mixed_signs(table, columns),
        *([] if codes_are_settled else _codes(table, columns)),
    ]


def _stray_words(table: Table, columns: Array) -> list[Notice]:
    strays = sorted(set(table.tally.strays).intersection(columns.tolist()))
    if not strays:
        return []
    words = [(word, row, column) for column in strays for word, (row, _) in table.tally.strays[column].items()]
    count = sum(count for column in strays for _, count in table.tally.strays[column].values())
    shown = listing([f"'{word}' (row {row + 1}, {clip(table.names[column], 30)})" for word, row, column in words], 4)
    message = (
        f"Text among numbers was read as missing, in {count_of(count, 'cell')}{' or more' * (len(words) > 6)}: {shown}."
    )
    return [_notice(message, [table.names[column] for column in strays])]


def _mixed_signs(table: Table, columns: Array) -> list[Notice]:
    tally, mixed = table.tally, []
    for column in sorted(set(tally.signs).intersection(columns.tolist())):
        signs = tally.signs[column]
        if len(signs) > 1 or 0 < signs.get("%", 0) < tally.numbers[column] - len(table.left_out_rows):
            mixed.append(table.names[column])
    message = f"In {quoted(mixed)}, cells differ in their percent or currency signs. Signs were dropped, not converted."
    return [_notice(message, mixed)] if mixed else []


def _codes(table: Table, columns: Array) -> list[Notice]:
    extent, slots = table.survey.extent, table.slots(columns)
    if extent is None or not (extent.lowest_codes[slots].any() or extent.highest_codes[slots].any()):
        return []
    low, high = extent.plain_lowest[slots], extent.plain_highest[slots]
    doubtful: dict[str, float] = {}
    ends = (
        (extent.lowest[slots], extent.lowest_codes[slots]),
        (extent.highest[slots], extent.highest_codes[slots]),
    )
    for codes, counts in ends:
        with np.errstate(all="ignore"):
            distance = np.maximum(low - codes, codes - high) / (high - low)
        # Among counts, some column's largest is 99 or 999 by chance; a negative code has no such excuse.
        by_chance = (np.abs(codes) < 100) * 2 + ((codes > 0) & (len(columns) > 100))
        seen = (counts > 0) & (high > low) & (table.n_rows - counts >= 3)
        alone_negative = (codes <= -99) & (low >= 0)
        certain = seen & ((distance > 3) | alone_negative) & (counts > by_chance * ~alone_negative)
        if certain.any():
            place = int(certain.argmax())
            code = f"{codes[place]:.7g}" if abs(codes[place]) < 1e7 else repr(float(codes[place])).removesuffix(".0")
            raise PcaError(
                "ambiguous_table",
                f"Column '{clip(table.names[columns[place]])}' holds {code} in "
                f"{count_of(int(counts[place]), 'row')}, while "
                f"its other values run from {low[place]:.6g} to {high[place]:.6g}. If that is a code for a missing "
                f'value, pass read.missing_values=["{code}"]; if it is a real value, pass read.missing_values=[].',
            )
        for place in np.flatnonzero(seen & (distance > 1) & ((counts > 1) | (len(columns) <= 100))).tolist():
            doubtful[table.names[columns[place]]] = float(codes[place])
    if not doubtful:
        return []
    values = sorted({f"{code:.7g}" for code in doubtful.values()})
    message = (
        f"{listing(values)} in {quoted(list(doubtful))} stands apart from the other values, and may be a code for "
        "missing."
    )
    return [_notice(message, list(doubtful), read={"missing_values": values})]


def suspect_columns(table: Table, roles: Roles, columns: Array, excluded: Sequence[str]) -> list[Notice]:
    """Fitted columns that look like a running number or a class code, and numeric ones lost to their text."""
    notices = [*_mostly_numbers(table, roles), *_numbers_with_units(table, roles), *_subtotals(table, roles)]
    sample = table.survey.sample
    if is_sparse(sample.numbers) or table.n_rows < 5 or len(columns) < 2:
        return notices
    judged = columns if len(columns) <= _JUDGED_COLUMNS else np.concatenate([columns[:5], columns[-5:]])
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
        notices.append(_notice(message, list(reasons), exclude=[*excluded, *reasons][:40]))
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
    return [_notice(message, names)] if names else []


def _numbers_with_units(table: Table, roles: Roles) -> list[Notice]:
    """ "7.8 m" is not read as 7.8, since the next cell may say "80 cm"."""
    examples = {}
    for column in roles.other_text[:_JUDGED_COLUMNS]:
        cells = table.survey.sample.texts[column].drop_nulls().head(100)
        if len(cells) > 2 and cells.str.contains(_WITH_UNIT).sum() > 0.8 * len(cells) and (column or roles.label != 0):
            examples[table.names[column]] = cells[0]
    if not examples:
        return []
    message = (
        f"Left out because their numbers carry units, such as '{clip(next(iter(examples.values())), 30)}': "
        f"{quoted(list(examples))}. To fit them, move the unit into the header."
    )
    return [_notice(message, list(examples))]


def _subtotals(table: Table, roles: Roles) -> list[Notice]:
    texts = table.survey.sample.texts
    labels = [texts[column] for column in sorted(roles.other_text + roles.categories)[:2]]
    found = [label for cells in labels for label in cells.filter(cells.str.contains(TOTAL_LABEL)).head(50)]
    if not found or len(found) > table.n_rows / 3:
        return []
    return [
        _notice(
            f"Rows labelled {quoted(list(dict.fromkeys(found)), 3)} were fitted as samples. If they are totals, "
            "remove them from the table."
        )
    ]
