"""Which of a file's sheets or tables is meant."""

from collections.abc import Callable, Sequence
from functools import partial

from pca_core.errors import PcaError
from pca_core.phrases import clip, quoted
from pca_server.tables.cells.names import NameIndex
from pca_server.tables.sheet import Request

_listed = partial(quoted, most=30)


def sheet_named(asked: str, names: Sequence[str]) -> str:
    """By its name, or by its number from 1."""
    place = NameIndex(names).find(asked)
    if place is None and asked.isdecimal() and 1 <= int(asked[:9]) <= len(names):
        place = int(asked) - 1
    if place is None:
        raise PcaError("invalid_argument", f"There is no sheet '{clip(asked)}'. The sheets are {_listed(names)}.")
    return names[place]


def choose_sheet(
    names: list[str],
    request: Request,
    numeric_columns: Callable[[str], int],
    describe: Callable[[list[str]], str] = _listed,
) -> str:
    """The one that was asked for, or the only one that holds a table."""
    if request.read.sheet is not None:
        return sheet_named(request.read.sheet, names)
    if len(names) == 1:
        return names[0]
    counts = {name: numeric_columns(name) for name in names}
    # A sheet of notes may hold a date or a version number; a table has two columns of numbers.
    likely = [name for name in names if counts[name] >= 2] or [name for name in names if counts[name]] or names[:1]
    if len(likely) > 1:
        raise PcaError("ambiguous_table", f"The file has several tables: {describe(likely)}. Name one with read.sheet.")
    return likely[0]
