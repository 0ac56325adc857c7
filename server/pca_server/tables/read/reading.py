"""From sheets to a Table: one pass that parses, surveys and, while it fits, keeps the rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from pca_core.arrays import Array, pick
from pca_core.errors import PcaError
from pca_core.names import NumberedNames
from pca_core.phrases import clip, quoted
from pca_core.runtime.supervision import claim, memory_limit
from pca_server import limits
from pca_server.tables.cells.marks import MarkKind, kind_of, shown_mark
from pca_server.tables.cells.names import NameIndex, tidy, unique_names
from pca_server.tables.cells.numbers import Cell
from pca_server.tables.chunk import Chunk, Shelf, numbered
from pca_server.tables.detect.columns import ColumnJudge, gives_the_same
from pca_server.tables.plan import FilePlan, Page, ReadingPlan
from pca_server.tables.read.interpret import interpret
from pca_server.tables.remarks import Brackets, MarkedNumbers, Remark, Renamed
from pca_server.tables.shape.rebuilding import with_columns_beside
from pca_server.tables.sheet import ColumnPlan, Request, Sheet
from pca_server.tables.survey.summary import Survey, Surveyor
from pca_server.tables.table import Runner, Table, run_here
from pca_server.tables.tally import Tally

# One may turn text into numbers, whose decimal marks can then ask for another.
_MOST_REREADS = 2
_BYTES_A_COLUMN = 600


@dataclass(frozen=True)
class Source:
    """One file, or a pasted table. It can be sent to a worker and opened again."""

    name: str
    open: Callable[[Request], Sheet]
    # From the folders above it, as in year=2023/part-0.parquet.
    keys: tuple[tuple[str, str | None], ...] = ()


@dataclass(frozen=True)
class _Columns:
    """What all the parts must agree on."""

    names: Sequence[str]
    plan: ColumnPlan
    first_part: str


@dataclass(frozen=True)
class _Reading:
    survey: Survey | None
    tally: Tally
    pages: list[Page]
    # The row at which each part starts.
    starts: list[int]
    shelf: Shelf | None = None


def read_table(
    sources: Sequence[Source], request: Request, runner: Runner = run_here, known: FilePlan | None = None
) -> Table:
    pages: Sequence[Page | None] = known.pages if known else [None] * len(sources)
    parts = [(source, replace(request, known=page)) for source, page in zip(sources, pages, strict=True)]
    first = sources[0].open(parts[0][1])
    limits.check_columns(first.width)
    claim(_BYTES_A_COLUMN * first.width, f"A table of {first.width:,} columns")
    names = _names(first)
    if runner is run_here:
        parts[0] = replace(sources[0], open=lambda _: first), parts[0][1]
    if known:
        plan = ColumnPlan.of(known.spellings, first.width, request.read.missing_values or ())
        reading = _read_parts(parts, columns := _Columns(names, plan, sources[0].name), runner)
    else:
        reading, columns = _read_until_settled(parts, ColumnJudge(first, names, request), runner)
    if reading.survey is None:
        raise PcaError("too_few_rows", "The table has a header but no rows. Check the export that made it.")

    held, plan, tally = reading.shelf.held() if reading.shelf else None, columns.plan, reading.tally
    streams = [
        partial(_reread, source, replace(request, known=page), columns, start)
        for source, page, start in zip(sources, reading.pages, reading.starts, strict=True)
    ]
    decimal = "," if plan.decimal_comma.sum() > (~plan.is_text).sum() / 2 else "."
    table = Table(
        names=names,
        header=first.header,
        is_text=plan.is_text,
        survey=reading.survey,
        tally=tally,
        plan=ReadingPlan(FilePlan(tuple(reading.pages), plan.spellings)),
        parts=[] if held else streams,
        held=held,
        declared=first.declared,
        is_matrix=first.is_matrix,
        runner=runner,
        decimal=decimal if tally.counts[:, Cell.POINT :].any() or first.hand_made else None,
        remarks=(*first.remarks, *_remarks(first, columns, tally)),
    )
    return _with_partition_keys(_with_asides(table, first), sources, reading.starts)


def table_of(sheet: Sheet, request: Request) -> Table:
    """For a sheet that is in memory already."""
    return read_table([Source("table", lambda _: sheet)], request)


def _names(sheet: Sheet) -> Sequence[str]:
    return NumberedNames(sheet.width) if sheet.header is None else unique_names(sheet.header)


def _read_until_settled(
    parts: Sequence[tuple[Source, Request]], judge: ColumnJudge, runner: Runner
) -> tuple[_Reading, _Columns]:
    sheet, plan, head = judge.sheet, judge.opening_plan(), Tally.empty(judge.sheet.width)
    if not sheet.is_matrix:
        chunk, head = interpret(sheet.head, plan, sheet.hand_made)
        is_whole = np.zeros(sheet.width, bool)
        is_whole[~plan.is_text] = np.all(np.isnan(chunk.numbers) | (chunk.numbers == np.round(chunk.numbers)), axis=0)
        plan = judge.with_keys(judge.revised(plan, head, final=False), is_whole)
    rereads = 0
    while True:
        reading = _read_parts(parts, columns := _Columns(judge.names, plan, parts[0][0].name), runner)
        # Columns that Polars parsed by itself show their decimal mark only in the head.
        reading.tally.decimal_marks += head.decimal_marks
        plan = judge.revised(plan, reading.tally, final=True)
        if rereads == _MOST_REREADS or gives_the_same(columns.plan, plan, reading.tally):
            return reading, columns
        # The rows go first, or the table would be in memory twice.
        del reading
        rereads += 1


def _read_parts(parts: Sequence[tuple[Source, Request]], columns: _Columns, runner: Runner) -> _Reading:
    # The other half of the budget is for the work on the table. On a cluster, no rows come back.
    shelf = Shelf(memory_limit() // 2 if runner is run_here else -1)
    surveyor, tally, pages, starts = Surveyor(), Tally.empty(len(columns.names)), [], []
    for part in runner(lambda item: _read_part(*item[1], item[0], columns, shelf), list(enumerate(parts))):
        starts.append(tally.n_rows)
        tally.extend(part.tally)
        pages += part.pages
        if part.survey:
            surveyor.add(part.survey)
    return _Reading(surveyor.result(), tally, pages, starts, shelf)


def _read_part(source: Source, request: Request, number: int, columns: _Columns, shelf: Shelf) -> _Reading:
    sheet, surveyor, tally = source.open(request), Surveyor(number), Tally.empty(len(columns.names))
    for chunk, seen in _interpreted(sheet, source.name, columns):
        tally.extend(seen)
        if len(chunk):
            surveyor.add_chunk(chunk)
            shelf.keep(chunk)
    return _Reading(surveyor.result(), tally, [sheet.page], [0])


def _interpreted(sheet: Sheet, name: str, columns: _Columns) -> Iterator[tuple[Chunk, Tally]]:
    """Chunks in the first part's order of columns, whatever this part's order is."""
    places, plan = _places(sheet, name, columns), columns.plan
    for batch in sheet.batches(plan if places is None else plan.reordered(places)):
        if places is not None:
            batch = replace(
                batch, number_columns=places[batch.number_columns], string_columns=places[batch.string_columns]
            )
        yield interpret(batch, plan, sheet.hand_made)


def _places(sheet: Sheet, name: str, columns: _Columns) -> Array | None:
    """Where each of the sheet's columns stands in the first part. None where they are in order."""
    if sheet.width == len(columns.names) and (sheet.header in (None, columns.names) or _names(sheet) == columns.names):
        return None
    index, own = NameIndex(columns.names), _names(sheet)
    places = [index.find(column) for column in own]
    if None in places or len(set(places)) != len(columns.names) or len(places) != len(columns.names):
        odd = sorted(set(own) ^ set(columns.names))
        raise PcaError(
            "column_mismatch",
            f"'{clip(name)}' and '{clip(columns.first_part)}' differ in their columns: {quoted(odd)}. Parts must "
            "have the same columns; give one file, or a narrower glob.",
        )
    return np.array(places)


