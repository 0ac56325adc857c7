"""The steps from the table in the file to the table that is meant, in their order."""

from collections.abc import Sequence
from dataclasses import replace

from pca_server.tables.columns import find_column
from pca_server.tables.plan import FilePlan, ReadingPlan, Shaping
from pca_server.tables.shape.annotating import annotated
from pca_server.tables.shape.choosing import chosen_rows
from pca_server.tables.shape.coding import level_codings, no_level_found, with_numbers
from pca_server.tables.shape.condition import Condition
from pca_server.tables.shape.filtering import rows_where
from pca_server.tables.shape.pivoting import pivoted
from pca_server.tables.shape.totals import without_totals
from pca_server.tables.shape.transposition import transposed
from pca_server.tables.sheet import Request
from pca_server.tables.survey.roles import assign_roles
from pca_server.tables.table import Table


def as_in_the_file(table: Table, request: Request, is_new: bool, known: FilePlan | None) -> Table:
    """What `read` asks for. New rows need not use any of the words that the fitted ones did."""
    read, plan = request.read, table.plan.file
    if read.levels:
        missing = read.missing_values or ()
        worded = known.worded if known else level_codings(table, read.levels, request.worded, missing)
        if not (worded or is_new):
            raise no_level_found(table, read.levels)
        table, plan = with_numbers(table, worded, missing), replace(plan, worded=tuple(worded))
    if not (read.keep_totals or table.is_matrix):
        table, totals = without_totals(table, known.totals if known else None)
        plan = replace(plan, totals=totals)
    return replace(table, plan=ReadingPlan(plan))


def shaped(
    table: Table,
    shaping: Shaping,
    annotations: Table | None,
    keeps_totals: bool,
    expected: Sequence[str],
    known: ReadingPlan | None,
) -> Table:
    conditions = Condition.parse(shaping.where).parts() if shaping.where else []
    file_names = table.names
    early = [part for part in conditions if None not in map(table.index.find, part.names)]
    if early:
        table = rows_where(table, early)
    if shaping.pivot:
        table = pivoted(table, shaping.pivot, () if shaping.transpose else expected)
    if shaping.transpose:
        table = transposed(table, shaping.label_column, keeps_totals, known.turning if known else None)
    if annotations:
        table = annotated(table, annotations, _label(table, shaping), known.join if known else None)
    if late := [part for part in conditions if part not in early]:
        table = rows_where(table, late, file_names)
    return with_chosen_rows(table, shaping, known)


def with_chosen_rows(
    table: Table, shaping: Shaping, known: ReadingPlan | None, every_row: Table | None = None
) -> Table:
    if shaping.rows is None and not shaping.exclude_rows:
        return table
    label = known.label if known else _label(table, shaping, must_exist=not shaping.transpose)
    table = chosen_rows(table, label, shaping.rows, shaping.exclude_rows, every_row)
    return replace(table, plan=replace(table.plan, label=label))


def _label(table: Table, shaping: Shaping, must_exist: bool = False) -> int | None:
    """`label_column` may name a column that a transposition has used up, or that annotations will bring."""
    name = shaping.label_column
    if name is not None and (must_exist or table.index.find(name) is not None):
        return find_column(table, name, "label_column")
    return assign_roles(table).label
