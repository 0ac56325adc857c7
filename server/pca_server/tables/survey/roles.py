"""What each column is for. Only measurements are fitted; the rest name, group and describe the rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from pca_core.arrays import Array, dense, without
from pca_core.steps.indicators import MOST_LEVELS
from pca_server.tables.cells.addresses import holds_addresses
from pca_server.tables.cells.dates import holds_dates
from pca_server.tables.cells.vocabulary import (
    date_parts,
    names_a_date,
    names_a_key,
    names_an_ip_address,
    names_paradata,
)
from pca_server.tables.columns import column_text
from pca_server.tables.sheet import Role
from pca_server.tables.survey.identifiers import find_identifiers
from pca_server.tables.table import Table

_CLASS_LEVELS = 12
# Text with more different values than this share of its rows names them, and with more than the second names each.
_NAMING, _UNIQUE = 0.7, 0.95
_EARLIEST_DATE_NUMBER, _SMALLEST_IP_NUMBER = 10_000, 2**24
# Dates and bookkeeping stand among the first columns.
_LEADING_COLUMNS = 40
# Answers run from 0 to 10 at most, and a questionnaire has at least three.
_HIGHEST_RATING, _FEWEST_RATINGS = 10, 3


@dataclass(frozen=True)
class Roles:
    """Columns go by their place in the table."""

    label: int | None
    measurements: Array
    others: Mapping[int, Role]

    def having(self, *roles: Role) -> list[int]:
        return sorted(column for column, role in self.others.items() if role in roles)

    @property
    def describing(self) -> Array:
        """The columns that are related to the axes unasked, where they are not fitted."""
        return np.append(self.measurements, self.having("supplementary", "category")).astype(np.intp)


def assign_roles(table: Table) -> Roles:
    extent, others = table.survey.extent, dict(table.declared.roles)
    empty = [] if extent is None else table.numeric[np.isnan(extent.lowest)].tolist()
    others |= dict.fromkeys(empty, "empty")
    for column in table.survey.sample.beside:
        if others.get(column) not in ("unreadable", "empty", "constant") and _holds_addresses(table, column):
            others[column] = "address"
        elif table.is_text[column] and column not in others:
            others[column] = _text_role(table.survey.sample.beside[column])
    if table.declared.label is not None:
        others.setdefault(table.declared.label, "identifier")
    if not table.is_matrix:
        others = {**dict.fromkeys(_date_parts(table), "date"), **others}
        others |= dict.fromkeys(find_identifiers(table, others.keys() - empty, set(empty)), "identifier")
        others = {**dict.fromkeys(_serial_dates(table), "date"), **others}
        others |= dict.fromkeys(_paradata(table, others), "metadata")
    measurements = without(table.numeric, list(others)) if others else table.numeric
    return Roles(_label(table, others), measurements, others)


def with_settled_roles(table: Table) -> Table:
    """For a table that is about to lose rows: an index with gaps is still an index."""
    roles = assign_roles(table)
    lasting = {column: role for column, role in roles.others.items() if role == "address" or not table.is_text[column]}
    declared = replace(table.declared, label=roles.label, roles={**table.declared.roles, **lasting})
    return replace(table, declared=declared)


def is_class_code(cells: pl.Series) -> bool:
    """Whether a numeric column, spelled out, is a few whole numbers that each name a group."""
    cells = cells.drop_nulls()
    return (
        1 < cells.n_unique() <= min(_CLASS_LEVELS, len(cells) / 3) and not cells.str.contains(".", literal=True).any()
    )


def are_ratings(table: Table, columns: Array) -> Array:
    """Which of some numeric columns hold small whole numbers only."""
    values = dense(table.survey.sample.numbers[:500, table.slots(columns)])
    is_rating = (values == np.round(values)) & (values >= 0) & (values <= _HIGHEST_RATING)
    return np.asarray((is_rating | np.isnan(values)).all(axis=0))


def _holds_addresses(table: Table, column: int) -> bool:
    name, extent = table.names[column], table.survey.extent
    if table.in_matrix[column] and extent and names_an_ip_address(name):
        return bool(extent.lowest[table.slots(column)] >= _SMALLEST_IP_NUMBER)
    return holds_addresses(name, column_text(table, table.survey.sample, column))


def _text_role(cells: pl.Series) -> Role:
    cells = cells.drop_nulls()
    if holds_dates(cells):
        return "date"
    return "category" if 1 < cells.n_unique() <= min(MOST_LEVELS, _NAMING * len(cells)) else "text"


def _date_parts(table: Table) -> range:
    names = [table.names[column] if table.in_matrix[column] else "" for column in _leading(table)]
    parts = (range(start, start + date_parts(names[start:])) for start in range(len(names)))
    return next(filter(None, parts), range(0))


def _serial_dates(table: Table) -> list[int]:
    """Spreadsheets and databases export dates as counts of days or seconds."""
    if table.survey.extent is None:
        return []
    counted = table.numeric[table.survey.extent.lowest >= _EARLIEST_DATE_NUMBER].tolist()
    return [column for column in counted if names_a_date(table.names[column])]


def _paradata(table: Table, others: Mapping[int, Role]) -> list[int]:
    """In a dated table of answers, a duration or a latitude is about the interview."""
    if "date" not in others.values():
        return []
    measured = [column for column in table.numeric[: 25 * _LEADING_COLUMNS].tolist() if column not in others]
    found = [column for column in measured if names_paradata(table.names[column])]
    if not found:
        return []
    ratings = are_ratings(table, np.setdiff1d(measured, found).astype(np.intp))
    has_answers = ratings.sum() >= _FEWEST_RATINGS and ratings.mean() > 0.5
    has_questions = len(found) > 1 and bool(table.declared.header_notes) and ratings.all()
    return found if has_answers or has_questions or "address" in others.values() else []


def _leading(table: Table) -> range:
    return range(min(len(table.names), _LEADING_COLUMNS))


def _label(table: Table, others: Mapping[int, Role]) -> int | None:
    """A name says more than a number, one that is never repeated says most, and a key says more than a time."""
    if (declared := table.declared.label) is not None and (
        table.declared.label_was_named or others.get(declared) != "address"
    ):
        return declared
    sample = table.survey.sample
    texts = [column for column in sorted(others) if table.is_text[column] and others[column] in ("text", "date")]
    distinct = {column: sample.beside[column].drop_nulls().n_unique() / len(sample) for column in texts}
    unique = [column for column in texts if distinct[column] > _UNIQUE]
    if unique and others[unique[0]] == "date":
        unique.sort(key=lambda column: not names_a_key(table.names[column]))
    identifiers = [column for column in sorted(others) if others[column] == "identifier"]
    # Of an index and a key after it, the key.
    if identifiers[:2] == [0, 1]:
        identifiers = identifiers[1:]
    indexed = [column for column in identifiers if table.is_text[column]]
    serials = [column for column in _serial_dates(table) if others.get(column) == "date"]
    naming = [column for column in texts if distinct[column] > _NAMING]
    return next(iter([*indexed, *unique, *identifiers, *naming, *serials]), None)
