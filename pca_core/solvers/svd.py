"""LAPACK's SVD, which defines the answer. A long table is first reduced to its R factor, block by block."""

from collections.abc import Iterable

import numpy as np

from pca_core.arrays import EPSILON, Array
from pca_core.runtime.supervision import claim
from pca_core.runtime.threads import CORES
from pca_core.solvers.short_side import ShortSide
from pca_core.solvers.solution import Demand, Solution, SolverReport
from pca_core.tolerances import rank_threshold


def svd_bytes(side: int) -> int:
    return 8 * side**2 * (4 + 4 * CORES)


def solve_by_svd(table: ShortSide, demand: Demand) -> Solution:
    side = table.size
    claim(svd_bytes(side), f"The SVD of {side:,} columns", "Use solver='auto' or top_variable")

    def merge(upper: Array, lower: Array) -> Array:
        stacked = np.concatenate([upper, lower]) if len(upper) else lower
        return np.asarray(np.linalg.qr(stacked, mode="r")) if len(stacked) > max(side, 256) else stacked

    def work(blocks: Iterable[Array]) -> Array:
        factor = np.empty((0, side))
        for block in blocks:
            factor = merge(factor, block)
        return factor

    _, singular, vectors = np.linalg.svd(table.reduce(work, merge), full_matrices=False)
    values = singular[: table.centred.largest_rank] ** 2
    rank = int(np.count_nonzero(values > rank_threshold(values[0], table.length)))
    count = demand.count_among(values[:rank], table.centred.trace)
    report = SolverReport("svd", True, 0, float(2 * EPSILON * singular[0] / singular[count - 1]))
    return Solution(values[:rank], vectors[: min(count + 1, rank)], count, report, rank)
