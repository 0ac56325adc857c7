"""A grid of cells as people lay one out, from a workbook or a web page: titles, a header, rows and footnotes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_server.tables.detect.footer import TAIL_ROWS, count_footer
from pca_server.tables.detect.header import HEAD_ROWS, find_outline
from pca_server.tables.detect.layout import Layout
from pca_server.tables.detect.notes import above_the_data, skipped_lines
from pca_server.tables.detect.second_table import JUDGED_ROWS, MOST_GAPS, header_after_gap, second_table
from pca_server.tables.plan import Page
from pca_server.tables.sheet import Batch, ColumnPlan, Declared, Request, Sheet, batch_of_rows
from pca_server.tables.skipped import SecondTable, SkippedLine

_HEAD_CELLS, _FEWEST_HEAD_ROWS = 40_000, 12


def sheet_of_grid(texts: pl.DataFrame, numbers: Array | None, page: Page, request: Request) -> Sheet:
    """`numbers`, if given, has the cells that are stored as numbers, and NaN elsewhere."""
    above = page.outline.first_data_row if page.outline else request.read.header_row or 0
    height = max(min(HEAD_ROWS, _HEAD_CELLS // texts.width), _FEWEST_HEAD_ROWS)
    head = _rows(texts.head(above + height))
    page.outline = page.outline or find_outline(head, request)
    layout = Layout.of(head, page.outline)
    start, columns = layout.first_data_row, np.arange(texts.width)
    kept, skipped = above_the_data(head, layout, request)
    below = [] if request.known or page.last_row else _find_end(texts, layout, head, page, request)
    body = texts.head(page.last_row or int(_filled_rows(texts, 0).max(initial=0)) + 1).slice(start)

    def batch(height: int) -> Batch:
        if not height:
            return batch_of_rows([], texts.width)
        strings = pl.concat(body.head(height).get_columns())
        if numbers is None:
            return Batch(height, strings=strings, string_columns=columns)
        return Batch(height, numbers[start : start + height], columns, strings, columns)

    def batches(_: ColumnPlan) -> Iterator[Batch]:
        if kept:
            yield batch_of_rows(kept, texts.width)
        yield replace(batch(body.height), skipped=[*skipped, *below])

    declared = Declared(header_notes=layout.header_notes(head))
    return Sheet(layout.header, texts.width, batch(min(height, body.height)), batches, page, True, declared)


def _rows(frame: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in frame.iter_rows()]


def _filled_rows(texts: pl.DataFrame, start: int) -> Array:
    filled = texts.slice(start).select(pl.any_horizontal(pl.all().is_not_null()).arg_true())
    return start + filled.to_series().to_numpy().astype(np.int64)


def _find_end(
    texts: pl.DataFrame, layout: Layout, head: list[list[str]], page: Page, request: Request
) -> list[SkippedLine | SecondTable]:
    """Sets the page's last row, and returns what lies under it."""
    start, below = layout.first_data_row, list[SkippedLine | SecondTable]()
    filled = _filled_rows(texts, start)
    end = int(filled[-1]) + 1 if len(filled) else start
    header = None if layout.header_row is None else head[layout.header_row]
    for gap in (filled[:-1][np.diff(filled) > 1][:MOST_GAPS] + 1).tolist():
        rows = _rows(texts.slice(gap + 1, JUDGED_ROWS))
        if (found := header_after_gap(rows, layout, header, request)) is not None:
            below.append(second_table(rows, found, gap + 1, gap - start, end - gap - found - 2))
            end = gap
            break
    tail = _rows(texts.slice(start, end - start).tail(TAIL_ROWS))
    footer = count_footer(tail, layout, request)
    if below or footer:
        page.last_row = end - footer
    return [*below, *skipped_lines("notes below the table", tail[len(tail) - footer :], layout)]
