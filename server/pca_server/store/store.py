"""The folder of models. Each is one immutable file that appears atomically, so servers need no lock."""

import contextlib
import functools
import re
import secrets
import time
from pathlib import Path

from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_server.files.atomic import TEMPORARY_PREFIX, atomic_file
from pca_server.files.folders import Folders
from pca_server.store.model_file import read_folders, read_heading, read_record, write_record
from pca_server.store.record import Heading, Record

_MODEL_ID = re.compile(r"pca_[0-9a-f]{12}")
_SUFFIX = ".pca"
_ABANDONED_SECONDS = 3600


def new_model_id() -> str:
    return f"pca_{secrets.token_hex(6)}"


class Store:
    def __init__(self, folder: Path, folders: Folders) -> None:
        self.folder, self._folders = folder.expanduser().resolve(), folders
        self._swept = False

    def save(self, record: Record) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._sweep()
        with atomic_file(self._path(record.heading.model_id), overwrite=False, mode=0o600) as temporary:
            write_record(record, temporary)

    def load(self, model_id: str) -> Record:
        try:
            return read_record(self._visible_path(model_id))
        except FileNotFoundError:
            raise _not_found(model_id) from None

    def delete(self, model_ids: list[str]) -> None:
        for path in [self._visible_path(model_id) for model_id in model_ids]:
            path.unlink(missing_ok=True)

    def headings(self) -> tuple[list[Heading], dict[str, str]]:
        """The visible models, newest first; and those that cannot be read, with the reason."""
        found, unreadable = list[Heading](), dict[str, str]()
        for path in self.folder.glob(f"pca_*{_SUFFIX}"):
            try:
                if _MODEL_ID.fullmatch(path.stem) and path.is_file() and not path.is_symlink():
                    status = path.stat()
                    heading = _cached_heading(path, status.st_mtime_ns, status.st_size)
                    found += [heading] if self._sees(heading.folders) else []
            except FileNotFoundError:
                continue
            except PcaError as error:
                with contextlib.suppress(FileNotFoundError):
                    unreadable |= {path.stem: str(error)} if self._sees(read_folders(path)) else {}
        return sorted(found, key=lambda heading: (heading.created, heading.model_id), reverse=True), unreadable

    def _path(self, model_id: str) -> Path:
        return self.folder / f"{model_id}{_SUFFIX}"

    def _visible_path(self, model_id: str) -> Path:
        with contextlib.suppress(FileNotFoundError):
            path = self._path(model_id) if _MODEL_ID.fullmatch(model_id) else None
            if path and path.is_file() and not path.is_symlink() and self._sees(read_folders(path)):
                return path
        raise _not_found(model_id)

    def _sees(self, made_under: tuple[str, ...] | None) -> bool:
        """A file too damaged to say where it was made shows nothing but its id, and can be deleted."""
        if made_under is None or not (made_under or self._folders.allowed):
            return True
        return any(self._folders.holding(Path(folder)) for folder in made_under)

    def _sweep(self) -> None:
        """A killed server leaves its partial file behind."""
        if not self._swept:
            self._swept = True
            for partial in self.folder.glob(f"{TEMPORARY_PREFIX}*"):
                with contextlib.suppress(OSError):
                    if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                        partial.unlink()


@functools.lru_cache(maxsize=10_000)
def _cached_heading(path: Path, modified_ns: int, size: int) -> Heading:
    return read_heading(path)


def _not_found(model_id: str) -> PcaError:
    return PcaError(
        "model_not_found",
        f"There is no model '{clip(model_id)}' for this server's folders. pca_models lists the ids; pca_fit makes one.",
    )
