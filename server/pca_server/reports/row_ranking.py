"""The rows that pca_describe shows: the most telling ones, or those that were asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pca_core.arrays import Array, distinct, largest, ratio
from pca_core.errors import PcaError
from pca_core.phrases import quoted
from pca_core.runtime.supervision import claim
from pca_server.analysis import Analysis, Projected

_SUPPLEMENTARY = 20


@dataclass(frozen=True)
class RankedRows:
    names: list[str]
    # Each is rows × the described components.
    scores: Array
    cos2: Array
    contributions: Array
    are_supplementary: list[bool]
    # How many rows come after these.
    beyond: int = 0

    @classmethod
    def none(cls, width: int) -> "RankedRows":
        return cls([], nothing := np.empty((0, width)), nothing, nothing, [])


class RowRanking:
    """`candidates` may run on any thread. Its results go to `add`, in order."""

    def __init__(
        self, analysis: Analysis, components: Array, telling: Array, wanted: Sequence[str] | None, page: range
    ) -> None:
        """Without `wanted` names, rows are ranked by their scores on the components that are marked `telling`."""
        model, table = analysis.model, analysis.table
        self._analysis, self._components, self._telling, self._page = analysis, components, telling, page
        self._totals = model.explained_variance[components] * (model.n_rows - model.ddof)
        self._keep = min(max(page.stop, _SUPPLEMENTARY), table.n_rows + len(table.supplementary_rows or ()))
        claim(self._keep * (100 + 48 * len(components)), "Ranking this many rows", "Use pca_transform with output_path")
        self._wanted, self._ranks = wanted, None
        if wanted is not None:
            self._ranks = analysis.find_rows(wanted, "rows")
        self._best: list[pl.DataFrame] = []
        self._found, self._matching = set[float](), 0

    def candidates(self, part: Projected, is_supplementary: bool = False) -> pl.DataFrame:
        scores = part.rows.scores[:, self._components]
        squares = scores**2 * part.rows.block.row_weights()[:, None]
        if self._ranks is None:
            # A row that is extreme on a large component says more than one that is on a small one.
            keys = squares[:, self._telling].max(axis=1)
            picks = largest(keys, self._keep)
        else:
            # The supplementary rows were looked up after all the others.
            start = self._analysis.table.n_rows if is_supplementary else 0
            keys = -self._ranks[start + part.rows.block.row_positions()].astype(np.float64)
            picks = np.flatnonzero(keys <= 0)
        cos2 = ratio(scores[picks] ** 2, part.rows.take(picks).squared_distance[:, None])
        contributions = np.zeros_like(cos2) if is_supplementary else squares[picks] / self._totals
        names = self._analysis.names_in(part.cells.take(picks))
        figures, flags = np.hstack([scores[picks], cos2, contributions]), np.full(len(picks), is_supplementary)
        return pl.DataFrame({"key": keys[picks], "name": names, "figures": figures, "supplementary": flags})

    def add(self, candidates: pl.DataFrame) -> None:
        self._matching += candidates.height
        if self._ranks is not None:
            self._found.update(candidates["key"].unique())
        ranked = pl.concat([*self._best, candidates]).sort("key", descending=True, maintain_order=True)
        self._best = [ranked.head(self._keep)]

    def result(self) -> tuple[RankedRows, RankedRows | None]:
        """The page; and unless rows were looked up by name, the supplementary ones."""
        aside = self._analysis.supplementary_rows
        if self._ranks is None or self._wanted is None:
            others = None
            if aside:
                others = self._rows(self.candidates(aside, True), len(aside.rows.block), range(_SUPPLEMENTARY))
            return self._rows(self._best[0], self._analysis.model.n_rows, self._page), others
        if aside:
            self.add(self.candidates(aside, True))
        if lost := [self._wanted[rank] for rank in distinct(self._ranks[self._ranks >= 0]) if -rank not in self._found]:
            raise PcaError(
                "invalid_argument",
                f"No fitted row is named {quoted(lost)}. It was left out of the fit, for its gaps or its weight.",
            )
        return self._rows(self._best[0], self._matching, self._page), None

    def _rows(self, ranked: pl.DataFrame, total: int, page: range) -> RankedRows:
        rows = ranked.slice(min(page.start, ranked.height), len(page))
        figures = rows["figures"].to_numpy().reshape(rows.height, 3 * len(self._components))
        scores, cos2, contributions = np.split(figures, 3, axis=1)
        beyond = max(total - page.start - rows.height, 0)
        return RankedRows(rows["name"].to_list(), scores, cos2, contributions, rows["supplementary"].to_list(), beyond)
