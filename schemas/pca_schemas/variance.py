"""The promise that every fraction is of the total variance, and the validator that enforces it."""

import math
from typing import Self

from pydantic import Field, model_validator

from pca_schemas.base import Answer, Fraction, Variance

_ROUNDING = 1e-9


class VarianceAnswer(Answer):
    explained_variance: list[Variance] = Field(description="Eigenvalues.")
    total_variance: Variance = Field(gt=0, description="The trace: the summed variance of all fitted columns.")
    explained_variance_ratio: list[Fraction] = Field(
        description="Each component's fraction of the total variance, never of the kept part."
    )

    @model_validator(mode="after")
    def _fractions_are_of_the_total(self) -> Self:
        for variance, fraction in zip(self.explained_variance, self.explained_variance_ratio, strict=True):
            if not math.isclose(fraction, variance / self.total_variance, rel_tol=_ROUNDING, abs_tol=1e-300):
                raise ValueError("explained_variance_ratio must be explained_variance over total_variance")
        if math.fsum(self.explained_variance_ratio) > 1 + _ROUNDING:
            raise ValueError("fractions of the total variance cannot sum to more than 1")
        return self


def check_running_totals(fractions: list[float], cumulative: list[float], unexplained: float, complete: bool) -> None:
    running = 0.0
    for fraction, total in zip(fractions, cumulative, strict=True):
        running += fraction
        if abs(total - running) > _ROUNDING:
            raise ValueError("cumulative_variance_ratio must be the running sum of explained_variance_ratio")
    excess = running + unexplained - 1
    if excess > _ROUNDING or (complete and excess < -_ROUNDING):
        raise ValueError("explained and unexplained fractions must sum to 1")
