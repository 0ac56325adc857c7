"""Delimited text: its dialect and outline from the head, then its rows piece by piece."""

import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.runtime.threads import read_ahead
from pca_server import limits
from pca_server.tables.cells.numbers import MISSING_WORDS
from pca_server.tables.detect.dialects import Dialect, dialect_named, find_dialect, without_decoration
from pca_server.tables.detect.footer import TAIL_ROWS, count_footer
from pca_server.tables.detect.header import HEAD_ROWS, find_outline
from pca_server.tables.detect.layout import Layout
from pca_server.tables.detect.notes import above_the_data
from pca_server.tables.plan import Page
from pca_server.tables.read.text_body import Body
from pca_server.tables.read.text_parser import Parser
from pca_server.tables.read.text_stream import OpenStream, text_pieces
from pca_server.tables.sheet import Batch, ColumnPlan, Declared, Request, Sheet, batch_bytes, batch_of_rows
from pca_server.tables.skipped import SkippedLine

_HEAD_BYTES, _HEAD_CELLS = 2**18, 40_000
# Of a table so wide that its head is cut short, or very short.
_FEW_ROWS, _FEWEST_ROWS, _LONGEST_HEAD_BYTES = 8, 3, 2**23
# Larger pieces fall out of the cache, and each copy of one costs fresh pages from the system.
_PIECE_BYTES = 2**23
_LONGEST_PREAMBLE = 20_000
_MARKED_LINES = re.compile(rb"(?:[#@*%!^][^\n]*\n)++")


@dataclass(frozen=True)
class Text:
    """A text file, and the page that reading it fills in."""

    open: OpenStream
    request: Request
    # None where it is compressed.
    size: int | None
    page: Page

    def head(self, beyond_line: int = 0) -> bytes:
        """Enough to judge what lies under some line."""
        head = b""
        with self.open() as stream:
            for piece, _ in text_pieces(stream, _HEAD_BYTES, self.request, self.page):
                head += piece
                enough = _FEW_ROWS if len(head) < _LONGEST_HEAD_BYTES else _FEWEST_ROWS
                if head.count(b"\n") - beyond_line >= (HEAD_ROWS if len(head) < _HEAD_BYTES else enough):
                    break
        return head


def open_delimited(open_stream: OpenStream, request: Request, size: int | None) -> Sheet:
    text = Text(open_stream, request, size, page := request.page("text"))
    above = page.outline.first_data_row if page.outline else request.read.header_row or 0
    head, preamble = text.head(above), 0
    if not (page.outline or above) and (preamble := _long_preamble(text, head)):
        head, above = text.head(preamble), preamble
    below = head.split(b"\n", max(above - 1, 0))[-1]
    dialect = dialect_named(page.dialect) if page.dialect else find_dialect(below, request.read)
    page.dialect = dialect.name
    records, ends = first_records(head, dialect, above)
    page.outline = page.outline or find_outline(records, request, preamble)
    layout = Layout.of(records, page.outline)
    declared = Declared(header_notes=layout.header_notes(records))
    if layout.has_row_names:
        declared = replace(declared, label=0, texts=(0,))
    return sheet_of_text(text, dialect, layout, (records, ends), declared, above_the_data(records, layout, request))


def _long_preamble(text: Text, head: bytes) -> int:
    """The lines to pass over, where comments would crowd the table out of its head. The last few may be its header."""
    lines = 0
    while (marked := _MARKED_LINES.match(head)) and (
        found := head.count(b"\n", 0, marked.end())
    ) > lines + HEAD_ROWS // 2:
        if marked.end() < len(head) and head[marked.end() :].strip():
            return found - _FEW_ROWS
        if found > _LONGEST_PREAMBLE:
            break
        lines, head = found, text.head(2 * found)
    # Where no other lines follow, the marks start the rows' labels.
    return 0


def first_records(head: bytes, dialect: Dialect, above: int) -> tuple[list[list[str]], list[int]]:
    """With the number of lines up to the end of each."""
    head = dialect.rewrite(without_decoration(head))
    first_lines = itertools.islice(io.BytesIO(head), _FEW_ROWS)
    limits.check_columns(max((line.count(dialect.delimiter.encode()) for line in first_lines), default=0) + 1)
    records, ends, cells = [], [], 0
    for record, end in itertools.islice(dialect.records(head), above + HEAD_ROWS):
        records.append(record)
        ends.append(end)
        cells += len(record) if len(records) > above else 0
        if cells > _HEAD_CELLS and len(records) >= above + _FEW_ROWS:
            break
    return records, ends


def sheet_of_text(
    text: Text,
    dialect: Dialect,
    layout: Layout,
    head: tuple[list[list[str]], list[int]],
    declared: Declared,
    above: tuple[Sequence[Sequence[str]], Sequence[SkippedLine]] = ((), ()),
) -> Sheet:
    """`above` has the lines over the data that are rows after all, and those that are skipped."""
    (records, ends), request, page = head, text.request, text.page
    body = records[layout.first_data_row : page.last_row]
    body = body[: len(body) - count_footer(body[-TAIL_ROWS:], layout, request)]
    body = body[: max(_HEAD_CELLS // layout.width, _FEWEST_ROWS)]
    head_lines = ends[layout.first_data_row - 1] if layout.first_data_row else 0

    def batches(plan: ColumnPlan) -> Iterator[Batch]:
        word, unparsed = _survey_head(body, layout.width, plan)
        as_strings = plan.is_text | plan.keeps_text | unparsed
        parser = Parser(dialect, layout, plan, as_strings, word, bool(request.read.keep_notes))
        if any(above):
            yield replace(batch_of_rows(above[0], layout.width), skipped=above[1])
        with text.open() as stream:
            pieces = text_pieces(stream, min(batch_bytes(), _PIECE_BYTES), request, page, text.size)
            body_pieces = read_ahead(Body(dialect, layout, request, page, head_lines).pieces(pieces))
            # Closed in order, so that no thread is still reading when the file closes.
            with closing(body_pieces), closing(read_ahead(map(parser.parse, body_pieces))) as parsed:
                yield from parsed

    return Sheet(layout.header, layout.width, batch_of_rows(body, layout.width), batches, page, True, declared)


def _survey_head(rows: list[list[str]], width: int, plan: ColumnPlan) -> tuple[str, Array]:
    """The file's usual word for missing, which Polars can take itself; and the columns that it cannot parse."""
    cells = batch_of_rows(rows, width).strings
    assert cells is not None
    plain = cells.str.replace(",", ".", literal=True) if plan.decimal_comma.any() else cells
    failed = plain.cast(pl.Float64, strict=False).is_null() & cells.is_not_null()
    words = Counter(word for word in cells.filter(failed) if word.lower() in MISSING_WORDS)
    word = max(words, key=words.__getitem__, default="NA")
    failed &= cells.ne_missing(word)
    # Cells that read both ways must be seen as text, for the whole file to settle them.
    doubtful = cells.str.contains(r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$").fill_null(False).to_numpy().reshape(-1, width)
    telling = cells.str.contains(r"[.,]").fill_null(False).to_numpy().reshape(-1, width) & ~doubtful
    return word, np.asarray(failed.to_numpy().reshape(-1, width).any(axis=0) | (doubtful.any(axis=0) & ~telling.any()))
