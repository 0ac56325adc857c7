"""Normal rows that stand in for the unknown ones behind a covariance matrix."""

import numpy as np

from pca_core.arrays import Array, dense
from pca_core.covariance import checked_covariance
from pca_core.decomposition import Decomposition
from pca_core.inference.witnesses import Witnesses
from pca_core.runtime.rows import Block, Rows

# Enough for fourth moments to be right within a tenth, whatever the real sample size.
_WITNESS_ROWS = 2000


def given_covariance(fitted: Decomposition, table: Rows) -> Array:
    """Of Z, with trace 1."""
    columns = fitted.columns
    matrix = checked_covariance(dense(table.whole().values), fitted.chain.given_names)
    matrix = matrix[np.ix_(columns.source, columns.source)] / columns.divisor / columns.divisor[:, None]
    return np.asarray(matrix / matrix.trace())


def simulated_rows(covariance: Array, n_rows: int, rng: np.random.Generator) -> Array:
    """They have exactly this covariance matrix, or as much of it as so many rows can."""
    values, vectors = np.linalg.eigh(covariance)
    rank = min(n_rows - 1, len(values))
    noise = rng.standard_normal((n_rows, rank))
    scores = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(np.maximum(values[-rank:], 0) * (n_rows - 1))
    return np.asarray(scores @ vectors[:, -rank:].T)


def simulated_witnesses(fitted: Decomposition, table: Rows) -> Witnesses:
    rows = simulated_rows(given_covariance(fitted, table), _WITNESS_ROWS, np.random.default_rng(0))
    rows *= np.sqrt(fitted.total_variance)
    block = Block(rows * fitted.columns.divisor, range(len(rows)))
    multiplicity = np.full(len(rows), fitted.n_rows / len(rows))
    return Witnesses(block, rows @ fitted.axes.T, np.square(rows).sum(axis=1), multiplicity)
