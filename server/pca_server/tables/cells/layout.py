"""Finding the table on a page: under its titles and header, above its footnotes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_server.tables.cells.names import name_key
from pca_server.tables.cells.numbers import LOOKS_NUMERIC, Cell, parse_cells
from pca_server.tables.sheet import Request, batch_of_rows

Row = Sequence[str]

HEAD_ROWS, TAIL_ROWS = 400, 40
# The layout of a wide table shows in its first columns.
_JUDGED_COLUMNS, _JUDGED_CELLS = 300, 12_000
_NUMERIC = re.compile(LOOKS_NUMERIC)
_NOTE = re.compile(
    r"^\s*([*#†‡©(\[]|\d\)|(foot)?notes?\b|sources?\b|quelle|fuente|generated|exported|printed|downloaded|last |end of"
    r"|page \d|(total |number of )?(rows|records)\b|n ?=)|:(\s|$)|(\S+\s+){5}",
    re.IGNORECASE,
)
_UNIT = re.compile(r"^\s*[(\[].*[)\]]\s*$")


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    width: int
    # Both count rows from 0. The header's is the row that gave the names.
    header_row: int | None
    first_data_row: int
    # Among the first columns, those that hold numbers.
    numeric: Array
    # R writes no name over its row names.
    has_row_names: bool = False


class _Grid:
    def __init__(self, rows: Sequence[Row], width: int, request: Request) -> None:
        width = min(width, _JUDGED_COLUMNS)
        strings = batch_of_rows([row[:width] for row in rows], width).strings
        assert strings is not None
        comma = request.read.decimal == ","
        parsed = parse_cells(strings, request.read.missing_values or (), lambda cells: np.full(len(cells), comma))
        self.values, self.kinds = parsed.values.reshape(-1, width), parsed.kinds.reshape(-1, width)
        self.numbers, self.words, self.filled = (
            self.kinds >= Cell.WHOLE,
            self.kinds == Cell.WORD,
            self.kinds > Cell.EMPTY,
        )


def usual_width(rows: Sequence[Row]) -> int:
    """The number of fields in the rows that hold most of the numbers."""
    votes: Counter[int] = Counter()
    for row in rows:
        glimpse = row if len(row) <= 12 else [*row[:6], *row[-6:]]
        votes[len(row)] += (1 + 20 * any(map(_NUMERIC.match, glimpse))) * min(len(row), 12) * any(row)
    return max(votes, key=lambda width: (votes[width], width), default=0)


def find_layout(rows: Sequence[Row], request: Request) -> Layout:
    width = usual_width(rows)
    if not width or not any(cell.strip() for row in rows for cell in row):
        raise PcaError("unreadable_table", "The table is empty. Check the export that made it.")
    judged = max(_JUDGED_CELLS // min(width, _JUDGED_COLUMNS), 12)
    # A long preamble must not use up the rows that are judged.
    judged += next((index for index, row in enumerate(rows) if len(row) == width), 0)
    grid = _Grid(rows[:judged], width, request)
    with_numbers = np.flatnonzero(
        grid.numbers.any(axis=1) & (grid.filled.sum(axis=1) >= np.median(grid.filled.sum(axis=1)) / 2)
    )
    lower = with_numbers[len(with_numbers) // 3 :]
    numeric = grid.numbers[lower].sum(axis=0) > grid.words[lower].sum(axis=0)

    if (forced := request.read.header_row) is not None:
        if forced > len(rows):
            raise PcaError(
                "invalid_argument",
                f"read.header_row is {forced:,}, but the header must be in the first {len(rows):,} rows.",
            )
        headers, start = [forced - 1] if forced else [], forced
    elif (known := _row_that_spells(rows, request.expected)) is not None:
        headers, start = [known], max(known + 1, _skip_units(grid, numeric, known))
    elif not numeric.any():
        first = next(i for i, row in enumerate(rows) if len(row) == width and any(row))
        headers, start = [first], first + 1
    else:
        headers, start = _find_header(rows, grid, numeric, width)
    if not headers:
        return Layout(
            None,
            max([width, *(_filled_length(row) for row in rows[start : start + 1])]),
            None,
            start,
            numeric,
        )
    header_row, names = _join_header(rows, headers, numeric, width)
    body = rows[start:]
    has_row_names = len(names) == width - 1 and any(len(row) == width and row[-1].strip() for row in body)
    names = ["", *names] if has_row_names else names
    width = max(width, _filled_length(names))
    return Layout((names + [""] * width)[:width], width, header_row, start, numeric, has_row_names)


def count_footer(tail: Sequence[Row], layout: Layout, request: Request) -> int:
    """How many of the last rows are notes or blank."""
    if not tail or not layout.numeric.any():
        return 0
    # Most tables end in a plain row of numbers.
    if sum(bool(_NUMERIC.match(cell)) for cell in tail[-1][:_JUDGED_COLUMNS]) > max(layout.numeric.sum() / 2, 1):
        return 0
    grid = _Grid(tail, max(layout.width, len(layout.numeric)), request)
    numeric = np.flatnonzero(layout.numeric)
    numbers, blank = grid.numbers[:, numeric].sum(axis=1), ~grid.filled.any(axis=1)
    full = np.flatnonzero(numbers > len(numeric) / 2)
    count = 0
    for index in range(len(tail) - 1, -1, -1):
        if not blank[index]:
            first = int(grid.filled[index].argmax())
            sparse = numbers[index] <= min(1, len(numeric) - 1)
            prose = grid.words[index, first] and (
                _NOTE.search(tail[index][first])
                or (first in numeric and grid.filled[index].sum() <= 2 and not numbers[index])
            )
            last_full = max((row for row in full if row < index), default=None)
            set_apart = last_full is not None and blank[last_full:index].any()
            short = len(tail[index]) < layout.width
            if not (sparse and (prose or (not numbers[index] and (set_apart or short)) or (set_apart and short))):
                break
        count += 1
    return count


def _filled_length(row: Row) -> int:
    return next((len(row) - index for index, cell in enumerate(reversed(row)) if cell.strip()), 0)


def _row_that_spells(rows: Sequence[Row], expected: frozenset[str]) -> int | None:
    keys = {name_key(name) for name in expected}
    return next(
        (i for i, row in enumerate(rows[:30]) if keys and len(row) >= len(keys) and keys <= set(map(name_key, row))),
        None,
    )


def _skip_units(grid: _Grid, numeric: Array, header: int) -> int:
    below = header + 1
    units = (
        below < len(grid.kinds) - 1
        and not grid.numbers[below].any()
        and grid.words[below, numeric].sum() > numeric.sum() / 2
    )
    return below + int(units)


def _find_header(rows: Sequence[Row], grid: _Grid, numeric: Array, width: int) -> tuple[list[int], int]:
    """The header's rows, and the first row of data."""
    numbers, words = grid.numbers[:, numeric].sum(axis=1), grid.words[:, numeric].sum(axis=1)
    lengths = np.array([len(row) for row in rows[: len(numbers)]])
    comment = np.array([bool(row) and row[0].startswith("#") for row in rows[: len(numbers)]])
    typical = np.median(numbers[numbers > 0][-max(np.count_nonzero(numbers) // 2, 1) :])
    # A row of names that is one field short has its names one column early.
    all_words = (numbers == 0) & (grid.words.sum(axis=1) >= max(2, numeric.sum() / 2)) & (lengths == width - 1)
    naming = ((words >= np.maximum(numbers, 1)) & (words + numbers > typical / 2)) | all_words
    solid = (numbers > words) & (numbers > typical / 2) & (lengths >= min(width - 1, 0.7 * width))
    start = int(solid.argmax()) if solid.any() else int((numbers > 0).argmax())
    # Details such as "Year, 2020" above the header can pass for a row of a narrow table.
    for later in np.flatnonzero(naming & (numbers == 0)):
        above = int(solid[start:later].sum())
        if later > start and not naming[:start].any() and above <= 8 and solid[later:].sum() > max(above, 1):
            names = [cell for cell in rows[later] if cell.strip()]
            if len(set(names)) == len(names) >= 2 and (numeric.sum() <= 2 or not grid.filled[later - 1].any()):
                start = later + int(solid[later:].argmax())
            break
    first_solid, body = start, np.flatnonzero(solid)
    above = [row for row in range(start) if naming[row]]
    # The names may be further up, beyond blank rows and rows that are mostly empty.
    headers = above[-1:]
    while (
        headers
        and headers[0] > 0
        and len(headers) < 4
        and _labels_columns(grid, numeric, headers[0] - 1, lengths, width)
    ):
        headers.insert(0, headers[0] - 1)
    named = (
        bool(headers)
        and grid.filled[headers[-1], numeric].mean() > 0.7
        and len(set(rows[headers[-1]])) > 0.7 * numeric.sum()
    )
    numbered = []
    while (
        start in body
        and len(numbered) < 3
        and _is_numeric_header(rows, grid, numeric, start, body[body > start], named or bool(numbered))
    ):
        numbered.append(start)
        start = int(body[body > start][0])
    if numbered:
        return (headers if named and headers[-1] == numbered[0] - 1 else []) + numbered, numbered[-1] + 1
    if headers:
        return headers, headers[-1] + 1
    start = first_solid
    while (
        start > 0
        and lengths[start - 1] == width
        and numbers[start - 1]
        and not (comment[start - 1] or words[start - 1])
    ):
        start -= 1
    return [], start


def _labels_columns(grid: _Grid, numeric: Array, row: int, lengths: Array, width: int) -> bool:
    """A title fills one cell, usually the first. A row of group names stands over the columns."""
    filled = grid.filled[row]
    spans = lengths[row] >= width - 1 and filled[numeric].any()
    return bool(spans and (filled.sum() > 1 or not filled[0]))


def _is_numeric_header(
    rows: Sequence[Row], grid: _Grid, numeric: Array, row: int, below: Array, has_names: bool
) -> bool:
    """Wavelengths, years or 0, 1, 2: a row of numbers that is unlike the rows under it."""
    columns = numeric & grid.numbers[row]
    values, body = grid.values[row, columns], grid.values[np.ix_(below, columns)]
    if not len(below) or len(np.unique(values)) < len(values) or not np.isfinite(values).all():
        return False
    with np.errstate(all="ignore"):
        steps, body_steps = np.diff(values), np.diff(body, axis=1)
        ordered = len(values) > 1 and bool((steps > 0).all() or (steps < 0).all())
        even = len(values) > 2 and bool(np.ptp(steps) <= 1e-4 * abs(steps[0]))
        body_ordered = ((body_steps > 0).all(axis=1) | (body_steps < 0).all(axis=1)).mean()
        body_even = (np.ptp(body_steps, axis=1) <= 1e-4 * np.abs(body_steps[:, 0])).mean() if len(values) > 2 else 1
        low, high = np.fmin.reduce(body, axis=0), np.fmax.reduce(body, axis=0)
        reach = np.maximum(high - low, 0 if len(below) > 2 else np.abs(high))
        far = ((values > high + 3 * reach) | (values < low - 3 * reach)).mean()
        whole = bool((grid.kinds[row, columns] == Cell.WHOLE).all())
        fractional_body = bool((grid.kinds[np.ix_(below, columns)] > Cell.WHOLE).mean() > 0.7)
    if has_names:
        # Under a row of names, numbers are data unless they are plainly a scale.
        return even and len(values) >= 8 and body_even < 0.1 and (far > 0.8 or rows[row][0].strip().endswith(":"))
    others = ~columns & grid.filled[below].all(axis=0)
    unnamed_corner = bool(len(others) and others[0] and not grid.filled[row, 0] and len(values) == numeric[1:].sum())
    word_over_numbers = bool((grid.words[row] & numeric).any())
    years = whole and ordered and values.min() >= 1800 and values.max() <= 2100 and far > 0.5
    counting = (
        whole
        and ordered
        and values[0] in (0, 1)
        and (steps == 1).all()
        and (fractional_body or (len(values) > 3 and body_even < 0.1))
    )
    if (
        unnamed_corner
        or years
        or (counting and (values[0] == 0 or len(values) > 3 or (len(values) == 3 and len(below) > 5)))
        or (even and len(values) >= 5 and body_even < 0.1)
        or (ordered and len(values) >= 8 and body_ordered < 0.1)
        or (ordered and len(values) >= 3 and far > 0.8 and (len(below) > 4 or (whole and fractional_body)))
        or (word_over_numbers and (ordered or far > 0.8))
        or (ordered and whole and far == 1 and (fractional_body or values.min() >= 100))
    ):
        return True
    if far == 1 and len(values) > 1 and len(below) > 4 and whole:
        raise PcaError(
            "ambiguous_table",
            f"Row {row + 1} ({clip(', '.join(rows[row][:4]))}) is unlike the rows below it, and may be a header of "
            f"numbers. Pass read.header_row={row + 1} if it is, or read.header_row=0 if it is data.",
        )
    return False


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
