"""Z times a few vectors. Centring and scaling act on the vectors, so a sparse table stays sparse."""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from pca_core.arrays import Array, is_sparse
from pca_core.preparation.centred import Centred, Standardiser
from pca_core.preparation.moments import Origin
from pca_core.runtime.rows import Block, HeldRows
from pca_core.runtime.supervision import checkpoint
from pca_core.runtime.threads import in_parallel

Result = TypeVar("Result")

# Both products of a step run on a block while it is still in cache.
_BLOCK_BYTES = 2**20
_SHORTEST_BLOCK = 32


class Products:
    """Vectors are rows, going in and coming out."""

    def __init__(self, centred: Centred, single_precision: bool = False) -> None:
        rows, shape = centred.rows, centred.rows.shape
        self._rows = rows
        self._dtype: Any = np.float32 if single_precision else np.float64
        self._form = centred.unshifted() if centred.mean_is_harmless else centred.standardiser
        self._height = max(_SHORTEST_BLOCK, _BLOCK_BYTES // (shape.n_columns * self._dtype().itemsize))
        if shape.density is not None:
            self._height = shape.n_rows if not shape.streamed else shape.block_height
        # Cutting, shifting and converting the blocks of a table in memory is done once, not at each step.
        self._parts: list[list[Block]] | None = None
        if single_precision or (shape.density is not None and not shape.streamed):
            self._parts = rows.reduce(lambda blocks: [self._prepare(blocks, centred)], operator.add, self._height)
            offset = self._form.offset
            if shape.density is None:
                self._form = Standardiser(Origin(None, None), np.zeros_like(offset), np.ones_like(offset))
            else:
                self._form = Standardiser(Origin(None, None), offset, self._form.factor)
        elif not shape.streamed and not isinstance(rows, HeldRows) and shape.n_columns > shape.n_rows:
            self._rows = HeldRows([rows.whole()])

    def _prepare(self, blocks: Iterable[Block], centred: Centred) -> list[Block]:
        if centred.rows.shape.density is not None:
            return [Block(self._form.origin.apply(b.values), b.positions, b.weights) for b in blocks]
        return [Block(self._narrowed(block.values), block.positions, block.weights) for block in blocks]

    def _narrowed(self, values: Array) -> Array:
        form = self._form
        narrow = np.empty(values.shape, np.float32)
        if form.origin.shift is None and form.origin.unit is None and _fits_single(form.factor):
            np.subtract(values, form.offset.astype(values.dtype), out=narrow, casting="same_kind")
            narrow *= form.factor.astype(np.float32)
        else:
            narrow[:] = (form.origin.apply(values) - form.offset) * form.factor
        return narrow

    def _reduce(self, work: Callable[[Iterable[Block]], Result]) -> Result:
        if self._parts is None:
            return self._rows.reduce(work, operator.add, self._height)
        checkpoint()
        return functools.reduce(operator.add, in_parallel(work, self._parts))

    def gram_times(self, vectors: Array) -> Array:
        """ZᵀZ v, reading each block once."""
        origin, dtype = self._form.origin, self._dtype
        directions, centre = self._directions(vectors)

        def work(blocks: Iterable[Block]) -> Array:
            total = np.zeros((len(directions) + 1, len(centre)), dtype)
            for block in blocks:
                values = block.values if dtype is np.float32 else origin.apply(block.values)
                scores = values @ directions
                scores -= centre
                if block.weights is not None:
                    scores *= block.weights[:, None]
                total[:-1] += values.T @ scores
                total[-1] += scores.sum(axis=0)
            return total

        return self._centre_totals(self._reduce(work))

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
            total = np.zeros((len(vectors), len(self._form.factor) + 1), self._dtype)
            for block in blocks:
                start = np.searchsorted(positions, block.positions[0])
                share = scores[start : start + len(block)]
                if block.weights is not None:
                    share = share * np.sqrt(block.weights).astype(self._dtype)[:, None]
                values = self._values(block)
                total[:, :-1] += (values.T @ share).T if is_sparse(values) else share.T @ values
                total[:, -1] += share.sum(axis=0)
            return total

        return self._centre_totals(self._reduce(work).T)

    @functools.cached_property
    def _positions(self) -> Array:
        return np.concatenate(self._reduce(lambda blocks: [block.row_positions() for block in blocks]))

    def _values(self, block: Block) -> Any:
        return block.values if self._dtype is np.float32 else self._form.origin.apply(block.values)

    def _directions(self, vectors: Array) -> tuple[Array, Array]:
        scaled = vectors * self._form.factor
        return np.ascontiguousarray(scaled.T, self._dtype), (scaled @ self._form.offset).astype(self._dtype)

    def _centre_totals(self, totals: Array) -> Array:
        """From yᵀt, with Σt as its last row, to Zᵀt."""
        return np.asarray((totals[:-1].T - totals[-1][:, None] * self._form.offset) * self._form.factor)


def _fits_single(factor: Array) -> bool:
    return bool(((factor > 1e-25) & (factor < 1e25)).all())
