"""The result of pca_inspect."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, pick
from pca_core.lazy import lazy
from pca_core.phrases import clip
from pca_schemas import inspect as schema
from pca_server.reports.common import WARNING_PARTS, shown, warning_reports
from pca_server.reports.reading import INPUT_PARTS, input_report
from pca_server.reports.trimming import Part, trimmed
from pca_server.tables.cells.addresses import masked
from pca_server.tables.columns import column_numbers, column_text, row_names
from pca_server.tables.origin import Origin
from pca_server.tables.selection import Selection
from pca_server.tables.survey.profile import Profile, profile_table
from pca_server.tables.survey.roles import Roles
from pca_server.tables.table import Table
from pca_server.wording import omitted
from pca_server.wording.inspect import HIGH_SKEW, inspection_summary
from pca_server.wording.worded import Worded

_FIRST_ROWS, _FIRST_COLUMNS, _LEVELS, _LONGEST_CELL, _LONGEST_PAGE = 3, 12, 12, 40, 300
_LISTED_ROWS = 100
# Up to this many columns each have their own entry. Beyond, a run is a few with numbered names, or very many.
_UNMERGED_COLUMNS, _NUMBERED_RUN, _LONG_RUN = 50, 5, 200


@dataclass(frozen=True)
class Inspection:
    arguments: schema.InspectArguments
    origin: Origin
    table: Table
    roles: Roles
    selection: Selection

    def result(self, warnings: Sequence[Worded]) -> schema.InspectResult:
        table, label, offset, fitted = self.table, self.selection.label, self.arguments.offset, self.selection.columns
        runs = self._runs()
        page = runs[offset : offset + min(self.arguments.limit, _LONGEST_PAGE)]
        profile = profile_table(table, fitted, [run[0] for run in page if self._has_levels(run[0])])
        skew = profile.numbers.skew
        skewed = pick(table.names, fitted[skew[table.slots(fitted)] > HIGH_SKEW])
        named_by = None if label is None else table.names[label]
        lists_rows = label is not None and _FIRST_ROWS < table.n_rows <= _LISTED_ROWS and not offset
        result = schema.InspectResult(
            summary=inspection_summary(table.n_rows, self._roles, named_by, profile.incomplete_rows, skewed, warnings),
            warnings=warning_reports(warnings),
            input=input_report(self.origin, table, label),
            omitted=[],
            n_rows=table.n_rows,
            n_columns=len(table.names),
            columns=[self._entry(run, profile, skew) for run in page],
            first_rows=self._first_rows([run[0] for run in page]),
            row_names=shown(row_names(table, table.take(np.arange(table.n_rows)), label)) if lists_rows else None,
        )
        beyond = max(len(runs) - offset - len(page), 0)
        parts = [
            *WARNING_PARTS,
            *INPUT_PARTS,
            Part(("columns.levels", "columns.level_counts"), 1, least=5),
            Part(("row_names",), 2, omitted.ROW_NAMES, is_whole=True),
            Part(("columns",), 4, omitted.inspected_columns(offset), beyond=beyond),
        ]
        return trimmed(result, parts)

    @lazy
    def _roles(self) -> list[str]:
        roles: list[str] = ["supplementary"] * len(self.table.names)
        for column, role in self.roles.others.items():
            roles[column] = role
        if self.selection.label is not None:
            roles[self.selection.label] = "label"
        for column in self.selection.columns.tolist():
            roles[column] = "measurement"
        return roles

    def _runs(self) -> list[Sequence[int]]:
        """With `columns`, only those, each by itself."""
        table, roles = self.table, self._roles
        if self.arguments.columns is not None:
            return [[column] for column in self.selection.columns.tolist()]
        if len(roles) <= _UNMERGED_COLUMNS:
            return [[column] for column in range(len(roles))]
        runs: list[Sequence[int]] = []
        for (_, is_text), group in itertools.groupby(
            range(len(roles)), lambda column: (roles[column], table.is_text[column])
        ):
            columns = list(group)
            if is_text:
                runs += [[column] for column in columns]
                continue
            # An outcome beside a spectrum has its own entry. Among genes, no name is like the next.
            by_stem = [
                list(run)
                for _, run in itertools.groupby(columns, lambda column: re.sub(r"[\d.,]+", "#", table.names[column]))
            ]
            if len(by_stem) >= _LONG_RUN:
                runs.append(columns)
                continue
            for run in by_stem:
                runs += [run] if len(run) >= _NUMBERED_RUN else [[column] for column in run]
        return runs

    def _has_levels(self, column: int) -> bool:
        is_worded = self.table.is_text[column] or column in self.table.declared.value_labels
        return bool(is_worded) and self._roles[column] not in ("address", "unreadable")

    def _entry(self, run: Sequence[int], profile: Profile, skew: Array) -> schema.Column:
        table, first, role = self.table, run[0], self._roles[run[0]]
        fields: dict[str, object] = {"missing": profile.text_gaps.get(first, 0)}
        if not table.is_text[first]:
            slots, numbers = self._slots[list(run)], profile.numbers
            fields["missing"] = table.n_rows * len(run) - int(numbers.counts[slots].sum())
            if role != "address" and numbers.counts[slots].any():
                fields |= {"min": np.nanmin(numbers.lowest[slots]), "max": np.nanmax(numbers.highest[slots])}
            if role in ("measurement", "supplementary") and len(known := skew[slots][~np.isnan(skew[slots])]):
                fields["skew"] = round(float(np.median(known)), 2)
        if len(run) > 1:
            fields |= {"last": clip(table.names[run[-1]]), "count": len(run)}
        elif description := self._description(first):
            fields["description"] = clip(description)
        if len(run) == 1 and (levels := profile.levels.get(first)) is not None:
            fields["n_levels"] = levels.height
            # Values that each come once are in `first_rows`.
            if levels.height and (role == "category" or levels["count"][0] > 1):
                fields["levels"] = [self._cell(first, level) for level in levels["level"].head(_LEVELS)]
                fields["level_counts"] = levels["count"].head(_LEVELS).to_list()
        return schema.Column.model_validate({"name": clip(table.names[first]), "role": role, **fields})

    @lazy
    def _slots(self) -> Array:
        """Each numeric column's place in a profile."""
        slots = np.zeros(len(self.table.names), np.intp)
        numeric = np.append(self.table.numeric, self.table.asides).astype(np.intp)
        slots[numeric] = np.arange(len(numeric))
        return slots

    def _description(self, column: int) -> str | None:
        """A variable's label; or the first other row of the header, which has its question or its unit."""
        declared, name = self.table.declared, self.table.names[column]
        notes = [note[column] for note in declared.header_notes if column < len(note) and note[column][:1] != "{"]
        text = declared.descriptions.get(column) or next(filter(None, notes), "")
        return masked(text) if text.replace(" ", "") not in name.replace(" ", "") else None

    def _first_rows(self, listed: list[int]) -> schema.FirstRows:
        table, rows = self.table, self.table.survey.first_rows.take(slice(_FIRST_ROWS))
        columns = [c for c in listed if self._roles[c] not in ("label", "address", "unreadable", "empty")][
            :_FIRST_COLUMNS
        ]
        cells = []
        for column in columns:
            if table.is_text[column] or self._roles[column] in ("category", "identifier"):
                cells.append([cell and self._cell(column, cell) for cell in column_text(table, rows, column)])
            else:
                values = column_numbers(table, rows, column)
                cells.append([float(str(value)) if np.isfinite(value) else None for value in values])
        return schema.FirstRows(
            columns=shown(table.names[column] for column in columns),
            names=shown(row_names(table, rows, self.selection.label)),
            cells=[list(row) for row in zip(*cells, strict=True)],
        )

    def _cell(self, column: int, text: str) -> str:
        """Free text may hold an address too."""
        return clip(text if column == self.selection.label else masked(text), _LONGEST_CELL)
