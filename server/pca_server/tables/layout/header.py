"""Where the header is, what it names the columns, and where the data starts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_server.tables.cells.names import name_key
from pca_server.tables.layout.grid import JUDGED_COLUMNS, Grid, Row, usual_width
from pca_server.tables.layout.numeric_header import is_numeric_header
from pca_server.tables.sheet import Request

HEAD_ROWS = 400
_JUDGED_CELLS = 12_000
_MOST_HEADER_ROWS, _MOST_DETAIL_ROWS = 4, 8
_UNIT = re.compile(r"^\s*[(\[].*[)\]]\s*$")


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    width: int
    # Both count rows from 0. The header's is the row that gave the names.
    header_row: int | None
    first_data_row: int
    # The first row of the header, or without one of the data. Titles lie above it.
    top_row: int
    # Among the first columns, those that hold numbers.
    numeric: Array
    # R writes no name over its row names.
    has_row_names: bool = False

    @property
    def facts(self) -> dict[str, int]:
        return {"header_row": 0 if self.header_row is None else self.header_row + 1}


def find_layout(rows: Sequence[Row], request: Request) -> Layout:
    width = usual_width(rows)
    if not any(map(_filled_length, rows)):
        raise PcaError("unreadable_table", "The table is empty. Check the export that made it.")
    # A long preamble must not use up the rows that are judged.
    preamble = next((index for index, row in enumerate(rows) if len(row) == width and any(row)), 0)
    grid = Grid(rows[: preamble + max(_JUDGED_CELLS // min(width, JUDGED_COLUMNS), 12)], width, request)

    if (given := request.read.header_row) is not None and given > len(rows):
        raise PcaError(
            "invalid_argument", f"read.header_row is {given:,}, but the header must be in the first {len(rows):,} rows."
        )
    if given == 0:
        headers, start = list[int](), 0
    elif (known := given - 1 if given else _row_that_spells(rows, request.expected)) is not None:
        headers, start = [known], known + 1 + _holds_units(grid, known + 1)
    elif grid.numeric.any():
        headers, start = _search(grid)
    else:
        headers, start = [preamble], preamble + 1
    if not headers:
        return Layout(None, max(width, _filled_length(rows[start])), None, start, start, grid.numeric)

    header_row, names = _join_header(rows, headers, grid.numeric, width)
    has_row_names = len(names) == width - 1 and any(len(row) == width and row[-1].strip() for row in rows[start:])
    names = ["", *names] if has_row_names else names
    width = max(width, _filled_length(names))
    return Layout((names + [""] * width)[:width], width, header_row, start, headers[0], grid.numeric, has_row_names)


def _filled_length(row: Row) -> int:
    return next((len(row) - index for index, cell in enumerate(reversed(row)) if cell.strip()), 0)


def _row_that_spells(rows: Sequence[Row], expected: frozenset[str]) -> int | None:
    keys = {name_key(name) for name in expected}
    return next(
        (i for i, row in enumerate(rows[:30]) if keys and len(row) >= len(keys) and keys <= set(map(name_key, row))),
        None,
    )


def _holds_units(grid: Grid, row: int) -> bool:
    if row >= len(grid.rows) - 1 or grid.numbers[row].any():
        return False
    return bool(grid.words[row, grid.numeric].sum() > grid.numeric.sum() / 2)


def _search(grid: Grid) -> tuple[list[int], int]:
    """The header's rows, and the first row of data."""
    numeric, width, lengths = grid.numeric, grid.width, grid.lengths
    numbers, words = grid.numbers[:, numeric].sum(axis=1), grid.words[:, numeric].sum(axis=1)
    typical = np.median(numbers[numbers > 0][int(np.count_nonzero(numbers)) // 2 :])
    # A row of names that is one field short has its names one column early.
    shifted = (numbers == 0) & (grid.words.sum(axis=1) >= max(2, numeric.sum() / 2)) & (lengths == width - 1)
    naming = ((words >= np.maximum(numbers, 1)) & (words + numbers > typical / 2)) | shifted
    # Of the lines of comment, only one with a field for each column can name them.
    comment = np.array([bool(row) and row[0].startswith("#") for row in grid.rows])
    naming &= ~comment | (lengths == width) | (lengths == width + 1)
    # Under a full row of names, a row with some numbers is data, however many of its cells are words such as "<0.1".
    for row in np.flatnonzero(naming & (numbers > 0) & ~comment).tolist():
        above = np.flatnonzero(naming[:row])
        if (
            len(above)
            and not numbers[above[-1]]
            and _names_most_columns(grid, above[-1])
            and lengths[above[-1]] >= width - 1
        ):
            naming[row] = False
    solid = (
        ~(comment & (lengths != width))
        & (numbers > words)
        & (numbers > typical / 2)
        & (lengths >= min(width - 1, 0.7 * width))
    )
    start = _past_details(grid, int((solid if solid.any() else numbers > 0).argmax()), naming & (numbers == 0), solid)

    # The names may be further up, beyond blank rows and rows that are mostly empty.
    headers: list[int] = np.flatnonzero(naming[:start])[-1:].tolist()
    while 0 < len(headers) < _MOST_HEADER_ROWS and headers[0] > 0 and _spans_columns(grid, headers[0] - 1):
        headers.insert(0, headers[0] - 1)
    named = bool(headers) and _names_most_columns(grid, headers[-1])
    numbered: list[int] = []
    body = np.flatnonzero(solid[start:]) + start
    for place, row in enumerate(body[: _MOST_HEADER_ROWS - 1].tolist()):
        if not is_numeric_header(grid, row, body[place + 1 :], under_names=named or bool(numbered)):
            break
        numbered.append(row)
    if numbered:
        headers = (headers if named and headers[-1] == numbered[0] - 1 else []) + numbered
    if headers:
        return headers, headers[-1] + 1
    # Without a header, the first rows of data may be mostly empty.
    while (
        start and lengths[start - 1] == width and numbers[start - 1] and not words[start - 1] and not comment[start - 1]
    ):
        start -= 1
    return [], start


def _past_details(grid: Grid, start: int, naming: Array, solid: Array) -> int:
    """Details such as "Year, 2020" above the header can pass for rows of a narrow table."""
    if naming[:start].any() or not naming[start:].any():
        return start
    header = start + int(naming[start:].argmax())
    details, names = int(solid[start:header].sum()), [cell for cell in grid.rows[header] if cell.strip()]
    set_apart = grid.numeric.sum() <= 2 or not grid.filled[header - 1].any()
    outnumbered = details <= _MOST_DETAIL_ROWS and solid[header:].sum() > max(details, 1)
    is_header = set_apart and outnumbered and len(set(names)) == len(names) >= 2
    return header + int(solid[header:].argmax()) if is_header else start


def _names_most_columns(grid: Grid, row: int) -> bool:
    distinct = len(set(grid.rows[row]))
    return bool(grid.filled[row, grid.numeric].mean() > 0.7 and distinct > 0.7 * grid.numeric.sum())


def _spans_columns(grid: Grid, row: int) -> bool:
    """A title fills one cell, usually the first. A row of group names stands over the columns."""
    filled = grid.filled[row]
    spans = grid.lengths[row] >= grid.width - 1 and filled[grid.numeric].any() and grid.rows[row][0][:1] != "#"
    return bool(spans and (filled.sum() > 1 or not filled[0]))


def _join_header(rows: Sequence[Row], headers: list[int], numeric: Array, width: int) -> tuple[int, list[str]]:
    """One row's names if they tell the columns apart; else all rows' joined, with group names carried right."""
    levels = [[cell.strip() for cell in rows[row]] for row in headers]
    for level in levels:
        if level and level[0].startswith("#") and len(level[0]) > 1:
            level[0] = level[0][1:].strip()
        elif level and level[0] == "#" and len(level) == width + 1:
            del level[0]
    if len(levels) == 1:
        return headers[0], levels[0]
    length = max(map(len, levels))
    levels = [level + [""] * (length - len(level)) for level in levels]
    first = int(numeric.argmax())
    for row, level in zip(headers, levels, strict=True):
        names = [name for column, name in enumerate(level) if column >= len(numeric) or numeric[column]]
        if all(names) and len(set(names)) == len(names) and not any(map(_UNIT.match, names[:5])):
            return row, [name or next((other[j] for other in levels if other[j]), "") for j, name in enumerate(level)]
    for level in levels[:-1]:
        for column in range(first + 1, length):
            level[column] = level[column] or (level[column - 1] if levels[-1][column] else "")
    return headers[-1], [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*levels, strict=True)]
