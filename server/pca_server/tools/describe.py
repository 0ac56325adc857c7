"""pca_describe: what the axes mean."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.decomposing import deepen
from pca_core.findings import RotationStopped
from pca_core.inference.verdict import Verdict
from pca_core.inference.witnesses import JUDGED_COMPONENTS
from pca_core.interpretation.rotation import Rotation, rotate
from pca_core.interpretation.variables import telling_order
from pca_schemas.describe import DescribeArguments, DescribeResult
from pca_server.analysis import Analysis, check_components, verdict_of
from pca_server.outputs import find_destination
from pca_server.reports.common import PAGE_NUMBERS
from pca_server.reports.describe import Description, describe_result, figures_of
from pca_server.reports.level_means import LevelMeans
from pca_server.reports.misplaced_rows import MisplacedRows
from pca_server.reports.other_columns import OtherColumns, Relating
from pca_server.reports.projection_file import write_projection
from pca_server.reports.rotation import Rotated
from pca_server.reports.row_ranking import RankedRows, RowRanking
from pca_server.reports.row_totals import RowTotals
from pca_server.tables.columns import find_columns, label_heading
from pca_server.tables.writing import TABLE_SUFFIXES, Output, write_table
from pca_server.tools.tool import Tool
from pca_server.wording.warnings import ABOUT_THE_AXES, reminders, word_findings
from pca_server.wording.worded import Setting
from pca_server.workspace import Workspace

_MOST_COMPONENTS = 40
_VARIABLES, _ROWS, _LONGEST_PAGE = 20, 10, 300


def run(arguments: DescribeArguments, workspace: Workspace) -> DescribeResult:
    record = workspace.store.load(arguments.model_id)
    check_components(record.model, arguments.components or [1])
    asked = np.array(arguments.components) - 1 if arguments.components else np.arange(record.model.n_components)
    components = asked[: _MOST_COMPONENTS if arguments.components else JUDGED_COMPONENTS]
    destination = find_destination(workspace, arguments.output_path, arguments.overwrite, (*TABLE_SUFFIXES, ".npz"))
    analysis, verdict = Analysis.of(record, workspace), verdict_of(record, workspace)
    model = analysis.model
    if arguments.rows:
        analysis.require_rows("`rows`")

    variables, named_others = _variables(arguments, analysis, components)
    others = OtherColumns.of(analysis, named_others) if model.has_rows else OtherColumns([], [])
    # A column may follow an axis that was not kept.
    deep = deepen(model, analysis.rows, JUDGED_COMPONENTS) if others and model.solver.converged else model
    tried = np.union1d(np.arange(min(deep.n_components, JUDGED_COMPONENTS)), components)
    score_sd = np.sqrt(deep.explained_variance[: tried[-1] + 1])
    relating = Relating(analysis, others, np.diag(1 / score_sd), score_sd, np.eye(len(score_sd)))
    warnings = reminders(model, verdict, record.warnings, max(arguments.components or [0]) or None, ABOUT_THE_AXES)
    rotated = None
    if arguments.rotation != "none":
        rotation = rotate(model, asked, arguments.rotation)
        to_rotated = rotation.from_scores[:, : len(components)]
        between_axes = rotation.correlations[: len(components), : len(components)]
        rotated = Rotated(rotation, Relating(analysis, others, to_rotated, np.ones(len(components)), between_axes))
        if not rotation.converged:
            warnings += word_findings([RotationStopped()], Setting(model, verdict))

    misplaced = MisplacedRows(analysis, others.categorical, components)
    totals = None if rotated else RowTotals.of(analysis, components)
    means = _level_means(analysis, others, variables, components) if named_others else None
    observers = [each for each in (relating, misplaced, totals, means, rotated and rotated.relating) if each]
    rows, supplementary_rows = RankedRows.none(len(components)), None
    if model.has_rows:
        page = _page(arguments, _LONGEST_PAGE if arguments.rows else _ROWS, len(components))
        ranking = RowRanking(analysis, components, _telling(verdict, components), arguments.rows, page)
        for part, candidates in analysis.map_fitted(lambda part: (part, ranking.candidates(part)), deep):
            ranking.add(candidates)
            for observer in observers:
                observer.observe(part)
        rows, supplementary_rows = ranking.result()
    if destination and destination.suffix == ".npz":
        weights = rotated.rotation.from_scores.T @ model.axes if rotated else model.axes[asked]
        with destination.writing() as path:
            write_projection(model, weights, path)
    elif destination:
        output = _rotated_scores(analysis, asked, rotated.rotation) if rotated else _variable_table(analysis, asked)
        with destination.writing() as path:
            write_table(output, path, destination.suffix)

    page = _page(arguments, _LONGEST_PAGE if arguments.columns else _VARIABLES, len(components))
    description = Description(
        verdict=verdict,
        warnings=warnings,
        axis_notes=record.axis_notes,
        asked=asked,
        components=components,
        tried=tried,
        variables=variables[page.start : page.stop],
        variables_beyond=max(len(variables) - page.stop, 0),
        rows=rows,
        supplementary_rows=supplementary_rows,
        relating=relating,
        means=means,
        misplaced=misplaced,
        totals=totals,
        skipped_columns=others.skipped,
        rotated=rotated,
        saved=destination.path if destination else None,
    )
    return describe_result(arguments, analysis, description)


def _page(arguments: DescribeArguments, default: int, n_components: int) -> range:
    """An entry has at least three figures for each component."""
    length = min(arguments.limit or default, _LONGEST_PAGE, PAGE_NUMBERS // (3 * n_components))
    return range(arguments.offset, arguments.offset + length)


def _telling(verdict: Verdict, components: Array) -> Array:
    """Which components rank the rows: an unstable one only if all are."""
    unstable = np.isin(components + 1, [axis.component for axis in verdict if axis.status == "unstable"])
    return unstable if unstable.all() else ~unstable


def _variables(
    arguments: DescribeArguments, analysis: Analysis, components: Array
) -> tuple[Array, Sequence[int] | None]:
    """The fitted columns to list, in order; and the table's other columns, where the caller named any."""
    model = analysis.model
    if arguments.columns is None:
        return _telling_variables(analysis, components), None
    fitted = analysis.selection.columns[model.columns.source]
    slots: dict[int, list[int]] = {}
    for slot, place in enumerate(fitted.tolist()):
        slots.setdefault(place, []).append(slot)
    unfit = set(analysis.roles.having("text", "date", "address", "unreadable", "empty", "identifier")) - slots.keys()

    def describable(matched: list[int]) -> list[int]:
        return [column for column in matched if column not in unfit]

    are_levels = np.flatnonzero(model.columns.share_factor).tolist() if model.options.has_categories else []
    levels = {model.columns.names[slot]: slot for slot in are_levels}
    places = find_columns(
        analysis.table, [name for name in arguments.columns if name not in levels], "columns", describable
    )
    listed = [levels[name] for name in arguments.columns if name in levels]
    listed += [slot for place in places for slot in slots.get(place, ())]
    others = [place for place in places if place not in slots]
    return np.array(list(dict.fromkeys(listed)), np.intp), others or None


