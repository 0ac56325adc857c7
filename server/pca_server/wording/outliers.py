"""Rows beyond the control limits."""

from collections.abc import Sequence

from pca_core.decomposition import Decomposition
from pca_core.inference.outliers import Outlier, OutlierWatch
from pca_core.phrases import count_of, listing, quoted
from pca_core.steps.indicators import Indicators
from pca_schemas.transform import Alarm
from pca_server.wording.phrases import level, short

# From fewer rows than this, a limit can easily be off by half.
_ROUGH_LIMIT_ROWS = 50
# An answer that this share of the rows give puts a row far out by itself, however ordinary its others.
_RARE_ANSWER = 0.05
# Fewer new rows than this are being checked one by one, not monitored.
_ROWS_OF_A_RUN = 30


def outlier_sentence(
    model: Decomposition, watch: OutlierWatch, outliers: Sequence[Outlier], names: Sequence[str]
) -> str:
    """Names the rows that stand far beyond a limit, since chance alone puts some just over it."""
    if watch.t2_limit is None and watch.q_limit is None:
        return "The model has too few rows to set limits for outliers."
    if not watch.flagged:
        return f"No row exceeds the {level(watch.confidence)} limits."
    which = " (T² or Q)" if watch.t2_limit and watch.q_limit else ""
    counted = (
        f"{watch.flagged:,} of {count_of(watch.n_rows, 'row')} {'exceeds' if watch.flagged == 1 else 'exceed'} a "
        f"{level(watch.confidence)} limit{which}, where chance alone gives about {_rough(watch.expected)}"
    )
    if far := _far_rows(model, watch, outliers, names):
        return f"{counted}; furthest beyond it: {far}."
    if 0 < model.n_rows < _ROUGH_LIMIT_ROWS:
        return f"{counted}; none is far beyond it, and the limits rest on only {model.n_rows} rows."
    return f"{counted}; none is far beyond a limit, for so many rows."


def furthest_sentence(
    model: Decomposition, watch: OutlierWatch, outliers: Sequence[Outlier], names: Sequence[str]
) -> str:
    """Beside a warning of drift, which a second count of the rows would only blur."""
    far = _far_rows(model, watch, outliers, names)
    return f"Furthest beyond a {level(watch.confidence)} limit: {far}." if far else ""


def alarm_sentence(alarm: Alarm | None, watch: OutlierWatch) -> str:
    if alarm is None:
        return "No alarm is sustained." if watch.flagged and watch.n_rows >= _ROWS_OF_A_RUN else ""
    if watch.n_rows < _ROWS_OF_A_RUN and alarm.name[:1].isalpha():
        # A few rows with names are shops or patients, in no order.
        return ""
    name = "" if alarm.name == str(alarm.row) else f" ('{short(alarm.name)}')"
    where = f", mostly in {quoted(alarm.columns)}" if alarm.columns else ""
    opening = "The" if watch.n_rows >= _ROWS_OF_A_RUN else "If these rows are a run in time, the"
    return f"{opening} first sustained alarm begins at row {alarm.row:,}{name}{where}."


def _far_rows(model: Decomposition, watch: OutlierWatch, outliers: Sequence[Outlier], names: Sequence[str]) -> str:
    far = [(row, name) for row, name in zip(outliers, names, strict=True) if row.excess > watch.far_excess(model)]
    return listing([_far_row(model, row, name) for row, name in far[:3]], 3, 200)


def _far_row(model: Decomposition, row: Outlier, name: str) -> str:
    where = f", in {listing([short(column) for column in row.columns[:2]])}" if row.columns else ""
    if len(row.columns) == 1 and model.chain.find(Indicators) and row.columns[0] in model.columns.names:
        columns, place = model.columns, model.columns.names.index(row.columns[0])
        if columns.share_factor[place] and columns.centre[place] < _RARE_ANSWER:
            where = f", mainly because {short(row.columns[0])} is rare"
    return f"'{short(name)}' ({_rough(row.excess)} times the limit{where})"


def _rough(number: float) -> str:
    return f"{number:.1f}" if number < 10 else f"{number:,.0f}"
