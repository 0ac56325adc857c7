"""pca_models and pca_delete."""

from pydantic import Field

from pca_schemas.base import Arguments, AxisVerdict, Count, Fraction, Notice, Offset, Result, Statistic, Variance


class ModelsArguments(Arguments):
    offset: Offset = Field(0, description="Models to skip. Default 0.")
    limit: Count = Field(20, description="Default 20.")


class StoredModel(Result):
    model_id: str
    name: str | None
    source: str
    n_rows: int
    n_columns: int
    n_components: int
    scale: str
    method: str = Field("pca", description="Absent for pca.")
    created: str


class ModelResource(StoredModel):
    """A stored model as an MCP resource. The axes are there up to 300 numbers."""

    options: dict[str, str | int | float | list[str]]
    explained_variance: list[Variance]
    total_variance: Variance
    explained_variance_ratio: list[Fraction]
    warnings: list[Notice]
    verdict: list[AxisVerdict] | None = None
    columns: list[str] | None = None
    components: list[list[Statistic]] | None = None


class ModelsResult(Result):
    models: list[StoredModel]
    total: int
    unreadable: dict[str, str] | None = Field(None, description="Models that cannot be opened, with the reason.")
    omitted: list[str]


class DeleteArguments(Arguments):
    model_ids: list[str] = Field(
        min_length=1, max_length=500, description="From pca_models. If one is unknown, none is deleted."
    )


class DeleteResult(Result):
    deleted: list[str]
