"""Which columns' means differ between two fits. Their axes cannot show that, since each is centred on its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, largest, ratio
from pca_core.decomposition import Decomposition

# The chance of naming any column where none has moved, shared evenly among them (Bonferroni).
_LEVEL = 0.05
# In standard deviations: half of what Cohen calls small. Many rows make any difference certain.
_NOTABLE = 0.1


@dataclass(frozen=True)
class MovedMean:
    name: str
    means: tuple[float, float]
    # The second less the first, in their pooled standard deviations.
    shift: float


def moved_means(models: Sequence[Decomposition], shared: Sequence[Array], pairing: Array) -> list[MovedMean]:
    """By t tests, the furthest first. `pairing` is each column's correlation between the two, for the same rows."""
    from scipy.special import stdtr

    before, after = (model.columns.centre[own] for model, own in zip(models, shared, strict=True))
    sds = np.array([model.columns.sd[own] for model, own in zip(models, shared, strict=True)])
    sizes = np.array([(model.effective_rows or 0) / model.mean_inflation for model in models])
    pooled = np.hypot(*sds) / np.sqrt(2)
    shifts, (first, second) = ratio(after - before, pooled), ratio(sds, pooled) / np.sqrt(sizes)[:, None]
    errors = np.sqrt(np.maximum(first**2 + second**2 - 2 * pairing * first * second, np.finfo(float).tiny))
    p_values = 2 * stdtr(max(sizes.min() - 1, 1), -np.abs(shifts) / errors)
    moved = np.flatnonzero((p_values * len(shifts) < _LEVEL) & (np.abs(shifts) >= _NOTABLE))
    return [
        MovedMean(models[0].columns.names[shared[0][place]], (before[place], after[place]), shifts[place])
        for place in moved[largest(np.abs(shifts[moved]), len(moved))].tolist()
    ]
