"""Sentences that several results share."""

import re
from collections.abc import Iterable, Sequence

from pca_core.checks.gaps import tied_groups
from pca_core.diagnosis.outliers import Outlier, OutlierWatch
from pca_core.interpretation.bands import Ordering
from pca_core.interpretation.variables import poles
from pca_core.model import Model
from pca_core.notices import Notice, merge_notices
from pca_core.phrases import clip, component_names, count_of, listing, percent

LONGEST_SUMMARY = 1200


def fractions_phrase(model: Model, most: int = 2) -> str:
    """PC1 explains 81.8% and PC2 17.9%."""
    shares = [percent(share) for share in model.explained_variance_ratio[:most]]
    return listing([f"PC{number} {'explains ' * (number == 1)}{share}" for number, share in enumerate(shares, 1)])


def kept_share(model: Model, count: int | None = None) -> str:
    """Of the total variance, in the first `count` components or in all."""
    return percent(min(float(model.explained_variance_ratio[:count].sum()), 1))


def gravest_warning(notices: Iterable[Notice]) -> list[str]:
    """Its first sentence. `info` stays out of summaries."""
    gravest = [notice.message for notice in merge_notices(notices) if notice.severity == "warning"][:1]
    return [re.split(r"(?<=[.])\s+(?=[A-Z])", message, maxsplit=1)[0] for message in gravest]


def axis_sentence(model: Model, component: int, ordering: Ordering | None, real: int | None, most: int = 3) -> str:
    """What an axis opposes, unless it should not be read: `real` components are more than chance."""
    subject = f"PC{component} ({percent(model.explained_variance_ratio[component - 1])})"
    meaning = poles(model.axes[component - 1], model.fitted_names, ordering, most)
    if real is not None and component > real:
        if model.n_rows < 20 and model.explained_variance_ratio[component - 1] > 0.1 and component not in model.ties:
            return (
                f"{meaning.sentence(subject)[:-1]} in these {model.n_rows} rows, which are too few to show that it "
                "is more than chance."
            )
        return f"{subject} is no larger than chance would make it, so it has no meaning to interpret."
    ties = [tie for tie in model.ties if real is None or tie < real]
    if group := next((group for group in tied_groups(ties) if component in group), None):
        others = component_names([other for other in group if other != component])
        return f"{meaning.sentence(subject)[:-1]}; but it is tied with {others}, so read them only together."
    return meaning.sentence(subject)


def summary_of(sentences: Iterable[str], detail: float) -> str:
    return clip(" ".join(sentences), max(int(LONGEST_SUMMARY * detail**0.25), 400))


def outlier_sentence(model: Model, watch: OutlierWatch, outliers: Sequence[Outlier], names: Sequence[str]) -> str:
    """Names the rows that stand far beyond a limit, since chance alone puts some just over it."""
    if watch.t2_limit is None and watch.q_limit is None:
        return "The model has too few rows to set limits for outliers."
    if not watch.flagged:
        return "No row exceeds the 95% limits."
    counted = (
        f"{watch.flagged:,} of {count_of(watch.n_rows, 'row')} exceed a 95% limit, where chance alone gives about "
        f"{watch.expected:,.{int(watch.expected < 10)}f}"
    )
    far = [
        f"'{clip(name, 40)}' ({row.excess:,.{int(row.excess < 10)}f} times the limit, in "
        f"{listing([clip(column, 30) for column in row.columns[:2]])})"
        for row, name in zip(outliers, names, strict=True)
        if row.excess > watch.far_excess(model)
    ]
    rough = f" The limits rest on only {model.n_rows} rows, so a row just over one is unconfirmed." * (
        0 < model.n_rows < 50
    )
    return (
        f"{counted}; far beyond it: {listing(far, 3, 200)}.{rough}"
        if far
        else f"{counted}; none is far beyond it.{rough}"
    )
