"""Where a result may be written: never over a file that someone else made, and never into a source."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pca_core.errors import PcaError
from pca_core.phrases import clip, listing
from pca_server.files.atomic import atomic_file
from pca_server.files.folders import Folders
from pca_server.files.sources import would_read
from pca_server.supervision import current_call
from pca_server.workspace import Workspace


@dataclass(frozen=True)
class Destination:
    path: Path
    suffix: str
    overwrite: bool
    workspace: Workspace
    # The path of the new rows that this call reads, which no stored model knows of.
    own_source: str | None

    @contextmanager
    def writing(self) -> Iterator[Path]:
        spent: list[Path] = []

        def may_replace(finished: Path) -> bool:
            # A long write leaves time for anything to change.
            current_call.get().confirm_sources()
            receipt = self.permit()
            issued = self.workspace.store.receipts.issue(self.path, finished)
            if receipt and receipt != issued:
                spent.append(receipt)
            return receipt is not None

        try:
            with atomic_file(self.path, may_replace) as temporary:
                yield temporary
        except FileExistsError:
            raise _refusal(self.path, "appeared while the result was being made") from None
        for receipt in spent:
            receipt.unlink(missing_ok=True)

    def permit(self) -> Path | None:
        """Raises unless the path may be written. Returns the receipt of the file there, if there is one."""
        exists = os.path.lexists(self.path)
        if reader := self._reader():
            role = "is" if exists else "would become"
            raise _refusal(self.path, f"{role} a part of the source of {reader}, and sources are never written to")
        if not exists:
            return None
        if (receipt := self.workspace.store.receipts.find(self.path)) is None:
            raise _refusal(
                self.path,
                "already exists, and overwrite replaces only a file that pca-mcp wrote and nobody has changed",
            )
        if not self.overwrite:
            raise _refusal(self.path, "already exists. pca-mcp wrote it, so overwrite=true would replace it")
        return receipt

    def _reader(self) -> str | None:
        """Who reads the path. Models of other folders count too, but are not named."""
        store, allowed = self.workspace.store, self.workspace.folders.allowed
        if self.own_source and would_read(self.workspace.folders, self.own_source, self.path):
            return "this call"
        readers = {
            source: each for each in store.every_heading()[0] for source in (each.source, each.annotations) if source
        }
        for source, heading in readers.items():
            folders = Folders((*allowed, *map(Path, heading.folders)))
            # A source that can no longer be listed cannot be read either.
            with suppress(OSError):
                if Path(source).is_absolute() and would_read(folders, source, self.path):
                    return f"model {heading.model_id}" if store.sees(heading.folders) else "a stored model"
        return None


def find_destination(
    workspace: Workspace, given: str | None, overwrite: bool, suffixes: Sequence[str], own_source: str | None = None
) -> Destination | None:
    """This is settled before the work starts, and again before the file takes its place."""
    if given is None:
        return None
    named = workspace.folders.absolute(given)
    path, suffix = workspace.folders.confine(named, given), named.suffix.lower()
    if suffix not in suffixes or path.suffix.lower() != suffix:
        raise PcaError("invalid_argument", f"output_path '{clip(given)}' must end in one of {listing(suffixes)}.")
    if not path.parent.is_dir():
        raise PcaError("file_not_found", f"The folder of '{clip(given, 200)}' does not exist. Choose one that does.")
    destination = Destination(path, suffix, overwrite, workspace, own_source)
    destination.permit()
    return destination


def _refusal(path: Path, cause: str) -> PcaError:
    return PcaError("file_exists", f"'{clip(path.name)}' {cause}. Choose another output_path.")
