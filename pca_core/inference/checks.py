"""What a fit can notice about itself without another pass over the table."""

from collections.abc import Sequence

import numpy as np

from pca_core.arrays import largest, pick
from pca_core.decomposition import Decomposition
from pca_core.findings import (
    CloseEigenvalues,
    ComponentsClamped,
    ConstantColumns,
    DependentColumns,
    DominantColumns,
    Finding,
    RareLevels,
    Severity,
    ShrinkingScores,
    SolverStopped,
    TooFewRowsToSeparate,
)
from pca_core.inference.gaps import Gaps
from pca_core.options import Options
from pca_core.steps.selection import KeepVaryingColumns

# With fewer rows than this, too few eigenvalues are left to show the level of the noise.
_FEWEST_ROWS_FOR_NOISE = 6
# Scores that shrink by a fifth visibly move new rows towards the centre of a map.
_NOTABLE_SHRINKAGE, _LARGEST_SHRINKAGE = 0.2, 0.9
# A column outside the span of the axes by more than rounding takes part in a dependence.
_OUTSIDE_THE_SPAN = 1e-8
# Dominance: a component of this size, of which at most three columns make this much.
_NOTABLE_FRACTION, _MOST_DOMINANT_COLUMNS, _DOMINANT_WEIGHT = 0.1, 3, 0.75
# How many times a typical column's variance each must have. Several together are more often a real factor.
_DOMINANT_ALONE, _DOMINANT_TOGETHER = 20, 100
# A level is rare with under this share of the rows, as the MCA literature has it, or with just one. Such levels
# decide an axis if they make this much of it.
_RARE_SHARE, _RARE_DECIDING = 0.02, 0.5


def check_fit(fitted: Decomposition, options: Options, gaps: Gaps) -> list[Finding]:
    # Nobody chose the default's later components, so a flaw confined to them is not worth alarm.
    wanted = 1 if options.count_is_default else fitted.n_components
    findings = [
        _not_converged(fitted),
        close_eigenvalues(gaps.ties, fitted.n_components, cut_was_chosen=not options.count_is_default),
        _too_few_rows(fitted, gaps, wanted),
        _shrinking_scores(fitted, wanted),
        _clamped(fitted, options.n_components),
        _dependent_columns(fitted),
        _constant_columns(fitted),
        _dominant_columns(fitted),
        _rare_levels(fitted),
    ]
    return [finding for finding in findings if finding]


def close_eigenvalues(ties: Sequence[int], count: int, cut_was_chosen: bool) -> CloseEigenvalues | None:
    """Among the first `count` components. Nearly every table has some, so only two cases are worth alarm."""
    if not (pairs := tuple(tie for tie in ties if tie <= count)):
        return None
    splits_a_pair = cut_was_chosen and count in pairs
    severity: Severity = "warning" if splits_a_pair or 1 in pairs else "info"
    return CloseEigenvalues(pairs, splits_a_pair, severity=severity, components=_members(pairs))


def _members(pairs: Sequence[int]) -> tuple[int, ...]:
    return tuple(sorted({*pairs, *(pair + 1 for pair in pairs)}))


def _not_converged(fitted: Decomposition) -> Finding | None:
    if (report := fitted.solver).converged:
        return None
    return SolverStopped(report.iterations, report.relative_error, components=tuple(range(1, fitted.n_components + 1)))


def _too_few_rows(fitted: Decomposition, gaps: Gaps, wanted: int) -> Finding | None:
    if not gaps.too_few_rows:
        return None
    first = gaps.too_few_rows[0]
    return TooFewRowsToSeparate(
        first,
        float(fitted.spectrum[first - 1] / fitted.spectrum[first]),
        severity="warning" if first <= wanted else "info",
        components=(first, first + 1),
    )


