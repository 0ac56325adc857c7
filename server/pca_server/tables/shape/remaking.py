"""A new table in place of one that was pivoted or transposed."""

from collections.abc import Sequence
from dataclasses import replace

from pca_schemas.table import Reading
from pca_server.tables.read.reading import table_of
from pca_server.tables.remarks import Remark
from pca_server.tables.sheet import Request, Sheet
from pca_server.tables.table import Table


def remade(table: Table, sheet: Sheet, remarks: Sequence[Remark]) -> Table:
    """It keeps all that is known of how the file was read."""
    new = table_of(sheet, Request(Reading()))
    new.tally.skipped.extend(table.tally.skipped)
    new.tally.earlier_strays += table.tally.earlier_strays
    new.tally.blank_rows = table.tally.blank_rows
    return replace(
        new,
        plan=table.plan,
        decimal=table.decimal,
        left_out_rows=table.left_out_rows,
        remarks=(*table.remarks, *remarks, *new.remarks),
    )
