"""Findings as warnings."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pca_core.findings import Arch, Code, DependentRows, Finding, RowsWithoutCounts, SizeEffect, SkewedColumns
from pca_core.inference.checks import close_eigenvalues
from pca_core.inference.verdict import Verdict, standing_ties
from pca_core.model import Model
from pca_server.tables.survey.suspects.findings import Suspect, WrongShape
from pca_server.wording.about_axes import word_axis_finding
from pca_server.wording.about_drift import word_drift
from pca_server.wording.about_missing import word_missing_finding
from pca_server.wording.about_patterns import word_pattern
from pca_server.wording.about_shape import word_shape
from pca_server.wording.about_table import word_suspect
from pca_server.wording.worded import Asked, Setting, Worded, merge

# What a reader of the axes must be told again, besides what every later result repeats.
ABOUT_THE_AXES: tuple[Code, ...] = (
    "scale_dominance",
    "dependent_rows",
    "size_effect",
    "skewed_columns",
    "influential_rows",
    "arch_effect",
)


def word_findings(findings: Iterable[Finding], setting: Setting) -> tuple[Worded, ...]:
    def word(finding: Finding) -> Worded:
        if isinstance(finding, Suspect | WrongShape):
            return word_table_finding(finding, setting.asked)
        if finding.code == "drift":
            return word_drift(finding, setting.rows_before_alarm)
        if isinstance(finding, DependentRows | SizeEffect | SkewedColumns | Arch | RowsWithoutCounts):
            return word_pattern(finding, setting)
        if finding.code == "missing_values":
            return word_missing_finding(finding, setting)
        return word_axis_finding(finding, setting)

    return merge(map(word, findings))


def word_table_finding(finding: Finding, asked: Asked) -> Worded:
    return word_shape(finding, asked) if isinstance(finding, WrongShape) else word_suspect(finding, asked)


def repeated(stored: Sequence[Worded], also: Sequence[Code] = ()) -> list[Worded]:
    """Of the fit's warnings, for a result that does not depend on how the axes are turned."""
    return [replace(warning, fix={}) for warning in stored if warning.code in ("wrong_shape", "not_converged", *also)]


def reminders(
    model: Model, verdict: Verdict, stored: Sequence[Worded], count: int | None = None, also: Sequence[Code] = ()
) -> list[Worded]:
    """What a later result must say again of the fit. `count` is where the call itself cuts the components."""
    chosen = count is not None or not model.options.count_is_default
    gap = close_eigenvalues(standing_ties(model.ties, verdict), count or model.n_components, chosen)
    return [*repeated(stored, also), *word_findings([gap] if gap else [], Setting(model, verdict))]
