"""For pca_fit: what is said of the rows that make an axis."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pca_core.findings import Finding, InfluentialRows
from pca_core.inference.influence import leading_pair
from pca_core.inference.witnesses import Witnesses
from pca_core.runtime.rows import Rows
from pca_server.analysis import Analysis
from pca_server.reports.other_columns import OtherColumns
from pca_server.tables.columns import column_text
from pca_server.wording.about_axes import word_axis_finding
from pca_server.wording.worded import Setting, Worded

# A group apart is a level if its furthest rows all have that level, and the two are within this factor in size.
_LIKE_SIZE = 1.15
# Two rows share some level too easily.
_FEWEST_ROWS = 3


def with_known_level(finding: Finding, analysis: Analysis) -> Finding:
    """A group apart that the table itself names, such as a rare kind of cell, is no cause for alarm."""
    if not (isinstance(finding, InfluentialRows) and finding.set_apart and finding.count >= _FEWEST_ROWS):
        return finding
    table, furthest = analysis.table, analysis.table.take(np.sort(finding.rows))
    for column in OtherColumns.of(analysis, None).categorical:
        level, *others = column_text(table, furthest, column).unique()
        if level is None or others:
            continue
        count = sum((column_text(table, chunk, column) == level).sum() for chunk in table.chunks())
        if finding.count / _LIKE_SIZE <= count <= finding.count * _LIKE_SIZE:
            return replace(finding, level=(table.names[column], level), severity="info")
    return finding


def axis_notes(findings: Sequence[Finding], table: Rows, witnesses: Witnesses, setting: Setting) -> tuple[Worded, ...]:
    found = [finding for finding in findings if isinstance(finding, InfluentialRows)]
    if pair := leading_pair(setting.model, table, witnesses, [finding.components[0] for finding in found]):
        found.append(pair)
    return tuple(word_axis_finding(finding, setting) for finding in sorted(found, key=lambda each: each.components))
