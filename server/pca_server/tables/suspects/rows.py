"""Rows that reading left out although they hold numbers, and the argument that brings them back."""

from pca_core.notices import Notice, Severity
from pca_core.phrases import count_of, quoted
from pca_server.tables.skipped import Numbers
from pca_server.tables.suspects.notice import suspect
from pca_server.tables.table import Table


def rows_left_out(table: Table) -> list[Notice]:
    notices = []
    if table.left_out_rows:
        message = f"Left out as worked out from the other rows: {quoted(table.left_out_rows, 12)}."
        notices.append(suspect(message, read={"keep_totals": True}))
    skipped = table.tally.skipped
    for (place, numbers), count in skipped.counts.items():
        if numbers:
            examples = quoted(skipped.quoted[place, numbers], 3)
            message = f"Skipped {count_of(count, 'line')} with numbers as {place}: {examples}."
            severity: Severity = "warning" if numbers == Numbers.MOST else "info"
            notices.append(Notice("suspect_values", severity, message, fix={"read": {"keep_notes": True}}))
    return notices
