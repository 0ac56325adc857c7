"""Column means, variances and cross-products in one pass, from shifted blocks.

Squaring x when its mean is large loses the variance, so blocks are first moved near the origin:
y = x / unit − shift. Every block has the same origin, so summaries merge by addition.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import (
    Array,
    Matrix,
    column_factors,
    dense,
    is_sparse,
    row_factors,
    stored_values,
    with_values,
)
from pca_core.runtime.rows import CACHE_CELLS, Block, Rows, Shape
from pca_core.runtime.supervision import claim
from pca_core.runtime.threads import CORES

# Sums of squares inside this range neither overflow nor lose digits in any later product.
_SAFE_SQUARES = (2.0**-600, 2.0**600)
_SAFE_SINGLE_SQUARES = (2.0**-60, 2.0**100)
# Above this density, BLAS on dense blocks beats a sparse product.
DENSE_PRODUCT_DENSITY = 0.04


class NonFiniteCellsError(Exception):
    """The table holds NaN or infinity. The pass that finds this out is the one that a clean table needs."""


@dataclass(frozen=True)
class Origin:
    # Powers of two, so that dividing is exact. None where all are 1.
    unit: Array | None
    shift: Array | None

    def apply(self, matrix: Matrix, out: Array | None = None) -> Matrix:
        """y. `out` is a buffer for dense results, which also sets their precision."""
        matrix = matrix if out is not None else matrix.astype(np.float64, copy=False)
        if self.unit is not None:
            matrix = with_values(matrix, stored_values(matrix) / column_factors(matrix, self.unit))
        if self.shift is None:
            return matrix if out is None else matrix.astype(out.dtype, copy=False)
        if is_sparse(matrix):
            sparse = type(matrix)
            return matrix - sparse(np.ones((matrix.shape[0], 1))) @ sparse(self.shift[None])
        shift = self.shift if out is None else self.shift.astype(out.dtype)
        height, width = matrix.shape
        if width < 64 and height >= 1024 and height % 64 == 0 and matrix.flags.c_contiguous:
            # NumPy's inner loop runs along a row, so short rows are taken 64 at a time.
            folded = None if out is None or not out.flags.c_contiguous else out.reshape(-1, 64 * width)
            return np.subtract(matrix.reshape(-1, 64 * width), np.tile(shift, 64), out=folded).reshape(-1, width)
        return np.subtract(matrix, shift, out=out)


@dataclass(frozen=True)
class Moments:
    """Weighted sums of 1, w, y, y² and, where asked for, yyᵀ."""

    origin: Origin
    weight: float
    squared_weight: float
    sums: Array
    squares: Array
    products: Array | None
    single_precision: bool = False
    # In place of `products`, for a float64 table: good to float32's digits, beside exact sums and squares.
    rough_products: Array | None = None

    def __add__(self, other: "Moments") -> "Moments":
        return replace(
            self,
            weight=self.weight + other.weight,
            squared_weight=self.squared_weight + other.squared_weight,
            sums=self.sums + other.sums,
            squares=self.squares + other.squares,
            products=None if self.products is None else self.products + other.products,
            rough_products=None if self.rough_products is None else self.rough_products + other.rough_products,
        )

    @property
    def offset(self) -> Array:
        """The mean of y."""
        return self.sums / self.weight

    @property
    def spread(self) -> Array:
        """The standard deviation of y, on divisor n."""
        return np.asarray(np.sqrt(np.maximum(self.squares / self.weight - self.offset**2, 0)))


def summarise(rows: Rows, with_products: bool, is_rough: bool = False) -> Moments:
    def compute() -> Moments:
        with np.errstate(all="ignore"):
            return _summarise(rows, with_products, is_rough)

    return rows.remember(("moments", with_products, is_rough), compute)


def accumulate(
    rows: Rows, origin: Origin, with_products: bool, single_precision: bool = False, is_rough: bool = False
) -> Moments:
    shape = rows.shape
    height = shape.block_height
    densify = with_products and (shape.density or 0) > DENSE_PRODUCT_DENSITY
    if with_products:
        claim(product_bytes(shape.n_columns), f"The covariance matrix of {shape.n_columns:,} columns")
        # Each block adds a p × p matrix to the total, which only a tall block repays.
        if shape.density is None or densify:
            height = max(2 * CACHE_CELLS // shape.n_columns, min(8 * shape.n_columns, 4096))
        else:
            height *= 4

    def work(blocks: Iterable[Block]) -> Moments:
        with np.errstate(all="ignore"):
            if is_rough:
                return _with_rough_products(blocks, shape, origin, height)
            return _accumulate(blocks, shape, origin, with_products, single_precision, densify)

    if is_rough:
        return rows.reduce(work, Moments.__add__, shape.block_height)
    return rows.reduce(work, Moments.__add__, height if height < 64 else height // 64 * 64)


def product_bytes(side: int) -> int:
    """A total and a block's share on each core."""
    return 8 * side**2 * (2 * CORES + 1)


