"""How far each axis, and each group's subspace, moves when the rows are resampled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.decomposition import Decomposition
from pca_core.inference.evidence import Evidence, Sample
from pca_core.inference.null_model import NullModel
from pca_core.runtime.rows import sample_positions
from pca_core.runtime.supervision import checkpoint
from pca_core.runtime.threads import in_parallel
from pca_core.solvers.centred import column_divisors
from pca_core.solvers.symmetric import all_eigenpairs, leading_eigenpairs

_FEWEST_DRAWS, _MOST_DRAWS = 40, 200
_SECONDS = 0.4
_LARGEST_SIDE = 400
# A table is resampled through its covariance matrix if that is small, or smaller than the rows.
_ALWAYS_NARROW, _WIDEST_NARROW = 100, 1000
# Rows × columns² of one resample.
_RESAMPLE_WORK = 10**9


@dataclass(frozen=True)
class Spread:
    components: tuple[int, ...]
    # Degrees; for a group, the largest principal angle.
    angle_median: float
    angle_95: float
    ratio_interval: tuple[float, float]


@dataclass(frozen=True)
class Stability:
    components: list[Spread]
    groups: list[Spread]
    resamples: int
    # What was resampled. From fewer rows than the table has, the effect is scaled to it where that can be done.
    n_rows: int
    n_columns: int
    is_scaled: bool


@dataclass(frozen=True)
class _Design:
    """Rows in some basis, the table's own covariance in it, and what to do to a resample's."""

    rows: Array
    weights: Array
    covariance: Array
    # A sample of m from n rows varies √(n/m) times too much.
    damping: float
    rescale: Callable[[Array], Array] | None = None


def stability(evidence: Evidence, sample: Sample, count: int, groups: Sequence[Sequence[int]]) -> Stability:
    design = _design(evidence, sample)
    n_rows, side = design.rows.shape
    count = min(count, side, evidence.deep.rank or side)
    sets = [(j,) for j in range(1, count + 1)] + [tuple(group) for group in groups if group[-1] <= count]
    null = NullModel.of(evidence.model, n_rows)
    own = _covariance(design.rows, design.weights)
    axes = all_eigenpairs(design.covariance)[1][:count]

    def resample(rng: np.random.Generator) -> Array:
        checkpoint("bootstrapping")
        centred = _centred(*_redrawn(evidence.model, design, null, rng))
        if design.rescale is None and count < len(centred) < side:
            values, vectors = _by_the_rows(centred, count)
        else:
            covariance = design.covariance + design.damping * (centred.T @ centred - own)
            values, vectors = leading_eigenpairs(
                design.rescale(covariance) if design.rescale else covariance, lambda _: count
            )
        overlaps, shares = axes @ vectors.T, ratio(values, values.sum())
        spans = [slice(members[0] - 1, members[-1]) for members in sets]
        cosines = [_smallest_cosine(overlaps[span, span]) for span in spans]
        return np.array([np.degrees(np.arccos(np.minimum(cosines, 1))), [shares[span].sum() for span in spans]])

    seconds_each = n_rows * side * (5e-9 + side * 1.3e-11) + side**3 * 1e-10
    draws = int(np.clip(_SECONDS / seconds_each, _FEWEST_DRAWS, _MOST_DRAWS))
    angles, shares = np.stack(in_parallel(resample, evidence.random(3).spawn(draws)), axis=1)
    median, worst = np.quantile(angles, [0.5, 0.95], axis=0)
    # Resampling inflates leading eigenvalues, so its spread is set around the table's own fraction.
    fractions = evidence.eigenvalues(count) / evidence.model.total_variance
    centres = np.array([fractions[members[0] - 1 : members[-1]].sum() for members in sets])
    low, high = np.clip(np.quantile(shares, [0.025, 0.975], axis=0) - np.median(shares, axis=0) + centres, 0, 1)
    spreads = [
        Spread(members, float(median[i]), float(worst[i]), (float(low[i]), float(high[i])))
        for i, members in enumerate(sets)
    ]
    return Stability(spreads[:count], spreads[count:], draws, n_rows, len(sample.columns), design.damping < 1)


def _redrawn(model: Decomposition, design: _Design, null: NullModel, rng: np.random.Generator) -> tuple[Array, Array]:
    """Rows and their weights. A table of counts keeps its rows, and each profile moves as its own total allows."""
    if counts := model.counts:
        totals = design.weights * counts.grand_total / model.n_rows
        errors = (totals * model.total_variance)[:, None] ** -0.5
        return design.rows + errors * rng.standard_normal(design.rows.shape), design.weights
    repeats = null.repeats(rng)
    drawn = np.flatnonzero(repeats)
    return design.rows[drawn], (repeats * design.weights)[drawn]


def _smallest_cosine(overlaps: Array) -> float:
    return abs(float(overlaps.item())) if overlaps.size == 1 else float(np.linalg.norm(overlaps, -2))


def _by_the_rows(centred: Array, count: int) -> tuple[Array, Array]:
    """A resample holds under two thirds of the rows, so their own Gram matrix is the smaller."""
    values, vectors = leading_eigenpairs(centred @ centred.T, lambda _: count)
    return values, ratio(vectors @ centred, np.sqrt(values[:count, None]))


def _centred(rows: Array, weights: Array) -> Array:
    shares = weights / weights.sum()
    return np.asarray((rows - shares @ rows) * np.sqrt(shares)[:, None])


def _covariance(rows: Array, weights: Array) -> Array:
    centred = _centred(rows, weights)
    return np.asarray(centred.T @ centred)


def _design(evidence: Evidence, sample: Sample) -> _Design:
    model, values, weights = evidence.model, sample.values, sample.weights
    width = len(model.columns)
    narrow = width <= np.clip(len(values), _ALWAYS_NARROW, _WIDEST_NARROW) and len(sample.columns) == width
    if narrow and evidence.covariance is not None:
        picks = sample_positions(len(values), max(_RESAMPLE_WORK // width**2, _WIDEST_NARROW))
        sd = np.sqrt(np.maximum(evidence.covariance.diagonal(), 0))

        def rescale(covariance: Array) -> Array:
            drift = ratio(np.sqrt(np.maximum(covariance.diagonal(), 0)), sd)
            divisors = column_divisors(drift, model.columns.sd_power)
            return np.asarray(covariance / divisors / divisors[:, None])

        sampled, whole = (NullModel.of(model, count).independent_rows for count in (len(picks), model.n_rows))
        return _Design(values[picks], weights[picks], evidence.covariance, (sampled / whole) ** 0.5, rescale)

    # Every resample lies in the span of the rows, so their coordinates in it lose nothing.
    picks = sample_positions(len(values), _LARGEST_SIDE)
    weights = weights[picks]
    if len(values) < values.shape[1] and sample.weighted is values:
        gram = sample.gram[np.ix_(picks, picks)]
    else:
        gram = (picked := values[picks]) @ picked.T
    lengths, vectors = all_eigenpairs(gram)
    rows = vectors.T * np.sqrt(lengths)
    return _Design(rows, weights, _covariance(rows, weights), 1)
