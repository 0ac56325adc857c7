"""Delimited text. Polars parses; Python's csv module takes only the pieces that are irregular."""

import io
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_core.runtime.threads import read_ahead
from pca_server import limits
from pca_server.tables.cells.numbers import MISSING_WORDS
from pca_server.tables.formats.dialects import Dialect, find_dialect, without_decoration
from pca_server.tables.formats.frames import batch_of_frame
from pca_server.tables.formats.text_stream import text_pieces
from pca_server.tables.layout.footer import TAIL_ROWS, count_footer
from pca_server.tables.layout.header import HEAD_ROWS, Layout, find_layout
from pca_server.tables.sheet import Batch, Plan, Request, Sheet, batch_bytes, batch_of_rows

_HEAD_BYTES, _HEAD_CELLS = 2**18, 40_000
# Larger pieces fall out of the cache, and each copy of one costs fresh pages from the system.
_PIECE_BYTES = 2**23
# Polars spends microseconds on each column, so beyond this the cells are parsed as one long column.
_WIDE = 400


def open_delimited(open_stream: Callable[[], IO[bytes]], request: Request, size: int | None) -> Sheet:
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
        parser = _Parser(dialect, layout, plan, plan.is_text | plan.keeps_text | unparsed, word)
        with open_stream() as stream:
            pieces = text_pieces(stream, min(batch_bytes(), _PIECE_BYTES), request.read.encoding, facts, size)
            body_pieces = read_ahead(_body_pieces(pieces, dialect, layout, first_line, request, facts))
            # Closed in order, so that no thread is still reading when the file closes.
            with closing(body_pieces), closing(read_ahead(itertools.starmap(parser.parse, body_pieces))) as parsed:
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


def _body_pieces(
    pieces: Iterator[tuple[bytes, bool]],
    dialect: Dialect,
    layout: Layout,
    skip: int,
    request: Request,
    facts: dict[str, Any],
) -> Iterator[tuple[bytes, int]]:
    """Pieces of data rows, each with the number of lines before it."""
    line, header_line = 0, b""
    for text, last in pieces:
        text = dialect.rewrite(without_decoration(text) if line == 0 else text)
        start = 0
        while line < skip and start < len(text):
            end = text.find(b"\n", start) + 1 or len(text)
            header_line = text[start:end] if line == layout.header_row else header_line
            start, line = end, line + 1
        text = text[start:]
        if len(header_line) > 8 or any(chr(code).isalpha() for code in header_line):
            text = _without_repeated_headers(text, header_line, dialect, facts)
        if last:
            text = _without_footer(text, dialect, layout, request, facts)
        if text and not text.isspace():
            yield text, line
        line += int(np.count_nonzero(np.frombuffer(text, np.uint8) == 10))


def _without_repeated_headers(text: bytes, header: bytes, dialect: Dialect, facts: dict[str, Any]) -> bytes:
    """Files that were joined end to end repeat their header. With a title over it, it starts another table."""
    if (first := text.find(b"\n" + header)) >= 0:
        above = text[max(first - 4 * len(header) - 4096, 0) : first].rstrip().rsplit(b"\n", 1)[-1]
        if above.strip(dialect.delimiter.encode()).count(dialect.delimiter.encode()) == 0:
            facts["second_title"] = above.decode(errors="replace").strip(dialect.delimiter + " ")
        text = text.replace(b"\n" + header, b"\n\n")
    return b"\n" + text.removeprefix(header) if text.startswith(header) else text


