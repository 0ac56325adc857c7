"""What becomes of an axis in a fit without some rows."""

import math
from dataclasses import replace

import numpy as np

from pca_core.arrays import Array
from pca_core.decomposing import Recipe, decompose
from pca_core.decomposition import Decomposition
from pca_core.errors import PcaError
from pca_core.inference.witnesses import JUDGED_COMPONENTS
from pca_core.runtime.rows import Block, Rows
from pca_core.solvers.solution import Demand
from pca_core.steps.chain import Chain

# Cells times the shorter side: about a tenth of a second. A sample would not do, since it turns a weak axis by itself.
_MOST_WORK = 10**9


def axis_without(fitted: Decomposition, table: Rows, axis: int, positions: Array) -> tuple[int, float] | None:
    """Among the leading axes of that fit, the number of the nearest, and its angle in degrees.

    None where that would take long, or the other rows do not vary.
    """
    rows, width = fitted.chain.over(table), len(fitted.columns)
    if fitted.n_rows * width * min(fitted.n_rows, width) > _MOST_WORK or not fitted.solver.converged:
        return None

    def others(block: Block) -> Block:
        return block.take(np.flatnonzero(~np.isin(block.row_positions(), positions)))

    rest = rows.map(others, replace(rows.shape, n_rows=fitted.n_rows - len(positions)))
    try:
        again = decompose(rest, Chain(fitted.columns.names, ()), Demand(JUDGED_COMPONENTS), Recipe.of(fitted)).kept
    except PcaError as error:
        if error.code not in ("no_variance", "out_of_range", "too_large"):
            raise
        return None
    cosines = np.abs(again.axes @ fitted.axes[axis, again.columns.source])
    return int(cosines.argmax()) + 1, math.degrees(math.acos(min(cosines.max(), 1)))