def _reread(source: Source, request: Request, columns: _Columns, start: int) -> Iterator[Chunk]:
    return numbered((chunk for chunk, _ in _interpreted(source.open(request), source.name, columns)), start)


def _with_asides(table: Table, first: Sheet) -> Table:
    """They are the first part's, so a table of several parts has none."""
    if not first.asides or len(table.plan.file.pages) > 1:
        return table
    return with_columns_beside(table, first.asides, lambda positions: pl.Series(positions), "supplementary")


def _with_partition_keys(table: Table, sources: Sequence[Source], starts: Sequence[int]) -> Table:
    keys = [dict(source.keys) for source in sources]
    names = [name for name in dict.fromkeys(name for own in keys for name in own) if table.index.find(name) is None]
    if not names:
        return table
    columns = {name: pl.Series([own.get(name) for own in keys], dtype=pl.String) for name in names}
    return with_columns_beside(
        table, columns, lambda positions: pl.Series(np.searchsorted(starts, positions, "right") - 1), "category"
    )


def _remarks(first: Sheet, columns: _Columns, tally: Tally) -> Iterator[Remark]:
    names, plan = columns.names, columns.plan
    kind: MarkKind
    for kind in "sign", "flag", "limit", "answer":
        if len(marked := np.flatnonzero(counts := np.where(plan.is_text, 0, tally.marked(kind)))):
            marks = {
                shown_mark(mark) for column in marked.tolist() for mark in tally.marks[column] if kind_of(mark) == kind
            }
            yield MarkedNumbers(kind, pick(names, marked), int(counts.sum()), tuple(sorted(marks)))
    bracketed = (tally.marked("brackets") > 0) & ~plan.is_text
    for are_negative in True, False:
        if len(found := np.flatnonzero(bracketed & (plan.plain_brackets != are_negative))):
            yield Brackets(are_negative, pick(names, found))
    if first.header is not None and len(set(first.header)) < len(first.header):
        pairs = zip(first.header, names, strict=True)
        if renamed := tuple(name for given, name in pairs if given.strip() and tidy(given) != name):
            yield Renamed(renamed)
