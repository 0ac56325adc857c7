"""Which neighbouring eigenvalues the sample can tell apart, and where structure gives way to noise."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array
from pca_core.model import Model

_PILOT_ROWS, _KURTOSIS_ROWS = 1000, 20_000
# χ² with 2 degrees of freedom, at 5%.
_CRITICAL = -2 * math.log(0.05)
_NEAR_EXACT = 1e-6
# Heavy tails divide the statistic by less than this, so a larger one needs no sample.
_LARGEST_KURTOSIS = 200
# How many times too low the pilot's estimate of the factor may be.
_PILOT_DOUBT = 5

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
    close = ratios > 0.5
    # Sampling costs more than a small fit, so it goes only as far as some verdict could still change.
    factors, reach = np.ones(len(ratios)), np.where(close, _LARGEST_KURTOSIS, 3)
    for n_rows in _PILOT_ROWS, _KURTOSIS_ROWS:
        margins = statistics / (_CRITICAL * factors)
        if not (sample_scores and ((margins > 0.5) & (margins < reach)).any()):
            break
        scores, weights = sample_scores(n_rows)
        factors = np.minimum(_kurtosis_factors(scores, weights), reach * factors)
        if len(scores) >= effective_rows or len(scores) < 0.9 * n_rows:
            break
        reach = np.where(close, _PILOT_DOUBT, 1.5)
    statistics /= factors
    unresolved = statistics < _CRITICAL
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


def stands_above_noise(model: Model) -> Array:
    """Whether each known eigenvalue exceeds what noise would make of the variance that is left.

    This is the Marchenko–Pastur edge: a quick look that costs no pass, not the retention verdict.
    """
    shares = model.spectrum / model.total_variance
    before = np.arange(len(shares))
    columns = np.maximum(model.n_varying - before, 1)
    rows = np.maximum((model.effective_rows or math.inf) - 1 - before, 1)
    left = np.maximum(1 - np.cumsum(shares) + shares, 0)
    return np.asarray(shares > 1.05 * left * (columns**-0.5 + rows**-0.5) ** 2)


def structure_count(model: Model, count: int, strict: bool = True) -> int:
    """How many of the first `count` components look like structure; unless `strict`, even slight structure."""
    above, shares = stands_above_noise(model), model.spectrum / model.total_variance
    if not strict:
        return min(int(np.append(above, False).argmin()), count + 1)
    # Noise is seldom even, and standardising makes it less so. A component must also exceed what
    # uncorrelated columns would give, or come before a sharp drop in the first half of the spectrum.
    width, rows = model.n_varying, (model.effective_rows or math.inf) - 1
    notable = shares > (width**-0.5 + max(rows, 1) ** -0.5) ** 2
    half = min(int(min(width, rows) + 1) // 2, len(shares) - 1)
    before_drop = (shares[:half] > 2 * shares[1 : half + 1]) & (shares[:half] > 0.005)
    if model.options.scale == "standard":
        # Columns that share nothing with the rest each bring an eigenvalue near 1: tied, and then a drop.
        before_drop[[tie for tie in model.ties if tie < half] + list(range(count + 1, half))] = False
    notable[:half] |= before_drop
    found = np.flatnonzero(above & notable)
    return min(int(found[-1]) + 1, count + 1) if len(found) else 0


def _kurtosis_factors(scores: Array, weights: Array) -> Array:
    """E[(u₁² + u₂²)²]/8 for each pair of unit-variance scores: 1 for normal data."""
    shares = weights / weights.sum()
    squares = np.square(scores.T, order="C")
    squares /= np.maximum(squares @ shares, 1e-300)[:, None]
    return np.asarray(np.maximum(np.square(squares[:-1] + squares[1:]) @ shares / 8, 0.5))


def _numbers(marked: Array) -> tuple[int, ...]:
    return tuple(pair for pair, flag in enumerate(marked.tolist(), 1) if flag)
