"""Parquet and Arrow files.

PyArrow reads a page or a record batch at a time, and survives damaged Arrow files. Polars is far
the faster on wide Parquet and is loaded already, but can only be given a file whole: it would map it.
"""

import importlib.util
import itertools
from collections.abc import Callable, Iterator
from typing import IO, Any

import polars as pl

from pca_core.errors import PcaError
from pca_core.phrases import byte_size
from pca_core.runtime.supervision import checkpoint, claim, memory_limit, reserve
from pca_server import limits
from pca_server.files.versions import Version
from pca_server.tables.read.arrow_schema import declared_roles, frame_of, needs_mending
from pca_server.tables.read.frames import sheet_of_frames, slices_of
from pca_server.tables.sheet import Sheet

# The share of the budget that a file's own bytes may take, beside the rows parsed from them.
_WHOLE_FILE_SHARE = 1 / 8
# Streaming Parquet holds a page and a decoder for each column. A smaller file gains nothing by it.
_STREAMED_COLUMN_BYTES = 2**18
_READ_BUFFER_BYTES = 2**16
# Its bytes, and the numbers and texts taken from them.
_COPIES = 3


def open_parquet(file: Version) -> Sheet:
    if not _has_pyarrow():
        return _open_whole(file, pl.scan_parquet, "parquet")
    from pyarrow import parquet

    with file.open() as stream:
        schema = parquet.read_schema(stream)
    to_frame = frame_of if (is_awkward := needs_mending(schema)) else pl.DataFrame

    def frames(height: int) -> Iterator[pl.DataFrame]:
        with file.open() as stream:
            reader, done = parquet.ParquetFile(stream, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False), 0
            for batch in reader.iter_batches(height):
                checkpoint("reading", done / reader.metadata.num_rows)
                done += len(batch)
                yield to_frame(batch)

    is_small = file.size <= max(_WHOLE_FILE_SHARE * memory_limit(), _STREAMED_COLUMN_BYTES * len(schema))
    if is_small and not is_awkward:
        reserve(_COPIES * file.size)
        return sheet_of_frames(slices_of(pl.scan_parquet(file.read_bytes())), "parquet", declared_roles(schema))
    return sheet_of_frames(frames, "parquet", declared_roles(schema))


def open_arrow(file: Version, is_stream: bool) -> Sheet:
    def record_batches(skip: int) -> Iterator[Any]:
        from pyarrow import ipc

        with file.open() as stream:
            guarded = _GuardedStream(stream)
            if is_stream:
                batches: Iterator[Any] = itertools.islice(ipc.open_stream(guarded), skip, None)
            else:
                reader = ipc.open_file(guarded)
                batches = map(reader.get_batch, range(skip, reader.num_record_batches))
            for batch in batches:
                checkpoint("reading", stream.tell() / file.size)
                # Polars trusts the offsets, and would read outside the buffers.
                batch.validate(full=True)
                yield batch

    def frames(height: int) -> Iterator[pl.DataFrame]:
        """The first record batch is kept, since the head is looked at more than once."""
        for frame in itertools.chain([first_frame], map(to_frame, record_batches(skip=1))):
            yield from frame.iter_slices(height)

    if not _has_pyarrow():
        return _open_whole(file, (lambda data: pl.read_ipc_stream(data).lazy()) if is_stream else pl.scan_ipc, "arrow")
    if (first := next(record_batches(skip=0), None)) is None:
        raise PcaError("too_few_rows", "The Arrow file has no rows. Check the export that made it.")
    to_frame = frame_of if needs_mending(first.schema) else pl.DataFrame
    first_frame = to_frame(first)
    return sheet_of_frames(frames, "arrow", declared_roles(first.schema))


class _GuardedStream:
    """A record batch is asked for in one read, whatever its size."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def read(self, size: int) -> bytes:
        if size > (most := max(memory_limit(), limits.RECORD_BATCH_BYTES)):
            raise PcaError(
                "too_large",
                f"The Arrow file has a record batch of {byte_size(size)}, which can only be read whole; the limit is "
                f"{byte_size(most)}. Save it as Parquet or in smaller batches.",
            )
        reserve(_COPIES * size)
        return self._stream.read(size)


def _has_pyarrow() -> bool:
    """It has no wheel for Windows on ARM."""
    return importlib.util.find_spec("pyarrow") is not None


def _open_whole(file: Version, scan: Callable[[bytes], pl.LazyFrame], format_name: str) -> Sheet:
    claim(_COPIES * file.size, "Without pyarrow, reading this file", "Save it as CSV, which is read in pieces")
    return sheet_of_frames(slices_of(scan(file.read_bytes())), format_name)
