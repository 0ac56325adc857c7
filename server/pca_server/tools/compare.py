"""pca_compare: whether two fits have the same structure, and what moved."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, largest, pick, ratio
from pca_core.errors import PcaError
from pca_core.findings import Code
from pca_core.inference.comparison import (
    Difference,
    Match,
    Rows,
    SameRows,
    compare_samples,
    match_axes,
    pairing_of,
    subspace_angle,
)
from pca_core.inference.evidence import Evidence
from pca_core.inference.moved_means import moved_means
from pca_core.inference.verdict import FEWEST_ROWS
from pca_core.inference.witnesses import JUDGED_COMPONENTS
from pca_core.interpretation.links import LEVEL
from pca_core.model import Model
from pca_core.phrases import clip, quoted
from pca_core.projection import Projection
from pca_core.runtime.rows import sample_positions
from pca_core.runtime.supervision import claim
from pca_core.steps.counts import row_totals
from pca_schemas.compare import CompareArguments, CompareResult, MeanShift, MovedColumn, Pair
from pca_server.analysis import Analysis, verdict_of
from pca_server.reports.common import WARNING_PARTS, shown, warning_reports
from pca_server.reports.trimming import Part, trimmed
from pca_server.store.record import Record
from pca_server.tables.cells.names import NameIndex
from pca_server.tools.tool import Tool
from pca_server.wording import omitted
from pca_server.wording.compare import Comparison, Obstacle, comparison_summary
from pca_server.wording.warnings import repeated
from pca_server.workspace import Workspace

# The test uses up to this many rows of each table, and of a wide one the columns that weigh most.
_TESTED_ROWS, _TESTED_COLUMNS = 4000, 1000
_LISTED_COLUMNS = _LISTED_ROWS = 20
# One column that changes turns the axes, and so moves all the others a little. Those are not listed.
_AMONG_THE_FURTHEST = 0.6
# Beyond this share of the smaller table, rows in common would hide any difference from the test.
_MOSTLY_SHARED = 0.5


@dataclass(frozen=True)
class _Side:
    record: Record
    # The places of the shared columns among its own.
    shared: Array

    @property
    def model(self) -> Model:
        return self.record.model

    def correlations(self, components: Array) -> Array:
        """Those components × the shared columns."""
        return ratio(self.model.loadings[np.ix_(components, self.shared)], self.model.columns.spread[self.shared])


def run(arguments: CompareArguments, workspace: Workspace) -> CompareResult:
    sides = _sides([workspace.store.load(model_id) for model_id in arguments.model_ids])
    models, n_shared = [side.model for side in sides], len(sides[0].shared)
    count = min(*(model.n_components for model in models), JUDGED_COMPONENTS, n_shared)
    axes = [side.model.axes[:count, side.shared] for side in sides]
    matches = match_axes(*axes)
    tested = _tested(sides, count, workspace)
    differs = tested.p_value <= LEVEL if isinstance(tested, Difference) else None
    moved = _moved_columns(sides, matches, tested) if isinstance(tested, Difference) and differs else []

    same_rows = tested.same_rows if isinstance(tested, Difference) else None
    means = tested.means if isinstance(tested, Difference) else None
    listed_means = [
        MeanShift(name=clip(each.name), means=list(each.means), shift=each.shift if np.isfinite(each.shift) else None)
        for each in (means or [])[:_LISTED_COLUMNS]
    ]
    verdicts = [verdict_of(side.record, workspace) for side in sides]
    also: tuple[Code, ...] = ("scale_dominance", "dependent_rows", "size_effect")
    warnings = [each for side in sides for each in repeated(side.record.warnings, also)]
    names = [side.record.heading.name for side in sides]
    found = Comparison(models, names, verdicts, n_shared, matches, tested, differs, [column.name for column in moved])
    result = CompareResult(
        model_ids=arguments.model_ids,
        summary=comparison_summary(found, warnings),
        warnings=warning_reports(warnings),
        omitted=[],
        differs=differs,
        p_value=tested.p_value if isinstance(tested, Difference) else None,
        n_shared_columns=n_shared,
        components=[
            Pair(
                component=match.first,
                match=match.second,
                angle=match.angle,
                congruence=abs(match.congruence),
                reversed=match.congruence < 0 or None,
                explained_variance_ratio=[models[0].fractions[match.first - 1], models[1].fractions[match.second - 1]],
            )
            for match in matches
        ],
        subspace_angle=subspace_angle(*axes),
        moved_columns=moved[:_LISTED_COLUMNS],
        moved_means=None if means is None else listed_means,
        row_agreement=same_rows.agreement if same_rows else None,
        regrouped_rows=shown(same_rows.regrouped[:_LISTED_ROWS]) if same_rows and same_rows.n_groups else None,
        moved_rows=shown(same_rows.moved) if same_rows else None,
    )
    beyond = max(len(moved) - _LISTED_COLUMNS, 0)
    parts = [
        Part(("moved_columns",), 1, omitted.COMPARED_COLUMNS, 3, beyond),
        Part(("moved_means",), 1, omitted.COMPARED_MEANS, 3, len(means or []) - len(listed_means)),
    ]
    return trimmed(result, [*WARNING_PARTS, *parts])


def _sides(records: Sequence[Record]) -> list[_Side]:
    first, second = (record.model for record in records)
    if first.options.method != second.options.method:
        raise PcaError(
            "invalid_argument",
            f"One model is a {first.options.method} and the other a {second.options.method}. Fit both by one method.",
        )
    index = NameIndex(second.columns.names)
    places = {
        other: own
        for own, name in reversed(list(enumerate(first.columns.names)))
        if (other := index.find(name)) is not None
    }
    if len(places) < 2:
        raise PcaError(
            "column_mismatch",
            f"The models share fewer than 2 columns: one has {quoted(first.columns.names)}, and the other "
            f"{quoted(second.columns.names)}. Fit both on the same columns.",
        )
    shared = np.array(sorted((own, other) for other, own in places.items()))
    return [_Side(record, own) for record, own in zip(records, shared.T, strict=True)]


def _tested(sides: Sequence[_Side], count: int, workspace: Workspace) -> Difference | Obstacle:
    models = [side.model for side in sides]
    if any(model.is_trending for model in models):
        return "trending"
    if not all(model.effective_rows for model in models):
        return "no sample size"
    if min(model.n_rows / model.inflation for model in models) < FEWEST_ROWS:
        return "too few rows"
    analyses = [analysis for side in sides if (analysis := Analysis.if_readable(side.record, workspace))]
    if len(analyses) < len(sides):
        return "no rows"
    weighing = sum(np.square(side.model.axes[:count, side.shared]).sum(axis=0) for side in sides)
    columns = np.sort(largest(np.asarray(weighing), _TESTED_COLUMNS))
    claim(200 * _TESTED_ROWS * max(len(columns), _TESTED_COLUMNS // 2), "Comparing the two tables")
    (first, own_names), (second, other_names) = (
        _rows(analysis, side.shared[columns]) for analysis, side in zip(analyses, sides, strict=True)
    )
    # The same stores in two years are no two samples, and show a change with far fewer rows.
    are_paired = bool(own_names) and len(set(own_names)) == len(own_names) and sorted(own_names) == sorted(other_names)
    if not are_paired and _share_rows(analyses):
        return "shared rows"
    if are_paired:
        order = np.argsort(other_names)[np.argsort(np.argsort(own_names))]
        second = Rows(second.values[order], second.weights[order])
    sd_power = 0 if models[0].columns.has_shares else min(model.columns.sd_power for model in models)
    inflation = max(analysis.model.inflation for analysis in analyses)
    found = compare_samples([first, second], count, sd_power, inflation, are_paired)
    has_moved, changes = np.zeros(len(sides[0].shared), bool), np.zeros(len(sides[0].shared))
    has_moved[columns], changes[columns] = found.has_moved, found.changes
    same_rows, pairing = None, np.zeros(len(changes))
    if are_paired:
        axes = [side.model.axes[:count, side.shared[columns]] for side in sides]
        names = pick(models[0].columns.names, sides[0].shared[columns])
        same_rows, pairing[columns] = SameRows.of([first, second], own_names, names, axes), pairing_of(first, second)
    means = None
    if _have_like_means(sides):
        means = moved_means([analysis.model for analysis in analyses], [side.shared for side in sides], pairing)
    return Difference(found.p_value, has_moved, changes, same_rows, means)


def _have_like_means(sides: Sequence[_Side]) -> bool:
    """A step on whole rows, such as clr, gives other values where the rows hold other columns."""
    first, second = (side.model for side in sides)
    if not (first.has_rows and second.has_rows) or first.counts:
        return False
    if (first.options.preprocess, set(first.options.log_columns)) != (
        second.options.preprocess,
        set(second.options.log_columns),
    ):
        return False
    return first.options.preprocess == "none" or len(first.columns) == len(second.columns) == len(sides[0].shared)


def _share_rows(analyses: Sequence[Analysis]) -> bool:
    """As when one fit is the other without its outliers. A row is known by its name and its values."""
    if not all(analysis.model.has_rows for analysis in analyses):
        return False
    blocks = [analysis.rows.sample(_TESTED_ROWS) for analysis in analyses]
    first, second = (
        set(zip(analysis.names_at(block.row_positions()), row_totals(block.values).tolist(), strict=True))
        for analysis, block in zip(analyses, blocks, strict=True)
    )
    return len(first & second) > _MOSTLY_SHARED * min(len(first), len(second))


def _rows(analysis: Analysis, columns: Array) -> tuple[Rows, list[str]]:
    """And their names, if they have any and are all there."""
    model = analysis.model
    if not model.has_rows:
        sample = Evidence(model, analysis.rows).sample
        assert sample is not None
        picks = sample_positions(len(sample.values), _TESTED_ROWS)
        return Rows(sample.values[np.ix_(picks, columns)], sample.weights[picks]), []
    block = model.chain.over(analysis.rows).sample(_TESTED_ROWS)
    parts = block.split(max(2**20 // len(model.columns), 1))
    values = np.vstack([Projection(model, part, 1).centred[:, columns] for part in parts]) / model.total_variance**0.5
    weights = block.row_weights() / block.row_weights().mean()
    is_named = analysis.selection.label is not None and len(block) == model.n_rows
    names = analysis.names_at(block.row_positions()) if is_named else []
    return Rows(values - weights @ values / len(values), weights), names


def _moved_columns(sides: Sequence[_Side], matches: Sequence[Match], tested: Difference) -> list[MovedColumn]:
    before = sides[0].correlations(np.array([match.first - 1 for match in matches]))
    after = sides[1].correlations(np.array([match.second - 1 for match in matches]))
    after *= np.array([-1 if match.congruence < 0 else 1 for match in matches])[:, None]
    changes = tested.changes
    is_listed = (tested.has_moved & (changes >= _AMONG_THE_FURTHEST * changes.max())) | (changes == changes.max())
    places = np.flatnonzero(is_listed)[largest(changes[is_listed], len(changes))]
    return [
        MovedColumn(
            name=clip(name), change=changes[place], correlations=[before[:, place].tolist(), after[:, place].tolist()]
        )
        for name, place in zip(pick(sides[0].model.columns.names, sides[0].shared[places]), places, strict=True)
    ]


TOOL = Tool(
    "pca_compare",
    "Compare two PCAs",
    "All that changed between two models, such as two years or groups fitted with `where`: whether the axes differ "
    "beyond what sampling explains, which columns moved, and which means. For the same rows it also says which moved "
    "and how, and whether any changed cluster.",
    CompareArguments,
    CompareResult,
    run,
    read_only=True,
)
