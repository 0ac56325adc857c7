"""Signs that the table is not the one meant. The most specific of them is reported."""

from collections import Counter

import numpy as np
import polars as pl

from pca_core.arrays import Array, dense, is_sparse, pick
from pca_core.covariance import checked_covariance
from pca_core.errors import PcaError
from pca_core.options import Method
from pca_server.tables.cells.answers import rating_scale
from pca_server.tables.cells.numbers import is_missing_word
from pca_server.tables.plan import Shaping
from pca_server.tables.shape.coding import has_two_levels
from pca_server.tables.survey.roles import Roles
from pca_server.tables.survey.suspects.findings import (
    JUDGED_COLUMNS,
    MostlyCategories,
    SingleColumn,
    SquareMatrix,
    WrongShape,
)
from pca_server.tables.survey.suspects.long_table import long_table
from pca_server.tables.survey.suspects.orientation import samples_in_columns
from pca_server.tables.table import Table

# Most tables have a few categories. This many, and twice as many as numbers, are the subject of the table.
_FEWEST_CATEGORIES, _CATEGORIES_TO_A_NUMBER = 4, 2
_MOST_ANSWERS, _SMALLEST_SQUARE = 12, 3


def wrong_shape(
    table: Table, roles: Roles, fitted: Array, shaping: Shaping, columns_were_named: bool, method: Method
) -> WrongShape | None:
    is_reshaped = shaping.transpose or shaping.pivot is not None
    if method != "pca":
        # A table of counts is the same either way round, and categories are what the other two are for.
        return long_table(table, roles, fitted) if method == "ca" and not (is_reshaped or columns_were_named) else None
    found: WrongShape | None = _square_matrix(table, fitted)
    if not (found or is_reshaped or columns_were_named):
        found = long_table(table, roles, fitted) or samples_in_columns(table, roles)
    if not (found or columns_were_named):
        found = mostly_categories(table, roles, len(fitted))
    if not found and len(fitted) == 1:
        found = SingleColumn(columns=pick(table.names, fitted))
    return found


def mostly_categories(table: Table, roles: Roles, n_fitted: int) -> MostlyCategories | None:
    columns = roles.having("category")
    if n_fitted and len(columns) < max(_FEWEST_CATEGORIES, _CATEGORIES_TO_A_NUMBER * n_fitted):
        return None
    texts = {column: table.survey.sample.beside[column] for column in columns[:JUDGED_COLUMNS] if table.is_text[column]}
    two_level = [column for column, cells in texts.items() if has_two_levels(cells)]
    levels, n_worded = _shared_scale([cells.drop_nulls().unique() for cells in texts.values()])
    if n_worded >= max(len(two_level), 2):
        return MostlyCategories(n_fitted, levels, (), columns=pick(table.names, np.array(columns, np.intp)))
    names = pick(table.names, np.array(two_level if len(two_level) > 1 else [], np.intp))
    return MostlyCategories(n_fitted, (), names, columns=pick(table.names, np.array(columns, np.intp)))


def _shared_scale(columns: list[pl.Series]) -> tuple[tuple[str, ...], int]:
    """The rating scale that most columns are on, and how many are. A question may lack some of its steps."""
    answers = [
        set(words.filter(~is_missing_word(words) | (words.str.to_lowercase() == "none")))
        for words in columns
        if len(words) <= _MOST_ANSWERS
    ]
    scales = Counter(tuple(scale) for words in answers if (scale := rating_scale(words)))
    if not scales:
        return (), 0
    steps = set(scales.most_common(1)[0][0])
    on_it = [words for words in answers if len(words & steps) >= 2]
    return tuple(
        rating_scale(steps.union(*(rating_scale(words) for words in on_it))) or scales.most_common(1)[0][0]
    ), len(on_it)


def _square_matrix(table: Table, fitted: Array) -> SquareMatrix | None:
    """Symmetric, or one triangle as papers print it."""
    sample = table.survey.sample
    if not _SMALLEST_SQUARE <= len(fitted) == table.n_rows == len(sample) or is_sparse(sample.numbers):
        return None
    matrix = dense(sample.numbers[:, table.slots(fitted)]).astype(np.float64)
    filled = np.where(np.isnan(matrix), matrix.T, matrix)
    diagonal, off_diagonal = filled.diagonal(), filled[~np.eye(len(filled), dtype=bool)]
    if np.isnan(off_diagonal).any() or not off_diagonal.any() or not np.allclose(filled, filled.T, rtol=1e-4, atol=0):
        return None
    if not np.nan_to_num(diagonal).any():
        return SquareMatrix("distances", is_valid=False)
    try:
        checked_covariance(matrix, pick(table.names, fitted))
    except (PcaError, np.linalg.LinAlgError):
        return SquareMatrix("correlations", is_valid=False) if np.abs(off_diagonal).max() <= 1 else None
    return SquareMatrix("correlations" if np.allclose(diagonal, 1) else "covariances", is_valid=True)
