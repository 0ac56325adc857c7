"""The summary of a description."""

from collections.abc import Mapping, Sequence

import numpy as np

from pca_core.decomposition import Decomposition
from pca_core.inference.influence import DESCRIBED_COMPONENTS
from pca_core.inference.verdict import Verdict
from pca_core.interpretation.bands import Ordering
from pca_core.interpretation.poles import poles
from pca_core.interpretation.rotation import Rotation
from pca_core.phrases import listing, quoted
from pca_schemas import describe as schema
from pca_server.wording.axes import axis_description, poles_sentence
from pca_server.wording.links import Relations, link_sentences
from pca_server.wording.phrases import component_names, paragraph, percent, short
from pca_server.wording.telling_rows import Standout, making_sentences, row_ends_sentence, standout_sentence
from pca_server.wording.verdict import rotation_caution, verdict_sentence
from pca_server.wording.worded import OVERRIDING, Worded, headline_of

_SUMMARISED_ROTATED_AXES = 6
_NAMED_ITEMS, _NAMED_MISPLACED = 5, 2
# Cohen calls such a correlation medium.
_FOLLOWS_TOTALS = 0.3


def description_summary(
    model: Decomposition,
    verdict: Verdict,
    warnings: Sequence[Worded],
    ordering: Ordering | None,
    components: Sequence[int],
    relations: Relations,
    rows: Sequence[Standout],
    axis_notes: Sequence[Worded],
    misplaced: str,
    totals: str,
) -> str:
    """`rows` are the most telling ones, on each of the `components` in turn."""
    unstable = {axis.component for axis in verdict if axis.status == "unstable"}
    # The first is described whatever its status, and `axes` has the rest.
    shown = [components[0], *(number for number in components[1:DESCRIBED_COMPONENTS] if number not in unstable)]
    axes = [axis_description(model, number, ordering) for number in shown]
    links = link_sentences(relations, "PC", model.n_components, unstable)
    standout = "" if model.counts else standout_sentence(rows)
    making = making_sentences(axis_notes, shown) or [headline_of(warnings, "influential_rows") or standout]
    if model.counts:
        axes = [
            f"{axis} {row_ends_sentence(rows, number, model.n_rows)}".rstrip()
            for axis, number in zip(axes, shown, strict=True)
        ]
    opening = headline_of(warnings, *OVERRIDING)
    arch = headline_of(warnings, "arch_effect")
    sentences = [opening, *axes, arch, verdict_sentence(model, verdict, components), *links, totals, misplaced, *making]
    return paragraph(sentences, optional=[*making, totals, *links[1:2], *axes[1:], *links[2:]])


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
        link_sentences(relations, "RC", len(components), set()),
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
    return (
        f"As scales, with each item where it loads most, they have alpha {listing(alphas, _SUMMARISED_ROTATED_AXES)}."
        if alphas
        else ""
    )


def projection_sentence(count: int, width: int, has_steps: bool) -> str:
    steps = " after its `steps`" if has_steps else " as they are"
    return (
        f"Saved the projection, as arrays of these names: scores = ((x - mean) / divisor) @ components.T, with "
        f"components {count:,} × {width:,}. x holds the columns that its `columns` names,{steps}."
    )


def totals_sentence(correlations: Mapping[int, float]) -> str:
    """By component, those with the rows' totals that are beyond chance."""
    following = [f"PC{number} (r = {r:.2f})" for number, r in correlations.items() if abs(r) >= _FOLLOWS_TOTALS]
    if following:
        return f"The rows' totals (their overall size) still go with {listing(following, 3)}."
    return "None of these axes clearly follows the rows' totals (their overall size)."


def misplaced_sentence(rows: Sequence[schema.MisplacedRow], count: int, sound: Sequence[str]) -> str:
    """`sound` are the columns whose groups stand apart, with every row in its place."""
    if not rows:
        return f"No row lies among another group of {quoted(sound, 2)}, as a swap would." if sound else ""
    cases = [
        f"'{short(row.name)}' has {short(row.column)} '{short(row.level)}' but lies among '{short(row.lies_among)}'"
        for row in rows[:_NAMED_MISPLACED]
    ]
    more = f"; and {count - len(cases):,} more" if count > len(cases) else ""
    return f"Check for a swap or a wrong label, most clearly here: {'; '.join(cases)}{more}."


def rotated_sentences(model: Decomposition, rotation: Rotation, ordering: Ordering | None, count: int) -> list[str]:
    sentences = []
    for axis, loadings in enumerate(rotation.loadings[:count]):
        subject = f"RC{axis + 1} ({percent(np.clip(rotation.variance[axis] / model.total_variance, 0, 1))})"
        sentences.append(poles_sentence(subject, poles(loadings, model.columns, ordering, _NAMED_ITEMS, spare=1)))
    return sentences
