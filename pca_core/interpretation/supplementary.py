"""Columns that took no part in the fit, set against its scores. Both tallies take rows in blocks."""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.model import Model


class NumberTally:
    """Correlations of numeric columns with the scores, each over the rows where it has a value."""

    def __init__(self, model: Model, sample: Array) -> None:
        """`sample` holds some rows of the columns, to centre and scale them roughly before squaring."""
        finite = np.where(np.isfinite(sample), sample, np.nan).astype(np.float64)
        low, high = np.nan_to_num(np.fmin.reduce(finite)) / 2, np.nan_to_num(np.fmax.reduce(finite)) / 2
        self._centre, self._reach = low + high, np.where(high > low, high - low, 1)
        self._score_sd = np.sqrt(model.explained_variance)
        # Weighted sums of (1, x, x²) against (1, t, t²), for each column.
        self._sums = np.zeros((3, len(self._centre), 1 + 2 * model.n_components))

    def observe(self, values: Array, scores: Array, weights: Array) -> None:
        known = np.isfinite(values)
        x, t = np.where(known, (values - self._centre) / self._reach, 0), scores / self._score_sd
        right = np.hstack([np.ones((len(t), 1)), t, t * t]) * weights[:, None]
        self._sums += np.array([known.T @ right, x.T @ right, (x * x).T @ right])

    def correlations(self) -> Array:
        """Columns × components. Zero for a column that does not vary."""
        count = len(self._score_sd)
        ones, x, xx = (ratio(part, self._sums[0][:, :1]) for part in self._sums)
        mean_t, mean_tt = ones[:, 1 : 1 + count], ones[:, 1 + count :]
        variance_x = xx[:, :1] - x[:, :1] ** 2
        variance_x *= variance_x > 1e-13 * xx[:, :1]
        covariance = x[:, 1 : 1 + count] - x[:, :1] * mean_t
        return np.asarray(np.clip(ratio(covariance, np.sqrt(variance_x * np.maximum(mean_tt - mean_t**2, 0))), -1, 1))


@dataclass(frozen=True)
class Level:
    name: str
    count: int
    centroid: Array
    v_test: Array


class CategoryTally:
    """Where each level of one categorical column sits on the components."""

    def __init__(self, model: Model) -> None:
        self._model = model
        # λ on divisor n.
        self._score_sd = np.sqrt(model.explained_variance * (1 - model.options.ddof / model.n_rows))
        # For each level: rows, Σw, Σw², then Σw·t and Σw·t² for each component.
        self._sums: dict[str, Array] = {}

    def observe(self, codes: Array, names: list[str], scores: Array, weights: Array) -> None:
        """`codes` index `names`; −1 is a row without a level."""
        t = scores / self._score_sd
        terms = [np.ones(len(t)), weights, weights**2, *(t.T * weights), *(t.T**2 * weights)]
        sums = np.array([np.bincount(codes + 1, term, len(names) + 1)[1:] for term in terms]).T
        for name, row in zip(names, sums, strict=True):
            if row[0]:
                self._sums[name] = self._sums.get(name, 0) + row

    def levels(self) -> list[Level]:
        """v = centroid / √((λ/n_c)(n − n_c)/(n − 1)); with weights, that variance is taken from them."""
        model, found = self._model, []
        n, effective = model.n_rows, model.effective_rows or model.n_rows
        for name, (rows, weight, squared, *rest) in sorted(self._sums.items()):
            centroid = np.array(rest[: model.n_components]) / weight
            variance = (squared / weight**2 - 2 * squared / (weight * n) + 1 / effective) * effective / (effective - 1)
            v_test = ratio(centroid, np.sqrt(variance) if rows < n and variance > 0 else 0)
            found.append(Level(name, int(rows), centroid * self._score_sd, v_test))
        return found

    def eta2(self) -> Array:
        """The share of each component's variance that lies between the levels."""
        count = self._model.n_components
        sums = np.array(list(self._sums.values())).reshape(-1, 3 + 2 * count)
        weights, t, tt = sums[:, 1:2], sums[:, 3 : 3 + count], sums[:, 3 + count :]
        grand = ratio(t.sum(axis=0) ** 2, weights.sum())
        return np.asarray(np.clip(ratio((t**2 / weights).sum(axis=0) - grand, tt.sum(axis=0) - grand), 0, 1))
