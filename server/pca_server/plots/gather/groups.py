"""The groups of a category, from all the rows: their sizes, centres and spreads, and some members of each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pca_core.arrays import Array, largest
from pca_core.interpretation.supplementary import CategoryTally
from pca_core.model import Model
from pca_server.tables.cells.level_order import in_order
from pca_server.tables.columns import level_codes

# More would hide the dots.
MOST_ELLIPSES = 8
# A group gets this many dots, however small its share; but one category adds no more than this many in all.
_MEMBERS, _ADDED_ROWS = 25, 600


@dataclass(frozen=True)
class Groups:
    names: list[str]
    counts: Array
    # Groups × axes, and groups × axes × axes. There are no covariances for too many groups.
    centres: Array
    covariances: Array | None
    are_steps: bool


class GroupTally:
    def __init__(self, model: Model, score_sd: Array) -> None:
        self._score_sd, self._tally = score_sd, CategoryTally(model, len(score_sd))
        # For each level: Σw·t·tᵀ, Σw and Σw².
        self._moments: dict[str, tuple[Array, float, float]] = {}
        # The rows of each level that drew the lowest lots: those lots, and their positions.
        self._members: dict[str, tuple[Array, Array]] = {}

    def observe(self, cells: pl.Series, scores: Array, weights: Array, positions: Array, lots: Array) -> None:
        """`scores` have unit variance, and `lots` are uniform between 0 and 1."""
        codes, names = level_codes(cells)
        self._tally.observe(codes, names, scores, weights)
        self._draw(codes, names, positions, lots)
        for code, name in enumerate(names if len(self._members) <= MOST_ELLIPSES else ()):
            own, weight = scores[codes == code], weights[codes == code]
            products, total, squares = self._moments.get(name, (np.zeros(1), 0, 0))
            self._moments[name] = products + (own.T * weight) @ own, total + weight.sum(), squares + weight @ weight

    def groups(self, declared: Sequence[str]) -> Groups:
        levels = {level.name: level for level in self._tally.levels()}
        names, are_steps = in_order(list(levels), declared)
        centres = np.array([levels[name].centroid for name in names]).reshape(len(names), len(self._score_sd))
        covariances = None
        if len(names) <= MOST_ELLIPSES:
            covariances = np.array([self._covariance(*group) for group in zip(names, centres, strict=True)])
        counts = np.array([levels[name].count for name in names], np.intp)
        return Groups(names, counts, centres * self._score_sd, covariances, are_steps)

    def members_of_small_groups(self, sampled_share: float) -> Array:
        """Of those to which a sample of this share of the rows would give too few dots."""
        quota = min(max(_ADDED_ROWS // max(len(self._members), 1), 1), _MEMBERS)
        small = [level.name for level in self._tally.levels() if level.count * sampled_share < quota]
        return np.concatenate([np.empty(0, np.intp), *(self._members[name][1][:quota] for name in small)])

    def _covariance(self, name: str, centre: Array) -> Array:
        products, total, squares = self._moments[name]
        unbiased = total / (total - squares / total) if total**2 > squares else 0
        return np.asarray((products / total - np.outer(centre, centre)) * unbiased * np.outer(*[self._score_sd] * 2))

    def _draw(self, codes: Array, names: Sequence[str], positions: Array, lots: Array) -> None:
        held = [self._members.setdefault(name, (np.empty(0), np.empty(0, np.intp))) for name in names]
        # The last is for the rows without a level.
        to_beat = np.array([*(own[-1] if len(own) == _MEMBERS else 1 for own, _ in held), 0])
        contenders = np.flatnonzero(lots < to_beat[codes])
        for code in np.unique(codes[contenders]).tolist():
            rows = contenders[codes[contenders] == code]
            drawn, places = np.append(held[code][0], lots[rows]), np.append(held[code][1], positions[rows])
            lowest = largest(-drawn, _MEMBERS)
            self._members[names[code]] = drawn[lowest], places[lowest]
