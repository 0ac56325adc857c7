"""The folder of models. Each is one immutable file that appears atomically, so servers need no lock."""

import contextlib
import functools
import json
import re
import secrets
from dataclasses import replace
from pathlib import Path

from pca_core.errors import PcaError
from pca_core.inference.verdict import Verdict
from pca_core.phrases import clip
from pca_server.files.atomic import atomic_file
from pca_server.files.folders import Folders
from pca_server.store.conversion import loaded_verdict, stored_verdict
from pca_server.store.model_file import read_folders, read_heading, read_record, write_record
from pca_server.store.receipts import Receipts
from pca_server.store.record import Record
from pca_server.store.schema import AxisVerdict, Heading

_MODEL_ID = re.compile(r"pca_[0-9a-f]{12}")
_SUFFIX = ".pca"


def new_model_id() -> str:
    return f"pca_{secrets.token_hex(6)}"


class Store:
    """With `folders`, it shows only the models made under them. With None, it shows all."""

    def __init__(self, folder: Path, folders: Folders | None) -> None:
        self.folder, self._folders = folder.expanduser().resolve(), folders
        self.receipts = Receipts(self.folder / "written")

    def save(self, record: Record) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic_file(self._path(record.heading.model_id), lambda _: False, mode=0o600) as temporary:
            write_record(record, temporary)

    def load(self, model_id: str) -> Record:
        try:
            record = read_record(self._visible_path(model_id))
        except FileNotFoundError:
            raise _not_found(model_id) from None
        if record.verdict is None:
            with contextlib.suppress(OSError, ValueError):
                stored = json.loads(self._verdict_path(model_id).read_bytes())
                return replace(record, verdict=loaded_verdict(map(AxisVerdict.model_validate, stored)))
        return record

    def add_verdict(self, model_id: str, verdict: Verdict) -> None:
        """For a model from format 1. It goes beside the file, which an older server may still be using."""
        # Failing to keep it only means that it is made again.
        with contextlib.suppress(OSError), atomic_file(self._verdict_path(model_id), lambda _: False, 0o600) as file:
            file.write_text(json.dumps([axis.model_dump() for axis in stored_verdict(verdict)]))

    def delete(self, model_ids: list[str]) -> None:
        for path in [self._visible_path(model_id) for model_id in model_ids]:
            path.unlink(missing_ok=True)
            self._verdict_path(path.stem).unlink(missing_ok=True)

    def headings(self) -> tuple[list[Heading], dict[str, str]]:
        """The visible models, newest first; and those that cannot be read, with the reason."""
        found, unreadable = self.every_heading()
        visible = [heading for heading in found if self.sees(heading.folders)]
        visible.sort(key=lambda heading: (heading.created, heading.model_id), reverse=True)
        return visible, {model_id: reason for model_id, reason in unreadable.items() if self._is_visible(model_id)}

    def every_heading(self) -> tuple[list[Heading], dict[str, str]]:
        found, unreadable = list[Heading](), dict[str, str]()
        for path in self.folder.glob(f"pca_*{_SUFFIX}"):
            try:
                if self._is_model(path.stem):
                    status = path.stat()
                    found.append(_cached_heading(path, status.st_mtime_ns, status.st_size))
            except (FileNotFoundError, PermissionError):
                # Just deleted, or another user's.
                continue
            except PcaError as error:
                unreadable[path.stem] = str(error)
        return found, unreadable

    def sees(self, made_under: tuple[str, ...] | None) -> bool:
        """A file too damaged to say where it was made shows nothing but its id, and can be deleted."""
        if self._folders is None or made_under is None or not (made_under or self._folders.allowed):
            return True
        return any(self._folders.holding(Path(folder)) for folder in made_under)

    def _path(self, model_id: str) -> Path:
        return self.folder / f"{model_id}{_SUFFIX}"

    def _verdict_path(self, model_id: str) -> Path:
        return self.folder / f"{model_id}.verdict.json"

    def _is_model(self, model_id: str) -> bool:
        path = self._path(model_id)
        return bool(_MODEL_ID.fullmatch(model_id)) and path.is_file() and not path.is_symlink()

    def _is_visible(self, model_id: str) -> bool:
        try:
            return self._is_model(model_id) and self.sees(read_folders(self._path(model_id)))
        except FileNotFoundError:
            return False

    def _visible_path(self, model_id: str) -> Path:
        if not self._is_visible(model_id):
            raise _not_found(model_id)
        return self._path(model_id)


@functools.lru_cache(maxsize=10_000)
def _cached_heading(path: Path, modified_ns: int, size: int) -> Heading:
    return read_heading(path)


def _not_found(model_id: str) -> PcaError:
    return PcaError(
        "model_not_found",
        f"There is no model '{clip(model_id)}' for this server's folders. pca_models lists the ids; pca_fit makes one.",
    )
