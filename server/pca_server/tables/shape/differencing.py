"""From series to their changes: each row less the one before it, by date where the rows are dated."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pca_core.arrays import Array, dense, distinct, pick
from pca_core.errors import PcaError
from pca_core.inference.memory import is_trending
from pca_core.phrases import clip, quoted
from pca_core.runtime.rows import Block, Shape
from pca_core.runtime.supervision import claim
from pca_core.steps.changes import Changes
from pca_core.steps.step import refuse_densifying
from pca_server.tables.cells.vocabulary import names_a_period
from pca_server.tables.chunk import Chunk
from pca_server.tables.columns import columns_as_matrix
from pca_server.tables.plan import Clock, Differencing
from pca_server.tables.remarks import Differenced, Dropped
from pca_server.tables.selection import Selection
from pca_server.tables.shape.rebuilding import rebuilt
from pca_server.tables.survey.roles import Roles, with_settled_roles
from pca_server.tables.survey.timeline import Timeline, find_timelines
from pca_server.tables.table import Table, run_here

# Of the columns outside the fit, this many are looked at for a trend.
_MOST_FOLLOWERS = 1000


def find_clock(table: Table, roles: Roles, fitted: Array) -> Clock | None:
    timelines = find_timelines(table, roles, fitted, table.chunks())
    if len(timelines) > 1:
        raise PcaError(
            "ambiguous_table",
            f"The dates in {quoted(next(iter(timelines)).columns[:1])} could have the day or the month first, and are "
            "in order neither way, so the row before each is unknown. Write them as 2024-03-31, or sort the rows.",
        )
    return next(iter(timelines), None)


def plan_differencing(table: Table, roles: Roles, selection: Selection, step: Changes, logs_all: bool) -> Differencing:
    """A column outside the fit that trends becomes changes too: its level could follow no axis of changes."""
    fitted = selection.columns
    clock, sample = find_clock(table, roles, fitted), table.survey.sample
    fixed = {selection.weight, selection.label, *map(table.index.find, clock.columns if clock else ())}
    others = np.setdiff1d(roles.measurements, fitted)[:_MOST_FOLLOWERS]
    others = others[[column not in fixed and not names_a_period(table.names[column]) for column in others]]
    values = columns_as_matrix(table, sample, others.tolist()).astype(np.float64)
    if clock:
        values = values[Timeline.read(table, clock, [sample]).order]
    trends = np.array([_trends(column[np.isfinite(column)]) for column in values.T], bool)
    logged = others[trends & ~(values <= 0).any(axis=0)] if logs_all else others[:0]
    columns = pick(table.names, np.concatenate([fitted, others[trends]]))
    return Differencing(columns, step.logged + pick(table.names, logged), step.logged_plus_one, clock)


def _trends(values: Array) -> bool:
    """A column that holds its value for long, such as a regime or a flag, is no series."""
    return len(distinct(values)) > len(values) / 4 > 1 and is_trending(values[:, None])


def as_planned(table: Table, plan: Differencing) -> Table:
    columns = np.array([table.index.find(name) for name in plan.columns], np.intp)
    return differenced(table, columns, plan.columns, Changes(plan.logged, plan.logged_plus_one), plan.clock)


def differenced(table: Table, columns: Array, names: Sequence[str], step: Changes, clock: Clock | None) -> Table:
    """`names` are those by which `step` knows the columns. The first row of a series has no change, and goes."""
    if table.survey.extent is None:
        refuse_densifying(Shape(table.n_rows, len(table.numeric), density=1))
    timeline = Timeline.read(table, clock, table.chunks()) if clock else None
    before, slots = _rows_before(table, clock, timeline), table.slots(columns)
    borrowed = _rows_across_chunks(table, before, slots)

    def change(chunk: Chunk) -> Chunk:
        positions, numbers = chunk.row_positions(), dense(chunk.numbers)
        later = chunk.keep(before[positions] >= 0)
        wanted = before[later.row_positions()]
        is_near = (wanted >= positions[0]) & (wanted <= positions[-1])
        values, origins = np.empty((len(later), len(slots))), np.empty(len(later), np.intp)
        near, far = wanted[is_near] - positions[0], np.searchsorted(borrowed.positions, wanted[~is_near])
        values[is_near], origins[is_near] = numbers[near][:, slots], chunk.row_origins()[near]
        values[~is_near], origins[~is_near] = borrowed.numbers[far], borrowed.row_origins()[far]
        changed = np.array(dense(later.numbers), np.float64)
        changes = step.between(Block(values, origins), Block(changed[:, slots], later.row_origins()), names)
        changed[:, slots] = changes.values
        return replace(later, numbers=changed)

    # Another machine might cut the parts into other chunks.
    if (new := rebuilt(replace(with_settled_roles(table), runner=run_here), change)) is None:
        raise PcaError("too_few_rows", "A change takes two rows of one series. Give the row before too.")
    remarks = (
        Differenced(clock, timeline.direction if timeline else 1),
        Dropped("no earlier row", table.n_rows - new.n_rows),
    )
    return replace(new, remarks=(*new.remarks, *remarks))


def _rows_before(table: Table, clock: Clock | None, timeline: Timeline | None) -> Array:
    """Each row's predecessor, −1 for the first of a series."""
    if clock is None or timeline is None:
        return np.arange(table.n_rows) - 1
    undated = np.flatnonzero(np.isnan(timeline.times))
    if not timeline.direction and len(unplaced := undated if len(undated) else timeline.repeats):
        row = int(table.take(unplaced[:1]).row_origins()[0]) + 1
        fault = "has no date" if len(undated) else "repeats a date, and no column tells the series apart"
        raise PcaError(
            "ambiguous_table",
            f"The rows are not in order of '{clip(clock.columns[0])}', and row {row} {fault}, so the row before it is "
            "unknown. Keep one dated series with where, or give each its own column with pivot.",
        )
    order, before = timeline.order, np.full(table.n_rows, -1)
    follows = np.diff(timeline.series[order]) == 0
    before[order[1:][follows]] = order[:-1][follows]
    return before


def _rows_across_chunks(table: Table, before: Array, slots: Array) -> Chunk:
    """The predecessors that lie in another chunk than their row. In a sorted table they are few."""
    wanted = []
    for chunk in table.chunks():
        own = before[chunk.row_positions()]
        wanted.append(own[(own >= 0) & ((own < chunk.positions[0]) | (own > chunk.positions[-1]))])
    positions = distinct(np.concatenate(wanted))
    claim(24 * len(positions) * len(table.numeric), "Putting these rows in order of date", "Sort the file by date")
    found = table.take(positions) if len(positions) else table.survey.first_rows.take(positions)
    return Chunk(dense(found.numbers)[:, slots], {}, positions, found.row_origins())
