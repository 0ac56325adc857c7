"""95% limits for T² and Q. Fitted rows and new rows need different ones.

A fitted row helped to place the axes, so its residual is smaller than a new row's: on a wide table,
by so much that a limit from fitted residuals flags most new rows.
"""

import math
from dataclasses import replace

import numpy as np

from pca_core.arrays import Array, is_sparse
from pca_core.decomposing import Method, decompose
from pca_core.decomposition import Decomposition
from pca_core.errors import PcaError
from pca_core.inference.distributions import chi_squared_quantile
from pca_core.names import NumberedNames
from pca_core.projection import Projection, project_fitted, project_sample
from pca_core.runtime.rows import Block, HeldRows, Rows
from pca_core.runtime.supervision import memory_limit
from pca_core.runtime.threads import in_parallel
from pca_core.solvers.solution import Demand
from pca_core.steps.chain import Chain

CONFIDENCE = 0.95
_NORMAL_QUANTILE = 1.6448536269514722
_FOLDS = 10
# Refits are for tables of up to this many rows, and this many for each column, where the fit flatters
# its own rows by more than this many standard deviations of Q.
_HELD_OUT_ROWS, _HELD_OUT_ROWS_A_COLUMN, _NOTABLE_OPTIMISM = 2000, 20, 0.1
# Rows × columns × the shorter side, summed over the refits; and the least that repays a second thread.
_REFIT_WORK, _PARALLEL_WORK = 5e8, 1e6
_FEWEST_SAMPLE_ROWS, _SAMPLE_ROWS, _SAMPLE_CELLS = 1000, 20_000, 2_000_000
# From this many values on, the percentile itself is used. The fitted rows' own would flag 5% of them by
# construction, so it waits for more.
_HELD_OUT_PERCENTILE_ROWS, _FITTED_PERCENTILE_ROWS = 200, 2000
_FEWEST_VALUES = 3
_LARGEST_LEVERAGE = 0.5


def t2_limit(model: Decomposition, count: int, new_rows: bool) -> float | None:
    """The F limit for new rows, the Beta limit for fitted ones. None where too few rows define it."""
    from scipy import special

    n = model.effective_rows
    if n is None:
        return float(special.chdtri(count, 1 - CONFIDENCE))
    if new_rows and n > count:
        limit = count * (n * n - 1) / (n * (n - count)) * special.fdtri(count, n - count, CONFIDENCE)
    elif not new_rows and n > count + 1:
        limit = (n - 1) ** 2 / n * special.betaincinv(count / 2, (n - count - 1) / 2, CONFIDENCE)
    else:
        return None
    # Both formulas take λ on divisor n − 1.
    limit *= (model.n_rows - model.ddof) / (model.n_rows - 1)
    return float(limit) if math.isfinite(limit) else None


def fitted_limits(model: Decomposition, table: Rows, count: int) -> tuple[float | None, float | None]:
    """For T² and Q of the fitted rows, with `count` components."""
    q, _, weights = _sampled_distances(model, table)
    q_limit = _limit(q[:, count - 1], weights, model.total_variance, _FITTED_PERCENTILE_ROWS)
    return t2_limit(model, count, new_rows=False), None if math.isnan(q_limit) else q_limit


def new_q_limits(model: Decomposition, table: Rows) -> Array:
    """One limit for each number of components up to the model's. NaN where the rows are too few."""
    count, n_rows = model.n_components, model.n_rows
    if not model.has_rows:
        tails = [model.fractions[kept:] for kept in range(1, count + 1)]
        return np.array([_box_limit(tail.sum(), 2 * float(tail @ tail)) * model.total_variance for tail in tails])
    if _needs_refits(model, table):
        q, weights = _held_out_q(model, table)
    else:
        q, t2, weights = _sampled_distances(model, table)
        # Leaving a row out enlarges its residual by 1/(1 − leverage), as in regression.
        leverage = np.minimum(weights[:, None] * (1 + t2) / n_rows, _LARGEST_LEVERAGE)
        # A new row also meets standard deviations that it did not help to set.
        q = q / (1 - leverage) ** 2 * (1 + 2 * model.columns.sd_power**2 / n_rows)
    limits = np.array([_limit(column, weights, model.total_variance, _HELD_OUT_PERCENTILE_ROWS) for column in q.T])
    return np.where(np.arange(1, count + 1) < len(model.columns), limits, 0)


