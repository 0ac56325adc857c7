"""One pass over the fitted rows for pca_describe: the rows to show, and the columns that were not fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from pca_core.arrays import Array, dense, largest, ratio, take_columns
from pca_core.errors import PcaError
from pca_core.interpretation.supplementary import CategoryTally, NumberTally
from pca_core.phrases import clip, quoted
from pca_core.runtime.supervision import claim
from pca_server.analysis import Analysis, Projected
from pca_server.tables.cells.names import name_key, nearest
from pca_server.tables.roles import MOST_LEVELS, column_text, is_class_code, level_codes

FOLLOWED_COMPONENTS = 10
_MOST_NUMERIC, _MOST_CATEGORICAL = 1000, 20


@dataclass
class RowSurvey:
    names: list[str]
    # Each is rows × the described components.
    scores: Array
    cos2: Array
    contributions: Array
    n_matching: int = 0
    # Name → correlations with every component up to the tenth or the last kept.
    supplementary: dict[str, Array] = field(default_factory=dict)
    categories: dict[str, CategoryTally] = field(default_factory=dict)
    skipped: int = 0

    @classmethod
    def empty(cls, width: int) -> "RowSurvey":
        return cls([], nothing := np.empty((0, width)), nothing, nothing)


def survey_rows(
    analysis: Analysis,
    components: Array,
    wanted: Sequence[str] | None,
    page: range,
    others: Sequence[int] | None,
) -> RowSurvey:
    """Without `wanted` names, the rows are ranked by their largest contribution."""
    table, model = analysis.table, analysis.model
    numeric, categorical = _other_columns(analysis, others)
    skipped = max(len(numeric) - _MOST_NUMERIC, 0) + max(len(categorical) - _MOST_CATEGORICAL, 0)
    numeric, categorical = numeric[:_MOST_NUMERIC], categorical[:_MOST_CATEGORICAL]
    deep = analysis.with_components(FOLLOWED_COMPONENTS) if numeric else model
    slots = table.slots(np.array(numeric, np.intp))
    numbers = NumberTally(deep, dense(table.survey.sample.numbers[:, slots]))
    categories = {column: CategoryTally(deep) for column in categorical}
    totals = model.explained_variance[components] * (model.n_rows - model.options.ddof)
    real = components < (analysis.real_components or model.n_components)
    telling = real if real.any() else ~real
    keep = min(page.stop, model.n_rows)
    claim(keep * (100 + 48 * len(components)), "Ranking this many rows", "Use pca_transform with output_path")
    ranks = None if wanted is None else {name: float(-rank) for rank, name in reversed(list(enumerate(wanted)))}

    def work(part: Projected) -> tuple[Projected, pl.DataFrame]:
        scores, weights = part.rows.scores[:, components], part.rows.block.row_weights()
        contributions = scores**2 * weights[:, None] / totals
        if ranks is None:
            # A row that is extreme on a large component says more than one that is on a small one.
            keys = (contributions * totals)[:, telling].max(axis=1)
            picks = largest(keys, keep)
        else:
            keys = (
                analysis.names_in(part.cells).replace_strict(ranks, default=np.nan, return_dtype=pl.Float64).to_numpy()
            )
            picks = np.flatnonzero(~np.isnan(keys))
        cos2 = ratio(scores[picks] ** 2, part.rows.take(picks).squared_distance[:, None])
        figures = np.hstack([scores[picks], cos2, contributions[picks]])
        return part, pl.DataFrame(
            {"key": keys[picks], "name": analysis.names_in(part.cells.take(picks)), "figures": figures}
        )

    best: list[pl.DataFrame] = []
    found, matching = set[str](), 0
    for part, rows in analysis.map_fitted(work, deep):
        scores, weights = part.rows.scores, part.rows.block.row_weights()
        if numeric:
            numbers.observe(dense(take_columns(part.cells.numbers, slots)), scores, weights)
        for column, tally in categories.items():
            tally.observe(*level_codes(column_text(table, part.cells, column)), scores, weights)
        matching += rows.height
        found |= set(rows["name"].unique()) if ranks else set()
        best = [pl.concat([*best, rows]).sort("key", descending=True, maintain_order=True).head(keep)]

    if absent := [name for name in ranks or () if name not in found]:
        known = analysis.names_in(table.survey.sample).to_list()
        keys = {key: name for name in known for key in (name_key(name), name_key(clip(name)))}
        if all(keys.get(name_key(name), name) != name for name in absent) and wanted:
            respelled = [keys[name_key(name)] if name in absent else name for name in wanted]
            return survey_rows(analysis, components, respelled, page, others)
        reason = " It was left out of the fit." if absent[0] in known else nearest(absent[0], known)
        raise PcaError(
            "invalid_argument",
            f"No fitted row is named {quoted(absent)}.{reason} Rows have names such as {quoted(known[:3])}.",
        )
    rows = best[0].slice(min(page.start, keep))
    scores, cos2, contributions = np.split(
        rows["figures"].to_numpy().reshape(rows.height, 3 * len(components)), 3, axis=1
    )
    return RowSurvey(
        rows["name"].to_list(),
        scores,
        cos2,
        contributions,
        model.n_rows if ranks is None else matching,
        dict(zip((table.names[column] for column in numeric), numbers.correlations(), strict=True)),
        {table.names[column]: tally for column, tally in categories.items()},
        skipped,
    )


def _other_columns(analysis: Analysis, named: Sequence[int] | None) -> tuple[list[int], list[int]]:
    """Numeric and categorical columns outside the fit. A class written as 1, 2, 3 is both."""
    table, roles, selection = analysis.table, analysis.roles, analysis.selection
    if named is None:
        unfitted = np.setdiff1d(roles.measurements, selection.columns).tolist()
        named = [column for column in unfitted + roles.categories if column not in (selection.label, selection.weight)]
    numeric = [column for column in named if not table.is_text[column]]
    categorical = []
    for column in [*numeric[:_MOST_CATEGORICAL], *(column for column in named if table.is_text[column])]:
        cells = column_text(table, table.survey.sample, column).drop_nulls()
        if table.is_text[column] and cells.n_unique() > 5 * MOST_LEVELS:
            raise PcaError(
                "invalid_argument",
                f"Column '{clip(table.names[column])}' has too many different values to be a category. Look rows up "
                "with `rows`.",
            )
        categorical += [column] if table.is_text[column] or is_class_code(cells) else []
    return numeric, categorical
