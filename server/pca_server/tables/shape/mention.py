"""One mention of a column in `where`. Its neighbours say whether it is meant as text, a number, a flag or a date."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import polars as pl

from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_server.tables.cells.addresses import masked
from pca_server.tables.cells.answers import is_no, is_yes
from pca_server.tables.cells.dates import as_datetimes, date_order
from pca_server.tables.cells.names import name_key
from pca_server.tables.cells.numbers import NOT_AVAILABLE, is_missing_word
from pca_server.tables.chunk import Chunk
from pca_server.tables.columns import column_numbers, column_text
from pca_server.tables.shape.condition import (
    ARITHMETIC,
    COMPARISONS,
    DATE_FUNCTIONS,
    NUMBER_FUNCTIONS,
    TEXT_FUNCTIONS,
    Condition,
    Token,
)
from pca_server.tables.survey.roles import assign_roles
from pca_server.tables.table import Table

Use = Literal["text", "pattern", "number", "flag", "date", "presence", "any"]

_ORDERING = frozenset(["<", "<=", ">", ">=", "between"])
_LEADS_TO_A_VALUE = COMPARISONS | {"not", "in", "(", "between", "like", "ilike", "~", "!~", "is", "-", "+"}
_ENDS_A_TERM = frozenset(["", "and", "or", "not", "when", "then", "(", ")"])
_ISO_DATE = re.compile(r"'\d{4}(-\d\d(-\d\d([ T].*)?)?)?'")


@dataclass(frozen=True)
class Mention:
    condition: Condition
    place: int
    table: Table
    column: int

    def cells(self) -> Callable[[Chunk], pl.Series]:
        """What this returns may go to a cluster's workers, so it holds none of the rows."""
        table, column = self.table.without_rows(), self.column
        use, operator, value = self._use()
        if table.is_text[column]:
            read = self._text_reader(use, operator, value)
            return lambda chunk: read(chunk.beside[column])
        if use == "date" or (use == "text" and operator in _ORDERING):
            raise self._refusal("holds numbers. Compare it with a number, without quotes")
        if use in ("text", "pattern"):
            self._check_letter_case(use, value)
            return lambda chunk: column_text(table, chunk, column)

        def numbers(chunk: Chunk) -> pl.Series:
            cells = pl.Series(column_numbers(table, chunk, column), nan_to_null=True)
            return cells != 0 if use == "flag" else cells

        return numbers

    def _text_reader(self, use: Use, operator: str, value: Token | None) -> Callable[[pl.Series], pl.Series]:
        sample = self.table.survey.sample.beside[self.column].drop_nulls()
        written, role = sample.filter(~is_missing_word(sample)), assign_roles(self.table).others[self.column]
        if use == "number":
            if written.cast(pl.Float64, strict=False).has_nulls():
                raise self._refusal(f"holds text such as '{self._example(written)}'. Put the value in 'single quotes'")
            return lambda cells: cells.cast(pl.Float64, strict=False)
        if use == "flag":
            flags = {word: is_yes(word) for word in written.unique().head(10) if is_yes(word) or is_no(word)}
            if len(flags) < written.n_unique():
                raise self._refusal(f"holds text such as '{self._example(written)}'. Compare it with a value")
            return lambda cells: cells.replace_strict(flags, default=None, return_dtype=pl.Boolean)
        if use == "date" or (use == "text" and role == "date" and (operator in _ORDERING or _is_iso(value))):
            return self._date_reader(written, use, value)
        if use == "presence" and role == "category":
            return lambda cells: cells.set(cells.str.to_lowercase().is_in(NOT_AVAILABLE).fill_null(False), None)
        self._check_letter_case(use, value)
        return lambda cells: cells

    def _date_reader(self, written: pl.Series, use: Use, value: Token | None) -> Callable[[pl.Series], pl.Series]:
        """As text, dates are in order only if the year comes first."""
        order = date_order(self.table.names[self.column], written)
        if order is None and use == "text":
            return lambda cells: cells
        if order is None or (use == "text" and not _is_iso(value)):
            raise self._refusal(f"holds '{self._example(written)}'. Give days as '2023-01-31', or use LIKE")
        if use == "date":
            return lambda cells: as_datetimes(cells, order)
        # Written as finely as the value, so that <= '2023-06' takes in all of June.
        form = "%Y-%m-%dT%H:%M:%S" if value and "T" in value.text else "%Y-%m-%d %H:%M:%S"
        longest = max(len(token.text) - 2 for token in self._values())
        return lambda cells: as_datetimes(cells, order).dt.strftime(form).str.slice(0, longest)

    def _values(self) -> list[Token]:
        """Those that follow it, in a list or around AND."""
        found, condition = [], self.condition
        for place in range(self.place + 1, len(condition.tokens)):
            if condition.tokens[place].kind == "text":
                found.append(condition.tokens[place])
            elif condition.word_at(place) not in _LEADS_TO_A_VALUE | {",", "and"}:
                break
        return found or [condition.tokens[self.place - 2]]

    def _use(self) -> tuple[Use, str, Token | None]:
        """What its neighbours need it to be; the operator; and the value that it is compared with."""
        condition, place = self.condition, self.place
        before, after = condition.word_at(place - 1), condition.word_at(place + 1)
        if function := self._enclosing_function():
            uses: dict[frozenset[str], Use] = {
                TEXT_FUNCTIONS: "pattern",
                DATE_FUNCTIONS: "date",
                NUMBER_FUNCTIONS: "number",
            }
            return next((use for names, use in uses.items() if function in names), "any"), "", None
        if before in ARITHMETIC or after in ARITHMETIC:
            return "number", "", None
        if before in _ENDS_A_TERM and after in _ENDS_A_TERM - {"not"}:
            return "flag", "", None
        other = place + 1
        while condition.word_at(other) in _LEADS_TO_A_VALUE:
            other += 1
        operators = [condition.word_at(between) or "" for between in range(place + 1, other)]
        if not operators and before in COMPARISONS:
            other, operators = place - 2, [before]
        if not operators or not 0 <= other < len(condition.tokens):
            return "any", "", None
        value, operator = condition.tokens[other], next((word for word in operators if word != "not"), "")
        if operator in ("like", "ilike", "~", "!~"):
            return "pattern", operator, value
        by_word: dict[str | None, Use] = {
            "true": "flag",
            "false": "flag",
            "date": "date",
            "timestamp": "date",
            "null": "presence",
        }
        by_kind: dict[str, Use] = {"text": "text", "number": "number"}
        return by_word.get(condition.word_at(other)) or by_kind.get(value.kind, "any"), operator, value

    def _enclosing_function(self) -> str | None:
        condition, depth = self.condition, 0
        for place in range(self.place - 1, 0, -1):
            depth += (condition.word_at(place) == ")") - (condition.word_at(place) == "(")
            if depth < 0:
                return condition.tokens[place - 1].text if condition.tokens[place - 1].kind == "function" else None
        return None

    def _check_letter_case(self, use: Use, value: Token | None) -> None:
        """sex <> 'm' would keep every row of a table that writes 'M'."""
        if use != "text" or value is None or len(self.table.survey.sample) < self.table.n_rows:
            return
        levels = column_text(self.table, self.table.survey.sample, self.column).drop_nulls().unique()
        for wanted in (token.text[1:-1].replace("''", "'") for token in self._values()[:20] if token.kind == "text"):
            if wanted not in levels and len(alike := levels.filter(levels.str.to_lowercase() == name_key(wanted))):
                raise self._refusal(f"has no '{clip(wanted)}', and letter case counts. Write '{clip(alike[0])}'")

    def _example(self, cells: pl.Series) -> str:
        return clip(masked(cells[0]), 30) if len(cells) else ""

    def _refusal(self, cause: str) -> PcaError:
        return self.condition.refusal(self.place, f"'{clip(self.table.names[self.column])}' {cause}.")


def _is_iso(value: Token | None) -> bool:
    return bool(value and _ISO_DATE.fullmatch(value.text))
