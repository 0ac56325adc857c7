"""Keeping a result within the size that hosts pass on whole."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from pca_core.arrays import Array
from pca_core.diagnosis.outliers import Outlier
from pca_core.model import Model
from pca_core.notices import Notice, merge_notices
from pca_core.phrases import clip
from pca_schemas import base, transform
from pca_schemas.base import Result

MOST_CHARACTERS = 20_000
# Axes and scores are given whole up to this many numbers.
INLINE_NUMBERS = 300
Built = TypeVar("Built", bound=Result)


def within_budget(build: Callable[[float], Built], budget: int = MOST_CHARACTERS) -> Built:
    """`build` takes the share of the usual detail to give, from 1 down to 0."""
    detail = 1.0
    while True:
        result = build(detail)
        # Measured as the most wasteful client would print it.
        size = len(json.dumps(result.as_json()))
        if size <= budget or detail == 0:
            return result
        detail *= min(0.97 * budget / size, 0.92)
        detail = detail if detail > 0.002 else 0


def share(count: int, detail: float, least: int = 0) -> int:
    return max(int(count * detail), min(least, count))


def shown(names: Iterable[str], detail: float = 1) -> list[str]:
    return [clip(name) if detail > 0.1 else clip(name, 20) for name in names]


def with_nulls(values: Array) -> list[Any]:
    return list(np.where(np.isnan(values), None, values).tolist())  # type: ignore[call-overload]


def variance_fields(model: Model, count: int) -> dict[str, Any]:
    return {
        "explained_variance": model.explained_variance[:count].tolist(),
        "total_variance": model.total_variance,
        "explained_variance_ratio": model.explained_variance_ratio[:count].tolist(),
    }


def warning_reports(notices: Iterable[Notice], detail: float = 1) -> list[base.Notice]:
    """The message counts what the lists leave out."""
    return [
        base.Notice(
            code=notice.code,
            severity=notice.severity,
            message=clip(notice.message, share(1200, detail, 150)),
            components=list(notice.components[: share(100, detail, 10)]) or None,
            columns=shown(notice.columns[: share(30, detail, 1)], detail) or None,
            fix=dict(notice.fix) if notice.fix and len(json.dumps(notice.fix)) < share(1500, detail, 100) else None,
        )
        for notice in merge_notices(notices)
    ]


def outlier_reports(outliers: Sequence[Outlier], names: Sequence[str], detail: float) -> list[transform.Outlier]:
    return [
        transform.Outlier(name=name, t2=row.t2, q=row.q, columns=shown(row.columns, detail))
        for row, name in zip(outliers[: share(len(outliers), detail**0.5, 1)], shown(names, detail), strict=False)
    ]


def page_note(what: str, offset: int, count: int, total: int, call: str) -> list[str]:
    if offset + count >= total:
        return []
    return [
        f"{total - offset - count:,} more {what}: call {call} {'and' if ' ' in call else 'with'} "
        f"offset={offset + count}."
    ]
