"""The summary of a description."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.decomposition import Decomposition
from pca_core.inference.verdict import Verdict
from pca_core.interpretation.bands import Ordering
from pca_core.interpretation.poles import poles
from pca_core.interpretation.rotation import Rotation
from pca_core.phrases import listing, quoted
from pca_schemas import describe as schema
from pca_server.wording.axes import axis_description, poles_sentence
from pca_server.wording.phrases import component_names, paragraph, percent, short
from pca_server.wording.verdict import rotation_caution, verdict_sentence
from pca_server.wording.worded import OVERRIDING, Worded, headline_of

_SUMMARISED_AXES, _SUMMARISED_ROTATED_AXES, _MOST_LINKS = 3, 6, 3
_NAMED_ITEMS, _MOST_OTHER_AXES, _NAMED_MISPLACED = 5, 2, 2
# A row that makes this much of an axis is named in the summary.
_STANDOUT_CONTRIBUTION = 0.3
# So are two that make this much, if that is so many times what the two furthest of ordinary rows would.
_PAIR_CONTRIBUTION, _ABOVE_USUAL, _FEWEST_ROWS_FOR_A_PAIR = 0.4, 1.5, 12
# Of a CA's rows, so many are named at each end, if they contribute this share of what the average row does.
_NAMED_ROWS, _DUE = 3, 0.4
# An axis separates groups if half of its variance lies between them. Cohen calls a share under 6% small.
_SEPARATING, _SEPARATING_TOGETHER, _SLIGHT = 0.5, 0.7, 0.06


@dataclass(frozen=True)
class Tie:
    """A link between an axis and a column outside the fit."""

    axis: int
    # r² or η².
    share: float
    # The same, less what so many levels would explain by chance.
    strength: float
    # For a number, its correlation. For a category, the levels that lie most clearly high and low.
    correlation: float | None = None
    ends: tuple[str, str] | None = None
    n_levels: int = 0


@dataclass(frozen=True)
class Relations:
    # The strongest column first, and for each its strongest axis.
    tied: Mapping[str, Sequence[Tie]]
    # Columns linked only to the described axes taken together, and those with no link that chance could not give.
    spread: Sequence[str]
    free: Sequence[str]
    # Between the two, with their p-values over the described axes. The probable ones pass at the usual level.
    probable: Mapping[str, float]
    doubtful: Mapping[str, float]
    categories: Collection[str]
    described: Sequence[int]
    tried: Sequence[int]


@dataclass(frozen=True)
class Standout:
    name: str
    component: int
    score: float
    contribution: float


def description_summary(
    model: Decomposition,
    verdict: Verdict,
    warnings: Sequence[Worded],
    ordering: Ordering | None,
    components: Sequence[int],
    relations: Relations,
    rows: Sequence[Standout],
    misplaced: str,
) -> str:
    """`rows` are the most telling ones, on each of the `components` in turn."""
    unstable = {axis.component for axis in verdict if axis.status == "unstable"}
    # The first is described whatever its status, and `axes` has the rest.
    shown = [components[0], *(number for number in components[1:_SUMMARISED_AXES] if number not in unstable)]
    axes = [axis_description(model, number, ordering) for number in shown]
    links = _link_sentences(relations, "PC", model.n_components, unstable)
    # Rows that make an axis are part of its description, even where they are not worth alarm.
    making = [each.headline for each in warnings if each.code == "influential_rows" and each.components[0] in shown]
    row = making[0] if making else headline_of(warnings, "influential_rows")
    if model.counts:
        axes = [
            f"{axis} {_row_ends_sentence(rows, number, model.n_rows)}".rstrip()
            for axis, number in zip(axes, shown, strict=True)
        ]
    else:
        warned = {number for each in warnings if each.code == "influential_rows" for number in each.components}
        pair = _pair_sentence(rows, [number for number in shown if number not in warned], model.n_rows)
        row = f"{row} {pair}".strip() or _standout_sentence(rows)
    opening = headline_of(warnings, *OVERRIDING)
    arch = headline_of(warnings, "arch_effect")
    sentences = [opening, *axes, arch, verdict_sentence(model, verdict, components), *links, misplaced, row]
    return paragraph(sentences, optional=[row, *links[1:2], *axes[1:], *links[2:]])


def rotation_summary(
    model: Decomposition,
    verdict: Verdict,
    warnings: Sequence[Worded],
    components: Sequence[int],
    rotation: schema.Rotation,
    relations: Relations,
    misplaced: str,
) -> str:
    held = percent(min(sum(model.fractions[number - 1] for number in components), 1))
    opening = (
        f"{rotation.method.capitalize()} rotation of {component_names(components)}, with {held} of the total variance."
    )
    shown, links = (
        rotation.sentences[:_SUMMARISED_ROTATED_AXES],
        _link_sentences(relations, "RC", len(components), set()),
    )
    alarm = headline_of(warnings, *OVERRIDING)
    caution = rotation_caution(model, verdict, components)
    sentences = [
        alarm,
        opening,
        *shown,
        _factor_sentence(rotation),
        _alpha_sentence(rotation),
        caution,
        *links,
        misplaced,
    ]
    return paragraph(sentences, optional=[*shown[1:], *links[1:]])


def _factor_sentence(rotation: schema.Rotation) -> str:
    correlations = np.triu(rotation.factor_correlations or [[1]], 1)
    if rotation.method == "varimax" or not correlations.any():
        return ""
    first, second = np.unravel_index(np.abs(correlations).argmax(), correlations.shape)
    strongest = correlations[first, second]
    return f"The axes correlate by up to {abs(strongest):.2f} (RC{first + 1} with RC{second + 1}: {strongest:+.2f})."


def _alpha_sentence(rotation: schema.Rotation) -> str:
    alphas = [f"{scale.alpha:.2f} for {scale.axis}" for scale in rotation.scales if scale.alpha is not None]
    return f"As scales, their items have alpha {listing(alphas, _SUMMARISED_ROTATED_AXES)}." if alphas else ""


def projection_sentence(count: int, width: int) -> str:
    return (
        f"Saved the projection: scores = ((x - mean) / divisor) @ components.T, with components {count:,} × "
        f"{width:,}, for the `columns` and after the `steps` that the file names."
    )


def misplaced_sentence(rows: Sequence[schema.MisplacedRow], count: int, sound: Sequence[str]) -> str:
    """`sound` are the columns whose groups stand apart, with every row in its place."""
    if not rows:
        return f"No row lies among another group of {quoted(sound, 2)}, as a swap would." if sound else ""
    cases = [
        f"'{short(row.name)}' has {short(row.column)} '{short(row.level)}' but lies among '{short(row.lies_among)}'"
        for row in rows[:_NAMED_MISPLACED]
    ]
    more = f"; and {count - len(cases):,} more" if count > len(cases) else ""
    return f"Check for a swap or a wrong label: {'; '.join(cases)}{more}."


def rotated_sentences(model: Decomposition, rotation: Rotation, ordering: Ordering | None, count: int) -> list[str]:
    sentences = []
    for axis, loadings in enumerate(rotation.loadings[:count]):
        subject = f"RC{axis + 1} ({percent(np.clip(rotation.variance[axis] / model.total_variance, 0, 1))})"
        sentences.append(poles_sentence(subject, poles(loadings, model.columns, ordering, _NAMED_ITEMS, spare=1)))
    return sentences


def _link_sentences(relations: Relations, prefix: str, n_kept: int, unstable: set[int]) -> list[str]:
    sentences, names = [], list(relations.tied)
    for name in names[:_MOST_LINKS]:
        strongest, *others = relations.tied[name]
        axis = f"{prefix}{strongest.axis}"
        if strongest.axis > n_kept:
            axis += ", beyond the kept components"
        elif strongest.axis in unstable:
            axis += " in these rows"
        least = min(_SLIGHT, strongest.share / 2)
        notable = [tie for tie in others if tie.axis <= n_kept and tie.share >= least][:_MOST_OTHER_AXES]
        also = f"; also {listing([f'{prefix}{tie.axis} ({_figure(tie)})' for tie in notable])}" if notable else ""
        if unnamed := [tie for tie in others if tie.axis <= n_kept and tie not in notable]:
            how = "less so on" if max(tie.share for tie in unnamed) < strongest.share / 2 else "and on"
            also += f"; {how} {len(unnamed)} other {'axis' if len(unnamed) == 1 else 'axes'}"
        if prefix == "PC" and _separate_only_together([strongest, *notable]):
            also += "; taken together, these axes separate them"
        sentences.append(f"{_link_clause(short(name), strongest, axis)}{also}.")
    weaker = {name: relations.tied[name][0] for name in names[_MOST_LINKS:]}
    if cases := [f"'{short(name)}' ({prefix}{tie.axis}, {_figure(tie)})" for name, tie in weaker.items()]:
        sentences.append(f"Also linked: {listing(cases, 4)}.")
    tried = component_names(relations.tried, prefix)
    if len(relations.tried) > 1:
        tried = f"any of {tried}"
    if relations.tried[-1] > n_kept:
        tried += ", kept or not"
    axes = component_names(relations.described, prefix)
    if relations.spread:
        sentences.append(f"Linked to {axes} taken together, though to no single one: {quoted(relations.spread, 3)}.")
    if relations.probable:
        sentences.append(f"Probably linked to {axes} taken together: {_with_p_values(relations.probable)}.")
    if relations.doubtful:
        doubts = _with_p_values(relations.doubtful)
        sentences.append(
            f"Allowing for all the columns tried, a link to {axes} is neither shown nor ruled out for {doubts}."
        )
    if categories := [name for name in relations.free if name in relations.categories]:
        sentences.append(f"The levels of {quoted(categories, 3)} do not clearly differ on {tried}.")
    if numbers := [name for name in relations.free if name not in relations.categories]:
        sentences.append(f"For {quoted(numbers, 3)}, no clear link was found to {tried}.")
    return sentences


def _with_p_values(p_values: Mapping[str, float]) -> str:
    return listing([f"'{short(name)}' (p = {p_value:.2g})" for name, p_value in p_values.items()], 3)


def _separate_only_together(ties: Sequence[Tie]) -> bool:
    """For two levels, the shares on uncorrelated axes add up to that on the best line through them."""
    return ties[0].n_levels == 2 and ties[0].strength < _SEPARATING < _SEPARATING_TOGETHER <= sum(
        tie.strength for tie in ties
    )


def _link_clause(name: str, tie: Tie, axis: str) -> str:
    slightly = " slightly" if tie.share < _SLIGHT else ""
    if tie.ends is None:
        assert tie.correlation is not None
        return f"'{name}' {'rises' if tie.correlation > 0 else 'falls'}{slightly} along {axis} ({_figure(tie)})"
    high, low = map(short, tie.ends)
    separates = ", which separates them" if tie.strength >= _SEPARATING else ""
    return (
        f"The levels of '{name}' differ{slightly} on {axis}{separates} ({_figure(tie)}), with '{high}' high and "
        f"'{low}' low"
    )


def _figure(tie: Tie) -> str:
    if tie.correlation is not None:
        return f"r = {tie.correlation:.2f}"
    return "η² > 0.99" if round(tie.share, 2) == 1 else f"η² = {tie.share:.2g}"


def _row_ends_sentence(rows: Sequence[Standout], component: int, n_rows: int) -> str:
    """In a CA, rows are read beside the columns. Those that add little to the axis are not named."""
    telling = [row for row in rows if row.component == component and row.contribution >= _DUE / n_rows]
    telling.sort(key=lambda row: -row.contribution)
    sides = {
        "positive": [short(row.name) for row in telling if row.score > 0],
        "negative": [short(row.name) for row in telling if row.score < 0],
    }
    ends = [f"{quoted(names[:_NAMED_ROWS])} at the {side} end" for side, names in sides.items() if names]
    return f"The rows that go with those columns are {', and '.join(ends)}." if ends else ""


def _pair_sentence(rows: Sequence[Standout], components: Sequence[int], n_rows: int) -> str:
    """An axis can keep its direction without two rows that give it much of its size."""
    # Of normal scores, the two largest squares sum to about this.
    usual = 4 * (math.log(n_rows) - 1) / n_rows if n_rows >= _FEWEST_ROWS_FOR_A_PAIR else 1
    for component in components:
        pair = sorted((row for row in rows if row.component == component), key=lambda row: -row.contribution)[:2]
        share = sum(row.contribution for row in pair)
        if (
            len(pair) == 2
            and share >= max(_PAIR_CONTRIBUTION, _ABOVE_USUAL * usual)
            and pair[-1].contribution > share / 4
        ):
            return f"Rows {quoted([short(row.name) for row in pair])} alone make {percent(share)} of PC{component}."
    return ""


def _standout_sentence(rows: Sequence[Standout]) -> str:
    if not rows or (row := rows[0]).contribution <= _STANDOUT_CONTRIBUTION:
        return ""
    side = "positive" if row.score > 0 else "negative"
    share = f"{percent(row.contribution)} of PC{row.component}"
    return f"Row '{short(row.name)}' stands out most: at the {side} end, it makes {share}."
