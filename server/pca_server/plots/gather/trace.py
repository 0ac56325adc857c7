"""Figures of every row against time, thinned so that no peak is lost."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import Array
from pca_core.inference.outliers import OutlierWatch
from pca_core.phrases import listing
from pca_server.plots.drawing.marks import full_names
from pca_server.tables.cells.dates import years_as_milliseconds
from pca_server.tables.survey.roles import Roles
from pca_server.tables.survey.timeline import Timeline, find_timelines
from pca_server.tables.table import Table

# About one for each pixel of a wide panel.
_STRETCHES = 700


@dataclass(frozen=True)
class Times:
    title: str
    # NaN for a row without a date.
    values: Array
    are_dates: bool = False
    # A panel has several series, which no one line can join.
    is_one_series: bool = True

    @classmethod
    def of(cls, table: Table, roles: Roles, fitted: Array, positions: Array, origins: Array) -> "Times":
        """Of the rows at these positions. Without a date, that is their number in the file."""
        clocks = list(find_timelines(table, roles, fitted, [table.survey.sample]))
        if len(clocks) != 1:
            return cls("Row", origins + 1.0)
        (clock,) = clocks
        timeline = Timeline.read(table, clock, table.chunks())
        values = timeline.times
        if len(clock.columns) > 1:
            coarse = Timeline.read(table, replace(clock, columns=clock.columns[:1]), table.chunks()).times
            values = _spread_within(coarse, timeline.times)
        if clock.form != "numbers":
            values = years_as_milliseconds(values) if clock.form == "periods" else np.round(1000 * values)
        return cls(listing(clock.columns), values[positions], clock.form != "numbers", not timeline.series.any())


def _spread_within(coarse: Array, ranks: Array) -> Array:
    """The months of a year, or the hours of a day, evenly over it."""
    known = np.flatnonzero(~np.isnan(ranks))
    starts, period = np.unique(coarse[known], return_inverse=True)
    first = np.full(len(starts), np.inf)
    np.minimum.at(first, period, ranks[known])
    within, times = ranks[known] - first[period], np.full(len(ranks), np.nan)
    step = np.diff(starts).min() if len(starts) > 1 else 1
    times[known] = coarse[known] + step * within / (within.max(initial=0) + 1)
    return times


def outline(x: Array, y: Array) -> Array:
    """The places, in order of x, of the lowest and the highest y in each stretch."""
    known = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    order = known[np.argsort(x[known], kind="stable")]
    if len(order) <= 3 * _STRETCHES:
        return order
    length = -(-len(order) // _STRETCHES)
    stretches = np.pad(y[order], (0, -len(order) % length), mode="edge").reshape(-1, length)
    starts = length * np.arange(len(stretches))
    return np.asarray(order[np.unique([starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)])])


@dataclass(frozen=True)
class Trace:
    """One figure of some rows, in order of time."""

    x: Array
    y: Array
    positions: Array
    names: list[str]


@dataclass(frozen=True)
class Run:
    """Several figures of the same rows."""

    times: Times
    positions: Array
    # Rows × figures.
    values: Array
    names_at: Callable[[Array], list[str]]
    # The positions of the rows that must be drawn, since they are to be labelled.
    labelled: Array
    # Whether the rows that are not drawn can be found by name.
    is_findable: bool = False

    def drawn(self, figure: int) -> Trace:
        x, y = self.times.values, self.values[:, figure]
        asked = np.flatnonzero(np.isin(self.positions, self.labelled) & np.isfinite(x) & np.isfinite(y))
        rows = np.union1d(outline(x, y), asked)
        return self._trace(figure, rows[np.argsort(x[rows], kind="stable")])

    def others(self, figure: int, drawn: Trace) -> Trace:
        is_other = ~np.isin(self.positions, drawn.positions) & np.isfinite(self.times.values + self.values[:, figure])
        return self._trace(figure, np.flatnonzero(is_other & self.is_findable))

    def _trace(self, figure: int, rows: Array) -> Trace:
        positions = self.positions[rows]
        return Trace(
            self.times.values[rows], self.values[rows, figure], positions, full_names(self.names_at(positions))
        )


@dataclass(frozen=True)
class Control:
    """A run of T² and Q, and what pca_transform says of it."""

    run: Run
    watch: OutlierWatch
    # The columns that put the rows at some positions over a limit.
    blame: Callable[[Array], list[str]]
    # The position of the row at which the first sustained alarm begins.
    alarm: int | None
    # What the rows are, and what was found.
    subject: str
    sentences: list[str]
