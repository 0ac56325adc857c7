"""The summary of an inspection."""

from collections import Counter
from collections.abc import Iterable, Sequence

from pca_core.phrases import count_of, listing, quoted
from pca_server.wording.phrases import paragraph, short
from pca_server.wording.worded import Worded, headline_of

# Beyond this skew, a few large values tend to decide an axis.
HIGH_SKEW = 2


def inspection_summary(
    n_rows: int,
    roles: Iterable[str],
    label: str | None,
    incomplete_rows: int,
    skewed: Sequence[str],
    warnings: Sequence[Worded],
) -> str:
    counts = Counter(roles)
    n_columns, measured = counts.total(), counts.pop("measurement", 0)
    counts.pop("label", None)
    named = "" if label is None else f", named by '{short(label)}',"
    others = listing([f"{count:,} {role}" for role, count in counts.most_common()], 10)
    gaps = f", with gaps in {count_of(incomplete_rows, 'row')}" if incomplete_rows else ""
    return paragraph(
        [
            headline_of(warnings, "wrong_shape"),
            f"The table has {count_of(n_rows, 'row')}{named} and {count_of(n_columns, 'column')}.",
            f"A fit would take {measured:,} of those{gaps}.",
            f"The others, by role: {others}." if others else "",
            f"Skew is above {HIGH_SKEW} in {count_of(len(skewed), 'column')}: {quoted(skewed)}." if skewed else "",
            headline_of(warnings, "suspect_values"),
        ]
    )
