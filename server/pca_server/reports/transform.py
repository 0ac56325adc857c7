"""The result of pca_transform: one page of a pass that may have covered millions of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.inference.monitor import Monitor
from pca_core.inference.outliers import OutlierWatch
from pca_core.inference.shift import Batch
from pca_core.interpretation.bands import column_ordering
from pca_core.interpretation.quantiles import groups_at
from pca_core.model import Model
from pca_core.phrases import clip
from pca_core.projection import Projection
from pca_schemas.table import InputReport
from pca_schemas.transform import Alarm, Shift, TransformArguments, TransformResult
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
from pca_server.tables.chunk import Chunk
from pca_server.tables.copying import Copied
from pca_server.wording import omitted
from pca_server.wording.outliers import alarm_sentence, furthest_sentence, outlier_sentence
from pca_server.wording.transform import transform_summary
from pca_server.wording.worded import Worded

# The fitted rows' outliers are pca_diagnose's subject, so only a few are listed here.
_FITTED_OUTLIERS = 5
_LISTED_SHIFTS = 50
_BY_ROW = ("row_names", "scores", "reconstructed", "t2", "q", "PC1_quantile", "kept_cells")


@dataclass(frozen=True)
class Piece:
    """Some transformed rows. Most are never shown, so the table's own cells are found on demand."""

    cells: Callable[[], Chunk]
    values: Array
    # None where scores came in.
    rows: Projection | None
    incomplete: int = 0
    # For new rows.
    batch: Batch | None = None


@dataclass
class Transformed:
    n_rows: int
    page: range
    watch: OutlierWatch
    names_in: Callable[[Chunk], pl.Series]
    copied: Copied
    # Of PC1, where its quantile groups were asked for.
    cuts: Array | None
    monitor: Monitor | None
    # The heading of the labels, and of the copied columns.
    leading_names: list[str]
    alarm: Alarm | None = None
    incomplete: int = 0
    empty: int = 0
    # For each row of the page: its name and copied cells; and its values, then T², Q and any group.
    leading: list[tuple[Any, ...]] = field(default_factory=list)
    figures: list[Array] = field(default_factory=list)
    outlier_names: dict[int, str] = field(default_factory=dict)
    _seen: int = 0

    def observe(self, piece: Piece) -> Piece:
        rows = piece.rows
        on_page = slice(max(self.page.start - self._seen, 0), max(self.page.stop - self._seen, 0))
        if len(values := piece.values[on_page]):
            cells = piece.cells().take(on_page)
            self.leading += zip(self.names_in(cells), *self.copied.cells(cells), strict=True)
            figures = [rows.t2, rows.q, *self.groups(rows)] if rows else []
            self.figures += list(np.column_stack([values, *(figure[on_page] for figure in figures)]))
        if rows and len(kept := self.watch.observe(rows)):
            names = self.names_in(piece.cells().take(kept))
            self.outlier_names |= zip(rows.block.row_positions()[kept].tolist(), names, strict=True)
        if rows and self.monitor and piece.batch:
            self.monitor.observe(rows, piece.batch)
        self.incomplete += piece.incomplete
        self.empty += int(np.isnan(piece.values[:, 0]).sum())
        self._seen += len(piece.values)
        return piece

    def groups(self, rows: Projection) -> list[Array]:
        """One column, or none."""
        return [] if self.cuts is None else [groups_at(rows.scores[:, 0], self.cuts, rows.model.spectrum[0] ** 0.5)]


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
    gives_rows, monitors = arguments.gives_rows, mode != "inverse"
    width = len(model.columns) if gives_rows else count
    figures = np.array(done.figures) if done.figures else np.empty((0, width + 3))
    fields: dict[str, Any] = {"reconstructed" if gives_rows else "scores": _with_nulls(figures[:, :width])}
    if gives_rows and len(figures):
        fields["columns"] = shown(model.columns.names)

    if done.cuts is not None:
        fields |= {"PC1_quantile": _with_nulls(figures[:, -1]), "cut_points": done.cuts.tolist()}
    if done.copied.quotable and not saved:
        fields["kept_cells"] = _kept_cells(done)
        fields["kept_columns"] = shown(done.copied.quotable)

    unpaged = max(done.n_rows - arguments.offset - len(figures), 0)
    next_page = None if saved else omitted.transformed_rows(arguments.offset)
    parts = [
        *WARNING_PARTS,
        *INPUT_PARTS,
        Part(_BY_ROW, 2, next_page, least=0, beyond=unpaged),
        Part(("shift",), 1, omitted.SHIFTS, least=5, beyond=max(count - _LISTED_SHIFTS, 0) if done.monitor else 0),
        Part(("cut_points",), 1, is_whole=True),
        Part(("columns",), 3, is_whole=True),
        variance_part(2, 10, count - LISTED_VARIANCES),
    ]
    monitoring = []
    if monitors:
        outliers = watch.worst(column_ordering(model))[: None if arguments.has_table else _FITTED_OUTLIERS]
        names = [done.outlier_names[row.position] for row in outliers]
        fields |= {
            "t2": _with_nulls(figures[:, width]),
            "q": _with_nulls(figures[:, width + 1]),
            "shift": _shifts(done.monitor),
            "first_alarm": done.alarm,
            "t2_limit": watch.t2_limit,
            "q_limit": watch.q_limit,
            "n_outliers": watch.flagged,
            "expected_by_chance": watch.expected,
        }
        if not arguments.offset:
            fields["outliers"], milder = outlier_reports(outliers, names), watch.flagged - len(outliers)
            parts.append(Part(("outliers",), 2, omitted.NEW_OUTLIERS, least=5, beyond=milder))
        if arguments.has_table:
            has_drifted = any(warning.code == "drift" for warning in warnings)
            # Beside drift, the lack of an alarm would read as an all-clear.
            alarm = "" if has_drifted and done.alarm is None else alarm_sentence(done.alarm, watch)
            monitoring = [
                alarm,
                (furthest_sentence if has_drifted else outlier_sentence)(model, watch, outliers, names),
            ]
    result = TransformResult(
        model_id=arguments.model_id,
        summary=transform_summary(
            model, arguments, done.n_rows, count, saved, done.leading_names, monitoring, warnings
        ),
        warnings=warning_reports(warnings),
        omitted=[],
        **variance_fields(model, min(count, LISTED_VARIANCES)),
        mode=mode,
        n_rows=done.n_rows,
        n_components=count,
        offset=arguments.offset,
        row_names=shown(name for name, *_ in done.leading),
        output_path=None if saved is None else clip(str(saved), 1000),
        input=read,
        **fields,
    )
    return trimmed(result, parts)


def _kept_cells(done: Transformed) -> list[list[str | None]]:
    places = [1 + done.copied.names.index(name) for name in done.copied.quotable]
    return [[None if row[place] is None else _spelled(row[place]) for place in places] for row in done.leading]


def _spelled(cell: object) -> str:
    """Without the last digits of a sum, which are rounding."""
    return clip(str(float(f"{cell:.15g}")) if isinstance(cell, float) else str(cell))


def _shifts(monitor: Monitor | None) -> list[Shift] | None:
    if monitor is None or (batch := monitor.batch) is None or not batch.weight:
        return None
    count = min(batch.first.n_components, _LISTED_SHIFTS)
    return [
        Shift(component=axis + 1, mean=batch.means[axis], variance_ratio=ratio if batch.n_rows > 1 else None)
        for axis, ratio in enumerate(batch.variance_ratios[:count].tolist())
    ]


def _with_nulls(values: Array) -> list[Any]:
    return list(np.where(np.isnan(values), None, values).tolist())  # type: ignore[call-overload]
