"""The shapes in which programs write a table as one JSON document."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from pca_core.errors import PcaError
from pca_core.phrases import quoted
from pca_server.tables.cells.addresses import masked
from pca_server.tables.cells.dates import is_date
from pca_server.tables.plan import Page
from pca_server.tables.sheet import Request

NUMBER_TYPES = {int, float, type(None)}
_HEAD_RECORDS, _CACHED_ROWS = 100, 500
Columns = dict[str, Sequence[Any]]


def records_of(document: Any, request: Request, page: Page) -> tuple[list[Any] | Columns, list[str] | None]:
    """The rows, or the columns where it holds those; and their names where those are given apart from them."""
    if isinstance(document, list):
        if document and isinstance(document[0], list) and all(isinstance(cell, str) for cell in document[0]):
            return _named_rows(document[1:], document[0], None)
        if any(isinstance(row, list) and not set(map(type, row)) <= NUMBER_TYPES for row in document[:_HEAD_RECORDS]):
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
        return records_of(document[request.read.sheet if len(tables) > 1 else tables[0]], request, page)
    values = list(document.values())
    if values and all(isinstance(value, list) for value in values) and len(set(map(len, values))) == 1:
        return document, None
    if values and all(isinstance(value, dict) for value in values):
        page.orient = page.orient or request.read.orient or _orientation(document, request.expected)
        if page.orient == "index":
            return [{"index": row, **cells} for row, cells in document.items()], None
        rows = list(values[0])
        if all(list(cells) == rows for cells in values):
            return {"index": rows, **{name: list(cells.values()) for name, cells in document.items()}}, None
        rows = list(dict.fromkeys(itertools.chain.from_iterable(values)))
        return {"index": rows, **{name: list(map(cells.get, rows)) for name, cells in document.items()}}, None
    if len(nested := [value for value in values if isinstance(value, dict)]) == 1 and len(values) <= 3:
        return records_of(nested[0], request, page)
    return [document], None


def _named_rows(rows: list[Any], names: list[str], index: Any) -> tuple[Columns, list[str] | None]:
    if any(not isinstance(row, list) or len(row) != len(names) for row in rows):
        raise PcaError(
            "unreadable_table",
            f"The JSON's rows are not all lists of {len(names):,} values. Make them equal.",
        )
    columns: list[Sequence[Any]] = list(transposed(rows))
    if isinstance(index, list) and len(index) == len(rows) > 0:
        columns, names = [index, *columns], ["index", *names]
    return {str(place): cells for place, cells in enumerate(columns)}, names


def transposed(rows: Iterable[Sequence[Any]]) -> list[list[Any]]:
    """Of rows of one length. A few at a time stay in the cache."""
    columns: list[list[Any]] = []
    rows = iter(rows)
    while some := list(itertools.islice(rows, _CACHED_ROWS)):
        columns = columns or [[] for _ in some[0]]
        for column, cells in zip(columns, zip(*some, strict=True), strict=True):
            column += cells
    return columns


def _orientation(document: dict[str, dict[str, Any]], expected: frozenset[str]) -> Literal["columns", "index"]:
    """pandas writes {column: {row: value}} by default, and {row: {column: value}} as orient="index"."""
    outer, inner = list(document), list(next(iter(document.values())))
    if expected and (expected <= set(outer)) != (expected <= set(inner)):
        return "columns" if expected <= set(outer) else "index"
    # A column has one type, and a row may have several.
    is_text = [{kind is str for kind in set(map(type, cells.values())) - {type(None)}} for cells in document.values()]
    if {True} in is_text and {False} in is_text:
        return "columns"
    if all(len(kinds) > 1 for kinds in is_text):
        return "index"
    if _is_an_index(inner):
        return "columns"
    if _is_an_index(outer):
        return "index"
    raise PcaError(
        "ambiguous_table",
        f"The JSON does not show which keys are columns. Pass read.orient='columns' if they are "
        f"{quoted([masked(key) for key in outer[:4]], 3)}, or read.orient='index' if those are rows.",
    )


def _is_an_index(keys: list[str]) -> bool:
    """Row numbers, dates or time stamps. Years and wavelengths are as often columns."""
    if all(key.isdecimal() for key in keys):
        return min(map(len, keys)) <= 2 or min(map(len, keys)) > 4
    return all(map(is_date, keys))
