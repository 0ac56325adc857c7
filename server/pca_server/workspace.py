"""Everything that a tool may use, made once from the operator's settings and passed in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pca_server.files.folders import Folders
from pca_server.store.store import Store
from pca_server.supervision import MemoryBudget
from pca_server.tables.cache import TableCache
from pca_server.tables.cluster import Cluster
from pca_server.tables.loading import Loader

_LARGEST_CACHE = 2**31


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
