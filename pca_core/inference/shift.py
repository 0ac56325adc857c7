"""Whether a batch of new rows has another mean or spread than the fitted ones, though each row may look ordinary."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pca_core.arrays import Array, largest, pick, ratio
from pca_core.decomposition import Decomposition
from pca_core.findings import Finding, MeanMoved, SpreadChanged
from pca_core.inference.baseline import Baseline, watched_series
from pca_core.projection import Projection

# Fewer rows than this are outliers, not a drift.
_FEWEST_ROWS = 10
# The chance of a false finding from each of the six tests, shared among its components or columns.
_LEVEL = 0.008
# With rows enough any change is certain, so it must also matter: Cohen's small effect, and a quarter on the sd.
_NOTABLE_MEAN, _NOTABLE_RATIO = 0.2, 1.25**2
# In standard deviations: a shift that says where rows beyond the limits have gone.
_LARGE_MEAN = 1
# Filled cells vary too little, so beyond this share of them a spread says nothing.
_MOST_FILLED = 0.1
_RESIDUAL_ROWS, _RESIDUAL_CELLS = 200, 400_000
_MOST_NAMED = 5
# These keep the bounds finite where the rows are worth only a few.
_LEAST_FREEDOM, _MOST_NOISE = 3, 0.9


@dataclass(frozen=True)
class Batch:
    """Weighted sums over some new rows."""

    weight: float
    squared_weight: float
    # Of the first, second and fourth powers of each watched series.
    powers: Array
    # For each fitted column: of its values, and of its cells that were filled.
    totals: Array
    filled: Array
    # Of the squared distance from the centre, and of its square.
    distances: Array
    # The first few rows, to show how the residuals vary together.
    first: Projection

    @classmethod
    def of(cls, rows: Projection) -> "Batch":
        if len(known := np.flatnonzero(~np.isnan(rows.t2))) < len(rows.block):
            rows = rows.take(known)
        weights, series = rows.block.row_weights(), watched_series(rows)
        first = weights @ series
        second = weights @ np.square(series, out=series)
        with np.errstate(over="ignore", invalid="ignore"):
            fourth = weights @ np.square(series, out=series)
            shares = rows.squared_distance / rows.model.total_variance
            distances = np.array([weights @ shares, weights @ shares**2])
        filled = np.zeros(len(rows.model.columns)) if rows.gaps is None else weights @ rows.gaps
        few = rows.take(slice(min(_RESIDUAL_ROWS, max(_RESIDUAL_CELLS // len(filled), _FEWEST_ROWS))))
        totals, powers = np.asarray(weights @ rows.block.values), np.array([first, second, fourth])
        return cls(float(weights.sum()), float(weights @ weights), powers, totals, filled, distances, few)

    def __add__(self, other: "Batch") -> "Batch":
        sums = {name: value + getattr(other, name) for name, value in vars(self).items() if name != "first"}
        return Batch(**sums, first=max(self.first, other.first, key=lambda rows: len(rows.block)))

    @property
    def n_rows(self) -> float:
        return float(ratio(self.weight**2, self.squared_weight))

    @property
    def means(self) -> Array:
        return ratio(self.powers[0], self.weight)

    @property
    def variance_ratios(self) -> Array:
        """On the divisor that the fitted variances have."""
        variances = np.maximum(ratio(self.powers[1], self.weight) - self.means**2, 0)
        return ratio(variances * self.n_rows, self.n_rows - self.first.model.ddof)


def shift_findings(batch: Batch, baseline: Baseline, is_beyond_limits: bool = False) -> list[Finding]:
    """Of rows that are known to be beyond the limits, a large shift needs no test of its own."""
    model, count = batch.first.model, batch.first.n_components
    if batch.n_rows < _FEWEST_ROWS or not np.isfinite(batch.powers).all():
        return []
    comparison = _Comparison(batch, baseline)
    means, ratios = batch.means, batch.variance_ratios
    components, columns = np.arange(count), np.arange(count, len(means))
    is_measured = batch.filled <= _MOST_FILLED * batch.weight
    columns = columns[(is_measured & model.columns.varying)[: len(columns)]]

    findings: list[Finding] = []
    moved_axes, moved_columns = (comparison.moved(series, is_beyond_limits) for series in (components, columns))
    if len(moved := np.concatenate([moved_axes, moved_columns])):
        findings.append(MeanMoved(tuple(means[moved].tolist()), **_places(model, count, moved_axes, moved_columns)))
    elif (distance := _residual_shift(batch)) is not None:
        findings.append(MeanMoved((distance,)))

    if batch.filled.mean() > _MOST_FILLED * batch.weight:
        return findings
    changed_axes = comparison.changed(components, *_unchanged_ratios(model, count))
    changed_columns = comparison.changed(columns)
    changed, overall = np.concatenate([changed_axes, changed_columns]), _overall_ratio(batch, comparison)
    if len(changed) or overall is not None:
        places = _places(model, count, changed_axes, changed_columns)
        findings.append(SpreadChanged(tuple(ratios[changed].tolist()), overall, **places))
    return findings


def _places(model: Decomposition, count: int, axes: Array, columns: Array) -> dict[str, Any]:
    return {"components": tuple((axes + 1).tolist()), "columns": pick(model.columns.names, columns - count)}


class _Comparison:
    """Two-sample tests of the watched series. Each gives the places of those that differ, the furthest first."""

    def __init__(self, batch: Batch, baseline: Baseline) -> None:
        self._batch, model, count = batch, batch.first.model, batch.first.n_components
        self._fitted_rows = model.effective_rows or np.inf
        self.mean_errors, self.spread_errors = np.ones(len(batch.means)), np.full(len(batch.means), 2.0)
        if len(baseline.mean_errors):
            unused = slice(count, model.n_components)
            self.mean_errors = np.delete(baseline.mean_errors, unused)
            self.spread_errors = np.delete(baseline.spread_errors, unused)

    def moved(self, series: Array, is_beyond_limits: bool) -> Array:
        batch, sizes = self._batch, np.abs(self._batch.means[series])
        errors = self.mean_errors[series] * np.maximum(batch.variance_ratios[series], 1)
        differs = (sizes >= _NOTABLE_MEAN) & (sizes > self._by_chance(errors, self.mean_errors[series]))
        if is_beyond_limits:
            differs |= sizes >= _LARGE_MEAN
        return self._furthest(series, sizes, differs)

    def changed(self, series: Array, lowest: Array | float = 1, highest: Array | float = 1) -> Array:
        """A ratio between the two bounds is no change."""
        batch, ratios = self._batch, self._batch.variance_ratios[series]
        own_errors = ratio(batch.powers[2] * batch.weight, batch.powers[1] ** 2)[series] - 1
        beyond = ratios / np.clip(ratios, lowest, highest)
        differs = self.differs(beyond, np.maximum(self.spread_errors[series], own_errors), self.mean_errors[series])
        return self._furthest(series, _relative_difference(beyond), differs)

    def differs(self, ratios: Array, errors: Array, inflations: Array) -> Array:
        notable = _relative_difference(np.array(_NOTABLE_RATIO))
        return np.asarray(_relative_difference(ratios) > np.maximum(notable, self._by_chance(errors, inflations)))

    def _by_chance(self, errors: Array, inflations: Array) -> Array:
        """The largest differences that chance gives, among as many series as there are."""
        from scipy.special import stdtrit

        n_rows = self._batch.n_rows
        freedom = np.maximum(min(self._fitted_rows, n_rows) / inflations - 1, _LEAST_FREEDOM)
        critical = stdtrit(freedom, 1 - _LEVEL / 2 / max(len(errors), 1))
        return np.asarray(critical * np.sqrt(errors * (1 / n_rows + 1 / self._fitted_rows)))

    @staticmethod
    def _furthest(series: Array, sizes: Array, differs: Array) -> Array:
        return np.asarray(series[differs][largest(sizes[differs], _MOST_NAMED)])


def _relative_difference(ratios: Array) -> Array:
    """Of two variances, over their mean. Unlike a logarithm, it stays small where a rare value has not come."""
    return np.asarray(2 * np.abs(ratios - 1) / (ratios + 1))


def _unchanged_ratios(model: Decomposition, count: int) -> tuple[Array, Array]:
    """The lowest and highest variance ratio that unchanged rows may give along each axis.

    An axis holds some of the fitted rows' own noise, which new rows lack; the last of many has less than its share.
    These are the edges of the Marchenko–Pastur law, were the axis nothing but noise.
    """
    n_rows, fractions = model.independent_rows or np.inf, model.fractions[:count]
    later = np.maximum(1 - np.cumsum(fractions), 0) / fractions
    lowest, highest = (1 - np.sqrt(np.minimum(share / n_rows, _MOST_NOISE)) for share in (later, np.arange(count)))
    return lowest**2, highest**-2


def _centred_mean(batch: Batch) -> Array:
    """Of Z, in units where the fitted total variance is 1."""
    model = batch.first.model
    return np.asarray(
        (batch.totals / batch.weight - model.columns.centre) / model.columns.divisor / model.total_variance**0.5
    )


def _overall_ratio(batch: Batch, comparison: _Comparison) -> float | None:
    """Of the total variance, if it has changed. No axis flatters that."""
    mean, (first, second) = _centred_mean(batch), batch.distances / batch.weight
    overall = max(first - mean @ mean, 1e-12) * batch.n_rows / (batch.n_rows - batch.first.model.ddof)
    error = max(float(ratio(second, first**2)) - 1, comparison.spread_errors[0])
    differs = comparison.differs(np.array([overall]), np.array([error]), comparison.mean_errors[:1])
    return float(overall) if differs[0] else None


def _residual_shift(batch: Batch) -> float | None:
    """How far the mean has moved outside the components, in the standard deviations of a typical direction there.

    It is spread too thinly to show in any one column. The test is Chen and Qin's (2010), for independent rows.
    """
    from scipy.special import chdtri

    model, rows = batch.first.model, batch.first
    if model.dependence or len(rows.block) < _FEWEST_ROWS or not rows.q.any() or batch.filled.any():
        return None
    residuals = rows.residuals / model.total_variance**0.5
    residuals -= residuals.mean(axis=0)
    products, n_rows = residuals @ residuals.T, len(residuals)
    trace = products.trace() / (n_rows - 1)
    squared_trace = (np.square(products).sum() - np.square(products.diagonal()).sum()) / (n_rows - 1) / (n_rows - 2)
    if not squared_trace > 0:
        return None
    axes, mean = model.axes[: rows.n_components], _centred_mean(batch)
    squared_shift = float(np.square(mean - mean @ axes.T @ axes).sum())
    # The whole batch and the fitted rows know the residual variance better than these few do.
    in_components = batch.variance_ratios[: len(axes)] @ model.fractions[: len(axes)]
    rest = max(batch.distances[0] / batch.weight - mean @ mean - in_components, 1 - model.fractions[: len(axes)].sum())
    by_chance, freedom = rest * (1 / batch.n_rows + 1 / (model.effective_rows or np.inf)), trace**2 / squared_trace
    distance = float(np.sqrt(max(squared_shift - by_chance, 0) * trace / squared_trace))
    is_certain = squared_shift > by_chance * chdtri(freedom, _LEVEL) / freedom
    return distance if is_certain and distance >= _NOTABLE_MEAN else None
