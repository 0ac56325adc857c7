"""Groups of equal weight along an axis, such as the quintiles of a wealth index."""

import numpy as np

from pca_core.arrays import Array

# Equal rows may get scores that differ in their last digits, and must not be parted.
_ROUNDING = 1e-10


def cut_points(scores: Array, weights: Array, n_groups: int) -> Array:
    """The lowest score with each share of the weight at or below it; if exactly that share, midway to the next."""
    order = np.argsort(scores)
    scores, reached = scores[order], np.cumsum(weights[order]) / weights.sum()
    shares = np.arange(1, n_groups) / n_groups
    lower, upper = (np.searchsorted(reached[:-1], shares + margin) for margin in (-_ROUNDING, _ROUNDING))
    return np.asarray(scores[lower] / 2 + scores[upper] / 2)


def groups_at(scores: Array, cuts: Array, sd: float) -> Array:
    """From 1. A score on a cut point is in the group below, and NaN stays NaN."""
    groups = np.searchsorted(cuts + _ROUNDING * sd, scores) + 1
    return np.where(np.isnan(scores), np.nan, groups)
