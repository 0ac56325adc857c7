"""A block of like measurements, and what stands outside it: an outcome beside a spectrum, a score beside samples."""

from collections import Counter

import numpy as np
import polars as pl

from pca_core.arrays import Array, dense, is_sparse, pick
from pca_core.findings import Finding, Severity
from pca_server.tables.columns import row_names
from pca_server.tables.survey.roles import are_ratings
from pca_server.tables.survey.suspects.findings import JUDGED_COLUMNS, OutsideTheBlock, UnlikeRows
from pca_server.tables.table import Table

_FEWEST_IN_A_BLOCK, _BLOCK_SHARE, _MOST_OUTSIDE = 8, 0.75, 30
# Samples differ in depth or loading by a few times. This many powers of ten with no sample between are another unit.
_GAP_IN_DECADES = 1.3
_MOST_JUDGED_ROWS, _MOST_LISTED_ROWS, _FEWEST_SAMPLES = 2000, 60, 3


def outside_the_block(table: Table, columns: Array) -> list[Finding]:
    if not table.has_names or table.survey.extent is None or len(columns) <= _FEWEST_IN_A_BLOCK:
        return []
    names = pl.Series(pick(table.names, columns))
    stems = names.str.replace_all(r"\d+([.,]\d+)?", "#")
    stem = stems.mode().min()
    in_block = (stems == stem).to_numpy()
    if _is_a_block(in_block):
        # Wavelengths and years are a scale. Beside Q1, Q2, … another column may be one more of the same.
        is_a_scale = names.filter(in_block).str.contains(r"\d{3}|\d[.,]\d").all() or stem == "#"
        is_foreign = ~names.str.contains(r"\d").to_numpy() if is_a_scale else _lie_outside(table, columns, in_block)
        return _finding(table, columns, in_block, ~in_block & is_foreign, "warning")
    if len(columns) <= JUDGED_COLUMNS and _is_a_block(in_block := are_ratings(table, columns)):
        is_odd = _are_on_another_scale(table, columns, in_block, names)
        is_foreign = ~in_block & _lie_outside(table, columns, in_block)
        return _finding(table, columns, in_block & ~is_odd, is_foreign | is_odd, "info")
    return []


def _are_on_another_scale(table: Table, columns: Array, ratings: Array, names: pl.Series) -> Array:
    """Such as education from 1 to 5 beside the items A1, A2, … from 1 to 6: both its name and its top differ."""
    assert table.survey.extent is not None
    tops, items = table.survey.extent.highest[table.slots(columns)], ratings & names.str.contains(r"\d").to_numpy()
    if not _is_a_block(items):
        return np.zeros_like(ratings)
    return np.asarray(ratings & ~items & ~np.isin(tops, tops[items]))


def _is_a_block(flags: Array) -> bool:
    return bool(flags.sum() >= max(_FEWEST_IN_A_BLOCK, _BLOCK_SHARE * len(flags), len(flags) - _MOST_OUTSIDE))


def _lie_outside(table: Table, columns: Array, in_block: Array) -> Array:
    """Whether each column's mean is beyond every value in the block."""
    extent, slots = table.survey.extent, table.slots(columns)
    assert extent is not None
    means = extent.sums[slots] / np.maximum(table.n_rows - extent.gaps[slots], 1)
    return np.asarray((means < extent.lowest[slots][in_block].min()) | (means > extent.highest[slots][in_block].max()))


def _finding(table: Table, columns: Array, in_block: Array, outside: Array, severity: Severity) -> list[Finding]:
    if not outside.any():
        return []
    first, last = pick(table.names, columns[in_block][[0, -1]])
    return [
        OutsideTheBlock(
            int(in_block.sum()), (first, last), severity=severity, columns=pick(table.names, columns[outside])
        )
    ]


def typical_sizes(values: Array) -> Array:
    """Of each row, in powers of ten. Zeros and gaps do not count, and a row of nothing else has NaN."""
    sizes = np.abs(values, dtype=np.float64)
    known = np.isfinite(sizes) & (sizes > 0)
    return np.asarray(np.log10(np.where(known, sizes, 1)).sum(axis=1) / known.sum(axis=1))


def unlike_rows(table: Table, label: int | None) -> list[Finding]:
    sample = table.survey.sample
    if (
        label is None
        or is_sparse(sample.numbers)
        or not _FEWEST_SAMPLES < len(sample) == table.n_rows <= _MOST_JUDGED_ROWS
    ):
        return []
    sizes = typical_sizes(dense(sample.numbers[:, : 10 * JUDGED_COLUMNS]))
    ordered = np.sort(sizes[~np.isnan(sizes)])
    edges = ordered[1:][np.diff(ordered) > _GAP_IN_DECADES]
    if not len(edges):
        return []
    names, bands = row_names(table, sample, label).to_list(), np.searchsorted(edges, sizes, "right")
    # Amounts are larger than the counts and scores that describe them, so the highest band with several rows is meant.
    band = max((band for band, count in Counter(bands.tolist()).items() if count >= _FEWEST_SAMPLES), default=None)
    if band is None:
        return []
    samples = [name for name, own in zip(names, bands, strict=True) if own == band]
    others = tuple(name for name, own in zip(names, bands, strict=True) if own != band)
    return [UnlikeRows(others, _pattern(samples, names))]


def _pattern(samples: list[str], names: list[str]) -> tuple[str, ...]:
    """Of families such as "Intensity A" and "LFQ intensity A", the last: programs append what they derive."""
    starts = Counter(name.rpartition(" ")[0] for name in samples if " " in name)
    for start in reversed([start for start, count in starts.items() if count >= _FEWEST_SAMPLES]):
        if {name for name in names if name.startswith(f"{start} ")} <= set(samples):
            return (f"{start} *",)
    return tuple(samples) if len(samples) <= _MOST_LISTED_ROWS else ()
