"""Rows as the model sees them: their scores, and their distances within and from its components."""

import operator
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pca_core.arrays import (
    EPSILON,
    Array,
    Matrix,
    column_factors,
    dense,
    is_sparse,
    pick,
    squared_row_norms,
    stack_rows,
    take_columns,
    with_values,
)
from pca_core.errors import PcaError
from pca_core.inputs import as_matrix, frame_columns, frame_names, is_frame
from pca_core.lazy import lazy
from pca_core.model import Model
from pca_core.phrases import NumberedNames, quoted
from pca_core.preparation.missing import gaps_in_rows, refuse_infinite
from pca_core.preparation.preprocess import ROW_WISE, normalise_rows, transform_cells
from pca_core.runtime.rows import Block, Rows, rows_of

_PROJECTED_CELLS = 2**18


@dataclass(frozen=True)
class Projection:
    """`block` holds complete, preprocessed rows over the fitted columns. A row of NaN had no values."""

    model: Model
    block: Block
    n_components: int

    @lazy
    def _stays_sparse(self) -> bool:
        """Centring after multiplying is safe unless a mean dwarfs its column's spread."""
        model = self.model
        return is_sparse(self.block.values) and bool((np.abs(model.centre) <= 1e3 * model.sd[model.fitted]).all())

    @lazy
    def centred(self) -> Array:
        """Z."""
        values: Array = np.subtract(dense(self.block.values), self.model.centre)
        if self.model.options.scale != "none":
            values /= self.model.divisors
        return values

    @lazy
    def scores(self) -> Array:
        model, axes = self.model, self.model.axes[: self.n_components]
        if not self._stays_sparse:
            return np.asarray(self.centred @ axes.T)
        directions = (axes / model.divisors).T
        return np.asarray(self.block.values @ directions - model.centre @ directions)

    @lazy
    def squared_distance(self) -> Array:
        """From the centre, over all fitted columns."""
        if not self._stays_sparse:
            return squared_row_norms(self.centred)
        values, centre = self.block.values, self.model.centre / self.model.divisors
        scaled = with_values(values, values.data / column_factors(values, self.model.divisors))
        return np.asarray(squared_row_norms(scaled) - 2 * (scaled @ centre) + centre @ centre)

    @lazy
    def t2(self) -> Array:
        """Hotelling's T² = Σ t²/λ."""
        return squared_row_norms(self.scores / np.sqrt(self.model.spectrum[: self.n_components]))

    @lazy
    def q(self) -> Array:
        """The squared residual. What rounding alone would leave is zero."""
        distance, model = self.squared_distance, self.model
        q = distance - squared_row_norms(self.scores)
        # The difference has lost its digits where the components hold nearly all of a row.
        if len(close := np.flatnonzero(q < 1e-5 * distance)):
            q[close] = squared_row_norms(self.take(close).residuals)
            centre = EPSILON * model.centre / model.divisors
            noise = max(1e-13, model.solver.relative_error) ** 2 * (distance + model.total_variance)
            q[q <= noise + 16 * centre @ centre] = 0
        return np.asarray(q * (self.n_components < len(model.fitted)))

    @property
    def residuals(self) -> Array:
        return np.asarray(self.centred - self.scores @ self.model.axes[: self.n_components])

    def take(self, rows: Array | slice) -> "Projection":
        return replace(self, block=self.block.take(rows))


