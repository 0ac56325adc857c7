"""The model file: a zip of JSON and .npy members, each under the zip's checksum. Nothing is pickled."""

import errno
import io
import json
import logging
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from pca_core.errors import OverBudgetError, PcaError
from pca_core.runtime.supervision import CancelledError, claim
from pca_server.files.npy import read_array
from pca_server.store.conversion import from_stored, to_stored
from pca_server.store.migrations import migrate
from pca_server.store.record import Record
from pca_server.store.schema import FORMAT, Heading, Model

# What an intact file shows of a release that knows more fields, steps or choices than this one.
_SIGNS_OF_A_NEWER_RELEASE = {"extra_forbidden", "unexpected_keyword_argument", "literal_error", "union_tag_invalid"}


def write_record(record: Record, path: Path) -> None:
    stored, arrays = to_stored(record)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("heading.json", json.dumps({**record.heading.model_dump(), "format": FORMAT}))
        archive.writestr("model.json", json.dumps(stored.model_dump()))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=array.nbytes > 2**30) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_heading(path: Path) -> Heading:
    with _opened(path) as archive:
        return _heading(archive, path)


def read_folders(path: Path) -> tuple[str, ...] | None:
    """Every format keeps this field, so that a newer model is still confined. None if it is damaged."""
    try:
        with _opened(path) as archive:
            return tuple(map(str, json.loads(archive.read("heading.json"))["folders"]))
    except PcaError:
        return None


def read_record(path: Path) -> Record:
    with _opened(path) as archive:
        heading = _heading(archive, path)
        size = sum(member.file_size for member in archive.infolist())
        claim(2 * size, "Opening this model", "Refit with fewer components")
        arrays = {
            name.removesuffix(".npy"): read_array(io.BytesIO(archive.read(name)))
            for name in archive.namelist()
            if name.endswith(".npy")
        }
        document, arrays = migrate(heading.format, json.loads(archive.read("model.json")), arrays)
        return from_stored(heading, Model.model_validate(document), arrays)


def _heading(archive: zipfile.ZipFile, path: Path) -> Heading:
    stored = json.loads(archive.read("heading.json"))
    if stored["format"] > FORMAT:
        raise _NewerFormatError
    return Heading.model_validate({**stored, "model_id": path.stem})


class _NewerFormatError(Exception):
    pass


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (MemoryError, SystemError, OverBudgetError, CancelledError):
        raise
    except Exception as error:
        # A damaged offset gives EINVAL. Any other refusal, such as for too many open files, says nothing of the file.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        problems = {problem["type"] for problem in error.errors()} if isinstance(error, ValidationError) else set()
        if isinstance(error, _NewerFormatError) or problems & _SIGNS_OF_A_NEWER_RELEASE:
            cause = f"Model {path.stem} was made by a newer pca-mcp. Its file is sound: upgrade pca-mcp to open it."
        else:
            cause = f"The file of model {path.stem} is damaged. Remove it with pca_delete, and fit the table again."
            logging.getLogger(__name__).warning("Model %s cannot be read: %r", path.stem, error)
        raise PcaError("model_corrupt", cause) from error
