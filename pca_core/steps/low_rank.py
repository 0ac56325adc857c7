"""The iteration behind imputation: fill the gaps from a shrunken reconstruction of some rank, and fit again."""

import functools
import operator
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.runtime.rows import CACHE_CELLS
from pca_core.runtime.supervision import checkpoint
from pca_core.runtime.threads import CORES, even_ranges, in_parallel
from pca_core.solvers.symmetric import all_eigenpairs

LARGE_CELLS, BLOCK_CELLS = 2_000_000, 4 * CACHE_CELLS
# A large table's fills need not settle to less than this share of the noise, which is how far they may be off.
_SHARE_OF_THE_NOISE = 0.004
# A table at most so many times as wide as the basis is multiplied by itself.
_NARROW = 2
# So few blocks' products may be summed in float32.
_FEW_BLOCKS = 8
# A shorter block does not repay its product.
_SHORTEST_BLOCK = 128
# Vectors beyond the rank make the leading ones converge sooner.
_SPARE_VECTORS = 5


@dataclass(frozen=True)
class _Product:
    """The centred table times the basis. Within that span it is (scores − centre) @ directions.T."""

    # None where they would be the table @ directions.
    scores: Array | None
    centre: Array
    directions: Array
    mean: Array
    # The covariance matrix of the short side, times the basis.
    image: Array


