"""95% limits for T² and Q. Fitted rows and new rows need different ones.

A fitted row helped to place the axes, so its residual is smaller than a new row's: on a wide table,
by so much that a limit from fitted residuals flags most new rows.
"""

import math
from dataclasses import replace

import numpy as np

from pca_core.arrays import Array, is_sparse, take_columns
from pca_core.errors import PcaError
from pca_core.fitting import refit_axes
from pca_core.model import Model
from pca_core.projection import Projection, fitted_rows, projection_height
from pca_core.runtime.rows import Block, Rows
from pca_core.runtime.supervision import memory_limit
from pca_core.runtime.threads import in_parallel

CONFIDENCE = 0.95
_NORMAL_QUANTILE = 1.6448536269514722
_FOLDS = 10
_HELD_OUT_ROWS = 2000
# Rows × columns × the shorter side, summed over the refits.
_REFIT_WORK = 5e8
_SAMPLE_CELLS = 2_000_000


def t2_limit(model: Model, count: int, new_rows: bool) -> float | None:
    """The F limit for new rows, the Beta limit for fitted ones. None where too few rows define it."""
    from scipy import special

    n = model.effective_rows
    if n is None:
        return float(special.chdtri(count, 1 - CONFIDENCE))
    # Both formulas take λ on divisor n − 1.
    divisor = (model.n_rows - model.options.ddof) / (model.n_rows - 1)
    if new_rows:
        limit = (
            count * (n * n - 1) / (n * (n - count)) * special.fdtri(count, n - count, CONFIDENCE) if n > count else None
        )
    else:
        limit = (
            (n - 1) ** 2 / n * special.betaincinv(count / 2, (n - count - 1) / 2, CONFIDENCE) if n > count + 1 else None
        )
    return float(limit * divisor) if limit is not None and math.isfinite(limit) else None


def fitted_q_limit(model: Model, table: Rows) -> float:
    q, _, weights = _sampled_distances(model, table)
    return _limit(q[:, -1], weights, model.total_variance, robust=False)


def new_q_limits(model: Model, table: Rows) -> Array:
    """One limit for each number of components up to the model's. NaN where the rows are too few."""
    count, n_rows, width = model.n_components, model.n_rows, len(model.fitted)
    if not model.has_rows:
        shares = model.spectrum / model.total_variance
        tails = [shares[k:] for k in range(1, count + 1)]
        return np.array([_box_limit(t.sum(), 2 * float(t @ t)) * model.total_variance for t in tails])
    # How far the fit flatters its own rows, in standard deviations of Q.
    optimism = count * (math.sqrt(2 / n_rows) + math.sqrt(width / 2) / n_rows)
    refittable = n_rows <= _HELD_OUT_ROWS and 24 * fitted_rows(model, table).shape.stored_cells < memory_limit()
    if refittable and (optimism > 0.1 or n_rows < 200) and n_rows < 20 * width + 200:
        q, weights = _held_out_q(model, table)
    else:
        q, t2, weights = _sampled_distances(model, table)
        # Leaving a row out enlarges its residual by 1/(1 − leverage), as in regression.
        leverage = np.minimum(weights[:, None] * (1 + t2) / n_rows, 0.5)
        q = q / (1 - leverage) ** 2 * (1 + (model.options.scale == "standard") * 2 / n_rows)
    limits = np.array([_limit(column, weights, model.total_variance, robust=True) for column in q.T])
    return np.where(np.arange(1, count + 1) < width, limits, 0)


def _by_count(rows: Projection) -> Array:
    """Q with 1, 2, … components."""
    dropped = np.cumsum(np.square(rows.scores)[:, :0:-1], axis=1)[:, ::-1]
    return np.asarray(rows.q[:, None] + np.hstack([dropped, np.zeros((len(dropped), 1))]))


def _sampled_distances(model: Model, table: Rows) -> tuple[Array, Array, Array]:
    rows = fitted_rows(model, table)
    sample = rows.sample(int(np.clip(_SAMPLE_CELLS * rows.shape.n_rows // rows.shape.stored_cells, 1000, 20_000)))

    def distances(block: Block) -> tuple[Array, Array]:
        part = Projection(model, block, model.n_components)
        return _by_count(part), np.cumsum(part.scores**2 / model.explained_variance, axis=1)

    q, t2 = zip(*map(distances, sample.split(projection_height(table, model))), strict=True)
    return np.concatenate(q), np.concatenate(t2), sample.row_weights()


def _held_out_q(model: Model, table: Rows) -> tuple[Array, Array]:
    """Refit, means and scales included, without each tenth of the rows: as many tenths as are cheap."""
    block, count = fitted_rows(model, table).whole(), model.n_components
    n_rows, width = block.values.shape
    work = (block.values.nnz * 2000 if is_sparse(block.values) else n_rows * width * (min(n_rows, width) + 200)) + 1
    folds = int(
        np.clip(_REFIT_WORK // work, math.ceil(200 / n_rows), min(_FOLDS, n_rows))
        if n_rows >= 20
        else min(_FOLDS, n_rows)
    )
    options = replace(
        model.options,
        n_components=count,
        variance_target=None,
        preprocess="none",
        top_variable=None,
        solver="auto",
        max_iterations=None,
    )
    membership = np.random.default_rng(0).permutation(n_rows) % _FOLDS

    def held_out(fold: int) -> tuple[Array, Array]:
        kept, held = (
            block.take(np.flatnonzero(membership != fold)),
            block.take(np.flatnonzero(membership == fold)),
        )
        q = np.full((len(held), count), np.nan)
        try:
            refit = refit_axes(kept, options) if len(kept) > 1 else None
        except PcaError as error:
            # The remaining rows may be all alike.
            if error.code not in ("no_variance", "out_of_range"):
                raise
            refit = None
        if refit is None:
            return q, held.row_weights()
        found = _by_count(
            Projection(refit, replace(held, values=take_columns(held.values, refit.fitted)), refit.n_components)
        )
        q[:] = found[:, np.minimum(np.arange(count), refit.n_components - 1)]
        return q, held.row_weights()

    results = in_parallel(held_out, range(folds)) if 1e6 < work < _REFIT_WORK else list(map(held_out, range(folds)))
    q, weights = zip(*results, strict=True)
    return np.concatenate(q), np.concatenate(weights)


def _limit(q: Array, weights: Array, unit: float, robust: bool) -> float:
    """The 95th percentile itself where there are rows enough and `robust` asks for it, else Box's fit."""
    known = ~np.isnan(q)
    q, weights = q[known] / unit, weights[known]
    if len(q) < 3:
        return math.nan
    if len(q) >= (200 if robust else 2000):
        return float(np.quantile(q, CONFIDENCE, weights=weights, method="inverted_cdf")) * unit
    unit, q = unit * (q.max() or 1), q / (q.max() or 1)
    mean = np.average(q, weights=weights)
    variance = np.average((q - mean) ** 2, weights=weights) * (len(q) + 1) / (len(q) - 1)
    return _box_limit(float(mean), float(variance)) * unit


def _box_limit(mean: float, variance: float) -> float:
    """Q ≈ g·χ²ₕ with these moments, by Wilson and Hilferty's cube root. It holds where Jackson–Mudholkar breaks."""
    if mean <= 0:
        return 0.0
    spread = min(variance / mean / (9 * mean), 0.5)
    return float(mean * (1 - spread + _NORMAL_QUANTILE * math.sqrt(spread)) ** 3)
