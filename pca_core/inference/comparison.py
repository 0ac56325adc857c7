"""Whether two samples have the same axes.

If they do, the axes of both pooled are uncorrelated in each. So for each pooled axis, its covariances with the
other axes and with each column's residual must agree between the samples. Each is a mean of one figure a row, and
dealing the rows out anew shows how far such means differ by chance. Ties and other eigenvalues do no harm.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, largest, pick, ratio
from pca_core.clustering.partition import partition
from pca_core.inference.evidence import shorter_gram
from pca_core.inference.moved_means import MovedMean
from pca_core.inference.verdict import FEWEST_ROWS
from pca_core.interpretation.links import LEVEL
from pca_core.runtime.rows import sample_positions
from pca_core.solvers.symmetric import all_eigenpairs

_DEALS = 999
_PAIRED_AXES, _WATCHED_COLUMNS = 12, 200
_SMALLEST_AXIS = 1e-9
_MEASURED_ROWS, _MOVED_ROWS = 500, 5


@dataclass(frozen=True)
class Match:
    # Numbered from 1, in each model.
    first: int
    second: int
    # Tucker's, of the weights. Negative where one axis is the other reversed.
    congruence: float

    @property
    def angle(self) -> float:
        return float(np.degrees(np.arccos(min(abs(self.congruence), 1))))


def match_axes(first: Array, second: Array) -> list[Match]:
    """Each is axes × the shared columns. The pairing makes the squared congruences as large as can be."""
    from scipy.optimize import linear_sum_assignment

    first, second = (ratio(axes, np.linalg.norm(axes, axis=1, keepdims=True)) for axes in (first, second))
    congruences = np.clip(first @ second.T, -1, 1)
    pairs = zip(*linear_sum_assignment(congruences**2, maximize=True), strict=True)
    return [Match(int(own) + 1, int(other) + 1, float(congruences[own, other])) for own, other in pairs]


def subspace_angle(first: Array, second: Array) -> float:
    """The largest principal angle, in degrees."""
    bases = [np.linalg.qr(axes.T)[0] for axes in (first, second)]
    return float(np.degrees(np.arccos(min(np.linalg.svd(bases[0].T @ bases[1], compute_uv=False)[-1], 1))))


@dataclass(frozen=True)
class Rows:
    """Of one model: centred and scaled, over the shared columns, with weights of mean 1."""

    values: Array
    weights: Array

    @property
    def at_unit_size(self) -> Array:
        """A sample that only varies more, all round, has the same axes."""
        return np.asarray(self.values / np.sqrt(np.average(self.values**2, axis=0, weights=self.weights).mean()))


def pairing_of(first: Rows, second: Rows) -> Array:
    """Each column's correlation between two samples of the same rows."""
    weights = (first.weights + second.weights) / 2
    squares = (weights @ first.values**2) * (weights @ second.values**2)
    return ratio(weights @ (first.values * second.values), np.sqrt(squares))


@dataclass(frozen=True)
class Difference:
    p_value: float
    # For each shared column, whether chance alone would hardly have moved any column so far.
    has_moved: Array
    # And the root mean square change of its covariances, in units of a column's mean variance.
    changes: Array
    same_rows: "SameRows | None" = None
    # None where the two were transformed in different ways.
    means: list[MovedMean] | None = None


@dataclass(frozen=True)
class SameRows:
    """What became of rows that are in both samples."""

    # The correlation of the distances between them: near 1, the same rows are alike in both.
    agreement: float
    # Those whose place among the others changed most, the furthest first.
    moved: list[str]
    # For each of those, the column in which it moved most, and whether upwards.
    moves: list[tuple[str, bool]]
    # How many distinct groups the first sample forms, if any; and the rows that the second puts in another.
    n_groups: int | None
    regrouped: list[str]

    @classmethod
    def of(
        cls, samples: Sequence[Rows], names: Sequence[str], columns: Sequence[str], axes: Sequence[Array]
    ) -> "SameRows":
        """`axes` are each sample's own, on which it is clustered."""
        picks = sample_positions(len(names), _MEASURED_ROWS)
        first, second = (each.at_unit_size for each in samples)
        distances = []
        for rows in first[picks], second[picks]:
            gram = rows @ rows.T
            squares = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram
            distances.append(np.sqrt(np.maximum(squares[np.triu_indices(len(rows), 1)], 0)))
        steps = second - first
        moves = np.square(steps).sum(axis=1)
        agreement = float(np.nan_to_num(np.corrcoef(distances)[0, 1], nan=1))
        moved = [row for row in largest(moves, _MOVED_ROWS).tolist() if moves[row] > _SMALLEST_AXIS]
        steps = steps[moved]
        places = np.abs(steps).argmax(axis=1).tolist()
        ways = [(columns[place], bool(step[place] > 0)) for step, place in zip(steps, places, strict=True)]
        n_groups, regrouped = _regrouped(samples, axes)
        return cls(agreement, list(pick(names, np.array(moved, np.intp))), ways, n_groups, list(pick(names, regrouped)))


