"""From sheets to a Table: one pass that parses, surveys and, while it fits, keeps the rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.names import NumberedNames
from pca_core.phrases import clip, quoted
from pca_core.runtime.supervision import claim, memory_limit
from pca_server import limits
from pca_server.tables.cells.interpret import Tally, decimal_commas, interpret, text_columns
from pca_server.tables.cells.names import NameIndex, names_a_key, unique_names
from pca_server.tables.cells.numbers import Cell
from pca_server.tables.chunk import Chunk, join_chunks
from pca_server.tables.sheet import Plan, Request, Sheet
from pca_server.tables.survey import Survey, Surveyor
from pca_server.tables.table import Runner, Table, run_here

_KEY_SEARCH_COLUMNS = 2000
# One may turn text into numbers, whose decimal marks can then ask for another.
_MOST_REREADS = 2


@dataclass(frozen=True)
class Source:
    """One file, or a pasted table. It can be sent to a worker and opened again."""

    name: str
    open: Callable[[], Sheet]


@dataclass(frozen=True)
class _Columns:
    """What all the parts must agree on."""

    names: Sequence[str]
    plan: Plan
    first_part: str


@dataclass(frozen=True)
class _Reading:
    survey: Survey | None
    tally: Tally
    facts: dict[str, Any]
    chunks: list[Chunk] | None = None


class _Shelf:
    """Keeps chunks while they fit. One too many, and it lets go of them all: the table will stream."""

    def __init__(self, room: int) -> None:
        self.chunks: list[Chunk] | None = [] if room > 0 else None
        self._room, self._used = room, 0

    def keep(self, chunk: Chunk) -> None:
        self._used += chunk.nbytes
        if self.chunks is None or self._used > self._room:
            self.chunks = None
        else:
            claim(self._used, "Holding the table in memory")
            self.chunks.append(chunk)


def read_table(sources: Sequence[Source], request: Request, runner: Runner = run_here) -> Table:
    first = sources[0].open()
    limits.check_columns(first.width)
    claim(600 * first.width, f"A table of {first.width:,} columns")
    names = _names(first)
    plan, head = _first_plan(first, names, request)
    columns = _Columns(names, plan, sources[0].name)
    opened = [replace(sources[0], open=lambda: first), *sources[1:]] if runner is run_here else sources
    for rereads_left in range(_MOST_REREADS, -1, -1):
        reading, starts = _read_parts(opened, columns, runner)
        tally = reading.tally
        # Columns that Polars parsed by itself show their decimal mark only in the head.
        tally.marks += head.marks
        plan = _revise(columns.plan, tally, first, names, request, final=True)
        if not rereads_left or _same_result(columns.plan, plan, tally):
            break
        # The rows go first, or the table would be in memory twice.
        reading, columns = replace(reading, chunks=None), replace(columns, plan=plan)

    if (survey := reading.survey) is None:
        raise PcaError("too_few_rows", "The table has a header but no rows. Check the export that made it.")
    held = None
    if reading.chunks is not None:
        held = list(_numbered(iter(reading.chunks), 0))
        # The wide routes read by columns, which needs one piece.
        held = [join_chunks(held).starting_at(0)] if survey.n_rows < first.width else held
    facts = {**reading.facts, "parts": len(sources) if len(sources) > 1 else None}
    if tally.counts[:, Cell.POINT :].any() or first.hand_made:
        facts["decimal"] = "," if columns.plan.decimal_comma.sum() > (~columns.plan.is_text).sum() / 2 else "."
    parts = (
        []
        if held
        else [partial(_reread, source, columns, start) for source, start in zip(sources, starts, strict=True)]
    )
    return Table(
        names,
        first.header,
        columns.plan.is_text,
        survey,
        tally,
        facts,
        parts,
        held,
        first.label_columns,
        first.is_matrix,
        runner,
    )


def _names(sheet: Sheet) -> Sequence[str]:
    return NumberedNames(sheet.width) if sheet.header is None else unique_names(sheet.header)


def _first_plan(sheet: Sheet, names: Sequence[str], request: Request) -> tuple[Plan, Tally]:
    nothing, declared = np.zeros(sheet.width, bool), np.zeros(sheet.width, bool)
    declared[list(sheet.label_columns)] = True
    plan = Plan(
        declared,
        np.full(sheet.width, request.read.decimal == ","),
        nothing,
        request.read.missing_values or (),
    )
    if sheet.is_matrix:
        return plan, Tally.empty(sheet.width)
    chunk, tally = interpret(sheet.head, plan, sheet.hand_made)
    plan = _revise(plan, tally, sheet, names, request, final=False)
    whole = np.flatnonzero(~declared)[
        np.all(np.isnan(chunk.numbers) | (chunk.numbers == np.round(chunk.numbers)), axis=0)
    ]
    keeps_text = nothing.copy()
    keeps_text[[column for column in whole[:_KEY_SEARCH_COLUMNS] if column < 2 or names_a_key(names[column])][:10]] = (
        True
    )
    return replace(plan, keeps_text=keeps_text & ~plan.is_text), tally


def _revise(plan: Plan, tally: Tally, sheet: Sheet, names: Sequence[str], request: Request, final: bool) -> Plan:
    is_text = text_columns(tally, plan.is_text)
    if request.expected and is_text.any():
        index = NameIndex(list(request.expected))
        for column in np.flatnonzero(is_text).tolist():
            is_text[column] = index.find(names[column]) is None or (not tally.numbers[column] and tally.n_rows > 2)
    is_text[list(sheet.label_columns)] = True
    if request.read.decimal:
        return replace(plan, is_text=is_text)
    return replace(
        plan,
        is_text=is_text,
        decimal_comma=decimal_commas(tally, is_text, names, sheet.facts.get("delimiter"), final),
    )


def _same_result(old: Plan, new: Plan, tally: Tally) -> bool:
    """The decimal mark matters only to cells that read both ways."""
    matters = tally.counts[:, Cell.EITHER_POINT :].any(axis=1) & ~new.is_text
    return bool((old.is_text == new.is_text).all() and (old.decimal_comma == new.decimal_comma)[matters].all())


def _read_parts(sources: Sequence[Source], columns: _Columns, runner: Runner) -> tuple[_Reading, list[int]]:
    """All the parts as one reading, and the row at which each starts."""
    # The other half of the budget is for the work on the table. On a cluster, no rows come back.
    shelf = _Shelf(memory_limit() // 2 if runner is run_here else -1)
    surveyor, tally, starts = Surveyor(), Tally.empty(len(columns.names)), []
    facts: dict[str, Any] = {}
    for part in runner(lambda item: _read_part(item[1], item[0], columns, shelf), list(enumerate(sources))):
        starts.append(tally.n_rows)
        tally.extend(part.tally)
        facts = facts or part.facts
        if part.survey:
            surveyor.add(part.survey)
    return _Reading(surveyor.result(), tally, facts, shelf.chunks), starts


def _read_part(source: Source, number: int, columns: _Columns, shelf: _Shelf) -> _Reading:
    sheet, surveyor, tally = source.open(), Surveyor(number), Tally.empty(len(columns.names))
    for chunk, seen in _interpreted(sheet, source.name, columns):
        tally.extend(seen)
        if len(chunk):
            surveyor.add_chunk(chunk)
            shelf.keep(chunk)
    return _Reading(surveyor.result(), tally, sheet.facts)


def _interpreted(sheet: Sheet, name: str, columns: _Columns) -> Iterator[tuple[Chunk, Tally]]:
    """Chunks in the first part's order of columns, whatever this part's order is."""
    places, plan = _places(sheet, name, columns), columns.plan
    own = (
        plan
        if places is None
        else Plan(plan.is_text[places], plan.decimal_comma[places], plan.keeps_text[places], plan.missing_words)
    )
    for batch in sheet.batches(own):
        if places is not None:
            batch = replace(
                batch,
                number_columns=places[batch.number_columns],
                string_columns=places[batch.string_columns],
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


def _numbered(chunks: Iterator[Chunk], start: int) -> Iterator[Chunk]:
    for chunk in filter(len, chunks):
        yield chunk.starting_at(start)
        start += len(chunk)


def _reread(source: Source, columns: _Columns, start: int) -> Iterator[Chunk]:
    return _numbered((chunk for chunk, _ in _interpreted(source.open(), source.name, columns)), start)
