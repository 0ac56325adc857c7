"""A model and its table, with each thing that a chart may need gathered when it is first asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array
from pca_core.inference.outliers import OutlierWatch, watch_fitted_rows
from pca_core.inference.retention import Retention, retention
from pca_core.inference.verdict import Verdict
from pca_core.interpretation.bands import Ordering, column_ordering
from pca_core.lazy import lazy
from pca_core.model import Model
from pca_core.runtime.rows import sample_positions
from pca_core.runtime.supervision import claim
from pca_schemas.describe import Category, Supplementary
from pca_server.analysis import Analysis, Projected
from pca_server.plots.gather.axes import Axes
from pca_server.plots.gather.census import Census
from pca_server.plots.gather.paints import Paint, offered_paints
from pca_server.plots.gather.points import Colouring, Points, blamed_columns, check_labelled
from pca_server.plots.gather.trace import Control, Run, Times
from pca_server.store.record import Record
from pca_server.wording.pictures import sample_sentence
from pca_server.wording.verdict import cautions, rotation_caution
from pca_server.workspace import Workspace

_ALL_ROWS, _SAMPLE_ROWS, _FEWEST_SAMPLE_ROWS, _SAMPLE_CELLS = 3000, 2000, 500, 10_000_000
_WORST_ROWS = 40
# Of a page's other colourings, small groups get dots until this many have been added.
_MOST_ADDED = 1000
# A saved page can find any of this many rows, at some 60 bytes each.
MOST_FINDABLE = 100_000
_BARS = 40
# Shuffling a sample of the rows shows chance for all of them only where they far outnumber the columns.
_ROWS_TO_A_COLUMN = 20


@dataclass(frozen=True)
class Advice:
    retention: Retention
    # Of the total variance: as many as are known, and what chance would give them.
    fractions: Array
    chance: Array | None


@dataclass(frozen=True)
class Scene:
    record: Record
    workspace: Workspace
    axes: Axes
    verdict: Verdict
    # Of the axes that may be shown.
    numbers: Sequence[int]
    # The one that was asked for.
    paint: Paint | None = None
    label_rows: Sequence[str] | None = None
    control: Control | None = None
    shows_outliers: bool = False
    # A page offers other colourings, and says why a row is an outlier. A saved one also finds undrawn rows.
    is_page: bool = False
    is_saved: bool = False

    @property
    def model(self) -> Model:
        return self.axes.model

    @lazy
    def ordering(self) -> Ordering | None:
        return column_ordering(self.model)

    @lazy
    def readable(self) -> Analysis | None:
        return Analysis.if_readable(self.record, self.workspace)

    @lazy
    def analysis(self) -> Analysis:
        """For a chart that needs the rows."""
        analysis = self.readable or Analysis.of(self.record, self.workspace)
        analysis.require_rows("this plot")
        return analysis

    def slots(self, plane: Sequence[int]) -> Array:
        """Where the census has these axes."""
        return np.array([self.numbers.index(number) for number in plane])

    def cautions(self, components: Sequence[int]) -> list[str]:
        if self.axes.rotation and components:
            return [rotation_caution(self.model, self.verdict, range(1, self.model.n_components + 1))]
        return cautions(self.model, self.verdict, components)

    @lazy
    def advice(self) -> Advice | None:
        """As pca_diagnose gives it."""
        analysis = self.readable
        if analysis is None or not self.model.solver.converged:
            return None

        def find() -> Advice:
            evidence = analysis.evidence()
            advice, sample = retention(evidence), evidence.sample
            n_rows, width = sample.values.shape if sample else (0, 0)
            is_alike = width == len(self.model.columns) and n_rows >= min(self.model.n_rows, _ROWS_TO_A_COLUMN * width)
            return Advice(advice, evidence.spectrum / self.model.total_variance, advice.chance if is_alike else None)

        return analysis.rows.remember(("advice", self.record.heading.model_id), find)

    @lazy
    def census(self) -> Census:
        return Census(self.analysis, self.axes, self.numbers, self._paints)

    @lazy
    def supplementary_numbers(self) -> list[Supplementary]:
        every = np.arange(len(self.numbers))
        return self.census.relating.supplementary(every, every) if self._has_other_columns else []

    @lazy
    def supplementary_levels(self) -> list[Category]:
        return self.census.relating.levels(np.arange(len(self.numbers))) if self._has_other_columns else []

    @lazy
    def watch(self) -> OutlierWatch:
        return watch_fitted_rows(self.analysis.model, self.analysis.rows, _WORST_ROWS)

    @lazy
    def points(self) -> Points:
        return Points.of(self.analysis, self.axes, [self._dots])

    @lazy
    def excess(self) -> Array:
        """How many times its limit each dot is."""
        return self.watch.excess(self._dots.rows)

    @lazy
    def blamed(self) -> list[str]:
        return blamed_columns(self.watch, self._dots.rows, self.ordering) if self.is_page else []

    @lazy
    def colourings(self) -> list[Colouring]:
        """The one that was asked for comes first."""
        return [Colouring.of(paint, place, self.census, self._dots) for place, paint in enumerate(self._paints)]

    @lazy
    def is_sampled(self) -> Array:
        """Which dots are there by chance, and not for being extreme or of a small group."""
        return np.isin(self.points.positions, self._sample)

    @lazy
    def supplementary_points(self) -> Points | None:
        """Those of exclude_rows that are drawn."""
        if (aside := self.analysis.supplementary_rows) is None:
            return None
        points = Points.of(self.analysis, self.axes, [aside])
        asked = np.flatnonzero(np.isin(points.positions, self.labelled[1]))
        return points.take(np.union1d(sample_positions(len(points), _FEWEST_SAMPLE_ROWS), asked))

    @lazy
    def undrawn(self) -> Points | None:
        if not (self.is_findable and len(self.points) < self.model.n_rows):
            return None
        points = Points.of(self.analysis, self.axes, list(self.analysis.map_fitted(lambda part: part)))
        return points.take(np.flatnonzero(~np.isin(points.positions, self.points.positions)))

    @lazy
    def labelled(self) -> tuple[Array, Array]:
        """The positions that label_rows names: among the table's rows, and among its supplementary ones."""
        analysis, table = self.analysis, self.analysis.table
        if not self.label_rows:
            return np.empty(0, np.intp), np.empty(0, np.intp)
        ranks = analysis.find_rows(self.label_rows, "label_rows")
        is_shown = np.arange(len(ranks)) >= table.n_rows
        for positions in analysis.map_fitted(lambda part: part.rows.block.row_positions()):
            is_shown[positions] = True
        check_labelled(ranks, is_shown, self.label_rows)
        is_labelled = (ranks >= 0) & is_shown
        return np.flatnonzero(is_labelled[: table.n_rows]), np.flatnonzero(is_labelled[table.n_rows :])

    @lazy
    def run(self) -> Run:
        """The scores on `numbers` against time."""
        analysis, places = self.analysis, np.array(self.numbers) - 1
        claim(self.model.n_rows * (16 * len(places) + 80), "Drawing this many rows in order", "Use kind='scores'")

        def work(part: Projected) -> tuple[Array, Array, Array]:
            scores = self.axes.scores(part.rows.scores)[:, places]
            return part.rows.block.row_positions(), part.cells.row_origins(), scores

        positions, origins, scores = map(np.concatenate, zip(*analysis.map_fitted(work), strict=True))
        times = Times.of(analysis.table, analysis.roles, analysis.selection.columns, positions, origins)
        return Run(times, positions, scores, analysis.names_at, self.labelled[0], self.is_findable)

    @lazy
    def histograms(self) -> list[tuple[Array, Array]]:
        """For each of `numbers`, the heights and the edges of its bars."""
        census, count = self.census, min(round(self.model.n_rows**0.5) + 2, _BARS)
        ends = zip(-census.lowest.values[0], census.highest.values[0], strict=True)
        edges = [np.linspace(low, high, count + 1) for low, high in ends]

        def work(part: Projected) -> Array:
            scores, weights = census.scores_of(part).T, part.rows.block.row_weights()
            pairs = zip(scores, edges, strict=True)
            return np.array([np.histogram(own.clip(at[0], at[-1]), at, weights=weights)[0] for own, at in pairs])

        return list(zip(np.sum(list(self.analysis.map_fitted(work)), axis=0), edges, strict=True))

    def sample_note(self) -> str:
        sampled = int(self.is_sampled.sum())
        return sample_sentence(sampled, len(self.points) - sampled, self.model.n_rows)

    @property
    def is_findable(self) -> bool:
        return self.is_saved and self.model.n_rows <= MOST_FINDABLE

    @property
    def _has_other_columns(self) -> bool:
        analysis = self.readable if self.model.has_rows else None
        return analysis is not None and len(np.setdiff1d(analysis.roles.describing, analysis.selection.columns)) > 0

    @lazy
    def _paints(self) -> list[Paint]:
        asked = [self.paint] if self.paint else []
        others = offered_paints(self.analysis) if self.is_page else []
        return asked + [paint for paint in others if not (self.paint and paint.name == self.paint.name)]

    @lazy
    def _sample(self) -> Array:
        shape = self.analysis.rows.shape
        most = _ALL_ROWS if shape.n_rows <= _ALL_ROWS else _SAMPLE_ROWS
        count = shape.rows_within(_SAMPLE_CELLS, _FEWEST_SAMPLE_ROWS, most)
        return self.model.chain.over(self.analysis.rows).sample(count).row_positions()

    @lazy
    def _dots(self) -> Projected:
        census, added = self.census, np.empty(0, np.intp)
        for tally in census.groups.values():
            if len(added) < _MOST_ADDED:
                added = np.union1d(added, tally.members_of_small_groups(len(self._sample) / self.model.n_rows))
        worst = [row.position for row in self.watch.worst(None)] if self.shows_outliers else []
        wanted = [census.highest.positions, census.lowest.positions, np.array(worst, np.intp), self.labelled[0], added]
        positions = np.union1d(self._sample, np.concatenate([each.ravel() for each in wanted]))
        return self.analysis.project(self.analysis.table.take(positions), self.model)
