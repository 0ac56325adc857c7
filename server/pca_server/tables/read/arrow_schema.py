"""What an Arrow schema declares: pandas's index and categories, and types that Polars cannot take as they are."""

from datetime import datetime
from typing import Any

import polars as pl

from pca_server.tables.sheet import Role

_TENSOR = "arrow.fixed_shape_tensor"


def declared_roles(schema: Any) -> dict[str, Role]:
    pandas = schema.pandas_metadata or {}
    kinds = {column.get("field_name"): column.get("pandas_type") for column in pandas.get("columns", ())}
    roles: dict[str, Role] = {name: "category" for name, kind in kinds.items() if kind == "categorical"}
    # A plain range is described there, and has no column.
    return roles | dict.fromkeys(
        (name for name in pandas.get("index_columns", ()) if isinstance(name, str)), "identifier"
    )


def needs_mending(schema: Any) -> bool:
    return any(map(_is_awkward, set(map(str, schema.types)))) or any(map(_extension, _tagged_fields(schema)))


def frame_of(batch: Any) -> pl.DataFrame:
    """A tensor becomes a list, a time keeps its own clock, and what has no plain value becomes bytes."""
    import pyarrow as pa
    from pyarrow import compute

    columns = []
    for own, column in zip(batch.schema, batch.columns, strict=True):
        if extension := _extension(own):
            is_tensor = extension == _TENSOR
            column = getattr(column, "storage", column) if is_tensor else pa.nulls(len(column), pa.binary())
        elif pa.types.is_timestamp(own.type) and (own.type.tz or "")[:1] in ("+", "-"):
            # PyArrow 21 knows no zone by its offset.
            offset = datetime.strptime(own.type.tz, "%z").utcoffset()
            column = compute.add(column.cast(pa.timestamp(own.type.unit)), pa.scalar(offset, pa.duration("s")))
        elif pa.types.is_decimal256(own.type):
            column = column.cast(pa.float64())
        elif _is_awkward(str(own.type)):
            column = pa.nulls(len(column), pa.binary())
        columns.append(column)
    return pl.DataFrame(pa.RecordBatch.from_arrays(columns, batch.schema.names))


def _is_awkward(kind: str) -> bool:
    return any(sign in kind for sign in ("extension<", "tz=+", "tz=-", "decimal256", "_interval", "union<"))


def _tagged_fields(schema: Any) -> list[Any]:
    """Only pandas's own types are tagged without being known to PyArrow, and a wide schema is slow to go through."""
    return list(schema) if b"pandas" in (schema.metadata or {}) else []


def _extension(own: Any) -> str:
    tagged = (own.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    return str(getattr(own.type, "extension_name", tagged))
