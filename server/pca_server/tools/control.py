"""The rows of a control chart, watched by the same code as in pca_transform."""

import numpy as np

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.inference.outliers import OutlierWatch
from pca_core.interpretation.bands import column_ordering
from pca_core.phrases import count_of
from pca_core.runtime.supervision import claim
from pca_schemas.plot import PlotArguments
from pca_schemas.transform import TransformArguments
from pca_server.plots.gather.points import blamed_columns, check_labelled
from pca_server.plots.gather.trace import Control, Run, Times
from pca_server.store.record import Record
from pca_server.tables.columns import row_names
from pca_server.tables.origin import Origin
from pca_server.tables.row_lookup import find_rows
from pca_server.tools.transform_sources import Source, first_alarm, fitted_rows, rows_in
from pca_server.wording.captions import source_name
from pca_server.wording.outliers import alarm_sentence, outlier_sentence
from pca_server.wording.pictures import limits_sentence
from pca_server.wording.warnings import word_findings
from pca_server.wording.worded import Setting, headline_of
from pca_server.workspace import Workspace

_WORST_ROWS, _BYTES_A_ROW = 3, 120


def control_of(arguments: PlotArguments, record: Record, origin: Origin | None, workspace: Workspace) -> Control:
    """Of the rows from `origin`; without one, of the fitted rows."""
    model, count = record.model, record.model.n_components
    asked = TransformArguments(model_id=arguments.model_id, confidence=arguments.confidence)
    source = (
        rows_in(asked, record, origin, workspace, count) if origin else fitted_rows(asked, record, workspace, count)
    )
    claim(_BYTES_A_ROW * source.n_rows, "Drawing this many rows in order", "Use pca_transform")
    watch, parts = OutlierWatch(*source.limits, _WORST_ROWS, arguments.confidence), []
    for piece in source.pieces:
        assert piece.rows
        watch.observe(piece.rows)
        if source.monitor and piece.batch:
            source.monitor.observe(piece.rows, piece.batch)
        figures = np.column_stack([piece.rows.t2, piece.rows.q])
        parts.append((piece.rows.block.row_positions(), piece.cells().row_origins(), figures))
    if not watch.n_rows:
        raise PcaError("too_few_rows", "No row has a value in the model's columns, so there is nothing to draw.")
    positions, origins, values = map(np.concatenate, zip(*parts, strict=True))

    def names_at(places: Array) -> list[str]:
        return row_names(source.table, source.table.take(places), source.label).to_list() if len(places) else []

    def blame(places: Array) -> list[str]:
        assert source.project
        rising = np.sort(places)
        blamed = blamed_columns(watch, source.project(source.table.take(rising)), ordering)
        return [blamed[place] for place in np.searchsorted(rising, places).tolist()]

    ordering = column_ordering(model)
    alarm, rows_before_alarm = first_alarm(source)
    setting = Setting(model, record.verdict or (), rows_before_alarm=rows_before_alarm)
    worst = watch.worst(ordering)
    findings = source.findings + (source.monitor.findings(watch) if source.monitor else [])
    sentences = [
        limits_sentence(watch),
        alarm_sentence(alarm, watch) if source.monitor else "",
        outlier_sentence(model, watch, worst, names_at(np.array([row.position for row in worst], np.intp))),
        *(headline_of([each]) for each in word_findings(findings, setting)),
    ]
    times = Times.of(source.table, source.roles, source.columns, positions, origins)
    run = Run(times, positions, values, names_at, _labelled(arguments, source, positions))
    subject = f"{count_of(source.n_rows, 'new row')} from {source_name(origin)}" if origin else "the fitted rows"
    onset = None if alarm is None else int(positions[origins == alarm.row - 1][0])
    return Control(run, watch, blame, onset, subject, sentences)


def _labelled(arguments: PlotArguments, source: Source, positions: Array) -> Array:
    if not arguments.label_rows:
        return np.empty(0, np.intp)
    names = (row_names(source.table, chunk, source.label) for chunk in source.table.chunks())
    ranks = find_rows(names, arguments.label_rows, "label_rows")
    check_labelled(ranks, np.isin(np.arange(len(ranks)), positions), arguments.label_rows)
    return np.flatnonzero(ranks >= 0)
