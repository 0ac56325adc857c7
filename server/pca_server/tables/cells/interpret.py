"""From a batch of cells to numbers and texts under a plan, and from what was seen to the next plan.

A column's type must hold for the whole file. The first plan comes from the head; reading gathers
evidence from every row, and in the rare case that it asks for another plan the file is read again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from pca_core.arrays import Array, is_sparse, ratio, stored_values, take_columns
from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_server.tables.cells.names import FORMULA_START
from pca_server.tables.cells.numbers import LOOKS_NUMERIC, Cell, parse_cells
from pca_server.tables.chunk import Chunk
from pca_server.tables.sheet import Batch, Plan
from pca_server.tables.skipped import Skipped

_MOST_STRAYS = 2000
_FEW_WORDS = 3


@dataclass
class Tally:
    """What the cells of each column have been."""

    # Columns × kinds of cell.
    counts: Array
    # Columns × (point, comma): cells that are certain of their decimal mark.
    marks: Array
    n_rows: int = 0
    blank_rows: int = 0
    # Column → word → (first row, count), for words among numbers. Bounded.
    strays: dict[int, dict[str, tuple[int, int]]] = field(default_factory=dict)
    # Column → sign → count.
    signs: dict[int, dict[str, int]] = field(default_factory=dict)
    # Column → a cell that reads both ways.
    doubts: dict[int, str] = field(default_factory=dict)
    # Whole numbers from 100 up, which 1.234 beside them makes look like thousands.
    hundreds: set[int] = field(default_factory=set)
    skipped: Skipped = field(default_factory=Skipped)

    @classmethod
    def empty(cls, width: int) -> "Tally":
        return cls(np.zeros((width, len(Cell)), np.int64), np.zeros((width, 2), np.int64))

    @property
    def numbers(self) -> Array:
        return np.asarray(self.counts[:, Cell.WHOLE :].sum(axis=1))

    def add_stray(self, column: int, word: str, row: int, count: int = 1) -> None:
        words = self.strays.setdefault(column, {})
        if word in words or len(words) <= 2 * _FEW_WORDS:
            first, seen = words.get(word, (row, 0))
            words[word] = first, seen + count

    def extend(self, later: "Tally") -> None:
        for column, words in later.strays.items():
            for word, (row, count) in words.items():
                self.add_stray(column, word, self.n_rows + row, count)
        for column, signs in later.signs.items():
            own = self.signs.setdefault(column, {})
            own.update({sign: own.get(sign, 0) + count for sign, count in signs.items()})
        self.skipped.extend(later.skipped)
        self.counts += later.counts
        self.marks += later.marks
        self.n_rows, self.blank_rows = self.n_rows + later.n_rows, self.blank_rows + later.blank_rows
        self.doubts, self.hundreds = {**later.doubts, **self.doubts}, self.hundreds | later.hundreds


def interpret(batch: Batch, plan: Plan, hand_made: bool) -> tuple[Chunk, Tally]:
    """The chunk's rows are numbered from 0."""
    numeric, tally = np.flatnonzero(~plan.is_text), Tally.empty(len(plan.is_text))
    tally.skipped.add(batch.skipped)
    strings = _Strings(batch)
    texts = {column: strings.column(column) for column in np.flatnonzero(plan.is_text | plan.keeps_text).tolist()}
    for column in np.flatnonzero(plan.is_text).tolist():
        cells = texts[column]
        if hand_made and cells.str.starts_with("'").any():
            texts[column] = cells.str.replace(f"^'({FORMULA_START})", "$1")
        found = int(cells.str.contains(LOOKS_NUMERIC).sum())
        tally.counts[column, [Cell.WORD, Cell.WHOLE]] = len(cells) - cells.null_count() - found, found

    slots = np.cumsum(~plan.is_text) - 1
    given = np.flatnonzero(~plan.is_text[batch.number_columns])
    tally.counts[batch.number_columns[given], Cell.WHOLE] = batch.n_rows
    spelled = np.flatnonzero(~plan.is_text[batch.string_columns])
    if not len(spelled) and np.array_equal(batch.number_columns[given], numeric) and len(given):
        numbers = take_columns(batch.numbers, given)
    else:
        single = (
            len(given)
            and batch.numbers.dtype == np.float32
            and np.isin(batch.string_columns[spelled], batch.number_columns).all()
        )
        numbers = np.empty((batch.n_rows, len(numeric)), np.float32 if single else np.float64, order=batch.string_order)
        numbers[:, np.setdiff1d(np.arange(len(numeric)), slots[batch.number_columns[given]])] = np.nan
        if len(given):
            numbers[:, slots[batch.number_columns[given]]] = take_columns(batch.numbers, given)
    spoken = _parse_strings(strings, spelled, plan, numbers, slots, tally) if len(spelled) else False
    numbers = _without_codes(numbers, plan.missing_words)

    chunk = Chunk(numbers, texts, range(batch.n_rows))
    if hand_made and (not len(numeric) or np.isnan(numbers[:, 0]).any()):
        blank = np.isnan(numbers).all(axis=1) & ~np.asarray(spoken)
        for cells in texts.values():
            blank &= cells.is_null().to_numpy()
        if blank.any():
            chunk, tally.blank_rows = chunk.take(np.flatnonzero(~blank)).starting_at(0), int(blank.sum())
    tally.n_rows = len(chunk)
    return chunk, tally


