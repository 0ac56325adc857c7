"""Some rows of a table that has been read: their numbers and their texts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from pca_core.arrays import Array, Matrix, dense, is_sparse, stack_rows, stored_values, take_columns
from pca_core.runtime.rows import Block
from pca_core.runtime.supervision import claim
from pca_server.tables.sheet import text_bytes

# Less text than this is not worth copying in order to let go of it.
_SHARED_TEXT_BYTES = 2**15
# Polars keeps a string this short in the column itself, so it shares nothing. A few are copied sooner than measured.
_INLINE_BYTES, _FEW_STRINGS = 12, 20_000


@dataclass(frozen=True)
class Chunk:
    # Rows × the table's numeric columns.
    numbers: Matrix
    # By their place in the table, the other columns: texts, and numbers that only describe the rows.
    beside: dict[int, pl.Series]
    positions: Array | range
    # Where rows have been left out, each row's position before that. A row without a name goes by this.
    origins: Array | None = None

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def nbytes(self) -> int:
        return int(stored_values(self.numbers).nbytes * (1.5 if is_sparse(self.numbers) else 1)) + self.text_bytes

    @property
    def text_bytes(self) -> int:
        return sum(map(text_bytes, self.beside.values()))

    def row_positions(self) -> Array:
        return Block(None, self.positions).row_positions()

    def take(self, rows: Array | slice) -> "Chunk":
        block = Block(self.numbers, self.positions).take(rows)
        texts = {column: _take_text(cells, rows) for column, cells in self.beside.items()}
        return Chunk(block.values, texts, block.positions, None if self.origins is None else self.origins[rows])

    def row_origins(self) -> Array:
        return self.row_positions() if self.origins is None else self.origins

    def keep(self, flags: Array) -> "Chunk":
        """The flagged rows, which remember where they stood."""
        chunk = replace(self, origins=self.row_origins())
        return chunk if flags.all() else chunk.take(np.flatnonzero(flags))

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
    if isinstance(rows, slice) or cells.dtype != pl.String or cells.estimated_size() < _SHARED_TEXT_BYTES:
        return taken
    if len(taken) > _FEW_STRINGS and not (cells.str.len_bytes() > _INLINE_BYTES).any():
        return taken
    return taken + ""


def join_chunks(chunks: Sequence[Chunk]) -> Chunk:
    if len(chunks) == 1:
        return chunks[0]
    return Chunk(
        stack_rows([chunk.numbers for chunk in chunks]),
        {column: pl.concat([chunk.beside[column] for chunk in chunks], rechunk=True) for column in chunks[0].beside},
        np.concatenate([chunk.row_positions() for chunk in chunks]),
        None if chunks[0].origins is None else np.concatenate([chunk.row_origins() for chunk in chunks]),
    )


class Shelf:
    """Keeps chunks while they fit. One too many, and it lets go of them all: the table will stream."""

    def __init__(self, room: int) -> None:
        self.chunks: list[Chunk] | None = [] if room > 0 else None
        self._room, self._used = room, 0

    def keep(self, chunk: Chunk) -> None:
        self._used += chunk.nbytes
        if self.chunks is None or self._used > self._room:
            self.chunks = None
        else:
            claim(self._used, "Holding the table in memory")
            self.chunks.append(chunk)

    def held(self) -> list[Chunk] | None:
        """Numbered in order. The wide routes read by columns, which needs one piece."""
        if not self.chunks:
            return None
        is_wide = sum(map(len, self.chunks)) < self.chunks[0].numbers.shape[1]
        return list(numbered([join_chunks(self.chunks)] if is_wide else self.chunks, 0))


def numbered(chunks: Iterable[Chunk], start: int) -> Iterator[Chunk]:
    for chunk in filter(len, chunks):
        yield chunk.starting_at(start)
        start += len(chunk)
