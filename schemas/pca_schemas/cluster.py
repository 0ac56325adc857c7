"""pca_cluster."""

from pydantic import Field

from pca_schemas.base import Answer, Arguments, Count, Fraction, ModelId, Overwrite, Result, Statistic


class ClusterArguments(Arguments):
    model_id: ModelId
    n_clusters: Count | None = Field(None, ge=2, le=100, description="Default: chosen from the data.")
    n_components: Count | None = Field(None, description="The leading ones to use. Default: all of the model's.")
    components: list[Count] | None = Field(
        None, min_length=1, description="Instead: these, such as [2, 3] to leave out a PC1 that is only size."
    )
    keep_columns: list[str] = Field([], description="Source columns to copy into the output.")
    output_path: str | None = Field(None, description="Save each row's cluster: .csv, .parquet or .xlsx.")
    overwrite: Overwrite = False


class Mark(Result):
    column: str
    level: str | None = None
    mean: Statistic = Field(description="In the original units. For a level, the share of the rows that have it.")
    overall: Statistic = Field(description="The same in all the rows.")
    of_row_total: bool | None = Field(
        None, description="Both are shares of a row's total: in a ca, and after clr, hellinger or log_counts."
    )
    supplementary: bool | None = Field(None, description="The column was not fitted.")


class Cluster(Result):
    cluster: int
    size: int
    centre: list[Statistic] = Field(description="On `components`.")
    marks: list[Mark] = Field(description="What sets it apart most.")
    typical_rows: list[str] = Field(description="Nearest to its centre first. All its rows, if they are few.")
    supplementary_rows: list[str] | None = Field(None, description="Those of exclude_rows that are nearest to it.")


class ClusterResult(Answer):
    n_clusters: int
    distinct: bool = Field(description="False where the clusters are only cuts through one cloud.")
    components: list[int]
    between_ratio: Fraction = Field(description="The share of those components' variance between the clusters.")
    clusters: list[Cluster]
    output_path: str | None = None
