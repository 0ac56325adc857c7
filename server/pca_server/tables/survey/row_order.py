"""What a table's dates and groups tell the core about the order of its rows."""

import numpy as np

from pca_core.arrays import Array, without
from pca_core.inference.row_order import RowOrder
from pca_core.runtime.rows import sample_positions
from pca_server.tables.cells.vocabulary import names_a_year
from pca_server.tables.columns import column_values
from pca_server.tables.survey.roles import Roles
from pca_server.tables.survey.timeline import Timeline, find_timelines, grouping_columns, series_codes
from pca_server.tables.table import Table

# Reading dates is slow, and this many show how the rows stand.
_DATED_ROWS = 3000
_LEADING_COLUMNS = 40
# Rows are in order if this share of them lie beside the next in time. The rest are the ends of series.
_NEIGHBOURS_IN_PLACE = 0.75


def row_order(table: Table, roles: Roles, fitted: Array) -> RowOrder:
    def levels(positions: Array) -> list[Array]:
        others = without(np.arange(len(table.names)), fitted).tolist()
        if not (grouping := grouping_columns(table, roles, others)):
            return []
        chunk = table.take(positions)
        return [series_codes(column_values(table, chunk, column)) for column in grouping]

    sample = table.survey.sample
    if len(sample) > _DATED_ROWS:
        # With the first rows whole, the repeated dates of a panel show.
        sample = sample.take(np.union1d(np.arange(_DATED_ROWS // 2), sample_positions(len(sample), _DATED_ROWS // 2)))
    # A year dates the rows even if it is fitted.
    years = [column for column in fitted[:_LEADING_COLUMNS].tolist() if names_a_year(table.names[column])]
    timelines = find_timelines(table, roles, np.setdiff1d(fitted, years), [sample])
    if len(timelines) != 1:
        return RowOrder(levels=levels)
    ((clock, timeline),) = timelines.items()

    def by_time(positions: Array) -> Array:
        return Timeline.read(table, clock, [table.take(positions)]).order

    # A panel may stand series by series.
    is_in_order = len(sample) < 2 or np.mean(np.abs(np.diff(timeline.order)) == 1) > _NEIGHBOURS_IN_PLACE
    return RowOrder(timeline.is_even(sample.row_positions()), None if is_in_order else by_time, levels)
