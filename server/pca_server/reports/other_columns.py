"""The columns that were not fitted, related to the axes for pca_describe."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.interpretation.links import JOINT_LEVEL, LEVEL, Link, find_links, joint_p_value
from pca_core.interpretation.supplementary import Association, CategoryTally, NumberTally
from pca_core.phrases import clip
from pca_core.steps.indicators import MOST_LEVELS
from pca_schemas import describe as schema
from pca_server.analysis import Analysis, Projected
from pca_server.reports.level_means import LevelMeans
from pca_server.tables.columns import column_text, columns_as_matrix, level_codes
from pca_server.tables.survey.roles import is_class_code
from pca_server.wording.links import Relations, Tie

_MOST_NUMERIC, _MOST_CATEGORICAL = 1000, 20
MOST_NUMBERS_LISTED, MOST_LEVELS_LISTED = 20, 30
MOST_DESCRIBED_LEVELS = 5 * MOST_LEVELS
# Up to this many levels are listed in the columns' order. Of more, those that stand furthest apart come first.
_LEVELS_IN_ORDER = 10
# A level of one row is no group: whatever sets that row apart would pass for a difference between groups.
_FEWEST_TESTED_ROWS = 2
# Beside so large a correlation, "no clear link" needs its reason.
_LARGE_CORRELATION = 0.4


@dataclass(frozen=True)
class OtherColumns:
    """Places in the table. A class that is written as 1, 2, 3 is in both lists."""

    numeric: list[int]
    categorical: list[int]
    # Those too many to look at.
    skipped: int = 0

    @classmethod
    def of(cls, analysis: Analysis, named: Sequence[int] | None) -> "OtherColumns":
        table, roles, selection = analysis.table, analysis.roles, analysis.selection
        if named is None:
            unfitted = np.setdiff1d(roles.describing, selection.columns).tolist()
            named = [column for column in unfitted if column not in (selection.label, selection.weight)]
        texts = [column for column in named if table.is_text[column] or roles.others.get(column) == "category"]
        numeric = [column for column in named if column not in texts]
        for column in texts:
            if column_text(table, table.survey.sample, column).n_unique() > MOST_DESCRIBED_LEVELS:
                raise PcaError(
                    "invalid_argument",
                    f"Column '{clip(table.names[column])}' has too many different values to be a category. Look rows "
                    "up with `rows`.",
                )
        coded = numeric[:_MOST_CATEGORICAL]
        categorical = [column for column in coded if is_class_code(column_text(table, table.survey.sample, column))]
        categorical += texts
        skipped = max(len(numeric) - _MOST_NUMERIC, 0) + max(len(categorical) - _MOST_CATEGORICAL, 0)
        return cls(numeric[:_MOST_NUMERIC], categorical[:_MOST_CATEGORICAL], skipped)

    def __bool__(self) -> bool:
        return bool(self.numeric or self.categorical)


class Relating:
    """Tallies the other columns against some axes, rotated or not."""

    def __init__(
        self, analysis: Analysis, others: OtherColumns, to_unit_scores: Array, score_sd: Array, between_axes: Array
    ) -> None:
        """A row's scores times `to_unit_scores` are its places on those axes, with unit variance.

        `between_axes` holds their correlations.
        """
        table, n_axes = analysis.table, to_unit_scores.shape[1]
        self._table, self._to_unit_scores, self._score_sd = table, to_unit_scores, score_sd
        self._numeric = others.numeric
        self._between_axes = between_axes
        self._names = [table.names[column] for column in others.numeric]
        self._numbers = NumberTally(n_axes, columns_as_matrix(table, table.survey.sample, others.numeric))
        self._categories = {column: CategoryTally(analysis.model, n_axes) for column in others.categorical}
        self._tallies = {table.names[column]: tally for column, tally in self._categories.items()}
        self._effective_rows = (analysis.model.effective_rows or 0) / analysis.model.inflation
        self._inflation = analysis.model.inflation

    def observe(self, part: Projected) -> None:
        scores = part.rows.scores[:, : len(self._to_unit_scores)] @ self._to_unit_scores
        weights = part.rows.block.row_weights()
        if self._names:
            self._numbers.observe(columns_as_matrix(self._table, part.cells, self._numeric), scores, weights)
        for column, tally in self._categories.items():
            tally.observe(*level_codes(column_text(self._table, part.cells, column)), scores, weights)

    def supplementary(self, shown: Array, tried: Array) -> list[schema.Supplementary]:
        """Those that follow an axis best come first."""
        found = []
        for name, correlations in zip(self._names, self._numbers.correlations(), strict=True):
            best = int(tried[np.abs(correlations[tried]).argmax()])
            figures = {"best_component": best + 1, "best_correlation": correlations[best]}
            found.append(schema.Supplementary(name=clip(name), correlation=correlations[shown].tolist(), **figures))
        return sorted(found, key=lambda column: -abs(column.best_correlation))

    def levels(self, shown: Array, means: LevelMeans | None = None) -> list[schema.Category]:
        levels = []
        for column, tally in self._categories.items():
            eta2, p_value = tally.association().shares[shown].tolist(), tally.p_value(shown)
            for level in tally.levels():
                levels.append(
                    schema.Category(
                        column=clip(self._table.names[column]),
                        level=clip(level.name),
                        count=level.count,
                        centroid=(level.centroid * self._score_sd)[shown].tolist(),
                        v_test=level.v_test[shown].tolist(),
                        eta2=eta2,
                        p_value=p_value,
                        means=means.of(column, level.name) if means else None,
                    )
                )
        if len(levels) > _LEVELS_IN_ORDER:
            levels.sort(key=lambda level: -max(map(abs, level.v_test)))
        return levels

    def relations(self, shown: Array, tried: Array) -> Relations:
        # A class code is tested once, as a category: that finds whatever its correlation would.
        numbers = self._numbers.associations(self._inflation)
        associations: dict[str, Association] = dict(zip(self._names, numbers, strict=True))
        associations |= {name: tally.association(_FEWEST_TESTED_ROWS) for name, tally in self._tallies.items()}
        links: dict[str, list[Tie]] = {}
        for link in find_links(associations, tried):
            links.setdefault(link.column, []).append(self._tie(link, int(tried[link.axis])))
        p_values = {name: self._joint(name, found, shown) for name, found in associations.items() if name not in links}
        spread = [name for name, p_value in p_values.items() if p_value * len(associations) < JOINT_LEVEL]
        free = [name for name, p_value in p_values.items() if p_value >= LEVEL]
        between = sorted(p_values.keys() - {*spread, *free}, key=p_values.__getitem__)
        probable = {name: p_values[name] for name in between if p_values[name] * len(associations) < LEVEL}
        doubtful = {name: p_values[name] for name in between if name not in probable}
        described, searched = (shown + 1).tolist(), (tried + 1).tolist()
        unproven = self._unproven([name for name in free if name not in self._tallies], shown)
        return Relations(links, spread, free, probable, doubtful, self._tallies.keys(), described, searched, unproven)

    def _unproven(self, names: Sequence[str], shown: Array) -> tuple[str, int, float] | None:
        places = np.array([self._names.index(name) for name in names], np.intp)
        correlations = self._numbers.correlations()[np.ix_(places, shown)]
        if np.abs(correlations).max(initial=0) < _LARGE_CORRELATION:
            return None
        column, axis = np.unravel_index(np.abs(correlations).argmax(), correlations.shape)
        return names[int(column)], int(shown[axis]) + 1, float(correlations[column, axis])

    def _joint(self, name: str, found: Association, axes: Array) -> float:
        if name in self._tallies:
            p_value = self._tallies[name].p_value(axes)
            return 1 if p_value is None else p_value
        correlations = self._numbers.correlations()[self._names.index(name), axes]
        trace = correlations @ np.linalg.solve(self._between_axes[np.ix_(axes, axes)], correlations)
        return joint_p_value(found, float(trace), axes, self._effective_rows)

    def _tie(self, link: Link, axis: int) -> Tie:
        column = link.column
        if column not in self._tallies:
            correlation = float(self._numbers.correlations()[self._names.index(column), axis])
            return Tie(axis + 1, correlation**2, link.strength, correlation=correlation)
        tally = self._tallies[column]
        # By v-test, since the most extreme centre is often that of a level with a row or two.
        levels = sorted(tally.levels(), key=lambda level: float(level.v_test[axis]))
        share, ends = float(tally.association().shares[axis]), (levels[-1].name, levels[0].name)
        return Tie(axis + 1, share, link.strength, ends=ends, n_levels=len(levels))
