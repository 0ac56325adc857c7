"""Z times a few vectors. Centring and scaling act on the vectors, so a sparse table stays sparse."""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from pca_core.arrays import Array, Matrix, column_factors, with_values
from pca_core.lazy import lazy
from pca_core.runtime.rows import Block
from pca_core.runtime.supervision import checkpoint
from pca_core.runtime.threads import in_parallel
from pca_core.solvers.centred import Centred, Standardiser
from pca_core.solvers.moments import Origin

Result = TypeVar("Result")

# Both products of a step run on a block while it is still in cache.
_BLOCK_BYTES = 2**20
# However wide, a block needs some rows to repay packing the vectors. Beyond these bytes, more do not help.
_SHORTEST_BLOCK, _AMPLE_BLOCK, _LARGEST_BLOCK_BYTES = 32, 96, 2**22
# BLAS works on so many vectors at a time, and is slower on a remainder than on a full set.
_VECTORS_AT_A_TIME = 4
_SLAB_CELLS = 2**22
# A sparse row jumps about in the vectors. Where those outgrow a core's cache, blocks of so many rows are stored by
# column instead, so that the jumps are among their few scores.
_CACHED_VECTOR_LENGTH, _SPARSE_BLOCK_ROWS = 10_000, 4096


class Products:
    """Vectors are rows, going in and coming out."""

    def __init__(self, centred: Centred, single_precision: bool = False) -> None:
        rows, shape = centred.rows, centred.rows.shape
        self._rows = rows
        self._dtype: Any = np.float32 if single_precision else np.float64
        # A sparse table is centred only in the products, where float32 has no digits to spare for a large mean.
        is_rough_and_sparse = single_precision and shape.density is not None
        self._form = centred.standardiser if is_rough_and_sparse else centred.simplest_standardiser
        row_bytes = shape.n_columns * self._dtype().itemsize
        self._height = max(
            _SHORTEST_BLOCK, _BLOCK_BYTES // row_bytes, min(_AMPLE_BLOCK, _LARGEST_BLOCK_BYTES // row_bytes)
        )
        if shape.n_columns > shape.n_rows and not shape.streamed:
            # The two products are separate passes here, and a taller block repays packing the vectors.
            self._height = max(self._height, min(128, 2**22 // shape.n_columns))
        if shape.density is not None:
            self._height = shape.n_rows if not shape.streamed else shape.block_height
        self._is_by_column = is_rough_and_sparse and shape.n_columns > _CACHED_VECTOR_LENGTH
        if self._is_by_column:
            self._height = _SPARSE_BLOCK_ROWS
        # Cutting, shifting and converting the blocks of a table in memory is done once, not at each step.
        self._parts: list[list[Block]] | None = None
        if single_precision or (shape.density is not None and not shape.streamed):
            self._parts = rows.reduce(lambda blocks: [self._prepare(blocks, centred)], operator.add, self._height)
            offset = self._form.offset
            if shape.density is None:
                self._form = Standardiser(Origin(None, None), np.zeros_like(offset), np.ones_like(offset))
            elif single_precision:
                self._form = Standardiser(Origin(None, None), offset * self._form.factor, np.ones_like(offset))
            else:
                self._form = Standardiser(Origin(None, None), offset, self._form.factor)

    def _prepare(self, blocks: Iterable[Block], centred: Centred) -> list[Block]:
        if centred.rows.shape.density is not None:
            return [Block(self._sparse_values(b.values), b.positions, b.weights) for b in blocks]
        prepared, spare = [], np.empty((0, len(self._form.offset)), np.float32)
        for block in blocks:
            # Many small allocations would cost more in page faults than the copying does.
            if len(spare) < len(block):
                spare = np.empty(
                    (max(_SLAB_CELLS // spare.shape[1] // len(block), 1) * len(block), spare.shape[1]), np.float32
                )
            narrow, spare = spare[: len(block)], spare[len(block) :]
            self._narrow(block.values, narrow)
            prepared.append(Block(narrow, block.positions, block.weights))
        return prepared

    def _sparse_values(self, values: Matrix) -> Matrix:
        shifted = self._form.origin.apply(values)
        if self._dtype is np.float64:
            return shifted
        narrow = with_values(shifted, (shifted.data * column_factors(shifted, self._form.factor)).astype(np.float32))
        return narrow.tocsc() if self._is_by_column else narrow

    def _narrow(self, values: Array, narrow: Array) -> None:
        form = self._form
        if form.origin.unit is not None or not _fits_single(form.factor):
            narrow[:] = (form.origin.apply(values) - form.offset) * form.factor
            return
        if form.origin.shift is None:
            centre = form.offset.astype(np.promote_types(values.dtype, np.float32))
        else:
            # Rounding this sum costs less than float32 does, unless a mean is a billion standard deviations.
            centre = form.origin.shift + form.offset
        np.subtract(values, centre, out=narrow)
        narrow *= form.factor.astype(np.float32)

    def _reduce(self, work: Callable[[Iterable[Block]], Result]) -> Result:
        if self._parts is None:
            total: Result = self._rows.reduce(work, operator.add, self._height)
            return total
        checkpoint()
        return functools.reduce(operator.add, in_parallel(work, self._parts))

    def gram_times(self, vectors: Array) -> Array:
        """ZᵀZ v, reading each block once."""
        origin, dtype = self._form.origin, self._dtype
        spare = 0 if self._rows.shape.density else -len(vectors) % _VECTORS_AT_A_TIME
        directions, centre = self._directions(np.pad(vectors, ((0, spare), (0, 0))))

        def work(blocks: Iterable[Block]) -> Array:
            total = np.zeros((len(directions) + 1, len(centre)), dtype)
            for block in blocks:
                values = block.values if dtype is np.float32 else origin.apply(block.values)
                scores = values @ directions
                scores -= centre
                if block.weights is not None:
                    scores *= block.weights[:, None]
                total[:-1] += values.T @ scores
                total[-1] += np.ones(len(scores), dtype) @ scores
            return total

        return self._centre_totals(self._reduce(work))[: len(vectors)]

    def times(self, vectors: Array) -> Array:
        """Z v."""
        directions, centre = self._directions(vectors)

        def work(blocks: Iterable[Block]) -> list[Array]:
            return [(self._values(b) @ directions - centre) * np.sqrt(b.row_weights())[:, None] for b in blocks]

        return np.concatenate(self._reduce(work)).T

    def transposed_times(self, vectors: Array) -> Array:
        """Zᵀ u, for a table in memory."""
        positions = self._positions
        scores = np.ascontiguousarray(vectors.T, self._dtype)

        def work(blocks: Iterable[Block]) -> Array:
            total = np.zeros((len(self._form.factor) + 1, len(vectors)), self._dtype)
            for block in blocks:
                start = np.searchsorted(positions, block.positions[0])
                share = scores[start : start + len(block)]
                if block.weights is not None:
                    share = share * np.sqrt(block.weights).astype(self._dtype)[:, None]
                total[:-1] += self._values(block).T @ share
                total[-1] += share.sum(axis=0)
            return total

        return self._centre_totals(self._reduce(work))

    @lazy
    def _positions(self) -> Array:
        return np.concatenate(self._reduce(lambda blocks: [block.row_positions() for block in blocks]))

    def _values(self, block: Block) -> Any:
        return block.values if self._dtype is np.float32 else self._form.origin.apply(block.values)

    def _directions(self, vectors: Array) -> tuple[Array, Array]:
        scaled = np.multiply(vectors.T, self._form.factor[:, None], order="C")
        return scaled.astype(self._dtype, copy=False), (self._form.offset @ scaled).astype(self._dtype)

    def _centre_totals(self, totals: Array) -> Array:
        """From yᵀt, with Σt as its last row, to Zᵀt."""
        centred = totals[:-1] - np.dot(self._form.offset[:, None], totals[-1:])
        centred *= self._form.factor[:, None]
        return np.asarray(centred.T)


def _fits_single(factor: Array) -> bool:
    return bool(((factor > 1e-25) & (factor < 1e25)).all())
