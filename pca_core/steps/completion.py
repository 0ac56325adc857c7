"""Regularised iterative PCA (Josse and Husson, 2012), its rank chosen by holding out observed cells."""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from pca_core.arrays import EPSILON, Array, ratio
from pca_core.runtime.rows import CACHE_CELLS, sample_positions
from pca_core.runtime.supervision import checkpoint
from pca_core.runtime.threads import CORES, even_ranges, in_parallel
from pca_core.solvers.symmetric import all_eigenpairs

Result = TypeVar("Result")

# The root mean square change of the fills in a step, in standard deviations.
_TOLERANCE = 1e-5
# A large table is completed in float32, which halves the time. Only the fills come from that copy.
_LARGE_CELLS, _LARGE_TOLERANCE = 2_000_000, 1e-4
_TRIAL_TOLERANCE, _TRIAL_STEPS = 2e-3, 30
_DEFAULT_STEPS = 1000
_RANKS = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32, 40, 50)
_TRIAL_CELLS = 200_000
_RUNGS, _FEW_RUNGS = (1, 2, 4, 8, 16), (2, 8)
# Nor need a large table's fills settle to less than this share of the noise, which is how far they may be off.
_SHARE_OF_THE_NOISE = 0.004
_BLOCK_CELLS, _NARROW = 4 * CACHE_CELLS, 2
# So few blocks' products may be summed in float32.
_FEW_BLOCKS = 8


@dataclass(frozen=True)
class Imputation:
    # The missing ones, as row × width + column.
    cells: Array
    values: Array
    rank: int
    steps: int
    converged: bool


def impute(table: Array, weights: Array, max_steps: int | None) -> Imputation:
    """Columns are standardised for this whatever the fit's scale, so that units decide no fill."""
    is_large = table.size > _LARGE_CELLS
    standard, missing, centre, unit = _standardised(table, weights, np.float32 if is_large else np.float64)
    rank, completion = _choose_rank(standard, missing, weights), _Completion(standard, missing, weights)
    # Started cold, a spare component can absorb the mean fills and hold them there. So ranks are climbed.
    for lower in _FEW_RUNGS if is_large else _RUNGS:
        if lower < rank:
            completion.run(lower, _TRIAL_TOLERANCE, min(max_steps or _TRIAL_STEPS, 1 if is_large else _TRIAL_STEPS))
    tolerance = _LARGE_TOLERANCE if is_large else _TOLERANCE
    steps, converged = completion.run(rank, tolerance, max_steps or _DEFAULT_STEPS) if rank else (0, True)
    columns = completion.cells % table.shape[1]
    return Imputation(completion.cells, completion.fills * unit[columns] + centre[columns], rank, steps, converged)


def _standardised(table: Array, weights: Array, dtype: type[np.floating[Any]]) -> tuple[Array, Array, Array, Array]:
    """With 0 for a gap; the gaps; and the centre and the unit of each column."""
    lowest, highest = column_ranges(table)
    middle, reach = lowest / 2 + highest / 2, highest / 2 - lowest / 2
    reach = np.where(reach > 4 * EPSILON * np.abs(middle), reach, 0)
    divisor = np.where(reach > 0, reach, np.inf)
    standard: Array = np.empty(table.shape, dtype)
    missing = np.empty(table.shape, bool)

    def scaled(rows: slice) -> Array:
        np.isnan(table[rows], out=missing[rows])
        return np.asarray((table[rows] - middle) / divisor)

    def sums(rows: slice) -> Array:
        values = scaled(rows)
        values[missing[rows]] = 0
        return np.array([weights[rows] @ ~missing[rows], weights[rows] @ values, weights[rows] @ values**2])

    observed, total, squares = np.sum(_by_blocks(sums, table), axis=0)
    mean = total / observed
    sd = np.sqrt(np.maximum(squares / observed - mean**2, 0))

    def write(rows: slice) -> None:
        standard[rows] = (scaled(rows) - mean) / np.where(sd > 0, sd, 1)
        standard[rows][missing[rows]] = 0

    _by_blocks(write, table)
    return standard, missing, middle + mean * reach, sd * reach


