"""The data rows of delimited text: what lies under its header and above its footnotes."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pca_core.errors import PcaError
from pca_server.tables.formats.dialects import Dialect, without_decoration
from pca_server.tables.layout.footer import TAIL_ROWS, count_footer
from pca_server.tables.layout.grid import looks_numeric
from pca_server.tables.layout.header import Layout
from pca_server.tables.layout.notes import skipped_line, skipped_lines
from pca_server.tables.sheet import Request
from pca_server.tables.skipped import Numbers, SkippedLine

_TAIL_CELLS = 40_000


@dataclass(frozen=True)
class BodyPiece:
    text: bytes
    lines_before: int
    skipped: list[SkippedLine]


@dataclass(frozen=True)
class Body:
    dialect: Dialect
    layout: Layout
    request: Request
    facts: dict[str, Any]

    def pieces(self, pieces: Iterator[tuple[bytes, bool]], head_lines: int) -> Iterator[BodyPiece]:
        line, header_line = 0, b""
        for text, last in pieces:
            text = self.dialect.rewrite(without_decoration(text) if line == 0 else text)
            start = 0
            while line < head_lines and start < len(text):
                end = text.find(b"\n", start) + 1 or len(text)
                header_line = text[start:end] if line == self.layout.header_row else header_line
                start, line = end, line + 1
            text, skipped = self._without_repeated_headers(text[start:], header_line)
            if last:
                text, notes = self._without_footer(text)
                skipped += notes
            yield BodyPiece(text, line, skipped)
            line += int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))

    def _without_repeated_headers(self, text: bytes, header: bytes) -> tuple[bytes, list[SkippedLine]]:
        """Files that were joined end to end repeat their header. With a title over it, it starts another table."""
        if not header or not (text.startswith(header) or b"\n" + header in text):
            return text, []
        names = next(self.dialect.records(header))[0]
        line = skipped_line("repeated headers", names, self.layout)
        if any(name.strip() and not looks_numeric(name) for name in names):
            line = replace(line, numbers=Numbers.NONE)
        elif self.request.read.keep_notes or max(map(len, names)) == 1:
            # A row of data can equal a header of digits by chance.
            return text, []
        delimiter, first = self.dialect.delimiter, text.find(b"\n" + header)
        if first >= 0:
            above = text[max(first - 4 * len(header) - 4096, 0) : first].rstrip().rsplit(b"\n", 1)[-1]
            if above.strip(delimiter.encode()).count(delimiter.encode()) == 0:
                self.facts["second_title"] = above.decode(errors="replace").strip(delimiter + " ")
        # Each becomes a blank line, so that line numbers hold.
        text, count = re.subn(b"(?m)^" + re.escape(header), b"\n", text)
        return text, [line] * count

    def _without_footer(self, text: bytes) -> tuple[bytes, list[SkippedLine]]:
        dialect, layout = self.dialect, self.layout
        ends_with_newline, text = text.endswith(b"\n"), text.rstrip(b"\r\n")
        starts = [len(text) + 1]
        while starts[-1] > 0 and len(starts) <= max(min(TAIL_ROWS, _TAIL_CELLS // layout.width), 2):
            starts.append(text.rfind(b"\n", 0, starts[-1] - 1) + 1)
        starts.reverse()
        tail = [next(dialect.records(text[a : b - 1]), ([], 0))[0] for a, b in itertools.pairwise(starts)]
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
