"""The summary of a description."""

from collections.abc import Sequence
from dataclasses import dataclass

from pca_core.decomposition import Decomposition
from pca_core.inference.verdict import Verdict
from pca_core.interpretation.bands import Ordering
from pca_core.interpretation.poles import poles
from pca_core.interpretation.rotation import Rotation
from pca_core.phrases import quoted
from pca_server.wording.axes import axis_description, poles_sentence
from pca_server.wording.phrases import component_names, paragraph, percent, short
from pca_server.wording.verdict import rotation_caution, verdict_sentence
from pca_server.wording.worded import Worded, headline_of

_SUMMARISED_AXES, _SUMMARISED_ROTATED_AXES, _MOST_LINKS = 3, 6, 3
_NAMED_ITEMS = 5
# An axis separates groups if half of its variance lies between them. Cohen calls a share under 6% small.
_SEPARATING, _SLIGHT = 0.5, 0.06


@dataclass(frozen=True)
class TiedColumn:
    """A column outside the fit, and the axis that it is most strongly linked to."""

    name: str
    axis: int
    # r² or η².
    share: float
    # For a number, its correlation. For a category, its highest and lowest levels.
    correlation: float | None = None
    ends: tuple[str, str] | None = None


@dataclass(frozen=True)
class Relations:
    # Strongest first.
    tied: Sequence[TiedColumn] = ()
    # Those with no link that chance could not give.
    free_categories: Sequence[str] = ()
    free_numbers: Sequence[str] = ()
    tried: Sequence[int] = ()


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
    standout: Standout | None,
) -> str:
    unstable = {axis.component for axis in verdict if axis.status == "unstable"}
    # The first is described whatever its status, and `axes` has the rest.
    shown = [components[0], *(number for number in components[1:_SUMMARISED_AXES] if number not in unstable)]
    axes = [axis_description(model, number, ordering) for number in shown]
    links = _link_sentences(relations, "PC", model.n_components, unstable)
    row = headline_of(warnings, "influential_rows") or _standout_sentence(standout)
    opening = headline_of(warnings, "not_converged", "scale_dominance")
    sentences = [opening, *axes, verdict_sentence(model, verdict, components), *links, row]
    return paragraph(sentences, optional=[row, *links[1:2], *axes[1:], *links[2:]])


def rotation_summary(
    model: Decomposition,
    verdict: Verdict,
    warnings: Sequence[Worded],
    components: Sequence[int],
    axes: Sequence[str],
    relations: Relations,
) -> str:
    held = percent(min(sum(model.fractions[number - 1] for number in components), 1))
    opening = f"Varimax rotation of {component_names(components)}, with {held} of the total variance."
    shown, links = axes[:_SUMMARISED_ROTATED_AXES], _link_sentences(relations, "RC", len(components), set())
    alarm = headline_of(warnings, "not_converged", "scale_dominance")
    sentences = [alarm, opening, *shown, rotation_caution(model, verdict, components), *links]
    return paragraph(sentences, optional=[*shown[1:], *links[1:]])


def rotated_sentences(model: Decomposition, rotation: Rotation, ordering: Ordering | None, count: int) -> list[str]:
    sentences = []
    for axis, loadings in enumerate(rotation.loadings[:count]):
        subject = f"RC{axis + 1} ({percent(min(rotation.variance[axis] / model.total_variance, 1))})"
        sentences.append(poles_sentence(subject, poles(loadings, model.columns, ordering, _NAMED_ITEMS, spare=1)))
    return sentences


def _link_sentences(relations: Relations, prefix: str, n_kept: int, unstable: set[int]) -> list[str]:
    sentences = []
    for column in relations.tied[:_MOST_LINKS]:
        axis = f"{prefix}{column.axis}"
        if column.axis > n_kept:
            axis += ", beyond the kept components"
        elif column.axis in unstable:
            axis += " in these rows"
        sentences.append(_link_sentence(column, axis))
    tried = component_names(relations.tried, prefix)
    if relations.free_categories:
        sentences.append(f"The levels of {quoted(relations.free_categories, 3)} do not clearly differ on {tried}.")
    if relations.free_numbers:
        sentences.append(f"No clear link to {tried} was found for {quoted(relations.free_numbers, 3)}.")
    return sentences


def _link_sentence(column: TiedColumn, axis: str) -> str:
    name, slight = short(column.name), column.share < _SLIGHT
    if column.ends is None:
        assert column.correlation is not None
        way = "rises" if column.correlation > 0 else "falls"
        return f"'{name}' {way}{' slightly' if slight else ''} along {axis} (r = {column.correlation:.2f})."
    high, low = map(short, column.ends)
    figures = f"(η² = {column.share:.2g}): '{high}' is highest and '{low}' lowest"
    if column.share >= _SEPARATING:
        return f"The levels of '{name}' differ on {axis}, which separates them {figures}."
    return f"The levels of '{name}' differ{' slightly' if slight else ''} on {axis} {figures}."


def _standout_sentence(row: Standout | None) -> str:
    if row is None:
        return ""
    side = "positive" if row.score > 0 else "negative"
    share = f"{percent(row.contribution)} of PC{row.component}"
    return f"'{short(row.name)}' stands out most: at the {side} end, it makes {share}."
