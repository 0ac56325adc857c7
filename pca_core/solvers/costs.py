"""Estimated seconds for each route. Only their ratios matter, and they never affect accuracy."""

from pca_core.runtime.rows import Shape
from pca_core.runtime.supervision import memory_limit
from pca_core.runtime.threads import CORES
from pca_core.solvers.moments import DENSE_PRODUCT_DENSITY

# Measured on one core: seconds for a multiplication or addition, or for one cell.
_BLAS_FLOP = 1 / 50e9
_SPARSE_PRODUCT_TERM = 6e-9
_STREAMED_CELL = 20e-9
_STEP_OVERHEAD = 1e-3
# The width at which float32 products save what a pass costs, and what each vector in it does.
_PASS_IN_COLUMNS, _VECTOR_IN_COLUMNS = 180, 10


def short_side(shape: Shape) -> int:
    """A streamed table can only be read by rows, so its Gram matrix is always over the columns."""
    return shape.n_columns if shape.streamed else min(shape.n_rows, shape.n_columns)


def searches_in_single(shape: Shape) -> bool:
    """A float32 copy is half a table, which a table with a short side must not cost."""
    room = 4 * shape.stored_cells < memory_limit() / 4
    is_wide_and_sparse = shape.density is not None and shape.n_columns > shape.n_rows
    return not (shape.streamed or is_wide_and_sparse) and short_side(shape) > 1000 and room


def gram_seconds(shape: Shape, whole_spectrum: bool) -> float:
    side = short_side(shape)
    length = shape.n_rows * shape.n_columns / side
    # Only a tall table's products are done in float32.
    single = shape.single_precision and side == shape.n_columns
    product = length * side * (side * _BLAS_FLOP * (0.5 if single else 1) + 1e-9)
    if shape.density is not None and shape.density <= DENSE_PRODUCT_DENSITY and side == shape.n_columns:
        product = length * (side * shape.density) ** 2 * _SPARSE_PRODUCT_TERM + side**2 * 3e-8
    reduction = side**3 * _BLAS_FLOP * (3 if side <= 2000 else 8)
    eigenpairs = reduction if whole_spectrum else min(reduction, side**2 * 8e-8)
    return product / CORES + eigenpairs + _reading_seconds(shape)


def rough_gram_pays(shape: Shape, count: int) -> bool:
    """Half of the product is saved, and a pass with `count` vectors is added."""
    side, length = sorted((shape.n_rows, shape.n_columns))
    is_long_float64 = shape.density is None and not shape.single_precision and length >= 8 * side
    return is_long_float64 and side >= _PASS_IN_COLUMNS + _VECTOR_IN_COLUMNS * count


def krylov_block(shape: Shape, count: int) -> int:
    """Narrow blocks need the fewest products in all; wide ones the fewest passes."""
    if shape.streamed:
        return count + 16
    if shape.density is not None and searches_in_single(shape):
        return 8 if count <= 12 else 16
    if shape.density is not None:
        return 4 if count <= 12 else 8 if count <= 40 else 12
    return 8 if count <= 16 else 16 if count <= 100 else 32


def krylov_step_seconds(shape: Shape, count: int) -> float:
    block = krylov_block(shape, count)
    if shape.density is not None:
        per_cell = 2.2e-9 + (0.14e-9 if searches_in_single(shape) else 0.35e-9) * block
    else:
        # In float32, with both products in one pass.
        per_cell = 0.35e-9 + 0.045e-9 * block
        per_cell *= (1 if searches_in_single(shape) else 1.7) * (1.3 if short_side(shape) < shape.n_columns else 1)
    basis = max(3 * count, 100)
    bookkeeping = (12 * short_side(shape) * basis * block + 6 * basis**3) * _BLAS_FLOP
    return shape.stored_cells * per_cell / CORES + bookkeeping + _STEP_OVERHEAD + _reading_seconds(shape)


def typical_krylov_steps(shape: Shape, count: int) -> float:
    """For a spectrum that decays like a power law. A flat one takes three times as many."""
    return 18 + 3 * count / krylov_block(shape, count)


def _reading_seconds(shape: Shape) -> float:
    return shape.stored_cells * _STREAMED_CELL if shape.streamed else 0
