"""The result of pca_fit."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from pca_core.inference.verdict import Verdict
from pca_core.interpretation.poles import End, poles
from pca_core.interpretation.variables import adjusted_fractions
from pca_core.model import Model
from pca_core.phrases import clip
from pca_core.steps.selection import KeepVaryingColumns
from pca_schemas.fit import FitResult, SolverReport, TopVariables, Weighted
from pca_server.analysis import Analysis
from pca_server.reports.common import (
    INLINE_NUMBERS,
    WARNING_PARTS,
    shown,
    variance_fields,
    variance_part,
    verdict_report,
    warning_reports,
)
from pca_server.reports.reading import INPUT_PARTS, input_report
from pca_server.reports.trimming import MOST_CHARACTERS, Part, trimmed
from pca_server.store.record import Record
from pca_server.wording import omitted
from pca_server.wording.fit import fit_summary

_SMALL_FIT_CHARACTERS, _SMALL_FIT_COLUMNS = 7999, 30
_BRIEF = 3600
_LISTED_COMPONENTS, _DESCRIBED_COMPONENTS, _LISTED_COLUMNS = 400, 10, 100


def fit_result(record: Record, analysis: Analysis, verdict: Verdict, notes: Sequence[str]) -> FitResult:
    model, labelled = analysis.model, analysis.model.has_rows and analysis.selection.label is not None
    count, width = model.n_components, len(model.columns)
    listed, described = min(count, _LISTED_COMPONENTS), min(count, _DESCRIBED_COMPONENTS)
    with_axes = count * width <= INLINE_NUMBERS
    with_columns = with_axes or width <= _LISTED_COLUMNS
    names, scores = _scores(analysis) if model.has_rows and model.n_rows * count <= INLINE_NUMBERS else (None, None)
    first_row = analysis.names_in(analysis.table.survey.first_rows)[0] if labelled else None
    adjusted = adjusted_fractions(model)
    share = _top_variable_share(model)
    result = FitResult(
        model_id=record.heading.model_id,
        summary=fit_summary(model, verdict, record.warnings, analysis.ordering, first_row, share, record.axis_notes),
        warnings=warning_reports(record.warnings),
        verdict=verdict_report(verdict),
        omitted=[],
        **variance_fields(model, listed),
        n_rows=model.n_rows,
        n_columns=width,
        n_components=count,
        method=None if model.options.method == "pca" else model.options.method,
        adjusted_ratio=None if adjusted is None else adjusted[:described].tolist(),
        scale=model.options.scale,
        ddof=model.ddof,
        cumulative_variance_ratio=np.minimum(np.cumsum(model.fractions[:listed]), 1).tolist(),
        unexplained_variance_ratio=_unexplained(model),
        top_variable_share=share,
        top_variables=[_top_variables(analysis, axis) for axis in range(described)],
        columns=shown(model.columns.names) if with_columns else None,
        components=model.axes.tolist() if with_axes else None,
        row_names=names,
        scores=scores,
        solver=SolverReport(**asdict(model.solver)),
        input=input_report(record.origin, analysis.table, analysis.selection.label, analysis, notes),
    )
    parts = [
        *WARNING_PARTS,
        *INPUT_PARTS,
        variance_part(3, 20, count - listed, "cumulative_variance_ratio"),
        Part(("top_variables",), 2, omitted.TOP_VARIABLES, least=2, beyond=count - described, spare=(0, 3)),
        Part(("components",), 4, omitted.AXES, beyond=0 if with_axes else count, is_whole=True),
        Part(("columns",), 5, omitted.COLUMNS, beyond=0 if with_columns else width, is_whole=True),
        Part(
            ("scores", "row_names"), 1, omitted.SCORES, beyond=0 if scores or not model.has_rows else 1, is_whole=True
        ),
    ]
    small = model.options.count_is_default and width <= _SMALL_FIT_COLUMNS
    return trimmed(
        result,
        parts,
        _SMALL_FIT_CHARACTERS if small else MOST_CHARACTERS,
        _BRIEF if model.options.count_is_default else None,
    )


def _scores(analysis: Analysis) -> tuple[list[str], list[list[float]]]:
    names, scores = [], []
    for part_names, part_scores in analysis.map_fitted(lambda part: (analysis.names_in(part.cells), part.rows.scores)):
        names += shown(part_names)
        scores += part_scores.tolist()
    return names, scores


def _top_variables(analysis: Analysis, axis: int) -> TopVariables:
    model = analysis.model
    found = poles(model.axes[axis] * model.spectrum[axis] ** 0.5, model.columns, analysis.ordering)

    def weighted(end: End) -> list[Weighted]:
        return [Weighted(name=clip(band.name), weight=model.axes[axis, band.peak]) for band in end.named]

    return TopVariables(component=axis + 1, positive=weighted(found.positive), negative=weighted(found.negative))


def _unexplained(model: Model) -> float:
    """Summing the later eigenvalues keeps the digits that 1 − explained would lose."""
    rest = max(1 - float(model.explained_variance_ratio.sum()), 0)
    later = float(model.fractions[model.n_components :].sum())
    return later if model.rank == len(model.spectrum) and abs(later - rest) < 1e-12 else rest


def _top_variable_share(model: Model) -> float | None:
    if model.options.top_variable is None:
        return None
    selection = model.chain.find(KeepVaryingColumns)
    return selection.share_of_variance if selection else 1.0
