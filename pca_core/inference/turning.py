"""How far each axis would turn towards each other one in another sample, without any refit.

A row pulls axis j towards axis i by tᵢtⱼ. Where the columns are divided by their own standard
deviations it also moves those, which takes back ½(λᵢ + λⱼ) Σₖ vᵢₖvⱼₖzₖ². The squared turn is about
var(pull) / (n (λᵢ − λⱼ)²). It is summed here as the turns that leaving out each row would cause,
which is the same for ordinary rows and also sees an axis that one row makes.
"""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, ratio, squared_row_norms
from pca_core.decomposition import Decomposition
from pca_core.inference.witnesses import Witnesses
from pca_core.lazy import lazy
from pca_core.projection import Projection
from pca_core.solvers.symmetric import all_eigenpairs

# Axes up to this one are followed row by row. Later ones enter through each row's residual.
FOLLOWED_AXES = 24
# The axes beyond the cut are found from the witnesses where that takes a few milliseconds.
_LARGEST_SIDE, _MOST_CELLS = 300, 1_000_000
# An unknown tail of the spectrum is modelled by at most this many values.
_LONGEST_TAIL = 10_000
# Relative to the first, a gap below this is no gap.
_NO_GAP = 1e-14


@dataclass(frozen=True)
class Turning:
    # Fractions of the total variance: every one that is not zero, estimated where the solver stopped.
    spectrum: Array
    # The mean squared turn, in radians, of each followed axis towards every axis.
    squared_turns: Array
    # For each followed axis, E[q²] of what is left from it on, over what normal rows would give.
    kurtosis: Array
    # For each axis that was followed row by row, the gap to the next in its standard errors.
    gap_margins: Array


def estimate_turning(fitted: Decomposition, witnesses: Witnesses) -> Turning:
    spectrum = whole_spectrum(fitted)
    count = min(len(spectrum), FOLLOWED_AXES)
    weights = witnesses.block.row_weights()
    # Each witness's share of the table's weight, and that of all the rows that it stands for.
    own_share = weights / (weights @ witnesses.multiplicity)
    shares = own_share * witnesses.multiplicity
    scores, axes, centred = _leading_scores(fitted, witnesses, shares, count)
    residuals = np.maximum(witnesses.squared_distances / fitted.total_variance - squared_row_norms(scores), 0)
    if len(axes) == len(spectrum):
        residuals[:] = 0
    # Each row's squared distance from each axis on.
    left = residuals[:, None] + np.cumsum(scores[:, ::-1] ** 2, axis=1)[:, ::-1]
    scores = scores * np.sqrt(ratio(spectrum[: len(axes)], shares @ scores**2))

    # For normal rows, var(pull) is λᵢλⱼ. Rows that are far out on every axis at once raise it.
    tails = np.ones(count)
    if (residual := shares @ residuals) > _NO_GAP:
        tails[: len(axes)] = np.maximum((shares * residuals) @ scores**2 / spectrum[: len(axes)] / residual, 1)
        tails[len(axes) :] = tails[len(axes) - 1]
    gaps = np.maximum(np.abs(spectrum[:count, None] - spectrum), _NO_GAP * spectrum[:count, None])
    turns = tails[:, None] * spectrum[:count, None] * spectrum / gaps**2 / (fitted.independent_rows or 1)
    pulls = _Pulls(scores, spectrum[: len(axes)], axes, _rescaling(fitted, centred, shares))
    followed = np.s_[: len(axes), : len(axes)]
    turns[followed], swaps = pulls.squared_turns(own_share, witnesses.multiplicity)
    # Rows that follow their neighbours pull together.
    turns[followed] *= fitted.inflation
    margins = pulls.gap_margins(own_share, witnesses.multiplicity) / np.sqrt(fitted.inflation)
    if fitted.dimensions > fitted.n_rows:
        turns *= _effect_on_scores(spectrum, count)
    turns[followed] += swaps
    np.fill_diagonal(turns, 0)
    return Turning(spectrum, turns, _kurtosis(left, shares, spectrum, count), margins)


def whole_spectrum(fitted: Decomposition) -> Array:
    """Where the solver stopped early, the rest of the variance is taken to fall away geometrically."""
    known = fitted.fractions
    most = min(fitted.dimensions, fitted.n_rows - 1) if fitted.has_rows else fitted.dimensions
    length, rest = (fitted.rank or most) - len(known), 1 - known.sum()
    if length <= 0 or rest <= _NO_GAP:
        return known
    decay = rest / (rest + known[-1])
    tail = known[-1] * decay ** np.arange(1, min(length, _LONGEST_TAIL) + 1)
    # A short tail cannot hold the rest by decaying, so what it lacks is spread evenly.
    tail = np.minimum(tail + (rest - tail.sum()) / length, known[-1])
    return np.concatenate([known, tail[tail > _NO_GAP * known[0]]])


