"""From a batch of cells to numbers and texts under a plan, with a tally of what was seen."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pca_core.arrays import Array, is_sparse, stored_values, take_columns, without
from pca_core.phrases import clip
from pca_core.runtime.threads import in_parallel
from pca_server.tables.cells.addresses import masked
from pca_server.tables.cells.marks import BRACKETS, SMALL_BRACKETS
from pca_server.tables.cells.names import FORMULA_START
from pca_server.tables.cells.numbers import LOOKS_NUMERIC, Cell, parse_cells, spell_numbers
from pca_server.tables.chunk import Chunk
from pca_server.tables.sheet import Batch, ColumnPlan
from pca_server.tables.tally import Tally

_MOST_STRAYS = 2000
_MANY_CELLS, _FEW_WORDS = 1000, 100
# No number starts with a letter. Each pattern is tied to one end, so that a long text is not read through.
_UNLIKE_A_NAME = r"^(?:[^A-Za-z]|$)", r"\s$"


def interpret(batch: Batch, plan: ColumnPlan, hand_made: bool) -> tuple[Chunk, Tally]:
    """The chunk's rows are numbered from 0."""
    numeric, tally = np.flatnonzero(~plan.is_text), Tally.empty(len(plan.is_text))
    tally.skipped.add(batch.skipped)
    strings = _Strings(batch)

    def text_of(column: int) -> pl.Series:
        if plan.is_text[column] and (cells := strings.plain_words(column)) is not None:
            tally.counts[column, Cell.WORD] = len(cells) - cells.null_count()
            return cells
        cells = strings.column(column)
        if not plan.is_text[column]:
            return cells
        found = int(cells.str.contains(LOOKS_NUMERIC).sum())
        tally.counts[column, [Cell.WORD, Cell.WHOLE]] = len(cells) - cells.null_count() - found, found
        is_guarded = hand_made and cells.str.starts_with("'").any()
        return cells.str.replace(f"^'({FORMULA_START})", "$1") if is_guarded else cells

    with_text = np.flatnonzero(plan.is_text | plan.keeps_text).tolist()
    texts = dict(zip(with_text, in_parallel(text_of, with_text), strict=True))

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
        numbers[:, without(np.arange(len(numeric)), slots[batch.number_columns[given]])] = np.nan
        if len(given):
            numbers[:, slots[batch.number_columns[given]]] = take_columns(batch.numbers, given)
    spoken = _parse_strings(strings, spelled, plan, numbers, slots, tally) if len(spelled) else False
    numbers = _without_codes(numbers, plan.missing_words)

    chunk = Chunk(numbers, texts, range(batch.n_rows))
    if hand_made and (blank := _without_a_number(numbers) & ~np.asarray(spoken)).any():
        for cells in texts.values():
            blank &= cells.is_null().to_numpy()
        if blank.any():
            chunk, tally.blank_rows = chunk.take(np.flatnonzero(~blank)).starting_at(0), int(blank.sum())
    tally.n_rows = len(chunk)
    return chunk, tally


def _without_a_number(numbers: Array) -> Array:
    """Only the rows that lack their first are looked at whole."""
    lacking = np.asarray(np.isnan(numbers[:, :1]).all(axis=1))
    places = np.flatnonzero(lacking)
    lacking[places] = np.isnan(numbers[places]).all(axis=1)
    return lacking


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

    def plain_words(self, column: int) -> pl.Series | None:
        """A column's cells, if none needs mending or looks like a number. Of a category, its few words show that."""
        if column not in self._places:
            return None
        cells = self.cells(np.array([self._places[column]]))
        if len(cells) < _MANY_CELLS:
            return None
        if (head := cells.head(_MANY_CELLS)).n_unique() > _FEW_WORDS:
            is_odd = (part.str.contains(pattern).any() for part in (head, cells) for pattern in _UNLIKE_A_NAME)
            return None if any(is_odd) else cells
        words = cells.unique().drop_nulls()
        return None if (words.str.contains(r"^$|^[\s']|\s$") | words.str.contains(LOOKS_NUMERIC)).any() else cells

    def column(self, column: int) -> pl.Series:
        if column in self._places:
            cells = self.cells(np.array([self._places[column]])).str.strip_chars()
            return cells.replace("", None) if (cells == "").any() else cells
        given = np.flatnonzero(self.batch.number_columns == column)
        return spell_numbers(self.batch.numbers[:, given[0]] if len(given) else np.full(self.batch.n_rows, np.nan))


def _parse_strings(
    strings: _Strings, places: Array, plan: ColumnPlan, numbers: Array, slots: Array, tally: Tally
) -> Array:
    """Fills `numbers` and `tally`. Returns which rows hold a word or a spelled-out missing value."""
    batch = strings.batch
    columns, shape, order = batch.string_columns[places], (batch.n_rows, len(places)), batch.string_order
    cells = strings.cells(places)

    def locate(positions: Array) -> tuple[Array, Array]:
        rows, within = np.unravel_index(positions, shape, order) if len(positions) else (positions, positions)
        return rows, columns[within]

    parsed = parse_cells(cells, plan.missing_words, lambda positions: plan.decimal_comma[locate(positions)[1]])
    if plan.plain_brackets.any():
        bracketed = parsed.marked_cells[parsed.marks.is_in([SMALL_BRACKETS, BRACKETS]).to_numpy()]
        parsed.values[bracketed[plan.plain_brackets[locate(bracketed)[1]]]] *= -1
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
        tally.add_stray(column, clip(masked(word.strip()), 40), row)
    if len(parsed.marks):
        found = pl.DataFrame({"column": locate(parsed.marked_cells)[1], "mark": parsed.marks})
        for column, mark, count in found.group_by("column", "mark", maintain_order=True).len().iter_rows():
            tally.marks.setdefault(column, {})[mark] = count
    counts = tally.counts[columns]
    tally.decimal_marks[columns] = counts[:, [Cell.POINT, Cell.COMMA]]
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
