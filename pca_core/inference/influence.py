"""Components that a few rows make."""

import math
import operator
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from pca_core.arrays import Array, largest
from pca_core.findings import MOST_ROWS, InfluentialRows
from pca_core.inference.refitting import axis_without
from pca_core.inference.witnesses import JUDGED_COMPONENTS, Witnesses
from pca_core.model import Model
from pca_core.projection import Projection, reduce_fitted
from pca_core.runtime.rows import Rows

_FEWEST_ROWS = 8
# The rows in question hold this share of the component's variance, and lie this many of the others'
# standard deviations from their centre.
_HELD_SHARE, _APART = 0.5, 5
# A row that holds this much is worth naming, even once half is reached without it.
_NOTABLE_SHARE = 0.02
# A group apart has at most this share of the rows. A larger one is a finding about the table, not a flaw in it.
_LARGEST_GROUP = 0.2
# In standard deviations of the others: a gap that no normal tail would leave.
_WIDE_GAP = 2
# Of a gap that was seen in a sample, the middle half may hold this many rows for each one beyond it.
_STRAGGLERS = 0.01
# Nobody chose the default's later components, so rows that make one are not worth alarm.
_MAPPED_COMPONENTS = 2
# Summaries describe so many axes.
DESCRIBED_COMPONENTS = 3
# Two rows are worth a mention if they make this much, and so many times what the two furthest of ordinary rows would.
_PAIR_SHARE, _ABOVE_USUAL, _FEWEST_ROWS_FOR_A_PAIR = 0.4, 1.5, 12
# With less than this of what the two make, the second is no partner to the first.
_LESSER_OF_A_PAIR = 0.25


def influential_rows(model: Model, table: Rows, witnesses: Witnesses) -> list[InfluentialRows]:
    if model.n_rows < _FEWEST_ROWS:
        return []
    wanted = _MAPPED_COMPONENTS if model.options.count_is_default else model.n_components
    findings = []
    for axis in range(min(model.n_components, JUDGED_COMPONENTS)):
        shares = witnesses.contributions(model, axis)
        found = _group_apart(model, table, witnesses, axis, shares) or _few_extremes(model, witnesses, axis, shares)
        if found:
            found = replace(found, severity="warning" if axis < wanted else "info")
            findings.append(_refitted(found, model, table, witnesses))
    return findings


def leading_pair(
    model: Model, table: Rows, witnesses: Witnesses, passed_over: Collection[int]
) -> InfluentialRows | None:
    """Two rows that make much of an axis: no cause for a warning, but part of its description.

    The components in `passed_over` are not looked at.
    """
    axes = [axis for axis in range(min(model.n_components, DESCRIBED_COMPONENTS)) if axis + 1 not in passed_over]
    pairs = (_pair(model, witnesses, axis, witnesses.contributions(model, axis)) for axis in axes)
    found = None if model.counts else next(filter(None, pairs), None)
    return found and _refitted(found, model, table, witnesses)


def turns_for_lack_of_rows(model: Model, table: Rows, witnesses: Witnesses) -> Array:
    """For each leading axis, the mean squared turn that comes of samples without any of the few rows that make it.

    Leaving out one row at a time cannot show that, since the others keep the axis in place.
    """
    turns = np.zeros(min(model.n_components, DESCRIBED_COMPONENTS))
    for axis in range(len(turns)):
        shares = witnesses.contributions(model, axis)
        found = _few_extremes(model, witnesses, axis, shares) or _pair(model, witnesses, axis, shares)
        if found and found.count > 1 and (without := _refitted(found, model, table, witnesses).without_them):
            turns[axis] = chance_of_none(found.count) * math.radians(without[1]) ** 2
    return turns


def chance_of_none(count: int) -> float:
    """Poisson's, that another sample has none of a kind of row of which this one has so many."""
    return math.exp(-count)


def _pair(model: Model, witnesses: Witnesses, axis: int, shares: Array) -> InfluentialRows | None:
    if model.n_rows < _FEWEST_ROWS_FOR_A_PAIR:
        return None
    # Of normal scores, the two largest squares sum to about this.
    usual = 4 * (math.log(model.n_rows) - 1) / model.n_rows
    pair = largest(shares, 2)
    held = float(shares[pair].sum())
    if held < max(_PAIR_SHARE, _ABOVE_USUAL * usual) or shares[pair[-1]] <= _LESSER_OF_A_PAIR * held:
        return None
    return _finding(witnesses, axis, pair, held)


