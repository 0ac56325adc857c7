"""Wavelengths, years or 0, 1, 2: telling a header of numbers from the first row of data."""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_server.tables.cells.numbers import Cell
from pca_server.tables.detect.grid import Grid

_YEARS = (1800, 2100)


@dataclass(frozen=True)
class _Contrast:
    """How a row of distinct numbers differs from the rows under it."""

    count: int
    ordered: bool
    whole: bool
    # Each of these holds of the row, and of hardly any row below.
    alone_ordered: bool
    alone_even: bool
    alone_whole: bool
    # The share of its values that lie far outside their columns.
    far: float

    @classmethod
    def of(cls, grid: Grid, row: int, below: Array, columns: Array) -> "_Contrast":
        values, body = grid.values[row, columns], grid.values[np.ix_(below, columns)]
        steps = np.diff(np.vstack([values, body]), axis=1)
        ordered = np.asarray((steps > 0).all(axis=1) | (steps < 0).all(axis=1)) & (len(values) > 1)
        even: Array = np.asarray(
            np.abs(steps - steps[:, :1]).max(axis=1, initial=0) < 1e-4 * np.abs(steps[:, :1]).sum(axis=1)
        )
        even &= len(values) > 2
        low, high = np.fmin.reduce(body), np.fmax.reduce(body)
        reach = 3 * np.maximum(high - low, 0 if len(below) > 2 else np.abs(high))
        whole = bool((grid.kinds[row, columns] == Cell.WHOLE).all())
        return cls(
            count=len(values),
            ordered=bool(ordered[0]),
            whole=whole,
            alone_ordered=bool(ordered[0] and ordered[1:].mean() < 0.1),
            alone_even=bool(even[0] and even[1:].mean() < 0.1),
            alone_whole=bool(whole and (grid.kinds[np.ix_(below, columns)] > Cell.WHOLE).mean() > 0.7),
            far=float(((values > high + reach) | (values < low - reach)).mean()),
        )


def is_numeric_header(grid: Grid, row: int, below: Array, under_names: bool) -> bool:
    """`below` are the rows of data under it."""
    columns = grid.numeric & grid.numbers[row]
    values = grid.values[row, columns]
    if not len(below) or len(np.unique(values)) < len(values) or not np.isfinite(values).all():
        return False
    found, enough_rows = _Contrast.of(grid, row, below, columns), len(below) > 4
    if under_names:
        # Under a row of names, numbers are data unless they are plainly a scale.
        return found.alone_even and found.count >= 8 and (found.far > 0.8 or grid.rows[row][0].strip().endswith(":"))

    unnamed_labels = not grid.filled[row, 0] and grid.filled[below, 0].all() and found.count == grid.numeric[1:].sum()
    named_key = (grid.words[row] & grid.numeric).any() and (found.far > 0.8 or (found.ordered and found.whole))
    years = (
        found.whole and found.ordered and _YEARS[0] <= values.min() and values.max() <= _YEARS[1] and found.far > 0.5
    )
    from_zero = found.ordered and (values == np.arange(found.count)).all()
    from_one = found.count >= (3 if enough_rows else 4) and (values == np.arange(found.count) + 1).all()
    counting = (from_zero or from_one) and (found.alone_whole or (found.alone_even and found.count > 3))
    scale = (found.alone_even and found.count >= 5) or (found.alone_ordered and found.count >= 8)
    foreign = found.count >= 3 and found.far > 0.8 and (found.alone_whole or (found.ordered and enough_rows))
    codes = found.ordered and found.whole and found.far == 1 and (found.alone_whole or values.min() >= 100)
    if unnamed_labels or named_key or years or counting or scale or foreign or codes:
        return True
    if found.far == 1 and found.count > 1 and found.whole and enough_rows:
        raise PcaError(
            "ambiguous_table",
            f"Row {row + 1} ({clip(', '.join(grid.rows[row][:4]))}) is unlike the rows below it, and may be a header "
            f"of numbers. Pass read.header_row={row + 1} if it is, or read.header_row=0 if it is data.",
        )
    return False
