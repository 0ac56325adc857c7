"""Chance in a table of counts. Each count is one observation, so the sample size is the grand total N.

The standardised residuals then carry noise of variance 1/N in every cell. That moves singular value σ by 1/√N,
and turns axis j towards axis i by √((λᵢ + λⱼ)/N) / (λᵢ − λⱼ).
"""

from typing import NamedTuple

import numpy as np

from pca_core.arrays import Array
from pca_core.decomposition import Decomposition
from pca_core.inference.distributions import chi_squared_quantile
from pca_core.inference.turning import FOLLOWED_AXES, Turning, whole_spectrum

# One-sided, at 2.5%: sparse tables stray further than χ² does.
_NORMAL_QUANTILE = 1.96
_NO_GAP = 1e-14
_FEWEST_COUNTS_A_CELL = 5


def gap_statistics(eigenvalues: Array, total: float) -> Array:
    """χ² with 2 degrees of freedom where two neighbours are equal, as Anderson's statistic is."""
    return np.asarray(total * np.diff(np.sqrt(eigenvalues)) ** 2 / 2)


def turning_of_counts(fitted: Decomposition, total: float) -> Turning:
    """Of the axes of the table's shorter side."""
    spectrum = whole_spectrum(fitted)
    values = spectrum * fitted.total_variance
    followed = values[:FOLLOWED_AXES, None]
    turns = (followed + values) / total / np.maximum(np.abs(followed - values), _NO_GAP * values[0]) ** 2
    np.fill_diagonal(turns, 0)
    return Turning(spectrum, turns, np.ones(len(turns)), np.sqrt(gap_statistics(values, total))[: len(turns) - 1])


class Independence(NamedTuple):
    """Pearson's test of the whole table."""

    statistic: float
    freedom: int
    p_value: float
    # Cochran's rule, on average: χ² needs about five counts a cell.
    is_sparse: bool


def independence(fitted: Decomposition, total: float) -> Independence:
    """The inertia is χ² over the grand total."""
    from scipy.special import chdtrc

    statistic, freedom = total * fitted.total_variance, (fitted.n_rows - 1) * fitted.dimensions
    is_sparse = total < _FEWEST_COUNTS_A_CELL * fitted.n_rows * len(fitted.columns)
    return Independence(statistic, freedom, float(chdtrc(freedom, statistic)), is_sparse)


def count_beyond_independence(fitted: Decomposition, total: float) -> int:
    """How many axes come before what is left is no more than independence would give (Malinvaud's test)."""
    values = whole_spectrum(fitted) * fitted.total_variance
    for axis, rest in enumerate(np.cumsum(values[::-1])[::-1].tolist()):
        freedom = (fitted.n_rows - 1 - axis) * (fitted.dimensions - axis)
        if freedom < 1 or total * rest < chi_squared_quantile(freedom, _NORMAL_QUANTILE):
            return axis
    return len(values)