def _shrinking_scores(fitted: Decomposition, wanted: int) -> Finding | None:
    """In a wide table each axis holds some of every fitted row's own noise, which no new row shares."""
    n_rows, fractions = fitted.n_rows, fitted.explained_variance_ratio
    if fitted.counts or not _FEWEST_ROWS_FOR_NOISE <= n_rows < len(fitted.columns) / 2:
        return None
    signal = min(fitted.n_components, n_rows // 2)
    noise = (1 - fractions[:signal].sum()) / (n_rows - 1 - signal)
    shrunk = np.flatnonzero(noise / fractions[:wanted] > _NOTABLE_SHRINKAGE)
    if not len(shrunk):
        return None
    shrinkage = min(float(noise / fractions[shrunk[0]]), _LARGEST_SHRINKAGE)
    return ShrinkingScores(shrinkage, components=tuple((shrunk + 1).tolist()))


def _clamped(fitted: Decomposition, asked: int | None) -> Finding | None:
    if asked is None or asked <= fitted.n_components or not fitted.solver.converged:
        return None
    return ComponentsClamped(asked, fitted.n_components)


def _dependent_columns(fitted: Decomposition) -> Finding | None:
    columns = fitted.columns
    expected = columns.n_varying - fitted.chain.removed_rank
    if fitted.n_rows:
        expected = min(expected, fitted.n_rows - 1)
    if fitted.rank is None or fitted.rank >= expected:
        return None
    involved: tuple[str, ...] = ()
    if fitted.rank == fitted.n_components:
        outside = 1 - np.square(fitted.axes).sum(axis=0) > _OUTSIDE_THE_SPAN
        involved = pick(columns.names, np.flatnonzero(outside & columns.varying))
    return DependentColumns(columns.n_varying, fitted.rank, severity="info", columns=involved)


def _constant_columns(fitted: Decomposition) -> Finding | None:
    names, sd = fitted.columns.names, fitted.columns.sd
    if selection := fitted.chain.find(KeepVaryingColumns):
        names, sd = fitted.chain.before(selection).names, selection.sd
    if sd.all():
        return None
    constant = pick(names, np.flatnonzero(sd == 0))
    return ConstantColumns(left_out=bool(fitted.columns.varying.all()), severity="info", columns=constant)


def _rare_levels(fitted: Decomposition) -> Finding | None:
    columns = fitted.columns
    if fitted.counts or not columns.has_shares:
        return None
    is_rare = (columns.share_factor > 0) & (columns.centre < max(_RARE_SHARE, 1.5 / fitted.n_rows))
    if not is_rare.any():
        return None
    contributions = np.square(fitted.axes[:2, is_rare])
    axis = int(contributions.sum(axis=1).argmax())
    share, names = float(contributions[axis].sum()), pick(columns.names, np.flatnonzero(is_rare))
    names = pick(names, largest(contributions[axis], len(names)))
    if share < _RARE_DECIDING:
        return RareLevels(share, severity="info", columns=names)
    return RareLevels(share, components=(axis + 1,), columns=names)


def _dominant_columns(fitted: Decomposition) -> Finding | None:
    """A component is nearly one column (or two or three), whose variance dwarfs that of a typical other."""
    if fitted.columns.sd_power or fitted.counts or len(fitted.columns) < 2:
        return None
    shares = fitted.columns.spread**2 / fitted.total_variance
    if shares.max() < _DOMINANT_ALONE * shares.min():
        return None
    for component in np.flatnonzero(fitted.explained_variance_ratio >= _NOTABLE_FRACTION).tolist():
        weights = fitted.axes[component] ** 2
        strongest = largest(weights, min(_MOST_DOMINANT_COLUMNS, len(weights) // 2))
        enough = np.flatnonzero(np.cumsum(weights[strongest]) >= _DOMINANT_WEIGHT)
        if not len(enough):
            continue
        columns = strongest[: enough[0] + 1]
        others = np.delete(shares, columns)
        typical = np.median(others[others > 0]) if others.any() else np.inf
        factor = _DOMINANT_ALONE if len(columns) == 1 else _DOMINANT_TOGETHER
        if shares[columns].min() >= factor * typical:
            names = pick(fitted.columns.names, columns)
            return DominantColumns(float(shares[columns].sum()), components=(component + 1,), columns=names)
    return None
