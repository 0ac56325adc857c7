"""ARFF: each column's name and type are declared above the rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from pca_core.errors import PcaError
from pca_core.runtime.supervision import claim
from pca_server import limits
from pca_server.tables.detect.dialects import ARFF
from pca_server.tables.detect.grid import JUDGED_COLUMNS
from pca_server.tables.detect.layout import Layout
from pca_server.tables.plan import Outline
from pca_server.tables.read.delimited import Text, first_records, sheet_of_text
from pca_server.tables.read.matrices import sheet_in_memory
from pca_server.tables.read.text_stream import OpenStream, text_pieces
from pca_server.tables.sheet import Declared, Request, Role, Sheet, batch_bytes

_ATTRIBUTE = re.compile(r"""(?im)^\s*@attribute\s+(?:'(.+?)'|"(.+?)"|([^\s{]+))\s*(\{[^}]*|\w+)""")
_DATA = re.compile(rb"(?im)^[ \t]*@data\b.*\n?")
_SPARSE_CELL = re.compile(r"""(\d+)\s+("(?:[^"]|"")*"|[^,}]+)""")
# Python's objects take this many times the text of a sparse row.
_SPARSE_EXPANSION = 30


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str

    @property
    def is_number(self) -> bool:
        return self.kind.lower() in ("numeric", "real", "integer")

    @property
    def first_level(self) -> str | None:
        """A sparse row leaves out this one."""
        return self.kind[1:].split(",")[0].strip(" \t'\"") if self.kind.startswith("{") else None


def open_arff(open_stream: OpenStream, request: Request, size: int | None) -> Sheet:
    text, lines = Text(open_stream, request, size, request.page("arff")), 0
    while not (data := _DATA.search(head := text.head(lines))):
        if head.count(b"\n") < lines:
            raise PcaError("unreadable_table", "The ARFF file has no @data line. It may be cut short: save it again.")
        lines = 2 * head.count(b"\n") + 1
    found = _ATTRIBUTE.findall(head[: data.start()].decode())
    attributes = [_Attribute("".join(names), kind) for *names, kind in found]
    limits.check_columns(len(attributes))
    if not attributes or any(attribute.kind.lower() == "relational" for attribute in attributes):
        raise PcaError("unreadable_table", "The ARFF file declares no flat table. Export it as CSV.")
    head_lines = head.count(b"\n", 0, data.end())
    head = text.head(head_lines)
    if ARFF.rewrite(head[data.end() :]).lstrip().startswith(b"{"):
        return _open_sparse(text, attributes, data.end())

    # The declarations become blank lines, so that their quotes open no field and line numbers hold.
    records, ends = first_records(b"\n" * head_lines + head[data.end() :], ARFF, head_lines)
    is_number = np.array([attribute.is_number for attribute in attributes])
    outline = Outline(0, (), head_lines, len(attributes), ())
    layout = Layout(outline, [each.name for each in attributes], len(attributes), is_number[:JUDGED_COLUMNS])
    declared = Declared(texts=tuple(np.flatnonzero(~is_number).tolist()), roles=_categories(attributes))
    return sheet_of_text(text, ARFF, layout, (records, ends), declared)


def _categories(attributes: Sequence[_Attribute]) -> dict[int, Role]:
    return {place: "category" for place, attribute in enumerate(attributes) if attribute.first_level is not None}


def _open_sparse(text: Text, attributes: Sequence[_Attribute], start: int) -> Sheet:
    from scipy import sparse

    content = b""
    with text.open() as stream:
        for piece, _ in text_pieces(stream, batch_bytes(), text.request, text.page):
            content += piece
            claim(_SPARSE_EXPANSION * len(content), "Reading this sparse ARFF file", "Save it as Matrix Market")
    lines = [line.partition("}")[0] for line in ARFF.rewrite(content[start:]).decode().splitlines() if line.strip()]
    listed = [(row, int(place), cell) for row, line in enumerate(lines) for place, cell in _SPARSE_CELL.findall(line)]
    cells = pl.DataFrame(listed, {"row": pl.Int64, "place": pl.Int64, "cell": pl.String}, orient="row")
    cells = cells.with_columns(pl.col("cell").str.strip_chars(' \t"').replace("?", None))
    is_number = np.array([attribute.is_number for attribute in attributes])
    numbers = cells.filter(is_number[cells["place"].to_numpy()])
    places = numbers["row"].to_numpy(), (np.cumsum(is_number) - 1)[numbers["place"].to_numpy()]
    matrix = sparse.csr_array((numbers["cell"].cast(pl.Float64).to_numpy(), places), (len(lines), is_number.sum()))
    others, labels = [each for each in attributes if not each.is_number], {}
    claim(16 * len(lines) * len(others), "Reading this sparse ARFF file", "Save it as Matrix Market")
    for place, attribute in zip(np.flatnonzero(~is_number), others, strict=True):
        given, left_out = cells.filter(place=place), pl.Series([attribute.first_level] * len(lines), dtype=pl.String)
        labels[attribute.name] = left_out.scatter(given["row"], given["cell"])
    sheet = sheet_in_memory(matrix, text.page, [each.name for each in attributes if each.is_number], labels)
    roles = {matrix.shape[1] + place: role for place, role in _categories(others).items()}
    return replace(sheet, declared=replace(sheet.declared, label=None, roles=roles))