def _needs_refits(model: Decomposition, table: Rows) -> bool:
    n_rows, width = model.n_rows, len(model.columns)
    if n_rows > _HELD_OUT_ROWS or 24 * model.chain.over(table).shape.stored_cells >= memory_limit():
        return False
    if n_rows < _HELD_OUT_PERCENTILE_ROWS:
        return True
    optimism = model.n_components * (math.sqrt(2 / n_rows) + math.sqrt(width / 2) / n_rows)
    return optimism > _NOTABLE_OPTIMISM and n_rows < _HELD_OUT_ROWS_A_COLUMN * width + _HELD_OUT_PERCENTILE_ROWS


def _by_count(rows: Projection) -> Array:
    """Q with 1, 2, … components."""
    dropped = np.cumsum(np.square(rows.scores)[:, :0:-1], axis=1)[:, ::-1]
    return np.asarray(rows.q[:, None] + np.hstack([dropped, np.zeros((len(dropped), 1))]))


def _sampled_distances(model: Decomposition, table: Rows) -> tuple[Array, Array, Array]:
    """Q and T² with 1, 2, … components, and the weights."""
    rows = model.chain.over(table)
    affordable = _SAMPLE_CELLS * rows.shape.n_rows // rows.shape.stored_cells
    sample = rows.sample(int(np.clip(affordable, _FEWEST_SAMPLE_ROWS, _SAMPLE_ROWS)))
    q, t2 = [], []
    for part in project_sample(model, table, sample):
        q.append(_by_count(part))
        t2.append(np.cumsum(part.scores**2 / model.explained_variance, axis=1))
    return np.concatenate(q), np.concatenate(t2), sample.row_weights()


def _held_out_q(model: Decomposition, table: Rows) -> tuple[Array, Array]:
    """Refit, means and scales included, without each tenth of the rows: as many tenths as are cheap."""
    block, count = model.chain.over(table).whole(), model.n_components
    n_rows, width = block.values.shape
    work = block.values.nnz * 2000 if is_sparse(block.values) else n_rows * width * (min(n_rows, width) + 200)
    # However costly, they must hold out some twenty rows.
    fewest = math.ceil(20 * _FOLDS / n_rows)
    folds = min(max(int(_REFIT_WORK // (work + 1)), fewest), _FOLDS, n_rows)
    membership = np.random.default_rng(0).permutation(n_rows) % _FOLDS

    def held_out(fold: int) -> tuple[Array, Array]:
        held = block.take(np.flatnonzero(membership == fold))
        refit = _refit(model, block.take(np.flatnonzero(membership != fold)))
        if refit is None:
            return np.full((len(held), count), np.nan), held.row_weights()
        q = _by_count(project_fitted(refit, held))
        return q[:, np.minimum(np.arange(count), refit.n_components - 1)], held.row_weights()

    parallel = _PARALLEL_WORK < work < _REFIT_WORK
    q, weights = zip(*(in_parallel(held_out, range(folds)) if parallel else map(held_out, range(folds))), strict=True)
    return np.concatenate(q), np.concatenate(weights)


def _refit(model: Decomposition, block: Block) -> Decomposition | None:
    """Of rows that have passed the chain. None where they are too few, or all alike."""
    if len(block) < 2:
        return None
    if block.weights is not None:
        block = replace(block, weights=block.weights / block.weights.mean())
    chain = Chain(NumberedNames(len(model.columns)))
    try:
        return decompose(HeldRows([block]), chain, Demand(model.n_components), Method.of(model)).kept
    except PcaError as error:
        if error.code not in ("no_variance", "out_of_range"):
            raise
        return None


def _limit(q: Array, weights: Array, unit: float, rows_for_a_percentile: int) -> float:
    """The 95th percentile itself where there are rows enough, else Box's fit."""
    known = ~np.isnan(q)
    q, weights = q[known] / unit, weights[known]
    if len(q) < _FEWEST_VALUES:
        return math.nan
    if len(q) >= rows_for_a_percentile:
        return float(np.quantile(q, CONFIDENCE, weights=weights, method="inverted_cdf")) * unit
    largest = q.max() or 1
    mean = np.average(q / largest, weights=weights)
    variance = np.average((q / largest - mean) ** 2, weights=weights) * (len(q) + 1) / (len(q) - 1)
    return _box_limit(float(mean), float(variance)) * unit * float(largest)


def _box_limit(mean: float, variance: float) -> float:
    """Q ≈ g·χ²ₕ with these moments. It holds where Jackson–Mudholkar breaks."""
    if mean <= 0 or variance <= 0:
        return max(float(mean), 0.0)
    freedom = 2 * mean / variance * mean
    return float(mean * chi_squared_quantile(freedom, _NORMAL_QUANTILE) / freedom)
