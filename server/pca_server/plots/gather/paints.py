"""What the rows can be coloured by: a column, or their clusters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_server.analysis import Analysis, Projected
from pca_server.reports.clustering import Clustering
from pca_server.reports.other_columns import MOST_DESCRIBED_LEVELS
from pca_server.tables.cells.dates import holds_dates
from pca_server.tables.columns import column_text, column_values, find_column
from pca_server.tables.survey.roles import is_class_code
from pca_server.wording.cluster import distinctness

# The page offers this many columns. Each costs a pass, so a long table gets fewer.
_MOST_OFFERED, _FEWEST_OFFERED, _OFFERED_CELLS = 40, 8, 10**7
# The columns of a wider table are too many to choose among.
_MOST_FITTED = 30


@dataclass(frozen=True)
class Paint:
    name: str
    kind: Literal["levels", "numbers", "dates"]
    cells: Callable[[Projected], pl.Series]
    # The levels in the order that their file declares.
    declared: Sequence[str] = ()
    note: str = ""


def named_paint(analysis: Analysis, name: str) -> Paint:
    table = analysis.table
    paint = _of_column(analysis, column := find_column(table, name, "color_by"))
    if paint.kind == "levels" and column_text(table, table.survey.sample, column).n_unique() > MOST_DESCRIBED_LEVELS:
        raise PcaError(
            "invalid_argument",
            f"Column '{clip(name)}' has too many different values to colour by. Name rows with label_rows.",
        )
    return paint


def cluster_paint(clustering: Clustering, components: Sequence[int]) -> Paint:
    def cells(part: Projected) -> pl.Series:
        return pl.Series(clustering.labels_of(part)).cast(pl.String)

    return Paint("Cluster", "levels", cells, note=distinctness(clustering.found, components))


def offered_paints(analysis: Analysis) -> list[Paint]:
    """Categories first, then dates and other columns outside the fit, then the fitted ones."""
    roles, fitted = analysis.roles, analysis.selection.columns
    outside = np.setdiff1d(roles.describing, fitted).tolist()
    categories = [column for column in outside if roles.others.get(column) == "category"]
    columns = [*categories, *roles.having("date"), *outside, *(fitted.tolist() if len(fitted) <= _MOST_FITTED else ())]
    most = min(max(_OFFERED_CELLS // analysis.model.n_rows, _FEWEST_OFFERED), _MOST_OFFERED)
    return [_of_column(analysis, column) for column in list(dict.fromkeys(columns))[:most]]


def _of_column(analysis: Analysis, column: int) -> Paint:
    table, role = analysis.table, analysis.roles.others.get(column)
    name, sample = table.names[column], column_text(table, table.survey.sample, column)
    if table.is_text[column] and role == "date" and holds_dates(sample):
        return Paint(name, "dates", lambda part: column_text(table, part.cells, column))
    is_coded = analysis.model.options.method == "mca" and column in analysis.selection.columns
    if table.is_text[column] or role == "category" or is_coded or is_class_code(sample):
        labels = {} if column in analysis.selection.columns else table.declared.value_labels.get(column, {})
        declared = [labels[code] for code in sorted(labels)]
        return Paint(name, "levels", lambda part: column_text(table, part.cells, column), declared)
    return Paint(name, "numbers", lambda part: column_values(table, part.cells, column).cast(pl.Float64))