def _regrouped(samples: Sequence[Rows], axes: Sequence[Array]) -> tuple[int | None, Array]:
    """The second sample is cut into as many clusters as the first has groups, and each is matched with one."""
    from scipy.optimize import linear_sum_assignment

    first, second = (sample.values @ own.T for sample, own in zip(samples, axes, strict=True))
    n_different = min(len(np.unique(scores, axis=0)) for scores in (first, second))
    before = partition(first, samples[0].weights) if n_different >= FEWEST_ROWS else None
    if before is None or not before.distinct:
        return None, np.empty(0, np.intp)
    count = len(before.centres)
    after = partition(second, samples[1].weights, count)
    shared = np.bincount(before.labels * count + after.labels, minlength=count**2).reshape(count, count)
    _, matched = linear_sum_assignment(shared, maximize=True)
    return count, np.flatnonzero(matched[before.labels] != after.labels)


def compare_samples(
    samples: Sequence[Rows], count: int, sd_power: float, inflation: float, are_paired: bool
) -> Difference:
    """On the leading `count` pooled axes. Paired samples hold the same things, in the same order."""
    weights = np.concatenate([sample.weights for sample in samples])
    values = np.vstack([sample.at_unit_size for sample in samples])
    variances, axes = _pooled_axes(values * np.sqrt(weights / len(weights))[:, None])
    count = min(count, len(axes))
    watched = np.sort(largest(variances[:count] @ axes[:count] ** 2, _WATCHED_COLUMNS))
    contrasts = _contrasts(len(samples[0].values), len(values), are_paired)

    scores, between_axes, by_column, overall = values @ axes.T, [], [], np.zeros(len(contrasts))
    for axis in range(count):
        # Directions at right angles to it: the later axes, and what is left of each watched column.
        residuals = -np.outer(axes[axis], axes[axis, watched])
        residuals[watched, np.arange(len(watched))] += 1
        directions = np.hstack([axes[axis + 1 :].T, residuals])
        products = _products(
            values, weights, scores[:, axis], variances[axis] * axes[axis], axes[axis], directions, sd_power
        )
        differences, errors = contrasts @ products.astype(np.float32), products.std(axis=0)
        errors[errors < _SMALLEST_AXIS * variances[0]] = 0
        of_columns = slice(-len(watched), None)
        sizes = np.abs(ratio(differences, errors))
        between_axes.append(sizes[:, : -len(watched)])
        by_column.append(sizes[:, of_columns])
        # A turn that is spread over many columns shows only in their sum.
        summed = ratio(np.square(differences[:, of_columns]).sum(axis=1), np.square(errors[of_columns]).sum())
        overall = np.maximum(overall, np.sqrt(summed) - np.median(np.sqrt(summed[1:])))
    columns = np.max(by_column, axis=0)
    statistics = np.column_stack([np.hstack(between_axes).max(axis=1, initial=0), columns.max(axis=1), overall])
    # The first row holds the samples as they are. Dependent rows stray further than rows that were dealt out.
    statistics[0] /= np.sqrt(inflation)
    # Of the three tests, the one that is passed best; and how often a deal does as well on any.
    ranks = np.column_stack([len(own) - np.searchsorted(np.sort(own), own * (1 - 1e-5)) for own in statistics.T]).min(
        axis=1
    )
    has_moved = np.zeros(values.shape[1], bool)
    has_moved[watched] = columns[0] / np.sqrt(inflation) > np.quantile(columns[1:].max(axis=1), 1 - LEVEL)
    first, second = (np.cov(each.at_unit_size.T, aweights=each.weights) for each in samples)
    return Difference(float(np.mean(ranks <= ranks[0])), has_moved, np.sqrt(np.square(first - second).mean(axis=0)))


def _pooled_axes(weighted: Array) -> tuple[Array, Array]:
    variances, vectors = all_eigenpairs(shorter_gram(weighted))
    kept = np.flatnonzero(variances[:_PAIRED_AXES] > _SMALLEST_AXIS * variances[0])
    if len(vectors) == weighted.shape[1]:
        return variances[kept], vectors[kept]
    return variances[kept], vectors[kept] @ weighted / np.sqrt(variances[kept])[:, None]


def _products(
    values: Array, weights: Array, scores: Array, image: Array, axis: Array, directions: Array, sd_power: float
) -> Array:
    """Each row's part in the covariance of an axis with some directions. `image` is the axis times the covariance.

    Where each sample was scaled by its own standard deviations, a row takes back what it adds to those.
    """
    along = values @ directions
    products = scores[:, None] * along
    if sd_power:
        squares = values**2
        images = (values.T * weights) @ along / len(values)
        moves = ratio(squares, weights @ squares / len(values))
        products -= sd_power / 2 * moves @ (axis[:, None] * images + image[:, None] * directions)
    products -= weights @ products / len(values)
    return np.asarray(products * weights[:, None])


def _contrasts(n_first: int, n_rows: int, are_paired: bool) -> Array:
    """One row for the samples as they are, then one for each deal. Each takes one mean from the other."""
    rng = np.random.default_rng(0)
    own = np.where(np.arange(n_rows) < n_first, 1 / n_first, -1 / (n_rows - n_first)).astype(np.float32)
    if are_paired:
        swaps = rng.choice(np.array([-1, 1], np.float32), (_DEALS, n_first))
        return np.vstack([own, np.hstack([swaps, swaps]) * own])
    return np.vstack([own, rng.permuted(np.tile(own, (_DEALS, 1)), axis=1)])
