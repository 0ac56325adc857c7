"""`where`: keeping the rows that meet a condition."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from pca_core.errors import PcaError
from pca_core.phrases import clip, quoted
from pca_server.tables.cells.addresses import masked
from pca_server.tables.cells.names import nearest
from pca_server.tables.chunk import Chunk
from pca_server.tables.columns import column_cells
from pca_server.tables.remarks import Dropped
from pca_server.tables.shape.condition import (
    Condition,
)
from pca_server.tables.shape.mention import Mention
from pca_server.tables.shape.rebuilding import rebuilt
from pca_server.tables.survey.roles import assign_roles, with_settled_roles
from pca_server.tables.table import Table


@dataclass(frozen=True)
class _Test:
    """A condition bound to a table: each mention of a column has its own cells, of the type that its place needs."""

    expression: pl.Expr
    cells: dict[str, Callable[[Chunk], pl.Series]]

    def __call__(self, chunk: Chunk) -> pl.Series:
        frame = pl.DataFrame(
            {"row": np.empty(len(chunk), bool), **{name: own(chunk) for name, own in self.cells.items()}}
        )
        try:
            met = frame.with_columns(self.expression.alias("row"))["row"]
        except pl.exceptions.PolarsError as error:
            raise _failure(error) from None
        if met.dtype not in (pl.Boolean, pl.Null):
            raise PcaError(
                "invalid_argument", "where gives a value, not true or false. Compare it, as in year >= 2023."
            )
        return met.cast(pl.Boolean)


def rows_where(table: Table, conditions: Sequence[Condition], other_names: Sequence[str] = ()) -> Table:
    """`other_names` are columns that the table had earlier, to suggest for a misspelled one."""
    table = with_settled_roles(table)
    tests = [_bound(condition, table, other_names) for condition in conditions]
    undecided = 0

    def met(chunk: Chunk) -> pl.Series:
        return (
            pl.DataFrame({str(n): test(chunk) for n, test in enumerate(tests)})
            .select(pl.all_horizontal(pl.all()))
            .to_series()
        )

    def kept(chunk: Chunk) -> Chunk:
        return chunk.keep(met(chunk).fill_null(False).to_numpy())

    def kept_and_counted(chunk: Chunk) -> Chunk:
        nonlocal undecided
        flags = met(chunk)
        undecided += flags.null_count()
        return chunk.keep(flags.fill_null(False).to_numpy())

    named = [
        column for condition in conditions for column in map(table.index.find, condition.names) if column is not None
    ]
    if (left := rebuilt(table, kept, kept_and_counted)) is None:
        raise _no_rows(table, list(dict.fromkeys(named)), undecided)
    dropped = [
        Dropped("where", table.n_rows - left.n_rows - undecided),
        Dropped("missing a value that where needs", undecided),
    ]
    declared = replace(
        left.declared, roles={**dict.fromkeys(_constant(left, named), "constant"), **left.declared.roles}
    )
    return replace(left, declared=declared, remarks=(*left.remarks, *dropped))


def _constant(table: Table, columns: Sequence[int]) -> list[int]:
    """After year = 2023, the year is no measurement."""
    if (extent := table.survey.extent) is None:
        return []
    return [
        c for c in columns if table.in_matrix[c] and extent.lowest[table.slots(c)] == extent.highest[table.slots(c)]
    ]


def _bound(condition: Condition, table: Table, other_names: Sequence[str]) -> _Test:
    words, cells = [], {}
    for place, token in enumerate(condition.tokens):
        if token.kind == "column":
            if (column := table.index.find(token.text)) is None:
                hint = nearest(token.text, [*other_names[:500], *table.names[:500]])
                raise condition.refusal(
                    place,
                    f"'{clip(token.text)}' is not a column.{hint} Text goes in 'single quotes'. The columns are "
                    f"{quoted(table.names, 12)}.",
                )
            cells[f"c{place}"] = Mention(condition, place, table, column).cells()
        words.append(f"c{place}" if token.kind == "column" else token.text)
    try:
        return _Test(pl.sql_expr(" ".join(words)), cells)
    except pl.exceptions.PolarsError:
        raise condition.refusal(0, "this part is not valid SQL. Write it as in sex = 'M' AND year >= 2023.") from None


def _failure(error: Exception) -> PcaError:
    # Polars may go on to quote cells.
    cause = clip(masked(re.split(r"\n|: \[", str(error))[0]), 150)
    return PcaError(
        "invalid_argument", f"where could not be applied ({cause}). Compare numbers with numbers, and text with text."
    )


def _no_rows(table: Table, columns: Sequence[int], undecided: int) -> PcaError:
    roles, held = assign_roles(table), []
    for column in columns[:3]:
        cells = column_cells(table, table.survey.sample, column).drop_nulls()
        if cells.dtype != pl.String and len(cells):
            held.append(f" '{clip(table.names[column])}' has values from {cells.min():.6g} to {cells.max():.6g}.")  # type: ignore[str-bytes-safe]
        elif roles.others.get(column) != "address" and len(cells):
            held.append(
                f" '{clip(table.names[column])}' holds {quoted(cells.unique(maintain_order=True).to_list(), 8)}."
            )
    gaps = f" {undecided:,} rows lack a value that it needs: add OR … IS NULL to keep those." if undecided else ""
    return PcaError("too_few_rows", f"No row meets where.{''.join(held)}{gaps}")
