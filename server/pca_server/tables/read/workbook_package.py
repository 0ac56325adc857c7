"""What the workbook reader does not do with a zipped workbook: bound it, and see merged, hidden and new error cells."""

import io
import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from typing import IO
from xml.etree import ElementTree

from pca_core.errors import PcaError
from pca_core.phrases import byte_size
from pca_core.runtime.supervision import checkpoint, claim, memory_limit
from pca_server import limits

# The reader holds a sheet as a dense grid, and it is loaded both as text and as numbers.
_BYTES_A_CELL = 100
REMEDY = "Save the sheet as CSV or Parquet, which are read in pieces"
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
_REPEATS = re.compile(
    rb'<table:table-row [^>]*number-rows-repeated="(\d+)"(?:(?!</table:table-row>).)*?office:value-type',
    re.DOTALL,
)
# The reader fails on any error value that is newer than these.
_NEW_ERROR = re.compile(
    rb"""(t="e"[^>]*>(?:<f[^>]*/>|<f[^>]*>[^<]*</f>)?<v>)#(?!DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!)[^<]*"""
)
_MERGE = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
_HIDDEN = re.compile(rb'<(?:\w+:)?(row|col) ([^>]*?hidden="(?:1|true)"[^>]*)>')
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass
class Marks:
    """Of one sheet. Rows and columns count from 0."""

    # Each cell that is merged downwards: its column, and its rows.
    merged: list[tuple[int, range]] = field(default_factory=list)
    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)


def readable_package(content: bytes) -> bytes:
    """The same workbook, with errors such as #SPILL! as #N/A."""
    mended = _checked_members(io.BytesIO(content))
    if not mended:
        return content
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(copy, "w") as other:
        for name in archive.namelist():
            other.writestr(name, mended.get(name) or archive.read(name))
    return copy.getvalue()


def sheet_marks(content: bytes, sheet: str) -> Marks:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "content.xml" in archive.namelist():
            return _ods_marks(archive.read("content.xml"), sheet)
        if "xl/workbook.xml" not in archive.namelist():
            return Marks()
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        own = next(each for each in sheets if each.get("name") == sheet)
        relation = next(value for key, value in own.items() if key.endswith("}id"))
        relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(each.attrib["Target"] for each in relations if each.get("Id") == relation)
        return _xlsx_marks(archive.read(posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")))


def _xlsx_marks(xml: bytes) -> Marks:
    marks = Marks()
    for column, first, last in _MERGE.findall(xml, max(xml.rfind(b"sheetData>"), 0)):
        marks.merged.append((_column_number(column) - 1, range(int(first) - 1, int(last))))
    for kind, attributes in _HIDDEN.findall(xml) if re.search(rb'hidden="[1t]', xml) else ():
        if numbers := [int(number) for number in re.findall(rb'\b(?:r|min|max)="(\d+)"', attributes)]:
            (marks.hidden_rows if kind == b"row" else marks.hidden_columns).append(
                range(min(numbers) - 1, max(numbers))
            )
    return marks


def _ods_marks(xml: bytes, sheet: str) -> Marks:
    marks, row = Marks(), 0
    if b"number-rows-spanned" not in xml and b"table:visibility" not in xml:
        return marks
    table = next(each for each in ElementTree.fromstring(xml).iter(f"{_ODS}table") if each.get(f"{_ODS}name") == sheet)
    for cells in table.iter(f"{_ODS}table-row"):
        rows, column = range(row, row + int(cells.get(f"{_ODS}number-rows-repeated", 1))), 0
        if cells.get(f"{_ODS}visibility", "visible") != "visible":
            marks.hidden_rows.append(rows)
        for cell in cells:
            if spanned := cell.get(f"{_ODS}number-rows-spanned"):
                marks.merged.append((column, range(row, row + int(spanned))))
            column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
        row = rows.stop
    return marks


def _column_number(letters: bytes) -> int:
    return int(sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters))))


def _checked_members(stream: IO[bytes]) -> dict[str, bytes]:
    """Refuses a workbook that unpacks too far. Returns the members that needed mending."""
    mended = {}
    with zipfile.ZipFile(stream) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > limits.UNPACKED_WORKBOOK_BYTES:
            raise PcaError(
                "too_large",
                f"The workbook unpacks to {byte_size(size)}; the limit is "
                f"{byte_size(limits.UNPACKED_WORKBOOK_BYTES)}. {REMEDY}.",
            )
        claim(3 * size, "Reading this workbook", REMEDY)
        # Reading each member checks it against its declared size, which the workbook reader does not.
        for member in archive.infolist():
            checkpoint("reading")
            content = archive.read(member)
            if member.filename.endswith(".xml"):
                claim(_BYTES_A_CELL * _grid_cells(content), "The grid that this workbook's cells span", REMEDY)
                if b't="e"' in content and _NEW_ERROR.search(content):
                    mended[member.filename] = _NEW_ERROR.sub(rb"\1#N/A", content)
    return mended


def _grid_cells(xml: bytes) -> int:
    """One cell at XFD1048576 spans 17 billion. The quick bound is refined only if it is too large."""
    if b"number-rows-repeated" in xml:
        return 1024 * sum(int(count) for count in _REPEATS.findall(xml))
    last_row = re.search(rb'r="[A-Z]*(\d+)"', xml[max(xml.rfind(b' r="'), 0) :])
    if not last_row:
        return 0
    width = 16_384 if re.search(rb' r="[A-Z]{3}', xml) else 702
    if _BYTES_A_CELL * int(last_row[1]) * width < memory_limit() // 16:
        return 0
    height = width = 0
    for cell in _FILLED_CELL.finditer(xml):
        height = max(height, int(cell[2]))
        width = max(width, _column_number(cell[1]))
    return height * width
