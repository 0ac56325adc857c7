"""The columns that are decomposed: Z = (what the chain gives − centre) / divisor."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array
from pca_core.lazy import lazy


@dataclass(frozen=True, eq=False)
class CodedColumns:
    names: Sequence[str]
    # The place of the given column that each came from.
    source: Array
    centre: Array
    # A column's weight is 1 / divisor².
    divisor: Array
    # Before dividing. Zero for a constant column.
    sd: Array
    # The divisors are this power of the standard deviations, so another sample would give others.
    sd_power: float
    # Where this is not 0 the column holds shares, as of a level, and its divisor is √(this × its centre) instead.
    share_factor: Array

    def __len__(self) -> int:
        return len(self.source)

    @lazy
    def varying(self) -> Array:
        return np.asarray(self.sd > 0)

    @property
    def n_varying(self) -> int:
        return int(np.count_nonzero(self.varying))

    @lazy
    def has_shares(self) -> bool:
        return bool(self.share_factor.any())

    @lazy
    def is_weighted(self) -> bool:
        return bool((self.divisor != 1).any())

    @lazy
    def spread(self) -> Array:
        """The standard deviation of each column of Z."""
        return np.asarray(self.sd / self.divisor)
