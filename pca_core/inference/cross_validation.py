"""Choose k by predicting held-out cells. Holding out whole rows cannot: their error only falls with k.

The axes come from other rows. Each cell of a held-out row is then predicted from the rest of its
row under probabilistic PCA, which has a closed form: its error is (Ωz)ⱼ / Ωⱼⱼ for precision Ω.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.inference.evidence import Sample
from pca_core.runtime.rows import sample_positions
from pca_core.runtime.supervision import checkpoint
from pca_core.runtime.threads import in_parallel
from pca_core.solvers.symmetric import all_eigenpairs

_FOLDS = 5
_MOST_CELLS, _FEWEST_COLUMNS = 1_000_000, 400
_MOST_COMPONENTS, _EACH_COUNT = 200, 60
# Every column's error is found so many columns at a time, which stay in a core's cache.
_SLAB_COLUMNS = 256
# The search ends after this many components in a row that do not help.
_PATIENCE = 6
# In standard errors. With dependent rows there is no third test to outvote a count that chance has raised.
_DEPENDENT_MARGIN = 2


def cross_validate(sample: Sample, rng: np.random.Generator) -> tuple[int, Callable[[], Array]]:
    """The fewest components within a standard error of the best, and a way to each column's error with them."""
    values, null = sample.weighted, sample.null
    n_rows, n_columns = values.shape
    most = min(n_columns - 1, n_rows - -(-n_rows // _FOLDS) - 2, _MOST_COMPONENTS)
    if most < 1:
        return 0, lambda: np.square(values).mean(axis=0)
    membership = null.folds(_FOLDS, rng)
    # Errors are measured on a bounded sample of cells, though the axes come from all of them.
    judged = np.zeros(n_rows, bool)
    judged[sample_positions(n_rows, max(_MOST_CELLS // n_columns, 200))] = True
    columns = sample_positions(n_columns, max(_MOST_CELLS // 4 // int(judged.sum()), _FEWEST_COLUMNS))
    gram = sample.gram
    folds = in_parallel(
        lambda fold: _Fold(values, gram, membership == fold, judged, most, columns), range(min(_FOLDS, n_rows))
    )
    by_row: dict[int, Array] = {}
    count = best = misses = 0
    while count <= most and misses < _PATIENCE:
        checkpoint("cross-validating")
        errors_by_row = partial(_Fold.errors_by_row, count=count)
        by_row[count] = np.concatenate(
            in_parallel(errors_by_row, folds) if values.size > _MOST_CELLS / 4 else list(map(errors_by_row, folds))
        )
        best, misses = (count, 0) if by_row[count].mean() < by_row[best].mean() else (best, misses + 1)
        # Beyond sixty components, the exact count is neither meaningful nor worth the time.
        count += 1 if count < _EACH_COUNT else max(min(count // 12, most - count), 1)

    def is_as_good(count: int) -> bool:
        loss = by_row[count] - by_row[best]
        error = loss.std() / np.sqrt(min(len(loss), null.independent_rows))
        margin = error if null.is_independent else _DEPENDENT_MARGIN * error
        return bool(loss.mean() <= margin + 1e-12 * by_row[0].mean())

    count = next(filter(is_as_good, by_row))

    def errors_from(start: int) -> Array:
        slab = slice(start, start + _SLAB_COLUMNS)
        cells = np.ascontiguousarray(values[:, slab])
        return np.asarray(np.sum([fold.errors_by_column(cells, slab, count) for fold in folds], axis=0))

    def column_errors() -> Array:
        return np.asarray(np.concatenate(in_parallel(errors_from, range(0, n_columns, _SLAB_COLUMNS))) / judged.sum())

    return count, column_errors


class _Fold:
    def __init__(self, values: Array, gram: Array, held: Array, judged: Array, most: int, columns: Array) -> None:
        kept, (_, n_columns) = ~held, values.shape
        self._judged, self._mean = held & judged, kept @ values / kept.sum()
        self._dimensions = min(int(kept.sum()) - 1, n_columns)
        self._is_tall = len(gram) == n_columns
        if self._is_tall:
            self._values, vectors = all_eigenpairs(
                gram - values[held].T @ values[held] - kept.sum() * np.outer(self._mean, self._mean)
            )
            self._vectors = vectors[:most]
            self._scores = (values[self._judged] - self._mean) @ self._vectors.T
        else:
            # An axis is a combination of the kept rows, so its scores come from the Gram matrix.
            own = gram[np.ix_(kept, kept)]
            self._values, vectors = all_eigenpairs(own - own.mean(axis=0) - own.mean(axis=1)[:, None] + own.mean())
            real = self._values[:most] > 1e-13 * self._values[0]
            self._vectors = np.zeros((most, len(values)))
            self._vectors[:, kept] = ratio(vectors[:most], (np.sqrt(self._values[:most]) * real)[:, None])
            self._scores = (gram[held & judged] - gram[kept].mean(axis=0)) @ self._vectors.T
        self._sampled = self._rows_and_axes(values[:, columns], columns, most)

    def errors_by_row(self, count: int) -> Array:
        rows, axes = self._sampled
        return np.asarray(self._errors(rows, axes[:count]).sum(axis=1))

    def errors_by_column(self, cells: Array, columns: slice, count: int) -> Array:
        return np.asarray(self._errors(*self._rows_and_axes(cells, columns, count)).sum(axis=0))

    def _rows_and_axes(self, cells: Array, columns: Array | slice, count: int) -> tuple[Array, Array]:
        """In these columns, whose cells are given."""
        vectors, rows = self._vectors[:count], np.ascontiguousarray(cells[self._judged] - self._mean[columns])
        return rows, vectors[:, columns] if self._is_tall else vectors @ cells

    def _errors(self, rows: Array, axes: Array) -> Array:
        """The squared error of each held-out cell."""
        count = len(axes)
        leading = self._values[:count]
        noise = max(self._values[count:].sum() / max(self._dimensions - count, 1), 1e-14 * self._values[0])
        shrink = np.maximum(1 - ratio(noise, leading), 0) * (leading > noise)
        errors: Array = (self._scores[:, :count] * shrink) @ axes
        errors -= rows
        errors /= np.maximum(1 - shrink @ axes**2, 1e-15)
        errors *= errors
        return errors
