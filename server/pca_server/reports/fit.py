"""The result of pca_fit."""

from dataclasses import asdict

import numpy as np

from pca_core.checks.gaps import structure_count
from pca_core.interpretation.bands import Band
from pca_core.interpretation.variables import poles
from pca_core.model import Model
from pca_core.phrases import clip, count_of, percent
from pca_schemas.fit import FitResult, SolverReport, TopVariables, Weighted
from pca_server.analysis import Analysis
from pca_server.reports.budget import (
    INLINE_NUMBERS,
    MOST_CHARACTERS,
    share,
    shown,
    variance_fields,
    warning_reports,
    within_budget,
)
from pca_server.reports.reading import input_report
from pca_server.reports.sentences import axis_sentence, fractions_phrase, gravest_warning, kept_share, summary_of
from pca_server.tables.roles import Roles

_SMALL_FIT_CHARACTERS, _SMALL_FIT_COLUMNS = 8000, 30
_LISTED_COMPONENTS, _DESCRIBED_COMPONENTS = 400, 10


def fit_result(model_id: str, analysis: Analysis, roles: Roles) -> FitResult:
    model = analysis.model
    count, width, fractions = model.n_components, len(model.fitted), model.explained_variance_ratio
    names, scores = [], []
    if analysis.model.has_rows and model.n_rows * count <= INLINE_NUMBERS:
        for part_names, part_scores in analysis.map_fitted(
            lambda part: (analysis.names_in(part.cells), part.rows.scores)
        ):
            names += part_names.to_list()
            scores += part_scores.tolist()
    ends = [poles(axis, model.fitted_names, analysis.ordering, 3) for axis in model.axes[:_DESCRIBED_COMPONENTS]]
    sentences = _summary(analysis)

    def build(detail: float) -> FitResult:
        listed, described = (
            share(min(count, _LISTED_COMPONENTS), detail**0.5, 20),
            share(len(ends), detail**2, 2),
        )
        with_axes = count * width <= INLINE_NUMBERS and detail > 0.02
        with_columns, with_scores = with_axes or width <= 100 * detail, bool(scores) and detail > 0.15
        omitted = [f"Variances after PC{listed}: call pca_diagnose with checks=['spectrum'] and offset={listed}."] * (
            listed < count
        )
        if not with_axes or described < count:
            what = (
                "top_variables of later components"
                if with_axes
                else "components"
                if with_columns
                else "columns and components"
            )
            omitted.append(f"{what}: call pca_describe, with output_path for all of them.")
        if analysis.model.has_rows and not with_scores:
            omitted.append("row_names and scores: call pca_transform with this model_id.")

        def weighted(component: int, found: list[Band]) -> list[Weighted]:
            axis = model.axes[component]
            return [
                Weighted(name=shown([pole.name], detail)[0], weight=axis[pole.peak])
                for pole in found[: share(3, detail**0.5, 1)]
            ]

        return FitResult(
            model_id=model_id,
            summary=summary_of(sentences, detail),
            warnings=warning_reports(model.warnings, detail),
            omitted=omitted,
            **variance_fields(model, listed),
            n_rows=model.n_rows,
            n_columns=width,
            n_components=count,
            scale=model.options.scale,
            ddof=model.options.ddof,
            cumulative_variance_ratio=np.minimum(np.cumsum(fractions[:listed]), 1).tolist(),
            unexplained_variance_ratio=_unexplained(model),
            top_variable_share=_top_variable_share(model),
            top_variables=[
                TopVariables(component=j + 1, positive=weighted(j, end.positive), negative=weighted(j, end.negative))
                for j, end in enumerate(ends[:described])
            ],
            columns=shown(model.fitted_names, detail) if with_columns else None,
            components=model.axes.tolist() if with_axes else None,
            row_names=shown(names, detail) if with_scores else None,
            scores=scores if with_scores else None,
            solver=SolverReport(**asdict(model.solver)),
            input=input_report(analysis.table, analysis.selection.label, detail, (roles, analysis.selection, model)),
        )

    small = model.options.count_is_default and width <= _SMALL_FIT_COLUMNS
    return within_budget(build, _SMALL_FIT_CHARACTERS - 1 if small else MOST_CHARACTERS)


def _unexplained(model: Model) -> float:
    """Summing the later eigenvalues keeps the digits that 1 − explained would lose."""
    rest = max(1 - float(model.explained_variance_ratio.sum()), 0)
    later = float(model.spectrum[model.n_components :].sum() / model.total_variance)
    return later if model.rank == len(model.spectrum) and abs(later - rest) < 1e-12 else rest


def _top_variable_share(model: Model) -> float | None:
    if model.options.top_variable is None:
        return None
    variances = np.square(model.sd / model.sd.max())
    return min(float(variances[model.fitted].sum() / variances.sum()), 1)


def _summary(analysis: Analysis) -> list[str]:
    model = analysis.model
    scaling = {"none": "unscaled", "standard": "standardised", "pareto": "Pareto-scaled"}[model.options.scale]
    columns = count_of(len(model.fitted), f"{scaling} column")
    if (kept := _top_variable_share(model)) is not None:
        columns += f" (the most variable, with {percent(kept)} of all columns' variance)"
    rows = f" over {count_of(model.n_rows, 'row')}" if model.n_rows else ""
    if analysis.model.has_rows and analysis.selection.label is not None:
        # Seeing what the rows are is how a caller notices that the table needed transposing.
        rows += f" (such as '{clip(analysis.names_in(analysis.table.survey.first_rows)[0], 30)}')"
    explained = kept_share(model)
    together = f"; the {model.n_components:,} kept components explain {explained}" if model.n_components > 2 else ""
    sentences = [f"{fractions_phrase(model)} of the total variance of {columns}{rows}{together}."]
    warning = gravest_warning(model.warnings)
    if any(notice.code == "scale_dominance" for notice in model.warnings):
        return warning + sentences
    # Some structure may be too slight for the quick test to see; then the axis is left for pca_diagnose to judge.
    real = structure_count(model, model.n_components)
    if model.solver.converged and (real == 1 or (1 not in model.ties and (real or model.n_rows < 20))):
        sentences.append(clip(axis_sentence(model, 1, analysis.ordering, max(real, 1)), 400))
    return sentences + warning
