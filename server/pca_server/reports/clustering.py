"""The fitted rows in clusters, as pca_cluster reports them and pca_plot draws them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array
from pca_core.clustering.partition import Partition, partition
from pca_core.runtime.supervision import claim
from pca_server.analysis import Analysis, Projected


@dataclass(frozen=True)
class Clustering:
    found: Partition
    scores: Array
    positions: Array

    @classmethod
    def of(cls, analysis: Analysis, numbers: Sequence[int], n_clusters: int | None) -> "Clustering":
        """On the components with these numbers."""
        analysis.require_rows("clusters")
        claim(
            analysis.model.n_rows * (32 * len(numbers) + 64),
            "Clustering this many rows",
            "Use fewer components, or rows",
        )

        def work(part: Projected) -> tuple[Array, Array, Array]:
            block = part.rows.block
            return part.rows.scores[:, np.array(numbers) - 1], block.row_weights(), block.row_positions()

        scores, weights, positions = map(np.concatenate, zip(*analysis.map_fitted(work), strict=True))
        return cls(partition(scores, weights, n_clusters), scores, positions)

    def labels_of(self, part: Projected) -> Array:
        """From 1."""
        return np.asarray(self.found.labels[np.searchsorted(self.positions, part.rows.block.row_positions())] + 1)
