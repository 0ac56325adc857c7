"""Where the header is, which of its rows give the names, and where the data starts."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_server.tables.cells.dates import is_date
from pca_server.tables.cells.names import name_key
from pca_server.tables.cells.vocabulary import TOTAL_LABEL
from pca_server.tables.detect.grid import JUDGED_COLUMNS, Grid, Row, filled_length, usual_width
from pca_server.tables.detect.layout import header_cells, joined_names
from pca_server.tables.detect.numeric_header import is_numeric_header
from pca_server.tables.plan import Outline
from pca_server.tables.sheet import Request

HEAD_ROWS = 400
_JUDGED_CELLS, _FEWEST_JUDGED_ROWS = 12_000, 12
# Beyond this many, a row of the header must have a cell for every column.
_MOST_GROUP_ROWS = 4
_MOST_DETAIL_ROWS, _MOST_SETTING_ROWS = 8, 3
# A row of names may leave a few columns unnamed, and repeat a few names.
_MOST_COLUMNS = 0.7
_UNIT = re.compile(r"^\s*[(\[].*[)\]]\s*$")


def find_outline(rows: Sequence[Row], request: Request, preamble_rows: int = 0) -> Outline:
    """The first `preamble_rows` are known to lie above the table."""
    rows, given = rows[: request.read.last_row], request.read.header_row
    if not any(map(filled_length, rows)):
        raise PcaError("unreadable_table", "The table is empty. Check the export that made it.")
    if given is not None and given > len(rows):
        raise PcaError(
            "invalid_argument", f"read.header_row is {given:,}, but the header must be in the first {len(rows):,} rows."
        )
    if above := given - 1 if given else preamble_rows:
        # What lies above may be another table, of another width.
        from_there = request.read.model_copy(update={"header_row": given and 1, "last_row": None})
        below = find_outline(rows[above:], replace(request, read=from_there))
        header_rows = tuple(above + row for row in below.header_rows)
        return Outline(above + below.top_row, header_rows, above + below.first_data_row, below.width, below.numeric)

    width = usual_width(rows)
    # A long preamble must not use up the rows that are judged.
    preamble = next((index for index, row in enumerate(rows) if len(row) == width and any(row)), 0)
    grid = Grid(
        rows[: preamble + max(_JUDGED_CELLS // min(width, JUDGED_COLUMNS), _FEWEST_JUDGED_ROWS)], width, request
    )
    if given == 0:
        headers, start = list[int](), 0
    elif (known := 0 if given else _row_that_spells(rows, request.expected)) is not None:
        headers, start = [known], _past_wordy_rows(grid, known + 1)
    elif grid.numeric.any():
        headers, start = _search(grid)
    else:
        headers, start = [preamble], preamble + 1
    numeric = tuple(np.flatnonzero(grid.numeric).tolist())
    if not headers:
        return Outline(start, (), start, width, numeric)
    return Outline(headers[0], _naming_rows(grid, headers), _past_settings(grid, start), width, numeric)


def _row_that_spells(rows: Sequence[Row], expected: frozenset[str]) -> int | None:
    keys = {name_key(name) for name in expected}
    return next(
        (i for i, row in enumerate(rows[:30]) if keys and len(row) >= len(keys) and keys <= set(map(name_key, row))),
        None,
    )


def _past_wordy_rows(grid: Grid, row: int) -> int:
    """Units or questions may stand between the names and the data."""
    stop = min(row + _MOST_GROUP_ROWS, len(grid.rows) - 1)
    while row < stop and not grid.numbers[row].any() and grid.words[row, grid.numeric].sum() > grid.numeric.sum() / 2:
        row += 1
    return row


def _search(grid: Grid) -> tuple[list[int], int]:
    """The header's rows, and the first row of data."""
    numbers, words = grid.numbers[:, grid.numeric].sum(axis=1), grid.words[:, grid.numeric].sum(axis=1)
    typical = np.median(numbers[numbers > 0][int(np.count_nonzero(numbers)) // 2 :])
    naming = _rows_of_names(grid, numbers, words, typical)
    is_long_enough = grid.lengths >= min(grid.width - 1, _MOST_COLUMNS * grid.width)
    solid = (
        ~(grid.comments & (grid.lengths != grid.width)) & (numbers > np.maximum(words, typical / 2)) & is_long_enough
    )
    # A line of settings has a keyword where the table has numbers, and a length of its own.
    solid &= ~(grid.words[:, 0] & grid.numeric[0] & (grid.lengths != grid.width))
    start = _past_details(grid, int((solid if solid.any() else numbers > 0).argmax()), naming & (numbers == 0), solid)

    # In a long preamble a line may have as many words as there are columns by chance. Other such lines then follow it.
    is_prose = grid.filled.any(axis=1) & (grid.comments | (grid.lengths != grid.width))
    if len(prose := np.flatnonzero(is_prose[:start])) > _MOST_GROUP_ROWS:
        naming[: prose[-_MOST_GROUP_ROWS]] &= ~_may_be_chance(grid)[: prose[-_MOST_GROUP_ROWS]]
    # The names may be further up, beyond blank rows and rows that are mostly empty.
    headers: list[int] = np.flatnonzero(naming[:start])[-1:].tolist()
    while headers and headers[0] > 0 and _belongs_to_header(grid, headers[0] - 1, len(headers)):
        headers.insert(0, headers[0] - 1)
    named = any(_names_most_columns(grid, row) for row in headers)
    numbered = _numbered_rows(grid, np.flatnonzero(solid[start:]) + start, named)
    if numbered:
        headers = (headers if named and headers[-1] == numbered[0] - 1 else []) + numbered
    if headers:
        return headers, headers[-1] + 1
    # Without a header, the first rows of data may be mostly empty.
    is_sparse_data = (grid.lengths == grid.width) & (numbers > 0) & (words == 0) & ~grid.comments
    while start and is_sparse_data[start - 1]:
        start -= 1
    return [], start


def _may_be_chance(grid: Grid) -> Array:
    """All but a row that is nothing but one word for each column."""
    is_marked = [bool(row) and not row[0][:1].isalnum() and len(row[0]) > 0 for row in grid.rows]
    return np.asarray(is_marked | (grid.lengths != grid.width) | grid.numbers.any(axis=1))


def _rows_of_names(grid: Grid, numbers: Array, words: Array, typical: float) -> Array:
    width, lengths = grid.width, grid.lengths
    # A row of names that is one field short has its names one column early.
    shifted = (numbers == 0) & (grid.words.sum(axis=1) >= max(2, grid.numeric.sum() / 2)) & (lengths == width - 1)
    naming = ((words >= np.maximum(numbers, 1)) & (words + numbers > typical / 2)) | shifted
    # Of the lines of comment, only one with a field for each column can name them.
    naming &= ~grid.comments | (lengths == width) | (lengths == width + 1)
    # Under a full row of names, a row with some numbers is data, however many of its cells are words.
    for row in np.flatnonzero(naming & (numbers > 0) & ~grid.comments).tolist():
        above = np.flatnonzero(naming[:row])[-1:].tolist()
        if any(
            not numbers[names] and _names_most_columns(grid, names) and lengths[names] >= width - 1 for names in above
        ):
            naming[row] = False
    return np.asarray(naming)


def _numbered_rows(grid: Grid, body: Array, named: bool) -> list[int]:
    """The first rows of numbers, where those are years or wavelengths."""
    numbered: list[int] = []
    for place, row in enumerate(body[: _MOST_GROUP_ROWS - 1].tolist()):
        if not is_numeric_header(grid, row, body[place + 1 :], under_names=named or bool(numbered)):
            break
        numbered.append(row)
    return numbered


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


def _past_settings(grid: Grid, start: int) -> int:
    """A row such as "Transform:, 5, 2" says something of each column. Its label is unlike those below it."""
    labels = [row[0].strip() if row else "" for row in grid.rows[start:]]
    lower = list(filter(None, labels[_MOST_SETTING_ROWS:]))[:_FEWEST_JUDGED_ROWS]
    if not lower or any(label.endswith(":") for label in lower):
        return start
    is_dated = all(map(is_date, lower))
    for label in labels[:_MOST_SETTING_ROWS]:
        is_word = label[:1].isalpha() and not any(map(str.isdigit, label)) and not re.search(TOTAL_LABEL, label)
        if not (is_word and (is_dated or label.endswith(":"))):
            break
        start += 1
    return start


def _names_most_columns(grid: Grid, row: int) -> bool:
    distinct = len(set(grid.rows[row]))
    return bool(grid.filled[row, grid.numeric].mean() > _MOST_COLUMNS and distinct > _MOST_COLUMNS * grid.numeric.sum())


def _belongs_to_header(grid: Grid, row: int, rows_below: int) -> bool:
    """A title fills one cell, usually the first. A row of group names stands over the columns."""
    filled = grid.filled[row]
    is_a_sentence = filled_length(grid.rows[row]) > max(grid.width + 1, grid.lengths[row + 1])
    if grid.comments[row]:
        # Names over their units, both as comments.
        return bool(rows_below == 1 and grid.comments[row + 1] and grid.lengths[row] == grid.lengths[row + 1] > 3)
    if grid.lengths[row] < grid.width - 1 or is_a_sentence:
        return False
    if rows_below >= _MOST_GROUP_ROWS:
        return bool(filled[grid.numeric].all() and grid.numeric.sum() > 2)
    return bool(filled[grid.numeric].any() and (filled.sum() > 1 or not filled[0]))


def _naming_rows(grid: Grid, headers: list[int]) -> tuple[int, ...]:
    """The first row that tells the columns apart as well as all the rows do together. Failing that, all of them."""
    if len(headers) == 1:
        return (headers[0],)

    def numeric_names(names: list[str]) -> list[str]:
        names = names + [""] * (grid.width - len(names))
        return [name for column, name in enumerate(names) if column >= len(grid.numeric) or grid.numeric[column]]

    levels = {row: header_cells(grid.rows[row], grid.width) for row in headers}
    # Some programs write a row of JSON for themselves.
    levels = {row: cells for row, cells in levels.items() if not any(cell[:2] == '{"' for cell in cells)} or levels
    together = len(set(numeric_names(joined_names(list(levels.values()), grid.numeric))))
    for row, cells in levels.items():
        names = numeric_names(cells)
        is_complete = all(names) and len(set(names)) >= together
        if is_complete and not any(map(_UNIT.match, names[:5])) and not _spans_labels(grid, cells, levels[max(levels)]):
            return (row,)
    return tuple(levels)


def _spans_labels(grid: Grid, cells: list[str], last: list[str]) -> bool:
    """One cell over two columns of text, each of which the last row names, is the name of a group."""
    texts = np.flatnonzero(~grid.numeric[:-1] & ~grid.numeric[1:]).tolist()
    pairs = [column for column in texts if column + 1 < min(len(cells), len(last))]
    return any(cells[column] and not cells[column + 1] and all(last[column : column + 2]) for column in pairs)
