"""The rows with the largest values in each column of a table that arrives in blocks."""

import numpy as np

from pca_core.arrays import Array


class Extremes:
    """`values` and `positions` have up to `most` rows, largest first."""

    def __init__(self, most: int, width: int) -> None:
        self._most = most
        self.values, self.positions = np.empty((0, width)), np.empty((0, width), np.intp)

    def observe(self, values: Array, positions: Array) -> None:
        if len(self.values) == self._most:
            contenders = np.flatnonzero((values > self.values[-1]).any(axis=1))
            values, positions = values[contenders], positions[contenders]
        self._keep(values, np.broadcast_to(positions[:, None], values.shape))

    def merge(self, other: "Extremes") -> "Extremes":
        self._keep(other.values, other.positions)
        return self

    def _keep(self, values: Array, positions: Array) -> None:
        values, positions = np.concatenate([self.values, values]), np.concatenate([self.positions, positions])
        order = np.argsort(-values, axis=0, kind="stable")[: self._most]
        self.values, self.positions = (
            np.take_along_axis(values, order, 0),
            np.take_along_axis(positions, order, 0),
        )
