"""The evidence that reading gathers about each column's cells."""

from dataclasses import dataclass, field, replace

import numpy as np

from pca_core.arrays import Array
from pca_server.tables.cells.marks import MarkKind, kind_of
from pca_server.tables.cells.numbers import Cell
from pca_server.tables.skipped import Skipped

# "n/a", "refused" and "pending" among numbers do not make a column text.
FEW_WORDS = 3


@dataclass
class Tally:
    """What the cells of each column have been."""

    # Columns × kinds of cell.
    counts: Array
    # Columns × (point, comma): cells that are certain of their decimal mark.
    decimal_marks: Array
    n_rows: int = 0
    blank_rows: int = 0
    # Column → word → (first row, count), for words among numbers. Bounded.
    strays: dict[int, dict[str, tuple[int, int]]] = field(default_factory=dict)
    # The same from before the table was reshaped: each word, its row and column in the file, and its count.
    earlier_strays: list[tuple[str, int, str, int]] = field(default_factory=list)
    # Column → what stands beside its numbers → count.
    marks: dict[int, dict[str, int]] = field(default_factory=dict)
    # Column → a cell that reads both ways.
    doubts: dict[int, str] = field(default_factory=dict)
    # Whole numbers from 100 up, which 1.234 beside them makes look like thousands.
    hundreds: set[int] = field(default_factory=set)
    skipped: Skipped = field(default_factory=Skipped)

    @classmethod
    def empty(cls, width: int) -> "Tally":
        return cls(np.zeros((width, len(Cell)), np.int64), np.zeros((width, 2), np.int64))

    @property
    def numbers(self) -> Array:
        return np.asarray(self.counts[:, Cell.WHOLE :].sum(axis=1))

    def marked(self, *kinds: MarkKind) -> Array:
        """How many of each column's numbers have such a mark."""
        counts = np.zeros(len(self.counts), np.int64)
        for column, marks in self.marks.items():
            counts[column] = sum(count for mark, count in marks.items() if kind_of(mark) in kinds)
        return counts

    def widened(self, more: int) -> "Tally":
        padding = (0, more), (0, 0)
        return replace(self, counts=np.pad(self.counts, padding), decimal_marks=np.pad(self.decimal_marks, padding))

    def add_stray(self, column: int, word: str, row: int, count: int = 1) -> None:
        words = self.strays.setdefault(column, {})
        if word in words or len(words) <= 2 * FEW_WORDS:
            first, seen = words.get(word, (row, 0))
            words[word] = first, seen + count

    def extend(self, later: "Tally") -> None:
        for column, words in later.strays.items():
            for word, (row, count) in words.items():
                self.add_stray(column, word, self.n_rows + row, count)
        for column, marks in later.marks.items():
            own = self.marks.setdefault(column, {})
            own.update({mark: own.get(mark, 0) + count for mark, count in marks.items()})
        self.skipped.extend(later.skipped)
        self.counts += later.counts
        self.decimal_marks += later.decimal_marks
        self.n_rows, self.blank_rows = self.n_rows + later.n_rows, self.blank_rows + later.blank_rows
        self.doubts, self.hundreds = {**later.doubts, **self.doubts}, self.hundreds | later.hundreds
