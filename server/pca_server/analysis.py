"""A stored model joined again with the table that it was fitted on."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.checks.gaps import structure_count
from pca_core.diagnosis.evidence import Evidence
from pca_core.diagnosis.retention import retention
from pca_core.errors import PcaError
from pca_core.fitting import deepen
from pca_core.interpretation.bands import Ordering, column_ordering
from pca_core.lazy import lazy
from pca_core.model import Model
from pca_core.projection import Projection, project_fitted
from pca_core.runtime.rows import Result, Rows
from pca_server.store.record import Record
from pca_server.tables.loading import source_changed
from pca_server.tables.roles import Roles, assign_roles, row_names
from pca_server.tables.selection import Selection
from pca_server.tables.table import Chunk, Table
from pca_server.workspace import Workspace

# Up to this many cells, the full retention tests take a fraction of a second.
_QUICKLY_TESTED_CELLS = 100_000


@dataclass(frozen=True)
class Projected:
    """Some rows as the model sees them, and the table's own cells for the same rows."""

    rows: Projection
    chunk: Chunk

    @lazy
    def cells(self) -> Chunk:
        positions, own = self.rows.block.positions, self.chunk.positions
        if isinstance(positions, range) and isinstance(own, range):
            return self.chunk.take(slice(positions.start - own.start, positions.stop - own.start))
        return self.chunk.at(self.rows.block.row_positions())


@dataclass(frozen=True)
class Analysis:
    model: Model
    table: Table
    selection: Selection

    @classmethod
    def of(cls, record: Record, workspace: Workspace) -> "Analysis":
        table, model = workspace.loader.reload(record.origin), record.model
        names = [*model.pipeline.column_names, record.label_column, record.weight_column]
        *columns, label, weight = places = [None if name is None else table.index.find(name) for name in names]
        cleaning = model.pipeline.cleaning
        same_rows = not model.has_rows or table.n_rows == cleaning.n_rows + cleaning.left_out_rows
        if places.count(None) != names.count(None) or not same_rows or table.is_text[np.array(columns)].any():
            raise source_changed(record.origin.description, "no longer reads as it did when the model was fitted")
        return cls(model, table, Selection(np.array(columns, np.intp), label, weight))

    @lazy
    def rows(self) -> Rows:
        return self.table.rows(self.selection.columns, self.selection.weight)

    @lazy
    def roles(self) -> Roles:
        return assign_roles(self.table)

    @lazy
    def ordering(self) -> Ordering | None:
        return column_ordering(self.model)

    @lazy
    def evidence(self) -> Evidence:
        return Evidence(self.model, self.rows)

    @lazy
    def real_components(self) -> int | None:
        """How many are more than chance: as pca_diagnose finds where that is quick, else by a rougher test."""
        model = self.model
        if not model.n_rows:
            return None
        if model.n_rows * len(model.fitted) <= _QUICKLY_TESTED_CELLS:
            return retention(self.evidence).recommended
        return structure_count(model, len(model.spectrum), strict=False)

    def with_components(self, count: int) -> Model:
        enough = self.model.n_components >= min(count, self.model.rank or count)
        return self.model if enough else deepen(self.model, self.rows, count)

    def require_rows(self, what: str) -> None:
        if not self.model.has_rows:
            raise PcaError(
                "invalid_argument",
                f"This model was made from a covariance matrix, so it has no rows for {what}. Fit the rows instead.",
            )

    def names_in(self, chunk: Chunk) -> pl.Series:
        return row_names(self.table, chunk, self.selection.label)

    def names_at(self, positions: Sequence[int] | Array) -> list[str]:
        if self.selection.label is None or not len(positions):
            return [str(position + 1) for position in positions]
        return self.names_in(self.table.take(np.asarray(positions))).to_list()

    def project(self, chunk: Chunk, model: Model, n_components: int | None = None) -> Projected:
        """The fitted ones among these rows."""
        weight = self.selection.weight
        block = chunk.block(self._slots, None if weight is None else int(self.table.slots(weight)))
        return Projected(project_fitted(model, block, n_components), chunk)

    def map_fitted(
        self, work: Callable[[Projected], Result], model: Model | None = None, n_components: int | None = None
    ) -> Iterator[Result]:
        """`work` on every fitted row, in blocks and in order."""

        def step(chunk: Chunk) -> list[Result]:
            projected = self.project(chunk, model or self.model, n_components)
            return [work(projected)] if len(projected.rows.block) else []

        return itertools.chain.from_iterable(self.table.map_pieces(step))

    @lazy
    def _slots(self) -> Array:
        return self.table.slots(self.selection.columns)


def check_components(model: Model, components: Sequence[int]) -> None:
    if max(components) > model.n_components or len(set(components)) < len(components):
        raise PcaError(
            "invalid_argument",
            f"components is {list(components[:10])}, and the model has {model.n_components}. Name each of them at most "
            "once, or fit again with a larger n_components.",
        )
