"""Ward's tree of the scores, cut and then consolidated by k-means."""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, squared_row_norms
from pca_core.clustering.kmeans import centres_of, k_means, nearest_centres, spread_out
from pca_core.clustering.valleys import are_groups
from pca_core.clustering.ward import WardTree
from pca_core.errors import PcaError
from pca_core.runtime.rows import sample_positions

# A tree costs the square of its leaves. Of more rows than this, the leaves are the centres of a k-means.
_MOST_ROWS_AS_LEAVES, _CENTRES_AS_LEAVES, _LEAF_STEPS = 2000, 200, 5
# The number of clusters is chosen on this many rows, or cells.
_SAMPLE_ROWS, _SAMPLE_CELLS = 20_000, 400_000
_MOST_CHOSEN = 10
# One cloud is cut in three at least: two halves would only repeat the first axis.
_FEWEST_CUTS = 3
# Consolidation takes up to this many steps, and this many cells in all.
_MOST_STEPS, _CONSOLIDATED_CELLS = 100, 10**8


@dataclass(frozen=True)
class Partition:
    # Each row's cluster, from 0. They are numbered along the first axis.
    labels: Array
    centres: Array
    # Whether the rows thin out between every two clusters.
    distinct: bool
    # How many such groups there are, if that is known to be another number.
    n_groups: int | None
    # Of the variance of the scores.
    between_share: float


def partition(points: Array, weights: Array, n_clusters: int | None = None) -> Partition:
    unit = float(np.abs(points).max())
    points = points / unit
    picks = sample_positions(
        len(points), max(min(_SAMPLE_ROWS, _SAMPLE_CELLS // points.shape[1]), _MOST_ROWS_AS_LEAVES)
    )
    sample, sample_weights = points[picks], weights[picks]
    leaves, masses = _leaves(sample, sample_weights, n_clusters or 0)
    if len(leaves) < (n_clusters or 2):
        raise PcaError(
            "invalid_argument", f"n_clusters is {n_clusters}, and only {len(leaves):,} rows differ. Ask for fewer."
        )
    tree = WardTree(leaves, masses)

    def consolidated(count: int) -> Array:
        return k_means(sample, sample_weights, centres_of(leaves, masses, tree.cut(count))[0], _steps(sample) // 4)

    most = min(_MOST_CHOSEN, len(leaves), max(len(sample) // 2, 2))
    groups = (
        centres
        for centres in map(consolidated, range(most, 1, -1))
        if are_groups(sample, nearest_centres(sample, centres))
    )
    found = next(groups, None)
    n_groups = None if found is None else len(found)
    count = n_clusters or n_groups or _sharpest_cut(tree, most)
    start = found if found is not None and count == n_groups else consolidated(count)

    labels = nearest_centres(points, k_means(points, weights, start, _steps(points)))
    labels = np.cumsum(np.bincount(labels) > 0)[labels] - 1
    centres, sizes = centres_of(points, weights, labels)
    order = np.argsort(centres[:, 0], kind="stable")
    between = float(sizes @ squared_row_norms(centres) / (weights @ squared_row_norms(points)))
    distinct = count == n_groups or (n_clusters is not None and are_groups(sample, labels[picks]))
    return Partition(
        np.argsort(order)[labels],
        centres[order] * unit,
        distinct,
        None if count == n_groups else n_groups,
        min(between, 1),
    )


def _leaves(points: Array, weights: Array, fewest: int) -> tuple[Array, Array]:
    """Equal rows are one leaf."""
    if len(points) <= _MOST_ROWS_AS_LEAVES:
        return centres_of(points, weights, np.unique(points.round(12), axis=0, return_inverse=True)[1].ravel())
    start = spread_out(points.round(12), max(_CENTRES_AS_LEAVES, 2 * fewest), np.random.default_rng(0))
    return centres_of(points, weights, nearest_centres(points, k_means(points, weights, start, _LEAF_STEPS)))


def _steps(points: Array) -> int:
    return int(np.clip(_CONSOLIDATED_CELLS // points.size, 4, _MOST_STEPS))


def _sharpest_cut(tree: WardTree, most: int) -> int:
    """The number whose last split takes away the largest share of what was inside the clusters, as HCPC has it."""
    counts = range(min(_FEWEST_CUTS, most), most + 1)
    return min(counts, key=lambda count: tree.within(count) / (tree.within(count - 1) or 1))
