"""When each row was taken: which columns say so, and the order that they put the rows in."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from pca_core.arrays import Array, distinct, without
from pca_core.errors import PcaError
from pca_core.lazy import lazy
from pca_core.runtime.rows import sample_positions
from pca_server.tables.cells.dates import as_datetimes, as_periods, as_seconds, date_order
from pca_server.tables.cells.vocabulary import date_part_order, names_a_part_of_a_year, names_a_period, names_a_year
from pca_server.tables.chunk import Chunk
from pca_server.tables.columns import column_values, find_column
from pca_server.tables.plan import Clock, DateForm
from pca_server.tables.survey.roles import Roles
from pca_server.tables.table import Table

# Dates, and what may tell series apart, are sought among this many columns that are not fitted.
_MOST_CANDIDATES = 30
_JUDGED_DATES = 5000
# Where this share of the rows repeat a date, they may be several series.
_REPEATED = 0.1
# A clock that is put back for the winter repeats an hour, and the rows are in order all the same.
_IN_ORDER = 0.99
# Steps are even if this share of them is this near the usual one: weekends and short months are allowed for.
_EVEN_SHARE, _EVEN_TOLERANCE = 0.6, 0.15


@dataclass(frozen=True)
class Timeline:
    """Of some rows, in the table's order."""

    # NaN for a row without a date.
    times: Array
    # Each row's series, all 0 if there is one.
    series: Array

    @classmethod
    def of(cls, clock: Clock, cells: Callable[[str], pl.Series]) -> "Timeline":
        first, *finer = map(cells, clock.columns)
        times = _first_part(first, clock.form)
        if finer:
            parts = [times, *((as_seconds(part) if part.dtype == pl.String else part).to_numpy() for part in finer)]
            times = _ranks(np.array(parts, np.float64))
        return cls(times, np.zeros(len(times), np.intp) if clock.within is None else series_codes(cells(clock.within)))

    @classmethod
    def read(cls, table: Table, clock: Clock, chunks: Iterable[Chunk]) -> "Timeline":
        names = [*clock.columns, *([clock.within] if clock.within else [])]
        cells = _whole_columns(table, [find_column(table, name, "The date") for name in names], chunks)
        return cls.of(clock, cells.__getitem__)

    @lazy
    def direction(self) -> int:
        """1 if the rows stand oldest first in one series, −1 if newest first, else 0."""
        known = self.times[~np.isnan(self.times)]
        steps = np.diff(known)
        if self.series.any() or not steps.any():
            return 0 if self.series.any() else 1
        needed = _IN_ORDER if len(distinct(known)) < len(known) else 1
        return next((sign for sign in (1, -1) if np.mean(sign * steps >= 0) >= needed), 0)

    @lazy
    def order(self) -> Array:
        """The rows of each series in turn, oldest first."""
        if self.direction:
            return np.arange(len(self.times))[:: self.direction]
        return np.lexsort((self.times, self.series))

    @lazy
    def repeats(self) -> Array:
        """The rows that have the date of another in their series."""
        order = np.lexsort((self.times, self.series))
        return np.asarray(order[1:][(np.diff(self.times[order]) == 0) & (np.diff(self.series[order]) == 0)])

    def is_even(self, positions: Array) -> bool:
        """Whether the rows come at a steady pace, as in a series, and are not just things that have a date."""
        steps = np.diff(self.times[self.order])
        if self.direction:
            steps = steps / np.abs(np.diff(positions[self.order]))
        steps = steps[(np.diff(self.series[self.order]) == 0) & ~np.isnan(steps)]
        usual = np.median(steps) if len(steps) else 0
        return bool(usual > 0 and np.mean(np.abs(steps / usual - 1) <= _EVEN_TOLERANCE) >= _EVEN_SHARE)


def find_timelines(table: Table, roles: Roles, fitted: Array, chunks: Iterable[Chunk]) -> dict[Clock, Timeline]:
    """None; one; or two, if the day and the month could be either way round."""
    others = without(np.arange(len(table.names)), fitted)[:_MOST_CANDIDATES].tolist()
    if not (dating := list(_dating_columns(table, roles, others))):
        return {}
    grouping = grouping_columns(table, roles, others)
    cells = _whole_columns(table, {*grouping, *(column for columns in dating for column in columns)}, chunks)
    found = []
    for columns in dating:
        names = tuple(table.names[column] for column in columns)
        clocks = [Clock(names, form) for form in _forms(names[0], cells[names[0]])]
        within = [table.names[column] for column in grouping if column not in columns]
        timelines = dict(_with_series(clock, within, cells.__getitem__) for clock in clocks)
        ordered = [(clock, timeline) for clock, timeline in timelines.items() if _stands_in_order(timeline)]
        if ordered:
            # Either reading of the day and the month may be in order. The one with the shorter steps is meant.
            return dict([min(ordered, key=lambda pair: float(np.nanmedian(np.abs(np.diff(pair[1].times)))))])
        found.append(timelines)
    return found[0]


