"""Stray words, mixed signs and detection limits."""

from collections import Counter

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.findings import Finding
from pca_core.phrases import listing
from pca_server.tables.cells.marks import kind_of
from pca_server.tables.remarks import Coded, MarkedNumbers
from pca_server.tables.survey.suspects.findings import LimitsSubstituted, MixedSigns, StrayWords
from pca_server.tables.table import Table


def suspect_cells(table: Table, columns: Array) -> list[Finding]:
    return [*_stray_words(table, columns), *_mixed_signs(table, columns), *_limits(table, columns)]


def _stray_words(table: Table, columns: Array) -> list[Finding]:
    tally = table.tally
    own = sorted(set(tally.strays).intersection(columns.tolist()))
    strays = [(word, row, table.names[column], n) for column in own for word, (row, n) in tally.strays[column].items()]
    if strays and not table.is_matrix and not any(isinstance(remark, Coded) for remark in table.remarks):
        _refuse_second_header(table, [(word, row) for word, row, _, _ in strays], len(columns))
    if not (strays := strays + tally.earlier_strays):
        return []
    count, examples = sum(n for *_, n in strays), tuple((word, row, name) for word, row, name, _ in strays)
    return [StrayWords(count, examples, columns=tuple(dict.fromkeys(name for _, _, name in examples)))]


def _refuse_second_header(table: Table, words: list[tuple[str, int]], width: int) -> None:
    row, count = Counter(row for _, row in words).most_common(1)[0]
    names = [word for word, own in words if own == row]
    if count >= max(0.8 * min(width, 1000), 2) and len(set(names)) == count and 0 < row < table.n_rows - 1:
        raise PcaError(
            "ambiguous_table",
            f"Row {row + 1} of the data ({listing(names, 3)}) looks like the header of a second table. Pass "
            "read.last_row to stop above it, or read.header_row to start at it. If it is one row without values, "
            "list its words in read.missing_values.",
        )


def _limits(table: Table, columns: Array) -> list[Finding]:
    """In a table that was reshaped, the columns that held them are gone."""
    for remark in table.remarks:
        if isinstance(remark, MarkedNumbers) and remark.kind == "limit":
            places = [table.index.find(name) for name in remark.columns]
            if None in places or set(places).intersection(columns.tolist()):
                return [LimitsSubstituted(remark.count, remark.marks, columns=remark.columns)]
    return []


def _mixed_signs(table: Table, columns: Array) -> list[Finding]:
    tally, mixed = table.tally, []
    for column in sorted(set(tally.marks).intersection(columns.tolist())):
        signs = {mark: count for mark, count in tally.marks[column].items() if kind_of(mark) == "sign"}
        if len(signs) > 1 or 0 < signs.get("%", 0) < tally.numbers[column] - len(table.left_out_rows):
            mixed.append(table.names[column])
    return [MixedSigns(columns=tuple(mixed))] if mixed else []
