"""What the rows show of how the axes came about, without saying one thing twice."""

from collections.abc import Sequence

from pca_core.findings import DominantColumns, Finding
from pca_core.inference.arch import arch_effect
from pca_core.inference.influence import influential_rows
from pca_core.inference.row_order import RowOrder
from pca_core.inference.size_effect import size_effect
from pca_core.inference.skew import skewed_columns
from pca_core.inference.witnesses import Witnesses
from pca_core.model import Model
from pca_core.runtime.rows import Rows


def with_patterns(
    findings: Sequence[Finding], model: Model, table: Rows, witnesses: Witnesses, order: RowOrder
) -> list[Finding]:
    # The rows of a table of counts are what it compares, and a few of them often make an axis.
    found = [*findings, *([] if model.counts else influential_rows(model, table, witnesses))]
    if model.options.method != "pca":
        return found + [arch for arch in [arch_effect(model, witnesses)] if arch]
    if size := size_effect(model, table):
        # The largest columns of raw counts dominate and are skewed too, and one remedy serves for all.
        return [*(finding for finding in found if not isinstance(finding, DominantColumns)), size]
    # Every trend makes an arch, and what grows is skewed.
    if model.is_trending and order.is_dated:
        return found
    return found + [finding for finding in (skewed_columns(model, table), arch_effect(model, witnesses)) if finding]
