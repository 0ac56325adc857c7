"""Whether the axes still follow each row's total, after a step that was meant to take it away."""

import numpy as np

from pca_core.arrays import Array, take_columns
from pca_core.interpretation.links import find_links
from pca_core.interpretation.supplementary import NumberTally
from pca_core.steps.counts import row_totals
from pca_server.analysis import Analysis, Projected
from pca_server.tables.chunk import Chunk

# These take each row's size away, and leave its mix.
ABOUT_THE_MIX = ("clr", "hellinger", "log_counts")
# Totals that vary by less than this share are those of percentages, and differ only by rounding.
_ROUNDED_TOTALS = 0.01


def totals_of(analysis: Analysis, cells: Chunk) -> Array:
    """Over the columns that were given to the fit, as the file has them."""
    return row_totals(take_columns(cells.numbers, analysis.table.slots(analysis.selection.columns)))


class RowTotals:
    """Their logarithm, set against some axes."""

    def __init__(self, analysis: Analysis, components: Array) -> None:
        self._analysis, self._components = analysis, components
        self._tally = NumberTally(len(components), _logged(analysis, analysis.table.survey.sample))

    @classmethod
    def of(cls, analysis: Analysis, components: Array) -> "RowTotals | None":
        """None unless a step has removed totals that differ."""
        if analysis.model.options.preprocess not in ABOUT_THE_MIX:
            return None
        logged = _logged(analysis, analysis.table.survey.sample)
        known = logged[np.isfinite(logged)]
        return cls(analysis, components) if len(known) and known.std() > _ROUNDED_TOTALS else None

    def observe(self, part: Projected) -> None:
        scores = part.rows.scores[:, self._components] / np.sqrt(part.rows.model.spectrum[self._components])
        self._tally.observe(_logged(self._analysis, part.cells), scores, part.rows.block.row_weights())

    def correlations(self) -> list[float]:
        return list(self._tally.correlations()[0].tolist())

    def following(self) -> dict[int, float]:
        """The correlations that chance does not explain, by component."""
        (association,) = self._tally.associations(self._analysis.model.inflation)
        links = find_links({"totals": association}, np.arange(len(self._components)))
        return {int(self._components[link.axis]) + 1: self.correlations()[link.axis] for link in links}


def _logged(analysis: Analysis, cells: Chunk) -> Array:
    totals = totals_of(analysis, cells)
    return np.asarray(np.log(np.where(totals > 0, totals, np.nan))[:, None])
