"""A PCA from a covariance or correlation matrix, when the rows are not at hand."""

from collections.abc import Sequence

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.decomposition import Decomposition
from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_core.runtime.rows import Block
from pca_core.solvers.centred import column_divisors
from pca_core.solvers.solution import Demand, SolverReport
from pca_core.solvers.symmetric import graded_eigenpairs
from pca_core.steps.census import refuse_infinite
from pca_core.steps.chain import Chain
from pca_core.steps.coding import CodedColumns
from pca_core.steps.selection import KeepVaryingColumns
from pca_core.tolerances import axis_signs, product_rounding

# In correlation units: what printing a valid matrix to six digits can do to it.
_PRINTING_ERROR = 1e-6
# Sums of larger variances would leave 64-bit floats.
_LARGEST_VARIANCE = 1e290


def decompose_covariance(
    given: Array, names: Sequence[str], sd_power: float, sample_size: int, ddof: int, demand: Demand, spare: int = 0
) -> tuple[Decomposition, int]:
    """With `spare` axes beyond those demanded; and how many were demanded. A sample size of 0 is unknown."""
    covariance = checked_covariance(given, names)
    side, sd, chain = len(covariance), np.sqrt(covariance.diagonal()), Chain(names)
    if sd_power and not sd.all():
        chain = chain.then(KeepVaryingColumns(np.flatnonzero(sd), np.zeros(side), sd))
    kept = chain.sources
    divisors = column_divisors(sd[kept], sd_power)
    matrix = covariance[np.ix_(kept, kept)] / divisors / divisors[:, None]
    if not 1 / _LARGEST_VARIANCE < matrix.max() < _LARGEST_VARIANCE:
        raise PcaError("out_of_range", "The variances are too near the limits of 64-bit floats. Change the units.")
    values, axes = graded_eigenpairs(matrix)
    errors = product_rounding(side) * (np.abs(axes) @ np.sqrt(matrix.diagonal())) ** 2
    real = values > errors
    values, axes, errors = values[real], axes[real], errors[real]
    trace = max(float(matrix.trace()), float(values.sum()))
    count = demand.count_among(values, trace)
    axes = axes[: count + spare]
    decomposition = Decomposition(
        chain=chain,
        columns=CodedColumns(chain.names, kept, np.zeros(len(kept)), divisors, sd[kept], sd_power, np.zeros(len(kept))),
        axes=axes * axis_signs(axes)[:, None],
        spectrum=values,
        total_variance=trace,
        rank=len(values),
        solver=SolverReport("svd", True, 0, float((errors / values)[:count].max())),
        has_rows=False,
        n_rows=sample_size,
        effective_rows=sample_size or None,
        ddof=ddof,
    )
    return decomposition, count


def checked_covariance(given: Array, names: Sequence[str]) -> Array:
    """The full symmetric matrix. Papers print one triangle, so the other may be empty."""
    if given.shape[0] != given.shape[1]:
        raise PcaError(
            "invalid_argument",
            f"A covariance matrix is square, but this table is {given.shape[0]:,} × {given.shape[1]:,}. "
            "For samples in rows, leave input_kind out.",
        )
    refuse_infinite(Block(given, range(len(given))), names)
    matrix = np.where(np.isnan(given), given.T, given).astype(np.float64)

    def first_pair(marked: Array) -> str:
        row, column = np.argwhere(marked)[0]
        return f"'{clip(names[row])}' and '{clip(names[column])}'"

    if np.isnan(matrix).any():
        raise PcaError("missing_values", f"The entry for {first_pair(np.isnan(matrix))} is missing. Fill it in.")
    if not matrix.any():
        raise PcaError("no_variance", "Every entry of the matrix is zero. Give a matrix with some variance.")
    sd = np.sqrt(np.abs(matrix.diagonal()))
    if (uneven := np.abs(matrix - matrix.T) > _PRINTING_ERROR * sd * sd[:, None]).any():
        raise PcaError(
            "invalid_argument",
            f"The matrix is not symmetric: its two entries for {first_pair(uneven)} differ. Correct them, or "
            "for samples in rows leave input_kind out.",
        )
    matrix = matrix / 2 + matrix.T / 2
    smallest = np.linalg.eigvalsh(ratio(ratio(matrix, sd), sd[:, None]))[0]
    if smallest < -_PRINTING_ERROR * np.sqrt(len(matrix)) or matrix[sd == 0].any():
        raise PcaError(
            "invalid_argument",
            f"No data has this covariance matrix: it has a negative eigenvalue ({np.linalg.eigvalsh(matrix)[0]:.3g}). "
            "A typing error, heavy rounding or pairwise deletion can cause that. Correct it, or give the rows.",
        )
    return np.asarray(matrix)
