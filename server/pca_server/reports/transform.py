"""The result of pca_transform: one page of a pass that may have covered millions of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.inference.outliers import OutlierWatch
from pca_core.interpretation.bands import column_ordering
from pca_core.model import Model
from pca_core.phrases import clip
from pca_core.projection import Projection
from pca_schemas.table import InputReport
from pca_schemas.transform import TransformArguments, TransformResult
from pca_server.reports.common import (
    LISTED_VARIANCES,
    WARNING_PARTS,
    outlier_reports,
    shown,
    variance_fields,
    variance_part,
    warning_reports,
)
from pca_server.reports.reading import INPUT_PARTS
from pca_server.reports.trimming import Part, trimmed
from pca_server.wording import omitted
from pca_server.wording.outliers import outlier_sentence
from pca_server.wording.transform import transform_summary
from pca_server.wording.worded import Worded

# The fitted rows' outliers are pca_diagnose's subject, so only a few are listed here.
_FITTED_OUTLIERS = 5


@dataclass(frozen=True)
class Piece:
    """Some transformed rows. Most are never shown, so their names are made on demand."""

    names: Callable[[], pl.Series]
    values: Array
    # None where scores came in.
    rows: Projection | None
    incomplete: int = 0


@dataclass
class Transformed:
    n_rows: int
    page: range
    watch: OutlierWatch
    incomplete: int = 0
    empty: int = 0
    names: list[str] = field(default_factory=list)
    # For each row of the page: its values, then T² and Q.
    figures: list[Array] = field(default_factory=list)
    outlier_names: dict[int, str] = field(default_factory=dict)
    _seen: int = 0

    def observe(self, piece: Piece) -> Piece:
        rows = piece.rows
        on_page = slice(max(self.page.start - self._seen, 0), max(self.page.stop - self._seen, 0))
        if len(values := piece.values[on_page]):
            distances = [rows.t2[on_page], rows.q[on_page]] if rows else []
            self.names += piece.names()[on_page].to_list()
            self.figures += list(np.column_stack([values, *distances]))
        if rows and len(kept := self.watch.observe(rows)):
            self.outlier_names |= zip(rows.block.row_positions()[kept].tolist(), piece.names()[kept], strict=True)
        self.incomplete += piece.incomplete
        self.empty += int(np.isnan(piece.values[:, 0]).sum())
        self._seen += len(piece.values)
        return piece


def transform_result(
    arguments: TransformArguments,
    model: Model,
    count: int,
    done: Transformed,
    warnings: Sequence[Worded],
    read: InputReport | None,
    saved: Path | None,
) -> TransformResult:
    mode, watch = arguments.mode, done.watch
    gives_rows, monitors = mode in ("reconstruct", "inverse"), mode != "inverse"
    width = len(model.columns) if gives_rows else count
    figures = np.array(done.figures).reshape(-1, width + 2 if monitors else width)
    fields: dict[str, Any] = {"reconstructed" if gives_rows else "scores": _with_nulls(figures[:, :width])}
    if gives_rows and len(figures):
        fields["columns"] = shown(model.columns.names)

    unpaged = max(done.n_rows - arguments.offset - len(figures), 0)
    next_page = None if saved else omitted.transformed_rows(arguments.offset)
    parts = [
        *WARNING_PARTS,
        *INPUT_PARTS,
        Part(("row_names", "scores", "reconstructed", "t2", "q"), 2, next_page, least=0, beyond=unpaged),
        Part(("columns",), 3, is_whole=True),
        variance_part(2, 10, count - LISTED_VARIANCES),
    ]
    far_rows = ""
    if monitors:
        outliers = watch.worst(column_ordering(model))[: None if arguments.has_table else _FITTED_OUTLIERS]
        names = [done.outlier_names[row.position] for row in outliers]
        fields |= {
            "t2": _with_nulls(figures[:, -2]),
            "q": _with_nulls(figures[:, -1]),
            "t2_limit": watch.t2_limit,
            "q_limit": watch.q_limit,
            "n_outliers": watch.flagged,
            "expected_by_chance": watch.expected,
            "outliers": outlier_reports(outliers, names),
        }
        parts.append(Part(("outliers",), 2, omitted.NEW_OUTLIERS, least=5, beyond=watch.flagged - len(outliers)))
        if arguments.has_table:
            far_rows = outlier_sentence(model, watch, outliers, names)
    result = TransformResult(
        model_id=arguments.model_id,
        summary=transform_summary(model, mode, done.n_rows, count, saved, far_rows, warnings),
        warnings=warning_reports(warnings),
        omitted=[],
        **variance_fields(model, min(count, LISTED_VARIANCES)),
        mode=mode,
        n_rows=done.n_rows,
        n_components=count,
        offset=arguments.offset,
        row_names=shown(done.names),
        output_path=None if saved is None else clip(str(saved), 1000),
        input=read,
        **fields,
    )
    return trimmed(result, parts)


def _with_nulls(values: Array) -> list[Any]:
    return list(np.where(np.isnan(values), None, values).tolist())  # type: ignore[call-overload]
