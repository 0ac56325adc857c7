"""Stray words, mixed signs, and signs of a second table."""

from collections import Counter

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.findings import Finding
from pca_core.phrases import listing
from pca_server.tables.suspects.codes import missing_value_codes
from pca_server.tables.suspects.findings import MixedSigns, SecondTable, StrayWords
from pca_server.tables.table import Table


def suspect_cells(table: Table, columns: Array, codes_are_settled: bool) -> list[Finding]:
    """Stray words, mixed signs and missing-value codes. A code that would swamp its column is refused."""
    return [
        *_stray_words(table, columns),
        *_mixed_signs(table, columns),
        *_second_table(table),
        *([] if codes_are_settled else missing_value_codes(table, columns)),
    ]


def _stray_words(table: Table, columns: Array) -> list[Finding]:
    strays = sorted(set(table.tally.strays).intersection(columns.tolist()))
    if not strays:
        return []
    words = [(word, row, column) for column in strays for word, (row, _) in table.tally.strays[column].items()]
    _refuse_second_header(table, words, len(columns))
    count = sum(count for column in strays for _, count in table.tally.strays[column].values())
    examples = tuple((word, row, table.names[column]) for word, row, column in words)
    return [StrayWords(count, examples, columns=tuple(table.names[column] for column in strays))]


def _refuse_second_header(table: Table, words: list[tuple[str, int, int]], width: int) -> None:
    row, count = Counter(row for _, row, _ in words).most_common(1)[0]
    names = [word for word, own, _ in words if own == row]
    if count >= max(0.8 * min(width, 1000), 2) and len(set(names)) == count and 0 < row < table.n_rows - 1:
        raise PcaError(
            "ambiguous_table",
            f"Row {row + 1} of the data ({listing(names, 3)}) looks like the header of a second table. Save each table "
            "by itself; or if it is one row without values, list its words in read.missing_values.",
        )


def _second_table(table: Table) -> list[Finding]:
    return [SecondTable(title)] if (title := table.facts.get("second_title")) else []


def _mixed_signs(table: Table, columns: Array) -> list[Finding]:
    tally, mixed = table.tally, []
    for column in sorted(set(tally.signs).intersection(columns.tolist())):
        signs = tally.signs[column]
        if len(signs) > 1 or 0 < signs.get("%", 0) < tally.numbers[column] - len(table.left_out_rows):
            mixed.append(table.names[column])
    return [MixedSigns(columns=tuple(mixed))] if mixed else []
