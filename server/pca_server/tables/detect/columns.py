"""How each column is spelled: text or numbers, its decimal mark, and what its brackets mean.

A column's type must hold for the whole file. The first plan comes from the head; reading gathers
evidence from every row, and in the rare case that it asks for another plan the file is read again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_server.tables.cells.marks import SMALL_BRACKETS
from pca_server.tables.cells.names import NameIndex, name_key
from pca_server.tables.cells.numbers import Cell
from pca_server.tables.cells.vocabulary import may_name_a_key, names_a_key, names_a_telephone, names_an_ip_address
from pca_server.tables.sheet import ColumnPlan, Request, Sheet
from pca_server.tables.tally import FEW_WORDS, Tally

_KEY_SEARCH_COLUMNS, _MOST_KEYS = 2000, 10
# A column with more words than this share is text.
_MOST_WORDS = 0.25
# A scale with words at its ends has bare numbers between them. A list of "Leeds (3)" has none.
_BARE_ANSWERS = 0.1


@dataclass(frozen=True)
class ColumnJudge:
    sheet: Sheet
    names: Sequence[str]
    request: Request

    def opening_plan(self) -> ColumnPlan:
        """Before any cell is seen: what the format and the caller declare."""
        read, width = self.request.read, self.sheet.width
        return ColumnPlan(
            is_text=self._declared_text(),
            decimal_comma=np.full(width, read.decimal == ","),
            keeps_text=np.zeros(width, bool),
            plain_brackets=np.full(width, read.brackets == "plain"),
            missing_words=read.missing_values or (),
        )

    def revised(self, plan: ColumnPlan, tally: Tally, final: bool) -> ColumnPlan:
        read, is_text = self.request.read, self._text_columns(tally, plan.is_text)
        plan = replace(plan, is_text=is_text)
        if not read.decimal:
            plan = replace(
                plan, decimal_comma=_decimal_commas(tally, is_text, self.names, self.sheet.page.dialect, final)
            )
        if not read.brackets:
            plan = replace(plan, plain_brackets=_plain_brackets(tally, is_text))
        return plan

    def with_keys(self, plan: ColumnPlan, is_whole: Array) -> ColumnPlan:
        """Whole numbers that may be a key keep their spelling, which a float may lose."""
        whole = np.flatnonzero(is_whole & ~plan.is_text)[:_KEY_SEARCH_COLUMNS].tolist()
        keys = [column for column in whole if column < 2 or _may_be_a_key(self.names[column])][:_MOST_KEYS]
        keys += [column for column in whole if self.sheet.declared.roles.get(column) == "identifier"]
        return replace(plan, keeps_text=np.isin(np.arange(self.sheet.width), keys))

    def _declared_text(self) -> Array:
        declared = np.zeros(self.sheet.width, bool)
        declared[list(self.sheet.declared.texts)] = True
        if words := self.request.worded | self.request.coded:
            index = NameIndex(self.names)
            declared[[place for place in map(index.find, words) if place is not None]] = True
        return declared

    def _text_columns(self, tally: Tally, was_text: Array) -> Array:
        is_text, request = _mostly_words(tally, was_text), self.request
        if request.expected and is_text.any():
            index = NameIndex(list(request.expected))
            for column in np.flatnonzero(is_text).tolist():
                has_no_number = not tally.numbers[column] and tally.n_rows > 2
                is_text[column] = index.find(self.names[column]) is None or has_no_number
        if request.read.levels:
            # "Never, 2, 3, 4, Always" is coded as a whole, later.
            levels = set(map(name_key, request.read.levels))
            is_text |= was_text
            is_text[[column for column, words in tally.strays.items() if levels & set(map(name_key, words))]] = True
        return np.asarray(is_text | self._declared_text())


def gives_the_same(old: ColumnPlan, new: ColumnPlan, tally: Tally) -> bool:
    """The decimal mark matters only to cells that read both ways, and brackets only where there are some."""
    reads_both_ways = tally.counts[:, Cell.EITHER_POINT :].any(axis=1) & ~new.is_text
    bracketed = (tally.marked("brackets") > 0) & ~new.is_text
    return bool(
        (old.is_text == new.is_text).all()
        and (old.decimal_comma == new.decimal_comma)[reads_both_ways].all()
        and (old.plain_brackets == new.plain_brackets)[bracketed].all()
    )


def _may_be_a_key(name: str) -> bool:
    return names_a_key(name) or may_name_a_key(name) or names_a_telephone(name) or names_an_ip_address(name)


def _mostly_words(tally: Tally, was_text: Array) -> Array:
    """A column of numbers keeps its place with a quarter of words, or with half if they are a few repeated."""
    doubtful = _marks_without_numbers(tally)
    numbers, words = tally.numbers - doubtful, tally.counts[:, Cell.WORD] + doubtful
    few_words = np.zeros(len(words), bool)
    few_words[[column for column, seen in tally.strays.items() if len(seen) <= FEW_WORDS]] = True
    # A column read as text has no list of its words, so it stays text unless it is plainly numeric.
    return np.asarray((ratio(words, words + numbers) > _MOST_WORDS) & ~(few_words & ~was_text & (numbers >= words)))


def _marks_without_numbers(tally: Tally) -> Array:
    """ "<18" and "1. North" are numbers only beside bare ones. So is "125 b", unless other columns show it a flag."""
    flags, limits, answers = (tally.marked(kind) for kind in ("flag", "limit", "answer"))
    bare = tally.numbers - flags - limits - answers
    table_has_flags = bool(((flags > 0) & (bare > 0)).any())
    doubtful = np.where(bare < _BARE_ANSWERS * answers, answers, 0)
    return np.asarray(doubtful + np.where(bare > 0, 0, limits if table_has_flags else limits + flags))


def _plain_brackets(tally: Tally, is_text: Array) -> Array:
    """Accounts mix (5) with 5. Answers are all in brackets, or stand beside "(7) always"."""
    small = np.zeros(len(is_text), np.int64)
    for column, marks in tally.marks.items():
        small[column] = marks.get(SMALL_BRACKETS, 0)
    bracketed, worded = (tally.marked(kind) > 0 for kind in ("brackets", "answer"))
    all_small = bracketed & (small == tally.numbers)
    has_accounts = (bracketed & ~all_small & ~worded & ~is_text).any()
    return np.asarray(bracketed & (worded if has_accounts else worded | all_small))


def _decimal_commas(tally: Tally, is_text: Array, names: Sequence[str], delimiter: str | None, final: bool) -> Array:
    """Each column's own unambiguous cells settle its mark; failing those, the other columns' do."""
    counts = tally.counts * ~is_text[:, None]
    point, comma = tally.decimal_marks.T * ~is_text
    points, commas = int(point.sum()), int(comma.sum())
    unsettled = (point == 0) & (comma == 0)
    # One slip of the finger does not make a file's convention doubtful.
    settled_file = max(points, commas) > 10 * min(points, commas)
    if final and not settled_file:
        doubtful = unsettled & (counts[:, Cell.EITHER_COMMA] > 0)
        if delimiter not in (",", None):
            doubtful[list(tally.hundreds)] |= (unsettled & (counts[:, Cell.EITHER_POINT] > 0))[list(tally.hundreds)]
        if doubtful.any():
            column = int(doubtful.argmax())
            cell = tally.doubts.get(column, "1,234")
            raise PcaError(
                "ambiguous_table",
                f"In column '{clip(names[column])}', the mark in '{clip(cell)}' could be a decimal mark or a thousands "
                "mark, and nothing in the table settles it. Pass read.decimal=',' or read.decimal='.' to name the "
                "decimal mark.",
            )
    return np.where(unsettled, settled_file and commas > points, comma > point) & ~is_text
