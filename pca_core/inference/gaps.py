"""Which neighbouring eigenvalues the sample can tell apart."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array
from pca_core.decomposing import Solved
from pca_core.decomposition import Decomposition
from pca_core.inference.contingency import gap_statistics
from pca_core.projection import project_sample
from pca_core.runtime.rows import Rows

_FEWEST_ROWS, _PILOT_ROWS, _KURTOSIS_ROWS = 200, 1000, 20_000
_SAMPLE_CELLS = 2**20
# Where one eigenvalue is over twice the next and the test still fails, the fault is the number of rows.
_CLOSE_RATIO = 0.5
# χ² with 2 degrees of freedom, at 5%.
_CRITICAL = -2 * math.log(0.05)
_NEAR_EXACT = 1e-6
# Heavy tails divide the statistic by less than this, so a larger one needs no sample.
_LARGEST_KURTOSIS, _LARGEST_KURTOSIS_IF_APART = 200, 3
# How many times too low the pilot's estimate of the factor may be.
_PILOT_DOUBT, _PILOT_DOUBT_IF_APART = 5, 1.5
# The factor of scores that take two values, which is the least there is.
_SMALLEST_KURTOSIS = 0.5

# The scores and weights of at most this many rows.
SampleScores = Callable[[int], tuple[Array, Array]]


@dataclass(frozen=True)
class Gaps:
    """Each number j, from 1, stands for the pair j and j + 1."""

    ties: tuple[int, ...]
    # One is at least twice the other, and still the test cannot separate them.
    too_few_rows: tuple[int, ...]


def judge_gaps(values: Array, effective_rows: float | None, sample_scores: SampleScores | None) -> Gaps:
    """Anderson's test, (n − 1)·ln(((λ₁+λ₂)/2)²/(λ₁λ₂)), divided by the pair's kurtosis factor."""
    ratios = values[1:] / values[:-1]
    if effective_rows is None:
        return Gaps(_numbers(ratios > 1 - _NEAR_EXACT), ())
    statistics = (effective_rows - 1) * np.log((1 + ratios) ** 2 / (4 * ratios))
    close = ratios > _CLOSE_RATIO
    # Sampling costs more than a small fit, so it goes only as far as some result could still change.
    factors, reach = np.ones(len(ratios)), np.where(close, _LARGEST_KURTOSIS, _LARGEST_KURTOSIS_IF_APART)
    for n_rows in _PILOT_ROWS, _KURTOSIS_ROWS:
        margins = statistics / (_CRITICAL * factors)
        if not (sample_scores and ((margins > _SMALLEST_KURTOSIS) & (margins < reach)).any()):
            break
        scores, weights = sample_scores(n_rows)
        factors = np.minimum(_kurtosis_factors(scores, weights), reach * factors)
        if len(scores) >= effective_rows or len(scores) < 0.9 * n_rows:
            break
        reach = np.where(close, _PILOT_DOUBT, _PILOT_DOUBT_IF_APART)
    statistics /= factors
    unresolved = statistics < _CRITICAL
    return Gaps(_numbers(unresolved & close), _numbers(unresolved & ~close))


def gaps_of(fitted: Decomposition, values: Array, sample_scores: SampleScores | None = None) -> Gaps:
    """Among these of its eigenvalues."""
    if not (fitted.counts and (total := fitted.independent_rows)):
        return judge_gaps(values, fitted.independent_rows, sample_scores)
    unresolved, close = gap_statistics(values, total) < _CRITICAL, values[1:] > _CLOSE_RATIO * values[:-1]
    return Gaps(_numbers(unresolved & close), _numbers(unresolved & ~close))


def tied_groups(ties: Sequence[int]) -> list[list[int]]:
    """Ties 2, 3 and 6 make the groups [2, 3, 4] and [6, 7]."""
    groups: list[list[int]] = []
    for tie in ties:
        if groups and groups[-1][-1] == tie:
            groups[-1].append(tie + 1)
        else:
            groups.append([tie, tie + 1])
    return groups


def sample_scores(solved: Solved, table: Rows, most: int) -> tuple[Array, Array]:
    """The scores and weights of at most this many fitted rows."""
    fitted = solved.with_next
    if solved.row_vectors is not None:
        return solved.row_vectors[: fitted.n_components].T, np.ones(fitted.n_rows)
    row_cells = max(table.shape.stored_cells / table.shape.n_rows, 1)
    sample = fitted.chain.over(table).sample(min(max(int(_SAMPLE_CELLS // row_cells), _FEWEST_ROWS), most))
    return np.concatenate([part.scores for part in project_sample(fitted, table, sample)]), sample.row_weights()


def _kurtosis_factors(scores: Array, weights: Array) -> Array:
    """E[(u₁² + u₂²)²]/8 for each pair of unit-variance scores: 1 for normal data."""
    shares = weights / weights.sum()
    squares = np.square(scores.T, order="C")
    squares /= np.maximum(squares @ shares, 1e-300)[:, None]
    return np.asarray(np.maximum(np.square(squares[:-1] + squares[1:]) @ shares / 8, _SMALLEST_KURTOSIS))


def _numbers(marked: Array) -> tuple[int, ...]:
    return tuple(pair for pair, flag in enumerate(marked.tolist(), 1) if flag)
