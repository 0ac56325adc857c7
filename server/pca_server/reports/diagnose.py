"""The result of pca_diagnose, and its verdict in words."""

from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from pca_core.diagnosis.adequacy import Adequacy
from pca_core.diagnosis.evidence import Evidence
from pca_core.diagnosis.numerics import Numerics
from pca_core.diagnosis.outliers import Outlier, OutlierWatch
from pca_core.diagnosis.retention import Retention
from pca_core.diagnosis.separation import Gap
from pca_core.diagnosis.stability import Spread, Stability
from pca_core.notices import Notice
from pca_core.phrases import clip, component_names, count_of, listing, percent
from pca_schemas import diagnose as schema
from pca_server.reports.budget import (
    outlier_reports,
    page_note,
    share,
    variance_fields,
    warning_reports,
    within_budget,
)
from pca_server.reports.sentences import fractions_phrase, gravest_warning, outlier_sentence, summary_of

_PAGE, _LONGEST_PAGE, _LISTED = 20, 400, 20
_LISTED_VARIANCES = 50
_LOOSE_DEGREES = 30
_NO_ROWS = "Skipped: the model was made from a covariance matrix and has no rows."


@dataclass
class Findings:
    notices: list[Notice]
    retention: Retention | None = None
    groups: list[list[int]] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    stability: Stability | None = None
    numerics: Numerics | None = None
    watch: OutlierWatch | None = None
    outliers: list[Outlier] = field(default_factory=list)
    outlier_names: list[str] = field(default_factory=list)
    adequacy: Adequacy | None = None


def diagnose_result(arguments: schema.DiagnoseArguments, evidence: Evidence, found: Findings) -> schema.DiagnoseResult:
    model, sentences = evidence.model, _verdict(evidence, found)

    def build(detail: float) -> schema.DiagnoseResult:
        listed, omitted = share(_LISTED, detail**0.5, 3), []
        sections: dict[str, Any] = {}
        if "spectrum" in arguments.checks:
            sections["spectrum"] = page = _spectrum(
                evidence, arguments.offset, share(min(arguments.limit or _PAGE, _LONGEST_PAGE), detail, 5)
            )
            omitted += page_note(
                "eigenvalues",
                page.offset,
                len(page.eigenvalues),
                page.count,
                "pca_diagnose with checks=['spectrum']",
            )
        if found.numerics:
            note = (
                None
                if found.numerics.rank
                else "rank and condition_number were skipped: they need the whole spectrum, which is too costly."
            )
            figures = {**vars(found.numerics), "residuals": found.numerics.residuals[:listed].tolist()}
            sections["numerics"] = schema.Numerics(**figures, note=note)
        if "gaps" in arguments.checks:
            gaps = [
                schema.Gap(
                    components=[gap.component, gap.component + 1],
                    gap=gap.gap,
                    relative_gap=gap.relative_gap,
                    angle=gap.angle,
                    tied=gap.tied,
                )
                for gap in found.gaps[:listed]
            ]
            sections["gaps"] = schema.Gaps(gaps=gaps, groups=[group[:200] for group in found.groups[:listed]])
        if "retention" in arguments.checks and found.retention:
            sections["retention"] = schema.Retention(**asdict(found.retention))
        if "stability" in arguments.checks:
            sections["stability"] = _stability(found.stability, listed)
        if "outliers" in arguments.checks:
            sections["outliers"] = section = _outliers(found, model.n_components, detail)
            if section.n_flagged > len(section.rows):
                omitted.append(
                    f"{section.n_flagged - len(section.rows):,} milder outliers: raise limit, or call pca_transform "
                    "with output_path."
                )
        if found.adequacy:
            sections["adequacy"] = _adequacy(found.adequacy, most := share(30, detail, 3))
            if len(found.adequacy.kmo_by_column or {}) > most:
                omitted.append(f"KMO is listed only for the {most} lowest columns.")
        if model.n_components > listed:
            omitted.append(f"Figures for each component stop at PC{listed}; the spectrum goes on with offset.")
        return schema.DiagnoseResult(
            model_id=arguments.model_id,
            summary=summary_of(sentences, detail),
            warnings=warning_reports(found.notices, detail),
            omitted=omitted,
            **variance_fields(model, share(_LISTED_VARIANCES, detail**0.5, 3)),
            **sections,
        )

    return within_budget(build)


def _spectrum(evidence: Evidence, offset: int, limit: int) -> schema.Spectrum:
    values, page = evidence.spectrum, slice(offset, offset + limit)
    fractions = np.minimum(values / evidence.model.total_variance, 1)
    return schema.Spectrum(
        count=len(values),
        offset=offset,
        eigenvalues=values[page].tolist(),
        explained_variance_ratio=fractions[page].tolist(),
        cumulative_variance_ratio=np.minimum(np.cumsum(fractions), 1)[page].tolist(),
        note=None
        if evidence.spectrum_is_whole
        else "The later eigenvalues were skipped as too costly. Fit more components to see them.",
    )


