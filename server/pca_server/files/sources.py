"""Which files a path, a folder or a glob stands for. Reading and the protection of sources both ask here."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import unquote

from pca_core.errors import PcaError
from pca_core.phrases import clip, listing
from pca_core.runtime.supervision import checkpoint
from pca_server.files.folders import CHAT_UPLOAD, Folders, same_place

MOST_PARTS = 10_000
_WILDCARD = re.compile(r"[*?\[]")
_NOT_A_PART = re.compile(r"^([._]|~\$|readme|licen[cs]e|thumbs\.db|desktop\.ini)|\.(md|crc|log)$", re.IGNORECASE)
_CELL_BUNDLE = [re.compile(rf"({name})(\.gz)?$") for name in (r"\.mtx", r"(features|genes)\.tsv", r"barcodes\.tsv")]
SAS_CATALOG = ".sas7bcat"
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def source_parts(folders: Folders, given: str) -> list[Path]:
    """The regular files, resolved and in natural order."""
    base, pattern = _split(folders.absolute(given))
    base = folders.confine(base, given)
    if ".." in pattern:
        raise PcaError("path_not_allowed", "A glob may not hold '..' after a wildcard. Name the folder directly.")
    as_listed: dict[Path, Path] = {}
    for candidate in _Search(folders).candidates(base, pattern):
        resolved = folders.confine(candidate, given)
        if os.path.exists(resolved) and not resolved.is_dir():  # noqa: PTH110 - it takes any failure for a no
            as_listed.setdefault(resolved, candidate)
        if len(as_listed) > MOST_PARTS:
            raise PcaError("too_large", f"There are more than {MOST_PARTS:,} parts. Join them into fewer files.")
    found = sorted(as_listed, key=lambda part: _natural_order(as_listed[part]))
    if not found:
        raise PcaError(
            "file_not_found",
            f"No file matches '{clip(given, 200)}'. Relative paths start from {folders.allowed[0]}. {CHAT_UPLOAD}",
        )
    if bundle := cell_bundle(found):
        found = bundle
    elif len(found) == 1:
        found += _sas_catalog(folders, found[0])
    elif not pattern and len(kinds := sorted({part.suffix.lower() for part in found})) > 1:
        raise PcaError(
            "ambiguous_table",
            f"The folder holds files of several kinds ({listing(kinds)}). Name one file, or a glob "
            f"such as '{clip(given.rstrip('/'))}/*{clip(kinds[-1])}'.",
        )
    for part in found:
        if not stat.S_ISREG(part.stat().st_mode):
            raise PcaError(
                "unreadable_table",
                f"'{clip(part.name)}' is a pipe, a device or a socket. Save the table as a regular file.",
            )
    return found


def cell_bundle(parts: Sequence[Path]) -> list[Path] | None:
    """The matrix, features and barcodes of one 10x run, which are one table. Other files beside them are no part."""
    found = [[part for part in parts if member.search(part.name)] for member in _CELL_BUNDLE]
    return [own[0] for own in found] if all(len(own) == 1 for own in found) else None


def _sas_catalog(folders: Folders, data: Path) -> list[Path]:
    """SAS keeps a table's value labels in another file: of the same name, or named formats."""
    if data.suffix.lower() != ".sas7bdat":
        return []
    beside = (Path(os.path.realpath(data.with_name(f"{stem}{SAS_CATALOG}"))) for stem in (data.stem, "formats"))
    return [path for path in beside if folders.holding(path) and path.suffix == SAS_CATALOG and path.is_file()][:1]


def partition_keys(part: Path, source: Path) -> tuple[tuple[str, str | None], ...]:
    """From the folders named key=value between a folder or glob and one of its parts."""
    base = Path(os.path.realpath(_split(source)[0]))
    folders = part.relative_to(base).parts[:-1] if part.is_relative_to(base) else ()
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder[1:])
    return tuple((key, None if value in ("", _NO_PARTITION) else value) for key, value in pairs)


def would_read(folders: Folders, source: str, target: Path) -> bool:
    """Whether a file at the resolved `target` is a part of an absolute source, or would be once written."""
    base, pattern = _split(Path(source))
    candidates = _Search(folders, target).candidates(Path(os.path.realpath(base)), pattern)
    return any(same_place(Path(os.path.realpath(candidate)), target) for candidate in candidates)


def _split(path: Path) -> tuple[Path, Sequence[str]]:
    """The plain start of a path, and its steps from the first wildcard on. A name that exists is plain."""
    for place, step in enumerate(path.parts):
        if _WILDCARD.search(step) and not os.path.lexists(Path(*path.parts[: place + 1])):
            return Path(*path.parts[:place]), path.parts[place:]
    return path, ()


@dataclass(frozen=True)
class _Search:
    folders: Folders
    # A file to list as if it had been written already.
    planned: Path | None = None

    def candidates(self, base: Path, pattern: Sequence[str]) -> Iterator[Path]:
        if pattern:
            return self._matches(base, pattern)
        return self._folder_parts(base) if os.path.isdir(base) else iter([base])  # noqa: PTH112

    def _entries(self, folder: Path) -> list[Path]:
        """A folder that a link leads to is listed only if it is allowed."""
        checkpoint("listing files")
        resolved = Path(os.path.realpath(folder))
        if self.folders.holding(resolved) is None or not folder.is_dir():
            return []
        entries = list(folder.iterdir())
        if self.planned and same_place(resolved, self.planned.parent):
            entries.append(self.planned)
        return entries

    def _matches(self, folder: Path, pattern: Sequence[str]) -> Iterator[Path]:
        step, rest = pattern[0], pattern[1:]
        if step == "**":
            yield from self._matches(folder, rest or ["*"])
        for entry in self._entries(folder):
            if entry.name.startswith(".") and not step.startswith("."):
                continue
            if step == "**":
                yield from () if entry.is_symlink() else self._matches(entry, pattern)
            elif fnmatch(entry.name, step):
                yield from self._matches(entry, rest) if rest else [entry]

    def _folder_parts(self, folder: Path) -> Iterator[Path]:
        for entry in self._entries(folder):
            if "=" in entry.name and entry.is_dir() and not entry.is_symlink():
                # Spark and Hive keep their parts in folders named key=value.
                yield from self._folder_parts(entry)
            elif not _NOT_A_PART.search(entry.name):
                yield entry


def _natural_order(path: Path) -> list[str]:
    """part2 comes before part10."""
    return [piece.zfill(30) if piece.isdigit() else piece for piece in re.split(r"(\d+)", str(path))]
