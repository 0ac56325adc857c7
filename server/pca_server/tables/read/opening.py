"""Opening a file with the reader for its format."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import IO, Any

from pca_core.errors import PcaError
from pca_core.phrases import clip, quoted
from pca_core.runtime.supervision import CancelledError
from pca_server.files.versions import Version
from pca_server.tables.detect.signatures import SIGNATURE_BYTES, binary_format, not_read, text_format
from pca_server.tables.read.arff import open_arff
from pca_server.tables.read.columnar import open_arrow, open_parquet
from pca_server.tables.read.delimited import open_delimited
from pca_server.tables.read.gct import open_gct
from pca_server.tables.read.h5ad import open_hdf5
from pca_server.tables.read.html import open_html
from pca_server.tables.read.matrices import open_npy, open_npz
from pca_server.tables.read.matrix_market import open_matrix_market
from pca_server.tables.read.records import open_json
from pca_server.tables.read.single_cell import open_cell_folder
from pca_server.tables.read.statistical import STATISTICAL_FORMATS, open_statistical
from pca_server.tables.read.text_stream import OpenStream
from pca_server.tables.read.workbook import open_workbook
from pca_server.tables.sheet import Batch, ColumnPlan, Request, Sheet

_Reader = Callable[[Version, Request], Sheet]
_DECOMPRESSORS: dict[str | None, Callable[[IO[bytes]], Any]] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
_TEXT_READERS: dict[str, Callable[[OpenStream, Request, int | None], Sheet]] = {
    "mtx": open_matrix_market,
    "gct": open_gct,
    "arff": open_arff,
    "html": open_html,
    "json": open_json,
    "text": open_delimited,
}


def open_file(file: Version, request: Request) -> Sheet:
    """Any failure of a format's library, now or while reading, becomes `unreadable_table`."""
    with _as_unreadable(file.path.name):
        sheet = _open(file, request)

    def batches(plan: ColumnPlan) -> Iterator[Batch]:
        with _as_unreadable(file.path.name):
            yield from sheet.batches(plan)

    return replace(sheet, batches=batches)


def open_pasted(text: str, request: Request) -> Sheet:
    content = text.encode(errors="replace")
    request = replace(request, read=request.read.model_copy(update={"encoding": "utf-8"}))
    with _as_unreadable("text"):
        return _open_text(lambda: io.BytesIO(content), "text", request, len(content))


def open_bundle(files: Sequence[Version], request: Request) -> Sheet:
    """The matrix, features and barcodes of a 10x folder, in that order."""
    with _as_unreadable(files[0].path.parent.name):
        matrix, features, barcodes = map(_unpacked, files)
        return open_cell_folder(matrix, features, barcodes, request)


def open_with_catalog(data: Version, catalog: Version, request: Request) -> Sheet:
    with _as_unreadable(f"{data.path.name} or {catalog.path.name}"):
        return open_statistical("sas", data, request, catalog)


def _open(file: Version, request: Request) -> Sheet:
    if not file.size:
        raise PcaError("unreadable_table", f"'{clip(file.path.name)}' is empty. Check the export that made it.")
    kind = binary_format(file.read_bytes(512))
    if reader := _BINARY_READERS.get(kind):
        return reader(file, request)
    return _open_text(_unpacked(file), file.path.name, request, None if kind else file.size)


def _open_zip(file: Version, request: Request) -> Sheet:
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        members = archive.namelist()
    if all(member.endswith(".npy") for member in members):
        return open_npz(file, request)
    if any(member.startswith("xl/") or member == "content.xml" for member in members):
        return open_workbook(file, request)
    if any(member.startswith(("word/", "ppt/")) for member in members):
        raise not_read(file.path.name, "an Office document", "Copy its table and pass that as `text`")
    if any(member.endswith(".iwa") for member in members):
        raise not_read(file.path.name, "a Numbers document", "Export it as CSV or .xlsx")
    raise not_read(file.path.name, f"a zip archive of {quoted(members, 3)}", "Unpack the table first")


_BINARY_READERS: dict[str | None, _Reader] = {
    "parquet": lambda file, _: open_parquet(file),
    "arrow": lambda file, _: open_arrow(file, is_stream=False),
    "arrow stream": lambda file, _: open_arrow(file, is_stream=True),
    "npy": lambda file, _: open_npy(file),
    "hdf5": open_hdf5,
    "xls": open_workbook,
    "zip": _open_zip,
    **{kind: partial(open_statistical, kind) for kind in STATISTICAL_FORMATS},
}


def _unpacked(file: Version) -> OpenStream:
    decompress = _DECOMPRESSORS.get(binary_format(file.read_bytes(16)))
    return partial(_decompressed, file, decompress) if decompress else file.open


@contextmanager
def _decompressed(file: Version, decompress: Callable[[IO[bytes]], Any]) -> Iterator[IO[bytes]]:
    with file.open() as packed, decompress(packed) as stream:
        yield stream


def _open_text(open_stream: OpenStream, name: str, request: Request, size: int | None) -> Sheet:
    with open_stream() as stream:
        start = stream.read(SIGNATURE_BYTES)
    if size is None and (inner := binary_format(start)):
        raise not_read(name, f"a compressed {inner} file", "Unpack it first")
    return _TEXT_READERS[text_format(start, name)](open_stream, request, size)


@contextmanager
def _as_unreadable(name: str) -> Iterator[None]:
    try:
        yield
    except (PcaError, CancelledError, MemoryError):
        raise
    except BaseException as error:
        # Each library that is written in Rust has its own class of this name, and none is an Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        cause = clip(str(error).strip().split("\n")[0] or type(error).__name__, 200)
        raise PcaError(
            "unreadable_table",
            f"'{clip(name)}' could not be read ({cause}). It may be damaged or cut short: save it again.",
        ) from error
