"""pca_transform: rows to scores and back, as a monitor of new rows and as an exporter."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.findings import Code, IncompleteNewRows, RotationStopped
from pca_core.inference.outliers import OutlierWatch
from pca_core.interpretation.quantiles import cut_points
from pca_core.interpretation.rotation import rotate
from pca_schemas.table import TableArguments
from pca_schemas.transform import TransformArguments, TransformResult
from pca_server.analysis import Analysis
from pca_server.outputs import Destination, find_destination
from pca_server.reports.common import PAGE_NUMBERS
from pca_server.reports.reading import input_report
from pca_server.reports.transform import Piece, Transformed, transform_result
from pca_server.store.record import Record
from pca_server.tables.columns import label_heading, row_names
from pca_server.tables.copying import copied_columns
from pca_server.tables.writing import TABLE_SUFFIXES, Output, write_table
from pca_server.tools.tool import Tool
from pca_server.tools.transform_sources import Source, first_alarm, fitted_rows, locate, rows_in, scores_in
from pca_server.wording.warnings import reminders, repeated, word_findings
from pca_server.wording.worded import Asked, Setting
from pca_server.workspace import Workspace

_PAGE_ROWS, _PREVIEW_ROWS = 200, 5
_PREVIEW_NUMBERS, _LISTED_OUTLIERS = 100, 20
_QUANTILE = "PC1_quantile"


def run(arguments: TransformArguments, workspace: Workspace) -> TransformResult:
    record = workspace.store.load(arguments.model_id)
    model, mode = record.model, arguments.mode
    if (count := arguments.n_components or model.n_components) > model.n_components:
        raise PcaError(
            "invalid_argument",
            f"n_components is {count:,}, and the model has {model.n_components}. Ask for fewer, or fit again with "
            "more.",
        )
    origin = None
    if arguments.has_table:
        origin = workspace.loader.locate(arguments) if mode == "inverse" else locate(arguments, record, workspace)
    destination = find_destination(
        workspace, arguments.output_path, arguments.overwrite, TABLE_SUFFIXES, origin.path if origin else None
    )
    if destination and destination.suffix == ".npy" and (arguments.keep_columns or arguments.quantiles):
        raise PcaError(
            "invalid_argument", "A .npy file has no place for keep_columns or quantiles. Use .csv, .parquet or .xlsx."
        )
    if mode == "inverse":
        source = scores_in(arguments, model, origin, workspace)
    elif origin:
        source = rows_in(arguments, record, origin, workspace, count)
    else:
        source = fitted_rows(arguments, record, workspace, count)
    count = source.n_components

    names = (
        list(model.columns.names) if arguments.gives_rows else [f"{arguments.prefix}{n}" for n in range(1, count + 1)]
    )
    if arguments.rotation != "none":
        rotation = rotate(model, np.arange(count), arguments.rotation)
        source.findings += [] if rotation.converged else [RotationStopped()]
        source.pieces = (_rotated(piece, rotation.from_scores[:count]) for piece in source.pieces)
    copied = copied_columns(source.table, source.roles, arguments.keep_columns, source.label, source.levels)
    done = Transformed(
        source.n_rows,
        _page(arguments, source.n_rows, len(names) + len(copied.names), is_saved=destination is not None),
        OutlierWatch(*source.limits, _LISTED_OUTLIERS, arguments.confidence),
        lambda chunk: row_names(source.table, chunk, source.label),
        copied,
        _cut_points(record, workspace, arguments.quantiles) if arguments.quantiles else None,
        source.monitor,
        [label_heading(source.table, source.label), *copied.names],
    )
    pieces = map(done.observe, source.pieces)
    if destination:
        _save(destination, source, done, names, pieces, arguments.gives_rows)
    else:
        for _ in pieces:
            pass

    findings = source.findings
    if done.incomplete:
        findings.append(IncompleteNewRows(done.incomplete - done.empty, done.empty))
    if source.monitor:
        findings += source.monitor.findings(done.watch)
    done.alarm, rows_before_alarm = first_alarm(source)
    # Its verdict only adds advice here, which is not worth reading an old model's table for.
    verdict = record.verdict or ()
    origin = source.origin or origin
    asked = Asked({"read": origin.read.model_dump(mode="json", exclude_none=True)} if origin else {})
    also: tuple[Code, ...] = ("dependent_rows",) if model.is_trending and source.monitor else ()
    # How the axes are turned does not matter to whoever saves or checks rows, unless this call cuts them.
    warnings = repeated(record.warnings, also)
    if arguments.n_components:
        warnings = reminders(model, verdict, record.warnings, None if count == model.n_components else count, also)
    warnings += word_findings(findings, Setting(model, verdict, asked=asked, rows_before_alarm=rows_before_alarm))
    report = input_report(origin, source.table, source.label) if origin else None
    return transform_result(arguments, model, count, done, warnings, report, destination.path if destination else None)


def _page(arguments: TransformArguments, n_rows: int, width: int, is_saved: bool) -> range:
    limit = arguments.limit
    if limit is None:
        # The first page of many is seldom what was wanted.
        is_preview = is_saved or (n_rows > _PAGE_ROWS and "offset" not in arguments.model_fields_set)
        limit = min(_PREVIEW_ROWS, max(_PREVIEW_NUMBERS // width, 1)) if is_preview else _PAGE_ROWS
    return range(arguments.offset, arguments.offset + min(limit, PAGE_NUMBERS // width))


def _rotated(piece: Piece, from_scores: Array) -> Piece:
    assert piece.rows is not None
    return replace(piece, values=piece.rows.scores @ from_scores)


def _cut_points(record: Record, workspace: Workspace, n_groups: int) -> Array:
    if (stored := record.baseline.cut_points(n_groups)) is not None:
        return stored
    analysis = Analysis.of(record, workspace)
    analysis.require_rows("quantiles")
    parts = analysis.map_fitted(lambda part: (part.rows.scores[:, 0], part.rows.block.row_weights()), None, 1)
    scores, weights = map(np.concatenate, zip(*parts, strict=True))
    return cut_points(scores, weights, n_groups)


def _save(
    destination: Destination,
    source: Source,
    done: Transformed,
    names: list[str],
    pieces: Iterator[Piece],
    gives_rows: bool,
) -> None:
    def block(piece: Piece) -> tuple[list[pl.Series], Array]:
        cells, rows = piece.cells(), piece.rows
        figures = [] if gives_rows or rows is None else [rows.t2, rows.q, *done.groups(rows)]
        return [done.names_in(cells), *done.copied.cells(cells)], np.column_stack([piece.values, *figures])

    groups = [] if done.cuts is None else [_QUANTILE]
    output = Output(
        done.leading_names,
        names if gives_rows else [*names, "t2", "q", *groups],
        source.n_rows,
        map(block, pieces),
        len(names),
        groups,
    )
    with destination.writing() as path:
        write_table(output, path, destination.suffix)


TOOL = Tool(
    "pca_transform",
    "Apply a PCA",
    "Get or save scores, with your own columns and quantile groups beside them; or check new rows against the model, "
    "given as in pca_fit (path, text or data; read, where, pivot, transpose). For new rows, first_alarm says when "
    "and in which columns a lasting fault first showed, and the warning drift whether their mean or spread changed. "
    "Gives T2 and Q with their limits; chance alone flags about 10% of rows by one or the other.",
    TransformArguments,
    TransformResult,
    run,
    as_in_fit=tuple(TableArguments.model_fields),
)
