"""pca_transform: rows to scores and back, as a monitor of new rows and as an exporter."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from pca_core.arrays import Array, dense
from pca_core.errors import PcaError
from pca_core.findings import Finding, IncompleteNewRows
from pca_core.inference.limits import fitted_limits, t2_limit
from pca_core.inference.outliers import OutlierWatch
from pca_core.model import Model
from pca_core.names import NumberedNames
from pca_core.new_rows import project_new, require_centre
from pca_core.projection import Projection
from pca_core.steps.census import gaps_in_rows, refuse_infinite
from pca_schemas.table import Reading, TableArguments
from pca_schemas.transform import TransformArguments, TransformResult
from pca_server.analysis import Analysis
from pca_server.outputs import find_destination
from pca_server.reports.common import PAGE_NUMBERS
from pca_server.reports.reading import input_report
from pca_server.reports.transform import Piece, Transformed, transform_result
from pca_server.store.record import Record
from pca_server.tables.chunk import Chunk
from pca_server.tables.columns import label_heading, row_names
from pca_server.tables.origin import Origin
from pca_server.tables.plan import Shaping
from pca_server.tables.selection import match_columns, score_columns
from pca_server.tables.survey.roles import assign_roles
from pca_server.tables.survey.suspects.cells import suspect_cells
from pca_server.tables.survey.suspects.codes import missing_value_codes
from pca_server.tables.survey.suspects.findings import ZerosApart
from pca_server.tables.survey.suspects.rows import rows_left_out
from pca_server.tables.table import Table
from pca_server.tables.writing import TABLE_SUFFIXES, Output, write_table
from pca_server.tools.choice import refuse_unsettled
from pca_server.tools.tool import Tool
from pca_server.wording.warnings import reminders, word_findings
from pca_server.wording.worded import Asked, Setting
from pca_server.workspace import Workspace

_PAGE_ROWS, _PREVIEW_ROWS = 200, 5
_PREVIEW_NUMBERS, _LISTED_OUTLIERS = 100, 20


@dataclass
class _Source:
    """Rows to transform, with all that is known of them before the pass."""

    table: Table
    label: int | None
    n_rows: int
    n_components: int
    pieces: Iterator[Piece]
    # For T² and Q.
    limits: tuple[float | None, float | None]
    findings: list[Finding] = field(default_factory=list)
    origin: Origin | None = None


def run(arguments: TransformArguments, workspace: Workspace) -> TransformResult:
    record = workspace.store.load(arguments.model_id)
    model, mode = record.model, arguments.mode
    if (count := arguments.n_components or model.n_components) > model.n_components:
        raise PcaError(
            "invalid_argument",
            f"n_components is {count:,}, and the model has {model.n_components}. Ask for fewer, or fit again with "
            "more.",
        )
    origin = _origin(arguments, record, workspace) if arguments.has_table else None
    destination = find_destination(
        workspace, arguments.output_path, arguments.overwrite, TABLE_SUFFIXES, origin.path if origin else None
    )
    if mode == "inverse":
        source = _scores_in(arguments, model, origin, workspace)
    elif origin:
        source = _rows_in(arguments, record, origin, workspace, count)
    else:
        source = _fitted_rows(arguments, record, workspace, count)
    count, gives_rows = source.n_components, mode in ("reconstruct", "inverse")

    names = model.columns.names if gives_rows else [f"PC{number}" for number in range(1, count + 1)]
    page = _page(arguments, len(names), is_saved=destination is not None)
    done = Transformed(source.n_rows, page, OutlierWatch(*source.limits, _LISTED_OUTLIERS))
    blocks = map(done.observe, source.pieces)
    if destination:
        output = Output(
            label_heading(source.table, source.label),
            names if gives_rows else [*names, "t2", "q"],
            source.n_rows,
            _labelled(blocks, gives_rows),
            len(names),
        )
        with destination.writing() as path:
            write_table(output, path, destination.suffix)
    else:
        for _ in blocks:
            pass

    findings = source.findings
    if done.incomplete:
        findings.append(IncompleteNewRows(done.incomplete - done.empty, done.empty))
    if origin and (drift := done.watch.drift()):
        findings.append(drift)
    # Its verdict only adds advice here, which is not worth reading an old model's table for.
    verdict = record.verdict or ()
    origin = source.origin or origin
    asked = Asked({"read": origin.read.model_dump(mode="json", exclude_none=True)} if origin else {})
    warnings = reminders(model, verdict, record.warnings, None if count == model.n_components else count)
    warnings += word_findings(findings, Setting(model, verdict, asked=asked))
    report = input_report(origin, source.table, source.label) if origin else None
    return transform_result(arguments, model, count, done, warnings, report, destination.path if destination else None)


def _page(arguments: TransformArguments, width: int, is_saved: bool) -> range:
    limit = arguments.limit
    if limit is None:
        limit = min(_PREVIEW_ROWS, max(_PREVIEW_NUMBERS // width, 1)) if is_saved else _PAGE_ROWS
    return range(arguments.offset, arguments.offset + min(limit, PAGE_NUMBERS // width))


def _origin(arguments: TransformArguments, record: Record, workspace: Workspace) -> Origin:
    """What was missing, or was a row, in the fitted table is so in a new one."""
    origin = workspace.loader.locate(arguments)
    if arguments.mode == "inverse":
        return origin
    inherited = record.origin.read.model_dump(
        include={"missing_values", "levels", "brackets", "keep_totals", "keep_notes"}, exclude_none=True
    )
    read = Reading(**{**inherited, **origin.read.model_dump(exclude_none=True)})
    return replace(origin, read=read, shaping=replace(origin.shaping, codings=record.origin.shaping.codings))


def _new_table(record: Record, origin: Origin, workspace: Workspace, expected: list[str]) -> tuple[Origin, Table]:
    """New rows that come as long as the fitted ones did are pivoted as those were."""
    plan, pivot = record.origin.plan, record.origin.shaping.pivot
    worded = [coding.column for coding in plan.file.worded] if plan else []
    if pivot and origin.shaping.pivot is None and origin.data is None:
        as_given = workspace.loader.load(replace(origin, shaping=Shaping()), (), worded)
        if all(as_given.index.matching(name) for name in (*pivot.rows, pivot.columns)):
            origin = replace(origin, shaping=replace(origin.shaping, pivot=pivot))
    return origin, workspace.loader.load(origin, expected, worded)


def _piece(rows: Projection, names: Callable[[], pl.Series], mode: str, incomplete: int = 0) -> Piece:
    values = rows.scores
    if mode == "whiten":
        values = values / np.sqrt(rows.model.spectrum[: rows.n_components])
    elif mode == "reconstruct":
        values = rows.model.reconstruct(values)
    # Read here, so that they are computed on this thread while the block is in cache.
    if np.isinf(rows.t2).any() or np.isinf(rows.q).any() or np.isinf(rows.squared_distance).any():
        raise PcaError(
            "out_of_range",
            "Some rows are so far from the model that their distances overflow. Check their units.",
        )
    return Piece(names, values, rows, incomplete)


def _fitted_rows(arguments: TransformArguments, record: Record, workspace: Workspace, count: int) -> _Source:
    analysis = Analysis.of(record, workspace)
    analysis.require_rows("pca_transform without a table")
    pieces = analysis.map_fitted(
        lambda part: _piece(part.rows, lambda: analysis.names_in(part.cells), arguments.mode), None, count
    )
    limits = fitted_limits(record.model, analysis.rows, count)
    return _Source(analysis.table, analysis.selection.label, record.model.n_rows, count, pieces, limits)


def _rows_in(
    arguments: TransformArguments, record: Record, origin: Origin, workspace: Workspace, count: int
) -> _Source:
    model = record.model
    require_centre(model, arguments.centered)
    given, needed = model.chain.given_names, model.chain.for_new_rows.needed
    origin, table = _new_table(
        record, origin, workspace, [given[column] for column in needed] if record.has_names else []
    )
    roles = assign_roles(table)
    columns = match_columns(table, roles, given, needed, record.has_names)
    label = table.index.find(record.label_column) if record.label_column and record.has_names else None
    label = roles.label if label is None or label in columns else label
    slots = table.slots(columns)

    def work(chunk: Chunk) -> Piece:
        block = chunk.block(slots, None)
        incomplete = int(np.count_nonzero(gaps_in_rows(block)))
        return _piece(
            project_new(model, block, count),
            lambda: row_names(table, chunk, label),
            arguments.mode,
            incomplete,
        )

    q_limit = float(record.q_limits[count - 1])
    limits = t2_limit(model, count, new_rows=True), None if np.isnan(q_limit) else q_limit
    findings = rows_left_out(table) + suspect_cells(table, columns)
    if origin.read.missing_values is None:
        # Zeros that the fit took for real are real here too.
        findings += [each for each in missing_value_codes(table, columns) if not isinstance(each, ZerosApart)]
    refuse_unsettled(findings, Asked())
    return _Source(table, label, table.n_rows, count, table.map_pieces(work), limits, findings, origin)


def _scores_in(arguments: TransformArguments, model: Model, origin: Origin | None, workspace: Workspace) -> _Source:
    if origin is None:
        raise PcaError(
            "invalid_argument",
            "mode='inverse' needs a table of scores. For the fitted rows, use mode='reconstruct'.",
        )
    table = workspace.loader.load(origin)
    roles = assign_roles(table)
    slots = table.slots(score_columns(table, roles, model.n_components, arguments.n_components))

    def work(chunk: Chunk) -> Piece:
        block = chunk.block(slots, None)
        refuse_infinite(block, NumberedNames(len(slots)))
        rows = model.reconstruct(dense(block.values).astype(np.float64))
        return Piece(
            lambda: row_names(table, chunk, roles.label),
            rows,
            None,
            int(np.count_nonzero(gaps_in_rows(block))),
        )

    return _Source(
        table, roles.label, table.n_rows, len(slots), table.map_pieces(work), (None, None), rows_left_out(table)
    )


def _labelled(pieces: Iterator[Piece], gives_rows: bool) -> Iterator[tuple[pl.Series, Array]]:
    for piece in pieces:
        rows = piece.rows
        yield (
            piece.names(),
            piece.values if gives_rows or rows is None else np.column_stack([piece.values, rows.t2, rows.q]),
        )


TOOL = Tool(
    "pca_transform",
    "Apply a PCA",
    "Apply a model to rows: get or save scores (reduce dimensions), or check new rows for anomalies. With no table it "
    "uses the fitted rows; new rows come as in pca_fit (path, text or data; read, where, pivot, transpose), "
    "with columns matched by name. Returns each row's "
    "scores, T2 and Q with their 95% limits, and the outliers, worst first, with the columns responsible. Chance alone "
    "flags up to 10% of normal rows. For a large table, use output_path.",
    TransformArguments,
    TransformResult,
    run,
    as_in_fit=tuple(TableArguments.model_fields),
)
