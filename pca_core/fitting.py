"""The fit: prepare the rows, solve, and check what can be said of the answer."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from pca_core.arrays import Array, dense, largest
from pca_core.checks.fit_notices import with_notices
from pca_core.checks.gaps import SampleScores
from pca_core.covariance import fit_covariance
from pca_core.errors import PcaError
from pca_core.inputs import as_matrix, as_weights, frame_names, is_frame
from pca_core.model import Model
from pca_core.notices import Notice
from pca_core.options import DEFAULT_COMPONENTS, InputKind, Missing, Options, Preprocess, Scale, Solver
from pca_core.phrases import NumberedNames, count_of
from pca_core.preparation.centred import Centred
from pca_core.preparation.moments import NonFiniteCellsError, summarise
from pca_core.preparation.pipeline import Pipeline, cleaned, held, untouched
from pca_core.projection import Projection, fitted_rows
from pca_core.runtime.blas import single_threaded_blas
from pca_core.runtime.rows import Block, HeldRows, Rows, rows_of
from pca_core.runtime.supervision import claim
from pca_core.solvers.routes import choose_route, solve
from pca_core.solvers.solution import Demand

# BLAS starts no threads for a table this small, so there is nothing to hold.
_TINY_CELLS = 2000
_SAMPLE_CELLS = 2**20


def fit(
    x: Any,
    n_components: int | None = None,
    *,
    variance_target: float | None = None,
    scale: Scale = "none",
    ddof: int = 1,
    weights: Any = None,
    missing: Missing = "auto",
    preprocess: Preprocess | None = None,
    top_variable: int | None = None,
    input_kind: InputKind = "rows",
    sample_size: int | None = None,
    solver: Solver = "auto",
    max_iterations: int | None = None,
    column_names: Sequence[str] | None = None,
) -> Model:
    """The PCA of an array, a SciPy sparse matrix or a data frame whose rows are samples. NaN is a missing cell.

    Raises `PcaError`, whose `code` names the kind of failure. `x` is never changed.
    """
    options = Options(
        n_components,
        variance_target,
        scale,
        ddof,
        missing,
        preprocess or "none",
        top_variable,
        input_kind,
        sample_size,
        solver,
        max_iterations,
    )
    matrix = as_matrix(x)
    if column_names is None and is_frame(x):
        column_names = frame_names(x)
    names = NumberedNames(matrix.shape[1]) if column_names is None else tuple(column_names)
    if len(names) != matrix.shape[1]:
        raise PcaError("invalid_argument", f"Give {matrix.shape[1]:,} column names, not {len(names):,}.")
    return fit_rows(rows_of(matrix, as_weights(weights, matrix.shape[0])), options, names, weights is not None)


def fit_rows(table: Rows, options: Options, names: Sequence[str], weighted: bool = False) -> Model:
    """The same fit on any source of rows: in memory, streamed from a file, or on a cluster."""
    shape = table.shape
    if not shape.n_columns:
        raise PcaError("no_numeric_columns", "The table has no columns. Give rows of numbers.")
    if options.input_kind == "covariance":
        claim(64 * shape.n_rows * shape.n_columns, "Decomposing this matrix")
        return fit_covariance(dense(table.whole().values), options, names, weighted)
    if shape.n_rows < 2:
        raise PcaError(
            "too_few_rows",
            f"The table has {count_of(shape.n_rows, 'row')}; a PCA needs at least 2. If the samples are in "
            "columns, transpose it.",
        )
    with single_threaded_blas() if shape.stored_cells > _TINY_CELLS else nullcontext():
        if not weighted:
            try:
                return _fit_clean(table, untouched(table, options, names), options, [])
            except NonFiniteCellsError:
                pass
        key = "cleaned", options.missing, options.preprocess, options.max_iterations
        pipeline, notices = table.remember(key, lambda: cleaned(table, options, names))
        return _fit_clean(table, pipeline, options, notices)


def deepen(model: Model, table: Rows, n_components: int, whole_spectrum: bool = False) -> Model:
    """The same analysis with at least `n_components`, for questions about what lies beyond the cut."""
    count = max(n_components, model.n_components)
    options = replace(model.options, n_components=count, variance_target=None, solver="auto", max_iterations=None)
    if options.input_kind == "covariance":
        return fit_covariance(dense(table.whole().values), options, model.pipeline.column_names, False)
    deeper = _fit_clean(table, model.pipeline, options, [], whole_spectrum)
    if not model.solver.converged:
        return deeper
    # Tied axes are arbitrary and differ between routes, so the kept ones stay as they were stored.
    return replace(deeper, axes=np.vstack([model.axes, deeper.axes[model.n_components :]]))


def refit_axes(block: Block, options: Options) -> Model:
    """A fit of complete, preprocessed rows without its warnings, for resampling."""
    weights = None if block.weights is None else block.weights / block.weights.mean()
    rows = HeldRows([replace(block, weights=weights)])
    pipeline = untouched(rows, options, NumberedNames(rows.shape.n_columns))
    with_next, count, _ = _solve(rows, pipeline, options, whole_spectrum=False)
    return replace(with_next, axes=with_next.axes[:count])


def _fit_clean(
    table: Rows, pipeline: Pipeline, options: Options, notices: list[Notice], whole_spectrum: bool = False
) -> Model:
    return with_notices(*_solve(table, pipeline, options, whole_spectrum), notices)


def _solve(table: Rows, pipeline: Pipeline, options: Options, whole_spectrum: bool) -> tuple[Model, int, SampleScores]:
    """A model with one axis beyond the cut, where the cut is, and a way to sample its scores."""
    rows = pipeline.over(table)
    single_precision = table.shape.single_precision and options.preprocess == "none"
    every_column, chosen = None, np.arange(rows.shape.n_columns)
    if options.top_variable is not None and options.top_variable < len(chosen):
        every_column = Centred(rows, summarise(rows, False), "standard", options.ddof, single_precision)
        chosen = np.sort(largest(every_column.sd, options.top_variable))
        rows = rows.select(chosen)

    demand = Demand(options.n_components or DEFAULT_COMPONENTS, options.variance_target, whole_spectrum)
    route = choose_route(rows.shape, demand, options.solver, options.max_iterations)
    source = rows
    if route.name == "iterative" or rows.shape.n_columns > rows.shape.n_rows:
        rows = held(rows)
    moments = source.remember(("summary", route.name), lambda: summarise(rows, route.needs_products(rows.shape)))
    centred = Centred(rows, moments, options.scale, options.ddof, single_precision)
    solution = solve(centred, route, demand)

    kept = np.flatnonzero(~centred.constant) if options.scale != "none" else np.arange(len(chosen))
    axes = solution.vectors if len(kept) == len(chosen) else solution.vectors[:, kept]
    # Rounding must not let the parts exceed the whole.
    trace = max(centred.trace, float(solution.eigenvalues[: len(axes)].sum()))
    summary = every_column or centred
    with_next = Model(
        options=options,
        pipeline=pipeline,
        fitted=chosen[kept],
        mean=summary.mean,
        sd=summary.sd,
        axes=np.ascontiguousarray(axes),
        spectrum=solution.eigenvalues * centred.variance_unit,
        total_variance=trace * centred.variance_unit,
        effective_rows=centred.effective_rows,
        rank=solution.rank,
        solver=solution.report,
    )

    def sample_scores(most: int) -> tuple[Array, Array]:
        if solution.row_vectors is not None and centred.effective_rows == rows.shape.n_rows:
            return solution.row_vectors[: len(axes)].T, np.ones(rows.shape.n_rows)
        row_cells = max(table.shape.stored_cells / table.shape.n_rows, 1)
        count = min(max(int(_SAMPLE_CELLS // row_cells), 200), most)
        sample = fitted_rows(with_next, table).sample(count)
        blocks = sample.split(4 * rows.shape.block_height)
        scores = [Projection(with_next, block, with_next.n_components).scores for block in blocks]
        return np.concatenate(scores), sample.row_weights()

    return with_next, solution.count, sample_scores