def _finding(witnesses: Witnesses, axis: int, members: Array, held: float) -> InfluentialRows:
    """`members` are places among the witnesses, the furthest first."""
    positions = witnesses.block.row_positions()[members[:MOST_ROWS]]
    return InfluentialRows(
        len(members), min(held, 1), set_apart=False, components=(axis + 1,), rows=tuple(positions.tolist())
    )


def _refitted(found: InfluentialRows, model: Model, table: Rows, witnesses: Witnesses) -> InfluentialRows:
    """With what its axis would be without those rows, if it names them all."""
    axis, key = found.components[0] - 1, (found.components, frozenset(found.rows))
    if axis >= DESCRIBED_COMPONENTS or len(found.rows) < found.count:
        return found
    if key not in witnesses.refits:
        witnesses.refits[key] = axis_without(model, table, axis, np.array(found.rows))
    return replace(found, without_them=witnesses.refits[key])


def _few_extremes(model: Model, witnesses: Witnesses, axis: int, shares: Array) -> InfluentialRows | None:
    # A tenth of a small table, five rows of a middling one, and twenty of a large one.
    few = min(max(model.n_rows // 10, 1), max(model.n_rows // 200, 5), MOST_ROWS)
    rows = largest(shares, few)
    held = np.cumsum(shares[rows])
    typical = (1 - held) / (model.n_rows - np.arange(1, len(rows) + 1))
    enough = np.flatnonzero((held >= _HELD_SHARE) & (shares[rows] >= _APART**2 * typical))
    if not len(enough):
        return None
    last = int(enough[shares[rows[enough]] >= _NOTABLE_SHARE].max(initial=enough[0]))
    return _finding(witnesses, axis, rows[: last + 1], float(held[last]))


def _group_apart(model: Model, table: Rows, witnesses: Witnesses, axis: int, shares: Array) -> InfluentialRows | None:
    for side in 1, -1:
        scores = side * witnesses.scores[:, axis] / np.sqrt(model.spectrum[axis])
        if (gap := _wide_gap(scores, witnesses.multiplicity, shares)) is None:
            continue
        beyond = np.flatnonzero(scores >= gap[1])
        count, held = len(beyond), float(shares[beyond].sum())
        if len(scores) < model.n_rows:
            count, held, stragglers = _count_beyond(model, table, axis, side, gap)
            if stragglers > _STRAGGLERS * count or held < _HELD_SHARE:
                continue
        members = beyond[largest(scores[beyond], MOST_ROWS)]
        return replace(_finding(witnesses, axis, members, held), count=count, set_apart=True)
    return None


def _wide_gap(scores: Array, multiplicity: Array, shares: Array) -> tuple[float, float] | None:
    """The two sides of the lowest gap that sets the high scores apart."""
    order = np.argsort(scores)
    values, counts = scores[order], multiplicity[order]
    below = np.cumsum(counts)[:-1]
    mean = np.cumsum(counts * values)[:-1] / below
    sd = np.sqrt(np.maximum(np.cumsum(counts * values**2)[:-1] / below - mean**2, 0))
    held_above = np.cumsum((counts * shares[order])[::-1])[::-1][1:]
    qualifies = (
        (below >= (1 - _LARGEST_GROUP) * counts.sum())
        & (held_above >= _HELD_SHARE)
        & (values[1:] - mean > _APART * sd)
        & (np.diff(values) > _WIDE_GAP * sd)
    )
    place = int(qualifies.argmax())
    return (float(values[place]), float(values[place + 1])) if qualifies[place] else None


def _count_beyond(model: Model, table: Rows, axis: int, side: int, gap: tuple[float, float]) -> tuple[int, float, int]:
    """Over all the rows: how many lie beyond the gap's middle, their share, and how many lie in its middle half."""
    middle, quarter = (gap[0] + gap[1]) / 2, (gap[1] - gap[0]) / 4

    def work(parts: Iterable[Projection]) -> Array:
        sums = np.zeros(3)
        for part in parts:
            scores = side * part.scores[:, axis] / np.sqrt(model.spectrum[axis])
            beyond = scores > middle
            squares = part.block.row_weights()[beyond] @ scores[beyond] ** 2
            sums += beyond.sum(), squares, (np.abs(scores - middle) < quarter).sum()
        return sums

    count, squares, stragglers = reduce_fitted(model, table, work, operator.add)
    return int(count), float(squares / (model.n_rows - model.ddof)), int(stragglers)
