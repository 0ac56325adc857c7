"""What a library caller hands over, as rows of floats."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pca_core.arrays import Array, Matrix, is_sparse
from pca_core.errors import PcaError
from pca_core.phrases import quoted

_NUMBER_KINDS = "fiub"
# For a word that is none of a category's levels. No level has a fraction as its code.
UNSEEN_CODE = -0.5


def as_matrix(x: Any) -> Matrix:
    """A 2-D array, or a CSR array without duplicate entries. `x` itself is never changed."""
    if is_frame(x):
        return frame_columns(x, range(len(frame_names(x))))
    try:
        matrix = x if is_sparse(x) else _as_array(x)
    except (TypeError, ValueError) as error:
        raise PcaError("invalid_argument", f"Give rows of numbers, all of one length ({error}).") from None
    if matrix.ndim != 2 or matrix.dtype.kind not in _NUMBER_KINDS:
        raise PcaError(
            "invalid_argument",
            f"Give a 2-D table of real numbers, not {matrix.ndim}-D of type {matrix.dtype}.",
        )
    if not is_sparse(matrix):
        # Whole numbers are converted block by block, which spares a copy.
        return matrix.astype(np.float32) if matrix.dtype == np.float16 else matrix
    from scipy import sparse

    matrix = sparse.csr_array(matrix, dtype=matrix.dtype if matrix.dtype == np.float32 else np.float64)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def as_weights(weights: Any, n_rows: int) -> Array | None:
    if weights is None:
        return None
    try:
        array = _as_array(weights).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise PcaError("invalid_argument", f"Give the weights as numbers ({error}).") from None
    if array.shape != (n_rows,):
        raise PcaError("invalid_argument", f"Give one weight for each of the {n_rows:,} rows, not {array.size:,}.")
    return array


def is_frame(x: Any) -> bool:
    """Of pandas or Polars, neither of which is imported. Their columns are attributes too, so the type is asked."""
    return hasattr(type(x), "columns") and hasattr(type(x), "dtypes")


def frame_names(frame: Any) -> list[str]:
    return [str(name) for name in frame.columns]


def frame_levels(frame: Any) -> dict[int, dict[str, float]]:
    """By place, the columns of text or categories, with a code for each of their words."""
    columns = (_by_place(frame)[:, place] for place in range(frame.shape[1]))
    levels = {place: sorted(set(_words(cells)) - {""}) for place, cells in enumerate(columns) if _is_worded(cells)}
    return {place: {word: float(code) for code, word in enumerate(words)} for place, words in levels.items()}


def _is_worded(column: Any) -> bool:
    return str(column.dtype).lower().startswith(("bool", "categor", "enum", "str", "object"))


def _words(column: Any) -> list[str]:
    """A missing one is empty."""
    return ["" if cell is None or str(cell) in ("nan", "<NA>") else str(cell) for cell in column.to_list()]


def _by_place(frame: Any) -> Any:
    return frame.iloc if hasattr(type(frame), "iloc") else frame


def frame_columns(frame: Any, places: Sequence[int], levels: Mapping[int, Mapping[str, float]] | None = None) -> Array:
    """These columns, which must hold numbers or have `levels`. NumPy alone would turn dates into numbers."""
    by_place, levels = _by_place(frame), levels or {}

    def numbers(place: int) -> Array | None:
        if place not in levels or not _is_worded(by_place[:, place]):
            return _frame_column(by_place[:, place])
        codes = {**levels[place], "": np.nan}
        return np.array([codes.get(word, UNSEEN_CODE) for word in _words(by_place[:, place])])

    chosen = frame if list(places) == list(range(frame.shape[1])) else by_place[:, list(places)]
    if all(map(_is_plain_number, set(chosen.dtypes))) and (whole := np.asarray(chosen)).dtype.kind in "fiu":
        return as_matrix(whole)  # type: ignore[no-any-return]
    columns = list(map(numbers, places))
    if others := [str(frame.columns[place]) for place, cells in zip(places, columns, strict=True) if cells is None]:
        raise PcaError(
            "invalid_argument",
            f"These columns hold text, dates or categories, not numbers: {quoted(others)}. Drop them from the "
            "frame, or use method='famd'.",
        )
    return np.array(columns, np.float64).reshape(len(columns), len(frame)).T


def _is_plain_number(dtype: Any) -> bool:
    return dtype.kind in "fiu" if isinstance(dtype, np.dtype) else str(dtype).startswith(("Float", "Int", "UInt"))


def _frame_column(column: Any) -> Array | None:
    if str(column.dtype).lower().startswith(("categor", "enum")):
        return None
    try:
        cells = _as_array(column)
    except (TypeError, ValueError):
        return None
    return cells if cells.ndim == 1 and cells.dtype.kind in _NUMBER_KINDS else None


def _as_array(x: Any) -> Array:
    if isinstance(x, np.ma.MaskedArray):
        return np.where(x.mask, np.nan, x.data.astype(float))
    array = np.asarray(x)
    if array.dtype.kind != "O":
        return array
    # NumPy takes None for NaN, but not pandas's NA.
    missing = np.array([type(cell).__name__ == "NAType" for cell in array.flat], bool).reshape(array.shape)
    return np.where(missing, np.nan, array).astype(np.float64)
