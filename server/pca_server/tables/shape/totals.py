"""Rows at either end of a table that were worked out from the others: totals, means and the like.

A label alone proves nothing, and no tolerance here is absolute: Max is a name, SD is a state, and
values may all be under 0.1.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from pca_core.arrays import Array, dense
from pca_core.lazy import lazy
from pca_server.tables.cells.addresses import masked
from pca_server.tables.cells.vocabulary import TOTAL_LABEL
from pca_server.tables.chunk import Chunk
from pca_server.tables.plan import Totals
from pca_server.tables.shape.rebuilding import rebuilt
from pca_server.tables.table import Table

# Words that name no sample, and what each may stand for.
_PLAIN_LABELS = {
    TOTAL_LABEL: ("sum", "mean"),
    r"all|overall": ("sum", "mean"),
    r"(\w+ )?(mean|average|avg)|moyenne|mittelwert": ("mean",),
    r"median": ("median",),
    r"minimum": ("min",),
    r"maximum": ("max",),
    r"std\.?( ?dev\w*)?|st\.? ?dev\w*|standard deviation": ("sd", "population sd"),
    r"variance": ("variance", "population variance"),
    r"count": ("count",),
}
# These may name a person, a state or a compass point, so each such row must show what it is.
_DOUBTFUL_LABELS = {"min": ("min",), "max": ("max",), "sd": ("sd", "population sd"), "n": ("count",)}
# A sum that is printed to three significant digits is this far off.
_SUM_PRINTING = 5e-3
_UNLABELLED_PRINTING = 1e-3
# However coarsely a figure is printed, a looser match than this share of its column's range is chance.
_WIDEST_MATCH = 0.1
# In fewer rows, or with sums of fewer last digits than this, small whole numbers add up by chance.
_FEWEST_UNLABELLED_ROWS, _FEWEST_UNLABELLED_STEPS = 5, 20
_MOST_DECIMALS = 12
_JUDGED_COLUMNS = 300


@dataclass(frozen=True)
class _Candidate:
    label: str
    statistics: tuple[str, ...]
    is_doubtful: bool


def without_totals(table: Table, known: Totals | None) -> tuple[Table, Totals]:
    totals, names = (known, ()) if known else _find_totals(table)
    if totals == Totals():
        return table, totals
    kept = range(totals.first, table.n_rows - totals.last)

    def within(chunk: Chunk) -> Chunk:
        start = int(chunk.positions[0])
        inside = slice(max(kept.start - start, 0), max(kept.stop - start, 0))
        return (replace(chunk, origins=chunk.row_origins()) if totals.first else chunk).take(inside)

    rest = rebuilt(table, within)
    assert rest is not None
    return replace(rest, left_out_rows=table.left_out_rows + names), totals


def _find_totals(table: Table) -> tuple[Totals, tuple[str, ...]]:
    if table.survey.extent is None or table.n_rows < 3 or not len(table.numeric):
        return Totals(), ()
    for edge, from_top in (table.survey.last_rows, False), (table.survey.first_rows, True):
        inwards = edge.take(np.arange(len(edge))[:: 1 if from_top else -1])
        with np.errstate(all="ignore"):
            names = tuple(map(masked, _summary_rows(table, inwards)))
        if names:
            return Totals(first=len(names)) if from_top else Totals(last=len(names)), names
    return Totals(), ()


def _words_in(chunk: Chunk, row: int) -> list[str]:
    return [cells[row] for cells in chunk.beside.values() if cells.dtype == pl.String and cells[row]]


def _summary_rows(table: Table, inwards: Chunk) -> tuple[str, ...]:
    """The names of the outermost rows that summarise the rest."""
    candidates = []
    for row in range(min(len(inwards), table.n_rows - 2)):
        if (candidate := _candidate(table, inwards, row)) is None:
            break
        candidates.append(candidate)
    for count in range(len(candidates), 0, -1):
        if _are_summaries(candidates[:count], _Rest(table, inwards.take(slice(count)))):
            return tuple(candidate.label for candidate in candidates[:count])
    if not table.is_matrix and _Rest(table, inwards.take(slice(1))).adds_up_exactly():
        labels = _words_in(inwards, 0)
        return (labels[0] if labels else f"row {inwards.positions[0] + 1}",)
    return ()


def _candidate(table: Table, inwards: Chunk, row: int) -> _Candidate | None:
    position = inwards.positions[row]
    words = _words_in(inwards, row)
    words += [word for strays in table.tally.strays.values() for word, (at, _) in strays.items() if at == position]
    for word in words:
        for labels in _PLAIN_LABELS, _DOUBTFUL_LABELS:
            for pattern, statistics in labels.items():
                if re.search(pattern if pattern is TOTAL_LABEL else rf"(?i)^\W*({pattern})\W*$", word):
                    return _Candidate(word, statistics, labels is _DOUBTFUL_LABELS)
    return None


def _are_summaries(candidates: list[_Candidate], rest: "_Rest") -> bool:
    shown = [any(rest.matches(row, name) for name in each.statistics) for row, each in enumerate(candidates)]
    pairs = list(zip(candidates, shown, strict=True))
    if any(candidate.is_doubtful and not matches for candidate, matches in pairs):
        return False
    # One respondent called Max may well give the highest answer to every question.
    return any(matches and not candidate.is_doubtful for candidate, matches in pairs) or sum(shown) > 1


class _Rest:
    """The table without some rows at one end, against which those rows are checked."""

    def __init__(self, table: Table, outer: Chunk) -> None:
        assert table.survey.extent is not None
        self._rows = dense(outer.numbers[:, :_JUDGED_COLUMNS]).astype(np.float64)
        self._sums = table.survey.extent.sums[:_JUDGED_COLUMNS] - np.nansum(self._rows, axis=0)
        self._n_rows, self._survey, self._outer = table.n_rows - len(outer), table.survey, outer.row_positions()

    def matches(self, row: int, statistic: str) -> bool:
        """In half of the columns, since a totals row often has rates and gaps too."""
        given, expected = self._rows[row], self._statistic(statistic)
        spread = self._statistic("max") - self._statistic("min")
        rounding = _last_digit(given[None]) / 2
        if statistic == "sum":
            # The parts were rounded after adding them up. Their errors partly cancel.
            rounding = rounding + _last_digit(self._sample) * np.sqrt(self._n_rows)
        tolerance = np.minimum(rounding, _WIDEST_MATCH * spread) + 1e-6 * np.abs(expected)
        if statistic == "sum":
            tolerance += _SUM_PRINTING * np.abs(expected)
        elif len(self._sample) < self._n_rows and statistic != "mean":
            tolerance += _WIDEST_MATCH * (spread if statistic in ("min", "max", "median") else np.abs(expected))
        elif statistic == "mean" and len(self._sample) < self._n_rows:
            # How many cells are missing is known only roughly.
            tolerance += _SUM_PRINTING * np.abs(expected) * np.isnan(self._sample).any(axis=0)
        telling = np.isfinite(given) & np.isfinite(expected) & (spread > 0)
        return bool(telling.any() and (np.abs(given - expected) <= tolerance)[telling].mean() >= 0.5)

    def adds_up_exactly(self) -> bool:
        """Without a label, every column must."""
        given, known = self._rows[0], np.isfinite(self._rows[0]) & np.isfinite(self._sums)
        close = np.abs(given - self._sums) <= _UNLABELLED_PRINTING * np.abs(self._sums)
        if self._n_rows + 1 < _FEWEST_UNLABELLED_ROWS or not close[known].all():
            return False
        steps = (np.abs(self._sums) / _last_digit(self._sample))[known]
        return bool(np.count_nonzero(steps >= 1) > 1 and steps.sum() > _FEWEST_UNLABELLED_STEPS)

    @lazy
    def _sample(self) -> Array:
        sample = self._survey.sample
        inner = np.flatnonzero(~np.isin(sample.row_positions(), self._outer))
        return dense(sample.numbers[inner, :_JUDGED_COLUMNS]).astype(np.float64)

    def _statistic(self, name: str) -> Array:
        """NaN for a column with fewer than two values."""
        known = np.isfinite(self._sample)
        enough = known.sum(axis=0) > 1
        if not enough.any():
            return np.full(len(enough), np.nan)
        values = np.where(enough, np.where(known, self._sample, np.nan), 0)
        counts = known.sum(axis=0) * self._n_rows / len(values)
        statistics: dict[str, Callable[[], Array]] = {
            "sum": lambda: self._sums,
            "mean": lambda: self._sums / counts,
            "count": lambda: counts,
            "median": lambda: np.nanmedian(values, axis=0),
            "min": lambda: np.nanmin(values, axis=0),
            "max": lambda: np.nanmax(values, axis=0),
            "sd": lambda: np.nanstd(values, axis=0, ddof=1),
            "population sd": lambda: np.nanstd(values, axis=0),
            "variance": lambda: np.nanvar(values, axis=0, ddof=1),
            "population variance": lambda: np.nanvar(values, axis=0),
        }
        return np.where(enough, statistics[name](), np.nan)


def _last_digit(rows: Array) -> Array:
    """For each column, the unit of the last decimal that its first rows were written with."""
    rows = rows[:200]
    unit = np.full(rows.shape[1], 10.0**-_MOST_DECIMALS) * np.fmax.reduce(np.abs(rows))
    for decimals in range(_MOST_DECIMALS, -1, -1):
        unit[((np.round(rows, decimals) == rows) | np.isnan(rows)).all(axis=0)] = 10.0**-decimals
    return np.asarray(unit)
