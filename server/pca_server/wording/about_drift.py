"""Warnings that new rows are unlike the fitted ones."""

from collections.abc import Sequence

from pca_core import findings as found
from pca_core.phrases import listing
from pca_server.wording.phrases import level, percent, short
from pca_server.wording.worded import Worded, worded

_MOST_PLACES = 3


def word_drift(finding: found.Finding, rows_before_alarm: int) -> Worded:
    # Those rows water down the size of a fault.
    opening = (
        f"Over all the rows, the {rows_before_alarm:,} before the alarm included, the" if rows_before_alarm else "The"
    )
    match finding:
        case found.Drift(statistic, count, n_rows, confidence):
            name, meaning = {
                "q": ("Q", "they vary in ways that the model has not seen"),
                "t2": ("T²", "they lie far out along its components"),
            }[statistic]
            return worded(
                finding,
                f"{count:,} of {n_rows:,} rows ({percent(count / n_rows)}) exceed the {name} limit, where chance gives "
                f"{level(1 - confidence)}: {meaning}.",
                "Check the units and the process. Refit only if this is the new normal.",
            )
        case found.MeanMoved(sizes) if finding.components or finding.columns:
            moves = _at_places(finding, [f"{size:+.2f}" for size in sizes])
            return worded(finding, f"{opening} mean has moved, in fitted standard deviations, by {moves}.")
        case found.MeanMoved((size,)):
            return worded(
                finding,
                f"{opening} mean has moved by about {size:.1f} standard deviations, outside the kept components.",
            )
        case found.SpreadChanged(ratios, overall):
            changes = [] if overall is None else [f"{_times(overall)} in all"]
            if ratios:
                changes.append(_at_places(finding, [_times(ratio) for ratio in ratios]))
            return worded(
                finding, f"{opening} spread has changed: against the fitted variance, it is {'; '.join(changes)}."
            )
    raise TypeError(f"no words for {type(finding).__name__}")


def _at_places(finding: found.Finding, figures: Sequence[str]) -> str:
    """Components, and then columns: two views of the same change."""
    count = len(finding.components)
    on_axes = [f"{figure} along PC{number}" for figure, number in zip(figures, finding.components, strict=False)]
    in_columns = [f"{figure} in '{short(name)}'" for figure, name in zip(figures[count:], finding.columns, strict=True)]
    views = [listing(places[:_MOST_PLACES], _MOST_PLACES, 100) for places in (on_axes, in_columns) if places]
    return "; among the columns, most of all ".join(views)


def _times(ratio: float) -> str:
    return f"{ratio:.0%}" if ratio < 1 else f"{ratio:,.1f} times"
