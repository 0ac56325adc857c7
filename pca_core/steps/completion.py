"""Regularised iterative PCA (Josse and Husson, 2012), its rank chosen by holding out observed cells."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from pca_core.arrays import EPSILON, Array
from pca_core.runtime.rows import sample_positions
from pca_core.runtime.threads import in_parallel
from pca_core.steps.low_rank import BLOCK_CELLS, LARGE_CELLS, Completion

Result = TypeVar("Result")

# The root mean square change of the fills in a step, in standard deviations.
_TOLERANCE = 1e-5
# Of a large table, which is completed in float32 in half the time. Only the fills come from that copy.
_LARGE_TOLERANCE = 1e-4
_TRIAL_TOLERANCE, _TRIAL_STEPS = 2e-3, 30
_DEFAULT_STEPS = 1000
_RANKS = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32, 40, 50)
_TRIAL_CELLS = 200_000
_RUNGS, _FEW_RUNGS = (1, 2, 4, 8, 16), (2, 8)


@dataclass(frozen=True)
class Imputation:
    # The missing ones, as row × width + column.
    cells: Array
    values: Array
    # Which of those lie beyond what their column was seen to hold.
    are_outside: Array
    rank: int
    steps: int
    converged: bool


def impute(table: Array, weights: Array, max_steps: int | None) -> Imputation:
    """Columns are standardised for this whatever the fit's scale, so that units decide no fill."""
    is_large = table.size > LARGE_CELLS
    lowest, highest = _column_ranges(table)
    dtype = np.float32 if is_large else np.float64
    standard, missing, centre, unit = _standardised(table, weights, (lowest, highest), dtype)
    rank, completion = _choose_rank(standard, missing, weights), Completion(standard, missing, weights)
    # Started cold, a spare component can absorb the mean fills and hold them there. So ranks are climbed.
    for lower in _FEW_RUNGS if is_large else _RUNGS:
        if lower < rank:
            completion.run(lower, _TRIAL_TOLERANCE, min(max_steps or _TRIAL_STEPS, 1 if is_large else _TRIAL_STEPS))
    tolerance = _LARGE_TOLERANCE if is_large else _TOLERANCE
    steps, converged = completion.run(rank, tolerance, max_steps or _DEFAULT_STEPS) if rank else (0, True)
    columns = completion.cells % table.shape[1]
    values = completion.fills * unit[columns] + centre[columns]
    are_outside = (values < lowest[columns]) | (values > highest[columns])
    return Imputation(completion.cells, values, are_outside, rank, steps, converged)


def _standardised(
    table: Array, weights: Array, ranges: tuple[Array, Array], dtype: type[np.floating[Any]]
) -> tuple[Array, Array, Array, Array]:
    """With 0 for a gap; the gaps; and the centre and the unit of each column."""
    lowest, highest = ranges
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


def _column_ranges(table: Array) -> tuple[Array, Array]:
    """The lowest and the highest value of each."""
    ends = np.array(_by_blocks(lambda rows: (np.fmin.reduce(table[rows]), np.fmax.reduce(table[rows])), table))
    return np.fmin.reduce(ends[:, 0]), np.fmax.reduce(ends[:, 1])


def _by_blocks(work: Callable[[slice], Result], table: Array) -> list[Result]:
    height = max(BLOCK_CELLS // table.shape[1], 16)
    blocks = [slice(start, start + height) for start in range(0, len(table), height)]
    return in_parallel(work, blocks) if table.size > LARGE_CELLS else list(map(work, blocks))


def _choose_rank(table: Array, missing: Array, weights: Array) -> int:
    rows = sample_positions(len(table), max(300, _TRIAL_CELLS // table.shape[1]))
    columns = sample_positions(table.shape[1], _TRIAL_CELLS // len(rows) + 1)
    table, missing, weights = (
        table[np.ix_(rows, columns)],
        missing[np.ix_(rows, columns)],
        weights[rows],
    )
    folds = np.random.default_rng(0).permutation(table.size).reshape(table.shape) % 10
    trials, held_weights = [], []
    # A small table needs more folds for the same number of held-out cells.
    for fold in range(int(np.clip(10_000 // table.size, 1, 5))):
        held = (folds == fold) & ~missing
        completion = Completion(table.copy(), missing | held, weights)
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
