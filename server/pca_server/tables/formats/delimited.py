"""Delimited text: its dialect and layout from the head, then its rows piece by piece."""

import io
import itertools
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.runtime.threads import read_ahead
from pca_server import limits
from pca_server.tables.cells.numbers import MISSING_WORDS
from pca_server.tables.formats.dialects import find_dialect, without_decoration
from pca_server.tables.formats.text_body import Body
from pca_server.tables.formats.text_parser import Parser
from pca_server.tables.formats.text_stream import OpenStream, text_pieces
from pca_server.tables.layout.footer import TAIL_ROWS, count_footer
from pca_server.tables.layout.header import HEAD_ROWS, find_layout
from pca_server.tables.layout.notes import above_the_data
from pca_server.tables.sheet import Batch, Plan, Request, Sheet, batch_bytes, batch_of_rows

_HEAD_BYTES, _HEAD_CELLS = 2**18, 40_000
# Larger pieces fall out of the cache, and each copy of one costs fresh pages from the system.
_PIECE_BYTES = 2**23


def open_delimited(open_stream: OpenStream, request: Request, size: int | None) -> Sheet:
    facts: dict[str, Any] = {"format": "text"}
    head = b""
    with open_stream() as stream:
        for piece, _ in text_pieces(stream, _HEAD_BYTES, request.read.encoding, facts):
            head += piece
            if head.count(b"\n") >= (HEAD_ROWS if len(head) < _HEAD_BYTES else 8 if len(head) < 2**23 else 3):
                break
    if head.lstrip()[:5].lower() in (b"<?xml", b"<!doc", b"<html", b"<tabl", b"%pdf-", b"{\\rtf"):
        raise PcaError(
            "unreadable_table",
            "The file is a web page or a document, not a table. Export the table as CSV or .xlsx.",
        )
    dialect = find_dialect(head, request.read.delimiter)
    head = dialect.rewrite(without_decoration(head))
    limits.check_columns(
        max(
            (line.count(dialect.delimiter.encode()) for line in itertools.islice(io.BytesIO(head), 8)),
            default=0,
        )
        + 1
    )
    records, ends, cells = [], [], 0
    for record, end in itertools.islice(dialect.records(head), max(HEAD_ROWS, (request.read.header_row or 0) + 50)):
        records.append(record)
        ends.append(end)
        if (cells := cells + len(record)) > _HEAD_CELLS and len(records) >= 8 + (request.read.header_row or 0):
            break
    layout = find_layout(records, request)
    facts.update(
        format="markdown" if dialect.name == "markdown" else "text",
        delimiter=None if dialect.name == "markdown" else dialect.name,
        **layout.facts,
    )
    body = records[layout.first_data_row :]
    body = body[: len(body) - count_footer(body[-TAIL_ROWS:], layout, request)][: max(_HEAD_CELLS // layout.width, 3)]
    first_line = ends[layout.first_data_row - 1] if layout.first_data_row else 0

    def batches(plan: Plan) -> Iterator[Batch]:
        word, unparsed = _survey_head(body, layout.width, plan)
        parser = Parser(
            dialect, layout, plan, plan.is_text | plan.keeps_text | unparsed, word, bool(request.read.keep_notes)
        )
        kept, skipped = above_the_data(records, layout, request)
        if kept or skipped:
            yield replace(batch_of_rows(kept, layout.width), skipped=skipped)
        with open_stream() as stream:
            pieces = text_pieces(stream, min(batch_bytes(), _PIECE_BYTES), request.read.encoding, facts, size)
            body_pieces = read_ahead(Body(dialect, layout, request, facts).pieces(pieces, first_line))
            # Closed in order, so that no thread is still reading when the file closes.
            with closing(body_pieces), closing(read_ahead(map(parser.parse, body_pieces))) as parsed:
                yield from parsed

    labels = (0,) if layout.has_row_names else ()
    return Sheet(layout.header, layout.width, batch_of_rows(body, layout.width), batches, facts, True, labels)


def _survey_head(rows: list[list[str]], width: int, plan: Plan) -> tuple[str, Array]:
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
