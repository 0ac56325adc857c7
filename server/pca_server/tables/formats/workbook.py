"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

import numpy as np
import polars as pl

from pca_core.errors import PcaError
from pca_core.phrases import byte_size, clip, quoted
from pca_core.runtime.supervision import checkpoint, claim, memory_limit
from pca_server import limits
from pca_server.files.versions import Version
from pca_server.tables.cells.names import NameIndex
from pca_server.tables.layout.footer import TAIL_ROWS, count_footer
from pca_server.tables.layout.header import HEAD_ROWS, find_layout
from pca_server.tables.layout.notes import above_the_data, skipped_lines
from pca_server.tables.sheet import Batch, Plan, Request, Sheet, batch_of_rows

# The reader holds a sheet as a dense grid, and it is loaded both as text and as numbers.
_BYTES_A_CELL = 100
_REMEDY = "Save the sheet as CSV or Parquet, which are read in pieces"
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
_REPEATS = re.compile(
    rb'<table:table-row [^>]*number-rows-repeated="(\d+)"(?:(?!</table:table-row>).)*?office:value-type',
    re.DOTALL,
)


def open_workbook(file: Version, request: Request) -> Sheet:
    import fastexcel

    with file.open() as stream:
        if zipfile.is_zipfile(stream):
            _check_unpacked_size(stream)
    claim(4 * file.size, "Reading this workbook", _REMEDY)
    # From bytes, the reader goes by the content and not by the extension.
    book = fastexcel.read_excel(file.read_bytes())
    name, loaded = _choose_sheet(book, request)
    numbers = loaded if loaded is not None else _load(book, name, "float").to_polars()
    texts = _load(book, name, "string").to_polars()
    if not texts.width:
        raise PcaError(
            "unreadable_table",
            f"Sheet '{clip(name)}' is empty. The sheets are {quoted(book.sheet_names, 20)}.",
        )
    # Dates come with a time of day, and an error cell as an empty string.
    texts = texts.select(pl.all().str.strip_suffix(" 00:00:00").replace("", "#N/A"))

    def rows(frame: pl.DataFrame) -> list[list[str]]:
        return [[cell or "" for cell in row] for row in frame.iter_rows()]

    head = rows(texts.head(max(min(HEAD_ROWS, 40_000 // texts.width), 12 + (request.read.header_row or 0))))
    layout = find_layout(head, request)
    body = texts.slice(layout.first_data_row)
    last = body.select(pl.any_horizontal(pl.all().is_not_null()).arg_true().max()).item()
    body = body.head(0 if last is None else last + 1)
    tail = rows(body.tail(TAIL_ROWS))
    footer = count_footer(tail, layout, request)
    body = body.head(body.height - footer)
    values = numbers.slice(layout.first_data_row, body.height).to_numpy(writable=True).astype(np.float64, copy=False)
    # The reader would pass TRUE and FALSE off as 1 and 0.
    values[body.select(pl.all().is_in(["true", "false"]).fill_null(False)).to_numpy()] = np.nan
    # It would also pass the text "1.234" off as a number, which matters among decimal commas. Only a
    # cell that really is a number can be loaded as true or false.
    if body.select(pl.any_horizontal(pl.all().str.contains(r"\d,\d").any())).item():
        real = _load(book, name, "boolean").to_polars().slice(layout.first_data_row, body.height)
        values[real.select(pl.all().is_null()).to_numpy()] = np.nan
    columns = np.arange(texts.width)

    def batch(height: int) -> Batch:
        if not height:
            return batch_of_rows([], texts.width)
        return Batch(height, values[:height], columns, pl.concat(body.head(height).get_columns()), columns)

    def batches(_: Plan) -> Iterator[Batch]:
        kept, skipped = above_the_data(head, layout, request)
        skipped += skipped_lines("notes below the table", tail[len(tail) - footer :], layout)
        if kept:
            yield batch_of_rows(kept, texts.width)
        yield replace(batch(body.height), skipped=skipped)

    facts = {"format": "workbook", "sheet": name, **layout.facts}
    return Sheet(
        layout.header,
        texts.width,
        batch(min(len(head), body.height)),
        batches,
        facts,
        True,
    )


def _load(book: Any, name: str, dtype: str) -> Any:
    checkpoint("reading")
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)


def _choose_sheet(book: Any, request: Request) -> tuple[str, pl.DataFrame | None]:
    """The sheet that was asked for, or the only one that holds a table; and its numbers, if they were loaded."""
    names, asked = book.sheet_names, request.read.sheet
    if asked is not None:
        place = NameIndex(names).find(asked)
        place = int(asked) - 1 if place is None and asked.isdecimal() and 1 <= int(asked[:9]) <= len(names) else place
        if place is None:
            raise PcaError(
                "invalid_argument", f"There is no sheet '{clip(asked)}'. The sheets are {quoted(names, 30)}."
            )
        return names[place], None
    if len(names) == 1:
        return names[0], None
    tables: dict[str, tuple[int, pl.DataFrame | None]] = {}
    for name in names:
        sheet = _load(book, name, "float")
        numbers = sheet.to_polars()
        filled = sorted((len(column) - column.null_count() for column in numbers.get_columns()), reverse=True)
        if filled and filled[0] and sheet.visible == "visible":
            # A sheet of notes may hold a date or a version number; a table has two columns of numbers.
            tables[name] = sum(count >= 2 for count in filled), None if tables else numbers
    likely = [name for name, (columns, _) in tables.items() if columns >= 2] or list(tables) or names[:1]
    if len(likely) > 1:
        raise PcaError(
            "ambiguous_table",
            f"The workbook has tables on several sheets: {quoted(likely, 30)}. Name one with read.sheet.",
        )
    return likely[0], tables.get(likely[0], (0, None))[1]


def _check_unpacked_size(stream: IO[bytes]) -> None:
    with zipfile.ZipFile(stream) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > limits.UNPACKED_WORKBOOK_BYTES:
            raise PcaError(
                "too_large",
                f"The workbook unpacks to {byte_size(size)}; the limit is "
                f"{byte_size(limits.UNPACKED_WORKBOOK_BYTES)}. {_REMEDY}.",
            )
        claim(3 * size, "Reading this workbook", _REMEDY)
        # Reading each member checks it against its declared size, which the workbook reader does not.
        for member in archive.infolist():
            checkpoint("reading")
            content = archive.read(member)
            if member.filename.endswith(".xml"):
                claim(_BYTES_A_CELL * _grid_cells(content), "The grid that this workbook's cells span", _REMEDY)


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
        width = max(width, sum((letter - 64) * 26**power for power, letter in enumerate(reversed(cell[1]))))
    return height * width
