"""Regularised iterative PCA (Josse and Husson, 2012), its rank chosen by holding out observed cells."""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import EPSILON, Array, ratio
from pca_core.runtime.rows import CACHE_CELLS, sample_positions
from pca_core.runtime.supervision import checkpoint
from pca_core.runtime.threads import CORES, even_ranges, in_parallel
from pca_core.solvers.symmetric import all_eigenpairs

# The root mean square change of the fills in a step, in standard deviations.
_TOLERANCE = 1e-5
# A large table is completed in float32, which halves the time. Only the fills come from that copy.
_LARGE_CELLS, _LARGE_TOLERANCE = 2_000_000, 1e-4
_TRIAL_TOLERANCE, _TRIAL_STEPS = 2e-3, 30
_DEFAULT_STEPS = 1000
_RANKS = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32, 40, 50)
_TRIAL_CELLS = 200_000


@dataclass(frozen=True)
class Imputation:
    # In the row-major order of the missing cells.
    values: Array
    rank: int
    steps: int
    converged: bool


def impute(table: Array, weights: Array, max_steps: int | None) -> Imputation:
    """Columns are standardised for this whatever the fit's scale, so that units decide no fill."""
    lowest, highest = np.nanmin(table, axis=0), np.nanmax(table, axis=0)
    middle, reach = lowest / 2 + highest / 2, highest / 2 - lowest / 2
    reach = np.where(reach > 4 * EPSILON * np.abs(middle), reach, 0)
    standard = np.subtract(table, middle, order="C")
    standard /= np.where(reach > 0, reach, np.inf)
    missing = np.isnan(standard)
    standard[missing] = 0
    observed_weight = weights @ ~missing
    mean = weights @ standard / observed_weight
    standard -= mean
    standard[missing] = 0
    sd = np.sqrt(np.einsum("i,ij,ij->j", weights, standard, standard) / observed_weight)
    standard /= np.where(sd > 0, sd, 1)

    rank, large = _choose_rank(standard, missing, weights), table.size > _LARGE_CELLS
    completion = _Completion(standard.astype(np.float32) if large else standard, missing, weights)
    del standard
    # Started cold, a spare component can absorb the mean fills and hold them there. So ranks are climbed.
    for lower in [lower for lower in (1, 2, 4, 8, 16) if lower < rank]:
        completion.run(lower, _TRIAL_TOLERANCE, min(max_steps or _TRIAL_STEPS, 3 if large else _TRIAL_STEPS))
    tolerance = _LARGE_TOLERANCE if large else _TOLERANCE
    steps, converged = completion.run(rank, tolerance, max_steps or _DEFAULT_STEPS) if rank else (0, True)
    columns = completion.cells % table.shape[1]
    values = (completion.fills * sd[columns] + mean[columns]) * reach[columns] + middle[columns]
    return Imputation(values, rank, steps, converged)


