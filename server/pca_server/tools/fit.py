"""pca_fit: table → fit → verdict → stored model → result."""

from collections.abc import Sequence
from dataclasses import fields, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np

from pca_core.arrays import pick
from pca_core.errors import PcaError
from pca_core.findings import DominantColumns, Finding, InfluentialRows
from pca_core.fitting import fit_rows
from pca_core.inference.baseline import measure_baseline
from pca_core.inference.dependence import with_dependence
from pca_core.inference.patterns import with_patterns
from pca_core.inference.row_order import AS_THEY_STAND, RowOrder
from pca_core.inference.verdict import Verdict, judge_axes, standing_findings
from pca_core.inference.witnesses import Witnesses, find_witnesses
from pca_core.model import Model
from pca_core.names import NumberedNames
from pca_core.options import Options
from pca_core.phrases import quoted
from pca_core.runtime.threads import both
from pca_core.steps.changes import Changes
from pca_schemas.fit import FitArguments, FitResult
from pca_server.analysis import Analysis
from pca_server.reports.fit import fit_result
from pca_server.store.record import Record
from pca_server.store.schema import Heading
from pca_server.store.store import new_model_id
from pca_server.supervision import current_call
from pca_server.tables.columns import find_columns
from pca_server.tables.origin import Origin
from pca_server.tables.selection import Selection
from pca_server.tables.survey.suspects.findings import SingleColumn, ZerosApart
from pca_server.tables.survey.suspects.shape import mostly_categories
from pca_server.tables.table import Table
from pca_server.tools.axis_rows import axis_notes, with_known_level
from pca_server.tools.choice import Choice, refuse_unsettled
from pca_server.tools.positive import with_positive
from pca_server.tools.tool import Tool
from pca_server.wording.about_shape import remedy_for_categories
from pca_server.wording.steps import not_logged
from pca_server.wording.warnings import word_findings, word_table_finding
from pca_server.wording.worded import Asked, Setting
from pca_server.workspace import Workspace

# Of an axis's squared weights.
_MOSTLY = 0.75


def run(arguments: FitArguments, workspace: Workspace) -> FitResult:
    # A slip in the options is reported before any file is read.
    options = Options(**{field.name: getattr(arguments, field.name) for field in fields(Options)})
    choice = Choice.of(arguments, workspace, arguments.weight_column, options.method)
    selection, asked = choice.selection, choice.asked
    findings = choice.findings(are_logged=options.preprocess in ("log", "log1p") or bool(options.log_columns))
    if not len(selection.columns):
        raise _nothing_to_fit(choice)
    refuse_unsettled(findings, asked)

    names, weighted = _names(arguments, choice.table, selection), selection.weight is not None
    logged, notes = _logged_columns(choice, arguments.log_columns)
    options, changes = replace(options, log_columns=logged), None
    if options.takes_changes and options.input_kind == "rows":
        changes = Changes.plan(choice.table.rows(selection.columns), names, options)
        choice = choice.differenced(changes, options.preprocess == "log_return", workspace)
    table = choice.table
    rows = table.rows(selection.columns, selection.weight)
    try:
        model = fit_rows(rows, options, names, weighted, changes, choice.categories)
    except PcaError as error:
        raise _with_likely_cause(error, findings, asked) from None
    analysis = Analysis(model, table, selection, choice.roles)
    order = analysis.order if model.has_rows else AS_THEY_STAND
    model, turns = with_positive(analysis, arguments.positive)
    model = with_dependence(model, rows, order)
    analysis = replace(analysis, model=model)
    judging = partial(_judged, analysis, findings, order)
    measuring = partial(measure_baseline, model, rows, order)
    # Two passes at once over a streamed table would need twice its memory.
    judged, baseline = (judging(), measuring()) if rows.shape.streamed else both(judging, measuring)
    verdict, findings, witnesses = judged
    if any(finding.code == "wrong_shape" for finding in findings):
        # Advice on the columns of a table that is not the one meant would only lead further astray.
        findings = [finding for finding in findings if finding.code not in ("skewed_columns", "arch_effect")]

    origin = replace(choice.origin, plan=table.plan)
    setting = Setting(model, verdict, analysis.names_at, asked, is_fit=True)
    warnings = word_findings(findings, setting)
    label, weight = (None if column is None else table.names[column] for column in (selection.label, selection.weight))
    heading = _heading(model, origin, arguments.name, workspace)
    record = Record(
        heading,
        model,
        verdict,
        warnings,
        origin,
        table.has_names,
        label,
        weight,
        baseline,
        axis_notes=axis_notes(findings, rows, witnesses, setting) if witnesses else (),
    )
    result = fit_result(record, analysis, verdict, notes + turns)
    call = current_call.get()
    call.confirm_sources()
    workspace.store.save(record)
    call.unless_delivered(lambda: workspace.store.delete([heading.model_id]))
    return result


