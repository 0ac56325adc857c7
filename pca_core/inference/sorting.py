"""Without dates: do these rows wander, or were they merely sorted?

Either way neighbours are alike. But in a sorted table a row is no more like the next than like one a few
places on, unless a group ends between them or the axis runs one way. In a series it is.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, distinct, ratio
from pca_core.inference.memory import lag_correlations
from pca_core.solvers.symmetric import all_eigenpairs

# The k-th axis of random walks is a wave of k half periods, which takes some rows each to look smooth.
_MOST_AXES, _ROWS_AN_AXIS = 10, 7
# Relative to the first, an axis this small is rounding.
_SMALLEST_AXIS = 1e-6
# "A few places on" is this share of the rows, within bounds. A group is seldom as short as that.
_REACH_SHARE, _SHORTEST_REACH, _LONGEST_REACH = 1 / 50, 4, 20
# The test needs pairs of rows inside a group for this share of the rows.
_FEWEST_PAIRS = 0.25
# A step of this many typical steps is the end of a group that no column names.
_JUMP = 2.5
# A column whose value holds for this many rows on average groups them, whether or not it comes back later.
_GROUPING_RUN = 4
# Nearness is 0 for sorted rows and 0.75 for a random walk. Ten unnamed groups reach this; and chance adds
# up to so many standard errors of the median.
_NEARNESS, _CHANCE = 0.2, 1.2
# Rows that someone has plainly arranged may be so in other ways too, and must show this much more.
_DOUBT_IF_ARRANGED = 0.25
# Rows are sorted by a column if its steps go one way this much more often than the other: nine times in ten.
_SORTED = 0.8
# A few slow axes among noisy ones: their share of the variance times their nearness. It takes many rows.
_WEIGHTED_NEARNESS, _WEIGHTED_CHANCE, _WEIGHTED_ROWS = 0.3, 5, 100
# An axis whose steps go one way this much more often than the other was sorted.
_ONE_WAY = 0.25
# Below this, neighbours are too little alike to matter: it inflates a variance by a fifth.
_NOTABLE_LAG, _LAG_STANDARD_ERRORS = 0.3, 2.3


def notable_lag(n_rows: int) -> float:
    return max(_NOTABLE_LAG, _LAG_STANDARD_ERRORS / float(np.sqrt(n_rows)))


def leading_axes(values: Array) -> tuple[Array, Array]:
    """Scores of unit variance, and the variances, of centred columns."""
    variances, axes = all_eigenpairs(values.T @ values / len(values))
    count = int(np.clip(len(values) // _ROWS_AN_AXIS, 2, _MOST_AXES))
    kept = np.flatnonzero(variances[:count] > _SMALLEST_AXIS * variances[0])
    return values @ axes[kept].T / np.sqrt(variances[kept]), variances[kept]


@dataclass(frozen=True)
class Sorting:
    """What the columns show of how some rows were put in order."""

    # Between each row and the next, whether a group ends there.
    ends: Array
    # The fitted columns that hold one value through each group.
    holding: Array
    # The values that the rows rise or fall by within each group, if there are any.
    key: Array | None
    # Whether someone plainly arranged them.
    is_evident: bool

    @classmethod
    def of(cls, columns: Array, levels: Sequence[Array]) -> "Sorting":
        """`columns` are fitted ones, standardised; `levels` are those of the others."""
        n_rows, steps = len(columns), np.diff(columns, axis=0)
        ends = np.zeros(n_rows - 1, bool)
        for level in levels:
            changes = np.diff(level) != 0
            runs = np.count_nonzero(changes) + 1
            if runs == len(distinct(level)) <= n_rows / 2 or runs <= n_rows / (2 * _GROUPING_RUN):
                ends |= changes
        is_grouped = bool(ends.any())

        holding = np.count_nonzero(steps, axis=0) < n_rows / _GROUPING_RUN
        # A slow sensor holds its value too, so fitted columns group the rows only if the groups can be tested.
        if _reach(with_fitted := ends | steps[:, holding].any(axis=1)):
            ends = with_fitted
        else:
            holding[:] = False
        signs = np.sign(steps[~ends]) * ~holding
        one_way = ratio(np.abs(signs.sum(axis=0)), np.abs(signs).sum(axis=0))
        if one_way.max() < _SORTED:
            return cls(ends, holding, None, is_grouped)
        key = int(one_way.argmax())
        # A fall of a whole standard deviation starts the next group.
        onwards = steps[:, key] * np.sign(signs[:, key].sum())
        return cls(ends | (onwards < -1), holding, columns[:, key], True)


def wander(values: Array, sorting: Sorting) -> bool:
    """`values` are centred series of those rows."""
    if sorting.key is not None:
        powers, before = np.vander(sorting.key, 3), values.std(axis=0)
        values = values - powers @ np.linalg.lstsq(powers, values, rcond=None)[0]
        values = values[:, values.std(axis=0) > _SMALLEST_AXIS * before]
    if not values.any():
        return False
    scores, variances = leading_axes(values)
    ends = sorting.ends | _jumps(scores)
    if not (reach := _reach(ends)):
        return False

    near = np.abs(np.diff(scores, axis=0))[~ends]
    far = (scores[reach:] - scores[:-reach])[_inside_a_group(ends, reach)]
    nearness = 1 - np.minimum(ratio(near.mean(axis=0), np.abs(far).mean(axis=0)), 1) ** 2
    nearness[~near.any(axis=0)] = 0
    n_rows, lags = len(scores), lag_correlations(scores)
    doubt = _DOUBT_IF_ARRANGED if sorting.is_evident else 0
    is_near = _lower_median(nearness) > _NEARNESS + doubt + _CHANCE / np.sqrt(scores.size)
    if is_near and _lower_median(lags) > notable_lag(n_rows):
        return True
    two_way = np.abs(np.sign(far).mean(axis=0)) < _ONE_WAY
    weighted = np.average(np.minimum(nearness, lags) * two_way, weights=variances)
    return bool(
        n_rows >= _WEIGHTED_ROWS and weighted - doubt > max(_WEIGHTED_NEARNESS, _WEIGHTED_CHANCE / np.sqrt(n_rows))
    )


def _lower_median(figures: Array) -> float:
    """Sorting by one thing orders one axis, even of two."""
    return float(np.quantile(figures, 0.5, method="lower"))


def _jumps(scores: Array) -> Array:
    steps = np.abs(np.diff(scores, axis=0))
    lengths = np.linalg.norm(ratio(steps, steps.mean(axis=0)), axis=1)
    return np.asarray(lengths > _JUMP * np.median(lengths))


def _reach(ends: Array) -> int:
    """How many places on the groups leave room to look. 0 if they are too short."""
    n_rows = len(ends) + 1
    for reach in range(int(np.clip(n_rows * _REACH_SHARE, _SHORTEST_REACH, _LONGEST_REACH)), 2, -1):
        if np.count_nonzero(_inside_a_group(ends, reach)) >= _FEWEST_PAIRS * n_rows:
            return reach
    return 0


def _inside_a_group(ends: Array, reach: int) -> Array:
    groups = np.cumsum(np.insert(ends, 0, False))
    return np.asarray(groups[reach:] == groups[:-reach])