class _Completion:
    """Fills the missing cells of `table` in place. They start at zero, the observed mean."""

    def __init__(self, table: Array, missing: Array, weights: Array) -> None:
        self.table, self.cells = table, np.flatnonzero(missing)
        self.fills = np.zeros(len(self.cells))
        self._rows, self._columns = np.divmod(self.cells, table.shape[1])
        self._shares = weights / weights.sum()
        self._basis = np.empty((table.shape[1], 0))
        height = max(CACHE_CELLS // table.shape[1], 128)
        self._parts = [
            [slice(start, min(start + height, span.stop)) for start in range(span.start, span.stop, height)]
            for span in even_ranges(len(table), CORES if table.size > _LARGE_CELLS else 1)
        ]
        table.ravel()[self.cells] = 0
        self._observed_squares = float(np.einsum("i,ij,ij->", self._shares, table, table))

    def run(self, rank: int, tolerance: float, max_steps: int) -> tuple[int, bool]:
        """Steps are extrapolated in pairs (SQUAREM), since the plain iteration crawls when noise is low."""
        self._widen_basis(rank)
        steps, longest = 0, 4.0
        while steps < max_steps:
            checkpoint("imputing")
            start = self.fills
            self.fills, steps = self._step(start, rank), steps + 1
            change = self.fills - start
            if change @ change <= tolerance**2 * len(change):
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
        width = min(rank + 5, *self.table.shape)
        fresh = np.random.default_rng(rank).standard_normal((self.table.shape[1], width - self._basis.shape[1]))
        self._basis = _orthonormal(np.hstack([self._basis, fresh]))
        for _ in range(2):
            self._step(self.fills, rank)

    def _step(self, fills: Array, rank: int) -> Array:
        """One subspace iteration, then the fills of the shrunken reconstruction."""
        table, shares, basis = self.table, self._shares, self._basis
        table.ravel()[self.cells] = fills
        directions, scores = basis.astype(table.dtype), np.empty((len(table), basis.shape[1]), table.dtype)

        def multiply(blocks: list[slice]) -> Array:
            total = np.zeros((table.shape[1], basis.shape[1] + 1))
            for rows in blocks:
                scores[rows] = table[rows] @ directions
                weighted = np.column_stack([scores[rows], np.ones(rows.stop - rows.start, table.dtype)])
                total += table[rows].T @ (weighted * shares[rows, None].astype(table.dtype))
            return total

        total = np.sum(in_parallel(multiply, self._parts), axis=0)
        mean = total[:, -1]
        image = total[:, :-1] - np.outer(mean, mean @ basis)
        values, rotation = all_eigenpairs(basis.T @ image)
        self._basis = _orthonormal(image)
        trace = self._observed_squares + shares[self._rows] @ fills**2 - mean @ mean
        n_rows, n_columns = table.shape
        # The residual variance on its degrees of freedom, in the units of an eigenvalue.
        freedom = max((n_rows - 1 - rank) * (n_columns - rank), 1) / (n_rows * n_columns)
        noise = max(trace - values[:rank].sum(), 0) / (freedom * min(n_rows - 1, n_columns))
        shrink = np.maximum(1 - ratio(noise, values[:rank]), 0)
        axes = (rotation[:rank].T * shrink) @ (rotation[:rank] @ basis.T)
        constant, axes = mean - mean @ basis @ axes, axes.astype(table.dtype)

        def rebuild(blocks: list[slice]) -> list[Array]:
            edges = [np.searchsorted(self._rows, [rows.start, rows.stop]) for rows in blocks]
            return [
                (scores[rows] @ axes).ravel()[self.cells[first:last] - rows.start * n_columns]
                for rows, (first, last) in zip(blocks, edges, strict=True)
            ]

        pieces = [piece for part in in_parallel(rebuild, self._parts) for piece in part]
        return np.asarray(np.concatenate(pieces) + constant[self._columns])


def _orthonormal(columns: Array) -> Array:
    """LAPACK's QR is slow on a long matrix, and the Gram matrix serves where the columns are well apart."""
    if len(columns) > 2000:
        values, vectors = all_eigenpairs(columns.T @ columns)
        if values[-1] > 1e-10 * values[0]:
            return np.asarray(columns @ (vectors.T / np.sqrt(values)))
    return np.linalg.qr(columns)[0]


def _choose_rank(table: Array, missing: Array, weights: Array) -> int:
    rows = sample_positions(len(table), max(300, _TRIAL_CELLS // table.shape[1]))
    columns = sample_positions(table.shape[1], _TRIAL_CELLS // len(rows) + 1)
    table, missing, weights = table[np.ix_(rows, columns)], missing[np.ix_(rows, columns)], weights[rows]
    folds = np.random.default_rng(0).permutation(table.size).reshape(table.shape) % 10
    trials, held_weights = [], []
    # A small table needs more folds for the same number of held-out cells.
    for fold in range(int(np.clip(10_000 // table.size, 1, 5))):
        held = (folds == fold) & ~missing
        completion = _Completion(table.copy(), missing | held, weights)
        trials.append((completion, held.ravel()[completion.cells], table[held]))
        held_weights.append(weights[np.nonzero(held)[0]] / weights.mean())
    cell_weights = np.concatenate(held_weights)
    best_rank, best, misses = 0, cell_weights * np.concatenate([truth**2 for _, _, truth in trials]), 0
    for rank in _RANKS:
        if rank >= min(len(table) - 1, table.shape[1]) or misses == 3 or not len(best):
            break
        for completion, _, _ in trials:
            completion.run(rank, _TRIAL_TOLERANCE, _TRIAL_STEPS)
        errors = cell_weights * np.concatenate([(done.fills[held] - truth) ** 2 for done, held, truth in trials])
        gain = best - errors
        # A higher rank must win by more than its standard error, or noise would be fed back as structure.
        if gain.mean() > max(gain.std() / np.sqrt(len(gain)), 0.005 * best.mean(), 1e-8):
            best_rank, best, misses = rank, errors, 0
        else:
            misses += 1
    return best_rank
