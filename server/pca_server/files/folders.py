"""Confinement: every path that a caller names is judged here, after resolving links."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from pca_core.errors import PcaError
from pca_core.phrases import clip, listing
from pca_core.runtime.supervision import checkpoint

MOST_PARTS = 10_000
_WILDCARD = re.compile(r"[*?\[]")
_NOT_A_PART = re.compile(r"^([._]|~\$|readme|licen[cs]e|thumbs\.db|desktop\.ini)|\.(md|crc|log)$", re.IGNORECASE)
_CHAT_UPLOAD = (
    "A file uploaded to a chat is in the chat's own sandbox, which this server cannot read: pass its content "
    "as `text`, or give its real path on this computer."
)


@dataclass(frozen=True)
class Folders:
    """Resolved folders. Relative paths start from the first."""

    allowed: tuple[Path, ...]

    @classmethod
    def from_settings(cls, given: Sequence[Path]) -> "Folders":
        if given:
            return cls(tuple(folder.expanduser().resolve() for folder in given))
        default = Path(os.environ.get("CLAUDE_PROJECT_DIR") or Path.cwd()).resolve()
        return cls(() if _is_too_wide(default) else (default,))

    def with_roots(self, roots: Sequence[Path]) -> "Folders":
        """A host's roots come last, so that they change the meaning of no relative path."""
        resolved = [Path(os.path.realpath(root)) for root in roots if os.path.isdir(root)]  # noqa: PTH112
        added = [root for root in resolved if not _is_too_wide(root)]
        return Folders(tuple(dict.fromkeys([*self.allowed, *added])))

    def holding(self, path: Path) -> Path | None:
        """The innermost allowed folder that holds a resolved path."""
        holders = [folder for folder in self.allowed if path.is_relative_to(folder)]
        return max(holders, key=lambda folder: len(folder.parts), default=None)

    def absolute(self, given: str) -> Path:
        """The path made absolute, with its links still in it."""
        if re.match(r"[a-zA-Z][\w+.-]+://", given):
            raise PcaError(
                "path_not_allowed", "URLs are not read. Save the file in an allowed folder and give its path."
            )
        if not self.allowed:
            raise PcaError(
                "path_not_allowed",
                "No folder is allowed, so only inline `data` and `text` work. To use files, start the server "
                "with --allow DIR.",
            )
        if re.search("[\0\ud800-\udfff]", given) or not given.strip() or len(given) > 4096:
            raise PcaError("invalid_argument", "The path is empty, too long or not valid text. Give a file's path.")
        path = Path.home() / given[2:] if given[:2] in ("~/", "~\\") else Path(given)
        # Merely resolving a Windows network path would contact its host.
        if path.drive.startswith("\\\\") and all(path.drive != folder.drive for folder in self.allowed):
            raise self._refusal(given)
        if not path.is_absolute():
            return next(
                (folder / path for folder in self.allowed if os.path.lexists(folder / path)),
                self.allowed[0] / path,
            )
        return path

    def confine(self, path: Path, given: str) -> Path:
        resolved = Path(os.path.realpath(path))
        if self.holding(resolved) is None:
            raise self._refusal(given)
        return resolved

    def parts(self, given: str) -> list[Path]:
        """The regular files that a file name, folder or glob stands for, in natural order."""
        path = self.absolute(given)
        plain = next(
            (
                i
                for i, part in enumerate(path.parts)
                if _WILDCARD.search(part) and not os.path.lexists(Path(*path.parts[: i + 1]))
            ),
            None,
        )
        base = self.confine(Path(*path.parts[:plain]), given)
        if plain is not None:
            if ".." in path.parts[plain:]:
                raise PcaError(
                    "path_not_allowed", "A glob may not hold '..' after a wildcard. Name the folder directly."
                )
            found = self._collect(self._matches(base, path.parts[plain:]), given)
        elif os.path.isdir(base):  # noqa: PTH112 - unlike Path.is_dir, it takes any failure for a no
            found = self._collect(self._folder_parts(base), given)
            if len(kinds := sorted({part.suffix.lower() for part in found})) > 1:
                raise PcaError(
                    "ambiguous_table",
                    f"The folder holds files of several kinds ({listing(kinds)}). Name one file, or a glob "
                    f"such as '{clip(given.rstrip('/'))}/*{clip(kinds[-1])}'.",
                )
        else:
            found = [base] if os.path.exists(base) else []  # noqa: PTH110
        if not found:
            raise PcaError(
                "file_not_found",
                f"No file matches '{clip(given, 200)}'. Relative paths start from {self.allowed[0]}. {_CHAT_UPLOAD}",
            )
        for part in found:
            if not stat.S_ISREG(part.stat().st_mode):
                raise PcaError(
                    "unreadable_table",
                    f"'{clip(part.name)}' is a pipe, a device or a socket. Save the table as a regular file.",
                )
        return found

    def _collect(self, candidates: Iterator[Path], given: str) -> list[Path]:
        found: dict[Path, Path] = {}
        for candidate in candidates:
            resolved = self.confine(candidate, given)
            if resolved.exists() and not resolved.is_dir():
                found.setdefault(resolved, candidate)
            if len(found) > MOST_PARTS:
                raise PcaError("too_large", f"There are more than {MOST_PARTS:,} parts. Join them into fewer files.")
        return sorted(found, key=lambda part: _natural_order(found[part]))

    def _entries(self, folder: Path) -> list[Path]:
        """A folder that a link leads to is listed only if it is allowed."""
        checkpoint("listing files")
        inside = self.holding(Path(os.path.realpath(folder))) is not None
        return list(folder.iterdir()) if inside and folder.is_dir() else []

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

    def _refusal(self, given: str) -> PcaError:
        return PcaError(
            "path_not_allowed",
            f"'{clip(given, 200)}' leads outside the allowed folders ({', '.join(map(str, self.allowed[:5]))}). Use a "
            f"path inside them, or start the server with --allow DIR. {_CHAT_UPLOAD}",
        )


def _is_too_wide(folder: Path) -> bool:
    """Nobody means to open their whole home folder or disk by starting a program there."""
    return folder == folder.parent or Path.home().resolve().is_relative_to(folder)


def would_read(source: str, target: Path) -> bool:
    """Whether a file at `target` is, or would become, a part of an absolute file, folder or glob."""
    resolved = Path(os.path.realpath(source))
    if os.path.lexists(resolved):
        return resolved in (target, target.parent)
    below, recursive, rest = resolved.as_posix().partition("/**")
    return target.is_relative_to(below) and target.match(rest.lstrip("/") or "*") if recursive else target.match(below)


def _natural_order(path: Path) -> list[str]:
    """part2 comes before part10."""
    return [piece.zfill(30) if piece.isdigit() else piece for piece in re.split(r"(\d+)", str(path))]
