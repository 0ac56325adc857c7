"""Which links between axes and unfitted columns survive the number of pairs that were tried."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array
from pca_core.interpretation.supplementary import Association, pillai_p_value

# The chance of claiming a link or a difference where there is none. All that is tried shares it evenly (Bonferroni).
LEVEL = 0.05
# The joint test is a second chance at a claim, so it gets a smaller one.
JOINT_LEVEL = 0.01
# It takes the scores to correlate as they do over all the rows, so the column needs values in this share of them.
_JOINT_ROWS = 0.8


@dataclass(frozen=True)
class Link:
    column: str
    # Its place among the axes that were tried.
    axis: int
    # r² or η².
    share: float
    # The same, less what so many levels would explain by chance.
    strength: float


def find_links(associations: Mapping[str, Association], axes: Array) -> list[Link]:
    """Strongest first. Each is an F test, whose null distribution of the share is a beta."""
    from scipy.special import betaincc

    links, tried = [], len(associations) * len(axes)
    for column, found in associations.items():
        residual_freedom = found.effective_rows - 1 - found.freedom
        if found.freedom < 1 or residual_freedom < 1:
            continue
        shares = found.shares[axes]
        dispersion = np.broadcast_to(found.dispersion, found.shares.shape)[axes]
        p_values = betaincc(found.freedom / dispersion / 2, residual_freedom / dispersion / 2, shares)
        strengths = 1 - (1 - shares) * (found.effective_rows - 1) / residual_freedom
        for axis in np.flatnonzero(p_values * tried < LEVEL).tolist():
            links.append(Link(column, axis, float(shares[axis]), float(strengths[axis])))
    return sorted(links, key=lambda link: -link.strength)


def joint_p_value(found: Association, trace: float, axes: Array, effective_rows: float) -> float:
    """Of a number over all the axes at once, for a link that is spread too thinly to show on one."""
    is_known = found.effective_rows >= _JOINT_ROWS * effective_rows
    p_value = pillai_p_value(trace, found, axes) if is_known else None
    return 1 if p_value is None else p_value
