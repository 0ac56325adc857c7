"""The rows that pca_describe shows: the most telling ones, or those that were asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pca_core.arrays import Array, largest, ratio
from pca_core.errors import PcaError
from pca_core.phrases import clip, quoted
from pca_core.runtime.supervision import claim
from pca_server.analysis import Analysis, Projected
from pca_server.tables.cells.names import name_key, nearest


@dataclass(frozen=True)
class RankedRows:
    names: list[str]
    # Each is rows × the described components.
    scores: Array
    cos2: Array
    contributions: Array
    # How many rows come after these.
    beyond: int = 0

    @classmethod
    def none(cls, width: int) -> "RankedRows":
        return cls([], nothing := np.empty((0, width)), nothing, nothing)


class RowRanking:
    """`candidates` may run on any thread. Its results go to `add`, in order."""

    def __init__(
        self, analysis: Analysis, components: Array, telling: Array, wanted: Sequence[str] | None, page: range
    ) -> None:
        """Without `wanted` names, rows are ranked by their scores on the components that are marked `telling`."""
        model = analysis.model
        self._analysis, self._components, self._telling, self._page = analysis, components, telling, page
        self._totals = model.explained_variance[components] * (model.n_rows - model.ddof)
        self._keep = min(page.stop, model.n_rows)
        claim(self._keep * (100 + 48 * len(components)), "Ranking this many rows", "Use pca_transform with output_path")
        self._wanted = wanted
        self._ranks = None if wanted is None else _ranks_by_name(analysis, wanted)
        self._best: list[pl.DataFrame] = []
        self._found, self._matching = set[str](), 0

    def candidates(self, part: Projected) -> pl.DataFrame:
        scores = part.rows.scores[:, self._components]
        squares = scores**2 * part.rows.block.row_weights()[:, None]
        if self._ranks is None:
            # A row that is extreme on a large component says more than one that is on a small one.
            keys = squares[:, self._telling].max(axis=1)
            picks = largest(keys, self._keep)
        else:
            names = self._analysis.names_in(part.cells)
            keys = names.replace_strict(self._ranks, default=np.nan, return_dtype=pl.Float64).to_numpy()
            picks = np.flatnonzero(~np.isnan(keys))
        cos2 = ratio(scores[picks] ** 2, part.rows.take(picks).squared_distance[:, None])
        figures = np.hstack([scores[picks], cos2, squares[picks] / self._totals])
        names = self._analysis.names_in(part.cells.take(picks))
        return pl.DataFrame({"key": keys[picks], "name": names, "figures": figures})

    def add(self, candidates: pl.DataFrame) -> None:
        self._matching += candidates.height
        if self._ranks:
            self._found.update(candidates["name"].unique())
        ranked = pl.concat([*self._best, candidates]).sort("key", descending=True, maintain_order=True)
        self._best = [ranked.head(self._keep)]

    def result(self) -> RankedRows:
        if self._ranks is not None and self._wanted:
            found = {self._ranks[name] for name in self._found}
            if absent := [name for name in self._wanted if self._ranks[name] not in found]:
                raise _no_such_rows(self._analysis, absent)
        rows = self._best[0].slice(min(self._page.start, self._keep))
        figures = rows["figures"].to_numpy().reshape(rows.height, 3 * len(self._components))
        scores, cos2, contributions = np.split(figures, 3, axis=1)
        total = self._analysis.model.n_rows if self._ranks is None else self._matching
        return RankedRows(rows["name"].to_list(), scores, cos2, contributions, max(total - self._page.stop, 0))


def _known_names(analysis: Analysis) -> list[str]:
    return analysis.names_in(analysis.table.survey.sample).to_list()


def _ranks_by_name(analysis: Analysis, wanted: Sequence[str]) -> dict[str, float]:
    """The first asked for ranks highest. A name in another letter case, or as results shorten it, is found too."""
    known = _known_names(analysis)
    exact, lenient = set(known), {key: name for name in known for key in (name_key(name), name_key(clip(name)))}
    ranks: dict[str, float] = {}
    for place, name in enumerate(wanted):
        spelled = name if name in exact else lenient.get(name_key(name), name)
        ranks[name] = ranks.setdefault(spelled, -place)
    return ranks


def _no_such_rows(analysis: Analysis, absent: list[str]) -> PcaError:
    known = _known_names(analysis)
    reason = " It was left out of the fit." if absent[0] in known else nearest(absent[0], known)
    return PcaError(
        "invalid_argument",
        f"No fitted row is named {quoted(absent)}.{reason} Rows have names such as {quoted(known[:3])}.",
    )