def _leading_scores(
    fitted: Decomposition, witnesses: Witnesses, shares: Array, count: int
) -> tuple[Array, Array, Array | None]:
    """Scores and axes, the model's and then those of the witnesses' residuals; and Z, where it is small."""
    scores, axes = witnesses.scores[:, :count], fitted.axes[:count]
    height, width = len(scores), len(fitted.columns)
    if min(height, width) > _LARGEST_SIDE or height * width > _MOST_CELLS:
        return scores / np.sqrt(fitted.total_variance), axes, None
    centred = Projection(fitted, witnesses.block, 1).centred / np.sqrt(fitted.total_variance)
    if len(axes) < count:
        residuals = (centred - centred @ axes.T @ axes) * np.sqrt(shares)[:, None]
        if height >= width:
            later = all_eigenpairs(residuals.T @ residuals)[1][: count - len(axes)]
        else:
            later = all_eigenpairs(residuals @ residuals.T)[1][: count - len(axes)] @ residuals
            later = ratio(later, np.linalg.norm(later, axis=1, keepdims=True))
        axes = np.vstack([axes, later])
    return centred @ axes.T, axes, centred


def _rescaling(fitted: Decomposition, centred: Array | None, shares: Array) -> Array | None:
    """How each row moves the logarithm of each squared divisor. Over hundreds of columns that averages out."""
    power = fitted.columns.sd_power
    if not fitted.has_rows and np.allclose(fitted.columns.sd, 1):
        # A matrix of correlations was standardised by whoever made it.
        power = 1
    if centred is None or not power:
        return None
    columns, squares = fitted.columns, centred**2
    over_the_mean = ratio(centred * np.sqrt(fitted.total_variance) * columns.divisor, columns.centre)
    return np.where(columns.share_factor > 0, over_the_mean, power * (ratio(squares, shares @ squares) - 1))


@dataclass(frozen=True)
class _Pulls:
    scores: Array
    values: Array
    axes: Array
    rescaling: Array | None

    @lazy
    def growth(self) -> Array:
        """How each row moves each eigenvalue."""
        growth = self.scores**2 - self.values
        if self.rescaling is not None:
            growth -= self.values * (self.rescaling @ (self.axes**2).T)
        return np.asarray(growth)

    def gap_margins(self, own_share: Array, multiplicity: Array) -> Array:
        errors = np.sqrt((multiplicity * own_share**2) @ np.diff(self.growth) ** 2)
        return ratio(-np.diff(self.values), errors)

    def squared_turns(self, own_share: Array, multiplicity: Array) -> tuple[Array, Array]:
        """From the rows that only turn a pair of axes, and from those without which the two would change places."""
        count = len(self.values)
        # With the rows along the last dimension, each step runs through memory in order.
        scores = np.ascontiguousarray(self.scores.T)
        values_without = np.subtract(self.values[:, None], own_share * self.growth.T, order="C")
        turns, swaps = np.zeros((2, count, count))
        for axis in range(count - 1):
            later = slice(axis + 1, count)
            pull = scores[axis] * scores[later]
            if self.rescaling is not None:
                half_sums = (self.values[axis] + self.values[later, None]) / 2
                pull -= (half_sums * self.axes[axis] * self.axes[later]) @ self.rescaling.T
            pull *= 2 * own_share
            gap_without = values_without[axis] - values_without[later]
            # Of twice the angle.
            squared = np.square(np.arctan2(pull, gap_without, out=pull), out=pull)
            swapping = np.where(gap_without > 0, 0, squared)
            swaps[axis, later] = swapping @ multiplicity / 4
            turns[axis, later] = (squared - swapping) @ multiplicity / 4
        return turns + turns.T, swaps + swaps.T


def _effect_on_scores(spectrum: Array, count: int) -> Array:
    """A turn towards axis i moves the scores by √(λᵢ/λⱼ) times as much.

    In a wide table, noise lifts all the eigenvalues by the same floor, which mixes no scores.
    """
    floor = np.median(spectrum)
    return np.asarray((spectrum - floor) ** 2 / spectrum / spectrum[:count, None])


def _kurtosis(left: Array, shares: Array, spectrum: Array, count: int) -> Array:
    """Taking what is left for a sphere, as the test of that does."""
    dimensions = len(spectrum) - np.arange(left.shape[1])
    kurtosis = ratio(shares @ left**2, (shares @ left) ** 2) / (1 + 2 / dimensions)
    return np.pad(kurtosis, (0, count - len(kurtosis)), mode="edge")
