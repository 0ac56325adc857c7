"""The gaps between neighbouring eigenvalues."""

import math
from dataclasses import dataclass

from pca_core.inference.evidence import Evidence
from pca_core.inference.gaps import gaps_of
from pca_core.inference.verdict import Verdict, standing_ties


@dataclass(frozen=True)
class Gap:
    """Between `component` and the next."""

    component: int
    gap: float
    relative_gap: float
    # None without a sample size.
    angle: float | None
    tied: bool


def gaps(evidence: Evidence, verdict: Verdict, count: int) -> list[Gap]:
    """The Davis–Kahan angle is asin(e / gap), with e = √(λⱼλⱼ₊₁/n) the sampling error that mixes the pair."""
    model, values = evidence.model, evidence.eigenvalues(count)
    # The stored test covers the kept components. Beyond them it is run for normal rows.
    later = gaps_of(model, values[: count + 1]).ties
    ties = standing_ties([*model.ties, *(tie for tie in later if tie > model.n_components)], verdict)
    found = []
    for component in range(1, min(count, len(values) - 1) + 1):
        upper, lower = float(values[component - 1]), float(values[component])
        relative, angle = 1 - lower / upper, None
        if model.independent_rows:
            mixing = (upper + lower) / upper**2 if model.counts else lower / upper
            error = math.sqrt(mixing / model.independent_rows)
            angle = math.degrees(math.asin(error / relative)) if error < relative else 90.0
        found.append(Gap(component, upper - lower, relative, angle, component in ties))
    return found
