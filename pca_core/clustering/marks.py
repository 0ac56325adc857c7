"""What sets each cluster apart: the means of some columns in it, against those in all the rows."""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, Matrix, dense, is_sparse, ratio, stored_values, with_values

# A mark is this many of its column's standard deviations from the overall mean, and this many standard errors.
_NOTABLE, _CERTAIN = 0.25, 2
# A mean this small beside the origin that it was summed from is 0.
_ROUNDING = 1e-12


@dataclass
class ClusterSums:
    """Clusters × columns, over the cells that have a value: Σw, Σwx and Σwx², with x from an origin."""

    weights: Array
    sums: Array
    squares: Array
    origin: Array

    @classmethod
    def of(cls, values: Matrix, memberships: Array, origin: Array) -> "ClusterSums":
        """`memberships` is clusters × rows, with each row's weight. Sparse values need an origin of 0."""
        values = values.astype(np.float64) if is_sparse(values) else values - origin
        cells = stored_values(values)
        weights = np.repeat(memberships.sum(axis=1)[:, None], values.shape[1], axis=1)
        if (gaps := ~np.isfinite(cells)).any():
            weights -= dense(memberships @ with_values(values, gaps.astype(np.float64)))
            cells = np.where(gaps, 0, cells)
        return cls(
            weights, memberships @ with_values(values, cells), memberships @ with_values(values, cells**2), origin
        )

    def __add__(self, other: "ClusterSums") -> "ClusterSums":
        return ClusterSums(
            self.weights + other.weights, self.sums + other.sums, self.squares + other.squares, self.origin
        )

    @property
    def means(self) -> Array:
        means = self.origin + ratio(self.sums, self.weights)
        return np.where(np.abs(means) < _ROUNDING * np.abs(self.origin), 0, means)

    @property
    def overall(self) -> Array:
        return np.asarray(self.origin + ratio(self.sums.sum(axis=0), self.weights.sum(axis=0)))

    def strengths(self, sizes: Array) -> Array:
        """How many standard deviations each mean is from the overall one. 0 where that is little, or may be chance."""
        total = self.weights.sum(axis=0)
        mean = ratio(self.sums.sum(axis=0), total)
        sd = np.sqrt(np.maximum(ratio(self.squares.sum(axis=0), total) - mean**2, 0))
        effects = ratio(ratio(self.sums, self.weights) - mean, sd) * (self.weights > 0)
        n_rows, known = sizes.sum(), sizes[:, None] * ratio(self.weights, self.weights.max(axis=1, keepdims=True))
        v_tests = effects * np.sqrt(ratio(known * (n_rows - 1), n_rows - known))
        return np.where((np.abs(effects) >= _NOTABLE) & (np.abs(v_tests) >= _CERTAIN), effects, 0)
