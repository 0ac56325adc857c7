"""Ward's tree of weighted points. SciPy's takes no weights, which masses and k-means centres have."""

import numpy as np

from pca_core.arrays import Array, squared_row_norms
from pca_core.runtime.supervision import checkpoint


class WardTree:
    """Built by following nearest neighbours until two are each other's, which needs no matrix of distances."""

    def __init__(self, points: Array, weights: Array) -> None:
        centres, masses, self._n_points = points.astype(np.float64), weights.astype(np.float64), len(points)
        is_merged, chain, merges = np.zeros(len(points), bool), list[int](), list[tuple[float, int, int]]()
        while len(merges) < len(points) - 1:
            checkpoint("clustering")
            chain = chain or [int(is_merged.argmin())]
            last = chain[-1]
            costs = squared_row_norms(centres - centres[last]) * (masses * masses[last] / (masses + masses[last]))
            costs[is_merged] = costs[last] = np.inf
            nearest = int(costs.argmin())
            if len(chain) < 2 or costs[nearest] < costs[chain[-2]]:
                chain.append(nearest)
                continue
            kept = chain[-2]
            merges.append((float(costs[kept]), kept, last))
            centres[kept] += (centres[last] - centres[kept]) * (masses[last] / (masses[kept] + masses[last]))
            masses[kept] += masses[last]
            is_merged[last] = True
            del chain[-2:]
        self._merges = sorted(merges, key=lambda merge: merge[0])

    def within(self, n_clusters: int) -> float:
        """The weighted sum of squares inside so many clusters."""
        return sum(cost for cost, _, _ in self._merges[: self._n_points - n_clusters])

    def cut(self, n_clusters: int) -> Array:
        """Each point's cluster, from 0."""
        parents = np.arange(self._n_points)
        for _, kept, merged in self._merges[: self._n_points - n_clusters]:
            parents[merged] = kept
        while (parents != parents[parents]).any():
            parents = parents[parents]
        return np.asarray(np.unique(parents, return_inverse=True)[1])
