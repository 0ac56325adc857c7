"""Rows that reading left out although they hold numbers."""

from pca_core.findings import Finding, Severity
from pca_server.tables.skipped import Numbers
from pca_server.tables.suspects.findings import LinesSkipped, TotalsLeftOut
from pca_server.tables.table import Table


def rows_left_out(table: Table) -> list[Finding]:
    findings: list[Finding] = [TotalsLeftOut(table.left_out_rows)] if table.left_out_rows else []
    skipped = table.tally.skipped
    for (place, numbers), count in skipped.counts.items():
        if numbers:
            severity: Severity = "warning" if numbers == Numbers.MOST else "info"
            findings.append(LinesSkipped(place, count, tuple(skipped.quoted[place, numbers]), severity=severity))
    return findings
