"""How the fields of a text table are set apart, and the same rows rewritten with one plain delimiter."""

import csv
import io
import itertools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_schemas.table import Reading
from pca_server import limits
from pca_server.tables.cells.numbers import MISSING_WORDS
from pca_server.tables.detect.grid import looks_numeric, usual_width

csv.field_size_limit(limits.LINE_BYTES)
_SEPARATOR_LINE = re.compile(rb'\A"?sep=(.)"?[ \t,;]*(?=\r?\n)', re.IGNORECASE)
_RULE_LINE = re.compile(rb"^[ \t]*[|+]?(?:[ \t]*:?[-=]+:?[ \t]*[|+])+(?:[ \t]*:?[-=]+:?)?[ \t\r]*$", re.MULTILINE)
_DECORATION = re.compile(rb"^[ \t]*(?:(?:```|~~~)\w*|[-=]{3,}[-= \t]*)[ \t\r]*$", re.MULTILINE)
_ARFF_QUOTES = re.compile(rb""""[^"\n]*"|'((?:[^'\\\n]|\\.)*)'""")
_DECIMAL_COMMA = re.compile(rb"[-+]?\d+(,\d+)?")
_DECIMAL_COMMA_CELL = re.compile(r"[-+(]?[\d. ]+,\d+[\s%€)]*").fullmatch
# As if a third of its cells were numbers. A wrong split seldom makes more.
_WORDY_TABLE_SCORE = 1 / 3
_CLOCK = re.compile(rb"\b\d\d?:\d\d:\d\d\b|(?<=[ T])\d\d?:\d\d\b")
_SAMPLE_LINES, _SAMPLE_LINE_BYTES, _TITLE_LINES = 120, 2000, 5
# A stretch this long stays in a core's cache, with all the masks that are made of it.
_SQUEEZED_BYTES = 2**17


@dataclass(frozen=True)
class Dialect:
    name: str
    # Of the rewritten text.
    delimiter: str
    rewrite: Callable[[bytes], bytes] = bytes

    @property
    def is_spaced(self) -> bool:
        """Then nothing shows where a cell is absent."""
        return self.name in ("spaces", "wide gaps")

    def records(self, text: bytes) -> Iterator[tuple[list[str], int]]:
        """Each record of rewritten text, with the number of lines read so far."""
        lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", "replace", newline="")
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.delimiter != " ")
        return ((record, reader.line_num) for record in reader)


def _squeeze_spaces(text: bytes) -> bytes:
    """Each run of spaces or tabs between fields becomes one tab. Quoted text, which may span lines, is left alone."""
    if b'"' in text:
        return _squeeze_lines(text)
    squeezed, start = [], 0
    while start < len(text):
        stop = text.find(b"\n", start + _SQUEEZED_BYTES) + 1 or len(text)
        squeezed.append(_squeeze_lines(text[start:stop]))
        start = stop
    return b"".join(squeezed)


def _squeeze_lines(text: bytes) -> bytes:
    codes = np.frombuffer(text.replace("\u00a0".encode(), b" ") if not text.isascii() else text, np.uint8)
    gap = codes == 32
    for other in b"\t\r":
        if other in text:
            gap |= codes == other
    if b'"' in text:
        gap &= ~np.logical_xor.accumulate(codes == 34)
    # A run's first byte becomes the tab, unless it opens a line. The others become NUL, which no text holds.
    ends_field = np.zeros_like(gap)
    ends_line = codes == 10
    np.greater(gap[1:], gap[:-1] | ends_line[:-1], out=ends_field[1:])
    squeezed: bytes = (codes * ~gap + np.uint8(9) * ends_field).tobytes().translate(None, b"\0")
    has_trailing_gaps = (gap[:-1] & ends_line[1:]).any()
    return (squeezed.replace(b"\t\n", b"\n") if has_trailing_gaps else squeezed).removesuffix(b"\t")


def _squeeze_wide_gaps(text: bytes) -> bytes:
    """For aligned columns whose names or labels hold single spaces."""
    return b"\n".join(re.sub(rb"[ \t]{2,}", b"\t", line.strip()) for line in text.split(b"\n"))


