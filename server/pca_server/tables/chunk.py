"""Some rows of a table that has been read: their numbers and their texts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from pca_core.arrays import Array, Matrix, dense, is_sparse, stack_rows, stored_values, take_columns
from pca_core.runtime.rows import Block
from pca_server.tables.sheet import text_bytes

# Less text than this is not worth copying in order to let go of it.
_SHARED_TEXT_BYTES = 2**15


@dataclass(frozen=True)
class Chunk:
    # Rows × the table's numeric columns.
    numbers: Matrix
    # By the column's place in the table.
    texts: dict[int, pl.Series]
    positions: Array | range

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def nbytes(self) -> int:
        return int(stored_values(self.numbers).nbytes * (1.5 if is_sparse(self.numbers) else 1)) + self.text_bytes

    @property
    def text_bytes(self) -> int:
        return sum(map(text_bytes, self.texts.values()))

    def row_positions(self) -> Array:
        return Block(None, self.positions).row_positions()

    def take(self, rows: Array | slice) -> "Chunk":
        block = Block(self.numbers, self.positions).take(rows)
        texts = {column: _take_text(cells, rows) for column, cells in self.texts.items()}
        return Chunk(block.values, texts, block.positions)

    def at(self, positions: Array) -> "Chunk":
        """The rows with these positions in the table, which the chunk must hold."""
        own = self.positions
        return self.take(positions - own.start if isinstance(own, range) else np.searchsorted(own, positions))

    def starting_at(self, start: int) -> "Chunk":
        return replace(self, positions=range(start, start + len(self)))

    def block(self, slots: Array, weight_slot: int | None) -> Block:
        weights = None if weight_slot is None else np.ravel(dense(self.numbers[:, [weight_slot]])).astype(np.float64)
        return Block(take_columns(self.numbers, slots), self.positions, weights)


def _take_text(cells: pl.Series, rows: Array | slice) -> pl.Series:
    """In Polars a few picked strings keep all the others alive, until they are made anew."""
    taken = cells[rows]
    if isinstance(rows, slice) or cells.estimated_size() < _SHARED_TEXT_BYTES:
        return taken
    return taken + ""


def join_chunks(chunks: Sequence[Chunk]) -> Chunk:
    if len(chunks) == 1:
        return chunks[0]
    return Chunk(
        stack_rows([chunk.numbers for chunk in chunks]),
        {column: pl.concat([chunk.texts[column] for chunk in chunks], rechunk=True) for column in chunks[0].texts},
        np.concatenate([chunk.row_positions() for chunk in chunks]),
    )
