"""Titles, comments and footnotes that hold numbers, and so could be rows after all."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from pca_core.phrases import clip
from pca_server.tables.cells.addresses import masked
from pca_server.tables.detect.grid import Row, looks_numeric
from pca_server.tables.detect.layout import Layout
from pca_server.tables.sheet import Request
from pca_server.tables.skipped import Numbers, Place, SkippedLine

_QUOTED_CELLS, _QUOTED_CHARACTERS = 6, 60


def skipped_line(place: Place, row: Row, layout: Layout) -> SkippedLine:
    text = ", ".join(cell.strip() for cell in row[:_QUOTED_CELLS] if cell.strip())
    return SkippedLine(place, clip(masked(text), _QUOTED_CHARACTERS), numbers_on(uncommented(row, layout), layout))


def skipped_lines(place: Place, rows: Iterable[Row], layout: Layout) -> list[SkippedLine]:
    return [skipped_line(place, row, layout) for row in rows if any(map(str.strip, row))]


def numbers_on(row: Row, layout: Layout) -> Numbers:
    """A line that is longer than the table is wide cannot be one of its rows."""
    numeric = np.flatnonzero(layout.numeric).tolist()
    found = sum(bool(looks_numeric(row[column])) for column in numeric if column < len(row))
    if not found or any(map(str.strip, row[layout.width :])):
        return Numbers.NONE
    return Numbers.MOST if found > len(numeric) / 2 else Numbers.FEW


def uncommented(row: Row, layout: Layout) -> Row:
    """Among spaces, the mark is a field of its own."""
    if not row or not row[0].startswith("#"):
        return row
    if row[0] == "#" and len(row) > layout.width:
        return row[1:]
    return [row[0].lstrip("# "), *row[1:]]


def above_the_data(head: list[list[str]], layout: Layout, request: Request) -> tuple[list[Row], list[SkippedLine]]:
    """The lines that `read.keep_notes` makes rows of, and those that are skipped."""
    kept, skipped = [], []
    for number, row in enumerate(head[: layout.first_data_row]):
        if number in layout.outline.header_rows or not any(map(str.strip, row)):
            continue
        place: Place = "titles above the table" if number < layout.outline.top_row else "more header rows"
        line = skipped_line(place, row, layout)
        if request.read.header_row and number < layout.outline.top_row:
            # The caller has said that the table starts below it.
            line = replace(line, numbers=Numbers.NONE)
        if request.read.keep_notes and line.numbers:
            kept.append(uncommented(row, layout))
        else:
            skipped.append(line)
    return kept, skipped
