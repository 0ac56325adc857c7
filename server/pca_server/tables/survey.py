"""What one pass over a table leaves behind, so that no later decision needs another."""

from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import Array, dense, is_sparse, stored_values
from pca_core.runtime.supervision import memory_limit
from pca_core.runtime.threads import CORES, even_ranges, in_parallel
from pca_server.tables.table import Chunk, join_chunks

EDGE_ROWS = 12
_SAMPLE_ROWS, _SAMPLE_CELLS = 20_000, 2_000_000
# What instruments and surveys write for "no value".
MISSING_CODES = np.array(
    [
        sign * code
        for sign in (1, -1)
        for code in (
            99,
            99.9,
            99.99,
            999,
            999.9,
            999.99,
            9999,
            9999.9,
            9999.99,
            99999,
            999999,
            9999999,
            99999999,
            999999999,
            888,
            8888,
            32767,
            1e20,
            1e30,
            1e35,
            9.969209968386869e36,
        )
    ]
    + [-9, -88, -98, -998, -9998, -999.25, -32768, 65535, 2**31 - 1, -(2**31), -3.4028234663852886e38]
)


@dataclass(frozen=True)
class Extent:
    """Of each numeric column. A sparse table has none: its zeros make any extreme look far."""

    sums: Array
    lowest: Array
    highest: Array
    # The same extremes without any cell that equals one of the missing-value codes at either end.
    plain_lowest: Array
    plain_highest: Array
    # Cells equal to `lowest` and to `highest`, where those are codes.
    lowest_codes: Array
    highest_codes: Array

    def __add__(self, other: "Extent") -> "Extent":
        lowest, highest = np.fmin(self.lowest, other.lowest), np.fmax(self.highest, other.highest)
        plain_lowest, plain_highest = (
            np.fmin(self.plain_lowest, other.plain_lowest),
            np.fmax(self.plain_highest, other.plain_highest),
        )
        with np.errstate(all="ignore"):
            sums = self.sums + other.sums
        return Extent(
            sums,
            lowest,
            highest,
            plain_lowest,
            plain_highest,
            self.lowest_codes * (self.lowest == lowest) + other.lowest_codes * (other.lowest == lowest),
            self.highest_codes * (self.highest == highest) + other.highest_codes * (other.highest == highest),
        )


@dataclass(frozen=True)
class Survey:
    n_rows: int
    first_rows: Chunk
    last_rows: Chunk
    # The rows with the smallest random keys: a uniform sample that merges.
    sample: Chunk
    keys: Array
    sample_size: int
    extent: Extent | None

    def then(self, later: "Survey") -> "Survey":
        """`later` numbers its rows from 0."""

        def moved(chunk: Chunk) -> Chunk:
            return replace(chunk, positions=chunk.row_positions() + self.n_rows)

        keys = np.concatenate([self.keys, later.keys])
        kept = _smallest(keys, self.sample_size)
        own = kept < len(self.keys)
        sample = join_chunks([self.sample.take(kept[own]), moved(later.sample.take(kept[~own] - len(self.keys)))])
        return Survey(
            self.n_rows + later.n_rows,
            join_chunks([self.first_rows, moved(later.first_rows)]).take(slice(EDGE_ROWS)),
            join_chunks([self.last_rows, moved(later.last_rows)]).take(slice(-EDGE_ROWS, None)),
            sample,
            keys[kept],
            self.sample_size,
            self.extent + later.extent if self.extent and later.extent else None,
        )


def add_chunk(survey: Survey | None, chunk: Chunk, part: int) -> Survey:
    """`chunk` numbers its rows from 0."""
    n_rows, row_cells = len(chunk), max(stored_values(chunk.numbers).size / len(chunk), 1)
    size = (
        survey.sample_size
        if survey
        else int(np.clip(min(_SAMPLE_CELLS, memory_limit() // 128) // row_cells, 50, _SAMPLE_ROWS))
    )
    keys = np.random.default_rng([part, survey.n_rows if survey else 0]).random(n_rows)
    picks = np.flatnonzero(keys < survey.keys.max()) if survey and len(survey.keys) == size else _smallest(keys, size)
    # Taking by index copies, so that these few rows do not keep a whole chunk alive.
    edge = np.arange(min(EDGE_ROWS, n_rows))
    own = Survey(
        n_rows,
        chunk.take(edge),
        chunk.take(n_rows - len(edge) + edge),
        chunk if len(picks) == n_rows else chunk.take(picks),
        keys[picks],
        size,
        None if is_sparse(chunk.numbers) else _extent(dense(chunk.numbers)),
    )
    return survey.then(own) if survey else own


def _smallest(keys: Array, count: int) -> Array:
    return np.arange(len(keys)) if len(keys) <= count else np.sort(np.argpartition(keys, count)[:count])


def _extent(numbers: Array) -> Extent:
    spans = even_ranges(len(numbers), CORES if numbers.size > 2**19 else 1)
    first, *rest = in_parallel(lambda span: _extent_of(numbers[span.start : span.stop]), spans)
    return sum(rest, first)


def _extent_of(numbers: Array) -> Extent:
    with np.errstate(all="ignore"):
        lowest, highest = _down_columns(np.fmin, numbers), _down_columns(np.fmax, numbers)
        sums = _down_columns(np.add, numbers)
        if len(gappy := np.flatnonzero(np.isnan(sums))):
            sums[gappy] = np.nansum(numbers[:, gappy], axis=0, dtype=np.float64)
        codes = MISSING_CODES.astype(numbers.dtype)
    low_coded, high_coded = np.isin(lowest, codes), np.isin(highest, codes)
    plain_lowest, plain_highest = lowest.copy(), highest.copy()
    counts = np.zeros((2, len(lowest)), np.int64)
    if len(coded := np.flatnonzero(low_coded | high_coded)):
        values = numbers[:, coded]
        at_low, at_high = (
            (values == lowest[coded]) & low_coded[coded],
            (values == highest[coded]) & high_coded[coded],
        )
        counts[:, coded] = at_low.sum(axis=0), at_high.sum(axis=0)
        values[at_low | at_high] = np.nan
        plain_lowest[coded], plain_highest[coded] = np.fmin.reduce(values), np.fmax.reduce(values)
    return Extent(sums, lowest, highest, plain_lowest, plain_highest, *counts)


def _down_columns(operation: np.ufunc, numbers: Array) -> Array:
    height, width = numbers.shape
    dtype = np.float64 if operation is np.add else None
    if numbers.flags.c_contiguous and 0 < width < 256 and height > 1024:
        # NumPy's inner loop runs along a row, so short rows are taken 64 at a time.
        whole = height // 64 * 64
        folded = operation.reduce(numbers[:whole].reshape(-1, 64 * width), dtype=dtype).reshape(64, width)
        numbers = np.concatenate([folded, numbers[whole:]])
    return np.asarray(operation.reduce(numbers, dtype=dtype), np.float64)
