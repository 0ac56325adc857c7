"""Writes that leave either the whole file or nothing."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pca_core.runtime.supervision import checkpoint

TEMPORARY_PREFIX = ".pca-partial-"


@contextmanager
def atomic_file(target: Path, overwrite: bool, mode: int = 0o666) -> Iterator[Path]:
    """Yields an empty file to fill, which then takes the target's place. Raises FileExistsError."""
    temporary = target.with_name(f"{TEMPORARY_PREFIX}{secrets.token_hex(8)}")
    if overwrite and target.exists():
        # A private file stays private.
        mode = target.stat().st_mode & 0o666 | 0o600
    os.close(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))
    try:
        yield temporary
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())
        checkpoint("saving")
        if overwrite:
            temporary.replace(target)
        else:
            _place_new(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def _place_new(temporary: Path, target: Path) -> None:
    """A hard link fails if the target has appeared meanwhile, where a rename would replace it."""
    try:
        target.hardlink_to(temporary)
    except OSError:
        # FAT and some network drives have no hard links.
        if os.path.lexists(target):
            raise FileExistsError(target) from None
        temporary.replace(target)
