"""pca_fit."""

from typing import Literal, Self

from pydantic import Field, model_validator

from pca_schemas.base import Count, Fraction, Number, Offset, Result, Statistic, Verdict, in_reference
from pca_schemas.table import InputReport, ShapedTableArguments
from pca_schemas.variance import VarianceAnswer, check_running_totals


class FitArguments(ShapedTableArguments):
    method: Literal["pca", "mca", "famd", "ca"] = in_reference(
        "Default pca. mca: categories. famd: numbers and categories. ca: a table of counts.", "pca"
    )
    n_components: Count | None = Field(None, description="Default 5.")
    variance_target: Number | None = Field(None, gt=0, le=1, description="Instead: the fraction to keep, e.g. 0.95.")
    scale: Literal["none", "standard", "pareto"] = Field(
        "none",
        description="Default none (covariance); standard is correlation.",
    )
    ddof: Offset = Field(1, le=1, description="The divisor is n - ddof. Default 1; 0 matches FactoMineR.")
    weight_column: str | None = Field(None, description="Sampling weights.")
    missing: Literal["auto", "drop", "impute", "error"] = Field(
        "auto",
        description="Default auto: leaves out columns and rows over half empty; drops incomplete rows if at most "
        "10%, else imputes (a missing category becomes a level).",
    )
    preprocess: Literal[
        "none", "log", "log1p", "log_counts", "hellinger", "clr", "snv", "l2", "derivative", "difference", "log_return"
    ] = in_reference("Default none. A transform of the values; see transforms.md.", "none")
    log_columns: tuple[str, ...] = Field((), description="Skewed columns to log.")
    positive: tuple[str, ...] = Field(
        (),
        description="Columns to rise with PC1, PC2, ..., as for an index; if rotated, with their factor.",
    )
    top_variable: Count | None = Field(None, description="Fit only this many columns of most variance.")
    sample_size: Count | None = Field(None, description="Rows behind a covariance matrix.")
    solver: Literal["auto", "svd", "iterative"] = Field("auto", description="Default auto, which is exact.")
    max_iterations: Count | None = in_reference("For the iterative solver and imputation.")
    name: str | None = Field(None, max_length=200, description="A label to find the model by.")


class Weighted(Result):
    name: str
    weight: Statistic


class TopVariables(Result):
    component: int
    positive: list[Weighted]
    negative: list[Weighted]


class SolverReport(Result):
    name: str
    converged: bool
    iterations: int
    relative_error: Statistic


class FitResult(VarianceAnswer):
    verdict: Verdict
    n_rows: int = Field(description="As fitted. For a covariance matrix, its sample_size or 0.")
    n_columns: int
    n_components: int
    method: str | None = Field(None, description="Absent for pca.")
    scale: str
    ddof: int
    cumulative_variance_ratio: list[Fraction] = Field(description="Running sum of the fractions of the total variance.")
    unexplained_variance_ratio: Fraction = Field(
        description="The fraction of the total variance beyond the kept components."
    )
    adjusted_ratio: list[Fraction] | None = Field(
        None, description="For mca: Greenacre's shares of the inertia between the categories."
    )
    top_variable_share: Fraction | None = Field(
        None, description="The share of all columns' variance that top_variable kept."
    )
    top_variables: list[TopVariables]
    columns: list[str] | None = None
    components: list[list[Statistic]] | None = Field(None, description="Unit axes, k x p.")
    row_names: list[str] | None = None
    scores: list[list[Statistic]] | None = Field(None, description="n x k.")
    solver: SolverReport
    input: InputReport

    @model_validator(mode="after")
    def _totals_add_up(self) -> Self:
        fractions = self.explained_variance_ratio
        complete = len(fractions) == self.n_components
        check_running_totals(fractions, self.cumulative_variance_ratio, self.unexplained_variance_ratio, complete)
        return self
