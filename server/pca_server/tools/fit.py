"""pca_fit: table → fit → verdict → stored model → result."""

from collections.abc import Sequence
from dataclasses import fields, replace
from datetime import UTC, datetime
from pathlib import Path

from pca_core.errors import PcaError
from pca_core.findings import DominantColumns, Finding
from pca_core.fitting import fit_rows
from pca_core.inference.influence import influential_rows
from pca_core.inference.limits import new_q_limits
from pca_core.inference.verdict import judge_axes, standing_findings
from pca_core.inference.witnesses import find_witnesses
from pca_core.model import Model
from pca_core.names import NumberedNames
from pca_core.options import Options
from pca_schemas.fit import FitArguments, FitResult
from pca_server.analysis import Analysis
from pca_server.reports.fit import fit_result
from pca_server.store.record import Record
from pca_server.store.schema import Heading
from pca_server.store.store import new_model_id
from pca_server.supervision import current_call
from pca_server.tables.loading import Origin
from pca_server.tables.roles import Roles, assign_roles
from pca_server.tables.selection import Selection, select_columns
from pca_server.tables.suspects.cells import suspect_cells
from pca_server.tables.suspects.columns import fitted_totals, suspect_columns
from pca_server.tables.suspects.rows import rows_left_out
from pca_server.tables.table import Table
from pca_server.tools.tool import Tool
from pca_server.wording.warnings import word_findings
from pca_server.wording.worded import Setting
from pca_server.workspace import Workspace


def run(arguments: FitArguments, workspace: Workspace) -> FitResult:
    options = Options(**{field.name: getattr(arguments, field.name) for field in fields(Options)})
    origin = workspace.loader.locate(arguments)
    table = workspace.loader.load(origin)
    roles = assign_roles(table)
    selection = select_columns(
        table, roles, arguments.columns, arguments.exclude, arguments.label_column, arguments.weight_column
    )
    findings = _suspects(arguments, origin, table, roles, selection)

    rows = table.rows(selection.columns, selection.weight)
    model = fit_rows(rows, options, _names(arguments, table, selection), weighted=selection.weight is not None)
    analysis = Analysis(model, table, selection, roles)
    witnesses = find_witnesses(model, rows) if model.has_rows else None
    verdict = judge_axes(model, rows, witnesses)
    findings += [_with_standardised_view(finding, analysis) for finding in standing_findings(model, verdict)]
    if witnesses:
        findings += influential_rows(model, rows, witnesses)

    read = origin.read.model_dump(mode="json", exclude_none=True)
    warnings = word_findings(findings, Setting(model, verdict, analysis.names_at, read, arguments.exclude, is_fit=True))
    label, weight = (None if column is None else table.names[column] for column in (selection.label, selection.weight))
    heading = _heading(model, origin, arguments.name, workspace)
    record = Record(
        heading, model, verdict, warnings, origin, table.has_names, label, weight, new_q_limits(model, rows)
    )
    result = fit_result(record, analysis, verdict)
    call = current_call.get()
    call.confirm_sources()
    workspace.store.save(record)
    call.unless_delivered(lambda: workspace.store.delete([heading.model_id]))
    return result


def _suspects(
    arguments: FitArguments, origin: Origin, table: Table, roles: Roles, selection: Selection
) -> list[Finding]:
    """What the caller has settled is not doubted again."""
    findings = rows_left_out(table)
    if arguments.input_kind == "covariance":
        return findings
    findings += suspect_cells(table, selection.columns, origin.read.missing_values is not None)
    if arguments.columns is None:
        findings += suspect_columns(table, roles, selection.columns)
    if not origin.read.keep_totals:
        findings += fitted_totals(table, roles)
    return findings


def _names(arguments: FitArguments, table: Table, selection: Selection) -> Sequence[str]:
    takes_all = arguments.columns is None and len(selection.columns) == len(table.names)
    if takes_all and isinstance(table.names, NumberedNames):
        return table.names
    return [table.names[column] for column in selection.columns.tolist()]


def _with_standardised_view(finding: Finding, analysis: Analysis) -> Finding:
    """Where units decide the answer, the caller should see at once what it is without them."""
    if not isinstance(finding, DominantColumns):
        return finding
    model, weighted = analysis.model, analysis.selection.weight is not None
    options = replace(model.options, scale="standard", n_components=2, variance_target=None)
    try:
        standardised = fit_rows(analysis.rows, options, model.chain.given_names, weighted)
    except PcaError as error:
        if error.code != "too_large":
            raise
        return finding
    return replace(finding, standardised_fractions=tuple(standardised.explained_variance_ratio.tolist()))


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
        n_columns=len(model.columns),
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
    "the TOTAL variance, each axis's strongest variables, a verdict on whether another sample would give each axis, "
    "and warnings. Tell the user of any with severity 'warning'.",
    FitArguments,
    FitResult,
    run,
)
