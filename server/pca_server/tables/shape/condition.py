"""The text of `where`, checked word by word before Polars sees any of it.

Only names, values, operators and a few functions of one row get through, so a condition can reach no file and no
other row. Polars would also take `a > 1 b` and `1 < a < 3` in silence, and does not say where it fails.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_server import limits

Kind = Literal["column", "text", "number", "keyword", "function", "symbol"]

TEXT_FUNCTIONS = frozenset(
    "lower upper length trim ltrim rtrim left right substr substring starts_with ends_with replace strpos "  # noqa: SIM905
    "regexp_like split_part".split()
)
DATE_FUNCTIONS = frozenset(["year", "quarter", "month", "day", "hour", "extract", "date_part"])
NUMBER_FUNCTIONS = frozenset("abs round floor ceil sqrt ln log10 log2 exp pow power mod least greatest".split())  # noqa: SIM905
_FUNCTIONS = TEXT_FUNCTIONS | DATE_FUNCTIONS | NUMBER_FUNCTIONS | {"coalesce", "nullif", "cast"}
COMPARISONS = frozenset(["=", "==", "!=", "<>", "<", "<=", ">", ">="])
ARITHMETIC = frozenset("+-*/%")
_JOINING = frozenset(["and", "or", "when", "then", "else", ","])
_TESTS = frozenset(["is", "in", "like", "ilike", "between", "~", "!~"])
_VALUES = frozenset(["null", "true", "false"])
_KEYWORDS = _JOINING | _TESTS | _VALUES | {"not", "case", "as", "from", "distinct"}
_TOKEN = re.compile(
    r"""\s*(?:(?P<text>'(?:[^']|'')*')|(?P<column>"(?:[^"]|"")*"|`[^`]*`|\[[^\]]*\])"""
    r"""|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]))|(?P<word>\w[\w.]*)"""
    r"""|(?P<symbol><=|>=|<>|!=|==|!~|\|\||::|(?!--|/\*)[-+*/%=<>(),~]))"""
)
_QUOTING = "Text goes in 'single quotes', and a column whose name has spaces or signs in \"double quotes\"."


@dataclass(frozen=True)
class Token:
    kind: Kind
    # As Polars is to get it: keywords in lower case, and a column's name without its quotes.
    text: str
    start: int


@dataclass(frozen=True)
class Condition:
    source: str
    tokens: Sequence[Token]

    @classmethod
    def parse(cls, source: str) -> "Condition":
        condition = cls(source, list(_tokens(source)))
        _Grammar(condition).check()
        return condition

    @property
    def names(self) -> list[str]:
        return [token.text for token in self.tokens if token.kind == "column"]

    def word_at(self, place: int) -> str | None:
        """A keyword or a symbol. None for anything else, and "" beyond either end."""
        if not 0 <= place < len(self.tokens):
            return ""
        return self.tokens[place].text if self.tokens[place].kind in ("keyword", "symbol") else None

    def parts(self) -> list["Condition"]:
        """The conditions that AND joins at the top."""
        cuts, depth, in_between = [-1], 0, False
        for place in range(len(self.tokens)):
            word = self.word_at(place)
            depth += (word in ("(", "case")) - (word in (")", "end"))
            if depth:
                continue
            if word == "or":
                return [self]
            if word == "and" and not in_between:
                cuts.append(place)
            in_between = word == "between" or (in_between and word != "and")
        ends = [*cuts[1:], len(self.tokens)]
        return [replace(self, tokens=self.tokens[cut + 1 : end]) for cut, end in zip(cuts, ends, strict=True)]

    def refusal(self, place: int, cause: str) -> PcaError:
        return _refusal(self.source, self.tokens[place].start if place < len(self.tokens) else len(self.source), cause)


def _refusal(source: str, start: int, cause: str) -> PcaError:
    rest = source[start:].strip()
    at = f"at character {start + 1} ({rest[:30]})" if rest else f"at its end, after '{source.strip()[-30:]}'"
    return PcaError("invalid_argument", f"where fails {at}: {cause}")


def _tokens(source: str) -> Iterator[Token]:
    start, end, open_cases = 0, len(source.rstrip()), 0
    before = ("", "")
    while start < end:
        if not (found := _TOKEN.match(source, start)) or not found.lastgroup:
            start += len(source[start:]) - len(source[start:].lstrip())
            cause = "this quote is never closed." if source[start] in "'\"`" else "this sign has no meaning here."
            raise _refusal(source, start, f"{cause} Give one SQL condition, joined by AND, OR and NOT. {_QUOTING}")
        group, start = found.lastgroup, found.end()
        text, following = found[group], source[start : start + 20].lstrip()[:1]
        token = _token(group, text, found.start(group), before, following, open_cases > 0)
        if token.kind == "keyword":
            open_cases += (token.text == "case") - (token.text == "end")
        before = before[1], "" if token.kind == "column" else token.text
        yield token


