"""SPSS, Stata and SAS files, with their value labels. What they declare missing is missing."""

import io
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from pca_core.errors import PcaError
from pca_core.runtime.supervision import checkpoint, claim
from pca_server import limits
from pca_server.files.versions import Version
from pca_server.tables.cells.answers import rating_scale
from pca_server.tables.read.frames import sheet_of_frames, slices_of
from pca_server.tables.sheet import Declared, Request, Role, Sheet

STATISTICAL_FORMATS = {
    "spss": "read_sav",
    "spss portable": "read_por",
    "stata": "read_dta",
    "sas": "read_sas7bdat",
    "sas transport": "read_xport",
}
# The reader makes a Python object of each cell.
_BYTES_A_CELL = 50
_REMEDY = "Save it as Parquet or CSV, which are read in pieces"
# So many questions with the same three or more answers are a rating scale.
_FEWEST_ITEMS, _FEWEST_STEPS = 3, 3


def open_statistical(kind: str, file: Version, request: Request, catalog: Version | None = None) -> Sheet:
    try:
        import pyreadstat
    except ImportError:
        raise PcaError("unreadable_table", f"This platform has no reader for {kind} files. {_REMEDY}.") from None

    claim(2 * file.size, "Reading this file", _REMEDY)
    read, content = getattr(pyreadstat, STATISTICAL_FORMATS[kind]), file.read_bytes()
    options: dict[str, Any] = {"output_format": "polars"}
    if request.read.encoding and kind != "spss portable":
        options["encoding"] = request.read.encoding
    _, about = read(io.BytesIO(content), metadataonly=True, **options)
    limits.check_columns(about.number_columns)
    # Some formats do not count their rows. A number takes a byte or more in those.
    claim(
        _BYTES_A_CELL * ((about.number_rows or 0) * about.number_columns or file.size // 4),
        "Reading this file",
        _REMEDY,
    )
    checkpoint("reading")
    frame, about = read(io.BytesIO(content), **options)
    if catalog:
        claim(_BYTES_A_CELL * catalog.size, "Reading this catalog", _REMEDY)
        formats = pyreadstat.read_sas7bcat(io.BytesIO(catalog.read_bytes()), output_format="dict")[1].value_labels
        about.variable_value_labels = {name: formats.get(own, {}) for name, own in about.variable_to_label.items()}
    frame = frame.with_columns(pl.col(pl.Null).cast(pl.Float64))
    return replace(sheet_of_frames(slices_of(frame.lazy()), kind), declared=_declared(frame, about))


def _declared(frame: pl.DataFrame, about: Any) -> Declared:
    labels: dict[int, dict[float, str]] = {}
    for place, column in enumerate(frame.get_columns()):
        given = about.variable_value_labels.get(column.name, {})
        if column.dtype.is_numeric() and given:
            labels[place] = {float(code): text for code, text in given.items() if not isinstance(code, str)}
    shared = Counter(tuple(own.values()) for own in labels.values())
    roles: dict[int, Role] = {
        place: "category"
        for place, own in labels.items()
        if _is_category(frame.to_series(place), own, shared[tuple(own.values())])
    }
    return Declared(
        texts=tuple(place for place, dtype in enumerate(frame.dtypes) if not dtype.is_numeric()),
        roles=roles,
        value_labels=labels,
        descriptions={place: text for place, text in enumerate(about.column_labels) if text},
    )


def _is_category(column: pl.Series, labels: Mapping[float, str], sharing: int) -> bool:
    """Every value stands for a word, and those are no rating. The declared measure is mostly a program's default."""
    values = column.drop_nulls().unique().to_list()
    if not values or not labels.keys() >= set(values):
        return False
    if len(labels) < _FEWEST_STEPS:
        return True
    return not (sharing >= _FEWEST_ITEMS or rating_scale(labels.values()))
