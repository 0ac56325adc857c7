"""What one pass over a table leaves behind, so that no later decision needs another."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from pca_core.arrays import Array, count_marked, is_sparse, stored_values, take_columns
from pca_core.runtime.supervision import memory_limit
from pca_core.runtime.threads import CORES, even_ranges, in_parallel
from pca_server.tables.chunk import Chunk, join_chunks

EDGE_ROWS = 12
_SAMPLE_ROWS, _SAMPLE_CELLS = 20_000, 2_000_000
# Columns with gaps are summed from copies of this size.
_GAPPY_CELLS = 2**18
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
    gaps: Array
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
            self.gaps + other.gaps,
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


class Surveyor:
    """Gathers surveys of chunks or of whole parts, in order. Each numbers its own rows from 0."""

    def __init__(self, seed: int = 0) -> None:
        self._seed, self._n_rows = seed, 0
        self._pending: list[Survey] = []
        # No row with a larger key can enter the sample any more.
        self._bar = 1.0

    def add_chunk(self, chunk: Chunk) -> None:
        n_rows = len(chunk)
        row_cells = max((stored_values(chunk.numbers).size + chunk.text_bytes / 8) / n_rows, 1)
        size = int(np.clip(min(_SAMPLE_CELLS, memory_limit() // 128) // row_cells, 50, _SAMPLE_ROWS))
        size = self._pending[0].sample_size if self._pending else size
        keys = np.random.default_rng([self._seed, self._n_rows]).random(n_rows)
        picks = np.flatnonzero(keys < self._bar)
        picks = picks[_smallest(keys[picks], size)]
        # Taking by index copies, so that these few rows do not keep a whole chunk alive.
        edge = np.arange(min(EDGE_ROWS, n_rows))
        sample = chunk if len(picks) == n_rows else chunk.take(picks)
        extent = None if is_sparse(chunk.numbers) else _extent(chunk.numbers)
        self.add(
            Survey(n_rows, chunk.take(edge), chunk.take(n_rows - len(edge) + edge), sample, keys[picks], size, extent)
        )

    def add(self, survey: Survey) -> None:
        self._pending.append(survey)
        self._n_rows += survey.n_rows
        # Merging copies the sample, so it waits until there is as much again to merge.
        if (
            len(self._pending) > 32
            or sum(len(each.keys) + 2 * EDGE_ROWS for each in self._pending) > 2.5 * survey.sample_size
        ):
            self.result()

    def result(self) -> Survey | None:
        """None if there were no rows."""
        if len(self._pending) > 1:
            self._pending = [merged := _merge(self._pending)]
            self._bar = float(merged.keys.max()) if len(merged.keys) == merged.sample_size else 1.0
        return next(iter(self._pending), None)


def _merge(surveys: list[Survey]) -> Survey:
    starts = list(accumulate((survey.n_rows for survey in surveys), initial=0))

    def joined(chunks: Iterable[Chunk]) -> Chunk:
        moved = (
            replace(chunk, positions=chunk.row_positions() + start)
            for chunk, start in zip(chunks, starts, strict=False)
        )
        return join_chunks(list(moved))

    keys, size = np.concatenate([survey.keys for survey in surveys]), surveys[0].sample_size
    bar = keys[_smallest(keys, size)].max()
    extents = [survey.extent for survey in surveys if survey.extent]
    return Survey(
        starts[-1],
        joined(survey.first_rows for survey in surveys[:EDGE_ROWS]).take(np.arange(min(EDGE_ROWS, starts[-1]))),
        joined(survey.last_rows for survey in surveys).take(np.arange(-min(EDGE_ROWS, starts[-1]), 0)),
        joined(survey.sample.take(np.flatnonzero(survey.keys <= bar)) for survey in surveys),
        keys[keys <= bar],
        size,
        sum(extents[1:], extents[0]) if len(extents) == len(surveys) else None,
    )


def _smallest(keys: Array, count: int) -> Array:
    return np.arange(len(keys)) if len(keys) <= count else np.sort(np.argpartition(keys, count)[:count])


def _extent(numbers: Array) -> Extent:
    spans = even_ranges(len(numbers), CORES if numbers.size > 2**22 else 1)
    first, *rest = in_parallel(lambda span: _extent_of(numbers[span.start : span.stop]), spans)
    return sum(rest, first)


def _extent_of(numbers: Array) -> Extent:
    with np.errstate(all="ignore"):
        sums = _down_columns(np.add, numbers)
        # The forms that skip NaN are slower, and the sums show whether they are needed.
        extremes = (np.fmin, np.fmax) if np.isnan(sums).any() else (np.minimum, np.maximum)
        lowest, highest = (_down_columns(extreme, numbers) for extreme in extremes)
        gaps = np.zeros(len(sums), np.int64)
        if len(gappy := np.flatnonzero(np.isnan(sums))):
            for start in range(0, len(numbers), height := max(_GAPPY_CELLS // len(gappy), 8)):
                cells = take_columns(numbers[start : start + height], gappy)
                is_gap = np.isnan(cells)
                part = np.where(is_gap, 0, cells).sum(axis=0, dtype=np.float64)
                gaps[gappy] += count_marked(cells, is_gap, 0)
                sums[gappy] = part if start == 0 else sums[gappy] + part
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
    return Extent(sums, gaps, lowest, highest, plain_lowest, plain_highest, *counts)


def _down_columns(operation: np.ufunc, numbers: Array) -> Array:
    height, width = numbers.shape
    dtype = np.float64 if operation is np.add else None
    if numbers.flags.c_contiguous and 0 < width < 256 and height > 1024:
        # NumPy's inner loop runs along a row, so short rows are taken 64 at a time.
        whole = height // 64 * 64
        folded = operation.reduce(numbers[:whole].reshape(-1, 64 * width), dtype=dtype).reshape(64, width)
        numbers = np.concatenate([folded, numbers[whole:]])
    return np.asarray(operation.reduce(numbers, dtype=dtype), np.float64)
