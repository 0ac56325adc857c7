"""From a tool's arguments to a Table: the one way in for files, pasted text and inline numbers."""

import os
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from pca_core.errors import OverBudgetError, PcaError
from pca_core.phrases import clip
from pca_core.runtime.supervision import reserve
from pca_schemas.table import Reading, ShapedTableArguments, TableArguments
from pca_server import limits
from pca_server.files.fingerprints import Fingerprint
from pca_server.files.folders import Folders
from pca_server.files.sources import SAS_CATALOG, cell_bundle, partition_keys, source_parts
from pca_server.files.versions import Version, changed_meanwhile, identify
from pca_server.supervision import current_call
from pca_server.tables.cache import TableCache
from pca_server.tables.detect.signatures import PARQUET
from pca_server.tables.origin import Origin
from pca_server.tables.plan import Differencing, Page, Pivot, ReadingPlan, Shaping
from pca_server.tables.read.matrices import sheet_in_memory
from pca_server.tables.read.opening import open_bundle, open_file, open_pasted, open_with_catalog
from pca_server.tables.read.reading import Source, read_table
from pca_server.tables.shape.coding import with_numbers
from pca_server.tables.shape.condition import Condition
from pca_server.tables.shape.differencing import as_planned
from pca_server.tables.shape.shaping import as_in_the_file, shaped, with_chosen_rows
from pca_server.tables.sheet import Request, Sheet, reading_bytes
from pca_server.tables.table import Runner, Table, run_here


@dataclass(frozen=True)
class Loader:
    folders: Folders
    cache: TableCache
    cluster: Runner | None = None

    def locate(self, arguments: TableArguments) -> Origin:
        origin = Origin(arguments.read or Reading(), _shaping(arguments))
        if isinstance(arguments, ShapedTableArguments) and arguments.annotations is not None:
            origin = replace(origin, annotations=self._locate_annotations(arguments.annotations, origin.read))
        if arguments.path is not None:
            return self._at(origin, arguments.path)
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
        """A stored model's table. Its paths are judged again, by this server's folders."""
        annotations = origin.annotations and self._unchanged(origin.annotations)
        return self.load(replace(self._unchanged(origin), annotations=annotations))

    def load(self, origin: Origin, expected: Sequence[str] = (), worded: Collection[str] = ()) -> Table:
        """For a model's new rows, `expected` are its columns, and `worded` those that it read by `read.levels`."""
        shaping = origin.shaping
        if shaping.differencing:
            return self._load_changes(origin, shaping.differencing)
        in_header = () if shaping.transpose or shaping.pivot else expected
        coded = frozenset(coding.column for coding in shaping.codings if expected)
        request = Request(origin.read, frozenset(in_header), frozenset(worded), coded)
        key = origin.path, origin.text, origin.read.model_dump_json(), request.expected, request.worded, request.coded
        uncoded, annotations = replace(shaping, codings=()), origin.annotations

        def in_the_file() -> Table:
            known = origin.plan and ReadingPlan(origin.plan.file)
            return self._cached(
                key, replace(origin, plan=known, annotations=None), lambda: self._read(origin, request, bool(expected))
            )

        def shape() -> Table:
            sheet = self._load_annotations(annotations, origin.plan) if annotations else None
            return shaped(in_the_file(), shaping, sheet, bool(origin.read.keep_totals), expected, origin.plan)

        def as_meant() -> Table:
            if replace(uncoded, label_column=None) == Shaping() and not annotations:
                return in_the_file()
            return self._cached((key, uncoded, tuple(expected), annotations and annotations.read.sheet), origin, shape)

        def code() -> Table:
            return with_numbers(as_meant(), shaping.codings, origin.read.missing_values or ())

        table = (
            self._cached((key, shaping, tuple(expected), annotations and annotations.read.sheet), origin, code)
            if shaping.codings
            else as_meant()
        )
        reserve(table.working_bytes)
        return table

    def _load_changes(self, origin: Origin, differencing: Differencing) -> Table:
        shaping = origin.shaping

        def make() -> Table:
            levels = self.load(origin.before_differencing())
            return with_chosen_rows(as_planned(levels, differencing), shaping, origin.plan, levels)

        sheet = origin.annotations and origin.annotations.read.sheet
        table = self._cached((origin.path, origin.text, origin.read.model_dump_json(), shaping, sheet), origin, make)
        reserve(table.working_bytes)
        return table

    def _cached(self, key: Hashable, origin: Origin, make: Callable[[], Table]) -> Table:
        """A table that was read by guessing serves a stored plan too, if the guesses came out the same."""
        if origin.data is not None:
            return make()
        versions = (*origin.versions, *(origin.annotations.versions if origin.annotations else ()))
        key, content = (
            (key, origin.annotations and origin.annotations.path),
            tuple((each.path, each.digest) for each in versions),
        )
        if origin.plan is None:
            return self.cache.get(key, content, make)
        guessed = self.cache.peek(key, content)
        return (
            guessed
            if guessed and guessed.plan == origin.plan
            else self.cache.get((key, repr(origin.plan)), content, make)
        )

    def _at(self, origin: Origin, given: str) -> Origin:
        versions, path = self._identify(given), str(self.folders.absolute(given))
        return replace(origin, path=path, files=tuple(map(Fingerprint.of, versions)), versions=versions)

    def _locate_annotations(self, given: str, read: Reading) -> Origin:
        """book.xlsx#Samples names a sheet, unless a file is called that."""
        path, mark, sheet = given.rpartition("#")
        names_a_sheet = bool(mark) and not os.path.lexists(self.folders.absolute(given))
        own = Reading(sheet=sheet if names_a_sheet else None, missing_values=read.missing_values, keep_totals=True)
        return self._at(Origin(own), path if names_a_sheet else given)

    def _load_annotations(self, origin: Origin, known: ReadingPlan | None) -> Table:
        try:
            return self.load(replace(origin, plan=ReadingPlan(known.join.file) if known and known.join else None))
        except OverBudgetError:
            raise
        except PcaError as error:
            advice = "`read` is for the main table only. To name a sheet, end the path with #name."
            raise PcaError(
                error.code, f"In annotations: {error.message} {advice if 'read.' in error.message else ''}".strip()
            ) from None

    def _unchanged(self, origin: Origin) -> Origin:
        if origin.path is None:
            return origin
        try:
            versions = self._identify(origin.path)
        except PcaError as error:
            if error.code == "path_not_allowed":
                raise
            raise source_changed(origin.path, "is gone or no longer readable") from None
        pairs = zip(origin.files, versions, strict=False)
        if len(versions) != len(origin.files) or not all(file.matches(version) for file, version in pairs):
            raise source_changed(origin.path, "has changed since the model was fitted")
        return replace(origin, versions=versions)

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
        if self.cluster is None or len(parts) < 2:
            return run_here
        with parts[0].open("rb") as first:
            return self.cluster if first.read(len(PARQUET)) == PARQUET else run_here

    def _read(self, origin: Origin, request: Request, is_new: bool) -> Table:
        known, runner = origin.plan.file if origin.plan else None, self._runner([each.path for each in origin.versions])
        # Memory is reserved before any is used: calls that each took a little at a time would all get through.
        reserve(reading_bytes(sum(version.size for version in origin.versions)))
        table = read_table(_sources(origin), request, run_here if origin.shaping.transpose else runner, known)
        if origin.text is not None:
            limits.check_inline_cells(table.n_rows * len(table.numeric))
        return as_in_the_file(table, request, is_new, known)


