"""The accuracy that every route promises, and where rounding begins. Nothing here is absolute."""

import math
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import EPSILON, Array

SINGLE_EPSILON = float(np.finfo(np.float32).eps)
# Wide enough that no route's error can change which entry decides an axis's sign.
_SIGN_TIE = 1e-6


@dataclass(frozen=True)
class Accuracy:
    eigenvalue: float
    # An axis is within this, divided by its relative gap.
    axis: float


def promised_accuracy(single_precision: bool) -> Accuracy:
    return Accuracy(1e-6, 1e-4) if single_precision else Accuracy(1e-9, 1e-6)


def cell_rounding(size: Array, single_precision: bool) -> Array:
    return np.asarray((SINGLE_EPSILON if single_precision else EPSILON) * np.abs(size))


def product_rounding(length: int) -> float:
    """Relative error of a blocked inner product: errors are summed in a tree and partly cancel."""
    return EPSILON * (4 + math.log2(length))


def rank_threshold(first_eigenvalue: float, long_side: int) -> float:
    """An eigenvalue at or below this is one that an SVD cannot tell from zero."""
    return first_eigenvalue * (EPSILON * (8 + 4 * math.sqrt(long_side))) ** 2


def axis_signs(axes: Array) -> Array:
    """+1 or −1 for each axis, making its largest entry positive; among tied entries, the first."""
    bar = np.maximum(axes.max(axis=1), -axes.min(axis=1))[:, None] * (1 - _SIGN_TIE)
    deciding = ((axes >= bar) | (axes <= -bar)).argmax(axis=1)
    return np.where(axes[np.arange(len(axes)), deciding] < 0, -1.0, 1.0)