class _Strings:
    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self._places = {column: place for place, column in enumerate(batch.string_columns.tolist())}

    def cells(self, places: Array) -> pl.Series:
        """Of some string columns, in the batch's order."""
        batch = self.batch
        assert batch.strings is not None
        if len(places) == len(batch.string_columns):
            return batch.strings
        if batch.string_order == "F":
            return pl.concat([batch.strings.slice(int(place) * batch.n_rows, batch.n_rows) for place in places])
        return batch.strings.gather((np.arange(batch.n_rows)[:, None] * len(batch.string_columns) + places).ravel())

    def column(self, column: int) -> pl.Series:
        if column in self._places:
            cells = self.cells(np.array([self._places[column]])).str.strip_chars()
            return cells.replace("", None) if (cells == "").any() else cells
        given = np.flatnonzero(self.batch.number_columns == column)
        return spell_numbers(self.batch.numbers[:, given[0]] if len(given) else np.full(self.batch.n_rows, np.nan))


def spell_numbers(values: Array) -> pl.Series:
    return pl.Series(values, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")


def _parse_strings(strings: _Strings, places: Array, plan: Plan, numbers: Array, slots: Array, tally: Tally) -> Array:
    """Fills `numbers` and `tally`. Returns which rows hold a word or a spelled-out missing value."""
    batch = strings.batch
    columns, shape, order = batch.string_columns[places], (batch.n_rows, len(places)), batch.string_order
    cells = strings.cells(places)

    def locate(positions: Array) -> tuple[Array, Array]:
        rows, within = np.unravel_index(positions, shape, order) if len(positions) else (positions, positions)
        return rows, columns[within]

    parsed = parse_cells(cells, plan.missing_words, lambda positions: plan.decimal_comma[locate(positions)[1]])
    values, kinds = parsed.values.reshape(shape, order=order), parsed.kinds.reshape(shape, order=order)
    if np.isin(columns, batch.number_columns).any():
        # A cell stored as a number says nothing about how the text beside it is written.
        known = ~np.isnan(numbers[:, slots[columns]])
        values, kinds[known] = np.where(known, numbers[:, slots[columns]], values), Cell.WHOLE
    numbers[:, slice(None) if len(columns) == numbers.shape[1] else slots[columns]] = values
    for kind in Cell:
        tally.counts[columns, kind] = np.count_nonzero(kinds == kind, axis=0)

    words = np.flatnonzero(parsed.kinds == Cell.WORD)[:_MOST_STRAYS]
    for row, column, word in zip(*(part.tolist() for part in locate(words)), cells.gather(words), strict=True):
        tally.add_stray(column, clip(word.strip(), 40), row)
    if parsed.signs:
        found = pl.DataFrame({"column": locate(parsed.signed_cells)[1], "sign": parsed.signs})
        for column, sign, count in found.group_by("column", "sign", maintain_order=True).len().iter_rows():
            tally.signs.setdefault(column, {})[sign] = count
    counts = tally.counts[columns]
    tally.marks[columns] = counts[:, [Cell.POINT, Cell.COMMA]]
    for place in np.flatnonzero(
        counts[:, Cell.EITHER_POINT :].any(axis=1) & ~counts[:, Cell.POINT : Cell.COMMA + 1].any(axis=1)
    )[:100]:
        row = int(kinds[:, place].argmax())
        tally.doubts[int(columns[place])] = cells[
            int(np.ravel_multi_index((row, int(place)), shape, order=order))
        ].strip()
        if (np.abs(values[:, place][kinds[:, place] == Cell.WHOLE]) >= 100).any():
            tally.hundreds.add(int(columns[place]))
    return np.asarray(((kinds == Cell.WORD) | (kinds == Cell.MISSING)).any(axis=1))


def _without_codes(numbers: Array, missing_words: Sequence[str]) -> Array:
    """Numbers that the caller declared missing, such as -999."""
    if not missing_words:
        return numbers
    words = pl.Series(missing_words, dtype=pl.String)
    codes = parse_cells(words, (), lambda positions: np.zeros(len(positions), bool)).values
    with np.errstate(over="ignore"):
        coded = np.isin(stored_values(numbers), codes.astype(numbers.dtype))
    if coded.any():
        numbers = numbers.copy() if is_sparse(numbers) else np.array(numbers)
        stored_values(numbers)[coded] = np.nan
    return numbers


def text_columns(tally: Tally, was_text: Array) -> Array:
    """A column of numbers keeps its place with a quarter of words, or with half if they are a few repeated."""
    numbers, words = tally.numbers, tally.counts[:, Cell.WORD]
    share = ratio(words, words + numbers)
    few_words = np.zeros(len(words), bool)
    few_words[[column for column, seen in tally.strays.items() if len(seen) <= _FEW_WORDS]] = True
    # A column read as text has no list of its words, so it stays text unless it is plainly numeric.
    return np.asarray((share > 0.25) & ~(few_words & ~was_text & (numbers >= words)))


def decimal_commas(tally: Tally, is_text: Array, names: Sequence[str], delimiter: str | None, final: bool) -> Array:
    """Each column's own unambiguous cells settle its mark; failing those, the other columns' do."""
    counts = tally.counts * ~is_text[:, None]
    point, comma = tally.marks.T * ~is_text
    points, commas = int(point.sum()), int(comma.sum())
    unsettled = (point == 0) & (comma == 0)
    # One slip of the finger does not make a file's convention doubtful.
    settled_file = max(points, commas) > 10 * min(points, commas)
    if final and not settled_file:
        doubtful = unsettled & (counts[:, Cell.EITHER_COMMA] > 0)
        if delimiter not in (",", None):
            doubtful[list(tally.hundreds)] |= (unsettled & (counts[:, Cell.EITHER_POINT] > 0))[list(tally.hundreds)]
        if doubtful.any():
            column = int(doubtful.argmax())
            cell = tally.doubts.get(column, "1,234")
            raise PcaError(
                "ambiguous_table",
                f"In column '{clip(names[column])}', the mark in '{clip(cell)}' could be a decimal mark or a thousands "
                "mark, and nothing in the table settles it. Pass read.decimal=',' or read.decimal='.' to name the "
                "decimal mark.",
            )
    return np.where(unsettled, settled_file and commas > points, comma > point) & ~is_text
