"""Choose k by predicting held-out cells. Holding out whole rows cannot: their error only falls with k.

The axes come from other rows. Each cell of a held-out row is then predicted from the rest of its
row under probabilistic PCA, which has a closed form: its error is (Ωz)ⱼ / Ωⱼⱼ for precision Ω.
"""

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.diagnosis.evidence import shorter_gram
from pca_core.runtime.rows import sample_positions
from pca_core.runtime.supervision import checkpoint
from pca_core.runtime.threads import in_parallel
from pca_core.solvers.symmetric import all_eigenpairs

_FOLDS = 5
_MOST_CELLS = 2_000_000
_MOST_COMPONENTS = 200
# The search ends after this many components in a row that do not help.
_PATIENCE = 6


def cross_validate(values: Array, rng: np.random.Generator) -> tuple[int, Array]:
    """The fewest components within a standard error of the best, and each column's error with them."""
    n_rows, n_columns = values.shape
    most = min(n_columns - 1, n_rows - -(-n_rows // _FOLDS) - 2, _MOST_COMPONENTS)
    if most < 1:
        return 0, np.square(values).mean(axis=0)
    membership = rng.permutation(n_rows) % _FOLDS
    judged = np.zeros(n_rows, bool)
    judged[sample_positions(n_rows, max(_MOST_CELLS // n_columns, 100))] = True
    gram = shorter_gram(values)
    folds = in_parallel(lambda fold: _Fold(values, gram, membership == fold, judged, most), range(min(_FOLDS, n_rows)))
    by_row: list[Array] = []
    by_column: list[Array] = []
    for count in range(most + 1):
        checkpoint("cross-validating")
        errors = in_parallel(lambda fold: fold.errors_with(count), folds)  # noqa: B023
        by_row.append(np.concatenate([rows for rows, _ in errors]))
        by_column.append(sum(columns for _, columns in errors) / len(by_row[0]))
        best = int(np.argmin([rows.mean() for rows in by_row]))
        if count - best >= _PATIENCE:
            break
    for count, rows in enumerate(by_row):
        loss = rows - by_row[best]
        if loss.mean() <= loss.std() / np.sqrt(len(loss)) + 1e-12 * by_row[0].mean():
            return count, by_column[count]
    raise AssertionError("the best count has no loss")


class _Fold:
    def __init__(self, values: Array, gram: Array, held: Array, judged: Array, most: int) -> None:
        kept = ~held
        n_kept, n_columns = int(kept.sum()), values.shape[1]
        mean = kept @ values / n_kept
        if len(gram) == n_columns:
            own = gram - values[held].T @ values[held] - n_kept * np.outer(mean, mean)
            self._values, self._vectors = all_eigenpairs(own)
            self._left: Array | None = None
        else:
            own = gram[np.ix_(kept, kept)]
            own = own - own.mean(axis=0) - own.mean(axis=1)[:, None] + own.mean()
            self._values, left = all_eigenpairs(own)
            self._left = np.zeros((most, len(values)))
            self._left[:, kept] = ratio(left[:most], np.sqrt(self._values[:most])[:, None])
            self._vectors = np.empty((0, n_columns))
        self._table, self._rows = values, values[held & judged] - mean
        self._dimensions = min(n_kept - 1, n_columns)

    def errors_with(self, count: int) -> tuple[Array, Array]:
        """Squared errors summed by row and by column."""
        if self._left is not None and count > len(self._vectors):
            more = self._left[len(self._vectors) : count + 15] @ self._table
            self._vectors = np.vstack([self._vectors, more])
        axes, leading = self._vectors[:count], self._values[:count]
        noise = max(self._values[count:].sum() / max(self._dimensions - count, 1), 1e-14 * self._values[0])
        shrink = np.maximum(1 - ratio(noise, leading), 0) * (leading > noise)
        errors = ((self._rows @ axes.T) * shrink) @ axes
        errors -= self._rows
        errors /= np.maximum(1 - shrink @ axes**2, 1e-15)
        errors *= errors
        return errors.sum(axis=1), errors.sum(axis=0)
