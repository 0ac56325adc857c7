"""The numbers of a fitted PCA: an immutable value whose constructor checks its invariants."""

from dataclasses import dataclass, field

import numpy as np

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.solvers.solution import SolverReport
from pca_core.steps.chain import Chain
from pca_core.steps.coding import CodedColumns
from pca_core.steps.profiles import WeighByTotal


@dataclass(frozen=True)
class Dependence:
    """How far the fitted rows follow their neighbours."""

    # How many times more a covariance of theirs varies than it would between independent rows.
    inflation: float = 1
    # Of a typical column with itself one row later.
    lag_correlation: float = 0
    # Whether they wander for about as long as the table is, so that it holds no repeat of anything.
    is_trending: bool = False

    def __bool__(self) -> bool:
        return self.inflation > 1


@dataclass(frozen=True, eq=False)
class Decomposition:
    chain: Chain
    columns: CodedColumns
    # Unit axes over the coded columns, one a row.
    axes: Array
    # The variances of the kept components, then as many later ones as the route found.
    spectrum: Array
    total_variance: float
    # None where the route could not tell.
    rank: int | None
    solver: SolverReport
    # False for a covariance matrix. Its `n_rows` is the sample size, or 0.
    has_rows: bool
    n_rows: int
    # Kish's effective sample size. None for a covariance matrix without a sample size.
    effective_rows: float | None
    ddof: int
    # None until it has been measured. Till then the rows are taken to be independent.
    dependence: Dependence | None = field(default=None, kw_only=True)
    # The columns that the axes were turned to rise with.
    rising: tuple[str, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        (count, width), columns = self.axes.shape, self.columns
        by_column = columns.source, columns.centre, columns.divisor, columns.sd
        if not 1 <= count <= len(self.spectrum) or any(len(array) != width for array in by_column):
            raise ValueError("the model's arrays do not fit together")
        if not (self.spectrum[count - 1] > 0 and self.spectrum[:count].sum() <= self.total_variance * (1 + 1e-9)):
            raise ValueError("eigenvalues must be positive and sum to at most the total variance")
        for array in (*by_column, self.axes, self.spectrum):
            array.flags.writeable = False

    @property
    def n_components(self) -> int:
        return len(self.axes)

    @property
    def counts(self) -> WeighByTotal | None:
        """For a correspondence analysis."""
        return self.chain.find(WeighByTotal)

    @property
    def dimensions(self) -> int:
        """How many the columns could span. Shares that sum to 1 lose one."""
        return self.columns.n_varying - (self.chain.removed_rank if self.columns.has_shares else 0)

    @property
    def inflation(self) -> float:
        return self.dependence.inflation if self.dependence else 1

    @property
    def is_trending(self) -> bool:
        return self.dependence is not None and self.dependence.is_trending

    @property
    def mean_inflation(self) -> float:
        """The same for a mean, typically. Where the autocorrelations fall geometrically, Σρ is at least twice Σρ²."""
        return 2 * self.inflation - 1

    @property
    def independent_rows(self) -> float | None:
        """How many independent rows of equal weight would say as much as the fitted ones. Of counts, their total."""
        if counts := self.counts:
            return counts.grand_total if counts.is_whole else None
        return self.effective_rows and self.effective_rows / self.inflation

    @property
    def explained_variance(self) -> Array:
        return self.spectrum[: self.n_components]

    @property
    def explained_variance_ratio(self) -> Array:
        """Fractions of the total variance, never of the kept part."""
        return self.fractions[: self.n_components]

    @property
    def fractions(self) -> Array:
        """Of the total variance, for the whole known spectrum."""
        return np.asarray(np.minimum(self.spectrum / self.total_variance, 1))

    @property
    def loadings(self) -> Array:
        """v·√λ: each column's covariance with the whitened scores."""
        return np.asarray(self.axes * np.sqrt(self.explained_variance)[:, None])

    def reconstruct(self, scores: Array) -> Array:
        """The fitted columns, in their original units if the steps can be undone."""
        with np.errstate(over="ignore", invalid="ignore"):
            return _finite(self.chain.restore_units(self._uncoded(scores)))

    def inverse_transform(self, scores: Array) -> Array:
        """Rows from leading scores. A column that was left out gets its mean, or NaN if it was never read."""
        if self.columns.has_shares:
            return self.reconstruct(np.atleast_2d(np.asarray(scores, np.float64)))
        with np.errstate(over="ignore", invalid="ignore"):
            return _finite(self.chain.invert(self._uncoded(np.atleast_2d(np.asarray(scores, np.float64)))))

    def _uncoded(self, scores: Array) -> Array:
        if scores.ndim != 2 or not 1 <= scores.shape[1] <= self.n_components:
            raise PcaError(
                "column_mismatch",
                f"The scores have {scores.shape[-1]} columns. Give at most the model's {self.n_components}.",
            )
        return np.asarray(scores @ self.axes[: scores.shape[1]] * self.columns.divisor + self.columns.centre)


def _finite(rows: Array) -> Array:
    if np.isinf(rows).any():
        raise PcaError("out_of_range", "These scores give values beyond 64-bit floats. Check their units.")
    return rows