def column_ranges(table: Array) -> tuple[Array, Array]:
    """The lowest and the highest value of each."""
    ends = np.array(_by_blocks(lambda rows: (np.fmin.reduce(table[rows]), np.fmax.reduce(table[rows])), table))
    return np.fmin.reduce(ends[:, 0]), np.fmax.reduce(ends[:, 1])


def _by_blocks(work: Callable[[slice], Result], table: Array) -> list[Result]:
    height = max(_BLOCK_CELLS // table.shape[1], 16)
    blocks = [slice(start, start + height) for start in range(0, len(table), height)]
    return in_parallel(work, blocks) if table.size > _LARGE_CELLS else list(map(work, blocks))


class _Completion:
    """Fills the missing cells of `table` in place. They start at zero, the observed mean."""

    def __init__(self, table: Array, missing: Array, weights: Array) -> None:
        self.table, self.cells = table, np.flatnonzero(missing)
        self.fills = np.zeros(len(self.cells))
        self._rows, self._columns = np.divmod(self.cells, table.shape[1])
        self._shares = weights / weights.sum()
        self._basis = np.empty((table.shape[1], 0))
        height = max(_BLOCK_CELLS // table.shape[1], 128)
        self._parts = [
            [slice(start, min(start + height, span.stop)) for start in range(span.start, span.stop, height)]
            for span in even_ranges(len(table), CORES if table.size > _LARGE_CELLS else 1)
        ]
        table.ravel()[self.cells] = 0
        self._observed_squares = float(self._shares @ np.einsum("ij,ij->i", table, table))
        self._is_large, self._is_weighted, self._noise_sd = table.size > _LARGE_CELLS, bool(np.ptp(weights)), 0.0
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
        width = min(rank + 5, *self.table.shape)
        fresh = np.random.default_rng(rank).standard_normal((self.table.shape[1], width - self._basis.shape[1]))
        self._basis = _orthonormal(np.hstack([self._basis, fresh]))
        for _ in range(1 if self._is_large else 2):
            self._step(self.fills, rank)

    def _step(self, fills: Array, rank: int) -> Array:
        """One subspace iteration, then the fills of the shrunken reconstruction."""
        table, shares, basis = self.table, self._own_shares, self._basis
        table.ravel()[self.cells] = fills
        directions = basis.astype(table.dtype)
        # Where the basis is nearly as wide as the table, its own columns are the cheaper scores.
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

        total = functools.reduce(operator.iadd, in_parallel(multiply, self._parts)).astype(np.float64, copy=False)
        mean, image = total[-1], total[:-1].T @ basis if is_narrow else total[:-1].T
        image -= (centre := mean @ basis) * mean[:, None]
        values, rotation = all_eigenpairs(basis.T @ image)
        self._basis = _orthonormal(image)
        trace = self._observed_squares + self._cell_shares @ fills**2 - mean @ mean
        n_rows, n_columns = table.shape
        # The residual variance on its degrees of freedom, in the units of an eigenvalue.
        freedom = max((n_rows - 1 - rank) * (n_columns - rank), 1) / (n_rows * n_columns)
        noise = max(trace - values[:rank].sum(), 0) / (freedom * min(n_rows - 1, n_columns))
        self._noise_sd = float(np.sqrt(noise * min((n_rows - 1) / n_columns, 1)))
        shrink = np.maximum(1 - ratio(noise, values[:rank]), 0)
        axes = ((rotation[:rank].T * shrink) @ rotation[:rank]).astype(table.dtype) @ directions.T
        constant = mean - centre @ axes
        axes = directions @ axes if is_narrow else axes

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
    table, missing, weights = (
        table[np.ix_(rows, columns)].astype(np.float64),
        missing[np.ix_(rows, columns)],
        weights[rows],
    )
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
