"""The result of pca_diagnose."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from pca_core.inference.adequacy import Adequacy
from pca_core.inference.evidence import Evidence
from pca_core.inference.numerics import Numerics
from pca_core.inference.outliers import Outlier, OutlierWatch
from pca_core.inference.retention import Retention
from pca_core.inference.separation import Gap
from pca_core.inference.stability import Spread, Stability
from pca_core.inference.verdict import Verdict, groups_of
from pca_core.phrases import clip
from pca_schemas import diagnose as schema
from pca_server.reports.common import (
    LISTED_VARIANCES,
    WARNING_PARTS,
    outlier_reports,
    variance_fields,
    variance_part,
    verdict_report,
    warning_reports,
)
from pca_server.reports.trimming import Part, trimmed
from pca_server.wording import diagnose as words
from pca_server.wording import omitted
from pca_server.wording.outliers import outlier_sentence
from pca_server.wording.worded import Worded

LISTED_COMPONENTS = 20
_PAGE, _LONGEST_PAGE, _LISTED_KMO = 20, 400, 30
_BRIEF, _BEYOND_THE_CUT = 4400, 2


@dataclass
class Diagnosis:
    verdict: Verdict
    warnings: Sequence[Worded]
    retention: Retention | None = None
    gaps: list[Gap] = field(default_factory=list)
    stability: Stability | None = None
    numerics: Numerics | None = None
    watch: OutlierWatch | None = None
    outliers: list[Outlier] = field(default_factory=list)
    outlier_names: list[str] = field(default_factory=list)
    adequacy: Adequacy | None = None


def diagnose_result(arguments: schema.DiagnoseArguments, evidence: Evidence, found: Diagnosis) -> schema.DiagnoseResult:
    model, checks = evidence.model, arguments.checks
    sections: dict[str, Any] = {}
    parts = [*WARNING_PARTS, variance_part(2, 10, model.n_components - LISTED_VARIANCES)]
    if "spectrum" in checks:
        sections["spectrum"] = page = _spectrum(
            evidence, arguments.offset, min(arguments.limit or _PAGE, _LONGEST_PAGE)
        )
        paths = ("spectrum.eigenvalues", "spectrum.explained_variance_ratio", "spectrum.cumulative_variance_ratio")
        advised = max(model.n_components, found.retention.recommended if found.retention else 0)
        beyond = max(page.count - page.offset - len(page.eigenvalues), 0)
        parts.append(
            Part(
                paths, 2, omitted.eigenvalues(page.offset), least=5, beyond=beyond, spare=(2, advised + _BEYOND_THE_CUT)
            )
        )
    if found.numerics:
        sections["numerics"] = _numerics(found.numerics)
    if "gaps" in checks:
        groups = [list(group) for group in groups_of(found.verdict)]
        sections["gaps"] = schema.Gaps(gaps=[_gap(gap) for gap in found.gaps], groups=groups)
    if found.retention:
        sections["retention"] = _retention(evidence, found.retention)
    if "stability" in checks:
        sections["stability"] = _stability(evidence, found.stability)
    if "outliers" in checks:
        sections["outliers"] = outliers = _outliers(found, model.n_components)
        milder = outliers.n_flagged - len(outliers.rows)
        parts.append(Part(("outliers.rows",), 1, omitted.FITTED_OUTLIERS, 3, milder, spare=(1, 5)))
    if found.adequacy:
        sections["adequacy"] = _adequacy(found.adequacy)
        beyond = max(len(found.adequacy.kmo_by_column or {}) - _LISTED_KMO, 0)
        parts.append(Part(("adequacy.kmo.columns",), 1, omitted.lowest_kmo, least=3, beyond=beyond, spare=(0, 3)))
    by_component = {"stability": "stability.components", "gaps": "gaps.gaps", "numerics": "numerics.residuals"}
    if lists := tuple(path for section, path in by_component.items() if section in sections):
        beyond = max(model.n_components - LISTED_COMPONENTS, 0)
        parts.append(Part(lists, 3, omitted.figures_by_component, least=3, beyond=beyond))

    far_rows = ""
    is_asked = "checks" in arguments.model_fields_set
    if found.watch and (is_asked or any(row.excess > found.watch.far_excess(model) for row in found.outliers)):
        far_rows = outlier_sentence(model, found.watch, found.outliers, found.outlier_names)
    result = schema.DiagnoseResult(
        model_id=arguments.model_id,
        summary=words.diagnosis_summary(evidence, found.verdict, found.warnings, found.retention, far_rows),
        warnings=warning_reports(found.warnings),
        verdict=verdict_report(found.verdict),
        omitted=[],
        **variance_fields(model, LISTED_VARIANCES),
        **sections,
    )
    is_default = not arguments.model_fields_set & {"checks", "offset", "limit"}
    return trimmed(result, parts, brief=_BRIEF if is_default else None)


def _spectrum(evidence: Evidence, offset: int, limit: int) -> schema.Spectrum:
    values, page = evidence.spectrum, slice(offset, offset + limit)
    fractions = np.minimum(values / evidence.model.total_variance, 1)
    return schema.Spectrum(
        count=len(values),
        offset=offset,
        eigenvalues=values[page].tolist(),
        explained_variance_ratio=fractions[page].tolist(),
        cumulative_variance_ratio=np.minimum(np.cumsum(fractions), 1)[page].tolist(),
        note=None if evidence.spectrum_is_whole else words.SHORT_SPECTRUM,
    )


def _numerics(found: Numerics) -> schema.Numerics:
    figures = {**vars(found), "residuals": found.residuals[:LISTED_COMPONENTS].tolist()}
    return schema.Numerics(**figures, note=None if found.rank else words.NO_RANK)


def _gap(gap: Gap) -> schema.Gap:
    pair = [gap.component, gap.component + 1]
    return schema.Gap(components=pair, gap=gap.gap, relative_gap=gap.relative_gap, angle=gap.angle, tied=gap.tied)


def _retention(evidence: Evidence, advice: Retention) -> schema.Retention:
    return schema.Retention(
        recommended=advice.recommended,
        reason=words.retention_reason(advice),
        rules=advice.rules,
        note=words.retention_note(evidence, advice),
    )


def _stability(evidence: Evidence, found: Stability | None) -> schema.Stability:
    if found is None:
        note = words.TRENDING if evidence.model.is_trending else words.NO_SAMPLE_SIZE
        return schema.Stability(resamples=0, components=[], groups=[], note=note)

    def figures(spread: Spread) -> dict[str, Any]:
        return {name: value for name, value in vars(spread).items() if name != "components"}

    return schema.Stability(
        resamples=found.resamples,
        components=[schema.ComponentSpread(component=each.components[0], **figures(each)) for each in found.components],
        groups=[schema.GroupSpread(components=list(each.components), **figures(each)) for each in found.groups],
        note=words.stability_note(evidence, found),
    )


def _outliers(found: Diagnosis, count: int) -> schema.Outliers:
    if (watch := found.watch) is None:
        return schema.Outliers(
            t2_limit=None, q_limit=None, n_flagged=0, expected_by_chance=0, rows=[], note=words.NO_ROWS
        )
    return schema.Outliers(
        t2_limit=watch.t2_limit,
        q_limit=watch.q_limit,
        n_flagged=watch.flagged,
        expected_by_chance=watch.expected,
        rows=outlier_reports(found.outliers, found.outlier_names),
        note=words.outliers_note(count),
    )


def _adequacy(found: Adequacy) -> schema.Adequacy:
    columns = {clip(name): value for name, value in islice((found.kmo_by_column or {}).items(), _LISTED_KMO)}
    return schema.Adequacy(
        kmo=None if found.kmo is None else schema.Kmo(overall=found.kmo, columns=columns),
        bartlett=None if found.bartlett is None else schema.Bartlett(**asdict(found.bartlett)),
        reason=None if found.obstacle is None else words.ADEQUACY[found.obstacle],
    )