class Completion:
    """Fills the missing cells of `table` in place. They start at zero, the observed mean."""

    def __init__(self, table: Array, missing: Array, weights: Array) -> None:
        self.table, self.cells = table, np.flatnonzero(missing)
        self.fills = np.zeros(len(self.cells))
        self._rows, self._columns = np.divmod(self.cells, table.shape[1])
        self._shares = weights / weights.sum()
        # The basis lies along the short side, where keeping it orthonormal costs next to nothing.
        self._basis = np.empty((min(table.shape), 0))
        table.ravel()[self.cells] = 0
        self._observed_squares = float(self._shares @ np.einsum("ij,ij->i", table, table))
        self._is_large, self._is_weighted, self._noise_sd = table.size > LARGE_CELLS, bool(np.ptp(weights)), 0.0
        self._own_shares, self._cell_shares = self._shares.astype(table.dtype), self._shares[self._rows]

    def run(self, rank: int, tolerance: float, max_steps: int) -> tuple[int, bool]:
        """Steps are extrapolated in pairs (SQUAREM), since the plain iteration crawls when noise is low."""
        self._widen_basis(rank)
        steps, longest = 0, 4.0
        while steps < max_steps:
            checkpoint("imputing")
            start = self.fills
            self.fills, steps = self._step(start, rank), steps + 1
            change = self.fills - start
            settled = max(tolerance, _SHARE_OF_THE_NOISE * self._noise_sd) if self._is_large else tolerance
            if change @ change <= settled**2 * len(change):
                return steps, True
            if steps + 2 <= max_steps:
                bend = self._step(self.fills, rank) - self.fills - change
                stride = float(np.clip(np.sqrt(ratio(change @ change, bend @ bend)), 1, longest))
                longest = min(2 * longest, 64) if stride == longest else longest
                self.fills, steps = (
                    self._step(start + 2 * stride * change + stride**2 * bend, rank),
                    steps + 2,
                )
        return steps, False

    def _widen_basis(self, rank: int) -> None:
        side, width = self._basis.shape
        fresh = np.random.default_rng(rank).standard_normal((side, min(rank + _SPARE_VECTORS, side) - width))
        self._basis = np.linalg.qr(np.hstack([self._basis, fresh])).Q
        for _ in range(1 if self._is_large else 2):
            self._step(self.fills, rank)

    def _step(self, fills: Array, rank: int) -> Array:
        """One subspace iteration, then the fills of the shrunken reconstruction."""
        n_rows, n_columns = self.table.shape
        self.table.ravel()[self.cells] = fills
        found = self._multiply_wide() if n_rows < n_columns else self._multiply_tall()
        values, rotation = all_eigenpairs(self._basis.T @ found.image)
        self._basis = np.linalg.qr(found.image).Q
        trace = self._observed_squares + self._cell_shares @ fills**2 - found.mean @ found.mean
        # The residual variance on its degrees of freedom, in the units of an eigenvalue.
        freedom = max((n_rows - 1 - rank) * (n_columns - rank), 1) / (n_rows * n_columns)
        noise = max(trace - values[:rank].sum(), 0) / (freedom * min(n_rows - 1, n_columns))
        self._noise_sd = float(np.sqrt(noise * min((n_rows - 1) / n_columns, 1)))
        shrink = np.maximum(1 - ratio(noise, values[:rank]), 0)
        return self._rebuilt(found, (rotation[:rank].T * shrink) @ rotation[:rank])

    def _multiply_tall(self) -> _Product:
        table, shares, basis = self.table, self._own_shares, self._basis
        directions = basis.astype(table.dtype)
        is_narrow = table.shape[1] <= _NARROW * basis.shape[1]
        scores = table if is_narrow else np.empty((len(table), basis.shape[1]), table.dtype)

        def multiply(blocks: list[slice]) -> Array:
            total = np.zeros((scores.shape[1] + 1, table.shape[1]), table.dtype if len(blocks) < _FEW_BLOCKS else float)
            for rows in blocks:
                if not is_narrow:
                    np.matmul(table[rows], directions, out=scores[rows])
                if self._is_weighted:
                    total[:-1] += (scores[rows] * shares[rows, None]).T @ table[rows]
                else:
                    total[:-1] += scores[rows].T @ table[rows] * shares[0]
                total[-1] += shares[rows] @ table[rows]
            return total

        total = functools.reduce(operator.iadd, in_parallel(multiply, self._blocks(0))).astype(np.float64, copy=False)
        mean, image = total[-1], total[:-1].T @ basis if is_narrow else total[:-1].T
        centre = mean @ basis
        return _Product(None if is_narrow else scores, centre, directions, mean, image - centre * mean[:, None])

    def _multiply_wide(self) -> _Product:
        """The basis holds scores, weighted. Centring those centres the table."""
        table, roots = self.table, np.sqrt(self._shares)[:, None]
        scores = self._basis / roots
        scores -= self._shares @ scores
        # The last row gives the columns' means.
        weighted = np.vstack([scores.T * self._shares, self._shares]).astype(table.dtype)
        products = np.empty((table.shape[1], len(weighted)), table.dtype)

        def multiply(slabs: list[slice]) -> Array:
            total = np.zeros(scores.shape)
            for columns in slabs:
                np.matmul(table[:, columns].T, weighted.T, out=products[columns])
                total += table[:, columns] @ products[columns, :-1]
            return total

        total = functools.reduce(operator.iadd, in_parallel(multiply, self._blocks(1)))
        image, mean = (total - self._shares @ total) * roots, products[:, -1].astype(np.float64)
        return _Product(scores.astype(table.dtype), np.zeros(scores.shape[1]), products[:, :-1], mean, image)

    def _rebuilt(self, found: _Product, blend: Array) -> Array:
        """At the gaps. `blend` shrinks each component within the basis."""
        table, blend = self.table, blend.astype(self.table.dtype)
        constant = found.mean - found.directions @ (found.centre @ blend).astype(table.dtype)
        if found.scores is None:
            scores, axes = table, found.directions @ blend @ found.directions.T
        elif len(found.scores) < len(found.directions):
            scores, axes = found.scores @ blend, found.directions.T
        else:
            scores, axes = found.scores, blend @ found.directions.T
        fills = np.empty(len(self.cells))

        def rebuild(blocks: list[slice]) -> None:
            for rows in blocks:
                own = slice(*np.searchsorted(self._rows, [rows.start, rows.stop]))
                rebuilt = (scores[rows] @ axes).ravel()[self.cells[own] - rows.start * table.shape[1]]
                np.add(rebuilt, constant[self._columns[own]], out=fills[own])

        in_parallel(rebuild, self._blocks(0))
        return fills

    def _blocks(self, axis: int) -> list[list[slice]]:
        """Of rows or of columns, for each core."""
        size = max(BLOCK_CELLS // self.table.shape[1 - axis], _SHORTEST_BLOCK)
        return [
            [slice(start, min(start + size, span.stop)) for start in range(span.start, span.stop, size)]
            for span in even_ranges(self.table.shape[axis], CORES if self._is_large else 1)
        ]
