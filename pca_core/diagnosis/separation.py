"""The gaps between neighbouring eigenvalues, and the components that can be read only together."""

import math
from dataclasses import dataclass

from pca_core.checks.gaps import tied_groups
from pca_core.diagnosis.evidence import Evidence


@dataclass(frozen=True)
class Gap:
    """Between `component` and the next."""

    component: int
    gap: float
    relative_gap: float
    # None without a sample size.
    angle: float | None
    tied: bool


def gaps(evidence: Evidence, count: int) -> list[Gap]:
    """The Davis–Kahan angle is asin(e / gap), with e = √(λⱼλⱼ₊₁/n) the sampling error that mixes the pair."""
    model, values = evidence.with_components(count), evidence.spectrum
    values = values if len(values) > count else model.spectrum
    found = []
    for component in range(1, min(count, len(values) - 1) + 1):
        upper, lower = float(values[component - 1]), float(values[component])
        relative, angle = 1 - lower / upper, None
        if model.effective_rows:
            error = math.sqrt(lower / upper / model.effective_rows)
            angle = math.degrees(math.asin(error / relative)) if error < relative else 90.0
        found.append(Gap(component, upper - lower, relative, angle, component in model.ties))
    return found


def groups(evidence: Evidence, recommended: int) -> list[list[int]]:
    """They stop at the recommended count: a retained component is real, however near the noise it is."""
    return tied_groups([tie for tie in evidence.with_components(recommended).ties if tie < recommended])
