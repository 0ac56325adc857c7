"""Whether the rows follow their neighbours, as those of a time series do, and how much that costs."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import Array, dense, largest, ratio, take_columns
from pca_core.decomposition import Dependence
from pca_core.findings import CloseEigenvalues, DependentRows, Finding, TooFewRowsToSeparate
from pca_core.inference.arch import look_like_abundances
from pca_core.inference.checks import close_eigenvalues
from pca_core.inference.gaps import gaps_of
from pca_core.inference.memory import (
    DECIDING_QUANTILE,
    LASTING,
    covariance_inflation,
    is_trending,
    lag_correlations,
    slow_inflation,
)
from pca_core.inference.row_order import AS_THEY_STAND, RowOrder, first_rows
from pca_core.inference.sorting import Sorting, leading_axes, notable_lag, wander
from pca_core.inference.witnesses import affordable_rows
from pca_core.lazy import lazy
from pca_core.model import Model
from pca_core.projection import project_sample
from pca_core.runtime.rows import Block, Rows, sample_positions

_FEWEST_ROWS, _MOST_COLUMNS = 10, 60
# Two series alone are little evidence; and in a narrower table, two axes are half of what has been tested.
_ROWS_FOR_TWO_AXES, _COLUMNS_FOR_TWO_AXES = 100, 5
# Within a narrower range than this, differences and returns are nearly the same.
_GROWTH = 1.5
# Dependence that leaves half of the rows' worth needs no action.
_ALARMING_INFLATION = 2


def with_dependence(model: Model, table: Rows, order: RowOrder = AS_THEY_STAND) -> Model:
    """The model with its dependence measured, and its gaps and warnings judged again if there is any."""
    if model.dependence is not None:
        return model
    model = replace(model, dependence=_measure(model, table, order))
    if not model.dependence:
        return model
    gaps = gaps_of(model, model.spectrum[: model.n_components + 1])
    # Trending rows allow no test, and their own warning says so.
    ties = () if model.is_trending else tuple(sorted({*model.ties, *gaps.ties}))
    is_alarming = model.is_trending or model.inflation >= _ALARMING_INFLATION
    findings: list[Finding] = [
        DependentRows(model.is_trending and _grow(model, table), severity="warning" if is_alarming else "info")
    ]
    if gap := close_eigenvalues(ties, model.n_components, cut_was_chosen=not model.options.count_is_default):
        findings.append(gap)
    findings += [each for each in model.warnings if not isinstance(each, CloseEigenvalues | TooFewRowsToSeparate)]
    return replace(model, ties=ties, warnings=tuple(findings))


@dataclass(frozen=True)
class _Stretch:
    """Centred series, over some rows in their order."""

    values: Array
    positions: Array
    # Where these are scores, the columns of the same rows.
    columns: Array | None = None

    @classmethod
    def of_columns(cls, raw: Array, block: Block) -> "_Stretch":
        """Those that vary, standardised."""
        reach = raw.max(axis=0) / 2 - raw.min(axis=0) / 2
        values = (raw[:, reach > 0] - raw[0, reach > 0]) / reach[reach > 0]
        values -= values.mean(axis=0)
        return cls(values / values.std(axis=0), block.row_positions())

    @classmethod
    def of_first_two_axes(cls, model: Model, table: Rows, block: Block, columns: Array) -> "_Stretch":
        scores = np.concatenate([part.scores[:, :2] for part in project_sample(model, table, block)])
        return cls((scores - scores.mean(axis=0)) / np.sqrt(model.total_variance), block.row_positions(), columns)

    @lazy
    def inflation(self) -> float:
        return covariance_inflation(*leading_axes(self.values))

    def follows_neighbours(self, order: RowOrder) -> bool:
        if not self.values.any():
            return False
        if np.quantile(lag_correlations(self.values), DECIDING_QUANTILE) < notable_lag(len(self.values)):
            return False
        if order.is_dated:
            return True
        columns = self.values if self.columns is None else self.columns
        if not columns.size:
            return False
        sorting = Sorting.of(columns, order.levels(self.positions))
        return wander(self.values[:, ~sorting.holding] if self.columns is None else self.values, sorting)


def _measure(model: Model, table: Rows, order: RowOrder) -> Dependence:
    if not model.has_rows or model.columns.has_shares or model.n_rows < _FEWEST_ROWS:
        return Dependence()
    rows, columns = model.chain.over(table), _telling_columns(model)
    sample = neighbours = order.sample(rows, affordable_rows(rows))
    raw = _taken(sample, columns)
    stretches = [spread := _Stretch.of_columns(raw, sample)]
    # A sample of a long table has lost the neighbours, and its first rows do not show what lasts.
    if len(sample) < model.n_rows and order.by_time is None:
        neighbours = first_rows(rows, len(sample))
        stretches.insert(0, _Stretch.of_columns(_taken(neighbours, columns), neighbours))
    # Slow factors under much noise show only in the scores.
    if model.n_components > 1 and len(neighbours) >= _ROWS_FOR_TWO_AXES and len(columns) >= _COLUMNS_FOR_TWO_AXES:
        stretches.append(_Stretch.of_first_two_axes(model, table, neighbours, stretches[0].values))
    following = next((stretch for stretch in stretches if stretch.follows_neighbours(order)), None)
    if following is None or not spread.values.size:
        return Dependence()

    inflation, thinning = following.inflation, model.n_rows / len(sample)
    if spread.inflation > LASTING:
        inflation = max(inflation, spread.inflation * thinning)
    trends = is_trending(spread.values)
    # Sites that are listed along a gradient are only sorted.
    if trends and not order.is_dated and look_like_abundances(raw):
        return Dependence()
    if trends:
        inflation = max(inflation, slow_inflation(spread.values) * thinning)
    return Dependence(inflation, float(np.median(lag_correlations(following.values))), trends)


def _grow(model: Model, table: Rows) -> bool:
    if model.options.preprocess != "none" or table.shape.density is not None:
        return False
    values = _taken(first_rows(table, affordable_rows(table)), model.columns.source[_telling_columns(model)])
    values = values[np.isfinite(values).all(axis=1)]
    if len(values) < _FEWEST_ROWS or values.min() <= 0:
        return False
    # The log-likelihood of steps of one size, relative or absolute, as Box and Cox compare them.
    relative = np.abs(np.diff(np.log(values), axis=0)).mean(axis=0) * np.exp(np.log(values[1:]).mean(axis=0))
    absolute = np.abs(np.diff(values, axis=0)).mean(axis=0)
    fits_better = (
        np.median(ratio(relative, absolute)) < 1 and np.median(values.max(axis=0) / values.min(axis=0)) > _GROWTH
    )
    return bool(fits_better and not table.reduce(_has_no_logarithm, operator.or_, table.shape.block_height))


def _has_no_logarithm(blocks: Iterable[Block]) -> bool:
    return any((block.values <= 0).any() for block in blocks)


def _taken(block: Block, columns: Array) -> Array:
    return dense(take_columns(block.values, columns)).astype(np.float64)


def _telling_columns(model: Model) -> Array:
    """Those that weigh most in the fit, and as many from all over the table."""
    columns = model.columns
    if len(columns) <= _MOST_COLUMNS:
        return np.arange(len(columns))
    half = _MOST_COLUMNS // 2
    return np.union1d(largest(columns.spread, half), sample_positions(len(columns), half))
