"""The first or last rows of a page, with each cell judged a number, a word or nothing."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from pca_core.arrays import Array
from pca_core.lazy import lazy
from pca_server.tables.cells.marks import kind_of
from pca_server.tables.cells.names import name_key
from pca_server.tables.cells.numbers import LOOKS_NUMERIC, Cell, parse_cells
from pca_server.tables.sheet import Request, batch_of_rows

Row = Sequence[str]

# The layout of a wide table shows in its first columns.
JUDGED_COLUMNS = 300
_COMMENT_MARKS = ("@", "*", "**", "%", "!", "//")
looks_numeric = re.compile(LOOKS_NUMERIC).match


class Grid:
    def __init__(self, rows: Sequence[Row], width: int, request: Request) -> None:
        self.rows, self.width = rows, width
        judged = min(width, JUDGED_COLUMNS)
        strings = batch_of_rows([row[:judged] for row in rows], judged).strings
        assert strings is not None
        comma = request.read.decimal == ","
        parsed = parse_cells(strings, request.read.missing_values or (), lambda cells: np.full(len(cells), comma))
        # "<5" is as likely a name as a value, and "Item (3)" is more likely a name.
        marks = np.array([kind_of(mark) for mark in parsed.marks])
        parsed.kinds[parsed.marked_cells[marks == "limit"]] = Cell.MISSING
        parsed.kinds[parsed.marked_cells[marks == "answer"]] = Cell.WORD
        if request.read.levels:
            is_level = (
                strings.str.strip_chars().str.to_lowercase().is_in([name_key(word) for word in request.read.levels])
            )
            parsed.kinds[is_level.fill_null(False).to_numpy()] = Cell.WHOLE
        self.values, self.kinds = parsed.values.reshape(-1, judged), parsed.kinds.reshape(-1, judged)
        self.numbers: Array = self.kinds >= Cell.WHOLE
        self.words: Array = self.kinds == Cell.WORD
        self.filled: Array = self.kinds > Cell.EMPTY
        self.lengths = np.array([len(row) for row in rows])
        self.comments = np.array([bool(row) and (row[0].startswith("#") or row[0] in _COMMENT_MARKS) for row in rows])

    @lazy
    def numeric(self) -> Array:
        """The columns that hold numbers, judged on the lower rows, which are data if any are."""
        filled = self.filled.sum(axis=1)
        with_numbers = np.flatnonzero(self.numbers.any(axis=1) & (filled >= np.median(filled) / 2))
        lower = with_numbers[len(with_numbers) // 3 :]
        return np.asarray(self.numbers[lower].sum(axis=0) > self.words[lower].sum(axis=0))


def filled_length(row: Row) -> int:
    return next((len(row) - index for index, cell in enumerate(reversed(row)) if cell.strip()), 0)


def usual_width(rows: Sequence[Row]) -> int:
    """The number of fields in the rows that hold most of the numbers."""
    votes: Counter[int] = Counter()
    for row in [row for row in rows if row and not row[0].startswith("#")] or rows:
        glimpse = row if len(row) <= 12 else [*row[:6], *row[-6:]]
        votes[len(row)] += (1 + 20 * any(map(looks_numeric, glimpse))) * min(len(row), 12) * any(row)
    return max(votes, key=lambda width: (votes[width], width), default=0)
