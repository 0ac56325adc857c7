"""A float64 table's Gram matrix in float32, at half the cost. Its vectors are only a start.

One Krylov step on the table itself then gives their exact residuals, and goes on if those miss the promise.
"""

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.solvers.krylov import Stop, leading_by_krylov
from pca_core.solvers.short_side import ShortSide
from pca_core.solvers.solution import Demand, Solution, SolverReport
from pca_core.solvers.symmetric import leading_eigenpairs
from pca_core.tolerances import SINGLE_EPSILON, promised_accuracy

# More would cost as much as the exact Gram matrix.
_MOST_STEPS = 3
# Rounding must be this small beside the last eigenvalue, or the start could lack a leading vector altogether.
_CLEAR_OF_ROUNDING = 1e-3


def solve_by_rough_gram(table: ShortSide, demand: Demand) -> Solution | None:
    """None where the answer cannot be confirmed."""
    if (found_roughly := table.rough_gram()) is None:
        return None
    (gram, norms), centred, count = found_roughly, table.centred, demand.count
    rough, start = leading_eigenpairs(gram, lambda _: count + 1)
    if SINGLE_EPSILON * float(norms @ norms) > _CLEAR_OF_ROUNDING * rough[count]:
        return None
    stop = Stop(promised_accuracy(False), _MOST_STEPS)
    found = leading_by_krylov(lambda v: table.gram_times(v, table.products), table.size, count, count + 1, stop, start)
    if not found.converged or len(found.values) <= count:
        return None
    later = np.minimum(rough[count + 1 : centred.largest_rank], found.values[-1])
    values = np.concatenate([found.values, later[later > SINGLE_EPSILON * rough[0] / table.size]])
    # Centring makes the rows of a wide table dependent, but all but one of them need not be.
    independent = np.arange(table.size) > 0 if table.wide else ~centred.constant
    is_whole = len(values) == centred.largest_rank and _has_full_rank(gram, independent)
    report = SolverReport("gram_refined", True, found.steps, found.relative_error)
    return Solution(values, found.vectors, count, report, len(values) if is_whole else None)


def _has_full_rank(gram: Array, chosen: Array) -> bool:
    """Beyond any doubt that rounding leaves."""
    norms = np.sqrt(np.maximum(gram.diagonal()[chosen], 0))
    correlations = ratio(gram[np.ix_(chosen, chosen)], norms * norms[:, None])
    try:
        np.linalg.cholesky(correlations - SINGLE_EPSILON * len(norms) * np.eye(len(norms)))
    except np.linalg.LinAlgError:
        return False
    return True
