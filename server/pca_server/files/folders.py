"""Confinement: every path that a caller names is judged here, after resolving links."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pca_core.errors import PcaError
from pca_core.phrases import clip

CHAT_UPLOAD = (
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
        holders = [folder for folder in self.allowed if _holds(folder, path)]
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

    def _refusal(self, given: str) -> PcaError:
        return PcaError(
            "path_not_allowed",
            f"'{clip(given, 200)}' leads outside the allowed folders ({', '.join(map(str, self.allowed[:5]))}). Use a "
            f"path inside them, or start the server with --allow DIR. {CHAT_UPLOAD}",
        )


def _holds(folder: Path, path: Path) -> bool:
    start = Path(*path.parts[: len(folder.parts)])
    return str(start).casefold() == str(folder).casefold() and same_place(start, folder)


def _is_too_wide(folder: Path) -> bool:
    """Nobody means to open their whole home folder or disk by starting a program there."""
    return folder == folder.parent or _holds(folder, Path.home().resolve())


def same_place(first: Path, second: Path) -> bool:
    """Of resolved paths. One file can have several: a hard link, or another letter case on macOS."""
    if first == second:
        return True
    try:
        return first.samefile(second)
    except OSError:
        return False
