"""Whether a later axis is only a curve of the first, as where one long gradient runs through the rows."""

import numpy as np

from pca_core.arrays import Array, Matrix, stored_values
from pca_core.findings import Arch
from pca_core.inference.witnesses import Witnesses
from pca_core.model import Model

# With fewer rows, a parabola fits by chance.
_FEWEST_ROWS = 15
_LATER_AXES, _NOTABLE_FRACTION = (2, 3), 0.05
# The share of the later axis that a parabola explains; and of the plane that a row's bearing from the centre
# does, which in a round cloud is π/4. Abundances with many zeros are noisy, and known to arch, so less will do.
_CURVED, _CURVED_IF_ABUNDANCES = 0.7, 0.6
_ON_A_RING, _ON_A_RING_IF_ABUNDANCES = 0.95, 0.91
# Each species is absent from much of a gradient. A measurement is seldom zero this often.
_ABSENCES = 0.2
# Any three groups lie on a parabola. On an arch the rows follow the curve along both of its sides too.
_ALONG_A_SIDE = 0.5
# Of the first axis's range. A wider gap parts groups, or an outlier from the rest.
_WIDEST_GAP = 0.25
# Among few rows, chance leaves gaps of this many mean spacings.
_CHANCE_GAP = 8
# Radians: a horseshoe is open by this much, where a cycle is not; and has no other gap as wide.
_OPENING = 0.6
# The cosine of the opening with the first axis. An arch opens within 25° of the later one.
_FACING_SIDEWAYS = 0.42


def arch_effect(model: Model, witnesses: Witnesses) -> Arch | None:
    if len(witnesses.scores) < _FEWEST_ROWS:
        return None
    first = witnesses.scores[:, 0] / np.sqrt(model.spectrum[0])
    if np.diff(np.sort(first)).max() >= max(_WIDEST_GAP, _CHANCE_GAP / len(first)) * np.ptp(first):
        return None
    are_abundances = look_like_abundances(witnesses.block.values)
    curved, on_a_ring = (_CURVED_IF_ABUNDANCES, _ON_A_RING_IF_ABUNDANCES) if are_abundances else (_CURVED, _ON_A_RING)
    for component in _LATER_AXES:
        if component > model.n_components or model.fractions[component - 1] < _NOTABLE_FRACTION:
            break
        later = witnesses.scores[:, component - 1] / np.sqrt(model.spectrum[component - 1])
        if _is_a_parabola(first, later, curved) or (component == 2 and _is_a_horseshoe(first, later, on_a_ring)):
            return Arch(components=(1, component))
    return None


def look_like_abundances(values: Matrix) -> bool:
    cells = values.shape[0] * values.shape[1]
    return bool(values.min() == 0 and np.count_nonzero(stored_values(values)) <= (1 - _ABSENCES) * cells)


def _is_a_parabola(first: Array, later: Array, share: float) -> bool:
    curve, order, third = _fitted(np.vander(first, 3), later), np.argsort(first), len(first) // 3
    sides = (_correlation(curve[side], later[side]) for side in (order[:third], order[-third:]))
    return _correlation(curve, later) ** 2 >= share and min(sides) >= _ALONG_A_SIDE


def _is_a_horseshoe(first: Array, later: Array, share: float) -> bool:
    """Its ends turn inwards, so it is a function not of the first axis but of the bearing."""
    bearings = np.arctan2(later, first)
    order = np.argsort(bearings)
    gaps = np.diff(bearings[order], append=bearings[order[0]] + 2 * np.pi)
    if gaps.max() < _OPENING or np.sort(gaps)[-2] >= max(_OPENING, np.pi * _CHANCE_GAP / len(gaps)):
        return False
    opening = bearings[order[gaps.argmax()]] + gaps.max() / 2
    if abs(np.cos(opening)) > _FACING_SIDEWAYS:
        return False
    order = np.roll(order, -int(gaps.argmax()) - 1)
    plane = np.column_stack([first, later])[order]
    # By rank as well as by bearing, since by bearing alone a curve passes through any few groups.
    along = np.unwrap(bearings[order])
    along = (along - along[0]) / np.ptp(along) + np.linspace(-1, 0, len(order))
    powers = np.vander(along, 5)
    residual_variance = np.square(plane - _fitted(powers, plane)).sum() / (len(plane) - powers.shape[1])
    return bool(residual_variance <= (1 - share) * np.square(plane).sum() / len(plane))


def _fitted(powers: Array, values: Array) -> Array:
    return np.asarray(powers @ np.linalg.lstsq(powers, values, rcond=None)[0])


def _correlation(first: Array, second: Array) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0
