"""pca_plot, whose result is an image and a text, not structured content."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from pca_schemas.base import Count, ModelId, Number, Overwrite, RotationChoice
from pca_schemas.table import TableArguments

PlotKind = Literal["overview", "scree", "scores", "circle", "biplot", "loadings", "outliers", "time", "control"]


class PlotArguments(TableArguments):
    table_is_optional: ClassVar[bool] = True

    model_id: ModelId
    kind: PlotKind = Field(
        "overview",
        description="Default overview: the panels that suit the table. outliers: T2 against Q. time: scores in order "
        "of time. control: T2 and Q of new rows, in order.",
    )
    components: list[Count] | None = Field(
        None, min_length=1, max_length=6, description="The plane. Default [1, 2]. loadings and time take up to 6."
    )
    rotation: RotationChoice = "none"
    color_by: str | None = Field(None, description="A column that colours the rows.")
    clusters: Count | None = Field(None, ge=2, le=100, description="Instead: colour by pca_cluster's N groups.")
    cluster_components: list[Count] | None = Field(None, min_length=1, description="If pca_cluster was given some.")
    label_rows: list[str] | None = Field(None, description="Rows to label. Default: the most telling.")
    confidence: Number = Field(0.95, ge=0.5, le=0.999999, description="Of control's limits. Default 0.95.")
    output_path: str | None = Field(None, description="Also save as .png, .svg or a .html page to explore and send.")
    overwrite: Overwrite = False

    @model_validator(mode="after")
    def _each_goes_with_its_kind(self) -> Self:
        if self.kind != "control" and (self.has_table or self.confidence != 0.95):
            raise ValueError("A table and confidence go with kind='control'. Give that, or leave them out")
        if self.color_by is not None and self.clusters:
            raise ValueError("Give color_by or clusters, not both")
        if self.cluster_components and not self.clusters:
            raise ValueError("cluster_components needs clusters, their number")
        if len(self.components or ()) > 2 and self.kind not in ("loadings", "time"):
            raise ValueError(f"A {self.kind} plot shows one plane. Give two components, or use kind='loadings'")
        return self
