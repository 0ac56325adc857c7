"""Rows beyond the T² or Q limit, the columns responsible, and drift in new rows."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from pca_core.arrays import Array, largest
from pca_core.decomposition import Decomposition
from pca_core.findings import Drift
from pca_core.inference.limits import CONFIDENCE, fitted_limits
from pca_core.interpretation.bands import Ordering
from pca_core.projection import Projection, reduce_fitted
from pca_core.runtime.rows import Rows

# The limits are estimates themselves, so chance is allowed half as much again as its 5%.
_ALLOWED_RATE = 1.5 * (1 - CONFIDENCE)
# Drift takes twice that rate, this many rows, and a count that is this unlikely by chance.
_FEWEST_DRIFTING_ROWS, _DRIFT_LEVEL = 3, 1e-3
# Up to this many columns are blamed, if each adds this share of what the worst one does.
_MOST_BLAMED, _BLAMED_SHARE = 3, 0.25


@dataclass(frozen=True)
class Outlier:
    position: int
    t2: float
    q: float
    # How many times its limit the worse of the two is.
    excess: float
    columns: tuple[str, ...]


@dataclass
class OutlierWatch:
    """Keeps counts, and the `most` worst rows, of the projections that it is shown."""

    t2_limit: float | None
    q_limit: float | None
    most: int
    n_rows: int = 0
    over_t2: int = 0
    over_q: int = 0
    flagged: int = 0
    _worst: list[tuple[float, Projection]] = field(default_factory=list)

    def observe(self, rows: Projection) -> Array:
        """Returns which of the rows are among the worst so far."""
        by_t2, by_q = self._excesses(rows)
        excess = np.fmax(by_t2, by_q)
        self.n_rows += int((~np.isnan(rows.t2)).sum())
        self.over_t2 += int((by_t2 > 1).sum())
        self.over_q += int((by_q > 1).sum())
        self.flagged += int((excess > 1).sum())
        bar = self._worst[-1][0] if len(self._worst) == self.most else 1
        candidates = np.flatnonzero(excess > bar)
        picks = candidates[largest(excess[candidates], self.most)]
        self._keep([(float(excess[row]), rows.take(np.array([row]))) for row in picks])
        return np.asarray(picks)

    def merge(self, other: "OutlierWatch") -> "OutlierWatch":
        for name in "n_rows", "over_t2", "over_q", "flagged":
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self._keep(other._worst)
        return self

    @property
    def expected(self) -> float:
        """How many rows chance alone would flag."""
        tests = sum(1 for limit in (self.t2_limit, self.q_limit) if limit)
        return self.n_rows * (1 - CONFIDENCE**tests)

    def far_excess(self, model: Decomposition) -> float:
        """How many times its limit the worst of this many ordinary rows might be, with a long tail.

        A limit from few fitted rows is itself uncertain, which widens the margin.
        """
        by_chance = math.log(10 * max(self.n_rows, 1)) / -math.log(1 - CONFIDENCE)
        return max(by_chance, 1.5) * (1 + 5 / (model.effective_rows or math.inf))

    def worst(self, ordering: Ordering | None) -> list[Outlier]:
        return [
            Outlier(
                int(row.block.positions[0]),
                float(row.t2[0]),
                float(row.q[0]),
                excess,
                self._blame(row, ordering),
            )
            for excess, row in self._worst
        ]

    def drift(self) -> Drift | None:
        from scipy.special import bdtrc

        over = max(self.over_q, self.over_t2)
        if over < max(2 * _ALLOWED_RATE * self.n_rows, _FEWEST_DRIFTING_ROWS):
            return None
        if bdtrc(over - 1, self.n_rows, _ALLOWED_RATE) > _DRIFT_LEVEL:
            return None
        return Drift("t2" if over == self.over_t2 else "q", over, self.n_rows)

    def _excesses(self, rows: Projection) -> tuple[Array, Array]:
        nothing = np.zeros(len(rows.block))
        # A limit of zero means that fitted rows lay exactly in the components, so any residual is news.
        q_limit = None if self.q_limit is None else max(self.q_limit, 1e-20 * rows.model.total_variance)
        return rows.t2 / self.t2_limit if self.t2_limit else nothing, rows.q / q_limit if q_limit else nothing

    def _keep(self, candidates: list[tuple[float, Projection]]) -> None:
        self._worst = sorted(self._worst + candidates, key=lambda pair: -pair[0])[: self.most]

    def _blame(self, row: Projection, ordering: Ordering | None) -> tuple[str, ...]:
        model, (by_t2, by_q) = row.model, self._excesses(row)
        if by_q[0] >= by_t2[0]:
            shares = row.residuals[0] ** 2
        else:
            # Each column's term of T² = zᵀVΛ⁻¹Vᵀz.
            pull = (row.scores[0] / model.spectrum[: row.n_components]) @ model.axes[: row.n_components]
            shares = np.maximum(row.centred[0] * pull, 0)
        shares[row.made_up(0)] = 0
        if not shares.any():
            return ()
        shares /= shares.max()
        if ordering:
            return tuple(band.name for band in ordering.bands(np.sqrt(shares), _MOST_BLAMED))
        worst = largest(shares, _MOST_BLAMED)
        return tuple(model.columns.names[column] for column in worst if shares[column] >= _BLAMED_SHARE)


def watch_fitted_rows(model: Decomposition, table: Rows, most: int) -> OutlierWatch:
    limits = fitted_limits(model, table, model.n_components)

    def work(parts: Iterable[Projection]) -> OutlierWatch:
        watch = OutlierWatch(*limits, most)
        for part in parts:
            watch.observe(part)
        return watch

    return reduce_fitted(model, table, work, OutlierWatch.merge)
