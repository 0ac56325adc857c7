"""What the checks look at, each piece computed once and bounded in cost."""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, dense, ratio
from pca_core.covariance import checked_covariance
from pca_core.fitting import deepen
from pca_core.lazy import lazy
from pca_core.model import Model
from pca_core.preparation.centred import Centred
from pca_core.preparation.moments import product_bytes, summarise
from pca_core.projection import Projection, fitted_rows
from pca_core.runtime.rows import Rows, sample_positions
from pca_core.runtime.supervision import claim, memory_limit
from pca_core.solvers import costs
from pca_core.solvers.short_side import ShortSide
from pca_core.solvers.svd import svd_bytes

_SAMPLE_ROWS, _SAMPLE_SIDE, _SAMPLE_CELLS = 20_000, 1000, 25_000_000
_WHOLE_SPECTRUM_SECONDS = 8
_LEADING = 20
LARGEST_COVARIANCE_SIDE = 2000


@dataclass(frozen=True)
class Sample:
    """Centred and scaled rows, in units where the fitted table's total variance is 1."""

    values: Array
    weights: Array
    # Among the fitted columns.
    columns: Array
    # How it differs from the table; None where it is the table.
    note: str | None


class Evidence:
    """`table` is the table as it was given to the fit."""

    def __init__(self, model: Model, table: Rows, seed: int = 0) -> None:
        self.model, self.table, self.seed = model, table, seed

    def random(self, stream: int) -> np.random.Generator:
        """A generator for each use, so that no check's result depends on which others ran."""
        return np.random.default_rng([self.seed, stream])

    @lazy
    def deep(self) -> Model:
        """The model with components beyond its cut, and the whole spectrum where that is affordable."""
        count = self.model.n_components + 1
        if not self.model.has_rows:
            return deepen(self.model, self.table, max(count, _LEADING))
        shape = self.model.pipeline.over(self.table).shape
        side = min(costs.short_side(shape), len(self.model.fitted))
        affordable = costs.gram_seconds(shape, True) < _WHOLE_SPECTRUM_SECONDS or side <= _SAMPLE_SIDE
        whole = affordable and svd_bytes(side) < memory_limit()
        return deepen(self.model, self.table, max(count, _LEADING if whole else 10), whole)

    @lazy
    def spectrum_is_whole(self) -> bool:
        return self.deep.rank == len(self.deep.spectrum) and self.deep.solver.name != "iterative"

    @lazy
    def spectrum(self) -> Array:
        """Every eigenvalue that is known to full accuracy."""
        return self.deep.spectrum if self.spectrum_is_whole else self.deep.explained_variance

    def with_components(self, count: int) -> Model:
        enough = count <= self.deep.n_components or self.deep.n_components == self.deep.rank
        return self.deep if enough else deepen(self.model, self.table, count)

    @lazy
    def covariance(self) -> Array | None:
        """Of Z, with trace 1. None where there are too many columns."""
        model = self.model
        width = len(model.fitted)
        if not self.model.has_rows:
            matrix = checked_covariance(dense(self.table.whole().values), model.pipeline.column_names)
            matrix = matrix[np.ix_(model.fitted, model.fitted)] / model.divisors / model.divisors[:, None]
            return np.asarray(matrix / matrix.trace())
        if width > LARGEST_COVARIANCE_SIDE or product_bytes(width) > memory_limit():
            return None
        rows, columns = model.pipeline.over(self.table), model.fitted
        if rows.shape.n_columns > width + 100:
            rows, columns = rows.select(columns), np.arange(width)
        centred = Centred(rows, summarise(rows, True), model.options.scale, model.options.ddof, False)
        matrix = ShortSide(centred).column_gram()[np.ix_(columns, columns)]
        varies = model.sd[model.fitted] > 0
        matrix = matrix * varies * varies[:, None]
        return np.asarray(matrix / matrix.trace())

    @lazy
    def correlation(self) -> Array | None:
        if self.covariance is None:
            return None
        sd = np.sqrt(np.maximum(self.covariance.diagonal(), 0))
        return np.asarray(np.clip(ratio(ratio(self.covariance, sd), sd[:, None]), -1, 1))

    @lazy
    def sample(self) -> Sample | None:
        """None for a covariance matrix without a sample size."""
        model, width = self.model, len(self.model.fitted)
        if not model.n_rows:
            return None
        cells = int(min(_SAMPLE_CELLS, memory_limit() // 64))
        # The work grows with rows × columns × the shorter of the two.
        most = min(_SAMPLE_ROWS, 2 * 10**9 // width**2) if width <= _SAMPLE_SIDE else _SAMPLE_SIDE
        n_rows = min(model.n_rows, most, max(cells // width, 200))
        if not self.model.has_rows:
            return self._simulated(n_rows)
        columns = sample_positions(width, cells // n_rows)
        claim(40 * n_rows * len(columns), "Resampling the table")
        block = fitted_rows(model, self.table).sample(n_rows)
        values = np.empty((len(block), len(columns)))
        for start in range(0, len(block), height := max(1, 2**18 // width)):
            centred = Projection(model, block.take(slice(start, start + height)), 1).centred
            values[start : start + height] = centred if len(columns) == width else centred[:, columns]
        weights = block.row_weights() / block.row_weights().mean()
        values *= (model.sd[model.fitted][columns] > 0) / np.sqrt(model.total_variance)
        values -= weights @ values / len(values)
        parts = [f"{len(block):,} of {model.n_rows:,} rows"] if len(block) < model.n_rows else []
        parts += [f"{len(columns):,} of {width:,} columns"] if len(columns) < width else []
        return Sample(values, weights, columns, f"a sample of {' and '.join(parts)}" if parts else None)

    def _simulated(self, n_rows: int) -> Sample:
        assert self.covariance is not None
        values, vectors = np.linalg.eigh(self.covariance)
        rank = min(n_rows - 1, len(values))
        noise = self.random(0).standard_normal((n_rows, rank))
        scores = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(np.maximum(values[-rank:], 0) * (n_rows - 1))
        note = f"{n_rows:,} normal rows simulated to have this covariance matrix"
        return Sample(scores @ vectors[:, -rank:].T, np.ones(n_rows), np.arange(len(values)), note)


def shorter_gram(values: Array) -> Array:
    return np.asarray(values @ values.T if values.shape[0] < values.shape[1] else values.T @ values)
