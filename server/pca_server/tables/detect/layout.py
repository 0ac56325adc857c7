"""An outline, applied to the first rows of a page: the columns' names, and what else stands above the data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array
from pca_server.tables.cells.dates import is_date
from pca_server.tables.detect.grid import JUDGED_COLUMNS, Row, filled_length, looks_numeric
from pca_server.tables.plan import Outline

_LONGEST_GROUP = 60
_TIME = re.compile(r"\d\d?:\d\d").match
_MARK = re.compile(r"[#%@!*/]+|~[A-Za-z]*").fullmatch


@dataclass(frozen=True)
class Layout:
    outline: Outline
    header: list[str] | None
    width: int
    # Among the first columns, those that hold numbers.
    numeric: Array
    # R writes no name over its row names.
    has_row_names: bool = False

    @classmethod
    def of(cls, rows: Sequence[Row], outline: Outline) -> "Layout":
        width, body = outline.width, rows[outline.first_data_row :]
        numeric = np.isin(np.arange(min(width, JUDGED_COLUMNS)), outline.numeric)
        if not outline.header_rows:
            return cls(outline, None, max(width, filled_length(body[0]) if body else 0), numeric)
        names = joined_names([header_cells(rows[row], width) for row in outline.header_rows], numeric)
        full = [row for row in body if len(row) == width]
        is_short = len(names) == width - 1 and any(row[-1].strip() for row in full)
        if (unnamed := _unnamed_column(full, numeric) if is_short else None) is not None:
            names.insert(unnamed, "")
        has_row_names = unnamed == 0
        # A column of labels may be named on another row of the header.
        for row in range(outline.top_row, outline.first_data_row):
            if row not in outline.header_rows and len(other := header_cells(rows[row], width)) == len(names):
                names = [name or cell for name, cell in zip(names, other, strict=True)]
        width = max(width, filled_length(names))
        return cls(outline, (names + [""] * width)[:width], width, numeric, has_row_names)

    @property
    def header_row(self) -> int | None:
        return self.outline.header_rows[-1] if self.outline.header_rows else None

    @property
    def first_data_row(self) -> int:
        return self.outline.first_data_row

    def header_notes(self, rows: Sequence[Row]) -> list[list[str]]:
        """The other rows that have a cell for each column, with names over several columns carried right."""
        outline, notes = self.outline, []
        for number, row in enumerate(rows[: outline.first_data_row] if outline.header_rows else ()):
            if (number,) == outline.header_rows or len(row) != self.width:
                continue
            cells = [cell.strip() for cell in row]
            filled = np.array([bool(cell) for cell in cells[: len(self.numeric)]])[self.numeric]
            # Above the header, a row of numbers belongs to another table.
            is_about_each = filled.all() and not any(map(looks_numeric, cells[:1] + cells[-1:]))
            if is_about_each or (number >= outline.top_row and filled.any()):
                notes.append(_carried_right(cells, self.numeric) if number < outline.header_rows[-1] else cells)
        return notes


def _unnamed_column(rows: Sequence[Row], numeric: Array) -> int:
    """Under a header that is one name short: the time after a date, else the rows' names, else the last."""
    first = rows[0]
    for column in range(1, len(first)):
        if _TIME(first[column]) and is_date(first[column - 1]):
            return column
    labels = [row[0] for row in rows]
    return 0 if not numeric[0] or len(set(labels)) == len(labels) else len(first) - 1


def header_cells(row: Row, width: int) -> list[str]:
    """Without the mark of a comment or a section."""
    cells = [cell.strip() for cell in row]
    if len(cells) == width + 1 and cells[-1] and _MARK(cells[0]):
        return cells[1:]
    if cells and cells[0].startswith("#") and len(cells[0]) > 1:
        return [cells[0][1:].strip(), *cells[1:]]
    return cells


def joined_names(levels: list[list[str]], numeric: Array) -> list[str]:
    if len(levels) == 1:
        return levels[0]
    length = max(map(len, levels))
    *groups, last = [level + [""] * (length - len(level)) for level in levels]
    groups = [_carried_right(level, numeric, over=last) for level in groups]
    counts = Counter(last)
    names = []
    for *above, own in zip(*groups, last, strict=True):
        # A whole question over its items would make their names all look alike.
        is_enough = own and counts[own] == 1 and len("".join(above)) > _LONGEST_GROUP
        names.append(own if is_enough else " ".join(dict.fromkeys(filter(None, [*above, own]))))
    return names


def _carried_right(cells: list[str], numeric: Array, over: Sequence[str] | None = None) -> list[str]:
    cells = list(cells)
    for column in range(int(numeric.argmax()) + 1, len(cells)):
        if not cells[column] and (over is None or over[column]):
            cells[column] = cells[column - 1]
    return cells
