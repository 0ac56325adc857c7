"""The iterative route: Krylov steps on the table itself, searching in float32 where that pays."""

from dataclasses import replace

from pca_core.runtime.supervision import claim, memory_limit
from pca_core.solvers.costs import krylov_block
from pca_core.solvers.krylov import Eigenpairs, Stop, leading_by_krylov
from pca_core.solvers.products import Products
from pca_core.solvers.short_side import ShortSide
from pca_core.solvers.solution import Demand, Solution, SolverReport
from pca_core.tolerances import SINGLE_EPSILON, promised_accuracy

# The float32 copy is half a table, which a table with a short side must not cost.
_SEARCH_SIDE = 1000


def solve_by_iteration(table: ShortSide, demand: Demand, max_steps: int) -> Solution:
    centred = table.centred
    count, steps = min(demand.count, centred.largest_rank), 0
    while True:
        found = _find(table, count, max(max_steps - steps, 1))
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


def _find(table: ShortSide, count: int, max_steps: int) -> Eigenpairs:
    shape = table.centred.rows.shape
    block = krylov_block(shape, count)
    stop = Stop(promised_accuracy(table.centred.single_precision), max_steps)
    start, searched = None, 0
    copy_bytes = 4 * shape.stored_cells
    in_memory = shape.density is None and not shape.streamed and copy_bytes < memory_limit() / 4
    if in_memory and table.size > _SEARCH_SIDE and max_steps > 4:
        claim(copy_bytes, "A float32 copy of the table")
        narrow = Products(table.centred, single_precision=True)
        rough = Stop(stop.accuracy, max_steps - 1, noise=SINGLE_EPSILON / 8)
        search = leading_by_krylov(lambda v: table.gram_times(v, narrow), table.size, count, block, rough)
        searched = search.steps
        start = search.vectors if len(search.vectors) > count else None
    # From a good start, the first float64 step only confirms it.
    stop = replace(stop, max_steps=max(max_steps - searched, 1))
    found = leading_by_krylov(lambda v: table.gram_times(v, table.products), table.size, count, block, stop, start)
    return replace(found, steps=found.steps + searched)
