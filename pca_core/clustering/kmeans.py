"""Lloyd's k-means, from given centres."""

import numpy as np

from pca_core.arrays import Array, squared_row_norms
from pca_core.runtime.rows import CACHE_CELLS
from pca_core.runtime.supervision import checkpoint
from pca_core.runtime.threads import CORES, even_ranges, in_parallel

_PARALLEL_ROWS = 50_000


def nearest_centres(points: Array, centres: Array) -> Array:
    halves, height = squared_row_norms(centres) / 2, max(CACHE_CELLS // len(centres), 1)

    def work(span: range) -> list[Array]:
        pieces = (points[start : min(start + height, span.stop)] for start in range(span.start, span.stop, height))
        return [(piece @ centres.T - halves).argmax(axis=1) for piece in pieces]

    spans = even_ranges(len(points), CORES if len(points) > _PARALLEL_ROWS else 1)
    return np.concatenate([piece for part in in_parallel(work, spans) for piece in part])


def centres_of(points: Array, weights: Array, labels: Array) -> tuple[Array, Array]:
    """And their weights. A label that no point has gets no centre."""
    masses = np.bincount(labels, weights)
    sums = np.column_stack([np.bincount(labels, weights * column) for column in points.T])
    return sums[masses > 0] / masses[masses > 0, None], masses[masses > 0]


def k_means(points: Array, weights: Array, centres: Array, most_steps: int) -> Array:
    """The centres once no point changes sides."""
    labels = None
    for _ in range(most_steps):
        checkpoint("clustering")
        previous, labels = labels, nearest_centres(points, centres)
        if previous is not None and np.array_equal(previous, labels):
            break
        centres = centres_of(points, weights, labels)[0]
    return centres


def spread_out(points: Array, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` different points to start from, the far ones favoured (k-means++)."""
    chosen = [int(rng.integers(len(points)))]
    distances = squared_row_norms(points - points[chosen[0]])
    while len(chosen) < count and distances.any():
        reach = np.cumsum(distances)
        chosen.append(int(np.searchsorted(reach, rng.random() * reach[-1], side="right")))
        np.minimum(distances, squared_row_norms(points - points[chosen[-1]]), out=distances)
    return points[chosen]
