"""One pass over all the rows, with the tallies that pca_describe uses."""

from collections.abc import Sequence

import numpy as np

from pca_core.arrays import Array
from pca_core.interpretation.extremes import Extremes
from pca_core.interpretation.supplementary import NumberTally
from pca_server.analysis import Analysis, Projected
from pca_server.plots.gather.axes import Axes
from pca_server.plots.gather.groups import GroupTally
from pca_server.plots.gather.paints import Paint
from pca_server.reports.other_columns import OtherColumns, Relating

_EXTREME_ROWS = 10


class Census:
    """Its figures are on the axes with these `numbers`, in that order."""

    def __init__(self, analysis: Analysis, axes: Axes, numbers: Sequence[int], paints: Sequence[Paint]) -> None:
        self._places, self._axes, self._paints = np.array(numbers) - 1, axes, paints
        self._score_sd, self._lots = axes.score_sd[self._places], np.random.default_rng(0)
        self.highest, self.lowest = (Extremes(_EXTREME_ROWS, len(numbers)) for _ in range(2))
        # Each under its paint's place.
        self.groups = {
            place: GroupTally(analysis.model, self._score_sd)
            for place, paint in enumerate(paints)
            if paint.kind == "levels"
        }
        self.numbers: dict[int, NumberTally] = {}
        to_unit_scores = axes.scores(np.eye(analysis.model.n_components))[:, self._places] / self._score_sd
        between = (to_unit_scores.T * analysis.model.explained_variance) @ to_unit_scores
        self.relating = Relating(analysis, OtherColumns.of(analysis, None), to_unit_scores, self._score_sd, between)
        for part, scores in analysis.map_fitted(lambda part: (part, self.scores_of(part))):
            self._observe(part, scores)

    def scores_of(self, part: Projected) -> Array:
        return self._axes.scores(part.rows.scores)[:, self._places]

    def _observe(self, part: Projected, scores: Array) -> None:
        positions, weights = part.rows.block.row_positions(), part.rows.block.row_weights()
        self.highest.observe(scores, positions)
        self.lowest.observe(-scores, positions)
        self.relating.observe(part)
        unit_scores, lots = scores / self._score_sd, self._lots.random(len(scores))
        for place, paint in enumerate(self._paints):
            if paint.kind == "levels":
                self.groups[place].observe(paint.cells(part), unit_scores, weights, positions, lots)
            elif paint.kind == "numbers":
                values = paint.cells(part).to_numpy()[:, None]
                tally = self.numbers.setdefault(place, NumberTally(scores.shape[1], values))
                tally.observe(values, unit_scores, weights)
