"""pca_diagnose."""

from typing import Literal, get_args

from pydantic import Field

from pca_schemas.base import Arguments, Count, Fraction, ModelId, Offset, Result, Statistic, Variance, Verdict
from pca_schemas.transform import Outlier
from pca_schemas.variance import VarianceAnswer

Check = Literal["numerics", "spectrum", "gaps", "retention", "stability", "outliers", "adequacy"]


class DiagnoseArguments(Arguments):
    model_id: ModelId
    checks: list[Check] = Field(list(get_args(Check)), min_length=1, description="Default: all.")
    seed: Offset = Field(0, description="For shuffling and resampling. Default 0.")
    offset: Offset = Field(0, description="Eigenvalues to skip in spectrum. Default 0.")
    limit: Count | None = Field(None, description="Eigenvalues and outlier rows to list. Default: the main ones.")


class Section(Result):
    note: str | None = Field(None, description="What was sampled, or why something was skipped.")


class Numerics(Section):
    rank: int | None
    condition_number: Statistic | None = Field(description="Largest over smallest non-zero singular value.")
    orthogonality_error: Statistic
    residuals: list[Statistic] = Field(description="|Cv - λv| / λ for each component.")
    reconstruction_error: Variance | None = Field(description="The sum of squares beyond the kept components.")


class Spectrum(Section):
    count: int
    offset: int
    eigenvalues: list[Variance]
    explained_variance_ratio: list[Fraction] = Field(description="Fractions of the total variance.")
    cumulative_variance_ratio: list[Fraction]


class Gap(Result):
    components: list[int]
    gap: Variance
    relative_gap: Statistic
    angle: Statistic | None = Field(
        None, description="Davis-Kahan: degrees by which one standard error mixes this pair alone."
    )
    tied: bool = Field(description="Neither the gap test nor the verdict can separate the pair.")


class Gaps(Section):
    gaps: list[Gap]
    groups: list[list[int]] = Field(description="The verdict's groups, to be read only together.")


class Retention(Section):
    recommended: int = Field(description="How many summarise the table. Advice on size, not on what can be read.")
    reason: str
    rules: dict[str, int]


class Spread(Result):
    angle_median: Statistic = Field(description="Degrees.")
    angle_95: Statistic
    ratio_interval: list[Statistic] = Field(description="95% interval for the fraction of the total variance.")


class ComponentSpread(Spread):
    component: int


class GroupSpread(Spread):
    components: list[int]


class Stability(Section):
    resamples: int
    components: list[ComponentSpread]
    groups: list[GroupSpread]


class Outliers(Section):
    t2_limit: Statistic | None = Field(description="95%, for fitted rows.")
    q_limit: Statistic | None
    n_flagged: int
    expected_by_chance: Statistic
    rows: list[Outlier]


class Kmo(Result):
    overall: Statistic
    columns: dict[str, Statistic] = Field(description="Lowest first.")


class Bartlett(Result):
    statistic: Statistic
    df: int
    p_value: Statistic


class Adequacy(Result):
    kmo: Kmo | None
    bartlett: Bartlett | None
    reason: str | None = Field(None, description="Why a figure is undefined.")


class DiagnoseResult(VarianceAnswer):
    verdict: Verdict
    numerics: Numerics | None = None
    spectrum: Spectrum | None = None
    gaps: Gaps | None = None
    retention: Retention | None = None
    stability: Stability | None = None
    outliers: Outliers | None = None
    adequacy: Adequacy | None = None
