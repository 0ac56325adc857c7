"""The iterative route: Krylov steps on the table itself, searching in float32 where that pays."""

from dataclasses import replace

from pca_core.arrays import Array
from pca_core.runtime.supervision import claim
from pca_core.solvers.costs import krylov_block, searches_in_single
from pca_core.solvers.krylov import Eigenpairs, Stop, leading_by_krylov
from pca_core.solvers.products import Products
from pca_core.solvers.short_side import ShortSide
from pca_core.solvers.solution import Demand, Solution, SolverReport
from pca_core.tolerances import SINGLE_EPSILON, promised_accuracy


def solve_by_iteration(table: ShortSide, demand: Demand, max_steps: int, leaves_noise: bool) -> Solution:
    centred = table.centred
    count, steps = min(demand.count, centred.largest_rank), 0
    while True:
        found = _find(table, count, max(max_steps - steps, 1), leaves_noise)
        steps += found.steps
        values = found.values[: centred.largest_rank]
        needed = demand.count_among(values, centred.trace)
        if needed <= count or not found.converged:
            break
        # No later eigenvalue exceeds the last one found, which gives the fewest that could still do.
        lacking = (demand.target or 1) * centred.trace - values[:count].sum()
        count = min(max(2 * count, count + int(1.5 * lacking / values[-1])), centred.largest_rank)
    report = SolverReport("iterative", found.converged, steps, found.relative_error)
    exhausted = found.converged and (len(values) < count or len(values) == centred.largest_rank)
    needed = min(needed, count)
    kept = min(needed + 1, len(values))
    return Solution(values, found.vectors[:kept], needed, report, len(values) if exhausted else None)


def _find(table: ShortSide, count: int, max_steps: int, leaves_noise: bool) -> Eigenpairs:
    shape = table.centred.rows.shape
    block = krylov_block(shape, count)

    def lies_in_noise(values: Array) -> bool:
        """Below the Marchenko–Pastur edge of the variance that is left, eigenvalues crowd and converge slowly."""
        edge = (table.centred.trace - values[: count - 1].sum()) * (table.size**-0.5 + table.length**-0.5) ** 2
        return leaves_noise and len(values) >= count and bool(values[count - 1] < 1.1 * edge)

    stop = Stop(promised_accuracy(table.centred.single_precision), max_steps, is_hopeless=lies_in_noise)
    start, searched = None, 0
    if searches_in_single(shape) and max_steps > 4:
        search = _search_in_single(table, count, block, stop)
        if leaves_noise and not search.converged:
            return search
        searched = search.steps
        start = search.vectors if len(search.vectors) > count else None
    # From a good start, the first float64 step only confirms it.
    stop = replace(stop, max_steps=max(max_steps - searched, 1))
    found = leading_by_krylov(lambda v: table.gram_times(v, table.products), table.size, count, block, stop, start)
    return replace(found, steps=found.steps + searched)


def _search_in_single(table: ShortSide, count: int, block: int, stop: Stop) -> Eigenpairs:
    claim(4 * table.centred.rows.shape.stored_cells, "A float32 copy of the table")
    narrow = Products(table.centred, single_precision=True)
    rough = replace(stop, max_steps=stop.max_steps - 1, noise=SINGLE_EPSILON / 8)
    return leading_by_krylov(lambda v: table.gram_times(v, narrow), table.size, count, block, rough)