def _without_footer(text: bytes, dialect: Dialect, layout: Layout, request: Request, facts: dict[str, Any]) -> bytes:
    ends_with_newline, text = text.endswith(b"\n"), text.rstrip(b"\r\n")
    starts = [len(text) + 1]
    while starts[-1] > 0 and len(starts) <= max(min(TAIL_ROWS, _HEAD_CELLS // layout.width), 2):
        starts.append(text.rfind(b"\n", 0, starts[-1] - 1) + 1)
    starts.reverse()
    tail = [next(dialect.records(text[a : b - 1]), ([], 0))[0] for a, b in itertools.pairwise(starts)]
    count = count_footer(tail, layout, request)
    # A line with half of a quoted field belongs to the row above it.
    if count and text.count(b'"', starts[-count - 1]) % 2 and text.count(b'"') % 2 == 0:
        count = 0
    if notes := sum(any(map(str.strip, row)) for row in tail[len(tail) - count :]):
        facts["footer_lines"] = notes
    cut_short = len(tail) > 1 and len(tail[-1]) < len(tail[-2]) and len({len(row) for row in tail[:-1]}) == 1
    if cut_short and not count and not ends_with_newline and tail[-2][-1].strip():
        raise PcaError(
            "unreadable_table",
            f"The last line has {len(tail[-1]):,} of {layout.width:,} fields and no line end: the file seems cut "
            "short. Export it again, or complete or remove that line.",
        )
    return text[: starts[-count - 1]] if count else text + b"\n"


@dataclass
class _Parser:
    dialect: Dialect
    layout: Layout
    plan: Plan
    # The columns to take as strings. One that fails to parse stays so for the later pieces.
    as_strings: Array
    missing_word: str

    def parse(self, text: bytes, line: int) -> Batch:
        batch = None
        if not (b"#" in text and (text.startswith(b"#") or b"\n#" in text)):
            batch = self._wide(text) if self.layout.width > _WIDE else self._typed(text)
        return batch or self._irregular(text, line)

    def _wide(self, text: bytes) -> Batch | None:
        width, delimiter = self.layout.width, self.dialect.delimiter
        lines = [line.removesuffix(b"\r") for line in text.split(b"\n") if line.strip(b"\r")]
        if any(np.count_nonzero(np.frombuffer(line, np.uint8) == ord(delimiter)) != width - 1 for line in lines):
            return self._typed(text)
        joined = delimiter.encode().join([*lines, b""])
        frame = _read(joined, {"cell": pl.String}, separator="\0", eol_char=delimiter)
        if frame is None or frame.height != len(lines) * width:
            return None
        cells, cell = frame["cell"], pl.col("cell")
        if self.plan.decimal_comma.any():
            # Among decimal commas, a cell with a point needs cleaning.
            cell = pl.when(~cell.str.contains(".", literal=True)).then(cell.str.replace(",", ".", literal=True))
        numbers = (
            frame.lazy().select(cell.cast(pl.Float64, strict=False)).collect()["cell"].to_numpy().reshape(-1, width)
        )
        written = (cells.is_not_null() & cells.ne_missing(self.missing_word)).to_numpy().reshape(-1, width)
        # A row without one number needs its spelling, to be told from a blank line.
        failed = (np.isnan(numbers) & written).any(axis=0) | np.isnan(numbers).all(axis=1).any()
        kept = np.flatnonzero(self.as_strings | failed | (self.plan.decimal_comma != self.plan.decimal_comma.any()))
        plain = np.setdiff1d(np.arange(width), kept)
        strings = cells.gather((np.arange(len(lines))[:, None] * width + kept).ravel())
        return Batch(
            len(lines),
            numbers if not len(kept) else np.take(numbers, plain, axis=1),
            plain,
            strings,
            kept,
            "C",
        )

    def _typed(self, text: bytes) -> Batch | None:
        comma = bool(self.plan.decimal_comma.any())
        # With decimal commas on, Polars would still take the point in 1.234 for a decimal one.
        doubtful = comma and (b"." in text or not self.plan.decimal_comma[~self.as_strings].all())
        strings = self.as_strings | doubtful
        frame = self._frame(text, strings, comma and not doubtful)
        if (
            frame is None
            and not strings.all()
            and (frame := self._frame(text, np.ones_like(strings), False)) is not None
        ):
            failed = frame.select((pl.all().cast(pl.Float64, strict=False).is_null() & pl.all().is_not_null()).any())
            self.as_strings = self.as_strings | np.array(failed.row(0))
        if frame is None:
            return None
        # A quote in mid-field makes Polars join lines, and spaces leave no mark where a cell is absent.
        if b'"' in text and frame.height != text.count(b"\n") + (not text.endswith(b"\n")):
            return None
        if self.dialect.name == "spaces" and frame[:, -1].null_count() > frame[:, 0].null_count():
            return None
        return batch_of_frame(frame)

    def _frame(self, text: bytes, strings: Array, decimal_comma: bool) -> pl.DataFrame | None:
        schema = {str(column): pl.String if flag else pl.Float64 for column, flag in enumerate(strings.tolist())}
        # Only in numeric columns: as a label, NA is Namibia.
        nulls = {str(column): self.missing_word for column in np.flatnonzero(~strings)}
        nulls = nulls if self.missing_word.encode()[:1] in text else {}
        frame = _read(
            text, schema, separator=self.dialect.delimiter, decimal_comma=decimal_comma, null_values=nulls or None
        )
        # A row of nothing but that word is a sample, and must be told from a blank line.
        if (
            nulls
            and frame is not None
            and frame[:, 0].has_nulls()
            and frame.select(pl.all_horizontal(pl.all().is_null()).any()).item()
        ):
            return self._frame(text, np.ones_like(strings), False)
        return frame

    def _irregular(self, text: bytes, line: int) -> Batch:
        width, rows, previous = self.layout.width, [], 0
        for record, end in self.dialect.records(text):
            number, previous = line + previous + 1, end
            if not any(record) or (record[0].startswith("#") and (len(record) != width or record[0].startswith("# "))):
                continue
            if self.dialect.name == "spaces" and len(record) != width:
                record = self._mend_spaced(record, number)
            # Tabs are doubled by hand to line columns up.
            if len(record) > width and self.dialect.delimiter == "\t" and sum(map(bool, record)) == width:
                record = list(filter(None, record))
            if len(record) > width and any(map(str.strip, record[width:])):
                raise PcaError(
                    "unreadable_table",
                    f"Line {number:,} has {len(record):,} fields where the table has {width:,}: "
                    f"'{clip(self.dialect.delimiter.join(record))}'. Put quotes round any value that holds the "
                    "delimiter, or pass read.delimiter or read.header_row if those were misjudged.",
                )
            if end - (number - line) > 20 or (len(record) < width and "\n" in record[-1]):
                raise PcaError(
                    "unreadable_table",
                    f"A quote opened on line {number:,} is never closed. Close or remove it.",
                )
            rows.append(record)
        return batch_of_rows(rows, width)

    def _mend_spaced(self, record: list[str], number: int) -> list[str]:
        """An unquoted label with spaces in it can be put together again, if there is one text column."""
        texts, extra = np.flatnonzero(self.plan.is_text), len(record) - self.layout.width
        if extra > 0 and len(texts) == 1:
            return [
                *record[: texts[0]],
                " ".join(record[texts[0] : texts[0] + extra + 1]),
                *record[texts[0] + extra + 1 :],
            ]
        raise PcaError(
            "unreadable_table",
            f"Line {number:,} has {len(record):,} fields where the table has {self.layout.width:,}, and spaces do not "
            "show which cell is which. Write NA for a missing cell and quote labels, or save the table as CSV.",
        )


def _read(text: bytes, schema: dict[str, Any], **options: Any) -> pl.DataFrame | None:
    try:
        return pl.read_csv(text, has_header=False, schema=schema, missing_columns="insert", **options)
    except pl.exceptions.PolarsError:
        return None
