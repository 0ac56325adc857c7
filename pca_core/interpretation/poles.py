"""What an axis is made of: one column, a level that most columns share, or two ends that it opposes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pca_core.arrays import Array, largest, ratio
from pca_core.interpretation.bands import Band, Ordering
from pca_core.steps.coding import CodedColumns

Shape = Literal["column", "level", "contrast"]

# A column is named if its loading is half of the largest. A smaller share will do if it has the
# correlation that factor analysts call salient.
_ALWAYS_NAMED, _NAMED_IF_SALIENT, _SALIENT = 0.5, 0.35, 0.3
# An axis is one column if that holds this much of its squared length, and follows it this closely.
_ONE_COLUMN_SHARE, _ONE_COLUMN_CORRELATION = 0.85, 0.92
# Less will do if their variances are this close: the other columns then add nothing, and their weights are chance.
_LONE_COLUMN_SHARE, _SAME_VARIANCE = 0.6, 0.03
# It is a level if this share of at least three columns have a salient correlation of one sign, and
# loadings of that sign make this share of its squared length.
_LEVEL_SHARE, _FEWEST_LEVEL_COLUMNS = 0.8, 3
# Loadings are about equal if the smallest is this share of the largest.
_EVEN = 0.85
# An end without one column worth naming still counts if its loadings add up to this share of the other end's.
_DIFFUSE_END = 0.4
_MOST_BANDS = 3


@dataclass(frozen=True)
class End:
    named: list[Band]
    # How many columns are worth naming, those in `named` among them.
    count: int
    # Whether the end matters although none is; and then its strongest column.
    is_diffuse: bool
    leading: str


@dataclass(frozen=True)
class Poles:
    shape: Shape
    positive: End
    negative: End
    # The column with the largest loading, and whether that is negative.
    strongest: str
    is_reversed: bool
    # Of the varying columns, how many rise with the axis and how many fall.
    n_rising: int
    n_falling: int
    n_columns: int
    is_even: bool


def poles(loadings: Array, columns: CodedColumns, ordering: Ordering | None, most: int = 3, spare: int = 0) -> Poles:
    """`loadings` are covariances with an axis of unit variance, rotated or not.

    Each end names `most` columns, or `spare` more if those are all that are worth naming.
    """
    sizes, correlations = np.abs(loadings), ratio(loadings, columns.spread)
    top = int(sizes.argmax())
    worth_naming = sizes >= np.where(np.abs(correlations) >= _SALIENT, _NAMED_IF_SALIENT, _ALWAYS_NAMED) * sizes[top]
    n_rising, n_falling = (int(np.count_nonzero(sign * correlations >= _SALIENT)) for sign in (1, -1))

    shape: Shape = "contrast"
    relative = loadings / sizes[top]
    if columns.has_shares:
        # Shares cannot all rise, and one level alone is still the contrast of its rows with the others.
        pass
    elif _is_one_column(1 / (relative @ relative), abs(correlations[top])):
        shape = "column"
    elif _is_level(relative, n_rising, columns) or _is_level(-relative, n_falling, columns):
        shape = "level"
        # The few that go the other way are the news, whatever their size.
        worth_naming |= (correlations if n_falling > n_rising else -correlations) >= _SALIENT

    def end(strength: Array) -> End:
        marked = worth_naming & (strength > 0)
        count = int(marked.sum())
        if ordering:
            named = ordering.bands(np.where(marked, strength, 0), min(most, _MOST_BANDS))
        else:
            picks = largest(np.where(marked, strength, 0), count if count <= most + spare else most)
            named = [Band(columns.names[column], column) for column in picks.tolist()]
        weighs = strength[strength > 0].sum() >= -_DIFFUSE_END * strength[strength < 0].sum()
        return End(
            named, len(named) if ordering else count, bool(weighs and not named), columns.names[int(strength.argmax())]
        )

    is_even = bool(sizes[columns.varying].min() > _EVEN * sizes[top])
    return Poles(
        shape=shape,
        positive=end(loadings),
        negative=end(-loadings),
        strongest=columns.names[top],
        is_reversed=bool(loadings[top] < 0),
        n_rising=n_rising,
        n_falling=n_falling,
        n_columns=columns.n_varying,
        is_even=is_even,
    )


def _is_one_column(share: float, correlation: float) -> bool:
    if share >= _ONE_COLUMN_SHARE and correlation >= _ONE_COLUMN_CORRELATION:
        return True
    variance_ratio = correlation**2 / share
    return share >= _LONE_COLUMN_SHARE and abs(variance_ratio - 1) <= _SAME_VARIANCE


def _is_level(loadings: Array, n_along: int, columns: CodedColumns) -> bool:
    if columns.n_varying < _FEWEST_LEVEL_COLUMNS or n_along < _LEVEL_SHARE * columns.n_varying:
        return False
    return bool(np.square(loadings[loadings > 0]).sum() >= _LEVEL_SHARE * (loadings @ loadings))
