"""The centred, scaled and weighted table Z, which is never formed whole."""

import math
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, dense, ratio
from pca_core.errors import PcaError
from pca_core.lazy import lazy
from pca_core.runtime.rows import Block, Rows
from pca_core.solvers.moments import Moments, Origin
from pca_core.tolerances import cell_rounding

# Its square, summed over any table, stays within 64-bit floats.
_LARGEST_SD = 1e145
# Subtracting a mean of this many standard deviations costs two digits of sixteen.
_HARMLESS_MEAN = 100


@dataclass(frozen=True)
class Standardiser:
    """Z = √w · (y − offset) · factor, in units where ZᵀZ is near 1. Constant columns have factor 0."""

    origin: Origin
    offset: Array
    factor: Array

    def apply(self, block: Block) -> Array:
        shifted = self.origin.apply(given := dense(block.values))
        values: Array = np.subtract(shifted, self.offset, out=None if shifted is given else shifted)
        values *= self.factor
        if block.weights is not None:
            values *= np.sqrt(block.weights)[:, None]
        return values

    def for_columns(self, columns: slice) -> "Standardiser":
        unit, shift = (None if part is None else part[columns] for part in (self.origin.unit, self.origin.shift))
        return Standardiser(Origin(unit, shift), self.offset[columns], self.factor[columns])


class Centred:
    def __init__(
        self,
        rows: Rows,
        moments: Moments,
        sd_power: float,
        ddof: int,
        single_precision: bool,
        share_factors: Array | None = None,
    ) -> None:
        self.rows, self.moments = rows, moments
        n_rows, origin, offset, spread = rows.shape.n_rows, moments.origin, moments.offset, moments.spread
        unit = 1.0 if origin.unit is None else origin.unit
        centre = offset if origin.shift is None else origin.shift + offset
        self.single_precision = single_precision
        self.constant: Array = spread <= (1 if single_precision else 4) * cell_rounding(centre, single_precision)
        if self.constant.all():
            raise PcaError(
                "no_variance",
                "Every column is constant up to rounding, so there is no variance to explain. Give rows that differ.",
            )
        spread = np.where(self.constant, 0, spread)
        with np.errstate(over="ignore"):
            self.mean: Array = centre * unit
            self.sd: Array = spread * math.sqrt(n_rows / (n_rows - ddof)) * unit
        self.divisors = column_divisors(self.sd, sd_power)
        if share_factors is not None:
            are_shares = (share_factors > 0) & ~self.constant
            self.divisors[are_shares] = np.sqrt(share_factors * np.abs(self.mean))[are_shares]
        sizes = self.sd / self.divisors
        largest = float(sizes.max())
        if not 1 / _LARGEST_SD < largest < _LARGEST_SD:
            raise PcaError(
                "out_of_range",
                f"A standard deviation of {float(self.sd.max()):.3g} puts the variances beyond 64-bit floats. "
                "Use scale='standard', or change the units.",
            )
        relative = sizes / largest
        # An eigenvalue of ZᵀZ times this is a variance.
        self.variance_unit = largest**2
        self.trace = float(relative @ relative)
        factor = ratio(relative, spread) / math.sqrt(moments.weight)
        self.standardiser = Standardiser(origin, offset, factor)
        self._centre = centre

    @property
    def effective_rows(self) -> float:
        """Kish's effective sample size."""
        return self.moments.weight**2 / self.moments.squared_weight

    @property
    def largest_rank(self) -> int:
        return min(self.rows.shape.n_rows - 1, len(self.constant) - int(np.count_nonzero(self.constant)))

    @lazy
    def rounding(self) -> Array:
        """The norm that the rounding of its cells alone gives each column of Z."""
        size = np.hypot(self._centre, self.moments.spread) if self.single_precision else self._centre
        return cell_rounding(size * self.standardiser.factor * math.sqrt(self.moments.weight), self.single_precision)

    @lazy
    def simplest_standardiser(self) -> Standardiser:
        """Without the shift, where no mean is large enough for its rounding to matter."""
        harmless = (np.abs(self._centre) <= _HARMLESS_MEAN * self.moments.spread) | self.constant
        if self.moments.origin.unit is None and harmless.all():
            return Standardiser(Origin(None, None), self._centre, self.standardiser.factor)
        return self.standardiser


def column_divisors(sd: Array, sd_power: float) -> Array:
    if not sd_power:
        return np.ones(len(sd))
    if not np.isfinite(sd).all():
        raise PcaError("out_of_range", "A column's spread is beyond 64-bit floats. Change its units.")
    return np.where(sd > 0, sd**sd_power, 1.0)
