"""pca_fit: table → fit → stored model → result."""

from dataclasses import fields, replace
from datetime import UTC, datetime
from pathlib import Path

from pca_core.checks.influence import influential_rows
from pca_core.diagnosis.limits import new_q_limits
from pca_core.errors import PcaError
from pca_core.fitting import fit_rows
from pca_core.model import Model
from pca_core.notices import Notice, merge_notices
from pca_core.options import Options
from pca_core.phrases import NumberedNames
from pca_schemas.fit import FitArguments, FitResult
from pca_server.analysis import Analysis
from pca_server.reports.fit import fit_result
from pca_server.reports.sentences import fractions_phrase
from pca_server.store.record import Heading, Record
from pca_server.store.store import new_model_id
from pca_server.supervision import current_call
from pca_server.tables.loading import Origin
from pca_server.tables.roles import assign_roles
from pca_server.tables.selection import select_columns
from pca_server.tables.suspects.cells import suspect_cells
from pca_server.tables.suspects.columns import suspect_columns
from pca_server.tables.suspects.rows import rows_left_out
from pca_server.tools.tool import Tool
from pca_server.workspace import Workspace


def run(arguments: FitArguments, workspace: Workspace) -> FitResult:
    options = Options(**{field.name: getattr(arguments, field.name) for field in fields(Options)})
    origin = workspace.loader.locate(arguments)
    table = workspace.loader.load(origin)
    roles = assign_roles(table)
    selection = select_columns(
        table, roles, arguments.columns, arguments.exclude, arguments.label_column, arguments.weight_column
    )
    notices = rows_left_out(table)
    if options.input_kind == "rows":
        notices += suspect_cells(table, selection.columns, origin.read.missing_values is not None)
        notices += (
            suspect_columns(table, roles, selection.columns, arguments.exclude) if arguments.columns is None else []
        )
    numbered = (
        isinstance(table.names, NumberedNames)
        and arguments.columns is None
        and len(selection.columns) == len(table.names)
    )
    names = table.names if numbered else [table.names[column] for column in selection.columns.tolist()]

    rows = table.rows(selection.columns, selection.weight)
    model = fit_rows(rows, options, names, weighted=selection.weight is not None)
    analysis = Analysis(model, table, selection)
    notices += [_with_standardised_view(notice, analysis) for notice in model.warnings]
    notices += filter(None, [influential_rows(model, rows, analysis.names_at)])
    model = replace(model, warnings=merge_notices(notices))

    label, weight = (None if column is None else table.names[column] for column in (selection.label, selection.weight))
    heading = _heading(model, origin, arguments.name, workspace)
    record = Record(heading, model, origin, table.has_names, label, weight, new_q_limits(model, rows))
    result = fit_result(heading.model_id, replace(analysis, model=model), roles)
    call = current_call.get()
    call.confirm_sources()
    workspace.store.save(record)
    call.unless_delivered(lambda: workspace.store.delete([heading.model_id]))
    return result


def _with_standardised_view(notice: Notice, analysis: Analysis) -> Notice:
    """Where units decide the answer, the caller should see at once what it is without them."""
    if notice.code != "scale_dominance":
        return notice
    model = analysis.model
    options = replace(model.options, scale="standard", n_components=2, variance_target=None)
    try:
        standardised = fit_rows(
            analysis.rows, options, model.pipeline.column_names, analysis.selection.weight is not None
        )
    except PcaError as error:
        if error.code != "too_large":
            raise
        return notice
    finding, advice = notice.message.rsplit(". ", 1)
    return replace(notice, message=f"{finding}; with scale='standard', {fractions_phrase(standardised)}. {advice}")


def _heading(model: Model, origin: Origin, name: str | None, workspace: Workspace) -> Heading:
    folders = workspace.folders
    made_under = {folders.holding(Path(file.path)) for file in origin.files} or set(folders.allowed)
    return Heading(
        model_id=new_model_id(),
        name=name,
        created=datetime.now(UTC).isoformat(timespec="microseconds"),
        folders=tuple(sorted(map(str, made_under))),
        source=origin.description,
        n_rows=model.n_rows,
        n_columns=len(model.fitted),
        n_components=model.n_components,
        scale=model.options.scale,
    )


TOOL = Tool(
    "pca_fit",
    "Fit a PCA",
    "Start here: exact principal component analysis of a table whose rows are the things to compare (else "
    "transpose). Give one of path, text or data. "
    "Headers, labels, identifiers, number formats and missing cells are handled, and `input` says "
    "how. Data is centred but NOT scaled by default: pass scale='standard' when columns have different units. Keep the "
    "default for one shared unit (spectra, embeddings, yields). Returns a model_id for the other tools, fractions of "
    "the TOTAL variance, each axis's strongest variables, and warnings. Tell the user of any with severity 'warning'.",
    FitArguments,
    FitResult,
    run,
)
