"""Whether the columns are correlated enough for components to summarise them: KMO and Bartlett."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.inference.evidence import Evidence
from pca_core.tolerances import product_rounding

Obstacle = Literal["not numbers", "one column", "too few rows", "too costly", "dependent columns", "no sample size"]


@dataclass(frozen=True)
class Bartlett:
    statistic: float
    df: int
    p_value: float


@dataclass(frozen=True)
class Adequacy:
    kmo: float | None = None
    kmo_by_column: dict[str, float] | None = None
    bartlett: Bartlett | None = None
    # Why something is undefined.
    obstacle: Obstacle | None = None


def adequacy(evidence: Evidence) -> Adequacy:
    model = evidence.model
    varying = np.flatnonzero(model.columns.varying)
    width = len(varying)
    if model.columns.has_shares:
        return Adequacy(obstacle="not numbers")
    if width < 2:
        return Adequacy(obstacle="one column")
    if 0 < model.n_rows <= width:
        return Adequacy(obstacle="too few rows")
    if evidence.correlation is None:
        return Adequacy(obstacle="too costly")
    correlation = evidence.correlation[np.ix_(varying, varying)]
    values = np.linalg.eigvalsh(correlation)[::-1]
    if values[-1] <= 10 * product_rounding(max(model.n_rows, 2)) * width:
        return Adequacy(obstacle="dependent columns")
    inverse = np.linalg.inv(correlation)
    norms = np.sqrt(inverse.diagonal())
    plain, partial = (
        _off_diagonal_squares(correlation),
        _off_diagonal_squares(inverse / norms / norms[:, None]),
    )
    each = ratio(plain, plain + partial)
    by_column = {model.columns.names[varying[j]]: float(each[j]) for j in np.argsort(each, kind="stable")}
    overall = float(ratio(plain.sum(), plain.sum() + partial.sum()))
    if model.independent_rows is None:
        return Adequacy(overall, by_column, obstacle="no sample size")
    from scipy.special import chdtrc

    statistic = max(-(model.independent_rows - 1 - (2 * width + 5) / 6) * float(np.log(values).sum()), 0)
    freedom = width * (width - 1) // 2
    return Adequacy(overall, by_column, Bartlett(statistic, freedom, float(chdtrc(freedom, statistic))))


def _off_diagonal_squares(matrix: Array) -> Array:
    squares = np.square(matrix)
    np.fill_diagonal(squares, 0)
    return np.asarray(squares.sum(axis=0))
