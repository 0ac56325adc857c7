"""The hidden folders that hold unfinished writes. None outlives its writer for long.

A writer removes its own, also when the process is told to end. After a kill, the lock inside is
free, and the next write beside it removes it.
"""

import secrets
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from pca_core.runtime.supervision import CancelledError

_PREFIX = ".pca-partial-"
_NAME_BYTES = 8
_LOCK, _NO_LOCK = "lock", "unlocked"
# With neither of those, a partial write is just being made, or was left by a version that had no locks.
_UNLOCKED_SECONDS = 60
# Where the file system has no locks, only a long silence shows that the writer is gone.
_IDLE_SECONDS = 3600

# Re-entrant, because a signal can interrupt the thread that holds it.
_guard = threading.RLock()
_open: dict[Path, IO[bytes]] = {}
_ending = threading.Event()


@contextmanager
def partial_folder(parent: Path) -> Iterator[Path]:
    _sweep(parent)
    folder = parent / f"{_PREFIX}{secrets.token_hex(_NAME_BYTES)}"
    try:
        with _guard:
            if _ending.is_set():
                raise CancelledError
            folder.mkdir()
            _open[folder] = _new_lock(folder)
        yield folder
    finally:
        _remove(folder)


def abandon_writes() -> None:
    """For a process that is about to end while other threads may be writing."""
    with _guard:
        _ending.set()
        for folder in list(_open):
            _remove(folder)


def _remove(folder: Path) -> None:
    with _guard:
        if lock := _open.get(folder):
            lock.close()
        # A thread that is still writing can add a file between the listing and the removal.
        for _ in range(3):
            shutil.rmtree(folder, ignore_errors=True)
        _open.pop(folder, None)


def _sweep(parent: Path) -> None:
    for path in parent.glob(_PREFIX + "[0-9a-f]" * (2 * _NAME_BYTES)):
        with suppress(OSError):
            if not path.is_symlink() and _is_abandoned(path):
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def _is_abandoned(path: Path) -> bool:
    if (path / _LOCK).is_file():
        return _is_free(path / _LOCK)
    if (path / _NO_LOCK).exists():
        # Its writer may have finished since, and left nothing to list.
        now = time.time()
        return now - max((file.stat().st_mtime for file in path.rglob("*")), default=now) > _IDLE_SECONDS
    return time.time() - path.stat().st_mtime > _UNLOCKED_SECONDS


if sys.platform == "win32":

    def _new_lock(folder: Path) -> IO[bytes]:
        return (folder / _LOCK).open("xb")

    def _is_free(lock: Path) -> bool:
        """Windows refuses to delete a file that is open."""
        with suppress(PermissionError):
            lock.unlink()
        return not lock.exists()

else:
    import fcntl

    def _new_lock(folder: Path) -> IO[bytes]:
        """It gets its name only once it is held. Where the file system has no locks, it never does."""
        lock = (folder / _NO_LOCK).open("xb")
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            (folder / _NO_LOCK).rename(folder / _LOCK)
        return lock

    def _is_free(lock: Path) -> bool:
        with lock.open("r+b") as file, suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        return False
