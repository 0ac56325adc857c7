"""Approximations that spare a small fit the loading of SciPy."""

import math

# Below this many degrees of freedom the cube root is no longer normal.
_LEAST_FREEDOM = 4 / 9


def chi_squared_quantile(freedom: float, normal_quantile: float) -> float:
    """By Wilson and Hilferty's cube root."""
    spread = 2 / (9 * max(freedom, _LEAST_FREEDOM))
    return freedom * (1 - spread + normal_quantile * math.sqrt(spread)) ** 3
