"""Horn's parallel analysis: count the eigenvalues above those of the table with its columns unlinked."""

from typing import NamedTuple

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.inference.evidence import Evidence, Sample, shorter_gram
from pca_core.runtime.supervision import checkpoint
from pca_core.runtime.threads import in_parallel

_FEWEST_DRAWS, _MOST_DRAWS = 2, 200
_DRAWS_FOR_A_PERCENTILE = 40
# Estimated, not clocked, so that the result does not depend on the machine's load.
_SECONDS = 0.4
# A large table is shuffled in float32, unless some columns are so much larger that rounding would hide the others.
_LARGE_CELLS, _LIKE_SIZES = 1_000_000, 10
# Of the Tracy–Widom law, which the largest eigenvalue of noise follows.
_TRACY_WIDOM_SD = 1.27


class Parallel(NamedTuple):
    found: int
    shuffles: int
    # The share of the variance that each component had to exceed.
    chance: Array


def parallel_count(evidence: Evidence, sample: Sample, percentile: float = 0.95) -> Parallel:
    model, values = evidence.model, sample.values
    side = min(values.shape)
    seconds = values.size * (1e-8 + side * 2e-11) + side**3 * 1e-10
    draws = int(np.clip(_SECONDS / seconds, _FEWEST_DRAWS, _MOST_DRAWS))
    roots = np.sqrt(sample.weights)[:, None]
    weighted = bool(np.ptp(roots) > 0)
    closed = model.chain.centres_rows and len(sample.columns) == len(model.columns)
    norms = np.sqrt(np.einsum("i,ij,ij->j", sample.weights, values, values))
    is_rough = values.size > _LARGE_CELLS and norms.max() < _LIKE_SIZES * np.median(norms)
    by_column = np.ascontiguousarray(values.T, np.float32 if is_rough else np.float64)

    def eigenvalues(rng: np.random.Generator) -> Array:
        checkpoint("parallel analysis")
        shuffled = sample.null.unlinked(by_column, rng).T
        if closed:
            # Rows that must sum to zero are correlated by that alone, so the shuffled ones must too.
            divisors = model.columns.divisor
            shuffled -= (shuffled @ divisors)[:, None] / len(divisors) / divisors
        if weighted or closed:
            shuffled = (shuffled - sample.weights @ shuffled / len(shuffled)) * roots
            shuffled *= ratio(norms, np.linalg.norm(shuffled, axis=0))
        return np.linalg.eigvalsh(shorter_gram(shuffled).astype(np.float64))[::-1]

    null = np.array(in_parallel(eigenvalues, evidence.random(1).spawn(draws)))
    # With few draws the percentile comes from their mean and spread, which is at least that of even noise.
    if draws >= _DRAWS_FOR_A_PERCENTILE:
        limits = np.quantile(null, percentile, axis=0)
    else:
        sides = np.sqrt(values.shape)
        least = _TRACY_WIDOM_SD * (1 / sides).sum() ** (1 / 3) / sides.sum() * null.mean(axis=0)
        limits = null.mean(axis=0) + 2 * np.maximum(null.std(axis=0, ddof=1), least) * np.sqrt(1 + 1 / draws)
    observed = sample.eigenvalues
    # Filled cells lie on the components, which raises those by up to twice the cells' share.
    filled_share = 0 if sample.filled_cells is None else sample.filled_cells.mean() / len(model.chain.given_names)
    limits = limits * (1 + 1e-9 + 2 * filled_share) + 1e-12 * observed[0]
    return Parallel(int(np.append(observed > limits, False).argmin()), draws, ratio(limits, observed.sum()))
