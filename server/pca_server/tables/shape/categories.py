"""Columns of text as the codes of their levels, for the methods that fit categories."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.inputs import UNSEEN_CODE
from pca_core.runtime.threads import in_parallel
from pca_core.steps.indicators import MOST_LEVELS
from pca_server.tables.cells.names import name_key
from pca_server.tables.cells.numbers import NOT_AVAILABLE
from pca_server.tables.cells.spellings import word_key
from pca_server.tables.plan import Coding
from pca_server.tables.table import Table


def distinct_words(table: Table, columns: Sequence[int]) -> dict[int, list[str]]:
    """Of each column, as they first come. The list ends soon after it is too long for a category."""
    words: dict[int, dict[str, None]] = {column: {} for column in columns}
    for chunk in table.chunks() if columns else ():
        still = [column for column in columns if len(words[column]) <= MOST_LEVELS]
        found = in_parallel(lambda cells: cells.unique(maintain_order=True), [chunk.beside[column] for column in still])
        for column, own in zip(still, found, strict=True):
            words[column] |= dict.fromkeys(own.drop_nulls().head(MOST_LEVELS + 1))
    return {column: list(own) for column, own in words.items()}


def category_coding(name: str, words: Sequence[str], missing: Sequence[str]) -> Coding:
    """Spellings of one word are one level, named by the first."""
    keys = {word: word_key(word) for word in words if not is_absent(word, missing)}
    codes = {key: float(code) for code, key in enumerate(sorted(set(keys.values())))}
    # Of a level's spellings, the last one listed becomes its label.
    return Coding(name, tuple((word, codes[key]) for word, key in reversed(keys.items())), is_category=True)


def level_numbers(cells: pl.Series, coding: Coding, missing: Sequence[str]) -> Array:
    known = dict(coding.words)
    places = cells.cast(pl.Enum(list(known)), strict=False).to_physical()
    if places.null_count() == cells.null_count():
        return pl.Series(list(known.values()), dtype=pl.Float64).gather(places).to_numpy()
    by_key = {word_key(word): code for word, code in coding.words}
    for word in cells.filter(places.is_null()).drop_nulls().unique():
        known[word] = np.nan if is_absent(word, missing) else by_key.get(word_key(word), UNSEEN_CODE)
    return cells.replace_strict(known, return_dtype=pl.Float64).to_numpy()


def is_absent(word: str, missing: Sequence[str]) -> bool:
    return name_key(word) in ("", *NOT_AVAILABLE, *map(name_key, missing))
