"""Which of a table's columns a fit takes, and which of a new table's columns a model needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, takewhile

import numpy as np

from pca_core.arrays import Array, without
from pca_core.errors import PcaError
from pca_core.options import Method
from pca_core.phrases import quoted
from pca_server.tables.cells.names import name_key, nearest
from pca_server.tables.columns import column_text, find_column, find_columns
from pca_server.tables.remarks import Turned
from pca_server.tables.shape.coding import has_two_levels
from pca_server.tables.survey.roles import Roles, is_class_code
from pca_server.tables.table import Table

_MOST_CODED = 2000


@dataclass(frozen=True)
class Selection:
    """Places of columns in the table."""

    columns: Array
    label: int | None
    weight: int | None


def select_columns(
    table: Table,
    roles: Roles,
    columns: Sequence[str] | None,
    exclude: Sequence[str],
    label_name: str | None,
    weight_name: str | None,
    method: Method = "pca",
) -> Selection:
    """Some may be outside the matrix yet, and there may be none."""

    def fittable(places: list[int]) -> list[int]:
        if method in ("mca", "famd"):
            return [column for column in places if roles.others.get(column, "category") == "category"]
        beside = table.survey.sample.beside
        two_level = {
            c for c in roles.having("category") if c in places and table.is_text[c] and has_two_levels(beside[c])
        }
        return [column for column in places if column not in roles.others or column in two_level]

    # A transposition may have used it up, for the columns' names.
    is_used_up = any(
        isinstance(each, Turned) and name_key(each.label) == name_key(label_name or "") for each in table.remarks
    )
    label = roles.label if label_name is None or is_used_up else find_column(table, label_name, "label_column")
    weight = None if weight_name is None else find_column(table, weight_name, "weight_column")
    chosen = _unasked(table, roles, method)
    if columns is not None:
        chosen = np.array(find_columns(table, columns, "columns", fittable), np.intp)
    others = find_columns(table, exclude, "exclude")
    others += [column for column in (weight, None if label_name is None else label) if column is not None]
    return Selection(without(chosen, others) if others else chosen, label, weight)


def _unasked(table: Table, roles: Roles, method: Method) -> Array:
    categories = np.array(roles.having("category"), np.intp)
    if method == "famd":
        return np.union1d(roles.measurements, categories)
    if method != "mca":
        return roles.measurements
    if len(categories) > 1:
        return categories
    # A survey whose answers are all codes.
    sample = table.survey.sample
    codes = [column for column in roles.measurements[:_MOST_CODED] if is_class_code(column_text(table, sample, column))]
    return np.union1d(categories, np.array(codes, np.intp))


def match_columns(table: Table, roles: Roles, given: Sequence[str], needed: Array, by_name: bool) -> Array:
    """The places of the `needed` ones among the columns that were `given` to a fit."""
    names = [given[column] for column in needed]
    places = [table.index.find(name) for name in names] if table.has_names else [None]
    if None not in places:
        found = np.array(places, np.intp)
        if not table.in_matrix[found].all():
            texts = [table.names[column] for column in found[~table.in_matrix[found]]]
            raise PcaError(
                "column_mismatch",
                f"The model needs numbers in {quoted(texts)}, which holds text here. Correct it.",
            )
        return found
    if table.has_names and by_name:
        absent = [name for name, place in zip(names, places, strict=True) if place is None]
        raise PcaError(
            "column_mismatch",
            f"The table lacks the model's {quoted(absent)}.{nearest(absent[0], table.names)} Its columns are "
            f"{quoted(table.names, 8)}. Add or rename them; a column may be left empty.",
        )
    for candidates in without(table.numeric, roles.having("identifier")), roles.measurements, table.numeric:
        if len(candidates) in (len(given), len(needed)):
            return np.asarray(candidates[needed] if len(candidates) == len(given) else candidates)
    raise PcaError(
        "column_mismatch",
        f"The table has {len(table.numeric):,} numeric columns and the model {len(given):,} ({quoted(given)}). "
        "Unnamed columns go by position and must be as many: give them all, or name them.",
    )


def score_columns(table: Table, roles: Roles, available: int, asked: int | None) -> Array:
    """PC1, PC2, … by name, as pca_transform writes them; else the numeric columns in order."""
    named = takewhile(lambda place: place is not None, (table.index.find(f"PC{number}") for number in count(1)))
    columns = np.array(list(named) or without(table.numeric, roles.having("identifier")), np.intp)[:asked]
    if not (asked or 1) <= len(columns) <= available or table.is_text[columns].any():
        raise PcaError(
            "column_mismatch",
            f"The table has {len(columns):,} columns of scores. Give {asked or f'from 1 to {available}'}, all numeric, "
            "named PC1, PC2, … or in that order.",
        )
    return columns
