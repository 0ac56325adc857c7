"""The shorter side's Gram matrix: one pass, kept only where its error bound meets the promise.

Squaring costs the small eigenvalues their digits. Where the bound fails, a second pass multiplies
the table by the vectors just found. That Gram matrix is nearly diagonal, so each eigenvalue's
rounding error is relative to its own size.
"""

import numpy as np

from pca_core.arrays import EPSILON, Array, ratio
from pca_core.runtime.rows import HeldRows
from pca_core.solvers.krylov import Stop, leading_by_krylov
from pca_core.solvers.moments import accumulate
from pca_core.solvers.short_side import ShortSide
from pca_core.solvers.solution import Demand, Solution, SolverReport
from pca_core.solvers.symmetric import all_eigenpairs, graded_eigenpairs, leading_eigenpairs
from pca_core.tolerances import SINGLE_EPSILON, product_rounding, promised_accuracy, rank_threshold

# Beyond this side, a few eigenpairs come faster by iterating on the matrix than by reducing it.
_ITERATED_SIDE = 2000
_GRADED_SIDE = 1000
_SPARE_VECTORS = 10
_PROBE_ROWS = 1024


def solve_by_gram(table: ShortSide, demand: Demand) -> Solution | None:
    """None where even the second pass cannot vouch for the answer."""
    judge = _Judge(table, demand)
    gram, norms = table.gram()
    rounding = product_rounding(table.length)
    values, vectors, solver_error = _first_eigenpairs(gram, table, demand)
    single = table.centred.moments.single_precision
    bound = rounding * float(norms @ norms)
    errors = bound + solver_error * values
    if single:
        errors += _probe_single_precision(table, vectors, values)
        bound = SINGLE_EPSILON * float(norms @ norms)
    if judge.accepts(values, errors):
        return judge.solution("gram", values, vectors, errors, _rank(table, gram, values, bound))

    # Columns in very different units need no new pass, only a better factoring.
    if not single and table.size <= _GRADED_SIDE and norms.max() > 100 * np.median(norms):
        graded, axes = graded_eigenpairs(gram)
        errors = rounding * (np.abs(axes) @ norms) ** 2
        if judge.accepts(graded, errors):
            return judge.solution("gram", graded, axes, errors, _rank(table, gram, graded, bound))

    # The leading vectors alone will do where the rest of the spectrum is too far off to leak in.
    count, held = judge.count(values), len(vectors)
    if count < held < len(values) and not demand.whole_spectrum:
        distance = values[:count] - values[held] - bound
        if (bound <= judge.accuracy.axis * values[count - 1]) and (distance > 0).all():
            refined, axes, errors = _second_pass(table, vectors, rounding)
            errors[:count] += bound**2 / distance
            if judge.accepts(refined, errors) and judge.count(refined) == count:
                spectrum = np.concatenate([refined, np.minimum(values[held:], refined[-1])])
                return judge.solution("gram_refined", spectrum, axes, errors, _rank(table, gram, values, bound))

    values, axes, errors = _second_pass(table, all_eigenpairs(gram)[1], rounding)
    if not judge.accepts(values, errors):
        return None
    return judge.solution("gram_refined", values, axes, errors, len(judge.real(values)))


def eigenvalues_by_gram(table: ShortSide) -> tuple[Array, int | None]:
    """As many as one pass can vouch for, without their vectors; and the rank, if those are all. In float64."""
    gram, norms = table.gram()
    values = np.linalg.eigvalsh(gram)[::-1][: table.centred.largest_rank]
    accuracy = promised_accuracy(table.centred.single_precision).eigenvalue
    vouched = values[accuracy * values >= product_rounding(table.length) * float(norms @ norms)]
    return vouched, len(values) if len(vouched) == len(values) else None