def _stability(found: Stability | None, listed: int) -> schema.Stability:
    if found is None:
        return schema.Stability(
            resamples=0,
            components=[],
            groups=[],
            note="Skipped: a covariance matrix needs sample_size for this.",
        )

    def figures(spread: Spread) -> dict[str, Any]:
        return {
            "angle_median": spread.angle_median,
            "angle_95": spread.angle_95,
            "ratio_interval": list(spread.ratio_interval),
        }

    return schema.Stability(
        resamples=found.resamples,
        components=[
            schema.ComponentSpread(component=spread.components[0], **figures(spread))
            for spread in found.components[:listed]
        ],
        groups=[
            schema.GroupSpread(components=list(spread.components), **figures(spread))
            for spread in found.groups[:listed]
        ],
        note=found.note,
    )


def _outliers(found: Findings, count: int, detail: float) -> schema.Outliers:
    if (watch := found.watch) is None:
        return schema.Outliers(t2_limit=None, q_limit=None, n_flagged=0, expected_by_chance=0, rows=[], note=_NO_ROWS)
    rows = outlier_reports(found.outliers, found.outlier_names, detail**2)
    return schema.Outliers(
        t2_limit=watch.t2_limit,
        q_limit=watch.q_limit,
        n_flagged=watch.flagged,
        expected_by_chance=watch.expected,
        rows=rows,
        note=f"For the fitted rows, with the model's {count_of(count, 'component')}. New rows have wider limits: see "
        "pca_transform.",
    )


def _adequacy(found: Adequacy, most: int) -> schema.Adequacy:
    columns = {clip(name): value for name, value in islice((found.kmo_by_column or {}).items(), most)}
    return schema.Adequacy(
        kmo=None if found.kmo is None else schema.Kmo(overall=found.kmo, columns=columns),
        bartlett=None if found.bartlett is None else schema.Bartlett(**asdict(found.bartlett)),
        reason=found.reason,
    )


def _verdict(evidence: Evidence, found: Findings) -> list[str]:
    model = evidence.model
    sentences = gravest_warning(notice for notice in found.notices if notice.code == "not_converged")
    if found.retention is None:
        sentences.append(f"{fractions_phrase(model)} of the total variance.")
    elif (count := found.retention.recommended) == 0:
        few = model.n_rows < 20
        sentences.append(
            f"Keep no components: with only {model.n_rows} rows, none can be shown to be more than chance. They "
            "describe these "
            "rows, but do not interpret them as general patterns."
            if few and model.n_rows
            else "Keep no components for interpretation: none shows columns varying together more than chance would, "
            "so do not interpret any. The model can still compress rows or check new ones."
        )
    else:
        spectrum = evidence.spectrum
        held = (
            f", with {percent(min(spectrum[:count].sum() / model.total_variance, 1))} of the total variance"
            if count <= len(spectrum)
            else ""
        )
        refit = (
            f" (the model has only {model.n_components}: fit again with n_components={count})"
            if count > model.n_components
            else ""
        )
        sentences += [
            f"Keep {count_of(count, 'component')}{held}{refit}.",
            _reading_advice(evidence, found, count),
        ]
    if found.watch and any(row.excess > found.watch.far_excess(model) for row in found.outliers):
        sentences.append(outlier_sentence(model, found.watch, found.outliers, found.outlier_names))
    return sentences


def _reading_advice(evidence: Evidence, found: Findings, count: int) -> str:
    grouped = {component for group in found.groups for component in group}
    alone = [component for component in range(1, min(count, 50) + 1) if component not in grouped]
    spreads = found.stability.components if found.stability else []
    loose = [
        f"PC{spread.components[0]} by up to {spread.angle_95:.0f}°"
        for spread in spreads
        if spread.components[0] in alone and spread.angle_95 > _LOOSE_DEGREES
    ]
    parts = (
        [
            f"{component_names(alone)} alone"
            + (f" (loosely pinned: resampling turns {listing(loose, 3)})" if loose else "")
        ]
        if alone
        else []
    )
    parts += [f"{component_names(group)} only together" for group in found.groups[:4]]
    if count < (evidence.deep.rank or count + 1):
        few = (
            f", as {evidence.model.n_rows} rows are too few to tell them from chance"
            if 0 < evidence.model.n_rows < 20
            else ""
        )
        parts.append(f"PC{count + 1} and later not at all{few}")
    return f"Interpret {'; '.join(parts)}."
