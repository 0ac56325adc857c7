"""Which format a file is in, by its content: extensions lie."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import IO, Any

from pca_core.errors import PcaError
from pca_core.phrases import clip, quoted
from pca_core.runtime.supervision import CancelledError
from pca_server.files.versions import Version
from pca_server.tables.formats.columnar import open_arrow, open_parquet
from pca_server.tables.formats.delimited import open_delimited
from pca_server.tables.formats.h5ad import open_h5ad
from pca_server.tables.formats.matrices import open_npy, open_npz
from pca_server.tables.formats.matrix_market import open_matrix_market
from pca_server.tables.formats.records import JSON_WRAPPING, open_json
from pca_server.tables.formats.text_stream import OpenStream
from pca_server.tables.formats.workbook import open_workbook
from pca_server.tables.sheet import Batch, Plan, Request, Sheet

PARQUET = b"PAR1"
_COMPRESSED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_JSON = re.compile(rb'\s*(?:\{\s*["}]|\[\s*(?:[\[{\]]|[-\d.,\s]+(?:\]\s*(?:\[|$)|$)))')


def open_file(file: Version, request: Request) -> Sheet:
    """Any failure of a format's library, now or while reading, becomes `unreadable_table`."""
    with _as_unreadable(file.path.name):
        sheet = _open(file, request)

    def batches(plan: Plan) -> Iterator[Batch]:
        with _as_unreadable(file.path.name):
            yield from sheet.batches(plan)

    return replace(sheet, batches=batches)


def open_pasted(text: str, request: Request) -> Sheet:
    content = text.encode(errors="replace")
    request = replace(request, read=request.read.model_copy(update={"encoding": "utf-8"}))
    with _as_unreadable("text"):
        return _open_text(lambda: io.BytesIO(content), request, len(content))


def _open(file: Version, request: Request) -> Sheet:
    magic, name = file.read_bytes(16), clip(file.path.name)
    if not magic:
        raise PcaError("unreadable_table", f"'{name}' is empty. Check the export that made it.")
    if magic.startswith(PARQUET) and not magic[4:8].isalnum() and magic[4:5] not in b",;\t ":
        return open_parquet(file)
    if magic.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
        return open_arrow(file, is_stream=magic[0] == 0xFF)
    if magic.startswith(b"\x93NUMPY"):
        return open_npy(file)
    if magic.startswith(b"\x89HDF"):
        return open_h5ad(file)
    if magic.startswith(b"\xd0\xcf\x11\xe0"):
        return open_workbook(file, request)
    if magic.startswith(b"PK\x03\x04"):
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            members = archive.namelist()
        if all(member.endswith(".npy") for member in members):
            return open_npz(file, request)
        if any(member.startswith("xl/") or member == "content.xml" for member in members):
            return open_workbook(file, request)
        raise PcaError(
            "unreadable_table", f"'{name}' is a zip archive of {quoted(members, 3)}. Unpack the table first."
        )
    if decompress := next((opener for signature, opener in _COMPRESSED.items() if re.match(signature, magic)), None):
        return _open_text(partial(_decompressed, file, decompress), request, None)
    return _open_text(file.open, request, file.size)


@contextmanager
def _decompressed(file: Version, decompress: Callable[[IO[bytes]], Any]) -> Iterator[IO[bytes]]:
    with file.open() as packed, decompress(packed) as stream:
        yield stream


def _open_text(open_stream: OpenStream, request: Request, size: int | None) -> Sheet:
    with open_stream() as stream:
        # Without its byte-order mark and NULs, the start of UTF-16 text reads as ASCII too.
        start = stream.read(256).lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"")
    if start.lower().startswith(b"%%matrixmarket"):
        return open_matrix_market(open_stream)
    return (
        open_json(open_stream, request)
        if _JSON.match(JSON_WRAPPING.sub(b"", start))
        else open_delimited(open_stream, request, size)
    )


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
