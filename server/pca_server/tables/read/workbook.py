"""Excel and OpenDocument workbooks."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.phrases import clip, quoted
from pca_core.runtime.supervision import checkpoint, claim
from pca_server.files.versions import Version
from pca_server.tables.read.laid_out import sheet_of_grid
from pca_server.tables.read.sheet_choice import choose_sheet
from pca_server.tables.read.workbook_package import REMEDY, Marks, readable_package, sheet_marks
from pca_server.tables.remarks import Hidden, Merged, Remark
from pca_server.tables.sheet import Request, Sheet


def open_workbook(file: Version, request: Request) -> Sheet:
    import fastexcel

    claim(4 * file.size, "Reading this workbook", REMEDY)
    content, page = file.read_bytes(), request.page("workbook")
    is_zipped = content.startswith(b"PK")
    # From bytes, the reader goes by the content and not by the extension.
    book = fastexcel.read_excel(readable_package(content) if is_zipped else content)
    failures: list[Exception] = []

    @lru_cache(maxsize=1)
    def as_floats(name: str) -> tuple[pl.DataFrame, bool]:
        sheet = _load(book, name, "float")
        return sheet.to_polars(), sheet.visible == "visible"

    def numeric_columns(name: str) -> int:
        try:
            numbers, is_visible = as_floats(name)
        except fastexcel.FastExcelError as error:
            # A chart sheet of an .xlsb file has no cells to load.
            failures.append(error)
            return 0
        return sum(column.count() >= 2 for column in numbers.get_columns()) if is_visible else 0

    page.sheet = name = page.sheet or choose_sheet(book.sheet_names, request, numeric_columns)
    if failures and b"xl/chartsheets/" not in content:
        raise failures[0]
    texts = _load(book, name, "string").to_polars()
    if not texts.width:
        raise PcaError(
            "unreadable_table", f"Sheet '{clip(name)}' is empty. The sheets are {quoted(book.sheet_names, 20)}."
        )
    # Dates come with a time of day, and an error cell as an empty string.
    texts = texts.select(pl.all().str.strip_suffix(" 00:00:00").replace("", "#N/A"))
    numbers = _stored_numbers(book, name, as_floats(name)[0], texts)
    marks = sheet_marks(content, name) if is_zipped else Marks()
    first_column = _first_column(book, name, marks)
    texts, n_merged = _with_merged_cells(texts, numbers, marks, first_column)
    sheet = sheet_of_grid(texts, numbers, page, request)
    assert page.outline is not None
    rows = range(page.outline.first_data_row, page.last_row or texts.height)
    columns = range(first_column, first_column + texts.width)
    hidden = Hidden(_overlap(marks.hidden_rows, rows), _overlap(marks.hidden_columns, columns))
    remarks: list[Remark] = [hidden] if hidden.rows or hidden.columns else []
    return replace(sheet, remarks=[*remarks, Merged(n_merged)] if n_merged else remarks)


def _load(book: Any, name: str, dtype: str) -> Any:
    checkpoint("reading")
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)


def _stored_numbers(book: Any, name: str, floats: pl.DataFrame, texts: pl.DataFrame) -> Array:
    values = floats.to_numpy(writable=True).astype(np.float64, copy=False)
    # The reader would pass TRUE and FALSE off as 1 and 0.
    values[texts.select(pl.all().is_in(["true", "false"]).fill_null(False)).to_numpy()] = np.nan
    # It would also pass the text "1.234" off as a number, which matters among decimal commas. Only a
    # cell that really is a number can be loaded as true or false.
    if texts.select(pl.any_horizontal(pl.all().str.contains(r"\d,\d").any())).item():
        values[_load(book, name, "boolean").to_polars().select(pl.all().is_null()).to_numpy()] = np.nan
    return values


def _first_column(book: Any, name: str, marks: Marks) -> int:
    """The reader leaves out empty columns on the left."""
    if not (marks.merged or marks.hidden_columns):
        return 0
    return int(_load(book, name, "boolean").selected_columns[0].absolute_index)


def _with_merged_cells(
    texts: pl.DataFrame, numbers: Array, marks: Marks, first_column: int
) -> tuple[pl.DataFrame, int]:
    """A cell merged downwards is stored in its first row only. `numbers` is filled in place."""
    sources: dict[int, Array] = {}
    count = 0
    for column, rows in marks.merged:
        if len(rows) > 1 and 0 <= column - first_column < texts.width and rows.start < texts.height:
            sources.setdefault(column - first_column, np.arange(texts.height))[rows.start : rows.stop] = rows.start
            count += 1
    for column, source in sources.items():
        numbers[:, column] = numbers[source, column]
    return texts.with_columns(texts.to_series(column).gather(source) for column, source in sources.items()), count


def _overlap(spans: list[range], within: range) -> int:
    return sum(len(range(max(span.start, within.start), min(span.stop, within.stop))) for span in spans)
