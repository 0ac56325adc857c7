"""How large an eigenvalue of even noise can be."""

import math

import numpy as np

from pca_core.arrays import Array
from pca_core.decomposition import Decomposition

# The largest eigenvalue of a finite table strays a little beyond the edge.
_MARGIN = 1.05


def stands_above_noise(fitted: Decomposition) -> Array:
    """Whether each known eigenvalue exceeds the Marchenko–Pastur edge of the variance that is left."""
    fractions = fitted.fractions
    before = np.arange(len(fractions))
    columns = np.maximum(fitted.dimensions - before, 1)
    rows = np.maximum((fitted.independent_rows or math.inf) - 1 - before, 1)
    left = np.maximum(1 - np.cumsum(fractions) + fractions, 0)
    return np.asarray(fractions > _MARGIN * left * (columns**-0.5 + rows**-0.5) ** 2)
