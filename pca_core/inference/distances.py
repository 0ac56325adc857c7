"""T² and Q of some fitted rows: as they are, and as they would be had the rows been new."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import Array, is_sparse
from pca_core.decomposing import Recipe, decompose
from pca_core.decomposition import Decomposition
from pca_core.errors import PcaError
from pca_core.inference.null_model import NullModel
from pca_core.inference.row_order import AS_THEY_STAND, RowOrder
from pca_core.names import NumberedNames
from pca_core.projection import Projection, project_fitted, project_sample
from pca_core.runtime.rows import Block, HeldRows, Rows
from pca_core.runtime.supervision import memory_limit
from pca_core.runtime.threads import in_parallel
from pca_core.solvers.solution import Demand
from pca_core.steps.chain import Chain

_FOLDS = 10
# Refits are for tables worth up to this many rows, and this many for each column, where the fit flatters
# its own rows by more than this many standard deviations of Q. Few rows always get them.
_HELD_OUT_ROWS, _HELD_OUT_ROWS_A_COLUMN, _NOTABLE_OPTIMISM, _FEW_ROWS = 2000, 20, 0.1, 200
# Rows × columns × the shorter side, summed over the refits; and the least that repays a second thread.
_REFIT_WORK, _PARALLEL_WORK = 5e8, 1e6
# However costly, refits must hold out this many rows.
_FEWEST_HELD_OUT = 20
_FEWEST_SAMPLE_ROWS, _SAMPLE_ROWS, _SAMPLE_CELLS = 1000, 20_000, 2_000_000
_LARGEST_LEVERAGE = 0.5


@dataclass(frozen=True)
class Distances:
    # A column for each number of components: 1, 2, ….
    t2: Array
    q: Array
    weights: Array

    @classmethod
    def of_sample(cls, model: Decomposition, table: Rows) -> "Distances":
        return cls.joined(map(cls.of, project_sample(model, table, reference_sample(model, table))))

    @classmethod
    def of(cls, rows: Projection) -> "Distances":
        squares = np.square(rows.scores)
        dropped = np.cumsum(squares[:, :0:-1], axis=1)[:, ::-1]
        q = rows.q[:, None] + np.hstack([dropped, np.zeros((len(dropped), 1))])
        return cls(np.cumsum(squares / rows.model.explained_variance, axis=1), q, rows.block.row_weights())

    @classmethod
    def joined(cls, parts: Iterable["Distances"]) -> "Distances":
        return cls(*map(np.concatenate, zip(*((part.t2, part.q, part.weights) for part in parts), strict=True)))

    def as_if_new(self, model: Decomposition) -> "Distances":
        """Leaving a row out enlarges its residual by 1/(1 − leverage), as in regression."""
        leverage = np.minimum(self.weights[:, None] * (1 + self.t2) / model.n_rows, _LARGEST_LEVERAGE)
        # A new row also meets standard deviations that it did not help to set.
        rescaling = 1 + 2 * model.columns.sd_power**2 / model.n_rows
        return replace(self, q=self.q / (1 - leverage) ** 2 * rescaling)


def reference_sample(model: Decomposition, table: Rows, order: RowOrder = AS_THEY_STAND) -> Block:
    rows = model.chain.over(table)
    return order.sample(rows, rows.shape.rows_within(_SAMPLE_CELLS, _FEWEST_SAMPLE_ROWS, _SAMPLE_ROWS))


def needs_refits(model: Decomposition, table: Rows) -> bool:
    n_rows, width = model.n_rows / model.inflation, len(model.columns)
    row_cells = model.chain.over(table).shape.stored_cells / model.n_rows
    if n_rows > _HELD_OUT_ROWS or 24 * row_cells * _refitted_rows(model) >= memory_limit():
        return False
    if n_rows < _FEW_ROWS or model.dependence:
        return True
    optimism = model.n_components * (math.sqrt(2 / n_rows) + math.sqrt(width / 2) / n_rows)
    return optimism > _NOTABLE_OPTIMISM and n_rows < _HELD_OUT_ROWS_A_COLUMN * width + _FEW_ROWS


def held_out_distances(model: Decomposition, table: Rows, order: RowOrder) -> Distances:
    """Refit, means and scales included, without each tenth of the rows: as many tenths as are cheap."""
    rows, count = model.chain.over(table), model.n_components
    block = order.sample(rows, _refitted_rows(model)) if model.dependence else rows.whole()
    n_rows, width = block.values.shape
    work = block.values.nnz * 2000 if is_sparse(block.values) else n_rows * width * (min(n_rows, width) + 200)
    fewest = math.ceil(_FEWEST_HELD_OUT * _FOLDS / n_rows * model.inflation)
    folds = min(max(int(_REFIT_WORK // (work + 1)), fewest), _FOLDS, n_rows)
    null = NullModel.of(model, n_rows)
    membership = null.folds(_FOLDS, np.random.default_rng(0))

    def held_out(fold: int) -> Distances:
        held = block.take(np.flatnonzero(membership == fold))
        refit = _refit(model, block.take(np.flatnonzero(null.apart_from(membership == fold))))
        if refit is None:
            unknown = np.full((len(held), count), np.nan)
            return Distances(unknown, unknown, held.row_weights())
        found = Distances.of(project_fitted(refit, held))
        counts = np.minimum(np.arange(count), refit.n_components - 1)
        return Distances(found.t2[:, counts], found.q[:, counts], found.weights)

    parallel = _PARALLEL_WORK < work < _REFIT_WORK
    return Distances.joined(in_parallel(held_out, range(folds)) if parallel else map(held_out, range(folds)))


def _refitted_rows(model: Decomposition) -> int:
    """Of a long series, twice as many rows as it is worth say nearly all that it does."""
    return min(model.n_rows, 2 * _HELD_OUT_ROWS)


def _refit(model: Decomposition, block: Block) -> Decomposition | None:
    """Of rows that have passed the chain. None where they are too few, or all alike."""
    if len(block) < 2:
        return None
    if block.weights is not None:
        block = replace(block, weights=block.weights / block.weights.mean())
    chain = Chain(NumberedNames(len(model.columns)))
    try:
        return decompose(HeldRows([block]), chain, Demand(model.n_components), Recipe.of(model)).kept
    except PcaError as error:
        if error.code not in ("no_variance", "out_of_range"):
            raise
        return None
