"""A stored model joined again with the table that it was fitted on."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.decomposing import given_row_count, is_fitted_table
from pca_core.decomposition import Decomposition
from pca_core.errors import PcaError
from pca_core.inference.dependence import with_dependence
from pca_core.inference.evidence import Evidence
from pca_core.inference.row_order import AS_THEY_STAND, RowOrder
from pca_core.inference.verdict import Verdict, judge_axes, unjudged
from pca_core.interpretation.bands import Ordering, column_ordering
from pca_core.lazy import lazy
from pca_core.model import Model
from pca_core.new_rows import project_new
from pca_core.projection import Projection, project_fitted
from pca_core.runtime.rows import Block, Result, Rows
from pca_core.runtime.supervision import claim
from pca_server import VERSION
from pca_server.store.record import Record
from pca_server.tables.chunk import Chunk
from pca_server.tables.columns import row_names
from pca_server.tables.loading import source_changed
from pca_server.tables.row_lookup import find_rows
from pca_server.tables.selection import Selection
from pca_server.tables.survey.roles import Roles, assign_roles
from pca_server.tables.survey.row_order import row_order
from pca_server.tables.table import Table
from pca_server.workspace import Workspace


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
    known_roles: Roles | None = None

    @classmethod
    def of(cls, record: Record, workspace: Workspace) -> "Analysis":
        """The file is the same, but a release that reads it differently must not mix the two readings."""

        def read_differently(how: str) -> PcaError:
            cause = f"is unchanged, but this pca-mcp reads it otherwise than {record.made_by} did ({how})"
            return source_changed(record.origin.description, cause)

        model, same_reader = record.model, record.made_by == VERSION
        try:
            table = workspace.loader.reload(record.origin)
        except PcaError as error:
            if same_reader or error.code not in ("ambiguous_table", "unreadable_table", "column_mismatch"):
                raise
            raise read_differently(f"it is now refused: {error.message}") from None
        names = [*model.chain.given_names, record.label_column, record.weight_column]
        *columns, label, weight = places = [None if name is None else table.index.find(name) for name in names]
        numeric = columns if weight is None else [*columns, weight]
        if places.count(None) != names.count(None) or not table.in_matrix[np.array(numeric)].all():
            raise read_differently("it has other columns")
        if table.n_rows != given_row_count(model):
            raise read_differently(f"{table.n_rows:,} rows for {given_row_count(model):,}")
        analysis = cls(model, table, Selection(np.array(columns, np.intp), label, weight))
        key = "is fitted", record.heading.model_id
        if not (same_reader or analysis.rows.remember(key, lambda: is_fitted_table(model, analysis.rows))):
            raise read_differently("it has other values")
        if model.dependence is None:
            return replace(analysis, model=with_dependence(model, analysis.rows, analysis.order))
        return analysis

    @classmethod
    def if_readable(cls, record: Record, workspace: Workspace) -> "Analysis | None":
        """For work that can do without the table, if that has changed or gone."""
        try:
            return cls.of(record, workspace)
        except PcaError as error:
            if error.code not in ("source_changed", "path_not_allowed"):
                raise
            return None

    @lazy
    def rows(self) -> Rows:
        return self.table.rows(self.selection.columns, self.selection.weight)

    @lazy
    def roles(self) -> Roles:
        return self.known_roles or assign_roles(self.table)

    @lazy
    def order(self) -> RowOrder:
        """Of the rows."""
        return row_order(self.table, self.roles, self.selection.columns)

    @lazy
    def ordering(self) -> Ordering | None:
        return column_ordering(self.model)

    def evidence(self, seed: int = 0, is_thorough: bool = False) -> Evidence:
        order = self.order if self.model.dependence else AS_THEY_STAND
        return Evidence(self.model, self.rows, seed, order, is_thorough)

    def find_rows(self, wanted: Sequence[str], argument: str) -> Array:
        """Among the table's rows and then its supplementary ones, the first of the names that finds each, or −1."""
        table, origins = self.table, list[Array]()

        def names() -> Iterator[pl.Series]:
            for chunk in itertools.chain(table.chunks(), filter(None, [table.supplementary_rows])):
                origins.append(chunk.row_origins())
                yield self.names_in(chunk)

        return find_rows(names(), wanted, argument, lambda: np.concatenate(origins))

    def require_rows(self, what: str) -> None:
        if not self.model.has_rows:
            raise PcaError(
                "invalid_argument",
                f"This model was made from a covariance matrix, so it has no rows for {what}. Fit the rows instead.",
            )

    def names_in(self, chunk: Chunk) -> pl.Series:
        return row_names(self.table, chunk, self.selection.label)

    def names_at(self, positions: Sequence[int] | Array) -> list[str]:
        if not len(positions) or (self.selection.label is None and self.table.survey.sample.origins is None):
            return [str(position + 1) for position in positions]
        return self.names_in(self.table.take(np.asarray(positions))).to_list()

    def project(self, chunk: Chunk, model: Decomposition, n_components: int | None = None) -> Projected:
        """The fitted ones among these rows."""
        weight = self.selection.weight
        block = chunk.block(self._slots, None if weight is None else int(self.table.slots(weight)))
        return Projected(project_fitted(model, block, n_components), chunk)

    def map_fitted(
        self, work: Callable[[Projected], Result], model: Decomposition | None = None, n_components: int | None = None
    ) -> Iterator[Result]:
        """`work` on every fitted row, in blocks and in order."""

        def step(chunk: Chunk) -> list[Result]:
            projected = self.project(chunk, model or self.model, n_components)
            return [work(projected)] if len(projected.rows.block) else []

        return itertools.chain.from_iterable(self.table.map_pieces(step))

    @lazy
    def supplementary_rows(self) -> Projected | None:
        """Those of `exclude_rows`, projected as new rows are. One that the model cannot take is left out."""
        if (chunk := self.table.supplementary_rows) is None or not self.model.has_rows:
            return None
        block = chunk.block(self._slots[self.model.chain.for_new_rows.needed], None)
        claim(24 * len(block) * len(self._slots), "Describing the rows of exclude_rows", "Drop them with where")
        try:
            rows = project_new(self.model, block)
        except PcaError as error:
            if error.code not in ("out_of_range", "non_finite"):
                raise
            # A row may have been excluded just because it cannot be logged.
            rows = project_new(
                self.model, block.take(np.flatnonzero([self._can_project(row) for row in block.split(1)]))
            )
        known = np.flatnonzero(np.isfinite(rows.t2))
        return Projected(rows.take(known), chunk) if len(known) else None

    def _can_project(self, row: Block) -> bool:
        try:
            project_new(self.model, row)
        except PcaError:
            return False
        return True

    @lazy
    def _slots(self) -> Array:
        return self.table.slots(self.selection.columns)


def verdict_of(record: Record, workspace: Workspace) -> Verdict:
    """A model from format 1 gets its verdict from its rows, the first time that they can be had."""
    if record.verdict is not None:
        return record.verdict
    if any(warning.code == "not_converged" for warning in record.warnings):
        return unjudged(record.model, "not converged")
    if (analysis := Analysis.if_readable(record, workspace)) is None:
        return unjudged(record.model, "no rows")
    verdict = judge_axes(analysis.model, analysis.rows)
    workspace.store.add_verdict(record.heading.model_id, verdict)
    return verdict


def levels_of(record: Record, workspace: Workspace) -> Callable[[], Table] | None:
    """For a model of changes, a way to the table that they were taken from."""
    origin = record.origin
    return (lambda: workspace.loader.reload(origin.before_differencing())) if origin.shaping.differencing else None


def check_components(model: Model, components: Sequence[int]) -> None:
    if max(components) > model.n_components or len(set(components)) < len(components):
        raise PcaError(
            "invalid_argument",
            f"components is {list(components[:10])}, and the model has {model.n_components}. Name each of them at most "
            "once, or fit again with a larger n_components.",
        )
