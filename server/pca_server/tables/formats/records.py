"""JSON records and JSON Lines, and the other shapes in which programs write a table as JSON."""

import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import from_json

from pca_core.errors import PcaError
from pca_core.phrases import clip, quoted
from pca_core.runtime.supervision import claim
from pca_server import limits
from pca_server.tables.formats.frames import unequal_lists
from pca_server.tables.formats.text_stream import JSON_EXPANSION, OpenStream, text_pieces
from pca_server.tables.sheet import Batch, Plan, Request, Sheet, batch_bytes

# A code fence from a chat, or a line of comment.
JSON_WRAPPING = re.compile(rb"^(?:```|//).*", re.MULTILINE)
_HEAD_RECORDS = 100
_NUMBER_TYPES = {int, float, type(None)}


def open_json(open_stream: OpenStream, request: Request) -> Sheet:
    facts: dict[str, Any] = {"format": "jsonl"}

    def pieces() -> Iterator[bytes]:
        with open_stream() as stream:
            for text, _ in text_pieces(stream, batch_bytes() // 4, request.read.encoding, facts, json=True):
                yield JSON_WRAPPING.sub(b"", text) if text.startswith((b"`", b"//")) or b"```" in text[-20:] else text

    def line_groups() -> Iterator[list[Any]]:
        before = 0
        for text in pieces():
            lines = text.split(b"\n")
            yield [_parse(line, f"Line {before + i:,}") for i, line in enumerate(lines, 1) if line.strip()]
            before += len(lines) - 1

    opening = next(pieces()).lstrip().split(b"\n", 1)
    if len(opening) == 2 and opening[1].strip() and opening[0].rstrip()[-1:] in b"}]" and _is_json(opening[0]):
        groups: Callable[[], Iterator[list[Any]]] = line_groups
        header = None
    else:
        facts["format"], texts = "json", []
        for text in pieces():
            texts.append(text)
            claim(JSON_EXPANSION * sum(map(len, texts)), "Reading this JSON", "Save it as JSON Lines or Parquet")
        records, header = _records(_parse(b"".join(texts), "The file"), request)
        groups = lambda: iter([records])  # noqa: E731

    first = [_flatten(record) for record in next(groups())]
    widths: dict[str, int | None] = {}
    for record in first:
        for key, value in record.items():
            if widths.get(key) is None:
                vector = isinstance(value, list) and value and set(map(type, value)) <= _NUMBER_TYPES
                widths[key] = len(value) if vector else None
    width = sum(length or 1 for length in widths.values())
    limits.check_columns(width)
    if not width:
        raise PcaError("unreadable_table", "The JSON holds no records. Give a list of objects, one for each row.")
    if header is None and list(widths) != [""]:
        header = [name for key, n in widths.items() for name in ([f"{key}_{i + 1}" for i in range(n)] if n else [key])]

    def batches(plan: Plan) -> Iterator[Batch]:
        for group in groups():
            yield _batch([_flatten(record) for record in group], widths, plan)

    return Sheet(header, width, _batch(first[:_HEAD_RECORDS], widths, None), batches, facts)


def _parse(text: bytes, what: str) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        raise PcaError(
            "unreadable_table", f"{what} is not valid JSON ({error}). It may be cut short: export it again."
        ) from None


def _is_json(text: bytes) -> bool:
    try:
        from_json(text)
    except ValueError:
        return False
    return True


def _records(document: Any, request: Request) -> tuple[list[Any], list[str] | None]:
    """The rows, and their names where those are given apart from them."""
    if isinstance(document, list):
        if document and isinstance(document[0], list) and all(isinstance(cell, str) for cell in document[0]):
            return _named_rows(document[1:], document[0], None)
        if any(isinstance(row, list) and not set(map(type, row)) <= _NUMBER_TYPES for row in document[:_HEAD_RECORDS]):
            return _named_rows(
                document,
                [f"x{i + 1}" for i in range(len(document[0]) if isinstance(document[0], list) else 0)],
                None,
            )
        return document, None
    if not isinstance(document, dict):
        return [], None
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return _named_rows(document["data"], [str(name) for name in document["columns"]], document.get("index"))
    tables = [
        key
        for key, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict | list)
    ]
    if len(tables) > 1 and request.read.sheet not in tables:
        raise PcaError(
            "ambiguous_table",
            f"The JSON holds several tables: {quoted(tables, 10)}. Name one with read.sheet.",
        )
    if tables:
        return _records(document[request.read.sheet if len(tables) > 1 else tables[0]], request)
    values = list(document.values())
    if values and all(isinstance(value, list) for value in values) and len(set(map(len, values))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)], None
    if values and all(isinstance(value, dict) for value in values):
        # pandas writes {column: {row: value}} by default. Row keys that count up show the other way round.
        if all(key.isdigit() for key in document) and not all(key.isdigit() for key in values[0]):
            return values, None
        rows = dict.fromkeys(itertools.chain.from_iterable(values))
        return [{"index": row, **{name: cells.get(row) for name, cells in document.items()}} for row in rows], None
    if len(nested := [value for value in values if isinstance(value, dict)]) == 1 and len(values) <= 3:
        return _records(nested[0], request)
    return [document], None


def _named_rows(rows: list[Any], names: list[str], index: Any) -> tuple[list[Any], list[str] | None]:
    if any(not isinstance(row, list) or len(row) != len(names) for row in rows):
        raise PcaError(
            "unreadable_table",
            f"The JSON's rows are not all lists of {len(names):,} values. Make them equal.",
        )
    if isinstance(index, list) and len(index) == len(rows):
        rows, names = [[label, *row] for label, row in zip(index, rows, strict=True)], ["index", *names]
    return [{str(place): cell for place, cell in enumerate(row)} for row in rows], names


def _flatten(record: Any, prefix: str = "") -> dict[str, Any]:
    if not isinstance(record, dict):
        if not isinstance(record, list):
            raise PcaError(
                "unreadable_table",
                f"A JSON record is '{clip(str(record), 30)}'. Give an object or a list for each row.",
            )
        return {"": record}
    if not prefix and dict not in set(map(type, record.values())):
        return record
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat.update(_flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value})
    return flat


def _batch(records: list[dict[str, Any]], widths: dict[str, int | None], plan: Plan | None) -> Batch:
    if late := sorted(
        {key for record in records if not record.keys() <= widths.keys() for key in record if record[key] is not None}
        - widths.keys()
    ):
        raise PcaError(
            "unreadable_table",
            f"The fields {quoted(late)} first appear late in the file. Give them in its first record too.",
        )
    numbers = np.full((len(records), sum(length or 1 for length in widths.values())), np.nan)
    strings, string_columns, place = [], [], 0
    for key, length in widths.items():
        cells = [record.get(key) for record in records]
        if length:
            for row, cell in enumerate(cells):
                if cell is not None and not (isinstance(cell, list) and len(cell) == length):
                    raise unequal_lists(key or "rows", length, len(cell) if isinstance(cell, list) else 1)
                numbers[row, place : place + length] = np.nan if cell is None else cell
        elif set(map(type, cells)) <= _NUMBER_TYPES and not (plan and (plan.keeps_text[place] or plan.is_text[place])):
            numbers[:, place] = cells
        else:
            numbers[:, place] = [cell if type(cell) in _NUMBER_TYPES else None for cell in cells]
            strings += [None if cell is None else str(cell) for cell in cells]
            string_columns.append(place)
        place += length or 1
    return Batch(
        len(records),
        numbers,
        np.arange(place),
        pl.Series(strings, dtype=pl.String),
        np.array(string_columns, np.intp),
    )
