"""A fitted PCA: an immutable value whose constructor checks its invariants."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, Matrix
from pca_core.errors import PcaError
from pca_core.lazy import lazy
from pca_core.notices import Notice
from pca_core.options import Options
from pca_core.preparation.centred import column_divisors
from pca_core.preparation.pipeline import Pipeline
from pca_core.preparation.preprocess import undo_cells
from pca_core.solvers.solution import SolverReport


@dataclass(frozen=True, eq=False)
class Model:
    """Columns narrow twice: the pipeline reads some of those given, and `fitted` picks among these."""

    options: Options
    pipeline: Pipeline
    fitted: Array
    # Of each column that is read, after preprocessing. A covariance matrix has means of zero.
    mean: Array
    sd: Array
    # Unit axes over the fitted columns, one a row.
    axes: Array
    # The variances of the kept components, then as many later ones as the route found.
    spectrum: Array
    total_variance: float
    # Kish's effective sample size. None for a covariance matrix without a sample size.
    effective_rows: float | None
    # None where the route could not tell.
    rank: int | None
    solver: SolverReport
    # Each component, numbered from 1, that cannot be told from the next.
    ties: tuple[int, ...] = ()
    warnings: tuple[Notice, ...] = ()

    def __post_init__(self) -> None:
        count, width = self.axes.shape
        if not (1 <= count <= len(self.spectrum) and width == len(self.fitted) and len(self.mean) == len(self.sd)):
            raise ValueError("the model's arrays do not fit together")
        if not (self.spectrum[count - 1] > 0 and self.spectrum[:count].sum() <= self.total_variance * (1 + 1e-9)):
            raise ValueError("eigenvalues must be positive and sum to at most the total variance")
        for array in (self.fitted, self.mean, self.sd, self.axes, self.spectrum):
            array.flags.writeable = False

    @property
    def n_components(self) -> int:
        return len(self.axes)

    @property
    def n_rows(self) -> int:
        return self.pipeline.cleaning.n_rows

    @property
    def has_rows(self) -> bool:
        """False for a model made from a covariance matrix."""
        return self.options.input_kind == "rows"

    @property
    def n_varying(self) -> int:
        """Fitted columns that are not constant."""
        return int(np.count_nonzero(self.sd[self.fitted]))

    @property
    def explained_variance(self) -> Array:
        return self.spectrum[: self.n_components]

    @property
    def explained_variance_ratio(self) -> Array:
        """Fractions of the total variance, never of the kept part."""
        return np.asarray(np.minimum(self.explained_variance / self.total_variance, 1))

    @lazy
    def components(self) -> Array:
        """Unit axes over all the columns given, k × p. A column that was left out has zeros."""
        components = np.zeros((self.n_components, self.pipeline.cleaning.width))
        components[:, self.pipeline.cleaning.columns[self.fitted]] = self.axes
        components.flags.writeable = False
        return components

    @lazy
    def fitted_names(self) -> Sequence[str]:
        names = self.pipeline.names
        return names if len(self.fitted) == len(names) else [names[column] for column in self.fitted]

    @lazy
    def centre(self) -> Array:
        """What is subtracted from each fitted column."""
        return np.asarray(self.mean[self.fitted])

    @lazy
    def divisors(self) -> Array:
        """What each fitted column is divided by."""
        return column_divisors(self.sd[self.fitted], self.options.scale)

    @property
    def column_shares(self) -> Array:
        """Each fitted column's share of the total variance."""
        return (self.sd[self.fitted] / self.divisors) ** 2 / self.total_variance

    @property
    def loadings(self) -> Array:
        """v·√λ: each column's covariance with the whitened scores."""
        return np.asarray(self.axes * np.sqrt(self.explained_variance)[:, None])

    def transform(self, x: Matrix, *, whiten: bool = False, centered: bool = False) -> Array:
        """Scores t = Zv. A row with missing cells is projected from those that it has."""
        from pca_core.projection import scores_of

        scores = scores_of(self, x, centered)
        return scores / np.sqrt(self.explained_variance) if whiten else scores

    def inverse_transform(self, scores: Array) -> Array:
        """Rows from leading scores. A column that was left out gets its mean, or NaN if it was never read."""
        scores = np.atleast_2d(np.asarray(scores, np.float64))
        read = np.tile(undo_cells(self.mean, self.options.preprocess), (len(scores), 1))
        read[:, self.fitted] = self.reconstruct(scores)
        rows = np.full((len(scores), self.pipeline.cleaning.width), np.nan)
        rows[:, self.pipeline.cleaning.columns] = read
        return rows

    def reconstruct(self, scores: Array) -> Array:
        """The fitted columns in their original units, or after a row-wise step in preprocessed units."""
        if scores.ndim != 2 or not 1 <= scores.shape[1] <= self.n_components:
            raise PcaError(
                "column_mismatch",
                f"The scores have {scores.shape[-1]} columns. Give at most the model's {self.n_components}.",
            )
        with np.errstate(over="ignore", invalid="ignore"):
            rows = undo_cells(
                scores @ self.axes[: scores.shape[1]] * self.divisors + self.centre, self.options.preprocess
            )
        if np.isinf(rows).any():
            raise PcaError("out_of_range", "These scores give values beyond 64-bit floats. Check their units.")
        return rows
