"""Z or Zᵀ, whichever is tall, as the matrix A that all routes work on. AᵀA is its Gram matrix."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from pca_core.arrays import EPSILON, Array, Matrix, column_factors, dense, is_sparse, with_values
from pca_core.lazy import lazy
from pca_core.runtime.rows import CACHE_CELLS, Block
from pca_core.runtime.supervision import checkpoint, claim
from pca_core.runtime.threads import CORES, even_ranges, in_parallel
from pca_core.solvers.centred import Centred
from pca_core.solvers.moments import accumulate, product_bytes
from pca_core.solvers.products import Products

Result = TypeVar("Result")

_LONG_AXES_CELLS = 2_000_000
# What rounding alone leaves of a unit vector outside a span that holds it.
_IN_THE_SPAN = 16 * EPSILON


class ShortSide:
    def __init__(self, centred: Centred) -> None:
        shape = centred.rows.shape
        self.centred = centred
        self.wide = shape.n_columns > shape.n_rows and not shape.streamed
        self.size = shape.n_rows if self.wide else shape.n_columns
        self.length = max(shape.n_rows, shape.n_columns)
        # Of a wide table: the vectors of the last exact step, and Zᵀ times them.
        self._last_step: tuple[Array, Array] | None = None

    @lazy
    def products(self) -> Products:
        return Products(self.centred)

    def reduce(self, work: Callable[[Iterable[Array]], Result], merge: Callable[[Result, Result], Result]) -> Result:
        """Run `work` over dense float64 row blocks of A, and merge the results."""
        height = max(CACHE_CELLS // self.size, 512, min(2 * self.size, 2048))
        if not self.wide:
            apply = self.centred.standardiser.apply
            return self.centred.rows.reduce(lambda blocks: work(map(apply, blocks)), merge, height)
        table, form = self.centred.rows.whole(), self.centred.simplest_standardiser
        values = table.values.tocsc() if is_sparse(table.values) else table.values

        def slabs(span: range) -> Iterator[Array]:
            for start in range(span.start, span.stop, height):
                checkpoint()
                columns = slice(start, min(start + height, span.stop))
                slab = Block(dense(values[:, columns]), table.positions, table.weights)
                yield form.for_columns(columns).apply(slab).T

        spans = even_ranges(self.length, CORES if self.length * self.size > 2 * CACHE_CELLS else 1)
        return functools.reduce(merge, in_parallel(lambda span: work(slabs(span)), spans))

    def gram_in(self, basis: Array | None, dtype: type[np.floating[Any]] = np.float64) -> Array:
        """(A·basisᵀ)ᵀ(A·basisᵀ), from the table itself. No basis gives AᵀA."""
        side = self.size if basis is None else len(basis)
        claim(product_bytes(side), f"A Gram matrix of side {side:,}")

        def work(blocks: Iterable[Array]) -> Array:
            total = np.zeros((side, side))
            for block in blocks:
                turned = (block if basis is None else block @ basis.T).astype(dtype, copy=False)
                total += turned.T @ turned
            return total

        return self.reduce(work, operator.add)

    def gram(self) -> tuple[Array, Array]:
        """AᵀA, and the norms of the columns that were really multiplied, which set its rounding error."""
        if self.wide:
            gram = self.gram_in(None)
            return gram, np.sqrt(gram.diagonal())
        return self.column_gram(), self._multiplied_norms()

    def rough_gram(self) -> tuple[Array, Array] | None:
        """The same from float32 products. None where the columns' range has ruled those out."""
        if self.wide:
            gram = self.gram_in(None, np.float32)
            return gram, np.sqrt(gram.diagonal())
        products = self.centred.moments.rough_products
        return None if products is None else (self._centred_products(products), self._multiplied_norms())

    def _multiplied_norms(self) -> Array:
        return np.asarray(np.sqrt(self.centred.moments.squares) * self.centred.standardiser.factor)

    def column_gram(self) -> Array:
        """ZᵀZ, whichever side is shorter."""
        moments = self.centred.moments
        products = moments.products
        if products is None:
            products = accumulate(self.centred.rows, moments.origin, with_products=True).products
            assert products is not None
        return self._centred_products(products)

    def _centred_products(self, products: Array) -> Array:
        """From yᵀy to ZᵀZ."""
        moments, factor = self.centred.moments, self.centred.standardiser.factor
        gram = products - moments.sums[:, None] * moments.offset
        gram *= factor
        gram *= factor[:, None]
        return np.asarray(gram)

    def gram_times(self, vectors: Array, products: Products) -> Array:
        if self.wide and self.centred.rows.shape.density is not None:
            return self._sparse_row_gram_times(vectors)
        if not self.wide:
            return products.gram_times(vectors)
        long_vectors = products.transposed_times(vectors)
        if products is self.products:
            self._last_step = vectors, long_vectors
        return products.times(long_vectors)

    def _sparse_row_gram_times(self, vectors: Array) -> Array:
        """ZZᵀu. Centring acts on the short vectors here, since the long ones would outweigh the table."""
        slabs, weights = self._sparse_slabs
        shares, roots = weights / weights.sum(), np.sqrt(weights)[:, None]
        scores = np.multiply(vectors.T, roots, order="C")
        scores -= shares[:, None] * scores.sum(axis=0)
        image = np.sum(in_parallel(lambda slab: slab @ (slab.T @ scores), slabs), axis=0)
        return np.asarray(((image - shares @ image) * roots).T)

    @lazy
    def _sparse_slabs(self) -> tuple[list[Matrix], Array]:
        table, form = self.centred.rows.whole(), self.centred.simplest_standardiser
        shifted = form.origin.apply(table.values)
        scaled = with_values(shifted, shifted.data * column_factors(shifted, form.factor)).tocsc()
        edges = np.searchsorted(scaled.indptr, np.linspace(0, scaled.nnz, CORES + 1))
        return [scaled[:, start:stop] for start, stop in itertools.pairwise(edges)], table.row_weights()

    def _transposed_times(self, vectors: Array) -> Array:
        if self._last_step:
            # A step that only confirmed its vectors has done this product already.
            stepped, long_vectors = self._last_step
            coordinates = vectors @ stepped.T
            if np.abs(coordinates @ stepped - vectors).max() <= _IN_THE_SPAN:
                return np.asarray(coordinates @ long_vectors)
        if self.centred.rows.shape.density is not None or len(vectors) * self.length < _LONG_AXES_CELLS:
            return self.products.transposed_times(vectors)
        # By rows, each thread would hold its own total, as large as the result.
        return np.hstack(self.reduce(lambda slabs: [vectors @ slab.T for slab in slabs], operator.add))

    def axes(self, vectors: Array) -> Array:
        """Unit axes over the columns, from eigenvectors of AᵀA."""
        if not self.wide:
            return vectors
        # The transition formula v = Zᵀu/σ magnifies what u holds of earlier vectors. Taking each
        # axis's share of the earlier ones out again is a Cholesky QR; twice reaches rounding.
        axes = self._transposed_times(vectors)
        for _ in range(2):
            overlaps = axes @ axes.T
            norms = np.sqrt(overlaps.diagonal())
            overlaps = overlaps / norms / norms[:, None]
            axes = (np.linalg.inv(np.linalg.cholesky(overlaps)) / norms) @ axes
            if np.abs(overlaps - np.eye(len(axes))).max() < 0.01:
                break
        return axes
