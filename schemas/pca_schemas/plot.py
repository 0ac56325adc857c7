"""pca_plot, whose result is an image and a text, not structured content."""

from typing import Literal

from pydantic import Field

from pca_schemas.base import Arguments, Count, ModelId, Overwrite, RotationChoice

PlotKind = Literal["overview", "scree", "scores", "circle", "biplot", "loadings", "outliers"]


class PlotArguments(Arguments):
    model_id: ModelId
    kind: PlotKind = Field(
        "overview",
        description="Default overview: scree, scores and correlation circle (for categories, their map). outliers is "
        "T2 against Q.",
    )
    components: list[Count] | None = Field(
        None,
        min_length=1,
        max_length=6,
        description="The plane, numbered from 1. Default [1, 2]. loadings takes up to 6.",
    )
    rotation: RotationChoice = "none"
    color_by: str | None = Field(None, description="A column, categorical or numeric, that colours the rows.")
    output_path: str | None = Field(None, description="Also save as .png, .svg or interactive .html.")
    overwrite: Overwrite = False
