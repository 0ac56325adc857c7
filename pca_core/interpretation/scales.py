"""Each rotated axis as a scale: the items that belong to it, and how reliable their sum is."""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.interpretation.rotation import Rotation
from pca_core.steps.coding import CodedColumns

# The loading that factor analysts call salient.
_SALIENT = 0.3


@dataclass(frozen=True)
class Scale:
    # Places among the fitted columns, strongest first.
    items: Array
    is_reversed: Array
    # None for fewer than two items, or where the covariances are not known.
    alpha: float | None


def scales(rotation: Rotation, columns: CodedColumns, covariance: Array | None) -> list[Scale]:
    """An item belongs to the axis on which it loads most. `covariance` is Z's, in any unit."""
    pattern, order = ratio(rotation.loadings, columns.spread), sorted_pattern(rotation, columns)
    home, found = np.abs(pattern).argmax(axis=0), []
    for axis, loadings in enumerate(pattern):
        items = order[(home[order] == axis) & (np.abs(loadings[order]) >= _SALIENT)]
        signed_divisors = np.sign(loadings[items]) * columns.divisor[items]
        alpha = (
            None if covariance is None or len(items) < 2 else _alpha(covariance[np.ix_(items, items)], signed_divisors)
        )
        found.append(Scale(items, loadings[items] < 0, alpha))
    return found


def sorted_pattern(rotation: Rotation, columns: CodedColumns) -> Array:
    """The columns as papers list them: by the axis that each belongs to, and then by its loading there."""
    sizes = np.abs(ratio(rotation.loadings, columns.spread))
    return np.lexsort((-sizes.max(axis=0), sizes.argmax(axis=0)))


def _alpha(covariance: Array, signed_divisors: Array) -> float | None:
    """Cronbach's, of the items in their own units."""
    weights = signed_divisors / np.abs(signed_divisors).max()
    of_the_sum, count = float(weights @ covariance @ weights), len(weights)
    return (
        count / (count - 1) * (1 - float(weights**2 @ covariance.diagonal()) / of_the_sum) if of_the_sum > 0 else None
    )
