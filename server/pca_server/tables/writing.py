"""Tables of results, written block by block at full precision. Labels stay text."""

import csv
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.runtime.supervision import checkpoint
from pca_server.tables.cells.names import FORMULA_START, unique_names
from pca_server.tables.sheet import batch_bytes, text_bytes

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_575, 16_384, 32_767
_PLAIN_NUMBER = r"^[-+]?\d*\.?\d+([eE][-+]?\d+)?$"


@dataclass(frozen=True)
class Output:
    # Of the label, and of any columns that are copied after it.
    leading_names: Sequence[str]
    names: Sequence[str]
    n_rows: int
    # The leading columns and the numbers, for some rows at a time.
    blocks: Iterable[tuple[Sequence[pl.Series], Array]]
    # How many leading columns a .npy file takes, where not all: it has no names to tell the rest apart.
    matrix_width: int | None = None
    # Among `names`, those of groups, which are written without a decimal point.
    whole_numbers: Sequence[str] = ()

    @property
    def header(self) -> list[str]:
        names = unique_names([*self.names, *self.leading_names])
        return names[len(self.names) :] + names[: len(self.names)]


def write_table(output: Output, path: Path, suffix: str) -> None:
    """Scratch files go beside `path`, which is in a folder of its own."""
    _WRITERS[suffix](output, path)


def _frames(output: Output) -> Iterator[pl.DataFrame]:
    """Blocks gathered into frames of a size that is worth a call into Polars."""
    header = output.header
    waiting: list[tuple[Sequence[pl.Series], Array]] = []

    def frame() -> pl.DataFrame:
        numbers = np.empty((sum(len(values) for _, values in waiting), len(output.names)), order="F")
        np.concatenate([values for _, values in waiting], out=numbers)
        columns = [pl.concat(own) for own in zip(*(leading for leading, _ in waiting), strict=True)]
        for name, column in zip(output.names, numbers.T, strict=True):
            cells = pl.Series(column, nan_to_null=True)
            columns.append(cells.cast(pl.Int64) if name in output.whole_numbers else cells)
        return pl.DataFrame([cells.alias(name) for cells, name in zip(columns, header, strict=True)])

    size = 0
    for leading, values in output.blocks:
        waiting.append((leading, values))
        size += sum(map(text_bytes, leading)) + values.nbytes
        if size >= batch_bytes():
            yield frame()
            waiting, size = [], 0
    if waiting:
        yield frame()


def _defused(texts: pl.Series) -> pl.Series:
    """A spreadsheet runs a CSV cell that starts like a formula. A leading apostrophe makes it text."""
    # Polars takes a name such as ^a.*$ for a pattern.
    cells = texts.alias("")
    risky = cells.str.contains(f"^{FORMULA_START}") & ~cells.str.contains(_PLAIN_NUMBER)
    return ("'" + cells).zip_with(risky, cells).alias(texts.name) if risky.any() else texts


def _write_delimited(output: Output, path: Path, separator: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as text:
        csv.writer(text, delimiter=separator, lineterminator="\n").writerow(_defused(pl.Series(output.header)))
    with path.open("ab") as file:
        for frame in _frames(output):
            for place in range(len(output.leading_names)):
                if (cells := frame.to_series(place)).dtype == pl.String:
                    frame.replace_column(place, _defused(cells))
            frame.write_csv(file, include_header=False, separator=separator)


def _write_parquet(output: Output, path: Path) -> None:
    # Polars cannot append to Parquet, so the frames wait on disk and are streamed into one file.
    parts: list[Path] = []
    height = 0
    for frame in _frames(output):
        if frame.height == output.n_rows:
            frame.write_parquet(path)
            return
        parts.append(path.with_name(f"{len(parts)}.arrow"))
        frame.write_ipc(parts[-1])
        height = max(height, frame.height)
    pl.scan_ipc(parts, glob=False, hive_partitioning=False).sink_parquet(path, row_group_size=height)


def _write_npy(output: Output, path: Path) -> None:
    width = output.matrix_width or len(output.names)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (output.n_rows, width)}
        )
        for _, values in output.blocks:
            file.write(np.ascontiguousarray(values[:, :width], "<f8").data)


def _write_xlsx(output: Output, path: Path) -> None:
    import xlsxwriter

    if output.n_rows > _SHEET_ROWS or len(output.header) > _SHEET_COLUMNS:
        raise PcaError(
            "too_large",
            f"A sheet holds {_SHEET_ROWS:,} rows of {_SHEET_COLUMNS:,} columns, and this table is {output.n_rows:,} × "
            f"{len(output.header):,}. Use .csv or .parquet.",
        )
    with path.open("wb") as file:
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True})
        sheet, row = book.add_worksheet(), 0
        try:
            for column, name in enumerate(output.header):
                sheet.write_string(0, column, name[:_CELL_CHARACTERS])
            for leading, values in output.blocks:
                for *cells, numbers in zip(*leading, values.tolist(), strict=True):
                    row += 1
                    if row % 1024 == 0:
                        checkpoint("writing", row / output.n_rows)
                    for column, cell in enumerate([*cells, *numbers]):
                        if isinstance(cell, str):
                            sheet.write_string(row, column, cell[:_CELL_CHARACTERS])
                        elif cell is not None and math.isfinite(cell):
                            sheet.write_number(row, column, cell)
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        finally:
            sheet.row_data_fh.close()


_WRITERS: dict[str, Callable[[Output, Path], None]] = {
    ".csv": lambda output, path: _write_delimited(output, path, ","),
    ".tsv": lambda output, path: _write_delimited(output, path, "\t"),
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
    ".npy": _write_npy,
}
TABLE_SUFFIXES = tuple(_WRITERS)
