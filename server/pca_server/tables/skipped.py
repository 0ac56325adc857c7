"""Lines of a file that are not read as rows. Each is counted, and one that holds numbers is never lost unnamed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

Place = Literal["titles above the table", "more header rows", "comments", "repeated headers", "notes below the table"]

_MOST_QUOTED = 8


class Numbers(IntEnum):
    """How many of the numeric columns have a number on a line."""

    NONE = 0
    FEW = 1
    MOST = 2


@dataclass(frozen=True)
class SkippedLine:
    place: Place
    text: str
    numbers: Numbers


@dataclass(frozen=True)
class SecondTable:
    title: str
    # From 1.
    header_row: int
    n_lines: int


@dataclass
class Skipped:
    counts: dict[tuple[Place, Numbers], int] = field(default_factory=dict)
    # The first few of each kind.
    quoted: dict[tuple[Place, Numbers], list[str]] = field(default_factory=dict)
    second_table: SecondTable | None = None

    def add(self, lines: Iterable[SkippedLine | SecondTable]) -> None:
        for line in lines:
            if isinstance(line, SecondTable):
                self.second_table = line
            else:
                self._count((line.place, line.numbers), 1, [line.text])

    def extend(self, later: "Skipped") -> None:
        self.second_table = self.second_table or later.second_table
        for kind, count in later.counts.items():
            self._count(kind, count, later.quoted[kind])

    def _count(self, kind: tuple[Place, Numbers], count: int, texts: list[str]) -> None:
        self.counts[kind] = self.counts.get(kind, 0) + count
        self.quoted[kind] = [*self.quoted.get(kind, []), *texts][:_MOST_QUOTED]
