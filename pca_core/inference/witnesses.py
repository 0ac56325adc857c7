"""A bounded set of rows that stands for the whole table: a sample, and the extremes that it would miss."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

import numpy as np

from pca_core.arrays import Array
from pca_core.decomposition import Decomposition
from pca_core.findings import MOST_ROWS
from pca_core.projection import Projection, project_sample, reduce_fitted
from pca_core.runtime.rows import Block, Rows, join_blocks

# Fourth moments need rows more than anything, and each costs one projection.
_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 300, 4000, 1_000_000
# A sample has missed no row that matters if, without its own few extremes, it shows each variance to
# within this many of its standard errors.
_OWN_EXTREMES, _STANDARD_ERRORS = 5, 5
# Extremes are sought on the components that get a verdict.
JUDGED_COMPONENTS = 10


@dataclass(frozen=True)
class Witnesses:
    # As the model's chain gives them.
    block: Block
    scores: Array
    squared_distances: Array
    # How many rows of the table each stands for.
    multiplicity: Array
    # By an axis and the rows left out, what a fit without them gave. The verdict and the warnings both ask.
    refits: dict[Hashable, tuple[int, float] | None] = field(default_factory=dict)

    def contributions(self, fitted: Decomposition, axis: int) -> Array:
        """Each one's own share of that axis's variance."""
        total = fitted.spectrum[axis] * (fitted.n_rows - fitted.ddof)
        return np.asarray(self.scores[:, axis] ** 2 * self.block.row_weights() / total)


def affordable_rows(rows: Rows) -> int:
    """How many can be looked at closely within a fit."""
    return rows.shape.rows_within(_MOST_CELLS, _FEWEST_ROWS, _MOST_ROWS)


def find_witnesses(fitted: Decomposition, table: Rows) -> Witnesses:
    rows = fitted.chain.over(table)
    sample = rows.sample(affordable_rows(rows))
    found = _projected(fitted, table, sample, np.full(len(sample), fitted.n_rows / len(sample)))
    if len(sample) == fitted.n_rows or _shows_the_variances(fitted, found):
        return found

    def work(parts: Iterable[Projection]) -> list[Block]:
        kept: list[Block] = []
        for part in parts:
            kept = [_most_extreme(fitted, join_blocks([*kept, _most_extreme(fitted, part.block, part)]))]
        return kept

    extremes = _most_extreme(
        fitted, join_blocks(reduce_fitted(fitted, table, work, lambda earlier, later: earlier + later))
    )
    ordinary = sample.take(np.flatnonzero(~np.isin(sample.row_positions(), extremes.row_positions())))
    stands_for = (fitted.n_rows - len(extremes)) / max(len(ordinary), 1)
    multiplicity = np.concatenate([np.ones(len(extremes)), np.full(len(ordinary), stands_for)])
    return _projected(fitted, table, join_blocks([extremes, ordinary]), multiplicity)


def _projected(fitted: Decomposition, table: Rows, block: Block, multiplicity: Array) -> Witnesses:
    figures = [(part.scores, part.squared_distance) for part in project_sample(fitted, table, block)]
    scores, distances = map(np.concatenate, zip(*figures, strict=True))
    return Witnesses(block, scores, distances, multiplicity)


def _shows_the_variances(fitted: Decomposition, sample: Witnesses) -> bool:
    squares = (sample.scores**2 / fitted.explained_variance)[:, :JUDGED_COMPONENTS]
    ordinary = np.sort(squares * sample.block.row_weights()[:, None], axis=0)[:-_OWN_EXTREMES]
    if not len(ordinary):
        return False
    return bool((ordinary.mean(axis=0) > max(1 - _STANDARD_ERRORS * np.sqrt(2 / len(ordinary)), 0.5)).all())


def _most_extreme(fitted: Decomposition, block: Block, projected: Projection | None = None) -> Block:
    if len(block) <= MOST_ROWS:
        return block
    scores = (projected or Projection(fitted, block, fitted.n_components)).scores[:, :JUDGED_COMPONENTS]
    sizes = scores**2 * block.row_weights()[:, None]
    return block.take(np.unique(np.argpartition(-sizes, MOST_ROWS, axis=0)[:MOST_ROWS]))
