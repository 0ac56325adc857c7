"""JSON records and JSON Lines, and the other shapes in which programs write a table as JSON."""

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
from pca_server.tables.cells.addresses import masked
from pca_server.tables.detect.json_shapes import NUMBER_TYPES, records_of
from pca_server.tables.read.frames import unequal_lists
from pca_server.tables.read.text_stream import JSON_EXPANSION, OpenStream, text_pieces
from pca_server.tables.sheet import Batch, ColumnPlan, Request, Sheet, batch_bytes

# A code fence from a chat, or a line of comment.
_WRAPPING = re.compile(rb"^(?:```|//).*", re.MULTILINE)
_HEAD_RECORDS = 100


def open_json(open_stream: OpenStream, request: Request, size: int | None) -> Sheet:
    page = request.page("jsonl")

    def pieces() -> Iterator[bytes]:
        with open_stream() as stream:
            for text, _ in text_pieces(stream, batch_bytes() // 4, request, page, size, json=True):
                yield _WRAPPING.sub(b"", text) if text.startswith((b"`", b"//")) or b"```" in text[-20:] else text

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
        page.format, texts = "json", []
        for text in pieces():
            texts.append(text)
            claim(JSON_EXPANSION * sum(map(len, texts)), "Reading this JSON", "Save it as JSON Lines or Parquet")
        records, header = records_of(_parse(b"".join(texts), "The file"), request, page)
        groups = lambda: iter([records])  # noqa: E731

    first = [_flatten(record) for record in next(groups())]
    widths: dict[str, int | None] = {}
    for record in first:
        for key, value in record.items():
            if widths.get(key) is None:
                vector = isinstance(value, list) and value and set(map(type, value)) <= NUMBER_TYPES
                widths[key] = len(value) if vector else None
    if any(widths.values()):
        widths |= dict.fromkeys(_ragged(first, widths))
    width = sum(length or 1 for length in widths.values())
    limits.check_columns(width)
    if not width:
        raise PcaError("unreadable_table", "The JSON holds no records. Give a list of objects, one for each row.")
    if header is None and list(widths) != [""]:
        header = [name for key, n in widths.items() for name in ([f"{key}_{i + 1}" for i in range(n)] if n else [key])]

    def batches(plan: ColumnPlan) -> Iterator[Batch]:
        for group in groups():
            yield _batch([_flatten(record) for record in group], widths, plan)

    return Sheet(header, width, _batch(first[:_HEAD_RECORDS], widths, None), batches, page)


def _ragged(records: list[dict[str, Any]], widths: dict[str, int | None]) -> list[str]:
    """Lists of several lengths are no matrix, and are left out if the records have numbers besides."""
    lists = [key for key, width in widths.items() if width]
    ragged = [key for key in lists if len({len(row[key]) for row in records if isinstance(row.get(key), list)}) > 1]
    has_numbers = len(ragged) < len(lists) or any(type(cell) in (int, float) for cell in records[0].values())
    return ragged if has_numbers else []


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


def _flatten(record: Any, prefix: str = "") -> dict[str, Any]:
    if not isinstance(record, dict):
        if not isinstance(record, list):
            raise PcaError(
                "unreadable_table",
                f"A JSON record is '{clip(masked(str(record)), 30)}'. Give an object or a list for each row.",
            )
        return {"": record}
    if not prefix and dict not in set(map(type, record.values())):
        return record
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat.update(_flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value})
    return flat


def _batch(records: list[dict[str, Any]], widths: dict[str, int | None], plan: ColumnPlan | None) -> Batch:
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
        elif set(map(type, cells)) <= NUMBER_TYPES and not (plan and (plan.keeps_text[place] or plan.is_text[place])):
            numbers[:, place] = cells
        else:
            numbers[:, place] = [cell if type(cell) in NUMBER_TYPES else None for cell in cells]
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
