"""What every format gives: named columns, and their cells in batches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import polars as pl

from pca_core.arrays import Array, Matrix
from pca_core.runtime.supervision import memory_limit
from pca_schemas.table import Reading
from pca_server.tables.plan import Page, Spellings
from pca_server.tables.remarks import Remark
from pca_server.tables.skipped import SecondTable, SkippedLine

NO_COLUMNS = np.empty(0, np.intp)
# Reading, parsing and interpreting run ahead of each other, and each holds a few copies of a batch.
_BATCHES_IN_FLIGHT = 12
# A number of four characters takes eight bytes.
_PARSED_EXPANSION = 2


@dataclass(frozen=True)
class Request:
    read: Reading
    # The columns of the model that these rows are for: a row that spells them is the header.
    expected: frozenset[str] = frozenset()
    # The columns that it read by `read.levels`, and the others that it made numbers of.
    worded: frozenset[str] = frozenset()
    coded: frozenset[str] = frozenset()
    # What was detected when this file was read before. With it, nothing is guessed.
    known: Page | None = None

    def page(self, format_name: str) -> Page:
        """A page to fill in: the known one, or else what the caller has settled."""
        if self.known:
            return replace(self.known)
        return Page(format_name, last_row=self.read.last_row)


@dataclass(frozen=True)
class Batch:
    """Some rows. A column may come both as numbers and as strings; its strings then fill the gaps."""

    n_rows: int
    numbers: Matrix = None
    number_columns: Array = field(default_factory=lambda: NO_COLUMNS)
    # All string cells in one series, so that cleaning costs the same for 5 columns and for 50,000.
    strings: pl.Series | None = None
    string_columns: Array = field(default_factory=lambda: NO_COLUMNS)
    string_order: Literal["C", "F"] = "F"
    # The lines among and around these rows that were not read as rows.
    skipped: Sequence[SkippedLine | SecondTable] = ()


@dataclass(frozen=True)
class ColumnPlan:
    """How each column is read. Each array has one flag a column."""

    is_text: Array
    decimal_comma: Array
    # Numeric columns whose spelling is kept too, since they may turn out to name the rows.
    keeps_text: Array
    # Where (5) is 5, and not a debit.
    plain_brackets: Array
    missing_words: tuple[str, ...] = ()

    @classmethod
    def of(cls, spellings: Spellings, width: int, missing_words: tuple[str, ...]) -> "ColumnPlan":
        flags = (spellings.text, spellings.decimal_comma, spellings.keeps_text, spellings.plain_brackets)
        text, comma, kept, plain = (np.isin(np.arange(width), places) for places in flags)
        return cls(text, comma, kept, plain, missing_words)

    @property
    def spellings(self) -> Spellings:
        return Spellings(*(tuple(np.flatnonzero(flags).tolist()) for flags in self._flags))

    def reordered(self, places: Array) -> "ColumnPlan":
        text, comma, kept, plain = (flags[places] for flags in self._flags)
        return ColumnPlan(text, comma, kept, plain, self.missing_words)

    @property
    def _flags(self) -> tuple[Array, ...]:
        return self.is_text, self.decimal_comma, self.keeps_text, self.plain_brackets


Role = Literal[
    "identifier", "date", "category", "text", "address", "metadata", "supplementary", "constant", "empty", "unreadable"
]


@dataclass(frozen=True)
class Declared:
    """What the format, or a step of shaping, says of the columns. This comes before any guess."""

    label: int | None = None
    # By the caller, who may then see it even if it holds addresses.
    label_was_named: bool = False
    # To be read as text, whatever they hold.
    texts: tuple[int, ...] = ()
    roles: Mapping[int, Role] = field(default_factory=dict)
    # The words that a column's numbers stand for.
    value_labels: Mapping[int, Mapping[float, str]] = field(default_factory=dict)
    descriptions: Mapping[int, str] = field(default_factory=dict)
    # The format lays out things measured in rows.
    samples_in_columns: bool = False
    # Rows above the data that say more about each column, such as a sample's group. Each is as wide as the table.
    header_notes: Sequence[Sequence[str]] = ()


@dataclass(frozen=True)
class Sheet:
    # As the file spells them; "" for an unnamed column. None where the file has no header.
    header: Sequence[str] | None
    width: int
    # The first rows, from which the columns' plan is drawn.
    head: Batch
    batches: Callable[[ColumnPlan], Iterator[Batch]]
    page: Page
    # Typed or laid out by people, so that a row of empty cells is spacing and not a sample.
    hand_made: bool = False
    declared: Declared = Declared()
    # A bare matrix has neither identifiers nor totals.
    is_matrix: bool = False
    # Whole columns of numbers that describe the rows, and stay out of the matrix.
    asides: Mapping[str, pl.Series] = field(default_factory=dict)
    remarks: Sequence[Remark] = ()


def batch_bytes() -> int:
    """Parsing takes several times a batch's size, so batches shrink with the budget."""
    return int(np.clip(memory_limit() // 48, 2**16, 2**25))


def reading_bytes(file_bytes: int) -> int:
    """About what it takes to parse a file and keep its rows. Beyond half the budget they are not kept."""
    parsing = _BATCHES_IN_FLIGHT * min(file_bytes, batch_bytes())
    return parsing + min(_PARSED_EXPANSION * file_bytes, memory_limit() // 2)


def text_bytes(cells: pl.Series) -> int:
    """Polars keeps 16 bytes beside each string."""
    return int(cells.estimated_size()) + 16 * len(cells)


def batch_of_rows(rows: Sequence[Sequence[str]], width: int) -> Batch:
    """Short rows are padded, long ones cut."""
    padding = [""] * width
    cells = [cell or None for row in rows for cell in (row if len(row) == width else [*row, *padding][:width])]
    return Batch(
        len(rows),
        strings=pl.Series(cells, dtype=pl.String),
        string_columns=np.arange(width),
        string_order="C",
    )
