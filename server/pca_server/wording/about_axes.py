"""Warnings about the components and the solver."""

import math
from collections.abc import Sequence

from pca_core import findings as found
from pca_core.inference.gaps import tied_groups
from pca_core.inference.influence import chance_of_none
from pca_core.inference.verdict import CLEAR_DEGREES
from pca_core.model import Model
from pca_core.phrases import count_of, quoted
from pca_server.wording.phrases import component_names, fractions_phrase, percent, sample_size, short, sized, some_of
from pca_server.wording.worded import Fix, Setting, Worded, worded

# Eigenvalues are called tied only if the last of them is this share of the first.
_NEAR_EQUAL = 0.85
_MOST_RUNS = 2
# An axis that has turned this far is as much another as itself.
_ANOTHER_AXIS_DEGREES = 45
_NEGLIGIBLE_CHANCE = 0.01
_ENOUGH_ITERATIONS = 1000


def word_axis_finding(finding: found.Finding, setting: Setting) -> Worded:
    model = setting.model
    match finding:
        case found.DominantColumns():
            return _dominance(finding)
        case found.CloseEigenvalues():
            return _close_eigenvalues(finding, setting)
        case found.InfluentialRows():
            return _influence(finding, setting)
        case found.SolverStopped(iterations, error):
            return worded(
                finding,
                f"The solver stopped after {count_of(iterations, 'iteration')} with a relative error of about "
                f"{error:.1g}: these figures are not yet the PCA of the table.",
                fix={"solver": "auto", "max_iterations": max(10 * iterations, _ENOUGH_ITERATIONS)},
            )
        case found.ImputationStopped(iterations):
            return worded(
                finding,
                f"The imputation had not settled after {count_of(iterations, 'iteration')}: fills are approximate.",
                fix={"max_iterations": max(10 * iterations, _ENOUGH_ITERATIONS)},
            )
        case found.RotationStopped():
            return worded(
                finding, "The rotation had not settled, so its loadings are approximate.", "Rotate fewer components."
            )
        case found.TooFewRowsToSeparate(first, ratio):
            return worded(
                finding,
                f"With only {sample_size(model)}, PC{first} cannot be shown to be larger than PC{first + 1}, although "
                f"here it is {ratio:.1f} times as large.",
            )
        case found.ShrinkingScores(shrinkage):
            return worded(
                finding,
                f"With {model.n_rows:,} rows for {len(model.columns):,} columns, the axes partly fit these rows' own "
                "noise.",
                f"New rows' scores will shrink towards zero, on PC{finding.components[0]} by roughly {shrinkage:.0%} "
                "or more, so groups look further apart here than they are.",
            )
        case found.RareLevels(share) if finding.components:
            headline = f"Rare levels make {percent(share)} of PC{finding.components[0]}: {quoted(finding.columns, 4)}."
            return worded(finding, headline, "It shows those few rows. Drop them with where, or exclude their columns.")
        case found.RareLevels():
            return worded(finding, f"Kept, although few rows have them: {quoted(finding.columns, 4)}.")
        case found.ComponentsClamped(asked, available):
            headline = f"{asked:,} components were asked for, but the table has only {available:,}."
            return worded(finding, headline, fix={"n_components": available})
        case found.ConstantColumns(left_out):
            effect = "left out" if left_out else "without effect on the axes"
            return worded(finding, f"Constant in the fitted rows, and so {effect}: {quoted(finding.columns)}.")
        case found.DependentColumns(n_columns, rank):
            return worded(
                finding,
                f"The {n_columns:,} varying columns span only {count_of(rank, 'dimension')}: some are sums or "
                "multiples of others, and count twice.",
            )
    raise TypeError(f"no words for {type(finding).__name__}")


def _dominance(finding: found.DominantColumns) -> Worded:
    holders = "this column holds" if len(finding.columns) == 1 else "these columns hold"
    headline = (
        f"The units or sheer spread of {quoted(finding.columns)} decide PC{finding.components[0]}: unscaled, "
        f"{holders} {percent(finding.share_of_variance)} of all the variance"
    )
    if finding.standardised_fractions:
        headline += f"; standardised, {fractions_phrase(finding.standardised_fractions)}"
    advice = "Standardise mixed units; with one shared unit, look for an artefact."
    return worded(finding, f"{headline}.", advice, {"scale": "standard"})