def projection_height(rows: Rows, model: Model) -> int:
    """Dense copies of a block stay small, even where the table is sparse."""
    return max(8, _PROJECTED_CELLS * (1 if rows.shape.density is None else 16) // model.pipeline.cleaning.width)


def fitted_rows(model: Model, table: Rows) -> Rows:
    """The rows and columns that were fitted, preprocessed, from the table as it was given."""
    return model.pipeline.over(table).select(model.fitted)


def project_fitted(model: Model, block: Block, n_components: int | None = None) -> Projection:
    """`block` is from the table as it was given. Rows that the fit left out are left out again."""
    block = model.pipeline.apply(block)
    block = replace(block, values=take_columns(block.values, model.fitted))
    return Projection(model, block, n_components or model.n_components)


def needed_columns(model: Model) -> Array:
    """Among the columns given to the fit, those that a new row must have."""
    read = model.pipeline.cleaning.columns
    return read if model.options.preprocess in ROW_WISE else read[model.fitted]


def project_new(model: Model, block: Block, n_components: int | None = None) -> Projection:
    """`block` has the `needed_columns`, in their original units."""
    step = model.options.preprocess
    names = model.pipeline.names if step in ROW_WISE else model.fitted_names
    refuse_infinite(block, names)
    block = transform_cells(block, step, names)
    if len(incomplete := np.flatnonzero(gaps_in_rows(block))):
        values = np.array(dense(block.values), np.float64)
        complete = _complete_whole_rows if step in ROW_WISE else _complete
        values[incomplete] = complete(model, values[incomplete])
        block = replace(block, values=values)
    if step in ROW_WISE:
        block = normalise_rows(block, step)
        block = replace(block, values=take_columns(block.values, model.fitted))
    return Projection(model, block, n_components or model.n_components)


def scores_of(model: Model, x: Matrix, centered: bool) -> Array:
    require_centre(model, centered)
    rows = _needed_rows(model, x)

    def work(blocks: Iterable[Block]) -> list[Any]:
        return [project_new(model, block).scores for block in blocks]

    scores = rows.reduce(work, operator.add, projection_height(rows, model))
    return np.asarray(stack_rows(scores)) if scores else np.empty((0, model.n_components))


def _needed_rows(model: Model, x: Any) -> Rows:
    """A frame's columns are matched by name, where both it and the model have names. Else they go by position."""
    needed, given = needed_columns(model), model.pipeline.column_names
    names = frame_names(x) if is_frame(x) else []
    unnamed = names == [str(place) for place in range(len(names))] and set(names) != set(given)
    if not (unnamed or isinstance(given, NumberedNames) or names == list(given)):
        return rows_of(frame_columns(x, _places_by_name(names, pick(given, needed))))
    matrix = as_matrix(x)
    if matrix.shape[1] != len(given):
        raise PcaError(
            "column_mismatch", f"The rows have {matrix.shape[1]:,} columns. Give the model's {len(given):,}."
        )
    return rows_of(matrix).select(needed)


def _places_by_name(names: list[str], wanted: Sequence[str]) -> list[int]:
    counts, asked = Counter(names), Counter(wanted)
    if unmatched := [name for name in asked if counts[name] != 1 or asked[name] != 1]:
        raise PcaError(
            "column_mismatch",
            f"The frame must have one column named each of {quoted(unmatched)}. Add or rename them; or give an "
            "array, whose columns go by position.",
        )
    places = {name: place for place, name in enumerate(names)}
    return [places[name] for name in wanted]


def require_centre(model: Model, centered: bool) -> None:
    if not model.has_rows and not centered:
        raise PcaError(
            "invalid_argument",
            "This model was made from a covariance matrix and has no means. Centre the rows (and standardise "
            "them, for a correlation matrix), then pass centered=true.",
        )
    if model.has_rows and centered:
        raise PcaError(
            "invalid_argument",
            "centered=true is for models made from a covariance matrix. This one centres rows itself: give "
            "them in their original units and leave it out.",
        )


def _complete(model: Model, values: Array) -> Array:
    """Fill each gap with its expected value given the row's other cells, under probabilistic PCA."""
    missing, count = np.isnan(values), model.n_components
    shares = model.explained_variance_ratio
    noise = max((1 - shares.sum()) / max(len(model.fitted) - count, 1), 1e-9 * shares[-1])
    precision = np.diag(1 + noise / np.maximum(shares - noise, 1e-3 * noise))
    known = np.where(missing, 0, (values - model.centre) / model.divisors) @ model.axes.T
    if len(model.fitted) * count**2 <= 2**20 and len(values) * count**2 <= 2**23:
        pairs = (model.axes[:, None] * model.axes).reshape(count**2, -1)
        lost = (missing @ pairs.T).reshape(-1, count, count)
        scores = np.linalg.solve(precision - lost, known[:, :, None])[:, :, 0]
    else:
        absent = (model.axes[:, gaps] for gaps in missing)
        scores = np.array([np.linalg.solve(precision - a @ a.T, row) for a, row in zip(absent, known, strict=True)])
    missing &= ~missing.all(axis=1, keepdims=True)
    return np.where(missing, scores @ model.axes * model.divisors + model.centre, values)


def _complete_whole_rows(model: Model, values: Array) -> Array:
    """Before a row-wise step, a row's own level and size are unknown too, so they are fitted with its scores."""
    step, shapes = model.options.preprocess, np.zeros((model.n_components, len(model.mean)))
    shapes[:, model.fitted] = model.loadings * model.divisors
    level = np.ones_like(model.mean)
    free = np.array({"clr": [level], "l2": [model.mean], "snv": [level, model.mean]}[step])
    known = model.mean if step == "clr" else 0 * level
    for row in values:
        seen = ~np.isnan(row)
        if seen.sum() <= len(free):
            row[:] = np.nan
            continue
        design = np.vstack([free, shapes[: (seen.sum() - len(free)) // 2]])
        coefficients = np.linalg.lstsq(design[:, seen].T, (row - known)[seen], rcond=None)[0]
        row[~seen] = (known + coefficients @ design)[~seen]
    return values
