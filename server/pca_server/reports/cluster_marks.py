"""What marks each cluster: among the fitted columns, the other numbers and the other categories."""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, is_sparse, largest, take_columns
from pca_core.clustering.marks import ClusterSums
from pca_core.phrases import clip
from pca_core.steps.imputation import FillCells
from pca_core.steps.indicators import Indicators
from pca_core.steps.transforms import Transform, divide_rows
from pca_schemas.cluster import Mark
from pca_server.analysis import Analysis, Projected
from pca_server.reports.clustering import Clustering
from pca_server.reports.other_columns import OtherColumns
from pca_server.reports.row_totals import ABOUT_THE_MIX, totals_of
from pca_server.tables.columns import column_text, columns_as_matrix, level_codes

_MOST_FITTED, _MOST_OTHERS = 6, 3
_OF_WHOLE_ROWS = ("snv", "l2", "derivative")


@dataclass(frozen=True)
class _Tallied:
    fitted: ClusterSums
    # The same columns before any step, where one has changed their units or filled their gaps.
    raw: ClusterSums | None
    numbers: ClusterSums | None
    # By column and level, the weight in each cluster.
    levels: dict[tuple[int, str], Array]

    def __add__(self, other: "_Tallied") -> "_Tallied":
        levels = {key: counts + self.levels.get(key, 0) for key, counts in other.levels.items()}
        return _Tallied(
            self.fitted + other.fitted,
            self.raw + other.raw if self.raw and other.raw else None,
            self.numbers + other.numbers if self.numbers and other.numbers else None,
            self.levels | levels,
        )


def cluster_marks(analysis: Analysis, clustering: Clustering) -> list[list[Mark]]:
    """It costs a pass."""
    model, table, others = analysis.model, analysis.table, OtherColumns.of(analysis, None)
    sizes = np.bincount(clustering.found.labels)
    numeric = [column for column in others.numeric if column not in others.categorical]
    sources = table.slots(analysis.selection.columns[model.columns.source])
    are_shares = model.options.preprocess in ABOUT_THE_MIX
    # After any other step on whole rows, the file's own values say nothing of what was clustered.
    is_changed = bool(model.chain.find(Transform) or model.chain.find(FillCells))
    shows_raw = is_changed and model.options.preprocess not in _OF_WHOLE_ROWS and not model.counts
    sample = table.survey.sample
    raw_origin = np.zeros(len(sources)) if are_shares else _origin(take_columns(sample.numbers, sources))
    numbers_origin = _origin(columns_as_matrix(table, sample, numeric))

    def tally(part: Projected) -> _Tallied:
        block = part.rows.block
        own, weights = clustering.labels_of(part) - 1, block.row_weights()
        memberships = (own == np.arange(len(sizes))[:, None]) * weights
        centre = np.zeros(len(sources)) if is_sparse(block.values) else model.columns.centre
        raw = numbers = None
        if shows_raw:
            cells = take_columns(part.cells.numbers, sources)
            if are_shares:
                cells = divide_rows(cells, totals_of(analysis, part.cells))
            raw = ClusterSums.of(cells, memberships, raw_origin)
        if numeric:
            numbers = ClusterSums.of(columns_as_matrix(table, part.cells, numeric), memberships, numbers_origin)
        levels: dict[tuple[int, str], Array] = {}
        for column in others.categorical:
            codes, names = level_codes(column_text(table, part.cells, column))
            counts = np.bincount((codes + 1) * len(sizes) + own, weights, (len(names) + 1) * len(sizes))
            levels |= dict(zip(((column, name) for name in names), counts.reshape(-1, len(sizes))[1:], strict=True))
        return _Tallied(ClusterSums.of(block.values, memberships, centre), raw, numbers, levels)

    parts = analysis.map_fitted(tally)
    total = next(parts)
    for part in parts:
        total += part
    fitted = _fitted_marks(analysis, total, sizes)
    numbers = (
        _marks(total.numbers, sizes, [(table.names[column], None) for column in numeric]) if total.numbers else None
    )
    keys = sorted(total.levels)
    levels = _marks(_level_sums(total, keys), sizes, [(table.names[c], level) for c, level in keys]) if keys else None
    unit = {"of_row_total": True} if are_shares or model.counts else {}
    marks = []
    for cluster, own in enumerate(fitted):
        rest = sorted(
            (pair for group in (numbers, levels) if group for pair in group[cluster]), key=lambda pair: -pair[0]
        )
        marks.append(
            [mark.model_copy(update=unit) for _, mark in own]
            + [mark.model_copy(update={"supplementary": True}) for _, mark in rest[:_MOST_OTHERS]]
        )
    return marks


def _origin(values: Array) -> Array:
    """Near each column's mean, so that its squares keep their digits."""
    if is_sparse(values):
        return np.zeros(values.shape[1])
    return np.asarray(np.nan_to_num(np.fmin.reduce(values.astype(np.float64)), neginf=0))


def _fitted_marks(analysis: Analysis, total: _Tallied, sizes: Array) -> list[list[tuple[float, Mark]]]:
    """They are chosen by the values that were fitted, and shown in those of the file."""
    model = analysis.model
    indicators = model.chain.find(Indicators)
    given = [model.chain.given_names[source] for source in model.columns.source.tolist()]
    names = [
        (column, name.removeprefix(f"{column}=") if indicators and factor else None)
        for column, name, factor in zip(given, model.columns.names, model.columns.share_factor, strict=True)
    ]
    # Unless they were standardised, columns that vary more had more say in the clusters.
    say = 1 if model.columns.has_shares else model.columns.spread / model.columns.spread.max()
    return _marks(total.fitted, sizes, names, total.raw, say)


def _level_sums(total: _Tallied, keys: list[tuple[int, str]]) -> ClusterSums:
    """Each level as a column of 0 and 1, over the rows that have any level of its column."""
    counts, columns = np.array([total.levels[key] for key in keys]).T, np.array([column for column, _ in keys])
    weights = np.column_stack([counts[:, columns == column].sum(axis=1) for column in columns])
    return ClusterSums(weights, counts, counts, np.zeros(len(keys)))


def _marks(
    sums: ClusterSums,
    sizes: Array,
    names: list[tuple[str, str | None]],
    raw: ClusterSums | None = None,
    say: Array | int = 1,
) -> list[list[tuple[float, Mark]]]:
    """For each cluster, its strongest with their strengths. A level marks only where it is common."""
    is_level = np.array([level is not None for _, level in names])
    signed = sums.strengths(sizes)
    strengths = say * np.where(is_level, np.maximum(signed, 0), np.abs(signed))
    means, overall = sums.means, sums.overall
    if raw:
        means, overall = np.where(is_level, means, raw.means), np.where(is_level, overall, raw.overall)
        # A figure that points the other way from what was clustered would only mislead.
        strengths[np.sign(means - overall) != np.sign(signed)] = 0
        # And a column that was only ever imputed in a cluster has no mean there.
        strengths[(raw.weights == 0) & ~is_level] = 0

    def mark(cluster: int, place: int) -> Mark:
        column, level = names[place]
        return Mark(
            column=clip(column), level=level and clip(level), mean=means[cluster, place], overall=overall[place]
        )

    return [
        [(float(own[place]), mark(cluster, place)) for place in largest(own, _MOST_FITTED).tolist() if own[place]]
        for cluster, own in enumerate(strengths)
    ]
