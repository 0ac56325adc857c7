"""Columns of whole numbers that name the rows: an index, a key or a period."""

from collections.abc import Collection

import numpy as np

from pca_core.arrays import Array, without
from pca_server.tables.cells.vocabulary import (
    is_unnamed,
    may_name_a_key,
    names_a_key,
    names_a_period,
    names_an_axis,
)
from pca_server.tables.columns import column_numbers, column_text
from pca_server.tables.table import Table

# In fewer rows than this, 1, 2, 3, … is as likely a small example as an index.
FEWEST_INDEX_ROWS = 8
# A few repeated or missing records do not turn a key into a measurement.
_NEARLY_ALL = 0.9
# A count that starts this high is a serial number, and a key without a name is at least this long.
_SERIAL_FROM, _LONG_KEY = 1000, 100_000
YEARS = range(1800, 2101)


def find_identifiers(table: Table, settled: Collection[int], empty: Collection[int]) -> list[int]:
    """`settled` columns have a role already."""
    found: list[int] = []
    filled = (column for column in range(len(table.names)) if column not in empty)
    # The second column leads too when the first is an index, as in a file saved twice with one.
    for column, rank in zip(filled, range(2), strict=False):
        if column == table.declared.label or table.declared.roles.get(column) == "identifier":
            continue
        if not table.in_matrix[column] or column in settled or not _is_identifier(table, column, rank):
            break
        found.append(column)
    keys = [column for column in table.survey.sample.beside if table.in_matrix[column]]
    found += [column for column in keys if column not in (*found, *settled) and _is_identifier(table, column, None)]
    left = without(table.numeric, [*found, *settled, *empty])
    return found if len(left) or len(table.names) > len(table.numeric) + 2 else []


def _is_identifier(table: Table, column: int, rank: int | None) -> bool:
    """`rank` is its place among the leading columns, or None for any other."""
    sample, name = table.survey.sample, table.header[column] if table.header else None
    values = column_numbers(table, sample, column).astype(np.float64)
    values = values[~np.isnan(values)]
    if table.survey.extent is None or len(values) < _NEARLY_ALL * len(sample) or not np.isfinite(values).all():
        return False
    steps = np.diff(values)
    is_ordered = bool((steps > 0).all() or (steps < 0).all())
    if rank is not None and name is not None and names_an_axis(name) and is_ordered:
        return len(values) >= FEWEST_INDEX_ROWS
    if not (values == np.round(values)).all():
        return False
    spelled = column_text(table, sample, column).drop_nulls()
    distinct = spelled.n_unique() / len(spelled)
    if name is not None and names_a_key(name):
        return distinct >= _NEARLY_ALL
    if name is not None and rank is not None and is_unnamed(name) and table.has_names and values.min() >= 0:
        # Frames that were stacked or filtered before saving repeat or skip their index.
        counts_up = (np.diff(column_numbers(table, table.survey.first_rows, column)) == 1).all()
        if name.lower() != "x":
            return distinct == 1 or bool(counts_up)
        # R's name for an index that it read back. In lower case, or alone, it may be a coordinate.
        if name == "X" and rank == 1 and distinct == 1 and "Y" not in table.names:
            return True
    if distinct < 1:
        return False
    slot = int(table.slots(column))
    low, high = table.survey.extent.lowest[slot], table.survey.extent.highest[slot]
    is_serial = is_ordered or high - low + 1 == table.n_rows or low >= _SERIAL_FROM
    if name is not None and may_name_a_key(name) and is_serial and (rank is not None or name.lower().endswith("id")):
        return True
    if rank is None:
        return False
    if name is not None and names_a_period(name) and (is_ordered or low >= _SERIAL_FROM):
        return True
    if spelled.str.contains(r"^0\d").any() or _are_compact_dates(values):
        return True
    if high - low + 1 == table.n_rows:
        return _counts_the_rows(low, high, table.n_rows)
    return name is None and is_long_and_alone(table, column)


def _counts_the_rows(low: float, high: float, n_rows: int) -> bool:
    if low in YEARS and high in YEARS and n_rows >= 4:
        return True
    return bool(n_rows >= FEWEST_INDEX_ROWS and (low in (0, 1) or low >= _SERIAL_FROM or low % 100 == 1))


def is_long_and_alone(table: Table, column: int) -> bool:
    """With no name to say otherwise, long numbers unlike those of any other column are keys."""
    extent, slot = table.survey.extent, int(table.slots(column))
    if extent is None or table.n_rows < FEWEST_INDEX_ROWS:
        return False
    is_long = extent.lowest[slot] >= _SERIAL_FROM and extent.highest[slot] >= _LONG_KEY
    return bool(is_long and not (np.delete(extent.lowest, slot) >= _SERIAL_FROM).any())


def _are_compact_dates(values: Array) -> bool:
    """20010601 or 200106."""
    months = values // 100 if values.min() > 1e7 else values
    days_fit = values.min() < 1e7 or bool(((values % 100 >= 1) & (values % 100 <= 31)).all())
    return (
        len(values) > 3
        and days_fit
        and bool(((months >= 180001) & (months <= 210012) & (months % 100 >= 1) & (months % 100 <= 12)).all())
    )
