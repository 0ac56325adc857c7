"""pca_transform."""

from typing import ClassVar, Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from pca_schemas.base import Count, ModelId, Number, Offset, Overwrite, Result, RotationChoice, Statistic
from pca_schemas.table import InputReport, TableArguments
from pca_schemas.variance import VarianceAnswer


class TransformArguments(TableArguments):
    table_is_optional: ClassVar[bool] = True

    model_id: ModelId
    n_components: Count | None = Field(None, description="Default: all of the model's.")
    mode: Literal["scores", "whiten", "reconstruct", "inverse"] = Field(
        "scores",
        description="Default scores. whiten: unit-variance scores. reconstruct: rows in, denoised rows out. "
        "inverse: scores in, rows out.",
    )
    rotation: RotationChoice = "none"
    centered: bool = Field(
        False,
        description="Only for a model made from a covariance matrix: the rows are already centred (and standardised).",
    )
    confidence: Number = Field(0.95, ge=0.5, le=0.999999, description="Of the limits. Default 0.95; 0.99 for alarms.")
    keep_columns: list[str] = Field([], description="Source columns to copy beside the scores; * is a wildcard.")
    quantiles: Count | None = Field(
        None, ge=2, le=100, description="Adds PC1_quantile, from 1, cut as the fitted rows are: 5 for quintiles."
    )
    offset: Offset = Field(0, description="Rows to skip in the reply. Default 0.")
    limit: Offset | None = Field(None, description="Rows in the reply. Default: all of up to 200, else a few.")
    output_path: str | None = Field(
        None, description="Save every row at full precision: .csv, .parquet, .xlsx or .npy."
    )
    overwrite: Overwrite = False

    @property
    def gives_rows(self) -> bool:
        return self.mode in ("reconstruct", "inverse")

    @property
    def prefix(self) -> str:
        return "PC" if self.rotation == "none" else "RC"

    @model_validator(mode="after")
    def _quantiles_go_with_scores(self) -> Self:
        if self.quantiles and self.gives_rows:
            raise ValueError(f"quantiles go with scores, and mode='{self.mode}' gives rows. Leave one out")
        if self.rotation != "none" and (self.gives_rows or self.quantiles):
            raise ValueError("rotation gives rotated scores, not rows or quantiles of PC1. Leave one out")
        return self


class Outlier(Result):
    name: str
    t2: Statistic
    q: Statistic
    columns: list[str] = Field(description="The columns, or bands of ordered columns, most responsible.")


class Shift(Result):
    component: int
    mean: Statistic = Field(description="In the fitted rows' standard deviations.")
    variance_ratio: Statistic | None = Field(description="Over the fitted variance. Null for one row.")


class Alarm(Result):
    row: int = Field(description="From 1.")
    name: str
    columns: list[str]


class TransformResult(VarianceAnswer):
    first_alarm: Alarm | None = Field(None, description="Where new rows first stay beyond a limit.")
    mode: str
    n_rows: int
    n_components: int
    offset: int
    row_names: list[str]
    scores: list[list[Statistic | None]] | None = Field(None, description="Null for a row with no values.")
    PC1_quantile: list[int | None] | None = None
    cut_points: list[Statistic] | None = Field(None, description="Of PC1, between its quantile groups.")
    kept_columns: list[str] | None = None
    kept_cells: list[list[str | None]] | None = Field(None, description="Of keep_columns, where nothing is saved.")
    columns: list[str] | None = None
    reconstructed: list[list[FiniteFloat | None]] | None = None
    t2: list[Statistic | None] | None = Field(None, description="Hotelling's distance within the components.")
    q: list[Statistic | None] | None = Field(None, description="Squared distance from the components.")
    t2_limit: Statistic | None = Field(None, description="For new rows or, with no table, for the fitted ones.")
    q_limit: Statistic | None = Field(None, description="Likewise.")
    shift: list[Shift] | None = None
    n_outliers: int | None = None
    expected_by_chance: Statistic | None = None
    outliers: list[Outlier] | None = Field(None, description="Worst first, over all rows. Only on the first page.")
    output_path: str | None = None
    input: InputReport | None = None
