"""A table as a source of row blocks. Every pass is written once, over this."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from pca_core.arrays import Array, Matrix, is_sparse, stack_rows, stored_values, take_columns, take_rows
from pca_core.runtime.supervision import checkpoint, claim, memory_limit
from pca_core.runtime.threads import CORES, even_ranges, in_parallel

Result = TypeVar("Result")

# A block and its shifted copy stay in a core's own cache.
CACHE_CELLS = 2**16
_SPARSE_BLOCK_CELLS = 2**20
_PARALLEL_CELLS = 2**17
_MOST_REMEMBERED = 8
# Where a step keeps this share of a streamed table's rows, enough of its sample is left.
_PLENTY_LEFT = 0.5


@dataclass(frozen=True)
class Block:
    values: Matrix
    # Each row's place in the table as it was given, from 0.
    positions: Array | range
    weights: Array | None = None

    def __len__(self) -> int:
        return len(self.positions)

    def row_positions(self) -> Array:
        positions = self.positions
        return np.arange(positions.start, positions.stop) if isinstance(positions, range) else positions

    def row_weights(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    def take(self, rows: slice | Array) -> "Block":
        positions: Array | range
        if isinstance(rows, slice):
            positions = self.positions[rows]
        elif isinstance(self.positions, range):
            positions = rows + self.positions.start
        else:
            positions = self.positions[rows]
        return Block(take_rows(self.values, rows), positions, None if self.weights is None else self.weights[rows])

    def split(self, height: int) -> Iterator["Block"]:
        for start in range(0, len(self), height):
            checkpoint()
            yield self if len(self) <= height else self.take(slice(start, start + height))


def join_blocks(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    return Block(
        stack_rows([block.values for block in blocks]),
        np.concatenate([block.row_positions() for block in blocks]),
        None if blocks[0].weights is None else np.concatenate([block.row_weights() for block in blocks]),
    )


def _pick(blocks: Iterable[Block], picks: Array) -> Block:
    """`picks` ascend, and count rows through all the blocks."""
    taken, start = [], 0
    for block in blocks:
        first, last = np.searchsorted(picks, [start, start + len(block)])
        taken.append(block.take(picks[first:last] - start))
        start += len(block)
    return join_blocks(taken)


@functools.lru_cache(maxsize=16)
def sample_positions(length: int, count: int, seed: int = 0) -> Array:
    """One seeded pick from each of `count` equal stretches, so that a sorted table is covered evenly."""
    if count >= length:
        return np.arange(length)
    edges = np.arange(count + 1) * length // count
    picks: Array = edges[:-1] + (np.random.default_rng(seed).random(count) * np.diff(edges)).astype(np.intp)
    return picks


@dataclass(frozen=True)
class Shape:
    n_rows: int
    n_columns: int
    # The share of cells that are stored, for a sparse table.
    density: float | None = None
    single_precision: bool = False
    # Each pass reads the table from outside memory.
    streamed: bool = False

    @property
    def stored_cells(self) -> float:
        return self.n_rows * self.n_columns * (1 if self.density is None else self.density)

    def rows_within(self, cells: int, fewest: int, most: int) -> int:
        """How many rows to sample, for about so many stored cells."""
        return int(np.clip(cells / max(self.stored_cells / self.n_rows, 1), fewest, most))

    @property
    def block_height(self) -> int:
        if self.density is None:
            return max(min(8, 8 * CACHE_CELLS // self.n_columns), CACHE_CELLS // self.n_columns, 1)
        return max(8, int(_SPARSE_BLOCK_CELLS / max(self.n_columns * self.density, 1)))


class Rows(ABC):
    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self._remembered: dict[Hashable, Any] = {}

    @abstractmethod
    def blocks(self, height: int) -> Iterator[Block]:
        """Every row, in order, at most `height` at a time."""

    @abstractmethod
    def reduce(
        self,
        work: Callable[[Iterable[Block]], Result],
        merge: Callable[[Result, Result], Result],
        height: int,
    ) -> Result:
        """Run `work` on the blocks of each part of the table, and merge the results in order."""

    @abstractmethod
    def sample(self, count: int) -> Block:
        """A seeded sample of at most `count` rows, in order."""

    def whole(self) -> Block:
        claim(16 * self.shape.stored_cells, "Holding the table in memory")
        if self.shape.density is not None:
            return join_blocks(list(self.blocks(16 * self.shape.block_height)))
        # Each block is let go before the next is made, so that only the table itself takes fresh memory.
        values, described, start = None, [], 0
        for block in self.blocks(4 * self.shape.block_height):
            if values is None:
                values = np.empty_like(block.values, shape=(self.shape.n_rows, self.shape.n_columns))
            # Parts of one table may differ in their precision.
            values = values.astype(np.result_type(values, block.values), copy=False)
            values[start : start + len(block)] = block.values
            described.append(replace(block, values=np.empty((len(block), 0))))
            start += len(block)
        return replace(join_blocks(described), values=values)

    def map(self, step: Callable[[Block], Block], shape: Shape) -> "Rows":
        """These rows with `step` applied to each block as it passes, which gives them `shape`."""
        return _MappedRows(self, step, shape)

    def select(self, columns: Array) -> "Rows":
        if len(columns) == self.shape.n_columns and (np.diff(columns) == 1).all():
            return self
        shape = replace(self.shape, n_columns=len(columns))
        return self.map(lambda block: replace(block, values=take_columns(block.values, columns)), shape)

    def remember(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Keep a summary with the rows, so that a refit of the same source skips its pass."""
        result: Result | None = self._remembered.get(key)
        if result is None:
            result = compute()
            self._remembered = dict([*self._remembered.items(), (key, result)][-_MOST_REMEMBERED:])
        return result


