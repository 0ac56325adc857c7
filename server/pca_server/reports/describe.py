"""The result of pca_describe."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pca_core.arrays import Array, largest
from pca_core.inference.evidence import Evidence
from pca_core.inference.verdict import Verdict
from pca_core.interpretation.variables import centre_cos2, is_mixed, telling_order, variable_figures, variable_shares
from pca_core.model import Model
from pca_core.phrases import clip
from pca_schemas import describe as schema
from pca_server.analysis import Analysis
from pca_server.reports.common import WARNING_PARTS, shown, verdict_report, warning_reports
from pca_server.reports.level_means import LevelMeans
from pca_server.reports.misplaced_rows import MisplacedRows
from pca_server.reports.other_columns import MOST_LEVELS_LISTED, MOST_NUMBERS_LISTED, Relating
from pca_server.reports.rotation import Rotated, rotation_report
from pca_server.reports.row_ranking import RankedRows
from pca_server.reports.row_totals import RowTotals
from pca_server.reports.trimming import Part, trimmed
from pca_server.wording import omitted
from pca_server.wording.axes import axis_sentence
from pca_server.wording.describe import (
    description_summary,
    misplaced_sentence,
    projection_sentence,
    rotation_summary,
    totals_sentence,
)
from pca_server.wording.links import Relations
from pca_server.wording.steps import step_sentences
from pca_server.wording.telling_rows import Standout
from pca_server.wording.worded import Worded

_MATRIX_COLUMNS, _PAIRS, _LISTED_SHARES = 15, 10, 60
# A default reply: its length, and how much of each list it keeps if it is longer.
_BRIEF, _BRIEF_MATRIX_COLUMNS, _BRIEF_PAIRS, _BRIEF_ROWS, _BRIEF_LEVELS, _BRIEF_SHARES = 6700, 6, 3, 4, 12, 10
# So few levels may each repeat their column's η².
_FEW_LEVELS = 4
# With a rotation, the rotated figures are the subject, and these can be spared.
_UNROTATED = ("variables", "categories", "axes", "supplementary", "rows")
# A priority after all others.
_LAST = 9
# Every list that runs over the described components.
_BY_COMPONENT = (
    "components",
    "axes",
    *(f"variables.{figure}" for figure in ("weight", "loading", "correlation", "cos2", "contribution", "coordinate")),
    "variable_eta2.eta2",
    "row_total_correlation",
    *(f"{within}rows.{figure}" for within in ("", "supplementary_") for figure in ("score", "cos2", "contribution")),
    *(f"{within}categories.{figure}" for within in ("", "rotation.") for figure in ("centroid", "v_test", "eta2")),
    *(f"{within}supplementary.correlation" for within in ("", "rotation.")),
    *(f"rotation.{field}" for field in ("variance", "variance_ratio", "sentences", "scales", "loadings.loading")),
)


@dataclass(frozen=True)
class Description:
    verdict: Verdict
    warnings: Sequence[Worded]
    axis_notes: Sequence[Worded]
    # Numbered from 0: all that were asked for, the first few that are shown, and those searched for links.
    asked: Array
    components: Array
    tried: Array
    # The page of variables, and how many come after it.
    variables: Array
    variables_beyond: int
    rows: RankedRows
    supplementary_rows: RankedRows | None
    relating: Relating
    means: LevelMeans | None
    misplaced: MisplacedRows
    totals: RowTotals | None
    skipped_columns: int
    rotated: Rotated | None
    saved: Path | None


def describe_result(
    arguments: schema.DescribeArguments, analysis: Analysis, found: Description
) -> schema.DescribeResult:
    model, components, offset = analysis.model, found.components, arguments.offset
    supplementary = found.relating.supplementary(components, found.tried)
    levels = found.relating.levels(components, found.means)
    has_correlations = offset == 0 and not model.columns.has_shares
    is_brief = not arguments.model_fields_set & {"columns", "rows", "offset", "limit"}
    correlations = _correlations(analysis, is_brief) if has_correlations else None
    relations = found.relating.relations(components, found.tried)
    rotation, (misplaced, n_misplaced) = None, found.misplaced.result(relations.unlinked)
    if found.rotated:
        page = found.variables if (arguments.columns and len(found.variables)) or offset else None
        rotation = rotation_report(analysis, found.rotated, len(components), page)
    if is_brief:
        levels = _with_eta2_once(levels)
        rotation = rotation and rotation.model_copy(update={"categories": _with_eta2_once(rotation.categories)})
    shares = _variable_shares(model, components) if model.options.has_categories and not offset else []
    aside = found.supplementary_rows
    summary = _summary(
        arguments,
        analysis,
        found,
        rotation,
        relations,
        misplaced_sentence(misplaced, n_misplaced, found.misplaced.sound_columns()),
    )
    if found.saved and found.saved.suffix.lower() == ".npz":
        summary = f"{projection_sentence(len(found.asked), len(model.columns), bool(step_sentences(model)))} {summary}"
    result = schema.DescribeResult(
        model_id=arguments.model_id,
        summary=summary,
        warnings=warning_reports(found.warnings),
        verdict=verdict_report(found.verdict),
        omitted=[],
        components=(components + 1).tolist(),
        axes=[
            schema.Axis(
                component=axis + 1,
                explained_variance_ratio=model.fractions[axis],
                sentence=axis_sentence(model, found.verdict, axis + 1, analysis.ordering),
            )
            for axis in components.tolist()
        ],
        variables=_variables(analysis, components, found.variables),
        variable_eta2=shares[:_LISTED_SHARES] or None,
        misplaced_rows=misplaced or None,
        rows=_rows(found.rows),
        supplementary_rows=aside and _rows(aside),
        supplementary=supplementary[:MOST_NUMBERS_LISTED],
        row_total_correlation=found.totals.correlations() if found.totals else None,
        categories=levels[:MOST_LEVELS_LISTED],
        correlations=correlations,
        rotation=rotation,
        output_path=None if found.saved is None else clip(str(found.saved), 1000),
    )
    weaker_columns = max(len(supplementary) - MOST_NUMBERS_LISTED, 0) + found.skipped_columns
    # What the caller looked up or paged through is cut last.
    rows_priority = 4 if arguments.rows or arguments.limit else 1
    parts = [
        *WARNING_PARTS,
        *([] if rotation else _spare_figures(model)),
        *(Part((name,), _LAST, omitted.UNROTATED, spare=(0, 0)) for name in _UNROTATED if rotation),
        Part(
            ("variables",),
            4,
            None if rotation and is_brief else omitted.variables(offset),
            beyond=found.variables_beyond,
        ),
        Part(
            ("rows",),
            rows_priority,
            None if rotation and is_brief else omitted.described_rows(offset),
            3,
            found.rows.beyond,
            spare=(3, _BRIEF_ROWS),
        ),
        Part(("supplementary_rows",), 2, omitted.SUPPLEMENTARY_ROWS, least=3, beyond=aside.beyond if aside else 0),
        Part(("supplementary_rows.cos2", "supplementary_rows.contribution"), 2, is_whole=True, spare=(2, 0)),
        Part(("correlations.strongest_pairs",), 3, spare=(0, _BRIEF_PAIRS)),
        Part(_BY_COMPONENT, 2, omitted.COMPONENTS, least=10, beyond=len(found.asked) - len(components)),
        Part(("supplementary", "rotation.supplementary"), 1, omitted.SUPPLEMENTARY, least=5, beyond=weaker_columns),
        Part(("categories.means",), 0, omitted.LEVEL_MEANS, least=3, beyond=found.means.beyond if found.means else 0),
        Part(
            ("categories", "rotation.categories"),
            1,
            omitted.LEVELS,
            least=6,
            beyond=max(len(levels) - MOST_LEVELS_LISTED, 0),
            spare=(4, _BRIEF_LEVELS),
        ),
        Part(
            ("correlations",), 3, omitted.CORRELATIONS, beyond=int(has_correlations and not correlations), is_whole=True
        ),
        Part(
            ("variable_eta2",),
            3,
            omitted.WEAKER_VARIABLES,
            least=5,
            beyond=max(len(shares) - _LISTED_SHARES, 0),
            spare=(4, _BRIEF_SHARES),
        ),
        Part(("misplaced_rows",), 3, omitted.MISPLACED_ROWS, least=4, beyond=n_misplaced - len(misplaced)),
        Part(("rotation.scales.items", "rotation.scales.reversed"), 3, least=10),
        Part(("rotation.factor_correlations",), 6, is_whole=True),
        Part(("rotation.loadings",), 5, omitted.ROTATED_LOADINGS),
    ]
    return trimmed(result, parts, brief=_BRIEF if is_brief else None)


def _spare_figures(model: Model) -> list[Part]:
    """Those that follow from the others, in the turns in which they go."""
    if model.columns.has_shares:
        turns = {"weight": 1, "loading": 1, "correlation": 2}
    elif model.columns.sd_power == 1:
        # Standardised, a correlation is the loading.
        turns = {"correlation": 1, "weight": 2, "cos2": 5}
    else:
        turns = {"weight": 1, "cos2": 2, "contribution": 5}
    return [
        Part((f"variables.{figure}",), _LAST, omitted.FIGURES, is_whole=True, spare=(turn, 0))
        for figure, turn in turns.items()
    ]


def _with_eta2_once(levels: Sequence[schema.Category]) -> list[schema.Category]:
    """On the first level of each column."""
    firsts = {level.column: level for level in reversed(levels)}
    return [
        level
        if len(levels) <= _FEW_LEVELS or level is firsts[level.column]
        else level.model_copy(update={"eta2": None})
        for level in levels
    ]


def _summary(
    arguments: schema.DescribeArguments,
    analysis: Analysis,
    found: Description,
    rotation: schema.Rotation | None,
    relations: Relations,
    misplaced: str,
) -> str:
    model, numbers, rows = analysis.model, (found.components + 1).tolist(), found.rows
    if found.rotated and rotation:
        axes = np.arange(len(numbers))
        relations = found.rotated.relating.relations(axes, axes)
        asked = (found.asked + 1).tolist()
        return rotation_summary(model, found.verdict, found.warnings, asked, rotation, relations, misplaced)
    ranked = rows.names if arguments.rows is None and not arguments.offset else []
    telling = [
        Standout(name, number, rows.scores[row, place], rows.contributions[row, place])
        for place, number in enumerate(numbers)
        for row, name in enumerate(ranked)
    ]
    totals = totals_sentence(found.totals.following()) if found.totals else ""
    return description_summary(
        model,
        found.verdict,
        found.warnings,
        analysis.ordering,
        numbers,
        relations,
        telling,
        found.axis_notes,
        misplaced,
        totals,
    )


def _variable_shares(model: Model, components: Array) -> list[schema.VariableShare]:
    """Categories first, since `variables` says as much of a number; of each kind, the strongest first."""
    sources, shares = variable_shares(model, components)
    categories = set(model.columns.source[model.columns.share_factor > 0].tolist())
    order = sorted(telling_order(shares.T, None).tolist(), key=lambda place: sources[place] not in categories)
    return [
        schema.VariableShare(name=clip(model.chain.given_names[sources[place]]), eta2=shares[place].tolist())
        for place in order
    ]


def _variables(analysis: Analysis, components: Array, page: Array) -> list[schema.Variable]:
    model = analysis.model
    figures, columns = figures_of(analysis, components, page), model.columns
    return [
        schema.Variable(
            name=clip(columns.names[column]),
            mean=columns.centre[column] if model.has_rows else None,
            sd=columns.sd[column],
            **{figure: values[row].tolist() for figure, values in figures.items()},
        )
        for row, column in enumerate(page.tolist())
    ]


def figures_of(analysis: Analysis, components: Array, columns: Array) -> dict[str, Array]:
    """Among numbers, a level's cos² is that of its rows' centre, which takes the whole covariance matrix."""
    model = analysis.model
    figures = variable_figures(model, components, columns)
    if is_mixed(model) and (covariance := Evidence(model, analysis.rows).covariance) is not None:
        is_level = model.columns.share_factor[columns] > 0
        figures["cos2"][is_level] = centre_cos2(model, components, columns[is_level], covariance)
    return figures


def _rows(rows: RankedRows) -> list[schema.Row]:
    return [
        schema.Row(
            name=clip(name),
            score=rows.scores[row].tolist(),
            cos2=rows.cos2[row].tolist(),
            contribution=rows.contributions[row].tolist(),
            supplementary=rows.are_supplementary[row] or None,
        )
        for row, name in enumerate(rows.names)
    ]


def _correlations(analysis: Analysis, is_brief: bool) -> schema.Correlations | None:
    matrix, names = Evidence(analysis.model, analysis.rows).correlation, analysis.model.columns.names
    if matrix is None:
        return None
    if len(names) <= (_BRIEF_MATRIX_COLUMNS if is_brief else _MATRIX_COLUMNS):
        return schema.Correlations(columns=shown(names), matrix=matrix.tolist())
    strongest = largest(np.abs(np.triu(matrix, 1)).ravel(), _PAIRS)
    return schema.Correlations(
        strongest_pairs=[
            schema.Pair(columns=shown([names[first], names[second]]), correlation=matrix[first, second])
            for first, second in zip(*np.unravel_index(strongest, matrix.shape), strict=True)
        ]
    )
