"""How a table is given, and the report of how it was read."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, Strict, model_validator

from pca_schemas.base import Arguments, Offset, Result


class Reading(Arguments):
    sheet: str | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    header_row: Offset | None = Field(None, description="From 1; 0 for no header.")
    missing_values: tuple[str, ...] | None = Field(
        None,
        max_length=1000,
        description='More words or codes that mean missing, e.g. ["-999"]; [] says none do.',
    )
    keep_totals: bool | None = Field(None, description="Keep rows that look like totals.")
    keep_notes: bool | None = Field(None, description="Keep lines with numbers that look like titles or notes.")


class TableArguments(Arguments):
    table_is_optional: ClassVar[bool] = False

    path: str | None = Field(
        None,
        description="A file on this computer (CSV or other text, Excel, ODS, Parquet, Arrow, JSON, .npy, .npz, "
        ".mtx, .h5ad), or a folder or glob of parts. For a chat upload use text.",
    )
    data: list[Annotated[list[Annotated[float, Strict()] | None], Field(fail_fast=True)]] | None = Field(
        None, fail_fast=True, description="Rows of numbers; null is missing."
    )
    column_names: list[str] | None = Field(None, description="With data. Default x1, x2, ...")
    row_names: list[str] | None = Field(None, description="With data.")
    text: str | None = Field(None, description="A pasted CSV, TSV or Markdown table.")
    read: Reading | None = Field(None, description="Overrides of what is detected; rarely needed.")
    transpose: bool = Field(False, description="True if the things to compare are the table's columns. Default false.")

    @property
    def has_table(self) -> bool:
        return not (self.path is None and self.data is None and self.text is None)

    @model_validator(mode="after")
    def _one_table(self) -> Self:
        given = [name for name in ("path", "data", "text") if getattr(self, name) is not None]
        if len(given) > 1 or not (given or self.table_is_optional):
            raise ValueError(f"Give exactly one of path, data and text, not {' and '.join(given) or 'none'}")
        if not given and (self.read or self.transpose):
            raise ValueError("read and transpose need a table. Give path, data or text, or leave them out")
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


class LeftOut(Result):
    reason: str
    count: int
    names: list[str] | None = None


class InputReport(Result):
    format: str
    rows_read: int
    columns_read: int
    parts: int | None = None
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    transposed: bool | None = None
    streamed: bool | None = None
    label_column: str | None = None
    columns_left_out: list[LeftOut] | None = None
    rows_left_out: list[LeftOut] | None = None
    notes: list[str] | None = None
