"""Validating a tool's arguments, with errors short enough for an assistant to act on."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_schemas.base import Arguments
from pca_schemas.table import Reading
from pca_server import limits
from pca_server.tables.cells.names import nearest

Parsed = TypeVar("Parsed", bound=Arguments)

# What other tools call the same things, where spelling alone would not find them.
_SYNONYMS = {
    "scale": ("standardize", "standardise", "normalize", "normalise", "scale_unit", "with_std", "cor"),
    "n_components": ("k", "ncp", "rank", "components"),
    "path": ("file", "filename", "file_path", "csv"),
    "data": ("x", "matrix", "values", "rows"),
    "mode": ("whiten",),
    "solver": ("svd_solver", "method"),
    "model_id": ("id", "model"),
}


def parse_arguments(model: type[Parsed], given: Mapping[str, Any]) -> Parsed:
    if isinstance(data := given.get("data"), list):
        limits.check_inline_cells(sum(max(len(row), 1) if isinstance(row, list) else 1 for row in data))
    try:
        return model.model_validate(dict(given))
    except ValidationError as error:
        problems = error.errors(include_url=False)[:3]
        raise PcaError("invalid_argument", " ".join(_sentence(problem, model) for problem in problems)) from None


def _sentence(problem: ErrorDetails, model: type[Arguments]) -> str:
    place, kind = problem["loc"], problem["type"]
    name = clip(".".join(str(part) for part in place if isinstance(part, str)))
    if kind == "extra_forbidden":
        known = list((Reading if len(place) > 1 else model).model_fields)
        return f"'{name}' is not an argument.{_suggestion(str(place[-1]), known)} The arguments are {', '.join(known)}."
    if kind == "missing":
        return f"{name} is required."
    message = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if not place:
        return f"{message}."
    value = clip(repr(problem["input"]), 60)
    if name == "data" and len(place) > 1:
        cell = ", column ".join(str(int(part) + 1) for part in place[1:3])
        return f"Row {cell} of data is {value}. data takes rows of numbers or null; for a table with labels, use text."
    return f"{name} is {value}: {message}."


def _suggestion(name: str, known: list[str]) -> str:
    if name in Reading.model_fields and "read" in known:
        return f" Did you mean 'read': {{'{name}': …}}?"
    meant = next((own for own, others in _SYNONYMS.items() if name.lower() in others and own in known), None)
    return f" Did you mean '{meant}'?" if meant else nearest(name, known)
