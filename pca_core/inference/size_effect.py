"""Whether a leading axis of counts only says how much was counted in each row."""

import numpy as np

from pca_core.arrays import Array, Matrix, stored_values, with_values
from pca_core.findings import SizeEffect
from pca_core.inference.witnesses import affordable_rows
from pca_core.model import Model
from pca_core.projection import project_fitted, projection_height
from pca_core.runtime.rows import Rows
from pca_core.steps.counts import row_totals

_FEWEST_ROWS, _FEWEST_COLUMNS = 4, 10
# In a wide table, a program may have estimated this share of the counts, which are then not whole.
_ESTIMATED_SHARE = 0.5
# From this width on, a table of whole numbers is one of counts. A narrower one may hold marks or ratings, which
# stay under a ceiling and are of one size.
_WIDE = 100
_HIGHEST_RATING, _SMALLEST_SPREAD_OF_LOG_MEANS = 10, 0.4
# The ninth decile of the totals over the first. Narrow tables of measurements reach the first by themselves.
_UNEVEN_IF_WIDE, _UNEVEN = 1.2, 2
# Of a typical column's logarithm on the total's. With depth alone it is 1.
_PROPORTIONAL = 0.6
_FOLLOWS = 0.8
_LEADING_AXES = 2


def size_effect(model: Model, table: Rows) -> SizeEffect | None:
    """`table` is the table as it was given."""
    options, width = model.options, table.shape.n_columns
    if options.preprocess not in ("none", "log", "log1p") or options.log_columns:
        return None
    if model.n_rows < _FEWEST_ROWS or width < _FEWEST_COLUMNS or not _hold_counts(table.sample(_FEWEST_ROWS).values):
        return None
    sample = table.sample(affordable_rows(table))
    if not _hold_counts(sample.values):
        return None
    parts = [project_fitted(model, block) for block in sample.split(projection_height(table, model))]
    fitted = np.concatenate([part.block.row_positions() for part in parts])
    counts = sample.values[np.searchsorted(sample.row_positions(), fitted)]
    totals = row_totals(counts)
    if np.count_nonzero(totals) < _FEWEST_ROWS or not _vary_in_depth(counts, totals):
        return None
    scores = np.concatenate([part.scores[:, :_LEADING_AXES] for part in parts])
    for component, along in enumerate(scores.T, 1):
        correlation = max((np.corrcoef(along, size)[0, 1] for size in (totals, np.log1p(totals))), key=abs)
        if abs(correlation) >= _FOLLOWS:
            return SizeEffect(float(correlation), float(totals.min()), float(totals.max()), components=(component,))
    return None


def _hold_counts(matrix: Matrix) -> bool:
    values = stored_values(matrix)
    broken = int(np.count_nonzero(np.abs(values - np.round(values)) > 0))
    return not (values < 0).any() and broken <= (_ESTIMATED_SHARE * values.size if matrix.shape[1] >= _WIDE else 0)


def _vary_in_depth(counts: Matrix, totals: Array) -> bool:
    """Whether the totals differ, and most columns grow with them in proportion."""
    counts = with_values(counts, np.nan_to_num(stored_values(counts)))
    is_wide, largest = counts.shape[1] >= _WIDE, counts.max()
    low, middle, high = np.quantile(totals[totals > 0], [0.1, 0.5, 0.9])
    if largest <= (1 if is_wide else _HIGHEST_RATING) or high < (_UNEVEN_IF_WIDE if is_wide else _UNEVEN) * low:
        return False
    is_deep = totals > middle if totals.max() > middle else totals == middle
    if is_deep.all() or not is_deep.any():
        return False
    shallow, deep = (np.ravel(counts[np.flatnonzero(rows)].mean(axis=0)) for rows in (~is_deep, is_deep))
    if not (seen := (shallow > 0) & (deep > 0)).any():
        return False
    if not is_wide and np.log(deep[seen]).std() < _SMALLEST_SPREAD_OF_LOG_MEANS:
        return False
    growth = np.median(np.log(deep[seen] / shallow[seen]))
    return bool(growth >= _PROPORTIONAL * np.log(deep.sum() / shallow.sum()))
