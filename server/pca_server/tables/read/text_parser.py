"""Pieces of delimited text as batches. Polars parses; Python's csv module takes only those that are irregular."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from pca_core.arrays import Array, without
from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_server.tables.cells.addresses import masked
from pca_server.tables.cells.numbers import MISSING_WORDS
from pca_server.tables.detect.dialects import Dialect
from pca_server.tables.detect.grid import looks_numeric
from pca_server.tables.detect.layout import Layout
from pca_server.tables.detect.notes import numbers_on, skipped_line, uncommented
from pca_server.tables.read.frames import batch_of_frame
from pca_server.tables.read.text_body import BodyPiece
from pca_server.tables.read.text_stream import count_byte
from pca_server.tables.sheet import Batch, ColumnPlan, batch_of_rows
from pca_server.tables.skipped import Numbers

# Polars spends microseconds on each column, so beyond this the cells are parsed as one long column.
_WIDE = 400
_WORD = re.compile(r"[(#*]*[^\W\d]|[#*]+$")


@dataclass
class Parser:
    dialect: Dialect
    layout: Layout
    plan: ColumnPlan
    # The columns to take as strings. One that fails to parse stays so for the later pieces.
    as_strings: Array
    missing_word: str
    keeps_notes: bool

    def parse(self, piece: BodyPiece) -> Batch:
        text, batch = piece.text, None
        if not text or text.isspace():
            batch = batch_of_rows([], self.layout.width)
        elif not (b"#" in text and (text.startswith(b"#") or b"\n#" in text)):
            batch = self._wide(text) if self.layout.width > _WIDE else self._typed(text, piece.n_line_ends)
        batch = batch or self._irregular(text, piece.lines_before)
        return replace(batch, skipped=[*piece.skipped, *batch.skipped])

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
        plain = without(np.arange(width), kept)
        strings = cells.gather((np.arange(len(lines))[:, None] * width + kept).ravel())
        return Batch(
            len(lines),
            numbers if not len(kept) else np.take(numbers, plain, axis=1),
            plain,
            strings,
            kept,
            "C",
        )

    def _typed(self, text: bytes, n_line_ends: int | None = None) -> Batch | None:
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
        if b'"' in text and frame.height != (n_line_ends or count_byte(text, b"\n")) + (not text.endswith(b"\n")):
            return None
        if self.dialect.is_spaced and frame[:, -1].null_count() > frame[:, 0].null_count():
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
        width, previous = self.layout.width, 0
        rows, comments = [], []
        for record, end in self.dialect.records(text):
            number, previous = line + previous + 1, end
            if not any(record):
                continue
            if self._is_comment(record):
                comment = skipped_line("comments", record, self.layout)
                if not (self.keeps_notes and comment.numbers):
                    comments.append(comment)
                    continue
                record = list(uncommented(record, self.layout))
            if self.dialect.is_spaced and len(record) != width:
                if not any(map(looks_numeric, record)) and self.layout.numeric.any():
                    comments.append(skipped_line("comments", record, self.layout))
                    continue
                record = self._mend_spaced(record, number)
            # Tabs are doubled by hand to line columns up.
            if len(record) > width and self.dialect.delimiter == "\t" and sum(map(bool, record)) == width:
                record = list(filter(None, record))
            if len(record) > width and any(map(str.strip, record[width:])):
                raise PcaError(
                    "unreadable_table",
                    f"Line {number:,} has {len(record):,} fields where the table has {width:,}: "
                    f"'{clip(masked(self.dialect.delimiter.join(record)))}'. Put quotes round any value that holds the "
                    f"delimiter. If the table ends above it, pass read.last_row={number - 1}; if it was misjudged, "
                    "read.delimiter or read.header_row.",
                )
            if end > number - line and self._has_swallowed_rows(record):
                raise PcaError(
                    "unreadable_table",
                    f"A quote opened on line {number:,} is never closed. Close or remove it.",
                )
            rows.append(record)
        return replace(batch_of_rows(rows, width), skipped=comments)

    def _has_swallowed_rows(self, record: list[str]) -> bool:
        """A quoted field may be many lines of prose. One whose lines are like the table's rows was left open."""
        if len(record) < self.layout.width and "\n" in record[-1]:
            return True
        lines = [line.split(self.dialect.delimiter) for cell in record for line in cell.splitlines()[1:]]
        like_rows = [len(line) == self.layout.width and numbers_on(line, self.layout) == Numbers.MOST for line in lines]
        return sum(like_rows) > len(lines) / 2

    def _is_comment(self, record: list[str]) -> bool:
        """A label may start with #, as in "# 12", and so does a spreadsheet's #N/A."""
        if not record[0].startswith("#"):
            return False
        extra = len(record) - self.layout.width
        if extra == 0 and not record[0].startswith("# ") and record[0] != "#":
            return False
        if not self.plan.is_text[0] or extra < 0:
            return True
        if extra == 0:
            return not numbers_on(record, self.layout)
        # Among spaces, a label that holds some is several fields.
        return not self.dialect.is_spaced or numbers_on(record[extra:], self.layout) != Numbers.MOST

    def _mend_spaced(self, record: list[str], number: int) -> list[str]:
        """An unquoted label can be put together again, if there is one text column. A remark at the end is dropped."""
        width = self.layout.width
        texts, extra = np.flatnonzero(self.plan.is_text), len(record) - width
        is_word = np.array([bool(_WORD.match(cell)) and cell.lower() not in MISSING_WORDS for cell in record])
        if extra > 0 and is_word[width] and not (self.plan.is_text[-1] or is_word[:width][~self.plan.is_text].any()):
            return record[:width]
        if extra > 0 and len(texts) == 1:
            return [
                *record[: texts[0]],
                " ".join(record[texts[0] : texts[0] + extra + 1]),
                *record[texts[0] + extra + 1 :],
            ]
        raise PcaError(
            "unreadable_table",
            f"Line {number:,} has {len(record):,} fields where the table has {self.layout.width:,}, and spaces do not "
            "show which cell is which. Write NA for a missing cell and quote labels, or save the table as CSV. If the "
            f"table ends above it, pass read.last_row={number - 1}.",
        )


def _read(text: bytes, schema: dict[str, Any], **options: Any) -> pl.DataFrame | None:
    try:
        return pl.read_csv(text, has_header=False, schema=schema, missing_columns="insert", **options)
    except pl.exceptions.PolarsError:
        return None
