"""Components that a few rows make."""

import operator
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from pca_core.arrays import Array, largest
from pca_core.findings import MOST_ROWS, InfluentialRows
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


def influential_rows(model: Model, table: Rows, witnesses: Witnesses) -> list[InfluentialRows]:
    if model.n_rows < _FEWEST_ROWS:
        return []
    wanted = _MAPPED_COMPONENTS if model.options.count_is_default else model.n_components
    findings = []
    for axis in range(min(model.n_components, JUDGED_COMPONENTS)):
        shares = witnesses.contributions(model, axis)
        if found := _group_apart(model, table, witnesses, axis, shares) or _few_extremes(model, witnesses, shares):
            findings.append(replace(found, components=(axis + 1,), severity="warning" if axis < wanted else "info"))
    return findings


def _few_extremes(model: Model, witnesses: Witnesses, shares: Array) -> InfluentialRows | None:
    # A tenth of a small table, five rows of a middling one, and twenty of a large one.
    few = min(max(model.n_rows // 10, 1), max(model.n_rows // 200, 5), MOST_ROWS)
    rows = largest(shares, few)
    held = np.cumsum(shares[rows])
    typical = (1 - held) / (model.n_rows - np.arange(1, len(rows) + 1))
    enough = np.flatnonzero((held >= _HELD_SHARE) & (shares[rows] >= _APART**2 * typical))
    if not len(enough):
        return None
    last = int(enough[shares[rows[enough]] >= _NOTABLE_SHARE].max(initial=enough[0]))
    positions = witnesses.block.row_positions()[rows[: last + 1]]
    return InfluentialRows(last + 1, min(float(held[last]), 1), set_apart=False, rows=tuple(positions.tolist()))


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
        furthest = witnesses.block.row_positions()[beyond[largest(scores[beyond], MOST_ROWS)]]
        return InfluentialRows(count, min(held, 1), set_apart=True, rows=tuple(furthest.tolist()))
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
