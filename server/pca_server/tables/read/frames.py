"""Tables whose columns come typed. A column of equal-length lists is a matrix."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_core.runtime.supervision import checkpoint, claim, memory_limit
from pca_server import limits
from pca_server.tables.plan import Page
from pca_server.tables.sheet import Batch, ColumnPlan, Declared, Role, Sheet, text_bytes

# Opens a table afresh, and gives its rows at most so many at a time.
Frames = Callable[[int], Iterator[pl.DataFrame]]

_HEAD_ROWS, _HEAD_CELLS = 200, 40_000
# Typed numbers need no parsing, so a batch can be larger than one of text. Each slice of a Parquet
# file decodes its first page again, so it should be.
_BATCH_SHARE, _LARGEST_BATCH_BYTES = 1 / 16, 2**27
_TEXT_COPIES = 4
# Text may be far longer further down than in the head. A batch of cells this long must still fit.
_LONG_CELL_BYTES = 2**13


def slices_of(frame: pl.LazyFrame) -> Frames:
    dtypes = frame.collect_schema().dtypes()
    limits.check_columns(len(dtypes))
    n_rows = int(frame.select(pl.len()).collect().item())
    cells = n_rows * len(dtypes)
    if len(dtypes) > n_rows and 32 * cells < memory_limit() and not any(dtype.is_nested() for dtype in dtypes):
        # Each read of a wide file pays for every column, so it is read once.
        claim(16 * cells, "Reading the table")
        frame = frame.collect().lazy()

    def frames(height: int) -> Iterator[pl.DataFrame]:
        for start in range(0, max(n_rows, 1), height):
            checkpoint("reading", start / max(n_rows, 1))
            yield frame.slice(start, height).collect()

    return frames


def sheet_of_frames(frames: Frames, format_name: str, roles: Mapping[str, Role] | None = None) -> Sheet:
    """`roles` are declared by the columns' names."""
    # One row shows how long the lists are, before many such rows are unpacked.
    first_row = _first_rows(frames, 1)
    width = len(_header(first_row, _list_lengths(first_row)))
    if not width:
        raise PcaError("unreadable_table", "The file has no columns. Check the export that made it.")
    head = _first_rows(frames, max(min(_HEAD_ROWS, _HEAD_CELLS // width), 3))
    lengths = _list_lengths(head)
    header = _header(head, lengths)
    first = batch_of_frame(head, lengths)

    def batches(plan: ColumnPlan) -> Iterator[Batch]:
        for frame in frames(_batch_height(first, len(header))):
            yield batch_of_frame(_flattened(frame), lengths, plan.keeps_text)

    odd = [name for place, (name, kind) in enumerate(head.schema.items()) if place not in lengths and _is_odd(kind)]
    roles = {**dict.fromkeys(odd, "unreadable"), **(roles or {})}
    places = {place: roles[name] for place, name in enumerate(header) if name in roles} if roles else {}
    declared = Declared(texts=tuple(place for place, role in places.items() if role != "identifier"), roles=places)
    return Sheet(header, len(header), first, batches, Page(format_name), declared=declared)


def _first_rows(frames: Frames, count: int) -> pl.DataFrame:
    return _flattened(next(frames(count), pl.DataFrame()))


def _batch_height(head: Batch, width: int) -> int:
    size = min(int(_BATCH_SHARE * memory_limit()), _LARGEST_BATCH_BYTES)
    if head.strings is None:
        return max(size // (8 * width), 16)
    row_bytes = 8 * width + _TEXT_COPIES * text_bytes(head.strings) // max(head.n_rows, 1)
    return max(min(size // row_bytes, memory_limit() // _LONG_CELL_BYTES), 16)


def _flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """The fields of a struct become columns: a.b."""
    if not any(isinstance(dtype, pl.Struct) for dtype in frame.dtypes):
        return frame
    columns = []
    for column in frame.get_columns():
        fields = column.struct.unnest().get_columns() if isinstance(column.dtype, pl.Struct) else []
        columns += [field.alias(f"{column.name}.{field.name}") for field in fields] or [column]
    return frame if [column.name for column in columns] == frame.columns else _flattened(pl.DataFrame(columns))


def _list_lengths(frame: pl.DataFrame) -> dict[int, int]:
    """By the column's place in the frame. Lists of several lengths are no matrix, unless there is nothing else."""
    vectors = {place: frame.to_series(place).alias("") for place, dtype in enumerate(frame.dtypes) if _is_vector(dtype)}
    even = {place: cells for place, cells in vectors.items() if not _is_ragged(cells)}
    has_numbers = even or any(dtype.is_numeric() for dtype in frame.dtypes)
    return {place: _list_length(cells) for place, cells in (even if has_numbers else vectors).items()}


def _is_ragged(cells: pl.Series) -> bool:
    return isinstance(cells.dtype, pl.List) and cells.list.len().drop_nulls().n_unique() > 1


def _is_odd(dtype: pl.DataType) -> bool:
    return dtype.is_nested() or dtype in (pl.Binary, pl.Object) or isinstance(dtype, pl.BaseExtension)


def _header(frame: pl.DataFrame, lengths: dict[int, int]) -> list[str]:
    limits.check_columns(frame.width + sum(lengths.values()) - len(lengths))
    header = []
    for place, name in enumerate(frame.columns):
        header += [f"{name}_{entry + 1}" for entry in range(lengths[place])] if place in lengths else [name]
    return header


def batch_of_frame(
    frame: pl.DataFrame, lengths: dict[int, int] | None = None, keeps_text: Array | None = None
) -> Batch:
    dtypes = frame.dtypes
    if (kinds := set(map(type, dtypes)) - {pl.String}) <= {pl.Float64} or kinds == {pl.Float32}:
        return _batch_of_plain_frame(frame, np.array([isinstance(dtype, pl.String) for dtype in dtypes]))
    numbers: list[Array] = []
    number_columns: list[int] = []
    strings: list[pl.Series] = []
    string_columns: list[int] = []
    place, single = 0, False
    for index, named in enumerate(frame.get_columns()):
        # Polars takes a name such as ^a.*$ for a pattern.
        column, dtype, length = named.alias(""), named.dtype, (lengths or {}).get(index)
        width = length or 1
        if length:
            numbers.append(_matrix(column, length, named.name))
        elif dtype.is_numeric():
            numbers.append(
                (column if dtype in (pl.Float32, pl.Float64) else column.cast(pl.Float64)).to_numpy()[:, None]
            )
        if is_number := bool(length) or dtype.is_numeric():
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
    texts = [frame.to_series(place).alias("") for place in spelled.tolist()]
    numbers = frame[:, numeric.tolist()] if texts else frame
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


def _matrix(column: pl.Series, width: int, name: str) -> Array:
    if isinstance(column.dtype, pl.List):
        if len(odd := (lengths := column.list.len()).filter(lengths != width)):
            raise unequal_lists(name, width, odd[0])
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
    if _is_odd(column.dtype):
        return pl.repeat("(not a value)", len(column), dtype=pl.String, eager=True)
    if isinstance(column.dtype, pl.Duration):
        return column.dt.to_string("polars")
    text = column.cast(pl.String)
    return text.str.replace(r"( 00:00:00)?\.0+$", "") if isinstance(column.dtype, pl.Datetime) else text
