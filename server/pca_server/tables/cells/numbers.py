"""Numbers as people write them. Only the cells that fail to parse as they are pay for cleaning."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_server.tables.cells.marks import BELOW, BRACKETS, SMALL_BRACKETS, split_marks

MISSING_WORDS = frozenset(
    "na n/a n.a. n.a n/d n.d. nd nan -nan nat null none nil missing <na> (null) (blank) (na) \\n "  # noqa: SIM905
    "? ?? - -- --- . .. ... … : _ #n/a #na #value! #div/0! #ref! #num! #name? #null! #spill! #calc! "
    "#nv #wert! #valeur! #nombre! #zahl! #¡valor! #n/d".split()
)
# Those that no one uses as the name of a level, as they do "none" and "-".
NOT_AVAILABLE = ["na", "n/a", "nan", "null", "#n/a", "<na>", "?", "."]
_CURRENCY_CODE = r"(?:USD|EUR|GBP|CHF|JPY|CNY|INR|kr\.?)"
_CURRENCY = rf"(?:US\$|[A-Z]{{1,2}}\$|\p{{Sc}}|{_CURRENCY_CODE}|zł|Kč)"
_PLAIN_WORD = r"^[A-Za-z](?:[A-Za-z0-9_. -]*[A-Za-z0-9_.])?$"
_DASHES = r"[−–—‒‐‑﹣]"
_EXPONENT = r"(?:[eEdD][+-]?\d+)?$"
# Groups of two are the Indian lakh and crore.
_POINT_FORM = r"^(?:(?:\d+|[1-9]\d{0,2}(?:[, ']\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?|\.\d+)" + _EXPONENT
_COMMA_FORM = r"^(?:(?:\d+|[1-9]\d{0,2}(?:[. ']\d{3})+)(?:,\d+)?|,\d+)" + _EXPONENT
_EITHER_POINT = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
_PLAIN_COMMA = r"^-?(?:[0-9]+,(?:[0-9]{1,2}|[0-9]{4,})|(?:0|[0-9]{4,}),[0-9]{3})$"
_ONE_SIGN = re.compile(r"([$€£¥])[\d.]+|-?[\d.,]+(%)")
_WORTH_A_SHORTCUT, _PROBED_CELLS, _SIGNED_SHARE = 1000, 200, 0.02
# Loose and quick: for telling layouts apart, and for noticing numbers in a column of text.
LOOKS_NUMERIC = r"^[-+−–(\s$€£¥]*[.,]?\d[\d.,'\u00a0\u202f]*(?: \d{3}[\d.,]*)*(?:[eEdD][+-]?\d+)?[-)\s%$€£¥]*$"


class Cell(IntEnum):
    EMPTY = 0
    MISSING = 1
    WORD = 2
    # The rest are numbers, by what they say about the decimal mark.
    WHOLE = 3
    POINT = 4
    COMMA = 5
    # 1.234 and 1,234 can each be read both ways.
    EITHER_POINT = 6
    EITHER_COMMA = 7


@dataclass(frozen=True)
class ParsedCells:
    # NaN where the cell is no number.
    values: Array
    kinds: Array
    # The numbers that have something written beside them, and what.
    marked_cells: Array
    marks: pl.Series


def parse_cells(
    cells: pl.Series, missing_words: Sequence[str], has_decimal_comma: Callable[[Array], Array]
) -> ParsedCells:
    """`has_decimal_comma` answers for the cells at some positions: it settles those that read both ways."""
    if len(cells) > _WORTH_A_SHORTCUT and (parsed := _with_one_sign(cells, missing_words, has_decimal_comma)):
        return parsed
    cell, point = pl.col("cell"), pl.col("point")
    plain = (
        cells.to_frame("cell")
        .lazy()
        .with_columns(point=cell.str.find(".", literal=True))
        .select(
            value=cell.cast(pl.Float64, strict=False),
            kind=pl.when(cell.is_null())
            .then(Cell.EMPTY.value)
            .when(point.is_not_null())
            .then(Cell.POINT.value)
            .otherwise(Cell.WHOLE.value)
            .cast(pl.UInt8),
            three_decimals=(cell.str.len_bytes() - point).eq_missing(len(".123")),
        )
        .collect()
    )
    values, kinds = plain["value"].to_numpy(writable=True), plain["kind"].to_numpy(writable=True)
    unread = np.isnan(values) & (kinds != Cell.EMPTY)
    # Only a number with three decimals can be a thousands point in disguise.
    maybe = np.flatnonzero(plain["three_decimals"].to_numpy())
    with np.errstate(all="ignore"):
        maybe = maybe[np.abs(values[maybe]) >= 1]
    either = maybe[cells.gather(maybe).str.contains(_EITHER_POINT).to_numpy()]
    kinds[either] = Cell.EITHER_POINT
    unread[either[has_decimal_comma(either)]] = True
    positions = np.flatnonzero(unread)
    if len(positions) > _WORTH_A_SHORTCUT:
        # A plain decimal comma is the one kind of cleaning that whole large files need.
        candidates = cells.gather(positions)
        simple = candidates.str.contains(_PLAIN_COMMA).to_numpy()
        swapped = candidates.filter(simple).str.replace(",", ".", literal=True).cast(pl.Float64)
        values[positions[simple]], kinds[positions[simple]] = swapped.to_numpy(), Cell.COMMA
        positions = positions[~simple]
    if len(positions):
        is_word = _are_plain_words(cells.gather(positions), missing_words)
        kinds[positions[is_word]], positions = Cell.WORD, positions[~is_word]
    if not len(positions):
        return ParsedCells(values, kinds, positions, pl.Series(dtype=pl.String))
    cleaned = _clean(cells.gather(positions), missing_words, has_decimal_comma(positions))
    values[positions], kinds[positions] = cleaned["value"].to_numpy(), cleaned["kind"].to_numpy()
    marks = cleaned["mark"]
    if len(words := np.flatnonzero(kinds[positions] == Cell.WORD)):
        found, split = _marked_numbers(cells.gather(positions[words]), has_decimal_comma(positions[words]))
        marked = positions[words[found]]
        values[marked], kinds[marked] = split["value"].to_numpy(), split["kind"].to_numpy()
        marks = marks.scatter(words[found], split["mark"])
    is_marked = marks.is_not_null().to_numpy() & (kinds[positions] >= Cell.WHOLE)
    return ParsedCells(values, kinds, positions[is_marked], marks.filter(is_marked))


def is_missing_word(cells: pl.Series, missing_words: Sequence[str] = ()) -> pl.Series:
    return cells.str.to_lowercase().is_in(_all_missing(missing_words))


def _are_plain_words(cells: pl.Series, missing_words: Sequence[str]) -> Array:
    """Such as most headers. No cleaning could make a number of them, and its patterns take long to compile."""
    is_word = cells.str.contains(_PLAIN_WORD) & ~cells.str.contains(f"^{_CURRENCY_CODE}")
    return (is_word & ~is_missing_word(cells, missing_words)).to_numpy()


def _with_one_sign(
    cells: pl.Series, missing_words: Sequence[str], has_decimal_comma: Callable[[Array], Array]
) -> ParsedCells | None:
    """Where many are a plain number and one sign, such as 12.5% or $4, they are parsed without it."""
    probe = map(cells.item, range(0, len(cells), len(cells) // _PROBED_CELLS))
    signs = Counter(match[1] or match[2] for text in probe if text and (match := _ONE_SIGN.fullmatch(text)))
    if signs.total() < _SIGNED_SHARE * _PROBED_CELLS:
        return None
    ((sign, _),) = signs.most_common(1)
    cell = pl.col("cell")
    is_plain = cell.str.contains(r"^-?[0-9][0-9.,]*%$" if sign == "%" else rf"^[{sign}][0-9][0-9.,]*$").fill_null(False)
    stripped = cell.str.strip_suffix(sign) if sign == "%" else cell.str.strip_prefix(sign)
    bare = pl.when("signed").then(stripped).otherwise(cell)
    found = cells.to_frame("cell").lazy().with_columns(signed=is_plain).select("signed", bare=bare).collect()
    if not found["signed"].any():
        return None
    parsed = parse_cells(found["bare"], missing_words, has_decimal_comma)
    signed = np.flatnonzero(found["signed"].to_numpy() & (parsed.kinds >= Cell.WHOLE))
    marks = pl.concat([parsed.marks.alias(""), pl.repeat(sign, len(signed), dtype=pl.String, eager=True).alias("")])
    return ParsedCells(parsed.values, parsed.kinds, np.append(parsed.marked_cells, signed), marks)


def _all_missing(missing_words: Sequence[str]) -> list[str]:
    return [*MISSING_WORDS, *(word.strip().lower() for word in missing_words)]


def _marked_numbers(words: pl.Series, decimal_comma: Array) -> tuple[Array, pl.DataFrame]:
    """Which of these cells are a number and a mark; and what `_clean` gives for them."""
    split = split_marks(words)
    tried = np.flatnonzero(split["number"].is_not_null().to_numpy())
    if not len(tried):
        return tried, pl.DataFrame(schema={"value": pl.Float64, "kind": pl.UInt8, "mark": pl.String})
    cleaned = _clean(split["number"].gather(tried), (), decimal_comma[tried])
    cleaned = cleaned.with_columns(mark=split["mark"].gather(tried))
    # Half the detection limit is the usual stand-in for a value below it.
    cleaned = cleaned.with_columns(pl.when(mark=BELOW).then(pl.col("value") / 2).otherwise("value"))
    sound = (cleaned["kind"] != Cell.WORD.value).to_numpy()
    return tried[sound], cleaned.filter(sound)


def _clean(cells: pl.Series, missing_words: Sequence[str], decimal_comma: Array) -> pl.DataFrame:
    text, body, point, comma = pl.col("text"), pl.col("body"), pl.col("point"), pl.col("comma")
    sign = f"(?:{_CURRENCY}|[%‰])"
    by_comma = comma & (~point | pl.col("decimal_comma"))
    digits = pl.when(by_comma).then(body.str.replace_all(r"[. ']", "").str.replace(",", ".", literal=True))
    size = digits.otherwise(body.str.replace_all(r"[, ']", "")).str.replace("[dD]", "e").cast(pl.Float64, strict=False)
    is_missing = text.str.to_lowercase().is_in(_all_missing(missing_words))
    # A sign, brackets or a trailing minus, with currency and percent signs on either side of it.
    before = rf"^(?:[-+(]\s*)?(?:{sign}\s*)?(?:[-+(]\s*)?"
    after = rf"\s*(?:[-)]\s*)?(?:{sign}\s*)?\)?$"
    bracketed = text.str.contains("(", literal=True)
    return (
        pl.LazyFrame({"text": cells, "decimal_comma": decimal_comma})
        .with_columns(
            # Normalising would make a digit of a raised one, which points to a footnote.
            text.str.replace_all("[¹²³⁴-⁹]", "^")
            .str.normalize("NFKC")
            .str.replace_all(_DASHES, "-")
            .str.replace_all("’", "'", literal=True)
            # Excel guards a cell against conversion as ="12" or '12.
            .str.replace_all(r"""^[\s='"\u200b\u200e\ufeff]+|[\s'"\u200b\u200e]+$""", "")
        )
        .with_columns(body=text.str.replace(before, "").str.replace(after, ""))
        .with_columns(
            sound=~is_missing & (bracketed == text.str.contains(")", literal=True)),
            negative=bracketed | text.str.contains(r"^[^\d]*-|-[^\d]*$"),
        )
        .with_columns(
            point=pl.col("sound") & body.str.contains(_POINT_FORM),
            comma=pl.col("sound") & body.str.contains(_COMMA_FORM),
        )
        .select(
            value=pl.when(point | comma).then(pl.when(pl.col("negative")).then(-size).otherwise(size)),
            kind=pl.when(text == "")
            .then(Cell.EMPTY.value)
            .when(is_missing | text.str.contains(rf"^{sign}\s*-$|^-\s*{sign}$"))
            .then(Cell.MISSING.value)
            .when(point & comma & body.str.contains(",", literal=True))
            .then(Cell.EITHER_COMMA.value)
            .when(point & comma & body.str.contains(".", literal=True))
            .then(Cell.EITHER_POINT.value)
            .when(point & comma)
            .then(Cell.WHOLE.value)
            .when(point)
            .then(Cell.POINT.value)
            .when(comma)
            .then(Cell.COMMA.value)
            .otherwise(Cell.WORD.value)
            .cast(pl.UInt8),
            mark=pl.coalesce(
                text.str.extract(f"({sign})"),
                pl.when(text.str.contains(r"^\(\d\d?\)$")).then(pl.lit(SMALL_BRACKETS)),
                pl.when(bracketed).then(pl.lit(BRACKETS)),
            ),
        )
        .collect()
    )


def spell_numbers(values: Array) -> pl.Series:
    return pl.Series(values, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")