def _influence(finding: found.InfluentialRows, setting: Setting) -> Worded:
    axis, share = f"PC{finding.components[0]}", percent(finding.share_of_component)
    names = some_of(setting.row_names(finding.rows[:5]), finding.count)
    if finding.level:
        column, level = map(short, finding.level)
        headline = (
            f"{axis} separates {finding.count:,} rows from the rest, and they make {share} of it: by and large those "
            f"with {column} '{level}'."
        )
        return worded(finding, headline)
    if finding.count == 1:
        headline = f"Row {names} alone makes {share} of {axis}."
    elif finding.set_apart:
        headline = f"{axis} separates {finding.count:,} rows from the rest, and they make {share} of it: {names}."
    else:
        headline = f"Rows {names}{' alone' if finding.count == 2 else ''} make {share} of {axis}."
    advice = "Check for errors, or a group apart." if finding.severity == "warning" else ""
    return worded(finding, f"{headline} {_without_them(finding)}".rstrip(), advice)


def _without_them(finding: found.InfluentialRows) -> str:
    if finding.without_them is None:
        return ""
    number, angle = finding.without_them
    opening, chance = "Without that row" if finding.count == 1 else "Without them", chance_of_none(finding.count)
    if finding.count > 1 and angle > CLEAR_DEGREES and chance > _NEGLIGIBLE_CHANCE:
        # The verdict is on a typical sample, and this is the exception.
        opening += f", as in about 1 sample in {1 / chance:.0f},"
    if angle > _ANOTHER_AXIS_DEGREES:
        return f"{opening} no leading axis would be like it."
    turn = f"turn by {'only ' if angle <= CLEAR_DEGREES else ''}about {max(angle, 1):.0f}°"
    if number == finding.components[0]:
        return f"{opening} it would {turn}."
    return f"{opening} it would become PC{number}, and {turn}."


def _close_eigenvalues(finding: found.CloseEigenvalues, setting: Setting) -> Worded:
    model, runs = setting.model, tied_groups(finding.pairs)
    sentences = [_run_sentence(setting, run) for run in runs[:_MOST_RUNS]]
    if len(runs) > _MOST_RUNS:
        sentences.append("The same goes for some later ones.")
    holding = _still_holding(setting, finding.components)
    if not finding.splits_a_pair:
        return worded(finding, sentences[0], " ".join([*sentences[1:], *holding]))
    cut = finding.pairs[-1]
    how = "arbitrary" if _are_near_equal(model, cut, cut + 1) else "uncertain"
    headline = f"The cut after PC{cut} is {how}: {_run_sentence(setting, [cut, cut + 1])}"
    detail = " ".join([*(sentences if len(finding.pairs) > 1 else []), *holding])
    group = next((axis.group for axis in setting.verdict if axis.component == cut), ())
    if not group:
        return worded(finding, headline, detail)
    advice = f"Keep {component_names(group)} together."
    # A tie that takes in PC1 is worth a warning wherever the cut falls, so no other count would end it.
    fix = _keeping(model, group[-1]) if setting.is_fit and 1 not in finding.pairs else {}
    return worded(finding, headline, f"{detail} {advice}".lstrip(), fix)


def _run_sentence(setting: Setting, run: Sequence[int]) -> str:
    model, first, second, last = setting.model, run[0], run[1], run[-1]
    pair = f"{sized(model, first)} and {sized(model, second)}"
    if _are_near_equal(model, first, last) and not _loose(setting, run):
        return f"{pair} are tied." if last == second else f"{sized(model, first)} to {sized(model, last)} are tied."
    further = f", nor can the next neighbours up to PC{last}" if last > second else ""
    return f"{pair} cannot be separated with {sample_size(model)}{further}."


def _still_holding(setting: Setting, components: Sequence[int]) -> list[str]:
    if not (loose := _loose(setting, components)):
        return []
    names = component_names(loose)
    return [f"That is about their order of size: in broad sense, {names} would still come again, perhaps renumbered."]


def _loose(setting: Setting, components: Sequence[int]) -> list[int]:
    return [axis.component for axis in setting.verdict if axis.status == "loose" and axis.component in components]


def _are_near_equal(model: Model, first: int, last: int) -> bool:
    return bool(model.spectrum[last - 1] >= _NEAR_EQUAL * model.spectrum[first - 1])


def _keeping(model: Model, count: int) -> Fix:
    """By the argument that the caller used, since the two exclude each other."""
    if count > len(model.spectrum):
        return {} if model.options.variance_target else {"n_components": count}
    if model.options.variance_target is None:
        return {"n_components": count}
    reached, before = (float(model.fractions[:kept].sum()) for kept in (count, count - 1))
    digits = 1 - math.floor(math.log10(reached - before))
    return {"variance_target": min(math.floor(reached * 10**digits) / 10**digits, 1)}
