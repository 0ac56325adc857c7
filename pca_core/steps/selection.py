"""Steps that leave columns out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import Array, take_columns
from pca_core.runtime.rows import Block, Shape
from pca_core.steps.step import Step


@dataclass(frozen=True, eq=False)
class KeepColumns(Step):
    kept: Array

    def apply(self, block: Block, names: Sequence[str]) -> Block:
        return replace(block, values=take_columns(block.values, self.kept))

    def invert(self, values: Array, names: Sequence[str]) -> Array:
        whole = np.tile(self._stand_ins(), (len(values), 1))
        whole[:, self.kept] = values
        return whole

    @property
    def sources(self) -> Array:
        return self.kept

    def shape_after(self, shape: Shape) -> Shape:
        return replace(shape, n_columns=len(self.kept))

    def _stand_ins(self) -> Array:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class KeepFilledColumns(KeepColumns):
    """The others are too empty to read, and come back as missing."""

    width: int

    def _stand_ins(self) -> Array:
        return np.full(self.width, np.nan)


@dataclass(frozen=True, eq=False)
class KeepVaryingColumns(KeepColumns):
    """The others are constant, or not among the most variable, and come back as their means."""

    # Of every column that comes in.
    mean: Array
    sd: Array

    @property
    def share_of_variance(self) -> float:
        variances = np.square(self.sd / self.sd.max())
        return min(float(variances[self.kept].sum() / variances.sum()), 1)

    def _stand_ins(self) -> Array:
        return self.mean
