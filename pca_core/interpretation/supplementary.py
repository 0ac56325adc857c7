"""Columns that took no part in the fit, set against some axes. Both tallies take rows in blocks.

Scores come in with unit variance, so the axes may be rotated ones, and correlated.
"""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.decomposition import Decomposition

# A variance below this share of the mean square is rounding.
_ROUNDING = 1e-13


@dataclass(frozen=True)
class Association:
    """Of one column with each axis."""

    # r² or η².
    shares: Array
    # The number of levels less one, or 1 for a number.
    freedom: int
    effective_rows: float
    # For each axis, how many times more the share varies by chance than it would with normal scores.
    dispersion: Array | float = 1


class NumberTally:
    """Correlations of numeric columns with the scores, each over the rows where it has a value."""

    def __init__(self, n_axes: int, sample: Array) -> None:
        """`sample` holds some rows of the columns, to centre and scale them roughly before squaring."""
        finite = np.where(np.isfinite(sample), sample, np.nan).astype(np.float64)
        low, high = np.nan_to_num(np.fmin.reduce(finite)) / 2, np.nan_to_num(np.fmax.reduce(finite)) / 2
        self._centre, self._reach = low + high, np.where(high > low, high - low, 1)
        self._n_axes = n_axes
        # Weighted sums of (1, x, x²) against (1, t, t²), for each column.
        self._sums = np.zeros((3, len(self._centre), 1 + 2 * n_axes))
        self._squared_weights = np.zeros(len(self._centre))

    def observe(self, values: Array, scores: Array, weights: Array) -> None:
        known = np.isfinite(values)
        x = np.where(known, (values - self._centre) / self._reach, 0)
        right = np.hstack([np.ones((len(scores), 1)), scores, scores**2]) * weights[:, None]
        self._sums += np.array([known.T @ right, x.T @ right, (x * x).T @ right])
        self._squared_weights += weights**2 @ known

    def correlations(self) -> Array:
        """Columns × axes. Zero for a column that does not vary."""
        count = self._n_axes
        ones, x, xx = (ratio(part, self._sums[0][:, :1]) for part in self._sums)
        mean_t, mean_tt = ones[:, 1 : 1 + count], ones[:, 1 + count :]
        variance_x = xx[:, :1] - x[:, :1] ** 2
        variance_x[variance_x <= _ROUNDING * xx[:, :1]] = 0
        covariance = x[:, 1 : 1 + count] - x[:, :1] * mean_t
        return np.asarray(np.clip(ratio(covariance, np.sqrt(variance_x * np.maximum(mean_tt - mean_t**2, 0))), -1, 1))

    def associations(self, inflation: float) -> list[Association]:
        effective = ratio(self._sums[0][:, 0] ** 2, self._squared_weights) / inflation
        return [Association(r**2, 1, float(rows)) for r, rows in zip(self.correlations(), effective, strict=True)]


@dataclass(frozen=True)
class Level:
    name: str
    count: int
    # In standard deviations of the scores.
    centroid: Array
    v_test: Array


