"""One version of a file, known by its content.

Every block is hashed when the file is first seen, and again whenever it is read. So no parser is
ever handed bytes of two versions. Nothing is memory-mapped: a mapped file that shrinks kills the process.
"""

import functools
import io
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_core.runtime.supervision import checkpoint

# Checking a read of a few bytes costs one block, which stays in a core's cache.
_BLOCK_BYTES = 2**16
_HASH_BYTES = 8
# Below this, hashing again takes about a millisecond, so no time stamp need be trusted.
_WORTH_REMEMBERING_BYTES = 2**25
# Clocks of file systems tick as slowly as every 2 s, so a younger stamp may hide a second write.
_SETTLED_SECONDS = 3
# A program that saves a file empties it first. It gets this long to start writing.
_EMPTY_WAIT_SECONDS = 0.3


class Stamp(NamedTuple):
    inode: int
    size: int
    modified_ns: int
    # No program can set this one back. On Windows it is only the time of creation.
    changed_ns: int

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        status = path.stat()
        return cls(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    @property
    def vouches_for_content(self) -> bool:
        return sys.platform != "win32" and time.time() - self.changed_ns / 1e9 > _SETTLED_SECONDS


@dataclass(frozen=True)
class Version:
    path: Path
    stamp: Stamp
    size: int
    block_hashes: bytes

    @property
    def digest(self) -> str:
        return xxhash.xxh3_128_hexdigest(self.block_hashes)

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        """A stream of this version's bytes. Reading any others raises `source_changed`."""
        try:
            file = self.path.open("rb", buffering=0)
        except FileNotFoundError:
            raise changed_meanwhile(self.path) from None
        checked = _CheckedReader(self, file)
        try:
            with file:
                yield io.BufferedReader(checked, _BLOCK_BYTES)
        finally:
            # A native parser may have wrapped the error in its own, or swallowed it.
            if checked.met_other_bytes:
                _remembered.cache_clear()
                raise changed_meanwhile(self.path)

    def read_bytes(self, count: int | None = None) -> bytes:
        with self.open() as file:
            return file.read(self.size if count is None else count)

    def is_current(self) -> bool:
        try:
            untouched = Stamp.of(self.path) == self.stamp and sys.platform != "win32"
            return untouched or identify(self.path).block_hashes == self.block_hashes
        except FileNotFoundError:
            return False


def identify(path: Path) -> Version:
    if not (stamp := Stamp.of(path)).size and not stamp.vouches_for_content:
        time.sleep(_EMPTY_WAIT_SECONDS)
        stamp = Stamp.of(path)
    if stamp.size >= _WORTH_REMEMBERING_BYTES and stamp.vouches_for_content:
        return _remembered(path, stamp)
    return _hashed(path, stamp)


def changed_meanwhile(path: Path | str) -> PcaError:
    return PcaError(
        "source_changed",
        f"'{clip(str(path), 200)}' changed while it was being read, and nothing was stored or written. Try again "
        "once it has been saved.",
    )


def _hashed(path: Path, stamp: Stamp) -> Version:
    hashes, size, block = [], 0, bytearray(_BLOCK_BYTES)
    with path.open("rb") as file:
        # A file that grows is followed no further than its stamp, which then no longer holds.
        while size < stamp.size and (count := file.readinto(memoryview(block)[: stamp.size - size])):
            if size % _WORTH_REMEMBERING_BYTES == 0:
                checkpoint("identifying the file", size / stamp.size)
            hashes.append(xxhash.xxh3_64_digest(memoryview(block)[:count]))
            size += count
    return Version(path, stamp, size, b"".join(hashes))


_remembered = functools.lru_cache(maxsize=1024)(_hashed)


class _CheckedReader(io.RawIOBase):
    def __init__(self, version: Version, file: io.FileIO) -> None:
        self._version, self._file, self._position = version, file, 0
        self.met_other_bytes = False

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._version.size}[whence]
        if position < 0:
            raise OSError("seek before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        start = self._position
        wanted = memoryview(buffer).cast("B")[: max(self._version.size - start, 0)]
        if wanted:
            self._fill(wanted, start)
            self._check(wanted, start)
        self._position += len(wanted)
        return len(wanted)

    def _fill(self, buffer: memoryview, start: int) -> memoryview:
        rest = buffer
        self._file.seek(start)
        while rest:
            if not (count := self._file.readinto(rest)):
                self._refuse()
            rest = rest[count:]
        return buffer

    def _check(self, content: memoryview, start: int) -> None:
        """A block that was read in part is hashed together with the rest of it."""
        stop = start + len(content)
        for first in range(start - start % _BLOCK_BYTES, stop, _BLOCK_BYTES):
            last = min(first + _BLOCK_BYTES, self._version.size)
            digest = xxhash.xxh3_64()
            if first < start:
                digest.update(self._fill(memoryview(bytearray(start - first)), first))
            digest.update(content[max(first - start, 0) : last - start])
            if last > stop:
                digest.update(self._fill(memoryview(bytearray(last - stop)), stop))
            place = first // _BLOCK_BYTES * _HASH_BYTES
            if digest.digest() != self._version.block_hashes[place : place + _HASH_BYTES]:
                self._refuse()

    def _refuse(self) -> None:
        self.met_other_bytes = True
        raise changed_meanwhile(self._version.path)
