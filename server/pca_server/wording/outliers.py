"""Rows beyond the control limits."""

from collections.abc import Sequence

from pca_core.decomposition import Decomposition
from pca_core.inference.outliers import Outlier, OutlierWatch
from pca_core.phrases import count_of, listing
from pca_server.wording.phrases import short

# From fewer rows than this, a limit can easily be off by half.
_ROUGH_LIMIT_ROWS = 50


def outlier_sentence(
    model: Decomposition, watch: OutlierWatch, outliers: Sequence[Outlier], names: Sequence[str]
) -> str:
    """Names the rows that stand far beyond a limit, since chance alone puts some just over it."""
    if watch.t2_limit is None and watch.q_limit is None:
        return "The model has too few rows to set limits for outliers."
    if not watch.flagged:
        return "No row exceeds the 95% limits."
    counted = (
        f"{watch.flagged:,} of {count_of(watch.n_rows, 'row')} {'exceeds' if watch.flagged == 1 else 'exceed'} a 95% "
        f"limit, where chance alone gives about {_rough(watch.expected)}"
    )
    far = [
        _far_row(row, name) for row, name in zip(outliers, names, strict=True) if row.excess > watch.far_excess(model)
    ]
    if far:
        return f"{counted}; furthest beyond it: {listing(far[:3], 3, 200)}."
    if 0 < model.n_rows < _ROUGH_LIMIT_ROWS:
        return f"{counted}; none is far beyond it, and the limits rest on only {model.n_rows} rows."
    return f"{counted}; none is far beyond it."


def _far_row(row: Outlier, name: str) -> str:
    where = f", in {listing([short(column) for column in row.columns[:2]])}" if row.columns else ""
    return f"'{short(name)}' ({_rough(row.excess)} times the limit{where})"


def _rough(number: float) -> str:
    return f"{number:.1f}" if number < 10 else f"{number:,.0f}"
