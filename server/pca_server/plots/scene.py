"""What a figure draws from: the model, and a bounded set of rows that keeps the extreme ones."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from pca_core.arrays import Array
from pca_core.inference.limits import fitted_limits
from pca_core.inference.verdict import Verdict
from pca_core.interpretation.bands import Ordering, column_ordering
from pca_core.interpretation.extremes import Extremes
from pca_core.lazy import lazy
from pca_core.projection import Projection, reduce_fitted
from pca_core.runtime.rows import sample_positions
from pca_server.analysis import Analysis
from pca_server.plots.axes import Axes
from pca_server.tables.chunk import Chunk
from pca_server.tables.columns import column_numbers, column_text, find_column, level_codes
from pca_server.tables.survey.roles import is_class_code
from pca_server.wording.pictures import sample_sentence
from pca_server.wording.verdict import cautions, rotation_caution

_SAMPLE_ROWS, _FEWEST_SAMPLE_ROWS, _SAMPLE_CELLS = 2000, 500, 10_000_000
_EXTREME_ROWS = 20
_OFFERED_COLOURINGS = 4
OFFERED_COMPONENTS = 5


@dataclass(frozen=True)
class Colouring:
    name: str
    # A number for each point; or its place among `levels`, −1 for none.
    values: Array
    levels: list[str] | None


@dataclass(frozen=True)
class SupplementaryPoints:
    """The rows of `exclude_rows`, or a sample of their `total`."""

    names: list[str]
    scores: Array
    total: int


@dataclass(frozen=True)
class Points:
    names: list[str]
    positions: Array
    scores: Array
    t2: Array
    q: Array
    weights: Array
    # False for the extremes that were added to the sample, which must not bias a group's ellipse.
    sampled: Array
    t2_limit: float | None
    q_limit: float | None
    # The one that was asked for comes first.
    colourings: list[Colouring]
    supplementary: SupplementaryPoints | None


class Scene:
    def __init__(
        self,
        model_id: str,
        axes: Axes,
        verdict: Verdict,
        analysis: Callable[[], Analysis],
        components: Sequence[int],
        color_by: str | None,
        shows_distances: bool,
    ) -> None:
        """The table is opened when it is first needed."""
        self.axes, self.model, self.verdict = axes, axes.model, verdict
        self._model_id, self._open, self._color_by = model_id, cache(analysis), color_by
        self.offered = sorted({*range(1, min(self.model.n_components, OFFERED_COMPONENTS) + 1), *components})
        self._shows_distances = shows_distances

    @lazy
    def ordering(self) -> Ordering | None:
        return column_ordering(self.model)

    @lazy
    def points(self) -> Points:
        analysis = self._open()
        analysis.require_rows("this plot")
        key = (
            "points",
            self._model_id,
            self.axes.rotation and self.axes.rotation.method,
            tuple(self.offered),
            self._color_by,
            self._shows_distances,
        )
        return analysis.rows.remember(
            key, lambda: _gather(analysis, self.axes, self.offered, self._color_by, self._shows_distances)
        )

    def sample_note(self) -> list[str]:
        points = self.points
        if len(points.names) == self.model.n_rows:
            return []
        sampled = int(points.sampled.sum())
        return [sample_sentence(sampled, len(points.names) - sampled, self.model.n_rows)]

    def cautions(self, components: Sequence[int]) -> list[str]:
        if self.axes.rotation and components:
            return list(
                filter(None, [rotation_caution(self.model, self.verdict, range(1, self.model.n_components + 1))])
            )
        return cautions(self.model, self.verdict, components)


def _gather(
    analysis: Analysis, axes: Axes, components: Sequence[int], color_by: str | None, by_distance: bool
) -> Points:
    table, model = analysis.table, analysis.model
    asked = [] if color_by is None else [find_column(table, color_by, "color_by")]
    shape = analysis.rows.shape
    count = int(np.clip(_SAMPLE_CELLS * shape.n_rows // max(shape.stored_cells, 1), _FEWEST_SAMPLE_ROWS, _SAMPLE_ROWS))
    sample = model.chain.over(analysis.rows).sample(count).row_positions()
    positions = (
        sample
        if len(sample) == model.n_rows
        else np.union1d(sample, _extreme_positions(analysis, axes, components, by_distance))
    )
    chunk = table.take(positions)
    projected = analysis.project(chunk, model)
    rows, cells = projected.rows, projected.cells
    unfitted = np.setdiff1d(analysis.roles.describing, analysis.selection.columns).tolist()
    unfitted.sort(key=lambda column: analysis.roles.others.get(column) != "category")
    offered = list(dict.fromkeys(asked + unfitted))[:_OFFERED_COLOURINGS]
    t2_limit, q_limit = fitted_limits(model, analysis.rows, model.n_components)
    return Points(
        analysis.names_in(cells).to_list(),
        cells.row_positions(),
        axes.scores(rows.scores),
        rows.t2,
        rows.q,
        rows.block.row_weights(),
        np.isin(cells.row_positions(), sample),
        t2_limit,
        q_limit or None,
        [_colouring(analysis, cells, column) for column in offered],
        _supplementary(analysis, axes),
    )


def _supplementary(analysis: Analysis, axes: Axes) -> SupplementaryPoints | None:
    if (aside := analysis.supplementary_rows) is None:
        return None
    picks = sample_positions(len(aside.rows.block), _FEWEST_SAMPLE_ROWS)
    return SupplementaryPoints(
        analysis.names_in(aside.cells.take(picks)).to_list(),
        axes.scores(aside.rows.scores[picks]),
        len(aside.rows.block),
    )


def _extreme_positions(analysis: Analysis, axes: Axes, components: Sequence[int], by_distance: bool) -> Array:
    """By T² and Q, or at both ends of each component that may be shown."""
    model, shown = analysis.model, np.array(components) - 1

    def work(parts: Iterable[Projection]) -> Extremes:
        extremes = Extremes(2 * _EXTREME_ROWS, 2) if by_distance else Extremes(_EXTREME_ROWS, len(shown))
        for rows in parts:
            sizes = np.column_stack([rows.t2, rows.q]) if by_distance else np.abs(axes.scores(rows.scores)[:, shown])
            extremes.observe(sizes, rows.block.row_positions())
        return extremes

    return reduce_fitted(model, analysis.rows, work, Extremes.merge).positions.ravel()


def _colouring(analysis: Analysis, cells: Chunk, column: int) -> Colouring:
    table = analysis.table
    is_category = table.is_text[column] or analysis.roles.others.get(column) == "category"
    if not is_category and not is_class_code(column_text(table, cells, column)):
        return Colouring(table.names[column], column_numbers(table, cells, column).astype(np.float64), None)
    return Colouring(table.names[column], *level_codes(column_text(table, cells, column)))
