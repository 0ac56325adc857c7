"""Notes under a table."""

import re
from collections.abc import Sequence

import numpy as np

from pca_core.arrays import Array
from pca_server.tables.detect.grid import JUDGED_COLUMNS, Grid, Row, looks_numeric
from pca_server.tables.detect.layout import Layout
from pca_server.tables.sheet import Request

TAIL_ROWS = 40
_NOTE = re.compile(
    r"^\s*([*#†‡©(\[]|\d\)|(foot)?notes?\b|sources?\b|quelle|fuente|generated|exported|printed|downloaded|last |end of"
    r"|page \d|(total |number of )?(rows|records)\b|n ?=)|:(\s|$)|(\S+\s+){5}",
    re.IGNORECASE,
)


def count_footer(tail: Sequence[Row], layout: Layout, request: Request) -> int:
    """How many of the last rows are notes or blank."""
    numeric = np.flatnonzero(layout.numeric)
    # Most tables end in a plain row of numbers.
    if (
        not tail
        or not len(numeric)
        or sum(map(bool, map(looks_numeric, tail[-1][:JUDGED_COLUMNS]))) > max(len(numeric) / 2, 1)
    ):
        return 0
    grid = Grid(tail, layout.width, request)
    numbers, blank = grid.numbers[:, numeric].sum(axis=1), np.asarray(~grid.filled.any(axis=1))
    full = np.flatnonzero(numbers > len(numeric) / 2)

    def is_note(row: int) -> bool:
        if numbers[row] > (0 if request.read.keep_notes else min(1, len(numeric) - 1)):
            return False
        set_apart = bool(len(above := full[full < row]) and blank[above[-1] : row].any())
        short = len(tail[row]) < layout.width
        return _is_prose(grid, row, numeric) or (set_apart and short if numbers[row] else set_apart or short)

    rows = range(len(tail) - 1, -1, -1)
    return next((count for count, row in enumerate(rows) if not (blank[row] or is_note(row))), len(tail))


def _is_prose(grid: Grid, row: int, numeric: Array) -> bool:
    first = int(grid.filled[row].argmax())
    where_numbers_belong = first in numeric and grid.filled[row].sum() <= 2 and not grid.numbers[row, numeric].any()
    return bool(grid.words[row, first] and (_NOTE.search(grid.rows[row][first]) or where_numbers_belong))