def _token(group: str, text: str, start: int, before: tuple[str, str], following: str, in_case: bool) -> Token:
    if group == "column":
        return Token("column", text[1:-1].replace('""', '"'), start)
    if group != "word":
        return Token("text" if group == "text" else "number" if group == "number" else "symbol", text, start)
    word = text.lower()
    # A type or a part of a date is no column, whatever the table's are called.
    is_type = (
        before[1] in ("as", "::") or before == ("extract", "(") or (word in ("date", "timestamp") and following == "'")
    )
    if word in _KEYWORDS or (word == "end" and in_case) or (is_type and word.isalnum() and word.isascii()):
        return Token("keyword", word, start)
    return Token("function", word, start) if following == "(" else Token("column", text, start)


class _Grammar:
    """Values and operators must take turns."""

    def __init__(self, condition: Condition) -> None:
        self._condition, self._wants_value, self._operators = condition, True, 0
        # For each open bracket and for the whole: its place, and whether the current term has compared already.
        self._open: list[int] = []
        self._compared = [False]

    def check(self) -> None:
        condition = self._condition
        for place, token in enumerate(condition.tokens):
            if token.text.lower() == "select" and token.kind != "text" and self._is_bare(token):
                raise condition.refusal(place, "it cannot hold a query. Give a condition on one row's own columns.")
            self._wants_value = self._after_value(place) if self._wants_value else self._after_operator(place)
        if self._wants_value:
            raise condition.refusal(len(condition.tokens), "a column or a value is missing.")
        if self._open:
            raise condition.refusal(self._open[-1], "this bracket is never closed.")

    def _is_bare(self, token: Token) -> bool:
        return self._condition.source[token.start].isalpha()

    def _after_value(self, place: int) -> bool:
        """Takes what stands where a value should, and says whether one is still wanted."""
        condition = self._condition
        token, word, before = condition.tokens[place], condition.word_at(place), condition.word_at(place - 1)
        if before == "in" and word != "(":
            raise condition.refusal(place, "IN takes a list in brackets, as in IN ('a', 'b').")
        if word == "null" and before in COMPARISONS:
            raise condition.refusal(place, "nothing equals NULL. Write IS NULL or IS NOT NULL.")
        if token.kind == "function" and token.text not in _FUNCTIONS:
            raise condition.refusal(
                place,
                f"there is no function {clip(token.text, 30)}. There are {', '.join(sorted(_FUNCTIONS))}. {_QUOTING}",
            )
        if word == "(":
            self._open.append(place)
            self._compared.append(False)
        if token.kind == "function" or word in ("(", "not", "case"):
            self._count(place)
            return True
        if word in ("-", "+") and before not in ("-", "+"):
            return True
        if (word, before) in (("when", "case"), ("distinct", "is"), ("distinct", "not"), ("from", "distinct")):
            return True
        if word is not None and word not in _VALUES and (token.kind == "symbol" or word in _KEYWORDS or word == "end"):
            raise condition.refusal(place, f"a column or a value should stand here. {_QUOTING}")
        return word in ("date", "timestamp") and before not in ("as", "::")

    def _after_operator(self, place: int) -> bool:
        condition = self._condition
        word = condition.word_at(place)
        if word == ")" and self._open:
            self._open.pop()
            self._compared.pop()
            return False
        if word == "end" or (word == "not" and condition.word_at(place + 1) in _TESTS):
            return False
        if word in COMPARISONS | _TESTS:
            if self._compared[-1]:
                raise condition.refusal(place, "comparisons cannot be chained. Join them with AND, or use BETWEEN.")
            self._compared[-1] = True
        elif word in _JOINING and (word != "," or self._open):
            self._compared[-1] = False
        elif word not in ARITHMETIC | {"||", "::"} and not (word in ("as", "from") and self._open):
            raise condition.refusal(place, f"an operator, AND or OR should stand here. {_QUOTING}")
        if word != ",":
            self._count(place)
        return True

    def _count(self, place: int) -> None:
        self._operators += 1
        if self._operators > limits.CONDITION_OPERATORS:
            raise self._condition.refusal(
                place, f"it has over {limits.CONDITION_OPERATORS} operators. List values with IN (…), or name `rows`."
            )