def _shaping(arguments: TableArguments) -> Shaping:
    if arguments.where is not None:
        # A slip in it is reported before any file is read.
        Condition.parse(arguments.where)
    pivot = Pivot(**dict(arguments.pivot)) if arguments.pivot else None
    shaping = Shaping(arguments.where, pivot, arguments.transpose)
    if not isinstance(arguments, ShapedTableArguments):
        return shaping
    return replace(
        shaping, rows=arguments.rows, exclude_rows=arguments.exclude_rows, label_column=arguments.label_column
    )


def _sources(origin: Origin) -> list[Source]:
    if origin.text is not None:
        return [Source("text", partial(open_pasted, origin.text))]
    if origin.path is None:
        return [Source("data", lambda _: _open_inline(origin))]
    by_path = {version.path: version for version in origin.versions}
    if bundle := cell_bundle(list(by_path)):
        return [Source(bundle[0].name, partial(open_bundle, [by_path[path] for path in bundle]))]
    if len(by_path) == 2 and origin.versions[1].path.suffix == SAS_CATALOG:
        data, catalog = origin.versions
        return [Source(data.path.name, partial(open_with_catalog, data, catalog))]
    return [
        Source(path.name, partial(open_file, version), partition_keys(path, Path(origin.path)))
        for path, version in by_path.items()
    ]


def source_changed(path: str, what: str) -> PcaError:
    return PcaError(
        "source_changed",
        f"'{clip(path, 200)}' {what}, and this needs its rows. Fit it again with pca_fit. The model can still "
        "transform new rows.",
    )


def _open_inline(origin: Origin) -> Sheet:
    labels = None if origin.row_names is None else {"row_name": pl.Series(origin.row_names, dtype=pl.String)}
    assert origin.data is not None
    if not len(origin.data):
        raise PcaError("too_few_rows", "data has no rows. Give a list of rows, each a list of numbers.")
    return sheet_in_memory(origin.data, Page("data"), origin.column_names, labels)
