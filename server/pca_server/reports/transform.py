"""The result of pca_transform: one page of a pass that may have covered millions of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.diagnosis.outliers import OutlierWatch
from pca_core.interpretation.bands import column_ordering
from pca_core.model import Model
from pca_core.notices import Notice
from pca_core.phrases import clip, component_names, count_of
from pca_core.preparation.preprocess import ROW_WISE
from pca_core.projection import Projection
from pca_schemas.transform import TransformArguments, TransformResult
from pca_server.reports.budget import (
    outlier_reports,
    page_note,
    share,
    shown,
    variance_fields,
    warning_reports,
    with_nulls,
    within_budget,
)
from pca_server.reports.reading import input_report
from pca_server.reports.sentences import gravest_warning, kept_share, outlier_sentence, summary_of
from pca_server.tables.table import Table

_LISTED_COMPONENTS = 50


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
        rows, on_page = (
            piece.rows,
            slice(max(self.page.start - self._seen, 0), max(self.page.stop - self._seen, 0)),
        )
        if len(values := piece.values[on_page]):
            self.names += piece.names()[on_page].to_list()
            self.figures += list(np.column_stack([values, *([rows.t2[on_page], rows.q[on_page]] if rows else [])]))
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
    notices: Sequence[Notice],
    source: tuple[Table, int | None],
    saved: Path | None,
) -> TransformResult:
    mode, watch = arguments.mode, done.watch
    gives_rows, monitors = mode in ("reconstruct", "inverse"), mode != "inverse"
    width = len(model.fitted) if gives_rows else count
    figures = np.array(done.figures).reshape(-1, width + 2 * monitors)
    outliers = watch.worst(column_ordering(model))
    outlier_names = [done.outlier_names[row.position] for row in outliers]

    explained = kept_share(model, count)
    verb = {"scores": "Scored", "whiten": "Whitened"}.get(mode, "Reconstructed")
    first = (
        f"{verb} {count_of(done.n_rows, 'row')} with {count_of(count, 'component')}, which explain {explained} of "
        "the fitted total variance"
    )
    if gives_rows and model.options.preprocess in ROW_WISE:
        first += f", in preprocessed units because {model.options.preprocess} loses each row's scale"
    sentences = [
        first + (f"; saved to {clip(str(saved), 300)} as {_layout(saved, width, gives_rows)}." if saved else ".")
    ]
    sentences += [outlier_sentence(model, watch, outliers, outlier_names)] if monitors and arguments.has_table else []
    sentences += gravest_warning(
        notice for notice in notices if notice.code != "spectral_gap" or not (saved or arguments.has_table)
    )

    def build(detail: float) -> TransformResult:
        height, listed = (
            share(len(figures), detail, detail > 0.3),
            share(min(count, _LISTED_COMPONENTS), detail**0.25, 5),
        )
        page = figures[:height]
        values = with_nulls(page[:, :width])
        reports = outlier_reports(outliers[: None if arguments.has_table else 5], outlier_names, detail)
        omitted = page_note("rows", arguments.offset, height, done.n_rows, "pca_transform") if not saved else []
        omitted = [f"{note[:-1]}, or output_path for all." for note in omitted]
        if not height and not saved and arguments.limit != 0 and arguments.offset < done.n_rows:
            omitted = ["The rows are too wide to show: call pca_transform with output_path."]
        if watch.flagged > len(reports) and arguments.has_table:
            omitted.append(
                f"{watch.flagged - len(reports):,} milder outliers: compare each row's t2 and q with the limits."
            )
        if listed < count:
            omitted.append(
                f"Variances after PC{listed}: call pca_diagnose with checks=['spectrum'] and offset={listed}."
            )
        return TransformResult(
            model_id=arguments.model_id,
            summary=summary_of(sentences, detail),
            warnings=warning_reports(notices, detail**0.5),
            omitted=omitted,
            **variance_fields(model, listed),
            mode=mode,
            n_rows=done.n_rows,
            n_components=count,
            offset=arguments.offset,
            row_names=shown(done.names[:height], detail**0.25),
            scores=None if gives_rows else values,
            columns=shown(model.fitted_names, detail**0.25) if gives_rows and height else None,
            reconstructed=values if gives_rows else None,
            t2=with_nulls(page[:, -2]) if monitors else None,
            q=with_nulls(page[:, -1]) if monitors else None,
            t2_limit=watch.t2_limit if monitors else None,
            q_limit=watch.q_limit if monitors else None,
            n_outliers=watch.flagged if monitors else None,
            expected_by_chance=watch.expected if monitors else None,
            outliers=reports if monitors else None,
            output_path=None if saved is None else clip(str(saved), 1000),
            input=input_report(*source, detail) if arguments.has_table else None,
        )

    return within_budget(build)


def _layout(saved: Path, width: int, gives_rows: bool) -> str:
    if saved.suffix.lower() == ".npy":
        return f"a float64 array of {count_of(width, 'column')}"
    values = count_of(width, "column") if gives_rows else f"{component_names(range(1, width + 1))}, t2 and q"
    return f"the row labels, then {values}"
