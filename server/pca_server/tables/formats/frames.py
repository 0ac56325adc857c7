"""Parquet and Arrow, whose columns come typed. A column of equal-length lists is a matrix."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_core.runtime.supervision import checkpoint, claim, memory_limit
from pca_server import limits
from pca_server.tables.sheet import Batch, Plan, Sheet, batch_bytes

_HEAD_CELLS = 40_000


def open_parquet(path: Path) -> Sheet:
    return sheet_of_frame(pl.scan_parquet(path, glob=False, hive_partitioning=False), "parquet")


def open_arrow(path: Path, streamed: bool) -> Sheet:
    if not streamed:
        return sheet_of_frame(pl.scan_ipc(path, glob=False, hive_partitioning=False), "arrow")
    claim(3 * path.stat().st_size, "Reading this Arrow stream", "Save it as Parquet, which is read in pieces")
    return sheet_of_frame(pl.read_ipc_stream(path).lazy(), "arrow")


def sheet_of_frame(frame: pl.LazyFrame, format_name: str) -> Sheet:
    schema = frame.collect_schema()
    limits.check_columns(len(schema))
    while structs := [name for name, dtype in schema.items() if isinstance(dtype, pl.Struct)]:
        frame = frame.unnest(pl.selectors.by_name(structs), separator=".")
        schema = frame.collect_schema()
    n_rows = int(frame.select(pl.len()).collect().item())
    if (
        len(schema) > n_rows
        and 32 * n_rows * len(schema) < memory_limit()
        and not any(map(_is_vector, schema.values()))
    ):
        # Each read of a wide file pays for every column, so it is read once.
        claim(16 * n_rows * len(schema), "Reading the table")
        frame = frame.collect().lazy()
    # One row shows how long the lists are, before many such rows are unpacked.
    if vectors := [name for name, dtype in schema.items() if _is_vector(dtype)]:
        limits.check_columns(sum(map(_list_length, frame.head(1).collect()[vectors].get_columns())))
    head = frame.head(max(min(200, _HEAD_CELLS // max(len(schema), 1)), 3)).collect()
    lengths = {name: _list_length(head[name]) for name, dtype in schema.items() if _is_vector(dtype)}
    width = len(schema) + sum(length - 1 for length in lengths.values())
    limits.check_columns(width)
    if not width:
        raise PcaError("unreadable_table", "The file has no columns. Check the export that made it.")
    header = [
        part
        for name in schema
        for part in ([f"{name}_{i + 1}" for i in range(lengths[name])] if name in lengths else [name])
    ]

    def batches(plan: Plan) -> Iterator[Batch]:
        height = max(batch_bytes() // (2 * width), 16)
        for start in range(0, n_rows, height):
            checkpoint("reading", start / n_rows)
            yield batch_of_frame(frame.slice(start, height).collect(), lengths, plan.keeps_text)

    return Sheet(header, width, batch_of_frame(head, lengths), batches, {"format": format_name})


def batch_of_frame(
    frame: pl.DataFrame, lengths: dict[str, int] | None = None, keeps_text: Array | None = None
) -> Batch:
    dtypes = frame.dtypes
    if (kinds := set(map(type, dtypes)) - {pl.String}) <= {pl.Float64} or kinds == {pl.Float32}:
        return _batch_of_plain_frame(frame, np.array([isinstance(dtype, pl.String) for dtype in dtypes]))
    numbers: list[Array] = []
    number_columns: list[int] = []
    strings: list[pl.Series] = []
    string_columns: list[int] = []
    place, single = 0, False
    for column in frame.get_columns():
        dtype, width = column.dtype, (lengths or {}).get(column.name, 1)
        if lengths and column.name in lengths:
            numbers.append(_matrix(column, width))
        elif dtype.is_numeric():
            numbers.append(
                (column if dtype in (pl.Float32, pl.Float64) else column.cast(pl.Float64)).to_numpy()[:, None]
            )
        if is_number := bool(lengths and column.name in lengths) or dtype.is_numeric():
            number_columns += range(place, place + width)
            single |= numbers[-1].dtype == np.float32
        # A 64-bit key does not survive as a float.
        if not is_number or (keeps_text is not None and keeps_text[place] and dtype.is_integer()):
            strings.append(_as_text(column))
            string_columns.append(place)
        place += width
    return Batch(
        frame.height,
        _side_by_side(numbers, single) if numbers else None,
        np.array(number_columns, np.intp),
        pl.concat(strings, rechunk=False) if strings else None,
        np.array(string_columns, np.intp),
    )


def _batch_of_plain_frame(frame: pl.DataFrame, is_string: Array) -> Batch:
    """Floats and strings need no look at each column, which a wide frame would pay dearly for."""
    numeric, spelled = np.flatnonzero(~is_string), np.flatnonzero(is_string)
    texts = [frame.to_series(place) for place in spelled.tolist()]
    numbers = frame.drop(pl.selectors.string()) if texts else frame
    return Batch(
        frame.height,
        numbers.to_numpy() if len(numeric) else None,
        numeric,
        pl.concat(texts) if texts else None,
        spelled,
    )


def _side_by_side(pieces: list[Array], single: bool) -> Array:
    """Embeddings stay float32 beside other columns, so long as that changes none of their values."""
    with np.errstate(over="ignore"):
        single = single and all(
            p.dtype == np.float32 or np.array_equal(p, p.astype(np.float32), equal_nan=True) for p in pieces
        )
    if len(pieces) == 1:
        return pieces[0]
    width = sum(piece.shape[1] for piece in pieces)
    out = np.empty(
        (len(pieces[0]), width),
        np.float32 if single else np.float64,
        order="F" if width == len(pieces) else "C",
    )
    return np.concatenate(pieces, axis=1, out=out, casting="same_kind")


def _is_vector(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric()


def _list_length(column: pl.Series) -> int:
    known = column.drop_nulls()
    return max(len(known[0]), 1) if len(known) else 1


def _matrix(column: pl.Series, width: int) -> Array:
    if isinstance(column.dtype, pl.List):
        if len(odd := (lengths := column.list.len()).filter(lengths != width)):
            raise unequal_lists(column.name, width, odd[0])
        column = column.list.to_array(width)
    assert isinstance(column.dtype, pl.Array)
    floats = pl.Float32 if column.dtype.inner in (pl.Float32, pl.Float16) else pl.Float64
    known = column.drop_nulls().cast(pl.Array(floats, width)).to_numpy()
    if not column.null_count():
        return known
    matrix = np.full((len(column), width), np.nan, known.dtype)
    matrix[column.is_not_null().to_numpy()] = known
    return matrix


def unequal_lists(name: str, first: int, other: int) -> PcaError:
    return PcaError(
        "unreadable_table",
        f"The lists in column '{clip(name)}' differ in length ({first:,} and {other:,}), so they are no matrix. "
        "Make them equal, or remove the column.",
    )


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        return pl.repeat("(not a value)", len(column), dtype=pl.String, eager=True)
    if isinstance(column.dtype, pl.Duration):
        return column.dt.to_string("polars")
    text = column.cast(pl.String)
    return text.str.replace(r"( 00:00:00)?\.0+$", "") if isinstance(column.dtype, pl.Datetime) else text
