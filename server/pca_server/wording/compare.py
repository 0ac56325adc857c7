"""The summary of a comparison."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pca_core.inference.comparison import Difference, Match, SameRows
from pca_core.inference.verdict import Verdict
from pca_core.model import Model
from pca_core.phrases import count_of, listing, quoted
from pca_server.wording.phrases import component_names, paragraph, percent, short
from pca_server.wording.worded import OVERRIDING, Worded, headline_of

Obstacle = Literal["trending", "no sample size", "too few rows", "no rows", "shared rows"]

_OBSTACLES: dict[Obstacle, str] = {
    "trending": "the rows trend",
    "no sample size": "a covariance matrix has no sample_size",
    "too few rows": "the rows are too few",
    "no rows": "a table has changed or gone",
    "shared rows": "they are not two samples, but largely the very same rows",
}
_NAMED_PAIRS, _NAMED_COLUMNS, _NAMED_ROWS = 4, 3, 3
_NAMED_MEANS = 5
# An axis is new if it holds this share of the variance, and this many times that of the other's axis of its rank.
_NOTABLE_SHARE, _MANY_TIMES = 0.05, 5
_AGREEMENTS = ((0.95, "has hardly changed"), (0.7, "has mostly stayed so"), (-1, "has changed much"))


@dataclass(frozen=True)
class Comparison:
    models: Sequence[Model]
    names: Sequence[str | None]
    verdicts: Sequence[Verdict]
    n_shared: int
    matches: Sequence[Match]
    tested: Difference | Obstacle
    differs: bool | None
    moved: Sequence[str]


def comparison_summary(found: Comparison, warnings: Sequence[Worded]) -> str:
    columns = count_of(found.n_shared, "shared column")
    subject = "the two fits" if None in found.names else listing([f"'{short(name or '')}'" for name in found.names])
    if not isinstance(found.tested, Difference):
        opening = f"Whether {subject} differ by more than sampling cannot be tested: {_OBSTACLES[found.tested]}."
        first, second = (model.n_rows for model in found.models)
        if found.tested == "shared rows" and first != second:
            opening += f" The first has {first:,} rows, and the second {second:,}."
    elif found.differs:
        opening = (
            f"On their {columns}, the axes of {subject} differ by more than sampling would explain "
            f"(permutation p = {found.tested.p_value:.2g})."
        )
    else:
        opening = (
            f"On their {columns}, the axes of {subject} differ by no more than sampling could explain "
            f"(permutation p = {found.tested.p_value:.2g}), which does not prove them equal."
        )
    moved = (
        f"The links with the other columns changed most for {quoted(found.moved, _NAMED_COLUMNS)}."
        if found.moved
        else ""
    )
    alarm = headline_of(warnings, *OVERRIDING)
    details = [moved, _new_axis_sentence(found), _rows_sentence(found), _means_sentence(found), *_pair_sentences(found)]
    return paragraph([alarm, opening, *details, _settings(found.models)])


def _new_axis_sentence(found: Comparison) -> str:
    """The angles cannot show an axis that only one table has."""
    pairs = zip(*(model.fractions[: len(found.matches)] for model in found.models), strict=True)
    for number, (first, second) in enumerate(pairs, 1):
        if found.differs and max(first, second) >= max(_NOTABLE_SHARE, _MANY_TIMES * min(first, second)):
            richer, poorer = ("first", "second") if first > second else ("second", "first")
            # By rank alone: the new variation may be spread over several axes.
            return (
                f"The {richer} varies in one more way: it has {count_of(number, 'component')} of "
                f"{percent(max(first, second))} or more, and the {poorer} only {number - 1} of over "
                f"{percent(min(first, second))}."
            )
    return ""


def _rows_sentence(found: Comparison) -> str:
    if not isinstance(found.tested, Difference) or not (rows := found.tested.same_rows):
        return ""
    how = next(words for least, words in _AGREEMENTS if rows.agreement >= least)
    cases = [
        f"'{short(name)}' ({'up' if is_up else 'down'} in {short(column)})"
        for name, (column, is_up) in zip(rows.moved[:_NAMED_ROWS], rows.moves, strict=False)
    ]
    moved = f"; against the others, {listing(cases, _NAMED_ROWS, 300)} moved most" if cases and found.differs else ""
    figure = f"their distances correlate at {rows.agreement:.2f}"
    return f"Both have the same rows, and which of them are alike {how} ({figure}){moved}.{_groups_sentence(rows)}"


def _means_sentence(found: Comparison) -> str:
    if not isinstance(found.tested, Difference) or (means := found.tested.means) is None:
        return ""
    if not means:
        return "No column's mean clearly differs, among so many tests."
    step = found.models[0].options.preprocess
    sizes = ["constant in each" if math.isinf(each.shift) else f"{each.shift:+.2g} pooled sd" for each in means]
    cases = [f"'{short(each.name)}' ({size})" for each, size in zip(means, sizes, strict=True)]
    after = "" if step == "none" else f" after {step}"
    opening = "In the second," if found.differs else "But in the second,"
    return f"{opening} the mean{after} has moved for {listing(cases, _NAMED_MEANS)}."


def _groups_sentence(rows: SameRows) -> str:
    if not rows.n_groups:
        return ""
    opening = f" Clustered like the first, which has {rows.n_groups} distinct groups, the second"
    if not rows.regrouped:
        return f"{opening} keeps every row in its group."
    return f"{opening} puts {count_of(len(rows.regrouped), 'row')} in another: {quoted(rows.regrouped, _NAMED_ROWS)}."


def _pair_sentences(found: Comparison) -> list[str]:
    """An axis that another sample of its own table would not give says nothing by turning."""
    first, second = (
        {axis.component for axis in verdict if axis.status in ("unstable", "together")} for verdict in found.verdicts
    )
    unsteady = [match.first for match in found.matches if match.first in first or match.second in second]
    pairs = [_pair_phrase(match) for match in found.matches if match.first not in unsteady][:_NAMED_PAIRS]
    sentences = [f"{listing(pairs, _NAMED_PAIRS)}."] if pairs else []
    if unsteady:
        they = "its angle means" if len(unsteady) == 1 else "their angles mean"
        sentences.append(
            f"{component_names(unsteady)} would not hold alone in another sample, in one fit or both, so {they} little."
        )
    return sentences


def _pair_phrase(match: Match) -> str:
    other = "" if match.first == match.second else f" to become the second's PC{match.second}"
    return f"PC{match.first} turns by {match.angle:.0f}°{other}"


def _settings(models: Sequence[Model]) -> str:
    first, second = (model.options for model in models)
    unlike = [name for name in ("scale", "preprocess", "log_columns") if getattr(first, name) != getattr(second, name)]
    return f"The two fits differ in {listing(unlike)}, which alone can turn the axes." if unlike else ""
