"""Rows beyond the T² or Q limit, the columns responsible, and drift in new rows."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from pca_core.arrays import Array, largest, ratio
from pca_core.decomposition import Decomposition
from pca_core.findings import Drift
from pca_core.inference.limits import DEFAULT_CONFIDENCE, fitted_limits
from pca_core.interpretation.bands import Ordering
from pca_core.projection import Projection, reduce_fitted
from pca_core.runtime.rows import Rows

# The limits are estimates themselves, so chance is allowed this share of the rows beyond its due.
_ALLOWANCE = 0.025
# What none of n rows showed may still come in 3 of n (the rule of three).
_UNSEEN_ROWS = 3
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
    confidence: float = DEFAULT_CONFIDENCE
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
        return self.n_rows * self._chance_rate

    def ordinary_rate(self, model: Decomposition) -> float:
        """The share of rows that may be flagged while nothing is wrong. Few fitted rows may have missed a tail."""
        return self._chance_rate + _ALLOWANCE + _UNSEEN_ROWS / (model.independent_rows or math.inf)

    @property
    def _chance_rate(self) -> float:
        tests = sum(1 for limit in (self.t2_limit, self.q_limit) if limit)
        return 1 - self.confidence**tests

    def excess(self, rows: Projection) -> Array:
        """How many times its limit the worse of each row's T² and Q is."""
        return np.asarray(np.maximum(*self._excesses(rows)))

    def far_excess(self, model: Decomposition) -> float:
        """How many times its limit the worst of this many ordinary rows might be, with a long tail.

        A limit from few fitted rows is itself uncertain, which widens the margin.
        """
        by_chance = math.log(10 * max(self.n_rows, 1)) / -math.log(1 - self.confidence)
        return max(by_chance, 1.5) * (1 + 5 / (model.effective_rows or math.inf))

    def worst(self, ordering: Ordering | None) -> list[Outlier]:
        return [
            Outlier(
                int(row.block.positions[0]),
                float(row.t2[0]),
                float(row.q[0]),
                excess,
                self.blame(row, ordering),
            )
            for excess, row in self._worst
        ]

    def drift(self, inflation: float) -> Drift | None:
        """Dependent rows cross a limit in runs, so they count as `inflation` times fewer."""
        from scipy.special import betainc

        over, allowed = max(self.over_q, self.over_t2), 1 - self.confidence + _ALLOWANCE
        if over < max(2 * allowed * self.n_rows, _FEWEST_DRIFTING_ROWS):
            return None
        # The binomial tail, for counts that need not be whole.
        if betainc(over / inflation, (self.n_rows - over) / inflation + 1, allowed) > _DRIFT_LEVEL:
            return None
        return Drift("t2" if over == self.over_t2 else "q", over, self.n_rows, self.confidence)

    def _excesses(self, rows: Projection) -> tuple[Array, Array]:
        nothing = np.zeros(len(rows.block))
        # A limit of zero means that fitted rows lay exactly in the components, so any residual is news.
        q_limit = None if self.q_limit is None else max(self.q_limit, 1e-20 * rows.model.total_variance)
        return rows.t2 / self.t2_limit if self.t2_limit else nothing, rows.q / q_limit if q_limit else nothing

    def _keep(self, candidates: list[tuple[float, Projection]]) -> None:
        self._worst = sorted(self._worst + candidates, key=lambda pair: -pair[0])[: self.most]

    def blame(self, rows: Projection, ordering: Ordering | None, most: int = _MOST_BLAMED) -> tuple[str, ...]:
        """The columns that put these rows over a limit. Each row has a say as large as its excess."""
        model, (by_t2, by_q) = rows.model, self._excesses(rows)
        # Each column's term of T² = zᵀVΛ⁻¹Vᵀz.
        pulls = (rows.scores / model.spectrum[: rows.n_components]) @ model.axes[: rows.n_components]
        terms = np.where((by_q >= by_t2)[:, None], rows.residuals**2, np.maximum(rows.centred * pulls, 0))
        for row in range(len(terms)):
            terms[row, rows.made_up(row)] = 0
        shares = np.fmax(by_t2, by_q) @ ratio(terms, terms.sum(axis=1, keepdims=True))
        if not shares.any():
            return ()
        shares /= shares.max()
        if ordering:
            return tuple(band.name for band in ordering.bands(np.sqrt(shares), most))
        worst = largest(shares, most)
        return tuple(model.columns.names[column] for column in worst if shares[column] >= _BLAMED_SHARE)


def watch_fitted_rows(model: Decomposition, table: Rows, most: int) -> OutlierWatch:
    limits = fitted_limits(model, table, model.n_components)

    def work(parts: Iterable[Projection]) -> OutlierWatch:
        watch = OutlierWatch(*limits, most)
        for part in parts:
            watch.observe(part)
        return watch

    return reduce_fitted(model, table, work, OutlierWatch.merge)
