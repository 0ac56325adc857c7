"""The rows that pca_transform works on: the fitted ones, new ones, or scores."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from pca_core.arrays import Array, dense, pick
from pca_core.errors import PcaError
from pca_core.findings import Finding
from pca_core.inference.baseline import Baseline, measure_baseline
from pca_core.inference.limits import Limits, fitted_limits
from pca_core.inference.monitor import Monitor
from pca_core.inference.shift import Batch
from pca_core.inputs import UNSEEN_CODE
from pca_core.interpretation.bands import column_ordering
from pca_core.model import Model
from pca_core.names import NumberedNames
from pca_core.new_rows import levels_by_name, project_new, require_centre
from pca_core.phrases import clip
from pca_core.projection import Projection
from pca_core.runtime.rows import Block
from pca_core.steps.census import gaps_in_rows, refuse_infinite
from pca_core.steps.changes import Changes
from pca_schemas.table import Reading, TableArguments
from pca_schemas.transform import Alarm, TransformArguments
from pca_server.analysis import Analysis, levels_of
from pca_server.reports.common import shown
from pca_server.reports.transform import Piece
from pca_server.store.record import Record
from pca_server.tables.chunk import Chunk
from pca_server.tables.columns import column_numbers, row_names
from pca_server.tables.origin import Origin
from pca_server.tables.plan import Shaping
from pca_server.tables.selection import match_columns, score_columns
from pca_server.tables.shape.differencing import differenced, find_clock
from pca_server.tables.survey.roles import Roles, assign_roles
from pca_server.tables.survey.suspects.cells import suspect_cells
from pca_server.tables.survey.suspects.codes import missing_value_codes
from pca_server.tables.survey.suspects.findings import UnseenLevels, ZerosApart
from pca_server.tables.survey.suspects.rows import rows_left_out
from pca_server.tables.survey.timeline import order_in_time
from pca_server.tables.table import Table
from pca_server.tools.choice import refuse_unsettled
from pca_server.wording.worded import Asked
from pca_server.workspace import Workspace

_NAMED_LEVELS = 5
# An alarm's columns are those of its first rows, before the fault has spread to all the others.
_BLAMED_ROWS, _ALARM_COLUMNS = 20, 5
# With a smaller share of the rows before an alarm, the figures of all the rows are those of the fault.
_LATE_ONSET = 0.05


@dataclass
class Source:
    """Rows to transform, with all that is known of them before the pass."""

    table: Table
    roles: Roles
    label: int | None
    n_rows: int
    n_components: int
    pieces: Iterator[Piece]
    # The places in the table of the model's columns, and unless they are scores, a way to look at some rows again.
    columns: Array
    project: Callable[[Chunk], Projection] | None = None
    limits: Limits = (None, None)
    findings: list[Finding] = field(default_factory=list)
    origin: Origin | None = None
    # For new rows.
    monitor: Monitor | None = None
    # Where the table holds changes, the one that they were taken from.
    levels: Callable[[], Table] | None = None


def locate(arguments: TableArguments, record: Record, workspace: Workspace) -> Origin:
    """What was missing, or was a row, in the fitted table is so in a new one."""
    origin = workspace.loader.locate(arguments)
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


def _piece(rows: Projection, cells: Callable[[], Chunk], mode: str) -> Piece:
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
    return Piece(cells, values, rows)


def fitted_rows(arguments: TransformArguments, record: Record, workspace: Workspace, count: int) -> Source:
    analysis = Analysis.of(record, workspace)
    analysis.require_rows("pca_transform without a table")
    pieces = analysis.map_fitted(lambda part: _piece(part.rows, lambda: part.cells, arguments.mode), None, count)
    limits = fitted_limits(record.model, analysis.rows, count, arguments.confidence)
    return Source(
        analysis.table,
        analysis.roles,
        analysis.selection.label,
        record.model.n_rows,
        count,
        pieces,
        analysis.selection.columns,
        lambda chunk: analysis.project(chunk, record.model, count).rows,
        limits,
        levels=levels_of(record, workspace),
    )


def rows_in(arguments: TransformArguments, record: Record, origin: Origin, workspace: Workspace, count: int) -> Source:
    model = record.model
    require_centre(model, arguments.centered)
    given, needed = model.chain.given_names, model.chain.for_new_rows.needed
    origin, as_read = _new_table(record, origin, workspace, list(pick(given, needed)) if record.has_names else [])
    roles = assign_roles(as_read)
    columns = match_columns(as_read, roles, given, needed, record.has_names)
    categories = levels_by_name(model)
    numbers = columns[[name not in categories for name in pick(given, needed)]]
    findings = rows_left_out(as_read) + suspect_cells(as_read, numbers) + _unseen(as_read, columns, model)
    if origin.read.missing_values is None:
        # Zeros that the fit took for real are real here too.
        findings += [each for each in missing_value_codes(as_read, numbers) if not isinstance(each, ZerosApart)]
    refuse_unsettled(findings, Asked())

    table, changes = as_read, model.chain.find(Changes)
    if changes:
        table = differenced(as_read, columns, pick(given, needed), changes, find_clock(as_read, roles, columns))
    label, weight = (
        table.index.find(name) if name and record.has_names else None
        for name in (record.label_column, record.weight_column)
    )
    label = roles.label if label is None or label in columns else label
    slots = table.slots(columns)

    def block_of(chunk: Chunk) -> Block:
        block = chunk.block(slots, None)
        if weight is None or table.is_text[weight]:
            return block
        # The fitted mean was weighted, so that of the new rows must be too.
        weights = column_numbers(table, chunk, weight).astype(np.float64)
        return replace(block, weights=np.where(np.isfinite(weights) & (weights > 0), weights, 0))

    def work(chunk: Chunk) -> Piece:
        block = block_of(chunk)
        rows = project_new(model, block, count)
        piece = _piece(rows, lambda: chunk, arguments.mode)
        return replace(piece, incomplete=int(np.count_nonzero(gaps_in_rows(block))), batch=Batch.of(rows))

    baseline = _baseline(record, workspace, arguments.confidence)
    monitor = Monitor(model, baseline, count, arguments.confidence)
    return Source(
        table,
        roles,
        label,
        table.n_rows,
        count,
        table.map_pieces(work),
        columns,
        lambda chunk: project_new(model, block_of(chunk), count),
        baseline.limits(model, count, arguments.confidence),
        findings,
        origin,
        monitor,
        (lambda: as_read) if changes else None,
    )


def _unseen(table: Table, columns: Array, model: Model) -> list[Finding]:
    levels, examples = levels_by_name(model), dict[str, None]()
    names = pick(model.chain.given_names, model.chain.for_new_rows.needed)
    for chunk in table.chunks() if levels else ():
        for name, column in zip(names, columns.tolist(), strict=True):
            if name in levels:
                codes = column_numbers(table, chunk, column)
                unseen = np.unique(codes[~np.isin(codes, list(levels[name].values())) & ~np.isnan(codes)])
                words = [word for code in unseen[:_NAMED_LEVELS] for word in _spelled(table, column, code)]
                examples |= dict.fromkeys(f"{name}={word}" for word in words)
    return [UnseenLevels(tuple(examples))] if examples else []


def _spelled(table: Table, column: int, code: float) -> Iterable[str]:
    return table.tally.strays.get(column, {}) if code == UNSEEN_CODE else [f"{code:g}"]


def _baseline(record: Record, workspace: Workspace, confidence: float) -> Baseline:
    """A model from format 1 has only its 95% limits. Any other needs its rows."""
    if record.baseline.covers(confidence):
        return record.baseline
    analysis = Analysis.of(record, workspace)
    return measure_baseline(analysis.model, analysis.rows, analysis.order)


def scores_in(arguments: TransformArguments, model: Model, origin: Origin | None, workspace: Workspace) -> Source:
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
        return Piece(lambda: chunk, rows, None, int(np.count_nonzero(gaps_in_rows(block))))

    pieces = table.map_pieces(work)
    return Source(table, roles, roles.label, table.n_rows, len(slots), pieces, slots, findings=rows_left_out(table))


def first_alarm(source: Source) -> tuple[Alarm | None, int]:
    """Once the monitor has seen every row. First by date, where the rows have one.

    With it comes the number of earlier rows, or 0 if they are too few to matter.
    """
    table, monitor = source.table, source.monitor
    if monitor is None or source.project is None or not monitor.guard.flagged:
        return None, 0
    order = order_in_time(table, source.roles, source.columns)
    if (positions := monitor.alarm_rows(order)) is None:
        return None, 0
    cells = table.take(positions[:_BLAMED_ROWS])
    rows = source.project(cells)
    alarm = Alarm(
        row=int(cells.row_origins()[0]) + 1,
        name=clip(row_names(table, cells, source.label)[0]),
        columns=shown(monitor.guard.blame(rows, column_ordering(rows.model), _ALARM_COLUMNS)),
    )
    earlier = int(np.argmax(order == positions[0]))
    return alarm, earlier if earlier >= _LATE_ONSET * len(order) else 0
