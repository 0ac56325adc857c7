"""Whether a file is still the one that was fitted, without reading a large one twice."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

_BLOCK, _BLOCKS = 2**14, 64


@dataclass(frozen=True)
class Fingerprint:
    path: str
    size: int
    modified_ns: int
    digest: str

    def same_content(self, other: "Fingerprint") -> bool:
        """A file small enough to be hashed whole may be touched or restored without counting as changed."""
        hashed_whole = self.size <= _BLOCK * _BLOCKS
        same_time = hashed_whole or self.modified_ns == other.modified_ns
        return same_time and (self.path, self.size, self.digest) == (other.path, other.size, other.digest)


def fingerprint(path: Path) -> Fingerprint:
    status, digest = path.stat(), hashlib.sha256()
    with path.open("rb") as file:
        if status.st_size <= _BLOCK * _BLOCKS:
            digest.update(file.read(status.st_size))
        else:
            for block in range(_BLOCKS):
                file.seek((status.st_size - _BLOCK) * block // (_BLOCKS - 1))
                digest.update(file.read(_BLOCK))
    return Fingerprint(str(path), status.st_size, status.st_mtime_ns, digest.hexdigest())
