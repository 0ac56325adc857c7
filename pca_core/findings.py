"""What a caller should know about a result, as typed facts. Putting them into sentences is the caller's job."""

from dataclasses import dataclass, fields
from typing import ClassVar, Literal, get_args

# Gravest first.
Code = Literal[
    "wrong_shape",
    "scale_dominance",
    "not_converged",
    "drift",
    "dependent_rows",
    "suspect_values",
    "size_effect",
    "skewed_columns",
    "influential_rows",
    "arch_effect",
    "spectral_gap",
    "few_rows",
    "missing_values",
    "components_clamped",
    "constant_columns",
    "rank_deficient",
]
Severity = Literal["warning", "info"]

# A finding points at this many rows at most.
MOST_ROWS = 20


def gravity(code: Code, severity: Severity) -> tuple[bool, int]:
    """A key that sorts the gravest first."""
    return severity == "info", get_args(Code).index(code)


@dataclass(frozen=True, kw_only=True)
class Finding:
    code: ClassVar[Code]
    severity: Severity = "warning"
    # Numbered from 1.
    components: tuple[int, ...] = ()
    columns: tuple[str, ...] = ()
    # Places in the table as it was given, from 0.
    rows: tuple[int, ...] = ()

    @property
    def message(self) -> str:
        """The description of its class, then its facts."""
        facts = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "severity"}
        shown = {name: value[:MOST_ROWS] if isinstance(value, tuple) else value for name, value in facts.items()}
        listed = ", ".join(f"{name}={value!r}" for name, value in shown.items() if value != ())
        return f"{type(self).__doc__} ({listed})"


@dataclass(frozen=True)
class DominantColumns(Finding):
    """Unscaled, the size of these columns decides a component."""

    code = "scale_dominance"
    share_of_variance: float
    # Of the first two components after standardising, where someone has looked.
    standardised_fractions: tuple[float, ...] = ()


@dataclass(frozen=True)
class SolverStopped(Finding):
    """The solver stopped before it converged."""

    code = "not_converged"
    iterations: int
    relative_error: float


@dataclass(frozen=True)
class ImputationStopped(Finding):
    """The imputation stopped before it converged."""

    code = "not_converged"
    iterations: int


@dataclass(frozen=True)
class RotationStopped(Finding):
    """The rotation stopped before it converged."""

    code = "not_converged"


@dataclass(frozen=True)
class Drift(Finding):
    """Far more new rows exceed a limit than chance would put there."""

    code = "drift"
    statistic: Literal["t2", "q"]
    count: int
    n_rows: int
    confidence: float


@dataclass(frozen=True)
class MeanMoved(Finding):
    """The new rows' mean is not the fitted rows'."""

    code = "drift"
    # In fitted standard deviations, for each of `components` and then `columns`. With neither, outside the components.
    sizes: tuple[float, ...]


@dataclass(frozen=True)
class SpreadChanged(Finding):
    """The new rows' variance is not the fitted rows'."""

    code = "drift"
    # For each of `components` and then `columns`; and of the total variance, if that has changed.
    ratios: tuple[float, ...]
    overall: float | None


@dataclass(frozen=True)
class DependentRows(Finding):
    """The rows follow their neighbours. The model's `dependence` says how far."""

    code = "dependent_rows"
    # Whether they trend as prices do: always above zero, and by steps that grow with their level.
    grows: bool = False


@dataclass(frozen=True)
class SizeEffect(Finding):
    """A leading axis of these counts follows the rows' totals."""

    code = "size_effect"
    correlation: float
    lowest_total: float
    highest_total: float


@dataclass(frozen=True)
class SkewedColumns(Finding):
    """A few very high values of these columns, which are never negative, weigh on a leading axis."""

    code = "skewed_columns"
    share_of_component: float
    # Whether every column could be logged, and most need it.
    is_whole_table: bool
    # As skewed, but with negative values.
    unloggable: tuple[str, ...]


@dataclass(frozen=True)
class Arch(Finding):
    """The second of these components is a curve of the first."""

    code = "arch_effect"


@dataclass(frozen=True)
class RowsWithoutCounts(Finding):
    """These rows are all zeros, so they have no shares. They stay zeros."""

    code = "suspect_values"
    count: int


@dataclass(frozen=True)
class InfluentialRows(Finding):
    """A few rows make most of a component."""

    code = "influential_rows"
    count: int
    share_of_component: float
    # Whether they lie together at one end, with a wide gap between them and all the others.
    set_apart: bool
    # In a fit without them, the nearest axis's number and its angle to this one. None in a large table.
    without_them: tuple[int, float] | None = None
    # A category outside the fit, and its level, whose rows they are.
    level: tuple[str, str] | None = None


@dataclass(frozen=True)
class CloseEigenvalues(Finding):
    """The sample cannot tell these neighbouring eigenvalues apart."""

    code = "spectral_gap"
    # Each number j stands for the pair j and j + 1.
    pairs: tuple[int, ...]
    splits_a_pair: bool


@dataclass(frozen=True)
class TooFewRowsToSeparate(Finding):
    """The rows are too few to tell two eigenvalues apart, although one is over twice the other."""

    code = "few_rows"
    first: int
    ratio: float


@dataclass(frozen=True)
class ShrinkingScores(Finding):
    """With so many more columns than rows, the scores of new rows will shrink towards zero."""

    code = "few_rows"
    shrinkage: float


@dataclass(frozen=True)
class EmptyColumns(Finding):
    """These columns are more than half empty, and were left out."""

    code = "missing_values"
    wholly_empty: bool


@dataclass(frozen=True)
class DroppedRows(Finding):
    """Rows were left out for their missing cells or their weight."""

    code = "missing_values"
    reason: Literal["incomplete", "mostly empty", "empty", "no weight", "zero weight", "no counts"]
    count: int
    n_rows: int
    could_be_imputed: bool = False


@dataclass(frozen=True)
class MissingAnswers(Finding):
    """In these categories, a missing answer is a level of its own."""

    code = "missing_values"
    count: int


@dataclass(frozen=True)
class BlankCounts(Finding):
    """Blank cells of a table of counts were taken as 0."""

    code = "missing_values"
    count: int


@dataclass(frozen=True)
class RareLevels(Finding):
    """Few rows have these levels. It is a warning if they make much of a leading component."""

    code = "suspect_values"
    share_of_component: float


@dataclass(frozen=True)
class ImputedCells(Finding):
    """Missing cells were imputed. `rows` are those that were mostly empty."""

    code = "missing_values"
    count: int
    share_of_cells: float
    rank: int
    iterations: int
    complete_rows: int
    outside_observed_range: int
    columns_outside: tuple[str, ...]


@dataclass(frozen=True)
class IncompleteNewRows(Finding):
    """New rows lack cells. They were projected from those that they have, if they have enough."""

    code = "missing_values"
    projected: int
    without_result: int


@dataclass(frozen=True)
class ComponentsClamped(Finding):
    """The table has fewer components than were asked for."""

    code = "components_clamped"
    asked: int
    available: int


@dataclass(frozen=True)
class ConstantColumns(Finding):
    """These columns are constant in the fitted rows."""

    code = "constant_columns"
    left_out: bool


@dataclass(frozen=True)
class DependentColumns(Finding):
    """Some columns are sums or multiples of others."""

    code = "rank_deficient"
    n_columns: int
    rank: int
