"""What the checks for suspect values can find."""

from dataclasses import dataclass
from typing import Literal

from pca_core.findings import Finding
from pca_server.tables.skipped import Place

# Checks that look at each column's values in turn stop here.
JUDGED_COLUMNS = 300

Likeness = Literal["a running number", "an identifier", "a period", "a class code"]


@dataclass(frozen=True)
class Suspect(Finding):
    code = "suspect_values"


@dataclass(frozen=True)
class StrayWords(Suspect):
    count: int
    # The word, its first row from 0, and its column. Only the first few words of a column are counted.
    examples: tuple[tuple[str, int, str], ...]


@dataclass(frozen=True)
class MixedSigns(Suspect):
    pass


@dataclass(frozen=True)
class SecondTable(Suspect):
    title: str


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
