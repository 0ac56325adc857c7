"""The result of pca_describe."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pca_core.arrays import Array, largest
from pca_core.interpretation.rotation import Rotation
from pca_core.interpretation.variables import poles, variable_figures
from pca_core.notices import Notice
from pca_core.phrases import clip, component_names, listing, percent
from pca_schemas import describe as schema
from pca_server.analysis import Analysis
from pca_server.reports.budget import page_note, share, shown, warning_reports, within_budget
from pca_server.reports.row_survey import FOLLOWED_COMPONENTS, RowSurvey
from pca_server.reports.sentences import axis_sentence, gravest_warning, summary_of

_MATRIX_COLUMNS, _PAIRS, _SUPPLEMENTARY, _LEVELS = 15, 10, 20, 30


@dataclass(frozen=True)
class Description:
    # Numbered from 0.
    components: Array
    n_asked: int
    variables: Array
    variable_limit: int
    survey: RowSurvey
    rotation: Rotation | None
    notices: list[Notice]
    saved: Path | None
    # Whether the rows are the most telling ones from the first on.
    ranked: bool


def describe_result(
    arguments: schema.DescribeArguments, analysis: Analysis, found: Description
) -> schema.DescribeResult:
    model, survey, offset = analysis.model, found.survey, arguments.offset
    real = analysis.real_components
    sentences = [axis_sentence(model, int(j) + 1, analysis.ordering, real) for j in found.components]
    ranked = sorted(survey.supplementary.items(), key=lambda item: -np.abs(item[1][:FOLLOWED_COMPONENTS]).max())
    levels = _levels(survey, found.components)
    summary = _summary(found, sentences, real, model.n_rows, levels)

    def build(detail: float) -> schema.DescribeResult:
        # Long lists of components are cut before the pages of variables and rows are.
        width = share(len(found.components), detail**0.5, 10 if detail > 0.05 else 2)
        components = found.components[:width]
        page = found.variables[offset : offset + share(min(found.variable_limit, len(found.variables)), detail**0.6, 1)]
        names, figures = (
            shown((model.fitted_names[column] for column in page), detail),
            variable_figures(model, components, page),
        )
        height = share(len(survey.names), detail**0.6 if arguments.rows or arguments.limit else detail, 1)
        supplementary, categories = (
            ranked[: share(_SUPPLEMENTARY, detail, 1)],
            levels[: share(_LEVELS, detail, 2)],
        )
        correlations = _correlations(analysis, detail) if offset == 0 else None

        omitted = page_note("variables", offset, len(page), len(found.variables), "pca_describe")
        omitted += page_note("rows", offset, height, survey.n_matching, "pca_describe")
        if width < found.n_asked:
            omitted.append(f"{found.n_asked - width:,} more components: call pca_describe with `components`.")
        if hidden := len(ranked) - len(supplementary) + len(levels) - len(categories) + survey.skipped:
            omitted.append(
                f"{hidden:,} weaker supplementary columns and category levels: call pca_describe with `columns`."
            )
        if correlations is None and offset == 0:
            omitted.append("correlations: the table has too many columns. Fit fewer to get them.")
        return schema.DescribeResult(
            model_id=arguments.model_id,
            summary=summary_of(summary, detail),
            warnings=warning_reports(found.notices, detail),
            omitted=omitted,
            components=(components + 1).tolist(),
            axes=[
                schema.Axis(
                    component=j + 1,
                    explained_variance_ratio=model.explained_variance_ratio[j],
                    sentence=clip(sentence, share(600, detail, 150)),
                )
                for j, sentence in zip(components.tolist(), sentences, strict=False)
            ],
            variables=[
                schema.Variable(
                    name=name,
                    mean=model.centre[column] if analysis.model.has_rows else None,
                    sd=model.sd[model.fitted[column]],
                    **{figure: values[row].tolist() for figure, values in figures.items()},
                )
                for row, (name, column) in enumerate(zip(names, page, strict=True))
            ],
            rows=[
                schema.Row(
                    name=name,
                    score=survey.scores[row, :width].tolist(),
                    cos2=survey.cos2[row, :width].tolist(),
                    contribution=survey.contributions[row, :width].tolist(),
                )
                for row, name in enumerate(shown(survey.names[:height], detail))
            ],
            supplementary=[
                _supplementary(shown([name], detail)[0], values, components) for name, values in supplementary
            ],
            categories=[
                level.model_copy(update={name: getattr(level, name)[:width] for name in ("centroid", "v_test", "eta2")})
                for level in categories
            ],
            correlations=correlations,
            rotation=_rotation(analysis, found.rotation, page, width, detail) if found.rotation else None,
            output_path=None if found.saved is None else clip(str(found.saved), 1000),
        )

    return within_budget(build)


def _supplementary(name: str, correlations: Array, components: Array) -> schema.Supplementary:
    best = int(np.abs(correlations[:FOLLOWED_COMPONENTS]).argmax())
    return schema.Supplementary(
        name=name,
        correlation=correlations[components].tolist(),
        best_component=best + 1,
        best_correlation=correlations[best],
    )


def _levels(survey: RowSurvey, components: Array) -> list[schema.Category]:
    """In the columns' order where all can be shown, else those that stand furthest apart first."""
    levels = [
        schema.Category(
            column=clip(column),
            level=clip(level.name),
            count=level.count,
            centroid=level.centroid[components].tolist(),
            v_test=level.v_test[components].tolist(),
            eta2=eta2,
        )
        for column, tally in survey.categories.items()
        for eta2 in [tally.eta2()[components].tolist()]
        for level in tally.levels()
    ]
    return levels if len(levels) <= _LEVELS / 3 else sorted(levels, key=lambda level: -max(map(abs, level.v_test)))


