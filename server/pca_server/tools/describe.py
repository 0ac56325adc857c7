"""pca_describe: what the axes mean."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.checks.fit_notices import repeated_notices
from pca_core.interpretation.rotation import Rotation, varimax
from pca_core.interpretation.variables import telling_order, variable_figures
from pca_core.notices import Notice
from pca_schemas.describe import DescribeArguments, DescribeResult
from pca_server.analysis import Analysis, check_components
from pca_server.outputs import find_destination
from pca_server.reports.describe import Description, describe_result
from pca_server.reports.row_survey import RowSurvey, survey_rows
from pca_server.tables.roles import label_heading
from pca_server.tables.selection import find_column
from pca_server.tables.writing import TABLE_SUFFIXES, Output, write_table
from pca_server.tools.tool import Tool
from pca_server.workspace import Workspace

_DEFAULT_COMPONENTS, _MOST_COMPONENTS = 10, 40
_VARIABLES, _ROWS, _LONGEST_PAGE = 20, 10, 300


def run(arguments: DescribeArguments, workspace: Workspace) -> DescribeResult:
    record = workspace.store.load(arguments.model_id)
    model = record.model
    asked = arguments.components or range(1, model.n_components + 1)
    check_components(model, asked)
    chosen = np.array(asked) - 1
    components = chosen[: _MOST_COMPONENTS if arguments.components else _DEFAULT_COMPONENTS]
    destination = find_destination(workspace, arguments.output_path, arguments.overwrite, TABLE_SUFFIXES)
    analysis = Analysis.of(record, workspace)
    if arguments.rows:
        analysis.require_rows("`rows`")

    variables, others = _variables(arguments, analysis, components)
    row_limit = min(arguments.limit or (_LONGEST_PAGE if arguments.rows else _ROWS), _LONGEST_PAGE)
    survey = RowSurvey.empty(len(components))
    if analysis.model.has_rows:
        survey = survey_rows(
            analysis,
            components,
            arguments.rows,
            range(arguments.offset, arguments.offset + row_limit),
            others,
        )
    rotation = varimax(model, chosen) if arguments.rotation == "varimax" else None
    notices = repeated_notices(model, max(asked) if arguments.components else None, analysis.real_components)
    if rotation and not rotation.converged:
        notices.append(
            Notice(
                "not_converged",
                "warning",
                "The varimax rotation had not settled, so its loadings are approximate. Rotate fewer components.",
            )
        )
    if destination:
        output = _rotated_scores(analysis, chosen, rotation) if rotation else _variable_table(analysis, chosen)
        with destination.writing() as path:
            write_table(output, path, destination.suffix)

    limit = min(arguments.limit or (_LONGEST_PAGE if arguments.columns else _VARIABLES), _LONGEST_PAGE)
    description = Description(
        components,
        len(chosen),
        variables,
        limit,
        survey,
        rotation,
        notices,
        destination.path if destination else None,
        ranked=arguments.rows is None and not arguments.offset,
    )
    return describe_result(arguments, analysis, description)


def _variables(
    arguments: DescribeArguments, analysis: Analysis, components: Array
) -> tuple[Array, Sequence[int] | None]:
    """The fitted columns to list, in order; and the table's other columns, where the caller named any."""
    model = analysis.model
    if arguments.columns is None:
        if len(model.fitted) <= _VARIABLES:
            return np.arange(len(model.fitted)), None
        return telling_order(model.axes[components], analysis.ordering), None
    fitted = analysis.selection.columns[model.pipeline.cleaning.columns[model.fitted]]
    slots = {place: slot for slot, place in enumerate(fitted.tolist())}
    places = list(dict.fromkeys(find_column(analysis.table, name, "columns") for name in arguments.columns))
    others = [place for place in places if place not in slots]
    return np.array([slots[place] for place in places if place in slots], np.intp), others or None


def _variable_table(analysis: Analysis, components: Array) -> Output:
    model = analysis.model
    figures = variable_figures(model, components, np.arange(len(model.fitted)))
    names = ["mean", "sd", *(f"{figure}_PC{component + 1}" for figure in figures for component in components)]
    mean = model.centre if analysis.model.has_rows else np.full(len(model.fitted), np.nan)
    values = np.column_stack([mean, model.sd[model.fitted], *figures.values()])
    return Output("variable", names, len(values), [(pl.Series(list(model.fitted_names)), values)])


def _rotated_scores(analysis: Analysis, components: Array, rotation: Rotation) -> Output:
    analysis.require_rows("rotated scores")
    model = analysis.model
    turn = rotation.matrix / np.sqrt(model.explained_variance[components])[:, None]
    blocks = analysis.map_fitted(lambda part: (analysis.names_in(part.cells), part.rows.scores[:, components] @ turn))
    names = [f"RC{number}" for number in range(1, len(components) + 1)]
    return Output(label_heading(analysis.table, analysis.selection.label), names, model.n_rows, blocks)


TOOL = Tool(
    "pca_describe",
    "Interpret a PCA",
    "Says what each axis means, or that it is only chance: a sentence for each, the variables' loadings, correlations "
    "and contributions, and the most extreme rows. Also relates the columns that were not fitted to the axes, so use "
    "it to ask whether groups differ (v_test beyond 2) or what an outcome follows. Can look up named rows and "
    "columns, and rotate with varimax.",
    DescribeArguments,
    DescribeResult,
    run,
)
