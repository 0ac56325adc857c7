"""Whether clusters are groups: between any two, the rows must thin out.

k-means cuts any cloud, and no measure of tightness tells such cuts from groups, since a long or flat cloud
scores well on all of them. But a single cloud is nowhere thinner between two parts than in both of them.
"""

import itertools

import numpy as np

from pca_core.arrays import Array
from pca_core.tolerances import SINGLE_EPSILON

# Of a valley this empty in an even cloud. It is low because k-means has chosen the emptiest place to cut.
_LEVEL = 0.01
# With rows enough any ripple is certain, so a valley must also be this much thinner than either side.
_DEEP_ENOUGH = 0.65
# In its own standard deviations: a cluster's peak reaches this far, and the open ground begins here.
_PEAK, _FOOT = 1.2, 2.0
# Fewer rows than this, or a smaller share, are no group. They may stand beside groups as outliers, if they lie
# this many typical radii from all of them.
_FEWEST_ROWS, _SMALLEST_SHARE, _OUTLYING = 3, 0.005, 4
_BORROWED_ROWS = 10


def are_groups(points: Array, labels: Array) -> bool:
    sizes = np.bincount(labels)
    is_small = sizes < max(_FEWEST_ROWS, _SMALLEST_SHARE * len(labels))
    clusters = [points[labels == label] for label in np.flatnonzero(~is_small)]
    if len(clusters) < 2:
        return False
    centres = np.array([cluster.mean(axis=0) for cluster in clusters])
    residuals = np.vstack([cluster - centre for cluster, centre in zip(clusters, centres, strict=True)])
    within = residuals.T @ residuals / (len(residuals) - len(clusters))
    strays = points[is_small[labels]]
    if (np.square(strays[:, None] - centres).sum(axis=2) < _OUTLYING**2 * within.trace()).any():
        return False
    return all(_have_a_valley(first, second, within) for first, second in itertools.combinations(clusters, 2))


def _have_a_valley(first: Array, second: Array, within: Array) -> bool:
    """Along the line from one centre, at 0, to the other, at 1."""
    from scipy.special import bdtr

    start, line = first.mean(axis=0), second.mean(axis=0) - first.mean(axis=0)
    line /= line @ line
    sides = [(cluster - start) @ line for cluster in (first, second)]
    # A few rows may lie close together by chance, so a small cluster is taken to be about as wide as the others.
    pooled = max(float(line @ within @ line), SINGLE_EPSILON**2)
    variances = [
        (len(side) * side.var() + _BORROWED_ROWS * pooled) / (len(side) - 1 + _BORROWED_ROWS) for side in sides
    ]
    places, spreads = np.concatenate(sides), np.sqrt(variances)
    # The valley lies nearer the tighter cluster, and is all the open ground if there is more than a little.
    middle = spreads[0] / spreads.sum()
    low, high = (
        min(middle - spreads.min() / 2, _FOOT * spreads[0]),
        max(middle + spreads.min() / 2, 1 - _FOOT * spreads[1]),
    )
    in_valley = np.count_nonzero((places > low) & (places < high))
    for centre, spread in enumerate(spreads.tolist()):
        on_peak, widths = (
            np.count_nonzero(np.abs(places - centre) <= _PEAK * spread),
            (high - low) / (2 * _PEAK * spread),
        )
        if (
            in_valley > _DEEP_ENOUGH * widths * on_peak
            or bdtr(in_valley, in_valley + on_peak, widths / (1 + widths)) > _LEVEL
        ):
            return False
    return True
