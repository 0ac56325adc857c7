"""What reading and shaping did to a table, as facts for the result's `input`."""

from dataclasses import dataclass
from typing import Literal

from pca_server.tables.cells.marks import MarkKind
from pca_server.tables.plan import Clock, Coding, Pivot


@dataclass(frozen=True)
class MarkedNumbers:
    """Numbers with something written beside them."""

    kind: MarkKind
    columns: tuple[str, ...]
    count: int
    marks: tuple[str, ...]


@dataclass(frozen=True)
class Brackets:
    are_negative: bool
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Renamed:
    names: tuple[str, ...]


@dataclass(frozen=True)
class Hidden:
    rows: int
    columns: int


@dataclass(frozen=True)
class Merged:
    count: int


@dataclass(frozen=True)
class OtherSheets:
    """Matrices in the same file that were not read."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class MixedFeatures:
    """The kinds of feature in one matrix, with their counts."""

    kinds: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Coded:
    codings: tuple[Coding, ...]


@dataclass(frozen=True)
class Pivoted:
    pivot: Pivot
    long_rows: int
    absent_cells: int
    # Each later spelling of a key, and the first, for which it was taken.
    respelled: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Turned:
    # The column whose cells name the new columns, or "".
    label: str
    # Those that describe the file's rows, and so have no place once these are columns.
    left_out: tuple[str, ...]


@dataclass(frozen=True)
class Joined:
    key: str
    columns: tuple[str, ...]
    matched: int
    unmatched: int
    # The first few.
    unmatched_names: tuple[str, ...]
    unused: int


@dataclass(frozen=True)
class Differenced:
    clock: Clock | None
    # 1 if the rows stood oldest first, −1 if newest first, else 0.
    direction: int


DropReason = Literal[
    "where", "missing a value that where needs", "no key for the pivot", "no earlier row", "not in rows", "exclude_rows"
]


@dataclass(frozen=True)
class Dropped:
    reason: DropReason
    count: int
    names: tuple[str, ...] = ()


Remark = (
    MarkedNumbers
    | Brackets
    | Renamed
    | Hidden
    | Merged
    | OtherSheets
    | MixedFeatures
    | Coded
    | Pivoted
    | Turned
    | Joined
    | Differenced
    | Dropped
)