def _telling_variables(analysis: Analysis, components: Array) -> Array:
    model = analysis.model
    if len(model.columns) <= _VARIABLES:
        return np.arange(len(model.columns))
    return telling_order(model.axes[components], analysis.ordering)


def _level_means(analysis: Analysis, others: OtherColumns, named: Array, components: Array) -> LevelMeans | None:
    """Of the numbers that were named beside the categories, or else of the most telling ones."""
    model, unfitted = analysis.model, [column for column in others.numeric if column not in others.categorical]
    variables = named if len(named) or unfitted else _telling_variables(analysis, components)
    if model.options.has_categories:
        variables = variables[model.columns.share_factor[variables] == 0]
    numbers = [*analysis.selection.columns[model.columns.source[variables]].tolist(), *unfitted]
    return LevelMeans(analysis.table, others.categorical, numbers) if numbers and others.categorical else None


def _variable_table(analysis: Analysis, components: Array) -> Output:
    model = analysis.model
    figures = figures_of(analysis, components, np.arange(len(model.columns)))
    names = ["mean", "sd", *(f"{figure}_PC{component + 1}" for figure in figures for component in components)]
    mean = model.columns.centre if analysis.model.has_rows else np.full(len(model.columns), np.nan)
    values = np.column_stack([mean, model.columns.sd, *figures.values()])
    return Output(["variable"], names, len(values), [([pl.Series(list(model.columns.names))], values)])


def _rotated_scores(analysis: Analysis, components: Array, rotation: Rotation) -> Output:
    analysis.require_rows("rotated scores")
    model = analysis.model
    blocks = analysis.map_fitted(
        lambda part: ([analysis.names_in(part.cells)], part.rows.scores @ rotation.from_scores)
    )
    names = [f"RC{number}" for number in range(1, len(components) + 1)]
    return Output([label_heading(analysis.table, analysis.selection.label)], names, model.n_rows, blocks)


TOOL = Tool(
    "pca_describe",
    "Interpret a PCA",
    "What each axis means, and whether groups differ or an outcome follows it: columns that were not fitted are "
    "tested against the axes, and rows that lie among another group (swaps) are named; a p_value is over all the "
    "described axes at once. Gives loadings, contributions and extreme rows, or those you name. With rotation "
    "(oblimin lets factors correlate), `rotation` has the pattern, factor correlations, each scale's alpha and the "
    "groups; figures outside it stay unrotated. Saves the projection as .npz.",
    DescribeArguments,
    DescribeResult,
    run,
)