def order_in_time(table: Table, roles: Roles, fitted: Array) -> Array:
    """Of all the rows; as they stand, if they have no date. Every date is read only if a sample is out of order."""
    timelines = find_timelines(table, roles, fitted, [table.survey.sample])
    if len(timelines) != 1:
        return np.arange(table.n_rows)
    ((clock, sampled),) = timelines.items()
    if sampled.direction:
        return np.arange(table.n_rows)[:: sampled.direction]
    return Timeline.read(table, clock, table.chunks()).order


def grouping_columns(table: Table, roles: Roles, others: Sequence[int]) -> list[int]:
    """Those that repeat their values, and are not about time."""
    sample = table.survey.sample
    return [
        column
        for column in others[:_MOST_CANDIDATES]
        if roles.others.get(column) not in ("date", "empty", "unreadable", "address")
        and not (names_a_part_of_a_year(table.names[column]) or names_a_year(table.names[column]))
        and 1 < column_values(table, sample, column).n_unique() < len(sample)
    ]


def _stands_in_order(timeline: Timeline) -> bool:
    if len(timeline.times) < 2 or np.isnan(np.diff(timeline.times)).all():
        return False
    by_series = np.argsort(timeline.series, kind="stable")
    steps = np.diff(timeline.times[by_series])[np.diff(timeline.series[by_series]) == 0]
    return bool(timeline.direction or (steps > 0).all() or (steps < 0).all())


def _dating_columns(table: Table, roles: Roles, others: Sequence[int]) -> Iterator[list[int]]:
    """Each way of dating the rows, the likeliest first."""
    names, sample = table.names, table.survey.sample
    dates = [column for column in roles.having("date") if column in others]
    finer = [column for column in others if names_a_part_of_a_year(names[column]) and not table.is_text[column]]
    texts = [column for column in others if table.is_text[column] and column not in dates] if dates else []
    times_of_day = [column for column in texts if _holds_times_of_day(sample.beside[column])]
    years = [column for column in others if names_a_year(names[column]) and not table.is_text[column]]
    for column in dates:
        if column not in finer + years:
            yield [column, *(times_of_day[:1] or finer)]
    if parts := sorted(years[:1] + finer) if years else []:
        yield [parts[place] for place in date_part_order([names[column] for column in parts])]
    for column in roles.having("identifier"):
        if column in others and column not in years and not table.is_text[column] and names_a_period(names[column]):
            yield [column]


def _holds_times_of_day(cells: pl.Series) -> bool:
    first = cells.drop_nulls().head(20)
    return len(first) > 0 and not as_seconds(first).has_nulls()


def _forms(name: str, cells: pl.Series) -> list[DateForm]:
    if cells.dtype != pl.String:
        return ["numbers"]
    try:
        return [date_order(name, cells[sample_positions(len(cells), _JUDGED_DATES)]) or "periods"]
    except PcaError:
        return ["dmy", "mdy"]


def _with_series(clock: Clock, candidates: Sequence[str], cells: Callable[[str], pl.Series]) -> tuple[Clock, Timeline]:
    """Where dates repeat, the column with the fewest values that makes each row's date its own."""
    timeline = Timeline.of(clock, cells)
    if len(timeline.repeats) < _REPEATED * len(timeline.times):
        return clock, timeline
    counts = {name: cells(name).n_unique() for name in candidates}
    for name in sorted(counts, key=counts.__getitem__):
        if 1 < counts[name] <= len(timeline.times) / 2:
            panel = replace(timeline, series=series_codes(cells(name)))
            if not len(panel.repeats):
                return replace(clock, within=name), panel
    return clock, timeline


def _first_part(cells: pl.Series, form: str) -> Array:
    if form == "numbers":
        return np.asarray(cells.to_numpy(), np.float64)
    times = as_periods(cells) if form == "periods" else as_datetimes(cells, form).dt.epoch("s")
    return times.cast(pl.Float64).to_numpy()


def _ranks(parts: Array) -> Array:
    """Of the dates that these parts, one a row, spell out."""
    order, ranks = np.lexsort(parts[::-1]), np.zeros(parts.shape[1])
    ranks[order[1:]] = np.cumsum(np.diff(parts[:, order]).any(axis=0))
    return np.where(np.isnan(parts).any(axis=0), np.nan, ranks)


def series_codes(cells: pl.Series) -> Array:
    return np.asarray(cells.rank("dense").fill_null(0).to_numpy(), np.intp) - 1


def _whole_columns(table: Table, columns: Collection[int], chunks: Iterable[Chunk]) -> dict[str, pl.Series]:
    pieces = [[column_values(table, chunk, column) for column in columns] for chunk in chunks]
    return {table.names[column]: pl.concat(own) for column, own in zip(columns, zip(*pieces, strict=True), strict=True)}
