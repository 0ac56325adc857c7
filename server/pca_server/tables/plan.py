"""The reading plan: what was asked of a table, and every guess that reading it took.

A model stores these, and its table is read again by them, so a better guess in a later release cannot change
its rows. They are part of the model format. Columns go by their place, and rows count from 0.
"""

from dataclasses import dataclass
from typing import Literal

# How a date is written: as a day; as a month or a quarter; or as a number.
DateForm = Literal["ymd", "dmy", "mdy", "periods", "numbers"]
Aggregate = Literal["sum", "mean", "count"]


@dataclass(frozen=True)
class Outline:
    """Where a table starts among the rows of a page."""

    # Titles lie above this row.
    top_row: int
    # Their cells, joined, are the columns' names.
    header_rows: tuple[int, ...]
    first_data_row: int
    width: int
    # Among the first columns, those that hold numbers.
    numeric: tuple[int, ...]


@dataclass
class Page:
    """How one file holds its table. Reading fills in what only a later part of the file can show."""

    format: str
    sheet: str | None = None
    encoding: str | None = None
    dialect: str | None = None
    orient: Literal["columns", "index"] | None = None
    outline: Outline | None = None
    # The number of lines or rows up to the table's end, where something else follows it.
    last_row: int | None = None


@dataclass(frozen=True)
class Spellings:
    text: tuple[int, ...]
    decimal_comma: tuple[int, ...]
    keeps_text: tuple[int, ...]
    plain_brackets: tuple[int, ...]


@dataclass(frozen=True)
class Coding:
    """How a column that is not in the matrix becomes numbers. A cell that is none of `words` is read as a number."""

    column: str
    words: tuple[tuple[str, float], ...] = ()
    # To take off the end of each cell.
    unit: str = ""
    # If so, `words` has every spelling of each level, and any other word is a level that is not known.
    is_category: bool = False


@dataclass(frozen=True)
class Totals:
    """How many rows at each end are worked out from the others."""

    first: int = 0
    last: int = 0


@dataclass(frozen=True)
class FilePlan:
    # One for each part.
    pages: tuple[Page, ...]
    spellings: Spellings
    worded: tuple[Coding, ...] = ()
    totals: Totals = Totals()


@dataclass(frozen=True)
class Turning:
    # The column whose cells become the header, and the numeric ones that do not become rows.
    label: int | None
    left_out: tuple[int, ...]
    totals: Totals = Totals()


@dataclass(frozen=True)
class Join:
    file: FilePlan
    # In the table, None for the rows' numbers; and in the annotations.
    own_key: int | None
    key: int
    is_lenient: bool


@dataclass(frozen=True)
class ReadingPlan:
    file: FilePlan
    turning: Turning | None = None
    join: Join | None = None
    # The column that names the rows, once they are all there.
    label: int | None = None


@dataclass(frozen=True)
class Pivot:
    rows: tuple[str, ...]
    columns: str
    values: str | None = None
    aggregate: Aggregate | None = None


@dataclass(frozen=True)
class Clock:
    """The columns that date the rows, the most significant first."""

    columns: tuple[str, ...]
    # Of the first.
    form: DateForm
    # In a panel, the column that says which series a row belongs to.
    within: str | None = None


@dataclass(frozen=True)
class Differencing:
    columns: tuple[str, ...]
    logged: tuple[str, ...]
    logged_plus_one: tuple[str, ...]
    # None where the rows are taken as they stand.
    clock: Clock | None


@dataclass(frozen=True)
class Shaping:
    """What the caller asked to be done to the table in the file."""

    where: str | None = None
    pivot: Pivot | None = None
    transpose: bool = False
    rows: tuple[str, ...] | None = None
    exclude_rows: tuple[str, ...] = ()
    label_column: str | None = None
    codings: tuple[Coding, ...] = ()
    differencing: Differencing | None = None
