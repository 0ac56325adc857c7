"""Everything that a tool may use, made once from the operator's settings and passed in."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pca_core.errors import PcaError
from pca_core.phrases import clip, listing
from pca_server.files.atomic import atomic_file
from pca_server.files.folders import Folders, would_read
from pca_server.store.store import Store
from pca_server.supervision import MemoryBudget
from pca_server.tables.cache import TableCache
from pca_server.tables.cluster import Cluster
from pca_server.tables.loading import Loader, Origin

_LARGEST_CACHE = 2**31


@dataclass(frozen=True)
class Destination:
    path: Path
    suffix: str
    overwrite: bool

    @contextmanager
    def writing(self) -> Iterator[Path]:
        try:
            with atomic_file(self.path, self.overwrite) as temporary:
                yield temporary
        except FileExistsError:
            raise _exists(self.path) from None


@dataclass(frozen=True)
class Workspace:
    folders: Folders
    store: Store
    loader: Loader
    budget: MemoryBudget

    @classmethod
    def open(cls, allow: Sequence[Path], store: Path, memory: int, cluster: str | None = None) -> "Workspace":
        folders, cache = Folders.from_settings(allow), TableCache(min(memory * 3 // 4, _LARGEST_CACHE))
        loader = Loader(folders, cache, Cluster(cluster) if cluster else None)
        return cls(folders, Store(store, folders), loader, MemoryBudget(memory, cache.shrink))

    def with_roots(self, roots: Sequence[Path]) -> "Workspace":
        """The same cache and budget, reaching a host's folders too."""
        if not roots:
            return self
        folders = self.folders.with_roots(roots)
        return Workspace(folders, Store(self.store.folder, folders), replace(self.loader, folders=folders), self.budget)

    def destination(
        self, given: str | None, overwrite: bool, suffixes: Sequence[str], sources: Sequence[Origin]
    ) -> Destination | None:
        """Where a result may be written. This is settled before the work starts."""
        if given is None:
            return None
        named = self.folders.absolute(given)
        path, suffix = self.folders.confine(named, given), named.suffix.lower()
        if suffix not in suffixes or path.suffix.lower() != suffix:
            raise PcaError("invalid_argument", f"output_path '{clip(given)}' must end in one of {listing(suffixes)}.")
        if not path.parent.is_dir():
            raise PcaError(
                "file_not_found", f"The folder of '{clip(given, 200)}' does not exist. Choose one that does."
            )
        exists = os.path.lexists(path)
        patterns = [origin.path for origin in sources if origin.path]
        if exists and overwrite:
            patterns += [heading.source for heading in self.store.headings()[0] if Path(heading.source).is_absolute()]
        files = [Path(file.path) for origin in sources for file in origin.files]
        if any(would_read(pattern, path) for pattern in set(patterns)) or (
            exists and any(file.exists() and file.samefile(path) for file in files if path.exists())
        ):
            raise PcaError(
                "file_exists" if exists else "invalid_argument",
                f"'{clip(given, 200)}' {'is' if exists else 'would become a part of'} the source of this call or of "
                "a stored "
                "model, and sources are never written to. Choose another output_path.",
            )
        if exists and not (overwrite and path.is_file()):
            raise _exists(path)
        return Destination(path, suffix, overwrite)


def _exists(path: Path) -> PcaError:
    return PcaError(
        "file_exists",
        f"'{clip(path.name)}' already exists. Choose another output_path, or pass overwrite=true for a file.",
    )
