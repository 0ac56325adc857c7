"""Rows as the model sees them: their scores, and their distances within and from its components."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import (
    EPSILON,
    Array,
    column_factors,
    dense,
    is_sparse,
    squared_row_norms,
    with_values,
)
from pca_core.decomposition import Decomposition
from pca_core.lazy import lazy
from pca_core.runtime.rows import Block, Result, Rows
from pca_core.steps.imputation import FillCells

_PROJECTED_CELLS = 2**18
# Centring a sparse row after multiplying loses three digits where a mean is this many standard deviations.
_LARGEST_SPARSE_MEAN = 1e3
# Below this share of a row's squared distance, Q as a difference has lost too many digits.
_CANCELLED_SHARE = 1e-5


@dataclass(frozen=True)
class Projection:
    """`block` holds complete rows as the model's chain gives them. A row of NaN had no values."""

    model: Decomposition
    block: Block
    n_components: int
    # For new rows, the cells that were filled from the model.
    gaps: Array | None = None
    are_fitted: bool = False

    @lazy
    def _stays_sparse(self) -> bool:
        columns = self.model.columns
        return is_sparse(self.block.values) and bool(
            (np.abs(columns.centre) <= _LARGEST_SPARSE_MEAN * columns.sd).all()
        )

    @lazy
    def centred(self) -> Array:
        """Z."""
        columns = self.model.columns
        values: Array = np.subtract(dense(self.block.values), columns.centre)
        if columns.is_weighted:
            values /= columns.divisor
        return values

    @lazy
    def scores(self) -> Array:
        columns, axes = self.model.columns, self.model.axes[: self.n_components]
        if not self._stays_sparse:
            return np.asarray(self.centred @ axes.T)
        directions = (axes / columns.divisor).T
        return np.asarray(self.block.values @ directions - columns.centre @ directions)

    @lazy
    def squared_distance(self) -> Array:
        """From the centre, over all fitted columns."""
        if not self._stays_sparse:
            return squared_row_norms(self.centred)
        values, columns = self.block.values, self.model.columns
        centre = columns.centre / columns.divisor
        scaled = with_values(values, values.data / column_factors(values, columns.divisor))
        return np.asarray(squared_row_norms(scaled) - 2 * (scaled @ centre) + centre @ centre)

    @lazy
    def t2(self) -> Array:
        """Hotelling's T² = Σ t²/λ."""
        return squared_row_norms(self.scores / np.sqrt(self.model.spectrum[: self.n_components]))

    @lazy
    def q(self) -> Array:
        """The squared residual. What rounding alone would leave is zero."""
        distance, model = self.squared_distance, self.model
        q = distance - squared_row_norms(self.scores)
        if self.n_components == len(model.columns):
            return np.where(np.isnan(q), np.nan, 0.0)
        if len(close := np.flatnonzero(q < _CANCELLED_SHARE * distance)):
            q[close] = squared_row_norms(self.take(close).residuals)
            centre = EPSILON * model.columns.centre / model.columns.divisor
            noise = max(1e-13, model.solver.relative_error) ** 2 * (distance + model.total_variance)
            q[q <= noise + 16 * centre @ centre] = 0
        return np.asarray(q)

    @property
    def residuals(self) -> Array:
        return np.asarray(self.centred - self.scores @ self.model.axes[: self.n_components])

    def made_up(self, row: int) -> Array:
        """Which of a row's cells were filled in, not measured."""
        chain = self.model.chain
        if self.are_fitted and (filling := chain.find(FillCells)):
            read = chain.before(filling).sources
            return np.isin(chain.sources, read[filling.columns_at(int(self.block.positions[row]), len(read))])
        return np.zeros(len(self.model.columns), bool) if self.gaps is None else np.asarray(self.gaps[row])

    def take(self, rows: Array | slice) -> "Projection":
        return replace(self, block=self.block.take(rows), gaps=None if self.gaps is None else self.gaps[rows])


def projection_height(rows: Rows, model: Decomposition) -> int:
    """Dense copies of a block stay small, even where the table is sparse."""
    cells = _PROJECTED_CELLS if rows.shape.density is None else 16 * _PROJECTED_CELLS
    return max(8, cells // max(len(model.chain.given_names), len(model.columns)))


def project_fitted(model: Decomposition, block: Block, n_components: int | None = None) -> Projection:
    """`block` is from the table as it was given. Rows that the fit left out are left out again."""
    return Projection(model, model.chain.apply(block), n_components or model.n_components, are_fitted=True)


def reduce_fitted(
    model: Decomposition,
    table: Rows,
    work: Callable[[Iterable[Projection]], Result],
    merge: Callable[[Result, Result], Result],
) -> Result:
    """One pass over the fitted rows of the table as it was given."""

    def on_blocks(blocks: Iterable[Block]) -> Result:
        return work(Projection(model, block, model.n_components, are_fitted=True) for block in blocks)

    return model.chain.over(table).reduce(on_blocks, merge, projection_height(table, model))


def project_sample(model: Decomposition, table: Rows, sample: Block) -> Iterator[Projection]:
    """Rows that have passed the chain, a few at a time."""
    for block in sample.split(projection_height(table, model)):
        yield Projection(model, block, model.n_components, are_fitted=True)
