"""pca_fit's `positive`: each named column is made to rise with its axis."""

from collections.abc import Sequence

import numpy as np

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.interpretation.signs import check_count, fitted_correlation, turned
from pca_core.interpretation.supplementary import NumberTally
from pca_core.model import Model
from pca_core.phrases import clip
from pca_server.analysis import Analysis
from pca_server.tables.chunk import Chunk
from pca_server.tables.columns import column_numbers, find_column
from pca_server.tables.shape.coding import coded_numbers, find_codings
from pca_server.wording.steps import turned_to


def with_positive(analysis: Analysis, names: Sequence[str]) -> tuple[Model, list[str]]:
    """The model turned, and a sentence on each turn."""
    model, table = analysis.model, analysis.table
    if not names:
        return model, []
    check_count(model, names)
    fitted = set(analysis.selection.columns[model.columns.source].tolist())
    columns = [find_column(table, name, "positive") for name in names]
    correlations = [
        fitted_correlation(model, table.names[column], axis) if column in fitted else _outside(analysis, column, axis)
        for axis, column in enumerate(columns)
    ]
    sentences = [turned_to(table.names[column], axis + 1, correlations[axis]) for axis, column in enumerate(columns)]
    return turned(model, correlations), sentences


def _outside(analysis: Analysis, column: int, axis: int) -> float:
    """The correlation with the axis of a column that was not fitted. Yes is 1."""
    table = analysis.table
    analysis.require_rows("a column outside the fit")
    coding = find_codings(table, [column], ())[0] if table.is_text[column] else None

    def numbers(chunk: Chunk) -> Array:
        return (coded_numbers(chunk, column, coding, ()) if coding else column_numbers(table, chunk, column))[:, None]

    tally, sd = NumberTally(1, numbers(table.survey.sample)), np.sqrt(analysis.model.spectrum[axis])
    for part in analysis.map_fitted(lambda part: part):
        tally.observe(numbers(part.cells), part.rows.scores[:, [axis]] / sd, part.rows.block.row_weights())
    if not (correlation := float(tally.correlations()[0, 0])):
        raise PcaError("invalid_argument", f"positive names '{clip(table.names[column])}'. Name a column that varies.")
    return correlation
