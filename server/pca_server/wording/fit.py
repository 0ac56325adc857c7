"""The summary of a fit."""

from collections.abc import Sequence

from pca_core.inference.contingency import independence
from pca_core.inference.verdict import Verdict, standing_ties
from pca_core.interpretation.bands import Ordering
from pca_core.interpretation.links import LEVEL
from pca_core.model import Model
from pca_core.phrases import clip, count_of
from pca_server.wording.axes import axis_description
from pca_server.wording.phrases import fractions_phrase, kept_share, paragraph, percent
from pca_server.wording.steps import transformations
from pca_server.wording.telling_rows import making_sentences
from pca_server.wording.verdict import verdict_sentence
from pca_server.wording.worded import Worded, headline_of

_FIT_THE_CHANGES = "To learn what moves together, fit the changes: see dependent_rows."
_SMALLEST_P = 0.001
# An MCA's first axis below this would look like a poor one to a reader who knows PCA.
_LOW_FRACTION = 0.4
_SCALING = {"none": "unscaled", "standard": "standardised", "pareto": "Pareto-scaled"}


def fit_summary(
    model: Model,
    verdict: Verdict,
    warnings: Sequence[Worded],
    ordering: Ordering | None,
    first_row: str | None,
    top_variable_share: float | None,
    axis_notes: Sequence[Worded],
) -> str:
    opening = leading_fractions(model, top_variable_share)
    if first_row is not None and not first_row.isdecimal():
        # Seeing what the rows are is how a caller notices that the table needed transposing.
        opening += f" (such as '{clip(first_row, 30)}')"
    if model.n_components > 2:
        opening += f"; the {model.n_components:,} kept components explain {kept_share(model, model.n_components)}"
    if fault := headline_of(warnings, "wrong_shape", "scale_dominance", "size_effect"):
        # What the axes say then is about another table, or only which column or row is largest.
        rows = [] if headline_of(warnings, "wrong_shape") else making_sentences(axis_notes, [1])
        return paragraph([fault, f"{opening}.", *rows])
    first_axis = axis_description(model, 1, ordering) if model.solver.converged else ""
    if model.is_trending:
        return paragraph([f"{opening}.", first_axis, verdict_sentence(model, verdict), _FIT_THE_CHANGES])
    if model.options.method == "mca" and model.fractions[0] < _LOW_FRACTION:
        opening += ". Such fractions tend to be low in an MCA"
    is_second_readable = len(verdict) > 1 and verdict[1].status in ("clear", "loose")
    axes = [first_axis, axis_description(model, 2, ordering) if is_second_readable else ""]
    making = making_sentences(axis_notes, [1, 2] if is_second_readable else [1])
    headline = _headline(model, verdict, warnings)
    later = "Later axes are not judged." if model.n_components > len(verdict) and verdict[0].angle is not None else ""
    closing = [verdict_sentence(model, verdict), later, *making, "" if headline in making else headline]
    return paragraph([f"{opening}.", _independence_sentence(model), *axes, *closing], optional=axes)


def _independence_sentence(model: Model) -> str:
    if (
        not (model.counts and model.independent_rows)
        or (found := independence(model, model.independent_rows)).is_sparse
    ):
        return ""
    p_value = f"p < {_SMALLEST_P:g}" if found.p_value < _SMALLEST_P else f"p = {found.p_value:.2g}"
    figures = f"χ² = {found.statistic:,.1f} on {found.freedom:,} df, {p_value}"
    finding = "are associated" if found.p_value < LEVEL else "show no clear association"
    return f"If each count is a separate observation, rows and columns {finding} ({figures})."


def leading_fractions(model: Model, top_variable_share: float | None = None) -> str:
    """A clause that can go on."""
    opening = (
        f"{fractions_phrase(model.explained_variance_ratio[:2])} of the total {_subject(model, top_variable_share)}"
    )
    return f"{opening} over {count_of(model.n_rows, 'row')}" if model.n_rows else opening


def _subject(model: Model, top_variable_share: float | None) -> str:
    columns, method = model.columns, model.options.method
    if method == "pca":
        asides = transformations(model) + _selection(top_variable_share)
        fitted = count_of(len(columns), f"{_SCALING[model.options.scale]} column")
        return f"variance of {fitted} ({'; '.join(asides)})" if asides else f"variance of {fitted}"
    if method == "ca":
        return f"inertia, in a CA of {count_of(len(columns), 'column')} of counts"
    is_level = columns.share_factor > 0
    n_categories = len(set(columns.source[is_level].tolist()))
    parts = [count_of(int((~is_level).sum()), "number")] if method == "famd" else []
    parts.append(f"{count_of(n_categories, 'categorical column')} ({is_level.sum():,} levels)")
    return f"inertia, in {'an MCA' if method == 'mca' else 'a FAMD'} of {' and '.join(parts)}"


def _selection(share: float | None) -> list[str]:
    return [] if share is None else [f"the most variable, with {percent(share)} of all columns' variance"]


def _headline(model: Model, verdict: Verdict, warnings: Sequence[Worded]) -> str:
    """That neighbouring axes mix is the verdict's to say, unless the caller's own cut falls between them."""
    splits_a_pair = model.n_components in standing_ties(model.ties, verdict) and not model.options.count_is_default
    said = {"few_rows"} if verdict[0].obstacle == "too few rows" else set()
    if not splits_a_pair and verdict[0].status != "unjudged":
        said.add("spectral_gap")
    return headline_of(warning for warning in warnings if warning.code not in said)
