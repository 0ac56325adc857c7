"""Words to numbers: the steps of a rating scale, Yes and No as 1 and 0, and numbers that carry one unit."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from pca_core.arrays import Array, Matrix, is_sparse
from pca_core.errors import PcaError
from pca_core.inputs import UNSEEN_CODE
from pca_core.phrases import clip, quoted
from pca_core.runtime.threads import in_parallel
from pca_server.tables.cells.addresses import masked
from pca_server.tables.cells.answers import is_no, no_then_yes, rating_scale
from pca_server.tables.cells.names import name_key
from pca_server.tables.cells.numbers import LOOKS_NUMERIC, NOT_AVAILABLE, Cell, is_missing_word, parse_cells
from pca_server.tables.chunk import Chunk
from pca_server.tables.plan import Coding
from pca_server.tables.remarks import Coded
from pca_server.tables.shape.categories import level_numbers
from pca_server.tables.shape.rebuilding import rebuilt
from pca_server.tables.table import Table
from pca_server.tables.tally import Tally

WITH_UNIT = r"^[-+−]?\d[\d.,]*\s?([^\d\s.,:_-][^\s]{0,6})$"
# The rest may be "Don't know", and is then missing and named.
_WORDED_SHARE = 2 / 3
_JUDGED_WORDS = 200


def level_codings(table: Table, levels: Sequence[str], also: Collection[str], missing: Sequence[str]) -> list[Coding]:
    """For the columns that are mostly in these words, and for `also`."""
    words = tuple((word, float(number)) for number, word in enumerate(levels, 1))
    keys, codings = list(map(name_key, levels)), []
    named = set(map(table.index.find, also))
    for column in np.flatnonzero(table.is_text).tolist():
        cells = table.survey.sample.beside[column].drop_nulls()
        is_level = cells.is_in([word for word in cells.unique().head(_JUDGED_WORDS) if name_key(word) in keys])
        is_number, is_written = cells.str.contains(LOOKS_NUMERIC), is_level | ~is_missing_word(cells, missing)
        is_worded = (is_level & ~is_number).any() and (is_level | is_number).sum() >= _WORDED_SHARE * int(
            is_written.sum()
        )
        if column in named or is_worded:
            codings.append(Coding(table.names[column], words))
    return codings


def no_level_found(table: Table, levels: Sequence[str]) -> PcaError:
    texts = [cells.drop_nulls() for column, cells in table.survey.sample.beside.items() if table.is_text[column]]
    common = (
        pl.concat([pl.Series(dtype=pl.String), *(cells.alias("") for cells in texts)])
        .alias("word")
        .value_counts(sort=True)
    )
    words = [masked(word) for word in common["word"].head(8)]
    found = f" The commonest words are {quoted(words, 8)}." if words else ""
    return PcaError("invalid_argument", f"No column is mostly in the words of read.levels ({quoted(levels)}).{found}")


def find_codings(table: Table, columns: Sequence[int], missing: Sequence[str]) -> list[Coding]:
    """For columns outside the matrix that are to be fitted. Raises for one that cannot be."""
    words: dict[int, pl.Series] = {column: pl.Series(dtype=pl.String) for column in columns if table.is_text[column]}
    for chunk in table.chunks() if words else ():
        for column, seen in words.items():
            if len(seen) < _JUDGED_WORDS:
                words[column] = (
                    pl.concat([seen, chunk.beside[column].alias("")]).unique(maintain_order=True).head(_JUDGED_WORDS)
                )
    return [
        _coding(table.names[column], words[column], missing) if column in words else Coding(table.names[column])
        for column in columns
    ]


def has_two_levels(cells: pl.Series) -> bool:
    return len(_levels(cells.unique().head(_JUDGED_WORDS), ())) == 2


def _levels(cells: pl.Series, missing: Sequence[str]) -> list[str]:
    """One spelling of each. "None" and "-" are levels, unless there are two others."""
    cells = cells.drop_nulls()
    absent = [*NOT_AVAILABLE, *map(name_key, missing)]
    levels = {key: word for word in reversed(cells.to_list()) if (key := name_key(word)) not in absent}
    words = pl.Series(list(levels.values()), dtype=pl.String)
    return (words.filter(~is_missing_word(words)) if len(words) > 2 else words).to_list()


def _coding(name: str, cells: pl.Series, missing: Sequence[str]) -> Coding:
    levels = _levels(cells, missing)
    if levels and all(re.match(LOOKS_NUMERIC, word) for word in levels):
        return Coding(name)
    if len(levels) == 2:
        return Coding(name, tuple(zip(no_then_yes(levels), (0.0, 1.0), strict=True)))
    if len(levels) == 1 and is_no(levels[0]):
        return Coding(name, ((levels[0], 0.0),))
    if len(levels) == 1:
        # A box that is ticked or left blank.
        return Coding(name, (("", 0.0), (levels[0], 1.0)))
    units = {found[1] if (found := re.match(WITH_UNIT, word)) else None for word in levels}
    if len(units) == 1 and (unit := units.pop()):
        return Coding(name, unit=unit)
    remedy = "If they are ordered answers, list them in read.levels; if some mean missing, in read.missing_values"
    if scale := rating_scale(levels):
        remedy = f"To fit it, pass read.levels={scale}"
    examples = quoted([masked(word) for word in cells.drop_nulls().head(3)])
    raise PcaError(
        "invalid_argument",
        f"Column '{clip(name)}' holds text such as {examples}, not numbers. {remedy}. Or leave it out.",
    )


def with_numbers(table: Table, codings: Sequence[Coding], missing: Sequence[str]) -> Table:
    """These columns join the matrix. Any that the table lacks, or has there already, is passed over."""
    places = {table.index.find(coding.column): coding for coding in codings}
    coded = {column: coding for column, coding in places.items() if column is not None and not table.in_matrix[column]}
    if not coded:
        return table
    order = np.argsort([*table.numeric, *coded])
    strays = Tally.empty(0)

    def change(chunk: Chunk, noted: Tally | None = None) -> Chunk:
        values = in_parallel(lambda column: coded_numbers(chunk, column, coded[column], missing, noted), list(coded))
        beside = {column: cells for column, cells in chunk.beside.items() if column not in coded}
        return replace(chunk, numbers=_widened(chunk.numbers, values, order), beside=beside)

    new = rebuilt(table, change, lambda chunk: change(chunk, strays))
    assert new is not None
    declared, is_text = table.declared, table.is_text.copy()
    is_text[list(coded)] = False
    labels = {
        column: {number: word for word, number in coding.words} for column, coding in coded.items() if coding.words
    }
    return replace(
        new,
        is_text=is_text,
        asides=tuple(column for column in table.asides if column not in coded),
        declared=replace(
            declared,
            label=None if declared.label in coded else declared.label,
            roles={column: role for column, role in declared.roles.items() if column not in coded},
            value_labels={**declared.value_labels, **labels},
        ),
        tally=replace(table.tally, strays={**table.tally.strays, **strays.strays}),
        supplementary_rows=table.supplementary_rows and change(table.supplementary_rows),
        remarks=(*table.remarks, Coded(tuple(coded.values()))),
    )


def coded_numbers(
    chunk: Chunk, column: int, coding: Coding, missing: Sequence[str], noted: Tally | None = None
) -> Array:
    """Each different cell is read once."""
    cells = chunk.beside[column]
    if cells.dtype != pl.String:
        return cells.to_numpy()
    if coding.is_category:
        codes = level_numbers(cells, coding, missing)
        if (is_unseen := codes == UNSEEN_CODE).any():
            _note_strays(noted, chunk, column, cells.filter(is_unseen).unique())
        return codes
    cells, by_key = cells.fill_null(""), {name_key(word): number for word, number in coding.words}
    words = cells.unique()
    parsed = parse_cells(words.str.strip_suffix(coding.unit), missing, lambda places: np.zeros(len(places), bool))
    values, is_stray = parsed.values, parsed.kinds == Cell.WORD
    for place, word in enumerate(words if by_key else ()):
        if (key := name_key(word)) in by_key:
            values[place], is_stray[place] = by_key[key], False
    _note_strays(noted, chunk, column, words.filter(is_stray))
    return cells.replace_strict(words, values, return_dtype=pl.Float64).to_numpy()


def _note_strays(noted: Tally | None, chunk: Chunk, column: int, words: pl.Series) -> None:
    if noted is not None:
        for word in words.head(10):
            rows = (chunk.beside[column].fill_null("") == word).arg_true()
            noted.add_stray(column, clip(masked(word), 40), int(chunk.row_origins()[rows[0]]), len(rows))


def _widened(matrix: Matrix, more: list[Array], order: Array) -> Matrix:
    if is_sparse(matrix):
        from scipy import sparse

        return sparse.hstack([matrix, sparse.csr_array(np.column_stack(more))], format="csr")[:, order]
    places = np.argsort(order)
    by_column = np.empty((len(order), len(matrix)))
    by_column[places[: matrix.shape[1]]] = matrix.T
    for place, column in zip(places[matrix.shape[1] :], more, strict=True):
        by_column[place] = column
    return by_column.T
