"""pca_transform."""

from typing import ClassVar, Literal

from pydantic import Field, FiniteFloat

from pca_schemas.base import Count, ModelId, Offset, Overwrite, Result, Statistic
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
    centered: bool = Field(
        False,
        description="Only for a model made from a covariance matrix: the rows are already centred (and standardised).",
    )
    offset: Offset = Field(0, description="Rows to skip in the reply. Default 0.")
    limit: Offset | None = Field(None, description="Rows in the reply. Default 200, or a few with output_path.")
    output_path: str | None = Field(
        None, description="Save every row at full precision: .csv, .parquet, .xlsx or .npy."
    )
    overwrite: Overwrite = False


class Outlier(Result):
    name: str
    t2: Statistic
    q: Statistic
    columns: list[str] = Field(description="The columns, or bands of ordered columns, most responsible.")


class TransformResult(VarianceAnswer):
    mode: str
    n_rows: int
    n_components: int
    offset: int
    row_names: list[str]
    scores: list[list[Statistic | None]] | None = Field(None, description="Null for a row with no values.")
    columns: list[str] | None = None
    reconstructed: list[list[FiniteFloat | None]] | None = None
    t2: list[Statistic | None] | None = Field(None, description="Hotelling's distance within the components.")
    q: list[Statistic | None] | None = Field(None, description="Squared distance from the components.")
    t2_limit: Statistic | None = Field(None, description="95%, for new rows or, with no table, for the fitted ones.")
    q_limit: Statistic | None = Field(None, description="Likewise.")
    n_outliers: int | None = None
    expected_by_chance: Statistic | None = None
    outliers: list[Outlier] | None = Field(None, description="Worst first, over all rows.")
    output_path: str | None = None
    input: InputReport | None = None
