"""Writes that leave either the whole file or nothing."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pca_core.runtime.supervision import checkpoint
from pca_server.files.partial import partial_folder


@contextmanager
def atomic_file(target: Path, may_replace: Callable[[Path], bool], mode: int = 0o666) -> Iterator[Path]:
    """Yields an empty file to fill, in a folder that may hold scratch files too. It then takes the target's place.

    `may_replace` is asked at the last moment, with the finished file. Raises FileExistsError.
    """
    with partial_folder(target.parent) as folder:
        temporary = folder / "file"
        if target.exists():
            # A private file stays private.
            mode = target.stat().st_mode & 0o666 | 0o600
        os.close(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))
        yield temporary
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())
        checkpoint("saving")
        if may_replace(temporary):
            temporary.replace(target)
        else:
            _place_new(temporary, target)


def _place_new(temporary: Path, target: Path) -> None:
    """A hard link fails if the target has appeared meanwhile, where a rename would replace it."""
    try:
        target.hardlink_to(temporary)
    except OSError:
        # FAT and some network drives have no hard links.
        if os.path.lexists(target):
            raise FileExistsError(target) from None
        temporary.replace(target)