def _from_markdown(text: bytes) -> bytes:
    lines = []
    for line in text.split(b"\n"):
        inner = b"" if _RULE_LINE.match(line) else line.strip().removeprefix(b"|").removesuffix(b"|")
        cells = (cell.strip().replace(b"\\|", b"|") for cell in re.split(rb"(?<!\\)\|", inner))
        bare = (re.sub(rb"^(\*\*|__|`|\*)(.+)\1$", rb"\2", cell) for cell in cells)
        lines.append(b"\t".join(b'"%b"' % cell.replace(b'"', b'""') if cell else b"" for cell in bare))
    return b"\n".join(lines)


def _unquote_lines(text: bytes) -> bytes:
    """A spreadsheet that opened a CSV as one column saves each line as one quoted cell."""
    return re.sub(rb'(?m)^"(.*)"\r?$', lambda line: line[1].replace(b'""', b'"'), text)


def _from_arff(text: bytes) -> bytes:
    """It has its own comments, and quotes with apostrophes."""
    text = re.sub(rb"(?m)^[ \t]*%.*", b"", text) if b"%" in text else text
    return _ARFF_QUOTES.sub(_double_quoted, text) if b"'" in text else text


def _double_quoted(field: re.Match[bytes]) -> bytes:
    return field[0] if field[1] is None else b'"%b"' % re.sub(rb"\\(.)", rb"\1", field[1]).replace(b'"', b'""')


_SPACES = Dialect("spaces", "\t", _squeeze_spaces)
_WIDE_GAPS = Dialect("wide gaps", "\t", _squeeze_wide_gaps)
_MARKDOWN = Dialect("markdown", "\t", _from_markdown)
ARFF = Dialect("arff", ",", _from_arff)
# No number or label holds a control character, so each line is one field.
_ONE_COLUMN = Dialect("none", "\x1f")
# On a tie the earlier wins: a comma may be a decimal mark, and a space may be inside a label.
_CANDIDATES = [
    *((Dialect(mark, mark), 1.0) for mark in "\t;|,"),
    (_SPACES, 0.7),
    (_WIDE_GAPS, 0.7),
    *((Dialect(f"{mark} inside quotes", mark, _unquote_lines), 0.5) for mark in ";,"),
    (Dialect(":", ":"), 0.4),
]


def without_decoration(text: bytes) -> bytes:
    """Excel's sep= line, code fences and underlines become blank, so that line numbers hold."""
    head = text[:4096]
    return (
        _DECORATION.sub(b"", _SEPARATOR_LINE.sub(b"", head)) + text[len(head) :]
        if _SEPARATOR_LINE.match(head) or _DECORATION.search(head)
        else text
    )


def dialect_named(name: str) -> Dialect:
    """By the name that a page keeps, or that a caller gives."""
    known = {dialect.name: dialect for dialect in (_MARKDOWN, ARFF, _ONE_COLUMN, *(each for each, _ in _CANDIDATES))}
    mark = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";"}.get(name.lower(), name)
    if mark.lower() in (" ", "space", "spaces", "whitespace", "\\s+"):
        return _SPACES
    if mark not in known and (len(mark.encode()) != 1 or mark in '"\r\n\0'):
        raise PcaError(
            "invalid_argument", f"read.delimiter is {clip(name)!r}. Give one ASCII character, 'tab' or 'spaces'."
        )
    return known.get(mark) or Dialect(mark, mark)


def find_dialect(text: bytes, read: Reading) -> Dialect:
    """The delimiter under which the text is most like a table of numbers.

    A generic sniffer goes by regularity alone, which title lines and decimal commas both defeat.
    """
    if read.delimiter is not None:
        return dialect_named(read.delimiter)
    if declared := _SEPARATOR_LINE.match(text):
        return dialect_named(declared[1].decode(errors="replace"))
    lines = [_start_of(line.rstrip(b"\r\n")) for line in itertools.islice(io.BytesIO(text), 4 * _SAMPLE_LINES)]
    cut = any(len(line) >= _SAMPLE_LINE_BYTES for line in lines)
    lines = [line for line in lines if not line.startswith(b"# ")] or lines
    sample = b"\n".join(lines[:_TITLE_LINES] + lines[_TITLE_LINES:][-(8 if cut else _SAMPLE_LINES) :])
    if (
        any(b"|" in line and _RULE_LINE.match(line) for line in lines[:30])
        or sum(line.startswith(b"|") for line in lines) > len(lines) / 2
    ):
        return _MARKDOWN
    # The colons of a time set no fields apart.
    sample = _CLOCK.sub(lambda clock: clock[0].replace(b":", b"h"), sample)
    best = _most_like_a_table(sample, cut)
    return _unless_decimal_commas(best, lines, read) if best.name == "," else best


