"""Which columns' means differ between two fits. Their axes cannot show that, since each is centred on its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, largest, ratio
from pca_core.decomposition import Decomposition
from pca_core.interpretation.links import LEVEL
from pca_core.steps.imputation import FillCells

# In standard deviations: half of what Cohen calls small. Many rows make any difference certain.
_NOTABLE = 0.1


@dataclass(frozen=True)
class MovedMean:
    name: str
    means: tuple[float, float]
    # The second less the first, in their pooled standard deviations. Infinite for two constants.
    shift: float


def moved_means(models: Sequence[Decomposition], shared: Sequence[Array], pairing: Array) -> list[MovedMean]:
    """By t tests that share the level evenly (Bonferroni), the furthest first.

    `pairing` is each column's correlation between the two, for the same rows.
    """
    from scipy.special import stdtr

    before, after = (model.columns.centre[own] for model, own in zip(models, shared, strict=True))
    sds = np.array([model.columns.sd[own] for model, own in zip(models, shared, strict=True)])
    sizes = np.array([(model.effective_rows or 0) / model.mean_inflation for model in models])
    pooled = np.hypot(*sds) / np.sqrt(2)
    is_constant = pooled == 0
    shifts = np.where(
        is_constant & (after != before), np.copysign(np.inf, after - before), ratio(after - before, pooled)
    )
    as_if_whole = ratio(sds, pooled) / np.sqrt(sizes)[:, None]
    # At worst a filled cell says nothing, and then it both swells the count and shrinks the spread.
    known = np.array([_known_shares(model)[own] for model, own in zip(models, shared, strict=True)])
    variances = np.square(as_if_whole / known).sum(axis=0) - 2 * pairing * as_if_whole.prod(axis=0)
    errors = np.sqrt(np.maximum(variances, np.finfo(float).tiny))
    p_values = 2 * stdtr(max(sizes.min() - 1, 1), -np.abs(shifts) / errors)
    moved = np.flatnonzero((p_values * len(shifts) < LEVEL) & (np.abs(shifts) >= _NOTABLE))
    return [
        MovedMean(models[0].columns.names[shared[0][place]], (before[place], after[place]), shifts[place])
        for place in moved[largest(np.abs(shifts[moved]), len(moved))].tolist()
    ]


def _known_shares(model: Decomposition) -> Array:
    """Of each column's cells, those that were not filled."""
    if (filling := model.chain.find(FillCells)) is None:
        return np.ones(len(model.columns))
    names = model.chain.before(filling).names
    filled = dict(zip(names, np.bincount(filling.cells % len(names), minlength=len(names)).tolist(), strict=True))
    return np.array([1 - filled.get(name, 0) / model.n_rows for name in model.columns.names])
