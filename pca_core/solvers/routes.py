"""Choose the cheapest route that keeps the promise, and fall back when it cannot."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pca_core.arrays import Array
from pca_core.options import Solver
from pca_core.runtime.rows import Shape
from pca_core.runtime.supervision import memory_limit
from pca_core.solvers import costs
from pca_core.solvers.centred import Centred
from pca_core.solvers.gram import solve_by_gram
from pca_core.solvers.iterative import solve_by_iteration
from pca_core.solvers.moments import product_bytes
from pca_core.solvers.rough_gram import solve_by_rough_gram
from pca_core.solvers.short_side import ShortSide
from pca_core.solvers.solution import Demand, Solution
from pca_core.solvers.svd import solve_by_svd
from pca_core.tolerances import axis_signs

_SMALL_WORK = 20_000
_DEFAULT_STEPS = 2000
# A Gram matrix beyond this side takes minutes and gigabytes, even where there is no budget.
_LARGEST_GRAM_SIDE = 16_000
# How many components a variance target is assumed to need, when comparing routes.
_TARGET_GUESS = 100


@dataclass(frozen=True)
class Route:
    name: Literal["svd", "gram", "rough gram", "iterative"]
    max_steps: int = 0
    falls_back: bool = False
    # Whether to give up as soon as the wanted eigenvalues are seen to lie in noise.
    leaves_noise: bool = False

    def needs_products(self, shape: Shape) -> bool:
        """Whether the pass for the means should gather the columns' cross-products too."""
        return self.name in ("gram", "rough gram") and costs.short_side(shape) == shape.n_columns


def choose_route(shape: Shape, demand: Demand, solver: Solver, max_iterations: int | None, is_held: bool) -> Route:
    """`is_held` says that a second pass would cost only its arithmetic."""
    side, steps = costs.short_side(shape), max_iterations or _DEFAULT_STEPS
    if solver == "iterative":
        return Route("iterative", steps)
    if solver == "svd" or shape.n_rows * shape.n_columns * side <= _SMALL_WORK:
        return Route("svd")
    if demand.whole_spectrum:
        return Route("gram")
    if side > _LARGEST_GRAM_SIDE or product_bytes(side) > memory_limit():
        return Route("iterative", steps)
    count = demand.count if demand.target is None else _TARGET_GUESS
    exact = costs.gram_seconds(shape, whole_spectrum=demand.target is not None or count > side // 20)
    affordable = exact / costs.krylov_step_seconds(shape, count)
    typical = costs.typical_krylov_steps(shape, count)
    if affordable < 1.2 * typical or 4 * count > side:
        return Route(
            "rough gram" if is_held and demand.target is None and costs.rough_gram_pays(shape, count) else "gram"
        )
    # An iteration that outlasts the typical count has met a flat spectrum. It goes on only if
    # even that would be no dearer than the exact route.
    if affordable < 2 * typical:
        return Route("iterative", min(steps, int(1.4 * typical)), falls_back=True, leaves_noise=True)
    return Route("iterative", min(steps, int(1.5 * affordable)), falls_back=True)


def solve(centred: Centred, route: Route, demand: Demand) -> Solution:
    """The solution with its vectors as signed axes over the columns, and rounding's components gone."""
    table = ShortSide(centred)
    solution = None
    if route.name == "iterative":
        solution = solve_by_iteration(table, demand, route.max_steps, route.leaves_noise)
        if route.falls_back and not solution.report.converged:
            solution = None
    if route.name == "rough gram":
        solution = solve_by_rough_gram(table, demand)
    if solution is None and route.name != "svd":
        solution = solve_by_gram(table, demand)
    solution = solution or solve_by_svd(table, demand)
    axes = table.axes(solution.vectors)
    axes = np.where(centred.constant, 0, axes) if centred.constant.any() else axes
    axes = axes * axis_signs(axes)[:, None]
    solution = replace(solution, vectors=axes, row_vectors=solution.vectors if table.wide else None)
    return _without_rounding(solution, centred.rounding)


def _without_rounding(solution: Solution, rounding: Array) -> Solution:
    """Cells near 1e9 are only known to 1e-7. A direction that varies no more than that is not real."""
    axes, values = solution.vectors, solution.eigenvalues
    if values[len(axes) - 1] > rounding.max() ** 2:
        return solution
    real = np.flatnonzero(values[: len(axes)] > axes**2 @ rounding**2)
    rank = int(real[-1]) + 1 if len(real) else 1
    if rank == len(axes):
        return solution
    return replace(solution, eigenvalues=values[:rank], vectors=axes[:rank], count=min(solution.count, rank), rank=rank)
