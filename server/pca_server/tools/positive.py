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
from pca_server.tables.cells.answers import no_then_yes
from pca_server.tables.chunk import Chunk
from pca_server.tables.columns import column_numbers, find_column
from pca_server.tables.shape.coding import coded_numbers, find_codings
from pca_server.wording.steps import ROTATED_TOO, turned_to


def with_positive(analysis: Analysis, names: Sequence[str]) -> tuple[Model, list[str]]:
    """The model turned, and a sentence on each turn."""
    model, table = analysis.model, analysis.table
    if not names:
        return model, []
    check_count(model, names)
    # A category with two levels has two columns in the model, and one in the table.
    is_number = model.columns.share_factor == 0 if model.options.has_categories else slice(None)
    fitted = set(analysis.selection.columns[model.columns.source[is_number]].tolist())
    levels = set(model.columns.names) if model.options.has_categories else set()
    rising, correlations = [], []
    for axis, given in enumerate(names):
        column = None if given in levels else find_column(table, given, "positive")
        name = given if column is None else table.names[column]
        if column is None or column in fitted:
            correlations.append(fitted_correlation(model, name, axis))
        else:
            correlations.append(_outside(analysis, column, axis))
        rising.append(name)
    sentences = [turned_to(name, axis + 1, correlations[axis]) for axis, name in enumerate(rising)]
    if len(rising) > 1:
        sentences.append(ROTATED_TOO)
    return turned(model, rising, correlations), sentences


def _outside(analysis: Analysis, column: int, axis: int) -> float:
    """The correlation with the axis of a column that was not fitted. Yes is 1."""
    table = analysis.table
    analysis.require_rows("a column outside the fit")
    coding = find_codings(table, [column], ())[0] if table.is_text[column] else None
    labels = table.declared.value_labels.get(column, {}) if column in analysis.selection.columns else {}
    if len(labels) > 2:
        example = clip(f"{table.names[column]}={next(iter(labels.values()))}")
        raise PcaError("invalid_argument", f"positive names a category. Name one of its levels, as in '{example}'.")
    # Levels are coded in the order of the alphabet.
    is_reversed = len(labels) == 2 and no_then_yes(list(labels.values()))[0] != labels[min(labels)]

    def numbers(chunk: Chunk) -> Array:
        return (coded_numbers(chunk, column, coding, ()) if coding else column_numbers(table, chunk, column))[:, None]

    tally, sd = NumberTally(1, numbers(table.survey.sample)), np.sqrt(analysis.model.spectrum[axis])
    for part in analysis.map_fitted(lambda part: part):
        tally.observe(numbers(part.cells), part.rows.scores[:, [axis]] / sd, part.rows.block.row_weights())
    if not (correlation := float(tally.correlations()[0, 0])):
        raise PcaError("invalid_argument", f"positive names '{clip(table.names[column])}'. Name a column that varies.")
    return -correlation if is_reversed else correlation
