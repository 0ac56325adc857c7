"""The order of the rows: what their source knows of it, and some of them in that order."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array
from pca_core.runtime.rows import Block, Rows, join_blocks


@dataclass(frozen=True)
class RowOrder:
    """Both functions take the positions of some rows, ascending."""

    is_dated: bool = False
    # Gives the permutation that puts them in order of time. None where they stand in that order, or its reverse.
    by_time: Callable[[Array], Array] | None = None
    # Gives each row's level, as a number, in each of the columns outside the fit that could group them.
    levels: Callable[[Array], list[Array]] = lambda positions: []

    def sample(self, rows: Rows, count: int) -> Block:
        """From all over the table, so in a long one it shows only what lasts."""
        block = rows.sample(count)
        return block if self.by_time is None else block.take(self.by_time(block.row_positions()))


AS_THEY_STAND = RowOrder()


def first_rows(rows: Rows, count: int) -> Block:
    taken, n_rows = [], 0
    for block in rows.blocks(count):
        taken.append(block)
        if (n_rows := n_rows + len(block)) >= count:
            break
    return join_blocks(taken).take(np.arange(min(count, n_rows)))
