"""pca_inspect."""

from pydantic import Field

from pca_schemas.base import Count, Notice, Offset, Result, Statistic
from pca_schemas.table import InputReport, ShapedTableArguments


class InspectArguments(ShapedTableArguments):
    offset: Offset = Field(0, description="Entries of columns to skip. Default 0.")
    limit: Count = Field(50, description="Entries of columns to list. Default 50.")


class Column(Result):
    name: str
    role: str = Field(description="Only a measurement is fitted.")
    last: str | None = Field(None, description="The last of a run of like columns, which this entry stands for.")
    count: int | None = Field(None, description="How many the run has.")
    description: str | None = None
    missing: int = Field(description="Cells, in the whole run.")
    min: Statistic | None = None
    max: Statistic | None = None
    skew: Statistic | None = Field(None, description="Of a run, the median.")
    n_levels: int | None = Field(None, description="Absent beyond 1,000.")
    levels: list[str] | None = Field(None, description="The commonest first.")
    level_counts: list[int] | None = None


class FirstRows(Result):
    columns: list[str]
    names: list[str]
    cells: list[list[float | str | None]]


class InspectResult(Result):
    summary: str
    warnings: list[Notice]
    input: InputReport
    omitted: list[str]
    n_rows: int
    n_columns: int
    columns: list[Column]
    first_rows: FirstRows
    row_names: list[str] | None = Field(None, description="Of a table with at most 100 named rows.")