class HeldRows(Rows):
    """Rows in memory, in one or more pieces."""

    def __init__(self, pieces: Sequence[Block]) -> None:
        self._pieces = pieces
        first, n_rows = pieces[0].values, sum(map(len, pieces))
        stored = sum(stored_values(piece.values).size for piece in pieces)
        density = stored / max(n_rows * first.shape[1], 1) if is_sparse(first) else None
        single = all(piece.values.dtype == np.float32 for piece in pieces)
        super().__init__(Shape(n_rows, first.shape[1], density, single))

    def blocks(self, height: int, span: range | None = None) -> Iterator[Block]:
        start, stop = (0, self.shape.n_rows) if span is None else (span.start, span.stop)
        for piece in self._pieces:
            for first in range(max(start, 0), min(stop, len(piece)), height):
                checkpoint()
                last = min(first + height, stop)
                yield piece if first == 0 and last >= len(piece) else piece.take(slice(first, last))
            start, stop = start - len(piece), stop - len(piece)

    def reduce(
        self,
        work: Callable[[Iterable[Block]], Result],
        merge: Callable[[Result, Result], Result],
        height: int,
    ) -> Result:
        parts = min(CORES, int(self.shape.stored_cells) // _PARALLEL_CELLS)
        if parts < 2:
            return work(self.blocks(height))
        spans = even_ranges(self.shape.n_rows, parts)
        return functools.reduce(merge, in_parallel(lambda span: work(self.blocks(height, span)), spans))

    def sample(self, count: int) -> Block:
        if count >= self.shape.n_rows:
            return join_blocks(self._pieces)
        return _pick(self._pieces, sample_positions(self.shape.n_rows, count))

    def whole(self) -> Block:
        return self._pieces[0] if len(self._pieces) == 1 else super().whole()


class _MappedRows(Rows):
    def __init__(self, inner: Rows, step: Callable[[Block], Block], shape: Shape) -> None:
        super().__init__(shape)
        self._inner, self._step = inner, step

    def blocks(self, height: int) -> Iterator[Block]:
        return filter(len, map(self._step, self._inner.blocks(self._inner_height(height))))

    def reduce(
        self,
        work: Callable[[Iterable[Block]], Result],
        merge: Callable[[Result, Result], Result],
        height: int,
    ) -> Result:
        # A cluster receives this function, so it must not hold on to the rows.
        step = self._step
        return self._inner.reduce(
            lambda blocks: work(filter(len, map(step, blocks))), merge, self._inner_height(height)
        )

    def sample(self, count: int) -> Block:
        inner, n_rows = self._inner, self.shape.n_rows
        if inner.shape.streamed and n_rows < _PLENTY_LEFT * inner.shape.n_rows:
            own = self.remember("sample", self._own_sample)
            return own.take(sample_positions(len(own), count))
        # A step may drop rows, so draw enough for `count` to be left.
        drawn = inner.sample(count * inner.shape.n_rows // max(n_rows, 1))
        return join_blocks([self._step(block) for block in drawn.split(self._inner_height(len(drawn)))])

    def _own_sample(self) -> Block:
        """As large as the one that the source keeps, which holds too few of these rows. It costs a pass."""
        picks = sample_positions(self.shape.n_rows, len(self._inner.sample(self._inner.shape.n_rows)))
        return _pick(self.blocks(16 * self.shape.block_height), picks)

    def _inner_height(self, height: int) -> int:
        """A step's temporaries are as large as the wider and denser of the two tables."""
        return max(1, min(height, 64 * min(self._inner.shape.block_height, self.shape.block_height)))


def held(rows: Rows) -> Rows:
    """Rows that many passes will read, with their steps applied once where memory allows."""
    if isinstance(rows, HeldRows) or rows.shape.streamed or 16 * rows.shape.stored_cells > memory_limit():
        return rows
    return HeldRows([rows.whole()])


def rows_of(matrix: Matrix, weights: Array | None = None) -> HeldRows:
    return HeldRows([Block(matrix, range(matrix.shape[0]), weights)])
