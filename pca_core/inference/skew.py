"""Whether a few very high values of positive columns decide a leading axis."""

import functools
import operator
from collections.abc import Iterable

import numpy as np

from pca_core.arrays import Array, dense, distinct, pick, ratio, take_columns
from pca_core.findings import SkewedColumns
from pca_core.inference.witnesses import affordable_rows
from pca_core.model import Model
from pca_core.runtime.rows import Block, Rows, sample_positions

# The usual mark of a substantial skew (West, Finch and Curran, 1995).
_SKEWED = 2
# A column that is mostly zeros, or has one wild value, is as skewed after its logarithm.
_LEFT_AFTER_LOG = 0.6
# With fewer different values, a column is a rating or a rare yes.
_FEWEST_VALUES = 10
# The axis is decided if such columns make this much of it, and this share of the rows holds half of their variance.
_DECIDING_SHARE, _FEW_ROWS = 0.5, 0.05
_LEADING_AXES, _NOTABLE_FRACTION = 2, 0.1
_MOST_COLUMNS, _FEWEST_ROWS = 300, 15


def skewed_columns(model: Model, table: Rows) -> SkewedColumns | None:
    """`table` is the table as it was given."""
    if model.options.preprocess != "none" or model.n_rows < _FEWEST_ROWS or table.shape.density is not None:
        return None
    columns = model.columns
    judged = sample_positions(len(columns), _MOST_COLUMNS)
    sample = table.sample(affordable_rows(table))
    values = dense(take_columns(sample.values, columns.source[judged])).astype(np.float64)
    values = values[sample.row_weights() > 0]
    is_raw = np.isin(pick(columns.names, judged), model.options.log_columns, invert=True)
    places = np.flatnonzero((values > 0).any(axis=0) & is_raw)
    places = places[_skews(values[:, places]) > _SKEWED]
    places = places[[len(distinct(values[:, place])) >= _FEWEST_VALUES for place in places]]
    has_negatives = (values[:, places] < 0).any(axis=0)
    deciding = [place for place in places[~has_negatives] if _has_a_long_tail(values[:, place])]
    # Standardised, one column alone makes an axis by being unrelated to the others, whatever its tail.
    if len(deciding) < (2 if columns.sd_power else 1):
        return None
    for axis, weights in enumerate(model.axes[:_LEADING_AXES, judged] ** 2):
        share = float(ratio(weights[deciding].sum(), weights.sum()))
        if share >= _DECIDING_SHARE and (axis == 0 or model.fractions[axis] >= _NOTABLE_FRACTION):
            skewed = judged[places[np.argsort(-weights[places], kind="stable")]]
            # One negative value that the sample missed would make the logarithm fail.
            is_negative = table.reduce(_negative_columns, operator.or_, table.shape.block_height)[columns.source]
            names, unloggable = (pick(columns.names, skewed[is_negative[skewed] == flag]) for flag in (False, True))
            is_whole_table = len(judged) < len(columns) and not is_negative.any()
            found = SkewedColumns(share, is_whole_table, unloggable, components=(axis + 1,), columns=names)
            return found if names else None
    return None


def _negative_columns(blocks: Iterable[Block]) -> Array:
    return functools.reduce(operator.or_, ((block.values < 0).any(axis=0) for block in blocks), np.array(False))


def _skews(values: Array) -> Array:
    """Each column has a value above 0."""
    centred = values / np.fmax.reduce(values)
    centred = np.nan_to_num(centred - np.nanmean(centred, axis=0))
    squares, known = centred**2, np.count_nonzero(~np.isnan(values), axis=0)
    return ratio(np.einsum("ij,ij->j", squares, centred) * np.sqrt(known), squares.sum(axis=0) ** 1.5)


def _has_a_long_tail(column: Array) -> bool:
    column = column[~np.isnan(column)]
    logs = np.log(column) if column.all() else np.log1p(column)
    before, after = _skews(np.column_stack([column, logs - logs.min()]))
    squares = np.sort(np.square(column / column.max() - np.mean(column / column.max())))
    held_by_few = squares[-int(np.ceil(_FEW_ROWS * len(column))) :].sum() / squares.sum()
    return bool(abs(after) < _LEFT_AFTER_LOG * before and held_by_few >= _DECIDING_SHARE)
