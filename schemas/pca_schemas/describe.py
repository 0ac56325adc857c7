"""pca_describe. Each figure is a list over `components`."""

from pydantic import Field, FiniteFloat

from pca_schemas.base import (
    Answer,
    Arguments,
    Count,
    Fraction,
    ModelId,
    Offset,
    Overwrite,
    Result,
    RotationChoice,
    Statistic,
    Variance,
    Verdict,
)


class DescribeArguments(Arguments):
    model_id: ModelId
    components: list[Count] | None = Field(
        None, min_length=1, description="Numbered from 1. Default: the kept ones, up to 10."
    )
    columns: list[str] | None = Field(
        None,
        description="To look up (* is a wildcard). Name a category for its groups' means. Default: the most telling.",
    )
    rows: list[str] | None = Field(None, description="Row names to look up. Default: the most telling.")
    rotation: RotationChoice = "none"
    offset: Offset = Field(0, description="Variables and rows to skip. Default 0.")
    limit: Count | None = Field(
        None, description="Variables and rows to list, with all figures. Default: the main ones."
    )
    output_path: str | None = Field(
        None,
        description="Save all variables' figures, or with rotation the rotated scores: .csv, .parquet, .xlsx or .npy. "
        ".npz saves the projection, for use elsewhere.",
    )
    overwrite: Overwrite = False


class Axis(Result):
    component: int
    explained_variance_ratio: Fraction = Field(description="The fraction of the total variance.")
    sentence: str


class Variable(Result):
    name: str = Field(description="For a level, column=level.")
    mean: FiniteFloat | None = Field(
        description="After any preprocess; for a level, its share. Null for a covariance matrix."
    )
    sd: FiniteFloat
    weight: list[Statistic] | None = Field(None, description="The entry of the unit axis.")
    loading: list[Statistic] | None = Field(None, description="weight x sqrt(eigenvalue).")
    correlation: list[Statistic] | None = Field(None, description="With the scores. Standardised, it is the loading.")
    cos2: list[Statistic] | None = Field(None, description="The share of its variance on the axis.")
    contribution: list[Statistic] | None = Field(None, description="Its share of the axis.")
    coordinate: list[Statistic] | None = Field(None, description="On the map of an mca, famd or ca.")


class VariableShare(Result):
    name: str
    eta2: list[Statistic] = Field(description="The share of each axis that it explains; for a number, r².")


class MisplacedRow(Result):
    name: str
    column: str
    level: str
    lies_among: str


class Row(Result):
    name: str
    score: list[Statistic]
    cos2: list[Statistic] | None = None
    contribution: list[Statistic] | None = Field(None, description="Zeros for a supplementary row.")
    supplementary: bool | None = Field(None, description="It was named in exclude_rows, and took no part in the fit.")


class Supplementary(Result):
    name: str
    correlation: list[Statistic]
    best_component: int = Field(description="The one it follows best among the leading ten, kept or not.")
    best_correlation: Statistic


class LevelMean(Result):
    name: str
    mean: Statistic | None = Field(
        description="Of the file's own cells, or of their changes where those were fitted. Null without any."
    )


class Category(Result):
    column: str
    level: str
    count: int
    centroid: list[Statistic]
    v_test: list[Statistic] = Field(
        description="How many standard errors the level lies from the centre. Of many, some pass 2 by chance."
    )
    eta2: list[Statistic] | None = Field(
        None, description="Each axis's share of variance between the column's levels. By default only on its first."
    )
    p_value: Statistic | None = Field(
        description="Pillai's, for the column over all described axes. Null for too few rows."
    )
    means: list[LevelMean] | None = Field(
        None, description="If named in `columns`: of the numbers named too, else of the most telling ones."
    )


class Pair(Result):
    columns: list[str]
    correlation: Statistic


class Correlations(Result):
    columns: list[str] | None = None
    matrix: list[list[Statistic]] | None = None
    strongest_pairs: list[Pair] | None = None


class RotatedVariable(Result):
    name: str
    loading: list[Statistic]
    communality: Statistic = Field(description="The share of its variance that the rotated axes hold.")


class Scale(Result):
    axis: str
    items: list[str] = Field(description="Those that load most on this axis, by 0.3 or more; strongest first.")
    reversed: list[str] | None = None
    alpha: Statistic | None = Field(description="Cronbach's, of their sum with reversed items turned round.")


class Rotation(Result):
    method: str
    variance: list[Variance]
    variance_ratio: list[Fraction] = Field(description="Fractions of the total variance.")
    sentences: list[str]
    loadings: list[RotatedVariable] = Field(description="The sorted pattern, for every variable up to 60.")
    factor_correlations: list[list[Statistic]] | None = None
    scales: list[Scale]
    supplementary: list[Supplementary]
    categories: list[Category]


class DescribeResult(Answer):
    verdict: Verdict
    components: list[int]
    axes: list[Axis]
    variables: list[Variable]
    variable_eta2: list[VariableShare] | None = Field(
        None, description="Of the fitted columns of an mca or famd, the categories first."
    )
    rows: list[Row]
    misplaced_rows: list[MisplacedRow] | None = Field(None, description="They lie among another group: swapped?")
    supplementary_rows: list[Row] | None = None
    supplementary: list[Supplementary]
    row_total_correlation: list[Statistic] | None = Field(
        None, description="After clr, hellinger or log_counts: of each axis with the logarithm of the rows' totals."
    )
    categories: list[Category]
    correlations: Correlations | None = None
    rotation: Rotation | None = None
    output_path: str | None = None
