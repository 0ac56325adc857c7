"""The fit: prepare the rows, solve, and check what can be said of the answer."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pca_core.arrays import dense
from pca_core.covariance import decompose_covariance
from pca_core.decomposing import Recipe, Solved, decompose, is_fitted_table
from pca_core.errors import PcaError
from pca_core.findings import Finding, gravity
from pca_core.inference.checks import check_fit
from pca_core.inference.dependence import with_dependence
from pca_core.inference.gaps import gaps_of, sample_scores
from pca_core.inference.verdict import Verdict, judge_axes
from pca_core.inputs import as_matrix, as_weights, frame_columns, frame_levels, frame_names, is_frame
from pca_core.interpretation.signs import check_count, fitted_correlation, turned
from pca_core.model import Model
from pca_core.names import NumberedNames
from pca_core.new_rows import given_rows
from pca_core.options import DEFAULT_COMPONENTS, InputKind, Method, Missing, Options, Preprocess, Scale, Solver
from pca_core.phrases import count_of, quoted
from pca_core.runtime.blas import single_threaded_blas
from pca_core.runtime.rows import Rows, rows_of
from pca_core.runtime.supervision import claim
from pca_core.solvers.moments import NonFiniteCellsError
from pca_core.solvers.solution import Demand
from pca_core.steps.chain import Chain
from pca_core.steps.changes import Changes
from pca_core.steps.indicators import Categories
from pca_core.steps.preparation import plan_chain

# BLAS starts no threads for a table this small, so there is nothing to hold.
_TINY_CELLS = 2000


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
    log_columns: Sequence[str] = (),
    positive: Sequence[str] = (),
    method: Method = "pca",
    categorical: Sequence[str] = (),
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
        _name_list(log_columns),
        method,
    )
    words = frame_levels(x) if options.has_categories and is_frame(x) else {}
    matrix = frame_columns(x, range(x.shape[1]), words) if words else as_matrix(x)
    if column_names is None and is_frame(x):
        column_names = frame_names(x)
    names = NumberedNames(matrix.shape[1]) if column_names is None else tuple(column_names)
    if len(names) != matrix.shape[1]:
        raise PcaError("invalid_argument", f"Give {matrix.shape[1]:,} column names, not {len(names):,}.")
    if (named := {*options.log_columns, *_name_list(categorical)}) and (unknown := sorted(named.difference(names))):
        raise PcaError("invalid_argument", f"There is no column {quoted(unknown)}; the columns are {quoted(names)}.")
    categories: dict[str, Mapping[float, str]] = {
        name: {} for name in (names if method == "mca" else _name_list(categorical))
    }
    categories |= {names[place]: {code: word for word, code in own.items()} for place, own in words.items()}
    table: Rows = rows_of(matrix, as_weights(weights, matrix.shape[0]))
    changes = Changes.plan(table, names, options) if options.takes_changes and options.input_kind == "rows" else None
    model = fit_rows(
        changes.down(table, names) if changes else table, options, names, weights is not None, changes, categories
    )
    if not (rising := _name_list(positive)):
        return model
    check_count(model, rising)
    return turned(model, rising, [fitted_correlation(model, name, axis) for axis, name in enumerate(rising)])


def _name_list(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def judge(model: Model, x: Any, *, weights: Any = None) -> Verdict:
    """Whether another sample would give each kept axis, up to the tenth. `x` and `weights` are those of the fit."""
    every_column = np.arange(len(model.chain.given_names))
    table = given_rows(model, x, every_column, as_weights(weights, np.shape(x)[0]))
    with single_threaded_blas():
        if not is_fitted_table(model, table):
            raise PcaError("invalid_argument", "This is not the table that was fitted. Give that, and its weights.")
        return judge_axes(with_dependence(model, table), table)


def fit_rows(
    table: Rows,
    options: Options,
    names: Sequence[str],
    weighted: bool = False,
    changes: Changes | None = None,
    categories: Categories | None = None,
) -> Model:
    """The same fit on any source of rows: in memory, streamed from a file, or on a cluster.

    Where the options ask for changes, `table` holds those, and `changes` is the step that made them.
    Of `categories`, it holds the codes.
    """
    if not table.shape.n_columns:
        raise PcaError("no_numeric_columns", "The table has no columns. Give rows of numbers.")
    demand = Demand(options.n_components or DEFAULT_COMPONENTS, options.variance_target)
    with single_threaded_blas() if table.shape.stored_cells > _TINY_CELLS else nullcontext():
        if options.input_kind == "covariance":
            solved, findings = _solve_covariance(table, options, names, weighted, demand), list[Finding]()
        else:
            solved, findings = _solve_rows(table, options, names, weighted, demand, categories or {})
        scores = partial(sample_scores, solved, table) if solved.with_next.has_rows else None
        gaps = gaps_of(solved.with_next, solved.with_next.explained_variance, scores)
    kept = solved.kept
    if changes:
        kept = replace(kept, chain=Chain(names, (changes, *kept.chain.steps)))
    findings = sorted(findings + check_fit(kept, options, gaps), key=lambda found: gravity(found.code, found.severity))
    return Model(**vars(kept), options=options, ties=gaps.ties, warnings=tuple(findings))


def _solve_covariance(table: Rows, options: Options, names: Sequence[str], weighted: bool, demand: Demand) -> Solved:
    transforms = options.preprocess != "none" or options.log_columns
    if weighted or transforms or options.top_variable or options.solver == "iterative":
        raise PcaError(
            "invalid_argument",
            "Weights, preprocess, log_columns, top_variable and solver='iterative' need rows. With "
            "input_kind='covariance', leave them out.",
        )
    claim(64 * table.shape.n_rows * table.shape.n_columns, "Decomposing this matrix")
    given, sample_size = dense(table.whole().values), options.sample_size or 0
    return Solved(*decompose_covariance(given, names, options.sd_power, sample_size, options.ddof, demand, spare=1))


def _solve_rows(
    table: Rows, options: Options, names: Sequence[str], weighted: bool, demand: Demand, categories: Categories
) -> tuple[Solved, list[Finding]]:
    if table.shape.n_rows < 2:
        raise PcaError(
            "too_few_rows",
            f"The table has {count_of(table.shape.n_rows, 'row')}; a PCA needs at least 2. If the samples are in "
            "columns, transpose it.",
        )
    recipe = Recipe(options.sd_power, options.ddof, options.top_variable, options.solver, options.max_iterations)
    if not weighted and options.method == "pca":
        # The pass that a clean table needs is the one that finds out whether it is clean.
        with suppress(NonFiniteCellsError):
            chain, findings = plan_chain(table, options, names, categories, is_clean=True)
            return decompose(table, chain, demand, recipe), findings
    shared = replace(options, n_components=None, variance_target=None, scale="none", top_variable=None, solver="auto")
    key = "prepared", shared, tuple(categories)
    chain, findings = table.remember(key, lambda: plan_chain(table, options, names, categories, is_clean=False))
    return decompose(table, chain, demand, recipe), findings
