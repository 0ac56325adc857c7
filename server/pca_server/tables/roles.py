"""What each column is for. Only measurements are fitted; the rest name, group and describe the rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from pca_core.arrays import Array, dense
from pca_server.tables.cells.interpret import spell_numbers
from pca_server.tables.cells.names import is_unnamed, may_name_a_key, names_a_date, names_a_key, names_a_period
from pca_server.tables.chunk import Chunk
from pca_server.tables.table import Table

MOST_LEVELS, _CLASS_LEVELS = 200, 12
# In fewer rows than this, 1, 2, 3, … is as likely a small example as an index.
FEWEST_INDEX_ROWS = 8
_EARLIEST_DATE_NUMBER = 10_000
_DATE_FORMS = [
    r"\d{4}[-/.]\d\d?([-/.]\d\d?)?([ T].*)?",
    r"\d\d?[-/. ](\d\d?|[a-zé]{3,9}\.?)[-/. ]\d{2,4}( .*)?",
    r"[a-z]{3,9}\.? \d\d?, \d{4}",
    r"\d{4} ?-?[qmw]\d\d?",
]
_DATE = f"(?i)^({'|'.join(_DATE_FORMS)})$"


@dataclass(frozen=True)
class Roles:
    """Places of columns in the table."""

    label: int | None
    measurements: Array
    identifiers: list[int]
    dates: list[int]
    categories: list[int]
    other_text: list[int]
    empty: list[int]


def assign_roles(table: Table) -> Roles:
    sample, extent = table.survey.sample, table.survey.extent
    empty = [] if extent is None else table.numeric[np.isnan(extent.lowest)].tolist()
    dates, categories, other_text, distinct = [], [], [], {}
    for column in np.flatnonzero(table.is_text).tolist():
        cells = sample.texts[column].drop_nulls()
        levels = cells.n_unique()
        distinct[column] = levels / len(sample)
        if len(cells) and cells.head(200).str.contains(_DATE).sum() > 0.9 * min(len(cells), 200):
            dates.append(column)
        elif 1 < levels <= min(MOST_LEVELS, 0.7 * len(cells)):
            categories.append(column)
        else:
            other_text.append(column)
    identifiers = [] if table.is_matrix else _identifiers(table, set(empty))
    # Spreadsheets and databases export dates as counts of days or seconds.
    counted = (
        [] if table.is_matrix or extent is None else table.numeric[extent.lowest >= _EARLIEST_DATE_NUMBER].tolist()
    )
    serials = [column for column in counted if column not in identifiers and names_a_date(table.names[column])]
    naming = [column for column in sorted(dates + other_text) if distinct[column] > 0.7]
    # A name says more than a number, and one that is never repeated says most.
    candidates = [
        *table.label_columns[:1],
        *(c for c in naming if distinct[c] > 0.95),
        *identifiers[::-1][-2:][:1],
        *naming,
    ]
    others = identifiers + serials + empty
    measurements = np.setdiff1d(table.numeric, others) if others else table.numeric
    label = next(iter(candidates + serials), None)
    return Roles(label, measurements, identifiers, dates + serials, categories, other_text, empty)


def column_text(table: Table, chunk: Chunk, column: int) -> pl.Series:
    if column in chunk.texts:
        return chunk.texts[column]
    return spell_numbers(column_numbers(table, chunk, column))


def column_numbers(table: Table, chunk: Chunk, column: int) -> Array:
    return np.ravel(dense(chunk.numbers[:, [int(table.slots(column))]]))


def row_names(table: Table, chunk: Chunk, label: int | None) -> pl.Series:
    """A row without a label goes by its number, from 1."""
    names = None if label is None else column_text(table, chunk, label)
    if names is not None and not names.null_count():
        return names
    numbers = pl.Series(chunk.row_positions() + 1).cast(pl.String)
    return numbers if names is None else names.fill_null(numbers)


def label_heading(table: Table, label: int | None) -> str:
    """What a table of results calls its first column."""
    return table.names[label] if label is not None and table.header and table.header[label].strip() else "row"


def is_class_code(cells: pl.Series) -> bool:
    """Whether a numeric column, spelled out, is a few whole numbers that each name a group."""
    cells = cells.drop_nulls()
    return (
        1 < cells.n_unique() <= min(_CLASS_LEVELS, len(cells) / 3) and not cells.str.contains(".", literal=True).any()
    )


def level_codes(cells: pl.Series) -> tuple[Array, list[str]]:
    """Each cell's place among the sorted levels, −1 for an empty one; and the levels."""
    levels = cells.drop_nulls().unique().sort()
    codes = cells.cast(pl.Enum(levels)).to_physical().cast(pl.Int64).fill_null(-1)
    return codes.to_numpy(), levels.to_list()


