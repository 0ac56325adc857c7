"""What a solver is asked for, and the record that each one returns."""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array


@dataclass(frozen=True)
class Demand:
    """`count` axes, or as many as reach `target` of the trace."""

    count: int
    target: float | None = None
    # Every eigenvalue must be accurate, not only those of the axes.
    whole_spectrum: bool = False

    def count_among(self, eigenvalues: Array, trace: float) -> int:
        if self.target is None:
            return min(self.count, len(eigenvalues))
        if self.target == 1:
            return len(eigenvalues)
        # A fraction of exactly 0.9 must reach a target of 0.9, whichever way it was rounded.
        short = np.cumsum(eigenvalues) < trace * self.target * (1 - 1e-12)
        return min(int(np.count_nonzero(short)) + 1, len(eigenvalues))


@dataclass(frozen=True)
class SolverReport:
    name: str
    converged: bool
    iterations: int
    # A bound on, or the residual's estimate of, the worst returned eigenvalue's relative error.
    relative_error: float


@dataclass(frozen=True)
class Solution:
    # Descending. Those beyond `count` serve the gap test and may be less accurate.
    eigenvalues: Array
    # One a row, on the shorter side: `count` of them, and the next where there is one.
    vectors: Array
    count: int
    report: SolverReport
    # None where the route cannot tell.
    rank: int | None = None
    # For a wide table, the unit vectors over its rows: its scores, for free.
    row_vectors: Array | None = None
