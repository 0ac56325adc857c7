"""Fitted columns that look like something other than a measurement."""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, dense, distinct, is_sparse, pick, take_columns
from pca_core.findings import Finding
from pca_core.lazy import lazy
from pca_server.tables.cells.vocabulary import (
    names_a_calendar_part,
    names_a_class,
    names_a_clock,
    names_a_code,
    names_a_coordinate,
    names_a_design_unit,
    names_a_key,
    names_a_period,
    names_a_result,
    names_a_sampling_weight,
    names_a_weight,
)
from pca_server.tables.survey.identifiers import FEWEST_INDEX_ROWS, YEARS, is_long_and_alone
from pca_server.tables.survey.suspects.findings import (
    JUDGED_COLUMNS,
    DerivedColumns,
    Likeness,
    MapCoordinates,
    UnlikeMeasurements,
)
from pca_server.tables.table import Table

_NO_LEVELS = np.empty(0)
_FEWEST_ROWS, _EDGE_COLUMNS = 5, 5
# Answers and class codes have at most this many values, and a class that is named as one the second.
_COARSE_LEVELS, _NAMED_CLASS_LEVELS = 10, 20
# In fewer rows, a column of 0, 1, 2 does not stand out, and nor does a shuffled 1 to n.
_FEWEST_CLASSED_ROWS, _FEWEST_SHUFFLED_ROWS = 30, 20
# A clock may be reset a few times, for another run.
_RISING_STEPS = 0.98
# Weights are scaled to a mean of 1 over a whole survey, of which a table may be a part.
_OFF_A_MEAN_OF_ONE = 0.5
# After a year: its day, or a month, a day, an hour and a minute.
_DAYS_IN_A_YEAR, _MOST_DATE_PARTS, _MINUTES = 366, 6, 60


def unlike_measurements(table: Table, columns: Array) -> list[Finding]:
    if is_sparse(table.survey.sample.numbers) or table.n_rows < _FEWEST_ROWS or len(columns) < 2:
        return []
    if len(columns) > JUDGED_COLUMNS:
        columns = np.concatenate([columns[:_EDGE_COLUMNS], columns[-_EDGE_COLUMNS:]])
    judge, names = _Judge(table, columns), pick(table.names, columns)
    reasons = {name: reason for place, name in enumerate(names) if (reason := judge.likeness(place))}
    findings: list[Finding] = [UnlikeMeasurements(tuple(reasons.values()), columns=tuple(reasons))] if reasons else []
    if results := [name for name in names if names_a_result(name) and name not in reasons]:
        findings.append(DerivedColumns(severity="info", columns=tuple(results)))
    places = [name for name in names if names_a_coordinate(name) and name not in reasons]
    if len(places) == 2 < len(names):
        findings.append(MapCoordinates(severity="info", columns=tuple(places)))
    return findings


