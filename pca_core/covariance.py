"""A PCA from a covariance or correlation matrix, when the rows are not at hand."""

from collections.abc import Sequence

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.checks.fit_notices import with_notices
from pca_core.errors import PcaError
from pca_core.model import Model
from pca_core.options import DEFAULT_COMPONENTS, Options
from pca_core.phrases import clip
from pca_core.preparation.centred import column_divisors
from pca_core.preparation.missing import Cleaning, refuse_infinite
from pca_core.preparation.pipeline import Pipeline
from pca_core.runtime.rows import Block
from pca_core.solvers.solution import Demand, SolverReport
from pca_core.solvers.symmetric import graded_eigenpairs
from pca_core.tolerances import axis_signs, product_rounding

# In correlation units: what printing a valid matrix to six digits can do to it.
_PRINTING_ERROR = 1e-6


def fit_covariance(given: Array, options: Options, names: Sequence[str], weighted: bool) -> Model:
    if weighted or options.preprocess != "none" or options.top_variable or options.solver == "iterative":
        raise PcaError(
            "invalid_argument",
            "Weights, preprocess, top_variable and solver='iterative' need rows. With input_kind='covariance', "
            "leave them out.",
        )
    covariance = checked_covariance(given, names)
    side, sd = len(covariance), np.sqrt(covariance.diagonal())
    fitted = np.arange(side) if options.scale == "none" else np.flatnonzero(sd)
    divisors = column_divisors(sd[fitted], options.scale)
    matrix = covariance[np.ix_(fitted, fitted)] / divisors / divisors[:, None]
    if not 1e-290 < matrix.max() < 1e290:
        raise PcaError("out_of_range", "The variances are too near the limits of 64-bit floats. Change the units.")
    values, axes = graded_eigenpairs(matrix)
    errors = product_rounding(side) * (np.abs(axes) @ np.sqrt(matrix.diagonal())) ** 2
    real = values > errors
    values, axes, errors = values[real], axes[real], errors[real]
    trace = max(float(matrix.trace()), float(values.sum()))
    count = Demand(options.n_components or DEFAULT_COMPONENTS, options.variance_target).count_among(values, trace)
    axes = axes[: count + 1]
    with_next = Model(
        options=options,
        pipeline=Pipeline(Cleaning(np.arange(side), side, options.sample_size or 0), "none", names),
        fitted=fitted,
        mean=np.zeros(side),
        sd=sd,
        axes=axes * axis_signs(axes)[:, None],
        spectrum=values,
        total_variance=trace,
        effective_rows=options.sample_size,
        rank=len(values),
        solver=SolverReport("svd", True, 0, float((errors / values)[:count].max())),
    )
    return with_notices(with_next, count, None, [])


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
