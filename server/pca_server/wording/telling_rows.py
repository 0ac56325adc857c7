"""The rows that a description names, for their part in an axis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pca_core.phrases import quoted
from pca_server.wording.phrases import percent, short
from pca_server.wording.worded import Worded

# A row that makes this much of an axis is named in the summary.
_STANDOUT_CONTRIBUTION = 0.3
# So are two that make this much, if that is so many times what the two furthest of ordinary rows would.
PAIR_CONTRIBUTION, _ABOVE_USUAL, _FEWEST_ROWS_FOR_A_PAIR = 0.4, 1.5, 12
# With less than this of what the two make, the second is no partner to the first.
_LESSER_OF_A_PAIR = 0.25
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


def making_sentences(
    warnings: Sequence[Worded], rows: Sequence[Standout], components: Sequence[int], n_rows: int
) -> list[str]:
    """Rows that make an axis are part of its description, even where they are not worth alarm."""
    influences = [warning for warning in warnings if warning.code == "influential_rows"]
    named = [warning.headline for warning in influences if warning.components[0] in components]
    warned = {number for warning in influences for number in warning.components}
    pair = _pair_sentence(rows, [number for number in components if number not in warned], n_rows)
    return [sentence for sentence in (*named, pair) if sentence]


def _pair_sentence(rows: Sequence[Standout], components: Sequence[int], n_rows: int) -> str:
    """An axis can keep its direction without two rows that give it much of its size."""
    # Of normal scores, the two largest squares sum to about this.
    usual = 4 * (math.log(n_rows) - 1) / n_rows if n_rows >= _FEWEST_ROWS_FOR_A_PAIR else 1
    for component in components:
        pair = _largest_first(rows, component)[:2]
        share = sum(row.contribution for row in pair)
        if (
            len(pair) == 2
            and share >= max(PAIR_CONTRIBUTION, _ABOVE_USUAL * usual)
            and pair[-1].contribution > _LESSER_OF_A_PAIR * share
        ):
            return f"Rows {quoted([short(row.name) for row in pair])} alone make {percent(share)} of PC{component}."
    return ""


def standout_sentence(rows: Sequence[Standout]) -> str:
    if not rows or (row := rows[0]).contribution <= _STANDOUT_CONTRIBUTION:
        return ""
    side = "positive" if row.score > 0 else "negative"
    share = f"{percent(row.contribution)} of PC{row.component}"
    return f"Row '{short(row.name)}' stands out most: at the {side} end, it makes {share}."


def _largest_first(rows: Sequence[Standout], component: int) -> list[Standout]:
    return sorted((row for row in rows if row.component == component), key=lambda row: -row.contribution)
