"""Rows that took no part in the fit: their columns are matched, and their gaps filled from the model."""

import operator
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pca_core.arrays import (
    Array,
    dense,
    pick,
    stack_rows,
)
from pca_core.decomposition import Decomposition
from pca_core.errors import PcaError
from pca_core.inputs import as_matrix, frame_columns, frame_names, is_frame
from pca_core.names import NumberedNames
from pca_core.phrases import quoted
from pca_core.projection import Projection, projection_height
from pca_core.runtime.rows import Block, Rows, rows_of
from pca_core.steps.census import gaps_in_rows, refuse_infinite
from pca_core.steps.chain import Chain
from pca_core.steps.changes import Changes
from pca_core.steps.indicators import Indicators
from pca_core.steps.transforms import NormaliseRows

# Up to these sizes, the small systems of all the rows are set up and solved at once.
_MOST_PAIR_CELLS, _MOST_SYSTEM_CELLS = 2**20, 2**23


def project_new(model: Decomposition, block: Block, n_components: int | None = None) -> Projection:
    """`block` has the columns that the chain needs of new rows, in their original units."""
    replay = model.chain.for_new_rows
    refuse_infinite(block, replay.before_filling.given_names)
    block, gaps = replay.before_filling.apply(block), None
    if len(incomplete := np.flatnonzero(gaps_in_rows(block))):
        values = np.array(dense(block.values), np.float64)
        gaps = np.isnan(values)[:, replay.after_filling.sources]
        if normalising := replay.after_filling.find(NormaliseRows):
            values[incomplete] = _complete_whole_rows(model, normalising, replay.after_filling, values[incomplete])
        else:
            values[incomplete] = _complete(model, values[incomplete])
        block = replace(block, values=values)
    return Projection(model, replay.after_filling.apply(block), n_components or model.n_components, gaps)


def scores_of(model: Decomposition, x: Any, centered: bool) -> Array:
    require_centre(model, centered)
    rows = given_rows(model, x, model.chain.for_new_rows.needed)

    def work(blocks: Iterable[Block]) -> list[Array]:
        return [project_new(model, block).scores for block in blocks]

    scores = rows.reduce(work, operator.add, projection_height(rows, model))
    return np.asarray(stack_rows(scores)) if scores else np.empty((0, model.n_components))


def given_rows(model: Decomposition, x: Any, needed: Array, weights: Array | None = None) -> Rows:
    """A frame's columns are matched by name, where both it and the model have names. Else they go by position."""
    given = model.chain.given_names
    names = frame_names(x) if is_frame(x) else []
    unnamed = names == [str(place) for place in range(len(names))] and set(names) != set(given)
    levels = levels_by_name(model) if names else {}
    if not (unnamed or isinstance(given, NumberedNames) or (names == list(given) and not levels)):
        places = _places_by_name(names, pick(given, needed))
        by_place = {place: levels[names[place]] for place in places if names[place] in levels}
        return _as_fitted(model, rows_of(frame_columns(x, places, by_place), weights), needed)
    matrix = as_matrix(x)
    if matrix.shape[1] != len(given):
        raise PcaError(
            "column_mismatch", f"The rows have {matrix.shape[1]:,} columns. Give the model's {len(given):,}."
        )
    return _as_fitted(model, rows_of(matrix, weights).select(needed), needed)


def levels_by_name(model: Decomposition) -> dict[str, dict[str, float]]:
    indicators = model.chain.find(Indicators)
    return indicators.codes_by_name(model.chain.before(indicators).names) if indicators else {}


def _as_fitted(model: Decomposition, rows: Rows, columns: Array) -> Rows:
    changes = model.chain.find(Changes)
    return rows if changes is None else changes.down(rows, pick(model.chain.given_names, columns))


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


def require_centre(model: Decomposition, centered: bool) -> None:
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


def _complete(model: Decomposition, values: Array) -> Array:
    """Fill each gap with its expected value given the row's other cells, under probabilistic PCA."""
    missing, count, columns = np.isnan(values), model.n_components, model.columns
    shares = model.explained_variance_ratio
    # The floors keep the system regular where the components hold everything, or no more than noise.
    noise = max((1 - shares.sum()) / max(len(columns) - count, 1), 1e-9 * shares[-1])
    precision = np.diag(1 + noise / np.maximum(shares - noise, 1e-3 * noise))
    known = np.where(missing, 0, (values - columns.centre) / columns.divisor) @ model.axes.T
    if len(columns) * count**2 <= _MOST_PAIR_CELLS and len(values) * count**2 <= _MOST_SYSTEM_CELLS:
        pairs = (model.axes[:, None] * model.axes).reshape(count**2, -1)
        lost = (missing @ pairs.T).reshape(-1, count, count)
        scores = np.linalg.solve(precision - lost, known[:, :, None])[:, :, 0]
    else:
        absent = (model.axes[:, gaps] for gaps in missing)
        scores = np.array([np.linalg.solve(precision - a @ a.T, row) for a, row in zip(absent, known, strict=True)])
    missing &= ~missing.all(axis=1, keepdims=True)
    return np.where(missing, scores @ model.axes * columns.divisor + columns.centre, values)


def _complete_whole_rows(model: Decomposition, step: NormaliseRows, later: Chain, values: Array) -> Array:
    """Before rows are normalised, a row's own level and size are unknown too, so they are fitted with its scores."""
    mean = later.invert(model.columns.centre[None])[0]
    shapes = np.zeros((model.n_components, len(mean)))
    shapes[:, later.sources] = model.loadings * model.columns.divisor
    free = [np.ones_like(mean)] if step.removes_level else []
    if step.removes_size:
        free.append(mean)
    known = np.zeros_like(mean) if step.removes_size else mean
    for row in values:
        seen = ~np.isnan(row)
        if seen.sum() <= len(free):
            row[:] = np.nan
            continue
        # Two cells for each component keep the fit from following their noise.
        design = np.vstack([*free, shapes[: (seen.sum() - len(free)) // 2]])
        coefficients = np.linalg.lstsq(design[:, seen].T, (row - known)[seen], rcond=None)[0]
        row[~seen] = (known + coefficients @ design)[~seen]
    return values
