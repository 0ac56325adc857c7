"""The data rows of delimited text: what lies under its header, and above its footnotes or a second table."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_server.tables.detect.dialects import Dialect, without_decoration
from pca_server.tables.detect.footer import TAIL_ROWS, count_footer
from pca_server.tables.detect.grid import Row, looks_numeric
from pca_server.tables.detect.layout import Layout
from pca_server.tables.detect.notes import skipped_line, skipped_lines
from pca_server.tables.detect.second_table import JUDGED_ROWS, MOST_GAPS, header_after_gap, second_table
from pca_server.tables.plan import Page
from pca_server.tables.read.text_stream import line_starts
from pca_server.tables.sheet import Request
from pca_server.tables.skipped import Numbers, SecondTable, SkippedLine

_TAIL_CELLS = 40_000
Pieces = Iterator[tuple[bytes, bool]]


@dataclass(frozen=True)
class BodyPiece:
    text: bytes
    lines_before: int
    # None where lines were cut off after they had been counted.
    n_line_ends: int | None
    skipped: list[SkippedLine | SecondTable]


@dataclass
class Body:
    dialect: Dialect
    layout: Layout
    request: Request
    page: Page
    # The lines above the first row of data.
    head_lines: int
    _header_line: bytes = b""

    def pieces(self, pieces: Pieces) -> Iterator[BodyPiece]:
        """Where the table ends before the file does, the page learns of it."""
        end = self.request.page(self.page.format).last_row
        is_settled = end is not None or self.request.known is not None
        line, body = self.head_lines, self._below_header(pieces)
        for text, last in body:
            starts = line_starts(text)
            skipped: list[SkippedLine | SecondTable] = []
            if not is_settled and (found := self._second_table(text, starts, line, body)):
                end, skipped = line + found[0], [found[1]]
            if end is not None and end < line + len(starts):
                text, last = text[: starts[max(end - line, 0)]], True
                self.page.last_row = end
            text, repeats = self._without_repeated_headers(text)
            if last and not is_settled:
                text, notes = self._without_footer(text)
                skipped += notes
                if notes:
                    self.page.last_row = line + text.count(b"\n")
            yield BodyPiece(text, line, None if last else len(starts) - 1, [*skipped, *repeats])
            line += len(starts) - 1
            if last:
                return

    def _below_header(self, pieces: Pieces) -> Pieces:
        line = 0
        for number, (text, last) in enumerate(pieces):
            text, start = self.dialect.rewrite(text if number else without_decoration(text)), 0
            while line < self.head_lines and start < len(text):
                end = text.find(b"\n", start) + 1 or len(text)
                if line == self.layout.header_row:
                    self._header_line = text[start:end]
                start, line = end, line + 1
            yield text[start:], last

    def _second_table(self, text: bytes, starts: Array, line: int, rest: Pieces) -> tuple[int, SecondTable] | None:
        """The blank line that ends the table, and what follows it. The rest of the file is then only counted."""
        # Only a line this short can be nothing but delimiters.
        short = np.flatnonzero(np.diff(starts) <= self.layout.width + 1)[: 5 * MOST_GAPS].tolist()
        blanks = [
            n for n in short if not text[starts[n] : starts[n + 1]].strip(self.dialect.delimiter.encode() + b" \r\n")
        ]
        header = self._record(self._header_line) if self._header_line else None
        for gap in [n for n in blanks if n - 1 not in blanks and line + n > self.head_lines][:MOST_GAPS]:
            if text.count(b'"', 0, starts[gap]) % 2:
                # It is a blank line inside a quoted field.
                continue
            edges = [*starts[gap + 1 :][: JUDGED_ROWS + 1], len(text)][: JUDGED_ROWS + 1]
            rows = [self._record(text[start:stop]) for start, stop in itertools.pairwise(edges)]
            if (found := header_after_gap(rows, self.layout, header, self.request)) is not None:
                below = text[starts[gap + found + 1] :].rstrip().count(b"\n") + sum(
                    more.count(b"\n") for more, _ in rest
                )
                return gap, second_table(rows, found, line + gap + 1, line + gap - self.head_lines, below)
        return None

    def _record(self, line: bytes) -> Row:
        return next(self.dialect.records(line), ([], 0))[0]

    def _without_repeated_headers(self, text: bytes) -> tuple[bytes, list[SkippedLine]]:
        """Files that were joined end to end repeat their header."""
        header = self._header_line
        if not header or not (text.startswith(header) or b"\n" + header in text):
            return text, []
        names = self._record(header)
        line = skipped_line("repeated headers", names, self.layout)
        if any(name.strip() and not looks_numeric(name) for name in names):
            line = replace(line, numbers=Numbers.NONE)
        elif self.request.read.keep_notes or max(map(len, names)) == 1:
            # A row of data can equal a header of digits by chance.
            return text, []
        # Each becomes a blank line, so that line numbers hold.
        text, count = re.subn(b"(?m)^" + re.escape(header), b"\n", text)
        return text, [line] * count

    def _without_footer(self, text: bytes) -> tuple[bytes, list[SkippedLine]]:
        layout = self.layout
        ends_with_newline, text = text.endswith(b"\n"), text.rstrip(b"\r\n")
        starts = [len(text) + 1]
        while starts[-1] > 0 and len(starts) <= max(min(TAIL_ROWS, _TAIL_CELLS // layout.width), 2):
            starts.append(text.rfind(b"\n", 0, starts[-1] - 1) + 1)
        starts.reverse()
        tail = [self._record(text[a : b - 1]) for a, b in itertools.pairwise(starts)]
        count = count_footer(tail, layout, self.request)
        # A line with half of a quoted field belongs to the row above it.
        if count and text.count(b'"', starts[-count - 1]) % 2 and text.count(b'"') % 2 == 0:
            count = 0
        cut_short = len(tail) > 1 and len(tail[-1]) < len(tail[-2]) and len({len(row) for row in tail[:-1]}) == 1
        if cut_short and not count and not ends_with_newline and tail[-2][-1].strip():
            raise PcaError(
                "unreadable_table",
                f"The last line has {len(tail[-1]):,} of {layout.width:,} fields and no line end: the file seems cut "
                "short. Export it again, or complete or remove that line.",
            )
        notes = skipped_lines("notes below the table", tail[len(tail) - count :], layout)
        return text[: starts[-count - 1]] if count else text + b"\n", notes
