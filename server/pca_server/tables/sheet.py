"""What every format gives: named columns, and their cells in batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import polars as pl

from pca_core.arrays import Array, Matrix
from pca_core.runtime.supervision import memory_limit
from pca_schemas.table import Reading
from pca_server.tables.skipped import SkippedLine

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
    skipped: Sequence[SkippedLine] = ()


@dataclass(frozen=True)
class Plan:
    """How each column is read. All three arrays have one flag a column."""

    is_text: Array
    decimal_comma: Array
    # Numeric columns whose spelling is kept too, since they may turn out to name the rows.
    keeps_text: Array
    missing_words: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sheet:
    # As the file spells them; "" for an unnamed column. None where the file has no header.
    header: Sequence[str] | None
    width: int
    # The first rows, from which the plan is drawn.
    head: Batch
    batches: Callable[[Plan], Iterator[Batch]]
    # For the result's `input`: the format and what was detected. Reading may add to it.
    facts: dict[str, Any]
    # Typed or laid out by people, so that a row of empty cells is spacing and not a sample.
    hand_made: bool = False
    # Columns that the format itself declares to be labels.
    label_columns: tuple[int, ...] = ()
    # A bare matrix has neither identifiers nor totals.
    is_matrix: bool = False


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
