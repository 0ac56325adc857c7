"""pca_compare."""

from pydantic import Field

from pca_schemas.base import Arguments, Fraction, Notice, Result, Statistic


class CompareArguments(Arguments):
    model_ids: list[str] = Field(min_length=2, max_length=2, description="Two, from pca_fit or pca_models.")


class Pair(Result):
    component: int = Field(description="In the first model.")
    match: int = Field(description="In the second.")
    angle: Statistic = Field(description="Degrees.")
    congruence: Statistic = Field(description="Tucker's. From 0.95 on, axes are usually taken to be the same.")
    reversed: bool | None = Field(None, description="The two point opposite ways, which is only a convention.")
    explained_variance_ratio: list[Fraction] = Field(description="In each model, of its total variance.")


class MovedColumn(Result):
    name: str
    change: Statistic = Field(
        description="The typical change of its correlations (unscaled: covariances) with the others."
    )
    correlations: list[list[Statistic]] = Field(description="With the matched axes, in each model.")


class MeanShift(Result):
    name: str
    means: list[Statistic] = Field(description="In each model, after any preprocess or log_columns.")
    shift: Statistic | None = Field(description="The second less the first, in standard deviations. Null if constant.")


class CompareResult(Result):
    model_ids: list[str]
    summary: str = Field(description="Plain sentences to repeat.")
    warnings: list[Notice]
    omitted: list[str]
    differs: bool | None = Field(description="By more than sampling would explain. Null if that cannot be tested.")
    p_value: Statistic | None = Field(description="Of a permutation test.")
    n_shared_columns: int
    components: list[Pair]
    subspace_angle: Statistic = Field(description="The largest principal angle between the compared axes, in degrees.")
    moved_columns: list[MovedColumn] = Field(description="If they differ: those that moved most, the furthest first.")
    moved_means: list[MeanShift] | None = Field(
        None, description="Columns whose means differ by more than chance, the furthest first."
    )
    row_agreement: Statistic | None = Field(
        None, description="Where both have the same rows: the correlation of the distances between them."
    )
    regrouped_rows: list[str] | None = Field(
        None, description="If the first model's rows form distinct groups: up to 20 that the second puts in another."
    )
    moved_rows: list[str] | None = Field(None, description="Of those rows, the ones that moved most among the others.")
