"""What chance could have made of some rows. Every shuffle, fold and resample comes from here."""

import math
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array
from pca_core.decomposition import Decomposition
from pca_core.steps.indicators import Indicators

# A resampled block is this many times the inflation long, which keeps about nine tenths of the variance that
# dependence adds; but there must be a few blocks to draw.
_BLOCK_LENGTH, _FEWEST_BLOCKS = 4, 5


@dataclass(frozen=True)
class NullModel:
    """Of `n_rows` that are in their order. Dependent ones are only ever moved together with their neighbours."""

    n_rows: int
    # Among these rows.
    inflation: float = 1
    # Where several columns code one category, each column's variable. They move as one.
    variables: Array | None = None

    @classmethod
    def of(cls, fitted: Decomposition, n_rows: int, columns: Array | slice = slice(None)) -> "NullModel":
        """For a sample from all over the fitted rows. The further apart its rows, the less they depend."""
        variables = fitted.columns.source[columns] if fitted.chain.find(Indicators) else None
        return cls(n_rows, 1 + (fitted.inflation - 1) * min(n_rows / fitted.n_rows, 1), variables)

    @property
    def is_independent(self) -> bool:
        return self.inflation == 1

    @property
    def independent_rows(self) -> float:
        return self.n_rows / self.inflation

    def unlinked(self, by_column: Array, rng: np.random.Generator) -> Array:
        """Each column, a row of this array, cut loose from the others: shuffled, or turned round as a ring."""
        if self.variables is not None:
            own = (by_column[self.variables == variable] for variable in np.unique(self.variables))
            return np.vstack([columns[:, rng.permutation(self.n_rows)] for columns in own])
        if self.is_independent:
            return rng.permuted(by_column, axis=1)
        rings = np.lib.stride_tricks.sliding_window_view(np.hstack([by_column, by_column]), self.n_rows, axis=1)
        return np.asarray(rings[np.arange(len(by_column)), rng.integers(self.n_rows, size=len(by_column))])

    def folds(self, count: int, rng: np.random.Generator) -> Array:
        """Each row's fold."""
        if self.is_independent:
            return rng.permutation(self.n_rows) % count
        return np.arange(self.n_rows) * count // self.n_rows

    def apart_from(self, held: Array) -> Array:
        """Which rows say nothing of the `held` ones, a fold."""
        if self.is_independent:
            return np.asarray(~held)
        margin, places = min(self._block_length // 2, int(held.sum())), np.flatnonzero(held)
        rows = np.arange(self.n_rows)
        return np.asarray((rows < places[0] - margin) | (rows > places[-1] + margin))

    def repeats(self, rng: np.random.Generator) -> Array:
        """How often each row is drawn in one resample: singly, or in blocks that may run round the end."""
        if self.is_independent:
            return np.bincount(rng.integers(self.n_rows, size=self.n_rows), minlength=self.n_rows)
        length = self._block_length
        starts = rng.integers(self.n_rows, size=math.ceil(self.n_rows / length))
        drawn = (starts[:, None] + np.arange(length)).ravel()[: self.n_rows] % self.n_rows
        return np.bincount(drawn, minlength=self.n_rows)

    @property
    def _block_length(self) -> int:
        return max(min(math.ceil(_BLOCK_LENGTH * self.inflation), self.n_rows // _FEWEST_BLOCKS), 1)
