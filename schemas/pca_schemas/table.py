"""How a table is given, and the report of how it was read."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, Strict, field_validator, model_validator

from pca_schemas.base import Arguments, Count, Offset, Result, in_reference

_MOST_LEVELS, _LONGEST_CONDITION = 100, 100_000


class Reading(Arguments):
    sheet: str | None = Field(None, description="Or an .h5ad layer.")
    delimiter: str | None = in_reference("What separates the cells of a text table.")
    decimal: Literal[".", ","] | None = in_reference("The decimal mark.")
    encoding: str | None = in_reference("Of a text file, such as gbk or shift_jis.")
    header_row: Offset | None = Field(None, description="From 1; 0 for none.")
    last_row: Count | None = in_reference("The last line or sheet row to read, from 1.")
    missing_values: tuple[str, ...] | None = Field(None, max_length=1000, description='E.g. ["-999"]; [] for none.')
    levels: tuple[str, ...] | None = Field(None, description='Answers to read as 1, 2, ...: ["Never", "Often"].')
    brackets: Literal["negative", "plain"] | None = in_reference("Whether (5) is -5 or 5.")
    orient: Literal["columns", "index"] | None = in_reference("Whether a JSON object's keys name columns or rows.")
    keep_totals: bool | None = in_reference("Keep rows that look like totals.")
    keep_notes: bool | None = in_reference("Keep lines that look like notes or a second table.")

    @field_validator("levels")
    @classmethod
    def _a_scale(cls, levels: tuple[str, ...]) -> tuple[str, ...]:
        if not 2 <= len({word.strip().casefold() for word in levels if word.strip()}) == len(levels) <= _MOST_LEVELS:
            raise ValueError(f"it should list from 2 to {_MOST_LEVELS} different words, lowest first")
        return levels


class Pivoting(Arguments):
    rows: tuple[str, ...] = Field(description="Columns that identify a sample.")
    columns: str = Field(description="The column naming the variables.")
    values: str | None = in_reference("The column of numbers. Not needed to count.")
    aggregate: Literal["sum", "mean", "count"] | None = Field(None, description="For repeats.")

    @field_validator("rows", mode="before")
    @classmethod
    def _one_or_more(cls, rows: Any) -> Any:
        if rows == []:
            raise ValueError("it should name at least one column")
        return [rows] if isinstance(rows, str) else rows

    @model_validator(mode="after")
    def _has_values(self) -> Self:
        if self.values is None and self.aggregate != "count":
            raise ValueError("it needs values, unless aggregate is 'count'")
        return self


class TableArguments(Arguments):
    table_is_optional: ClassVar[bool] = False

    path: str | None = Field(
        None,
        description="A file on this computer (text, Excel, Parquet, JSON, SPSS, Stata, SAS, NumPy, .h5ad and more), "
        "or a folder or glob of parts. For a chat upload use text.",
    )
    data: list[Annotated[list[Annotated[float, Strict()] | None], Field(fail_fast=True)]] | None = Field(
        None, fail_fast=True, description="Rows of numbers; null is missing."
    )
    column_names: list[str] | None = Field(None, description="With data.")
    row_names: list[str] | None = in_reference("With data: a name for each row.")
    text: str | None = Field(None, description="A pasted CSV, TSV or Markdown table.")
    read: Reading | None = Field(None, description="Overrides what is detected.")
    where: str | None = Field(
        None,
        description="""SQL condition keeping rows of the file or annotations: sex = 'M' AND "Body mass" > 3.""",
    )
    pivot: Pivoting | None = Field(None, description="Long to wide, as for sales by store and product.")
    transpose: bool = Field(False, description="True if the things to compare are the columns.")

    @field_validator("where")
    @classmethod
    def _a_condition(cls, where: str) -> str | None:
        if len(where) > _LONGEST_CONDITION:
            raise ValueError(f"it should have at most {_LONGEST_CONDITION:,} characters")
        return where if where.strip() else None

    @property
    def has_table(self) -> bool:
        return not (self.path is None and self.data is None and self.text is None)

    @model_validator(mode="after")
    def _one_table(self) -> Self:
        given = [name for name in ("path", "data", "text") if getattr(self, name) is not None]
        if len(given) > 1 or not (given or self.table_is_optional):
            raise ValueError(f"Give exactly one of path, data and text, not {' and '.join(given) or 'none'}")
        if not given and (self.read or self.transpose or self.where or self.pivot):
            raise ValueError(
                "read, where, pivot and transpose need a table. Give path, data or text, or leave them out"
            )
        if self.data is None:
            if self.column_names is not None or self.row_names is not None:
                raise ValueError("column_names and row_names go with data. A file or text brings its own names")
            return self
        width = len(self.data[0]) if self.data else 0
        for number, row in enumerate(self.data, 1):
            if len(row) != width:
                raise ValueError(
                    f"Row {number} of data has {len(row)} values and row 1 has {width}. Use null for a gap"
                )
        for name, names, count in (
            ("column", self.column_names, width),
            ("row", self.row_names, len(self.data)),
        ):
            if names is not None and len(names) != count:
                raise ValueError(f"{name}_names has {len(names)} names for {count} {name}s. Give one for each")
        return self


class ShapedTableArguments(TableArguments):
    """Everything that decides which rows and columns are fitted."""

    annotations: str | None = Field(
        None, description="Path of a second table (a sample sheet), joined on row names. Its columns are not fitted."
    )
    rows: tuple[str, ...] | None = Field(
        None, description="Row names (or numbers) to keep; * is a wildcard, first:last a range."
    )
    exclude_rows: tuple[str, ...] = Field(
        (), description="Rows not to fit (outliers, illustrative), named as in rows; still described."
    )
    columns: list[str] | None = Field(
        None,
        description="Columns to fit; * is a wildcard, first:last a range; Yes/No is 1/0. Default: the measurements.",
    )
    exclude: list[str] = Field([], description="Columns not to fit, such as totals or outcomes; still described.")
    label_column: str | None = Field(None, description="Names the rows.")
    input_kind: Literal["rows", "covariance"] = Field(
        "rows", description="Default rows. covariance: a covariance or correlation matrix."
    )

    @field_validator("rows")
    @classmethod
    def _some_rows(cls, rows: tuple[str, ...]) -> tuple[str, ...]:
        if not rows:
            raise ValueError("it should name some rows, or be left out")
        return rows


class LeftOut(Result):
    reason: str
    count: int
    names: list[str] | None = None


class CodedColumns(Result):
    columns: list[str]
    count: int
    values: dict[str, float] | None = Field(None, description="The number that each word was read as.")
    unit: str | None = None


class AnnotationsReport(Result):
    path: str
    key: str
    columns: list[str]
    matched_rows: int
    unmatched_rows: int
    unmatched_names: list[str] | None = None
    unused_rows: int = Field(description="Its own rows that match none.")


class InputReport(Result):
    format: str
    rows_read: int = Field(
        description="Before any were left out by choice. With pivot or transpose, the shaped table's."
    )
    columns_read: int
    parts: int | None = None
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    last_row: int | None = Field(None, description="Where the table ends, if something follows it.")
    orient: str | None = None
    decoded_names: list[str] | None = Field(None, description="If these are garbled, give read.encoding.")
    where: str | None = None
    pivot: dict[str, str | list[str]] | None = None
    rows: list[str] | None = None
    exclude_rows: list[str] | None = None
    annotations: AnnotationsReport | None = None
    coded: list[CodedColumns] | None = None
    transposed: bool | None = None
    streamed: bool | None = None
    label_column: str | None = None
    columns_left_out: list[LeftOut] | None = None
    rows_left_out: list[LeftOut] | None = None
    steps: list[str] | None = Field(None, description="What was done to the values, in order.")
    notes: list[str] | None = None
