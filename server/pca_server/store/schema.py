"""Model format 2: the JSON members of a model file, and the arrays beside them.

A test pins this schema. Once a format is released, any change here needs a new FORMAT and a migration.
"""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from pca_server.tables.plan import ReadingPlan, Shaping

FORMAT = 2


class Stored(BaseModel):
    """An unknown field comes from a newer release, and ignoring it could give wrong numbers."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
    # The fields that are kept as .npy members.
    arrays: ClassVar[tuple[str, ...]] = ()


class Heading(Stored):
    """heading.json: what a listing needs. Every format has `format` and `folders`."""

    format: int = FORMAT
    model_id: str
    name: str | None
    created: str
    # The allowed folders that it was made under.
    folders: tuple[str, ...]
    source: str
    annotations: str | None = None
    n_rows: int
    n_columns: int
    n_components: int
    scale: str
    method: str = "pca"


class Options(Stored):
    n_components: int | None
    variance_target: float | None
    scale: Literal["none", "standard", "pareto"]
    ddof: Literal[0, 1]
    missing: Literal["auto", "drop", "impute", "error"]
    preprocess: Literal[
        "none", "log", "log1p", "log_counts", "hellinger", "clr", "snv", "l2", "derivative", "difference", "log_return"
    ]
    top_variable: int | None
    input_kind: Literal["rows", "covariance"]
    sample_size: int | None
    solver: Literal["auto", "svd", "iterative"]
    max_iterations: int | None
    log_columns: tuple[str, ...] = ()
    method: Literal["pca", "mca", "famd", "ca"] = "pca"


class KeepFilledColumns(Stored):
    arrays = ("kept",)
    kind: Literal["keep_filled_columns"] = "keep_filled_columns"
    width: int


class KeepRows(Stored):
    kind: Literal["keep_rows"] = "keep_rows"
    most_gaps: int
    n_rows: int
    mean_weight: float
    empty_rows: int
    incomplete_rows: int
    weightless_rows: int


class Logarithm(Stored):
    kind: Literal["logarithm"] = "logarithm"
    plus_one: bool


class LogColumns(Stored):
    kind: Literal["log_columns"] = "log_columns"
    plain: tuple[str, ...]
    plus_one: tuple[str, ...]


class LogCounts(Stored):
    kind: Literal["log_counts"] = "log_counts"
    total: float


class Hellinger(Stored):
    kind: Literal["hellinger"] = "hellinger"


class Derivative(Stored):
    kind: Literal["derivative"] = "derivative"
    window: int


class Changes(Stored):
    kind: Literal["changes"] = "changes"
    logged: tuple[str, ...]
    logged_plus_one: tuple[str, ...]


class Indicators(Stored):
    arrays = ("variables", "codes")
    kind: Literal["indicators"] = "indicators"
    levels: tuple[str, ...]
    share_factor: float


class WeighByTotal(Stored):
    kind: Literal["weigh_by_total"] = "weigh_by_total"
    n_rows: int
    empty_rows: int
    grand_total: float
    is_whole: bool


class Profiles(Stored):
    kind: Literal["profiles"] = "profiles"


class FillCells(Stored):
    arrays = ("cells", "values")
    kind: Literal["fill_cells"] = "fill_cells"


class NormaliseRows(Stored):
    kind: Literal["normalise_rows"] = "normalise_rows"
    removes_level: bool
    removes_size: bool


class KeepVaryingColumns(Stored):
    arrays = ("kept", "mean", "sd")
    kind: Literal["keep_varying_columns"] = "keep_varying_columns"


Step = (
    KeepFilledColumns
    | KeepRows
    | Logarithm
    | LogColumns
    | LogCounts
    | Hellinger
    | Derivative
    | Changes
    | Indicators
    | WeighByTotal
    | Profiles
    | FillCells
    | NormaliseRows
    | KeepVaryingColumns
)


class Columns(Stored):
    arrays = ("centre", "divisor", "sd")
    # Of the table as it was given. None for x1, x2, ….
    given_names: list[str] | None
    n_given: int
    sd_power: float


class Solver(Stored):
    name: str
    converged: bool
    iterations: int
    relative_error: float


class Dependence(Stored):
    inflation: float
    lag_correlation: float
    is_trending: bool


class Baseline(Stored):
    arrays = ("levels", "q_limits", "t2_floors", "mean_errors", "spread_errors", "cuts")
    alarm_inflation: float


class AxisVerdict(Stored):
    component: int
    status: Literal["clear", "loose", "together", "unstable", "unjudged"]
    angle: float | None
    group: tuple[int, ...]
    obstacle: Literal["no sample size", "not converged", "too few rows", "trending", "no rows"] | None


class Notice(Stored):
    code: str
    severity: Literal["warning", "info"]
    headline: str
    detail: str
    components: tuple[int, ...]
    columns: tuple[str, ...]
    fix: dict[str, Any]


class Read(Stored):
    sheet: str | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    header_row: int | None = None
    last_row: int | None = None
    missing_values: tuple[str, ...] | None = None
    levels: tuple[str, ...] | None = None
    brackets: Literal["negative", "plain"] | None = None
    orient: Literal["columns", "index"] | None = None
    keep_totals: bool | None = None
    keep_notes: bool | None = None


class File(Stored):
    path: str
    size: int
    digest: str
    # Only in a fingerprint that format 1 made from samples of the file.
    modified_ns: int | None = None


class Annotations(Stored):
    read: Read
    path: str
    files: tuple[File, ...]


class Origin(Stored):
    """One of `path`, `text` and the member data.npy is there."""

    read: Read
    shaping: Shaping
    # None in a model from format 1, whose table is read by guessing again.
    plan: ReadingPlan | None
    annotations: Annotations | None
    path: str | None
    files: tuple[File, ...]
    text: str | None
    column_names: list[str] | None
    row_names: list[str] | None


class Model(Stored):
    """model.json. The arrays of the i-th step are under steps/i/, and the others' under their field's name."""

    arrays = ("axes", "spectrum")
    # The release that read the table.
    made_by: str
    options: Options
    steps: tuple[Annotated[Step, Field(discriminator="kind")], ...]
    columns: Columns
    n_rows: int
    effective_rows: float | None
    total_variance: float
    rank: int | None
    solver: Solver
    ties: tuple[int, ...]
    rising: tuple[str, ...] = ()
    baseline: Baseline
    # Both None in a model from format 1.
    dependence: Dependence | None
    verdict: tuple[AxisVerdict, ...] | None
    warnings: tuple[Notice, ...]
    axis_notes: tuple[Notice, ...] = ()
    has_names: bool
    label_column: str | None
    weight_column: str | None
    origin: Origin
