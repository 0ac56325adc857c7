"""What the checks look at, each piece computed once and bounded in cost."""

from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.decomposing import deepen, with_later_eigenvalues
from pca_core.decomposition import Decomposition
from pca_core.inference.null_model import NullModel
from pca_core.inference.row_order import AS_THEY_STAND, RowOrder
from pca_core.inference.simulation import given_covariance, simulated_rows
from pca_core.lazy import lazy
from pca_core.model import Model
from pca_core.projection import Projection
from pca_core.runtime.rows import Rows, sample_positions
from pca_core.runtime.supervision import claim, memory_limit
from pca_core.runtime.threads import in_parallel
from pca_core.solvers import costs
from pca_core.solvers.centred import Centred
from pca_core.solvers.moments import product_bytes, summarise
from pca_core.solvers.short_side import ShortSide
from pca_core.solvers.svd import svd_bytes
from pca_core.steps.imputation import FillCells

_FEWEST_ROWS, _SAMPLE_ROWS, _SAMPLE_SIDE, _SAMPLE_CELLS = 200, 20_000, 1000, 25_000_000
# Resampling costs rows × columns × the shorter of the two, many times over.
_SAMPLE_WORK = 2 * 10**9
# Beyond this side, the smallest eigenvalues are refined only on request.
_WHOLE_SPECTRUM_SECONDS, _REFINED_SIDE = 7, 700
# How many components are looked at, with the whole spectrum and without.
_LEADING, _LEADING_IF_COSTLY = 20, 10
LARGEST_COVARIANCE_SIDE = 2000
# A large Gram matrix is summed from parts. Their number is fixed, so that it rounds alike on any number of cores.
_GRAM_PARTS, _PARALLEL_CELLS = 4, 2_000_000
# Where this share of the rows is complete, little is lost by testing those alone.
_MOSTLY_COMPLETE = 0.8


@dataclass(frozen=True)
class Sample:
    """Centred and scaled rows in their order, in units where the fitted table's total variance is 1."""

    values: Array
    weights: Array
    # Among the fitted columns.
    columns: Array
    null: NullModel
    is_simulated: bool = False
    # In each row. None if no cell was filled.
    filled_cells: Array | None = None

    @lazy
    def weighted(self) -> Array:
        return self.values * np.sqrt(self.weights)[:, None] if np.ptp(self.weights) else self.values

    @lazy
    def gram(self) -> Array:
        return shorter_gram(self.weighted)

    @lazy
    def eigenvalues(self) -> Array:
        return np.linalg.eigvalsh(self.gram)[::-1]

    def without_constants(self) -> "Sample":
        varying = self.values.any(axis=0)
        return self if varying.all() else replace(self, values=self.values[:, varying], columns=self.columns[varying])

    def as_measured(self) -> "Sample":
        """Without the rows that have filled cells, if they can be spared: such cells lie on the components."""
        if self.filled_cells is None or not self.null.is_independent:
            return self
        complete = np.flatnonzero(self.filled_cells == 0)
        if len(complete) < _MOSTLY_COMPLETE * len(self.values):
            return self
        values, weights = self.values[complete], self.weights[complete] / self.weights[complete].mean()
        values -= weights @ values / len(values)
        return Sample(values, weights, self.columns, replace(self.null, n_rows=len(complete)))


