"""What is written beside a number: a sign, a flag, a detection limit, or the words of an answer."""

from typing import Literal

import polars as pl

MarkKind = Literal["sign", "flag", "limit", "answer", "brackets"]

BELOW, ABOVE, ANSWER = "<", ">", "answer"
# (5) may be an answer on a scale. (1,250.00) is a debit.
SMALL_BRACKETS, BRACKETS = "(n)", "(…)"
_FLAGGED = "flag "
_KINDS: dict[str, MarkKind] = {
    BELOW: "limit",
    ABOVE: "limit",
    ANSWER: "answer",
    SMALL_BRACKETS: "brackets",
    BRACKETS: "brackets",
}

# Statistical offices and laboratories qualify a figure by a symbol or a letter or two. The letters of units and
# multipliers (k, m, g, h, s, t, bn, in) are not among them: dropping one would change the figure.
_LETTERS = r"(?:[a-fpruz]{1,3}|[inv]|[AEJPR])"
_FLAG = rf"^(?<number>.*?\d%?|:)(?<mark>\s*[*#†‡§]{{1,3}}|\s+{_LETTERS}|\s*[(\[](?:[a-zA-Z]|{_LETTERS})[)\]])$"
_LIMIT = r"^(?<mark>[<>≤≥])=?\s*(?<number>[\d.,][\d.,eE+-]*)$"
_WORDS = r"\p{L}[^()]*"
_ANSWERS = (
    rf"^\((?<number>\d\d?)\)\s*{_WORDS}$",
    rf"^(?<number>\d\d?)\s*(?:[-=:.)]\s*\p{{L}}\p{{L}}.*|\({_WORDS}\))$",
    rf"^{_WORDS}\((?<number>\d\d?)\)$",
)


def kind_of(mark: str) -> MarkKind:
    return _KINDS.get(mark) or ("flag" if mark.startswith(_FLAGGED) else "sign")


def shown_mark(mark: str) -> str:
    return mark.removeprefix(_FLAGGED)


def split_marks(cells: pl.Series) -> pl.DataFrame:
    """Of cells that are no plain number: `number` and `mark`, both null where a cell is not a number with a mark."""
    text = pl.col("text")
    flag, limit = text.str.extract_groups(_FLAG).struct, text.str.extract_groups(_LIMIT).struct
    answer = pl.coalesce(text.str.extract(form, 1) for form in _ANSWERS)
    return (
        cells.to_frame("text")
        .lazy()
        .select(text.str.strip_chars().str.replace(r"[¹²³⁴-⁹]+\)?$", "*"))
        .select(
            number=pl.coalesce(flag["number"], limit["number"], answer),
            mark=pl.coalesce(
                _FLAGGED + flag["mark"].str.strip_chars(),
                limit["mark"].replace({"≤": BELOW, "≥": ABOVE}),
                pl.when(answer.is_not_null()).then(pl.lit(ANSWER)),
            ),
        )
        .collect()
    )
