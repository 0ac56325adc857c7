"""What new rows are held against. It is measured at the fit, so that checking them needs no fitted row."""

import math
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.decomposition import Decomposition
from pca_core.inference.distances import Distances, held_out_distances, needs_refits, reference_sample
from pca_core.inference.limits import (
    DEFAULT_CONFIDENCE,
    HELD_OUT_TAIL,
    Limits,
    box_quantiles,
    normal_quantiles,
    quantiles,
    t2_limit,
)
from pca_core.inference.memory import mean_inflation
from pca_core.inference.row_order import AS_THEY_STAND, RowOrder
from pca_core.interpretation.quantiles import cut_points
from pca_core.projection import Projection, project_sample
from pca_core.runtime.rows import Rows

_LEVELS = np.array([0.5, 0.8, 0.9, DEFAULT_CONFIDENCE, 0.975, 0.99, 0.995, 0.999, 0.9999, 0.999999])
# Most numbers of groups that anyone asks for divide this: 2 to 6, 8, 10, 20, 100.
_FINEST_GROUPS = 600
# Of a wider table, single columns are not watched: among so many, chance would hide any but a gross change.
MOST_WATCHED_COLUMNS = 1000
# Fourth moments and memories come from this many cells of the sample.
_MOMENT_CELLS, _FEWEST_MOMENT_ROWS = 400_000, 1000
_NORMAL_SPREAD_ERROR = 2
# An estimated inflation falls short by about this many times its share of the rows.
_SHORTFALL = 4


@dataclass(frozen=True, eq=False)
class Baseline:
    # Confidences, ascending, and for each of them a limit with 1, 2, … components. NaN where unknown.
    levels: Array
    q_limits: Array
    # What the fitted rows show of T², which dependence and long tails put above its formula. 0 where unknown.
    t2_floors: Array
    # For each component and then each watched column, in its own variances: n times the variance of the mean of
    # n rows, and of their variance. Empty where unknown.
    mean_errors: Array
    spread_errors: Array
    # Of PC1, for _FINEST_GROUPS. Empty unless they are those of all the fitted rows.
    cuts: Array
    # How many times more the number of rows over a limit varies than it would among independent rows.
    alarm_inflation: float = 1

    def covers(self, confidence: float) -> bool:
        return bool(self.levels[0] <= confidence <= self.levels[-1])

    def limits(self, model: Decomposition, count: int, confidence: float) -> Limits:
        t2, q = self.alarm_limits(model, count, confidence)
        return t2 if model.dependence else t2_limit(model, count, True, confidence), q

    def alarm_limits(self, model: Decomposition, count: int, confidence: float) -> Limits:
        """Between levels, the cube root of a limit is nearly linear in the normal quantile."""
        (wanted,), known = normal_quantiles(np.array([confidence])), normal_quantiles(self.levels)
        floor, q_limit = (
            float(np.interp(wanted, known, np.cbrt(limits[:, count - 1]))) ** 3
            for limits in (self.t2_floors, self.q_limits)
        )
        formula = t2_limit(model, count, True, confidence)
        return formula and float(np.fmax(formula, floor)), None if math.isnan(q_limit) else q_limit

    def cut_points(self, n_groups: int) -> Array | None:
        if not len(self.cuts) or _FINEST_GROUPS % n_groups:
            return None
        stride = _FINEST_GROUPS // n_groups
        return self.cuts[stride - 1 :: stride]


def measure_baseline(model: Decomposition, table: Rows, order: RowOrder = AS_THEY_STAND) -> Baseline:
    no_floors, unknown = np.zeros((len(_LEVELS), model.n_components)), np.empty(0)
    if not model.has_rows:
        tails = [model.fractions[kept:] for kept in range(1, model.n_components + 1)]
        limits = np.column_stack([box_quantiles(tail.sum(), 2 * float(tail @ tail), _LEVELS) for tail in tails])
        return Baseline(_LEVELS, limits * model.total_variance, no_floors, unknown, unknown, unknown)

    order = order if model.dependence else AS_THEY_STAND
    sample = reference_sample(model, table, order)
    scores, watched, own = [], [], []
    stride = math.ceil(len(sample) / max(_MOMENT_CELLS // len(model.columns), _FEWEST_MOMENT_ROWS))
    for part in project_sample(model, table, sample):
        scores.append(part.scores[:, 0])
        watched.append(watched_series(part.take(slice(None, None, stride)) if stride > 1 else part))
        own.append(Distances.of(part))
    if needs_refits(model, table):
        new = held_out_distances(model, table, order)
    else:
        new = Distances.joined(own).as_if_new(model)
    q_limits = _limits(new.q, new.weights)
    q_limits[:, len(model.columns) - 1 :] = 0
    is_whole = len(sample) == model.n_rows
    return Baseline(
        _LEVELS,
        q_limits,
        _limits(new.t2, new.weights),
        *_errors(model, np.concatenate(watched)),
        cut_points(np.concatenate(scores), sample.row_weights(), _FINEST_GROUPS) if is_whole else unknown,
        _alarm_inflation(model, new),
    )


def watched_series(rows: Projection) -> Array:
    """The scores and then the watched columns, in the fitted rows' standard deviations."""
    model = rows.model
    scores = rows.scores / np.sqrt(model.spectrum[: rows.n_components])
    if len(model.columns) > MOST_WATCHED_COLUMNS:
        return scores
    return np.hstack([scores, rows.centred * ratio(1, model.columns.spread)])


def _limits(distances: Array, weights: Array) -> Array:
    return np.column_stack([quantiles(column, weights, _LEVELS, HELD_OUT_TAIL) for column in distances.T])


def _errors(model: Decomposition, series: Array) -> tuple[Array, Array]:
    squares = np.square(series)
    spread_errors = np.maximum(ratio(squares.var(axis=0), squares.mean(axis=0) ** 2), _NORMAL_SPREAD_ERROR)
    if not model.dependence:
        return np.ones(series.shape[1]), spread_errors
    return _of_all_rows(model, series), spread_errors * _of_all_rows(model, squares)


def _alarm_inflation(model: Decomposition, new: Distances) -> float:
    if not model.dependence:
        return 1
    distances = np.nan_to_num(np.column_stack([new.t2[:, -1], new.q[:, -1]]))
    are_high = distances > np.quantile(distances, 0.9, axis=0)
    # A short series shows too few long runs to go by them alone.
    return max(float(_of_all_rows(model, are_high.astype(np.float64)).max()), model.mean_inflation)


def _of_all_rows(model: Decomposition, sampled: Array) -> Array:
    """The inflation of each mean. A thinned sample hides a short memory, which the model's own figure stands for."""
    own = mean_inflation(sampled)
    # Each series alone gives a rough figure, and one that is too low, since its own mean has been taken out.
    own = np.maximum(own, np.median(own))
    own *= 1 + _SHORTFALL * own / len(sampled)
    inflation: Array = 1 + (own - 1) * model.n_rows / len(sampled)
    return inflation if len(sampled) == model.n_rows else np.maximum(inflation, model.mean_inflation)
