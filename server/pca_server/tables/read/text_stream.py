"""A text file as pieces of UTF-8 that end where a line does."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import IO

import numpy as np

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.phrases import byte_size, clip
from pca_core.runtime.supervision import checkpoint, claim
from pca_server import limits
from pca_server.tables.detect.encoding import find_encoding
from pca_server.tables.plan import Page
from pca_server.tables.sheet import Request

OpenStream = Callable[[], AbstractContextManager[IO[bytes]]]

# Python's objects take this many times the JSON that they came from.
JSON_EXPANSION = 8
_CACHED_BYTES = 2**19
# A block is read on to the end of its line, if that is this near. Cutting it back there would copy it twice more.
_NEAR_LINE_END_BYTES = 2**16


def text_pieces(
    stream: IO[bytes],
    size: int,
    request: Request,
    page: Page,
    total: int | None = None,
    json: bool = False,
) -> Iterator[tuple[bytes, bool]]:
    """Each piece, and whether it is the last. Line ends are \\n or \\r\\n. JSON escapes its own."""
    rest, done, ready = bytearray(), 0, None
    for block in _utf8_blocks(stream, size, request.known.encoding if request.known else request.read.encoding, page):
        done += len(block)
        checkpoint("reading", min(done / total, 1) if total else None)
        if b"\0" in block:
            raise PcaError(
                "unreadable_table",
                "The file holds NUL bytes: it is binary data, not a table in a known format. Save it as CSV, Parquet "
                "or .xlsx. "
                "If it is UTF-16 text without a byte-order mark, pass read.encoding='utf-16-le'.",
            )
        line_end = block.find(b"\n") + 1 or block.find(b"\r") + 1
        if len(rest) + (line_end or len(block)) > limits.LINE_BYTES:
            _refuse_long_line(len(rest), json)
        if not line_end:
            rest += block
            continue
        block = b"".join([rest, block]) if rest else block
        if b"\r" in block and b"\r" in block[: 2**16].replace(b"\r\n", b"")[:-1]:
            block = block[:-1].replace(b"\r\n", b"\n").replace(b"\r", b"\n") + block[-1:]
        end = block.rfind(b"\n") + 1 if json else _last_line_end(block)
        rest = bytearray(block[end:])
        if end:
            if ready is not None:
                yield ready, False
            ready = block[:end]
    yield (ready or b"") + bytes(rest), True


def count_byte(text: bytes | memoryview, byte: bytes) -> int:
    """Several times as fast as `bytes.count`, and other threads can run meanwhile."""
    return sum(int(np.count_nonzero(found)) for _, found in _matches(text, byte))


def line_starts(text: bytes) -> Array:
    """With one more, where a further line would start."""
    return np.concatenate([[0], *(np.flatnonzero(found) + (start + 1) for start, found in _matches(text, b"\n"))])


def _matches(text: bytes | memoryview, byte: bytes) -> Iterator[tuple[int, Array]]:
    """Where each stretch that fits a core's cache starts, and which of its bytes are this one."""
    codes = np.frombuffer(text, np.uint8)
    for start in range(0, len(codes), _CACHED_BYTES):
        yield start, codes[start : start + _CACHED_BYTES] == ord(byte)


def _refuse_long_line(length: int, json: bool) -> None:
    """A whole JSON document is often one line, so only the memory budget bounds that."""
    if json:
        claim(JSON_EXPANSION * length, "Reading this JSON", "Save it as JSON Lines or Parquet")
    else:
        raise PcaError(
            "too_large",
            f"A line is longer than {byte_size(limits.LINE_BYTES)}. Save so wide a table as Parquet or .npy.",
        )


def _last_line_end(block: bytes) -> int:
    """Not inside quotes, where a label may hold a line break. A quote that never closes is ignored."""
    last = end = block.rfind(b"\n") + 1
    if b'"' in block:
        quotes = count_byte(memoryview(block)[:end], b'"')
        for _ in range(200):
            if quotes % 2 == 0 or not end:
                return end if end or len(block) < 2**20 else last
            previous = block.rfind(b"\n", 0, end - 1) + 1
            quotes, end = quotes - block.count(b'"', previous, end), previous
    return last


def _utf8_blocks(stream: IO[bytes], size: int, encoding: str | None, page: Page) -> Iterator[bytes]:
    decoder, first = None, True
    page.encoding = page.encoding or encoding or "utf-8"
    try:
        while block := stream.read(size) + stream.readline(min(size, _NEAR_LINE_END_BYTES)):
            # ASCII is the same in every candidate, so the question waits for the first byte that is not.
            if decoder is None and (encoding not in (None, "utf-8") or not block.isascii()):
                page.encoding = codecs.lookup(encoding or find_encoding(block)).name
                "".encode(page.encoding)
                decoder = codecs.getincrementaldecoder(page.encoding)()
            if decoder is not None:
                block = decoder.decode(block).encode()
            yield block.removeprefix(codecs.BOM_UTF8) if first else block
            first = False
        if decoder is not None:
            decoder.decode(b"", final=True)
    except LookupError:
        raise PcaError(
            "invalid_argument",
            f"read.encoding '{clip(encoding or '')}' is unknown. Use a name such as 'utf-8' or 'cp1252'.",
        ) from None
    except UnicodeError:
        raise PcaError(
            "unreadable_table",
            "The file is binary, cut short, or text in an encoding other than "
            f"{encoding or 'UTF-8, UTF-16 and Windows-1252'}. Pass read.encoding, such as 'gbk' (Chinese), "
            "'shift_jis' (Japanese), 'cp949' (Korean), 'cp1251' (Cyrillic) or 'cp1252', or save it as UTF-8 CSV.",
        ) from None
