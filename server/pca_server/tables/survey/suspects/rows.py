"""Rows that reading or shaping left out, or left without their annotations."""

from pca_core.findings import Finding, Severity
from pca_server.tables.remarks import Dropped, Joined
from pca_server.tables.skipped import Numbers
from pca_server.tables.survey.suspects.findings import (
    LinesSkipped,
    RowsWithGaps,
    TableCutShort,
    TotalsLeftOut,
    UnmatchedRows,
)
from pca_server.tables.table import Table

# A condition is neither true nor false of a gap. Beyond this share of the rows kept, that is likely a surprise.
_NOTABLE_GAPS = 0.1


def rows_left_out(table: Table) -> list[Finding]:
    findings: list[Finding] = [TotalsLeftOut(table.left_out_rows)] if table.left_out_rows else []
    skipped = table.tally.skipped
    for (place, numbers), count in skipped.counts.items():
        if numbers:
            severity: Severity = "warning" if numbers == Numbers.MOST else "info"
            findings.append(LinesSkipped(place, count, tuple(skipped.quoted[place, numbers]), severity=severity))
    if skipped.second_table:
        findings.append(TableCutShort(skipped.second_table))
    for remark in table.remarks:
        match remark:
            case Joined(unmatched=count) if count:
                findings.append(UnmatchedRows(remark))
            case Dropped("no key for the pivot", count) if count:
                findings.append(RowsWithGaps(remark))
            case Dropped("missing a value that where needs", count) if count > _NOTABLE_GAPS * table.n_rows:
                findings.append(RowsWithGaps(remark))
    return findings