def _correlations(analysis: Analysis, detail: float) -> schema.Correlations | None:
    matrix, names = analysis.evidence.correlation, analysis.model.fitted_names
    if matrix is None:
        return None
    if len(names) <= _MATRIX_COLUMNS and detail > 0.1:
        return schema.Correlations(columns=shown(names, detail), matrix=matrix.tolist())
    strongest = largest(np.abs(np.triu(matrix, 1)).ravel(), min(share(_PAIRS, detail, 1), len(names) - 1))
    return schema.Correlations(
        strongest_pairs=[
            schema.Pair(columns=shown([names[first], names[second]], detail), correlation=matrix[first, second])
            for first, second in zip(*np.unravel_index(strongest, matrix.shape), strict=True)
        ]
    )


def _rotation(analysis: Analysis, rotation: Rotation, page: Array, width: int, detail: float) -> schema.Rotation:
    model = analysis.model
    fractions = np.minimum(rotation.variance / model.total_variance, 1)[:width]
    return schema.Rotation(
        method="varimax",
        variance=rotation.variance[:width].tolist(),
        variance_ratio=fractions.tolist(),
        sentences=[
            clip(
                poles(loadings, model.fitted_names, analysis.ordering, 3).sentence(f"RC{number} ({percent(fraction)})"),
                share(600, detail, 150),
            )
            for number, (loadings, fraction) in enumerate(zip(rotation.loadings, fractions, strict=False), 1)
        ],
        loadings=[
            schema.RotatedVariable(
                name=shown([model.fitted_names[column]], detail)[0],
                loading=rotation.loadings[:width, column].tolist(),
            )
            for column in page
        ],
    )


def _summary(
    found: Description, sentences: list[str], real: int | None, n_rows: int, levels: list[schema.Category]
) -> list[str]:
    numbers = (found.components + 1).tolist()
    readable = [
        place for place, number in enumerate(numbers) if real is None or number <= real or (n_rows < 20 and place == 0)
    ]
    summary = gravest_warning(notice for notice in found.notices if notice.code == "not_converged")
    summary += [sentences[place] for place in readable[:3]]
    if readable and found.ranked and found.survey.names and (held := found.survey.contributions[0, readable[0]]) > 0.3:
        side = "positive" if found.survey.scores[0, readable[0]] > 0 else "negative"
        summary.append(
            f"'{clip(found.survey.names[0])}' stands out most: at the {side} end, it makes {percent(held)} of "
            f"PC{numbers[readable[0]]}."
        )
    if chance := [number for place, number in enumerate(numbers) if place not in readable]:
        advice = (
            f"with only {n_rows} rows: at most a description of these"
            if n_rows < 20
            else "and should not be interpreted"
        )
        summary.append(f"{component_names(chance)} cannot be told from chance {advice}.")
    for column in list(dict.fromkeys(level.column for level in levels))[:2] if readable else []:
        own = [level for level in levels if level.column == column]
        # With many levels, some pass 2 by chance.
        bar = 2 if len(own) <= 4 else 3
        apart = [place for place in readable if max(abs(level.v_test[place]) for level in own) > bar]
        shares = listing([f"{percent(own[0].eta2[place])} of PC{numbers[place]}" for place in apart], 3)
        level, place = max(
            ((level, place) for level in own for place in readable), key=lambda pair: abs(pair[0].v_test[pair[1]])
        )
        verdict = (
            f"differ, accounting for {shares}"
            if apart
            else f"do not differ clearly on {component_names([numbers[place] for place in readable])}"
        )
        summary.append(
            f"The levels of '{column}' {verdict} (furthest: '{level.level}' on PC{numbers[place]}, v-test "
            f"{level.v_test[place]:.1f})."
        )
    return summary