class _Judge:
    def __init__(self, table: ShortSide, demand: Demand) -> None:
        self._table, self._demand = table, demand
        self.accuracy = promised_accuracy(table.centred.single_precision)
        self._largest_rank = table.centred.largest_rank

    def count(self, values: Array) -> int:
        return self._demand.count_among(values[: self._largest_rank], self._table.centred.trace)

    def real(self, values: Array) -> Array:
        values = values[: self._largest_rank]
        return values[values > rank_threshold(values[0], self._table.length)]

    def accepts(self, values: Array, errors: Array) -> bool:
        count = self._largest_rank if self._demand.whole_spectrum else self.count(values)
        if errors.max() <= self.accuracy.eigenvalue * values[count - 1]:
            return True
        svd_error = 4 * EPSILON * np.sqrt(values[0] * values)
        allowed = np.maximum(self.accuracy.eigenvalue * values, svd_error)
        highest = values + errors
        exact = (errors <= allowed) | (highest <= rank_threshold(values[0], self._table.length))
        # An eigenvalue beyond the cut may be vague, so long as it cannot belong before it.
        harmless = highest[count:] <= values[count - 1] + allowed[count - 1]
        return bool(exact[:count].all() and (exact[count:] | harmless).all())

    def solution(self, name: str, values: Array, vectors: Array, errors: Array, rank: int | None) -> Solution:
        real = self.real(values)
        count = self.count(real)
        report = SolverReport(name, True, 0, float((errors[:count] / real[:count]).max()))
        rank = None if rank is None else max(rank, count)
        real = real[:rank]
        return Solution(real, vectors[: min(count + 1, len(real))], count, report, rank)


def _first_eigenpairs(gram: Array, table: ShortSide, demand: Demand) -> tuple[Array, Array, float]:
    """Values, leading vectors, and the relative error that finding them added."""
    if table.size > _ITERATED_SIDE and demand.target is None and not demand.whole_spectrum:
        # The matrix is symmetric, and an attempt costs at most what reducing it would.
        stop = Stop(promised_accuracy(table.centred.single_precision), table.size // 24)
        if demand.count < table.size // 20:
            found = leading_by_krylov(lambda vectors: vectors @ gram, table.size, demand.count, 8, stop)
            if found.converged and len(found.values) > demand.count:
                return found.values, found.vectors, found.relative_error
    trace = table.centred.trace
    values, vectors = leading_eigenpairs(gram, lambda all_: demand.count_among(all_, trace) + _SPARE_VECTORS)
    return values, vectors, 0.0


def _second_pass(table: ShortSide, basis: Array, rounding: float) -> tuple[Array, Array, Array]:
    turned = table.gram_in(basis)
    values, rotation = graded_eigenpairs(turned)
    errors = rounding * (np.abs(rotation) @ np.sqrt(turned.diagonal())) ** 2
    return values, rotation @ basis, errors


def _rank(table: ShortSide, gram: Array, values: Array, bound: float) -> int | None:
    largest_rank = table.centred.largest_rank
    if len(values) < largest_rank:
        return None
    if values[largest_rank - 1] > bound:
        return largest_rank
    if table.wide or table.centred.moments.single_precision:
        return None
    # A small eigenvalue may only be a column in small units. Dependence shows in the correlations.
    norms = np.sqrt(np.maximum(gram.diagonal(), 0))
    correlations = np.linalg.eigvalsh(ratio(gram, norms * norms[:, None]))
    return min(largest_rank, int((correlations > product_rounding(table.length) * table.size).sum()))


def _probe_single_precision(table: ShortSide, vectors: Array, values: Array) -> Array:
    """Measure what float32 products cost each eigenvalue, on a sample done both ways.

    The sample's error is taken to hold for the whole table, as if none of it averaged out.
    """
    centred = table.centred
    sample = centred.rows.sample(_PROBE_ROWS)
    narrow = accumulate(HeldRows([sample]), centred.moments.origin, True, single_precision=True)
    directions = (vectors * centred.standardiser.factor).T
    scores = centred.moments.origin.apply(sample.values) @ directions
    exact = sample.row_weights() @ scores**2
    assert narrow.products is not None
    errors = np.abs(np.einsum("ij,ij->j", narrow.products @ directions, directions) - exact)
    errors *= centred.moments.weight / narrow.weight
    # One measurement can be small by luck, so each vector takes the worst relative error before it.
    errors = np.maximum.accumulate(ratio(errors, values[: len(errors)])) * values[: len(errors)]
    return np.concatenate([errors, np.full(len(values) - len(errors), errors[-1])])
