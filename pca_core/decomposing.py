"""From complete rows to their decomposition, by whichever route is cheapest."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import Array, dense, largest
from pca_core.covariance import decompose_covariance
from pca_core.decomposition import Decomposition
from pca_core.errors import PcaError
from pca_core.options import Solver
from pca_core.projection import Projection, reduce_fitted
from pca_core.runtime.rows import HeldRows, Rows, held
from pca_core.solvers.centred import Centred
from pca_core.solvers.costs import short_side
from pca_core.solvers.gram import eigenvalues_by_gram
from pca_core.solvers.moments import summarise
from pca_core.solvers.routes import choose_route, solve
from pca_core.solvers.short_side import ShortSide
from pca_core.solvers.solution import Demand
from pca_core.steps.chain import Chain
from pca_core.steps.coding import CodedColumns
from pca_core.steps.selection import KeepVaryingColumns
from pca_core.steps.transforms import Transform
from pca_core.tolerances import cell_rounding, promised_accuracy


@dataclass(frozen=True)
class Recipe:
    sd_power: float
    ddof: int
    top_variable: int | None = None
    solver: Solver = "auto"
    max_iterations: int | None = None
    # In place of the chain's, for rows that have passed another.
    share_factors: Array | None = None

    @classmethod
    def of(cls, fitted: Decomposition) -> "Recipe":
        """For the same columns again."""
        return cls(fitted.columns.sd_power, fitted.ddof, share_factors=fitted.columns.share_factor)


@dataclass(frozen=True)
class Solved:
    # With one axis beyond the cut where there is one, for the gap test.
    with_next: Decomposition
    count: int
    # Proportional to the scores on those axes, where the route found them on its way.
    row_vectors: Array | None = None

    @property
    def kept(self) -> Decomposition:
        return replace(self.with_next, axes=self.with_next.axes[: self.count])


def decompose(table: Rows, chain: Chain, demand: Demand, recipe: Recipe) -> Solved:
    """Raises NonFiniteCellsError if the chain leaves a gap."""
    rows = chain.over(table)
    single_precision = _stays_single(table, chain)
    every_column, chosen = None, np.arange(rows.shape.n_columns)
    if recipe.top_variable is not None and recipe.top_variable < len(chosen):
        # Standardising keeps columns of any size within range.
        every_column = Centred(rows, summarise(rows, False), 1, recipe.ddof, single_precision)
        chosen = np.sort(largest(every_column.sd, recipe.top_variable))
        rows = rows.select(chosen)

    source, is_wide = rows, short_side(rows.shape) < rows.shape.n_columns
    is_held = is_wide or isinstance(rows, HeldRows)
    route = choose_route(rows.shape, demand, recipe.solver, recipe.max_iterations, is_held)
    if route.name == "iterative" or is_wide:
        rows = held(rows)
    with_products = route.needs_products(rows.shape)
    is_rough = with_products and route.name == "rough gram"
    moments = source.remember(("summary", route.name), lambda: summarise(rows, with_products, is_rough))
    factors = (chain.share_factors if recipe.share_factors is None else recipe.share_factors)[chosen]
    centred = Centred(rows, moments, recipe.sd_power, recipe.ddof, single_precision, factors)
    solution = solve(centred, route, demand)

    # A constant column cannot be scaled. Unscaled, it may stay.
    kept = np.flatnonzero(~centred.constant) if recipe.sd_power or factors.any() else np.arange(len(chosen))
    summary = every_column or centred
    if len(kept) < len(summary.sd):
        chain = chain.then(KeepVaryingColumns(chosen[kept], summary.mean, summary.sd))
    axes = solution.vectors if len(kept) == len(chosen) else solution.vectors[:, kept]
    # Rounding must not let the parts exceed the whole.
    trace = max(centred.trace, float(solution.eigenvalues[: len(axes)].sum()))
    with_next = Decomposition(
        chain=chain,
        columns=CodedColumns(
            chain.names,
            chain.sources,
            centred.mean[kept],
            centred.divisors[kept],
            centred.sd[kept],
            recipe.sd_power,
            factors[kept],
        ),
        axes=np.ascontiguousarray(axes),
        spectrum=solution.eigenvalues * centred.variance_unit,
        total_variance=trace * centred.variance_unit,
        rank=solution.rank,
        solver=solution.report,
        has_rows=True,
        n_rows=rows.shape.n_rows,
        effective_rows=centred.effective_rows,
        ddof=recipe.ddof,
    )
    unweighted = centred.effective_rows == rows.shape.n_rows
    return Solved(with_next, solution.count, solution.row_vectors if unweighted else None)


def _stays_single(table: Rows, chain: Chain) -> bool:
    return table.shape.single_precision and chain.find(Transform) is None


def deepen(fitted: Decomposition, table: Rows, count: int, whole_spectrum: bool = False) -> Decomposition:
    """The same analysis with `count` components or all there are, for questions about what lies beyond the cut."""
    if not whole_spectrum and fitted.n_components >= min(count, fitted.rank or count):
        return fitted
    demand = Demand(max(count, fitted.n_components), whole_spectrum=whole_spectrum)
    if fitted.has_rows:
        deeper = decompose(table, fitted.chain, demand, Recipe.of(fitted)).kept
        deeper = replace(deeper, dependence=fitted.dependence)
    else:
        given, names = dense(table.whole().values), fitted.chain.given_names
        deeper, _ = decompose_covariance(given, names, fitted.columns.sd_power, fitted.n_rows, fitted.ddof, demand)
    if not fitted.solver.converged:
        return deeper
    # Tied axes are arbitrary and differ between routes, so the kept ones stay as they were stored.
    return replace(deeper, axes=np.vstack([fitted.axes, deeper.axes[fitted.n_components :]]))


def with_later_eigenvalues(fitted: Decomposition, table: Rows) -> Decomposition:
    """As far as they come cheaply. In a large table, the last of them would cost ten times all the others."""
    rows = fitted.chain.over(table)
    is_tall = short_side(rows.shape) == rows.shape.n_columns
    rows = rows if is_tall else held(rows)
    # Float32 products would vouch for too few.
    moments = summarise(rows, is_tall and not rows.shape.single_precision)
    columns, single_precision = fitted.columns, _stays_single(table, fitted.chain)
    centred = Centred(rows, moments, columns.sd_power, fitted.ddof, single_precision, columns.share_factor)
    values, rank = eigenvalues_by_gram(ShortSide(centred))
    return replace(fitted, spectrum=values * centred.variance_unit, rank=rank)


def given_row_count(fitted: Decomposition) -> int:
    """Of the table as it was given."""
    if not fitted.has_rows:
        return len(fitted.chain.given_names)
    return fitted.n_rows + sum(step.left_out_rows for step in fitted.chain.steps)


def is_fitted_table(fitted: Decomposition, table: Rows) -> bool:
    """Whether the table gives the model's centre, total variance and first eigenvalue. It costs a pass."""
    if table.shape.n_rows != given_row_count(fitted):
        return False
    columns, promised = fitted.columns, promised_accuracy(table.shape.single_precision).eigenvalue
    try:
        if not fitted.has_rows:
            again = deepen(fitted, table, fitted.n_components, whole_spectrum=True)
            return bool(np.allclose(again.explained_variance, fitted.explained_variance, rtol=promised, atol=0))

        def work(parts: Iterable[Projection]) -> Array:
            sums = np.zeros(3 + fitted.n_components)
            for part in parts:
                weights = part.block.row_weights()
                sums += [len(weights), *(weights @ np.c_[part.scores[:, 0] ** 2, part.squared_distance, part.scores])]
            return sums

        n_rows, along_first, distances, *offsets = reduce_fitted(fitted, table, work, operator.add)
    except PcaError as error:
        if error.code in ("too_large", "source_changed"):
            raise
        return False
    divisor = fitted.n_rows - fitted.ddof
    # Cells are only known to their last digit, which matters where a mean dwarfs its spread.
    rounding = cell_rounding(columns.centre / columns.divisor, table.shape.single_precision).max()
    slack = 10 * (promised + rounding / fitted.spectrum[0] ** 0.5)
    errors = [
        distances / divisor / fitted.total_variance - 1,
        along_first / divisor / fitted.spectrum[0] - 1 if fitted.solver.converged else 0,
        *(np.array(offsets) / fitted.n_rows / fitted.spectrum[0] ** 0.5),
    ]
    return bool(n_rows == fitted.n_rows and (np.abs(errors) <= slack).all())