@dataclass(frozen=True)
class _Judge:
    """A place is one among `columns`."""

    table: Table
    columns: Array

    def likeness(self, place: int) -> Likeness | None:
        table, column = self.table, int(self.columns[place])
        name = table.names[column] if table.has_names else ""
        if (place in self._levels or place == 0) and self._runs_evenly(place):
            return "a running number"
        if names_a_clock(name) and self._keeps_rising(place):
            return "a running number"
        if self._is_a_sampling_weight(place, name):
            return "a sampling weight"
        if len(levels := self._levels.get(place, _NO_LEVELS)) < 2:
            return None
        is_bare_file = not (table.has_names or table.is_matrix)
        if names_a_key(name) or (column == 0 and is_bare_file and is_long_and_alone(table, column)):
            return "an identifier"
        if names_a_period(name) and levels[0] >= YEARS.start:
            return "a period"
        if (names_a_calendar_part(name) and levels[-1] <= _COARSE_LEVELS + 2) or (
            is_bare_file and place < self._date_parts
        ):
            return "a period"
        if (names_a_code(name) or names_a_design_unit(name)) and len(levels) <= len(self._values) / 3:
            return "a class code"
        if names_a_class(name) and (len(levels) <= _NAMED_CLASS_LEVELS or name.lower().endswith("code")):
            return "a class code"
        return "a class code" if self._is_a_lone_class(place, is_bare_file) else None

    def _is_a_sampling_weight(self, place: int, name: str) -> bool:
        """A bare "weight" is one only beside the survey's clusters or strata, and near a mean of 1."""
        if not (names_a_sampling_weight(name) or names_a_weight(name)):
            return False
        values = self._values[:, place][~np.isnan(self._values[:, place])]
        if not len(values) or values.min() < 0:
            return False
        is_a_survey = any(map(names_a_design_unit, self.table.names[:JUDGED_COLUMNS]))
        return names_a_sampling_weight(name) or (is_a_survey and abs(float(values.mean()) - 1) < _OFF_A_MEAN_OF_ONE)

    @lazy
    def _values(self) -> Array:
        return dense(take_columns(self.table.survey.sample.numbers, self.table.slots(self.columns)))

    @lazy
    def _levels(self) -> dict[int, Array]:
        """Of each column of whole numbers."""
        values, first = self._values, self._values[:500]
        whole = np.flatnonzero(((first == np.round(first)) | np.isnan(first)).all(axis=0)).tolist()
        return {place: distinct(values[:, place][~np.isnan(values[:, place])]) for place in whole}

    @lazy
    def _date_parts(self) -> int:
        """How many of the first columns are a year and what follows it."""
        parts = [self._levels.get(place, _NO_LEVELS) for place in range(_MOST_DATE_PARTS)]
        if not all(map(len, parts[:2])) or parts[0][0] not in YEARS or parts[0][-1] not in YEARS:
            return 0
        if not 1 <= parts[1][0] <= parts[1][-1] <= _DAYS_IN_A_YEAR:
            return 0
        is_finer = [len(levels) > 0 and levels[0] >= 0 and levels[-1] <= _MINUTES for levels in parts[2:]]
        return 2 + [*is_finer, False].index(False)

    def _is_a_lone_class(self, place: int, is_bare_file: bool) -> bool:
        """The only column with a few values, at either end. A file without a header keeps its class last."""
        (height, width), levels = self._values.shape, self._levels[place]
        coarse = [other for other, found in self._levels.items() if 2 <= len(found) <= _COARSE_LEVELS]
        if (
            is_bare_file
            and width > 3
            and [other for other in coarse if len(self._levels[other]) == 2] == [place] == [width - 1]
        ):
            return True
        counts_up = levels[0] in (0, 1) and bool((np.diff(levels) == 1).all())
        return (
            coarse == [place] and place in (0, width - 1) and counts_up and height >= _FEWEST_CLASSED_ROWS and width > 2
        )

    def _keeps_rising(self, place: int) -> bool:
        steps = np.diff(self._values[:, place])
        return len(steps) >= FEWEST_INDEX_ROWS and max((steps > 0).mean(), (steps < 0).mean()) >= _RISING_STEPS

    def _runs_evenly(self, place: int) -> bool:
        """Equal steps from row to row, or 1 to n in any order."""
        table, values, extent = self.table, self._values[:, place], self.table.survey.extent
        known = ~np.isnan(values)
        if known.sum() < (FEWEST_INDEX_ROWS if table.is_matrix or place else _FEWEST_ROWS) or extent is None:
            return False
        steps = np.diff(values[known]) / np.diff(table.survey.sample.row_origins()[known])
        if steps[0] != 0 and np.ptp(steps) <= 1e-6 * abs(steps[0]):
            return True
        slot = table.slots(self.columns[place])
        span = extent.lowest[slot] in (0, 1) and extent.highest[slot] - extent.lowest[slot] + 1 == table.n_rows
        return bool(span and table.n_rows >= _FEWEST_SHUFFLED_ROWS and len(distinct(values)) == len(values))
