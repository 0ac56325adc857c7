"""A table in a web page, which is also what many sites send as ".xls"."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

import polars as pl

from pca_core.errors import PcaError
from pca_core.phrases import clip, quoted
from pca_core.runtime.supervision import checkpoint, claim
from pca_server import limits
from pca_server.tables.cells.addresses import masked
from pca_server.tables.detect.grid import looks_numeric
from pca_server.tables.read.laid_out import sheet_of_grid
from pca_server.tables.read.sheet_choice import choose_sheet
from pca_server.tables.read.text_stream import OpenStream, text_pieces
from pca_server.tables.sheet import Request, Sheet

_PIECE_BYTES, _BYTES_A_CELL = 2**18, 150
_REMEDY = "Save the table as CSV"
# The widest span that browsers honour.
_WIDEST_SPAN = 1000
# A raised cell is a footnote, which would otherwise become a digit.
_UNSHOWN = ("script", "style", "sup")
_JUDGED_ROWS = 50


@dataclass
class _Table:
    name: str
    rows: list[list[str]] = field(default_factory=list)
    # Column → the text of a cell from a row above, and how many more rows it spans.
    spans: dict[int, tuple[str, int]] = field(default_factory=dict)
    # The open cell's text, and its columns and rows.
    cell: tuple[list[str], int, int] | None = None

    def open_row(self) -> None:
        self.close_cell()
        self.rows.append([])
        self._fill_spans()

    def close_cell(self) -> None:
        if self.cell is None:
            return
        (pieces, columns, rows), self.cell = self.cell, None
        text, row = " ".join("".join(pieces).split()), self.rows[-1]
        # As in a workbook, a cell over several columns stands in the first.
        for cell in [text, *[""] * (columns - 1)]:
            if rows > 1:
                self.spans[len(row)] = cell, rows - 1
            row.append(cell)
        self._fill_spans()

    def _fill_spans(self) -> None:
        row = self.rows[-1]
        while span := self.spans.pop(len(row), None):
            if span[1] > 1:
                self.spans[len(row)] = span[0], span[1] - 1
            row.append(span[0])

    @property
    def numeric_columns(self) -> int:
        """In its second-fullest row, so that one date in a box of links does not count."""
        counts = sorted(sum(bool(looks_numeric(cell)) for cell in row) for row in self.rows[:_JUDGED_ROWS])
        return counts[-2] if len(counts) > 1 else 0


class _TableParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.tables: list[_Table] = []
        self.cells = 0
        self._open: list[_Table] = []
        self._unshown: str | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        if tag in _UNSHOWN:
            self._unshown = self._unshown or tag
        elif tag == "table":
            self.tables.append(_Table(given.get("id") or str(len(self.tables) + 1)))
            self._open.append(self.tables[-1])
        elif self._open and tag == "tr":
            self._open[-1].open_row()
        elif self._open and tag in ("td", "th"):
            table = self._open[-1]
            table.close_cell()
            if not table.rows:
                table.open_row()
            table.cell = [], _span(given.get("colspan")), _span(given.get("rowspan"))
            self.cells += table.cell[1] * table.cell[2]
        elif tag in ("br", "p", "div"):
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag == self._unshown or tag in ("td", "th"):
            self._unshown = None
        if self._open and tag in ("td", "th", "table"):
            (self._open.pop() if tag == "table" else self._open[-1]).close_cell()

    def handle_data(self, data: str) -> None:
        if self._open and self._open[-1].cell and not self._unshown:
            self._open[-1].cell[0].append(data)

    @property
    def is_inside_a_table(self) -> bool:
        return bool(self._open)


def _span(given: str | None) -> int:
    return min(max(int(given[:6]), 1), _WIDEST_SPAN) if given and given.isdecimal() else 1


def open_html(open_stream: OpenStream, request: Request, size: int | None) -> Sheet:
    page, parser = request.page("html"), _TableParser()
    with open_stream() as stream:
        for piece, _ in text_pieces(stream, _PIECE_BYTES, request, page, size, json=True):
            text = piece.decode()
            # A few bytes can declare a vast span, so the count is checked often.
            for start in range(0, len(text), _WIDEST_SPAN):
                checkpoint("reading")
                parser.feed(text[start : start + _WIDEST_SPAN])
                claim(_BYTES_A_CELL * parser.cells, "Reading this web page", _REMEDY)
    tables = {table.name: table for table in parser.tables if any(table.rows)}
    if not tables:
        raise PcaError("unreadable_table", "The file is a web page without a table. Export the table as CSV or .xlsx.")
    if parser.is_inside_a_table:
        raise PcaError("unreadable_table", "The web page ends inside a table: it seems cut short. Save it again.")

    def describe(names: list[str]) -> str:
        return "; ".join(
            f"'{clip(name)}' ({quoted([masked(cell) for cell in tables[name].rows[0] if cell], 3)})"
            for name in names[:10]
        )

    page.sheet = page.sheet or choose_sheet(list(tables), request, lambda name: tables[name].numeric_columns, describe)
    rows = tables[page.sheet].rows
    width = max(map(len, rows))
    limits.check_columns(width)
    claim(_BYTES_A_CELL * width * len(rows), "Reading this web page", _REMEDY)
    cells = [[cell or None for cell in row] + [None] * (width - len(row)) for row in rows]
    texts = pl.DataFrame(cells, {str(column): pl.String for column in range(width)}, orient="row")
    return sheet_of_grid(texts, None, page, request)