def _most_like_a_table(sample: bytes, cut: bool) -> Dialect:
    best, best_score, is_certain = Dialect(",", ","), 0.0, False
    for dialect, trust in _CANDIDATES:
        if trust <= best_score or not (dialect.is_spaced or dialect.delimiter.encode() in sample):
            continue
        if (is_certain and trust < 1) or (dialect.name == "," and _owns_the_commas(best, sample)):
            continue
        records = [record for record, _ in dialect.records(dialect.rewrite(sample)) if any(record)]
        score = trust * _tableness(records, cut)
        if trust == 1 and _is_a_table_of_words(records):
            score = max(score, _WORDY_TABLE_SCORE)
        if score > best_score:
            best, best_score, is_certain = dialect, score, trust == 1 and _has_names_over_numbers(records)
    return best


def _has_names_over_numbers(records: list[list[str]]) -> bool:
    """Then labels such as "Site 1" and "Plot 2" must not be cut at their spaces, however many numbers that gives."""
    titles = itertools.takewhile(lambda record: len(record) != len(records[-1]), records[:_TITLE_LINES])
    return _is_a_table_of_words(records[len(list(titles)) :]) and any(map(looks_numeric, records[-1]))


def _owns_the_commas(dialect: Dialect, sample: bytes) -> bool:
    """Cut at its comma, Brest;tea;121,79 is half numbers, and cut at its semicolons only a third."""
    if dialect.name == ",":
        return False
    lines = [line for line in sample.split(b"\n") if b"," in line]
    records = [record for record, _ in dialect.records(b"\n".join(lines))]
    # The first few may be titles.
    if any(len(record) < 2 for record in records[_TITLE_LINES:]):
        return False
    in_numbers = sum(cell.count(",") for record in records for cell in record if _DECIMAL_COMMA_CELL(cell.strip()))
    return in_numbers > sample.count(b",") / 2


def _is_a_table_of_words(records: list[list[str]]) -> bool:
    """Under a header, every line has its fields. No scatter of numbers among the words should outweigh that."""
    widths = set(map(len, records))
    return len(records) > 2 and len(widths) == 1 and widths.pop() > 2 and not any(map(looks_numeric, records[0]))


def _unless_decimal_commas(dialect: Dialect, lines: list[bytes], read: Reading) -> Dialect:
    """Under one name, "1,5" may be a number, or a row's name and its value."""
    header, *rows = [line.strip() for line in lines if line.strip()] or [b""]
    if b"," in header or not any(b"," in row for row in rows) or not all(map(_DECIMAL_COMMA.fullmatch, rows)):
        return dialect
    if not header[:1].isalpha() and header[:1] != b'"':
        return dialect
    if read.decimal:
        return _ONE_COLUMN
    starts = [row.split(b",")[0] for row in rows]
    if len(set(starts)) < len(starts) and len(header.split()) == 1:
        return _ONE_COLUMN
    raise PcaError(
        "ambiguous_table",
        f"Under one name, '{rows[0][:20].decode()}' could be one number or two fields. Pass read.decimal=',' for one "
        "column, or read.delimiter=',' for two.",
    )


def _start_of(line: bytes) -> bytes:
    """A quote that the cut leaves open is closed, or it would swallow the lines below."""
    start = line[:_SAMPLE_LINE_BYTES]
    return start + b'"' if line.count(b'"', _SAMPLE_LINE_BYTES) % 2 else start


def _tableness(records: list[list[str]], cut: bool) -> float:
    width = usual_width(records)
    if width < 2:
        return 0
    regular = records if cut else [record for record in records if len(record) == width]
    cells = [cell.strip() for record in regular[-20:] for cell in record[:30]]
    numeric = sum(1 if looks_numeric(cell) else 0.5 * (not cell or cell.lower() in MISSING_WORDS) for cell in cells)
    return math.sqrt(len(regular) / len(records)) * (0.02 + 0.98 * numeric / len(cells))
