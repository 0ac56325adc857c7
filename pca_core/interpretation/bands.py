"""Ordered columns, such as wavelengths or years, where neighbours tell one story."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array
from pca_core.decomposition import Decomposition

_FEWEST_COLUMNS = 20
# The correlation of neighbouring weights in a curve.
_SMOOTH = 0.85
_NUMBERED = re.compile(r"(\D{0,20}?)(-?\d+(?:[.,]\d+)?(?:e[+-]?\d+)?)(\D{0,20}(?:-1)?)", re.IGNORECASE)


@dataclass(frozen=True)
class Band:
    """A run of ordered columns, or a single column."""

    name: str
    # The column where it is strongest.
    peak: int


@dataclass(frozen=True)
class Ordering:
    names: Sequence[str]
    # The number in each name.
    coordinates: Array

    def bands(self, strength: Array, most: int) -> list[Band]:
        """Runs where `strength` is at least half its largest value, those that hold most of it first."""
        if strength.max() <= 0:
            return []
        strong = np.flatnonzero(strength >= strength.max() / 2)
        # Noise makes short holes in a band.
        runs = np.split(strong, np.flatnonzero(np.diff(strong) > max(len(strength) // 100, 1)) + 1)
        runs.sort(key=lambda run: -float(np.square(strength[run]).sum()))
        return [
            Band(
                self.names[run[0]] if len(run) == 1 else f"{self.names[run[0]]} to {self.names[run[-1]]}",
                int(run[strength[run].argmax()]),
            )
            for run in runs[:most]
        ]


def column_ordering(model: Decomposition) -> Ordering | None:
    """Names must count steadily. With a prefix (x1, gene2) the first axis must also run smoothly along them."""
    names = model.columns.names
    if len(names) < _FEWEST_COLUMNS or model.columns.has_shares or not (first := _NUMBERED.fullmatch(names[0])):
        return None
    axis = model.axes[0] - model.axes[0].mean()
    is_smooth = axis[1:] @ axis[:-1] >= _SMOOTH * (axis @ axis)
    if first[1] and not is_smooth:
        return None
    matches = [_NUMBERED.fullmatch(name) for name in names]
    if not all(match and (match[1], match[3]) == (first[1], first[3]) for match in matches):
        return None
    coordinates = np.array([float(match[2].replace(",", ".")) for match in matches if match])
    steps = np.diff(coordinates)
    if not (np.isfinite(coordinates).all() and ((steps > 0).all() or (steps < 0).all())):
        return None
    # 0, 1, 2, … is how pandas names columns that have no order.
    counting = coordinates[0] in (0, 1) and (steps == 1).all()
    return None if counting and not is_smooth else Ordering(names, coordinates)
