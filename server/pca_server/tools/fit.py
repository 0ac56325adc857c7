"""pca_fit: table → fit → verdict → stored model → result."""

from collections.abc import Sequence
from dataclasses import fields, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from pca_core.arrays import pick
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
from pca_core.phrases import quoted
from pca_schemas.fit import FitArguments, FitResult
from pca_server.analysis import Analysis
from pca_server.reports.fit import fit_result
from pca_server.store.record import Record
from pca_server.store.schema import Heading
from pca_server.store.store import new_model_id
from pca_server.supervision import current_call
from pca_server.tables.origin import Origin
from pca_server.tables.selection import Selection
from pca_server.tables.survey.suspects.findings import SingleColumn
from pca_server.tables.survey.suspects.shape import mostly_categories
from pca_server.tables.table import Table
from pca_server.tools.choice import Choice, refuse_unsettled
from pca_server.tools.tool import Tool
from pca_server.wording.about_shape import remedy_for_categories
from pca_server.wording.warnings import word_findings, word_table_finding
from pca_server.wording.worded import Asked, Setting
from pca_server.workspace import Workspace


def run(arguments: FitArguments, workspace: Workspace) -> FitResult:
    options = Options(**{field.name: getattr(arguments, field.name) for field in fields(Options)})
    choice = Choice.of(arguments, workspace, arguments.weight_column)
    table, selection, findings, asked = choice.table, choice.selection, choice.findings(), choice.asked
    if not len(selection.columns):
        raise _nothing_to_fit(choice)
    refuse_unsettled(findings, asked)

    rows = table.rows(selection.columns, selection.weight)
    try:
        model = fit_rows(rows, options, _names(arguments, table, selection), weighted=selection.weight is not None)
    except PcaError as error:
        raise _with_likely_cause(error, findings, asked) from None
    analysis = Analysis(model, table, selection, choice.roles)
    witnesses = find_witnesses(model, rows) if model.has_rows else None
    verdict = judge_axes(model, rows, witnesses)
    findings += [_with_standardised_view(finding, analysis) for finding in standing_findings(model, verdict)]
    if witnesses:
        findings += influential_rows(model, rows, witnesses)

    origin = replace(choice.origin, plan=table.plan)
    warnings = word_findings(findings, Setting(model, verdict, analysis.names_at, asked, is_fit=True))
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


def _nothing_to_fit(choice: Choice) -> PcaError:
    table, roles = choice.table, choice.roles
    if len(roles.measurements) or choice.arguments.columns is not None:
        return PcaError("no_numeric_columns", "columns and exclude leave nothing to fit. Keep some numeric columns.")
    categories = mostly_categories(table, roles, 0)
    assert categories is not None
    unfitted = pick(table.names, np.flatnonzero(~table.is_text))
    sentences = [f"No column holds measurements: found {quoted(table.names)}."]
    sentences.append(remedy_for_categories(categories, choice.asked)[0])
    if unfitted:
        sentences.append(f"To fit the numbers in {quoted(unfitted)}, name them in `columns`.")
    sentences.append("If the table was misread, pass read.delimiter or read.header_row.")
    return PcaError("no_numeric_columns", " ".join(sentences))


def _with_likely_cause(error: PcaError, findings: Sequence[Finding], asked: Asked) -> PcaError:
    """One triangle of a correlation matrix has too many gaps to be fitted as rows."""
    shapes = [
        word_table_finding(finding, asked)
        for finding in findings
        if finding.code == "wrong_shape" and not isinstance(finding, SingleColumn)
    ]
    if not shapes or error.code not in ("too_few_rows", "missing_values"):
        return error
    return PcaError(error.code, f"{shapes[0].message} As it stands: {error.message}")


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
    made_under = {folders.holding(Path(file.path)) for file in origin.all_files} or set(folders.allowed)
    return Heading(
        model_id=new_model_id(),
        name=name,
        created=datetime.now(UTC).isoformat(timespec="microseconds"),
        folders=tuple(sorted(map(str, made_under))),
        source=origin.description,
        annotations=origin.annotations.path if origin.annotations else None,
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