def _summarise(rows: Rows, with_products: bool, is_rough: bool) -> Moments:
    shape = rows.shape
    sample = rows.sample(min(128, 4 * shape.block_height)).values
    if not np.isfinite(stored_values(sample)).all():
        raise NonFiniteCellsError
    single = with_products and shape.single_precision and shape.density is None and shape.n_rows >= 8192
    origin = _origin(sample, None)
    moments = accumulate(rows, origin, with_products, single, is_rough)
    low, high = _SAFE_SINGLE_SQUARES if single or is_rough else _SAFE_SQUARES
    doubtful = ~((moments.squares > low) & (moments.squares < high))
    if doubtful.any():
        # No squares around an ordinary shift means a constant column, not an underflow.
        shift = 0 if origin.shift is None else origin.shift
        columns = np.flatnonzero(doubtful & ~((moments.squares == 0) & (np.abs(shift) > low**0.25)))
        sizes = _largest_magnitudes(rows, columns) if len(columns) else np.zeros(0)
        if not np.isfinite(sizes).all():
            raise NonFiniteCellsError
        if sizes.any():
            unit = np.ones(shape.n_columns)
            unit[columns] = np.ldexp(1.0, np.frexp(sizes)[1] - 1)
            moments = accumulate(rows, _origin(sample, unit), with_products)
    # A misleading sample leaves the shift far from the mean. Now that the mean is known, go again.
    if (np.abs(moments.offset) > 100 * moments.spread)[moments.spread > 0].any():
        shift = 0 if moments.origin.shift is None else moments.origin.shift
        far = np.abs(moments.offset) > moments.spread
        moments = accumulate(rows, replace(moments.origin, shift=shift + far * moments.offset), with_products)
    return moments


def _origin(sample: Matrix, unit: Array | None) -> Origin:
    values = Origin(unit, None).apply(sample)
    if not values.shape[0]:
        return Origin(unit, None)
    if is_sparse(values):
        # Only a column without zeros can have a mean that dwarfs its spread. The rest stay sparse.
        full = np.flatnonzero(np.bincount(values.indices, minlength=values.shape[1]) == values.shape[0])
        shift = np.zeros(values.shape[1])
        shift[full] = dense(values[:1, full])
        return Origin(unit, shift if shift.any() else None)
    deviations = values - values[0]
    mean = deviations.sum(axis=0) / len(values)
    variance = np.einsum("ij,ij->j", deviations, deviations) / len(values) - mean**2
    # Going by the first row makes the shift of a constant column exact.
    shift = values[0] + mean
    # A mean of up to two standard deviations costs under one digit, which float64 can spare.
    if len(values) >= 64 and (shift**2 <= variance * (0.25 if sample.dtype == np.float32 else 5)).all():
        return Origin(unit, None)
    return Origin(unit, shift.astype(np.float32).astype(np.float64) if sample.dtype == np.float32 else shift)


def _largest_magnitudes(rows: Rows, columns: Array) -> Array:
    def work(blocks: Iterable[Block]) -> Array:
        sizes = np.zeros(len(columns))
        for block in blocks:
            sizes = np.maximum(sizes, np.ravel(dense(abs(block.values[:, columns]).max(axis=0))))
        return sizes

    return rows.reduce(work, np.maximum, 4 * rows.shape.block_height)


def _with_rough_products(blocks: Iterable[Block], shape: Shape, origin: Origin, height: int) -> Moments:
    """Short blocks are summed while they are in the cache, and gathered in float32 until `height` repays a product."""
    gathered, count = np.empty((height + shape.block_height, shape.n_columns), np.float32), 0
    products = np.zeros((shape.n_columns, shape.n_columns))

    def gather(shifted: Array) -> None:
        nonlocal count, products
        gathered[count : count + len(shifted)] = shifted
        count += len(shifted)
        if count >= height:
            products += gathered[:count].T @ gathered[:count]
            count = 0

    moments = _accumulate(blocks, shape, origin, False, False, False, gather)
    return replace(moments, rough_products=products + gathered[:count].T @ gathered[:count])


def _accumulate(
    blocks: Iterable[Block],
    shape: Shape,
    origin: Origin,
    with_products: bool,
    single: bool,
    densify: bool,
    also: Callable[[Array], None] | None = None,
) -> Moments:
    width, dtype = shape.n_columns, np.float32 if single else np.float64
    weight = squared_weight = 0.0
    sums, squares = np.zeros(width), np.zeros(width)
    products = np.zeros((width, width)) if with_products else None
    buffer, ones = np.empty((0, width), dtype), np.ones(0, dtype)
    for block in blocks:
        values, height = dense(block.values) if densify else block.values, len(block)
        if len(ones) < height:
            ones = np.ones(height, dtype)
            buffer = buffer if is_sparse(values) else np.empty_like(values, dtype)
        shifted = origin.apply(values, None if is_sparse(values) else buffer[:height])
        if block.weights is None:
            weight, squared_weight, roots = weight + height, squared_weight + height, ones[:height]
        else:
            weight, squared_weight = (
                weight + block.weights.sum(),
                squared_weight + block.weights @ block.weights,
            )
            roots = np.sqrt(block.weights).astype(dtype)
            shifted = with_values(shifted, stored_values(shifted) * row_factors(shifted, roots))
        sums += roots @ shifted
        if np.isnan(sums).any() and np.isnan(stored_values(values)).any():
            raise NonFiniteCellsError
        if also:
            also(shifted)
        if products is not None:
            products += dense(shifted.T @ shifted)
        elif is_sparse(shifted):
            squares += roots**0 @ with_values(shifted, shifted.data**2)
        else:
            squares += np.einsum("ij,ij->j", shifted, shifted)
    squares = squares if products is None else products.diagonal().copy()
    return Moments(origin, weight, squared_weight, sums, squares, products, single)