def _identifiers(table: Table, empty: set[int]) -> list[int]:
    found: list[int] = []
    filled = (column for column in range(len(table.names)) if column not in empty)
    # The second column leads too when the first is an index, as in a file saved twice with one.
    for column, _ in zip(filled, range(2), strict=False):
        unnamed_label = column in table.label_columns and not found
        if not unnamed_label and (table.is_text[column] or not _is_identifier(table, column, leading=True)):
            break
        found += [] if unnamed_label else [column]
    named = [column for column in table.survey.sample.texts if not table.is_text[column] and column not in found]
    found += [column for column in named if _is_identifier(table, column, leading=False)]
    return found if len(found) + len(empty) < len(table.numeric) else []


def _is_identifier(table: Table, column: int, leading: bool) -> bool:
    """Distinct whole numbers that read as an index, a key or a period."""
    sample, extent, n_rows = table.survey.sample, table.survey.extent, table.n_rows
    values = column_numbers(table, sample, column).astype(np.float64)
    values = values[~np.isnan(values)]
    if (
        extent is None
        or len(values) < 0.9 * len(sample)
        or not (np.isfinite(values) & (values == np.round(values))).all()
    ):
        return False
    spelled = column_text(table, sample, column).drop_nulls()
    distinct = spelled.n_unique() / len(spelled)
    name = table.header[column] if table.header else None
    if name is not None and names_a_key(name):
        # A few repeated records do not turn a key into a measurement.
        return distinct >= 0.9
    if (
        name is not None
        and leading
        and is_unnamed(name)
        and name.lower() != "x"
        and table.has_names
        and values.min() >= 0
    ):
        # Frames that were stacked or filtered before saving repeat or skip their index.
        return distinct == 1 or bool((np.diff(column_numbers(table, table.survey.first_rows, column)) == 1).all())
    if not leading or distinct < 1:
        return False
    slot = int(table.slots(column))
    low, high = extent.lowest[slot], extent.highest[slot]
    steps = np.diff(values)
    ordered = bool((steps > 0).all() or (steps < 0).all())
    if name is not None and (names_a_period(name) and (ordered or low >= 1000)):
        return True
    if name is not None and may_name_a_key(name) and (ordered or high - low + 1 == n_rows or low >= 1000):
        return True
    if spelled.str.contains(r"^0\d").any() or _are_compact_dates(values):
        return True
    if high - low + 1 == n_rows:
        is_year = low >= 1800 and high <= 2100 and n_rows >= 4
        return bool(is_year or (n_rows >= FEWEST_INDEX_ROWS and (low in (0, 1) or low >= 1000 or low % 100 == 1)))
    # With no name to say otherwise, long numbers unlike those of any other column are keys.
    others = np.delete(extent.lowest, slot)
    return (
        name is None and n_rows >= FEWEST_INDEX_ROWS and low >= 1000 and high >= 100_000 and not (others >= 1000).any()
    )


def _are_compact_dates(values: Array) -> bool:
    """20010601 or 200106."""
    months = values // 100 if values.min() > 1e7 else values
    days_fit = values.min() < 1e7 or bool(((values % 100 >= 1) & (values % 100 <= 31)).all())
    return (
        len(values) > 3
        and days_fit
        and bool(((months >= 180001) & (months <= 210012) & (months % 100 >= 1) & (months % 100 <= 12)).all())
    )
