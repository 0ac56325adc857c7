"""Would another sample of this size give each axis? The one answer that every report repeats."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pca_core.arrays import Array
from pca_core.decomposing import deepen
from pca_core.findings import CloseEigenvalues, Finding, TooFewRowsToSeparate
from pca_core.inference.checks import close_eigenvalues
from pca_core.inference.contingency import count_beyond_independence, turning_of_counts
from pca_core.inference.distributions import chi_squared_quantile
from pca_core.inference.gaps import tied_groups
from pca_core.inference.influence import turns_for_lack_of_rows
from pca_core.inference.noise import stands_above_noise
from pca_core.inference.simulation import simulated_witnesses
from pca_core.inference.turning import FOLLOWED_AXES, Turning, estimate_turning
from pca_core.inference.witnesses import JUDGED_COMPONENTS, Witnesses, find_witnesses
from pca_core.model import Model
from pca_core.runtime.rows import Rows

Status = Literal["clear", "loose", "together", "unstable", "unjudged"]
Obstacle = Literal["no sample size", "not converged", "too few rows", "trending", "no rows"]

# Typical turns in degrees. On samples from real tables, an axis at the first stays within 30° of the
# population's in 97 cases of 100, and one at the second within 45° in 85.
CLEAR_DEGREES, LOOSE_DEGREES = 13, 25
# A group ends at the first gap that will do, which flatters it. So its subspace must be steadier than that.
_GROUP_DEGREES = 20
# A subspace of more axes than this may hold, but nobody could read it.
_LARGEST_GROUP = 12
# Below this many rows, the estimate of a turn is itself mostly chance.
FEWEST_ROWS = 10
# Two eigenvalues this close that the gap test cannot separate are likely to be equal.
_TIED_RATIO = 0.75
# A pair is no tie if its gap is this many standard errors and it turns this little. True ties, also
# long-tailed or standardised ones, pass both in about one sample of a hundred at most.
_FIRM_GAP_ERRORS, _FIRM_PAIR_DEGREES = 3, 10
# The median angle between two directions in a plane that are drawn at random.
_RANDOM_DEGREES = 45
# Among more eigenvalues than this, chance leaves no gap wide enough to pass for a steady axis.
_MOST_TESTED_EIGENVALUES = 30
# How many more components an iterative solver is asked for, to see where a group ends.
_LOOKED_BEYOND = 8
# One-sided normal quantiles, at 2.5% and 5%. Finding structure in pure noise is the worse error.
_FIRST_AXIS_QUANTILE, _LATER_AXIS_QUANTILE = 1.96, 1.645


@dataclass(frozen=True)
class AxisVerdict:
    # Numbered from 1.
    component: int
    status: Status
    # The typical turn in degrees; with more columns than rows, that of the scores. None if unjudged.
    angle: float | None = None
    # For `together`: the components that it mixes with, itself included. They may reach beyond the cut.
    group: tuple[int, ...] = ()
    # For `unjudged`.
    obstacle: Obstacle | None = None


Verdict = tuple[AxisVerdict, ...]


def unjudged(model: Model, obstacle: Obstacle) -> Verdict:
    count = min(model.n_components, JUDGED_COMPONENTS)
    return tuple(AxisVerdict(number, "unjudged", obstacle=obstacle) for number in range(1, count + 1))


def groups_of(verdict: Verdict) -> list[tuple[int, ...]]:
    return list(dict.fromkeys(axis.group for axis in verdict if axis.group))


def standing_ties(ties: Sequence[int], verdict: Verdict) -> tuple[int, ...]:
    """The gap test doubts more readily than the verdict does, which then prevails.

    So no tie takes in a clear axis, or crosses the edge of a group that holds.
    """
    clear = [(axis.component,) for axis in verdict if axis.status == "clear"]
    edges = {edge for span in (*clear, *groups_of(verdict)) for edge in (span[0] - 1, span[-1])}
    return tuple(tie for tie in ties if tie not in edges)


def standing_findings(model: Model, verdict: Verdict) -> list[Finding]:
    """Those of the fit, without any doubt that the verdict has settled."""
    ties = standing_ties(model.ties, verdict)
    gap = close_eigenvalues(ties, model.n_components, cut_was_chosen=not model.options.count_is_default)
    findings: list[Finding] = [gap] if gap else []
    for finding in model.warnings:
        is_overruled = isinstance(finding, TooFewRowsToSeparate) and not standing_ties([finding.first], verdict)
        if not (is_overruled or isinstance(finding, CloseEigenvalues)):
            findings.append(finding)
    return findings


def judge_axes(model: Model, table: Rows, witnesses: Witnesses | None = None) -> Verdict:
    """`table` is the table as it was given to the fit."""
    if model.independent_rows is None:
        return unjudged(model, "no sample size")
    if not model.solver.converged or any(finding.code == "not_converged" for finding in model.warnings):
        return unjudged(model, "not converged")
    if model.is_trending:
        return unjudged(model, "trending")
    if model.independent_rows < FEWEST_ROWS:
        return unjudged(model, "too few rows")
    if model.counts:
        turning = turning_of_counts(model, model.independent_rows)
        n_uneven = count_beyond_independence(model, model.independent_rows)
    else:
        if witnesses is None:
            witnesses = find_witnesses(model, table) if model.has_rows else simulated_witnesses(model, table)
        turning = estimate_turning(_with_what_lies_beyond(model, table), witnesses)
        n_uneven = _count_before_an_even_rest(turning, model)
        if model.has_rows:
            lacking = turns_for_lack_of_rows(model, table, witnesses)
            # Towards the last axis, and so out of any group.
            turning.squared_turns[: len(lacking), -1] += lacking

    count = min(model.n_components, JUDGED_COMPONENTS)
    ties = [tie for tie in model.ties if _could_be_chance(turning, tie)]
    turns = _allowing_for_ties(turning, ties)
    tied = {member for group in tied_groups(ties) for member in group}
    angles = [_angle(turns[axis], axis >= n_uneven, axis + 1 in tied) for axis in range(len(turns))]
    groups = _groups(turns, angles, min(n_uneven, len(turning.spectrum) - 1))
    verdict = []
    for axis, angle in enumerate(angles[:count]):
        group = next((tuple(member + 1 for member in group) for group in groups if axis in group), ())
        verdict.append(AxisVerdict(axis + 1, _status(angle, bool(group)), angle, group))
    return tuple(verdict)


def _status(angle: float, in_a_group: bool) -> Status:
    if angle <= CLEAR_DEGREES:
        return "clear"
    if angle <= LOOSE_DEGREES:
        return "loose"
    return "together" if in_a_group else "unstable"


def _with_what_lies_beyond(model: Model, table: Rows) -> Model:
    """An iterative solver stops just after the cut. If that splits a pair above the noise, its group must be found."""
    count = model.n_components
    if count > JUDGED_COMPONENTS or count not in model.ties or len(model.spectrum) > count + 1:
        return model
    if not stands_above_noise(model)[count - 1]:
        return model
    deeper = deepen(model, table, count + _LOOKED_BEYOND)
    return replace(model, spectrum=np.concatenate([model.explained_variance, deeper.spectrum[count:]]))


def _could_be_chance(turning: Turning, tie: int) -> bool:
    """The gap test is wary of long tails and ignores standardising. The rows themselves can overrule it."""
    if tie > len(turning.gap_margins):
        return True
    turn = _degrees(turning.squared_turns[tie - 1, tie])
    return turning.gap_margins[tie - 1] < _FIRM_GAP_ERRORS or turn > _FIRM_PAIR_DEGREES


def _allowing_for_ties(turning: Turning, ties: Sequence[int]) -> Array:
    """The squared turns take each gap at face value, and sampling pushes equal eigenvalues apart.

    It adds 2 to Anderson's statistic A on average, and a pair's squared turn is 1/(4A).
    """
    turns = turning.squared_turns.copy()
    for tie in ties:
        if tie < len(turns) and turning.spectrum[tie] > _TIED_RATIO * turning.spectrum[tie - 1]:
            for pair in (tie - 1, tie), (tie, tie - 1):
                turn = turns[pair]
                # A turn of 1, or 45°, is that of a direction drawn at random.
                turns[pair] = turn / (1 - 8 * turn) if turn < 1 / 9 else max(turn, 1)
    return turns


def _angle(squared_turns: Array, is_even_noise: bool, is_tied: bool) -> float:
    """Where a test says that a gap may be chance, no estimate from that gap makes the axis clear."""
    angle = _degrees(squared_turns.sum())
    if is_even_noise:
        return max(angle, _RANDOM_DEGREES)
    return max(angle, CLEAR_DEGREES + 1) if is_tied else angle


def _degrees(squared_turn: float) -> float:
    return round(math.degrees(math.atan(math.sqrt(squared_turn))), 1)


def _count_before_an_even_rest(turning: Turning, model: Model) -> int:
    """How many axes come before the eigenvalues are all equal, as far as John's test of sphericity can tell."""
    assert model.independent_rows is not None
    for axis, kurtosis in enumerate(turning.kurtosis):
        rest = turning.spectrum[axis:]
        if not 1 < len(rest) <= _MOST_TESTED_EIGENVALUES:
            continue
        length = max(model.independent_rows - 1, model.dimensions) - axis
        statistic = length * len(rest) / 2 * float(rest.var() / rest.mean() ** 2) / max(kurtosis, 1)
        freedom = (len(rest) - 1) * (len(rest) + 2) / 2
        if statistic < chi_squared_quantile(freedom, _LATER_AXIS_QUANTILE if axis else _FIRST_AXIS_QUANTILE):
            return axis
    return len(turning.spectrum)


def _groups(turns: Array, angles: list[float], with_later_axes: int) -> list[range]:
    """The shortest runs of axes that are too unsteady alone, but whose subspace holds above the later ones."""
    last = min(with_later_axes, FOLLOWED_AXES)
    groups, start = [], 0
    while start < min(last, JUDGED_COMPONENTS):
        stop = start
        while stop < min(last, start + _LARGEST_GROUP) and angles[stop] > LOOSE_DEGREES:
            stop += 1
            if stop - start > 1 and _subspace_angle(turns, start, stop) <= _GROUP_DEGREES:
                groups.append(range(start, stop))
                start = stop - 1
                break
        start += 1
    return groups


def _subspace_angle(squared_turns: Array, start: int, stop: int) -> float:
    """The largest principal angle: about the worst member's turn, with the others' towards the worst outsider."""
    outwards = np.delete(squared_turns[start:stop], slice(start, stop), axis=1)
    return _degrees(outwards.sum(axis=1).max() + outwards.sum(axis=0).max() - outwards.max())
