"""From a series to its changes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import dense
from pca_core.errors import PcaError
from pca_core.options import Options
from pca_core.runtime.rows import Block, HeldRows, Rows
from pca_core.steps.census import refuse_infinite
from pca_core.steps.logged_columns import LogColumns, plan_logarithms
from pca_core.steps.step import Step, refuse_densifying


@dataclass(frozen=True, eq=False)
class Changes(Step):
    """Each row less the one before it, after any logarithms.

    A block need not hold the row before, and only the source knows which that is. So the source hands over
    the changes, made with `between`, and this first step of a chain lets them pass.
    """

    logged: tuple[str, ...] = ()
    logged_plus_one: tuple[str, ...] = ()

    is_invertible = False

    @classmethod
    def plan(cls, rows: Rows, names: Sequence[str], options: Options) -> "Changes":
        refuse_densifying(rows.shape)
        if options.preprocess == "log_return":
            return cls(tuple(names))
        logarithms = plan_logarithms(rows, names, options.log_columns)
        return cls(logarithms.plain, logarithms.plus_one)

    def between(self, earlier: Block, later: Block, names: Sequence[str]) -> Block:
        with np.errstate(over="ignore"):
            return replace(later, values=self._levels(later, names).values - self._levels(earlier, names).values)

    def down(self, rows: Rows, names: Sequence[str]) -> Rows:
        """Of rows in memory, as they stand. The first has no change."""
        if rows.shape.n_rows < 2:
            raise PcaError("too_few_rows", "A change takes two rows. Give the row before too.")
        refuse_densifying(rows.shape)
        whole = rows.whole()
        return HeldRows([self.between(whole.take(slice(-1)), whole.take(slice(1, None)), names)])

    def apply(self, block: Block, names: Sequence[str]) -> Block:
        return block

    def over(self, rows: Rows, names: Sequence[str]) -> Rows:
        return rows

    def _levels(self, block: Block, names: Sequence[str]) -> Block:
        refuse_infinite(block, names)
        block = replace(block, values=dense(block.values).astype(np.float64, copy=False))
        if self.logged or self.logged_plus_one:
            return LogColumns(self.logged, self.logged_plus_one).apply(block, names)
        return block
