"""Bare matrices, and NumPy's files: .npy, and .npz, dense or SciPy sparse."""

import io
import math
import zipfile
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any

import numpy as np
import polars as pl

from pca_core.arrays import Array, Matrix
from pca_core.errors import PcaError
from pca_core.inputs import as_matrix
from pca_core.phrases import clip, quoted
from pca_core.runtime.supervision import checkpoint, claim, memory_limit
from pca_server import limits
from pca_server.files.npy import HEADER_LOCK, read_array
from pca_server.files.versions import Version
from pca_server.tables.plan import Page
from pca_server.tables.read.frames import sheet_of_frames, slices_of
from pca_server.tables.sheet import Batch, ColumnPlan, Declared, Request, Sheet, batch_bytes

Labels = dict[str, pl.Series]


def sheet_of_matrix(
    shape: tuple[int, ...],
    read_rows: Callable[[int, int], Matrix],
    row_bytes: float,
    page: Page,
    header: Sequence[str] | None = None,
    labels: Labels | None = None,
    by_column: bool = False,
) -> Sheet:
    """Text columns in `labels` come after the matrix's own. The first of them names the rows."""
    (n_rows, width), labels = shape, labels or {}
    limits.check_columns(width)
    if not width:
        raise PcaError("no_numeric_columns", "The matrix has no columns. Give rows of numbers.")
    extra = np.arange(width, width + len(labels))

    def batches(plan: ColumnPlan) -> Iterator[Batch]:
        whole = n_rows * row_bytes < memory_limit() / 4
        # A batch of a matrix stored by columns touches the whole file, so there should be few.
        size = memory_limit() / 8 if by_column else batch_bytes()
        height = max(n_rows if whole else int(size / max(row_bytes, 1)), 1)
        claim(height * row_bytes, "Reading the matrix")
        for start in range(0, n_rows, height):
            checkpoint("reading", start / n_rows)
            matrix = as_matrix(read_rows(start, min(start + height, n_rows)))
            matrix = matrix if matrix.dtype in (np.float32, np.float64) else matrix.astype(np.float64)
            strings = pl.concat([cells.slice(start, height) for cells in labels.values()]) if labels else None
            yield Batch(matrix.shape[0], matrix, np.arange(width), strings, extra)

    if labels:
        header = [*(header or [""] * width), *labels]
    return Sheet(
        header,
        width + len(labels),
        Batch(0),
        batches,
        page,
        declared=Declared(label=width if labels else None, texts=tuple(extra.tolist())),
        is_matrix=True,
    )


def sheet_in_memory(
    matrix: Matrix, page: Page, header: Sequence[str] | None = None, labels: Labels | None = None
) -> Sheet:
    def read_rows(start: int, stop: int) -> Matrix:
        return matrix if stop - start == matrix.shape[0] else matrix[start:stop]

    return sheet_of_matrix(matrix.shape, read_rows, 8 * matrix.size / max(matrix.shape[0], 1), page, header, labels)


def open_npy(file: Version) -> Sheet:
    with file.open() as stream:
        shape, by_column, dtype = _array_header(stream)
        start = stream.tell()
    if file.size < start + math.prod(shape) * dtype.itemsize:
        raise PcaError("unreadable_table", f"The .npy file is cut short of its {shape} array. Save it again.")
    if dtype.names:
        claim(4 * file.size, "Reading this array")
        return _open_array(read_array(io.BytesIO(file.read_bytes())), "npy")
    _check_array(shape, dtype)
    n_rows, width = shape

    def read_rows(first: int, stop: int) -> Array:
        rows = np.empty((stop - first, width), dtype, order="F" if by_column else "C")
        if not by_column:
            runs = [(first * width, rows.ravel())]
        elif len(rows) == n_rows:
            runs = [(0, rows.ravel("F"))]
        else:
            runs = [(column * n_rows + first, rows[:, column]) for column in range(width)]
        with file.open() as stream:
            for cell, run in runs:
                stream.seek(start + cell * dtype.itemsize)
                stream.readinto(run.view(np.uint8).data)
        return rows

    return sheet_of_matrix(
        shape, read_rows, width * (4 if dtype == np.float32 else 8), Page("npy"), by_column=by_column
    )


def open_npz(file: Version, request: Request) -> Sheet:
    with file.open() as stream:
        return _open_arrays(stream, request)


def _open_arrays(stream: IO[bytes], request: Request) -> Sheet:
    def rewound() -> IO[bytes]:
        stream.seek(0)
        return stream

    with zipfile.ZipFile(stream) as archive:
        shapes = {}
        for member in archive.namelist():
            with archive.open(member) as file:
                shape, _, dtype = _array_header(file, refuse_objects=False)
            shapes[member.removesuffix(".npy")] = shape, dtype
    sizes = {name: math.prod(shape) * max(dtype.itemsize, 8) for name, (shape, dtype) in shapes.items()}
    if {"format", "shape", "data"} <= shapes.keys():
        from scipy import sparse

        claim(2 * sum(sizes.values()), "Reading this sparse matrix")
        with HEADER_LOCK, np.load(rewound()) as arrays:
            check_sparse_shape(*map(int, arrays["shape"]))
            matrix = sparse.load_npz(rewound())
        return open_sparse(matrix, Page("npz"))
    tables = [
        name for name, (shape, dtype) in shapes.items() if (len(shape) == 2 and dtype.kind in "fiub") or dtype.names
    ]
    name = request.read.sheet or next(iter(tables or shapes), "")
    if name not in shapes or (len(tables) > 1 and request.read.sheet is None):
        raise PcaError(
            "ambiguous_table" if name in shapes else "invalid_argument",
            f"The .npz file holds the arrays {quoted(list(shapes), 20)}. Name one with read.sheet.",
        )
    if not shapes[name][1].names:
        _check_array(*shapes[name])
    claim(2 * sizes[name], f"Unpacking array '{clip(name)}'", "Save it as .npy, which is read in pieces")
    with HEADER_LOCK, np.load(rewound()) as arrays:
        array = arrays[name]
    return _open_array(array, "npz", name)


def open_sparse(matrix: Any, page: Page) -> Sheet:
    _check_array(matrix.shape, matrix.dtype)
    if hasattr(matrix, "check_format"):
        # SciPy trusts the indices, and would read or write outside its arrays.
        matrix.check_format(full_check=True)
    return sheet_in_memory(as_matrix(matrix), page)


def check_sparse_shape(n_rows: int, width: int) -> None:
    limits.check_columns(width)
    claim(64 * n_rows, f"A sparse matrix of {n_rows:,} rows")


def _open_array(array: Array, format_name: str, name: str | None = None) -> Sheet:
    if array.dtype.names:
        return sheet_of_frames(slices_of(pl.from_numpy(array.ravel()).lazy()), format_name)
    _check_array(array.shape, array.dtype)
    return sheet_in_memory(array, Page(format_name, name))


def _array_header(file: IO[bytes], refuse_objects: bool = True) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    version = np.lib.format.read_magic(file)
    read = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    with HEADER_LOCK:
        shape, by_column, dtype = read(file)
    if refuse_objects and dtype.hasobject:
        _check_array(shape, dtype)
    return shape, by_column, dtype


def _check_array(shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    if dtype.hasobject:
        raise PcaError(
            "unreadable_table",
            "The array holds pickled Python objects, which are never loaded. Save it with a numeric dtype.",
        )
    if len(shape) != 2 or dtype.kind not in "fiub":
        raise PcaError(
            "unreadable_table",
            f"The array has shape {shape} and type {dtype}. Save a 2-D array of real numbers, one row a sample.",
        )
    limits.check_columns(shape[1])
