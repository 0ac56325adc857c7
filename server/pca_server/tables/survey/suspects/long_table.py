"""Whether a table has one row for each value, and not for each sample."""

import polars as pl

from pca_core.arrays import Array
from pca_server.tables.cells.vocabulary import (
    names_a_class,
    names_a_key,
    names_a_period,
    names_a_value,
    names_a_variable,
)
from pca_server.tables.columns import column_cells
from pca_server.tables.plan import Aggregate, Pivot
from pca_server.tables.survey.roles import Roles
from pca_server.tables.survey.suspects.findings import LongTable
from pca_server.tables.table import Table

# Where names such as "indicator" and "value" say so, a long table may also have bounds, counts and coordinates.
_MOST_NUMBERS, _MOST_NUMBERS_IF_NAMED = 2, 8
_MOST_KEYS = 40
_FEWEST_VARIABLES, _FEWEST_SAMPLES = 3, 5
# The share of all pairs of a sample and a variable that have a row.
_FILLED, _HALF_EMPTY = 0.6, 0.5


def long_table(table: Table, roles: Roles, fitted: Array) -> LongTable | None:
    if len(fitted) > _MOST_KEYS:
        return None
    counting = [
        c for c in fitted.tolist() if any(test(table.names[c]) for test in (names_a_key, names_a_period, names_a_class))
    ]
    numbers = [column for column in fitted.tolist() if column not in counting]
    if not 0 < len(numbers) <= _MOST_NUMBERS_IF_NAMED:
        return None
    keys = [*roles.having("category", "text", "date", "identifier")[:_MOST_KEYS], *counting]
    cells = pl.DataFrame({str(column): column_cells(table, table.survey.sample, column) for column in keys})
    levels = {column: cells[str(column)].n_unique() for column in keys}
    keys = [column for column in keys if 1 < levels[column] <= cells.height / 2]
    values = [column for column in numbers if names_a_value(table.names[column])]
    variables = [c for c in keys if levels[c] >= _FEWEST_VARIABLES and table.is_text[c] and roles.others[c] != "date"]
    named = [column for column in variables if names_a_variable(table.names[column])]
    if not (named and values) and (len(numbers) > _MOST_NUMBERS or len(fitted) > _MOST_NUMBERS + 1):
        return None
    # Of two names for the variables, the finer leaves no repeats.
    for across in sorted(named, key=lambda column: -levels[column]) or sorted(variables, key=levels.__getitem__):
        rows, repeats = _sample_keys(cells, [column for column in keys if column != across], across)
        if not rows:
            continue
        n_samples = cells.n_unique(list(map(str, rows)))
        filled = cells.n_unique(list(map(str, [*rows, across]))) / (n_samples * levels[across])
        is_sampled = cells.height < table.n_rows
        is_a_grid = filled >= _FILLED and (bool(named) or not repeats)
        if n_samples >= _FEWEST_SAMPLES and (is_a_grid or (named and (values or is_sampled))):
            aggregate: Aggregate | None = "mean" if repeats or is_sampled else None
            if filled < _HALF_EMPTY and not is_sampled:
                aggregate = "sum"
            names = tuple(table.names[column] for column in sorted(rows))
            return LongTable(
                Pivot(names, table.names[across], table.names[(values or numbers)[0]], aggregate), levels[across]
            )
    return None


def _sample_keys(cells: pl.DataFrame, keys: list[int], across: int) -> tuple[list[int], bool]:
    """The few columns that tell apart the rows of one variable; and whether some rows still repeat."""
    chosen: list[int] = []
    distinct = cells[str(across)].n_unique()
    while keys and distinct < cells.height:
        gains = {column: cells.n_unique(list(map(str, [across, *chosen, column]))) for column in keys}
        best = max(keys, key=gains.__getitem__)
        if gains[best] == distinct:
            break
        chosen, distinct = [*chosen, best], gains[best]
        keys = [column for column in keys if column != best]
    return chosen, distinct < cells.height