class Evidence:
    """`table` is the table as it was given to the fit."""

    def __init__(
        self, model: Model, table: Rows, seed: int = 0, order: RowOrder = AS_THEY_STAND, is_thorough: bool = False
    ) -> None:
        """Thorough evidence has even the smallest eigenvalues of a large table, whatever they cost."""
        self.model, self.table, self.seed, self.order, self._is_thorough = model, table, seed, order, is_thorough

    def random(self, stream: int) -> np.random.Generator:
        """A generator for each use, so that no check's result depends on which others ran."""
        return np.random.default_rng([self.seed, stream])

    @lazy
    def deep(self) -> Decomposition:
        """The model with eigenvalues beyond its cut, and the whole spectrum where that is affordable."""
        if self._quick:
            return self._quick
        whole = self._can_afford_all and (self._is_thorough or self._side <= _SAMPLE_SIDE)
        count = max(self.model.n_components + 1, _LEADING if whole else _LEADING_IF_COSTLY)
        return deepen(self.model, self.table, count, whole)

    @lazy
    def spectrum_is_whole(self) -> bool:
        is_exact = self._quick is not None or self.deep.solver.name != "iterative"
        return is_exact and self.deep.rank == len(self.deep.spectrum)

    @lazy
    def spectrum(self) -> Array:
        """Every eigenvalue that is known to full accuracy."""
        return self.deep.spectrum if self.spectrum_is_whole or self._quick else self.deep.explained_variance

    @lazy
    def _side(self) -> int:
        return costs.short_side(self.model.chain.over(self.table).shape) if self.model.has_rows else 0

    @lazy
    def _can_afford_all(self) -> bool:
        if not self.model.has_rows:
            return True
        is_quick = costs.gram_seconds(self.model.chain.over(self.table).shape, True) < _WHOLE_SPECTRUM_SECONDS
        return (is_quick or self._side <= _SAMPLE_SIDE) and svd_bytes(self._side) < memory_limit()

    @lazy
    def _quick(self) -> Decomposition | None:
        """A large table's eigenvalues from one pass, if those reach well beyond the cut."""
        if (
            self._is_thorough
            or self._side <= _REFINED_SIDE
            or not (self._can_afford_all and self.model.solver.converged)
        ):
            return None
        found = with_later_eigenvalues(self.model, self.table)
        return found if len(found.spectrum) > max(self.model.n_components, _LEADING) else None

    def eigenvalues(self, count: int) -> Array:
        """At least so many, if there are."""
        return self.spectrum if len(self.spectrum) > count else deepen(self.deep, self.table, count).spectrum

    @lazy
    def covariance(self) -> Array | None:
        """Of Z, with trace 1. None where there are too many columns."""
        model, columns = self.model, self.model.columns
        if not model.has_rows:
            return given_covariance(model, self.table)
        if len(columns) > LARGEST_COVARIANCE_SIDE or product_bytes(len(columns)) > memory_limit():
            return None
        rows = model.chain.over(self.table)
        centred = Centred(rows, summarise(rows, True), columns.sd_power, model.ddof, False, columns.share_factor)
        matrix = ShortSide(centred).column_gram() * columns.varying * columns.varying[:, None]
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
        model, width = self.model, len(self.model.columns)
        if not model.n_rows:
            return None
        cells = int(min(_SAMPLE_CELLS, memory_limit() // 64))
        most = min(_SAMPLE_ROWS, _SAMPLE_WORK // width**2) if width <= _SAMPLE_SIDE else _SAMPLE_SIDE
        if min(model.n_rows, width) > _SAMPLE_SIDE:
            # The tests cost the cube of this, and should cost less than the table's own SVD.
            svd_side = (model.n_rows * width * min(model.n_rows, width)) ** (1 / 3)
            most = int(np.clip(svd_side / 3, _REFINED_SIDE, _SAMPLE_SIDE))
        n_rows = min(model.n_rows, most, max(cells // width, _FEWEST_ROWS))
        if not model.has_rows:
            values = simulated_rows(given_covariance(model, self.table), n_rows, self.random(0))
            return Sample(values, np.ones(n_rows), np.arange(width), NullModel(n_rows), is_simulated=True)
        columns = sample_positions(width, cells // n_rows)
        claim(40 * n_rows * len(columns), "Resampling the table")
        block = self.order.sample(model.chain.over(self.table), n_rows)
        values = np.empty((len(block), len(columns)))
        for start in range(0, len(block), height := max(1, 2**18 // width)):
            centred = Projection(model, block.take(slice(start, start + height)), 1).centred
            values[start : start + height] = centred if len(columns) == width else centred[:, columns]
        weights = block.row_weights() / block.row_weights().mean()
        values *= model.columns.varying[columns] / np.sqrt(model.total_variance)
        values -= weights @ values / len(values)
        filled_cells = None
        if filling := model.chain.find(FillCells):
            rows = filling.cells // len(model.chain.before(filling).names)
            filled_cells = np.bincount(rows, minlength=self.table.shape.n_rows)[block.row_positions()]
        return Sample(values, weights, columns, NullModel.of(model, len(values), columns), filled_cells=filled_cells)


def shorter_gram(values: Array) -> Array:
    tall = values.T if values.shape[0] < values.shape[1] else values
    if tall.size <= _PARALLEL_CELLS:
        return np.asarray(tall.T @ tall)
    return np.asarray(np.sum(in_parallel(lambda part: part.T @ part, np.array_split(tall, _GRAM_PARTS)), axis=0))
