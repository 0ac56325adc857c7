"""The fields that several results share, and how each is trimmed."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from pca_core.decomposition import Decomposition
from pca_core.inference.outliers import Outlier
from pca_core.inference.verdict import Verdict
from pca_core.phrases import clip
from pca_schemas import base, transform
from pca_server.reports.trimming import Part
from pca_server.wording import omitted
from pca_server.wording.worded import Worded, merge

# Axes and scores are given whole up to this many numbers.
INLINE_NUMBERS = 300
# No result has room for more numbers than this, so no page is built with more.
PAGE_NUMBERS = 4000
LISTED_VARIANCES = 50
_LONGEST_MESSAGE, _LONGEST_FIX, _MOST_COMPONENTS, _MOST_COLUMNS = 1200, 3000, 100, 30

# A warning's message counts what its lists leave out.
WARNING_PARTS = (
    Part(("warnings.columns",), priority=0, least=5),
    Part(("warnings.components",), priority=0, least=10),
)


def shown(names: Iterable[str]) -> list[str]:
    return [clip(name) for name in names]


def variance_fields(model: Decomposition, count: int) -> dict[str, Any]:
    return {
        "explained_variance": model.explained_variance[:count].tolist(),
        "total_variance": model.total_variance,
        "explained_variance_ratio": model.explained_variance_ratio[:count].tolist(),
    }


def variance_part(priority: int, least: int, beyond: int, *more: str) -> Part:
    paths = ("explained_variance", "explained_variance_ratio", *more)
    return Part(paths, priority, omitted.eigenvalues(0), least, max(beyond, 0))


def verdict_report(verdict: Verdict) -> list[base.AxisVerdict]:
    return [
        base.AxisVerdict(component=axis.component, status=axis.status, angle=axis.angle, group=list(axis.group) or None)
        for axis in verdict
    ]


def warning_reports(warnings: Iterable[Worded]) -> list[base.Notice]:
    return [
        base.Notice(
            code=warning.code,
            severity=warning.severity,
            message=clip(warning.message, _LONGEST_MESSAGE),
            components=list(warning.components[:_MOST_COMPONENTS]) or None,
            columns=shown(warning.columns[:_MOST_COLUMNS]) or None,
            # Part of a fix would be no fix.
            fix=dict(warning.fix) if warning.fix and len(json.dumps(warning.fix)) < _LONGEST_FIX else None,
        )
        for warning in merge(warnings)
    ]


def outlier_reports(outliers: Sequence[Outlier], names: Sequence[str]) -> list[transform.Outlier]:
    return [
        transform.Outlier(name=name, t2=row.t2, q=row.q, columns=shown(row.columns))
        for row, name in zip(outliers, shown(names), strict=True)
    ]
