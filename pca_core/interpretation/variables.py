"""What each axis opposes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, largest, ratio
from pca_core.interpretation.bands import Band, Ordering
from pca_core.model import Model
from pca_core.phrases import listing

# An entry below this share of the axis's largest is not worth naming.
_WORTH_NAMING = 0.2


@dataclass(frozen=True)
class Poles:
    positive: list[Band]
    negative: list[Band]
    # The share of the axis's squared length that the named columns hold.
    coverage: float
    one_signed: bool
    even: bool

    def sentence(self, subject: str) -> str:
        high, low = (listing([pole.name for pole in end], 4) for end in (self.positive, self.negative))
        if self.one_signed:
            how = " about equally" if self.even else f", most of all {high}"
            return f"{subject} is an overall level: all columns rise with it{how}."
        claim = f"opposes {high} (positive end) to {low} (negative end)" if low else f"rises with {high}"
        spread = ", but is spread over many more columns" if self.coverage < 0.3 else ""
        return f"{subject} {claim}{spread}."


def poles(axis: Array, names: Sequence[str], ordering: Ordering | None, most: int) -> Poles:
    floor = _WORTH_NAMING * np.abs(axis).max()
    ends = []
    for strength in axis, -axis:
        found = (
            ordering.bands(strength, min(most, 3))
            if ordering
            else [Band(names[column], int(column)) for column in largest(strength, most)]
        )
        ends.append([pole for pole in found if strength[pole.peak] >= floor])
    coverage = 1.0 if ordering else float(sum(axis[pole.peak] ** 2 for end in ends for pole in end) / (axis @ axis))
    one_signed = len(axis) > 2 and axis.min() >= 0 and float(np.median(axis)) >= floor
    return Poles(ends[0], ends[1], coverage, bool(one_signed), bool(axis.min() > 0.85 * axis.max()))


def variable_figures(model: Model, components: Array, columns: Array) -> dict[str, Array]:
    """Each is columns × components. Both are numbered from 0, the columns among the fitted ones."""
    weights = model.axes[np.ix_(components, columns)].T
    loadings = weights * np.sqrt(model.explained_variance[components])
    sd = (model.sd[model.fitted] / model.divisors)[columns]
    correlations = np.clip(ratio(loadings, sd[:, None]), -1, 1)
    return {
        "weight": weights,
        "loading": loadings,
        "correlation": correlations,
        "cos2": correlations**2,
        "contribution": weights**2,
    }


def telling_order(axes: Array, ordering: Ordering | None) -> Array:
    """All columns: each axis's strongest in turn, and of ordered columns the peak of each band first."""
    order = np.argsort(-np.abs(axes), axis=1, kind="stable").T.ravel()
    if ordering:
        peaks = [band.peak for axis in axes for end in (axis, -axis) for band in ordering.bands(end, 2)]
        order = np.concatenate([np.array(peaks, np.intp), order])
    return np.asarray(order[np.sort(np.unique(order, return_index=True)[1])])
