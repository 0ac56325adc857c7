"""What a stored model remembers of a file, to know it again."""

import hashlib
from dataclasses import dataclass

from pca_server.files.versions import Version

_SAMPLED_BLOCK_BYTES, _SAMPLED_BLOCKS = 2**14, 64


@dataclass(frozen=True)
class Fingerprint:
    path: str
    size: int
    digest: str

    @staticmethod
    def of(version: Version) -> "Fingerprint":
        return Fingerprint(str(version.path), version.size, version.digest)

    def matches(self, version: Version) -> bool:
        return (self.size, self.digest) == (version.size, version.digest)


@dataclass(frozen=True)
class SampledFingerprint(Fingerprint):
    """As model format 1 stored it: a SHA-256 of 64 blocks. Where those are not all, the time must agree too."""

    modified_ns: int

    def matches(self, version: Version) -> bool:
        if version.size != self.size:
            return False
        digest = hashlib.sha256()
        with version.open() as file:
            if self.size <= _SAMPLED_BLOCK_BYTES * _SAMPLED_BLOCKS:
                digest.update(file.read())
            elif version.stamp.modified_ns != self.modified_ns:
                return False
            else:
                for block in range(_SAMPLED_BLOCKS):
                    file.seek((self.size - _SAMPLED_BLOCK_BYTES) * block // (_SAMPLED_BLOCKS - 1))
                    digest.update(file.read(_SAMPLED_BLOCK_BYTES))
        return digest.hexdigest() == self.digest
