"""Warnings that travel beside a result."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

# Gravest first: a summary repeats the first one.
NoticeCode = Literal[
    "scale_dominance",
    "not_converged",
    "drift",
    "suspect_values",
    "influential_rows",
    "spectral_gap",
    "few_rows",
    "missing_values",
    "components_clamped",
    "constant_columns",
    "rank_deficient",
]
Severity = Literal["warning", "info"]


@dataclass(frozen=True)
class Notice:
    code: NoticeCode
    severity: Severity
    message: str
    components: tuple[int, ...] = ()
    columns: tuple[str, ...] = ()
    fix: Mapping[str, Any] = field(default_factory=dict)


def merge_notices(notices: Iterable[Notice]) -> tuple[Notice, ...]:
    """One notice for each code, gravest first."""
    merged: dict[str, Notice] = {}
    for notice in sorted(notices, key=lambda n: (n.severity == "info", get_args(NoticeCode).index(n.code))):
        if first := merged.get(notice.code):
            notice = replace(
                first,
                message=f"{first.message} {notice.message}",
                components=tuple(sorted({*first.components, *notice.components})),
                columns=tuple(dict.fromkeys(first.columns + notice.columns)),
                fix={**notice.fix, **first.fix},
            )
        merged[notice.code] = notice
    return tuple(merged.values())
