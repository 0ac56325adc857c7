"""Limits for T² and Q. Fitted rows and new rows need different ones.

A fitted row helped to place the axes, so its residual is smaller than a new row's: on a wide table,
by so much that a limit from fitted residuals flags most new rows.
"""

import math
from statistics import NormalDist

import numpy as np

from pca_core.arrays import Array
from pca_core.decomposition import Decomposition
from pca_core.inference.distances import Distances
from pca_core.inference.distributions import chi_squared_quantile
from pca_core.runtime.rows import Rows

DEFAULT_CONFIDENCE = 0.95
# A percentile itself is used where this many values lie beyond it. The fitted rows' own would flag its share of
# them by construction, so it waits for more.
HELD_OUT_TAIL, _FITTED_TAIL = 10, 100
_FEWEST_VALUES = 3

# For T² and Q. None where the rows are too few.
Limits = tuple[float | None, float | None]


def t2_limit(model: Decomposition, count: int, new_rows: bool, confidence: float = DEFAULT_CONFIDENCE) -> float | None:
    """The F limit for new rows, the Beta limit for fitted ones. None where too few rows define it."""
    from scipy import special

    n = model.effective_rows
    if n is None:
        return float(special.chdtri(count, 1 - confidence))
    if new_rows and n > count:
        limit = count * (n * n - 1) / (n * (n - count)) * special.fdtri(count, n - count, confidence)
    elif not new_rows and n > count + 1:
        limit = (n - 1) ** 2 / n * special.betaincinv(count / 2, (n - count - 1) / 2, confidence)
    else:
        return None
    # Both formulas take λ on divisor n − 1.
    limit *= (model.n_rows - model.ddof) / (model.n_rows - 1)
    return float(limit) if math.isfinite(limit) else None


def fitted_limits(model: Decomposition, table: Rows, count: int, confidence: float = DEFAULT_CONFIDENCE) -> Limits:
    own = Distances.of_sample(model, table)
    (q_limit,) = quantiles(own.q[:, count - 1], own.weights, np.array([confidence]), _FITTED_TAIL)
    return t2_limit(model, count, False, confidence), None if math.isnan(q_limit) else float(q_limit)


def quantiles(values: Array, weights: Array, levels: Array, tail: int) -> Array:
    """Percentiles themselves as far out as `tail` values lie beyond them. Further out, Box's fit carries on."""
    known = ~np.isnan(values)
    values, weights = values[known], weights[known]
    if len(values) < _FEWEST_VALUES:
        return np.full(len(levels), np.nan)
    largest = values.max() or 1
    mean = float(np.average(values / largest, weights=weights))
    variance = (
        float(np.average((values / largest - mean) ** 2, weights=weights)) * (len(values) + 1) / (len(values) - 1)
    )
    furthest = 1 - tail / len(values)
    if furthest < DEFAULT_CONFIDENCE - 1e-12:
        return np.asarray(box_quantiles(mean, variance, levels) * largest)
    anchors = np.minimum(levels, max(furthest, DEFAULT_CONFIDENCE))
    found = np.quantile(values, anchors, weights=weights, method="inverted_cdf")
    further = box_quantiles(mean, variance, levels) - box_quantiles(mean, variance, anchors)
    return np.asarray(found + further * largest)


def box_quantiles(mean: float, variance: float, levels: Array) -> Array:
    """Of g·χ²ₕ with these moments. It holds where Jackson–Mudholkar breaks."""
    if mean <= 0 or variance <= 0:
        return np.full(len(levels), max(mean, 0.0))
    freedom = 2 * mean / variance * mean
    return np.array([mean * chi_squared_quantile(freedom, z) / freedom for z in normal_quantiles(levels)])


def normal_quantiles(levels: Array) -> list[float]:
    return [NormalDist().inv_cdf(level) for level in levels.tolist()]