class CategoryTally:
    """Where each level of one categorical column sits on the axes."""

    def __init__(self, model: Decomposition, n_axes: int) -> None:
        self._model, self._n_axes = model, n_axes
        # For each level: rows, Σw, Σw², then Σw·t, Σw·t² and Σw·t⁴ for each axis.
        self._sums: dict[str, Array] = {}
        # Σw·t·tᵀ over the rows that have a level.
        self._products = np.zeros((n_axes, n_axes))

    def observe(self, codes: Array, names: list[str], scores: Array, weights: Array) -> None:
        """`codes` index `names`; −1 is a row without a level."""
        squares = scores.T**2
        self._products += (scores.T * np.where(codes >= 0, weights, 0)) @ scores
        powers = [*(scores.T * weights), *(squares * weights), *(squares**2 * weights)]
        terms = [np.ones(len(scores)), weights, weights**2, *powers]
        sums = np.array([np.bincount(codes + 1, term, len(names) + 1)[1:] for term in terms]).T
        for name, row in zip(names, sums, strict=True):
            if row[0]:
                self._sums[name] = self._sums.get(name, 0) + row

    def levels(self) -> list[Level]:
        """v = centroid / √((λ/n_c)(n − n_c)/(n − 1)); with weights, that variance is taken from them."""
        model, found = self._model, []
        n, effective = model.n_rows, model.effective_rows or model.n_rows
        # The variance of the scores on divisor n.
        unit = 1 - model.ddof / n
        for name, (rows, weight, squared, *rest) in sorted(self._sums.items()):
            centroid = np.array(rest[: self._n_axes]) / weight
            variance = (squared / weight**2 - 2 * squared / (weight * n) + 1 / effective) * effective / (effective - 1)
            v_test = ratio(centroid, np.sqrt(unit * variance * model.inflation) if rows < n and variance > 0 else 0)
            found.append(Level(name, int(rows), centroid, v_test))
        return found

    def association(self, fewest_rows: int = 1) -> Association:
        """η² is the share of an axis's variance that lies between the levels, of those with so many rows."""
        sums = np.array(list(self._sums.values())).reshape(-1, 3 + 3 * self._n_axes)
        sums = sums[sums[:, 0] >= fewest_rows]
        weights, (t, tt, fourth_powers) = sums[:, 1:2], np.split(sums[:, 3:], 3, axis=1)
        grand = ratio(t.sum(axis=0) ** 2, weights.sum())
        eta2 = np.clip(ratio((t**2 / weights).sum(axis=0) - grand, tt.sum(axis=0) - grand), 0, 1)
        kurtosis = ratio(fourth_powers.sum(axis=0) * weights.sum(), tt.sum(axis=0) ** 2)
        effective_rows = float(ratio(weights.sum() ** 2, sums[:, 2].sum())) / self._model.inflation
        return Association(eta2, len(sums) - 1, effective_rows, _dispersion(sums[:, 0], kurtosis))

    def p_value(self, axes: Array) -> float | None:
        """Pillai's test that the levels differ on these axes, taken together. None where the rows are too few."""
        sums = np.array(list(self._sums.values())).reshape(-1, 3 + 3 * self._n_axes)
        weights, totals = sums[:, 1], sums[:, 3 : 3 + self._n_axes][:, axes]
        grand = ratio(np.outer(totals.sum(axis=0), totals.sum(axis=0)), weights.sum())
        between, total = (totals.T / weights) @ totals - grand, self._products[np.ix_(axes, axes)] - grand
        trace = float(np.trace(np.linalg.pinv(total, hermitian=True) @ between))
        return pillai_p_value(trace, self.association(), axes)


def pillai_p_value(trace: float, found: Association, axes: Array) -> float | None:
    from scipy.special import betaincc

    residual_freedom = found.effective_rows - 1 - found.freedom
    if found.freedom < 1 or residual_freedom < 1 or found.effective_rows - 1 <= len(axes):
        return None
    rank, dispersion = min(found.freedom, len(axes)), np.broadcast_to(found.dispersion, found.shares.shape)[axes].mean()
    between, within = len(axes) * found.freedom, rank * (residual_freedom - len(axes) + rank)
    return float(betaincc(between / dispersion / 2, within / dispersion / 2, np.clip(trace / rank, 0, 1)))


def _dispersion(counts: Array, kurtosis: Array) -> Array | float:
    """Box and Watson's variance of η² over permutations. One far row in a small level can make most of it."""
    n_rows, n_levels = counts.sum(), len(counts)
    if not 1 < n_levels < n_rows:
        return 1
    imbalance = (1 / counts).sum() - (n_levels**2 + 2 * n_levels - 2) / n_rows
    normal = 2 * (n_levels - 1) * (1 - n_levels / n_rows)
    return np.asarray(1 + np.maximum(kurtosis - 3, 0) * max(imbalance, 0) / normal)
