"""A second table under the first: a blank row, perhaps a title, and then a header."""

from collections.abc import Sequence

import numpy as np

from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_server.tables.cells.addresses import masked
from pca_server.tables.detect.grid import Grid, Row, filled_length
from pca_server.tables.detect.layout import Layout
from pca_server.tables.sheet import Request
from pca_server.tables.skipped import SecondTable

# After a blank row: room for a block of titles and settings, the header, its units and a row of data.
JUDGED_ROWS = 24
# A page with more blank rows than this uses them for spacing, and only the first are looked behind.
MOST_GAPS = 20


def header_after_gap(rows: Sequence[Row], layout: Layout, header: Row | None, request: Request) -> int | None:
    """Which of the rows after a blank one heads another table. The same header without a title continues this one."""
    if not layout.numeric.any() or request.read.keep_notes:
        return None
    grid = Grid(rows, max(layout.width, *map(len, rows)), request)
    numeric, has_title = np.flatnonzero(layout.numeric), False
    for number, row in enumerate(rows):
        if header is not None and list(row) == list(header):
            return number if has_title else None
        spanned = numeric[numeric < filled_length(row)]
        names = {row[column] for column in spanned if grid.words[number, column]}
        if len(names) >= 2 and len(names) > len(spanned) / 2:
            # Its units may come first.
            has_data = (grid.numbers[number + 1 : number + 3].sum(axis=1) >= 2).any()
            if has_data and not grid.numbers[number].any():
                return number
        if grid.numbers[number].sum() > 1:
            return None
        has_title |= bool(grid.filled[number].any())
    return None


def second_table(rows: Sequence[Row], header: int, gap_row: int, rows_above: int, rows_below: int) -> SecondTable:
    """`rows` follow the blank one, whose number from 1 is `gap_row`. The first table is meant if it is the longer."""
    title = next(", ".join(filter(None, map(str.strip, row))) for row in rows if filled_length(row))
    found = SecondTable(clip(masked(title), 60), gap_row + header + 1, rows_below)
    if rows_below >= rows_above:
        raise PcaError(
            "ambiguous_table",
            f"A second table ('{found.title}') has its header on row {found.header_row:,}. Pass "
            f"read.last_row={gap_row - 1} for the first, or read.header_row={found.header_row} for the second.",
        )
    return found
