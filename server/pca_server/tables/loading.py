"""From a tool's arguments to a Table: the one way in for files, pasted text and inline numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_schemas.table import Reading, TableArguments
from pca_server import limits
from pca_server.files.fingerprint import Fingerprint, fingerprint
from pca_server.files.folders import Folders
from pca_server.tables.cache import TableCache
from pca_server.tables.formats.detection import PARQUET, open_file, open_pasted
from pca_server.tables.formats.matrices import sheet_in_memory
from pca_server.tables.reading import Source, read_table
from pca_server.tables.reshaping import transposed, without_totals
from pca_server.tables.sheet import Request, Sheet
from pca_server.tables.table import Runner, Table, run_here


@dataclass(frozen=True)
class Origin:
    """Where a table came from: enough to read it again, and to know whether it has changed."""

    read: Reading
    transpose: bool = False
    path: str | None = None
    files: tuple[Fingerprint, ...] = ()
    text: str | None = None
    data: Array | None = None
    column_names: Sequence[str] | None = None
    row_names: Sequence[str] | None = None

    @property
    def description(self) -> str:
        return self.path or ("pasted text" if self.text is not None else "inline data")


@dataclass(frozen=True)
class Loader:
    folders: Folders
    cache: TableCache
    cluster: Runner | None = None

    def locate(self, arguments: TableArguments) -> Origin:
        origin = Origin(arguments.read or Reading(), arguments.transpose)
        if arguments.path is not None:
            files = tuple(map(fingerprint, self.folders.parts(arguments.path)))
            return replace(origin, path=str(self.folders.absolute(arguments.path)), files=files)
        if arguments.text is not None:
            text = arguments.text
            limits.check_inline_cells(
                max(map(text.count, ",;\t|")) + text.count("\n") if len(text) > limits.INLINE_CELLS else 0
            )
            return replace(origin, text=text)
        assert arguments.data is not None
        data = np.array(arguments.data, np.float64).reshape(
            len(arguments.data), -1 if arguments.data and arguments.data[0] else 0
        )
        return replace(origin, data=data, column_names=arguments.column_names, row_names=arguments.row_names)

    def reload(self, origin: Origin) -> Table:
        """A stored model's table. Its path is judged again, by this server's folders."""
        if origin.path is not None:
            try:
                files = tuple(map(fingerprint, self.folders.parts(origin.path)))
            except PcaError as error:
                if error.code == "path_not_allowed":
                    raise
                raise source_changed(origin.path, "is gone or no longer readable") from None
            if len(files) != len(origin.files) or not all(map(Fingerprint.same_content, files, origin.files)):
                raise source_changed(origin.path, "has changed since the model was fitted")
            origin = replace(origin, files=files)
        return self.load(origin)

    def load(self, origin: Origin, expected: Sequence[str] = ()) -> Table:
        request = Request(origin.read, frozenset(() if origin.transpose else expected))
        if origin.data is not None:
            return _shaped(read_table([Source("data", partial(_open_inline, origin))], request), origin, request)
        # A fingerprint samples a large file. The time of its last change of status catches the rest.
        version = origin.files, tuple(Path(file.path).stat().st_ctime_ns for file in origin.files)
        key = origin.path, origin.text, origin.read.model_dump_json(), origin.transpose, request.expected
        return self.cache.get(key, version, partial(self._read, origin, request))

    def _read(self, origin: Origin, request: Request) -> Table:
        if origin.text is not None:
            table = read_table([Source("text", partial(open_pasted, origin.text, request))], request)
            limits.check_inline_cells(table.n_rows * len(table.numeric))
            return _shaped(table, origin, request)
        sources = [Source(Path(file.path).name, partial(_open_unchanged, file, request)) for file in origin.files]
        remote = self.cluster if len(sources) > 1 and not origin.transpose and _is_parquet(origin.files[0]) else None
        table = read_table(sources, request, remote or run_here)
        for file in origin.files:
            _require_unchanged(file)
        return _shaped(table, origin, request)


def source_changed(path: str, what: str) -> PcaError:
    return PcaError(
        "source_changed",
        f"'{clip(path, 200)}' {what}, and this needs its rows. Fit it again with pca_fit. The model can still "
        "transform new rows.",
    )


def _shaped(table: Table, origin: Origin, request: Request) -> Table:
    table = table if table.is_matrix else without_totals(table)
    return transposed(table, request) if origin.transpose else table


def _open_inline(origin: Origin) -> Sheet:
    labels = None if origin.row_names is None else {"row_name": pl.Series(origin.row_names, dtype=pl.String)}
    assert origin.data is not None
    if not len(origin.data):
        raise PcaError("too_few_rows", "data has no rows. Give a list of rows, each a list of numbers.")
    return sheet_in_memory(origin.data, {"format": "data"}, origin.column_names, labels)


def _open_unchanged(file: Fingerprint, request: Request) -> Sheet:
    _require_unchanged(file)
    return open_file(Path(file.path), request)


def _require_unchanged(file: Fingerprint) -> None:
    if not fingerprint(Path(file.path)).same_content(file):
        raise source_changed(file.path, "changed while it was being read")


def _is_parquet(file: Fingerprint) -> bool:
    with Path(file.path).open("rb") as stream:
        return stream.read(4) == PARQUET
