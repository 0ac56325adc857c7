"""The rows that a description names, for their part in an axis."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pca_core.phrases import quoted
from pca_server.wording.phrases import percent, short
from pca_server.wording.worded import Worded

# A row that makes this much of an axis is named in the summary.
_STANDOUT_CONTRIBUTION = 0.3
# Of a CA's rows, so many are named at each end, if they contribute this share of what the average row does.
_NAMED_ROWS, _DUE = 3, 0.4


@dataclass(frozen=True)
class Standout:
    name: str
    component: int
    score: float
    contribution: float


def row_ends_sentence(rows: Sequence[Standout], component: int, n_rows: int) -> str:
    """In a CA, rows are read beside the columns. Those that add little to the axis are not named."""
    telling = [row for row in _largest_first(rows, component) if row.contribution >= _DUE / n_rows]
    sides = {
        "positive": [short(row.name) for row in telling if row.score > 0],
        "negative": [short(row.name) for row in telling if row.score < 0],
    }
    ends = [f"{quoted(names[:_NAMED_ROWS])} at the {side} end" for side, names in sides.items() if names]
    return f"The rows that go with those columns are {', and '.join(ends)}." if ends else ""


def making_sentences(notes: Sequence[Worded], components: Collection[int]) -> list[str]:
    """Of a model's notes on the rows that make its axes, those on these components."""
    return [note.headline for note in notes if note.components[0] in components]


def standout_sentence(rows: Sequence[Standout]) -> str:
    if not rows or (row := rows[0]).contribution <= _STANDOUT_CONTRIBUTION:
        return ""
    side = "positive" if row.score > 0 else "negative"
    share = f"{percent(row.contribution)} of PC{row.component}"
    return f"Row '{short(row.name)}' stands out most: at the {side} end, it makes {share}."


def _largest_first(rows: Sequence[Standout], component: int) -> list[Standout]:
    return sorted((row for row in rows if row.component == component), key=lambda row: -row.contribution)
