"""What every step can do and say."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np

from pca_core.arrays import Array, pick
from pca_core.errors import PcaError
from pca_core.lazy import lazy
from pca_core.phrases import byte_size
from pca_core.runtime.rows import Block, Rows, Shape
from pca_core.runtime.supervision import memory_limit

# Beyond this, making a sparse table dense is refused even where there is no budget.
_LARGEST_DENSIFIED_BYTES = 2**31


@dataclass(frozen=True, eq=False)
class Step:
    """Its fields are all that was fitted. `names` are always those of the columns that come in."""

    def apply(self, block: Block, names: Sequence[str]) -> Block:
        raise NotImplementedError

    def invert(self, values: Array, names: Sequence[str]) -> Array:
        return values

    @property
    def is_invertible(self) -> bool:
        return True

    @property
    def keeps_sparsity(self) -> bool:
        return True

    @property
    def removed_rank(self) -> int:
        return 0

    @property
    def needs_whole_rows(self) -> bool:
        """Whether a cell's result depends on the other cells of its row."""
        return False

    @property
    def applies_to_new_rows(self) -> bool:
        return True

    @property
    def sources(self) -> Array | None:
        """For each column that goes out, the one that it came from. None where they keep their places."""
        return None

    @property
    def left_out_rows(self) -> int:
        """Of the fitted table."""
        return 0

    def names_after(self, names: Sequence[str]) -> Sequence[str]:
        return names if self.sources is None else pick(names, self.sources)

    def share_factors(self, before: Array) -> Array:
        """A column that holds shares is divided by √(factor × its mean). Any other has the factor 0."""
        return before if self.sources is None else np.asarray(before[self.sources])

    def shape_after(self, shape: Shape) -> Shape:
        return replace(shape, density=shape.density if self.keeps_sparsity else None, single_precision=False)

    def over(self, rows: Rows, names: Sequence[str]) -> Rows:
        """The same rows come back for an equal step, so that what was summarised of them is not lost."""
        if not self.keeps_sparsity:
            refuse_densifying(rows.shape)
        return rows.remember(self._key, partial(self._map, rows, names))

    def _map(self, rows: Rows, names: Sequence[str]) -> Rows:
        return rows.map(partial(self.apply, names=names), self.shape_after(rows.shape))

    @lazy
    def _key(self) -> tuple[object, ...]:
        values = (getattr(self, field.name) for field in fields(self))
        return type(self), *(hash(value.tobytes()) if isinstance(value, np.ndarray) else value for value in values)


def may_be_dense(shape: Shape) -> bool:
    size = 8 * shape.n_rows * shape.n_columns
    return shape.density is None or size <= min(_LARGEST_DENSIFIED_BYTES, memory_limit() / 2)


def refuse_densifying(shape: Shape) -> None:
    if not may_be_dense(shape):
        raise PcaError(
            "too_large",
            f"Preprocessing or imputing this sparse table would make {byte_size(8 * shape.n_rows * shape.n_columns)} "
            "of dense numbers. missing='drop' keeps it sparse, as do preprocess 'log_counts', 'log1p', "
            "'hellinger' and 'l2'.",
        )
