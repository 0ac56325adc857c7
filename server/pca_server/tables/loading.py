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
from pca_core.runtime.supervision import reserve
from pca_schemas.table import Reading, TableArguments
from pca_server import limits
from pca_server.files.fingerprints import Fingerprint
from pca_server.files.folders import Folders
from pca_server.files.sources import source_parts
from pca_server.files.versions import Version, changed_meanwhile, identify
from pca_server.supervision import current_call
from pca_server.tables.cache import TableCache
from pca_server.tables.formats.detection import PARQUET, open_file, open_pasted
from pca_server.tables.formats.matrices import sheet_in_memory
from pca_server.tables.reading import Source, read_table
from pca_server.tables.reshaping import transposed
from pca_server.tables.sheet import Request, Sheet, reading_bytes
from pca_server.tables.table import Runner, Table, run_here
from pca_server.tables.totals import without_totals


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
    # The files as this call found them. Not stored.
    versions: tuple[Version, ...] = ()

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
            versions = self._identify(arguments.path)
            path = str(self.folders.absolute(arguments.path))
            return replace(origin, path=path, files=tuple(map(Fingerprint.of, versions)), versions=versions)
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
                versions = self._identify(origin.path)
            except PcaError as error:
                if error.code == "path_not_allowed":
                    raise
                raise source_changed(origin.path, "is gone or no longer readable") from None
            pairs = zip(origin.files, versions, strict=False)
            if len(versions) != len(origin.files) or not all(file.matches(version) for file, version in pairs):
                raise source_changed(origin.path, "has changed since the model was fitted")
            origin = replace(origin, versions=versions)
        return self.load(origin)

    def load(self, origin: Origin, expected: Sequence[str] = ()) -> Table:
        request = Request(origin.read, frozenset(() if origin.transpose else expected))
        if origin.data is not None:
            return _shaped(read_table([Source("data", partial(_open_inline, origin))], request), origin, request)
        content = tuple((version.path, version.digest) for version in origin.versions)
        key = origin.path, origin.text, origin.read.model_dump_json(), origin.transpose, request.expected
        table = self.cache.get(key, content, partial(self._read, origin, request))
        reserve(table.working_bytes)
        return table

    def _identify(self, given: str) -> tuple[Version, ...]:
        """The files as they are now. The call will store and write nothing once they differ."""
        parts = source_parts(self.folders, given)
        try:
            versions = tuple(self._runner(parts)(identify, parts))
        except FileNotFoundError:
            raise changed_meanwhile(given) from None

        def confirm() -> None:
            try:
                same_parts = source_parts(self.folders, given) == parts
            except PcaError:
                same_parts = False
            if not (same_parts and all(version.is_current() for version in versions)):
                raise changed_meanwhile(given)

        current_call.get().depends_on(confirm)
        return versions

    def _runner(self, parts: Sequence[Path]) -> Runner:
        if self.cluster is None or len(parts) == 1:
            return run_here
        with parts[0].open("rb") as first:
            return self.cluster if first.read(len(PARQUET)) == PARQUET else run_here

    def _read(self, origin: Origin, request: Request) -> Table:
        if origin.text is not None:
            table = read_table([Source("text", partial(open_pasted, origin.text, request))], request)
            limits.check_inline_cells(table.n_rows * len(table.numeric))
            return _shaped(table, origin, request)
        versions = origin.versions
        # Memory is reserved before any is used: calls that each took a little at a time would all get through.
        reserve(reading_bytes(sum(version.size for version in versions)))
        sources = [Source(version.path.name, partial(open_file, version, request)) for version in versions]
        runner = run_here if origin.transpose else self._runner([version.path for version in versions])
        return _shaped(read_table(sources, request, runner), origin, request)


def source_changed(path: str, what: str) -> PcaError:
    return PcaError(
        "source_changed",
        f"'{clip(path, 200)}' {what}, and this needs its rows. Fit it again with pca_fit. The model can still "
        "transform new rows.",
    )


def _shaped(table: Table, origin: Origin, request: Request) -> Table:
    drops_totals = not origin.read.keep_totals
    if drops_totals and not table.is_matrix:
        table = without_totals(table)
    if origin.transpose:
        table = transposed(table, request)
        # A column of totals is a row now.
        table = without_totals(table) if drops_totals else table
    return table


def _open_inline(origin: Origin) -> Sheet:
    labels = None if origin.row_names is None else {"row_name": pl.Series(origin.row_names, dtype=pl.String)}
    assert origin.data is not None
    if not len(origin.data):
        raise PcaError("too_few_rows", "data has no rows. Give a list of rows, each a list of numbers.")
    return sheet_in_memory(origin.data, {"format": "data"}, origin.column_names, labels)
