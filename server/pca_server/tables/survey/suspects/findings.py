"""What the checks on a table can find: suspect values, and a shape that is probably not the one meant."""

from dataclasses import dataclass
from typing import Literal

from pca_core.findings import Finding
from pca_server.tables.plan import Pivot
from pca_server.tables.remarks import Dropped, Joined
from pca_server.tables.skipped import Place, SecondTable

# Checks that look at each column's values in turn stop here.
JUDGED_COLUMNS = 300

Likeness = Literal["a running number", "an identifier", "a period", "a class code", "a sampling weight"]


@dataclass(frozen=True)
class Suspect(Finding):
    code = "suspect_values"


@dataclass(frozen=True)
class StrayWords(Suspect):
    count: int
    # The word, its first row from 0, and its column. Only the first few words of a column are counted.
    examples: tuple[tuple[str, int, str], ...]


@dataclass(frozen=True)
class FreeText(Suspect):
    pass


@dataclass(frozen=True)
class UnseenLevels(Suspect):
    # Each as column=level.
    examples: tuple[str, ...]


@dataclass(frozen=True)
class MixedSigns(Suspect):
    pass


@dataclass(frozen=True)
class TableCutShort(Suspect):
    second: SecondTable


@dataclass(frozen=True)
class LimitsSubstituted(Suspect):
    count: int
    marks: tuple[str, ...]


@dataclass(frozen=True)
class ZerosApart(Suspect):
    count: int
    # Whether other fitted columns have zeros that look real.
    has_real_zeros: bool


@dataclass(frozen=True)
class OutsideTheBlock(Suspect):
    block_size: int
    block_ends: tuple[str, str]


@dataclass(frozen=True)
class UnlikeRows(Suspect):
    """After a transposition: the file's columns that hold numbers of quite another size than the samples."""

    names: tuple[str, ...]
    # For `rows`: the samples' names, or what they all start with.
    samples: tuple[str, ...]


@dataclass(frozen=True)
class UnmatchedRows(Suspect):
    join: Joined


@dataclass(frozen=True)
class RowsWithGaps(Suspect):
    dropped: Dropped


@dataclass(frozen=True)
class CertainCode(Suspect):
    """A well-known code that would swamp its column. Nothing is computed until the caller has settled it."""

    spelled: str
    count: int
    # Of the column's other values.
    span: tuple[float, float]


@dataclass(frozen=True)
class PossibleCodes(Suspect):
    codes: tuple[str, ...]


@dataclass(frozen=True)
class UnlikeMeasurements(Suspect):
    # One for each of `columns`.
    likenesses: tuple[Likeness, ...]


@dataclass(frozen=True)
class DerivedColumns(Suspect):
    pass


@dataclass(frozen=True)
class MapCoordinates(Suspect):
    pass


@dataclass(frozen=True)
class MixedColumns(Suspect):
    pass


@dataclass(frozen=True)
class ColumnsWithUnits(Suspect):
    example: str


@dataclass(frozen=True)
class FittedTotals(Suspect):
    labels: tuple[str, ...]


@dataclass(frozen=True)
class TotalsLeftOut(Suspect):
    labels: tuple[str, ...]


@dataclass(frozen=True)
class LinesSkipped(Suspect):
    place: Place
    count: int
    examples: tuple[str, ...]


@dataclass(frozen=True)
class WrongShape(Finding):
    code = "wrong_shape"


@dataclass(frozen=True)
class SamplesInColumns(WrongShape):
    evidence: Literal["format", "header", "labels", "sizes"]
    row_names: tuple[str, ...]
    sample_names: tuple[str, ...]


@dataclass(frozen=True)
class LongTable(WrongShape):
    pivot: Pivot
    n_levels: int


@dataclass(frozen=True)
class SquareMatrix(WrongShape):
    kind: Literal["correlations", "covariances", "distances"]
    # Whether input_kind would take it.
    is_valid: bool


@dataclass(frozen=True)
class SingleColumn(WrongShape):
    pass


@dataclass(frozen=True)
class MostlyCategories(WrongShape):
    """`columns` are the categories."""

    n_fitted: int
    # A scale that most of them share, or else those that have two levels.
    levels: tuple[str, ...]
    two_level: tuple[str, ...]
