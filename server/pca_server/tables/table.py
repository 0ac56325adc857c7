"""A table that has been read: its numbers and texts in chunks, in memory or read again at each pass."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

import numpy as np

from pca_core.arrays import Array, distinct, is_sparse
from pca_core.errors import OverBudgetError
from pca_core.lazy import lazy
from pca_core.runtime.rows import Block, HeldRows, Result, Rows, Shape, sample_positions
from pca_core.runtime.supervision import checkpoint, claim
from pca_core.runtime.threads import CORES, in_parallel
from pca_server.tables.cells.names import NameIndex
from pca_server.tables.chunk import Chunk, join_chunks
from pca_server.tables.plan import ReadingPlan
from pca_server.tables.remarks import Remark
from pca_server.tables.sheet import Declared, batch_bytes, reading_bytes
from pca_server.tables.survey.summary import Survey
from pca_server.tables.tally import Tally

_PIECE_CELLS = 2**18

Item = TypeVar("Item")
Part = Callable[[], Iterator[Chunk]]


class Runner(Protocol):
    def __call__(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """`map`, here or on a cluster."""


def run_here(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    return map(work, items)


@dataclass(frozen=True, eq=False)
class Table:
    names: Sequence[str]
    # As the file spelled them. None where it had no header.
    header: Sequence[str] | None
    is_text: Array
    survey: Survey
    tally: Tally
    plan: ReadingPlan
    parts: Sequence[Part]
    # None for a table that is streamed.
    held: Sequence[Chunk] | None
    declared: Declared = Declared()
    is_matrix: bool = False
    runner: Runner = run_here
    # None where no cell could show one.
    decimal: str | None = None
    remarks: tuple[Remark, ...] = ()
    # Totals rows, by their label or number.
    left_out_rows: tuple[str, ...] = ()
    # Columns of numbers that are kept beside the matrix.
    asides: tuple[int, ...] = ()
    # Rows that take no part in a fit, but are described and drawn. Their positions count from 0 too.
    supplementary_rows: Chunk | None = None
    _rows: dict[tuple[bytes, int | None], Rows] = field(default_factory=dict, init=False)

    @property
    def n_rows(self) -> int:
        return self.survey.n_rows

    @lazy
    def has_names(self) -> bool:
        """Whether the numeric columns' names come from the table, and are not just x1, x2, …."""
        return self.header is not None and any(self.header[column].strip() for column in self.numeric)

    @lazy
    def index(self) -> NameIndex:
        return NameIndex(self.names)

    @lazy
    def in_matrix(self) -> Array:
        flags = ~self.is_text
        flags[list(self.asides)] = False
        return np.asarray(flags)

    @lazy
    def numeric(self) -> Array:
        """The place in the table of each column of a chunk's numbers."""
        return np.flatnonzero(self.in_matrix)

    def slots(self, columns: Any) -> Array:
        """The inverse of `numeric`."""
        return np.asarray(np.searchsorted(self.numeric, columns))

    @lazy
    def nbytes(self) -> int:
        """With room for the summaries that fits leave with its rows."""
        side = min(len(self.numeric), self.n_rows, 4000)
        chunks = [*(self.held or []), self.survey.sample, self.supplementary_rows]
        return sum(chunk.nbytes for chunk in chunks if chunk) + 16 * side**2 + 300 * len(self.names)

    @property
    def working_bytes(self) -> int:
        """What a call that uses the table keeps in memory, whether or not the cache holds on to it too."""
        return self.nbytes + (reading_bytes(batch_bytes()) if self.held is None else 0)

    def chunks(self) -> Iterator[Chunk]:
        for chunk in self.held or (chunk for part in self.parts for chunk in part()):
            checkpoint("reading", chunk.positions[0] / self.n_rows if len(chunk) else None)
            yield chunk

    def without_rows(self) -> "Table":
        """For a function of chunks that needs the table's columns, and must not keep its rows alive."""
        return replace(self, held=None, parts=(), supplementary_rows=None, runner=run_here)

    def whole(self, purpose: str, remedy: str) -> Chunk:
        """All the rows in one piece."""
        if self.held is None:
            raise OverBudgetError(f"{purpose} needs the whole table in memory, and this one is streamed. {remedy}.")
        claim(3 * self.nbytes, purpose, remedy)
        return join_chunks(self.held)

    def map_pieces(self, work: Callable[[Chunk], Result], chunks: Iterable[Chunk] | None = None) -> Iterator[Result]:
        """`work` on cache-sized pieces of some or all chunks, several at a time, with the results in order."""
        sparse = is_sparse(self.survey.sample.numbers)
        height = max(_PIECE_CELLS * (16 if sparse else 1) // max(len(self.numeric), 1), 8)
        for chunk in chunks or self.chunks():
            for first in range(0, len(chunk), stride := 4 * CORES * height):
                checkpoint("projecting", chunk.positions[first] / self.n_rows)
                starts = range(first, min(first + stride, len(chunk)), height)
                yield from in_parallel(work, [chunk.take(slice(start, start + height)) for start in starts])

    def take(self, positions: Array) -> Chunk:
        """These rows, in the order given."""
        wanted, found = distinct(positions), []
        if np.isin(wanted, self.survey.sample.row_positions()).all():
            return self.survey.sample.at(positions)
        for chunk in self.chunks():
            found.append(chunk.at(wanted[(wanted >= chunk.positions[0]) & (wanted <= chunk.positions[-1])]))
            if chunk.positions[-1] >= wanted[-1]:
                break
        return join_chunks(found).at(positions)

    def rows(self, columns: Array, weight_column: int | None = None) -> Rows:
        """Some numeric columns as the core takes them. The last two selections keep their summaries."""
        key = columns.tobytes(), weight_column
        if (rows := self._rows.get(key)) is None:
            slots, weight = (
                self.slots(columns),
                None if weight_column is None else int(self.slots(weight_column)),
            )
            if self.held is None:
                rows = _StreamedRows(self, slots, weight)
            else:
                # A run of columns is a view. Any other choice is made block by block, not copied whole.
                span = np.arange(slots.min(), slots.max() + 1)
                rows = HeldRows([chunk.block(span, weight) for chunk in self.held]).select(slots - span[0])
            for stale in list(self._rows)[:-1]:
                self._rows.pop(stale, None)
            self._rows[key] = rows
        return rows


class _StreamedRows(Rows):
    def __init__(self, table: Table, slots: Array, weight: int | None) -> None:
        self._parts, self._runner, self._slots, self._weight = table.parts, table.runner, slots, weight
        self._sample = table.survey.sample.block(slots, weight)
        values = self._sample.values
        density = values.nnz / max(np.prod(values.shape), 1) if is_sparse(values) else None
        super().__init__(Shape(table.n_rows, len(slots), density, values.dtype == np.float32, streamed=True))

    def blocks(self, height: int) -> Iterator[Block]:
        for part in self._parts:
            yield from _blocks(part, self._slots, self._weight, height, self.shape.n_rows)

    def reduce(
        self,
        work: Callable[[Iterable[Block]], Result],
        merge: Callable[[Result, Result], Result],
        height: int,
    ) -> Result:
        slots, weight, n_rows = self._slots, self._weight, self.shape.n_rows
        return functools.reduce(
            merge, self._runner(lambda part: work(_blocks(part, slots, weight, height, n_rows)), self._parts)
        )

    def sample(self, count: int) -> Block:
        return self._sample.take(sample_positions(len(self._sample), count))


def _blocks(part: Part, slots: Array, weight: int | None, height: int, n_rows: int) -> Iterator[Block]:
    for chunk in part():
        checkpoint("streaming", chunk.positions[0] / n_rows if len(chunk) else None)
        yield from chunk.block(slots, weight).split(height)
