"""Rows that lie among another group than their own, as a swapped or mislabelled sample does."""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, largest
from pca_core.tolerances import SINGLE_EPSILON

_MOST_GROUPS, _FEWEST_IN_A_GROUP, _MOST_AXES = 12, 3, 3
# An axis is looked at if the groups differ on it at this level. A swap itself weakens that.
_DIFFERING = 0.05
# Where more of the rows lie nearer another group than this, the groups just overlap.
_MOST_MISPLACED = 0.25
# The chance of naming any row of a table whose groups are normal and rightly labelled.
_FALSE_NAMING = 0.01
# A row lies among a group if it is as near as this share of that group's own rows would be.
_AMONG = 0.999
# Between groups fewer standard deviations apart than this, a stray is only a tail: a short man is no swap.
_APART = 4


@dataclass(frozen=True)
class Grouping:
    """Where some groups lie, as their rightly placed rows show."""

    axes: Array
    # Groups × those axes. NaN for a group with too few rows.
    centres: Array
    variances: Array
    # Of squared distances: the least from its own group, and the most from the other, for a row to be named.
    far: float
    near: float

    @classmethod
    def of(cls, scores: Array, codes: Array, n_groups: int, n_rows: int) -> "Grouping | None":
        """From a sample of the table's `n_rows`. None unless the groups stand apart."""
        from scipy.special import betaincc, fdtri

        sizes = np.bincount(codes + 1, minlength=n_groups + 1)[1:]
        groups = np.flatnonzero(sizes >= _FEWEST_IN_A_GROUP)
        if not 2 <= len(groups) <= _MOST_GROUPS:
            return None
        scores, codes = scores[np.isin(codes, groups)], codes[np.isin(codes, groups)]
        if not np.ptp(scores, axis=0).all():
            return None
        centres = np.full((n_groups, scores.shape[1]), np.nan)
        centres[groups] = [scores[codes == group].mean(axis=0) for group in groups]
        shares = np.clip(1 - np.square(scores - centres[codes]).mean(axis=0) / scores.var(axis=0), 0, 1)
        differs = betaincc((len(groups) - 1) / 2, (len(scores) - len(groups)) / 2, shares) < _DIFFERING
        if not len(axes := np.flatnonzero(differs)[largest(shares[differs], _MOST_AXES)]):
            return None

        # Medians first, which the misplaced rows do not move.
        scores, centres = scores[:, axes], centres[:, axes]
        centres[groups] = [np.median(scores[codes == group], axis=0) for group in groups]
        spreads = np.median(np.abs(scores - centres[codes]), axis=0) + SINGLE_EPSILON * scores.std(axis=0)
        is_at_home = np.nanargmin(_squared_distances(scores, centres, spreads**2), axis=1) == codes
        if (
            np.mean(~is_at_home) > _MOST_MISPLACED
            or np.bincount(codes[is_at_home], minlength=n_groups)[groups].min() < 2
        ):
            return None
        scores, codes = scores[is_at_home], codes[is_at_home]
        centres[groups] = [scores[codes == group].mean(axis=0) for group in groups]
        freedom, variances = len(scores) - len(groups), np.full_like(centres, np.nan)
        pooled = np.square(scores - centres[codes]).sum(axis=0) / freedom
        # A group that is wider than the others is allowed its width.
        variances[groups] = [np.maximum(scores[codes == group].var(axis=0, ddof=1), pooled) for group in groups]
        if not (pooled > 0).all():
            return None
        far, near = (len(axes) * fdtri(len(axes), freedom, level) for level in (1 - _FALSE_NAMING / n_rows, _AMONG))
        return cls(axes, centres, variances, float(far), float(near))

    @property
    def would_show_a_swap(self) -> bool:
        """Whether a row at any group's centre would be named, had it another's label."""
        known = ~np.isnan(self.centres[:, 0])
        distances = _squared_distances(self.centres[known], self.centres[known], self.variances[known])
        return bool((distances[~np.eye(len(distances), dtype=bool)] > max(self.far, _APART**2)).all())

    def hosts(self, scores: Array, codes: Array) -> Array:
        """For each row, the other group that it lies among, or −1."""
        distances = _squared_distances(scores[:, self.axes], self.centres, self.variances)
        nearest, rows = np.nanargmin(distances, axis=1), np.arange(len(scores))
        is_misplaced = (codes >= 0) & (distances[rows, codes] > self.far) & (distances[rows, nearest] < self.near)
        are_apart = _squared_distances(self.centres, self.centres, self.variances)[nearest, codes] > _APART**2
        return np.where(is_misplaced & are_apart, nearest, -1)


def _squared_distances(scores: Array, centres: Array, variances: Array) -> Array:
    return np.asarray((np.square(scores[:, None] - centres) / variances).sum(axis=2))
