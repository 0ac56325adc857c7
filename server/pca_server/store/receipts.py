"""Which files this program wrote, so that it replaces no others.

A receipt is an empty file whose name holds hashes of a path and of the content written there. It
names nothing, and servers that share a store need no lock.
"""

import hashlib
import os
import unicodedata
from pathlib import Path

from pca_server.files.versions import identify


class Receipts:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def issue(self, target: Path, content: Path) -> Path:
        """For the file at `content`, which is about to take the target's place."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        receipt = self._receipt(target, content)
        receipt.touch(mode=0o600)
        return receipt

    def find(self, target: Path) -> Path | None:
        """The receipt for the target as it is now. Its size alone rules most strangers out unread."""
        if not target.is_file() or not any(self._folder.glob(f"{_path_key(target)}-{target.stat().st_size}-*")):
            return None
        receipt = self._receipt(target, target)
        return receipt if receipt.exists() else None

    def _receipt(self, target: Path, content: Path) -> Path:
        version = identify(content)
        return self._folder / f"{_path_key(target)}-{version.size}-{version.digest}"


def _path_key(path: Path) -> str:
    """The same for all the spellings that macOS takes for one name."""
    return hashlib.sha256(os.fsencode(unicodedata.normalize("NFC", str(path)).casefold())).hexdigest()[:32]
