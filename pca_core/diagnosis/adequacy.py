"""Whether the columns are correlated enough for components to summarise them: KMO and Bartlett."""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.diagnosis.evidence import LARGEST_COVARIANCE_SIDE, Evidence
from pca_core.solvers.symmetric import all_eigenpairs
from pca_core.tolerances import product_rounding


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
    reason: str | None = None


def adequacy(evidence: Evidence) -> Adequacy:
    model = evidence.model
    varying = np.flatnonzero(model.sd[model.fitted])
    width = len(varying)
    if width < 2:
        return Adequacy(reason="Undefined: it takes two varying columns to have a correlation.")
    if 0 < model.n_rows <= width:
        return Adequacy(reason="Undefined: with no more rows than columns, the correlation matrix is singular.")
    if evidence.correlation is None:
        return Adequacy(reason=f"Skipped: too costly beyond {LARGEST_COVARIANCE_SIDE:,} columns or the memory budget.")
    correlation = evidence.correlation[np.ix_(varying, varying)]
    values, vectors = all_eigenpairs(correlation)
    if values[-1] <= 10 * product_rounding(max(model.n_rows, 2)) * width:
        return Adequacy(reason="Undefined: the correlation matrix is singular, as some columns depend on others.")
    inverse = (vectors.T / values) @ vectors
    norms = np.sqrt(inverse.diagonal())
    plain, partial = (
        _off_diagonal_squares(correlation),
        _off_diagonal_squares(inverse / norms / norms[:, None]),
    )
    each = ratio(plain, plain + partial)
    by_column = {model.fitted_names[varying[j]]: float(each[j]) for j in np.argsort(each, kind="stable")}
    overall = float(ratio(plain.sum(), plain.sum() + partial.sum()))
    if model.effective_rows is None:
        return Adequacy(overall, by_column, reason="Bartlett's test needs sample_size.")
    from scipy.special import chdtrc

    statistic = max(-(model.effective_rows - 1 - (2 * width + 5) / 6) * float(np.log(values).sum()), 0)
    freedom = width * (width - 1) // 2
    return Adequacy(overall, by_column, Bartlett(statistic, freedom, float(chdtrc(freedom, statistic))))


def _off_diagonal_squares(matrix: Array) -> Array:
    squares = np.square(matrix)
    np.fill_diagonal(squares, 0)
    return np.asarray(squares.sum(axis=0))