def _judged(
    analysis: Analysis, of_the_table: Sequence[Finding], order: RowOrder
) -> tuple[Verdict, list[Finding], Witnesses | None]:
    model, rows = analysis.model, analysis.rows
    witnesses = find_witnesses(model, rows) if model.has_rows else None
    verdict = judge_axes(model, rows, witnesses)
    findings = [*of_the_table, *(_with_standardised_view(each, analysis) for each in standing_findings(model, verdict))]
    if witnesses:
        findings = _without_what_zeros_cause(with_patterns(findings, model, rows, witnesses, order), analysis)
        findings = [with_known_level(finding, analysis) for finding in findings]
    return verdict, findings, witnesses


def _logged_columns(choice: Choice, given: Sequence[str]) -> tuple[tuple[str, ...], list[str]]:
    """The fitted ones, and a note on any other: two fixes may log a column and exclude it."""
    fitted = set(choice.selection.columns.tolist()) - set(choice.categorical)
    named = find_columns(choice.table, given, "log_columns", lambda places: [p for p in places if p in fitted])
    unfitted = [choice.table.names[column] for column in named if column not in fitted]
    logged = tuple(choice.table.names[column] for column in named if column in fitted)
    return logged, [not_logged(unfitted)] if unfitted else []


def _without_what_zeros_cause(findings: list[Finding], analysis: Analysis) -> list[Finding]:
    """Where zeros that stand for missing make an axis, neither a column's units nor a row is to blame."""
    model = analysis.model
    zeros = {name for finding in findings if isinstance(finding, ZerosApart) for name in finding.columns}
    # One such column may well be the largest by its units too.
    if len(zeros) < 2:
        return findings
    made_by_zeros = np.square(model.axes) @ [name in zeros for name in model.columns.names] > _MOSTLY
    return [
        finding
        for finding in findings
        if not (isinstance(finding, DominantColumns | InfluentialRows) and made_by_zeros[finding.components[0] - 1])
    ]


def _nothing_to_fit(choice: Choice) -> PcaError:
    table, roles = choice.table, choice.roles
    if choice.method == "mca" and choice.arguments.columns is None and not choice.arguments.exclude:
        return PcaError(
            "no_numeric_columns",
            f"No column holds categories: found {quoted(table.names)}. Name whole-number codes in `columns`, or use "
            "method='pca'.",
        )
    if len(roles.measurements) or choice.arguments.columns is not None:
        return PcaError("no_numeric_columns", "columns and exclude leave nothing to fit. Keep some columns.")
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
        standardised = fit_rows(analysis.rows, options, model.chain.given_names, weighted, model.chain.find(Changes))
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
        method=model.options.method,
    )


TOOL = Tool(
    "pca_fit",
    "Fit a PCA",
    "Start here: exact PCA of a table whose rows are the things to compare (else transpose). Give path, text or "
    "data; headers, identifiers and gaps are handled, and it can filter (where), pivot and join (annotations) first. "
    "NOT scaled by default: use scale='standard' for columns in different units and for rating items, the default "
    "for one shared unit (spectra, embeddings, yields). preprocess: log_counts for sequencing counts (with "
    "top_variable), hellinger for species, clr for a mix or shape apart from size (stores by sales), snv or "
    "derivative for spectra, l2 for unit rows, log_return for prices, difference for yields and other trends. "
    "method: mca for categories, famd for numbers and categories, ca for a table of counts. Returns a model_id for "
    "the other tools, fractions of the TOTAL variance, a verdict on whether another sample would give each axis, and "
    "warnings, whose `fix` is arguments to add.",
    FitArguments,
    FitResult,
    run,
)
