"""JSON records and JSON Lines, and the other shapes in which programs write a table as JSON."""

import itertools
import operator
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import from_json

from pca_core.errors import PcaError
from pca_core.phrases import clip, quoted
from pca_core.runtime.supervision import claim
from pca_server import limits
from pca_server.tables.cells.addresses import masked
from pca_server.tables.detect.json_shapes import NUMBER_TYPES, Columns, records_of, transposed
from pca_server.tables.read.frames import unequal_lists
from pca_server.tables.read.text_stream import JSON_EXPANSION, OpenStream, text_pieces
from pca_server.tables.sheet import Batch, ColumnPlan, Request, Sheet, batch_bytes

# A code fence from a chat, or a line of comment.
_WRAPPING = re.compile(rb"^(?:```|//).*", re.MULTILINE)
_HEAD_RECORDS = 100


@dataclass(frozen=True)
class _Fields:
    """Some records by column, with nested objects flattened, and the types of each column's cells."""

    columns: Columns
    types: dict[str, set[type]]
    n_rows: int

    @classmethod
    def of(cls, given: list[Any] | Columns) -> "_Fields":
        columns = given if isinstance(given, dict) else _by_column(given)
        types = {key: set(map(type, cells)) for key, cells in columns.items()}
        n_rows = len(next(iter(columns.values()), ())) if isinstance(given, dict) else len(given)
        if not any(dict in kinds for kinds in types.values()):
            return cls(columns, types, n_rows)
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        return cls.of(list(map(_flatten, rows if isinstance(given, dict) else given)))

    def head(self, count: int) -> "_Fields":
        return _Fields.of({key: cells[:count] for key, cells in self.columns.items()})


def _by_column(records: list[Any]) -> Columns:
    if set(map(type, records)) != {dict}:
        records = list(map(_flatten, records))
    keys = list(records[0]) if records else []
    # Records nearly always have the same fields, which can then be taken all at once.
    if len(keys) > 1 and set(map(len, records)) == {len(keys)}:
        with suppress(KeyError):
            return dict(zip(keys, transposed(map(operator.itemgetter(*keys), records)), strict=True))
    return {key: [record.get(key) for record in records] for key in dict.fromkeys(itertools.chain(*records))}


def open_json(open_stream: OpenStream, request: Request, size: int | None) -> Sheet:
    page = request.page("jsonl")

    def pieces() -> Generator[bytes]:
        with open_stream() as stream:
            for text, _ in text_pieces(stream, batch_bytes() // 4, request, page, size, json=True):
                yield _WRAPPING.sub(b"", text) if text.startswith((b"`", b"//")) or b"```" in text[-20:] else text

    def line_groups() -> Iterator[_Fields]:
        before = 0
        for text in pieces():
            lines = text.split(b"\n")
            yield _Fields.of([_parse(line, before + i) for i, line in enumerate(lines, 1) if line.strip()])
            before += len(lines) - 1

    with closing(pieces()) as later:
        texts = [next(later)]
        line, _, rest = texts[0].lstrip().partition(b"\n")
        if rest.strip() and line.rstrip()[-1:] in b"}]" and _is_json(line):
            groups: Callable[[], Iterator[_Fields]] = line_groups
            header = None
        else:
            page.format = "json"
            for text in itertools.chain([b""], later):
                texts += [text] if text else []
                claim(JSON_EXPANSION * sum(map(len, texts)), "Reading this JSON", "Save it as JSON Lines or Parquet")
            records, header = records_of(_parse(b"".join(texts)), request, page)
            groups = partial(iter, [_Fields.of(records)])

    first = next(groups())
    widths = {key: _list_length(cells) if list in first.types[key] else None for key, cells in first.columns.items()}
    if any(widths.values()):
        widths |= dict.fromkeys(_ragged(first, widths))
    width = sum(length or 1 for length in widths.values())
    limits.check_columns(width)
    if not width:
        raise PcaError("unreadable_table", "The JSON holds no records. Give a list of objects, one for each row.")
    if header is None and list(widths) != [""]:
        header = [name for key, n in widths.items() for name in ([f"{key}_{i + 1}" for i in range(n)] if n else [key])]

    def batches(plan: ColumnPlan) -> Iterator[Batch]:
        return (_batch(group, widths, plan) for group in groups())

    return Sheet(header, width, _batch(first.head(_HEAD_RECORDS), widths, None), batches, page)


def _list_length(cells: Sequence[Any]) -> int | None:
    """Of the first cell that is a list of numbers."""
    vectors = (cell for cell in cells if isinstance(cell, list) and cell and set(map(type, cell)) <= NUMBER_TYPES)
    return len(next(vectors, ())) or None


def _ragged(fields: _Fields, widths: dict[str, int | None]) -> list[str]:
    """Lists of several lengths are no matrix, and are left out if the records have numbers besides."""
    lists = [key for key, width in widths.items() if width]
    ragged = [key for key in lists if len({len(cell) for cell in fields.columns[key] if isinstance(cell, list)}) > 1]
    has_numbers = len(ragged) < len(lists) or any(type(cells[0]) in (int, float) for cells in fields.columns.values())
    return ragged if has_numbers else []


def _parse(text: bytes, line: int | None = None) -> Any:
    try:
        return from_json(text, cache_strings="keys")
    except ValueError as error:
        what = "The file" if line is None else f"Line {line:,}"
        raise PcaError(
            "unreadable_table", f"{what} is not valid JSON ({error}). It may be cut short: export it again."
        ) from None


def _is_json(text: bytes) -> bool:
    try:
        from_json(text)
    except ValueError:
        return False
    return True


def _flatten(record: Any, prefix: str = "") -> dict[str, Any]:
    if not isinstance(record, dict):
        if not isinstance(record, list):
            raise PcaError(
                "unreadable_table",
                f"A JSON record is '{clip(masked(str(record)), 30)}'. Give an object or a list for each row.",
            )
        return {"": record}
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat.update(_flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value})
    return flat


def _batch(fields: _Fields, widths: dict[str, int | None], plan: ColumnPlan | None) -> Batch:
    if late := sorted(key for key, kinds in fields.types.items() if key not in widths and kinds - {type(None)}):
        raise PcaError(
            "unreadable_table",
            f"The fields {quoted(late)} first appear late in the file. Give them in its first record too.",
        )
    shape = fields.n_rows, sum(length or 1 for length in widths.values())
    numbers = np.full(shape, np.nan, order="C" if any(widths.values()) else "F")
    strings, string_columns, place = [], [], 0
    for key, length in widths.items():
        cells = fields.columns.get(key) or [None] * fields.n_rows
        if length:
            for row, cell in enumerate(cells):
                if cell is not None and not (isinstance(cell, list) and len(cell) == length):
                    raise unequal_lists(key or "rows", length, len(cell) if isinstance(cell, list) else 1)
                numbers[row, place : place + length] = np.nan if cell is None else cell
        elif fields.types.get(key, set()) <= NUMBER_TYPES and not (
            plan and (plan.keeps_text[place] or plan.is_text[place])
        ):
            numbers[:, place] = cells
        else:
            numbers[:, place] = [cell if type(cell) in NUMBER_TYPES else None for cell in cells]
            strings += [None if cell is None else str(cell) for cell in cells]
            string_columns.append(place)
        place += length or 1
    return Batch(
        fields.n_rows,
        numbers,
        np.arange(place),
        pl.Series(strings, dtype=pl.String),
        np.array(string_columns, np.intp),
    )
